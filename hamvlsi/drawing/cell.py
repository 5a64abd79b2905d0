"""Any cell is drawn as a stack of device rows, joined by vertical tracks, with its capacitors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise

from hamvlsi.circuit.hints import POWER, LayoutHints
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.drawing import bank, capacitors
from hamvlsi.drawing.antennas import Exposure
from hamvlsi.drawing.figure import Box, Figure, Instance
from hamvlsi.drawing.groups import Group, groups_of
from hamvlsi.drawing.levels import twin
from hamvlsi.drawing.logic_row import LogicPlan, plan_logic
from hamvlsi.drawing.packing import min_half_nm, plan_rows
from hamvlsi.drawing.row import DeviceRow, Track, TrackRequest, draw_row, first_track_y_nm
from hamvlsi.drawing.row_plan import Plan, RowPlan, side_inset_nm
from hamvlsi.drawing.verticals import VerticalPlanner, Verticals
from hamvlsi.pdk.devices import Capacitor, Resistor, Transistor
from hamvlsi.pdk.geometry import Geometry

# No plate covers this much of a cell's foot, or the control lines would couple to one side alone.
CONTROL_CLEARANCE_NM = 2_500


@dataclass(frozen=True, eq=False)
class DrawnCell:
    """A drawn cell is a cell's layout, whose origin is the middle of its lower edge."""

    figure: Figure
    half_nm: int
    height_nm: int
    ports: dict[str, Track]  # each is free to be lengthened either way
    axial_ports: dict[str, int]  # the x at which each one's vertical track crosses the lower edge
    reachable_nm: int  # a vertical track further than this from the axis can reach the ports
    passable_nm: int  # one further than this can pass right through the cell
    foot_nm: int  # the minimum gap from its lower edge to a cell that faces it
    has_capacitors: bool  # which block the underpass and bus layers
    overhang_nm: int  # of their plates, beyond its lower edge
    mirrored: bool  # the vertical tracks that reach it must be symmetric too
    exposure: Exposure  # with its vertical tracks as the wire


def natural_half_nm(cell: Cell, rules: Geometry, hints: LayoutHints) -> int:
    """Half the width that its widest part needs."""
    parts = list(flatten(cell))
    banked, _, loose = _by_style(cell.kind, parts, hints)
    plated, others = _split(groups_of(rules, loose, cell.ports))
    inner_nm = VerticalPlanner(cell, parts, rules, hints).capacitors_inner_nm()
    bank_nm = bank.min_half_nm(rules, banked) if banked else 0
    return max([capacitors.min_half_nm(plated, inner_nm), bank_nm, *map(min_half_nm, others)])


def draw_cell(
    cell: Cell,
    rules: Geometry,
    hints: LayoutHints,
    half_nm: int,
    widening: int = 1,
    overhangs: bool = False,
    reach_nm: int = 0,
) -> DrawnCell:
    """It is twice `half_nm` wide, or as much wider as it must be. `widening` is the floorplan's.

    If it `overhangs`, its last plates may reach over the cells below it. Its plates may also
    stand as far as `reach_nm` from its axis, over the cells beside it.
    """
    layers, horizontal, vertical = rules.layers, rules.horizontal, rules.vertical
    parts, axial_x = list(flatten(cell)), vertical.pitch_nm // 2
    banked, logic, loose = _by_style(cell.kind, parts, hints)
    plated, others = _split(groups_of(rules, loose, cell.ports, widening > 1))
    planner = VerticalPlanner(cell, parts, rules, hints)
    dense = cell.kind in hints.dense_cells
    inner_nm = planner.capacitors_inner_nm()
    half_nm = max(half_nm, capacitors.min_half_nm(plated, inner_nm))
    while True:  # every vertical track must pass over every rail
        banks = [bank.plan_bank(rules, parts, cell.ports, half_nm, dense)] if banked else []
        upper, lower = plan_rows(cell.kind, others, half_nm, hints)
        plans: list[Plan] = [*plan_logic(rules, logic, half_nm, dense), *upper, *banks, *lower]
        central, local = planner.plan(plans, widening)
        central_nm = max([axial_x, *(abs(x) for xs in central.values() for x in xs)])
        if half_nm >= (needed_nm := central_nm + rules.well_space_nm + rules.ring_nm):
            break
        half_nm = needed_nm
    verticals = central | local
    plates = capacitors.plan_plates(plated, inner_nm, half_nm)
    if reach_nm > half_nm:
        plates = capacitors.spread_plates(plated, inner_nm, reach_nm)
    shared = _shared_taps(plans, bool(plates))
    rows = list(_draw_rows(cell, plans, verticals, half_nm if plates else 0, shared, hints))

    # Plates and rows both hang from the top, so that the upper ones overlap alike in every neuron.
    figure = Figure(cell.kind, rules)
    bare_nm = rules.plate_space_nm - capacitors.edge_nm(rules) if plates else 0
    if plans and isinstance(plans[0], RowPlan) and not plans[0].arrays:
        bare_nm = rows[0].height_nm  # a pair of resistors at the top is left uncovered
    foot_nm = CONTROL_CLEARANCE_NM if set(cell.ports).intersection(hints.control_nets) else 0
    if plates and rows and not rules.plates_over_devices:  # they lie above the lowest row
        bare_nm = _stack(rules, plans[:-1], rows[:-1], shared, 0, 0)[1]
        foot_nm += rows[-1].height_nm
    in_rows = {net for plan in plans for net in plan.nets}
    plate_ports = [port for port in cell.ports if port in verticals and port not in in_rows]
    floor_nm = 0
    if plate_ports:  # these meet only capacitors, and get their tracks below the rows
        tracks_nm = first_track_y_nm(rules) + len(plate_ports) * horizontal.pitch_nm
        floor_nm = max(tracks_nm, rules.well_space_nm)
    plates_nm = bare_nm + sum(capacitors.row_height_nm(rules, each) for each in plates)
    plates_nm += foot_nm if plates else 0
    strapped = capacitors.repeated_rows(plates) if hints.straps_plates else 0
    min_height_nm, joined = plates_nm, plates[: len(plates) - strapped]
    if overhangs and plates:
        min_height_nm = bare_nm + sum(capacitors.row_height_nm(rules, x) for x in joined[:-1])
        min_height_nm += capacitors.bars_height_nm(rules, joined[-1]) + rules.plate_space_nm
    bottoms, height_nm = _stack(rules, plans, rows, shared, floor_nm, min_height_nm)
    tracks = []
    for row, bottom in zip(rows, bottoms, strict=True):
        if plates:  # neurons share most of their rows; in other cells, instances slow the checks
            figure.instances.append(Instance(row.figure, 0, bottom))
        else:
            figure.absorb(row.figure, 0, bottom)
        tracks += [track._replace(y=track.y + bottom) for track in row.tracks]
    for level, port in enumerate(plate_ports, 1):
        xs = (*verticals[port], -axial_x, axial_x)
        tracks.append(Track(port, level * horizontal.pitch_nm, min(xs), max(xs)))
        figure.track(min(xs), max(xs), tracks[-1].y)

    vias: dict[tuple[str, int], list[int]] = defaultdict(list)  # the ys on each vertical track
    for track in tracks:
        for x in verticals.get(track.net, ()):
            figure.cut(layers.via_to_vertical, x, track.y)
            vias[track.net, x].append(track.y)
    top = height_nm - bare_nm
    for index, each in enumerate(plates):
        for net, x, y in capacitors.draw_plates(figure, each, top, verticals):
            if index < len(joined):
                figure.cut(layers.via_to_underpass, x, y)
                vias[net, x].append(y)
            else:  # the strap may also pass over other cells, whose vertical tracks are their own
                figure.upright(layers.underpass, x, y, vias[net, x][-1], rules.min_square_nm)
        top -= capacitors.row_height_nm(rules, each)
    axial = {port: verticals[port][0] for port in planner.axial_ports if port in verticals}
    exposure = Exposure()
    exposure.add_devices(parts)
    for plan in plans:
        if isinstance(plan, LogicPlan):
            area_nm2 = plan.diode_nm * plan.diode_height_nm
            exposure.junctions_nm2.update({net: area_nm2 for _, net in plan.diodes})
    for (net, x), ys in vias.items():
        bottom = 0 if net in axial else min(ys) - vertical.end_nm
        figure.upright(layers.vertical, x, bottom, max(ys) + vertical.end_nm, vertical.width_nm)
        exposure.wire_nm[net] += max(ys) - bottom
        if net not in cell.ports:
            figure.label(layers.vertical, net, x, ys[0])

    ports = {track.net: track for track in tracks if track.net in cell.ports}  # the lowest of each
    for port, track in ports.items():
        box = Box.around(track.left, track.y, horizontal.width_nm, horizontal.width_nm)
        figure.pin(layers.horizontal, port, box)
    highest = max((track.y for track in ports.values()), default=0) + vertical.pitch_nm
    in_the_way = (abs(x) for (_, x), ys in vias.items() if min(ys) <= highest)
    return DrawnCell(
        figure,
        max([half_nm, *(plan.half_nm for plan in plans)]),
        height_nm,
        ports,
        axial,
        reachable_nm=max([central_nm, *in_the_way]),
        passable_nm=max([central_nm, *(abs(x) for _, x in vias)]),
        foot_nm=2 * side_inset_nm(rules, not plans or plans[-1].well[0]),
        has_capacitors=bool(plates),
        overhang_nm=max(0, plates_nm - height_nm),
        mirrored=cell.kind in hints.mirrored_cells,
        exposure=exposure,
    )


def flatten(cell: Cell) -> Iterator[Part]:
    """Its devices, with those of inner cells named as "inner.part"."""
    for part in cell.parts:
        if not isinstance(part.of, Cell):
            yield part
            continue
        outer = dict(zip(part.of.ports, part.nets, strict=True))
        for inner in flatten(part.of):
            nets = tuple(outer.get(net, f"{part.name}.{net}") for net in inner.nets)
            yield Part(f"{part.name}.{inner.name}", inner.of, nets)


def _by_style(
    kind: str, parts: Sequence[Part], hints: LayoutHints
) -> tuple[list[Part], list[Part], list[Part]]:
    """The resistors that lie in a bank, the transistors of logic rows, and the other parts."""
    banked, logic, others = [], [], []
    for part in parts:
        named = any(fnmatchcase(part.name, pattern) for pattern in hints.logic_parts)
        if hints.banks_resistors and isinstance(part.of, Resistor):
            banked.append(part)
        elif (named or kind in hints.logic_cells) and isinstance(part.of, Transistor):
            logic.append(part)
        else:
            others.append(part)
    return banked, logic, others


def _split(groups: Sequence[Group]) -> tuple[list[Group], list[Group]]:
    """The capacitors, and the other groups."""
    plated = [group for group in groups if isinstance(group.device, Capacitor)]
    return plated, [group for group in groups if not isinstance(group.device, Capacitor)]


def _shared_taps(plans: Sequence[Plan], has_capacitors: bool) -> list[bool]:
    """Whether the tap above each row, and that below the last, is shared with a neighbour.

    Under capacitors the last row shares none, since it may have to stand apart.
    """
    joinable = plans[:-1] if has_capacitors else plans
    inner = [
        (above.well, above.half_nm) == (below.well, below.half_nm)
        and not _has_own_well(*above.well)
        and not isinstance(below, LogicPlan)
        for above, below in pairwise(joinable)
    ]
    return [False, *inner, False, False][: len(plans) + 1]


def _has_own_well(in_nwell: bool, body: str) -> bool:
    """Rows abut, and their wells merge, unless a well is at a voltage of its own."""
    return in_nwell and body != POWER


def _draw_rows(
    cell: Cell,
    plans: Sequence[Plan],
    verticals: Verticals,
    plates_half_nm: int,
    shared: Sequence[bool],
    hints: LayoutHints,
) -> Iterator[DeviceRow]:
    lowest = {net: index for index, plan in enumerate(plans) for net in plan.nets}
    for index, plan in enumerate(plans):
        rules, requests = plan.rules, []
        straps = plan.straps if isinstance(plan, RowPlan) else []
        axial_x, edge_x = rules.vertical.pitch_nm // 2, plates_half_nm - rules.well_space_nm
        for net in dict.fromkeys(plan.nets):
            xs = verticals.get(net, ())
            port = net in cell.ports and lowest[net] == index
            shielded = bool(plates_half_nm) and net in hints.control_nets
            if cell.kind in hints.mirrored_cells and xs and not twin(net):
                xs += tuple(-strap.x for strap in straps if strap.net == net)
            if port and twin(net):
                xs += (-axial_x, axial_x)
            if port and shielded:  # it then injects the same charge into both sides
                xs += (-edge_x, edge_x)
            requests.append(TrackRequest(net, xs, port, shielded))
        yield draw_row(plan, tuple(requests), (shared[index + 1], shared[index]), hints)


def _stack(
    rules: Geometry,
    plans: Sequence[Plan],
    rows: Sequence[DeviceRow],
    shared: Sequence[bool],
    floor_nm: int,
    min_height_nm: int,
) -> tuple[list[int], int]:
    """The bottom of each row, and the cell's height. Any slack goes above the lowest row."""
    gaps = [rules.well_space_nm if _has_own_well(*plan.well) else 0 for plan in plans]
    heights = [
        row.height_nm + 2 * gap - (2 * rules.rail_y_nm if overlaps else 0)
        for row, gap, overlaps in zip(rows, gaps, shared, strict=False)
    ]
    if rows and (slack := min_height_nm - floor_nm - sum(heights)) > 0:
        heights[-1] += max(slack, rules.well_space_nm)
    y, bottoms = floor_nm, []
    for height, gap in zip(heights[::-1], gaps[::-1], strict=True):
        bottoms.append(y + gap)
        y += height
    return bottoms[::-1], max(y, min_height_nm)
