"""This module reads Matrix Market files.

SciPy's reader is not used: it takes 1.5D+03 for 1.5, and adds up entries that are given twice.
"""

from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from hamvlsi.errors import InputError
from hamvlsi.models.stored import Stored, mirror, require_shape
from hamvlsi.models.system import Floats, Ints
from hamvlsi.models.text import as_number, plain_numbers, read_text

Line = tuple[int, str]  # the line's number, counted from 1, and its text
_BANNER_WORDS = (
    ("%%matrixmarket",),
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "complex", "pattern"),
    ("general", "symmetric", "hermitian", "skew-symmetric"),
)


def read_matrix_market(path: Path) -> Stored:
    lines = filled_lines(read_text(path))
    banner = lines[0][1].lower().split() if lines else []
    if len(banner) != 5 or any(w not in ws for w, ws in zip(banner, _BANNER_WORDS, strict=True)):
        expected = " ".join("|".join(words) for words in _BANNER_WORDS[1:])
        raise InputError(
            f"{path} begins with '{' '.join(banner)[:80]}'. Expected '%%MatrixMarket {expected}'."
        )
    sparse = banner[2] == "coordinate"
    symmetric, skew = banner[4] != "general", banner[4] == "skew-symmetric"
    lines = [line for line in lines if not line[1].startswith("%")]
    if not lines:
        raise InputError(f"{path} has no size line. It may have been cut short.")

    sizes, body = parse_numbers(path, lines[:1], 3 if sparse else 2)[0], lines[1:]
    where = f"{path}, line {lines[0][0]}"
    if not all(size.is_integer() for size in sizes) or min(sizes[:2]) < 1:
        raise InputError(f"{where}: expected the matrix's size, got '{lines[0][1]}'.")
    height, width = int(sizes[0]), int(sizes[1])
    require_shape(where, (height, width))
    if symmetric and height != width:
        raise InputError(f"{where}: a symmetric matrix cannot be {height} x {width}.")
    full_count = height * (height + (-1 if skew else 1)) // 2 if symmetric else height * width
    count = int(sizes[2]) if sparse else full_count
    if len(body) != count:
        raise InputError(f"{where} promises {count} entries, but {len(body)} lines follow.")

    parts = {"pattern": 0, "complex": 2}.get(banner[3], 1)  # numbers per value
    if not (sparse or parts):
        raise InputError(f"{path}: a pattern must be in the coordinate format.")
    entries = parse_numbers(path, body, parts + 2 if sparse else parts)
    if sparse:
        rows, columns = _places(path, body, entries[:, :2], (height, width))
        require_each_once(path, body, rows, columns, symmetric)
    elif symmetric:
        columns, rows = np.triu_indices(height, 1 if skew else 0)
    else:
        columns, rows = np.divmod(np.arange(count), height)
    values = entries[:, -parts] if parts else np.ones(count)
    if parts == 2:
        values = values + 1j * entries[:, -1]
    matrix = coo_array((values, (rows, columns)), shape=(height, width))
    if symmetric:
        matrix = mirror(matrix, -1 if skew else 1, hermitian=banner[4] == "hermitian")
    return Stored(path, matrix)


def filled_lines(text: str) -> list[Line]:
    stripped = (line.strip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def parse_numbers(path: Path, lines: list[Line], width: int) -> Floats:
    for number, line in lines:
        if len(line.split()) != width:
            raise InputError(f"{path}, line {number}: expected {width} numbers, got '{line[:80]}'.")
    words = plain_numbers(" ".join(line for _, line in lines)).split()
    try:
        return np.array(words, dtype=float).reshape(-1, width)
    except ValueError:
        index = next(index for index, word in enumerate(words) if as_number(word) is None)
        raise InputError(
            f"{path}, line {lines[index // width][0]}: '{words[index][:40]}' is not a number."
        ) from None


def _places(path: Path, lines: list[Line], places: Floats, shape: tuple[int, int]) -> Ints:
    """Check that each entry is inside the matrix, and count its row and column from 0."""
    outside = ~((places >= 1) & (places <= shape) & (places == np.floor(places))).all(axis=1)
    if outside.any():
        number, line = lines[outside.argmax()]
        raise InputError(
            f"{path}, line {number}: '{line}' is outside the {shape[0]} x {shape[1]} matrix. "
            "Matrix Market counts from 1."
        )
    return places.astype(np.int64).T - 1


def require_each_once(
    path: Path, lines: list[Line], rows: Ints, columns: Ints, symmetric: bool = False
) -> None:
    if symmetric:
        rows, columns = np.sort([rows, columns], axis=0)
    _, firsts = np.unique(rows * (columns.max(initial=0) + 1) + columns, return_index=True)
    if len(firsts) < len(rows):
        number, line = lines[np.setdiff1d(np.arange(len(rows)), firsts)[0]]
        rule = "one triangle of a symmetric matrix" if symmetric else "each entry once"
        raise InputError(f"{path}, line {number}: '{line}' repeats an earlier entry. Give {rule}.")
