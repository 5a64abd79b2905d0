"""Masses and springs."""

from typing import Unpack

import numpy as np
from scipy.sparse import csr_array, diags_array

from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.system import MAX_DENSE_PAIRS
from hamvlsi.models.values import MAX_MAGNITUDE, Value

_SINGULAR_PIVOT = 1e-13  # as a share of the coordinate's own mass


def mechanical(
    stiffness: Value,
    mass: Value = 1,
    force: Value = 0,
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """mass q'' = force - stiffness q, from the displacement q and the momentum p."""
    (stiffness, mass), (force,), start = conform_with_start(
        {"stiffness": stiffness, "mass": mass}, {"force": force}, q=q, p=p
    )
    system = quadratic_system(stiffness, -_inverse(mass), np.zeros_like(force), force)
    return as_network("mechanical", system, start, options)


def _inverse(mass: csr_array) -> csr_array:
    diagonal = mass.diagonal()
    massless = np.flatnonzero(diagonal < 1 / MAX_MAGNITUDE)
    if massless.size:
        others = f" (and {massless.size - 1} more are not positive)" if massless.size > 1 else ""
        raise InputError(
            f"mass[{massless[0]}] is {diagonal[massless[0]]:g}{others}. Give every coordinate a "
            "positive mass, or condense the massless ones out of the stiffness matrix first."
        )
    if mass.count_nonzero() == len(diagonal):
        return diags_array(1 / diagonal, format="csr")
    if len(diagonal) > MAX_DENSE_PAIRS:
        raise InputError(
            f"mass is not diagonal, so its inverse is dense, and {len(diagonal):,} pairs are "
            f"beyond the limit of {MAX_DENSE_PAIRS:,} for that. Give lumped (diagonal) masses."
        )
    from scipy.linalg import cho_solve, lapack

    factor, failed_at = lapack.dpotrf(mass.toarray())
    pivots = np.diag(factor) ** 2 / diagonal
    if failed_at or pivots.min() < _SINGULAR_PIVOT:
        index = failed_at - 1 if failed_at else pivots.argmin()
        raise InputError(
            f"mass is not positive definite: some motion of coordinates 0 to {index} has zero or "
            f"negative kinetic energy. Check the couplings in row {index}."
        )
    inverse = cho_solve((factor, False), np.eye(len(diagonal)))
    return csr_array((inverse + inverse.T) / 2)
