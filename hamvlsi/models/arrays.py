"""This module reads the binary files of NumPy, SciPy and MATLAB. It never unpickles."""

import math
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy.sparse import issparse, load_npz

from hamvlsi.errors import InputError
from hamvlsi.models.stored import Stored, choose, reading, require_shape
from hamvlsi.models.text import require_unpacked_size

_NOT_MATRICES = ("cell", "char", "struct", "object", "function", "opaque", "unknown")  # in MATLAB


def read_npy(path: Path) -> Stored:
    with reading(path, "a .npy file of plain numbers"):
        # Mapping the file never unpickles, and a header cannot claim more than the file holds.
        return _stored(path, np.lib.format.open_memmap(path, mode="r"))


def read_npz(path: Path, name: str | None) -> Stored:
    with reading(path, "a .npz file of plain numbers"):
        require_unpacked_size(path, unpacked_size(path))
        with np.load(path, allow_pickle=False) as archive:
            if name is None and {"format", "shape", "data"} <= set(archive):
                require_shape(path, tuple(archive["shape"]))
                return _stored(path, load_npz(path))
            return _stored(path, archive[choose(path, list(archive), name, "array")])


def read_mat(path: Path, name: str | None) -> Stored:
    from scipy.io import loadmat, matlab, whosmat

    with reading(path, "a binary MATLAB file"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise InputError(f"{path} is in MATLAB's format 7.3. Save it with save(..., '-v7').")
        found = {key: (shape, kind) for key, shape, kind in whosmat(file)}
        matrices = [key for key, (_, kind) in found.items() if kind not in _NOT_MATRICES]
        # The SuiteSparse collection keeps each matrix in a structure, as Problem.A.
        variable, *fields = (name or "").split(".")
        if not matrices and not fields and (structures := list(found)):
            raise InputError(
                f"{path} holds no matrix outside a structure. Name its field, by writing the path "
                f'as "{path.name}:{structures[0]}.A".'
            )
        variable = choose(path, list(found) if fields else matrices, variable or None, "matrix")
        shape, kind = found[variable]
        require_shape(path, shape)
        require_unpacked_size(path, 0 if kind == "sparse" else 8 * math.prod(shape))
        value = loadmat(file, variable_names=[variable])[variable]
        for field in fields:
            value = value[choose(path, value.dtype.names or (), field, "field")].item()
        return _stored(path, value)


def unpacked_size(path: Path) -> int:
    """The bytes that a zip archive declares. Python never unpacks more than that."""
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _stored(path: Path, array: Any) -> Stored:
    if array.dtype.kind not in "biufc" or array.ndim > 2 or 0 in array.shape:
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}. Expected a real matrix or vector."
        )
    require_shape(path, array.shape)
    if hasattr(array, "check_format"):  # SciPy trusts a sparse matrix's indices
        array.check_format()
    numbers = complex if array.dtype.kind == "c" else float
    array = array.astype(numbers) if issparse(array) else np.array(array, dtype=numbers)
    return Stored(
        path, array if array.ndim == 2 else array.reshape((-1, 1)), sparse=issparse(array)
    )
