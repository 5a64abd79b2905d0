"""This module finds equilibria by Newton's method, from many guesses at once, a column each."""

import numpy as np

from hamvlsi.dynamics.field import Field
from hamvlsi.models.system import Floats

CONVERGED = 1e-11  # a step below this fraction of a state's size ends the iteration
SAME = 1e-6  # two equilibria within this relative distance count as one
FEW_STATES = 30  # up to this size, eigenvalues are cheap enough to find at every point
MARGINAL = 1e-7  # a growth rate below this fraction of the mode's rate counts as zero


def inverses(matrices: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.inv(matrices), float)
    except np.linalg.LinAlgError:
        return np.linalg.pinv(np.nan_to_num(matrices, posinf=0, neginf=0))


def solutions(matrices: Floats, points: Floats) -> Floats:
    """Solve matrix @ x = point for each point, with its own matrix."""
    try:
        return np.asarray(np.linalg.solve(matrices, points.T[:, :, None])[:, :, 0].T, float)
    except np.linalg.LinAlgError:
        return times(inverses(matrices), points)


def times(matrices: Floats, points: Floats) -> Floats:
    """Each point's own matrix times that point."""
    return (matrices @ points.T[:, :, None])[:, :, 0].T


def sizes(field: Field, points: Floats) -> Floats:
    """What a change of each state is measured against."""
    return (np.abs(points).T + field.units).T


def _shortest_steps(field: Field, slopes: Floats, rates: Floats) -> Floats:
    """Solve in the least-squares sense, since a formula's equilibria may form a line."""
    units = field.units[:, None]
    level = np.nan_to_num(slopes * units.T / units, posinf=0, neginf=0)
    return units * times(np.linalg.pinv(level, 1e-14).astype(float), rates / units).clip(-1, 1)


@np.errstate(all="ignore")
def newton(
    field: Field,
    guesses: Floats,
    steps: int = 60,
    errors: Floats | None = None,
    tolerance: float = CONVERGED,
) -> tuple[Floats, np.ndarray]:
    """Where each guess leads, and whether that is an equilibrium."""
    points, found = guesses.copy(), np.zeros(guesses.shape[1], bool)
    live = np.arange(len(found))
    railed, steep = field.arguments_of("atanh"), field.arguments_of("exp")
    general = field.system.general
    for _ in range(steps):
        here, off = points[:, live], None if errors is None else errors[:, live]
        rates, slopes = field.rates(here, off), field.jacobians(here, off)
        step = -(_shortest_steps(field, slopes, rates) if general else solutions(slopes, rates))
        step[steep] = step[steep].clip(-2, 2)
        step[railed] = step[railed].clip(-0.9 * (1 + here[railed]), 0.9 * (1 - here[railed]))
        points[:, live] += step
        scale = tolerance * sizes(field, here)
        still = (np.abs(step) <= scale).all(axis=0)
        room = np.where(railed[:, None], CONVERGED, scale)
        balanced = np.abs(rates) <= 10 * times(np.abs(slopes), room)
        if general:  # a flat well, or a free direction, leaves a rate with no slope of its own
            steepest = (np.abs(slopes) @ field.units / field.units).max(axis=-1)
            balanced |= np.abs(rates) <= tolerance * np.outer(field.units, steepest)
        inside = (np.abs(here[railed]) < 1 - 1e3 * CONVERGED).all(axis=0)
        finite = np.isfinite(slopes).all(axis=(1, 2))  # an overflow would excuse any rate
        found[live] = still & balanced.all(axis=0) & inside & finite
        live = live[~still & np.isfinite(step).all(axis=0)]
        if not len(live):
            break
    return points, found


def growing_modes(
    field: Field, points: Floats, errors: Floats | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """At each point, how many small-signal modes grow, and how many neither grow nor decay."""
    slopes = field.jacobians(points, errors)
    rates = np.full(slopes.shape[:-1], -1.0, complex)
    doubtful = (
        ~_leaks_prevail(slopes) if field.size > FEW_STATES else np.full(rates.shape[:-1], True)
    )
    rates[doubtful] = np.linalg.eigvals(slopes[doubtful])
    # Growth is compared with each mode's own rate and with the slowest leak, so that a fast node
    # cannot hide a slow one.
    slowest = np.abs(field.leaks[field.leaks != 0]).min(initial=np.inf)
    level = np.minimum(slowest, np.abs(rates).max(axis=-1, keepdims=True))
    least = MARGINAL * np.maximum(np.abs(rates), level)
    return (rates.real > least).sum(axis=-1), (np.abs(rates.real) <= least).sum(axis=-1)


@np.errstate(all="ignore")
def _leaks_prevail(slopes: Floats) -> np.ndarray:
    """Whether Gershgorin's theorem proves stability, with scales from a few power iterations."""
    own = np.diagonal(slopes, axis1=-2, axis2=-1)[..., None]
    loops, scales = np.abs(slopes / own) * ~np.eye(own.shape[-2], dtype=bool), np.ones_like(own)
    for _ in range(8):
        scales = 1 + loops @ scales / 0.9
    return np.all((own < 0) & (loops @ scales < 0.99 * scales), axis=(-2, -1))
