"""A programmable neuron is an integrator that loads its start from a DAC of its own."""

from dataclasses import dataclass, replace
from functools import cached_property

from hamvlsi.cells.linear.neuron import BIAS_PORTS, Integrator, buffer_resistors, output_stage
from hamvlsi.cells.linear.resistors import Branch, parts_of
from hamvlsi.circuit.schematic import Cell, differential


@dataclass(frozen=True)
class SelfLoadingIntegrator(Integrator):
    """During a reset it settles where its return resistors take the whole current at `load`."""

    return_ohms: float

    @property
    def returned(self) -> list[Branch]:
        return [
            Branch.of(self.process, f"return_{own}", f"out_{other} load_{own}", self.return_ohms)
            for own, other in ("pm", "mp")
        ]

    @cached_property
    def cell(self) -> Cell:
        bare = Integrator(self.amplifier, self.plates, self.lead_ohms, buffered=False).cell
        bare = bare.renamed(differential(tap="load"))
        parts, stems = parts_of(self.returned), differential(sum="", out="", load="")
        if self.buffered:
            parts += parts_of(buffer_resistors(self.process).read)
            parts.append(output_stage(self.process).wired("buffer"))
            stems |= differential(pin="")
        ports = *stems, "reset", "run", "stop", *BIAS_PORTS
        return replace(bare, ports=ports, parts=(*bare.parts, *parts))
