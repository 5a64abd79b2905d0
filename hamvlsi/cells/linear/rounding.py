"""Rounding that lets each value make up for the errors of those before it."""

from collections.abc import Callable

import numpy as np

from hamvlsi.models.system import Floats

MIN_SAVING = 0.01  # of a move's cost, for a step of lattice reduction to be worth taking


def round_together(
    wanted: Floats, cost: Floats, nearest: Callable[[int, Floats], Floats]
) -> Floats:
    """Values that `nearest` allows, whose errors e keep e' `cost` e small.

    This is Babai's nearest-plane method. The last axis runs over the values, and `nearest` takes
    the number of one and what is wanted of it.
    """
    factor, values = np.linalg.cholesky(np.linalg.inv(cost)), wanted.copy()
    for k in range(wanted.shape[-1]):
        miss = values[..., k] - nearest(k, values[..., k])
        values[..., k:] -= miss[..., None] * factor[..., k:, k] / factor[..., k, k, None]
    return values


def round_to_integers(wanted: Floats, cost: Floats) -> Floats:
    """Whole numbers whose errors e keep e' `cost` e small, however skewed that cost is.

    They may be several units from those `wanted`, in a direction that costs little.
    """
    moves = _short_moves(cost)
    counts = np.linalg.solve(moves.T, wanted.T).T.astype(float)
    return round_together(counts, moves @ cost @ moves.T, lambda _, x: np.round(x)).round() @ moves


def _short_moves(cost: Floats) -> Floats:
    """A reduced basis of the integer lattice, in rows from the dearest to the cheapest.

    Each step is Lagrange's: it takes from one row the multiple of another that shortens it most.
    """
    moves, gram = np.eye(len(cost)), cost.copy()
    while True:
        costs = np.diag(gram)
        multiples = np.round(gram / costs) - np.eye(len(cost))
        savings = multiples * (2 * gram - multiples * costs) / costs[:, None]
        row, other = np.unravel_index(savings.argmax(), savings.shape)
        if not savings[row, other] > MIN_SAVING:
            return moves[np.argsort(-costs, kind="stable")]
        for each in moves, gram, gram.T:
            each[row] -= multiples[row, other] * each[other]
