"""A slot: two columns of cells that face each other, and the risers of met2 that serve both."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.drawing import hints
from hamvlsi.drawing.cell import DrawnCell
from hamvlsi.drawing.figure import Box, Figure, Instance
from hamvlsi.drawing.levels import paired
from hamvlsi.drawing.shelf import Track, draw_track
from hamvlsi.pdk import drawing as rules
from hamvlsi.pdk import layers

SUPPLY_LANES = 3
SPINE_CLEARANCE_NM = 9000  # risers keep off the summing lines, and off the synapses' pairs


class Member(NamedTuple):
    drawn: DrawnCell
    nets: dict[str, str]  # by port


class Riser(NamedTuple):
    x: int  # from the axis
    width: int


Column = Sequence[Member]  # from the outside in


@dataclass(frozen=True)
class Slot:
    upper: Column
    lower: Column
    risers: dict[str, Riser]
    spines: frozenset[str]  # nets that stay in one column, and run down its axis
    left_nm: int  # from the axis
    right_nm: int

    @property
    def width_nm(self) -> int:
        return self.left_nm + self.right_nm

    @property
    def height_nm(self) -> int:
        gap_nm = max(column[-1].drawn.foot_nm for column in (self.upper, self.lower) if column)
        return depth_nm(self.upper) + gap_nm + depth_nm(self.lower)


def depth_nm(column: Column) -> int:
    return sum(member.drawn.height_nm for member in column)


def plated_depth_nm(column: Column) -> int:
    """How far in from its outer end a column uses met3 and met4, which the channel must avoid."""
    last = max((k for k, member in enumerate(column) if member.drawn.plated), default=-1)
    return depth_nm(column[: last + 1])


def plan_slot(upper: Column, lower: Column, uses: Counter[str], ports: Container[str]) -> Slot:
    """Differential pairs rise on the left; supplies and single lines on the right."""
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
    risers = {}
    screened = hints.screened(nets)
    for group in paired([*screened, *nets]):
        # Without a spine there is no reason to crowd one side.
        either = not spines and group[0] not in screened
        side = min(edges, key=edges.__getitem__) if either else -1 if len(group) == 2 else 1
        for net in group:
            extra = (SUPPLY_LANES - 1) * rules.LANE_PITCH_NM * (net in hints.SUPPLIES)
            x = edges[side] + rules.LANE_PITCH_NM + extra // 2
            risers[net] = Riser(side * x, rules.LANE_NM + extra)
            edges[side] = x + extra // 2
    half_nm = max(member.drawn.half_nm for member in members)
    left, right = (max(half_nm, edge + rules.LANE_PITCH_NM) for edge in edges.values())
    return Slot(upper, lower, risers, frozenset(spines), left, right)


def _meet(figure: Figure, x: int, y: int, track: Track, riser: Riser) -> None:
    """Lengthen a port's track to a riser, and join them."""
    reach = (riser.width - rules.LANE_NM) // 2
    if riser.x - reach < track.left:
        draw_track(figure, x + riser.x - reach, x + track.left, y)
    if riser.x + reach > track.right:
        draw_track(figure, x + track.right, x + riser.x + reach, y)
    figure.cuts(layers.VIA1, x + riser.x, y, riser.width - 60, rules.TRACK_NM)


def _draw_images(figure: Figure, x: int, edge: int, inward: int, met: dict[Track, Riser]) -> None:
    """A riser that goes deep into a cell's right has its like on the left, where that is free."""
    taken_nm = max((track.y for track, riser in met.items() if riser.x < 0), default=0)
    free_nm = taken_nm + rules.LANE_PITCH_NM
    for track, riser in met.items():
        if track.y > free_nm + rules.LANE_PITCH_NM:
            low, high = sorted(edge - inward * y for y in (free_nm, track.y + rules.LANE_END_NM))
            figure.upright(layers.MET2, x - riser.x, low, high, riser.width)
            _meet(figure, x, edge - inward * track.y, track, riser._replace(x=-riser.x))


def draw_slot(
    figure: Figure, slot: Slot, x: int, bottom: int, top: int, buses: Mapping[str, tuple[int, int]]
) -> Iterator[tuple[str, tuple[int, int]]]:
    """With its axis at `x`. `buses` has the height and width of the channel's wire for a net.

    Yields a place on met1 for each net of each cell.
    """
    stops: dict[str, list[int]] = defaultdict(list)
    risers = dict(slot.risers)
    for column, edge, inward in ((slot.upper, top, -1), (slot.lower, bottom, 1)):
        for index, (drawn, nets) in enumerate(column):
            edge += inward * drawn.height_nm
            figure.instances.append(Instance(drawn.figure, x, edge, flipped=inward > 0))
            if index == 0 and drawn.figure.kind in hints.MIRRORED:
                met = {
                    drawn.ports[port]: slot.risers[net]
                    for port, net in nets.items()
                    if net in slot.risers
                }
                _draw_images(figure, x, edge, inward, met)
            for port, net in nets.items():
                track = drawn.ports[port]
                y = edge - inward * track.y
                yield net, (x + track.left, y)
                if index == 0 and net in slot.spines:
                    risers[net] = Riser(drawn.spine[port], rules.LANE_NM)
                    stops[net].append(edge)
                elif net in risers:
                    _meet(figure, x, y, track, risers[net])
                    stops[net].append(y)
    for net, (at, width) in risers.items():
        ys = stops[net]
        if net in buses:
            y, bus_width = buses[net]
            island_nm = max(width + 60, 2 * rules.BUS_END_NM)
            figure.add(layers.MET3, *Box.around(x + at, y, island_nm, bus_width))
            figure.add(layers.MET4, *Box.around(x + at, y, island_nm, bus_width))
            for via in (layers.VIA2, layers.VIA3):
                figure.cuts(via, x + at, y, width, bus_width)
            ys += [y - (bus_width - rules.BUS_NM) // 2, y + (bus_width - rules.BUS_NM) // 2]
        low, high = min(ys) - rules.LANE_END_NM, max(ys) + rules.LANE_END_NM
        figure.upright(layers.MET2, x + at, low, high, width)
