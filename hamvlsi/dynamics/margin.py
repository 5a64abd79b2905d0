"""The structural stability margin is the smallest weight error that changes the equilibria.

Every weight, leak and input of a gradient-like system may be off by the same fraction of itself,
each in its worst direction. The search aims the errors at the equilibria that are nearest to
vanishing, and at the places where one nearly exists, and follows them until the change happens. A
point is a column.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hamvlsi.dynamics.equilibria import Equilibria, random_points
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.roots import growing_modes, newton, sizes, solutions, times
from hamvlsi.models.system import Floats, Ints

MAX_STATES = 200
LARGEST = 0.5  # the largest relative error that is tried
RESOLUTION = 0.01  # the margin is found to this fraction of itself
WORK = 2e4  # points times the square of the states, at an effort of 1
SCAN = np.linspace(-4, 4, 16)  # the values that a tanh's argument is swept through
FOLLOWED = 10  # how many of the weakest equilibria are followed, at an effort of 1


class Change(NamedTuple):
    """A change is a set of weight errors at which equilibria appear, vanish or change class."""

    error: float
    errors: Floats  # the relative error of each term of the `Field`
    state: Floats  # where it happens
    appears: bool  # equilibria appear there. Otherwise one vanishes or changes its class

    @property
    def bits(self) -> int:
        """Weights rounded to this many significant bits are within the error."""
        return int(np.ceil(-np.log2(max(self.error, 2.0**-53))))


@dataclass(frozen=True)
class Margin:
    """A margin holds the smallest errors found to cause a change, or None up to `LARGEST`."""

    picture: Change | None  # the first change to any equilibrium
    attractors: Change | None  # the first change to a stable equilibrium


@np.errstate(all="ignore")
def margin_of(field: Field, equilibria: Equilibria, effort: float = 1.0) -> Margin | None:
    """Search for the margin. Returns None for a system of more than `MAX_STATES`."""
    if field.size > MAX_STATES:
        return None
    if "degenerate" in equilibria.kinds:
        state = equilibria.states[equilibria.kinds.index("degenerate")]
        at_once = Change(0.0, np.zeros_like(field.weights), state, False)
        return Margin(at_once, at_once)
    count = int(np.clip(effort * WORK / field.size**2, 4, 20_000))
    followed = int(np.clip(effort * FOLLOWED, 2, count))
    levels = np.log1p(np.abs(equilibria.states) / field.units).sum(axis=1)
    known = equilibria.states[np.sort(_unlike(levels, 1e-9))].T
    changes = _losses(field, known[:, : 16 * count], followed)
    drawn = _relaxed(field, random_points(field, count), ~field.arguments_of("tanh")[:, None])
    scanned = _scan(field, np.c_[known[:, :count], drawn[:, : count // 4]], count)
    changes += _births(field, np.c_[scanned, drawn[:, : count // 2]], followed)
    changes.sort(key=lambda each: each[0].error)
    return Margin(
        next((change for change, _ in changes), None),
        next((change for change, stable in changes if stable), None),
    )


def _losses(field: Field, points: Floats, followed: int) -> list[tuple[Change, bool]]:
    """Find the errors at which equilibria are lost, each with whether that one was stable."""
    if not points.size:
        return []
    distances, aims = _aim(field, points, np.zeros((len(field.weights), points.shape[1])))
    stable = growing_modes(field, points)[0] == 0
    order = np.argsort(distances, kind="stable")
    chosen = np.r_[order[stable[order]][:followed], order[~stable[order]][:followed]]
    points, aims, stable = points[:, chosen], aims[:, chosen], stable[chosen]
    changes = []
    for _ in range(3):  # each aim is taken from where the last one ended
        fractions, ends, lost = _follow(field, points, 0 * aims, LARGEST * aims, stable)
        errors = LARGEST * fractions * aims
        changes += [
            (Change(LARGEST * fractions[k], errors[:, k], ends[:, k], False), bool(stable[k]))
            for k in np.flatnonzero(lost)
        ]
        aims, before = _aim(field, ends, errors * (1 - 2 * RESOLUTION))[1], aims
        again = (aims != before).any(axis=0)
        points, aims, stable = points[:, again], aims[:, again], stable[again]
        if not again.any():
            break
    return changes


def _aim(field: Field, points: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The error that brings a loop gain to 1, to first order, and the signs that do so.

    The loop gains are the eigenvalues of 1 + Jacobian / leaks. Where one is 1, the Jacobian is
    singular. Unlike the Jacobian's own eigenvalues, they still tell of a node deep in saturation.
    """
    slopes, leaks = field.jacobians(points, errors), np.abs(field.leaks) + (field.leaks == 0)
    gains, rights = np.linalg.eig(np.eye(field.size) + slopes / leaks[:, None])
    each = np.arange(points.shape[1])
    nearest = np.abs(np.log(np.maximum(gains.real, 1e-300))).argmin(axis=1)
    gain, right = gains.real[each, nearest], rights.real[each, :, nearest].T
    # One step of inverse iteration gives the left vector, even where the others are defective.
    shifted = slopes - ((gain - 1) * (1 + 1e-9))[:, None, None] * np.diag(leaks)
    left = solutions(shifted.transpose(0, 2, 1), right / field.units[:, None] ** 2)
    left /= np.sum(left * leaks[:, None] * right, axis=0)

    step = 1e-5 / (np.abs(right) / field.units[:, None]).max(axis=0)
    ahead, behind = points + step * right, points - step * right
    along = (field.values(ahead) - field.values(behind)) / (2 * step)
    along[field.is_leak] *= gain
    bend = field.jacobians(ahead, errors) - field.jacobians(behind, errors)
    by_state = times(bend.transpose(0, 2, 1), left) / (2 * step)
    by_rate = -solutions(slopes.transpose(0, 2, 1), by_state)
    effects = left[field.targets] * along + by_rate[field.targets] * field.values(points)
    effects = np.nan_to_num(effects)
    effects[np.abs(effects) < 1e-7 * np.abs(effects).max(axis=0)] = 0
    distances = np.abs(gain * np.log(np.abs(gain))) / np.abs(effects).sum(axis=0)
    return np.nan_to_num(distances, nan=np.inf), np.sign(effects * (1 - gain))


def _births(field: Field, points: Floats, followed: int) -> list[tuple[Change, bool]]:
    """Find the errors at which two equilibria appear, each with whether one of them is stable."""
    points = _near_misses(field, points)
    needed = np.abs(_misses(field, points)[0]).max(axis=0)
    if (ceilings := field.system.ceilings) is not None:
        needed[(ceilings <= points.T).any(axis=1)] = np.inf
    order = _unlike(np.log(needed), 0.003)
    points = points[:, order[(needed[order] > 1e-6) & (needed[order] < LARGEST)]]
    stable, parting = _at_birth(field, points, _cancelling(field, points))
    chosen = np.r_[np.flatnonzero(stable)[:followed], np.flatnonzero(~stable)[:followed]]
    points, parting = points[:, chosen], parting[:, chosen]
    errors, changes = _cancelling(field, points), []
    for _ in range(2):  # the second aim is taken from where the first one ended
        # Larger errors move the two new equilibria apart, so that either can be followed back to
        # where they appear.
        errors = np.tile(1.15 * errors, 2)
        starts, found = newton(field, np.c_[points + parting, points - parting], 15, errors, 1e-5)
        one_each = np.unique(np.flatnonzero(found) % points.shape[1], return_index=True)[1]
        starts, errors = starts[:, found][:, one_each], errors[:, found][:, one_each]
        fractions, points, lost = _follow(field, starts, errors, 0 * errors)
        points, errors = points[:, lost], (errors * (1 - fractions))[:, lost]
        if not lost.any():
            break
        stable, parting = _at_birth(field, points, errors)
        least = np.abs(errors).max(axis=0)
        changes += [
            (Change(least[k], errors[:, k], points[:, k], True), bool(stable[k]))
            for k in range(len(least))
        ]
        errors = -least * _aim(field, points, errors)[1]
    return changes


def _at_birth(field: Field, points: Floats, errors: Floats) -> tuple[np.ndarray, Floats]:
    """Whether every mode but the slowest decays, and a short step along the slowest."""
    rates, shapes = np.linalg.eig(field.jacobians(points, errors))
    slowest = np.arange(len(rates)), np.abs(rates).argmin(axis=1)
    shape = shapes.real[slowest[0], :, slowest[1]]
    rates[slowest] = -1
    step = 0.3 * shape.T / (np.abs(shape) / field.units).max(axis=1)
    return rates.real.max(axis=1) < 0, step


def _unlike(values: Floats, resolution: float) -> Ints:
    """The indices that sort the values, without near repeats, of which symmetry makes many."""
    order = np.argsort(values, kind="stable")
    return order[np.unique(np.round(values[order] / resolution), return_index=True)[1]]


def _cancelling(field: Field, points: Floats) -> Floats:
    """The smallest errors that make each point an equilibrium (Oettli and Prager)."""
    return -_misses(field, points)[0][field.targets] * np.sign(field.values(points))


def _scan(field: Field, bases: Floats, most: int) -> Floats:
    """Sweep one node at a time through its sigmoid, and let the other states follow.

    Gives the best of the places where that node's rate comes near zero and turns back.
    """
    nodes = np.flatnonzero(field.arguments_of("tanh"))
    base, node = np.divmod(np.arange(min(bases.shape[1] * len(nodes), 4 * most)), len(nodes))
    held, columns = nodes[node].repeat(len(SCAN)), np.arange(len(base) * len(SCAN))
    points = bases[:, base].repeat(len(SCAN), axis=1)
    points[held, columns] = np.tile(SCAN, len(base)) * field.units[held]
    points = _relaxed(field, points, np.arange(field.size)[:, None] != held)
    misses = _misses(field, points)[0]
    own = misses[held, columns].reshape(-1, len(SCAN))
    turns = np.zeros(own.shape, bool)
    turns[:, 1:-1] = (own[:, :-2] / own[:, 1:-1] > 1) & (own[:, 2:] / own[:, 1:-1] > 1)
    order = _unlike(np.abs(misses[:, turns.ravel()]).max(axis=0), 1e-4)
    return points[:, turns.ravel()][:, order[: most // 2]]


def _relaxed(field: Field, points: Floats, free: np.ndarray) -> Floats:
    """Solve each free state's equation for that state a few times, the learning weights first."""
    weights = ~field.arguments_of("tanh")[:, None]
    (factors, positive, negative), _ = field.split_by_own_state
    for chosen in (weights, free) * 3 + (weights,):
        slopes = (positive + negative) @ field.table(points)[factors].prod(axis=0)
        points = np.where(chosen & (slopes < 0), points - field.rates(points) / slopes, points)
    return points


def _misses(field: Field, points: Floats) -> tuple[Floats, Floats]:
    """The error in each state's terms that would make its rate zero, and those terms' total."""
    totals = abs(field.by_term) @ np.abs(field.products(points))[field.product_of]
    totals = np.maximum(totals, 0.02 * (np.abs(field.leaks) * field.units)[:, None] + 1e-300)
    return field.rates(points) / totals, totals


def _near_misses(field: Field, points: Floats) -> Floats:
    """Move the points to minimise the largest of `_misses`, by Levenberg-Marquardt descent."""
    damping, emphasis = np.full(points.shape[1], 0.1), np.ones_like(points)
    for step in range(36):
        misses, totals = _misses(field, points)
        if step >= 16 and step % 2:  # Lawson's weights turn least squares into minimax
            emphasis = emphasis * np.abs(misses) + 1e-300
            emphasis = (emphasis / emphasis.max(axis=0)).clip(1e-4)
        scale, weights = sizes(field, points), np.sqrt(emphasis)
        slopes = field.jacobians(points, _cancelling(field, points))
        slopes *= (weights / totals).T[:, :, None] * scale.T[:, None, :]
        across = slopes.transpose(0, 2, 1)
        normal = across @ slopes + damping[:, None, None] * np.eye(field.size)
        trial = points - scale * solutions(normal, times(across, weights * misses))
        costs = [np.sum(emphasis * each**2, axis=0) for each in (misses, _misses(field, trial)[0])]
        better = costs[1] < costs[0]
        points = np.where(better, trial, points)
        damping = np.where(better, damping / 4, damping * 6).clip(1e-9, 1e3)
    return points


def _follow(
    field: Field, points: Floats, first: Floats, last: Floats, stable: np.ndarray | None = None
) -> tuple[Floats, Floats, np.ndarray]:
    """Follow equilibria as the errors go from `first` to `last`.

    Returns the fraction of the way that each got, its state there, and whether it was lost there.
    If `stable` is given, an equilibrium is dropped once it has outlasted another of its kind.
    """
    points, count = points.copy(), points.shape[1]
    fractions, steps, lost = np.zeros(count), np.full(count, 1 / 16), np.zeros(count, bool)
    failed = np.full(count, np.inf)  # the last share at which a step failed
    classes = growing_modes(field, points, first)[0]
    live = np.arange(count)
    while len(live):
        trial = np.minimum(fractions[live] + steps[live], 1)
        errors = first[:, live] + trial * (last - first)[:, live]
        moved, good = newton(field, points[:, live], 6, errors, 1e-5)
        outputs = [np.tanh(each.T / field.units) for each in (moved, points[:, live])]
        good &= (np.abs(outputs[0] - outputs[1]) < 0.25).all(axis=1)
        good[good] = growing_modes(field, moved[:, good], errors[:, good])[0] == classes[live[good]]
        points[:, live[good]], fractions[live[good]] = moved[:, good], trial[good]
        failed[live] = np.where(good, np.where(trial < failed[live], failed[live], np.inf), trial)
        size = np.abs(errors).max(axis=0) / np.abs(last - first)[:, live].max(axis=0)
        fine = steps[live] < np.maximum(RESOLUTION * size, 1e-9)
        lost[live] = ~good & fine
        # Halve the gap to the last failure, and then try it again from close by.
        gap = failed[live] - fractions[live]
        steps[live] = np.where(np.isinf(gap), 2 * steps[live], np.where(good & fine, gap, gap / 2))
        going = ~lost & (fractions < 1)
        if stable is not None:
            bars = [fractions[lost & kind].min(initial=1) for kind in (stable, True)]
            going &= fractions < np.where(stable, *bars)
        live = np.flatnonzero(going)
    return fractions, points, lost
