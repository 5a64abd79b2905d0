"""Transistors as arrays of fingers. Gates and diffusions form columns, and current runs across."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from hamvlsi.circuit.schematic import Part
from hamvlsi.drawing.figure import Figure
from hamvlsi.drawing.levels import Span
from hamvlsi.pdk.devices import Device
from hamvlsi.pdk.geometry import Geometry

CONTACT_PITCH_NM = 700  # at nanoamperes, more contacts would only slow the checks
LONG_GATE_NM = 1_000  # a gate this long has room for wider straps on itself and on its source
CURRENT_SOURCE_GATE_NM = 4_000  # a transistor this long is taken to be a current source


class Diode(Device):
    """A diode is a finger drawn without its gate. LVS does not take it for a device."""


class Strap(NamedTuple):
    """A strap is an upright wire on a terminal, which can be lengthened to any horizontal track."""

    net: str
    x: int
    bottom: int
    top: int
    width: int
    on_gate: bool = False


class FingerColumn(NamedTuple):
    part: Part
    rows: int


@dataclass(frozen=True)
class FingerArray:
    """A finger array is columns of fingers, each of which shares a diffusion with the next."""

    rules: Geometry
    device: Device
    columns: tuple[FingerColumn, ...]  # from left to right
    source_first: bool
    left: int = 0

    @property
    def junction_nm(self) -> int:
        return _junction_nm(self.rules, self.device)

    @property
    def pitch_nm(self) -> int:
        return self.device.length_nm + self.junction_nm

    @property
    def width_nm(self) -> int:
        return span_nm(self.rules, self.device, len(self.columns))

    @property
    def top(self) -> int:
        return self._top(max(column.rows for column in self.columns))

    def mirrored(self) -> "FingerArray":
        ends_alike = len(self.columns) % 2 == 0
        return replace(
            self, columns=self.columns[::-1], source_first=self.source_first == ends_alike
        )

    def straps(self) -> list[Strap]:
        """Those of the drains come first, then those of the sources, and then the gates'."""
        rules, long = self.rules, self.device.length_nm >= LONG_GATE_NM
        drains, sources, gates = [], [], []
        for index, (x, rows) in enumerate(self._junctions()):
            drain, _, source, body = self.columns[max(0, index - 1)].part.nets
            ys = rules.diffusion_y_nm, self._top(rows)
            if index % 2 == self.source_first:
                drains.append(Strap(drain, x, *ys, rules.strap_nm))
            elif source == body and self.device.length_nm >= CURRENT_SOURCE_GATE_NM:
                # IR drop here would change the current. At the array's end, it widens inwards.
                inward = (index == 0) - (index == len(self.columns))
                x += inward * (rules.supply_strap_nm - rules.source_strap_nm) // 2
                sources.append(Strap(source, x, *ys, rules.supply_strap_nm))
            else:
                width = rules.source_strap_nm if long else rules.strap_nm
                sources.append(Strap(source, x, *ys, width))
        for column, (left, right) in self._gated():
            strap = gate_strap(rules, column.part.nets[1], rules.middle(left, right))
            gates.append(strap._replace(width=rules.wide_strap_nm) if long else strap)
        return [*drains, *sources, *gates]

    def draw(self, figure: Figure) -> None:
        rules, layers = self.rules, self.rules.layers
        width_nm, gates = self.device.width_nm, self._gates()
        for column, (left, right) in self._gated():
            draw_gate(figure, left, right, self._top(column.rows))
        for row in range(max(column.rows for column in self.columns)):
            top = self._top(row + 1)
            present = zip((column.rows > row for column in self.columns), gates, strict=True)
            for drawn, run in groupby(present, key=lambda each: each[0]):
                if drawn:
                    spans = [span for _, span in run]
                    left, right = spans[0][0] - self.junction_nm, spans[-1][1] + self.junction_nm
                    figure.add(layers.diffusion, left, top - width_nm, right, top)
        inset = rules.strap_nm // 2 + rules.strap_end_nm
        # The model has the resistance of a fully contacted end, which a current source would feel.
        narrow = width_nm < CONTACT_PITCH_NM + inset
        dense = narrow and self.device.length_nm >= CURRENT_SOURCE_GATE_NM
        pitch_nm = rules.cuts[layers.contact].pitch_nm if dense else CONTACT_PITCH_NM
        depths = rules.spread(inset, width_nm - inset, pitch_nm)
        for x, rows in self._junctions():
            for row in range(rows):
                for depth in depths:
                    figure.cut(layers.contact, x, self._top(row + 1) - depth)
        if implant := layers.threshold_implants.get(self.device.kind):
            margin = rules.threshold_enclosure_nm
            left, right = gates[0][0] - margin, gates[-1][1] + margin
            figure.add(implant, left, rules.diffusion_y_nm - margin, right, self.top + margin)

    @property
    def _origin(self) -> int:
        return self.left

    def _top(self, rows: int) -> int:
        height_nm = rows * finger_pitch_nm(self.rules, self.device) - self.rules.diffusion_space_nm
        return self.rules.diffusion_y_nm + height_nm

    def _gates(self) -> list[Span]:
        first, pitch_nm = self._origin + self.junction_nm, self.pitch_nm
        lefts = (first + k * pitch_nm for k in range(len(self.columns)))
        return [(left, left + self.device.length_nm) for left in lefts]

    def _gated(self) -> list[tuple[FingerColumn, Span]]:
        gates = zip(self.columns, self._gates(), strict=True)
        return [] if isinstance(self.device, Diode) else list(gates)

    def _junctions(self) -> list[tuple[int, int]]:
        """The x of each column of sources or drains, and its number of rows."""
        rows = [0, *(column.rows for column in self.columns), 0]
        first = self._origin + self.rules.middle(0, self.junction_nm)
        return [(first + k * self.pitch_nm, max(rows[k : k + 2])) for k in range(len(rows) - 1)]


@dataclass(frozen=True)
class FoldedStack(FingerArray):
    """A folded stack is one column of unit devices in series, with the source at the bottom.

    The straps of its internal nodes lie on either side in turn, and are wide because IR drop would
    lower its current. The drain's strap steps out of their way. The source's, which has further to
    go, steps in over the gate.
    """

    @property
    def width_nm(self) -> int:
        return span_nm(self.rules, self.device, 1) + drain_step_nm(self.rules)

    def mirrored(self) -> "FoldedStack":
        return replace(self, source_first=not self.source_first)

    def straps(self) -> list[Strap]:
        drain, _, source, _ = self.columns[0].part.nets
        ends = zip((drain, source), self._ends(), strict=True)
        steps = (
            Strap(net, self.rules.middle(*xs), *ys, xs[1] - xs[0]) for net, (_, xs, ys) in ends
        )
        return [*steps, super().straps()[-1]]

    def draw(self, figure: Figure) -> None:
        super().draw(figure)
        rules, rows, each = self.rules, self.columns[0].rows, self.device.count
        for node in range(rows // each + 1):
            left, right = self._across(node, rules.stack_node_nm)
            bottom, top = self._rows(max(0, (node - 1) * each), min(rows, (node + 1) * each))
            figure.add(rules.layers.strap, left, bottom, right, top)
        for node, step, (bottom, top) in self._ends():
            xs = (*step, *self._across(node, rules.stack_node_nm))
            figure.add(rules.layers.strap, min(xs), bottom, max(xs), top)

    @property
    def _origin(self) -> int:
        units = self.columns[0].rows // self.device.count
        drain_on_left = units % 2 != self.source_first
        return self.left + drain_step_nm(self.rules) if drain_on_left else self.left

    def _across(self, node: int, offsets: Span) -> Span:
        on_right = (node + 1 + self.source_first) % 2
        x = self._junctions()[on_right][0]
        return (x - offsets[1], x - offsets[0]) if on_right else (x + offsets[0], x + offsets[1])

    def _rows(self, start: int, stop: int) -> Span:
        return self._top(start + 1) - self.device.width_nm, self._top(stop)

    def _ends(self) -> list[tuple[int, Span, Span]]:
        """For the drain and the source: the node's number, and its strap's extent in x and y."""
        rows, each = self.columns[0].rows, self.device.count
        last = rows // each
        return [
            (last, self._across(last, self.rules.stack_drain_nm), self._rows(rows - each, rows)),
            (0, self._across(0, self.rules.stack_source_nm), self._rows(0, each)),
        ]


@dataclass(frozen=True)
class InlineStack(FingerArray):
    """An inline stack is columns in series, drain first. Only its ends' straps carry current."""

    def mirrored(self) -> "InlineStack":
        return self

    def straps(self) -> list[Strap]:
        rules = self.rules
        nets = [self.columns[0].part.nets[0], *(column.part.nets[2] for column in self.columns)]
        straps = [
            Strap(net, x, rules.diffusion_y_nm, self._top(rows), rules.strap_nm)
            for net, (x, rows) in zip(nets, self._junctions(), strict=True)
        ]
        inward = (rules.supply_strap_nm - rules.source_strap_nm) // 2
        for end, step in ((0, inward), (-1, -inward)):
            straps[end] = straps[end]._replace(x=straps[end].x + step, width=rules.supply_strap_nm)
        return [*straps, *super().straps()[-len(self.columns) :]]


def span_nm(rules: Geometry, device: Device, columns: int) -> int:
    return columns * device.length_nm + (columns + 1) * _junction_nm(rules, device)


def _junction_nm(rules: Geometry, device: Device) -> int:
    return max(device.kind.diffusion_nm, rules.gate_pitch_nm - device.length_nm)


def finger_pitch_nm(rules: Geometry, device: Device) -> int:
    """The height that one finger takes in its column."""
    return device.width_nm + rules.diffusion_space_nm


def drain_step_nm(rules: Geometry) -> int:
    """The width that the strap of its drain adds to a folded stack."""
    return rules.stack_node_nm[0] - rules.stack_drain_nm[0]


def gate_strap(rules: Geometry, net: str, x: int) -> Strap:
    y, end = rules.gate_contact_y_nm, rules.strap_nm // 2 + rules.strap_end_nm
    return Strap(net, x, y - end, y + end, rules.strap_nm, on_gate=True)


def draw_gate(figure: Figure, left: int, right: int, diffusion_top: int) -> None:
    """Draws a column of poly with a contact at its foot."""
    rules, layers = figure.rules, figure.rules.layers
    x, y = rules.middle(left, right), rules.gate_contact_y_nm
    width, height = rules.gate_pad_nm
    figure.add(layers.poly, left, y - height // 2, right, diffusion_top + rules.gate_overhang_nm)
    if right - left < width:
        figure.across(layers.poly, x - width // 2, x + width // 2, y, height)
    figure.cut(layers.contact, x, y)


def single(rules: Geometry, part: Part, device: Device, columns: int) -> FingerArray:
    filled = tuple(FingerColumn(part, rows) for rows in _rows(device, columns))
    return FingerArray(rules, device, filled, True)


def folded_stack(rules: Geometry, whole: Part, device: Device, units: int) -> FingerArray:
    return FoldedStack(rules, device, (FingerColumn(whole, units * device.count),), False)


def inline_stack(rules: Geometry, units: Sequence[Part], device: Device) -> FingerArray:
    columns = tuple(FingerColumn(unit, device.count) for unit in units)
    return InlineStack(rules, device, columns, False)


def halves(
    rules: Geometry, left: Part, right: Part, device: Device, columns: int, join: bool
) -> tuple[FingerArray, ...]:
    """A matched pair as mirror images, or as one array if `join` lets them share their source.

    With a source in common they are interdigitated, two fingers round each drain, in the order
    ABBA BAAB, which gives them a common centroid.
    """
    common = left.nets[2] == right.nets[2]
    # A missing finger leaves a gap in its row, which must be a legal one.
    mix = common and columns % 2 == 0 and device.length_nm >= rules.diffusion_space_nm
    rows = _rows(device, columns)
    swaps = [mix and (index // 2).bit_count() % 2 == 1 for index in range(columns)]
    on_left, on_right = (
        tuple(FingerColumn(parts[swap], count) for swap, count in zip(swaps, rows, strict=True))
        for parts in ((left, right), (right, left))
    )
    # A half with an odd number of columns turns a drain to the axis, where the next stage is.
    even = columns % 2 == 0
    if join and common:
        return (FingerArray(rules, device, on_left[::-1] + on_right, even),)
    one, other = (FingerArray(rules, device, half, even) for half in (on_left, on_right))
    return one.mirrored(), other


def _rows(device: Device, columns: int) -> list[int]:
    rows, longer = divmod(device.count, columns)
    return [rows + (index < longer) for index in range(columns)]
