"""Which devices share a shelf, and where each stands on it. x = 0 is the cell's axis."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import NamedTuple

from hamvlsi.circuit.schematic import Part
from hamvlsi.drawing.figure import snap
from hamvlsi.drawing.fingers import Block, Pin, halves, row_pitch_nm, single
from hamvlsi.drawing.levels import paired
from hamvlsi.pdk import drawing as rules
from hamvlsi.pdk.devices import Device, Resistor

RING_NM = rules.TAP_INSET_NM + rules.TAP_NM
TALLEST_NM = 2 * (rules.TAP_REACH_NM - rules.DIFFUSION_Y_NM)  # of an array between two taps
DUMMY_NM = rules.DUMMY_SPACE_NM + rules.GATE_PAD_NM[0]
FINGERS_A_COLUMN = 8  # a flatter pair would have more wire on its drains for each finger


class Group(NamedTuple):
    """One part, or a matched pair with the left one first."""

    stem: str
    device: Device
    parts: tuple[Part, ...]

    @property
    def well(self) -> tuple[bool, str]:
        """Whether it lies in an nwell, and the net of its body."""
        return rules.IN_NWELL.get(self.device.kind, False), self.parts[0].nets[-1]


@dataclass(frozen=True, eq=False)
class Plan:
    groups: tuple[Group, ...]
    half_nm: int  # from the axis to the edge of the cell
    blocks: tuple[Block, ...] = ()  # none if it holds resistors
    dummies: tuple[tuple[int, int], ...] = ()  # the middle and top of each

    @cached_property
    def pins(self) -> list[Pin]:
        return [pin for block in self.blocks for pin in block.pins()]

    @cached_property
    def nets(self) -> list[str]:
        """One entry for each track that it will have, the rail's first."""
        body = self.groups[0].well[1]
        if self.blocks:
            return list(dict.fromkeys([body, *(pin.net for pin in self.pins)]))
        _, device, parts = self.groups[0]
        return [body, *(net for part in parts * device.count for net in part.nets[:2])]


def side_inset_nm(in_nwell: bool) -> int:
    """Half the space that a ring keeps from its like in the next column."""
    return (rules.WELL_SPACE_NM if in_nwell else rules.IMPLANT_SPACE_NM) // 2


def groups_of(parts: Sequence[Part]) -> list[Group]:
    """X_p and X_m are a matched pair if they are alike."""
    named = {part.name: part for part in parts}
    groups = []
    for names in paired(named):
        one, other = named[names[0]], named[names[-1]]
        assert isinstance(one.of, Device) and isinstance(other.of, Device)
        if one is other:
            groups.append(Group(one.name, one.of, (one,)))
        elif one.of == other.of and (len(one.nets) == 2 or one.nets[-1] == other.nets[-1]):
            groups.append(Group(one.name[:-2], one.of, (one, other)))
        else:
            groups += [Group(one.name, one.of, (one,)), Group(other.name, other.of, (other,))]
    return groups


def plan_shelves(groups: list[Group], hints: Iterable[Sequence[str]], half_nm: int) -> list[Plan]:
    """From the top down. A hinted shelf grows wider if it must; other parts fill new shelves."""
    shelves: list[list[Group]] = []
    for patterns in hints:
        wanted = [
            each for pattern in patterns for each in groups if fnmatchcase(each.stem, pattern)
        ]
        groups = [each for each in groups if each not in wanted]
        shelves += _fill(dict.fromkeys(wanted), None)
    pieces = [piece for group in groups for piece in _pieces(group)]
    shelves += _fill(sorted(pieces, key=lambda each: (each.well, -len(each.parts))), half_nm)
    plans: list[Plan] = []
    for shelf in _sided(shelves):
        above = plans[-1].groups[0] if plans else None
        # What a pair of resistors feeds stands under their ends, to keep that wire short.
        fed = above and isinstance(above.device, Resistor) and len(above.parts) == 2
        if above and fed and above.parts[0].nets[1] in shelf[0].parts[0].nets:
            plans.append(_plan(shelf, half_nm, _resistor_end_nm(above.device) + DUMMY_NM // 2))
        else:
            plans.append(_plan(shelf, half_nm, 0))
    return plans


def least_half_nm(group: Group) -> int:
    return _plan((group,), 0, 0).half_nm


def _pieces(group: Group) -> Iterator[Group]:
    """A part in pieces that are each no more than one column tall."""
    most = max(1, TALLEST_NM // row_pitch_nm(group.device))
    count = group.device.count
    pieces = math.ceil(count / most)
    for index in range(pieces):
        share = count // pieces + (index < count % pieces)
        yield group._replace(device=replace(group.device, count=share))


def _fill(groups: Iterable[Group], half_nm: int | None) -> list[list[Group]]:
    """Each group joins the first shelf that is in its well and has room."""

    def takes(shelf: list[Group], group: Group) -> bool:
        if any(isinstance(each.device, Resistor) for each in (shelf[0], group)):
            return False
        if shelf[0].well != group.well:
            return False
        return half_nm is None or _plan((*shelf, group), half_nm, 0).half_nm <= half_nm

    shelves: list[list[Group]] = []
    for group in groups:
        if shelf := next((shelf for shelf in shelves if takes(shelf, group)), None):
            shelf.append(group)
        else:
            shelves.append([group])
    return shelves


def _sided(shelves: list[list[Group]]) -> Iterator[tuple[Group, ...]]:
    """Of each pair, the one that shares more nets with the left side goes there."""
    left: set[str] = set()
    for shelf in shelves:
        sided = []
        for group in shelf:
            parts = sorted(group.parts, key=lambda part: -len(left.intersection(part.nets)))
            left |= set(parts[0].nets) - set(parts[-1].nets)
            sided.append(group._replace(parts=tuple(parts)))
        yield tuple(sided)


@lru_cache(maxsize=4096)
def _plan(groups: tuple[Group, ...], half_nm: int, reach_nm: int) -> Plan:
    """The lowest arrangement that fits in the width, or else the narrowest."""
    edge_nm = side_inset_nm(groups[0].well[0]) + RING_NM
    if isinstance(device := groups[0].device, Resistor):
        needed = _resistor_end_nm(device) + rules.RESISTOR_TAP_SPACE_NM + edge_nm
        return Plan(groups, max(half_nm, needed))
    lowest = max(_least_rows(group) * row_pitch_nm(group.device) for group in groups)
    heights = {
        rows * row_pitch_nm(group.device)
        for group in groups
        for rows in range(1, group.device.count + 1)
    }
    plans = []
    for height in sorted({lowest, *(each for each in heights if lowest < each <= TALLEST_NM)}):
        blocks, dummies, extent = _arrange(groups, height, 0)
        if reach_nm > extent:
            blocks, dummies, extent = _arrange(groups, height, reach_nm - extent)
        needed = extent + rules.BLOCK_SPACE_NM + edge_nm
        plans.append(Plan(groups, max(half_nm, needed), blocks, dummies))
        if needed <= half_nm:
            break
    return min(plans, key=lambda plan: plan.half_nm)


def _resistor_end_nm(device: Device) -> int:
    return -snap(-device.length_nm / 2) + rules.SLOT_NM[0] + rules.LI_END_NM


def _least_rows(group: Group) -> int:
    count = group.device.count
    if len(group.parts) == 1:
        return 1
    rows = math.ceil(count / max(2, count // FINGERS_A_COLUMN))
    return max(1, min(rows, TALLEST_NM // row_pitch_nm(group.device)))


def _columns(group: Group, height_nm: int) -> int:
    device = group.device
    columns = math.ceil(device.count / (height_nm // row_pitch_nm(device)))
    if len(group.parts) == 2 and device.length_nm < 4000 and columns < device.count:
        columns += columns % 2  # short fingers go two to a drain, which halves its junction
    return columns


def _arrange(
    groups: Sequence[Group], height_nm: int, hollow_nm: int
) -> tuple[tuple[Block, ...], tuple[tuple[int, int], ...], int]:
    """From the axis out: pairs stand either side of it, single parts on the emptier side."""
    blocks: list[Block] = []
    dummies: tuple[tuple[int, int], ...] = ()
    space = rules.BLOCK_SPACE_NM
    left = right = hollow_nm + space // 2  # the first free place on each side
    last_pair = max((k for k, group in enumerate(groups) if len(group.parts) == 2), default=None)
    for index, group in enumerate(groups):
        columns, central = _columns(group, height_nm), not blocks and not hollow_nm
        one, other = group.parts[0], group.parts[-1]
        if len(group.parts) == 1:
            new: tuple[Block, ...] = (single(one, group.device, columns),)
        else:
            new = halves(one, other, group.device, columns, central)
        width = new[0].width_nm
        if len(new) == 2:
            inner = max(left, right)
            blocks += [replace(new[0], left=-inner - width), replace(new[1], left=inner)]
            left = right = inner + width + space
        elif central:
            blocks.append(replace(new[0], left=snap(-width / 2)))
            left = right = space - blocks[-1].left
        elif left <= right:
            blocks.append(replace(new[0].mirrored(), left=-left - width))
            left += width + space
        else:
            blocks.append(replace(new[0], left=right))
            right += width + space
        if index == last_pair:  # the outermost fingers get poly beside them, as the others have
            x = right - space + DUMMY_NM - rules.GATE_PAD_NM[0] // 2
            dummies = ((-x, new[0].top), (x, new[0].top))
            left = right = right + DUMMY_NM
    return tuple(blocks), dummies, max(left, right) - space
