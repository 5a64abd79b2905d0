"""Prey and predator populations are Hamiltonian in their logarithms: De Wilde's (6) and (7)."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.drives import group_port, listed_drives
from hamvlsi.models.ecosystem import MAX_SPECIES, ecosystem
from hamvlsi.models.equations import Equations, Factor
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start
from hamvlsi.models.starts import with_starts
from hamvlsi.models.system import CLOSED_ORBITS, Condition, Energy, Floats
from hamvlsi.models.values import Value, require_positive


@with_starts
def lotka_volterra(
    a: Value = None,
    b: Value = None,
    c: Value = None,
    f: Value = None,
    growth: Value = None,
    interaction: Value = None,
    *,
    x: Value = None,
    y: Value = None,
    **options: Unpack[Options],
) -> Network:
    """x' = (a - b y) x and y' = -(c - f x) y, from x prey and y predators.

    For any number of species, give `growth` and `interaction` instead: x' = x (growth +
    interaction @ x). A drive adds its signal times its own `a` and `c`, or `growth`, to those.
    """
    of_pairs, of_species = (
        [v is not None for v in x] for x in ((a, b, c, f), (growth, interaction))
    )
    if all(of_species) and not any(of_pairs) and y is None:
        return _many_species(growth, interaction, x, options)
    if any(of_species) or not all(of_pairs):
        raise InputError(
            "The lotka-volterra model needs either 'a', 'b', 'c' and 'f', with x and y, or "
            "'growth' and 'interaction', with x alone."
        )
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
    if start is None and listed_drives(options.get("drive")):
        start = np.log(np.r_[c / f, a / b])
    each = "prey-predator pair"
    ports = {"a": group_port(system, 0, 1.0, each), "c": group_port(system, 1, -1.0, each)}
    return as_network("lotka-volterra", system, start, options, ports, a=a, b=b, c=c, f=f)


def _many_species(growth: Value, interaction: Value, x: Value, options: Options) -> Network:
    (matrix,), (growth,), populations = conform_with_start(
        {"interaction": interaction}, {"growth": growth}, "population", symmetric=False, x=x
    )
    if len(growth) > MAX_SPECIES:
        raise InputError(f"There are {len(growth):,} species, and the limit is {MAX_SPECIES}.")
    if populations is not None:
        require_positive(x=populations)
    found = ecosystem(growth, matrix.toarray(), populations)
    ports, keys = {"growth": found.growth_port}, {"growth": growth, "interaction": matrix}
    network = as_network("lotka-volterra", found.system, found.start, options, ports, **keys)
    return replace(network, original=found.populations)


def _energy(rates: Floats, couplings: Floats, logs: Floats) -> Floats:
    return logs @ rates - np.exp(logs) @ couplings
