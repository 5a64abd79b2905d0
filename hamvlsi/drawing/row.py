"""A device row is devices side by side in a guard ring, under a horizontal track for each net."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from hamvlsi.circuit.hints import GROUND, POWER, LayoutHints
from hamvlsi.drawing.bank import BankPlan
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.fingers import Strap, draw_gate, gate_strap
from hamvlsi.drawing.levels import Span, first_fit, paired, twin
from hamvlsi.drawing.logic_row import LogicPlan
from hamvlsi.drawing.row_plan import Plan, RowPlan, side_inset_nm
from hamvlsi.pdk.geometry import Geometry

SHARED_TAP_NM = 50  # more height, to keep the top track clear of the rail of the row above
MAX_TRACK_PITCH_NM = 800  # tracks spread out where there is room, to couple less
SPAN_STEP_NM = 20  # the resolution at which tracks on one level are kept apart
TAP_CONTACT_PITCH_NM = 4_000
TAP_CONTACT_CLEARANCE_NM = 500  # from a corner of the ring, and from any other via to the rail
SHIELD, EMPTY = "(shield)", "(empty)"  # in place of a net: a track tied to the ring, and no track


class Track(NamedTuple):
    """A track is a horizontal wire, which is given by its centre line."""

    net: str
    y: int
    left: int
    right: int


class TrackRequest(NamedTuple):
    """A request is what the cell asks of one net's track."""

    net: str
    xs: tuple[int, ...]  # places that it must pass
    port: bool  # its level stays free, so that it can be lengthened either way
    shielded: bool  # it is a control line, so it runs lowest and has a shield above it


@dataclass(frozen=True, eq=False)
class DeviceRow:
    figure: Figure
    height_nm: int
    tracks: tuple[Track, ...]  # the rail comes first


def first_track_y_nm(rules: Geometry) -> int:
    return rules.rail_y_nm + rules.horizontal.pitch_nm + SPAN_STEP_NM


@lru_cache(maxsize=4096)
def draw_row(
    plan: Plan, requests: tuple[TrackRequest, ...], shares: tuple[bool, bool], hints: LayoutHints
) -> DeviceRow:
    """`shares` says whether its lower tap, and its upper one, is also a neighbour's."""
    rules, (in_nwell, body) = plan.rules, plan.well
    figure = Figure("shelf", rules)  # the kind is part of the GDS cell's name
    wanted = {request.net: request for request in requests}
    if isinstance(plan, LogicPlan):
        return _logic(figure, plan, wanted, shares[0])
    half = plan.half_nm - side_inset_nm(rules, in_nwell)
    rail = Track(body, rules.rail_y_nm, rules.rail_y_nm - half, half - rules.rail_y_nm)
    straps = plan.straps if isinstance(plan, RowPlan) else []
    if isinstance(plan, BankPlan):
        plan.draw(figure)
        tracks = [Track(net, y, *_span([x, *wanted[net].xs])) for net, x, _, y in plan.terminals]
        height = plan.height_nm
    else:
        assert isinstance(plan, RowPlan)
        if straps:
            tracks, height = _transistors(figure, plan, rail, wanted, hints)
        else:
            tracks, height = _resistors(figure, plan, wanted)
    for track in tracks:
        figure.track(track.left, track.right, track.y)
    figure.track(rail.left, rail.right, rail.y, rules.rail_nm)
    if shares[1]:
        height += SHARED_TAP_NM
    _ring(figure, Box(-half, 0, half, height), in_nwell, bool(straps), shares)
    # A current source meets the rail at once, and not by way of the ring.
    xs = [each.x for each in straps if each.net == body and each.width > rules.source_strap_nm]
    spaced = _tap_contacts(rules, rail.left, rail.right)
    clear_nm = max(TAP_CONTACT_CLEARANCE_NM, rules.cuts[rules.layers.via_to_horizontal].pitch_nm)
    xs += [x for x in spaced if all(abs(x - each) > clear_nm for each in xs)]
    for x in xs:
        figure.cut(rules.layers.via_to_horizontal, x, rail.y)
    return DeviceRow(figure, height, (rail, *(track for track in tracks if track.net != SHIELD)))


def _logic(
    figure: Figure, plan: LogicPlan, wanted: dict[str, TrackRequest], shares_below: bool
) -> DeviceRow:
    """The upper half is drawn as the lower one is, and then turned over."""
    rules, layers = plan.rules, plan.rules.layers
    spans = {net: _span([*xs, *wanted[net].xs]) for net, xs in plan.strap_xs.items()}
    whole, gap_nm = (-plan.half_nm, plan.half_nm), rules.horizontal.pitch_nm - SPAN_STEP_NM
    claims = {net: whole if wanted[net].port else (a, b + gap_nm) for net, (a, b) in spans.items()}
    # Differential ports run highest, so that the local nets part them from the logic's ports.
    nets = sorted(claims, key=lambda net: (wanted[net].port and bool(twin(net)), claims[net]))
    first = first_track_y_nm(rules)
    levels = first_fit(([[claims[net]]] for net in nets), SPAN_STEP_NM)
    ys = {net: first + k * rules.tight_pitch_nm for net, k in zip(nets, levels, strict=True)}
    height = max(plan.min_height_nm, max(ys.values()) + first)
    tracks = [Track(net, ys[net], *spans[net]) for net in nets]
    for track in tracks:
        figure.track(track.left, track.right, track.y)
        for x in plan.strap_xs[track.net]:
            figure.cut(layers.via_to_horizontal, x, track.y)

    ground = _strip(figure, plan, GROUND, plan.well_y_nm, shares_below)
    plan.draw_half(figure, False, ys | {GROUND: ground.y})
    upper = Figure("half", rules)
    power = _strip(upper, plan, POWER, height - plan.well_y_nm, shared=False)
    plan.draw_half(upper, True, {net: height - y for net, y in ys.items()} | {POWER: power.y})
    figure.absorb(upper, 0, height, flipped=True)
    return DeviceRow(figure, height, (ground, power._replace(y=height - power.y), *tracks))


def _strip(figure: Figure, plan: LogicPlan, body: str, depth_nm: int, shared: bool) -> Track:
    """Draws the tap, the implants and the rail of half a logic row, and returns the rail."""
    rules, layers, in_nwell = plan.rules, plan.rules.layers, body == POWER
    half, inset = plan.half_nm - side_inset_nm(rules, in_nwell), rules.tap_inset_nm
    rail = Track(body, rules.rail_y_nm, rules.rail_y_nm - half, half - rules.rail_y_nm)
    for layer in layers.tap, layers.strap:
        figure.add(layer, inset - half, inset, half - inset, rules.ring_nm)
    figure.track(rail.left, rail.right, rail.y, rules.rail_nm)
    for x in _tap_contacts(rules, rail.left, rail.right):
        figure.cut(layers.contact, x, rail.y)
        figure.cut(layers.via_to_horizontal, x, rail.y)
    own, other = layers.p_implant, layers.n_implant
    if in_nwell:
        own, other = other, own
        figure.add(layers.nwell, -half, 0, half, depth_nm)
    margin = rules.implant_enclosure_nm - rules.grid_nm
    figure.add(own, -half, inset - margin if shared else 0, half, rules.ring_nm + margin)
    inner = plan.half_nm - side_inset_nm(rules, in_nwell=True)
    figure.add(other, -inner, rules.diffusion_y_nm - margin, inner, depth_nm)
    return rail


def _tap_contacts(rules: Geometry, low: int, high: int) -> list[int]:
    inset = TAP_CONTACT_CLEARANCE_NM
    return rules.spread(low + inset, high - inset, TAP_CONTACT_PITCH_NM)


def _ring(
    figure: Figure, outline: Box, in_nwell: bool, transistors: bool, shares: tuple[bool, bool]
) -> None:
    rules, layers = figure.rules, figure.rules.layers
    taps = outline.grown(-rules.tap_inset_nm)
    figure.frame(layers.tap, taps, taps.grown(-rules.tap_nm))
    figure.frame(layers.strap, taps, taps.grown(-rules.tap_nm))
    left, bottom, right, top = outline.grown(-rules.rail_y_nm)
    for x in _tap_contacts(rules, left, right):
        figure.cut(layers.contact, x, bottom)
        if not shares[1]:
            figure.cut(layers.contact, x, top)
    for y in _tap_contacts(rules, bottom, top):
        figure.cut(layers.contact, left, y)
        figure.cut(layers.contact, right, y)
    own, other = layers.p_implant, layers.n_implant
    if in_nwell:
        own, other = other, own
        figure.add(layers.nwell, *outline)
    margin, grid = rules.implant_enclosure_nm, rules.grid_nm
    below, above = (rules.tap_inset_nm - margin + grid if shared else 0 for shared in shares)
    implant = outline._replace(bottom=outline.bottom + below, top=outline.top - above)
    inside = outline.grown(-rules.ring_nm - margin)
    if transistors or rules.salicide_block:
        figure.frame(own, implant, inside.grown(grid))
    else:
        figure.add(own, *implant)
    if transistors:
        figure.add(other, *inside._replace(bottom=rules.diffusion_y_nm - margin + grid))


def _transistors(
    figure: Figure, plan: RowPlan, rail: Track, wanted: dict[str, TrackRequest], hints: LayoutHints
) -> tuple[list[Track], int]:
    rules, layers = figure.rules, figure.rules.layers
    for array in plan.arrays:
        array.draw(figure)
    half_pad, end = rules.gate_pad_nm[0] // 2, rules.strap_nm // 2
    for x, top in plan.dummies:
        draw_gate(figure, x - half_pad, x + half_pad, top)
    straps = [*plan.straps, *(gate_strap(rules, rail.net, x) for x, _ in plan.dummies)]
    if layers.poly_opening and (gates := [strap.x for strap in straps if strap.on_gate]):
        contacts = Box(min(gates), rules.gate_contact_y_nm, max(gates), rules.gate_contact_y_nm)
        figure.add(layers.poly_opening, *contacts.grown(end + rules.poly_opening_enclosure_nm))

    top = max(array.top for array in plan.arrays)
    routed = [strap for strap in straps if strap.net != rail.net]
    tracks = _route(routed, rail, wanted, top, rules, hints)
    heights = {track.net: track.y for track in tracks}
    for net, x, low, high, width, _ in straps:
        y = heights.get(net, rail.y)
        figure.upright(layers.strap, x, min(low, y - end), max(high, y + end), width)
        if net != rail.net:
            figure.cut(layers.via_to_horizontal, x, y)
    for shield in (track for track in tracks if track.net == SHIELD):
        figure.cut(layers.via_to_horizontal, shield.left, shield.y)
        figure.cut(layers.via_to_horizontal, shield.right, shield.y)
    top = max([top, *(track.y for track in tracks)])
    return tracks, top + rules.tap_space_nm + rules.ring_nm


def _route(
    straps: Iterable[Strap],
    rail: Track,
    wanted: dict[str, TrackRequest],
    top: int,
    rules: Geometry,
    hints: LayoutHints,
) -> list[Track]:
    """A track for each net, from the bottom up in the order of the straps."""

    def order(strap: Strap) -> tuple[bool, bool]:
        """The strap on a short gate runs close beside the source and drain, so it ends first."""
        on_short_gate = strap.on_gate and strap.width == rules.strap_nm
        return strap.net in hints.top_tracks, not on_short_gate

    xs: dict[str, list[int]] = defaultdict(list)
    for strap in sorted(straps, key=order):
        xs[strap.net].append(strap.x)
    spans = {net: _span([*own, *wanted[net].xs]) for net, own in xs.items()}
    whole, pitch = (rail.left, rail.right), rules.horizontal.pitch_nm
    bundles: list[list[dict[str, Span]]] = []
    if controls := [net for net in spans if wanted[net].shielded]:
        bundles.append([*({net: spans.pop(net)} for net in controls), {SHIELD: whole}])
    for nets in paired(spans):
        (low, high), (other_low, other_high) = spans[nets[0]], spans[nets[-1]]
        apart = max(low, other_low) - min(high, other_high) >= pitch
        both = _span([low, high, other_low, other_high])
        if apart and not any(wanted[net].port for net in nets):
            bundle = [{net: spans[net] for net in nets}]
        else:  # they run side by side and equally far, so that whatever crosses one crosses both
            bundle = [{net: both} for net in nets]
        if nets[0] in hints.isolated_tracks:
            if len(bundle) > 1:  # otherwise the rail would load the lower one alone
                bundle.insert(0, {EMPTY: both})
            bundle.append({EMPTY: both})
        bundles.append(bundle)

    def claim(net: str, span: Span) -> Span:
        alone = net in (SHIELD, *controls, *hints.top_tracks) or (net != EMPTY and wanted[net].port)
        return whole if alone else (span[0], span[1] + pitch - SPAN_STEP_NM)

    claims = ([[claim(*each) for each in row.items()] for row in rows] for rows in bundles)
    placed = [
        (net, level + offset, span)
        for rows, level in zip(bundles, first_fit(claims, SPAN_STEP_NM), strict=True)
        for offset, row in enumerate(rows)
        for net, span in row.items()
        if net != EMPTY
    ]
    first = first_track_y_nm(rules)
    room = (top - first) / max([1, *(level for _, level, _ in placed)])
    # Switches and logic have many nets, none of which minds its neighbours' capacitance.
    min_pitch = pitch if set(hints.control_nets).isdisjoint(xs) else rules.tight_pitch_nm
    step = max(min_pitch, min(MAX_TRACK_PITCH_NM, rules.snap(room)))
    return [Track(net, first + level * step, *span) for net, level, span in placed]


def _resistors(
    figure: Figure, plan: RowPlan, wanted: dict[str, TrackRequest]
) -> tuple[list[Track], int]:
    """A pair lies side by side and head to tail, so that each side has one of each end."""
    rules, layers = figure.rules, figure.rules.layers
    device, parts = plan.groups[0].device, plan.groups[0].parts
    (contact_length, contact_width), end = rules.resistor_contact_nm, rules.strap_end_nm
    pitch, head = rules.horizontal.pitch_nm, contact_length + end
    left = rules.snap(-device.length_nm / 2)
    right = left + device.length_nm
    tracks = []
    bottom = first = rules.ring_nm + rules.resistor_tap_space_nm
    for index, part in enumerate(parts * device.count):
        odd, top = index % 2, bottom + device.width_nm
        y = rules.middle(bottom, top)
        figure.add(layers.poly, left - head, bottom, right + head, top)
        figure.add(layers.resistor_body, left, bottom, right, top)
        aside = y + pitch if odd else y - pitch
        ends = [(right, 1), (left, -1)][:: -1 if odd else 1]
        for net, level, (edge, outward) in zip(part.nets, (aside, y), ends, strict=False):
            low, high = _span([edge, edge + outward * contact_length])
            figure.across(layers.contact, low, high, y, contact_width)
            figure.add(layers.strap, low - end, bottom, high + end, top)
            x = edge + outward * rules.resistor_via_nm
            if level != y:
                ys = _span([y, level - rules.strap_nm // 2, level + rules.strap_nm // 2])
                figure.upright(layers.strap, x, *ys, rules.wide_strap_nm)
            figure.cut(layers.via_to_horizontal, x, level)
            tracks.append(Track(net, level, *_span([x, *wanted[net].xs])))
        bottom = top + rules.resistor_space_nm + (2 * pitch if odd else 0)
    poly = Box(left - head, first, right + head, top)
    if layers.poly_opening:
        figure.add(layers.poly_opening, *poly.grown(rules.poly_opening_enclosure_nm))
    figure.add(layers.resistor_implant, *poly.grown(rules.resistor_implant_enclosure_nm))
    return tracks, top + first


def _span(xs: list[int]) -> Span:
    return min(xs), max(xs)
