"""Which cell goes in which slot, and how the line of slots is folded into placement rows."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from statistics import fmean

from hamvlsi.circuit.hardware import Facing
from hamvlsi.circuit.hints import GROUND, SUPPLIES, LayoutHints
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.drawing.antennas import diode_cell, diode_for
from hamvlsi.drawing.buses import DROP_VOLTS, BusPlanner
from hamvlsi.drawing.cell import DrawnCell, draw_cell, flatten, natural_half_nm
from hamvlsi.drawing.fingers import Diode
from hamvlsi.drawing.levels import paired, twin
from hamvlsi.drawing.slot import Column, Slot, WiredCell, depth_nm, plan_slot
from hamvlsi.pdk.devices import Capacitor, DeviceKind, Transistor
from hamvlsi.pdk.process import Process

SHARED_HALVES_NM = (12_000, 15_000, 18_500, 22_000, 32_500)  # to try, for a slot of shared cells
WIDER_FROM = (2, 8)  # copies, for slots twice and thrice as wide; more gains nothing
ASPECT = 1.5  # the width over the height that folding aims at

Wired = tuple[Cell, tuple[str, ...]]  # with the net at each port

_draw_or_recall = lru_cache(maxsize=512)(draw_cell)  # the floorplans of one chip share most cells


class Floorplan:
    """A floorplan puts each part of the top cell in a neuron's column, or among the shared cells.

    Where every device has `copies`, the slots are wider, unless it is `cramped`. In that case the
    neurons' plates reach over the cells that the hints allow. If it `moves_shared`, the shared
    cells that the hints call movable join the first column. If it has `annexes`, a summing line may
    leave its slot, and is shielded on its way.
    """

    def __init__(
        self,
        top: Cell,
        facing: Sequence[Facing],
        process: Process,
        hints: LayoutHints,
        copies: int = 1,
        *,
        cramped: bool = False,
        moves_shared: bool = False,
        annexes: bool = False,
    ) -> None:
        self.top, self.rules, self.hints, self.copies = top, process.geometry, hints, copies
        self.cells: dict[DrawnCell, Cell] = {}
        self._nfet, self._cramped = process.sizes.gate_nfet.kind, cramped
        self._overhangs = cramped and bool(hints.covered_cells)
        self._draw = cache(_draw_or_recall)
        self._uses = Counter(net for part in top.parts for net in part.nets)
        self._ports = frozenset(top.ports)
        parts = {part.name: _as_cell(part) for part in top.parts}
        columns = {name: [parts.pop(name)] for names in facing for name in names if name}
        claims = [(net, name) for name, [head] in columns.items() for net in self._own_nets(*head)]
        claimed = Counter(net for net, _ in claims)
        owners = {net: name for net, name in claims if claimed[net] == 1}
        self.own_nets = frozenset(owners)
        summing = (net for name in columns for net in _summing_nets(*columns[name][0], hints))
        self.sums = frozenset(summing if annexes else ())  # the nets that may reach an annex
        self._shared: list[Wired] = []
        for cell, nets in parts.values():
            found = {owners[net] for net in self._own_nets(cell, nets) if net in owners}
            if moves_shared and cell.kind in hints.movable_cells:
                found = {facing[0][0]}
            (columns[found.pop()] if len(found) == 1 else self._shared).append((cell, nets))
        shared_ports = [port for port in top.ports if port not in owners]
        self._shared += _port_diodes(top, shared_ports, self._nfet)
        self._shared.sort(key=lambda part: hints.shared_cell_order.get(part[0].kind, 0))
        self._columns = [(columns[above], columns.get(below or "", [])) for above, below in facing]
        for upper, lower in self._columns:
            _face(upper, lower)
            _face(lower, upper)
        if self._overhangs:
            for column in columns.values():
                column[1:] = sorted(column[1:], key=lambda x: x[0].kind not in hints.covered_cells)
        # All the heads get one width, so that their device rows are planned alike.
        heads = {column[0][0] for column in columns.values()}
        half_nm = max((natural_half_nm(head, self.rules, hints) for head in heads), default=0)
        if hints.plates_a_copy:
            plates = (x.count for head in heads for x in head.devices() if isinstance(x, Capacitor))
            self.copies = max(copies, max(plates) // hints.plates_a_copy)
        self._widening = 1 if cramped else 1 + sum(self.copies >= each for each in WIDER_FROM)
        self.min_half_nm = half_nm * self._widening

    @property
    def bus_planner(self) -> BusPlanner:
        drop_volts = DROP_VOLTS
        if self._cramped and not self.hints.ground_sets_weights:
            drop_volts = dict.fromkeys(SUPPLIES, max(DROP_VOLTS.values()))
        return BusPlanner(self.rules, self.hints, self.copies, drop_volts, self.sums)

    def slots(self, half_nm: int, reach_nm: int = 0) -> list[Slot]:
        """The neurons' slots. Their plates may stand `reach_nm` from their axes."""
        column = partial(self._column, half_nm=half_nm, reach_nm=reach_nm)
        return [self.slot(column(upper), column(lower)) for upper, lower in self._columns]

    def divisible_parts(self, slot: int) -> list[str]:
        """The names of those in a slot, the largest first."""
        wired = [each for column in self._columns[slot] for each in column]
        found = [(cell, nets) for cell, nets in wired if cell.kind in self.hints.divisible_cells]
        found.sort(key=lambda each: -len(each[0].parts))
        return [x.name for each in found for x in self.top.parts if (x.of, x.nets) == each]

    def shared_slots(self, height_nm: int) -> list[Slot]:
        """The narrowest slots that hold the shared cells and are no higher than this."""

        def cost(slots: list[Slot]) -> tuple[int, int]:
            tallest_nm = max([height_nm, *(slot.height_nm for slot in slots)])
            return tallest_nm, sum(slot.width_nm for slot in slots)

        return min((self.stacked(half_nm, height_nm) for half_nm in SHARED_HALVES_NM), key=cost)

    def line(self, half_nm: int, place: int, room_nm: tuple[int, int]) -> list[Slot]:
        """All the slots, with those of the shared cells at this place.

        The shared cells that find no room there, and a roaming one from each slot that is too high,
        join whichever slot is then lowest.
        """
        width_nm, height_nm = room_nm
        slots, shared = self.slots(half_nm), self.stacked(self.min_half_nm, height_nm)
        count = max(1, (width_nm - 2 * half_nm * len(slots)) // (2 * self.min_half_nm))
        homeless = [cell for slot in shared[count:] for cell in slot.upper]
        for index, slot in enumerate(slots):
            roaming = [x for x in slot.upper if x.drawn.figure.kind in self.hints.roaming_cells]
            if roaming and slot.height_nm > height_nm:
                homeless.append(roaming[0])
                slots[index] = self.slot([x for x in slot.upper if x != roaming[0]], slot.lower)
        slots[place:place] = shared[:count]
        for cell in sorted(homeless, key=lambda each: -each.drawn.height_nm):
            lowest = min(slots, key=lambda slot: slot.height_nm)
            slots[slots.index(lowest)] = self.slot([*lowest.upper, cell], lowest.lower)
        return slots

    def with_diodes(self, slot: Slot, missing_nm2: Mapping[str, float]) -> Slot:
        """Adds diodes at a column's inner end. Both wires of a differential net get the same."""
        upper, lower = list(slot.upper), list(slot.lower)
        for column in filter(None, (upper, lower)):
            here = (net for each in column for net in each.nets.values())
            for nets in paired(here):
                if area_nm2 := max(missing_nm2.get(net, 0) for net in nets):
                    ports = ("line_p", "line_m") if twin(nets[0]) in nets else ("line",)
                    wired = diode_cell(ports, diode_for(area_nm2, self._nfet)), (*nets, GROUND)
                    column += self._column([wired], min(each.drawn.half_nm for each in column))
                    missing_nm2 = {**missing_nm2, **dict.fromkeys(nets, 0)}
        return replace(slot, upper=upper, lower=lower)

    def stacked(self, half_nm: int, height_nm: int) -> list[Slot]:
        """The shared cells, in slots of this width."""
        stacks: list[list[WiredCell]] = []
        for cell in self._column(self._shared, half_nm, heads=0):
            if not stacks or depth_nm([*stacks[-1], cell]) + self.rules.well_space_nm > height_nm:
                stacks.append([])
            stacks[-1].append(cell)
        return [self.slot(stack, []) for stack in stacks]

    def _column(
        self, parts: Sequence[Wired], half_nm: int, heads: int = 1, reach_nm: int = 0
    ) -> list[WiredCell]:
        """The cells with capacitors come right after any head, out of the routing channel's way."""
        cells, widening = [], self._widening if heads else 1
        for index, (cell, nets) in enumerate(parts):
            overhangs = self._overhangs and index < heads
            sizes = half_nm, widening, overhangs, reach_nm if overhangs else 0
            drawn = self._draw(cell, self.rules, self.hints, *sizes)
            self.cells[drawn] = cell
            wired = dict(zip(cell.ports, nets, strict=True))
            cells.append(WiredCell(drawn, {port: wired[port] for port in drawn.ports}))
        return cells[:heads] + sorted(cells[heads:], key=lambda each: not each.drawn.has_capacitors)

    def slot(self, upper: Column, lower: Column) -> Slot:
        return plan_slot(
            upper, lower, self._uses, self._ports, self._widening, self.rules, self.hints, self.sums
        )

    def _own_nets(self, cell: Cell, nets: Sequence[str]) -> list[str]:
        wired = zip(cell.ports, nets, strict=True)
        return [net for port, net in wired if port.startswith(self.hints.own_ports)]


def _summing_nets(cell: Cell, nets: Sequence[str], hints: LayoutHints) -> list[str]:
    return [nets[cell.ports.index(port)] for port in hints.axial_ports.get(cell.kind, ())]


def _face(column: list[Wired], opposite: Sequence[Wired]) -> None:
    """Moves the cells that the opposite head feeds innermost, nearest to it."""
    fed = {net for _, nets in opposite[:1] for net in nets if twin(net)}
    column[1:] = sorted(column[1:], key=lambda part: not fed.isdisjoint(part[1]))


def _port_diodes(top: Cell, ports: Sequence[str], nfet: DeviceKind) -> list[Wired]:
    """A cell with an antenna diode for each port that meets only gates, if there are any."""

    def has_junction(port: str) -> bool:
        users = Cell(top.kind, (), tuple(part for part in top.parts if port in part.nets))
        transistors = (part for part in flatten(users) if isinstance(part.of, Transistor))
        return port in SUPPLIES or any(port in part.nets[::2] for part in transistors)

    bare = [port for port in ports if not has_junction(port)]
    cell = diode_cell(bare, Diode(nfet, nfet.min_width_nm, int(nfet.length_range_nm[0])))
    return [(cell, cell.ports)] if bare else []


def _as_cell(part: Part) -> Wired:
    if isinstance(part.of, Cell):
        return part.of, part.nets
    nets = tuple(dict.fromkeys(part.nets))
    return Cell("device", nets, (part,)), nets


def folded(line: Sequence[Slot]) -> list[list[Slot]]:
    """Placement rows of equal length, as many as make the chip a little wider than it is high."""
    length_nm = sum(slot.width_nm for slot in line)
    height_nm = fmean(slot.height_nm for slot in line)
    count = max(1, round(math.sqrt(length_nm / height_nm / ASPECT)))

    def filled(width_nm: int) -> list[list[Slot]]:
        rows: list[list[Slot]] = []
        room_nm = 0
        for slot in line:
            if slot.width_nm > room_nm:
                rows.append([])
                room_nm = width_nm
            rows[-1].append(slot)
            room_nm -= slot.width_nm
        return rows

    return filled(bisect_left(range(length_nm), True, key=lambda each: len(filled(each)) <= count))
