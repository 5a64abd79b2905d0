"""Waveforms as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats
from hamvlsi.storage import replacing

if TYPE_CHECKING:
    from hamvlsi.kit.runs import MeasuredMotion
    from hamvlsi.verification.figures import TrajectoryComparison


def write_waveforms(
    path: Path,
    times: Floats,
    headings: Sequence[str],
    columns: Floats,
    digits: int = 15,
    first: str = "t",
) -> None:
    """Write a table with a row for each time, or for each value of another `first` column."""
    with replacing(path) as scratch:
        header = ",".join([first, *headings])
        np.savetxt(scratch, np.c_[times, columns], f"%.{digits}g", ",", header=header, comments="")


def write_comparison(
    path: Path,
    labels: Sequence[str],
    comparison: "TrajectoryComparison | MeasuredMotion",
    original: StateMap | None = None,
) -> None:
    """Write the circuit's states and then the ideal ones, in the user's units.

    With the `original` of a reduced network, both follow again as the states before reduction.
    """
    headings = [*labels, *(f"ideal {label}" for label in labels)]
    columns = [comparison.circuit, comparison.ideal]
    if original:
        before = [f"original {label}" for label in original.original_labels]
        headings += [*before, *(f"ideal {label}" for label in before)]
        columns += [original.apply(each) for each in columns]
    write_waveforms(path, comparison.times, headings, np.hstack(columns), 9)
