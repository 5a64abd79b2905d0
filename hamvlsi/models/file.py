"""This module reads the network file."""

import inspect
import tomllib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from hamvlsi.errors import InputError
from hamvlsi.models.bam import bam
from hamvlsi.models.drives import names_a_file
from hamvlsi.models.formula import formula
from hamvlsi.models.hamiltonian import hamiltonian
from hamvlsi.models.hebbian import anti_hebbian, hebbian, higher_order, shunting
from hamvlsi.models.hopfield import hopfield
from hamvlsi.models.keys import require_known
from hamvlsi.models.logistic_learning import logistic_learning
from hamvlsi.models.lotka_volterra import lotka_volterra
from hamvlsi.models.matrices import file_and_part
from hamvlsi.models.mechanical import mechanical
from hamvlsi.models.network import Network
from hamvlsi.models.schrodinger import schrodinger
from hamvlsi.models.starts import state_names
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import MAX_DENSE_PAIRS
from hamvlsi.models.text import require_file
from hamvlsi.models.values import Value, as_array

FORMAT = 1  # a release opens every format up to its own

# A model's positional parameters are its keys in the file; its keyword-only ones are [initial]'s.
MODELS: dict[str, Callable[..., Network]] = {
    "hamiltonian": hamiltonian,
    "mechanical": mechanical,
    "schrodinger": schrodinger,
    "formula": formula,
    "lotka-volterra": lotka_volterra,
    "hopfield": hopfield,
    "bam": bam,
    "hebbian": hebbian,
    "anti-hebbian": anti_hebbian,
    "higher-order": higher_order,
    "shunting": shunting,
    "logistic-learning": logistic_learning,
}
_SHARED_KEYS = ("format", "name", "model", "initial", "drive", "run", "chip", "limits", "original")


def load(path: Path | str) -> Network:
    """Read the network in a TOML file. Paths in the file are relative to it."""
    path = Path(path)
    require_file(path)
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a network file in TOML: {error}.") from None
    try:
        return _network(document, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _network(document: dict[str, Any], path: Path) -> Network:
    if document.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise InputError(
            f"format is {document['format']!r}, but this release reads formats up to {FORMAT}. "
            "Upgrade hamvlsi."
        )
    build = _model(document.get("model"))
    parameters = inspect.signature(build).parameters.values()
    spelt = {p.name.rstrip("_"): p for p in parameters}  # lambda is a Python keyword
    keys = {key: p.default for key, p in spelt.items() if p.kind is p.POSITIONAL_OR_KEYWORD}
    states = state_names(build)
    if stray := [key for key in document if key in (*states, "duration")]:
        table = "initial" if stray[0] in states else "run"
        raise InputError(f"'{stray[0]}' belongs under the heading [{table}].")
    require_known(document, [*keys, *_SHARED_KEYS], "key")
    initial = document.get("initial")
    starts = initial if isinstance(initial, list) else [_table(document, "initial", states)]
    run = _table(document, "run", ["duration"])
    original = _table(document, "original", ["matrix", "offset"])
    for key, default in keys.items():
        if default is inspect.Parameter.empty and key not in document:
            raise InputError(f"The {document['model']} model needs '{key}', above the first table.")

    sources = [path]

    def located(table: Any, is_path: Callable[[str, str], bool] = lambda *_: True) -> Any:
        """The table with each path made whole. The model refuses anything but a table."""
        if not isinstance(table, dict):
            return [located(each, is_path) for each in table] if isinstance(table, list) else table
        files = {k: v for k, v in table.items() if isinstance(v, str) and is_path(k, v)}
        for key, value in files.items():
            sources.append(file_and_part(path.parent / value)[0])
            if not sources[-1].is_file():
                raise InputError(
                    f"{key} is '{value}', but there is no file {sources[-1]}. Give a path "
                    "relative to the network file, or numbers without quotes."
                )
        return table | {key: path.parent / value for key, value in files.items()}

    given = {key: document[key] for key in keys if key in document}
    given = located(given, lambda key, _: spelt[key].annotation is Value)
    values = {spelt[key].name: value for key, value in given.items()}
    values |= {"initial": located(starts)} if isinstance(initial, list) else located(starts[0])
    options: dict[str, Any] = {
        key: document[key] for key in ("name", "chip", "limits") if key in document
    }
    options["drive"] = located(document.get("drive"), _is_path_in_drive)
    network = build(**values, **run, **({"name": path.stem} | options))
    if original and network.original:
        raise InputError("[original] is for a reduced network, and this one has its own map.")
    state_map = _state_map(located(original), network.system.size) if original else None
    return replace(network, original=state_map or network.original, sources=tuple(sources))


def _is_path_in_drive(key: str, text: str) -> bool:
    return names_a_file(text) if key == "signal" else key != "name"


def _model(name: Any) -> Callable[..., Network]:
    choices = ", ".join(MODELS)
    if not isinstance(name, str):
        raise InputError(f"The file must name its model: set 'model' to one of {choices}.")
    require_known([name], MODELS, "model")
    return MODELS[name]


def _table(document: dict[str, Any], title: str, known: Collection[str]) -> dict[str, Any]:
    table = document.get(title, {})
    if not isinstance(table, dict):
        raise InputError(f"'{title}' must be a table, [{title}], that holds {' or '.join(known)}.")
    require_known(table, known, f"key in [{title}]")
    return table


def _state_map(table: dict[str, Any], size: int) -> StateMap:
    if len(table) < 2:
        raise InputError("[original] needs both matrix and offset. Run reduce again.")
    matrix, offset = (as_array(f"[original] {key}", table[key]) for key in ("matrix", "offset"))
    fits = issparse(matrix) and offset.ndim == 1 and matrix.shape == (len(offset), size)
    if not fits or max(matrix.shape) > 2 * MAX_DENSE_PAIRS:
        raise InputError(
            f"[original] does not fit a network of {size} states: matrix has shape "
            f"{np.shape(matrix)} and offset {offset.shape}. Run reduce again."
        )
    return StateMap(matrix.toarray(), offset)
