"""What a chip is built to follow, and is judged against: the user's own network over its window."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.modes import Modes, modes
from hamvlsi.dynamics.motion import Motion, window
from hamvlsi.dynamics.scaling import (
    MIN_SIZE,
    Scaling,
    at_rest,
    group_rms,
    require_ordinary_sizes,
    scale,
)
from hamvlsi.dynamics.zero_modes import Reduction, remove_zero_modes
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats, System

MIN_PERIODS, MAX_PERIODS = 0.25, 1_000  # in less, the motion is too small to judge
SAMPLES_A_PERIOD = 32  # finds a peak within 0.5%


@dataclass(frozen=True, eq=False)
class Ideal:
    system: System
    motion: Motion
    duration: float
    limits: Limits
    # The same without its zero modes, which is what gets built, and the facts about that.
    reduction: Reduction
    start: Floats
    modes: Modes
    scaling: Scaling

    @property
    def top_frequency(self) -> float:
        return float(self.modes.frequencies[-1])

    @property
    def rate(self) -> float:
        """The rate that the cells' own stands for."""
        return self.top_frequency

    @property
    def settles(self) -> bool:
        return False

    @property
    def judged_until(self) -> float:
        return self.duration

    @property
    def ranges(self) -> Floats:
        """Of the user's states."""
        return np.abs(self.reduction.state_map.matrix * self.scaling.range).max(axis=1)

    def sizes(self, motion: Floats) -> Floats:
        """For each state, its group's RMS about the mean or, at rest, that of its range."""
        sizes = group_rms(self.system, self.ranges if self.still else motion - motion.mean(axis=0))
        return np.maximum(sizes, MIN_SIZE)  # round-off can swallow a motion whole

    @property
    def still(self) -> bool:
        """It starts at rest. Otherwise every group of states moves, however little."""
        return at_rest(self.system, self.motion([0.0])[0])


def ideal_of(network: Network) -> Ideal:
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
    ideal = Ideal(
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
    """Ranges of the reduced states that cover the stated ones: a spring stretches by both ends."""
    stated = network.chip.range or {}
    if not (stated and reduction.removed):
        return stated
    gains = reduction.system.by_group(
        np.abs(np.linalg.pinv(reduction.state_map.matrix)).sum(axis=1)
    )
    return {name: size * np.max(gains.get(name, 1)) for name, size in stated.items()}
