"""This module finds the proved best placement of a small graph, by branch and bound.

Each partial order carries its cost under every choice of turns at once.
"""

import numpy as np
from numpy.typing import NDArray

from hamvlsi.models.system import Ints
from hamvlsi.routing.search.compiled import kernel
from hamvlsi.routing.search.graph import Graph, State, sources

MAX_EXACT = 10  # q-p pairs in one connected component


def best_possible(graph: Graph, objective: str, turns: bool) -> State:
    """The placement that minimises the objective and, among those, the crossings."""
    size = len(graph.mass)
    weight, bias = np.zeros((2, size, size), dtype=np.int64)  # in wires
    weight[sources(graph), graph.other] = 2 * graph.weight
    bias[sources(graph), graph.other] = 2 * graph.bias
    upright = (graph.mass - weight.sum(axis=1) / 4).astype(np.int64)

    # These tables are indexed by the set of placed nodes, and by the node that comes next.
    placed = np.arange(2**size)[:, None] >> np.arange(size) & 1
    behind = placed @ weight
    cut = (behind * (1 - placed)).sum(axis=1, keepdims=True)
    toll = 8 * upright * (cut - behind)  # for the next node's own wire
    allowed = placed == 0
    if objective != "crossings":
        through = _least_onwards(cut, placed, np.add if objective == "wire_length" else np.maximum)
        least = through.min(axis=1, keepdims=True)
        allowed &= through <= (least if objective == "wire_length" else least[0])
    allowed[placed[:, 0] == 0, 1:2] = False  # an order and its reverse cost the same
    floor = _least_onwards(toll, placed, np.add)
    order, flips = _branch(weight, bias, allowed, toll, floor, turns)
    spin = np.empty(size)
    spin[order] = 1 - 2 * (2 * flips >> np.arange(size) & 1)
    return State(order, spin)


def _least_onwards(step: Ints, placed: Ints, combine: np.ufunc) -> Ints:
    """The minimum cost of completing each set of placed nodes, for each choice of the next node."""
    sets, size = placed.shape
    grown = np.arange(sets)[:, None] | 1 << np.arange(size)
    least = np.zeros(sets, dtype=np.int64)
    for _ in range(size):
        through = np.where(placed, 2**40, combine(step, least[grown]))
        least[:-1] = through[:-1].min(axis=1)
    return through


@kernel
def _branch(
    weight: Ints, bias: Ints, allowed: NDArray[np.bool_], toll: Ints, floor: Ints, turns: bool
) -> tuple[Ints, int]:
    """The best order, and its turns as bits from the second slot on. Costs are 8 to a crossing.

    An edge is charged when its right end is placed, for the edges that are still open then.
    """
    size = len(weight)
    order, best_order = np.full(size, -1), np.arange(size)
    best, best_flips = 2**30, 0
    costs = np.zeros((size + 1, 2 ** (size - 1)), dtype=np.int32)  # by depth, and by turns
    least = np.zeros(size + 1, dtype=np.int64)
    field = np.zeros(2 ** (size - 1), dtype=np.int32)
    pull = np.zeros(size, dtype=np.int64)
    opened = np.zeros((size + 1, size), dtype=np.int64)  # by depth: each slot's open wires
    depth = placed = 0
    while depth >= 0:
        order[depth] += 1
        node = order[depth]
        if node == size:
            order[depth] = -1
            depth -= 1
            placed ^= 1 << order[depth] if depth >= 0 else 0
            continue
        if not allowed[placed, node] or least[depth] + floor[placed, node] >= best:
            continue

        fixed, outside, inside = toll[placed, node], 0, 0
        opened[depth + 1, depth] = weight[node].sum()
        for slot in range(depth):
            wires = weight[node, order[slot]]
            opened[depth + 1, slot] = opened[depth, slot] - wires
            opened[depth + 1, depth] -= wires
            inside += opened[depth + 1, slot]
        for slot in range(depth):
            wires, beside = weight[node, order[slot]], opened[depth + 1, slot]
            inside -= beside
            enclosing = outside + 2 * beside + wires
            fixed += wires * (4 * inside + enclosing)
            pull[slot] = bias[node, order[slot]] * enclosing
            outside += 4 * beside + 2 * wires

        # What the new node's edges add when it is not turned, under each choice for the others.
        field[0], count = pull[:depth].sum(), 1
        for slot in range(1, depth if turns else 0):
            for flips in range(count):
                field[count + flips] = field[flips] - 2 * pull[slot]
            count *= 2
        old, new = costs[depth], costs[depth + 1]
        lowest = np.int32(2**30)
        for flips in range(count):
            gain = -abs(field[flips]) if turns else field[flips]
            lowest = min(lowest, np.int32(old[flips] + fixed + gain))
        if lowest + floor[placed, node] - toll[placed, node] >= best:
            continue
        for flips in range(count):
            new[flips] = old[flips] + fixed + field[flips]
            new[count + flips] = old[flips] + fixed - field[flips]
        if depth == size - 1:
            best, best_flips = int(lowest), int(new[: 2 * count if turns else 1].argmin())
            best_order = order.copy()
        else:
            placed |= 1 << node
            depth += 1
            least[depth] = lowest
    return best_order, best_flips
