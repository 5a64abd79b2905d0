"""The chip inside a Tiny Tapeout tile, wired to the template's pins."""

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.errors import InputError
from hamvlsi.pdk.sky130 import layers
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.targets.tinytapeout import tile
from hamvlsi.targets.tinytapeout.floorplan import SIDE_NM, TilePlan, port_edges

BUS_NM, BUS_PITCH_NM, BUS_END_NM = GEOMETRY.bus


def draw_tile(hardware: Hardware, plan: TilePlan) -> DrawnChip:
    """Each port reaches its pin of the tile by a track of met3 in a margin."""
    if not plan.fits:
        raise InputError(f"The network does not fit Tiny Tapeout's {plan.size} tile.")
    top, names, core, edges = hardware.top, hardware.pins, plan.core, port_edges(hardware)
    below, above = ([port for port in edges if edges[port] == x] for x in ("bottom", "top"))
    width_nm, floor_nm = tile.WIDTHS_NM[plan.size], tile.PIN_DEPTH_NM + BUS_PITCH_NM * len(below)
    dx, dy = SIDE_NM, floor_nm + GEOMETRY.snap((plan.room_nm[1] - core.height_nm) / 2)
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
    figure.add(layers.BOUNDARY, 0, 0, width_nm, tile.HEIGHT_NM)
    supply_pins = tile.GROUND, tile.POWER
    return DrawnChip(top, figure, width_nm, tile.HEIGHT_NM, pins, core.cells, supply_pins)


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
