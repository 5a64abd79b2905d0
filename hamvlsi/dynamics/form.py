"""This module gives a linear system's Hamiltonian as a quadratic form, and its natural scales.

It also writes H as a signed sum of squares, which shows the directions where H is flat.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, diags_array, eye_array, kron
from scipy.sparse.csgraph import connected_components

from hamvlsi.models.system import ROUND_OFF, Floats, System
from hamvlsi.models.values import ASYMMETRY_ROUND_OFF

NEGLIGIBLE = 1e-9  # a relative size that counts as zero in the result of an eigenproblem


def symplectic_unit(pairs: int) -> csr_array:
    """The matrix that turns the gradient of H into the flow: q' = dH/dp, p' = -dH/dq."""
    return csr_array(kron([[0.0, 1.0], [-1.0, 0.0]], eye_array(pairs), format="csr"))


def quadratic_form(system: System) -> tuple[csr_array, Floats]:
    """The Hessian and the slope of H = x' hessian x / 2 + slope' x."""
    inverse = symplectic_unit(system.pairs).T
    return csr_array(inverse @ system.weights), inverse @ system.inputs


def system_of(hessian: Floats | csr_array, slope: Floats) -> System:
    """The flow of H = x' hessian x / 2 + slope' x."""
    unit = symplectic_unit(len(slope) // 2)
    return System(csr_array(unit @ csr_array(hessian + hessian.T) / 2), unit @ slope)


def hamiltonian_energy(system: System, states: Floats) -> Floats:
    """H at each state. The last axis of `states` runs over the system's states."""
    hessian, slope = quadratic_form(system)
    return np.sum((states @ hessian / 2 + slope) * states, axis=-1)


def is_hamiltonian(system: System) -> bool:
    hessian, _ = quadratic_form(system)
    level = rescaled(hessian, 1 / state_weights(hessian))
    return bool(abs(level - level.T).max() <= ASYMMETRY_ROUND_OFF)


def rescaled(hessian: csr_array, units: Floats) -> csr_array:
    """The Hessian in coordinates that count each state in its unit."""
    return csr_array(diags_array(units) @ hessian @ diags_array(units))


def state_weights(hessian: csr_array) -> Floats:
    """Weights w that bring the largest of hessian[i, j] / (w[i] w[j]) in each row to 1 (Ruiz).

    They carry the user's units, so that what is left can be compared with round-off.
    """
    entries = (abs(hessian) + abs(hessian.T)).tocoo()
    weights = np.ones(hessian.shape[0])
    for _ in range(64):
        largest = np.zeros_like(weights)
        level = entries.data / 2 / weights[entries.row] / weights[entries.col]
        np.maximum.at(largest, entries.row, level)
        used = largest > 0
        weights[used] *= np.sqrt(largest[used])
        if np.allclose(largest[used], 1, rtol=1e-3):
            break
    # A state that H does not depend on gets the weight that makes its q-p pair as fast as the
    # fastest.
    partner = np.roll(np.arange(len(weights)), len(weights) // 2)
    rate = (weights * weights[partner])[used & used[partner]].max(initial=0) or 1.0
    return np.where(used, weights, np.where(used[partner], rate / weights[partner], rate**0.5))


def balanced_units(system: System) -> Floats:
    """Units in which each q and its p are alike in size. The change to them is symplectic."""
    q_weights, p_weights = np.split(state_weights(quadratic_form(system)[0]), 2)
    q_units = np.sqrt(p_weights / q_weights)
    return np.concatenate([q_units, 1 / q_units])


def without_round_off(values: Floats, scale: Floats | float) -> Floats:
    """Set to zero each value that is only the round-off of terms of size `scale`."""
    return np.where(np.abs(values) > ROUND_OFF * scale, values, 0.0)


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
