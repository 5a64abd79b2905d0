"""The chip inside a Tiny Tapeout tile, wired to the template's pins."""

from collections.abc import Iterator, Mapping, Sequence

from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing import hints
from hamvlsi.drawing.cell import draw_cell, natural_half_nm
from hamvlsi.drawing.chip import Chip, Edges, draw_bands
from hamvlsi.drawing.figure import Box, Figure, snap
from hamvlsi.drawing.floorplan import Facing, Floorplan
from hamvlsi.errors import InputError
from hamvlsi.pdk import layers
from hamvlsi.pdk import tinytapeout as tile
from hamvlsi.pdk.drawing import BUS_END_NM, BUS_NM, BUS_PITCH_NM

SIDE_NM = 1_000  # keeps the chip's wells and wires clear of the neighbouring tiles'
WIDENINGS = 3


def spare_nm(top: Cell, facing: Sequence[Facing], names: Mapping[str, str]) -> int:
    """The height that the tile has left. If the chip does not fit, less than nothing."""
    room = _Room(top, names)
    return max(map(room.spare_nm, room.cores(facing)))


def room_nm() -> tuple[int, int]:
    """The most width and height that any chip has in the tile."""
    return tile.WIDTH_NM - 2 * SIDE_NM, tile.HEIGHT_NM - 2 * tile.PIN_DEPTH_NM


def least_size_nm(neuron: Cell, slots: int, stacked: int) -> tuple[int, int]:
    """Of a band of slots that hold nothing but neurons, spread over the tile's whole width."""
    half_nm = max(natural_half_nm(neuron), snap(room_nm()[0] // (2 * slots) - SIDE_NM))
    return 2 * half_nm * slots, stacked * draw_cell(neuron, half_nm).height_nm


def size_and_room_nm(
    top: Cell, facing: Sequence[Facing], names: Mapping[str, str]
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The width and height of the chip, and those that the tile leaves for it."""
    room = _Room(top, names)
    core = room.best_core(facing)
    return (core.width_nm, core.height_nm), (room.width_nm, room.height_nm)


class _Room:
    """What the tile leaves for the chip, inside the margins where its ports fan out."""

    def __init__(self, top: Cell, names: Mapping[str, str]) -> None:
        self.top = top
        self.below = [port for port in top.ports if names[port] in tile.ANALOG_PINS]
        self.above = [port for port in top.ports if names[port] in tile.DIGITAL_PINS]
        self.floor_nm = tile.PIN_DEPTH_NM + BUS_PITCH_NM * len(self.below)
        self.width_nm, height_nm = room_nm()
        self.height_nm = height_nm - BUS_PITCH_NM * len(self.below + self.above)

    def spare_nm(self, core: Chip) -> int:
        too_wide = core.width_nm > self.width_nm
        return self.width_nm - core.width_nm if too_wide else self.height_nm - core.height_nm

    def cores(self, facing: Sequence[Facing]) -> Iterator[Chip]:
        """One band, since two are too high."""
        yield from self._widening(Floorplan(self.top, facing, widens=False), len(facing))
        if any(part.name in hints.LODGERS for part in self.top.parts):
            yield from self._widening(
                Floorplan(self.top, facing, hints.LODGERS, widens=False), len(facing)
            )

    def _widening(self, floorplan: Floorplan, slots: int) -> Iterator[Chip]:
        """Its slots grow ever wider, and so lower."""
        edges: Edges = {
            port: "top" if port in self.above else "bottom" for port in self.below + self.above
        }
        services = floorplan.service_slots(self.height_nm)

        def core(half_nm: int) -> Chip:
            return draw_bands(self.top, floorplan, [services + floorplan.slots(half_nm)], edges)

        yield (narrowest := core(floorplan.least_half_nm))
        growth_nm = (self.width_nm - narrowest.width_nm) // (2 * slots)
        for step in range(1, WIDENINGS + 1) if growth_nm > 0 else ():
            yield core(floorplan.least_half_nm + snap(growth_nm * step / WIDENINGS))

    def best_core(self, facing: Sequence[Facing]) -> Chip:
        """The first that fits, or else the nearest."""
        tried = []
        for core in self.cores(facing):
            if self.spare_nm(core) >= 0:
                return core
            tried.append(core)
        return max(tried, key=lambda core: (core.width_nm <= self.width_nm, self.spare_nm(core)))


def draw_tile(top: Cell, facing: Sequence[Facing], names: Mapping[str, str]) -> Chip:
    """`names` has the tile's pin for each port. Each reaches it by a track of met3 in a margin."""
    room = _Room(top, names)
    core, below, above = room.best_core(facing), room.below, room.above
    if room.spare_nm(core) < 0:
        raise InputError(f"The network does not fit Tiny Tapeout's {tile.TILES} tile.")
    dx, dy = SIDE_NM, room.floor_nm + snap(room.spare_nm(core) / 2)
    figure, pins = _moved(core, dx, dy), _template()
    stubs = {port: box.moved(dx, dy) for port, box in core.pins.items()}

    first_nm = tile.PIN_DEPTH_NM + BUS_PITCH_NM // 2
    tracks = {port: first_nm + k * BUS_PITCH_NM for k, port in enumerate(below)}
    tracks |= {port: tile.HEIGHT_NM - first_nm - k * BUS_PITCH_NM for k, port in enumerate(above)}
    for port, y in tracks.items():
        ends = (stubs[port].centre, pins[names[port]].centre)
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
    ground, last = pins[tile.GROUND], max(pins[name].right for name in tile.OUTPUTS)
    figure.add(layers.MET4, ground.right, top_nm - BUS_NM, last, top_nm)

    pins = dict(sorted(pins.items()))
    for name, box in pins.items():
        figure.pin(layers.MET4, name, box)
    figure.add(layers.BOUNDARY, 0, 0, tile.WIDTH_NM, tile.HEIGHT_NM)
    return Chip(top, figure, tile.WIDTH_NM, tile.HEIGHT_NM, pins, core.cells)


def _moved(core: Chip, dx: int, dy: int) -> Figure:
    """The chip's top cell, without its own outline and pins."""
    figure, source = Figure(core.figure.kind), core.figure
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
