"""Waveforms as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.storage import replacing

if TYPE_CHECKING:
    from hamvlsi.verification.figures import Comparison


def write_waveforms(
    path: Path, times: Floats, headings: Sequence[str], columns: Floats, digits: int = 15
) -> None:
    """A row for each time. The headings begin with a state, which marks the file as ours."""
    with replacing(path) as scratch:
        header = ",".join(["t", *headings])
        np.savetxt(scratch, np.c_[times, columns], f"%.{digits}g", ",", header=header, comments="")


def write_comparison(path: Path, labels: Sequence[str], comparison: "Comparison") -> None:
    """The circuit's states and then the ideal ones, in the user's units."""
    headings = [*labels, *(f"ideal {label}" for label in labels)]
    write_waveforms(
        path, comparison.times, headings, np.c_[comparison.circuit, comparison.ideal], 9
    )
