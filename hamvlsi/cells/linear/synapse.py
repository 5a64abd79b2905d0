"""A synapse is a resistor on each wire, from a neuron's output to another's summing line."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.resistors import (
    MIN_OHMS,
    PORTS,
    Branch,
    differential_siemens,
    matched,
    parts_of,
    port_siemens,
)
from hamvlsi.circuit.schematic import Cell

# A resistor's lag grows as the square of its length, so a small weight is a T network. Its output
# arm is the longer, because that one sets its noise.
INPUT_ARM_OHMS, OUTPUT_ARM_OHMS = 1e6, 3.2e6
MAX_PLAIN_OHMS = (math.sqrt(INPUT_ARM_OHMS) + math.sqrt(OUTPUT_ARM_OHMS)) ** 2  # as long as a T
MIN_STRAND_OHMS = 500e3
MIN_T_SHUNT_OHMS = 4 * MIN_OHMS  # a shorter shunt would match badly, so the T becomes a ladder
MAX_OHMS = OUTPUT_ARM_OHMS * (INPUT_ARM_OHMS / MIN_OHMS) ** 2  # of a ladder with the least shunts


@dataclass(frozen=True)
class ResistorSynapse:
    """A synapse is a plain resistor, a T network or a ladder of two sections."""

    branches: tuple[Branch, ...]

    @staticmethod
    def of(ohms: float) -> "ResistorSynapse":
        """The synapse whose current into a virtual ground is that of this resistance."""
        if ohms <= MAX_PLAIN_OHMS:
            return ResistorSynapse(
                tuple(matched("weight", "in", "sum", ohms, True, MIN_STRAND_OHMS))
            )
        a, b = INPUT_ARM_OHMS, OUTPUT_ARM_OHMS
        taps, shunt_ohms = ["tap"], 2 * a * b / (ohms - a - b)
        if shunt_ohms < MIN_T_SHUNT_OHMS:
            a /= 2
            siemens = np.roots([a * a * b, a * (a + 3 * b), 2 * a + b - ohms]).real.max()
            taps, shunt_ohms = ["first", "tap"], 2 / siemens
        branches = matched("output", "tap", "sum", b, lags=True)
        for before, tap in zip(["in", *taps], taps, strict=False):
            branches += matched(f"{tap}_arm", before, tap, a, lags=True)
            branches.append(Branch.of(f"{tap}_shunt", f"{tap}_p {tap}_m", shunt_ohms))
        return ResistorSynapse(tuple(branches))

    @cached_property
    def cell(self) -> Cell:
        return Cell("synapse", (*PORTS, "vss"), tuple(parts_of(self.branches)))

    @cached_property
    def siemens(self) -> tuple[float, ...]:
        """Its typical transfer conductance, and its loads on the input and on the summing line."""
        ends, ohms = zip(*((each.ends, each.ohms) for each in self.branches), strict=True)
        return tuple(map(float, differential_siemens(port_siemens(ends, np.array(ohms)))))

    def lag_seconds(self, farads_per_um: float) -> float:
        """About its delay, if its resistors have this capacitance to ground."""
        arms = [each for each in self.branches if each.side == "p"]
        farads = [each.whole_um * farads_per_um for each in arms]
        lines = sum(each.ohms * its / 6 for each, its in zip(arms, farads, strict=True))
        if not (shunts := [each.ohms / 2 for each in self.branches if not each.side]):
            return lines
        return lines + sum(farads) / 2 / sum(1 / x for x in (shunts[0], *(x.ohms for x in arms)))
