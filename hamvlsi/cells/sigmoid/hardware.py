"""This module wires the sized sigmoid cells of a chip into its top cell."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.sigmoid import multiplexer
from hamvlsi.cells.sigmoid.activation import Activation, gain_bias_cell, readout_cell
from hamvlsi.cells.sigmoid.bias import bias_cell, release_cell
from hamvlsi.cells.sigmoid.connections import Connection, Readout
from hamvlsi.cells.sigmoid.hints import HINTS, tightened
from hamvlsi.cells.sigmoid.multiplier import Multiplier
from hamvlsi.cells.sigmoid.neuron import Neuron
from hamvlsi.cells.sigmoid.synapse import Synapse
from hamvlsi.cells.sigmoid.terms import Term
from hamvlsi.circuit.hardware import Facing, Hardware, Nets
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.periphery import addressed_ports
from hamvlsi.circuit.schematic import Cell, Part, differential

MATCHED_CELLS = ("synapse", "multiplier", "activation", "gain_bias")


@dataclass(frozen=True, eq=False)
class SigmoidHardware(Hardware):
    """A chip of sigmoid cells has these nodes: its neurons, activations and readouts, in order."""

    neurons: tuple[Neuron, ...]  # by state
    activations: tuple[tuple[int, float, Activation], ...]  # each with its state and its gain
    readouts: tuple[Readout, ...]  # by state, where the user's own are exponentials
    connections: tuple[Connection, ...]
    paired: bool  # each slot holds a q neuron and a p neuron
    drive_count: int = field(default=0, kw_only=True)

    library = "sigmoid"
    layout_hints = HINTS

    @property
    def neuron_count(self) -> int:
        return len(self.neurons)

    @cached_property
    def synapse_of(self) -> dict[Term, Synapse | Multiplier]:
        return {each.term: each.sized.synapse for each in self.connections}

    @property
    def terms(self) -> tuple[Term, ...]:
        """What each of its synapses adds to the equations."""
        return tuple(self.synapse_of)

    @property
    def synapse_count(self) -> int:
        return len(self.terms)

    @property
    def input_stems(self) -> list[str]:
        return [f"drive{k}" for k in range(self.drive_count)]

    @cached_property
    def sources(self) -> tuple[Nets, ...]:
        """Its nodes, and then the pins of each drive."""
        return *self.nodes, *(Nets(stem, stem, stem, stem) for stem in self.input_stems)

    @property
    def held_nets(self) -> list[str]:
        if not self.neurons[0].zeroes:
            return []
        return [f"x{nets.out}.kept_{side}" for nets in self.nets for side in "pm"]

    @property
    def steepest_gains(self) -> list[float]:
        gains = [0.0] * self.neuron_count
        for state, gain, _ in self.activations:
            gains[state] = max(gains[state], gain)
        return gains

    @property
    def tight_hints(self) -> LayoutHints | None:
        return None if self.paired else tightened(self.layout_hints)

    def inner_stem(self, state: int) -> str:
        return f"x{self.nodes[state].out}.mid"

    def sizing_enlarges(self, role: str) -> bool:
        cell, name = role.split()
        matched = cell in MATCHED_CELLS or (cell == "neuron" and name in ("resistor", "sum_load"))
        return name == "tail" or (bool(self.activations) and matched)

    @cached_property
    def homes(self) -> list[int]:
        """For each node, the pair whose slot it is in or beside. A weight's is where it acts."""
        pairs, acts_on = len(self.placement.order), dict[int, int]()
        for term in reversed(self.terms):
            if term.target < pairs:
                acts_on |= dict.fromkeys(term.sources, term.target)
        homes = [
            state % pairs if self.paired or state < pairs else acts_on.get(state, 0)
            for state in range(self.neuron_count)
        ]
        activations = [homes[state] for state, *_ in self.activations]
        return homes + activations + homes[: len(self.readouts)]

    @property
    def facing(self) -> list[Facing]:
        """A slot holds a q-p pair, or a node's activation over its neuron.

        The latter is never turned, or its placement row would need room for capacitors along both
        edges. Learning weights and further activations follow their node, two to a slot. Readouts
        stand with the shared cells.
        """
        placement, size = self.placement, self.neuron_count
        residents: list[list[int]] = [[] for _ in placement.order]
        for node in range(size + len(self.activations)):
            residents[self.homes[node]].append(node)
        line: list[int] = []
        waiting: list[int] = []
        for pair in placement.order:
            nodes = residents[pair]
            own = [*[node for node in nodes if node >= size][:1], pair]
            if self.paired:
                own = nodes[:2][:: 1 - 2 * placement.turned[pair]]
            line += own if len(own) == 2 else []
            waiting += [node for node in nodes if node not in own or len(own) == 1]
            even = len(waiting) // 2 * 2
            line, waiting = line + waiting[:even], waiting[even:]
        names = [self.nodes[node].out for node in line + waiting]
        return list(zip(names[::2], [*names[1::2], None], strict=False))

    @cached_property
    def bias(self) -> Cell:
        lines = (each.sized.synapse.tail.line for each in self.connections)
        return bias_cell(max(lines, default=0) + 1, self.copies)

    @cached_property
    def top(self) -> Cell:
        return self._top()

    def _top(self) -> Cell:
        """The bias, then each node with the synapses that feed it, in the order of the slots."""
        size = self.neuron_count
        groups = [self._neuron_parts(state) for state in range(size)]
        stems = (nets.u for nets in self.nodes[size:])
        for (state, _, activation), stem in zip(self.activations, stems, strict=False):
            wires = differential(**{"in": self.nodes[state].u}, u=stem)
            groups.append([activation.cell.wired(stem, **wires)])
        for readout, stem in zip(self.readouts, stems, strict=True):
            groups.append([readout_cell(readout.fan_in).wired(stem, **differential(sum=stem))])
        for term in self.terms:
            groups[term.target].append(self.wire(term))
        slots = self.placement.slots[self.homes]
        parts = [part for node in np.argsort(slots, kind="stable") for part in groups[node]]
        if self.activations:
            copies = max(each.copies for *_, each in self.activations)
            parts.insert(0, gain_bias_cell(copies).wired("gain_bias"))
        if self.periphery.addressed:
            ports = addressed_ports(size)
            parts.append(multiplexer.control(size, self.auto_zeroes))
            parts += [multiplexer.buffer().wired("buffer"), *multiplexer.ballast(size)]
        else:
            controls = ("reset", "zero_n") if self.auto_zeroes else ("reset",)
            inputs = *self.nets, *self.sources[len(self.nodes) :]
            loads = (f"{nets.load}_{side}" for nets in inputs for side in "pm")
            ports = ("vdd", "vss", "bias", *controls, *loads)
        parts = [each.times(self.copies) for each in (release_cell(size).wired("release"), *parts)]
        return Cell("top", ports, (self.bias.wired("bias"), *parts))

    def _neuron_parts(self, state: int) -> list[Part]:
        nets, neuron = self.nodes[state], self.neurons[state]
        wires = differential(**vars(nets))
        if not self.periphery.addressed:
            return [neuron.cell.wired(nets.out, **wires)]
        wires |= differential(load="in") | {"loaded": f"loaded_{nets.out}"}
        selector = multiplexer.selector(nets.out, state, self.neuron_count)
        return [replace(neuron, holds=True).cell.wired(nets.out, **wires), selector]

    def synapse_name(self, term: Term) -> str:
        target = self.nodes[term.target].out
        if not term.sources:
            return f"{target}_input"
        name = "_".join([target, "from", *(self.sources[each].out for each in term.sources)])
        return name if term.skew == 1 else f"{name}_skew{abs(term.skew)}{'pm'[term.skew < 0]}"

    def wire(self, term: Term) -> Part:
        """A negative weight crosses the summing lines; a constant input draws on only one."""
        name, synapse = self.synapse_name(term), self.synapse_of[term]
        target, sources = self.nodes[term.target], [self.sources[each] for each in term.sources]
        plus, minus = "pm" if term.weight > 0 else "mp"
        wires = {"sum_m": f"{target.sum}_{minus}"}
        if not sources:
            on = "zero_n" if self.neurons[0].zeroes else "vdd"
            return synapse.cell.wired(name, **wires, on=on)
        gates = differential(**dict(zip(synapse.inputs, (x.u for x in sources), strict=True)))
        if term.skew < 0:
            gates = {"in_p": gates["in_m"], "in_m": gates["in_p"]}
        return synapse.cell.wired(name, **wires | gates, sum_p=f"{target.sum}_{plus}")
