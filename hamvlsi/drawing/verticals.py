"""Where the vertical tracks run that join the device rows and the capacitors of one cell."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from hamvlsi.circuit.hints import GROUND, POWER, SUPPLIES, LayoutHints
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.drawing.bank import BankPlan
from hamvlsi.drawing.capacitors import inner_edge_nm
from hamvlsi.drawing.levels import paired, twin
from hamvlsi.drawing.row_plan import Plan, RowPlan
from hamvlsi.pdk.devices import Capacitor
from hamvlsi.pdk.geometry import Geometry

Verticals = dict[str, tuple[int, ...]]  # for each net, the x of its vertical tracks


@dataclass(frozen=True)
class VerticalPlanner:
    """The planner gives a cell's nets their places. The two beside the axis are for axial ports."""

    cell: Cell
    parts: Sequence[Part]  # the cell's devices, with those of its inner cells
    rules: Geometry
    hints: LayoutHints

    @property
    def axial_ports(self) -> tuple[str, ...]:
        return self.hints.axial_ports.get(self.cell.kind, ())

    @property
    def _plates(self) -> list[tuple[str, ...]]:
        return [part.nets for part in self.parts if isinstance(part.of, Capacitor)]

    def capacitors_inner_nm(self) -> int:
        """How near the axis a plate may come. Its tracks are innermost, so no other net counts."""
        plated = [net for nets in self._plates for net in nets]
        twins = [net for part in self.parts for net in part.nets if twin(net) in plated]
        xs = self._from_axis([*plated, *twins, POWER, *self.axial_ports], 1, {})
        return inner_edge_nm(self.rules, max((abs(xs[net][0]) for net in plated), default=0))

    def plan(self, rows: Sequence[Plan], widening: int) -> tuple[Verticals, Verticals]:
        """The tracks near the axis, and those of the local nets, which stand at a terminal."""
        uses = Counter(net for row in rows for net in row.nets)
        plated = [net for nets in self._plates for net in nets]
        uses.update([*plated, *plated, *self.axial_ports])
        nets = [net for net, count in uses.items() if count > 1]
        banks = (row for row in rows if isinstance(row, BankPlan))
        sides = {net: side for bank in banks for net, side in bank.sides.items()}
        outermost_nm = max(map(max, self._from_axis(nets, widening, sides).values()), default=0)
        local: Verticals = {}
        for net in nets:
            stem = self.hints.local_nets.get(self.cell.kind, {}).get(net[:-2])
            if not stem or net in plated or net in self.cell.ports:
                continue
            arrays = (array for row in rows if isinstance(row, RowPlan) for array in row.arrays)
            own = (array for array in arrays if array.columns[0].part.name[:-2] == stem)
            xs = (strap.x for array in own for strap in array.straps() if strap.net == net)
            x = max(xs, key=abs, default=0)
            if abs(x) > outermost_nm + 2 * self.rules.vertical.pitch_nm:
                local[net] = (x,)
        return self._from_axis([net for net in nets if net not in local], widening, sides), local

    def _from_axis(self, nets: Sequence[str], widening: int, sides: Mapping[str, int]) -> Verticals:
        """The supplies run on both sides, and power shields the top plates from the bottom ones."""
        kind, axial, pitch = self.cell.kind, self.axial_ports, self.rules.vertical.pitch_nm
        tops = sorted((top for top, _ in self._plates), key=lambda net: net not in self.cell.ports)
        bottoms = [bottom for _, bottom in self._plates if bottom not in SUPPLIES]
        x, spare = pitch // 2, None
        found: Verticals = {net: (at,) for net, at in zip(axial, (-x, x), strict=False)}
        first = [*bottoms, POWER, *tops, GROUND]
        groups = paired(net for net in (*first, *filter(twin, nets)) if net in nets)
        groups += [(GROUND,)] * self.hints.extra_ground_tracks.get(kind, 0) * widening**2
        single = [net for net in nets if net not in first and not twin(net)]
        left, right = ([net for net in single if sides.get(net) == side] for side in (-1, 1))
        groups += zip_longest(left, right, fillvalue="")
        groups += [(net,) for net in single if net not in sides]
        for group in (group for group in groups if group[0] not in axial):
            doubled = group[0] in SUPPLIES or kind in self.hints.mirrored_cells
            if spare and len(group) == 1 and not doubled:
                found[group[0]], spare = (spare,), None
                continue
            x += pitch
            if len(group) == 2:
                found |= {group[0]: (-x,), group[1]: (x,)}
            elif doubled:
                found[group[0]] = (*found.get(group[0], ()), -x, x)
            else:
                found[group[0]], spare = (-x,), x
        return {net: xs for net, xs in found.items() if net in nets}
