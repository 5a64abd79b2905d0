"""This module coarsens a graph by merging nodes two by two, and splits them again."""

import numpy as np

from hamvlsi.models.system import Floats, Ints
from hamvlsi.routing.search.compiled import Stream, kernel, shuffled, uniform
from hamvlsi.routing.search.graph import Graph, slots_of

# A node with this many edges is not searched for shared neighbours, which would take quadratic
# time.
HUB = 64


@kernel
def match(graph: Graph, order: Ints, radius: int, random: Stream) -> tuple[Ints, Floats]:
    """Each node's mate within `radius` slots (itself, if none), and spins that suit the match."""
    start, other, weight, bias, mass = graph
    size, slot = len(order), slots_of(order)
    mate, spin = np.arange(size), np.ones(size)
    bulk, shared = mass.copy(), np.zeros(size)
    for node in range(size):
        for edge in range(start[node], start[node + 1]):
            bulk[node] += weight[edge]
    waiting = np.full(size + 1, -1)  # for each node, one that wanted it and found it taken
    for node in shuffled(size, random):
        if mate[node] != node:
            continue
        edges = range(start[node], start[node + 1])
        for edge in edges:
            shared[other[edge]] = weight[edge]
        tightest = free = 0.0
        wanted = chosen = -1
        for edge in edges:
            to, tie = other[edge], weight[edge]
            if max(len(edges), start[to + 1] - start[to]) < HUB:
                for onward in range(start[to], start[to + 1]):
                    tie += min(shared[other[onward]], weight[onward]) / 2
            tie *= (1 + uniform(random) / 4) / bulk[to]
            if tie > tightest:
                tightest, wanted = tie, edge
            if tie > free and mate[to] == to and abs(slot[to] - slot[node]) <= radius:
                free, chosen = tie, edge
        for edge in edges:
            shared[other[edge]] = 0
        if free > tightest / 2:
            to = other[chosen]
            spin[node] = -spin[to] if bias[chosen] > 0 else spin[to]
        else:
            # The leaves of a hub have no free neighbour, so they merge with each other.
            hub = other[wanted] if wanted >= 0 else size
            spin[node] = -1 if wanted >= 0 and bias[wanted] > 0 else 1
            to = waiting[hub]
            if to < 0 or mate[to] != to or abs(slot[to] - slot[node]) > radius:
                waiting[hub] = node
                continue
        mate[node], mate[to] = to, node
    return mate, spin


@kernel
def merge(graph: Graph, mate: Ints, order: Ints, spin: Floats) -> tuple[Graph, Ints]:
    """The graph of merged mates, numbered along `order`, and each node's parent in it.

    The spins become part of the biases: a node's spin is then this one times its parent's.
    """
    start, other, weight, bias, mass = graph
    parent = np.full(len(order), -1)
    eldest = np.empty_like(order)
    size = 0
    for node in order:
        if parent[node] < 0:
            parent[node] = parent[mate[node]] = size
            eldest[size] = node
            size += 1
    starts, others = np.zeros(size + 1, dtype=np.int64), np.empty_like(other)
    weights, biases, masses = np.zeros(len(other)), np.zeros(len(other)), np.zeros(size)
    latest = np.full(size, -1)  # the last edge that was made to each parent
    count = 0
    for merged in range(size):
        for child in range(1 + (mate[eldest[merged]] != eldest[merged])):
            node = mate[eldest[merged]] if child else eldest[merged]
            masses[merged] += mass[node]
            for edge in range(start[node], start[node + 1]):
                to, signed = parent[other[edge]], bias[edge] * spin[node] * spin[other[edge]]
                if to == merged:
                    masses[merged] += signed / 2
                    continue
                if latest[to] < starts[merged]:
                    latest[to], others[count] = count, to
                    count += 1
                weights[latest[to]] += weight[edge]
                biases[latest[to]] += signed
        starts[merged + 1] = count
    return Graph(starts, others[:count], weights[:count], biases[:count], masses), parent


def renumbered(graph: Graph, order: Ints) -> Graph:
    """The same graph, in which node k is the one that was `order[k]`."""
    return merge(graph, np.arange(len(order)), order, np.ones(len(order)))[0]


@kernel
def split(graph: Graph, mate: Ints, parent: Ints, coarse_order: Ints, order: Ints) -> Ints:
    """Put two mates in their parent's place, each on the side that its edges pull it to."""
    slot = slots_of(coarse_order)
    pull = np.zeros(len(order))
    eldest = np.empty_like(coarse_order)
    for node in order[::-1]:
        eldest[parent[node]] = node
        for edge in range(graph.start[node], graph.start[node + 1]):
            offset = slot[parent[graph.other[edge]]] - slot[parent[node]]
            pull[node] += graph.weight[edge] * ((offset > 0) - (offset < 0))
    result = np.empty_like(order)
    here = 0
    for merged in coarse_order:
        node = eldest[merged]
        if pull[node] * graph.mass[mate[node]] > pull[mate[node]] * graph.mass[node]:
            node = mate[node]
        result[here] = node
        here += mate[node] != node
        result[here] = mate[node]
        here += 1
    return result
