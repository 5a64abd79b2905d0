"""The formula model is any Hamiltonian that the user types."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.drives import group_port
from hamvlsi.models.expression import CALLS, NAME, Typed, as_text, parse
from hamvlsi.models.formula_signal import TIME
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network
from hamvlsi.models.starts import with_starts
from hamvlsi.models.symmetric import completed
from hamvlsi.models.system import Floats
from hamvlsi.models.values import LAST_DIGIT, Value, as_array, as_vector, conform

MAX_FORMULA_PAIRS = 128


@with_starts
def formula(
    H: Any,
    coordinates: Sequence[Any],
    momenta: Sequence[Any],
    parameters: Mapping[Any, Any] | None = None,
    damping: Value = None,
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """q' = dH/dp and p' = -dH/dq, where H is text or a SymPy expression, from the start q, p.

    q[i] is `coordinates[i]`, and p[i] is `momenta[i]`. `parameters` gives other names their values.
    H may hold t. `damping` adds -damping q' to p', and a drive adds its signal times its `force`.
    """
    from hamvlsi.models.derivation import derived  # SymPy is slow to import
    from hamvlsi.models.expansion import expand

    qs, ps = _names("coordinates", coordinates), _names("momenta", momenta)
    if not 0 < len(qs) == len(ps) <= MAX_FORMULA_PAIRS:
        raise InputError(
            f"coordinates has {len(qs)} names, and momenta has {len(ps)}. Give each coordinate "
            f"its momentum, for 1 to {MAX_FORMULA_PAIRS} pairs."
        )
    constants = _constants(parameters)
    if twice := [name for name in [*qs, *ps] if [*qs, *ps, *constants].count(name) > 1]:
        raise InputError(f"'{twice[0]}' names two things among the states and the parameters.")
    typed = Typed("H", as_text("H", H))
    variables = [*qs, *ps] if TIME in constants else [*qs, *ps, TIME]
    system, drives = derived(expand(typed, parse(typed, variables, constants), qs + ps))
    keys = {"H": typed.text, "coordinates": qs, "momenta": ps, "parameters": constants}
    if damping is not None:
        matrices = completed(damping=damping).matrices
        (drag,), _ = conform(matrices, {"coordinates": np.zeros(len(qs))}, "q-p pair", True)
        if not system.linear:  # a linear network's poles show what such a damping does
            _require_dissipation(drag.toarray())
        system, keys["damping"] = system.damped(drag), drag
    start = None
    if q is not None or p is not None:
        given = {"q": 0 if q is None else q, "p": 0 if p is None else p}
        start = np.concatenate([as_vector(*each, len(qs), "q-p pair") for each in given.items()])
    ports = {"force": group_port(system, 1)}
    return as_network("formula", system.driven(drives), start, options, ports, **keys)


def _require_dissipation(damping: Floats) -> None:
    eigenvalues = np.linalg.eigvalsh(damping)
    if eigenvalues[0] < -LAST_DIGIT * eigenvalues[-1]:
        raise InputError(
            f"damping has the eigenvalue {eigenvalues[0]:.4g}, so it feeds energy into the motion. "
            "With a non-linear H it must only take energy out. Check its signs."
        )


def _names(key: str, given: Any) -> list[str]:
    """Names are text or SymPy's symbols. One name may stand without its list."""
    given = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    names = [getattr(each, "name", each) for each in given]
    for name in names:
        if not isinstance(name, str) or not re.fullmatch(NAME, name) or name in CALLS:
            raise InputError(
                f'{key} holds {name!r}. Expected names such as "x" or "p_1", and no function\'s.'
            )
    return names


def _constants(parameters: Mapping[Any, Any] | None) -> dict[str, float]:
    if not isinstance(parameters, Mapping | None):
        raise InputError("parameters must be a table, [parameters], of names and their values.")
    constants: dict[str, float] = {}
    given = parameters or {}
    for name, value in zip(_names("[parameters]", given), given.values(), strict=True):
        key = f"[parameters] {name}"
        if isinstance(value, str):  # a formula in the parameters above it
            value = parse(Typed(key, value), (), constants).value
        if (number := as_array(key, value)).ndim:
            raise InputError(f"{key} is a list. Expected one number.")
        constants[name] = float(number)
    return constants
