"""Fitting a chip into a given room, as one placement row, by ever stronger measures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.annexes import with_annexes
from hamvlsi.drawing.chip import DrawnChip, PortEdges, draw_rows
from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.regrouping import divided, merged
from hamvlsi.drawing.slot import Slot

WIDENINGS = 3  # how many wider slots are tried
DIODES_NM = 8_000  # the height that antenna diodes may add to a slot

Size = tuple[int, int]  # a width and a height


class Arrangement(NamedTuple):
    """An arrangement is a line of slots that has not been wired yet."""

    floorplan: Floorplan
    line: list[Slot]

    @property
    def size_nm(self) -> Size:
        """Its size with the side buses. The routing channel and the diodes may still add to it."""
        height_nm = max(slot.height_nm for slot in self.line)
        width_nm = sum(slot.width_nm for slot in self.line)
        planner, ports = self.floorplan.bus_planner, self.floorplan.top.ports
        sides = planner.sides([], ports, len(self.line), (width_nm, height_nm))
        return sides.left_nm + width_nm, height_nm


def draw_within(hardware: Hardware, room_nm: Size, edges: PortEdges) -> DrawnChip:
    """The first drawing that fits, or else the one that comes nearest."""

    def excess_nm(size_nm: Size) -> Size:
        return max(0, size_nm[0] - room_nm[0]), max(0, size_nm[1] - room_nm[1])

    tried: list[tuple[Size, Arrangement]] = []
    for hints in filter(None, (hardware.layout_hints, hardware.tight_hints)):
        for each in _Arranger(hardware, hints, *room_nm).arrangements():
            if not any(over_nm := excess_nm(each.size_nm)):
                chip = draw_rows(each.floorplan, [each.line], edges)
                if not any(over_nm := excess_nm((chip.width_nm, chip.height_nm))):
                    return chip
            tried.append((over_nm, each))
    _, nearest = min(tried, key=lambda each: each[0])
    return draw_rows(nearest.floorplan, [nearest.line], edges)


@dataclass(frozen=True)
class _Arranger:
    """The arranger lists the arrangements to try, with the shortest wires first."""

    hardware: Hardware
    hints: LayoutHints
    width_nm: int
    height_nm: int

    def arrangements(self) -> Iterator[Arrangement]:
        top, hints = merged(self.hardware.top, self.hints), self.hints
        floorplan, heights_nm = self._floorplan(top), (self.height_nm, self.height_nm - DIODES_NM)
        if 2 * floorplan.min_half_nm * len(self.hardware.facing) > self.width_nm:
            yield self._whole(floorplan, floorplan.min_half_nm)  # only to show how wide it is
            return
        if hints.divisible_cells:
            for height_nm in heights_nm:
                yield from self._widening(floorplan, partial(self._levelled, floorplan, height_nm))
        else:
            yield from self._widening(floorplan, partial(self._whole, floorplan))
        if any(part.name in hints.movable_cells for part in top.parts):
            floorplan = self._floorplan(top, moves_shared=True)
            yield from self._widening(floorplan, partial(self._whole, floorplan))
        floorplan = self._floorplan(top, annexes=True)
        for height_nm in heights_nm:
            yield from self._annexed(floorplan, height_nm)

    def _floorplan(self, top: Cell, moves_shared: bool = False, annexes: bool = False) -> Floorplan:
        hardware = self.hardware
        return Floorplan(
            top,
            hardware.facing,
            hardware.process,
            self.hints,
            hardware.copies,
            cramped=True,
            moves_shared=moves_shared,
            annexes=annexes,
        )

    def _widening(
        self, floorplan: Floorplan, arranged: Callable[[int], Arrangement]
    ) -> Iterator[Arrangement]:
        """The slots of these grow ever wider, and so lower."""
        yield (narrowest := arranged(floorplan.min_half_nm))
        growth_nm = (self.width_nm - narrowest.size_nm[0]) // (2 * len(self.hardware.facing))
        for step in range(1, WIDENINGS + 1) if growth_nm > 0 else ():
            more_nm = floorplan.rules.snap(growth_nm * step / WIDENINGS)
            yield arranged(floorplan.min_half_nm + more_nm)

    def _whole(self, floorplan: Floorplan, half_nm: int) -> Arrangement:
        line = floorplan.shared_slots(self.height_nm) + floorplan.slots(half_nm)
        return Arrangement(floorplan, line)

    def _levelled(self, floorplan: Floorplan, height_nm: int, half_nm: int) -> Arrangement:
        """A slot that is higher than this divides its cells, and the shared cells take the rest."""
        heights_nm = [slot.height_nm for slot in floorplan.slots(half_nm)]
        # The shared cells stand beside the slot that sends most, to keep those wires short.
        tallest, top = heights_nm.index(max(heights_nm)), self.hardware.top
        while True:
            over = (slot for slot, each in enumerate(heights_nm) if each > height_nm)
            if not (names := [x for slot in over for x in floorplan.divisible_parts(slot)[:1]]):
                break
            top = divided(top, names, self.hints)
            floorplan = self._floorplan(merged(top, self.hints))
            heights_nm = [slot.height_nm for slot in floorplan.slots(half_nm)]
        return Arrangement(floorplan, floorplan.line(half_nm, tallest, (self.width_nm, height_nm)))

    def _annexed(self, floorplan: Floorplan, height_nm: int) -> Iterator[Arrangement]:
        """These have as many slots as the width can hold, and then fewer and wider ones.

        Any spare width is first left over, then shared by all, and then by the annexes alone.
        """
        slots, grid_nm = floorplan.slots(floorplan.min_half_nm), floorplan.rules.grid_nm
        least_nm = max(x.drawn.half_nm for slot in slots for x in (*slot.upper, *slot.lower))
        sides_nm = Arrangement(floorplan, slots).size_nm[0] - sum(x.width_nm for x in slots)
        half_width_nm = (self.width_nm - sides_nm) // 2
        most, own = half_width_nm // least_nm, len(slots) + 1
        for count in range(most, max(own - 1, most - WIDENINGS), -1):
            spare = (half_width_nm - count * least_nm) // grid_nm
            even_nm, annex_nm = (least_nm + spare // x * grid_nm for x in (count, count - own or 1))
            for halves_nm in (least_nm, least_nm), (even_nm, even_nm), (least_nm, annex_nm):
                yield Arrangement(floorplan, with_annexes(floorplan, count, halves_nm, height_nm))
