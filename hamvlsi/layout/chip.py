"""The whole chip: bands of slots, a channel of met3 along each, and links of met4 at the sides.

The line of slots snakes up from the lower left, so neighbours stay near each other at a fold.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.circuit.schematic import Cell
from hamvlsi.errors import InputError
from hamvlsi.layout import hints
from hamvlsi.layout.figure import Box, Figure, middle
from hamvlsi.layout.floorplan import Facing, Floorplan
from hamvlsi.layout.levels import Span, first_fit, paired
from hamvlsi.layout.slot import Slot, draw_slot, plated_depth_nm
from hamvlsi.pdk import drawing as rules
from hamvlsi.pdk import layers

SUPPLY_NM = (2_000, 12_000)  # the narrowest and the widest
SUPPLY_NM_A_SLOT = 400
GAP_NM = rules.BUS_PITCH_NM - rules.BUS_NM

Places = dict[str, list[int]]  # for each net, the x of everything that its bus must reach


class Wire(NamedTuple):
    at: int  # its centre line
    width: int


@dataclass(frozen=True, eq=False)
class Chip:
    """Its origin is its lower left corner."""

    top: Cell
    figure: Figure
    width_nm: int
    height_nm: int
    pins: dict[str, Box]  # on met4, for each port
    cells: dict[Figure, Cell]  # what each inner figure draws


def draw_chip(top: Cell, facing: Sequence[Facing], width_nm: int | None = None) -> Chip:
    """`facing` names the neurons of each slot. With no limit on the width, it is about square.

    A port of one neuron alone gets a pad beside it; every other runs up the whole left side.
    """
    floorplan = Floorplan(top, facing)
    pads = [port for port in top.ports if port in floorplan.own_nets]
    edge_ports = [port for port in top.ports if port not in floorplan.own_nets]
    narrowest_nm = None
    for bands in floorplan.foldings(width_nm):
        axes, inner_nm = _axes(bands)
        places = [_places(band, xs) for band, xs in zip(bands, axes, strict=True)]
        supply_nm = _supply_nm(sum(map(len, bands)) // min(2, len(bands)))
        links, left_nm, right_nm = _links(places, edge_ports, inner_nm, supply_nm)
        whole_nm = left_nm + inner_nm + right_nm
        if width_nm is None or whole_nm <= width_nm:
            break
        narrowest_nm = min(narrowest_nm or whole_nm, whole_nm)
    else:
        assert narrowest_nm and width_nm
        raise InputError(
            f"The layout is at least {narrowest_nm / 1000:g} um wide, however it is folded: "
            f"{(narrowest_nm - width_nm) / 1000:g} um over the limit of {width_nm / 1000:g} um."
        )

    figure, pins = Figure(top.kind), {}
    crossings: dict[tuple[str, Wire], list[Wire]] = defaultdict(list)
    named: dict[str, tuple[int, int]] = {}
    bottom = 0
    for band, xs, reached in zip(bands, axes, places, strict=True):
        ends = {net: [*own, *(link.at for link in links[net])] for net, own in reached.items()}
        spans = {net: (min(x), max(x)) for net, x in ends.items() if len(x) > 1 or net in pads}
        buses, channel_nm = _channel(spans, _supply_nm(len(band)))
        floor, height_nm = _band_heights(band, channel_nm)
        buses = {net: Wire(bottom + floor + at, width) for net, (at, width) in buses.items()}
        for slot, x in zip(band, xs, strict=True):
            for net, *place in draw_slot(
                figure, slot, left_nm + x, bottom, bottom + height_nm, buses
            ):
                named.setdefault(net, (place[0], place[1]))
        for net, bus in buses.items():
            low, high = (left_nm + x for x in spans[net])
            # A supply's risers and links are wide, and it must cover them.
            end = supply_nm // 2 if net in hints.SUPPLIES else rules.BUS_END_NM
            figure.across(layers.MET3, max(0, low - end), min(whole_nm, high + end), *bus)
            for link in links[net]:
                figure.cuts(layers.VIA3, left_nm + link.at, bus.at, link.width, bus.width, most=8)
                crossings[net, link].append(bus)
            if net in pads and net not in pins:
                x = left_nm + reached[net][0]
                pins[net] = Box.around(x, bus.at, 2 * rules.BUS_END_NM, rules.BUS_NM)
                figure.cut(layers.VIA3, x, bus.at)
        bottom += height_nm + rules.WELL_SPACE_NM
    height_nm = bottom - rules.WELL_SPACE_NM

    for net, wires in links.items():
        for link in wires:
            x, crossed = left_nm + link.at, crossings[net, link]
            if net in edge_ports and (net in hints.SUPPLIES or link.at < 0):
                box = Box(x - link.width // 2, 0, x + link.width // 2, height_nm)
                figure.add(
                    layers.MET4, *pins.setdefault(net, box)._replace(left=box.left, right=box.right)
                )
            else:
                low, high = (
                    f(bus.at + s * bus.width for bus in crossed) for f, s in ((min, -1), (max, 1))
                )
                figure.upright(layers.MET4, x, low, high, link.width)
    for port in top.ports:
        figure.pin(layers.MET4, port, pins[port])
    for net, (x, y) in named.items():
        if net not in pins:
            figure.add(layers.MET1, *Box.around(x, y, rules.TRACK_NM, rules.TRACK_NM))
            figure.label(layers.MET1, net, x, y)
    figure.add(layers.BOUNDARY, 0, 0, whole_nm, height_nm)
    cells = {drawn.figure: cell for drawn, cell in floorplan.cells.items()}
    return Chip(top, figure, whole_nm, height_nm, {port: pins[port] for port in top.ports}, cells)


def _supply_nm(slots: int) -> int:
    return min(max(slots * SUPPLY_NM_A_SLOT, SUPPLY_NM[0]), SUPPLY_NM[1])


def _axes(bands: Sequence[Sequence[Slot]]) -> tuple[list[list[int]], int]:
    """The x of each slot's axis, and the width of the widest band."""
    inner_nm = max(sum(slot.width_nm for slot in band) for band in bands)
    axes = []
    for index, band in enumerate(bands):
        used, xs = 0, []
        for slot in band:
            xs.append(inner_nm - used - slot.right_nm if index % 2 else used + slot.left_nm)
            used += slot.width_nm
        axes.append(xs)
    return axes, inner_nm


def _places(band: Sequence[Slot], axes: Sequence[int]) -> Places:
    places: Places = defaultdict(list)
    for slot, x in zip(band, axes, strict=True):
        for net, riser in slot.risers.items():
            places[net].append(x + riser.x)
    return places


def _side_by_side(
    spans: Mapping[str, Span], supply_nm: int, clearance: int, step: int
) -> tuple[dict[str, Wire], int]:
    """Parallel wires, and their whole width. The swinging ones come first, between supplies."""
    wires, edge = {}, 0
    for net in (hints.GROUND, *hints.SWINGING, hints.POWER):
        if net in spans:
            width = supply_nm if net in hints.SUPPLIES else rules.BUS_NM
            wires[net] = Wire(edge + width // 2, width)
            edge += width + GAP_NM
    groups = paired(net for net in spans if net not in wires)
    groups.sort(key=lambda nets: (len(nets), spans[nets[0]]))
    bundles = ([[(spans[net][0], spans[net][1] + clearance)] for net in nets] for nets in groups)
    for nets, level in zip(groups, first_fit(bundles, step), strict=True):
        for offset, net in enumerate(nets):
            at = edge + (level + offset) * rules.BUS_PITCH_NM + rules.BUS_NM // 2
            wires[net] = Wire(at, rules.BUS_NM)
    return wires, max((at + width // 2 + GAP_NM for at, width in wires.values()), default=0)


def _channel(spans: Mapping[str, Span], supply_nm: int) -> tuple[dict[str, Wire], int]:
    return _side_by_side(spans, supply_nm, 2 * rules.BUS_END_NM, GAP_NM)


def _links(
    places: Sequence[Places], ports: Sequence[str], inner_nm: int, supply_nm: int
) -> tuple[dict[str, list[Wire]], int, int]:
    """The links of each net, and the width that they take on the left and on the right."""
    bands: dict[str, list[int]] = defaultdict(list)
    for index, reached in enumerate(places):
        for net in reached:
            bands[net].append(index)
    left: dict[str, Span] = dict.fromkeys(ports, (0, len(places)))
    right: dict[str, Span] = {}
    for nets in paired(net for net, used in bands.items() if len(used) > 1):
        spans = {net: (bands[net][0], bands[net][-1]) for net in nets}
        xs = [places[index][nets[0]] for index in bands[nets[0]]]
        nearer_right = sum(inner_nm - max(x) - min(x) for x in xs) < 0
        if nets[0] in hints.SUPPLIES:  # both sides, which halves the drop along a band
            left, right = spans | left, spans | right
        elif not any(net in ports for net in nets):
            (right if nearer_right else left).update(spans)
        else:
            left = spans | left
    links: dict[str, list[Wire]] = defaultdict(list)
    widths = []
    for spans, sign, edge in ((left, -1, 0), (right, 1, inner_nm)):
        # Bands count double, so that links in neighbouring bands may share a lane.
        doubled = {net: (2 * low, 2 * high) for net, (low, high) in spans.items()}
        wires, width_nm = _side_by_side(doubled, supply_nm, 0, 1)
        for net, (at, width) in wires.items():
            links[net].append(Wire(edge + sign * (GAP_NM + at), width))
        widths.append(width_nm + GAP_NM * bool(wires))
    return links, widths[0], widths[1]


def _band_heights(band: Sequence[Slot], channel_nm: int) -> tuple[int, int]:
    """Where the channel starts, and the band's height. It passes over cells with no capacitors."""
    below = max(plated_depth_nm(slot.lower) for slot in band) + rules.BUS_PITCH_NM
    above = max(plated_depth_nm(slot.upper) for slot in band) + rules.BUS_PITCH_NM
    height_nm = max(below + channel_nm + above, *(slot.height_nm for slot in band))
    return middle(below, height_nm - above - channel_nm), height_nm
