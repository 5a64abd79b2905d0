"""A bank is all the resistors of a cell, as serpentines at the minimum pitch in one guard ring."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from hamvlsi.circuit.schematic import Part
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.levels import paired, twin
from hamvlsi.drawing.row_plan import Plan, resistor_end_nm, side_inset_nm
from hamvlsi.pdk.devices import Device, Resistor
from hamvlsi.pdk.geometry import Geometry


class Terminal(NamedTuple):
    """A terminal is where an end of a serpentine meets a horizontal track."""

    net: str
    x: int
    lane_y: int
    track_y: int


class Serpentine(NamedTuple):
    """A serpentine is equal segments in series, one to a lane."""

    device: Device
    ends: tuple[str, str]
    segments: int
    x: int = 0  # of its middle
    first_y: int = 0  # the middle of its first lane
    step_nm: int = 0  # to the next lane
    aside_nm: tuple[int, int] = (0, 0)  # from each end's lane to its track
    starts_right: bool = False

    @property
    def ys(self) -> list[int]:
        return [self.first_y + lane * self.step_nm for lane in range(self.segments)]

    def body_xs(self, rules: Geometry) -> tuple[int, int]:
        left = self.x + rules.snap(-self.device.length_nm / 2)
        return left, left + self.device.length_nm


@dataclass(frozen=True, eq=False)
class BankPlan(Plan):
    """A bank's plan has every segment in place. No two tracks share a level on one side."""

    rules: Geometry
    body: str
    half_nm: int
    height_nm: int
    serpentines: tuple[Serpentine, ...]
    sides: Mapping[str, int]  # these nets' vertical tracks must be on the left (-1) or the right

    @property
    def well(self) -> tuple[bool, str]:
        return False, self.body

    @cached_property
    def nets(self) -> list[str]:
        return [self.body, *(each.net for each in self.terminals)]

    @cached_property
    def terminals(self) -> list[Terminal]:
        found = []
        for each in self.serpentines:
            left, right = each.body_xs(self.rules)
            near, far = left - self.rules.resistor_via_nm, right + self.rules.resistor_via_nm
            if each.starts_right:
                near, far = far, near
            heads = (near, each.ys[0]), (far if each.segments % 2 else near, each.ys[-1])
            for net, (x, y), aside_nm in zip(each.ends, heads, each.aside_nm, strict=True):
                found.append(Terminal(net, x, y, y + aside_nm))
        return found

    def draw(self, figure: Figure) -> None:
        """Draws all but its tracks and its ring."""
        rules, layers = self.rules, self.rules.layers
        for each in self.serpentines:
            _draw_serpentine(figure, each)
        half = rules.strap_nm // 2
        for _, x, lane_y, track_y in self.terminals:
            low, high = sorted((lane_y, track_y))
            figure.upright(layers.strap, x, low - half, high + half, rules.wide_strap_nm)
            figure.cut(layers.via_to_horizontal, x, track_y)
        reach_nm = max(abs(x.x) + resistor_end_nm(rules, x.device) for x in self.serpentines)
        margin_nm = _margin_nm(rules)
        poly = Box(-reach_nm, margin_nm, reach_nm, self.height_nm - margin_nm)
        if layers.poly_opening:
            figure.add(layers.poly_opening, *poly.grown(rules.poly_opening_enclosure_nm))
        figure.add(layers.resistor_implant, *poly.grown(rules.bank_implant_enclosure_nm))


def _draw_serpentine(figure: Figure, serpentine: Serpentine) -> None:
    rules, layers, step_nm = figure.rules, figure.rules.layers, serpentine.step_nm
    (left, right), width = serpentine.body_xs(rules), serpentine.device.width_nm
    (slot_nm, slot_width), end = rules.resistor_contact_nm, rules.strap_end_nm
    near, far = rules.resistor_head_nm, rules.resistor_head_nm + slot_nm
    slots = (right + near, right + far), (left - far, left - near)
    contact_pitch_nm = rules.cuts[layers.contact].pitch_nm
    aside_nm = (rules.resistor_contacts - 1) * contact_pitch_nm // 2
    for lane, y in enumerate(serpentine.ys):
        figure.across(layers.poly, left - far - end, right + far + end, y, width)
        figure.across(layers.resistor_body, left, right, y, width)
        for side, (low, high) in enumerate(slots):
            for contact_y in rules.spread(y - aside_nm, y + aside_nm, contact_pitch_nm):
                figure.across(layers.contact, low, high, contact_y, slot_width)
            joined = side == (lane + serpentine.starts_right) % 2 and lane + 1 < serpentine.segments
            bottom, top = sorted((y, y + step_nm if joined else y))
            figure.add(layers.strap, low - end, bottom - width // 2, high + end, top + width // 2)
        if rules.salicide_block:
            block, overlap_nm, (along_nm, across_nm) = rules.salicide_block
            lane_nm, head_nm = width + rules.resistor_space_nm, far + end + along_nm
            figure.across(block, left - overlap_nm, right + overlap_nm, y, lane_nm)
            for low, high in (left - head_nm, left), (right, right + head_nm):
                figure.across(layers.p_implant, low, high, y, width + 2 * across_nm)


def min_half_nm(rules: Geometry, parts: Iterable[Part]) -> int:
    ends = (resistor_end_nm(rules, each.of) for each in parts if isinstance(each.of, Resistor))
    return max(ends, default=0) + _margin_nm(rules) + side_inset_nm(rules, in_nwell=False)


def plan_bank(
    rules: Geometry, parts: Sequence[Part], ports: Sequence[str], half_nm: int, abreast: bool
) -> BankPlan:
    """The two serpentines of a matched pair are mirror images, whose last segments are neighbours.

    A resistor is taken to be driven at its first end. So a virtual ground at its other end lies
    beside its own twin, and far from any signal. If they may lie `abreast`, and are short enough,
    they are mirrored about the axis instead, and take half the lanes.
    """
    resistors = [each for each in parts if isinstance(each.of, Resistor)]
    found, half_nm = dict(_serpentines(parts, ports)), max(half_nm, min_half_nm(rules, parts))
    room_nm = half_nm - min_half_nm(rules, ()) - rules.resistor_space_nm
    left, right, sides = _halves(rules, found, ports, room_nm)
    width_nm = max(each.width_nm for each in (x.device for x in found.values()))
    pitch_nm, first_y = width_nm + rules.resistor_space_nm, _margin_nm(rules) + width_nm // 2
    quarter_nm, placed, lanes = rules.snap(pitch_nm / 4), [], 0
    for halves in zip_longest(left, right):
        for side, name in zip((-1, 1), halves, strict=True):
            if each := found.pop(name, None):
                x = side * (rules.resistor_space_nm + resistor_end_nm(rules, each.device))
                y = first_y + lanes * pitch_nm
                placed.append(each._replace(x=x, first_y=y, aside_nm=(-quarter_nm, quarter_nm)))
        lanes += 1
    for names in reversed(paired(found)):
        halved = abreast and len(names) == 2 and _takes_half(rules, found[names[0]], ports, room_nm)
        if rules.salicide_block and placed and halved != bool(placed[-1].x):
            lanes += 1  # a short block on the axis would meet those either side of it in a neck
        if halved:
            lanes += found[names[0]].segments
            y = first_y + (lanes - 1) * pitch_nm
            for side, name in zip((-1, 1), names, strict=True):
                each = found[name]._replace(first_y=y, step_nm=-pitch_nm)
                placed.append(_beside_axis(rules, each, side, quarter_nm))
            continue
        for name, upward in zip(names, (1, -1), strict=False):
            each, spare, aside_nm = found[name], 0, (0, 0)
            if each.segments == 1 and set(each.ends) <= set(ports):
                # Two tracks of the whole width would couple too much within one lane.
                spare, aside_nm = 1, (-upward * pitch_nm, 0)
            elif each.segments == 1:
                aside_nm = -upward * quarter_nm, upward * quarter_nm
            y = first_y + (lanes + (spare if upward > 0 else each.segments - 1)) * pitch_nm
            placed.append(each._replace(first_y=y, step_nm=upward * pitch_nm, aside_nm=aside_nm))
            lanes += each.segments + spare
    lanes = max(lanes, 2)  # the implant round one lane alone would be too narrow
    height_nm = lanes * pitch_nm - rules.resistor_space_nm + 2 * _margin_nm(rules)
    return BankPlan(rules, resistors[0].nets[-1], half_nm, height_nm, tuple(placed), sides)


def _takes_half(rules: Geometry, plus: Serpentine, ports: Sequence[str], room_nm: int) -> bool:
    """Whether a pair's plus side can keep to the left, where its nets' vertical tracks are."""
    crowded = plus.segments == 1 and any(net in ports for net in plus.ends)
    short = 2 * resistor_end_nm(rules, plus.device) <= room_nm
    return short and not crowded and all(net.endswith("_p") for net in plus.ends)


def _beside_axis(rules: Geometry, each: Serpentine, side: int, aside_nm: int) -> Serpentine:
    """A port's track spans the whole width, so each side of a long pair has a level of its own."""
    x = side * (rules.resistor_space_nm + resistor_end_nm(rules, each.device))
    ends_nm = (-aside_nm, aside_nm) if each.segments == 1 else (side * aside_nm,) * 2
    return each._replace(x=x, aside_nm=ends_nm, starts_right=side > 0)


def _serpentines(parts: Sequence[Part], ports: Sequence[str]) -> Iterator[tuple[str, Serpentine]]:
    """Each by the name of its first segment. A net that meets anything else ends a serpentine."""
    uses = Counter([*ports, *(net for each in parts for net in each.nets)])
    single = [each for each in parts if isinstance(each.of, Resistor) and each.of.count == 1]
    by_start = {each.nets[0]: each for each in single}
    following = {
        each.name: after
        for each in single
        if uses[each.nets[1]] == 2 and (after := by_start.get(each.nets[1])) and after.of == each.of
    }
    inner = {each.name for each in following.values()}
    for first in parts:
        if not isinstance(device := first.of, Resistor) or first.name in inner:
            continue
        last, segments = first, 1
        while last.name in following:
            last, segments = following[last.name], segments + 1
        one = Serpentine(replace(device, count=1), (first.nets[0], last.nets[1]), segments)
        yield from ((f"{finger}.{first.name}", one) for finger in range(device.count))


def _halves(
    rules: Geometry, found: Mapping[str, Serpentine], ports: Sequence[str], room_nm: int
) -> tuple[list[str], list[str], dict[str, int]]:
    """The short resistors that take only the left of a lane, or its right, and their nets' sides.

    Their tracks must not cross the axis, so they are those between single-ended internal nets.
    """
    short = [
        name
        for name, each in found.items()
        if each.segments == 1
        and 2 * resistor_end_nm(rules, each.device) <= room_nm
        and not any(twin(net) or net in ports for net in each.ends)
    ]
    names: dict[int, list[str]] = {-1: [], 1: []}
    sides: dict[str, int] = {}
    for rank, name in enumerate(short):
        side = -1 if 2 * rank < len(short) else 1
        if all(sides.get(net, side) == side for net in found[name].ends):
            sides |= dict.fromkeys(found[name].ends, side)
            names[side].append(name)
    return (names[-1], names[1], sides) if names[1] else ([], [], {})


def _margin_nm(rules: Geometry) -> int:
    return rules.ring_nm + rules.bank_tap_space_nm
