"""This module wires a programmable memory: a fixed one's top cell, with DACs and a scan chain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from hamvlsi.cells.linear.logic import SCAN_PORTS, scan_ends
from hamvlsi.cells.memory.dac import LEAK, WEIGHT, activation_with, bit_stems, latches_of
from hamvlsi.cells.memory.hints import HINTS
from hamvlsi.cells.sigmoid.bias import FINE, LINES, bias_cell
from hamvlsi.cells.sigmoid.cell_testbench import REFERENCE
from hamvlsi.cells.sigmoid.hardware import SigmoidHardware
from hamvlsi.cells.sigmoid.neuron import Neuron, matching
from hamvlsi.cells.sigmoid.terms import Term
from hamvlsi.circuit.hardware import Facing, Frame, Hardware, Nets
from hamvlsi.circuit.schematic import Cell, Part, differential

Synapses = tuple[tuple[int, int], ...]  # the target and the source of each

# Its loads are sized for a usual program's currents. It has a single amplifier: with two, its loop
# is too fast for its large resistors and followers, and oscillates once it has a tile's wiring.
NEURON = Neuron(fan_in=1.5, drive=1, trim_nm=REFERENCE.trim_nm, matched=matching(1), stretch=2)


@dataclass(frozen=True, eq=False)
class MemoryHardware(SigmoidHardware):
    """Every node of a programmable memory has an activation, a leak and a constant input."""

    synapses: Synapses
    top_gain: int  # the nominal argument of a node's tanh, at full scale and the highest code

    programmable = True
    layout_hints = HINTS
    tied_cells = ("bit",)

    @property
    def terms(self) -> tuple[Term, ...]:
        """Each has the largest weight that its DAC can give."""
        size = self.neuron_count
        return (
            *(Term(node, (node,), -LEAK.weight) for node in range(size)),
            *(Term(node, (), WEIGHT.weight) for node in range(size)),
            *(Term(target, (size + source,), WEIGHT.weight) for target, source in self.synapses),
        )

    @cached_property
    def dacs(self) -> list[tuple[str, int]]:
        """The name of each cell in the scan chain from `scan_in`, with its count of bits."""
        counts = ((x.name, len(latches_of(x.of))) for x in self.top.parts if isinstance(x.of, Cell))
        return [(name, bits) for name, bits in counts if bits]

    @property
    def register_stems(self) -> list[str]:
        return [
            f"scan{link}" if stem == "q" else f"x{name}.{stem}"
            for link, (name, bits) in enumerate(self.dacs, 1)
            for stem in bit_stems(bits)
        ]

    @property
    def tight_hints(self) -> None:
        """Its own hints are tight already."""

    def sizing_enlarges(self, role: str) -> bool:
        return False

    @cached_property
    def bias(self) -> Cell:
        return bias_cell(LINES.index(FINE) + 1, self.copies)

    def wire(self, term: Term) -> Part:
        """A leak crosses the summing lines. A constant input is a synapse whose pair is tipped."""
        target, name = self.nodes[term.target], self.synapse_name(term)
        gates = {"in_p": "level", "in_m": "vss"}
        if term.sources:
            gates = differential(**{"in": self.nodes[term.sources[0]].u})
        if term.sources == (term.target,):
            return LEAK.cell.wired(name, **gates, sum_p=f"{target.sum}_m", sum_m=f"{target.sum}_p")
        return WEIGHT.cell.wired(name, **gates, **differential(sum=target.sum))

    def _top(self) -> Cell:
        """The scan chain runs through the cells that have bits, in the order of the slots."""
        fixed, parts, links = super()._top(), [], 0
        for each in fixed.parts:
            assert isinstance(each.of, Cell)
            if latches_of(each.of):
                wires = dict(zip(each.of.ports, each.nets, strict=True))
                wires |= differential(d=f"scan{links}", q=f"scan{links + 1}")
                each, links = each.of.wired(each.name, **wires), links + 1
            parts.append(each)
        ends = scan_ends(self.process).wired(
            "scan", **differential(d="scan0"), last_m=f"scan{links}_m"
        )
        return Cell("top", (*fixed.ports, *SCAN_PORTS), (ends, *parts))


@dataclass(frozen=True, eq=False)
class MemoryInUse(MemoryHardware):
    """A memory in use is a whole chip, which shows only the nodes and terms that a program uses.

    Verification and the engines can then treat it as they do a fixed chip of that network.
    """

    whole: MemoryHardware
    live_terms: tuple[Term, ...]  # with their programmed weights

    @staticmethod
    def of(whole: MemoryHardware, size: int, terms: Sequence[Term]) -> "MemoryInUse":
        shared = {each.name: getattr(whole, each.name) for each in fields(MemoryHardware)}
        shared |= _nodes(size, whole.top_gain)
        # A neuron's noise goes with the current that it carries, and not with its size.
        fan_ins = np.bincount([x.target for x in terms], [abs(x.weight) for x in terms]).tolist()
        shared["neurons"] = tuple(replace(NEURON, fan_in=each) for each in fan_ins)
        return MemoryInUse(**shared, whole=whole, live_terms=tuple(terms))

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.live_terms

    @property
    def synapse_count(self) -> int:
        return self.whole.synapse_count

    @property
    def facing(self) -> list[Facing]:
        return self.whole.facing

    def _top(self) -> Cell:
        return self.whole.top


def memory_hardware(
    frame: Frame, synapses: Iterable[tuple[int, int]], top_gain: int, copies: int
) -> MemoryHardware:
    """No size depends on a simulation, so these few values give the same chip on any machine."""
    return MemoryHardware(
        **frame._asdict(),
        **_nodes(len(frame.placement.order), top_gain),
        copies=copies,
        readouts=(),
        connections=(),
        paired=False,
        synapses=tuple(sorted(synapses)),
        top_gain=top_gain,
    )


def blueprint(hardware: Hardware) -> dict[str, Any]:
    assert isinstance(hardware, MemoryHardware)
    return {key: getattr(hardware, key) for key in ("top_gain", "copies", "synapses")}


def rebuilt(saved: dict[str, Any], frame: Frame) -> MemoryHardware:
    synapses = ((target, source) for target, source in saved["synapses"])
    return memory_hardware(frame, synapses, saved["top_gain"], saved["copies"])


def _nodes(size: int, top_gain: int) -> dict[str, Any]:
    """The fields of the hardware that have an entry for each node."""
    outs = [f"u{node}" for node in range(size)]
    neurons = (Nets(out, f"u_{out}", f"sum_{out}", f"load_{out}") for out in outs)
    return {
        "nodes": (*neurons, *(Nets(*[f"tanh_{out}"] * 4) for out in outs)),
        "neurons": (NEURON,) * size,
        "activations": tuple((node, top_gain, activation_with(top_gain)) for node in range(size)),
    }
