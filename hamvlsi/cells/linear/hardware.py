"""This module wires the sized linear cells of a chip into its top cell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from hamvlsi.cells.linear.bias import bias_cell
from hamvlsi.cells.linear.hints import HINTS
from hamvlsi.cells.linear.logic import SCAN_PORTS, control, scan_ends
from hamvlsi.cells.linear.neuron import Integrator, buffer_cell, selector
from hamvlsi.cells.linear.resistors import PORTS
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.linear.trim import CROSSED_PORTS, RADIX, Trim
from hamvlsi.circuit.hardware import Facing, Hardware
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.circuit.schematic import Cell, Part, differential
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Process

NEURONS_A_BIAS_COPY = 8


class SynapseSite(NamedTuple):
    """A connection is a synapse between two neurons. A negative one crosses the summing lines.

    With no source it is a constant input, from the supply.
    """

    target: int
    source: int | None
    sign: int
    synapse: ResistorSynapse


class TrimSite(NamedTuple):
    """A trim site is a trim between two neurons, or from the supply if it has no source."""

    target: int
    source: int | None
    trim: Trim


def loads_of(
    process: Process,
    connections: Sequence[SynapseSite],
    trims: Sequence[TrimSite],
    count: int,
    inputs: Sequence[SynapseSite] = (),
) -> tuple[Floats, Floats]:
    """The conductance that each neuron drives, and that on its summing lines."""
    own = 1 / process.sizes.sense_ohms + 1 / process.sizes.read_ohms
    driven, summed = np.full(count, own), np.zeros(count)
    loads = [(x.target, x.source, x.synapse.siemens) for x in connections]
    loads += [(x.target, None, x.synapse.siemens) for x in inputs]
    for target, source, (_, on_source, on_target) in [
        *loads,
        *((x.target, x.source, x.trim.siemens(x.trim.middle_ohms)) for x in trims),
    ]:
        summed[target] += on_target
        if source is not None:
            driven[source] += on_source
    return driven, summed


@dataclass(frozen=True, eq=False)
class LinearHardware(Hardware):
    """A chip of linear cells. Its trims are in the order of the scan chain, from `scan_in`."""

    neurons: tuple[Integrator, ...]  # by state
    connections: tuple[SynapseSite, ...]
    trims: tuple[TrimSite, ...]
    # The synapses from the drives' pins. The source of each is the number of its drive.
    inputs: tuple[SynapseSite, ...] = field(default=(), kw_only=True)

    library = "linear"
    layout_hints = HINTS
    code_meanings: ClassVar[Mapping[str, str]] = {
        "trim": f"Each set bit lowers its weight, by about {RADIX:g} times as much as the bit "
        "below. Near the middle code its weight is zero."
    }

    @property
    def neuron_count(self) -> int:
        return len(self.neurons)

    @property
    def synapse_count(self) -> int:
        return len(self.connections) + len(self.inputs)

    @property
    def register_stems(self) -> list[str]:
        return [
            f"scan{k + 1}" if bit == trim.bits - 1 else f"xtrim{k}.{trim.bit_net(bit)}"
            for k, (*_, trim) in enumerate(self.trims)
            for bit in range(trim.bits)
        ]

    @property
    def loads(self) -> tuple[Floats, Floats]:
        """The conductance that each neuron drives, and that on its summing lines."""
        return loads_of(self.process, self.connections, self.trims, self.neuron_count, self.inputs)

    @property
    def load_ohms(self) -> float:
        """With a neuron's capacitor, it sets the time that a load takes."""
        return self.process.sizes.load_ohms

    def with_start(self, bits: Floats, volts: Floats) -> Floats:
        """The register for a run from this start. It holds the start if there are no load pins."""
        return bits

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
    def input_stems(self) -> list[str]:
        return [f"drive{k}" for k in range(len({each.source for each in self.inputs}))]

    @property
    def amplifier_paths(self) -> list[str]:
        """The cells that hold an amplifier, as SPICE names them inside the chip."""
        neurons = [f"x{nets.out}" for nets in self.nets]
        return neurons + (
            ["xbuffer"] if self.periphery.addressed else [f"{x}.xbuffer" for x in neurons]
        )

    def synapse_name(self, connection: SynapseSite) -> str:
        source = "supply" if connection.source is None else self.nodes[connection.source].out
        return f"{self.nodes[connection.target].out}_from_{source}"

    def input_name(self, site: SynapseSite) -> str:
        return f"{self.nodes[site.target].out}_from_drive{site.source}"

    @cached_property
    def bias(self) -> Cell:
        return bias_cell(self.process, math.ceil(self.neuron_count / NEURONS_A_BIAS_COPY))

    @cached_property
    def top(self) -> Cell:
        return self._top()

    def _top(self) -> Cell:
        """The shared cells, then each neuron with what feeds it, in the order of the slots."""
        process, size, addressed = self.process, self.neuron_count, self.periphery.addressed
        groups = {nets.out: self._neuron_parts(state) for state, nets in enumerate(self.nets)}
        for each in self.connections:
            wires = self._between(each.target, each.source, each.sign)
            groups[self.nets[each.target].out].append(
                each.synapse.cell.wired(self.synapse_name(each), **wires)
            )
        for each in self.inputs:
            nets, pins = self.nets[each.target], signed("in", f"drive{each.source}", 1)
            wires = signed("sum", nets.sum, each.sign) | pins
            groups[nets.out].append(each.synapse.cell.wired(self.input_name(each), **wires))
        for k, (target, source, trim) in enumerate(self.trims):
            wires = self._between(target, source)
            if trim.crossed:
                wires = {port: wires[x] for port, x in zip(PORTS, CROSSED_PORTS, strict=True)}
            wires |= differential(d=f"scan{k}", q=f"scan{k + 1}")
            groups[self.nets[target].out].append(trim.cell.wired(f"trim{k}", **wires))
        controller = control(process, size, addressed, resets=not addressed)
        shared = [self.bias.wired("bias"), controller.wired("control")]
        if addressed:
            shared.append(
                buffer_cell(process).wired("buffer", **differential(load="in", pin="pad"))
            )
            signals = [*differential(**{"in": "in"}, pad="pad")]
            controls = ["hold", "strobe", *(f"address{bit}" for bit in range(address_bits(size)))]
        else:
            stems = [*(nets.load for nets in self.nets), *self.output_stems, *self.input_stems]
            signals, controls = [f"{stem}_{s}" for stem in stems for s in "pm"], ["reset", "hold"]
        if self.trims:
            last = f"scan{len(self.trims)}_m"
            shared.append(scan_ends(process).wired("scan", **differential(d="scan0"), last_m=last))
            controls += SCAN_PORTS
        parts = [part for slot in self.facing for name in slot if name for part in groups[name]]
        return Cell("top", ("vdd", "vss", *controls, *signals), (*shared, *parts))

    def _neuron_parts(self, state: int) -> list[Part]:
        nets, cell = self.nets[state], self.neurons[state].cell
        wires = differential(sum=nets.sum, out=nets.out)
        if not self.periphery.addressed:
            pins = differential(load=nets.load, pin=self.output_stems[state])
            return [cell.wired(nets.out, **wires, **pins)]
        reset = f"reset_{nets.out}"
        chooses = selector(self.process, address_bits(self.neuron_count))
        chosen = chooses.wired(f"select_{nets.out}", **self._selector_lines(state), reset=reset)
        return [cell.wired(nets.out, **wires, reset=reset), chosen]

    def _selector_lines(self, state: int) -> dict[str, str]:
        bits = range(address_bits(self.neuron_count))
        lines = {f"bit{k}": f"{'one' if state >> k & 1 else 'address'}{k}" for k in bits}
        return lines | differential(out=self.nets[state].out)

    def _between(self, target: int, source: int | None, sign: int = 1) -> dict[str, str]:
        wires = signed("sum", self.nodes[target].sum, sign)
        if source is None:
            return wires | {"in_p": "vdd", "in_m": "vss"}
        return wires | signed("in", self.nodes[source].out, 1)


def signed(port: str, stem: str, sign: int) -> dict[str, str]:
    """The wires of a differential port, which are crossed for a negative sign."""
    plus, minus = ("p", "m")[::sign]
    return {f"{port}_p": f"{stem}_{plus}", f"{port}_m": f"{stem}_{minus}"}
