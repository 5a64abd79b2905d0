"""What a chip is built to follow, and is judged against: the user's own network over its window."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.modes import Modes, modes
from hamvlsi.dynamics.motion import Motion, window
from hamvlsi.dynamics.scaling import Scaling, scale
from hamvlsi.dynamics.zero_modes import Reduction, remove_zero_modes
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats, System

MAX_PERIODS = 1_000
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


def ideal_of(network: Network) -> Ideal:
    reduction = remove_zero_modes(network.system, network.require_start())
    assert reduction.start is not None
    found, duration = modes(reduction.system), window(network)
    periods = duration * found.frequencies[-1] / (2 * np.pi)
    if periods > MAX_PERIODS:
        raise InputError(
            f"A duration of {duration:g} is {periods:.3g} periods of the fastest mode; a circuit "
            f"is built for at most {MAX_PERIODS:,}. Check its unit, or shorten it."
        )
    motion = Motion(reduction.system, reduction.start)
    states = motion(np.linspace(0, duration, int(SAMPLES_A_PERIOD * max(periods, 10)) + 1))
    return Ideal(
        system=network.system,
        motion=Motion(network.system, network.require_start()),
        duration=duration,
        limits=network.limits,
        reduction=reduction,
        start=reduction.start,
        modes=found,
        scaling=scale(reduction.system, states, motion.centre, network.chip.range),
    )
