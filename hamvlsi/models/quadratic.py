"""This module holds the steps that the models share to build a `Network`."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypedDict

import numpy as np
from scipy.sparse import block_array, csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.drives import Port, Tables, listed_drives, read_drives
from hamvlsi.models.keys import as_table, require_known
from hamvlsi.models.network import Definition, Network
from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.system import Floats, System
from hamvlsi.models.values import Value, conform


class Options(TypedDict, total=False):
    """Options are the keywords that every model's function takes."""

    name: str
    duration: float | None
    drive: Tables  # a table for each drive, with the keys of [[drive]]
    initial: Sequence[Mapping[str, Value]]  # a table for each start, in place of the states
    chip: Chip | Mapping[str, Any] | None
    limits: Limits | Mapping[str, Any] | None


def conform_with_start(
    matrices: dict[str, Value],
    vectors: dict[str, Value],
    each: str = "q-p pair",
    symmetric: bool = True,
    **states: Value,
) -> tuple[list[csr_array], list[Floats], Floats | None]:
    """Apply `conform`, and also return the initial state.

    That is None if no state is given. Otherwise a state that is left out starts at zero.
    """
    filled = {name: 0 if value is None else value for name, value in states.items()}
    squares, lists = conform(matrices, vectors | filled, each, symmetric)
    given = any(value is not None for value in states.values())
    return squares, lists[: len(vectors)], np.concatenate(lists[len(vectors) :]) if given else None


def quadratic_system(S: csr_array, T: csr_array, I: Floats, J: Floats) -> System:
    weights = block_array([[None, -T], [-S, None]], format="csr")
    weights.eliminate_zeros()
    return System(weights, np.concatenate([I, J]))


def as_network(
    model: str,
    system: System,
    start: Floats | None,
    options: Options,
    ports: Mapping[str, Port] | None = None,
    /,
    **keys: Any,
) -> Network:
    """Check the options, add the drives, and build the network.

    `ports` are the keys by which a drive may act. `keys` are the model's values, kept for `save`.
    """
    require_known(options, Options.__annotations__, "keyword")
    if listed_drives(options.get("drive")) and not ports:
        raise InputError(f"The {model} model takes no drive.")
    drives, tables = read_drives(options.get("drive"), ports or {}, keys.get("parameters", {}))
    system = system.driven(drives)
    if len({each.signal.name for each in system.drives}) < len(system.drives):
        raise InputError("Two drives have the same name. Give each its own.")
    if start is None and system.drives:
        start = system.condensed.offset if system.condensed else np.zeros(system.size)
    if tables:
        keys["drive"] = tables
    name = options.get("name", "network")
    if not isinstance(name, str) or not name.strip():
        raise InputError(f'name is {name!r}. Expected text, such as "chain3".')
    duration: Any = options.get("duration")
    if duration is not None:
        if isinstance(duration, bool) or not isinstance(duration, Real):
            raise InputError(f"duration is {duration!r}. Expected a number, without a unit.")
        try:
            duration = float(duration)
        except OverflowError:  # an integer of hundreds of digits
            duration = math.inf
        if not 0 < duration < math.inf:
            raise InputError(f"duration is {duration}. Expected a finite time above zero.")
    chip = as_table(Chip, options.get("chip"))
    require_known(
        chip.range or {}, dict.fromkeys(system.names + system.groups), "state in [chip] range"
    )
    limits = as_table(Limits, options.get("limits"))
    limits = limits if system.linear else limits.for_non_linear()
    definition = Definition(model, keys) if keys else None
    return Network(name, model, system, start, duration, chip, limits, definition=definition)
