"""What the chip of a non-linear network is built to follow. `Ideal` is the same for a linear one.

The scaling depends on the start as little as it can, so that one chip serves many starts.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.modes import modes
from hamvlsi.dynamics.orbit import Orbit, orbit_of
from hamvlsi.dynamics.scaling import (
    DRIVE,
    Scaling,
    at_rest,
    group_rms,
    require_ordinary_sizes,
    require_within,
)
from hamvlsi.dynamics.zero_modes import Reduction
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, Ints, System

OWN_DRIVE = 0.92  # of a state that is the sigmoid's own output, and so cannot be scaled
EXPONENT_DRIVE = 0.75  # skewed pairs bend most far out, as an exponential needs
LEAKY_DRIVE = 0.7  # a leak forgets a bend, and an offset is less of a larger motion
LOOSE_BOUND = 5.0  # in peaks of the motion: a looser bound would waste the range
HASTE = 3.0  # where no energy is to be kept, a delay costs little, and small weights cost more
FASTEST_LEAK = 1 / 8  # as a weight: the states then move slowly beside an activation's delay
FASTEST_TURN = 1 / 4  # likewise of a ringing, which that delay feeds
KNEE = 4.0  # of a tanh's argument: beyond it, it is flat
MIN_EXPONENT_SWING = 1e-6  # over less, an exponential has too few digits to be fitted with pairs
FAINT = 0.05  # of the states' size: in a smaller motion, an offset would pass for a time scale


@dataclass(frozen=True, eq=False)
class Course:
    system: System
    motion: Orbit
    duration: float
    limits: Limits
    start: Floats
    scaling: Scaling

    @property
    def reduction(self) -> Reduction:
        """Nothing is removed."""
        size = self.system.size
        return Reduction(self.system, self.start, 0, StateMap(np.eye(size), np.zeros(size)))

    @cached_property
    def top_frequency(self) -> float:
        """The fastest rate on the way: of the flow itself, or of a state through its sigmoid."""
        states = self.motion(self.motion.steps)
        speeds, fastest = np.abs(self.system.rates(states)), self.motion.fastest_rate
        for terms in self.system.terms:
            bent = np.array(terms.functions) == "tanh"
            columns = np.c_[terms.sources[:, bent].ravel(), np.abs(terms.gains[:, bent]).ravel()]
            for source, gain in np.unique(columns, axis=0):
                near = gain * np.abs(states[:, int(source)]) < KNEE
                fastest = max(fastest, gain * speeds[near, int(source)].max(initial=0) / KNEE)
        return fastest

    @property
    def rate(self) -> float:
        """The rate that the cells' own stands for. It is the same for any start within the range.

        Every sigmoid is taken at its steepest, and every learning weight at its largest.
        """
        field = self.motion.field
        bent = np.any([field.arguments_of(name) for name in ("tanh", "atanh", "exp")], axis=0)
        slopes = self.system.jacobian(self.scaling.centre + ~bent * self.scaling.range)
        poles = np.linalg.eigvals(slopes)
        fastest, turning = float(np.abs(poles).max()), float(poles.imag.max())
        leak = float(np.abs(self.system.weights.diagonal()).max())
        if self.conserved:
            return fastest
        return max(fastest / HASTE, leak / FASTEST_LEAK, turning / FASTEST_TURN)

    @property
    def conserved(self) -> bool:
        return self.system.energy is not None and self.system.energy.conserved

    @cached_property
    def linearised(self) -> System | None:
        """Small motions about the centre, if they all oscillate and the chip's range holds it."""
        centre = self.motion.centre
        if centre is None or (np.abs(self.scaling.to_sigmoid(centre)) > self.scaling.drive).any():
            return None
        small = System(csr_array(self.system.jacobian(centre)), np.zeros(self.system.size))
        return small if modes(small).signs.all() else None

    @property
    def settles(self) -> bool:
        return not self.conserved and self.motion.rest is not None

    @property
    def judged_until(self) -> float:
        """A long rest must not hide the errors on the way there."""
        return min(self.duration, self.motion.settled_at or self.duration)

    @property
    def ranges(self) -> Floats:
        """Of the user's states."""
        return self.system.shown(self.scaling.centre + self.scaling.range)

    def sizes(self, motion: Floats) -> Floats:
        """For each state, the RMS of its group: about zero if it settles, else about the mean.

        `motion` is of the user's own states. Only a group that leaves nothing to that, because it
        does not move at all, has its range.
        """
        system, ranges = self.system, group_rms(self.system, self.ranges)
        if self.settles:
            sizes = group_rms(system, motion)
            return np.where(sizes > 0, sizes, ranges)
        if at_rest(system, self.start):  # what the integrator shows is then its own error
            return ranges
        moving = group_rms(system, np.ptp(motion, axis=0)) > 0
        return np.where(moving, group_rms(system, motion - motion.mean(axis=0)), ranges)

    @cached_property
    def still(self) -> bool:
        """It moves too little to show a time scale."""
        motion = self.system.shown(self.motion(self.motion.steps))
        return bool((np.ptp(motion, axis=0) < FAINT * self.sizes(motion)).all())


def course_of(network: Network) -> Course:
    system, orbit = network.system, orbit_of(network)
    states = orbit(orbit.steps)
    scaling = _scale(orbit.field, states, network.chip.range or {})
    own = orbit.field.arguments_of("atanh")
    reach = own * np.abs(states).max(axis=0)
    if reach.max() > OWN_DRIVE:
        worst = int(reach.argmax())
        raise InputError(
            f"{system.labels[worst]} reaches {reach[worst]:.3g}, and a neuron follows its sigmoid "
            f"up to {OWN_DRIVE}. With self terms the motion cannot be scaled: start smaller."
        )
    require_within(system, scaling, states * ~own)
    require_ordinary_sizes(system, scaling.range, states)
    return Course(system, orbit, orbit.duration, network.limits, orbit.start, scaling)


def _scale(field: Field, states: Floats, stated: Mapping[str, float]) -> Scaling:
    system = field.system
    own, exponents = (field.arguments_of(name) for name in ("atanh", "exp"))
    centre = exponents * (states.max(axis=0) + states.min(axis=0)) / 2
    swings = np.abs(states - centre).max(axis=0)
    peaks = system.by_group(np.where(exponents & (swings < MIN_EXPONENT_SWING), 0, swings))
    bounds = system.by_group(_bounds(system))
    ranges = []
    for group in system.groups:
        peak, bound = peaks[group].max(), bounds[group].max()
        usable = 0 < bound < np.inf and (bound < LOOSE_BOUND * peak or not peak)
        ranges.append(stated.get(group) or max(peak, bound if usable else 0) or 1.0)
    leaky = (system.weights.diagonal() < 0).all()
    drive = np.select(
        [own, exponents], [OWN_DRIVE, EXPONENT_DRIVE], LEAKY_DRIVE if leaky else DRIVE
    )
    return Scaling(np.where(own, 1, np.repeat(ranges, system.sizes) / drive), centre, drive)


def _bounds(system: System) -> Floats:
    """Sizes beyond which each state's leak outweighs all its inputs. Infinite if none is found."""
    leaks, bounds = -system.weights.diagonal(), np.zeros(system.size)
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
    """Each is (plain + shunted x its target) x its other factors, so that the two may cancel.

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
