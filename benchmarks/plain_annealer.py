"""A plain annealer with turns, as a yardstick for the placement search. It shares none of its code.

A move carries one pair some slots along, or turns it; Metropolis's rule accepts it or not.
"""

import time

import numba
import numpy as np
from scipy.sparse import csr_array

from hamvlsi.routing import Placement, Wiring, score

HEATS = 0.01, 0.1, 1.0  # the first temperature of each run, over the start's crossings per pair


def plain_annealer(wiring: Wiring, start: Placement, seconds: float) -> int:
    """The fewest crossings of three runs, which share `seconds` of processor time."""
    first, second = np.r_[wiring.ends, wiring.ends[:, ::-1]].T
    joined = csr_array((np.ones(len(first)), (first, second)), shape=(2 * wiring.pairs,) * 2)
    best = crossings = score(wiring, start).crossings
    for heat in HEATS:
        order, turned = np.array(start.order), np.array(start.turned)
        slot = np.argsort(order)
        walk = np.r_[slot, 2 * wiring.pairs - 1 - slot]  # each terminal's place round the channel
        state = wiring.ends, joined.indptr, joined.indices, order, turned, walk
        _moves(*state, 1.0, 0)  # compiles
        hot, began = max(heat * crossings / wiring.pairs, 1.0), time.process_time()
        while (done := (time.process_time() - began) * len(HEATS) / seconds) < 1:
            _moves(*state, hot * (0.2 / hot) ** done, 2_000)
        best = min(best, score(wiring, Placement.of(order, turned)).crossings)
    return best


@numba.njit
def _cross(a: int, b: int, c: int, d: int) -> int:
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    return ((a < c) & (c < b) & (b < d)) | ((c < a) & (a < d) & (d < b))


@numba.njit
def _moves(ends, starts, others, order, turned, walk, heat, count):  # type: ignore[no-untyped-def]
    pairs = len(order)

    def between(x: int, y: int) -> int:
        total = 0
        for i in range(starts[x], starts[x + 1]):
            for j in range(starts[y], starts[y + 1]):
                total += _cross(walk[x], walk[others[i]], walk[y], walk[others[j]])
        return total

    def exchange(slot: int) -> int:
        """Swap the pairs in two neighbouring slots, a row at a time."""
        u, v = order[slot], order[slot + 1]
        order[slot], order[slot + 1] = v, u
        change = 0
        for row in range(2):
            x, y = u + pairs * (row ^ turned[u]), v + pairs * (row ^ turned[v])
            change -= between(x, y)
            walk[x], walk[y] = walk[y], walk[x]
            change += between(x, y)
        return change

    def of_pair(u: int) -> int:
        total = -between(u, u + pairs)  # which the loops count twice
        for x in (u, u + pairs):
            for i in range(starts[x], starts[x + 1]):
                if others[i] % pairs != u:  # a turn leaves the pair's own wire where it is
                    a, b = walk[x], walk[others[i]]
                    for wire in range(len(ends)):
                        total += _cross(a, b, walk[ends[wire, 0]], walk[ends[wire, 1]])
        return total

    def turn(u: int) -> None:
        turned[u] = not turned[u]
        walk[u], walk[u + pairs] = walk[u + pairs], walk[u]

    for _ in range(count):
        slot, allowed = np.random.randint(pairs), -heat * np.log(np.random.random())
        if np.random.random() < 0.1:
            before = of_pair(order[slot])
            turn(order[slot])
            if of_pair(order[slot]) - before > allowed:
                turn(order[slot])
            continue
        steps = min(int(1 / np.random.random()), 64)
        if np.random.random() < 0.5:
            path = range(slot, min(slot + steps, pairs - 1), 1)
        else:
            path = range(slot - 1, max(slot - 1 - steps, -1), -1)
        change = 0
        for at in path:
            change += exchange(at)
        if change > allowed:
            for back in range(len(path) - 1, -1, -1):
                exchange(path.start + back * path.step)
