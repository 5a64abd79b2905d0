"""Prey and predator populations are Hamiltonian in their logarithms: De Wilde's (6) and (7)."""

from functools import partial
from typing import Unpack

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.equations import Equations, Factor
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start
from hamvlsi.models.system import CLOSED_ORBITS, Condition, Energy, Floats
from hamvlsi.models.values import Value, require_positive


def lotka_volterra(
    a: Value,
    b: Value,
    c: Value,
    f: Value,
    *,
    x: Value = None,
    y: Value = None,
    **options: Unpack[Options],
) -> Network:
    """x' = (a - b y) x and y' = -(c - f x) y, from x prey and y predators."""
    if (x is None) != (y is None):
        raise InputError("Give both x and y at the start: neither population may be zero.")
    _, (a, b, c, f), start = conform_with_start(
        {}, {"a": a, "b": b, "c": c, "f": f}, "prey-predator pair", x=x, y=y
    )
    require_positive(a=a, b=b, c=c, f=f)
    if start is not None:
        require_positive(x=start[: len(a)], y=start[len(a) :])
        start = np.log(start)
    states = np.arange(2 * len(a))
    equations = Equations(len(states))
    equations.add(states, np.r_[a, -c])
    equations.add(states, np.r_[-b, f], Factor("exp", np.roll(states, len(a))))
    system = equations.system(
        energy=Energy("H", True, partial(_energy, np.r_[c, a], np.r_[f, b])),
        exponentials=("x", "y"),
        conditions=(
            Condition(
                CLOSED_ORBITS,
                True,
                "in q = log x and p = log y, H has one peak and falls without limit",
            ),
        ),
    )
    return as_network("lotka-volterra", system, start, options, a=a, b=b, c=c, f=f)


def _energy(rates: Floats, couplings: Floats, logs: Floats) -> Floats:
    return logs @ rates - np.exp(logs) @ couplings
