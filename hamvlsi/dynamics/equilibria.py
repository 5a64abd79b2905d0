"""This module finds and classifies a non-linear system's equilibria. A point is a column."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.boxes import enclosure, isolate
from hamvlsi.dynamics.fates import settle
from hamvlsi.dynamics.field import RAIL, Field
from hamvlsi.dynamics.form import ROUND_OFF
from hamvlsi.dynamics.roots import SAME, growing_modes, newton, sizes
from hamvlsi.models.equations import Equations, Factor
from hamvlsi.models.system import Floats, Ints

PROOF_WORK = 5e6  # the budget for the proof at an effort of 1, in boxes times `_cost`
SEARCH_WORK = 1e5  # the budget for the search without a proof, in starts times `_cost`
MAX_STARTS = 100_000
NEARBY = 4.0  # a formula's equilibria are sought within this many of each state's units


@dataclass(frozen=True, eq=False)
class Equilibria:
    """Equilibria are the states where nothing moves: stable ones first, then by rising energy."""

    states: Floats  # a row for each
    kinds: list[str]  # stable, saddle, unstable; centre if H is conserved; degenerate
    growing: Ints  # the number of growing small-signal modes at each
    energies: Floats | None
    exhaustive: bool  # it is proved that there are no others

    def __len__(self) -> int:
        return len(self.states)

    @property
    def stable(self) -> Floats:
        return self.states[: self.kinds.count("stable")]

    def index_of(self, field: Field, points: Floats, within: float = 100 * SAME) -> Ints:
        """The index of the equilibrium at each point, or -1 if there is none."""
        found, nearest = np.full(points.shape[1], -1), np.full(points.shape[1], within)
        for index, state in enumerate(self.states):
            distance = (np.abs(points.T - state) / sizes(field, state)).max(axis=1)
            found[distance < nearest] = index
            nearest = np.fmin(nearest, distance)
        return found


def find_equilibria(field: Field, hints: Floats, effort: float = 1.0) -> Equilibria:
    """Find all equilibria with a proof if the effort allows, or else search for them.

    The search starts from `hints` and from random points.
    """
    if field.system.general:  # the proof takes only sigmoids
        return classified(field, _near_the_motion(field, hints, effort), False)
    leaky, back = _with_leaks(field)
    if not leaky.functions:  # its equations are linear
        return classified(field, back(newton(leaky, np.ones((field.size, 1)))[0]), True)
    guesses, complete = isolate(leaky, int(np.ceil(effort * PROOF_WORK / _cost(leaky))))
    points, found = newton(leaky, guesses)
    # A point that is left over must be an equilibrium, or the list is not proved.
    stayed = np.abs(points - guesses) <= 1e3 * SAME * sizes(leaky, guesses)
    exhaustive = complete and bool(found.all() and stayed.all())
    points = points[:, found]
    if not exhaustive:
        points = np.c_[points, _search(leaky, hints if leaky is field else hints[:, :0], effort)]
    return classified(field, back(distinct(leaky, points)), exhaustive)


def classified(field: Field, points: Floats, exhaustive: bool) -> Equilibria:
    energy = field.system.energy
    points = np.where(np.abs(points) > ROUND_OFF * field.units[:, None], points, 0.0)
    counts = [growing_modes(field, part) for part in _batches(field, points)]
    growing, marginal = np.concatenate(counts, axis=1)
    if energy and energy.conserved and field.system.damping is None:
        kinds = np.where(growing > 0, "saddle", "centre")
    else:
        cases = [marginal > 0, growing == 0, growing == field.size]
        kinds = np.select(cases, ["degenerate", "stable", "unstable"], "saddle")
    energies = energy.value(points.T) if energy else np.zeros(points.shape[1])
    # The sort keys are rounded, so that round-off does not decide the order of equilibria that a
    # symmetry makes equal.
    levels = np.round(energies / (np.abs(energies).max(initial=0) or 1), 9)
    places = np.round(-points[::-1].T / field.units[::-1], 6).T
    order = np.lexsort([*places, levels, growing, kinds != "stable"])
    states = points.T[order]
    ranked = energies[order] if energy else None
    return Equilibria(states, kinds[order].tolist(), growing[order], ranked, exhaustive)


def distinct(field: Field, points: Floats) -> Floats:
    """Drop repeated points. They are sorted along one direction, so that few are compared."""
    scaled = np.arcsinh(points.T / field.units)
    direction = np.random.default_rng(0).dirichlet(np.ones(field.size))
    along = scaled @ direction
    kept: list[int] = []
    first = 0
    for index in np.argsort(along):
        while first < len(kept) and along[kept[first]] < along[index] - SAME:
            first += 1
        if (np.abs(scaled[kept[first:]] - scaled[index]).max(axis=1) > SAME).all():
            kept.append(index)
    return points[:, kept]


def random_points(field: Field, count: int) -> Floats:
    """Random points in the box that holds the equilibria, mostly where no sigmoid saturates."""
    low, high = np.arcsinh((enclosure(field)[0] / field.units).clip(-30, 30))
    drawn = np.random.default_rng(0).uniform(low, np.maximum(low, high), (count, field.size))
    return (np.sinh(drawn) * field.units).T


def _cost(field: Field) -> float:
    """The time of one linear solution, roughly in hundredths of a microsecond."""
    return 20 + field.size**2 * (1 + field.size / 200) + field.factors.size


def _search(field: Field, hints: Floats, effort: float) -> Floats:
    """Runs find the stable equilibria. Newton's method, halfway between them, finds saddles."""
    count = int(np.clip(effort * SEARCH_WORK / _cost(field), 8, MAX_STARTS))
    starts, attractors = np.c_[hints, random_points(field, count)], np.empty((field.size, 0))
    if not field.system.paired:
        ends, settled = settle(field, starts, epochs=12)
        attractors = distinct(field, _roots_from(field, ends[:, settled]))
    guesses = starts[:, : int(effort * SEARCH_WORK / _cost(field))]
    if attractors.size:
        pairs = np.random.default_rng(0).integers(attractors.shape[1], size=(2, guesses.shape[1]))
        guesses = np.c_[guesses, distinct(field, attractors[:, pairs].mean(axis=1))]
    return np.c_[attractors, _roots_from(field, np.c_[np.zeros(field.size), guesses])]


@np.errstate(all="ignore")  # a steep exponential overflows far from its well
def _near_the_motion(field: Field, hints: Floats, effort: float) -> Floats:
    """Equilibria within a few units of the first hint. A periodic potential has no end of them."""
    count = int(np.clip(effort * SEARCH_WORK / _cost(field) / 8, 8, MAX_STARTS))
    middle = hints[:, :1] if hints.size else np.zeros((field.size, 1))
    reach = NEARBY * field.units[:, None]
    for ridge in field.system.ridges:
        if ridge.function == "sin":  # one period each way shows them all
            period = 2.01 * np.pi / np.abs(ridge.direction[:, None]).clip(1e-300)
            reach = np.minimum(reach, period)
    offsets = reach * np.random.default_rng(0).uniform(-1, 1, (field.size, count))
    roots = _roots_from(field, np.c_[hints, middle, middle + offsets])
    roots = roots[:, (np.abs(roots - middle) <= reach).all(axis=0)]
    # Where H is flat, the equilibria form a line. The first point found stands for its whole level.
    flat = field.is_flat(roots)
    assert field.system.energy is not None
    levels = field.system.energy.value(roots[:, flat].T)
    span = np.median(np.abs(field.system.energy.value((middle + offsets / NEARBY).T))) or 1
    firsts = np.unique(np.round(levels / span, 8), return_index=True)[1]
    return distinct(field, np.c_[roots[:, ~flat], roots[:, flat][:, firsts]])


def _roots_from(field: Field, guesses: Floats) -> Floats:
    results = (newton(field, part, 25) for part in _batches(field, guesses))
    roots = np.concatenate([points[:, found] for points, found in results], axis=1)
    ceilings = field.system.ceilings
    return roots if ceilings is None else roots[:, (ceilings > roots.T).all(axis=1)]


def _batches(field: Field, points: Floats) -> list[Floats]:
    """Split the points into batches whose Jacobians fit in memory."""
    return np.array_split(points, 1 + points.shape[1] * field.size**2 // 10_000_000, axis=1)


def _with_leaks(field: Field) -> tuple[Field, Callable[[Floats], Floats]]:
    """Rewrite the field so that each equation has a term in its own state, as the proof needs.

    In a q-p pair, each state is replaced by the function of it that the other's rate holds, and the
    two equations are swapped. Also returns the map from the new equilibria back to the old.
    """
    system = field.system
    if not system.paired:
        return field, lambda points: points
    (terms,), equations = system.terms, Equations(system.size)
    partners, linear = np.roll(np.arange(system.size), system.pairs), system.weights.tocoo()
    equations.add(partners, system.inputs)
    equations.add(partners[linear.row], linear.data, Factor("tanh", linear.col))
    equations.add(partners[terms.targets], terms.weights, Factor("identity", terms.sources[:, 0]))
    leaky = Field(equations.system())
    if terms.functions == ("exp",):
        return leaky, np.log
    return leaky, lambda points: np.tanh(points).clip(-RAIL, RAIL)
