"""What the chip of a non-linear network is built to follow. `Ideal` is the same for a linear one.

The scaling depends on the start as little as it can, so that one chip serves many starts.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.orbit import Orbit, orbit_of
from hamvlsi.dynamics.scaling import DRIVE, Scaling, require_within
from hamvlsi.dynamics.zero_modes import Reduction
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System

OWN_DRIVE = 0.92  # of a state that is the sigmoid's own output, and so cannot be scaled
EXPONENT_DRIVE = 0.75  # skewed pairs bend most far out, as an exponential needs
LOOSE_BOUND = 5.0  # in peaks of the motion: a looser bound would waste the range
HASTE = 3.0  # where no energy is to be kept, a delay costs little, and small weights cost more
SAMPLES = 4_000
STILL = 0.01  # of the range: a smaller motion is judged as none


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

    @property
    def top_frequency(self) -> float:
        return self.motion.fastest_rate

    @property
    def rate(self) -> float:
        """The rate that the cells' own stands for. It is the same for any start within the range.

        Every sigmoid is taken at its steepest, and every learning weight at its largest.
        """
        bent = np.any([arguments_of(self.system, name) for name in ("tanh", "atanh", "exp")], 0)
        slopes = self.system.jacobian(self.scaling.centre + ~bent * self.scaling.range)
        fastest = float(np.abs(np.linalg.eigvals(slopes)).max())
        return fastest if self.conserved else fastest / HASTE

    @property
    def conserved(self) -> bool:
        return self.system.energy is not None and self.system.energy.conserved

    @property
    def samples(self) -> Floats:
        return self.motion(np.linspace(0, self.duration, SAMPLES))

    @property
    def still(self) -> bool:
        return bool((np.ptp(self.samples, axis=0) < STILL * self.scaling.range).all())


def course_of(network: Network) -> Course:
    system, orbit = network.system, orbit_of(network)
    states = orbit(np.linspace(0, orbit.duration, SAMPLES))
    scaling = _scale(system, states, network.chip.range or {})
    own = arguments_of(system, "atanh")
    reach = own * np.abs(states).max(axis=0)
    if reach.max() > OWN_DRIVE:
        worst = int(reach.argmax())
        raise InputError(
            f"{system.labels[worst]} reaches {reach[worst]:.3g}, and a neuron follows its sigmoid "
            f"up to {OWN_DRIVE}. With self terms the motion cannot be scaled: start smaller."
        )
    require_within(system, scaling, states * ~own)
    return Course(system, orbit, orbit.duration, network.limits, orbit.start, scaling)


def arguments_of(system: System, function: str) -> np.ndarray:
    """For each state, whether some term takes this function of it."""
    found = np.zeros(system.size, bool)
    for terms in system.terms:
        found[terms.sources[:, np.array(terms.functions) == function]] = True
    return found


def _scale(system: System, states: Floats, stated: Mapping[str, float]) -> Scaling:
    own, exponents = (arguments_of(system, name) for name in ("atanh", "exp"))
    centre = exponents * (states.max(axis=0) + states.min(axis=0)) / 2
    peaks = system.by_group(np.abs(states - centre).max(axis=0))
    bounds = system.by_group(_bounds(system))
    ranges = []
    for group in system.groups:
        peak, bound = peaks[group].max(), bounds[group].max()
        usable = 0 < bound < np.inf and (bound < LOOSE_BOUND * peak or not peak)
        ranges.append(stated.get(group) or max(peak, bound if usable else 0) or 1.0)
    drive = np.select([own, exponents], [OWN_DRIVE, EXPONENT_DRIVE], DRIVE)
    return Scaling(np.where(own, 1, np.repeat(ranges, system.sizes) / drive), centre, drive)


def _bounds(system: System) -> Floats:
    """Sizes beyond which each state's leak outweighs all its inputs. Infinite if none is found."""
    leaks, bounds = -system.weights.diagonal(), np.zeros(system.size)
    if (leaks <= 0).any() or any({"atanh", "exp"} & {*each.functions} for each in system.terms):
        return bounds + np.inf
    for _ in range(50):
        pushes = abs(system.weights) @ bounds - leaks * bounds + np.abs(system.inputs)
        for terms in system.terms:
            linear = np.array(terms.functions) == "identity"
            sizes = np.where(linear, np.abs(terms.gains) * bounds[terms.sources], 1).prod(axis=1)
            pushes += np.bincount(terms.targets, np.abs(terms.weights) * sizes, system.size)
        if np.allclose(pushes / leaks, bounds, rtol=1e-6, atol=0):
            return bounds
        bounds = pushes / leaks
        if bounds.max() > 1e100:
            break
    return bounds + np.inf
