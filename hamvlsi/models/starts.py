"""This module lets every model's function take several initial states."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.keys import require_known
from hamvlsi.models.network import Network
from hamvlsi.models.values import as_array

MAX_STARTS = 64
_TABLES_ALREADY = ("c",)  # one start's learning weights may be a table, so its rows are not starts

Keys = ParamSpec("Keys")


def state_names(model: Callable[..., Network]) -> list[str]:
    """A model's keyword-only parameters are the keys of [initial]."""
    parameters = inspect.signature(model).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def with_starts(model: Callable[Keys, Network]) -> Callable[Keys, Network]:
    """Let the states have a row for each start, or come as `initial`, a list of tables."""

    @wraps(model)
    def build(*values: Any, **keys: Any) -> Network:
        names = state_names(model)
        states = {name: given for name in names if (given := keys.pop(name, None)) is not None}
        tables = keys.pop("initial", None)
        if tables is not None and states:
            raise InputError(f"Give the starts either as initial or as {min(states)}, not both.")

        def from_each(starts: Any) -> Network:
            return _joined([model(*values, **keys, **each) for each in _checked(starts, names)])

        if tables is not None or (tables := _rows(states, least_columns=2)):
            return from_each(tables)
        try:
            return model(*values, **keys, **states)
        except InputError as error:  # a column is one start if it can be, and else a start a row
            if not (tables := _rows(states, least_columns=1)):
                raise
            as_one = str(error)
        try:
            return from_each(tables)
        except InputError as error:
            if str(error) == as_one:
                raise
            raise InputError(f"As one start: {as_one} As a start for each row: {error}") from None

    return build


def _rows(states: dict[str, Any], least_columns: int) -> list[dict[str, Any]]:
    """A table for each row of those states that have several rows. The others serve every start."""
    rows = {}
    for name, value in states.items():
        with suppress(InputError):  # the model says what is wrong with it
            array = as_array(name, value)
            several = array.ndim == 2 and array.shape[0] > 1 and array.shape[1] >= least_columns
            if several and name not in _TABLES_ALREADY:
                rows[name] = array
    counts = {name: array.shape[0] for name, array in rows.items()}
    if len(set(counts.values())) > 1:
        listed = " and ".join(f"{name} has {count}" for name, count in counts.items())
        raise InputError(f"Each start is one row of every state, but {listed}.")
    count = min(max(counts.values(), default=0), MAX_STARTS + 1)
    return [states | {name: x[[k]].toarray()[0] for name, x in rows.items()} for k in range(count)]


def _checked(tables: Any, names: list[str]) -> list[Mapping[str, Any]]:
    listed = [tables] if isinstance(tables, Mapping) else tables
    if not isinstance(listed, list | tuple) or not 0 < len(listed) <= MAX_STARTS:
        raise InputError(f"Give from 1 to {MAX_STARTS} starts, each a table or a row.")
    for index, table in enumerate(listed):
        if not isinstance(table, Mapping) or all(each is None for each in table.values()):
            raise InputError(f"Start {index} must be a table that holds {' or '.join(names)}.")
        require_known(table, names, f"key in start {index}")
    return list(listed)


def _joined(networks: list[Network]) -> Network:
    first, *others = networks
    for index, other in enumerate(others, 1):
        if other.system.sizes != first.system.sizes:
            raise InputError(f"Start {index} has not as many states as start 0.")
        maps = [each.original.offset for each in (first, other) if each.original]
        if maps and not np.allclose(maps[0], maps[1], rtol=0, atol=1e-9):
            raise InputError(
                f"Starts 0 and {index} differ in a constant of the motion, which is built into the "
                "chip's weights. Give each a network of its own."
            )
    return replace(first, further_starts=tuple(each.require_start() for each in others))
