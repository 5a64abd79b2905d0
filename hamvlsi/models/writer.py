"""Writing a network file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.file import FORMAT
from hamvlsi.models.network import Network
from hamvlsi.storage import write_text

_MAX_INLINE_ENTRIES = 20_000  # a larger matrix goes into a Matrix Market file beside the network's


def save(network: Network, folder: Path) -> Path:
    """Write folder/NAME.toml, in the `hamiltonian` model, with every number exact."""
    system, pairs = network.system, network.system.pairs
    weights = system.weights
    if not system.linear:
        raise InputError("Only a linear network can be written in the hamiltonian model.")
    if weights[:pairs, :pairs].count_nonzero() or weights[pairs:, pairs:].count_nonzero():
        raise InputError("H has terms in q times p, which a file's S and T cannot hold.")
    files: dict[str, str] = {}

    def stored(key: str, matrix: csr_array) -> Any:
        if key in "ST" and matrix.count_nonzero() == np.count_nonzero(matrix.diagonal()):
            return (matrix.diagonal() + 0.0).tolist()
        if matrix.shape[0] * matrix.shape[1] <= _MAX_INLINE_ENTRIES:
            return matrix.toarray().tolist()
        files[name := f"{network.identifier}_{key}.mtx"] = _matrix_market(matrix)
        return name

    inputs = zip("IJ", system.by_group(system.inputs).values(), strict=True)
    document = {
        "format": FORMAT,
        "name": network.name,
        "model": "hamiltonian",
        "S": stored("S", -weights[pairs:, :pairs]),
        "T": stored("T", -weights[:pairs, pairs:]),
        **{key: values.tolist() for key, values in inputs if values.any()},
    }
    start = {} if network.start is None else system.by_group(network.start)
    tables = {
        "initial": {name: values.tolist() for name, values in start.items()},
        "run": {"duration": network.duration} if network.duration else {},
        "chip": network.chip.model_dump(exclude_unset=True, exclude_none=True),
        # A limit that is stated holds in the corners too, even if it equals its default.
        "limits": network.limits.model_dump(exclude_unset=True, exclude_none=True),
    }
    if network.original:
        tables["original"] = {
            "matrix": stored("original", csr_array(network.original.matrix)),
            "offset": network.original.offset.tolist(),
        }
    sections = (f"\n[{title}]\n{_entries(table)}" for title, table in tables.items() if table)
    files[f"{network.identifier}.toml"] = "".join(
        ["# Written by hamvlsi.\n", _entries(document), *sections]
    )

    paths = [network.output(folder, name) for name in files]
    paths[-1].unlink(missing_ok=True)  # an old file must never be read with new matrices
    for path, text in zip(paths, files.values(), strict=True):
        write_text(path, text)
    return paths[-1]


def _entries(table: dict[str, Any]) -> str:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list) and isinstance(value[0], list):
        return "[\n" + "".join(f"    {_toml(row)},\n" for row in value) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _matrix_market(matrix: csr_array) -> str:
    entries = matrix.tocoo()
    lines = zip(entries.row + 1, entries.col + 1, entries.data.tolist(), strict=True)
    return (
        "%%MatrixMarket matrix coordinate real general\n% Written by hamvlsi.\n"
        f"{matrix.shape[0]} {matrix.shape[1]} {entries.nnz}\n"
        + "".join(f"{row} {column} {value!r}\n" for row, column, value in lines)
    )
