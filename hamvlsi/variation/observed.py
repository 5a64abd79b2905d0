"""This module defines what an engine is asked about a mismatched chip, and what it answers.

States are the neurons' outputs as fractions of the full scale, and time is in seconds. A `mismatch`
array has a row for each trial and a column for each mismatch parameter of the chip, in standard
deviations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.scaling import MAX_DRIVE
from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class Experiment:
    """An experiment is the run that every chip of a design is given."""

    start: Floats  # as the load pins set it
    seconds: Floats  # evenly spaced from the release, which is not among them, to the window's end
    top_rate: float  # of the ideal motion
    centre: Floats | None  # the ideal equilibrium, if the network oscillates about one


@dataclass(frozen=True, eq=False)
class Observed:
    """An observation holds what an engine found, with the trials along the first axis."""

    outputs: Floats | None  # by sample and state, if the transient was run
    rates: Floats | None = None  # an oscillator's matrix for small motions
    equilibrium: Floats | None = None  # the equilibrium about which that matrix holds


# A noise source takes a random generator for each run. It gives what noise adds to the outputs'
# rates, by run, step and neuron.
NoiseSource = Callable[[Sequence[np.random.Generator]], Floats]


class FastEngine(Protocol):
    """A fast engine is a cell library's model of one design, which runs many chips at a time."""

    def observe(
        self, mismatch: Floats, noise: Floats | None = None, transient: bool = True
    ) -> Observed: ...

    @property
    def noise_source(self) -> NoiseSource: ...

    @property
    def equilibrium_volts(self) -> Floats:
        """The voltage of every net of the nominal chip at rest, in the order of `nets_of`."""

    @property
    def calibration_runs(self) -> int:
        """How many runs it spends on calibrating each chip."""

    @property
    def values_a_trial(self) -> int:
        """About how many numbers it holds in memory for each trial."""


class SpiceEngine(Protocol):
    """An ngspice engine runs one chip at a time, at transistor level."""

    def observe(self, mismatch: Floats, noise: Floats | None = None) -> Observed:
        """It raises `ngspice.Unfinished` if an analysis does not converge."""

    def design_of(self, mismatch: Floats) -> Design:
        """The design as a bench would run this one chip, after any calibration."""


# This takes the nominal outputs at which the neurons are clamped. It gives their actual outputs,
# the state matrix and the rates there.
Linearise = Callable[[Floats], tuple[Floats, Floats, Floats]]


def about_equilibrium(linearise: Linearise, centre: Floats) -> tuple[Floats, Floats]:
    """The state matrix at the chip's own equilibrium, and that equilibrium, by Newton's method."""
    held = centre
    for _ in range(2):
        outputs, rates, drive = linearise(held)
        moves = -np.linalg.solve(rates, drive[..., None])[..., 0]
        held = np.clip(held + moves, -MAX_DRIVE, MAX_DRIVE)
    return rates, outputs + moves
