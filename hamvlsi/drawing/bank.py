"""A bank is all the resistors of a cell, as serpentines at the minimum pitch in one guard ring."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from hamvlsi.circuit.schematic import Part
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.drawing.levels import paired
from hamvlsi.drawing.row_plan import Plan, resistor_end_nm, side_inset_nm
from hamvlsi.pdk.devices import Device, Resistor
from hamvlsi.pdk.geometry import Geometry

VIA_INSET_NM = 200  # from the body of a resistor


class Terminal(NamedTuple):
    """A terminal is where an end of a serpentine meets a horizontal track."""

    net: str
    x: int
    head_y: int
    y: int


class Serpentine(NamedTuple):
    """A serpentine is equal segments in series, one to a lane. It starts on the left."""

    device: Device
    ends: tuple[str, str]
    segments: int
    first_y: int = 0  # the middle of its first lane
    step_nm: int = 0  # to the next lane
    aside_nm: tuple[int, int] = (0, 0)  # from each end's lane to its track

    @property
    def ys(self) -> list[int]:
        return [self.first_y + lane * self.step_nm for lane in range(self.segments)]


@dataclass(frozen=True, eq=False)
class BankPlan(Plan):
    """A bank's plan has every segment in place. Each track has the whole width to itself."""

    rules: Geometry
    body: str
    half_nm: int
    serpentines: tuple[Serpentine, ...]
    height_nm: int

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
            left, right = _body(self.rules, each.device)
            near, far = left - VIA_INSET_NM, right + VIA_INSET_NM
            heads = (near, each.ys[0]), (far if each.segments % 2 else near, each.ys[-1])
            for net, (x, y), aside_nm in zip(each.ends, heads, each.aside_nm, strict=True):
                found.append(Terminal(net, x, y, y + aside_nm))
        return found

    def draw(self, figure: Figure) -> None:
        """Draws all but its tracks and its ring."""
        rules, layers = self.rules, self.rules.layers
        (slot_nm, slot_width), end = rules.resistor_contact_nm, rules.strap_end_nm
        for each in self.serpentines:
            (left, right), width = _body(rules, each.device), each.device.width_nm
            slots = (right, right + slot_nm), (left - slot_nm, left)
            for lane, y in enumerate(each.ys):
                figure.across(layers.poly, left - slot_nm - end, right + slot_nm + end, y, width)
                figure.across(layers.resistor_body, left, right, y, width)
                for side, (low, high) in enumerate(slots):
                    figure.across(layers.contact, low, high, y, slot_width)
                    joined = side == lane % 2 and lane + 1 < each.segments
                    bottom, top = sorted((y, y + each.step_nm if joined else y))
                    head = Box(low - end, bottom - width // 2, high + end, top + width // 2)
                    figure.add(layers.strap, *head)
        for _, x, head_y, y in self.terminals:
            low, high = sorted((head_y, y))
            half = rules.strap_nm // 2
            figure.upright(layers.strap, x, low - half, high + half, rules.wide_strap_nm)
            figure.cut(layers.via_to_horizontal, x, y)
        reach_nm = max(resistor_end_nm(rules, each.device) for each in self.serpentines)
        margin_nm = _margin_nm(rules)
        poly = Box(-reach_nm, margin_nm, reach_nm, self.height_nm - margin_nm)
        if layers.poly_opening:
            figure.add(layers.poly_opening, *poly.grown(rules.poly_opening_enclosure_nm))
        figure.add(layers.resistor_implant, *poly.grown(rules.bank_implant_enclosure_nm))


def min_half_nm(rules: Geometry, resistors: Iterable[Part]) -> int:
    ends = (resistor_end_nm(rules, each.of) for each in resistors if isinstance(each.of, Resistor))
    return max(ends, default=0) + _margin_nm(rules) + side_inset_nm(rules, in_nwell=False)


def plan_bank(
    rules: Geometry, parts: Sequence[Part], ports: Sequence[str], half_nm: int
) -> BankPlan:
    """The two serpentines of a matched pair are mirror images, whose last segments are neighbours.

    A resistor is taken to be driven at its first end. So a virtual ground at its other end lies
    beside its own twin, and far from any signal.
    """
    found, placed = dict(_serpentines(parts, ports)), []
    y = _margin_nm(rules)  # the lower edge of the next lane
    for names in reversed(paired(found)):
        for name, direction in zip(names, (1, -1), strict=False):
            each = found[name]
            width_nm, lanes, aside_nm = each.device.width_nm, each.segments, (0, 0)
            pitch_nm = width_nm + rules.resistor_space_nm
            if lanes == 1 and set(each.ends) <= set(ports):
                # Two tracks of the whole width would couple too much within one lane.
                lanes, aside_nm = 2, (-direction * pitch_nm, 0)
            elif lanes == 1:
                aside_nm = (
                    -direction * rules.snap(pitch_nm / 4),
                    direction * rules.snap(pitch_nm / 4),
                )
            first = lanes - each.segments if direction > 0 else each.segments - 1
            first_y, step_nm = y + width_nm // 2 + first * pitch_nm, direction * pitch_nm
            placed.append(each._replace(first_y=first_y, step_nm=step_nm, aside_nm=aside_nm))
            y += lanes * pitch_nm
    # The implant round one lane alone would be too narrow.
    y = max(y, _margin_nm(rules) + 2 * pitch_nm)
    height_nm = y - rules.resistor_space_nm + _margin_nm(rules)
    body = next(each.nets[-1] for each in parts if isinstance(each.of, Resistor))
    return BankPlan(rules, body, max(half_nm, min_half_nm(rules, parts)), tuple(placed), height_nm)


def _serpentines(parts: Sequence[Part], ports: Sequence[str]) -> Iterator[tuple[str, Serpentine]]:
    """Each by the name of its first segment. A net that meets anything else ends a serpentine."""
    uses = Counter([*ports, *(net for each in parts for net in each.nets)])
    by_start = {each.nets[0]: each for each in parts if isinstance(each.of, Resistor)}
    following = {
        each.name: after
        for each in parts
        if uses[each.nets[1]] == 2
        and (after := by_start.get(each.nets[1]))
        and after.of == each.of
        and isinstance(each.of, Resistor)
        and each.of.count == 1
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


def _body(rules: Geometry, device: Device) -> tuple[int, int]:
    left = rules.snap(-device.length_nm / 2)
    return left, left + device.length_nm


def _margin_nm(rules: Geometry) -> int:
    return rules.ring_nm + rules.bank_tap_space_nm
