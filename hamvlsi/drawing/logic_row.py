"""A logic row is small transistors between two taps: the NMOS below, and the PMOS above.

Its terminals stand in columns, and one strap joins both halves of a column. So a static gate or a
latch needs no vertical track, and the slot's own tracks can pass over it.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from hamvlsi.circuit.hints import GROUND, SUPPLIES
from hamvlsi.circuit.schematic import Part
from hamvlsi.drawing.antennas import MAX_OVERHANG_NM, Exposure
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.fingers import CONTACT_PITCH_NM, draw_gate, gate_strap
from hamvlsi.drawing.row_plan import Plan, side_inset_nm
from hamvlsi.pdk.devices import Device
from hamvlsi.pdk.geometry import Geometry

DIODE_COLUMNS = 2  # a diode's own, and the empty one beside it
USUAL_DIODES = 2  # in a row of a shift register: on both rails of its input
MAX_GATHERED = 6  # about the bits of one row


class Finger(NamedTuple):
    """A finger has its gate in one column, and a junction in the column on either side."""

    device: Device
    nets: tuple[str, str, str]  # from left to right
    column: int = 0

    @property
    def in_nwell(self) -> bool:
        return self.device.kind.polarity < 0

    @property
    def terminals(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.nets, self.column - 1)

    def turned(self) -> "Finger":
        return self._replace(nets=self.nets[::-1], column=-self.column)


Block = Sequence[Finger]  # the transistors of one instance, with its first terminal in column 0


@dataclass(frozen=True, eq=False)
class LogicPlan(Plan):
    """A logic row's plan has every finger in its column. Column 0 is on the axis."""

    rules: Geometry
    half_nm: int
    column_nm: int
    fingers: tuple[Finger, ...]
    diodes: tuple[tuple[int, str], ...]  # the column and the net of each, among the NMOS
    diode_nm2: float  # the area that the most exposed of those nets needs

    @property
    def well(self) -> tuple[bool, str]:
        return False, GROUND

    @cached_property
    def nets(self) -> list[str]:
        return [*SUPPLIES, *self.strap_xs]

    @cached_property
    def strap_xs(self) -> dict[str, list[int]]:
        """The columns of each net but the supplies."""
        xs, terminals = defaultdict(list), {x for each in self.fingers for x in each.terminals}
        for column, net in sorted(terminals.union(self.diodes)):
            if net not in SUPPLIES:
                xs[net].append(column * self.column_nm)
        return dict(xs)

    @property
    def diode_nm(self) -> int:
        """The width of a diode, which has room for one contact."""
        return self.rules.strap_nm + 2 * self.rules.strap_end_nm

    @property
    def diode_height_nm(self) -> int:
        return max(self.diode_nm, -self.rules.snap(-self.diode_nm2 / self.diode_nm))

    @property
    def well_y_nm(self) -> int:
        """The lower edge of its n well."""
        return self._depth_nm(in_nwell=False) + self.rules.well_clearance_nm

    @property
    def min_height_nm(self) -> int:
        return self.well_y_nm + self.rules.well_enclosure_nm + self._depth_nm(in_nwell=True)

    def draw_half(self, figure: Figure, in_nwell: bool, strap_ys: dict[str, int]) -> None:
        """Draws the fingers of one kind over a tap at the foot, with straps to these heights."""
        rules, layers, bottom = self.rules, self.rules.layers, self.rules.diffusion_y_nm
        half, inset = rules.strap_nm // 2, self.diode_nm // 2
        fingers = [each for each in self.fingers if each.in_nwell == in_nwell]
        straps, junctions = set(), set()
        for device, (left, gate, right), column in fingers:
            x, top = column * self.column_nm, bottom + device.width_nm
            edge, on_gate = x - rules.snap(device.length_nm / 2), gate_strap(rules, gate, x)
            draw_gate(figure, edge, edge + device.length_nm, top)
            straps.add((gate, x, on_gate.bottom, on_gate.top))
            low, high = x - self.column_nm, x + self.column_nm
            figure.add(layers.diffusion, low - inset, bottom, high + inset, top)
            junctions |= {(left, low, top), (right, high, top)}
        for column, net in () if in_nwell else self.diodes:
            x, top = column * self.column_nm, bottom + self.diode_height_nm
            figure.add(layers.diffusion, x - inset, bottom, x + inset, top)
            junctions.add((net, x, top))
        for net, x, top in sorted(junctions):
            straps.add((net, x, bottom, top))
            for y in rules.spread(bottom + inset, top - inset, CONTACT_PITCH_NM):
                figure.cut(layers.contact, x, y)
        for net, x, low, high in sorted(straps):
            low, high = min(low, strap_ys[net] - half), max(high, strap_ys[net] + half)
            figure.upright(layers.strap, x, low, high, rules.strap_nm)
        if layers.poly_opening and (xs := [each.column * self.column_nm for each in fingers]):
            gates = Box(min(xs), rules.gate_contact_y_nm, max(xs), rules.gate_contact_y_nm)
            figure.add(layers.poly_opening, *gates.grown(half + rules.poly_opening_enclosure_nm))

    def _depth_nm(self, in_nwell: bool) -> int:
        widths = (each.device.width_nm for each in self.fingers if each.in_nwell == in_nwell)
        diode_nm = self.diode_nm if in_nwell else self.diode_height_nm
        return self.rules.diffusion_y_nm + max([diode_nm, *widths])


def plan_logic(
    rules: Geometry, parts: Sequence[Part], half_nm: int, gathers: bool
) -> list[LogicPlan]:
    """If it `gathers`, the loose transistors of a few instances may join, to share diffusion."""
    runs = range(1, MAX_GATHERED + 1 if gathers else 2)
    return min((_rows(rules, _gathered(parts, run), half_nm) for run in runs), key=len)


def _gathered(parts: Sequence[Part], run: int) -> list[Part]:
    """The same parts, with each `run` groups of loose ones in the place of the first of them."""
    groups = [list(own) for _, own in groupby(parts, key=_instance)]
    loose = [group for group in groups if not _instance(group[0])]
    for index, group in enumerate(loose):
        if index % run:
            loose[index - index % run][:0] = group  # its source is the drain of the one before
            group.clear()
    return [part for group in groups for part in group]


def _instance(part: Part) -> str:
    return part.name.rpartition(".")[0]


def _rows(rules: Geometry, parts: Sequence[Part], half_nm: int) -> list[LogicPlan]:
    """The fewest rows, filled evenly in the parts' order. A shift register snakes down them."""
    if not parts:
        return []
    blocks = [_block(list(_fingers(list(own)))) for _, own in groupby(parts, key=_instance)]
    devices = [each.device for block in blocks for each in block]
    pitches = (each.length_nm + each.kind.diffusion_nm for each in devices)
    column_nm = -rules.snap(-max(rules.gate_pitch_nm, *pitches) / 2)
    edge_nm = side_inset_nm(rules, in_nwell=True) + rules.tap_inset_nm + column_nm
    widths = list(map(_columns, blocks))
    room = max(2 * (half_nm - edge_nm) // column_nm - USUAL_DIODES * DIODE_COLUMNS, *widths)
    count = len(_filled(blocks, room))
    evenly = range(max(math.ceil(sum(widths) / count), *widths), room + 1)
    rows = next(rows for each in evenly if len(rows := _filled(blocks, each)) == count)
    plans = []
    for index, row in enumerate(rows):
        bare = _unprotected(rules, row, 2 * half_nm + MAX_OVERHANG_NM)
        reach = (_columns(row) + DIODE_COLUMNS * len(bare)) // 2 - 1
        start, way = DIODE_COLUMNS * len(bare) - reach, -1 if index % 2 else 1
        fingers = [each._replace(column=start + each.column) for each in row]
        fingers = [each if way > 0 else each.turned() for each in fingers]
        diodes = tuple((way * (DIODE_COLUMNS * k - reach), net) for k, net in enumerate(bare))
        own_nm = max(half_nm, reach * column_nm + edge_nm)
        diode_nm2 = max(bare.values(), default=0)
        plans.append(LogicPlan(rules, own_nm, column_nm, tuple(fingers), diodes, diode_nm2))
    return plans


def _unprotected(rules: Geometry, row: Block, track_nm: int) -> dict[str, float]:
    """The junction area that each net lacks here, for a track of this length."""
    exposure = Exposure()
    exposure.add_devices(Part("", replace(x.device, count=1), (*x.nets, GROUND)) for x in row)
    exposure.wire_nm.update(dict.fromkeys(exposure.gates_nm2, track_nm))
    return dict(exposure.missing_nm2(rules.horizontal_antenna))


def _fingers(parts: Sequence[Part]) -> Iterator[Finger]:
    for part in parts:
        assert isinstance(part.of, Device)
        drain, gate, source, _ = part.nets
        yield from [Finger(part.of, (drain, gate, source))] * part.of.count


def _columns(block: Block) -> int:
    """Its width, with the empty column that parts its diffusion from the next."""
    return max((each.column + 3 for each in block), default=0)


def _filled(blocks: Sequence[Block], room: int) -> list[Block]:
    rows: list[list[Finger]] = [[]]
    for block in blocks:
        if _columns(rows[-1]) + _columns(block) > room:
            rows.append([])
        start = _columns(rows[-1])
        rows[-1] += [each._replace(column=start + each.column) for each in block]
    return list(rows)


def _block(fingers: Sequence[Finger]) -> Block:
    """The NMOS share all the diffusion that they can. A PMOS stands over one with the same nets."""
    placed: list[Finger] = []
    waiting = [each for each in fingers if not each.in_nwell]
    while waiting:
        shared_column = _columns(placed) - 1
        ways = ((each, way) for each in waiting for way in _both_ways(each, shared_column))
        apart = waiting[0], waiting[0]._replace(column=_columns(placed) + 1)
        chosen, way = next((x for x in ways if placed and _fits(x[1], placed)), apart)
        waiting.remove(chosen)
        placed.append(way)
    for each in (each for each in fingers if each.in_nwell):
        columns = range(1, _columns(placed) + 2, 2)
        places = (way for column in columns for way in _both_ways(each, column))
        placed.append(next(way for way in places if _fits(way, placed)))
    return placed


def _both_ways(finger: Finger, column: int) -> list[Finger]:
    return [each._replace(column=column) for each in (finger, finger.turned())]


def _fits(finger: Finger, placed: Sequence[Finger]) -> bool:
    """A column holds one net, or both supplies. Fingers that share a junction are equally wide."""
    own = dict(finger.terminals)
    for other in placed:
        beside = other.in_nwell == finger.in_nwell
        if beside and other.column == finger.column:
            return False
        for column, net in other.terminals:
            if column not in own:
                continue
            if beside and other.device.width_nm != finger.device.width_nm:
                return False
            if own[column] != net and (beside or {own[column], net} != set(SUPPLIES)):
                return False
    return True
