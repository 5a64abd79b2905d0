"""Matrix files."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.delimited import read_delimited
from hamvlsi.models.matrix_market import read_matrix_market
from hamvlsi.models.text import require_file


def _read_npy(path: Path) -> np.ndarray:
    require_file(path)
    try:
        # Mapping the file never unpickles, and a header cannot claim more than the file holds.
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} is not a .npy file of plain numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim > 2 or not array.size:
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}. Expected a real matrix or vector."
        )
    return np.array(array, dtype=float).reshape(len(array) if array.ndim else 1, -1)


_READERS = {
    ".mtx": read_matrix_market,
    ".mm": read_matrix_market,
    ".npy": _read_npy,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), read_delimited),
}


def read_matrix(path: Path | str) -> csr_array:
    """A Matrix Market, CSV or .npy file, without stored zeros.

    A pattern file gives ones, and a vector gives one row or one column.
    """
    path = Path(path)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot read '{path}' as a matrix. Expected {', '.join(_READERS)}.")
    matrix = csr_array(reader(path))
    matrix.eliminate_zeros()
    return matrix
