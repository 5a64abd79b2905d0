"""This module writes a network file that `load` reads back as the same network."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from hamvlsi.contents import digest_of
from hamvlsi.errors import InputError
from hamvlsi.models.edges import Edges
from hamvlsi.models.file import FORMAT, MODELS
from hamvlsi.models.network import Definition, Network
from hamvlsi.models.state_map import PopulationMap
from hamvlsi.models.system import Floats, System
from hamvlsi.storage import write_text

_MAX_INLINE_ENTRIES = 20_000  # a larger matrix goes into a Matrix Market file beside the network's
# For these, a flat list is the diagonal.
_SQUARE_KEYS = ("S", "T", "H", "stiffness", "mass", "damping", "operator")


def save(network: Network, path: Path | str) -> Path:
    """Write the network to a path that ends in .toml, or as NAME.toml in a folder.

    Every number is exact. Returns the path of the network file.
    """
    path = Path(path)
    if path.suffix.lower() != ".toml" or path.is_dir():
        path = path / f"{network.identifier}.toml"
    files: dict[str, str] = {}

    def stored(key: str, value: Any, prefix: str = "") -> Any:
        if isinstance(value, Edges):
            return value.listed()
        if not issparse(value):
            return value if isinstance(value, str | list | dict) else value.tolist()
        if key in _SQUARE_KEYS and value.count_nonzero() == np.count_nonzero(value.diagonal()):
            return (value.diagonal().real + 0.0).tolist()
        if value.shape[0] * value.shape[1] <= _MAX_INLINE_ENTRIES:
            return value.toarray().tolist()
        files[name := f"{path.stem}_{prefix}{key}.mtx"] = _matrix_market(value)
        return name

    model, keys = _definition(network)
    document = {"format": FORMAT, "name": network.name, "model": model}
    document |= {key.rstrip("_"): stored(key, x) for key, x in keys.items() if key != "drive"}
    drives = [
        {key: stored(key, value, f"drive{index}_") for key, value in table.items()}
        for index, table in enumerate(keys.get("drive", ()))
    ]
    starts = [{name: x.tolist() for name, x in each.items()} for each in _initial(network)]
    listed = [("[drive]", each) for each in drives]
    listed += [("[initial]" if len(starts) > 1 else "initial", each) for each in starts]
    tables = {
        "run": {"duration": network.duration} if network.duration else {},
        "chip": network.chip.model_dump(exclude_unset=True, exclude_none=True),
        # A limit that is stated holds in the corners too, even if it equals its default.
        "limits": network.limits.model_dump(exclude_unset=True, exclude_none=True),
    }
    if network.original and not isinstance(network.original, PopulationMap):
        tables["original"] = {
            "matrix": stored("original", csr_array(network.original.matrix)),
            "offset": network.original.offset.tolist(),
        }
    sections = (
        f"\n[{title}]\n{_entries(table)}" for title, table in [*listed, *tables.items()] if table
    )
    files[path.name] = "".join(["# Written by hamvlsi.\n", _entries(document), *sections])

    paths = [network.output(path.parent, name) for name in files]
    path.unlink(missing_ok=True)  # an old file must never be read with new matrices
    for each, text in zip(paths, files.values(), strict=True):
        write_text(each, text)
    return path


def _definition(network: Network) -> Definition:
    """The values that the network was built from or, if it is linear, its present weights."""
    if network.definition and _still_describes(network.definition, network):
        return network.definition
    system, pairs = network.system, network.system.pairs
    if not (system.linear and system.paired) or system.condensed or system.forced:
        raise InputError(
            f"{network.name} cannot be saved: its equations or its initial state were changed "
            "after it was built, or it was put together by hand. Build it with the "
            f"{network.model} model's function, and save that."
        )
    weights = system.weights
    if weights[:pairs, :pairs].count_nonzero() or weights[pairs:, pairs:].count_nonzero():
        return _as_formula(system)
    keys = {"S": -weights[pairs:, :pairs], "T": -weights[:pairs, pairs:]}
    inputs = zip("IJ", system.by_group(system.inputs).values(), strict=True)
    return Definition("hamiltonian", keys | {key: each for key, each in inputs if each.any()})


def _as_formula(system: System) -> Definition:
    """A linear system whose H has terms in q times p, which S and T cannot hold."""
    names, pairs = system.labels, system.pairs
    flow = np.c_[system.weights.toarray(), system.inputs]
    slopes = np.r_[-flow[pairs:], flow[:pairs]]  # of H, by each state
    upper = np.triu(slopes) - np.eye(*slopes.shape) * slopes / 2
    text = " ".join(
        f"{upper[i, j].item():+}*{'*'.join([names[i], *names[j : j + 1]])}"
        for i, j in np.argwhere(upper)
    )
    keys = {"H": text, "coordinates": names[:pairs], "momenta": names[pairs:]}
    MODELS["formula"](**keys)  # it refuses one that is too large to be read back
    return Definition("formula", keys)


def _still_describes(definition: Definition, network: Network) -> bool:
    """Whether it builds this network again, whose system may since have been replaced."""
    if definition.model != network.model:
        return False
    keys = {k: v.listed() if isinstance(v, Edges) else v for k, v in definition.keys.items()}
    try:
        rebuilt = MODELS[definition.model](**keys, initial=_initial(network) or None)
    except (InputError, TypeError):  # the states no longer have the model's sizes or names
        return False
    return _equations(rebuilt.system) == _equations(network.system)


def _equations(system: System) -> str:
    """A digest of the equations, which does not depend on how the weights are stored."""
    weights = system.weights.sorted_indices().tocoo()
    entries = np.column_stack([*weights.coords, weights.data])[weights.data != 0]
    drives = [
        (each.signal, each.push(np.linspace(1, 2, system.size)) + 0.0) for each in system.drives
    ]
    return digest_of([entries, system.inputs + 0.0, system.terms, system.ridges, drives])


def _initial(network: Network) -> list[dict[str, Floats]]:
    """Each initial state, in the user's own names and values."""
    return [_named(network, start) for start in network.starts]


def _named(network: Network, start: Floats) -> dict[str, Floats]:
    system = network.system
    if isinstance(network.original, PopulationMap):
        return {"x": network.original.apply(start)}
    if system.exponentials:  # exp(log(30)) is not quite 30, so prefer a short number that fits
        short = np.array([float(f"{value:.14g}") for value in np.exp(start)])
        start = np.where(np.log(short) == start, short, np.exp(start))
    return dict(zip(system.names, system.by_group(start).values(), strict=True))


def _entries(table: dict[str, Any]) -> str:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_toml(x)}" for key, x in value.items()) + "}"
    if isinstance(value, list) and isinstance(value[0], list):
        return "[\n" + "".join(f"    {_toml(row)},\n" for row in value) + "]"
    if isinstance(value, list) and isinstance(value[0], complex):
        value = [f"{each.real!r}{each.imag:+}j" if each.imag else each.real for each in value]
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _matrix_market(matrix: csr_array) -> str:
    entries = matrix.tocoo()
    field = "complex" if entries.dtype.kind == "c" else "real"
    values = (
        f"{x.real!r} {x.imag!r}" if field == "complex" else repr(x) for x in entries.data.tolist()
    )
    lines = zip(entries.row + 1, entries.col + 1, values, strict=True)
    return (
        f"%%MatrixMarket matrix coordinate {field} general\n% Written by hamvlsi.\n"
        f"{matrix.shape[0]} {matrix.shape[1]} {entries.nnz}\n"
        + "".join(f"{row} {column} {value}\n" for row, column, value in lines)
    )
