"""Finding the smallest tile that holds a chip, and the arrangement in which it does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.cell import draw_cell, natural_half_nm
from hamvlsi.drawing.chip import DrawnChip, PortEdges, draw_rows
from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.regrouping import divided, merged
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.targets.tinytapeout import tile

SIDE_NM = 1_000  # keeps the chip's wells and wires clear of the neighbouring tiles'
WIDENINGS = 3  # how many wider slots are tried
DIODES_NM = 8_000  # the height that antenna diodes may add to a slot


@dataclass(frozen=True)
class TilePlan:
    """A tile plan is a chip's core, drawn for one size of tile, and its room there."""

    size: str
    core: DrawnChip
    room_nm: tuple[int, int]  # inside the margins where its ports fan out

    @property
    def fits(self) -> bool:
        return self.core.width_nm <= self.room_nm[0] and self.core.height_nm <= self.room_nm[1]


def plan_tile(hardware: Hardware, sizes: Sequence[str]) -> TilePlan:
    """The chip in the first of these tiles that holds it, or else at its best in the last."""
    tried = (_plan_in(hardware, size) for size in sizes)
    return next((each for each in tried if each.fits), None) or _plan_in(hardware, sizes[-1])


@lru_cache(maxsize=2 * len(tile.WIDTHS_NM))
def _plan_in(hardware: Hardware, size: str) -> TilePlan:
    room = _Room(hardware, size)
    return TilePlan(size, room.best_core(), (room.width_nm, room.height_nm))


def max_room_nm(size: str) -> tuple[int, int]:
    """No chip has more width and height than this in the tile."""
    return tile.WIDTHS_NM[size] - 2 * SIDE_NM, tile.HEIGHT_NM - 2 * tile.PIN_DEPTH_NM


def min_size_nm(
    neuron: Cell, hints: LayoutHints, slots: int, stacked: int, size: str
) -> tuple[int, int]:
    """The size of a placement row of neurons alone, spread over the tile's whole width."""
    spread_nm = GEOMETRY.snap(max_room_nm(size)[0] // (2 * slots) - SIDE_NM)
    half_nm = max(natural_half_nm(neuron, GEOMETRY, hints), spread_nm)
    return 2 * half_nm * slots, stacked * draw_cell(neuron, GEOMETRY, hints, half_nm).height_nm


def port_edges(hardware: Hardware) -> PortEdges:
    """The edge of the tile at which each port has its pin. The supplies have stripes instead."""
    pins = hardware.pins.items()
    edges: PortEdges = {port: "bottom" for port, pin in pins if pin in tile.ANALOG_PINS}
    return {**edges, **{port: "top" for port, pin in pins if pin in tile.DIGITAL_PINS}}


class _Room:
    """The room is what the tile leaves for the core, inside the margins where its ports fan out."""

    def __init__(self, hardware: Hardware, size: str) -> None:
        self.hardware, self._edges = hardware, port_edges(hardware)
        self.width_nm, height_nm = max_room_nm(size)
        self.height_nm = height_nm - GEOMETRY.bus.pitch_nm * len(self._edges)

    def spare_nm(self, core: DrawnChip) -> int:
        too_wide = core.width_nm > self.width_nm
        return self.width_nm - core.width_nm if too_wide else self.height_nm - core.height_nm

    def cores(self) -> Iterator[DrawnChip]:
        """The layouts to try. Each has one placement row, since two are too high."""
        top, hints = self.hardware.top, self.hardware.layout_hints
        if hints.divisible_cells:
            floorplan = self._floorplan(merged(top, hints))
            for height_nm in self.height_nm, self.height_nm - DIODES_NM:
                yield from self._widening(floorplan, partial(self._levelled, floorplan, height_nm))
            return
        floorplan = self._floorplan(top)
        yield from self._widening(floorplan, partial(self._whole, floorplan))
        if any(part.name in hints.movable_cells for part in top.parts):
            floorplan = self._floorplan(top, moves_shared=True)
            yield from self._widening(floorplan, partial(self._whole, floorplan))

    def _floorplan(self, top: Cell, moves_shared: bool = False) -> Floorplan:
        hardware = self.hardware
        return Floorplan(
            top,
            hardware.facing,
            hardware.process,
            hardware.layout_hints,
            hardware.copies,
            widens=False,
            moves_shared=moves_shared,
            overhangs=bool(hardware.layout_hints.covered_cells),
        )

    def _widening(
        self, floorplan: Floorplan, core: Callable[[int], DrawnChip]
    ) -> Iterator[DrawnChip]:
        """The slots of these cores grow ever wider, and so lower."""
        yield (narrowest := core(floorplan.min_half_nm))
        growth_nm = (self.width_nm - narrowest.width_nm) // (2 * len(self.hardware.facing))
        if growth_nm > 0:
            for step in range(1, WIDENINGS + 1):
                yield core(floorplan.min_half_nm + GEOMETRY.snap(growth_nm * step / WIDENINGS))

    def _whole(self, floorplan: Floorplan, half_nm: int) -> DrawnChip:
        line = floorplan.shared_slots(self.height_nm) + floorplan.slots(half_nm)
        return draw_rows(floorplan, [line], self._edges)

    def _levelled(self, floorplan: Floorplan, height_nm: int, half_nm: int) -> DrawnChip:
        """A slot that is higher than this divides its cells, and the shared cells take the rest."""
        heights_nm = [slot.height_nm for slot in floorplan.slots(half_nm)]
        # The shared cells stand beside the slot that sends most, to keep those wires short.
        tallest, top, hints = heights_nm.index(max(heights_nm)), self.hardware.top, floorplan.hints
        while True:
            over = (slot for slot, each in enumerate(heights_nm) if each > height_nm)
            if not (names := [x for slot in over for x in floorplan.divisible_parts(slot)[:1]]):
                break
            top = divided(top, names, hints)
            floorplan = self._floorplan(merged(top, hints))
            heights_nm = [slot.height_nm for slot in floorplan.slots(half_nm)]
        line = floorplan.line(half_nm, tallest, (self.width_nm, height_nm))
        return draw_rows(floorplan, [line], self._edges)

    def best_core(self) -> DrawnChip:
        """The first core that fits, or else the one that comes nearest."""
        tried = []
        for core in self.cores():
            if self.spare_nm(core) >= 0:
                return core
            tried.append(core)
        return max(tried, key=lambda core: (core.width_nm <= self.width_nm, self.spare_nm(core)))
