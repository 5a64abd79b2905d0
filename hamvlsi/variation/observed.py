"""What either engine is asked of a mismatched chip, and what it answers.

States are the neurons' outputs in shares of the full scale, and time is in seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.scaling import MAX_DRIVE
from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class Experiment:
    start: Floats  # as the load pins set it
    seconds: Floats  # evenly spaced from the release, which is not among them, to the window's end
    top_rate: float  # of the ideal motion
    centre: Floats | None  # the ideal equilibrium, if the network oscillates about one


@dataclass(frozen=True, eq=False)
class Observed:
    """The first axis runs over the trials."""

    outputs: Floats | None  # by sample and state, if the transient was run
    rates: Floats | None = None  # an oscillator's matrix for small motions
    rest: Floats | None = None  # and the equilibrium that they are about


# From where the neurons are held, by nominal output: their real outputs, matrix and rates there.
Linearise = Callable[[Floats], tuple[Floats, Floats, Floats]]


def about_rest(linearise: Linearise, centre: Floats) -> tuple[Floats, Floats]:
    """The matrix at the chip's own equilibrium, and that. Two of Newton's steps find it."""
    held = centre
    for _ in range(2):
        outputs, rates, drive = linearise(held)
        moves = -np.linalg.solve(rates, drive[..., None])[..., 0]
        held = np.clip(held + moves, -MAX_DRIVE, MAX_DRIVE)
    return rates, outputs + moves
