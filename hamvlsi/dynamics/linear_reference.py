"""This module builds the reference trajectory of a linear network."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.dynamics.damped import damped_modes, require_no_growth
from hamvlsi.dynamics.forced import ForcedMotion, static_state
from hamvlsi.dynamics.modes import Modes, equilibrium, modes, with_zero_energy_states
from hamvlsi.dynamics.motion import BEYOND, Motion, require_bounded, window
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import MIN_SIZE, at_rest, group_rms, require_ordinary_sizes, scale
from hamvlsi.dynamics.spectrum import Complexes
from hamvlsi.dynamics.zero_modes import Reduction, forced_reduction, remove_zero_modes, unreduced
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats, System

MIN_PERIODS, MAX_PERIODS = 0.25, 1_000  # a shorter run moves too little to be judged
SAMPLES_A_PERIOD = 32  # finds a peak within 0.5%
NEAR_ZERO = 0.02  # of the largest energy: a chip holds any smaller one as it holds a zero


@dataclass(frozen=True, eq=False)
class LinearReference(Reference):
    """A linear reference is the exact motion of a linear network."""

    motion: Motion | ForcedMotion
    modes: Modes  # of the system that is built, without its damping
    keeps_zero_energy: bool = False  # it is a quantum network, built with all of its states

    @cached_property
    def built_motion(self) -> Motion | ForcedMotion:
        """The motion of the system that is built."""
        built = self.reduction.system
        return self.motion if built is self.system else motion_of(built, self.start, self.duration)

    @property
    def zero_rate(self) -> float:
        return NEAR_ZERO * self.rate * self.keeps_zero_energy

    @property
    def memory(self) -> float:
        decay = -self.poles.real.max() if self.damped else 0
        return 1 / max(decay, 1 / self.duration)

    @cached_property
    def poles(self) -> Complexes:
        """The built system's eigenvalues with its damping, in a row of two for each mode."""
        return damped_modes(self.reduction.system).poles

    @cached_property
    def top_frequency(self) -> float:
        return max(self.rate, self.signal_frequency)

    @cached_property
    def rate(self) -> float:
        fastest = fastest_rate(self.reduction.system, self.duration)
        return fastest or self.signal_frequency or 2 * np.pi / self.duration

    @property
    def small_motions(self) -> tuple[System, Floats]:
        built = self.reduction.system
        return built, static_state(built) if built.forced else equilibrium(built)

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
        """Whether it stays at an equilibrium. If not, every group moves, however little."""
        pushed = any(each.signal.peak(self.duration) for each in self.system.drives)
        return not pushed and at_rest(self.system, self.motion([0.0])[0])


def linear_reference(network: Network, holds_zero_modes: bool = False) -> LinearReference:
    """The reference that a circuit is built from.

    If its cells can hold a zero mode, a quantum network keeps its states of zero energy.
    """
    keeps = holds_zero_modes and network.model == "schrodinger"
    found = linear_references(network, keeps)
    if keeps:
        whole = with_zero_energy_states(found[0].modes, found[0].reduction.system.unforced)
        found = tuple(replace(each, modes=whole, keeps_zero_energy=True) for each in found)
    return replace(found[0], further=found[1:])


def linear_references(
    network: Network, keep_zero_modes: bool = False
) -> tuple[LinearReference, ...]:
    """A reference for each start, all with one built system, one scaling and one window.

    With `keep_zero_modes`, a zero mode gets neurons like any other, as a zero-energy state needs.
    """
    network.require_start()
    system = network.system
    reductions = _reductions(network, keep_zero_modes)
    built, duration = reductions[0].system, window(network)
    periods = periods_in(built, duration)
    if not (0 if system.forced else MIN_PERIODS) <= periods <= MAX_PERIODS:
        raise InputError(
            f"A duration of {duration:g} is {periods:.3g} periods of the fastest mode; a circuit "
            f"is built for {MIN_PERIODS} to {MAX_PERIODS:,}. Check its unit, or change it."
        )
    starts = [each.start for each in reductions if each.start is not None]
    motions = [motion_of(built, start, duration) for start in starts]
    times = np.linspace(0, duration, int(SAMPLES_A_PERIOD * max(periods, 10)) + 1)
    if isinstance(first := motions[0], ForcedMotion):  # a short pulse may lie between those
        times = np.union1d(times, first.steps[first.steps < duration])
    states = np.concatenate([motion(times) for motion in motions])
    # A kept zero mode is part of the motion, and not of the centre that the chip leaves out.
    centre = static_state(built) if keep_zero_modes else first.centre
    scaling = scale(built, states, centre, _own_ranges(network, reductions[0]), starts)
    found = modes(built.unforced)
    references = tuple(
        LinearReference(
            system=system,
            motion=motion if built is system else motion_of(system, own_start, duration),
            duration=duration,
            limits=network.limits,
            reduction=reduction,
            start=start,
            modes=found,
            scaling=scaling,
        )
        for own_start, reduction, start, motion in zip(
            network.starts, reductions, starts, motions, strict=True
        )
    )
    for ideal in references:
        require_ordinary_sizes(system, ideal.ranges, ideal.motion(times))
    return references


def motion_of(system: System, start: Floats, duration: float) -> Motion | ForcedMotion:
    return (
        ForcedMotion(system, start, BEYOND * duration) if system.forced else Motion(system, start)
    )


def fastest_rate(system: System, duration: float) -> float:
    """The size of the fastest pole, with what the drives' operators can add to it."""
    if not system.forced:
        return float(modes(system).frequencies[-1])
    weights, fastest = system.weights.toarray(), float(np.abs(damped_modes(system).poles).max())
    for drive in system.drives:
        if drive.operator is not None:
            peak = drive.signal.peak(duration) * drive.operator.toarray()
            poles = np.linalg.eigvals([weights + peak, weights - peak])
            fastest = max(fastest, float(np.abs(poles).max()))
    return fastest


def periods_in(system: System, duration: float) -> float:
    """How many periods of its fastest pole, or of its quickest signal, the duration holds."""
    signals = (each.signal.top_frequency(duration) for each in system.drives)
    return duration * max([fastest_rate(system, duration), *signals]) / (2 * np.pi)


def _reductions(network: Network, keep_zero_modes: bool) -> list[Reduction]:
    system, starts = network.system, network.starts
    if system.forced:
        require_no_growth(system)
    elif not keep_zero_modes:
        return [remove_zero_modes(system, start) for start in starts]
    else:
        require_bounded(system)
    if system.forced and not keep_zero_modes:
        found = [forced_reduction(system, start) for start in starts]
        if len({each.removed for each in found}) == 1:
            return found
    return [unreduced(system, start) for start in starts]


def _own_ranges(network: Network, reduction: Reduction) -> dict[str, float]:
    """Widen the stated ranges for the reduced states: a spring's stretch sums two displacements."""
    stated = network.chip.range or {}
    if not (stated and reduction.removed):
        return stated
    gains = reduction.system.by_group(
        np.abs(np.linalg.pinv(reduction.state_map.matrix)).sum(axis=1)
    )
    return {name: size * np.max(gains.get(name, 1)) for name, size in stated.items()}
