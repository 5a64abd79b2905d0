"""A chip inside a tile of fixed size, with its ports brought to the tile's own pins."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hamvlsi.circuit.schematic import Cell
from hamvlsi.errors import InputError
from hamvlsi.layout.chip import Chip, Edges, draw_chip
from hamvlsi.layout.figure import Box, Figure, middle
from hamvlsi.layout.floorplan import Facing
from hamvlsi.pdk import drawing as rules
from hamvlsi.pdk import layers

MARGIN_NM = 1_000  # from the tile's sides, which its neighbours touch
STUB_NM = 340  # the least wire that takes a via
ROW_PITCH_NM = 700


class TilePin(NamedTuple):
    port: str | None  # what it is joined to; several may be tied to one supply
    box: Box  # on met4, at the upper or the lower edge


def draw_tile(
    top: Cell,
    facing: Sequence[Facing],
    size_nm: tuple[int, int],
    pins: Mapping[str, TilePin],
    supplies: Mapping[str, str],
) -> Chip:
    """`supplies` has the outer name of each supply's stripe. Every other port needs a pin."""
    width_nm, height_nm = size_nm
    rows: dict[bool, dict[str, list[Box]]] = {False: defaultdict(list), True: defaultdict(list)}
    for port, box in pins.values():
        if port:
            rows[box.bottom > height_nm // 2][port].append(box)
    edges: Edges = {port: "top" if upper else "bottom" for upper in rows for port in rows[upper]}
    if strays := set(top.ports).difference(edges, supplies):
        raise InputError(f"the tile has no pin for the port {min(strays)}")
    core = draw_chip(top, facing, width_nm - 2 * MARGIN_NM, edges)
    below_nm, above_nm = (len(each) * ROW_PITCH_NM + rules.BUS_NM for each in rows.values())
    if (excess_nm := below_nm + core.height_nm + above_nm - height_nm) > 0:
        raise InputError(
            f"The layout needs {(height_nm + excess_nm) / 1000:g} um of height in a tile of "
            f"{width_nm / 1000:g} x {height_nm / 1000:g} um: {excess_nm / 1000:g} um too much."
        )

    bottom = middle(below_nm, below_nm - excess_nm)
    figure = _moved(core.figure, MARGIN_NM, bottom)
    wires = {port: box.moved(MARGIN_NM, bottom) for port, box in core.pins.items()}
    named = {name: pin.box for name, pin in pins.items()}
    for port, name in supplies.items():
        named[name] = wires[port]._replace(bottom=0, top=height_nm)
    for upper, joined in rows.items():
        outward, edge = (1, bottom + core.height_nm) if upper else (-1, bottom)
        for index, (port, boxes) in enumerate(joined.items(), start=1):
            y = edge + outward * (index * ROW_PITCH_NM - rules.BUS_NM // 2)
            xs = [wires[port].centre[0], *(box.centre[0] for box in boxes)]
            ends = [edge, *(box.centre[1] for box in boxes)]
            end_nm = rules.BUS_END_NM
            figure.across(layers.MET3, min(xs) - end_nm, max(xs) + end_nm, y, rules.BUS_NM)
            widths = [rules.BUS_NM, *(max(STUB_NM, box.right - box.left) for box in boxes)]
            for x, end, width in zip(xs, ends, widths, strict=True):
                reach = rules.BUS_NM // 2
                figure.upright(layers.MET4, x, min(end, y - reach), max(end, y + reach), width)
                figure.cut(layers.VIA3, x, y)
    for name, box in named.items():
        figure.pin(layers.MET4, name, box)
    figure.add(layers.BOUNDARY, 0, 0, width_nm, height_nm)
    return Chip(top, figure, width_nm, height_nm, named, core.cells)


def _moved(core: Figure, dx: int, dy: int) -> Figure:
    """Without its own pins and outline, which the tile's replace."""
    figure = Figure(core.kind)
    for layer, boxes in core.boxes.items():
        if layer not in (layers.MET4.pin, layers.BOUNDARY):
            figure.boxes[layer] += [Box(*box).moved(dx, dy) for box in boxes]
    figure.instances = [each._replace(x=each.x + dx, y=each.y + dy) for each in core.instances]
    inner = (label for label in core.labels if label[0] != layers.MET4.label)
    figure.labels = [(layer, text, x + dx, y + dy) for layer, text, x, y in inner]
    return figure
