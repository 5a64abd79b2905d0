"""This module finds a linear system's normal modes, and the energy that each holds."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, null_space, qr
from scipy.sparse import csr_array

from hamvlsi.dynamics.form import (
    NEGLIGIBLE,
    ROUND_OFF,
    balanced_units,
    factorise,
    is_hamiltonian,
    quadratic_form,
    rescaled,
    symplectic_unit,
    without_round_off,
)
from hamvlsi.dynamics.spectrum import Complexes, spectrum
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System

_SAME_FREQUENCY = 1e-11  # a fraction of the highest frequency


@dataclass(frozen=True, eq=False)
class Modes:
    """Modes are a linear system's independent motions, slowest first.

    There is one for each degree of freedom that is not condensed.

    In bounded motion, state - centre = 2 Re(shapes @ c), where c = left @ (state - centre) turns as
    exp(i frequency t) and a mode's energy is signs * |c|^2. A zero mode's shape is the direction in
    which it is free, and its left vector is zero.
    """

    frequencies: Floats  # angular
    growth: Floats  # the amplitude goes as exp(growth t)
    shapes: Complexes  # a column for each mode
    left: Complexes  # a row for each mode
    signs: Floats  # of the energy; zero for a mode that is not a steady Hamiltonian oscillation
    resonant: NDArray[np.bool_]  # grows as a power of time, driven by a mode of its own frequency

    @property
    def zero(self) -> NDArray[np.bool_]:
        return (self.frequencies == 0) & (self.growth == 0)

    @property
    def runaway(self) -> NDArray[np.bool_]:
        return (self.growth > 0) | self.resonant


def modes(system: System) -> Modes:
    found = spectrum(system)
    # Each mode that does not oscillate has two real eigenvalues. The one that grows faster stands
    # for it.
    real = np.count_nonzero(found.rates.imag == 0)
    kept = np.r_[: (real + 1) // 2, real : len(found.rates)]
    rates, shapes, left = found.rates[kept], found.right[:, kept], found.left[kept]
    signs = np.zeros(len(kept))
    if is_hamiltonian(system):
        units = balanced_units(system)
        hessian = rescaled(quadratic_form(system)[0], units)
        steady = np.flatnonzero((rates.real == 0) & ~found.defective[kept])
        for group in equal_frequencies(rates.imag[steady]):
            same = steady[group]
            mix, signs[same] = _unmix(shapes[:, same] / units[:, None], hessian)
            shapes[:, same], left[same] = shapes[:, same] @ mix, np.linalg.solve(mix, left[same])

    zeros = system.independent.pairs - len(kept)
    free = np.zeros((system.size, zeros))
    # A runaway may have more free directions than zero modes.
    free[:, : found.zero_shapes.shape[1]] = found.zero_shapes[:, :zeros]
    return Modes(
        frequencies=np.pad(rates.imag, (zeros, 0)),
        growth=np.pad(rates.real, (zeros, 0)),
        shapes=np.hstack([free, shapes]),
        left=np.pad(left, ((zeros, 0), (0, 0))),
        signs=np.pad(signs, (zeros, 0)),
        resonant=np.pad(found.defective[kept], (zeros, 0)),
    )


def with_zero_energy_states(found: Modes, system: System) -> Modes:
    """A quantum network's modes, with each zero mode as an oscillation of zero frequency.

    Its shape is a wave function, which a change of phase only multiplies by a number.
    """
    if not found.zero.any():
        return found
    if found.zero.all():
        raise InputError("Every energy is zero, so nothing moves. Check H.")
    turn = symplectic_unit(system.pairs).toarray() - 1j * np.eye(system.size)
    others = found.shapes[:, ~found.zero]
    others = np.c_[others, others.conj()] / np.tile(np.linalg.norm(others, axis=0), 2)
    waves = null_space(np.r_[turn, others.conj().T], rcond=1e-6)
    shapes, left = found.shapes.astype(complex), found.left.astype(complex)
    shapes[:, found.zero], left[found.zero] = waves, waves.conj().T
    return replace(found, shapes=shapes, left=left)


def _unmix(shapes: Complexes, hessian: csr_array) -> tuple[Complexes, Floats]:
    """Mix modes of one frequency so that they share no energy, and each holds an energy of 1.

    Returns the mixing matrix and the signs of the energies.
    """
    # Standing waves, with q real and p imaginary, are preferred where they exist.
    standing = shapes * np.repeat([1, 1j], len(shapes) // 2)[:, None]
    pivots = qr(standing.T, mode="r", pivoting=True)[1][: shapes.shape[1]]
    to_standing = np.linalg.inv(standing[pivots])
    waves = shapes @ to_standing
    forms = waves.conj().T @ np.array([hessian @ waves, waves])
    real = np.abs((standing @ to_standing).imag).max() < NEGLIGIBLE
    energies, mix = eigh(*(forms.real if real else forms))
    return to_standing @ mix / np.sqrt(np.abs(energies)), np.sign(energies)


def equal_frequencies(ascending: Floats) -> list[NDArray[np.intp]]:
    """Group the indices of the frequencies that differ only by round-off."""
    if not len(ascending):
        return []
    steps = np.flatnonzero(np.diff(ascending) > _SAME_FREQUENCY * np.abs(ascending).max())
    return np.split(np.arange(len(ascending)), steps + 1)


def main_states(system: System, shapes: Complexes | Floats) -> list[list[str]]:
    """For each column, the labels of the few states that move most."""
    sizes = np.abs(shapes) / balanced_units(system)[:, None]
    sizes = np.round(sizes / np.where(sizes.any(axis=0), sizes.max(axis=0), 1), 6)  # keeps ties
    labels = system.labels
    return [
        [labels[i] for i in sorted(np.argsort(-size, kind="stable")[:4]) if size[i] > 1 / 3]
        for size in sizes.T
    ]


def equilibrium(system: System) -> Floats:
    """A state at which nothing moves. A zero mode allows many, and a small one is chosen."""
    if condensed := system.condensed:
        return condensed.outward @ equilibrium(condensed.system) + condensed.offset
    if not system.inputs.any():
        return np.zeros(system.size)
    if not is_hamiltonian(system):
        return np.linalg.solve(system.weights.toarray(), -system.inputs)
    factors, slope = factorise(system), quadratic_form(system)[1]
    units = balanced_units(system)
    flat = factors.flat / np.linalg.norm(factors.flat / units[:, None], axis=0)
    pushed = np.abs(slope @ flat) > NEGLIGIBLE * np.linalg.norm(slope * units)
    if pushed.any():
        raise InputError(
            "There is no equilibrium: the constant inputs push a zero mode (mainly "
            f"{', '.join(main_states(system, flat[:, pushed])[0])}), and nothing pushes back. "
            "Make the inputs cancel along it (no net force), or tie it down with a spring."
        )
    rest = -factors.inverse_roots @ (factors.signs * (slope @ factors.inverse_roots)) / units
    return without_round_off(rest, np.abs(rest).max() / 100) * units


def mode_energies(system: System, states: Floats) -> Floats:
    """Each mode's signed energy, along the last axis. They add up to H - H(equilibrium)."""
    if condensed := system.condensed:
        return mode_energies(condensed.system, states @ condensed.inward.T.toarray())
    found = modes(system)
    if not (found.zero | (found.signs != 0)).all():
        raise InputError("Only bounded Hamiltonian motion divides its energy among its modes.")
    away = states - equilibrium(system)
    amplitudes = away @ found.left.T
    energies = found.signs * np.abs(amplitudes) ** 2
    if found.zero.any():
        drifting = away - 2 * (amplitudes @ found.shapes.T).real
        kinetic = np.sum(drifting @ quadratic_form(system)[0] * drifting, axis=-1) / 2
        energies[..., found.zero] = kinetic[..., None] / found.zero.sum()
    return without_round_off(energies, ROUND_OFF * np.abs(energies).sum(axis=-1, keepdims=True))
