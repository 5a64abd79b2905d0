"""Matrix Market files.

SciPy's reader is not used: it takes 1.5D+03 for 1.5, and adds up entries that are given twice.
"""

from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.system import MAX_PAIRS, Floats
from hamvlsi.models.text import as_number, plain_numbers, read_text

Line = tuple[int, str]  # counted from 1
_BANNER_WORDS = (
    ("%%matrixmarket",),
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "pattern"),
    ("general", "symmetric"),
)


def read_matrix_market(path: Path) -> csr_array:
    stripped = (line.strip() for line in read_text(path).split("\n"))
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
    banner = lines[0][1].lower().split() if lines else []
    if len(banner) != 5 or any(w not in ws for w, ws in zip(banner, _BANNER_WORDS, strict=True)):
        expected = " ".join("|".join(words) for words in _BANNER_WORDS[1:])
        raise InputError(
            f"{path} begins with '{' '.join(banner)[:80]}'. Expected '%%MatrixMarket {expected}'."
        )
    sparse, pattern = banner[2] == "coordinate", banner[3] == "pattern"
    symmetric = banner[4] == "symmetric"
    lines = [line for line in lines if not line[1].startswith("%")]
    if not lines:
        raise InputError(f"{path} has no size line. It may have been cut short.")

    sizes, body = _numbers(path, lines[:1], 3 if sparse else 2)[0], lines[1:]
    where = f"{path}, line {lines[0][0]}"
    if not all(size.is_integer() for size in sizes) or min(sizes[:2]) < 1:
        raise InputError(f"{where}: expected the matrix's size, got '{lines[0][1]}'.")
    height, width = int(sizes[0]), int(sizes[1])
    if max(height, width) > MAX_PAIRS:
        raise InputError(f"{where}: {height} x {width} is beyond the limit of {MAX_PAIRS:,} pairs.")
    if symmetric and height != width:
        raise InputError(f"{where}: a symmetric matrix cannot be {height} x {width}.")
    full_count = height * (height + 1) // 2 if symmetric else height * width
    count = int(sizes[2]) if sparse else full_count
    if len(body) != count:
        raise InputError(f"{where} promises {count} entries, but {len(body)} lines follow.")

    entries = _numbers(path, body, (2 if pattern else 3) if sparse else 1)
    if sparse:
        rows, columns = _places(path, body, entries[:, :2], (height, width), symmetric)
    elif symmetric:
        columns, rows = np.triu_indices(height)
    else:
        columns, rows = np.divmod(np.arange(count), height)
    values = np.ones(count) if pattern else entries[:, -1]
    if symmetric:
        off = rows != columns
        rows, columns = np.r_[rows, columns[off]], np.r_[columns, rows[off]]
        values = np.r_[values, values[off]]
    return coo_array((values, (rows, columns)), shape=(height, width)).tocsr()


def _numbers(path: Path, lines: list[Line], width: int) -> Floats:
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


def _places(
    path: Path, lines: list[Line], places: Floats, shape: tuple[int, int], symmetric: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns counted from 0, each place inside the matrix and given once."""
    outside = ~((places >= 1) & (places <= shape) & (places == np.floor(places))).all(axis=1)
    if outside.any():
        number, line = lines[outside.argmax()]
        raise InputError(
            f"{path}, line {number}: '{line}' is outside the {shape[0]} x {shape[1]} matrix. "
            "Matrix Market counts from 1."
        )
    rows, columns = (np.sort(places, axis=1) if symmetric else places).astype(np.int64).T - 1
    _, firsts = np.unique(rows * shape[1] + columns, return_index=True)
    if len(firsts) < len(rows):
        number, line = lines[np.setdiff1d(np.arange(len(rows)), firsts)[0]]
        rule = "one triangle of a symmetric matrix" if symmetric else "each entry once"
        raise InputError(f"{path}, line {number}: '{line}' repeats an earlier entry. Give {rule}.")
    return rows, columns
