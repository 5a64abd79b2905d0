"""Pairing finds which net of the layout is which net of the netlist.

From the pins outwards, two nets are paired when they alone have a terminal with the same
surroundings. Between equal circuits such a pair is forced. Between unequal ones, the nets beyond a
fault are still paired if another path reaches them. Nothing here is trusted: the comparison checks
every device afterwards.

KLayout's NetlistComparer could take this module's place and still catch every planted fault, but it
names them worse: when both transistors of a differential pair have a wrong size, it leaves their
drains unpaired, and the report is of opens that do not exist. Its default search can also take
many seconds over one short in 700 devices. Building its netlists would take a third of these lines.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from hamvlsi.checks.circuit import FlatCircuit

Hashes = NDArray[np.uint64]
Indices = NDArray[np.intp]


def pair_nets(drawn: FlatCircuit, wanted: FlatCircuit, pins: dict[int, int]) -> dict[int, int]:
    """Maps each drawn net to its wanted net, where one is found, starting from `pins`."""
    graph = _Graph(drawn, wanted)
    pairs: dict[int, int] = {}
    candidates = list(pins.items())
    while True:
        for ours, theirs in candidates:
            if graph.pair(ours, theirs):
                pairs[ours] = theirs
        if not (candidates := graph.candidates()):
            return pairs


class _Graph:
    """The graph is a table of both circuits' terminals. Wanted nets follow the drawn ones."""

    def __init__(self, drawn: FlatCircuit, wanted: FlatCircuit) -> None:
        self.offset = drawn.net_count
        self.paired = np.zeros(drawn.net_count + wanted.net_count, np.uint64)
        roles: dict[tuple[object, ...], int] = {}
        rows = []
        everything = [(e, 0) for e in drawn.elements] + [(e, self.offset) for e in wanted.elements]
        for device, (element, offset) in enumerate(everything):
            sort = (*element.key[:3], element.fingers)
            for name, net in zip(element.terminals, element.nets, strict=True):
                rows.append((device, roles.setdefault((sort, name), len(roles)), net + offset))
        self.device, role, self.net = np.array(rows, np.intp).reshape(-1, 3).T
        self.role = _mix(role.astype(np.uint64))

    def pair(self, ours: int, theirs: int) -> bool:
        free = not (self.paired[ours] or self.paired[theirs + self.offset])
        if free:
            self.paired[ours] = self.paired[theirs + self.offset] = ours + 1
        return free

    def candidates(self) -> list[tuple[int, int]]:
        """Returns new pairs, the likeliest first, looking further afield until it finds some."""
        near = np.isin(self.device, self.device[self.paired[self.net] == 0])
        self.device, self.role, self.net = self.device[near], self.role[near], self.net[near]
        free = self.paired[self.net] == 0
        colours, kinds = self.paired.copy(), -1
        while True:
            own = _mix(self.role + _mix(colours[self.net]))
            around = np.zeros(self.device.max(initial=0) + 1, np.uint64)
            np.add.at(around, self.device, own)
            marks, nets = _mix(own + _mix(around[self.device]))[free], self.net[free]
            if found := self._shared(marks, nets, alone=True):
                return [pair for pair, _ in Counter(found).most_common()]
            kinds, before = len(np.unique(marks)), kinds
            if kinds == before:  # What is left is symmetric, so any one choice will do.
                return self._shared(marks, nets, alone=False)[:1]
            np.add.at(colours, nets, marks)

    def _shared(self, marks: Hashes, nets: Indices, alone: bool) -> list[tuple[int, int]]:
        """Pairs a net of each circuit for each mark they share (on just one net, if `alone`)."""
        sides = []
        for side in (nets < self.offset, nets >= self.offset):
            found, first, group = np.unique(marks[side], return_index=True, return_inverse=True)
            chosen = nets[side][first]
            kept = np.ones(len(found), bool)
            if alone:
                kept[group[nets[side] != chosen[group]]] = False
            sides.append((found[kept], chosen[kept]))
        (our_marks, ours), (their_marks, theirs) = sides
        _, here, there = np.intersect1d(our_marks, their_marks, return_indices=True)
        return list(zip(ours[here].tolist(), (theirs[there] - self.offset).tolist(), strict=True))


def _mix(values: Hashes) -> Hashes:
    """Scrambles the bits, so that a sum of results is a hash of an unordered collection."""
    for _ in range(3):
        values = (values ^ (values >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return values
