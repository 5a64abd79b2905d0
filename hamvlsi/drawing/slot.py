"""A slot: two columns of cells that face each other, and the risers of met2 that serve both."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.drawing import hints
from hamvlsi.drawing.antennas import Exposure
from hamvlsi.drawing.cell import DrawnCell
from hamvlsi.drawing.figure import Box, Figure, Instance
from hamvlsi.drawing.levels import paired
from hamvlsi.drawing.shelf import Track, draw_track
from hamvlsi.pdk import drawing as rules
from hamvlsi.pdk import layers

SUPPLY_LANES = 3
SPINE_CLEARANCE_NM = 9000  # risers keep off the summing lines, and off the synapses' pairs
FAR_NM = 20_000  # beyond the cells. A longer track would be an antenna on the smallest gate.
PASS_PITCH_NM = 3 * rules.LANE_PITCH_NM
PASS_INSET_NM = 3_000  # from the cells' edge, so that a plate covers both wires of a pair alike


class Member(NamedTuple):
    drawn: DrawnCell
    nets: dict[str, str]  # by port


class Riser(NamedTuple):
    x: int  # from the axis
    width: int


Column = Sequence[Member]  # from the outside in
Mark = tuple[layers.Layer, int, int]


@dataclass(frozen=True, eq=False)
class Slot:
    upper: Column
    lower: Column
    risers: dict[str, Riser]
    spines: frozenset[str]  # nets that stay in one column, and run down its axis
    quiet: Riser | None  # the ground of a neuron's synapses, apart from its own far larger current
    bridge_nm: int  # from the axis: a track that goes further is cut there, and bridged on met2
    left_nm: int  # from the axis
    right_nm: int

    @property
    def width_nm(self) -> int:
        return self.left_nm + self.right_nm

    @property
    def height_nm(self) -> int:
        gap_nm = max(column[-1].drawn.foot_nm for column in (self.upper, self.lower) if column)
        return depth_nm(self.upper) + gap_nm + depth_nm(self.lower)

    @property
    def members(self) -> list[Member]:
        return [*self.upper, *self.lower]

    @property
    def rising(self) -> list[tuple[str, Riser]]:
        return [*self.risers.items(), *([(hints.GROUND, self.quiet)] if self.quiet else [])]

    @property
    def free_lanes(self) -> list[int]:
        """Where a pair on met2 can pass right through it."""
        taken = [abs(riser.x) + riser.width // 2 for _, riser in self.rising]
        taken += [member.drawn.met2_nm for member in self.members]
        edge_nm = min(member.drawn.half_nm for member in self.members) - PASS_INSET_NM
        xs = range(edge_nm, max(taken) + PASS_PITCH_NM, -PASS_PITCH_NM)
        return [side * x for x in xs for side in (-1, 1)]


def depth_nm(column: Column) -> int:
    return sum(member.drawn.height_nm for member in column)


def plated_depth_nm(column: Column) -> int:
    """How far in from its outer end a column uses met3 and met4, which the channel must avoid."""
    last = max((k for k, member in enumerate(column) if member.drawn.plated), default=-1)
    return depth_nm(column[: last + 1])


def plan_slot(
    upper: Column, lower: Column, uses: Counter[str], ports: Container[str], widening: int
) -> Slot:
    """Differential pairs rise on the left; supplies, single lines and deep pairs on the right."""
    spines = set()
    for column in filter(None, (upper, lower)):
        here = Counter(net for member in column for net in member.nets.values())
        own = (column[0].nets[port] for port in column[0].drawn.spine)
        spines |= {net for net in own if here[net] == uses[net] and net not in ports}
    members = [*upper, *lower]
    nets = [
        net
        for member in members
        for net in member.nets.values()
        if net not in spines and (uses[net] > 1 or net in ports)
    ]
    clear_nm = max(member.drawn.trunks_nm for member in members)
    edges = dict.fromkeys((-1, 1), max(clear_nm, SPINE_CLEARANCE_NM * bool(spines)))
    half_nm = max(member.drawn.half_nm for member in members)
    bridge_nm = max(half_nm, *edges.values()) + FAR_NM

    def rise(side: int, lanes: int, wires: int = 1) -> Iterator[Riser]:
        extra = (lanes - 1) * rules.LANE_PITCH_NM
        if edges[side] < bridge_nm < edges[side] + (lanes * wires + 1) * rules.LANE_PITCH_NM:
            edges[side] = bridge_nm + rules.LANE_PITCH_NM
        for _ in range(wires):
            edges[side] += lanes * rules.LANE_PITCH_NM
            yield Riser(side * (edges[side] - extra // 2), rules.LANE_NM + extra)

    risers: dict[str, Riser] = {}
    screened = hints.screened(nets)
    deep = {
        own[port] for drawn, own in members for port in hints.DEEP_PAIRS.get(drawn.figure.kind, ())
    }
    for group in paired([*screened, *sorted(nets, key=deep.__contains__)]):
        if group[0] in deep:  # on the right, so that it has its image on the left
            side = 1
            edges[side] += rules.LANE_PITCH_NM  # apart from the bias lines
        elif spines:
            side = -1 if len(group) == 2 else 1
        else:  # the shared cells' logic keeps away from the plates of the neurons on their right
            side = -1 if group[0] in screened else min(edges, key=edges.__getitem__)
        lanes = {hints.GROUND: SUPPLY_LANES * widening, hints.POWER: SUPPLY_LANES}.get(group[0], 1)
        risers.update(zip(group, rise(side, lanes, len(group)), strict=True))
    quiet = next(rise(1, widening)) if spines and max(len(upper), len(lower)) > 1 else None
    left, right = (max(half_nm, edge + rules.LANE_PITCH_NM) for edge in edges.values())
    return Slot(upper, lower, risers, frozenset(spines), quiet, bridge_nm, left, right)


def _meet(figure: Figure, x: int, y: int, track: Track, riser: Riser, bridge_nm: int) -> None:
    """Lengthen a port's track to a riser, and join them."""
    side, reach = (1 if riser.x > 0 else -1), (riser.width - rules.LANE_NM) // 2
    if abs(riser.x) > bridge_nm:
        near, far = side * bridge_nm, side * (bridge_nm + rules.LANE_PITCH_NM)
        _meet(figure, x, y, track, Riser(near, rules.LANE_NM), bridge_nm)
        track = track._replace(left=far, right=far)
        low, high = sorted((x + near, x + far))
        end = rules.TRACK_END_NM
        figure.across(layers.MET2, low - end, high + end, y, rules.TRACK_NM)
        figure.cut(layers.VIA1, x + far, y)
    if riser.x - reach < track.left:
        draw_track(figure, x + riser.x - reach, x + track.left, y)
    if riser.x + reach > track.right:
        draw_track(figure, x + track.right, x + riser.x + reach, y)
    figure.cuts(layers.VIA1, x + riser.x, y, riser.width - 60, rules.TRACK_NM)


def _draw_images(figure: Figure, slot: Slot, x: int, edge: int, inward: int, head: Member) -> None:
    """A riser that goes deep into a cell's right has its like on the left, where that is free."""
    wired = head.nets.items()
    met = {head.drawn.ports[port]: slot.risers[net] for port, net in wired if net in slot.risers}
    taken_nm = max((track.y for track, riser in met.items() if riser.x < 0), default=0)
    free_nm = taken_nm + rules.LANE_PITCH_NM
    for track, riser in met.items():
        if track.y > free_nm + rules.LANE_PITCH_NM:
            low, high = sorted(edge - inward * y for y in (free_nm, track.y + rules.LANE_END_NM))
            figure.upright(layers.MET2, x - riser.x, low, high, riser.width)
            image = riser._replace(x=-riser.x)
            _meet(figure, x, edge - inward * track.y, track, image, slot.bridge_nm)


def draw_landing(figure: Figure, x: int, width: int, bus: tuple[int, int]) -> None:
    """From a wire of met2 up to a bus, which is given by its height and its width."""
    y, bus_width = bus
    island = Box.around(x, y, max(width + 60, 2 * rules.BUS_END_NM), bus_width)
    for metal, via in ((layers.MET3, layers.VIA2), (layers.MET4, layers.VIA3)):
        figure.add(metal, *island)
        figure.cuts(via, x, y, width, bus_width)


def draw_slot(
    figure: Figure, slot: Slot, x: int, bottom: int, top: int, buses: Mapping[str, tuple[int, int]]
) -> tuple[dict[str, Mark], Exposure]:
    """With its axis at `x`. `buses` has the height and width of the channel's wire for a net.

    Returns a place for each net's label, on its riser if it has one, and what its met2 exposes.
    """
    stops: dict[tuple[str, Riser], list[int]] = defaultdict(list)
    risers, exposure = dict(slot.risers), Exposure()
    marks: dict[str, Mark] = {}
    for column, edge, inward in ((slot.upper, top, -1), (slot.lower, bottom, 1)):
        for index, (drawn, nets) in enumerate(column):
            edge += inward * drawn.height_nm
            figure.instances.append(Instance(drawn.figure, x, edge, flipped=inward > 0))
            exposure.add_cell(drawn.exposure, nets)
            if index == 0 and drawn.figure.kind in hints.MIRRORED:
                _draw_images(figure, slot, x, edge, inward, column[0])
            for port, net in nets.items():
                track = drawn.ports[port]
                y = edge - inward * track.y
                marks.setdefault(net, (layers.MET1, x + track.left, y))
                if index == 0 and net in slot.spines:
                    risers[net] = Riser(drawn.spine[port], rules.LANE_NM)
                    stops[net, risers[net]].append(edge)
                elif net in risers:
                    quiet = slot.quiet if index and net == hints.GROUND else None
                    _meet(figure, x, y, track, quiet or risers[net], slot.bridge_nm)
                    stops[net, quiet or risers[net]].append(y)
    for (net, (at, width)), ys in stops.items():
        if net in buses:
            draw_landing(figure, x + at, width, buses[net])
            y, bus_width = buses[net]
            ys += [y - (bus_width - rules.BUS_NM) // 2, y + (bus_width - rules.BUS_NM) // 2]
        low, high = min(ys) - rules.LANE_END_NM, max(ys) + rules.LANE_END_NM
        figure.upright(layers.MET2, x + at, low, high, width)
        exposure.wire_nm[net] += high - low
        marks[net] = layers.MET2, x + at, ys[0]
    return marks, exposure
