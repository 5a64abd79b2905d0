"""Where each device stands in its device row. x = 0 is the cell's axis."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from hamvlsi.drawing import fingers
from hamvlsi.drawing.fingers import FingerArray, Strap, span_nm
from hamvlsi.drawing.groups import Group, max_array_height_nm
from hamvlsi.pdk.devices import Device, Resistor
from hamvlsi.pdk.geometry import Geometry

FINGERS_PER_COLUMN = 8  # a flatter signal pair would have more wire on its drains for each finger
SIGNAL_COLUMN_NM = 18_000  # with wide fingers, a column of this height is as good


class ArrayPlace(NamedTuple):
    """A group's columns stand on the left (-1), on the right (1) or across the axis (0)."""

    group: Group
    side: int
    inner_nm: int  # from the axis
    columns: int  # of each part


class RowSketch(NamedTuple):
    """A sketch is a device row's arrangement in numbers alone, which is quick to try."""

    half_nm: int  # from the axis to the edge of the cell
    height_nm: int  # of its tallest array, at most
    places: tuple[ArrayPlace, ...] = ()
    dummy_x: int = 0


class Plan(ABC):
    """A plan is a row of a cell with every device in place, but no tracks yet."""

    rules: Geometry
    half_nm: int

    @property
    @abstractmethod
    def well(self) -> tuple[bool, str]:
        """Whether its lower tap lies in an n well, and the net of that tap."""

    @cached_property
    @abstractmethod
    def nets(self) -> list[str]:
        """The net of each track that it will have, with the rail's first."""


@dataclass(frozen=True, eq=False)
class RowPlan(Plan):
    """This is the plan of a device row, which has matched parts either side of the axis."""

    rules: Geometry
    groups: tuple[Group, ...]
    half_nm: int
    arrays: tuple[FingerArray, ...] = ()  # none if it holds resistors
    dummies: tuple[tuple[int, int], ...] = ()  # the x and the top of each dummy gate

    @property
    def well(self) -> tuple[bool, str]:
        return self.groups[0].well

    @cached_property
    def straps(self) -> list[Strap]:
        return [strap for array in self.arrays for strap in array.straps()]

    @cached_property
    def nets(self) -> list[str]:
        first = self.groups[0]
        body = first.well[1]
        if self.arrays:
            return list(dict.fromkeys([body, *(strap.net for strap in self.straps)]))
        return [body, *(net for part in first.parts * first.device.count for net in part.nets[:2])]


def side_inset_nm(rules: Geometry, in_nwell: bool) -> int:
    """Half the space between a guard ring and a like one in the next column."""
    return (rules.well_space_nm if in_nwell else rules.implant_space_nm) // 2


def resistor_end_nm(rules: Geometry, device: Device) -> int:
    head_nm = rules.resistor_head_nm + rules.resistor_contact_nm[0] + rules.strap_end_nm
    return head_nm - rules.snap(-device.length_nm / 2)


@lru_cache(maxsize=4096)
def sketch(groups: tuple[Group, ...], half_nm: int, reach_nm: int = 0) -> RowSketch:
    """The lowest arrangement that fits in the width, or else the tallest.

    It leaves a gap at the axis if its devices would otherwise end within `reach_nm` of that.
    """
    rules = groups[0].rules
    edge_nm = side_inset_nm(rules, groups[0].well[0]) + rules.ring_nm
    if isinstance(device := groups[0].device, Resistor):
        return RowSketch(resistor_end_nm(rules, device) + rules.resistor_tap_space_nm + edge_nm, 0)

    def arranged(height_nm: int) -> RowSketch:
        found = _arrange(groups, height_nm, 0)
        if reach_nm > found.half_nm:
            found = _arrange(groups, height_nm, reach_nm - found.half_nm)
        return found._replace(half_nm=found.half_nm + rules.array_space_nm + edge_nm)

    lowest = max(_min_rows(group) * group.pitch_nm for group in groups)
    taller = {
        rows * each.pitch_nm
        for each in groups
        for rows in range(lowest // each.pitch_nm + 1, each.units + 1)
        if rows * each.pitch_nm <= max_array_height_nm(rules)
    }
    heights = sorted({lowest, *taller})
    first = bisect_left(heights[:-1], True, key=lambda each: arranged(each).half_nm <= half_nm)
    return arranged(heights[first])


@lru_cache(maxsize=4096)
def plan_row(groups: tuple[Group, ...], half_nm: int, reach_nm: int) -> RowPlan:
    found = sketch(groups, half_nm, reach_nm)
    arrays: list[FingerArray] = []
    dummies: tuple[tuple[int, int], ...] = ()
    for group, side, inner, columns in found.places:
        rules, _, device, parts, series, asymmetric, inline, _ = group
        new: tuple[FingerArray, ...] = (fingers.single(rules, parts[0], device, columns),)
        if inline:
            new = (fingers.inline_stack(rules, series, device),)
        elif series:
            new = (fingers.folded_stack(rules, parts[0], device, len(series)),)
        elif asymmetric:
            new = fingers.halves(rules, parts[0], parts[0], device, columns, join=False)[1:]
        elif len(parts) == 2:
            new = fingers.halves(rules, parts[0], parts[1], device, columns, join=not side)
            dummies = tuple((x, new[0].top) for x in (-found.dummy_x, found.dummy_x) if x)
        width = new[0].width_nm
        if len(new) == 2:
            arrays += [replace(new[0], left=-inner - width), replace(new[1], left=inner)]
        elif side < 0:
            arrays.append(replace(new[0].mirrored(), left=-inner - width))
        else:
            arrays.append(replace(new[0], left=inner if side else rules.snap(-width / 2)))
    return RowPlan(groups[0].rules, groups, max(half_nm, found.half_nm), tuple(arrays), dummies)


def _min_rows(group: Group) -> int:
    if not group.carries_signal:
        return 1
    count = group.device.count
    rows = math.ceil(count / max(2, count // FINGERS_PER_COLUMN))
    return max(1, min(rows, SIGNAL_COLUMN_NM // group.pitch_nm))


def _arrange(groups: Sequence[Group], height_nm: int, gap_nm: int) -> RowSketch:
    """Works from the axis out. Pairs stand either side of it, and single parts even the sides."""
    rules = groups[0].rules
    places: list[ArrayPlace] = []
    space, dummy_x = rules.array_space_nm, 0
    free = dict.fromkeys((-1, 1), gap_nm + space // 2)  # the first free place on each side

    def centre(group: Group, columns: int, width_nm: int) -> None:
        places.append(ArrayPlace(group, 0, 0, columns))
        free[-1] = free[1] = space - rules.snap(-width_nm / 2)

    def beside(group: Group, side: int, columns: int, width_nm: int) -> None:
        places.append(ArrayPlace(group, side, free[side], columns))
        free[side] += width_nm + space

    last_pair = max((k for k, group in enumerate(groups) if len(group.parts) == 2), default=None)
    if any(group.side for group in groups[last_pair:]):
        last_pair = None  # a dummy would only part an asymmetric pair from its cascodes
    for index, group in enumerate(groups):
        device, parts = group.device, group.parts
        columns = math.ceil(group.units / (height_nm // group.pitch_nm))
        if group.carries_signal and columns < group.units:
            columns += columns % 2  # two fingers then share each drain, which halves its junction
        central = not places and not gap_nm and parts[0].nets[2] == parts[-1].nets[2]
        if group.inline and central:
            centre(group, 1, span_nm(rules, device, group.units))
        elif group.inline and group.units > 1:
            for side, piece in zip((-1, 1), group.pieces(2), strict=True):
                beside(piece, side, 1, span_nm(rules, device, piece.units))
        elif group.series:
            width_nm = span_nm(rules, device, 1) + fingers.drain_step_nm(rules)
            for rank, piece in enumerate(group.pieces(columns)):
                if central and columns % 2 and not rank:
                    centre(piece, 1, width_nm)
                else:
                    beside(piece, min(free, key=free.__getitem__), 1, width_nm)
        elif group.side:
            beside(group, group.side, columns, span_nm(rules, device, columns))
        elif central:
            centre(group, columns, span_nm(rules, device, len(parts) * columns))
        elif len(parts) == 2:
            free[1] = max(free.values())
            beside(group, 1, columns, span_nm(rules, device, columns))
            free[-1] = free[1]
        else:
            for side, its_columns, piece in _evened(group, columns, free):
                beside(piece, side, its_columns, span_nm(rules, device, its_columns))
        if index == last_pair:  # the outermost fingers get poly beside them, as the others have
            dummy_x = free[1] - space + rules.dummy_nm - rules.gate_pad_nm[0] // 2
            free[-1] = free[1] = free[1] + rules.dummy_nm
    return RowSketch(max(free.values()) - space, height_nm, tuple(places), dummy_x)


def _evened(group: Group, columns: int, free: dict[int, int]) -> list[tuple[int, int, Group]]:
    """Divides a single part between the sides. Each piece comes with its side and its columns."""
    count, near = group.device.count, min(free, key=free.__getitem__)
    lead = (free[-near] - free[near]) / span_nm(group.rules, group.device, 1)
    near_columns = min(columns, int((columns + lead + 1) / 2))
    if near_columns == columns:
        return [(near, columns, group)]
    split = math.ceil(count * near_columns / columns)
    pieces = group.piece(0, split), group.piece(split, count)
    return [(near, near_columns, pieces[0]), (-near, columns - near_columns, pieces[1])]
