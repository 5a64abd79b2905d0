"""The wiring's capacitance is summed over cross-sections along x and along y.

In a cross-section, each conductor sees the nearest one above and below it, which shield the rest.
Each edge couples to its neighbour on the same level, and its fringe lands on whatever lies above
and below its half of the gap. The fringe within x of the edge is the table's for a gap of 2x.
"""

from collections import defaultdict

import numba
import numpy as np

from hamvlsi.checks.conductors import NET, Boxes
from hamvlsi.pdk.physical import (
    DIFFUSION,
    MAX_SPACING_UM,
    POLY,
    SPACING_STEP_UM,
    SUBSTRATE,
    CapacitanceTables,
    Floats,
)

LEVEL = 5  # The boxes have their level in this further column.
NOTHING = -1
TILE_NM = 60_000  # A cross-section of the whole chip would change at every vertex in it.
MAX_SPACING_NM = round(MAX_SPACING_UM * 1000)


def couplings(
    boxes: Boxes, ground: int, tables: CapacitanceTables
) -> defaultdict[tuple[int, int], float]:
    """Returns the farads between each two nets, with the lower net number first."""
    found: defaultdict[tuple[int, int], float] = defaultdict(float)
    for view in (boxes, boxes[:, [1, 0, 3, 2, NET, LEVEL]]):
        for bottom in range(view[:, 1].min(), view[:, 3].max(), TILE_NM):
            strip = _clipped(view, 1, bottom, bottom + TILE_NM)
            for left in range(view[:, 0].min(), view[:, 2].max(), TILE_NM):
                start, stop = left - MAX_SPACING_NM, left + TILE_NM + MAX_SPACING_NM
                substrate = (start, bottom, stop, bottom + TILE_NM, ground, SUBSTRATE)
                tile = np.vstack([substrate, _clipped(strip, 0, start, stop)])
                nets, tile[:, NET] = np.unique(tile[:, NET], return_inverse=True)
                farads = _sweep(tile, left, left + TILE_NM, tables)
                farads = np.triu(farads + farads.T, 1)
                for one, other in np.argwhere(farads):
                    found[int(nets[one]), int(nets[other])] += farads[one, other]
    return found


def _clipped(boxes: Boxes, axis: int, low: int, high: int) -> Boxes:
    inside = boxes[(boxes[:, axis] < high) & (boxes[:, axis + 2] > low)]
    inside[:, [axis, axis + 2]] = inside[:, [axis, axis + 2]].clip(low, high)
    return inside


@numba.njit(cache=True)
def _sweep(boxes: Boxes, left: int, right: int, tables: CapacitanceTables) -> Floats:
    """Sums the cross-sections of a tile from `left` to `right`. The first box is the substrate."""
    count, levels = boxes[:, NET].max() + 1, len(tables.area)
    farads = np.zeros((count, count))
    xs = np.unique(np.concatenate((boxes[:, 0], boxes[:, 2])))
    first, last = np.searchsorted(xs, boxes[:, 0]), np.searchsorted(xs, boxes[:, 2])
    cover = np.zeros((len(xs), levels), np.int64)
    nets = np.full((len(xs), levels), NOTHING)
    nets[:, 0] = boxes[0, NET]
    heights = np.concatenate(
        (boxes[1:, 3], boxes[1:, 1])
    )  # At one height, the boxes' ends come first.
    events = np.argsort(heights, kind="mergesort")
    for step in range(len(events) - 1):
        begins, box = divmod(events[step], len(boxes) - 1)
        box += 1
        level = boxes[box, LEVEL]
        for column in range(first[box], last[box]):
            cover[column, level] += 1 if begins else -1
            if begins:
                nets[column, level] = boxes[box, NET]
            elif not cover[column, level]:
                nets[column, level] = NOTHING if level else boxes[0, NET]
        depth_um = (heights[events[step + 1]] - heights[events[step]]) / 1000
        if depth_um:
            _section(xs, nets, left, right, depth_um, tables, farads)
    return farads


@numba.njit(cache=True)
def _section(
    xs: Boxes,
    nets: Boxes,
    left: int,
    right: int,
    depth_um: float,
    tables: CapacitanceTables,
    farads: Floats,
) -> None:
    levels = len(tables.area)
    # Only the columns at which something changes are kept.
    kept, count = np.zeros(len(xs), np.int64), 1
    for column in range(1, len(xs)):
        for level in range(levels):
            if column == len(xs) - 1 or nets[column, level] != nets[column - 1, level]:
                kept[count] = column
                count += 1
                break
    xs, nets = xs[kept[:count]], nets[kept[: count - 1]]
    for column in range(len(nets)):
        area_um2 = max(0, min(xs[column + 1], right) - max(xs[column], left)) / 1000 * depth_um
        below = 0
        for level in range(1, levels):
            net = nets[column, level]
            if net == NOTHING:
                continue
            # The area is halved, since the sections along x and along y each cover all of it.
            farads[net, nets[column, below]] += tables.area[level, below] * area_um2 / 2
            below = level
            for way, x in ((-1, xs[column]), (1, xs[column + 1])):
                # An edge on the border of two tiles belongs to the one that holds its wire.
                ours = left <= x - (way > 0) < right
                if ours and level >= POLY and nets[column + way, level] == NOTHING:
                    _edge(xs, nets, column, level, way, depth_um, tables, farads)


@numba.njit(cache=True)
def _edge(
    xs: Boxes,
    nets: Boxes,
    column: int,
    level: int,
    way: int,
    depth_um: float,
    tables: CapacitanceTables,
    farads: Floats,
) -> None:
    net, far = nets[column, level], int(way > 0)  # `far` picks the side that faces `way`.
    x, levels = xs[column + far], len(tables.area)
    back, beyond = column, column + way
    while 0 <= back < len(nets) and nets[back, level] == net:
        back -= way
    while 0 <= beyond < len(nets) and nets[beyond, level] == NOTHING:
        beyond += way
    width_um = abs(x - xs[back + far]) / 1000
    gap_um = min(MAX_SPACING_UM, abs(xs[beyond + 1 - far] - x) / 1000)
    narrow_um, wide_um = tables.widths_um[level, 0], tables.widths_um[level, 1]
    wide = min(1.0, max(0.0, np.log(width_um / narrow_um) / np.log(wide_um / narrow_um + 1e-9)))
    # The transistor's model holds the field between a gate and its junctions.
    gate = level == POLY and nets[column + way, DIFFUSION] != NOTHING

    near_um = 0.0
    while near_um < gap_um / 2:
        column += way
        far_um = min(gap_um / 2, abs(xs[column + far] - x) / 1000)
        below, above = level - 1, level + 1
        while nets[column, below] == NOTHING:
            below -= 1
        while above < levels and nets[column, above] == NOTHING:
            above += 1
        curves = tables.edge[level, below, above]
        if gap_um < MAX_SPACING_UM and not gate:
            lateral = _read(curves, wide, gap_um, 0) * (far_um - near_um) / gap_um
            farads[net, nets[beyond, level]] += lateral * depth_um
        for part, plane in ((1, below), (2, above)):
            if plane < levels and not (gate and part == 1):
                fringe = _read(curves, wide, 2 * far_um, part) - _read(
                    curves, wide, 2 * near_um, part
                )
                farads[net, nets[column, plane]] += max(0.0, fringe) * depth_um
        near_um = far_um


@numba.njit(cache=True)
def _read(curves: Floats, wide: float, gap_um: float, part: int) -> float:
    step = min(int(gap_um / SPACING_STEP_UM), curves.shape[1] - 2)
    on = gap_um / SPACING_STEP_UM - step
    narrow = (1 - on) * curves[0, step, part] + on * curves[0, step + 1, part]
    broad = (1 - on) * curves[1, step, part] + on * curves[1, step + 1, part]
    return (1 - wide) * narrow + wide * broad
