"""A chip as a hierarchy of xschem schematics on the PDK's own symbols, and its testbench."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import count

from hamvlsi.circuit.deck import MODELS_FILE, Deck
from hamvlsi.circuit.design import CHIP
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.pdk.devices import Device, DeviceKind, Transistor
from hamvlsi.pdk.xschem import XschemSymbol
from hamvlsi.report.schematics.stages import (
    Placed,
    Point,
    Spacing,
    Stage,
    channel_terminals,
    on_grid,
    packed,
    stages,
)
from hamvlsi.report.schematics.symbol import HEADER, PITCH, outline, xschem_symbol

LETTER = 13  # the width of one in a net's label
BODY_WIRE = 130  # it runs out between the lines of a transistor's attributes
ASPECT = 1.6  # of a sheet: its width over its height
# xschem's own symbols by SPICE's letter. Each has its pins 30 above and below its origin.
SOURCES = {"V": "vsource", "I": "isource", "R": "res", "C": "capa"}
MAX_VALUE_LINES = 8  # a source with a longer table of values stays text
# xschem 3 puts its netlists elsewhere, so it is asked for the models' whole path.
MODELS_FORMAT = f"tcleval(.include '[abs_sym_path ../{MODELS_FILE}]')"


def schematic_files(hardware: Hardware, testbench: Deck) -> dict[str, str]:
    """By name. They must share one folder, since xschem looks for a symbol beside its user."""
    top, name = hardware.top.renamed(hardware.pins), hardware.name
    names, symbol = top.inner_names(name), cache(partial(xschem_symbol, kind="subcircuit"))
    files = {f"{name}_testbench.sch": _testbench(name, top.ports, testbench)}
    for cell, its_name in [*names.items(), (top, name)]:
        files[f"{its_name}.sym"] = symbol(cell.ports)
        files[f"{its_name}.sch"] = _schematic(its_name, cell, names, hardware.process.symbols)
    return files


class XschemSheet:
    """A sheet takes groups of symbols, and lays them out in rows under its title."""

    def __init__(self, title: str) -> None:
        self._lines = [HEADER, f"T {{{title}}} 0 -70 0 0 0.6 0.6 {{}}"]
        self._groups: list[tuple[Point, Callable[[], None]]] = []
        self._origin, self._numbers = (0, 0), count()

    def add(self, size: Point, draw: Callable[[], None]) -> None:
        """`draw` is called later, with the origin at the group's upper left corner."""
        self._groups.append((size, draw))

    def symbol(self, file: str, at: Point, attributes: str, turns: int = 0, flip: int = 0) -> None:
        self._lines.append(f"C {{{file}}} {self._place(at)} {turns} {flip} {{{attributes}}}")

    def label(self, net: str, at: Point, kind: str = "lab_pin", flip: int = 0) -> None:
        """The label's text runs to the left, unless it is flipped."""
        self.symbol(f"devices/{kind}.sym", at, f"name=lab{next(self._numbers)} lab={net}", 0, flip)

    def wire(self, net: str, one: Point, other: Point) -> None:
        if one != other:  # xschem wants the ends in order
            ends = " ".join(map(self._place, sorted([one, other])))
            self._lines.append(f"N {ends} {{lab={net}}}")

    def text(self) -> str:
        sizes = [size for size, _ in self._groups]
        corners, _ = packed(sizes, math.sqrt(1.3 * ASPECT * sum(map(math.prod, sizes))))
        for corner, (_, draw) in zip(corners, self._groups, strict=True):
            self._origin = corner
            draw()
        return "\n".join([*self._lines, ""])

    def _place(self, at: Point) -> str:
        return f"{self._origin[0] + at[0]} {self._origin[1] + at[1]}"


def _schematic(
    name: str, cell: Cell, names: Mapping[Cell, str], symbols: Mapping[DeviceKind, XschemSymbol]
) -> str:
    sheet = XschemSheet(name)

    def ports() -> None:
        for k, port in enumerate(cell.ports, 1):
            sheet.label(port, (0, PITCH * k), "iopin")

    sheet.add((_width(cell.ports) + 3 * PITCH, PITCH * (len(cell.ports) + 2)), ports)
    for stage in stages(cell, Spacing(100, PITCH, _room)):
        sheet.add((stage.size[0], stage.size[1] + PITCH), partial(_stage, sheet, stage, symbols))
    for part in cell.parts:
        if isinstance(part.of, Cell):
            _add_instance(sheet, f"x{part.name}", names[part.of], part.of.ports, part.nets)
    return sheet.text()


def _width(nets: Sequence[str]) -> int:
    return on_grid(LETTER * max(map(len, nets), default=0) + PITCH)


def _room(part: Part) -> tuple[float, float]:
    left = 2 * PITCH + max(_width(part.nets), 8 * len(part.name))
    return left, BODY_WIRE + (_width(part.nets[3:]) if isinstance(part.of, Transistor) else 0)


def _stage(sheet: XschemSheet, stage: Stage, symbols: Mapping[DeviceKind, XschemSymbol]) -> None:
    for y, left, right, net in stage.trunks:
        sheet.wire(net, (left, y), (right, y))
        sheet.label(net, (left, y), "lab_wire")
    for placed in stage.placed:
        assert isinstance(placed.part.of, Device)
        _device(sheet, placed, placed.part.of, symbols[placed.part.of.kind])


def _device(sheet: XschemSheet, placed: Placed, device: Device, symbol: XschemSymbol) -> None:
    part, (x, y), channel = placed.part, placed.centre, channel_terminals(placed.part)
    turns, flip, (dx, dy), offsets = _orientation(symbol.pins, channel, placed.facing)
    values = " ".join(f"{key}={value}" for key, value in symbol.attributes(device).items())
    sheet.symbol(symbol.file, (x + dx, y + dy), f"name={part.name} {values}", turns, flip)
    for terminal, (net, (dx, dy)) in enumerate(zip(part.nets, offsets, strict=True)):
        pin = x + dx, y + dy
        if terminal in channel:
            sheet.wire(net, pin, placed.ends[channel.index(terminal)])
        elif dx or dy:
            sheet.label(net, pin, flip=int(dx > 0))
        else:
            sheet.wire(net, pin, (x + BODY_WIRE, y))
            sheet.label(net, (x + BODY_WIRE, y), flip=1)


@cache
def _orientation(
    pins: tuple[Point, ...], channel: tuple[int, int], facing: Point
) -> tuple[int, int, Point, list[Point]]:
    """The turns and the flip at which the channel's first pin faces this way.

    With them come the places of the symbol's origin and of its pins, from the channel's middle.
    """
    for flip, turns in (0, 0), (1, 2), (0, 1), (0, 3):
        turned = [complex(-x if flip else x, y) * 1j**turns for x, y in [(0, 0), *pins]]
        one, other = (turned[1 + k] for k in channel)
        if (one - other) / abs(one - other) == complex(*facing):
            offsets = (each - (one + other) / 2 for each in turned)
            origin, *places = ((round(each.real), round(each.imag)) for each in offsets)
            return turns, flip, origin, places
    raise ValueError(f"The pins {channel} of the symbol with the pins {pins} are not in line.")


def _add_instance(
    sheet: XschemSheet, name: str, of: str, ports: Sequence[str], nets: Sequence[str]
) -> None:
    half_width, height, pins = outline(ports)
    middle = _width(nets) + PITCH + half_width

    def draw() -> None:
        # Without ./, the library path comes first, and may hold the chip's other symbol.
        sheet.symbol(f"./{of}.sym", (middle, 2 * PITCH), f"name={name}")
        for net, (x, y) in zip(nets, pins.values(), strict=True):
            sheet.label(net, (middle + x, 2 * PITCH + y), flip=int(x > 0))

    sheet.add((2 * middle, height + 4 * PITCH), draw)


def _testbench(name: str, ports: Sequence[str], deck: Deck) -> str:
    """The chip, the sources and the loads are symbols. The rest of the deck stays text."""
    sheet, commands = XschemSheet(f"{name}_testbench"), []
    for line in _statements(deck, name):
        element, *fields = line.split(" ", 3)
        if element.lower() == CHIP:
            _add_instance(sheet, CHIP, name, ports, line.split()[1:-1])
        elif element[0] in SOURCES and line.count("\n") < MAX_VALUE_LINES:
            width = _width([element, *fields[:2]]) + _width([element, *fields[2].splitlines()])
            sheet.add((width, 8 * PITCH), partial(_source, sheet, element, *fields))
        else:
            commands.append(line)
    models = f'format="{MODELS_FORMAT}" value=".include {MODELS_FILE}"'
    for title, values in {"models": models, "commands": f"value={_quoted(commands)}"}.items():
        attributes = f"name={title} only_toplevel=true {values}"
        draw = partial(sheet.symbol, "devices/code.sym", (PITCH, 2 * PITCH), attributes)
        sheet.add((8 * PITCH, 9 * PITCH), draw)
    return sheet.text()


def _statements(deck: Deck, name: str) -> list[str]:
    """The deck's statements, with the chip first, but for its title and the files that it reads."""
    _, *lines = re.split(r"\n(?!\+)", deck.text.strip())
    left_out = f".include {MODELS_FILE}", f".include {name}.spice", ".end"
    kept = (line for line in lines if line not in left_out)
    return sorted(kept, key=lambda line: line.split()[0].lower() != CHIP)


def _source(sheet: XschemSheet, element: str, plus: str, minus: str, value: str) -> None:
    x, y = _width([element, plus, minus]), 3 * PITCH
    attributes = f"name={element} m=1 value={_quoted([value])}"
    sheet.symbol(f"devices/{SOURCES[element[0]]}.sym", (x, y), attributes)
    sheet.label(plus, (x, y - 30))
    sheet.label(minus, (x, y + 30))


def _quoted(lines: Sequence[str]) -> str:
    """A value is read twice: from the file, and then from the list of attributes."""
    value = '"' + re.sub(r'["\\]', r"\\\g<0>", "\n".join(lines)) + '"'
    return re.sub(r"[{}\\]", r"\\\g<0>", value)
