"""This module builds the reference trajectory of a linear network."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.modes import Modes, equilibrium, modes
from hamvlsi.dynamics.motion import Motion, window
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import (
    MIN_SIZE,
    at_rest,
    group_rms,
    require_ordinary_sizes,
    scale,
)
from hamvlsi.dynamics.zero_modes import Reduction, remove_zero_modes
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats, System

MIN_PERIODS, MAX_PERIODS = 0.25, 1_000  # a shorter run moves too little to be judged
SAMPLES_A_PERIOD = 32  # finds a peak within 0.5%


@dataclass(frozen=True, eq=False)
class LinearReference(Reference):
    """A linear reference is the exact motion of a linear network, as a sum over its modes."""

    motion: Motion
    modes: Modes  # of the system that is built

    @property
    def top_frequency(self) -> float:
        return float(self.modes.frequencies[-1])

    @property
    def rate(self) -> float:
        return self.top_frequency

    @property
    def conserved(self) -> bool:
        return True

    @property
    def small_motions(self) -> tuple[System, Floats]:
        return self.reduction.system, equilibrium(self.reduction.system)

    @property
    def settles(self) -> bool:
        return False

    @property
    def judged_until(self) -> float:
        return self.duration

    @property
    def ranges(self) -> Floats:
        """The largest value that the chip holds for each of the user's states."""
        return np.abs(self.reduction.state_map.matrix * self.scaling.range).max(axis=1)

    def sizes(self, motion: Floats) -> Floats:
        """For each state, its group's RMS about the mean, or of its range if nothing moves."""
        sizes = group_rms(self.system, self.ranges if self.still else motion - motion.mean(axis=0))
        return np.maximum(sizes, MIN_SIZE)  # round-off can leave a tiny motion at exactly zero

    @property
    def still(self) -> bool:
        """Whether it starts at an equilibrium. If not, every group moves, however little."""
        return at_rest(self.system, self.motion([0.0])[0])


def linear_reference(network: Network) -> LinearReference:
    reduction = remove_zero_modes(network.system, network.require_start())
    assert reduction.start is not None
    found, duration = modes(reduction.system), window(network)
    periods = duration * found.frequencies[-1] / (2 * np.pi)
    if not MIN_PERIODS <= periods <= MAX_PERIODS:
        raise InputError(
            f"A duration of {duration:g} is {periods:.3g} periods of the fastest mode; a circuit "
            f"is built for {MIN_PERIODS} to {MAX_PERIODS:,}. Check its unit, or change it."
        )
    motion = Motion(reduction.system, reduction.start)
    times = np.linspace(0, duration, int(SAMPLES_A_PERIOD * max(periods, 10)) + 1)
    states = motion(times)
    ideal = LinearReference(
        system=network.system,
        motion=Motion(network.system, network.require_start()),
        duration=duration,
        limits=network.limits,
        reduction=reduction,
        start=reduction.start,
        modes=found,
        scaling=scale(reduction.system, states, motion.centre, _own_ranges(network, reduction)),
    )
    require_ordinary_sizes(ideal.system, ideal.ranges, ideal.motion(times))
    return ideal


def _own_ranges(network: Network, reduction: Reduction) -> dict[str, float]:
    """Widen the stated ranges for the reduced states: a spring's stretch sums two displacements."""
    stated = network.chip.range or {}
    if not (stated and reduction.removed):
        return stated
    gains = reduction.system.by_group(
        np.abs(np.linalg.pinv(reduction.state_map.matrix)).sum(axis=1)
    )
    return {name: size * np.max(gains.get(name, 1)) for name, size in stated.items()}
