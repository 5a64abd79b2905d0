"""A rectifier is one breakpoint of a function generator. Its currents follow |input - breakpoint|.

Resistors sum the inputs and a fraction of the supply at a tap. More resistors lead from the tap to
the summing lines, through switches that a comparator crosses when the tap changes sign. The current
is zero just then, so the comparator's offset and delay matter only to second order. The slopes are
ratios of resistors, like every other weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.resistors import Branch, parts_of
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.piecewise.comparator import COMPARATOR, INPUT_FARADS
from hamvlsi.circuit.schematic import Cell, differential, part
from hamvlsi.models.system import Floats
from hamvlsi.pdk.sky130.process import SKY130

INPUT_OHMS = 600e3  # of all the inputs in parallel: more would lag, and less would match badly
# A longer output lags, so a weak rectifier has a smaller voltage at its tap. With several pairs the
# breakpoints lie close, and the tap needs more, to stand clear of its comparator's offset at rest.
OUTPUT_OHMS, CLOSE_OUTPUT_OHMS = 2.5e6, 4.5e6
TAP_FRACTIONS = (0.2, 0.55)  # of the input: at less, the comparator's offset would matter
MAX_SHUNT_OHMS = 4e6


@dataclass(frozen=True)
class Rectifier:
    """A rectifier is given by its networks of resistors. The signs are in how it is wired."""

    inputs: tuple[ResistorSynapse, ...]
    reference: ResistorSynapse  # from the supply
    positive: bool  # whether its breakpoint is
    shunt: Branch  # across the tap
    outputs: tuple[ResistorSynapse, ...]

    @staticmethod
    def of(
        fractions: Floats,
        breakpoint_volts: float,
        siemens: Floats,
        output_ohms: float = OUTPUT_OHMS,
    ) -> "Rectifier":
        """Its outputs are `siemens` times |`fractions` @ its inputs - the breakpoint|."""
        of_supply = abs(breakpoint_volts) / SKY130.supply_volts
        fraction = float(np.clip(siemens.max() * output_ohms, *TAP_FRACTIONS))
        outputs = tuple(
            ResistorSynapse.of(SKY130, fraction / each - SKY130.sizes.switch_ohms)
            for each in siemens
        )
        ohms = INPUT_OHMS
        while True:  # the inputs must be strong enough to drive the outputs
            *inputs, reference = (
                ResistorSynapse.of(SKY130, ohms / x) for x in (*fractions, of_supply)
            )
            spare = sum(_transfers(inputs)) / fraction - _loads([*inputs, reference], outputs)
            if spare >= 2 / MAX_SHUNT_OHMS:
                shunt = Branch.of(SKY130, "shunt", "tap_p tap_m", 2 / spare)
                return Rectifier(tuple(inputs), reference, breakpoint_volts > 0, shunt, outputs)
            ohms /= 1.1

    @property
    def sign_at_rest(self) -> int:
        """That of its tap, while its inputs are zero."""
        return -1 if self.positive else 1

    @property
    def tap_siemens(self) -> float:
        return 2 / self.shunt.ohms + _loads([*self.inputs, self.reference], self.outputs)

    @property
    def input_loads(self) -> list[float]:
        """The conductance that each input drives, at the most."""
        return [x.siemens[1] - x.siemens[0] ** 2 / self.tap_siemens for x in self.inputs]

    @property
    def output_loads(self) -> list[float]:
        """The conductance on each pair of summing lines, which is the same for either sign."""
        return [x.siemens[2] - x.siemens[0] ** 2 / self.tap_siemens for x in self.outputs]

    def tap_volts(self, input_volts: Sequence[float], supply_volts: float) -> float:
        volts = [*input_volts, self.sign_at_rest * supply_volts]
        return float(np.dot(volts, _transfers([*self.inputs, self.reference]))) / self.tap_siemens

    def lag_seconds(self, farads_per_um: float) -> float:
        """About its delay, if its resistors have this capacitance to ground."""
        arms = (x for x in self.branches if "tap_p" in x.ends)
        farads = INPUT_FARADS + sum(each.whole_um for each in arms) * farads_per_um / 2
        lines = (
            np.average([x.lag_seconds(farads_per_um) for x in side], weights=_transfers(side))
            for side in (self.inputs, self.outputs)
        )
        return float(farads / self.tap_siemens + sum(lines))

    def output_branches(self, number: int) -> list[Branch]:
        return _placed(self.outputs[number], f"out{number}", "tap_p tap_m", f"end{number}")

    @cached_property
    def branches(self) -> tuple[Branch, ...]:
        found = _placed(self.reference, "ref", "vss vdd" if self.positive else "vdd vss", "tap")
        for k, each in enumerate(self.inputs):
            found += _placed(each, f"in{k}", f"in{k}_p in{k}_m", "tap")
        return (
            *found,
            self.shunt,
            *(x for k in range(len(self.outputs)) for x in self.output_branches(k)),
        )

    @cached_property
    def cell(self) -> Cell:
        parts, switch = [*parts_of(self.branches), *COMPARATOR], SKY130.sizes.switch
        for k in range(len(self.outputs)):
            for own, other in "pm", "mp":
                parts += [
                    part(f"straight{k}_{own}", switch, f"end{k}_{own} above sum{k}_{own} vss"),
                    part(f"crossed{k}_{own}", switch, f"end{k}_{own} below sum{k}_{other} vss"),
                ]
        stems = [f"in{k}" for k in range(len(self.inputs))]
        stems += [f"sum{k}" for k in range(len(self.outputs))]
        ports = differential(**dict.fromkeys(stems, ""))
        return Cell("rectifier", (*ports, "vdd", "vss"), tuple(parts))


def _transfers(networks: Sequence[ResistorSynapse]) -> list[float]:
    return [each.siemens[0] for each in networks]


def _loads(feeding: Sequence[ResistorSynapse], fed: Sequence[ResistorSynapse]) -> float:
    return sum(each.siemens[2] for each in feeding) + sum(each.siemens[1] for each in fed)


def _placed(network: ResistorSynapse, prefix: str, inputs: str, output: str) -> list[Branch]:
    """A synapse's branches inside the rectifier, from the two nets `inputs`."""
    nets = dict(zip(("in_p", "in_m"), inputs.split(), strict=True)) | differential(sum=output)

    def renamed(branch: Branch) -> Branch:
        one, other = (nets.get(net, f"{prefix}_{net}") for net in branch.ends)
        return replace(branch, stem=f"{prefix}_{branch.stem}", ends=(one, other))

    return list(map(renamed, network.branches))
