"""This module looks for a symplectic permutation that puts a network's graph on a chip's."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from hamvlsi.models.system import Floats

MAX_STEPS = 20_000  # of the search, which is exponential at worst


def embedding(joined: np.ndarray, pattern: np.ndarray) -> Floats | None:
    """The matrix that takes a network's states to a chip's, if it finds one.

    Both arguments say whether each state is fed by each other. Any q-p pair may go to any of the
    chip's, and may be turned, so that (q, p) stands as (p, -q). The given order is tried first.
    """
    pairs, slots = len(joined) // 2, len(pattern) // 2
    allowed = pattern | np.eye(2 * slots, dtype=bool)  # every neuron has a damping term

    def places(chosen: list[tuple[int, int]]) -> list[int]:
        return [slot + slots * (turn != side) for side in (0, 1) for slot, turn in chosen]

    def search(chosen: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
        yield chosen
        free = sorted(set(range(slots)).difference(slot for slot, _ in chosen))
        states = [k + pairs * side for side in (0, 1) for k in range(len(chosen) + 1)]
        for turn, slot in product((0, 1), free) if len(chosen) < pairs else ():
            there = places(more := [*chosen, (slot, turn)])
            if (allowed[there][:, there] >= joined[states][:, states]).all():
                yield from search(more)

    whole = (each for each in islice(search([]), MAX_STEPS) if len(each) == pairs)
    if (chosen := next(whole, None)) is None:
        return None
    signs = np.r_[[-1 if turn else 1 for _, turn in chosen], np.ones(pairs)]
    return np.eye(2 * slots)[:, places(chosen)] * signs
