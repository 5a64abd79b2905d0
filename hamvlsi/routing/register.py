"""This module counts the wires that a register of trims adds, and lets them break ties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from hamvlsi.models.system import Ints
from hamvlsi.routing.cost import Cost, score
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.wiring import Wiring

TrimEnds = tuple[int, int | None]  # its target and its source; an offset's trim has no source
MAX_REVERSED = 4  # slots, in one move of the search


@dataclass(frozen=True)
class RegisterCost:
    """A register's cost is the wires that it adds, and what they and the synapses' cost in all."""

    trims: int
    trim_wires: int  # a trim beside a synapse shares that one's wire
    scan_wires: int  # the links of the scan chain from one neuron's trims to the next one's
    whole_chip: Cost


def scan_order(targets: Sequence[int], placement: Placement) -> Ints:
    """The order in which the scan chain visits trims: by their targets' slots, q before p."""
    side, pair = np.divmod(np.array(targets, dtype=int), len(placement.order))
    return np.lexsort((side, placement.slots[pair]))


def register_cost(wiring: Wiring, trims: Sequence[TrimEnds], placement: Placement) -> RegisterCost:
    joined = np.vstack([wiring.ends, *((i, j) for i, j in trims if j is not None)])
    analog, targets = Wiring.between(wiring.pairs, *joined.T), [target for target, _ in trims]
    visited = np.take(targets, scan_order(targets, placement))
    links = Wiring.between(wiring.pairs, visited[:-1], visited[1:]).ends
    whole = score(replace(analog, ends=np.r_[analog.ends, links]), placement)
    return RegisterCost(len(trims), len(analog.ends) - len(wiring.ends), len(links), whole)


def suited_to_register(
    wiring: Wiring, trims: Sequence[TrimEnds], placement: Placement, objective: str
) -> Placement:
    """A placement that costs the synapses just the same, and the whole chip no more.

    Each move reverses a few slots, or all, and may turn their pairs too. It is kept if it gains.
    """
    synapses, pairs = score(wiring, placement), wiring.pairs
    spans = [(k, k + n) for n in range(1, MAX_REVERSED + 1) for k in range(pairs - n + 1)]

    def rank(each: Placement) -> tuple[int, ...]:
        whole = register_cost(wiring, trims, each).whole_chip
        return *whole.rank(objective), whole.wire_length, whole.tracks

    best, before = rank(placement), None
    while best != before:
        before = best
        for (start, stop), turns in product([(0, pairs), *spans], (False, True)):
            moved = _reversed(placement, start, stop, turns)
            if score(wiring, moved) == synapses and (found := rank(moved)) < best:
                placement, best = moved, found
    return placement


def _reversed(placement: Placement, start: int, stop: int, turns: bool) -> Placement:
    order, turned = np.array(placement.order), np.array(placement.turned)
    order[start:stop] = order[start:stop][::-1]
    turned[order[start:stop]] ^= turns
    return Placement.of(order, turned)
