"""This module holds the steps that the readers of matrix files share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, tril, triu

from hamvlsi.errors import InputError
from hamvlsi.models.system import MAX_PAIRS

_IMAGINARY_ROUND_OFF = 1e-14  # of the largest entry


class Stored(NamedTuple):
    """A stored matrix is a matrix as it was read, with what its file says about it."""

    path: Path
    matrix: Any  # dense or sparse, and real or complex
    mirrored: bool = False  # the file has one triangle, and does not say that it is symmetric
    sparse: bool = False  # the file is in a format for sparse matrices, not a plain table
    coordinates: tuple[tuple[int, int], ...] = ()  # the node and DOF of each row, if it names them


def require_shape(where: Path | str, shape: tuple[int, ...]) -> None:
    if max(shape, default=1) > MAX_PAIRS:
        size = " x ".join(map(str, shape))
        raise InputError(f"{where}: {size} is beyond the limit of {MAX_PAIRS:,} rows.")


def choose(path: Path, names: Collection[str], chosen: str | None, what: str) -> str:
    """The name of the array or the sheet that is meant, in a file that may hold several."""
    if not names:
        raise InputError(f"{path} holds no {what} of numbers.")
    if chosen is None and len(names) == 1:
        return next(iter(names))
    if chosen is None or chosen not in names:
        fault = (
            f"more than one {what}" if chosen is None else f"no {what} of numbers named '{chosen}'"
        )
        raise InputError(
            f"{path} holds {fault}. Choose from {', '.join(names)}, by writing the path as "
            f'"{path.name}:{next(iter(names))}".'
        )
    return chosen


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report any error from a reader as bad input: a damaged file can raise almost anything."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"{path} is not {kind}: {error}") from None


def is_triangle(matrix: csr_array) -> bool:
    """Whether the matrix is square, and has entries on just one side of its diagonal."""
    below, above = tril(matrix, -1).count_nonzero(), triu(matrix, 1).count_nonzero()
    return matrix.shape[0] == matrix.shape[1] and bool(below) != bool(above)


def mirror(triangle: Any, sign: int = 1, hermitian: bool = True) -> csr_array:
    """The symmetric or Hermitian matrix, or with a sign of -1 the skew one, with this triangle."""
    triangle = csr_array(triangle)
    other = (tril(triangle, -1) + triu(triangle, 1)).T
    return csr_array(triangle + sign * (other.conj() if hermitian else other))


def real_part(name: str, array: Any) -> Any:
    """Convert a complex array whose imaginary parts are all zero, and refuse any other."""
    if array.dtype.kind != "c":
        return array
    entries = coo_array(array if array.ndim else array[None])
    sizes = np.abs(entries.data)
    largest = sizes[np.isfinite(sizes)].max(initial=0)
    imaginary = ~(np.abs(entries.data.imag) <= _IMAGINARY_ROUND_OFF * largest)
    if imaginary.any():
        place = [int(axis[imaginary.argmax()]) for axis in entries.coords]
        where = f"its entry {place}" if array.ndim else "it"
        raise InputError(
            f"{name} is complex: {where} is {entries.data[imaginary][0]:g}. Only the schrodinger "
            "model's matrices may be, so every imaginary part must be zero."
        )
    return array.real
