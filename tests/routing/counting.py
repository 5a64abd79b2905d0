"""Costs straight from their definitions, sharing no code with the package."""

from itertools import combinations, permutations, product

import networkx as nx
import numpy as np

from hamvlsi.models import hamiltonian


def random_system(pairs, density, seed):
    """S and T have different patterns, and gaps in their diagonals."""
    random = np.random.default_rng(seed)
    halves = np.triu(random.normal(size=(2, pairs, pairs)))
    halves *= random.random(halves.shape) < density / 2
    S, T = halves + halves.transpose(0, 2, 1)
    return hamiltonian(S, T, *random.normal(size=(2, pairs))).system


def system_on(graph):
    return hamiltonian(nx.convert_node_labels_to_integers(graph), 1).system


def wires_of(system):
    joined = system.weights.toarray() != 0
    return np.argwhere(np.triu(joined | joined.T, 1))


def costs(system, orders, turns):
    """Crossings, wire length and tracks of each placement; the arguments have a row for each."""
    pairs, wires = system.pairs, wires_of(system)
    slot = np.tile(np.argsort(orders, axis=1), 2)
    below = np.hstack([turns, np.logical_not(turns)])
    walk = np.sort(np.where(below, 2 * pairs - 1 - slot, slot).astype(np.int16)[:, wires], axis=2)
    crossings = np.zeros(len(slot), dtype=int)
    for (a, b), (c, d) in combinations(walk.transpose(1, 2, 0).copy(), 2):
        crossings += (a < c) & (c < b) & (b < d) | (c < a) & (a < d) & (d < b)
    left, right = np.sort(slot[:, wires], axis=2).transpose(2, 0, 1)
    passing = [((left <= gap) & (gap < right)).sum(axis=1) for gap in range(pairs)]
    return {
        "crossings": crossings,
        "wire_length": (right - left).sum(axis=1),
        "tracks": np.max(passing, axis=0),
    }


def cost(system, order, turned):
    return {name: int(values[0]) for name, values in costs(system, [order], [turned]).items()}


def every_placement(system, turns=True):
    """Turning all the pairs only mirrors the channel, so the first one stays as it is."""
    orders = np.array(list(permutations(range(system.pairs))))
    choices = [(0, *rest) for rest in product(range(1 + turns), repeat=system.pairs - 1)]
    return costs(system, orders.repeat(len(choices), axis=0), np.tile(choices, (len(orders), 1)))
