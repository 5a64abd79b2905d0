"""Waveforms as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.storage import replacing


def write_waveforms(
    path: Path, times: Floats, headings: Sequence[str], columns: Floats, digits: int = 15
) -> None:
    """A row for each time. The headings begin with a state, which marks the file as ours."""
    with replacing(path) as scratch:
        header = ",".join(["t", *headings])
        np.savetxt(scratch, np.c_[times, columns], f"%.{digits}g", ",", header=header, comments="")
