"""The long wires: a routing channel along each placement row, and side buses between the rows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.circuit.hints import GROUND, POWER, LayoutHints
from hamvlsi.drawing.levels import Span, first_fit, paired
from hamvlsi.pdk.geometry import Geometry

SLOT_AMPS = 15e-6
# The aim for the IR drop along a row, and again along the stripe at the side. Current sources stand
# on ground, so its drop shifts the weights. That of power hardly counts.
DROP_VOLTS = {GROUND: 60e-6, POWER: 1e-3}
# Ground is wide metal, as its shields are: OpenRAM's deck sees a gap where the two kinds join.
MIN_SUPPLY_NM, MAX_SUPPLY_NM = {GROUND: 3_200, POWER: 2_000}, 24_000
UNDERPASS_NM = 1_200  # beside the slots, where a bus drops a layer to pass under the side buses
# A pad takes a via from the metal above, and is long enough for that to miss its neighbour's.
PAD_PITCHES, PAD_LENGTH_NM = 2, 4_000

TrackXs = Mapping[str, Sequence[int]]  # for each net, the x of its vertical tracks in one row


class BusWire(NamedTuple):
    at: int  # its centre line
    width: int


class SideBuses(NamedTuple):
    """The side buses run upright, to the left and the right of all the placement rows."""

    wires: dict[str, list[BusWire]]  # by net, with x = 0 at the left edge of the slots
    left_nm: int  # the width that they take
    right_nm: int


@dataclass(frozen=True)
class BusPlanner:
    """The planner gives each long wire its place and its width."""

    rules: Geometry
    hints: LayoutHints
    copies: int  # of every device, which multiply the supply current
    drop_volts: Mapping[str, float]  # that each supply is sized for
    sums: Collection[str]  # in a channel these run beyond ground, away from every signal

    def channel(
        self, spans: Mapping[str, Span], slots: int, pads: Collection[str]
    ) -> tuple[dict[str, BusWire], int]:
        """The bus of each net, from the channel's lower edge, and the channel's height."""
        low, high = spans.get(GROUND, (0, 0))
        widths_nm = self._supplies_nm(slots, (high - low) / 2)  # the underpass layer doubles them
        clearance_nm = 2 * self.rules.bus.end_nm
        buses: dict[str, BusWire] = {}
        height_nm, step = 0, self.rules.bus_space_nm
        for summing in True, False:
            band = {net: span for net, span in spans.items() if (net in self.sums) == summing}
            wires, band_nm = self._side_by_side(band, widths_nm, clearance_nm, step, pads)
            buses |= {net: BusWire(height_nm + at, width) for net, (at, width) in wires.items()}
            height_nm += band_nm
        return buses, height_nm

    def sides(
        self, rows: Sequence[TrackXs], ports: Sequence[str], slots: int, size_nm: tuple[int, int]
    ) -> SideBuses:
        """Ports go on the left, and other nets on the nearer side of rows that take `size_nm`."""
        inner_nm, height_nm = size_nm
        rows_of: dict[str, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            for net in row:
                rows_of[net].append(index)
        left: dict[str, Span] = dict.fromkeys(ports, (0, len(rows)))
        right: dict[str, Span] = {}
        crossing = (net for net, used in rows_of.items() if len(used) > 1 and net not in ports)
        for nets in paired(crossing):
            xs = [rows[index][nets[0]] for index in rows_of[nets[0]]]
            side = right if sum(inner_nm - max(x) - min(x) for x in xs) < 0 else left
            side.update({net: (rows_of[net][0], rows_of[net][-1]) for net in nets})
        widths_nm = self._supplies_nm(slots / 2, height_nm / 2)  # they are fed at the middle
        buses: dict[str, list[BusWire]] = defaultdict(list)
        taken_nm = []
        for spans, sign, edge in ((left, -1, 0), (right, 1, inner_nm)):
            # Rows count double, so that buses which end in neighbouring rows may share a level.
            doubled = {net: (2 * low, 2 * high) for net, (low, high) in spans.items()}
            wires, width_nm = self._side_by_side(doubled, widths_nm, 0, 1)
            margin_nm = UNDERPASS_NM + self.rules.bus_space_nm if wires else 0
            for net, (at, width) in wires.items():
                buses[net].append(BusWire(edge + sign * (margin_nm + at), width))
            taken_nm.append(margin_nm + width_nm)
        return SideBuses(dict(buses), *taken_nm)

    def _supplies_nm(self, slots: float, length_nm: float) -> dict[str, int]:
        """The widths of wires that feed this many slots, which are evenly spread along them."""
        volt_nm = self.rules.bus_sheet_ohms * length_nm * (self.copies * slots) * SLOT_AMPS / 2
        widths = {net: int(round(volt_nm / volts, -2)) for net, volts in self.drop_volts.items()}
        return {net: min(max(nm, MIN_SUPPLY_NM[net]), MAX_SUPPLY_NM) for net, nm in widths.items()}

    def _side_by_side(
        self,
        spans: Mapping[str, Span],
        widths_nm: Mapping[str, int],
        clearance: int,
        step: int,
        pads: Collection[str] = (),
    ) -> tuple[dict[str, BusWire], int]:
        """Parallel wires, and their whole width. The logic comes first, between the supplies."""
        (usual, pitch, _), space = self.rules.bus, self.rules.bus_space_nm
        wires, edge = {}, 0
        for net in self.hints.shielded_order(spans):
            width = widths_nm.get(net, usual)
            wires[net] = BusWire(edge + width // 2, width)
            edge += width + space
        groups = paired(net for net in spans if net not in wires)
        groups.sort(key=lambda nets: (len(nets), spans[nets[0]]))
        levels = {net: PAD_PITCHES if net in pads else 1 for net in spans}
        claims = {net: [(low, high + clearance)] for net, (low, high) in spans.items()}
        bundles = ([claims[net] for net in nets for _ in range(levels[net])] for nets in groups)
        for nets, level in zip(groups, first_fit(bundles, step), strict=True):
            bottom = edge + level * pitch
            for net in nets:
                width = levels[net] * pitch - space
                wires[net] = BusWire(bottom + width // 2, width)
                bottom += width + space
        return wires, max((at + width // 2 + space for at, width in wires.values()), default=0)
