"""Capacitors lie in rows over the other devices, either side of their vertical tracks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.groups import Group
from hamvlsi.pdk.geometry import Geometry

MAX_TOP_VIAS_NM, BOTTOM_VIAS_NM = 1_600, 400  # the lengths of the lines of vias to the plates
BAR_END_NM = 50  # beyond such a line
LENGTH_MARK_NM = 100  # its width


class Plate(NamedTuple):
    """A plate is one unit capacitor, which is given by its top plate."""

    nets: tuple[str, ...]  # top, bottom
    side: int  # -1 for left
    inner_nm: int  # from the axis
    width_nm: int
    height_nm: int


def edge_nm(rules: Geometry) -> int:
    """The distance from a top plate to the edge of its row."""
    return (rules.plate_space_nm + rules.plate_enclosure_nm) // 2


def inner_edge_nm(rules: Geometry, track_x: int) -> int:
    return track_x + rules.min_square_nm // 2 + rules.plate_space_nm


def min_half_nm(groups: Sequence[Group], inner_nm: int) -> int:
    return max(
        (inner_nm + each.device.width_nm + edge_nm(each.rules) for each in groups), default=0
    )


def plan_plates(groups: Sequence[Group], inner_nm: int, half_nm: int) -> list[list[Plate]]:
    """The rows, smallest first. A pair's plates change sides in turn, for a common centroid."""
    rows: list[list[Plate]] = []
    free = {-1: half_nm, 1: half_nm}
    for group in sorted(groups, key=_area_nm2):
        # A plate is never turned, since magic reads its width across and its length upright.
        width, height, edge = group.device.width_nm, group.device.length_nm, edge_nm(group.rules)
        for index in range(group.device.count):
            sides = [min(free, key=free.__getitem__)] if len(group.parts) == 1 else [-1, 1]
            inner = max(free[side] for side in sides)
            if inner + width + edge > half_nm:
                rows.append([])
                inner, free = inner_nm, dict.fromkeys(free, inner_nm)
            for side, part in zip(sides, group.parts[:: -1 if index % 2 else 1], strict=True):
                rows[-1].append(Plate(part.nets, side, inner, width, height))
                free[side] = inner + width + 2 * edge + group.rules.plate_tab_nm
    return rows


def spread_plates(groups: Sequence[Group], inner_nm: int, half_nm: int) -> list[list[Plate]]:
    """As `plan_plates`, but the largest plates have rows of their own if that takes less height."""
    by_area = sorted(groups, key=_area_nm2)
    apart = [row for x in (by_area[:-1], by_area[-1:]) for row in plan_plates(x, inner_nm, half_nm)]
    ways = plan_plates(groups, inner_nm, half_nm), apart
    return min(ways, key=lambda rows: sum(row_height_nm(groups[0].rules, row) for row in rows))


def _area_nm2(group: Group) -> int:
    return group.device.width_nm * group.device.length_nm


def row_height_nm(rules: Geometry, row: Sequence[Plate]) -> int:
    return max(bars_height_nm(rules, row), *(plate.height_nm for plate in row)) + 2 * edge_nm(rules)


def repeated_rows(rows: Sequence[Sequence[Plate]]) -> int:
    """How many of the last rows only add plates to the one pair of capacitors above them."""
    wirings = [{plate.nets for plate in row} for row in rows]
    if not rows or len(wirings[-1]) > 2:
        return 0
    return len(list(takewhile(wirings[-1].__eq__, reversed(wirings)))) - 1


def bars_height_nm(rules: Geometry, row: Sequence[Plate]) -> int:
    return 4 * len(_bars(row)) * rules.min_square_nm  # two bars each, and their spaces


def _bars(row: Sequence[Plate]) -> list[tuple[tuple[str, ...], int]]:
    """Plates in parallel on one side share their two bars."""
    return list(dict.fromkeys((plate.nets, plate.side) for plate in row))


def draw_plates(
    figure: Figure, row: Sequence[Plate], top: int, verticals: Mapping[str, Sequence[int]]
) -> Iterator[tuple[str, int, int]]:
    """Draws two bars from each plate to pads over its vertical tracks, and yields those pads."""
    rules, layers = figure.rules, figure.rules.layers
    bar, margin, ceiling = rules.min_square_nm, rules.plate_enclosure_nm, top - edge_nm(rules)
    inset_nm, offset_nm = rules.plate_vias_nm
    for nets, side, inner, width, height in row:
        upper = ceiling - 4 * _bars(row).index((nets, side)) * bar - bar
        lower = upper - 2 * bar
        bottom = min(ceiling - height, upper - bar)
        left, right = sorted((side * inner, side * (inner + width)))
        figure.add(layers.top_plate, left, bottom, right, bottom + height)
        if marks := layers.plate_marks:
            figure.add(marks[0], left, bottom, right, bottom + height)
            figure.add(marks[1], left, bottom, left + LENGTH_MARK_NM, bottom + height)
        left, right = sorted((side * (inner - rules.plate_tab_nm), side * (inner + width + margin)))
        low = min(bottom - margin, lower - max(bar, rules.plate_tab_nm) // 2)
        figure.add(layers.underpass, left, low, right, bottom + height + margin)
        top_vias_nm = min(width - 2 * inset_nm, MAX_TOP_VIAS_NM)
        vias = (
            (inner + inset_nm + 2 * rules.snap(top_vias_nm / 4), top_vias_nm),
            (inner - offset_nm, BOTTOM_VIAS_NM),
        )
        for net, y, (distance, length) in zip(nets, (upper, lower), vias, strict=True):
            x = min(verticals[net], key=lambda each: -side * each)
            figure.cuts(layers.via_to_bus, side * distance, y, length, bar)
            end = distance + rules.snap(length / 2) + BAR_END_NM
            left, right = sorted((x - side * (bar // 2), side * end))
            figure.across(layers.bus, left, right, y, bar)
            figure.add(layers.underpass, *Box.around(x, y, bar, bar))
            figure.cut(layers.via_to_bus, x, y)
            yield net, x, y
