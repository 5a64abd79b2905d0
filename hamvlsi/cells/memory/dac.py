"""A programmable cell is a sigmoid cell whose tail is a current DAC, with its bits of the register.

Each bit closes a switch at the foot of one current sink, where the switch has the whole supply on
its gate. A synapse's sign bit chooses between two pairs of cascodes, one of them crossed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from hamvlsi.cells.linear.logic import SCAN_CLOCKS, register_bit
from hamvlsi.cells.sigmoid.activation import (
    TAIL_FINGER,
    TAIL_FINGERS_A_UNIT,
    Activation,
    activation_for,
)
from hamvlsi.cells.sigmoid.bias import BIAS, FINE, Line
from hamvlsi.cells.sigmoid.synapse import CASCODE_LENGTH_NM
from hamvlsi.circuit.schematic import Cell, Part, differential, in_series, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MAX_LENGTH_NM, MIN_WIDTH_NM, NFET
from hamvlsi.pdk.sky130.process import SKY130

SWITCH = Transistor(NFET, MIN_WIDTH_NM, 300)  # twice the minimum length, to leak less at 85 C
CASCODE = Transistor(NFET, MIN_WIDTH_NM, CASCODE_LENGTH_NM)
GAIN_BITS, LEAST_GAIN_TENTHS = 3, 3  # each step of an activation's code adds a tenth of its tail
CHAIN_PORTS = "d_p", "d_m", "q_p", "q_m", *SCAN_CLOCKS


@dataclass(frozen=True)
class Rung:
    """A rung is the current sink of one bit. Those on one line are made of one unit device."""

    line: Line
    unit_nm: int
    count: int  # in parallel
    depth: int  # in series

    @property
    def weight(self) -> float:
        """The nominal weight, from the ratio of the sizes alone."""
        return self.line.weight * self.count * MAX_LENGTH_NM / (self.depth * self.unit_nm)

    def parts(self, bit: int) -> list[Part]:
        sink = self.line.sink(f"tail{bit}", "source", self.count, self.unit_nm, f"foot{bit}")
        return in_series(sink, self.depth)


# Each rung has twice the current of the last. The highest ones have more area than that needs,
# since their mismatch moves an equilibrium most.
LADDER = (
    *(Rung(FINE, 11_000, count, depth) for count, depth in ((1, 4), (1, 2), (1, 1), (2, 1))),
    *(Rung(BIAS, 16_500, *sizes) for sizes in ((1, 4), (1, 2), (2, 2), (4, 2), (8, 2))),
)


@dataclass(frozen=True)
class DacSynapse:
    """A DAC synapse is a differential pair on switched rungs. Any sign bit is the highest."""

    kind: str
    pair: Transistor
    rungs: tuple[Rung, ...]  # from the lowest bit
    signed: bool

    @property
    def bits(self) -> int:
        return len(self.rungs) + self.signed

    @property
    def weight(self) -> float:
        """The nominal weight with every rung on."""
        return sum(each.weight for each in self.rungs)

    def code(self, steps: int) -> int:
        """The bits for so many steps of either sign."""
        return abs(steps) | (steps < 0) << len(self.rungs)

    @cached_property
    def cell(self) -> Cell:
        parts = [each for bit, rung in enumerate(self.rungs) for each in rung.parts(bit)]
        for s, other in "pm", "mp":
            gate = "q_m" if self.signed else "vdd"
            parts += [
                part(f"pair_{s}", self.pair, f"drain_{s} in_{s} source vss"),
                part(f"cascode_{s}", CASCODE, f"sum_{other} {gate} drain_{s} vss"),
            ]
            if self.signed:
                parts.append(part(f"crossed_{s}", CASCODE, f"sum_{s} q_p drain_{s} vss"))
        ports = "in_p", "in_m", "sum_p", "sum_m", BIAS.net, FINE.net, "vdd", "vss"
        switches = [math.ceil(each.count / each.depth) for each in self.rungs]
        return _switched(Cell(self.kind, ports, tuple(parts)), self.bits, switches)


# This pair is short and wide, so that its sigmoid's steepness moves by only 2% over the codes.
WEIGHT = DacSynapse("weight", Transistor(NFET, 5_300, 700, 2), LADDER[:7], signed=True)
# This one is large, since its offset shifts the state in full. At the usual codes it has about the
# replica's current density, so its current is proportional to the neuron's output.
LEAK = DacSynapse("leak", Transistor(NFET, 5_300, 5_800, 7), LADDER[2:], signed=False)


@dataclass(frozen=True)
class DacActivation(Activation):
    """A DAC activation has three to ten tenths of its first stage's tail, and so of its gain."""

    @property
    def cell(self) -> Cell:
        fixed, tenth = (
            super().cell,
            replace(TAIL_FINGER, count=TAIL_FINGERS_A_UNIT * self.units // 10),
        )
        parts = [each for each in fixed.parts if each.name != "tail0"]
        parts.append(part("tail0", tenth, "sunk0 gain vss vss").times(LEAST_GAIN_TENTHS))
        steps = [2**bit for bit in range(GAIN_BITS)]
        for bit, count in enumerate(steps):
            parts.append(part(f"step{bit}", tenth, f"sunk0 gain foot{bit} vss").times(count))
        return _switched(replace(fixed, parts=tuple(parts)), GAIN_BITS, steps)


def activation_with(top_gain: int) -> DacActivation:
    """It needs no trimming, since each program is scaled to the gain that is measured."""
    return DacActivation(**vars(activation_for(top_gain)))


def bit_stems(bits: int) -> list[str]:
    """The stems of the nets that hold a cell's bits. The highest is the scan chain's output."""
    return [*(f"bit{bit}" for bit in range(bits - 1)), "q"]


def latches_of(cell: Cell) -> list[Part]:
    return [each for each in cell.parts if each.name.startswith("latch")]


def holding(cell: Cell, code: int) -> Cell:
    """The cell without its register, and with each bit tied as that would hold it."""
    latches, ties = latches_of(cell), dict[str, str]()
    for bit, stem in enumerate(bit_stems(len(latches))):
        rails = ("vdd", "vss") if code >> bit & 1 else ("vss", "vdd")
        ties |= dict(zip((f"{stem}_p", f"{stem}_m"), rails, strict=True))
    ports = tuple(port for port in cell.ports if port not in CHAIN_PORTS)
    return Cell(cell.kind, ports, tuple(x for x in cell.parts if x not in latches)).renamed(ties)


def _switched(cell: Cell, bits: int, fingers: Sequence[int]) -> Cell:
    """Adds the register, and switches of so many fingers. The layout draws each beside its bit."""
    stems, logic = ["d", *bit_stems(bits)], []
    for bit, (before, own) in enumerate(pairwise(stems)):
        logic.append(register_bit(SKY130).wired(f"latch{bit}", **differential(d=before, q=own)))
        if bit < len(fingers):
            switch = replace(SWITCH, count=fingers[bit])
            logic.append(part(f"switch{bit}", switch, f"foot{bit} {own}_p vss vss"))
    return Cell(cell.kind, (*cell.ports, *CHAIN_PORTS), (*cell.parts, *logic))
