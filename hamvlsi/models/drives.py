"""This module reads the `[[drive]]` tables: each a signal, and the places that it acts on."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, eye_array, issparse

from hamvlsi.errors import InputError
from hamvlsi.models.expression import Typed, as_text, parse
from hamvlsi.models.formula_signal import TIME, FormulaSignal
from hamvlsi.models.keys import require_known
from hamvlsi.models.signal import Record, Signal
from hamvlsi.models.system import Drive, Floats, System
from hamvlsi.models.values import Value, as_array, as_vector

MAX_DRIVES = 64
MAX_RECORD_SAMPLES = 100_000
_FILE_ENDING = re.compile(r"\.(?![eE]\d+$)[A-Za-z]\w*(:.+)?$")  # but not that of 1.e3


class Coupling(NamedTuple):
    """A coupling is how one key of a drive enters the rates, with the key's checked value."""

    checked: Any
    weights: Floats
    operator: csr_array | None = None


# A port is one key of a model's drives. It takes that key's name and the user's value.
Port: TypeAlias = Callable[[str, Value], Coupling]
Tables: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


def vector_port(into_rates: Any, each: str = "q-p pair") -> Port:
    """A key whose vector this matrix turns into rates."""

    def port(name: str, value: Value) -> Coupling:
        vector = as_vector(name, value, into_rates.shape[1], each)
        return Coupling(vector, into_rates @ vector)

    return port


def group_port(system: System, group: int, gains: Any = 1.0, each: str = "q-p pair") -> Port:
    """A key whose vector, times `gains`, adds to the rates of one group of states."""
    first, count = sum(system.sizes[:group]), system.sizes[group]
    return vector_port(eye_array(system.size, count, k=-first, format="csr") * gains, each)


def listed_drives(tables: Tables) -> Sequence[Mapping[str, Any]]:
    """A table for each drive. One may stand without its list."""
    listed = [tables] if isinstance(tables, Mapping) else [] if tables is None else tables
    if not isinstance(listed, list | tuple) or not all(isinstance(x, Mapping) for x in listed):
        raise InputError("Each drive must be a table, [[drive]], that holds a signal.")
    if len(listed) > MAX_DRIVES:
        raise InputError(f"There are {len(listed)} drives, and the limit is {MAX_DRIVES}.")
    return listed


def names_a_file(signal: Any) -> bool:
    return isinstance(signal, Path) or (
        isinstance(signal, str) and bool(_FILE_ENDING.search(signal))
    )


def read_drives(
    tables: Tables, ports: Mapping[str, Port], constants: Mapping[str, float]
) -> tuple[list[Drive], list[dict[str, Any]]]:
    """The drives, and their tables with every value checked and every file read."""
    listed = listed_drives(tables)
    found = [_drive(f"drive[{k}]", each, ports, constants) for k, each in enumerate(listed)]
    return [drive for drive, _ in found], [table for _, table in found]


def _drive(
    title: str, table: Mapping[str, Any], ports: Mapping[str, Port], constants: Mapping[str, float]
) -> tuple[Drive, dict[str, Any]]:
    require_known(table, ["signal", "scale", "name", *ports], f"key in {title}")
    couplings = {key: ports[key](f"{title} {key}", table[key]) for key in ports if key in table}
    if "signal" not in table or not couplings:
        raise InputError(f"{title} needs a signal, and {' or '.join(ports)} to say where it acts.")
    name, scale = table.get("name", title), as_array(f"{title} scale", table.get("scale", 1))
    if not isinstance(name, str) or not re.fullmatch(r"[\w\[\] .()/-]+", name) or scale.ndim:
        raise InputError(f"{title} takes plain words as its name, and one number as its scale.")
    signal, source = _signal(name, f"{title} signal", table["signal"], constants)
    weights = scale * np.sum([each.weights for each in couplings.values()], axis=0)
    operators = [each.operator for each in couplings.values() if each.operator is not None]
    operator = csr_array(float(scale) * sum(operators)) if operators else None
    if not weights.any() and (operator is None or not operator.count_nonzero()):
        raise InputError(f"{title} acts on nothing: its scale or its {min(couplings)} is zero.")
    checked = {"name": name, "signal": source, "scale": scale}
    return Drive(signal, weights, operator), checked | {k: x.checked for k, x in couplings.items()}


def _signal(name: str, key: str, given: Any, constants: Mapping[str, float]) -> tuple[Signal, Any]:
    if not names_a_file(given) and (isinstance(given, str) or hasattr(given, "free_symbols")):
        typed = Typed(key, as_text(key, given))
        return FormulaSignal(name, parse(typed, [TIME], constants)), typed.text
    table = as_array(key, given, square=False)
    where = f"{key} ({given})" if names_a_file(given) else key
    if not issparse(table) or min(table.shape) != 2 or max(table.shape) > MAX_RECORD_SAMPLES:
        raise InputError(
            f"{where} has the shape {table.shape}. Expected a formula in t, or two columns, of "
            f"time and value, with 2 to {MAX_RECORD_SAMPLES:,} rows."
        )
    table = csr_array(table if table.shape[1] == 2 else table.T)
    times, values = table.toarray().T.copy()
    if times[0] < 0:
        raise InputError(f"{where} begins at t = {times[0]:g}. Shift it to begin at 0 or later.")
    if len(wrong := np.flatnonzero(np.diff(times) <= 0)):
        raise InputError(
            f"{where} has t = {times[wrong[0] + 1]:g} after t = {times[wrong[0]]:g}. The first "
            "column is the time, and must rise from each row to the next."
        )
    return Record(name, times, values), table
