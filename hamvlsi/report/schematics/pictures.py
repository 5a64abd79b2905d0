"""A cell's schematic in SVG, for the datasheet and the manual."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from markupsafe import Markup

from hamvlsi.circuit.hints import SUPPLIES
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.pdk.devices import Capacitor, Device, Resistor, Transistor
from hamvlsi.pdk.sizes import CellSizes
from hamvlsi.report.schematics.stages import (
    Placed,
    Point,
    Spacing,
    Stage,
    channel_terminals,
    ends,
    packed,
    stages,
)
from hamvlsi.report.schematics.symbol import PITCH, outline
from hamvlsi.report.svg import LETTER, box, moved, path, svg, text
from hamvlsi.report.words import OHMS, TIMES, si

LEVEL, LANE, HALF = 64, 16, 17  # pixels: from net to net, and half a device
GATE = 26  # from a transistor's channel to the end of its gate's lead
SYMBOLS = {  # each from its upper end
    Transistor: "v6h-13m0 -4v30m0 -4h13v6m-18 -28v22m0 -11h-8",
    Resistor: "v2l6 2.5l-12 5l12 5l-12 5l12 5l-12 5l6 2.5v2",
    Capacitor: "v14m-10 0h20m-20 6h20m-10 0v14",
}
BUBBLE = "M-19 0a2.5 2.5 0 1 0 0 0.1"
JOINT = r"_joint\d+"  # in the name of a net inside a chain of segments or a series stack


class Piece(NamedTuple):
    """A piece is a stage or an inner cell, as it is drawn."""

    size: Point
    parts: list[str]


def schematic(cell: Cell, sizes: CellSizes, max_columns: int) -> list[Markup]:
    """A picture for each piece, so that a page can flow them into any width."""
    title = f"A part of the schematic of the {cell.kind}"
    return [svg(title, *each, "schematic") for each in _pieces(cell, sizes, max_columns)]


def whole_schematic(cell: Cell, sizes: CellSizes, width: int) -> Markup:
    pieces = _pieces(cell, sizes, max_columns=8)
    corners, size = packed([each.size for each in pieces], width)
    parts = (moved(each.parts, *corner) for each, corner in zip(pieces, corners, strict=True))
    return svg(f"The schematic of the {cell.kind}", size, parts, "schematic")


def chains(cell: Cell) -> dict[Part, list[Device]]:
    """The cell's devices, with each chain of segments or series stack as one, and its links."""
    found: list[tuple[Part, list[Device]]] = []
    for part in cell.parts:
        if isinstance(part.of, Cell):
            continue
        first, last = sorted(channel_terminals(part))
        joint = part.nets[first]
        if found and re.search(JOINT, joint) and _continues(found[-1][0], part, last, joint):
            before, links = found.pop()
            nets = (*before.nets[:last], *part.nets[last:])
            found.append((Part(re.sub(JOINT, "", joint), part.of, nets), [*links, part.of]))
        else:
            found.append((part, [part.of]))
    return dict(found)


def value(links: list[Device], sizes: CellSizes) -> str:
    """The typical ohms or farads of a passive chain, or the size of a transistor in um."""
    device, length_nm = links[0], sum(each.length_nm for each in links)
    if isinstance(device, Resistor):
        ohms = (len(links) * sizes.end_ohms + sizes.ohms_per_nm * length_nm) / device.count
        return si(ohms * sizes.shortest_segment.width_nm / device.width_nm, OHMS)
    if isinstance(device, Capacitor):
        plates = device.width_nm / sizes.plate.width_nm * length_nm / sizes.plate.length_nm
        return si(device.count * plates * sizes.plate_farads, "F", 2)
    size = f"{device.width_nm / 1000:g}/{length_nm / 1000:g}"
    return f"{size} {TIMES}{device.count}" if device.count > 1 else size


def _continues(before: Part, part: Part, last: int, joint: str) -> bool:
    alike = type(before.of) is type(part.of) and before.nets[last:][:1] == (joint,)
    return alike and before.nets[1:last] == part.nets[1:last]


def _pieces(cell: Cell, sizes: CellSizes, max_columns: int) -> list[Piece]:
    values = {part: value(links, sizes) for part, links in chains(cell).items()}

    def room(part: Part) -> tuple[float, float]:
        left = 16 + LETTER * max(map(len, ends(part)))
        if isinstance(part.of, Transistor):
            left = max(left, GATE + 14 + LETTER * len(part.nets[1]))
        return left, 22 + LETTER * max(len(part.name), len(values[part]))

    found = stages(replace(cell, parts=tuple(values)), Spacing(LEVEL, LANE, room, max_columns))
    drawn = [Piece(stage.size, [*_stage(stage, values)]) for stage in found]
    return drawn + [_block(part, part.of) for part in cell.parts if isinstance(part.of, Cell)]


def _stage(stage: Stage, values: dict[Part, str]) -> Iterator[str]:
    taps = [end for each in stage.placed for end in each.ends]
    for y, left, right, net in stage.trunks:
        rail = 8 if net in SUPPLIES else 0
        yield path(f"M{left - rail} {y}H{right + rail}", "rail" if rail else "wire")
        yield text(net, left - 4, y - 5, "end net")
        for x in sorted({x for x, at in taps if at == y and left <= x <= right}):
            if not rail and taps.count((x, y)) + (left < x) + (x < right) > 2:
                yield path(f"M{x} {y}h0", "joint")
    for each in stage.placed:
        yield from _device(each, values[each.part])


def _device(placed: Placed, its_value: str) -> Iterator[str]:
    part, (x, y), (dx, dy) = placed.part, placed.centre, placed.facing
    device = part.of
    assert isinstance(device, Device)
    symbol = f"M0 {-HALF}{SYMBOLS[type(device)]}" + BUBBLE * (device.kind.polarity < 0)
    hint = f"{part.name}: {device.kind.name}, on {' '.join(part.nets)}"
    yield moved([path(symbol, "device", hint)], x, y, " rotate(90)" if dx else "")
    for way, (to_x, to_y) in zip((HALF, -HALF), placed.ends, strict=True):
        yield path(f"M{x + way * dx} {y + way * dy}L{to_x} {to_y}", "wire")
    if isinstance(device, Transistor):
        yield text(part.nets[1], x - GATE - 3, y + 4, "end net")
    if dx:
        yield text(part.name, x, y - 10, "middle name") + text(its_value, x, y + 19)
    else:
        yield text(part.name, x + 12, y - 2, "name") + text(its_value, x + 12, y + 12, "start")


def _block(part: Part, cell: Cell) -> Piece:
    """A port that joins the net of its own name has no label, and the supplies are left out."""
    wired = zip(cell.ports, part.nets, strict=True)
    nets = {port: net for port, net in wired if not (port == net and net in SUPPLIES)}
    half, height, pins = outline([*nets])
    room = 12 + LETTER * max((len(net) for port, net in nets.items() if net != port), default=0)
    title = f"{part.name}: {cell.kind}" if part.name != cell.kind else cell.kind
    parts = [path(box(-half, 6, 2 * half, height - 12), "device"), text(title, 0, 0, "middle name")]
    for port, (x, y) in pins.items():
        side, inward, outward = (1, "end", "start") if x > 0 else (-1, "start", "end")
        parts += [path(f"M{side * half} {y}h{6 * side}", "wire")]
        parts += [text(port, side * (half - 4), y + 4, inward + " net" * (nets[port] == port))]
        if nets[port] != port:
            parts += [text(nets[port], side * (half + 9), y + 4, f"{outward} net")]
    middle = max(half + room, LETTER * len(title) // 2)
    return Piece((2 * middle, height + PITCH + 4), [moved(parts, middle, PITCH)])
