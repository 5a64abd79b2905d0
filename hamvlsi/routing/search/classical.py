"""This module computes the classical orders, which are baselines and seed the search.

SciPy's versions are not used, because they depend on the machine: on how its sort breaks ties, and
on how its BLAS rounds.
"""

from itertools import pairwise

import numpy as np

from hamvlsi.models.system import Floats, Ints
from hamvlsi.routing.search.compiled import Stream, kernel, stream, uniform
from hamvlsi.routing.search.graph import Graph, part, seams, slots_of, sources
from hamvlsi.routing.search.levels import renumbered

SWEEPS = 50  # of the barycentre rule, at most
STEPS = 3_000  # towards a Fiedler vector, at most


def classical_orders(graph: Graph) -> dict[str, Ints]:
    banded = cuthill_mckee(graph)[::-1].copy()
    return {
        "given": np.arange(len(banded)),
        "reverse_cuthill_mckee": banded,
        "spectral": banded[_spectral(renumbered(graph, banded))],
        "barycentre": _barycentre(graph),
    }


def cuthill_mckee(graph: Graph) -> Ints:
    """Order each component breadth first from an outlying node, neighbours by rising degree."""
    degree = np.diff(graph.start)
    by_degree = np.lexsort((degree[graph.other], sources(graph)))
    return _breadth_first(graph.start, graph.other[by_degree], np.argsort(degree, kind="stable"))


@kernel
def _breadth_first(start: Ints, other: Ints, roots: Ints) -> Ints:
    order = np.empty_like(roots)
    seen = np.zeros_like(roots)  # the last walk that reached each node
    placed = 0
    for root in roots:
        if seen[root]:
            continue
        for walk in range(1, 4):  # each starts where the last one ended, far from its start
            order[placed], seen[root] = root, walk
            head, tail = placed, placed + 1
            while head < tail:
                for node in other[start[order[head]] : start[order[head] + 1]]:
                    if seen[node] < walk:
                        order[tail], seen[node] = node, walk
                        tail += 1
                head += 1
            root = order[tail - 1]
        placed = tail
    return order


def _barycentre(graph: Graph) -> Ints:
    """From the given order, sort the nodes by the mean slot of each one and its neighbours."""
    order, nodes, count = np.arange(len(graph.mass)), sources(graph), np.diff(graph.start) + 1
    for _ in range(SWEEPS):
        slot = slots_of(order)
        mean = (slot + np.bincount(nodes, slot[graph.other], len(order))) / count
        previous, order = order, order[np.argsort(mean[order], kind="stable")]
        if np.array_equal(order, previous):
            break
    return order


def _spectral(graph: Graph) -> Ints:
    """Sort each component by its Fiedler vector. The graph is numbered breadth first."""
    order, random = np.arange(len(graph.mass)), stream(0)
    for first, last in pairwise(seams(graph)):
        if last - first > 2:
            vector = _fiedler(part(graph, first, last), random)
            order[first:last] = first + np.argsort(vector, kind="stable")
    return order


@kernel
def _fiedler(graph: Graph, random: Stream) -> Floats:
    """Lower the Laplacian's Rayleigh quotient by conjugate gradients, across the constants."""
    size = len(graph.mass)
    x, d, lx, ld = np.empty(size), np.zeros(size), np.empty(size), np.empty(size)
    for node in range(size):
        # This guess is smooth, yet has a part of every eigenvector.
        x[node] = node + uniform(random)
    _centre(x)
    _laplacian(graph, x, lx)
    norm, previous = _dot(x, x), np.inf
    value = _dot(x, lx) / norm
    residual = np.empty(size)
    for _ in range(STEPS):
        for node in range(size):
            residual[node] = lx[node] - value * x[node]
        slope = _dot(residual, residual)
        if slope < 1e-14 * value * value * norm:
            break
        for node in range(size):
            d[node] = slope / previous * d[node] - residual[node]
        previous = slope
        _centre(d)
        _laplacian(graph, d, ld)
        # The quotient along x + step * d is least at a root of a * step**2 + b * step + c.
        xd, dd, c = _dot(x, d), _dot(d, d), _dot(residual, d) * norm
        stiffness, mixed = _dot(d, ld), c / norm + value * xd
        a, b = stiffness * xd - mixed * dd, (stiffness - value * dd) * norm
        step = -2 * c / (b + np.sqrt(max(b * b - 4 * a * c, 0.0)))
        if not np.isfinite(step):
            break
        for node in range(size):
            x[node] += step * d[node]
            lx[node] += step * ld[node]
        norm = _dot(x, x)
        value = _dot(x, lx) / norm
    return x


@kernel
def _laplacian(graph: Graph, vector: Floats, result: Floats) -> None:
    for node in range(len(vector)):
        total = 0.0
        for edge in range(np.uint64(graph.start[node]), np.uint64(graph.start[node + 1])):
            total += vector[node] - vector[np.uint64(graph.other[edge])]
        result[node] = total


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@kernel
def _centre(vector: Floats) -> None:
    mean = vector.sum() / len(vector)
    for index in range(len(vector)):
        vector[index] -= mean
