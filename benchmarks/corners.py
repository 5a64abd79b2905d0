"""One netlist of sigmoid cells through the corners."""

from collections.abc import Iterator

import sigmoid
from circuit import EXAMPLES

import hamvlsi
from hamvlsi.pdk.corners import combined_variations, single_variations
from hamvlsi.pdk.sky130.process import SKY130

NON_LINEAR = ("lynx_hare", "opposing", "restoring", "hopfield", "hebbian", "shunting")


def _swept(names, corners) -> Iterator[list[str]]:
    yield [
        "network",
        "worst trajectory error",
        "worst energy drift",
        "time scale",
        "corners that fail",
    ]
    for name in names:
        sweep = hamvlsi.corners(sigmoid.example(name), corners)
        worst = {check.name: f"{check.value:.2%} {check.detail}" for check in sweep.checks}
        figures = (worst.get(key, "") for key in ("trajectory_error", "energy_drift"))
        span = "{:+.0%} to {:+.0%}".format(*sweep.time_scale_range)
        yield [name, *figures, span, "; ".join(sweep.failures) or "none"]


def alone(_) -> Iterator[list[str]]:
    """Corners: each variation alone

    `corners`: one netlist in 15 corners, nominal and pre-layout. Each corner is loaded as a bench
    would load it, and has the limits that `tests/sigmoid.py` gives the example in sigmoid cells.
    """
    return _swept(EXAMPLES, single_variations(SKY130))


def combined(_) -> Iterator[list[str]]:
    """Corners: every variation at once

    The 16 corners that `corners --combined` adds.
    """
    return _swept(EXAMPLES, combined_variations(SKY130))


def non_linear(_) -> Iterator[list[str]]:
    """Corners: non-linear networks

    `corners`, with each variation alone. A corner may also fail on a check that is not shown.
    """
    return _swept(NON_LINEAR, single_variations(SKY130))


TABLES = {table.__name__: table for table in (alone, combined, non_linear)}
SLOW = ("alone", "combined", "non_linear")
