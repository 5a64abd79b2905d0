"""This module builds the reference trajectory of a non-linear network.

The scaling depends on the initial state as little as it can, so that one chip serves many.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.dynamics.chaos import can_be_chaotic, chaos_of
from hamvlsi.dynamics.form import hamiltonian_energy
from hamvlsi.dynamics.modes import modes
from hamvlsi.dynamics.motion import WINDOW_PERIODS
from hamvlsi.dynamics.orbit import Orbit, orbits_of
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import (
    DRIVE,
    Scaling,
    at_rest,
    group_rms,
    require_ordinary_sizes,
    require_within,
)
from hamvlsi.dynamics.zero_modes import unreduced
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Energy, Floats, Ints, System

# A "drive" is the fraction of a neuron's full scale that a state uses. With self terms a state is
# the sigmoid's own output and cannot be scaled, so it may reach this much.
OWN_DRIVE = 0.92
# An exponential is fitted with asymmetric pairs, which are curved enough only at a large swing.
EXPONENT_DRIVE = 0.75
# A leak lets errors from nonlinearity decay, so a larger swing is used, against which offsets
# matter less.
LEAKY_DRIVE = 0.7
# A bound on a state sets its range only if it is within this many times the motion's peak, since a
# looser one would waste the range.
LOOSE_BOUND = 5.0
# A network that conserves no energy runs up to this many times faster, because delays harm it
# little and small weights harm it more.
SPEED_UP = 3.0
# The largest leak, in unit weights, keeps the states slow beside the delay of an activation cell.
FASTEST_LEAK = 1 / 8
# The highest ringing frequency is limited likewise, because that delay reduces its damping.
FASTEST_RINGING = 1 / 4
KNEE = 4.0  # a tanh is saturated once its argument passes this
# A smaller swing leaves an exponential too few digits to be fitted with differential pairs.
MIN_EXPONENT_SWING = 1e-6
# A motion below this fraction of the states' size shows no time scale, because an offset would be
# mistaken for one.
FAINT = 0.05
# Small motions this much slower than the motion itself, as in a quartic well, say nothing of it.
FLAT = 0.02


@dataclass(frozen=True, eq=False)
class NonlinearReference(Reference):
    """A non-linear reference is the motion of a non-linear network, found by integration."""

    motion: Orbit
    shared_rate: float | None = None  # a formula's `rate`, which all its starts must share

    @cached_property
    def top_frequency(self) -> float:
        """The fastest rate on the way: of the flow itself, or of a state through its sigmoid."""
        states = self.motion(self.motion.steps)
        speeds = np.abs(self.system.rates(states, self.motion.steps))
        fastest = max(self.motion.fastest_rate, self.signal_frequency)
        if self.system.general and (centre := self.motion.centre) is not None:
            fastest = max(fastest, np.abs(np.linalg.eigvals(self.system.jacobian(centre))).max())
        for terms in self.system.terms:
            nonlinear = np.array(terms.functions) == "tanh"
            columns = np.c_[
                terms.sources[:, nonlinear].ravel(), np.abs(terms.gains[:, nonlinear]).ravel()
            ]
            for source, gain in np.unique(columns, axis=0):
                near = gain * np.abs(states[:, int(source)]) < KNEE
                fastest = max(fastest, gain * speeds[near, int(source)].max(initial=0) / KNEE)
        return fastest

    @property
    def rate(self) -> float:
        """The network's rate that a unit weight stands for. It is the same for any start in range.

        Every sigmoid is taken at its steepest, and every learning weight at its largest.
        """
        field = self.motion.field
        if self.system.general:  # its slopes have no bound, so only the motion's own count
            return self.shared_rate or self.top_frequency
        nonlinear = np.any([field.arguments_of(name) for name in ("tanh", "atanh", "exp")], axis=0)
        slopes = self.system.jacobian(self.scaling.centre + ~nonlinear * self.scaling.range)
        poles = np.linalg.eigvals(slopes)
        fastest, turning = float(np.abs(poles).max()), float(poles.imag.max())
        leak = float(np.abs(self.system.weights.diagonal()).max())
        if self.hamiltonian:
            return fastest
        return max(fastest / SPEED_UP, leak / FASTEST_LEAK, turning / FASTEST_RINGING)

    @cached_property
    def linearised(self) -> System | None:
        """The small-signal system at the centre, if that is in range and all modes oscillate.

        It leaves out any damping.
        """
        centre = self.motion.centre
        if centre is None or (np.abs(self.scaling.to_sigmoid(centre)) > self.scaling.drive).any():
            return None
        small = System(csr_array(self.system.unforced.jacobian(centre)), np.zeros(self.system.size))
        found = modes(small)
        flat = self.system.general and found.frequencies[-1] < FLAT * self.top_frequency
        return small if found.signs.all() and not flat else None

    @property
    def small_motions(self) -> tuple[System, Floats] | None:
        centre, small = self.motion.centre, self.linearised
        if small is None or centre is None:
            return None
        damped = replace(
            small, weights=csr_array(self.system.jacobian(centre)), before_forcing=small
        )
        return damped if self.damped else small, centre

    @property
    def settles(self) -> bool:
        return self.motion.rest is not None

    @cached_property
    def judged_until(self) -> float:
        """The judged time ends on settling, so that a long flat tail cannot hide errors.

        A chaotic trajectory is judged up to its horizon, which is at least ten periods.
        """
        orbit, end = self.motion, self.motion.settled_at
        if can_be_chaotic(orbit) and self.duration > WINDOW_PERIODS * (orbit.shortest_period or 0):
            end = chaos_of(orbit).horizon
        return min(self.duration, end or self.duration)

    @property
    def ranges(self) -> Floats:
        """The largest value that the chip holds for each of the user's states."""
        centre = self.scaling.centre if self.system.exponentials else np.abs(self.scaling.centre)
        return self.system.shown(centre + self.scaling.range)

    def sizes(self, motion: Floats) -> Floats:
        """For each state, the RMS of its group: about zero if it settles, else about the mean.

        `motion` holds the user's own states. A group that does not move at all has no such RMS, and
        gets that of its range.
        """
        system, ranges = self.system, group_rms(self.system, self.ranges)
        if self.settles:
            sizes = group_rms(system, motion)
            return np.where(sizes > 0, sizes, ranges)
        if (
            at_rest(system, self.start) and not self.driven
        ):  # any motion is then the integrator's own error
            return ranges
        moving = group_rms(system, np.ptp(motion, axis=0)) > 0
        return np.where(moving, group_rms(system, motion - motion.mean(axis=0)), ranges)

    @cached_property
    def still(self) -> bool:
        """Whether it moves too little to show a time scale."""
        motion = self.system.shown(self.motion(self.motion.steps))
        return bool((np.ptp(motion, axis=0) < FAINT * self.sizes(motion)).all())


def nonlinear_reference(network: Network) -> NonlinearReference:
    """The reference that a circuit is built from.

    A signal that multiplies the states needs a non-linear circuit, even in a linear network.
    """
    if network.system.linear:
        free = network.system.unforced
        energy = Energy("H", True, partial(hamiltonian_energy, free))
        system = replace(network.system, energy=energy, before_forcing=replace(free, energy=energy))
        network = replace(network, system=system)
    first, *further = nonlinear_references(network)
    return replace(first, further=tuple(further))


def nonlinear_references(network: Network) -> tuple[NonlinearReference, ...]:
    """A reference for each start, all with one scaling, one `rate` and one window."""
    system, orbits = network.system, orbits_of(network)
    states = np.concatenate([orbit(orbit.steps) for orbit in orbits])
    scaling = _scale(orbits, states, network.chip.range or {})
    own = orbits[0].field.arguments_of("atanh")
    reach = own * np.abs(states).max(axis=0)
    if reach.max() > OWN_DRIVE:
        worst = int(reach.argmax())
        raise InputError(
            f"{system.labels[worst]} reaches {reach[worst]:.3g}, and a neuron follows its sigmoid "
            f"up to {OWN_DRIVE}. With self terms the motion cannot be scaled: start smaller."
        )
    require_within(system, scaling, states * ~own)
    require_ordinary_sizes(system, scaling.range, states)
    references = [
        NonlinearReference(
            system, x, x.duration, network.limits, unreduced(system, x.start), x.start, scaling
        )
        for x in orbits
    ]
    rate = max(each.rate for each in references) if system.general else None
    return tuple(replace(each, shared_rate=rate) for each in references)


def _scale(orbits: Sequence[Orbit], states: Floats, stated: Mapping[str, float]) -> Scaling:
    field, system, circled = orbits[0].field, orbits[0].field.system, orbits[0].centre
    own, exponents = (field.arguments_of(name) for name in ("atanh", "exp"))
    low, high = states.min(axis=0), states.max(axis=0)
    centre = exponents * (low + high) / 2
    if system.general and not stated:  # an equilibrium far outside the motion would waste the range
        margin = np.repeat([x.max() for x in system.by_group(high - low).values()], system.sizes)
        near = circled is not None and (np.abs(circled - (low + high) / 2) <= margin).all()
        centre = circled if near and circled is not None else (low + high) / 2
    swings = np.abs(states - centre).max(axis=0)
    peaks = system.by_group(np.where(exponents & (swings < MIN_EXPONENT_SWING), 0, swings))
    bounds = system.by_group(_bounds(system))
    ranges = []
    for group in system.groups:
        peak, bound = peaks[group].max(), bounds[group].max()
        usable = 0 < bound < np.inf and (bound < LOOSE_BOUND * peak or not peak)
        ranges.append(stated.get(group) or max(peak, bound if usable else 0) or 1.0)
    leaky = not system.paired and (system.weights.diagonal() < 0).all()
    drive = np.select(
        [own, exponents], [OWN_DRIVE, EXPONENT_DRIVE], LEAKY_DRIVE if leaky else DRIVE
    )
    return Scaling(np.where(own, 1, np.repeat(ranges, system.sizes) / drive), centre, drive)


def _bounds(system: System) -> Floats:
    """Sizes beyond which each state's leak outweighs all its inputs. Infinite if none is found."""
    leaks, bounds = -system.weights.diagonal(), np.zeros(system.size)
    if system.general or system.drives:
        return bounds + np.inf
    if (leaks <= 0).any() or any({"atanh", "exp"} & {*each.functions} for each in system.terms):
        return bounds + np.inf
    targets, plain, shunted, factors = _pushing_terms(system)
    for _ in range(200):
        sizes = np.r_[bounds, 1][factors].prod(axis=1)
        pushes = abs(system.weights) @ bounds - leaks * bounds
        pushes += np.max(
            [
                sign * system.inputs
                + np.bincount(
                    targets, sizes * abs(plain + sign * bounds[targets] * shunted), system.size
                )
                for sign in (1, -1)
            ],
            axis=0,
        )
        if np.allclose(pushes / leaks, bounds, rtol=1e-6, atol=0):
            return bounds
        bounds = pushes / leaks
        if bounds.max() > 1e100:
            break
    return bounds + np.inf


def _pushing_terms(system: System) -> tuple[Ints, Floats, Floats, Ints]:
    """Write each term as (plain + shunted * its target) * its other factors, so the two can cancel.

    Returns the targets, those two weights, and the other factors that are states, padded with -1.
    """
    merged = defaultdict[tuple, Floats](lambda: np.zeros(2))
    for terms in system.terms:
        rows = terms.targets.tolist(), terms.weights, terms.sources.tolist(), terms.gains.tolist()
        for target, weight, sources, gains in zip(*rows, strict=True):
            states, sigmoids = [], []
            for function, source, gain in zip(terms.functions, sources, gains, strict=True):
                if function == "identity":
                    states.append(source)
                    weight *= gain
                else:
                    sigmoids.append((source, gain))
            if shunts := target in states:
                states.remove(target)
            merged[target, tuple(sorted(states)), tuple(sorted(sigmoids))][int(shunts)] += weight
    most = max((len(states) for _, states, _ in merged), default=0)
    factors = [[*states, *[-1] * (most - len(states))] for _, states, _ in merged]
    plain, shunted = np.reshape([*merged.values()], (-1, 2)).T
    targets = np.array([target for target, *_ in merged], int)
    return targets, plain, shunted, np.array(factors, int).reshape(len(merged), most)
