"""The circuits of the non-linear models."""

from collections.abc import Iterator

import numpy as np
import sigmoid

import hamvlsi

CHECKS = ("trajectory_error", "time_scale_error", "final_state_error", "energy_drift")
SEED = 2027


def row(network):
    result = hamvlsi.verify(network)
    figures = {check.name: f"{check.value:.2%}" for check in result.verdict.checks}
    verdict = ", ".join(result.verdict.failures) or "passed"
    return [network.name, *(figures.get(name, "") for name in (*CHECKS, "field_error")), verdict]


def table(networks):
    yield ["network", "trajectory", "time scale", "final state", "drift of H", "field", "verdict"]
    yield from map(row, networks)


def examples(_) -> Iterator[list[str]]:
    """The non-linear examples

    The errors that `verify` finds in the typical corner, without mismatch.
    """
    return table(each for each in map(sigmoid.example, sigmoid.NAMES) if not each.system.linear)


def memory(nodes, random):
    patterns = random.choice([-1, 1], (max(2, nodes // 8), nodes))
    cue = 0.5 * patterns[0] * np.where(np.arange(nodes) < nodes // 8, -1, 1)
    mu = random.uniform(0.5, 2, nodes)
    return hamvlsi.hopfield(patterns=patterns, mu=mu, u=cue, name=f"memory of {nodes}")


def learner(nodes, random):
    edges = [[k, int(random.integers(k))] for k in range(1, nodes)] + [[0, nodes - 1]] * (nodes > 9)
    A, epsilon, I, x = (random.uniform(*span, nodes) for span in ((1, 2), (2, 8), (-2, 2), (-2, 2)))
    return hamvlsi.hebbian(edges, A, epsilon, I, 1.5, 2.5, 2, x=x, name=f"Hebbian tree of {nodes}")


def self_terms(pairs, random):
    springs = random.normal(size=(pairs, pairs))
    S, q = springs @ springs.T / pairs, random.uniform(-0.6, 0.6, pairs)
    name = f"self terms, {pairs} pairs"
    return sigmoid.hamiltonian(S, -1, self_terms="restoring", q=q, name=name)


def cycle(reach, random):
    a, b, c, f = random.uniform(0.5, 2, 4)
    name = f"Volterra-Lotka from {reach} times its rest"
    return sigmoid.lotka_volterra(a, b, c, f, x=reach * c / f, y=a / b, name=name)


def seeded(_) -> Iterator[list[str]]:
    """Seeded non-linear networks

    As the examples, on networks with random weights, time constants and starts.
    """
    kinds = {memory: (16, 32), learner: (4, 8), self_terms: (2, 4), cycle: (1.3, 3)}
    random = np.random.default_rng(SEED)
    return table(kind(size, random) for kind, sizes in kinds.items() for size in sizes)


TABLES = {table.__name__: table for table in (examples, seeded)}
SLOW = ("seeded",)
