"""A cell's schematic, drawn from the very `Cell` that the netlist and the layout are made of.

Devices that carry current from the supply to ground stand in columns, and wires join them. A gate
is joined by its net's name, and so are the other devices and the inner cells, in rows below.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import networkx as nx
from markupsafe import Markup

from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.pdk.devices import Capacitor, Resistor, Transistor
from hamvlsi.report.datasheet.chart import path, text

RAILS = ("vdd", "vss")
LEVEL, LANE, HALF = 96, 13, 17  # pixels. Nets of one level run in lanes of their own.
LETTER, ROW = 8, 1_250
SYMBOLS = {
    Transistor: "v6h-13m0 -4v30m0 -4h13v6m-18 -28v22m0 -11h-8",
    Resistor: "v2l6 2.5l-12 5l12 5l-12 5l12 5l-12 5l6 2.5v2",
    Capacitor: "v14m-10 0h20m-20 6h20m-10 0v14",
    Cell: "h-24v34h48v-34z",
}
BUBBLE = f"m-19 {HALF}a2.5 2.5 0 1 0 0 0.1"


@dataclass(frozen=True)
class Placed:
    """A placed part has its position in a stage, in pixels."""

    part: Part
    x: float
    y: float
    top: float  # where its upper terminal's wire ends
    bottom: float


@dataclass(frozen=True)
class Stage:
    """A stage is devices that share a current path, or else one part joined by net names."""

    placed: list[Placed]
    wires: dict[str, tuple[float, float, float]]  # by net: its height, its left end and its right
    room: tuple[int, int]  # for the labels to the left of a column, and to the right

    @property
    def width(self) -> float:
        return max(each.x for each in self.placed) + sum(self.room)

    @property
    def height(self) -> float:
        return max(each.bottom for each in self.placed) + 50


def schematic(cell: Cell) -> Markup:
    parts, x, y, row_height, width = [], 0.0, 24.0, 0.0, 0.0
    for stage in stages(whole_resistors(cell)):
        lower = stage.height < row_height and not stage.wires
        if x and (lower or x + stage.width > ROW):
            x, y, row_height = 0, y + row_height, 0
        parts += [f'<g transform="translate({x + stage.room[0]} {y})">', *_draw(stage), "</g>"]
        x, row_height = x + stage.width, max(row_height, stage.height)
        width = max(width, x)
    return Markup(
        f'<svg class="schematic" role="img" aria-label="The schematic of the {cell.kind}" '
        f'viewBox="0 0 {width} {y + row_height - 20}" width="{width}">{"".join(parts)}</svg>'
    )


def whole_resistors(cell: Cell) -> Cell:
    """The cell with each resistor's segments as one device, of their total length."""
    parts: list[Part] = []
    for part in cell.parts:
        last = parts[-1] if parts else part
        if isinstance(last.of, Resistor) and isinstance(part.of, Resistor):
            joint = last.nets[1]
            if joint == part.nets[0] and "_joint" in joint:
                device = replace(last.of, length_nm=last.of.length_nm + part.of.length_nm)
                name = re.sub(r"_joint\d+", "", joint)
                parts[-1] = Part(name, device, (last.nets[0], *part.nets[1:]))
                continue
        parts.append(part)
    return replace(cell, parts=tuple(parts))


def stages(cell: Cell) -> list[Stage]:
    groups, conducting = nx.Graph(), list(filter(_conducts, cell.parts))
    # Among transistors, a resistor stands in a column only if it carries their current.
    biased = {net for part in conducting if isinstance(part.of, Transistor) for net in ends(part)}
    for part in (x for x in conducting if not biased or {*ends(x)} <= {*biased, *RAILS}):
        groups.add_edges_from((part, net) for net in ends(part) if net not in RAILS)
    found = []
    for group in nx.connected_components(groups):
        members = [part for part in cell.parts if part in group]
        currents = nx.DiGraph(map(ends, members))
        if len(members) > 1 and nx.is_directed_acyclic_graph(currents):
            found.append(_columns(members, currents))
    wired = {each.part for stage in found for each in stage.placed}
    loose = [part for part in cell.parts if part not in wired]
    return found + [Stage([Placed(part, 0, 30, 6, 54)], {}, _room(loose)) for part in loose]


def ends(part: Part) -> tuple[str, str]:
    """The nets at the top of its symbol and at the bottom."""
    if not isinstance(part.of, Transistor):
        return part.nets[0], part.nets[1]
    drain, _, source, _ = part.nets
    return (drain, source) if part.of.kind.polarity > 0 else (source, drain)


def _room(parts: list[Part]) -> tuple[int, int]:
    net = max(len(net) for part in parts for net in part.nets)
    name = max(len("0.35/37.5 x168"), *(len(part.name) for part in parts))
    return 30 + LETTER * net, 8 + LETTER * name


def _conducts(part: Part) -> bool:
    """Whether the part carries DC current."""
    passive = isinstance(part.of, Cell | Capacitor) or "trim" in part.name
    switched = any("switch" in name for name in (part.name, *ends(part)))
    return not (passive or switched or len(set(ends(part))) == 1)


def _columns(members: list[Part], currents: nx.DiGraph) -> Stage:
    generations = list(nx.topological_generations(currents))
    heights: dict[str, int] = {}
    lowest = 0
    for nets in generations:
        heights |= {net: lowest + LANE * lane for lane, net in enumerate(nets)}
        lowest += LANE * (len(nets) - 1) + LEVEL * 3 // 4
    heights["vss"] = max(heights.values())
    placed, columns, room = [], count(), _room(members)
    open_ends: list[tuple[str, int]] = []  # a column goes on from the net at which it ended
    for part in sorted(members, key=lambda part: [heights[net] for net in ends(part)]):
        top, bottom = ends(part)
        if above := next((each for each in open_ends if each[0] == top), None):
            open_ends.remove(above)
        column = above[1] if above else next(columns)
        open_ends.append((bottom, column))
        y = heights[next(nets for nets in generations if top in nets)[-1]] + LEVEL * 3 // 8
        placed.append(Placed(part, column * sum(room), y, heights[top], heights[bottom]))
    taps = {net: [each.x for each in placed if net in ends(each.part)] for net in currents}
    return Stage(placed, {net: (heights[net], min(xs), max(xs)) for net, xs in taps.items()}, room)


def _draw(stage: Stage) -> Iterator[str]:
    for net, (y, left, right) in stage.wires.items():
        rail = 10 if net in RAILS else 0
        yield path(f"M{left - rail} {y}H{right + rail}", "rail" if rail else "wire")
        yield text(net, left - 5 - rail, y + 4, "end net")
    for each in stage.placed:
        part, x, y, device = each.part, each.x, each.y, each.part.of
        symbol = f"M{x} {y - HALF}{SYMBOLS[type(device)]}"
        if isinstance(device, Transistor):
            if device.kind.polarity < 0:
                symbol += f"M{x} {y - HALF}{BUBBLE}"
            yield text(part.nets[1], x - 29, y + 4, "end net")
        kind = device.kind if isinstance(device, Cell) else device.kind.name
        yield path(symbol, "device", f"{part.name}: {kind}, on {' '.join(part.nets)}")
        if isinstance(device, Cell):
            yield text(part.name, x, y + HALF + 14, "middle name")
            continue
        yield path(f"M{x} {each.top}V{y - HALF}M{x} {y + HALF}V{each.bottom}", "wire")
        size = f"{device.width_nm / 1000:g}/{device.length_nm / 1000:g}"
        if device.count > 1:
            size += f" \N{MULTIPLICATION SIGN}{device.count}"
        yield text(part.name, x + 13, y - 9, "start name") + text(size, x + 13, y + 18, "start")
        for net, at, shift in zip(ends(part), (each.top, each.bottom), (-4, 11), strict=True):
            if not stage.wires:
                yield text(net, x, at + shift, "middle net")
            elif stage.wires[net][1] < stage.wires[net][2]:
                yield path(f"M{x} {at}h0", "joint")
