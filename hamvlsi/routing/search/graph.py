"""The graph of pairs that the search works on, and the energy that it lowers.

A Hamiltonian's wires come in mirror images, so each two make one edge between two pairs: an X
across the channel, or an arc in each row. Give an edge x = +1 as an X and -1 as arcs. Two edges
then cross twice if they interleave, 2 + 2x times if one with that x lies inside the other, and
1 + x times if it does so sharing an end. Summed, with a spin of -1 for a turned pair,

    crossings / 2 = sum over pairs of mass * (edges that pass over it)
                  + sum over edges of bias * spin * spin * (edges that enclose it) + a constant.

Merging two neighbouring pairs gives a graph of the same form, so one search serves every scale.
"""

from typing import NamedTuple

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.routing.placement import Ints
from hamvlsi.routing.search.compiled import kernel
from hamvlsi.routing.wiring import Wiring


class Graph(NamedTuple):
    """Node v's edges are start[v] to start[v + 1]; each edge is listed at both of its ends."""

    start: Ints
    other: Ints
    weight: Floats  # half its wires
    bias: Floats  # its weight as an X less its weight as arcs, when neither end is turned
    mass: Floats  # half the crossings of an edge that passes over the node, leaving biases aside


class State(NamedTuple):
    order: Ints
    spin: Floats  # by node


def pair_graph(wiring: Wiring) -> Graph:
    side, pair = np.divmod(wiring.ends, wiring.pairs)
    upright = pair[:, 0] == pair[:, 1]
    mass = np.bincount(pair.ravel(), np.repeat(np.where(upright, 1 / 2, 1 / 4), 2), wiring.pairs)
    side, pair = side[~upright], pair[~upright]
    codes, edge = np.unique(np.append(pair, pair[:, ::-1], 0) @ [wiring.pairs, 1], False, True)
    node, other = np.divmod(codes, wiring.pairs)
    across = np.tile(np.where(side[:, 0] != side[:, 1], 1, -1), 2)
    start = np.searchsorted(node, np.arange(wiring.pairs + 1))
    weight, bias = np.bincount(edge) / 2, np.bincount(edge, across) / 2
    return Graph(start, other, weight, bias, mass.astype(float))


def by_length(graph: Graph) -> Graph:
    """The same edges, with the energy of their length."""
    return graph._replace(bias=np.zeros_like(graph.bias), mass=np.ones_like(graph.mass))


def sources(graph: Graph) -> Ints:
    """The node that each edge is listed at."""
    return np.repeat(np.arange(len(graph.mass)), np.diff(graph.start))


def seams(graph: Graph) -> Ints:
    """The gaps that no edge passes, with the nodes in the order of their numbers."""
    order = np.arange(len(graph.mass))
    return np.flatnonzero(cuts_of(graph, order, order) == 0)


def part(graph: Graph, first: int, last: int) -> Graph:
    """The nodes between two seams."""
    start, other, weight, bias, mass = graph
    edges = slice(start[first], start[last])
    starts = start[first : last + 1] - start[first]
    return Graph(starts, other[edges] - first, weight[edges], bias[edges], mass[first:last])


@kernel
def slots_of(order: Ints) -> Ints:
    slot = np.empty_like(order)
    for index in range(len(order)):
        slot[order[index]] = index
    return slot


@kernel
def cuts_of(graph: Graph, order: Ints, slot: Ints) -> Floats:
    """The weight that passes each gap; gap k is on the left of slot k."""
    cut = np.zeros(len(order) + 1)
    for here, node in enumerate(order):
        cut[here + 1] = cut[here]
        for edge in range(graph.start[node], graph.start[node + 1]):
            cut[here + 1] += graph.weight[edge] * (1 if slot[graph.other[edge]] > here else -1)
    return cut


@kernel
def energy(graph: Graph, order: Ints, spin: Floats) -> float:
    """The sum above, in O(m log n)."""
    start, other, weight, bias, mass = graph
    size = len(order)
    slot = slots_of(order)
    cut = cuts_of(graph, order, slot)
    reaching = np.zeros(size + 1)  # a Fenwick tree of the opened edges, by their distant end
    total = 0.0
    for here, node in enumerate(order):
        edges = range(start[node], start[node + 1])
        # An edge that shares an end counts half: so ask once before adding this node's, once after.
        for after in (False, True):
            for edge in edges:
                there = slot[other[edge]]
                if there > here:
                    signed = bias[edge] * spin[node] * spin[other[edge]]
                    for index in (size - there, size - there - 1):
                        while index > 0:
                            total += signed * reaching[index] / 4
                            index -= index & -index
            if after:
                break
            total += mass[node] * cut[here + 1]
            for edge in edges:
                index = size - slot[other[edge]]
                if index < size - here:
                    total -= mass[node] * weight[edge]
                    while index <= size:
                        reaching[index] += weight[edge]
                        index += index & -index
    return total


@kernel
def strain(cut: float, peak: float) -> float:
    """A gap's energy when the objective is tracks: the widest gaps outweigh all the others."""
    ratio = cut / peak
    for _ in range(3):
        ratio *= ratio
    return ratio * peak / 8
