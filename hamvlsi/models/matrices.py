"""This module picks the reader for a matrix file."""

import re
from collections.abc import Callable
from pathlib import Path

from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.abaqus import is_abaqus, read_abaqus
from hamvlsi.models.arrays import read_mat, read_npy, read_npz
from hamvlsi.models.delimited import read_delimited
from hamvlsi.models.harwell_boeing import is_harwell_boeing, read_harwell_boeing
from hamvlsi.models.matrix_market import read_matrix_market
from hamvlsi.models.stored import Stored, real_part
from hamvlsi.models.text import plain_suffix, read_text, require_file
from hamvlsi.models.workbook import read_workbook

TABLES = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm")
BINARY = (".npy", ".npz", ".mat", *WORKBOOKS)
_MATRIX_MARKET = (".mtx", ".mm")
_WITH_PART = re.compile(r"(?is)(.*\.(?:npz|mat|xlsx|xlsm)):(.+)")
_OPENING_CHARACTERS = 4_000


def read_matrix(path: Path | str, square: bool = True) -> csr_array:
    """The matrix in a file, without stored zeros. FILE:NAME chooses an array or a sheet.

    A pattern file gives ones, and a vector gives one row or one column. Unless a `square` matrix or
    a vector is expected, a first row or column of 0, 1, 2, ... needs an empty corner to be labels.
    """
    return read_stored(path, square).matrix


def read_stored(source: Path | str, square: bool = True, keep_complex: bool = False) -> Stored:
    """Read the matrix as `read_matrix` does, with whatever else the file says about it."""
    stored = _read(*file_and_part(source), square)
    matrix = csr_array(stored.matrix if keep_complex else real_part(str(source), stored.matrix))
    matrix.eliminate_zeros()
    return stored._replace(matrix=matrix)


def file_and_part(source: Path | str) -> tuple[Path, str | None]:
    match = _WITH_PART.fullmatch(str(source))
    return (Path(match[1]), match[2]) if match else (Path(source), None)


def sparse_reader(path: Path) -> Callable[[Path], Stored] | None:
    """The reader for a text file in a sparse format, judged by its first lines, or None."""
    if path.suffix.lower() in BINARY:
        return None
    opening, suffix = read_text(path, characters=_OPENING_CHARACTERS), plain_suffix(path)
    if is_harwell_boeing(opening):
        return read_harwell_boeing
    if is_abaqus(opening, may_be_table=suffix not in _MATRIX_MARKET):
        return read_abaqus
    if opening.lstrip().lower().startswith("%%matrixmarket") or suffix in _MATRIX_MARKET:
        return read_matrix_market
    return None


def _read(path: Path, part: str | None, square: bool) -> Stored:
    require_file(path)
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return read_npy(path)
    if suffix == ".npz":
        return read_npz(path, part)
    if suffix == ".mat":
        return read_mat(path, part)
    if suffix in WORKBOOKS:
        return read_workbook(path, part, square)
    if suffix in (".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet in a format that is not read. Save it as .xlsx.")
    if reader := sparse_reader(path):
        return reader(path)._replace(sparse=True)
    if plain_suffix(path) in TABLES:
        return read_delimited(path, square)
    raise InputError(
        f"Cannot read '{path}' as a matrix. Expected Matrix Market, Harwell-Boeing or Abaqus's "
        f"five columns, or a name that ends in {', '.join(TABLES + BINARY)}."
    )
