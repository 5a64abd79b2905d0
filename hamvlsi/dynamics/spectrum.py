"""This module finds a linear system's eigenvalues and eigenvectors, whatever its units."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import rsf2csf, schur, solve_triangular
from scipy.sparse import csr_array

from hamvlsi.dynamics.form import (
    NEGLIGIBLE,
    ROUND_OFF,
    balanced_units,
    factorise,
    is_hamiltonian,
    symplectic_unit,
    without_round_off,
    zero_mode_shapes,
)
from hamvlsi.errors import InputError
from hamvlsi.models.system import MAX_DENSE_PAIRS, Floats, System

Complexes = NDArray[np.complex128]

# Round-off splits a defective eigenvalue into two whose condition numbers are about 1e8.
_DEFECTIVE_CONDITION = 1e6


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A spectrum is the non-zero eigenvalues, one of each conjugate pair, and the zero modes."""

    rates: Complexes  # growth + i frequency
    right: Complexes  # a column for each rate
    left: Complexes  # a row for each rate; left @ right is the identity
    defective: NDArray[np.bool_]
    zero_shapes: Floats

    @property
    def copies(self) -> Floats:
        """How many eigenvalues each rate stands for."""
        return np.where(self.rates.imag > 0, 2.0, 1.0)


def spectrum(system: System) -> Spectrum:
    if system.pairs > MAX_DENSE_PAIRS:
        raise InputError(
            f"The network has {system.pairs:,} q-p pairs, and modes are found for at most "
            f"{MAX_DENSE_PAIRS:,}. Only route takes larger networks."
        )
    if condensed := system.condensed:
        found = spectrum(condensed.system)
        left = found.left @ condensed.inward
        right, zero_shapes = (condensed.outward @ each for each in (found.right, found.zero_shapes))
        return replace(found, right=right, left=left, zero_shapes=zero_shapes)
    # Every stage asks for the spectrum, so it is cached. The key is the weights' content, so that a
    # change in place is noticed.
    return _spectrum(system.weights.toarray().astype(float).tobytes(), system.size)


@lru_cache(maxsize=3)
def _spectrum(weights: bytes, size: int) -> Spectrum:
    system = System(csr_array(np.frombuffer(weights).reshape(size, size)), np.zeros(size))
    if is_hamiltonian(system):
        # In the coordinates that make H a sum of squares, a definite H moves by pure rotation: slow
        # modes are then as well conditioned as fast ones, and drift does not appear at all.
        factors = factorise(system)
        inward = factors.roots.T
        velocity = symplectic_unit(system.pairs) @ factors.roots * factors.signs
        zero_shapes = zero_mode_shapes(system, factors.flat)
    else:
        units = balanced_units(system)
        inward, velocity = np.diag(1 / units), system.weights.toarray() * units
        zero_shapes = np.zeros((size, 0))
    rates, right, left = _eigen(inward @ velocity)

    fastest = np.abs(rates).max(initial=0)
    condition = np.linalg.norm(right, axis=0) * np.linalg.norm(left, axis=1)
    moving = np.abs(rates) > ROUND_OFF * fastest
    moving[np.argsort(-np.abs(rates))[size - 2 * zero_shapes.shape[1] :]] = False
    frequencies = np.where(np.abs(rates.imag) > NEGLIGIBLE * np.abs(rates), rates.imag, 0)
    noise = fastest * np.minimum(condition, _DEFECTIVE_CONDITION)
    growth = np.where(frequencies != 0, without_round_off(rates.real, noise), rates.real)
    kept = np.flatnonzero(moving & (frequencies >= 0))
    kept = kept[np.lexsort((-growth[kept], frequencies[kept]))]
    return Spectrum(
        rates=(growth + 1j * frequencies)[kept],
        right=velocity @ right[:, kept] / rates[kept],
        left=left[kept] @ inward,
        defective=condition[kept] > _DEFECTIVE_CONDITION,
        zero_shapes=zero_shapes,
    )


def _eigen(matrix: Floats) -> tuple[Complexes, Complexes, Complexes]:
    """Eigenvalues, right and left vectors.

    LAPACK's vectors for a repeated eigenvalue come from round-off divided by round-off, and can be
    nearly parallel. This back substitution takes such a quotient as zero.
    """
    # Squares of the entries are taken, which underflow in extreme units. A power of two is exact.
    unit = 2.0 ** np.frexp(np.abs(matrix).max(initial=0))[1]
    triangle, basis = rsf2csf(*schur(matrix / unit))
    values = np.diag(triangle)
    scale = np.abs(triangle).max(initial=0) or 1.0
    smallest_gap = np.finfo(float).eps * scale
    vectors = np.eye(len(values), dtype=complex)
    for row in reversed(range(len(values) - 1)):
        later = slice(row + 1, None)
        if np.abs(triangle[row, later]).max() > ROUND_OFF * scale:
            pull = without_round_off(triangle[row, later] @ vectors[later, later], scale)
            gaps = values[later] - values[row]
            vectors[row, later] = pull / np.where(np.abs(gaps) > smallest_gap, gaps, smallest_gap)
    left = solve_triangular(vectors, basis.conj().T, unit_diagonal=True)
    return values * unit, basis @ vectors, left
