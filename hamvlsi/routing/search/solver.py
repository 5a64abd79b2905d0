"""This module places small connected components exactly, and the others by search."""

from functools import lru_cache
from itertools import pairwise
from math import factorial, sqrt

import numpy as np

from hamvlsi.models.system import Ints
from hamvlsi.routing.cost import Cost, score
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.search.classical import classical_orders
from hamvlsi.routing.search.compiled import in_parallel, stream
from hamvlsi.routing.search.exact import MAX_EXACT, best_possible
from hamvlsi.routing.search.graph import Graph, State, pair_graph, part, seams, slots_of
from hamvlsi.routing.search.levels import renumbered
from hamvlsi.routing.search.multilevel import optimise
from hamvlsi.routing.wiring import Wiring

EXACT_ORDERS = 4 * factorial(MAX_EXACT)  # the maximum number of orders that the proofs may cover


class Solver:
    """A solver places one wiring, and holds the classical orders that it must beat."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.graph = wiring, pair_graph(wiring)
        self.orders = classical_orders(self.graph)
        costs = in_parallel(self._cost, [Placement.of(order) for order in self.orders.values()])
        self.baselines = dict(zip(self.orders, costs, strict=True))

    def solve(
        self, objective: str, effort: float, seed: int, turns: bool
    ) -> tuple[Placement, bool]:
        """A placement no worse than any classical order, and whether none can be better."""
        best = min(self.orders, key=lambda name: self.baselines[name].rank(objective))
        nodes, bounds = self._components()
        graph = renumbered(self.graph, nodes)
        states = _solve_small(graph, bounds, objective, turns)
        first = bounds[len(states)]
        proved = first == len(nodes) and self.wiring.is_mirrored()
        if first < len(nodes):
            rest = part(graph, first, len(nodes))
            start = slots_of(nodes)[self.orders[best]] - first
            work = effort * _budget(rest)
            order, spin = optimise(rest, objective, turns, start[start >= 0], work, stream(seed))
            # Pulling components apart never adds a crossing, a slot of wire or a track.
            component = np.searchsorted(bounds, order + first, side="right")
            states.append(State(order[np.argsort(component, kind="stable")], spin))
        order = np.concatenate([at + each.order for at, each in zip(bounds, states, strict=False)])
        spin = np.concatenate([each.spin for each in states])
        placement = Placement.of(nodes[order], spin[slots_of(nodes)] < 0)
        rank = self._cost(placement).rank(objective)
        if self.baselines[best].rank(objective) < rank:
            return Placement.of(self.orders[best]), False
        return placement, bool(proved) or rank[0] == 0

    def _cost(self, placement: Placement) -> Cost:
        return score(self.wiring, placement)

    def _components(self) -> tuple[Ints, Ints]:
        """The nodes, component by component from the smallest, and where each one begins."""
        banded = self.orders["reverse_cuthill_mckee"][::-1].copy()
        sizes = np.diff(seams(renumbered(self.graph, banded)))
        nodes = banded[np.argsort(np.repeat(sizes, sizes), kind="stable")]
        return nodes, np.append(0, np.cumsum(np.sort(sizes)))


@lru_cache(maxsize=1)
def solver_for(wiring: Wiring) -> Solver:
    """Reuse the solver: `route` asks three questions of one wiring, with the same baselines."""
    return Solver(wiring)


def _solve_small(graph: Graph, bounds: Ints, objective: str, turns: bool) -> list[State]:
    """The proved best placement of as many of the first components as can be afforded."""
    keys, distinct, orders = [], {}, 0
    for first, last in pairwise(bounds):
        if last - first > MAX_EXACT:
            break
        component = part(graph, first, last)
        key = tuple(array.tobytes() for array in component)
        if key not in distinct:
            orders += factorial(last - first)
            if orders > EXACT_ORDERS:
                break
            distinct[key] = component
        keys.append(key)
    states = in_parallel(lambda each: best_possible(each, objective, turns), [*distinct.values()])
    solved = dict(zip(distinct, states, strict=True))
    return [solved[key] for key in keys]


def _budget(graph: Graph) -> float:
    """The work at an effort of 1. It grows fast while that is cheap, and then linearly."""
    size = len(graph.mass)
    return min(1.2e5 * size * sqrt(size), 5e8) + 1.2e4 * size + 1e3 * len(graph.other)
