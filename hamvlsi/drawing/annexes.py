"""In a room that is wide and low, a neuron's cells spill from its slot into annexes beside it.

An annex is a slot without neurons. The summing lines reach it by the routing channel.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.slot import Slot, WiredCell, depth_nm, empty_slot

MAX_NODES = 50  # of the search for a packing: a count, unlike a time, gives the same chip anywhere
MAX_GAP = 0.1  # between a packing's wire and the least possible, at which that search ends


def with_annexes(
    floorplan: Floorplan, count: int, halves_nm: tuple[int, int], height_nm: int
) -> list[Slot]:
    """A line of `count` slots: the shared cells', and then the neurons' among their annexes.

    The annexes have the second of the half widths, and the other slots the first.
    """
    own_nm, annex_nm = halves_nm
    shared, slots = floorplan.stacked(own_nm, height_nm), floorplan.slots(own_nm)
    spread = max(len(slots), count - len(shared))
    homes = [len(shared) + (2 * k + 1) * spread // (2 * len(slots)) for k in range(len(slots))]
    annexes = [k >= len(shared) and k not in homes for k in range(len(shared) + spread)]
    if not any(cell.drawn.has_capacitors for *_, cell in _guests(slots)):
        slots = floorplan.slots(own_nm, _reach_nm(halves_nm, annexes[len(shared) :]))

    line = [[list(slot.upper), []] for slot in shared] + [[[], []] for _ in range(spread)]
    for home, slot in zip(homes, slots, strict=True):
        line[home] = [list(slot.upper[:1]), list(slot.lower[:1])]
    guests, widened = _guests(slots), _guests(floorplan.slots(annex_nm))
    # By cell and then by slot: the cell as it would be drawn there.
    cells = [
        [wide if annex else narrow for annex in annexes]
        for (*_, narrow), (*_, wide) in zip(guests, widened, strict=True)
    ]
    heights_nm = np.reshape([x.drawn.height_nm for row in cells for x in row], (-1, len(line)))
    used_nm = np.array([sum(map(depth_nm, each)) for each in line]) + floorplan.rules.well_space_nm
    distances = np.abs(np.subtract.outer([homes[slot] for slot, *_ in guests], range(len(line))))
    places = _packed(heights_nm, height_nm - used_nm, distances)
    for (_, side, _), drawn, place in zip(guests, cells, places, strict=True):
        line[place][side].append(drawn[place])
    # An empty annex keeps its width, since plates may cover it.
    return [floorplan.slot(*each) if any(each) else empty_slot(annex_nm) for each in line]


def _guests(slots: list[Slot]) -> list[tuple[int, int, WiredCell]]:
    """Every cell but the neurons, with the numbers of its slot and of its column there."""
    return [
        (index, side, cell)
        for index, slot in enumerate(slots)
        for side, column in enumerate((slot.upper, slot.lower))
        for cell in column[1:]
    ]


def _reach_nm(halves_nm: tuple[int, int], annexes: list[bool]) -> int:
    """How far every neuron's plates can spread, and neither meet nor leave these slots."""
    edges = np.cumsum([0, *(2 * halves_nm[annex] for annex in annexes)])
    axes = [edges[k] + halves_nm[0] for k, annex in enumerate(annexes) if not annex]
    mirrored = [-axes[0], *axes, 2 * edges[-1] - axes[-1]]
    return int(min(right - left for left, right in pairwise(mirrored))) // 2


def _packed(heights_nm: NDArray, room_nm: NDArray, distances: NDArray) -> NDArray:
    """The slot of each cell. The tallest goes first, to the nearest with room or else the lowest.

    If that leaves a slot too high, a solver looks for a packing with little distance.
    """
    places, left_nm = np.zeros(len(heights_nm), int), room_nm.copy()
    for cell in np.argsort(-heights_nm.min(axis=1), kind="stable"):
        spare_nm = left_nm - heights_nm[cell]
        places[cell] = np.lexsort((-spare_nm, distances[cell], np.maximum(-spare_nm, 0)))[0]
        left_nm[places[cell]] = spare_nm[places[cell]]
    if left_nm.min() >= 0 or heights_nm.min(axis=1).sum() > room_nm.sum():
        return places

    from scipy.optimize import Bounds, LinearConstraint, milp  # it loads slowly

    cells, slots = heights_nm.shape
    once = LinearConstraint(np.kron(np.eye(cells), np.ones(slots)), 1, 1)
    within = LinearConstraint(np.tile(np.eye(slots), cells) * heights_nm.ravel(), ub=room_nm)
    found = milp(
        distances.ravel() ** 2,
        constraints=(once, within),
        integrality=1,
        bounds=Bounds(0, 1),
        options={"node_limit": MAX_NODES, "mip_rel_gap": MAX_GAP},
    )
    return places if found.x is None else found.x.reshape(cells, slots).argmax(axis=1)
