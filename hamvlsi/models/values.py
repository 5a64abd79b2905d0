"""This module converts the user's numbers, lists, arrays, graphs and files to checked matrices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, issparse

from hamvlsi.errors import InputError
from hamvlsi.models.matrices import read_stored
from hamvlsi.models.stored import Stored, is_triangle, real_part
from hamvlsi.models.system import MAX_PAIRS, Floats
from hamvlsi.models.text import as_complex


class DenseArray(Protocol):
    """A dense array is NumPy's, or anything that NumPy can convert, such as a pandas table."""

    def __array__(self) -> Any: ...


class SparseArray(Protocol):
    """A sparse array is any of SciPy's sparse arrays and matrices."""

    def tocoo(self) -> Any: ...


class NetworkxGraph(Protocol):
    """A networkx graph stands for the matrix of its edges' weights."""

    def adjacency(self) -> Any: ...


class QutipOperator(Protocol):
    """A QuTiP operator stands for its dense matrix."""

    def full(self) -> Any: ...


# A matrix or vector argument. Text is the path of a matrix file, and None leaves a key out.
Value: TypeAlias = (
    complex
    | Sequence[Any]
    | DenseArray
    | SparseArray
    | NetworkxGraph
    | QutipOperator
    | Path
    | str
    | None
)

ASYMMETRY_ROUND_OFF = 1e-8  # a fraction of the largest entries in the two rows
LAST_DIGIT = 1e-6  # a fraction of the entry itself, as in single precision
MAX_MAGNITUDE = 1e100  # so that no energy overflows


def conform(
    matrices: dict[str, Value],
    vectors: dict[str, Value],
    each: str,
    symmetric: bool,
) -> tuple[list[csr_array], list[Floats]]:
    """Convert to square matrices and vectors of one size. A single number is expanded to fit."""
    arrays = {name: as_array(name, value) for name, value in (matrices | vectors).items()}
    for name, array in arrays.items():
        if name in vectors and array.ndim == 2:
            if 1 not in array.shape:
                raise InputError(f"{name} is {_shape(array)}. Expected one value for each {each}.")
            arrays[name] = array.toarray().ravel()
        elif array.ndim == 2 and array.shape[0] != array.shape[1]:
            hint = _listing_hint(array)
            if not hint and isinstance(source := matrices[name], str | Path | Stored):
                path = source.path if isinstance(source, Stored) else source
                hint = f" In {path}, look for a row of totals, or row numbers with no heading."
            raise InputError(f"{name} is {_shape(array)}. Expected a square matrix.{hint}")
    sizes = {name: array.shape[0] for name, array in arrays.items() if array.ndim}
    first, pairs = next(iter(sizes.items()), ("", 1))
    for name, size in sizes.items():
        if size != pairs:
            raise InputError(
                f"{name} is {_shape(arrays[name])}, but {first} is {_shape(arrays[first])}. "
                f"Give both for the same number of {each}s."
            )
    if pairs > MAX_PAIRS:
        raise InputError(f"{first} has {pairs:,} {each}s, beyond the limit of {MAX_PAIRS:,}.")
    return (
        [_square(name, arrays[name], pairs, symmetric) for name in matrices],
        [np.full(pairs, arrays[name]) for name in vectors],
    )


def as_array(name: str, value: Any, square: bool = True) -> Any:
    """Convert to finite real numbers: a dense scalar or vector, or a sparse matrix."""
    value = real_part(name, as_numbers(name, value, square))
    if value.dtype.kind not in "biuf" or value.ndim > 2 or 0 in value.shape:
        raise InputError(
            f"{name} holds {value.dtype} of shape {value.shape}. "
            "Expected real numbers: one, a list, or a matrix."
        )
    entries = coo_array((value if value.ndim else value[None]).astype(float))
    wrong = ~(np.abs(entries.data) <= MAX_MAGNITUDE)
    if wrong.any():
        place = [int(axis[wrong.argmax()]) for axis in entries.coords] if value.ndim else ""
        raise InputError(
            f"{name}{place} is {entries.data[wrong][0]}. "
            f"Give a finite number, at most {MAX_MAGNITUDE:g} in size."
        )
    if value.ndim == 2:
        return csr_array(entries)
    return entries.toarray().reshape(value.shape)


def as_numbers(name: str, value: Any, square: bool = True) -> Any:
    """Convert to a dense or a sparse array, which is not checked and may be complex."""
    if isinstance(value, str | Path):
        value = read_stored(value, square)
    if isinstance(value, Stored):
        return value.matrix.toarray().ravel() if 1 in value.matrix.shape else value.matrix
    if hasattr(value, "adjacency"):
        return _adjacency(name, value)
    return value if issparse(value) else _dense(name, value)


def as_vector(name: str, value: Value, size: int, each: str) -> Floats:
    """Convert to a vector of `size` values. A single number stands for them all."""
    array = as_array(name, value)
    if array.ndim and array.shape not in ((size,), (size, 1), (1, size)):
        raise InputError(f"{name} is {_shape(array)}. Expected {size}: one value for each {each}.")
    return array.toarray().ravel() if array.ndim == 2 else np.full(size, array)


def as_rows(name: str, value: Value, max_size: int) -> Floats:
    """Convert to a dense table of at most `max_size` rows and columns. A flat list is one row."""
    array = as_array(name, value, square=False)
    if max(array.shape, default=1) > max_size or np.prod(array.shape, dtype=float) > 4 * MAX_PAIRS:
        raise InputError(f"{name} is {_shape(array)}, beyond the limit of {max_size:,} each way.")
    return np.atleast_2d(array.toarray() if array.ndim == 2 else array)


def require_positive(**vectors: Floats) -> None:
    for name, values in vectors.items():
        if values[index := values.argmin()] < 1 / MAX_MAGNITUDE:
            place = f"[{index}]" if np.ptp(values) else ""
            raise InputError(f"{name}{place} is {values[index]:g}. It must be above zero.")


def _dense(name: str, value: Any) -> np.ndarray:
    value = value.full() if hasattr(value, "full") else _numbers(name, value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} mixes numbers and lists. Give every row in full.") from None
    try:  # NumPy holds SymPy's numbers, fractions and long integers as objects
        return array.astype(complex) if array.dtype.kind == "O" else array
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold only finite numbers: {error}.") from None


def _numbers(name: str, value: Any) -> Any:
    """Check nested lists and name the bad entry. NumPy would name none, and take true for 1."""
    if isinstance(value, str) and isinstance(number := as_complex(value.replace(" ", "")), complex):
        return number  # TOML can hold a complex number only as text
    if isinstance(value, bool | str | dict | None):
        raise InputError(f"{name} is {value!r}. Expected a number.")
    if isinstance(value, list | tuple):
        for index, item in enumerate(value):
            if isinstance(item, list) and isinstance(value[0], list) and len(item) != len(value[0]):
                raise InputError(
                    f"{name}[{index}] has {len(item)} values, but {name}[0] has {len(value[0])}. "
                    "Give every row in full."
                )
        return [_numbers(f"{name}[{index}]", item) for index, item in enumerate(value)]
    return value


def _listing_hint(table: csr_array) -> str:
    """Advice for a table whose lines may each be one entry's indices and value, or ""."""
    if table.shape[1] not in (3, 5):
        return ""
    places = table[:, :-1].toarray()
    if (places < 0).any() or (places % 1).any():
        return ""
    if table.shape[1] == 5:
        return " If its lines are Abaqus's node, DOF, node, DOF, value, end its name with .mtx."
    return (
        " If its lines are row, column, value, put Matrix Market's two lines above them: "
        "'%%MatrixMarket matrix coordinate real general', and then the size, such as '2 2 3'."
    )


def _adjacency(name: str, graph: Any) -> csr_array:
    """A graph's edge weights, 1 where absent. Integer nodes go in ascending order."""
    import networkx as nx

    nodes = sorted(graph) if all(isinstance(n, int | np.integer) for n in graph) else list(graph)
    try:
        return nx.to_scipy_sparse_array(graph, nodelist=nodes)
    except (nx.NetworkXError, TypeError, ValueError) as error:
        raise InputError(f"{name} must be a graph with numbers as weights: {error}") from None


def _shape(array: Any) -> str:
    return " x ".join(map(str, array.shape)) if array.ndim == 2 else f"a list of {len(array)}"


def _square(name: str, array: Any, pairs: int, symmetric: bool) -> csr_array:
    if array.ndim < 2:
        return diags_array(np.full(pairs, array), format="csr")
    if not symmetric or not (array != array.T).nnz:
        return array
    if fault := asymmetry(name, array):
        advice = _listing_hint(array) or " Correct the entry."
        if is_triangle(array):
            advice = " It has only one triangle: fill in the other, or give it as a file."
        raise InputError(
            f"{name} is not symmetric: {fault}. A Hamiltonian needs them equal.{advice}"
        )
    return (array + array.T) / 2


def asymmetry(name: str, matrix: csr_array) -> str | None:
    """Describe the two mirror entries that differ most, if by more than round-off."""
    gap = (matrix - matrix.T).tocoo()
    # Each difference is compared with its own row and column, so that a stiff part cannot hide an
    # error in a soft part.
    scale = np.sqrt((abs(matrix) + abs(matrix.T)).max(axis=1).toarray().ravel())
    if not gap.nnz:
        return None
    own = LAST_DIGIT * np.abs(matrix[gap.row, gap.col])
    excess = (np.abs(gap.data) - own) / (scale[gap.row] * scale[gap.col])
    if excess.max() <= ASYMMETRY_ROUND_OFF:
        return None
    row, column = sorted((gap.row[excess.argmax()], gap.col[excess.argmax()]))
    return (
        f"{name}[{row}, {column}] is {matrix[row, column]:.12g} but "
        f"{name}[{column}, {row}] is {matrix[column, row]:.12g}"
    )
