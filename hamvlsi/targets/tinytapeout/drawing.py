"""The chip inside a Tiny Tapeout tile, wired to the template's pins."""

from collections.abc import Callable, Iterator
from functools import partial

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.cell import draw_cell, natural_half_nm
from hamvlsi.drawing.chip import DrawnChip, PortEdges, draw_rows
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.regrouping import divided, merged
from hamvlsi.errors import InputError
from hamvlsi.pdk.sky130 import layers
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.targets.tinytapeout import tile

SIDE_NM = 1_000  # keeps the chip's wells and wires clear of the neighbouring tiles'
WIDENINGS = 3  # how many wider slots are tried
DIODES_NM = 8_000  # the height that antenna diodes may add to a slot
BUS_NM, BUS_PITCH_NM, BUS_END_NM = GEOMETRY.bus
# No chip has more width and height than this in the tile.
MAX_ROOM_NM = tile.WIDTH_NM - 2 * SIDE_NM, tile.HEIGHT_NM - 2 * tile.PIN_DEPTH_NM


def spare_nm(hardware: Hardware) -> int:
    """The height that the tile has left, which is negative if the chip does not fit."""
    room = _Room(hardware)
    return max(map(room.spare_nm, room.cores()))


def min_size_nm(neuron: Cell, hints: LayoutHints, slots: int, stacked: int) -> tuple[int, int]:
    """The size of a placement row of neurons alone, spread over the tile's whole width."""
    spread_nm = GEOMETRY.snap(MAX_ROOM_NM[0] // (2 * slots) - SIDE_NM)
    half_nm = max(natural_half_nm(neuron, GEOMETRY, hints), spread_nm)
    return 2 * half_nm * slots, stacked * draw_cell(neuron, GEOMETRY, hints, half_nm).height_nm


def size_and_room_nm(hardware: Hardware) -> tuple[tuple[int, int], tuple[int, int]]:
    """The width and height of the chip, and those that the tile leaves for it."""
    room = _Room(hardware)
    core = room.best_core()
    return (core.width_nm, core.height_nm), (room.width_nm, room.height_nm)


class _Room:
    """The room is what the tile leaves for the core, inside the margins where its ports fan out."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware, top, names = hardware, hardware.top, hardware.pins
        self.below = [port for port in top.ports if names[port] in tile.ANALOG_PINS]
        self.above = [port for port in top.ports if names[port] in tile.DIGITAL_PINS]
        self.floor_nm = tile.PIN_DEPTH_NM + BUS_PITCH_NM * len(self.below)
        self.width_nm, height_nm = MAX_ROOM_NM
        self.height_nm = height_nm - BUS_PITCH_NM * len(self.below + self.above)
        self._edges: PortEdges = {
            port: "top" if port in self.above else "bottom" for port in self.below + self.above
        }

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


def draw_tile(hardware: Hardware) -> DrawnChip:
    """Each port reaches its pin of the tile by a track of met3 in a margin."""
    top, names, room = hardware.top, hardware.pins, _Room(hardware)
    core, below, above = room.best_core(), room.below, room.above
    if room.spare_nm(core) < 0:
        raise InputError(f"The network does not fit Tiny Tapeout's {tile.TILES} tile.")
    dx, dy = SIDE_NM, room.floor_nm + GEOMETRY.snap(room.spare_nm(core) / 2)
    figure, pins = _moved(core, dx, dy), _template()
    stubs = {port: box.moved(dx, dy) for port, box in core.pins.items()}

    first_nm = tile.PIN_DEPTH_NM + BUS_PITCH_NM // 2
    tracks = {port: first_nm + k * BUS_PITCH_NM for k, port in enumerate(below)}
    tracks |= {port: tile.HEIGHT_NM - first_nm - k * BUS_PITCH_NM for k, port in enumerate(above)}
    for port, y in tracks.items():
        ends = (stubs[port].centre(GEOMETRY), pins[names[port]].centre(GEOMETRY))
        for x, end in ends:
            low, high = min(end, y - BUS_NM // 2), max(end, y + BUS_NM // 2)
            figure.upright(layers.MET4, x, low, high, BUS_NM)
            figure.cut(layers.VIA3, x, y)
        left, right = sorted(x for x, _ in ends)
        figure.across(layers.MET3, left - BUS_END_NM, right + BUS_END_NM, y, BUS_NM)

    # The stripes stop short of the rows of pins, and one bar ties the unused outputs to ground.
    bottom_nm, top_nm = tile.PIN_DEPTH_NM + BUS_PITCH_NM, tile.HEIGHT_NM - tile.PIN_DEPTH_NM
    for port in set(top.ports) - set(tracks):
        pins[names[port]] = stubs[port]._replace(bottom=bottom_nm, top=top_nm)
    unused = (pins[name] for name in tile.OUTPUTS if name not in names.values())
    ground, last = pins[tile.GROUND], max(box.right for box in unused)
    figure.add(layers.MET4, ground.right, top_nm - BUS_NM, last, top_nm)

    pins = dict(sorted(pins.items()))
    for name, box in pins.items():
        figure.pin(layers.MET4, name, box)
    figure.add(layers.BOUNDARY, 0, 0, tile.WIDTH_NM, tile.HEIGHT_NM)
    supply_pins = tile.GROUND, tile.POWER
    return DrawnChip(top, figure, tile.WIDTH_NM, tile.HEIGHT_NM, pins, core.cells, supply_pins)


def _moved(core: DrawnChip, dx: int, dy: int) -> Figure:
    """The chip's top cell, without its own outline and pins."""
    figure, source = Figure(core.figure.kind, GEOMETRY), core.figure
    figure.absorb(source, dx, dy)
    del figure.boxes[layers.BOUNDARY], figure.boxes[layers.MET4.pin]
    labels = (label for label in source.labels if label[1] not in core.pins)
    figure.labels += [(layer, net, x + dx, y + dy) for layer, net, x, y in labels]
    figure.instances += [each._replace(x=each.x + dx, y=each.y + dy) for each in source.instances]
    return figure


def _template() -> dict[str, Box]:
    depth_nm = tile.PIN_DEPTH_NM
    rows = (
        (tile.ANALOG_PINS, depth_nm // 2, tile.ANALOG_PIN_NM),
        (tile.DIGITAL_PINS, tile.HEIGHT_NM - depth_nm // 2, tile.DIGITAL_PIN_NM),
    )
    return {
        name: Box.around(x, y, width_nm, depth_nm)
        for places, y, width_nm in rows
        for name, x in places.items()
    }
