"""This module builds Schrodinger's equation with a Hermitian matrix, on one q-p pair a site."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from scipy.sparse import block_array, csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.drives import Coupling, listed_drives
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start
from hamvlsi.models.rigid_body import restored
from hamvlsi.models.starts import with_starts
from hamvlsi.models.stored import real_part
from hamvlsi.models.symmetric import completed
from hamvlsi.models.system import Floats, System
from hamvlsi.models.values import ASYMMETRY_ROUND_OFF, LAST_DIGIT, Value, as_array, as_numbers


@with_starts
def schrodinger(
    H: Value, *, q: Value = None, p: Value = None, **options: Unpack[Options]
) -> Network:
    """i psi' = H psi, with H Hermitian, from the start psi = q + i p.

    A drive adds its signal times its `operator`, which is Hermitian too, to H.
    """
    given, notes, start = _hermitian("H", H, q=q, p=p)
    exact, sites = given, given.shape[0]
    if given.dtype.kind != "c":
        exact, _, rounding_notes = restored("H", given)
        notes += rounding_notes
    if start is None and listed_drives(options.get("drive")):
        raise InputError("A drive cannot move psi from zero. Give q or p: in a file, [initial].")
    system = System(_flow(exact), np.zeros(2 * sites), notes=notes)
    ports = {"operator": partial(_operator, sites)}
    return as_network("schrodinger", system, start, options, ports, H=given)


def energies(system: System) -> Floats:
    """The eigenvalues of H, with their signs, ascending."""
    imaginary, real = np.split(system.weights[: system.pairs].toarray(), 2, axis=1)
    found = np.linalg.eigvalsh(real + 1j * imaginary)
    return np.where(np.abs(found) > 1e-13 * np.abs(found).max(), found, 0.0)


def probabilities(states: Floats) -> Floats:
    """Each site's |psi|^2. The last axis runs over the states."""
    q, p = np.split(states, 2, axis=-1)
    return q**2 + p**2


def _flow(H: csr_array) -> csr_array:
    flow = block_array([[H.imag, H.real], [-H.real, H.imag]], format="csr")
    flow.eliminate_zeros()
    return flow


def _operator(sites: int, name: str, value: Value) -> Coupling:
    operator, _, _ = _hermitian(name, value, H=np.zeros(sites))
    return Coupling(operator, np.zeros(2 * sites), _flow(operator))


def _hermitian(
    name: str, value: Value, **states: Value
) -> tuple[csr_array, tuple[str, ...], Floats | None]:
    """The checked matrix, which is real if it can be, with its notes and the joined `states`."""
    matrices, notes, _ = completed(True, **{name: value})
    numbers = as_numbers(name, matrices[name])
    try:
        real, imaginary = real_part(name, numbers), None
    except InputError:
        real, imaginary = numbers.real, as_array(name, numbers.imag)
    (matrix,), _, start = conform_with_start({name: real}, {}, "q-p pair", True, **states)
    if imaginary is None:
        return matrix, notes, start
    _require_antisymmetric(name, numbers, imaginary)
    return csr_array(matrix + 0.5j * (imaginary - imaginary.T)), notes, start


def _require_antisymmetric(name: str, numbers: Any, imaginary: Any) -> None:
    if imaginary.ndim < 2:
        raise InputError(f"{name} is not Hermitian: its diagonal must be real.")
    excess = abs(imaginary + imaginary.T) - LAST_DIGIT * abs(imaginary)
    if excess.max() > ASYMMETRY_ROUND_OFF * abs(imaginary).max():
        row, column = sorted(divmod(int(excess.argmax()), excess.shape[1]))
        entries = csr_array(numbers)
        raise InputError(
            f"{name} is not Hermitian: {name}[{row}, {column}] is {entries[row, column]:.12g}, and "
            f"{name}[{column}, {row}] is {entries[column, row]:.12g}. Each must be the other's "
            "conjugate."
        )
