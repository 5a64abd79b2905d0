"""The whole chip: placement rows that snake up from the lower left, and the wires between them.

Long wires are all on the bus layer, the last to be etched. By then each net has joined its driver,
whose junctions and gates take the charge that would break a small gate alone. Where they are too
small, or a vertical track is too long for its own gates, the slot gets an antenna diode.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Literal, NamedTuple

from hamvlsi.circuit.hardware import Facing
from hamvlsi.circuit.hints import GROUND, POWER, SUPPLIES, LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.antennas import Exposure
from hamvlsi.drawing.buses import PAD_LENGTH_NM, UNDERPASS_NM, BusWire, TrackXs
from hamvlsi.drawing.feedthroughs import Feedthrough, draw_feedthrough, gap_nm, plan_feedthroughs
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.floorplan import Floorplan, folded
from hamvlsi.drawing.slot import (
    AXIAL_CLEARANCE_NM,
    LabelPlace,
    Slot,
    capacitor_depth_nm,
    draw_slot,
    draw_via_stack,
)
from hamvlsi.errors import InputError
from hamvlsi.pdk.process import Process

BARE_HEIGHT_NM = 100_000  # of a chip with no neuron
# A diode makes the wires round it longer, so the chip is wired again until no net needs another.
# One round can protect millimetres of wire on the smallest gate, so a few rounds are enough.
MAX_DIODE_ROUNDS = 32

PortEdges = Mapping[str, Literal["top", "bottom"]]


@dataclass(frozen=True, eq=False)
class DrawnChip:
    """A drawn chip is a top cell's layout, whose origin is its lower left corner."""

    top: Cell
    figure: Figure
    width_nm: int
    height_nm: int
    pins: dict[str, Box]  # on the bus layer, by name
    cells: dict[Figure, Cell]  # what each inner figure draws
    supply_pins: tuple[str, str] = SUPPLIES  # ground, and then power


class PlacementRow(NamedTuple):
    slots: Sequence[Slot]
    axes: Sequence[int]  # the x of each, from the left edge of the slots

    @property
    def track_xs(self) -> TrackXs:
        xs = defaultdict(list)
        for slot, axis in zip(self.slots, self.axes, strict=True):
            for net, track in slot.all_tracks:
                xs[net].append(axis + track.x)
        return xs


def draw_chip(
    top: Cell, facing: Sequence[Facing], process: Process, hints: LayoutHints, copies: int = 1
) -> DrawnChip:
    """Draws a macro that is about square. `facing` names the neurons of each slot."""
    floorplan = Floorplan(top, facing, process, hints, copies)
    slots = floorplan.slots(floorplan.min_half_nm)
    height_nm = median_low([slot.height_nm for slot in slots] or [BARE_HEIGHT_NM])
    return draw_rows(floorplan, folded([*floorplan.shared_slots(height_nm), *slots]), {})


def draw_rows(floorplan: Floorplan, rows: Sequence[Sequence[Slot]], edges: PortEdges) -> DrawnChip:
    """Draws these placement rows, and wires them together.

    A port of one neuron has a pad beside it. The supplies are stripes up the left side, and the
    other ports run beside them to the edge that `edges` names, or else to the nearer one.
    """
    top, rules, layers = floorplan.top, floorplan.rules, floorplan.rules.layers
    for _ in range(MAX_DIODE_ROUNDS):
        wired = _TopCell(floorplan, rows, edges)
        if not (missing := wired.missing_nm2()):
            break
        protected = {slot: floorplan.with_diodes(slot, nets) for slot, nets in missing.items()}
        rows = [[protected.get(slot, slot) for slot in slots] for slots in rows]
    else:
        net = min(net for nets in missing.values() for net in nets)
        raise InputError(
            f"The net {net} still breaks an antenna rule after {MAX_DIODE_ROUNDS} rounds of adding "
            "diodes. A smaller network has shorter wires."
        )
    figure, pins = wired.figure, {port: wired.pins[port] for port in top.ports}
    for port, box in pins.items():
        figure.pin(layers.bus, port, box)
    side_nm = rules.horizontal.width_nm
    for net, (layer, x, y) in wired.labels.items():
        if net not in pins:
            figure.add(layer, *Box.around(x, y, side_nm, side_nm))
            figure.label(layer, net, x, y)
    figure.add(layers.boundary, 0, 0, wired.width_nm, wired.height_nm)
    cells = {drawn.figure: cell for drawn, cell in floorplan.cells.items()}
    return DrawnChip(top, figure, wired.width_nm, wired.height_nm, pins, cells)


def _placed(slots: Sequence[Slot], inner_nm: int, leftwards: bool) -> PlacementRow:
    used, axes = 0, []
    for slot in slots:
        axes.append(inner_nm - used - slot.right_nm if leftwards else used + slot.left_nm)
        used += slot.width_nm
    return PlacementRow(slots, axes)


class _TopCell:
    """The top cell is drawn from the bottom up, one placement row at a time."""

    def __init__(
        self, floorplan: Floorplan, folding: Sequence[Sequence[Slot]], edges: PortEdges
    ) -> None:
        rules, ports = floorplan.rules, floorplan.top.ports
        self._rules, self._planner = rules, floorplan.bus_planner
        self._pads = floorplan.own_nets.intersection(ports).difference(edges)
        self._inner_nm = inner_nm = max(sum(slot.width_nm for slot in slots) for slots in folding)
        size_nm = inner_nm, sum(max(slot.height_nm for slot in slots) for slots in folding)
        rows = [_placed(slots, inner_nm, index % 2 == 1) for index, slots in enumerate(folding)]
        track_xs = [row.track_xs for row in rows]
        free_xs = [
            [axis + x for slot, axis in zip(*row, strict=True) for x in slot.feedthrough_xs(rules)]
            for row in rows
        ]
        upwards = plan_feedthroughs(rules, track_xs, free_xs, ports, inner_nm)
        fed_through = {each.net for leaving in upwards for each in leaving}
        others = [{net: row[net] for net in row if net not in fed_through} for row in track_xs]
        side_ports = [port for port in ports if port not in self._pads]
        self._sides = self._planner.sides(others, side_ports, sum(map(len, folding)), size_nm)

        self.figure = Figure("top", rules)
        self.width_nm, self.height_nm = self._sides.left_nm + inner_nm + self._sides.right_nm, 0
        self.pins: dict[str, Box] = {}
        self.labels: dict[str, LabelPlace] = {}
        self._crossings: dict[tuple[str, BusWire], list[int]] = defaultdict(list)
        self._buses: dict[str, BusWire] = {}  # of the last row
        self._exposures: dict[Slot, Exposure] = {}  # of the vertical tracks
        self._bus_nm: Counter[str] = Counter()
        self._feedthrough_nm: Counter[str] = Counter()
        for row, arriving, leaving in zip(rows, [[], *upwards], upwards, strict=False):
            self._add_row(row, arriving, leaving)
        self._add_side_buses(side_ports, edges)

    def missing_nm2(self) -> dict[Slot, dict[str, float]]:
        """The junction area that each slot lacks, by net. A whole net's goes in its first slot."""
        rules, missing, whole = self._rules, {}, Exposure(self._feedthrough_nm.copy())
        for slot, exposure in self._exposures.items():
            missing[slot] = dict(exposure.missing_nm2(rules.vertical_antenna))
            whole.add_cell(exposure, {net: net for net in exposure.wire_nm})
        buses = replace(whole, wire_nm=self._bus_nm).missing_nm2(rules.bus_antenna)
        # magic follows a stack of vias up to the bus, and so adds up all of a net's tracks.
        for net, area_nm2 in *buses, *whole.missing_nm2(rules.vertical_antenna):
            first = next(missing[x] for x in missing if net in x.tracks or net in missing[x])
            first[net] = max(area_nm2, first.get(net, 0))
        return {slot: nets for slot, nets in missing.items() if nets}

    def _add_row(
        self, row: PlacementRow, arriving: Sequence[Feedthrough], leaving: Sequence[Feedthrough]
    ) -> None:
        rules, origin, sides = self._rules, self._sides.left_nm, self._sides.wires
        through_xs = {way.net: way.upper_x for way in arriving}
        through_xs |= {way.net: way.lower_x for way in leaving}
        spans = {}
        for net, xs in row.track_xs.items():
            ends = [*xs, *map(self._underpass_x, sides.get(net, ()))]
            if net in through_xs:
                ends.append(through_xs[net])
            if net in self._pads:  # a pad points to its slot's axis, where there is always room
                _, axis = min((abs(axis - ends[0]), axis) for axis in row.axes)
                ends.append(ends[0] + (PAD_LENGTH_NM if ends[0] < axis else -PAD_LENGTH_NM))
            if len(ends) > 1:
                spans[net] = min(ends), max(ends)
        buses, channel_nm = self._planner.channel(spans, len(row.slots), self._pads)

        # The channel passes over the cells that have no capacitors.
        below = max(capacitor_depth_nm(slot.lower) for slot in row.slots) + rules.bus.pitch_nm
        above = max(capacitor_depth_nm(slot.upper) for slot in row.slots) + rules.bus.pitch_nm
        height_nm = max(below + channel_nm + above, *(slot.height_nm for slot in row.slots))
        bottom = self.height_nm + gap_nm(rules, arriving) if self.height_nm else 0
        floor = bottom + rules.middle(below, height_nm - above - channel_nm)
        buses = {net: BusWire(floor + at, width) for net, (at, width) in buses.items()}
        for way in arriving:
            ys = self._buses[way.net].at, buses[way.net].at
            draw_feedthrough(self.figure, way, (origin, self.height_nm), *ys)
            self._feedthrough_nm[way.net] += ys[1] - ys[0]
        for net, x in through_xs.items():
            draw_via_stack(self.figure, origin + x, rules.vertical.width_nm, buses[net])
        top = bottom + height_nm
        self.height_nm, self._buses = top, buses

        for slot, axis in zip(row.slots, row.axes, strict=True):
            x = origin + axis
            labels, self._exposures[slot] = draw_slot(self.figure, slot, x, bottom, top, buses)
            self.labels.update((net, at) for net, at in labels.items() if net not in self.labels)
            if slot.axial_nets:
                self._add_shield(x, buses[GROUND], buses[POWER])
        for net, bus in buses.items():
            low, high = (origin + x for x in spans[net])
            end = UNDERPASS_NM // 2 if net in SUPPLIES else rules.bus.end_nm
            box = Box(low - end, bus.at - bus.width // 2, high + end, bus.at + bus.width // 2)
            self._add_bus(net, box, net in self._pads)
            if net in SUPPLIES:  # nothing crosses under these buses, so that layer doubles them
                self.figure.add(rules.layers.underpass, *box)
            for side in sides.get(net, ()):
                self._add_underpass(bus, side, end)
                self._crossings[net, side] += [bus.at - bus.width, bus.at + bus.width]

    def _add_side_buses(self, ports: Collection[str], edges: PortEdges) -> None:
        usual, _, end = self._rules.bus
        for net, wires in self._sides.wires.items():
            for side in wires:
                ys = self._crossings[net, side] or [2 * end]
                low, high = max(0, min(ys)), min(self.height_nm, max(ys))
                if net in SUPPLIES:
                    low, high = 0, self.height_nm
                elif net in ports:
                    nearer = "bottom" if low + high <= self.height_nm else "top"
                    upward = edges.get(net, nearer) == "top"
                    low, high = (low - usual, self.height_nm) if upward else (0, high)
                x = self._sides.left_nm + side.at
                box = Box(x - side.width // 2, low, x + side.width // 2, high)
                self._add_bus(net, box, net in ports)

    def _add_shield(self, x: int, ground: BusWire, power: BusWire) -> None:
        """Lays ground under the logic lines where they cross the summing lines and the cascodes."""
        half = AXIAL_CLEARANCE_NM - self._rules.bus.pitch_nm
        top = power.at - power.width // 2 - self._rules.bus_space_nm
        self.figure.add(self._rules.layers.underpass, x - half, ground.at, x + half, top)

    def _add_bus(self, net: str, box: Box, port: bool) -> None:
        self._bus_nm[net] += box.right - box.left + box.top - box.bottom
        if port and net not in self.pins:
            self.pins[net] = box
        else:
            self.figure.add(self._rules.layers.bus, *box)

    def _underpass_x(self, side: BusWire) -> int:
        return -UNDERPASS_NM // 2 if side.at < 0 else self._inner_nm + UNDERPASS_NM // 2

    def _add_underpass(self, bus: BusWire, side: BusWire, end: int) -> None:
        """Joins a channel's bus to a side bus, under the side buses between them."""
        rules, via = self._rules, self._rules.layers.via_to_bus
        down, up = (self._sides.left_nm + each for each in (self._underpass_x(side), side.at))
        reach = max(side.width // 2, rules.bus.end_nm)
        left, right = (up - reach, down + end) if up < down else (down - end, up + reach)
        self.figure.across(rules.layers.underpass, left, right, *bus)
        self.figure.cuts(via, down, bus.at, 2 * end - rules.via_slack_nm, bus.width, max_count=16)
        self.figure.cuts(via, up, bus.at, side.width, bus.width, max_count=8)
