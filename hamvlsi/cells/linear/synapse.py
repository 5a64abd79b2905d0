"""A synapse is a resistor on each wire, from a neuron's output to another's summing line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.resistors import (
    PORTS,
    Branch,
    differential_siemens,
    matched,
    parts_of,
    port_siemens,
)
from hamvlsi.circuit.schematic import Cell
from hamvlsi.pdk.process import Process

MIN_T_SHUNT = 4  # times the least resistance: less would match badly, so the T becomes a ladder


@dataclass(frozen=True)
class ResistorSynapse:
    """A synapse is a plain resistor, a T network or a ladder of two sections."""

    branches: tuple[Branch, ...]

    @staticmethod
    def of(process: Process, planned_ohms: float, make_up: float = 1) -> "ResistorSynapse":
        """The synapse whose current into a virtual ground is `make_up` times this resistance's.

        Its form follows the planned resistance, as the leads and the trims are sized for its lag.
        """
        sizes, ohms = process.sizes, planned_ohms / make_up
        if planned_ohms <= sizes.max_plain_ohms:
            plain = matched(process, "weight", "in", "sum", ohms, True, sizes.min_strand_ohms)
            return ResistorSynapse(tuple(plain))
        # A resistor's lag grows as the square of its length, so a small weight is a T network.
        a, b = sizes.input_arm_ohms, sizes.output_arm_ohms
        taps, shunt_ohms = ["tap"], 2 * a * b / (ohms - a - b)
        if 2 * a * b / (planned_ohms - a - b) < MIN_T_SHUNT * sizes.min_ohms:
            a /= 2
            siemens = np.roots([a * a * b, a * (a + 3 * b), 2 * a + b - ohms]).real.max()
            taps, shunt_ohms = ["first", "tap"], 2 / siemens
        branches = matched(process, "output", "tap", "sum", b, lags=True)
        for before, tap in zip(["in", *taps], taps, strict=False):
            branches += matched(process, f"{tap}_arm", before, tap, a, lags=True)
            branches.append(Branch.of(process, f"{tap}_shunt", f"{tap}_p {tap}_m", shunt_ohms))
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
