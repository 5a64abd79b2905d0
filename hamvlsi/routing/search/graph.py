"""This module defines the graph of q-p pairs that the search works on, and its energy.

A Hamiltonian's wires come in mirror images, so each two make one edge between two pairs: an X
across the channel, or an arc in each row. Give an edge x = +1 as an X and -1 as arcs. Two edges
then cross twice if they interleave, 2 + 2x times if one with that x lies inside the other, and
1 + x times if it does so sharing an end. Summed, with a spin of -1 for a turned pair,

    crossings / 2 = sum over pairs of mass * (edges that pass over it)
                  + sum over edges of bias * spin * spin * (edges that enclose it)
                  + a quarter of the number of edges,

where an edge that shares an end encloses by a half, and each edge encloses itself by a quarter.
Merging two neighbouring pairs gives a graph of the same form, so one search serves every scale.
"""

from typing import NamedTuple

import numpy as np

from hamvlsi.models.system import Floats, Ints
from hamvlsi.routing.search.compiled import kernel
from hamvlsi.routing.wiring import Wiring


class Graph(NamedTuple):
    """A graph has a node for each q-p pair, and an edge for each two mirror-image wires.

    Node v's edges are start[v] to start[v + 1]. Each edge is listed at both of its ends.
    """

    start: Ints
    other: Ints
    weight: Floats  # half the number of the edge's wires
    bias: Floats  # its weight as an X less its weight as arcs, when neither end is turned
    mass: Floats  # half the crossings of an edge that passes over the node, leaving biases aside


class State(NamedTuple):
    """A state of the search is an order of the nodes, and which of them are turned."""

    order: Ints
    spin: Floats  # for each node, -1 if it is turned and 1 if not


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
    """The same graph, with an energy that measures wire length instead of crossings."""
    return graph._replace(bias=np.zeros_like(graph.bias), mass=np.ones_like(graph.mass))


def sources(graph: Graph) -> Ints:
    """The node that each edge is listed at."""
    return np.repeat(np.arange(len(graph.mass)), np.diff(graph.start))


def seams(graph: Graph) -> Ints:
    """The gaps between slots that no edge passes, with the nodes in numerical order."""
    order = np.arange(len(graph.mass))
    return np.flatnonzero(cuts_of(graph, order, order) == 0)


def part(graph: Graph, first: int, last: int) -> Graph:
    """The subgraph between two gaps that no edge passes."""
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
def enclose(graph: Graph, order: Ints, enclosing: Floats) -> None:
    """For each edge, as listed at its left end, find the weight that encloses it. O(m log n)."""
    size, slot = len(order), slots_of(order)
    opened = np.zeros(size + 1)  # a Fenwick tree of the edges so far, from the farthest end back
    for here, node in enumerate(order):
        # An edge that shares an end counts half. So ask both with and without this node's edges,
        # and both with and without those that end in the same slot.
        for asking in (True, False, True):
            for edge in range(graph.start[node], graph.start[node + 1]):
                end = size - slot[graph.other[edge]]
                if end < size - here and asking:
                    for index in (end, end - 1):
                        while index > 0:
                            enclosing[edge] += opened[index] / 4
                            index -= index & -index
                elif end < size - here:
                    while end <= size:
                        opened[end] += graph.weight[edge]
                        end += end & -end


@kernel
def energy(graph: Graph, order: Ints, spin: Floats) -> float:
    """The cost of a placement: the two sums in this module's docstring."""
    slot, enclosing = slots_of(order), np.zeros(len(graph.other))
    enclose(graph, order, enclosing)
    cut = cuts_of(graph, order, slot)
    total = 0.0
    for here, node in enumerate(order):
        passing = cut[here]
        for edge in range(graph.start[node], graph.start[node + 1]):
            passing -= graph.weight[edge] * (slot[graph.other[edge]] < here)
            total += graph.bias[edge] * spin[node] * spin[graph.other[edge]] * enclosing[edge]
        total += graph.mass[node] * passing
    return total


@kernel
def strain(cut: float, peak: float) -> float:
    """A gap's energy when the objective is tracks: the widest gaps outweigh all the others."""
    ratio = cut / peak
    for _ in range(3):
        ratio *= ratio
    return ratio * peak / 8
