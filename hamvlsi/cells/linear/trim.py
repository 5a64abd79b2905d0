"""A trim is a small synapse whose weight, of either sign, is set by bits of the register.

It is a Wheatstone bridge across a neuron's output. One leg holds a string of resistors that
switches can short, and the other a fixed resistor of half that string. The switches see only tens
of millivolts about the common mode, so they rectify very little. Across the supply, the same bridge
trims an offset.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.logic import SCAN_CLOCKS, register_bit
from hamvlsi.cells.linear.resistors import (
    PORTS,
    Branch,
    differential_siemens,
    matched,
    parts_of,
    port_siemens,
)
from hamvlsi.circuit.schematic import Cell, differential, part
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Process

# With a radix below 2, the lower bits overlap each higher one, so mismatch leaves no gap.
RADIX, MAX_BITS = 1.8, 10
CROSSED_PORTS = "in_m", "in_p", "sum_m", "sum_p"


def string_ohms(process: Process, bits: int) -> float:
    """The sum of the steps of a string of so many bits."""
    return process.sizes.trim_step_ohms * (RADIX**bits - 1) / (RADIX - 1)


@dataclass(frozen=True)
class Trim:
    """A trim is given by its bits and its arms. A set bit closes a switch and lowers its weight."""

    process: Process
    bits: int
    input_ohms: float  # from the plus input to each leg
    output_ohms: float  # from each leg to a summing line
    fine: bool = False  # its string starts one bit lower
    level: float = 0.5  # where the legs sit, as a fraction of the way from `in_m` to `in_p`
    # Its cell is wired with both pairs crossed. That keeps its weight, and negates its even orders.
    crossed: bool = False

    @property
    def step_ohms(self) -> float:
        """That of its lowest bit."""
        return self.process.sizes.trim_step_ohms / (RADIX if self.fine else 1)

    @cached_property
    def string(self) -> tuple[tuple[Branch, Branch | None], ...]:
        """For each bit from the lowest: its resistor, and any other in series with its switch."""
        nets, found = ["foot", *(f"string{k}" for k in range(1, self.bits)), "leg_p"], []
        process, sizes = self.process, self.process.sizes
        for k in range(self.bits):
            step, series = self.step_ohms * RADIX**k, None
            ohms = (step + np.sqrt(step**2 + 4 * step * sizes.switch_ohms)) / 2
            if step < sizes.small_step_ohms:
                ohms = 2 * sizes.min_ohms
                limiting_ohms = ohms**2 / step - ohms - sizes.switch_ohms
                series = Branch.of(
                    process, f"limit{k}_", f"{nets[k + 1]} switched{k}", limiting_ohms
                )
            found.append(
                (Branch.of(process, f"step{k}_", f"{nets[k + 1]} {nets[k]}", ohms), series)
            )
        return tuple(found)

    @cached_property
    def middle_ohms(self) -> Floats:
        """The string's typical resistance at which the bridge is balanced."""
        return self.leg_ohms(np.outer([0, 1], np.ones(self.bits))).mean()

    @property
    def reach_siemens(self) -> float:
        """The largest transfer conductance that it can have of both signs."""
        return float(
            np.abs(self.siemens(self.leg_ohms(np.outer([0, 1], np.ones(self.bits))))[0]).min()
        )

    @cached_property
    def bridge(self) -> tuple[Branch, ...]:
        """Every branch but the string. The foot is sized to put both legs at `level`."""
        process, middle = self.process, float(self.middle_ohms)
        foot_ohms = (self.input_ohms * self.level / (1 - self.level) - middle) / 2
        return (
            *(Branch.of(process, f"input_{s}", f"in_p leg_{s}", self.input_ohms) for s in "pm"),
            Branch.of(process, "balance", "leg_m foot", middle),
            Branch.of(process, "foot", "foot in_m", foot_ohms),
            *matched(process, "output", "leg", "sum", self.output_ohms),
        )

    @property
    def branches(self) -> tuple[Branch, ...]:
        return *self.bridge, *(each for pair in self.string for each in pair if each)

    def leg_ohms(
        self, bits: Floats, ohms: Floats | None = None, switches: Floats | None = None
    ) -> Floats:
        """The string's resistance. The last axes run over `bits`, `branches` and the switches.

        Without `ohms` and `switches`, which give their resistances, it is the typical one.
        """
        return self._steps_ohms(bits, ohms, switches).sum(axis=-1)

    def switch_levels(self, bits: Floats) -> Floats:
        """Where each switch sits with these bits, as `level` counts it."""
        steps = self._steps_ohms(bits)
        beyond_ohms = steps.cumsum(axis=-1) - steps / 2 - self.middle_ohms
        return self.level + beyond_ohms * (1 - self.level) / self.input_ohms

    def _steps_ohms(
        self, bits: Floats, ohms: Floats | None = None, switches: Floats | None = None
    ) -> Floats:
        string = [each for pair in self.string for each in pair if each]
        own = np.array([x.ohms for x in string]) if ohms is None else ohms[..., -len(string) :]
        steps = own[..., [string.index(step) for step, _ in self.string]]
        limits = np.array([[each is limit for _, limit in self.string] for each in string])
        closed = own @ limits + (self.process.sizes.switch_ohms if switches is None else switches)
        return 1 / (1 / steps + bits / closed)

    def ports(self, leg_ohms: Floats, ohms: Floats | None = None) -> Floats:
        """Its conductance matrix as wired, with that string and typical `branches` or these."""
        count = len(self.bridge)
        own = np.array([x.ohms for x in self.bridge]) if ohms is None else ohms[..., :count]
        own = np.broadcast_to(own, (*np.shape(leg_ohms), count))
        ends = [*(each.ends for each in self.bridge), ("leg_p", "foot")]
        own = np.concatenate([own, np.asarray(leg_ohms)[..., None]], axis=-1)
        return port_siemens(ends, own, CROSSED_PORTS if self.crossed else PORTS)

    def siemens(self, leg_ohms: Floats) -> tuple[Floats, Floats, Floats]:
        """Its typical transfer conductance, and its loads on the input and on the summing line."""
        return differential_siemens(self.ports(leg_ohms))

    def bit_net(self, bit: int) -> str:
        """The stem of the nets that hold a bit. The highest is the scan chain's output."""
        return "q" if bit == self.bits - 1 else f"bit{bit}"

    @cached_property
    def cell(self) -> Cell:
        parts, stems = parts_of(self.branches), ["d", *map(self.bit_net, range(self.bits))]
        switch, bit = self.process.sizes.switch, register_bit(self.process)
        for k, (step, limit) in enumerate(self.string):
            upper = limit.ends[1] if limit else step.ends[0]
            parts += [
                part(f"switch{k}", switch, f"{upper} {stems[k + 1]}_p {step.ends[1]} vss"),
                bit.wired(f"latch{k}", **differential(d=stems[k], q=stems[k + 1])),
            ]
        ports = *PORTS, "d_p", "d_m", "q_p", "q_m", *SCAN_CLOCKS, "vdd", "vss"
        return Cell("trim", ports, tuple(parts))
