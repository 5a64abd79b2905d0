"""Rounding that lets each value make up for the errors of those before it."""

from collections.abc import Callable

import numpy as np

from hamvlsi.models.system import Floats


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
