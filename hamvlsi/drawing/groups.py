"""Finding the devices that are drawn as one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hamvlsi.circuit.schematic import Part
from hamvlsi.drawing.fingers import finger_pitch_nm
from hamvlsi.drawing.levels import paired, twin
from hamvlsi.pdk.devices import Device, Transistor
from hamvlsi.pdk.geometry import Geometry

SIGNAL_GATE_NM = 4_000  # a pair with shorter gates carries a signal, which drain capacitance delays
MIN_STACK_GATE_NM = 5_400  # two straps run over the gate of a folded stack
MAX_STACK_UNIT_NM = 6_000  # a taller unit device fills a column well by itself


class Group(NamedTuple):
    """A group is drawn as one. It is a single part, a matched pair or a series stack."""

    rules: Geometry
    stem: str
    device: Device
    parts: tuple[Part, ...]  # one, or a pair with the left one first
    series: tuple[Part, ...] = ()  # a stack's unit devices, drain first; its part stands for all
    side: int = 0  # -1 or 1 for a half of an asymmetric pair
    inline: bool = False  # its unit devices stand side by side, and not one above the other
    flat: bool = False  # the capacitance of its drains does not matter

    @property
    def well(self) -> tuple[bool, str]:
        """Whether it lies in an n well, and the net of its body."""
        return self.device.kind.polarity < 0, self.parts[0].nets[-1]

    @property
    def carries_signal(self) -> bool:
        differential = len(self.parts) == 2 or bool(self.side)
        return differential and self.device.length_nm < SIGNAL_GATE_NM and not self.flat

    @property
    def rank(self) -> int:
        """Its order from the axis. A single part would give a pair's halves unlike neighbours."""
        return 1 if len(self.parts) == 2 or self.side else 0 if _bridges(self.parts[0]) else 2

    @property
    def units(self) -> int:
        """The number of its series unit devices, or else of its fingers."""
        return len(self.series) or self.device.count

    @property
    def pitch_nm(self) -> int:
        """The height of a unit."""
        fingers = self.device.count if self.series else 1
        return fingers * finger_pitch_nm(self.rules, self.device)

    def piece(self, start: int, stop: int) -> "Group":
        if self.series:
            piece = _stack(self.rules, self.stem, self.series[start:stop])
            return piece._replace(device=self.device, inline=self.inline)
        return self._replace(device=replace(self.device, count=stop - start))

    def pieces(self, count: int) -> list["Group"]:
        """They are as nearly equal as can be, and none is larger than the first."""
        ends = [-(-self.units * index // count) for index in range(count + 1)]
        return list(map(self.piece, ends, ends[1:]))


def max_array_height_nm(rules: Geometry) -> int:
    """The most that fits between two taps."""
    return 2 * (rules.tap_reach_nm - rules.diffusion_y_nm)


def groups_of(
    rules: Geometry, parts: Sequence[Part], ports: Iterable[str], wide: bool = False
) -> list[Group]:
    """X_p and X_m are a matched pair if they are alike.

    A transistor across a differential net is split into such a pair. A `wide` cell has room to lay
    its series stacks inline.
    """
    groups = [_stack(rules, each[0].name, each) for each in _in_series(rules, parts, ports, wide)]
    if wide:
        groups = [strip for group in groups for strip in _inline(group)]
    stacked = {unit.name for group in groups for unit in group.series}
    named = {part.name: part for part in parts if part.name not in stacked}
    for names in paired(named):
        one, other = named[names[0]], named[names[-1]]
        assert isinstance(one.of, Device) and isinstance(other.of, Device)
        if one is other and _bridges(one) and one.of.count % 2 == 0:
            half = replace(one.of, count=one.of.count // 2)
            drain, gate, source, body = one.nets
            turned = replace(one, nets=(source, gate, drain, body))
            groups.append(Group(rules, one.name, half, (one, turned)))
        elif one is other:
            groups.append(Group(rules, one.name, one.of, (one,)))
        elif one.of == other.of and (len(one.nets) == 2 or one.nets[-1] == other.nets[-1]):
            groups.append(Group(rules, one.name[:-2], one.of, (one, other)))
        else:
            groups.append(Group(rules, one.name, one.of, (one,), side=-1))
            groups.append(Group(rules, other.name, other.of, (other,), side=1))
    return groups


def _bridges(part: Part) -> bool:
    """Whether it joins the two wires of a differential net, which it must then load alike."""
    return isinstance(part.of, Transistor) and twin(part.nets[0]) == part.nets[2]


def _stack(rules: Geometry, stem: str, series: tuple[Part, ...]) -> Group:
    first = series[0]
    assert isinstance(first.of, Device)
    whole = replace(first, nets=(first.nets[0], *series[-1].nets[1:]))
    return Group(rules, stem, first.of, (whole,), series)


def _inline(stack: Group) -> Iterator[Group]:
    """The stack as the fewest strips in parallel that each fit between two taps."""
    rules, count = stack.rules, stack.device.count
    strips = -(-count // (max_array_height_nm(rules) // finger_pitch_nm(rules, stack.device)))
    for index in range(strips):
        device = replace(stack.device, count=(count + index) // strips)
        yield stack._replace(device=device, inline=True)


def _in_series(
    rules: Geometry, parts: Sequence[Part], ports: Iterable[str], wide: bool
) -> Iterator[tuple[Part, ...]]:
    """Each run of like transistors under one gate, whose sources meet the next drain alone."""
    uses = Counter([*ports, *(net for part in parts for net in part.nets)])
    units = [part for part in parts if _may_stack(rules, part.of, wide)]
    by_drain = {part.nets[0]: part for part in units}
    below = {
        part.name: under
        for part in units
        if uses[part.nets[2]] == 2
        and (under := by_drain.get(part.nets[2]))
        and (under.of, under.nets[1::2]) == (part.of, part.nets[1::2])
    }
    lower = {part.name for part in below.values()}
    for part in parts:
        if part.name in below and part.name not in lower:
            series = [part]
            while series[-1].name in below:
                series.append(below[series[-1].name])
            yield tuple(series)


def _may_stack(rules: Geometry, device: object, wide: bool) -> bool:
    return (
        isinstance(device, Transistor)
        and device.length_nm >= MIN_STACK_GATE_NM
        and (wide or device.count * finger_pitch_nm(rules, device) <= MAX_STACK_UNIT_NM)
    )
