"""This module maps the basins of attraction on a plane through the state space."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.equilibria import Equilibria, classified, distinct
from hamvlsi.dynamics.fates import settle
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.roots import newton
from hamvlsi.models.system import Floats, Ints

COARSE = 24  # grid cells along each side at first; a cell is halved if its corners disagree
HALVINGS = 3
UNSETTLED = -1
BATCH_VALUES = 200_000
# A run that settles within this fraction of a state's size from an equilibrium is on it.
NEAR = 0.01


@dataclass(frozen=True, eq=False)
class Basins:
    """Basins record which equilibrium each initial state on a plane leads to."""

    axes: tuple[int, int]  # the states that vary
    through: Floats  # the values of the other states
    across: Floats
    up: Floats
    ends: Ints  # by [up, across]: the equilibrium that a start there ends on, or UNSETTLED
    equilibria: Equilibria  # includes any new ones that the runs found


def basins_of(
    field: Field,
    equilibria: Equilibria,
    through: Floats,
    axes: tuple[int, int] | None = None,
    span: float | None = None,
) -> Basins:
    """Map the basins. Each axis runs from -span to span, by default past every equilibrium."""
    reach = np.abs(np.r_[equilibria.states, [through, field.units]]).max(axis=0)
    high = np.full(field.size, float(span)) if span else 1.25 * reach
    low, ceilings = -high, field.system.ceilings
    high = high if ceilings is None else np.minimum(high, ceilings)
    axes = axes or _best_axes(field, equilibria, through, low, high)
    count = COARSE * 2**HALVINGS + 1
    # The grid is off centre, because symmetry often puts a basin's edge at zero, and runs that
    # start on an edge end on saddles.
    across, up = (low[k] + (high[k] - low[k]) * (np.arange(count) + 0.37) / count for k in axes)
    ends = np.zeros((count, count), np.int64)
    found_so_far = equilibria
    for step in 2 ** np.arange(HALVINGS, -1, -1):
        grid, wanted = ends[::step, ::step], np.ones((COARSE + 1,) * 2, bool)
        if len(grid) > COARSE + 1:
            wanted = _filled_where_sure(grid)
        rows, columns = np.nonzero(wanted)
        starts = np.repeat(through[:, None], len(rows), axis=1)
        starts[list(axes)] = across[step * columns], up[step * rows]
        points = _settled_states(field, starts)
        new = (found_so_far.index_of(field, points, NEAR) < 0) & np.isfinite(points[0])
        if new.any():
            known, roots = found_so_far, newton(field, points[:, new])
            found = distinct(field, np.c_[known.states.T, roots[0][:, roots[1]]])
            found_so_far = classified(
                field, found, known.exhaustive and found.shape[1] == len(known)
            )
            ends[:] = np.r_[found_so_far.index_of(field, known.states.T), UNSETTLED][ends]
        grid[wanted] = found_so_far.index_of(field, points, NEAR)
    return Basins(axes, through, across, up, ends, found_so_far)


def _filled_where_sure(grid: Ints) -> np.ndarray:
    """Fill in the grid between agreeing points of the coarser one, and mark what needs a run."""
    known = grid[::2, ::2].copy()
    corners = known[:-1, :-1], known[:-1, 1:], known[1:, :-1], known[1:, 1:]
    mixed = np.pad(np.ptp(corners, axis=0) > 0, 1)
    places = np.arange(len(grid))
    grid[:] = known[np.ix_(places // 2, places // 2)]
    cells = (places + 1) // 2, (places + 2) // 2
    wanted = np.logical_or.reduce([mixed[np.ix_(a, b)] for a in cells for b in cells])
    wanted[::2, ::2] = False
    return wanted


def _settled_states(field: Field, starts: Floats) -> Floats:
    """The state that each run settles in, or NaN if it does not settle."""
    parts = np.array_split(starts, 1 + starts.size * len(field.factors) // BATCH_VALUES, axis=1)
    runs = (settle(field, part) for part in parts)
    return np.concatenate([np.where(settled, ends, np.nan) for ends, settled in runs], axis=1)


def _best_axes(
    field: Field, equilibria: Equilibria, through: Floats, low: Floats, high: Floats
) -> tuple[int, int]:
    """Choose as axes the two nodes whose square has the most outcomes at its corners."""
    nodes = field.system.pairs if field.system.pairs > 1 else field.size
    few = np.sort(np.argsort(np.abs(through / field.units)[:nodes], kind="stable")[:8])
    pairs = [(int(a), int(b)) for a in few for b in few if a < b]
    starts = np.tile(through, (len(pairs), 4, 1))
    for corners, (a, b) in zip(starts, pairs, strict=True):
        corners[:, a], corners[:, b] = np.repeat([low[a], high[a]], 2), [low[b], high[b]] * 2
    ends = equilibria.index_of(
        field, _settled_states(field, 0.99 * starts.reshape(-1, field.size).T), NEAR
    )
    return pairs[int(np.argmax([len(set(each)) for each in ends.reshape(-1, 4)]))]
