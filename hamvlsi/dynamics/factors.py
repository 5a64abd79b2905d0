"""This module writes H as a signed sum of squares, and finds the directions where it is flat."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.sparse.csgraph import connected_components

from hamvlsi.dynamics.form import (
    ROUND_OFF,
    balanced_units,
    quadratic_form,
    rescaled,
    state_weights,
    symplectic_unit,
    without_round_off,
)
from hamvlsi.models.system import Floats, System

NEGLIGIBLE = 1e-9  # a relative size that counts as zero in the result of an eigenproblem


@dataclass(frozen=True, eq=False)
class Factors:
    """The factors of H satisfy hessian = roots @ diag(signs) @ roots.T and hessian @ flat = 0."""

    roots: Floats
    signs: Floats
    flat: Floats
    inverse_roots: Floats  # inverse_roots.T @ roots is the identity


def factorise(system: System) -> Factors:
    hessian, _ = quadratic_form(system)
    weights = state_weights(hessian)
    level = rescaled(hessian, 1 / weights)
    curvatures, axes = np.zeros(system.size), np.zeros((system.size, system.size))
    # Each connected part is solved alone, so that round-off never couples states that the network
    # keeps apart, such as q and p.
    count, part_of = connected_components(level, directed=False)
    full = level.toarray()
    for part in range(count):
        members = np.flatnonzero(part_of == part)
        block = np.ix_(members, members)
        values, vectors = np.linalg.eigh((full[block] + full[block].T) / 2)
        values = without_round_off(values, np.abs(values).max())
        if not values.all():
            vectors[:, values == 0] = _echelon(vectors[:, values == 0])
        curvatures[members], axes[block] = values, vectors
    curved = curvatures != 0
    sizes = np.sqrt(np.abs(curvatures[curved]))
    return Factors(
        roots=axes[:, curved] * sizes * weights[:, None],
        signs=np.sign(curvatures[curved]),
        flat=axes[:, ~curved] / weights[:, None],
        inverse_roots=axes[:, curved] / sizes / weights[:, None],
    )


def _echelon(basis: Floats) -> Floats:
    """A basis of the same space in echelon form, which tends to be sparse."""
    pivots = qr(basis.T, mode="r", pivoting=True)[1][: basis.shape[1]]
    return without_round_off(np.linalg.solve(basis[pivots].T, basis.T).T, 1.0)


def zero_mode_shapes(system: System, flat: Floats) -> Floats:
    """One flat direction for each zero mode. Two that are each other's q and p make one mode."""
    units = balanced_units(system)[:, None]
    unit = symplectic_unit(system.pairs)
    rest = flat / units
    shapes = np.zeros((system.size, 0))
    while rest.shape[1]:
        rest = rest / np.linalg.norm(rest, axis=0)
        shape, rest = rest[:, 0], rest[:, 1:]
        shapes = np.column_stack([shapes, shape])
        brackets = shape @ unit @ rest
        if np.abs(brackets).max(initial=0) > NEGLIGIBLE:
            partner = np.abs(brackets).argmax()
            shares = np.where(np.abs(brackets) > ROUND_OFF, brackets / brackets[partner], 0)
            rest = np.delete(rest - np.outer(rest[:, partner], shares), partner, axis=1)
    return shapes * units
