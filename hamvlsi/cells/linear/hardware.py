"""This module wires the sized linear cells of a chip into its top cell."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hamvlsi.cells.linear.bias import bias_cell
from hamvlsi.cells.linear.hints import HINTS
from hamvlsi.cells.linear.logic import SCAN_ENDS, SCAN_PORTS, control
from hamvlsi.cells.linear.neuron import BUFFER, Integrator, selector
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.linear.trim import Trim
from hamvlsi.circuit.hardware import Facing, Hardware
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.circuit.schematic import Cell, Part, differential

NEURONS_A_BIAS_COPY = 8


class SynapseSite(NamedTuple):
    """A connection is a synapse between two neurons. A negative one crosses the summing lines."""

    target: int
    source: int
    sign: int
    synapse: ResistorSynapse


class TrimSite(NamedTuple):
    """A trim site is a trim between two neurons, or from the supply if it has no source."""

    target: int
    source: int | None
    trim: Trim


@dataclass(frozen=True, eq=False)
class LinearHardware(Hardware):
    """A chip of linear cells. Its trims are in the order of the scan chain, from `scan_in`."""

    neurons: tuple[Integrator, ...]  # by state
    connections: tuple[SynapseSite, ...]
    trims: tuple[TrimSite, ...]

    library = "linear"
    layout_hints = HINTS

    @property
    def neuron_count(self) -> int:
        return len(self.neurons)

    @property
    def synapse_count(self) -> int:
        return len(self.connections)

    @property
    def register_bits(self) -> int:
        return sum(each.trim.bits for each in self.trims)

    @property
    def held_nets(self) -> list[str]:
        return []

    @property
    def steepest_gains(self) -> list[float]:
        return [0.0] * self.neuron_count

    def inner_stem(self, state: int) -> str:
        return f"x{self.nodes[state].out}.mid"

    def sizing_enlarges(self, role: str) -> bool:
        return False

    @property
    def facing(self) -> list[Facing]:
        pairs, turned = len(self.placement.order), self.placement.turned
        stems = [nets.out for nets in self.nets]
        slots = ((stems[pair], stems[pair + pairs], turned[pair]) for pair in self.placement.order)
        return [(p, q) if is_turned else (q, p) for q, p, is_turned in slots]

    @property
    def output_stems(self) -> list[str]:
        """The pins at which each state is read."""
        return [self.periphery.output or f"out_{nets.out}" for nets in self.nets]

    @property
    def amplifier_paths(self) -> list[str]:
        """The cells that hold an amplifier, as SPICE names them inside the chip."""
        neurons = [f"x{nets.out}" for nets in self.nets]
        return neurons + (
            ["xbuffer"] if self.periphery.addressed else [f"{x}.xbuffer" for x in neurons]
        )

    def synapse_name(self, connection: SynapseSite) -> str:
        return f"{self.nets[connection.target].out}_from_{self.nets[connection.source].out}"

    @cached_property
    def bias(self) -> Cell:
        return bias_cell(math.ceil(self.neuron_count / NEURONS_A_BIAS_COPY))

    @cached_property
    def top(self) -> Cell:
        """The shared cells, then each neuron with what feeds it, in the order of the slots."""
        size, addressed = self.neuron_count, self.periphery.addressed
        groups = {nets.out: self._neuron_parts(state) for state, nets in enumerate(self.nets)}
        for each in self.connections:
            wires = self._between(each.target, each.source, each.sign)
            groups[self.nets[each.target].out].append(
                each.synapse.cell.wired(self.synapse_name(each), **wires)
            )
        for k, (target, source, trim) in enumerate(self.trims):
            wires = self._between(target, source) | differential(d=f"scan{k}", q=f"scan{k + 1}")
            groups[self.nets[target].out].append(trim.cell.wired(f"trim{k}", **wires))
        shared = [self.bias.wired("bias"), control(size, addressed).wired("control")]
        if addressed:
            shared.append(BUFFER.wired("buffer", **differential(load="in", pin="pad")))
            signals = [*differential(**{"in": "in"}, pad="pad")]
            controls = ["hold", "strobe", *(f"address{bit}" for bit in range(address_bits(size)))]
        else:
            stems = [*(nets.load for nets in self.nets), *self.output_stems]
            signals, controls = [f"{stem}_{s}" for stem in stems for s in "pm"], ["reset", "hold"]
        if self.trims:
            last = f"scan{len(self.trims)}_m"
            shared.append(SCAN_ENDS.wired("scan", **differential(d="scan0"), last_m=last))
            controls += SCAN_PORTS
        parts = [part for slot in self.facing for name in slot if name for part in groups[name]]
        return Cell("top", ("vdd", "vss", *controls, *signals), (*shared, *parts))

    def _neuron_parts(self, state: int) -> list[Part]:
        nets, cell = self.nets[state], self.neurons[state].cell
        wires = differential(sum=nets.sum, out=nets.out)
        if not self.periphery.addressed:
            pins = differential(load=nets.load, pin=self.output_stems[state])
            return [cell.wired(nets.out, **wires, **pins)]
        bits, reset = range(address_bits(self.neuron_count)), f"reset_{nets.out}"
        lines = {f"bit{k}": f"{'one' if state >> k & 1 else 'address'}{k}" for k in bits}
        lines |= differential(out=nets.out)
        chooses = selector(len(bits)).wired(f"select_{nets.out}", **lines, reset=reset)
        return [cell.wired(nets.out, **wires, reset=reset), chooses]

    def _between(self, target: int, source: int | None, sign: int = 1) -> dict[str, str]:
        sums, (plus, minus) = self.nets[target].sum, ("p", "m")[::sign]
        wires = {"sum_p": f"{sums}_{plus}", "sum_m": f"{sums}_{minus}"}
        if source is None:
            return wires | {"in_p": "vdd", "in_m": "vss"}
        return wires | differential(**{"in": self.nets[source].out})
