"""A slot is two columns of cells that face each other, and the vertical tracks that serve both."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.circuit.hints import GROUND, POWER, LayoutHints
from hamvlsi.drawing.antennas import MAX_OVERHANG_NM, Exposure
from hamvlsi.drawing.cell import DrawnCell
from hamvlsi.drawing.figure import Box, Figure, Instance
from hamvlsi.drawing.levels import paired
from hamvlsi.drawing.row import Track
from hamvlsi.pdk.geometry import GdsLayer, Geometry

SUPPLY_PITCHES = 3  # that a supply's vertical track takes
DEPTH_A_GROUND_PITCH_NM = 200_000  # of a column: half a millivolt would move its weights by 1%
FEEDTHROUGH_PITCHES = 3  # that a differential feedthrough takes
FEEDTHROUGH_INSET_NM = 3_000  # from the cells' edge, so that a plate covers both its wires alike
AXIAL_CLEARANCE_NM = 9_000  # tracks keep off the summing lines and the synapses' input pairs


class WiredCell(NamedTuple):
    drawn: DrawnCell
    nets: dict[str, str]  # by port


class VerticalTrack(NamedTuple):
    x: int  # from the axis
    width: int


Column = Sequence[WiredCell]  # from the outside in; the first is its head, such as a neuron
LabelPlace = tuple[GdsLayer, int, int]


@dataclass(frozen=True, eq=False)
class Slot:
    upper: Column
    lower: Column
    tracks: dict[str, VerticalTrack]
    axial_nets: frozenset[str]  # these stay in one column, and run down its axis
    quiet_ground: VerticalTrack | None  # the synapses', apart from the neurons' far larger current
    jumper_nm: int  # a horizontal track is cut this far from the axis, and jumps a layer up
    left_nm: int  # from the axis
    right_nm: int

    @property
    def width_nm(self) -> int:
        return self.left_nm + self.right_nm

    @property
    def height_nm(self) -> int:
        gap_nm = max((x[-1].drawn.foot_nm for x in (self.upper, self.lower) if x), default=0)
        return depth_nm(self.upper) + gap_nm + depth_nm(self.lower)

    @property
    def all_tracks(self) -> list[tuple[str, VerticalTrack]]:
        quiet = [(GROUND, self.quiet_ground)] if self.quiet_ground else []
        return [*self.tracks.items(), *quiet]

    def feedthrough_xs(self, rules: Geometry) -> list[int]:
        """The places where a differential net can pass right through it."""
        if not (cells := [each.drawn for each in (*self.upper, *self.lower)]):
            return []
        taken = [abs(track.x) + track.width // 2 for _, track in self.all_tracks]
        taken += [cell.passable_nm for cell in cells]
        edge_nm = min(cell.half_nm for cell in cells) - FEEDTHROUGH_INSET_NM
        pitch_nm = FEEDTHROUGH_PITCHES * rules.vertical.pitch_nm
        xs = range(edge_nm, max(taken) + pitch_nm, -pitch_nm)
        return [side * x for x in xs for side in (-1, 1)]


def empty_slot(half_nm: int) -> Slot:
    return Slot((), (), {}, frozenset(), None, half_nm, half_nm, half_nm)


def depth_nm(column: Column) -> int:
    return sum(each.drawn.height_nm for each in column)


def capacitor_depth_nm(column: Column) -> int:
    """How far in from its outer end a column has capacitors, which the routing channel avoids."""
    plated = ((k, each.drawn) for k, each in enumerate(column) if each.drawn.has_capacitors)
    return max((depth_nm(column[: k + 1]) + cell.overhang_nm for k, cell in plated), default=0)


def plan_slot(
    upper: Column,
    lower: Column,
    uses: Counter[str],
    ports: Container[str],
    widening: int,
    rules: Geometry,
    hints: LayoutHints,
    sums: Container[str],
) -> Slot:
    """Differential nets run on the left. Supplies, single wires and deep ports run on the right.

    Any of the `sums` that is not axial runs innermost, between an empty track and ground.
    """
    axial, pitch = set(), rules.vertical.pitch_nm
    for column in filter(None, (upper, lower)):
        here = Counter(net for each in column for net in each.nets.values())
        own = (column[0].nets[port] for port in column[0].drawn.axial_ports)
        axial |= {net for net in own if here[net] == uses[net] and net not in ports}
    cells = [*upper, *lower]
    nets = [
        net
        for each in cells
        for net in each.nets.values()
        if net not in axial and (uses[net] > 1 or net in ports)
    ]
    clear_nm = max(each.drawn.reachable_nm for each in cells)
    edges = dict.fromkeys((-1, 1), max(clear_nm, AXIAL_CLEARANCE_NM) if axial else clear_nm)
    half_nm = max(each.drawn.half_nm for each in cells)
    jumper_nm = max(half_nm, *edges.values()) + MAX_OVERHANG_NM

    def allot(side: int, pitches: int, wires: int = 1) -> Iterator[VerticalTrack]:
        extra = (pitches - 1) * pitch
        if edges[side] < jumper_nm < edges[side] + (pitches * wires + 1) * pitch:
            edges[side] = jumper_nm + pitch
        for _ in range(wires):
            edges[side] += pitches * pitch
            yield VerticalTrack(side * (edges[side] - extra // 2), rules.vertical.width_nm + extra)

    if hints.ground_sets_weights:
        widening *= max(1, round(max(map(depth_nm, (upper, lower))) / DEPTH_A_GROUND_PITCH_NM))
    tracks: dict[str, VerticalTrack] = {}
    shielded = [*(net for net in nets if net in sums), *hints.shielded_order(nets)]
    if shielded and shielded[0] in sums:
        edges[1 if axial else -1] += pitch
    deep = {own[port] for cell, own in cells for port in hints.deep_ports.get(cell.figure.kind, ())}
    for group in paired([*shielded, *sorted(nets, key=deep.__contains__)]):
        if group[0] in deep:  # it runs on the right, so that there is room for its dummy
            side = 1
            edges[side] += pitch  # apart from the bias lines
        elif axial:
            side = -1 if len(group) == 2 and group[0] not in shielded else 1
        else:  # the shared cells' logic keeps away from the plates of the neurons on their right
            side = -1 if group[0] in shielded else min(edges, key=edges.__getitem__)
        pitches = {GROUND: SUPPLY_PITCHES * widening, POWER: SUPPLY_PITCHES}.get(group[0], 1)
        tracks.update(zip(group, allot(side, pitches, len(group)), strict=True))
    quiet = next(allot(1, widening)) if axial and max(len(upper), len(lower)) > 1 else None
    left, right = (max(half_nm, edge + pitch) for edge in edges.values())
    return Slot(upper, lower, tracks, frozenset(axial), quiet, jumper_nm, left, right)


def _meet(figure: Figure, x: int, y: int, port: Track, to: VerticalTrack, jumper_nm: int) -> None:
    """Lengthens a port's horizontal track to a vertical one, and joins them."""
    rules, layers = figure.rules, figure.rules.layers
    width, _, end = rules.horizontal
    side, reach = (1 if to.x > 0 else -1), (to.width - rules.vertical.width_nm) // 2
    if abs(to.x) > jumper_nm:
        near, far = side * jumper_nm, side * (jumper_nm + rules.vertical.pitch_nm)
        _meet(figure, x, y, port, VerticalTrack(near, rules.vertical.width_nm), jumper_nm)
        port = port._replace(left=far, right=far)
        low, high = sorted((x + near, x + far))
        figure.across(layers.vertical, low - end, high + end, y, width)
        figure.cut(layers.via_to_vertical, x + far, y)
    if to.x - reach < port.left:
        figure.track(x + to.x - reach, x + port.left, y)
    if to.x + reach > port.right:
        figure.track(x + port.right, x + to.x + reach, y)
    figure.cuts(layers.via_to_vertical, x + to.x, y, to.width - rules.via_slack_nm, width)


def _draw_dummy_tracks(
    figure: Figure, slot: Slot, x: int, edge: int, inward: int, head: WiredCell
) -> None:
    """A track that goes deep into a cell's right side is mirrored on the left, if that is free."""
    _, pitch, end = figure.rules.vertical
    wired = head.nets.items()
    met = {head.drawn.ports[port]: slot.tracks[net] for port, net in wired if net in slot.tracks}
    free_nm = max((port.y for port, track in met.items() if track.x < 0), default=0) + pitch
    for port, track in met.items():
        if port.y > free_nm + pitch:
            low, high = sorted(edge - inward * y for y in (free_nm, port.y + end))
            figure.upright(figure.rules.layers.vertical, x - track.x, low, high, track.width)
            dummy = track._replace(x=-track.x)
            _meet(figure, x, edge - inward * port.y, port, dummy, slot.jumper_nm)


def draw_via_stack(figure: Figure, x: int, width: int, bus: tuple[int, int]) -> None:
    """Joins a vertical track to a bus, which is given by its y and its width."""
    rules, layers, (y, bus_width) = figure.rules, figure.rules.layers, bus
    pad = Box.around(x, y, max(width + rules.via_slack_nm, 2 * rules.bus.end_nm), bus_width)
    for metal, via in (layers.underpass, layers.via_to_underpass), (layers.bus, layers.via_to_bus):
        figure.add(metal, *pad)
        figure.cuts(via, x, y, width, bus_width)


def draw_slot(
    figure: Figure, slot: Slot, x: int, bottom: int, top: int, buses: Mapping[str, tuple[int, int]]
) -> tuple[dict[str, LabelPlace], Exposure]:
    """Draws it with its axis at `x`. `buses` has the y and the width of each net's bus.

    It returns a place for each net's label, and the exposure of its vertical tracks.
    """
    rules, layers = figure.rules, figure.rules.layers
    vias: dict[tuple[str, VerticalTrack], list[int]] = defaultdict(list)  # the ys on each track
    tracks, exposure = dict(slot.tracks), Exposure()
    labels: dict[str, LabelPlace] = {}
    for column, edge, inward in ((slot.upper, top, -1), (slot.lower, bottom, 1)):
        for index, (drawn, nets) in enumerate(column):
            edge += inward * drawn.height_nm
            figure.instances.append(Instance(drawn.figure, x, edge, inward > 0, (*nets.values(),)))
            exposure.add_cell(drawn.exposure, nets)
            if index == 0 and drawn.mirrored:
                _draw_dummy_tracks(figure, slot, x, edge, inward, column[0])
            for name, net in nets.items():
                port = drawn.ports[name]
                y = edge - inward * port.y
                labels.setdefault(net, (layers.horizontal, x + port.left, y))
                if index == 0 and net in slot.axial_nets:
                    tracks[net] = VerticalTrack(drawn.axial_ports[name], rules.vertical.width_nm)
                    vias[net, tracks[net]].append(edge)
                elif net in tracks:
                    quiet = slot.quiet_ground if index and net == GROUND else None
                    _meet(figure, x, y, port, quiet or tracks[net], slot.jumper_nm)
                    vias[net, quiet or tracks[net]].append(y)
    for (net, (at, width)), ys in vias.items():
        if net in buses:
            draw_via_stack(figure, x + at, width, buses[net])
            y, bus_width = buses[net]
            reach = (bus_width - rules.bus.width_nm) // 2
            ys += [y - reach, y + reach]
        low, high = min(ys) - rules.vertical.end_nm, max(ys) + rules.vertical.end_nm
        figure.upright(layers.vertical, x + at, low, high, width)
        exposure.wire_nm[net] += high - low
        labels[net] = layers.vertical, x + at, ys[0]
    return labels, exposure
