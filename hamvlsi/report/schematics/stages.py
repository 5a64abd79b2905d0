"""This module gives a cell's devices and wires their places, for any program to draw them in."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.drawing.levels import twin
from hamvlsi.pdk.devices import Capacitor, Transistor
from hamvlsi.report.schematics.arrangement import Channel, Spot, arranged

Point = tuple[int, int]  # y grows downwards
GRID = 10


class Spacing(NamedTuple):
    """A spacing is the room that one program's symbols and labels take."""

    level: int  # from one net down to the next
    lane: int  # between nets of one level that would overlap
    room: Callable[[Part], tuple[float, float]]  # to the left of a device, and to the right
    max_columns: int = 1_000  # a wider stage is cut into several


class Placed(NamedTuple):
    """A placed device has a straight wire from each of its `channel_terminals` to one of `ends`."""

    part: Part
    centre: Point
    ends: tuple[Point, Point]

    @property
    def facing(self) -> Point:
        """The direction of the first end."""
        (x, y), (to_x, to_y) = self.centre, self.ends[0]
        return (to_x > x) - (to_x < x), (to_y > y) - (to_y < y)


class Trunk(NamedTuple):
    """A trunk is the level wire of a net, on which its devices' wires end."""

    y: int
    left: int
    right: int
    net: str


@dataclass(frozen=True)
class Stage:
    """A stage is devices that wires join. Its origin is its upper left corner."""

    placed: tuple[Placed, ...]
    trunks: tuple[Trunk, ...]
    size: Point


def channel_terminals(part: Part) -> tuple[int, int]:
    """The numbers of the two terminals that carry its current, the upper one first."""
    if not isinstance(part.of, Transistor):
        return 0, 1
    return (0, 2) if part.of.kind.polarity > 0 else (2, 0)


def ends(part: Part) -> tuple[str, str]:
    top, bottom = channel_terminals(part)
    return part.nets[top], part.nets[bottom]


def stages(cell: Cell, spacing: Spacing) -> list[Stage]:
    """Every device of the cell is in one of them. Its inner cells are in none."""
    devices, bridges = list[Part](), list[Part]()
    for part in (each for each in cell.parts if not isinstance(each.of, Cell)):
        one, other = ends(part)
        (bridges if twin(one) == other else devices).append(part)
    ties = tuple(ends(each) for each in bridges if not isinstance(each.of, Transistor))
    found = [
        _stage(devices, some, spacing)
        for spots in arranged(tuple(map(_channel, devices)), ties)
        for some in _cut(spots, spacing.max_columns)
    ]
    for part in bridges:  # it lies between the two halves of a differential circuit, if it can
        for k, stage in enumerate(found):
            if placed := _across(part, stage):
                found[k] = replace(stage, placed=(*stage.placed, placed))
                break
        else:
            found.append(_stage([part], [Spot(0, 0, (0, 1))], spacing))
    return found


def packed(sizes: Sequence[Point], width: float) -> tuple[list[Point], Point]:
    """The corners of rectangles in rows of this width, and the size of them all.

    A low rectangle goes under the one before it, where the row has the height to spare.
    """
    corners: list[Point] = []
    left = right = top = bottom = floor = widest = 0
    for wide, high in sizes:
        if bottom + high > floor or left + wide > width:
            left, bottom = right, top
        if left and left + wide > width:
            left, right, top, bottom = 0, 0, floor, floor
        corners.append((left, bottom))
        right, bottom = max(right, left + wide), bottom + high
        widest, floor = max(widest, right), max(floor, bottom)
    return corners, (widest, floor)


def on_grid(length: float) -> int:
    return GRID * math.ceil(length / GRID)


def _channel(part: Part) -> Channel:
    nets = ends(part)
    switched = any("switch" in name for name in (part.name, *nets))
    return Channel(*nets, biased=not (switched or isinstance(part.of, Capacitor)))


def _cut(spots: list[Spot], max_columns: int) -> Iterator[list[Spot]]:
    columns = 1 + max(each.column for each in spots)
    width = math.ceil(columns / math.ceil(columns / max_columns))
    for first in range(0, columns, width):
        yield [each for each in spots if first <= each.column < first + width]


def _stage(parts: Sequence[Part], spots: list[Spot], spacing: Spacing) -> Stage:
    rooms: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for spot in sorted(spots, key=lambda each: each.column):
        rooms[spot.column].append(spacing.room(parts[spot.number]))
    sides = (on_grid(max(side)) for each in rooms.values() for side in zip(*each, strict=True))
    edges = list(accumulate(sides))
    xs = dict(zip(rooms, edges[::2], strict=True))
    taps: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, column, levels in spots:
        for net, level in zip(ends(parts[number]), levels, strict=True):
            taps[level][net].append(xs[column])
    trunks, lowest, y = dict[tuple[int, str], Trunk](), dict[int, int](), 3 * GRID
    for level in sorted(taps):
        for lane, net, left, right in _lanes(taps[level].items()):
            trunks[level, net] = Trunk(y + lane * spacing.lane, left, right, net)
            lowest[level] = max(lowest.get(level, 0), trunks[level, net].y)
        y = lowest[level] + spacing.level
    placed = []
    for number, column, levels in spots:
        part, x = parts[number], xs[column]
        one, other = (trunks[key].y for key in zip(levels, ends(part), strict=True))
        centre = x, lowest[min(levels)] + spacing.level // 2
        placed.append(Placed(part, centre, ((x, one), (x, other))))
    size = edges[-1], max(lowest.values()) + 2 * GRID
    return Stage(tuple(placed), tuple(sorted(trunks.values())), size)


def _lanes(taps: Iterable[tuple[str, list[int]]]) -> Iterator[tuple[int, str, int, int]]:
    """The nets of one level share a lane unless they would touch."""
    rights: dict[int, int] = {}
    for left, right, net in sorted((min(xs), max(xs), net) for net, xs in taps):
        lane = next((lane for lane, end in rights.items() if end < left), len(rights))
        rights[lane] = right
        yield lane, net, left, right


def _across(part: Part, stage: Stage) -> Placed | None:
    """A passive device on its side, if its two nets are neighbours with nothing between them."""
    if isinstance(part.of, Transistor):
        return None
    for left, right in pairwise(stage.trunks):
        if left.y != right.y or {left.net, right.net} != {*ends(part)}:
            continue
        if not any(left.right < each.centre[0] < right.left for each in stage.placed):
            points = {left.net: (left.right, left.y), right.net: (right.left, left.y)}
            one, other = (points[net] for net in ends(part))
            return Placed(part, (on_grid((2 * left.right + right.left) / 3), left.y), (one, other))
    return None
