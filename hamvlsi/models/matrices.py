"""Matrix files."""

from functools import partial
from pathlib import Path
from tokenize import TokenError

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
    except (ValueError, SyntaxError, TokenError, OverflowError) as error:
        raise InputError(f"{path} is not a .npy file of plain numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim > 2 or not array.size:
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}. Expected a real matrix or vector."
        )
    return np.array(array, dtype=float).reshape(len(array) if array.ndim else 1, -1)


_READERS = {".mtx": read_matrix_market, ".mm": read_matrix_market, ".npy": _read_npy}
_DELIMITED = (".csv", ".tsv", ".txt", ".dat")


def read_matrix(path: Path | str, square: bool = True) -> csr_array:
    """A Matrix Market, CSV or .npy file, without stored zeros.

    A pattern file gives ones, and a vector gives one row or one column. Unless a `square` matrix or
    a vector is expected, a first row or column of 0, 1, 2, ... needs an empty corner to be labels.
    """
    path = Path(path)
    readers = _READERS | dict.fromkeys(_DELIMITED, partial(read_delimited, square=square))
    if (reader := readers.get(path.suffix.lower())) is None:
        raise InputError(
            f"Cannot read '{path}' as a matrix. Expected {', '.join(readers)}. "
            "A spreadsheet saves as CSV, and so does MATLAB's writematrix."
        )
    matrix = csr_array(reader(path))
    matrix.eliminate_zeros()
    return matrix
