"""A switched synapse has a weight of either sign, over a range of 190 to 1, or none at all.

It is a T network, and its weight is a floating-point number. Shunts across the middle of the T give
the exponent, and a string of resistors in each output arm gives the mantissa. Four switches at the
summing lines give the sign. No closed switch is far from the common mode, so all are linear.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.logic import SCAN_CLOCKS, register_bit
from hamvlsi.cells.linear.resistors import PORTS, Branch, matched, parts_of
from hamvlsi.cells.linear.trim import RADIX
from hamvlsi.circuit.schematic import Cell, Part, differential, part
from hamvlsi.pdk.process import Process

STEPS, SHUNTS = 9, 4  # bits: then comes one for a plus sign, and one for a minus
PLUS, MINUS = 1 << STEPS + SHUNTS, 2 << STEPS + SHUNTS
OFF = 2**STEPS - 1  # the code that joins nothing, and leaves no resistor with a current
STRING_ARMS = 2  # the whole string, in arms: without a shunt it halves the weight
OVERLAP = 1.08  # of neighbouring exponents' ranges, for mismatch and for the switches' corners
WIDE_STEPS = 3  # the highest, whose switches see some signal, have two fingers


@dataclass(frozen=True)
class SwitchedSynapse:
    """Its largest weight is that of two arms in series."""

    process: Process
    arm_ohms: float

    bits = STEPS + SHUNTS + 2

    @cached_property
    def branches(self) -> tuple[Branch, ...]:
        process, arm = self.process, self.arm_ohms
        found = matched(process, "input", "in", "tap", arm, lags=True)
        found += matched(process, "output", "tap", f"string{STEPS}", arm, lags=True)
        worths = RADIX ** np.arange(STEPS)
        for k, step in enumerate(STRING_ARMS * arm * worths / worths.sum()):
            ohms = (step + np.sqrt(step**2 + 4 * step * process.sizes.switch_ohms)) / 2
            found += matched(process, f"step{k}_", f"string{k + 1}", f"string{k}", ohms, lags=True)
        siemens = 0.0  # of the shunts so far, in units of an arm
        for k in range(SHUNTS):
            # Each shunt alone takes over where all those before it, together, run out.
            own = (2 + STRING_ARMS + (1 + STRING_ARMS) * siemens) / OVERLAP - 2
            found += matched(process, f"shunt{k}_", "tap", f"middle{k}", arm / own)
            siemens += own
        return tuple(found)

    def bit_net(self, bit: int) -> str:
        """The stem of the nets that hold a bit. The highest is the scan chain's output."""
        return "q" if bit == self.bits - 1 else f"bit{bit}"

    @cached_property
    def cell(self) -> Cell:
        parts, stems = parts_of(self.branches), ["d", *map(self.bit_net, range(self.bits))]
        latch = register_bit(self.process)
        for k in range(self.bits):
            parts += self._switches(k)
            parts.append(latch.wired(f"latch{k}", **differential(d=stems[k], q=stems[k + 1])))
        ports = *PORTS, "d_p", "d_m", "q_p", "q_m", *SCAN_CLOCKS, "vdd", "vss"
        return Cell("weight", ports, tuple(parts))

    def _switches(self, bit: int) -> list[Part]:
        switch, gate = self.process.sizes.switch, f"{self.bit_net(bit)}_p"
        if bit >= STEPS - WIDE_STEPS:
            switch = replace(switch, count=2)
        if bit < STEPS:
            ends = [(f"string{bit + 1}_{s}", f"string{bit}_{s}") for s in "pm"]
        elif bit < STEPS + SHUNTS:
            ends = [(f"middle{bit - STEPS}_p", f"middle{bit - STEPS}_m")]
        else:
            lines = "pm" if 1 << bit == PLUS else "mp"
            ends = [(f"string0_{s}", f"sum_{line}") for s, line in zip("pm", lines, strict=True)]
        return [
            part(f"switch{bit}{letter}", switch, f"{one} {gate} {other} vss")
            for letter, (one, other) in zip("ab", ends, strict=False)
        ]
