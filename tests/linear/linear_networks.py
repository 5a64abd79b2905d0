"""Small networks in linear cells, shared so that each is sized and measured once."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import hamvlsi
from hamvlsi.flow.montecarlo import monte_carlo_run_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, **chip):
    return replace(hamvlsi.load(EXAMPLES / f"{name}.toml"), chip=hamvlsi.Chip(**chip))


def dense(pairs, span, seed):
    """A dense network whose frequencies span this ratio."""
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(pairs, pairs)))[0]
    springs = axes * np.geomspace(1, span, pairs) ** 2 @ axes.T
    return hamvlsi.hamiltonian((springs + springs.T) / 2, -1, q=random.uniform(-1, 1, pairs))


@cache
def circuit(name, **chip):
    return hamvlsi.netlist(example(name, **chip))


@cache
def chips(name, corner=None, **chip):
    """The Monte Carlo run of an example, before layout."""
    return monte_carlo_run_of(circuit(name, **chip).at(corner))
