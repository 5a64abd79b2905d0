"""In a room that is wide and low, a neuron's cells spill from its slot into annexes beside it.

An annex is a slot without neurons. The summing lines reach it by the routing channel.
"""

from itertools import pairwise

from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.slot import Slot, WiredCell, depth_nm, empty_slot

Columns = tuple[list[WiredCell], list[WiredCell]]  # of one slot: above, below


def with_annexes(floorplan: Floorplan, count: int, half_nm: int, height_nm: int) -> list[Slot]:
    """A line of at most `count` slots: the shared cells', then the neurons' among their annexes.

    Each cell, the tallest first, takes the nearest slot that has room, or else the lowest.
    """
    shared, slots = floorplan.stacked(half_nm, height_nm), floorplan.slots(half_nm)
    spread = max(len(slots), count - len(shared))
    places = [(2 * k + 1) * spread // (2 * len(slots)) for k in range(len(slots))]
    guests = (x for slot in slots for column in (slot.upper, slot.lower) for x in column[1:])
    if not any(each.drawn.has_capacitors for each in guests):  # plates may then cover the annexes
        mirrored = [-1 - places[0], *places, 2 * spread - 1 - places[-1]]
        slots = floorplan.slots(half_nm, half_nm * min(b - a for a, b in pairwise(mirrored)))

    line: list[Columns] = [(list(slot.upper), []) for slot in shared]
    line += [([], []) for _ in range(spread)]
    waiting = []
    for place, slot in zip(places, slots, strict=True):
        home = len(shared) + place
        for side, column in enumerate((slot.upper, slot.lower)):
            line[home][side].extend(column[:1])
            waiting += [(cell, home, side) for cell in column[1:]]

    def used_nm(index: int) -> int:
        return sum(map(depth_nm, line[index])) + floorplan.rules.well_space_nm

    for cell, home, side in sorted(waiting, key=lambda each: -each[0].drawn.height_nm):
        nearest = sorted(range(len(line)), key=lambda index: (abs(index - home), used_nm(index)))
        roomy = (index for index in nearest if used_nm(index) + cell.drawn.height_nm <= height_nm)
        line[next(roomy, min(nearest, key=used_nm))][side].append(cell)
    # An empty annex keeps its width, since plates may cover it.
    return [floorplan.slot(*each) if any(each) else empty_slot(half_nm) for each in line]
