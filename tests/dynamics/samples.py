"""Networks with known behaviour, and references that share no code with the package."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import settings
from scipy.linalg import expm
from scipy.sparse import csr_array

from hamvlsi.models import hamiltonian, load, mechanical, read_matrix
from hamvlsi.models.system import System

ROOT = Path(__file__).parents[2]
BCSSTK01 = ROOT.parent / "shared/data/matrices/bcsstk01.mtx"
quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def example(name):
    return load(ROOT / "examples" / f"{name}.toml")


def definite(rng, pairs):
    factor = rng.normal(size=(pairs, pairs))
    return factor @ factor.T / pairs + np.eye(pairs) / 2


def dense(pairs, seed=0, inputs=1.0):
    rng = np.random.default_rng(seed)
    I, J, q, p = rng.normal(size=(4, pairs))
    S, T = definite(rng, pairs), -definite(rng, pairs)
    return hamiltonian(S, T, I * inputs, J * inputs, q=q, p=p, name=f"dense{pairs}")


def laplacian(graph):
    return nx.laplacian_matrix(graph).toarray().astype(float)


def free(graph, seed=0):
    """Unequal masses and springs in SI units, tied to nothing, with each part at rest."""
    rng = np.random.default_rng(seed)
    pairs = len(graph)
    nx.set_edge_attributes(graph, {e: rng.uniform(1e9, 3e9) for e in graph.edges}, "weight")
    mass, q = rng.uniform(1e-26, 3e-26, pairs), rng.normal(size=pairs) * 1e-12
    return mechanical(laplacian(graph), mass, q=q)


def bcsstk01():
    if not BCSSTK01.exists():
        pytest.skip("bcsstk01.mtx is not beside the repository")
    q = np.random.default_rng(1).uniform(-1, 1, 48)
    return mechanical(read_matrix(BCSSTK01), 1, q=q, name="bcsstk01")


def turned(network, pairs):
    """The system and the start with a quarter turn, (q, p) -> (p, -q), of the pairs listed."""
    system = network.system
    turn = np.eye(system.size)
    for pair in pairs:
        both = [pair, pair + system.pairs]
        turn[np.ix_(both, both)] = [[0, 1], [-1, 0]]
    weights = csr_array(turn @ system.weights.toarray() @ turn.T)
    return System(weights, turn @ system.inputs), turn @ network.start


def exponential(system, start, times):
    """The motion by SciPy's matrix exponential, with p rescaled so that SI units do no harm."""
    n, weights = system.pairs, system.weights.toarray()
    ratio = np.sqrt(np.abs(weights[n:]).max() / np.abs(weights[:n]).max())
    size = np.abs(np.r_[start[:n], start[n:] / ratio]).max()
    units = np.repeat([size, size * ratio], n)
    flow = np.zeros((2 * n + 1, 2 * n + 1))
    flow[:-1] = np.c_[weights * units, system.inputs] / units[:, None]
    return np.array([(expm(flow * t) @ np.r_[start / units, 1])[:-1] * units for t in times])


def error(states, reference):
    """The worst difference in q or in p, over that group's largest value."""
    groups = zip(np.split(states, 2, axis=-1), np.split(reference, 2, axis=-1), strict=True)
    return max(np.abs(got - want).max() / np.abs(want).max() for got, want in groups)
