"""The `Design`: every cell of one chip, sized and placed. The netlist and the layout read this."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.circuit import periphery
from hamvlsi.circuit.activation import Activation, gain_bias_cell, readout_cell
from hamvlsi.circuit.bias import bias_cell, release_cell
from hamvlsi.circuit.calibration import calibrated, on_source_steps
from hamvlsi.circuit.characterise import Characteristics, characterise
from hamvlsi.circuit.connections import Connection, Readout, size_all
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.neuron import Neuron, matching
from hamvlsi.circuit.schematic import Cell, Part, differential
from hamvlsi.circuit.sizing import tail_areas
from hamvlsi.circuit.terms import Term, lower
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.dynamics.scaling import Scaling
from hamvlsi.errors import InputError
from hamvlsi.models.settings import Chip
from hamvlsi.models.system import Floats, System
from hamvlsi.pdk.corners import Corner
from hamvlsi.pdk.tinytapeout import MODULE_PREFIX
from hamvlsi.routing import Placement
from hamvlsi.storage import digest


@dataclass(frozen=True)
class Nets:
    """The stems of one neuron's differential nets, such as q0, u0, sum_q0 and load_q0."""

    out: str
    u: str
    sum: str
    load: str


@dataclass(frozen=True, eq=False)
class Design:
    name: str
    system: System  # what the circuit follows, in the user's units
    scaling: Scaling
    placement: Placement
    cells: Characteristics
    seconds_per_unit: float
    neurons: tuple[Neuron, ...]  # by state
    activations: tuple[tuple[int, Activation], ...]  # each with its state
    readouts: tuple[Readout, ...]  # by state, where the user's own are exponentials
    connections: tuple[Connection, ...]
    dropped: tuple[Term, ...]  # too small to build
    addressed: bool  # on a shuttle, whose few pads are shared among the neurons
    copies: int = 1  # of every device, in parallel: the same circuit, with less mismatch and noise
    slowness: float = 1.0  # `seconds_per_unit` over that of the typical corner
    on_bench: bool = False  # its load pins are driven by real sources, which move in steps
    extracted: str | None = None  # the netlist of its layout, which is then the one simulated

    @property
    def corner(self) -> Corner:
        return self.cells.corner

    @property
    def zeroes(self) -> bool:
        """Whether it cancels its offsets before each start, which needs a flow that is linear."""
        return self.neurons[0].zeroes

    def at(self, corner: Corner) -> "Design":
        """The same chip in another corner, with the volts that a bench would find there."""
        cells = calibrated(corner, self.addressed)
        slower = self.cells.unit_rate / cells.unit_rate
        return replace(
            self,
            cells=cells,
            seconds_per_unit=self.seconds_per_unit * slower,
            slowness=self.slowness * slower,
            on_bench=True,
        )

    def load_pins(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The volts on the two load pins that set `outputs`, in fractions of the full scale."""
        exact = self.cells.sigmoid.load_pins(outputs)
        return on_source_steps(*exact) if self.on_bench else exact

    @property
    def pins(self) -> dict[str, str]:
        """The name that each port has outside the chip."""
        return {port: periphery.PINS[port] if self.addressed else port for port in self.top.ports}

    @property
    def farads(self) -> float:
        """Of a neuron's integrator."""
        return self.copies * self.cells.farads

    @property
    def volts_per_unit(self) -> Floats:
        return self.cells.sigmoid.full_scale_volts / self.scaling.full_scale

    @cached_property
    def nets(self) -> list[Nets]:
        """Of the neurons, by state."""
        system, outs = self.system, _stems(self.system, self.system.groups)
        us = _stems(system, system.potentials) if system.paired else [f"u_{out}" for out in outs]
        return [Nets(out, u, f"sum_{out}", f"load_{out}") for out, u in zip(outs, us, strict=True)]

    @cached_property
    def nodes(self) -> list[Nets]:
        """The neurons, the activations and the readouts. Only a neuron has unlike stems."""
        stems, seen = [], Counter[int]()
        for state, _ in self.activations:
            stems.append(f"tanh{seen[state] or ''}_{self.nets[state].out}")
            seen[state] += 1
        stems += _stems(self.system, self.system.exponentials) if self.readouts else []
        return self.nets + [Nets(stem, stem, stem, stem) for stem in stems]

    @property
    def labels(self) -> list[str]:
        """Of the nodes."""
        labels = self.system.labels
        labels += [f"tanh({labels[state]})" for state, _ in self.activations]
        return labels + self.system.labels_of(self.system.names)[: len(self.readouts)]

    @property
    def full_scales(self) -> Floats:
        """Of the nodes, in the user's units."""
        units = [1.0] * len(self.activations) + [each.unit for each in self.readouts]
        return np.r_[self.scaling.full_scale, units]

    @cached_property
    def homes(self) -> list[int]:
        """For each node, the pair whose slot it is in or beside. A weight's is where it acts."""
        pairs, acts_on = self.system.pairs, dict[int, int]()
        for each in reversed(self.connections):
            if each.term.target < pairs:
                acts_on |= dict.fromkeys(each.term.sources, each.term.target)
        homes = [
            state % pairs if self.system.paired or state < pairs else acts_on.get(state, 0)
            for state in range(self.system.size)
        ]
        return homes + [homes[state] for state, _ in self.activations] + homes[: len(self.readouts)]

    @cached_property
    def bias(self) -> Cell:
        lines = (each.sized.synapse.tail.line for each in self.connections)
        return bias_cell(max(lines, default=0) + 1, self.copies)

    @cached_property
    def top(self) -> Cell:
        """The bias, then each node with the synapses that feed it, in the order of the slots."""
        groups = [self._neuron_parts(state) for state in range(self.system.size)]
        stems = (nets.u for nets in self.nodes[self.system.size :])
        for (state, activation), stem in zip(self.activations, stems, strict=False):
            wires = differential(**{"in": self.nets[state].u}, u=stem)
            groups.append([activation.cell.wired(stem, **wires)])
        for readout, stem in zip(self.readouts, stems, strict=True):
            groups.append([readout_cell(readout.fan_in).wired(stem, **differential(sum=stem))])
        for connection in self.connections:
            groups[connection.term.target].append(self.wire(connection))
        slots = self.placement.slots[self.homes]
        parts = [part for node in np.argsort(slots, kind="stable") for part in groups[node]]
        if self.activations:
            copies = max(each.copies for _, each in self.activations)
            parts.insert(0, gain_bias_cell(copies).wired("gain_bias"))
        release = release_cell(len(self.neurons)).wired("release")
        if self.addressed:
            ports = periphery.ports(self.system.size)
            parts += [
                periphery.control(self.system.size, self.zeroes),
                periphery.buffer().wired("buffer"),
            ]
            parts += periphery.ballast(self.system.size)
        else:
            loads = (f"{nets.load}_{side}" for nets in self.nets for side in "pm")
            ports = ("vdd", "vss", "bias", "reset", *["zero_n"] * self.zeroes, *loads)
        parts = [each.times(self.copies) for each in (release, *parts)]
        return Cell("top", ports, (self.bias.wired("bias"), *parts))

    def _neuron_parts(self, state: int) -> list[Part]:
        nets, neuron = self.nets[state], self.neurons[state]
        wires = differential(**vars(nets))
        if not self.addressed:
            return [neuron.cell.wired(nets.out, **wires)]
        wires |= differential(load="in") | {"loaded": f"loaded_{nets.out}"}
        selector = periphery.selector(nets.out, state, self.system.size)
        return [replace(neuron, holds=True).cell.wired(nets.out, **wires), selector]

    def wire(self, connection: Connection) -> Part:
        """A negative weight crosses the summing lines; a constant input rests on one side."""
        term, synapse = connection.term, connection.sized.synapse
        target, sources = self.nodes[term.target], [self.nodes[each] for each in term.sources]
        name, gates = f"{target.out}_input", {"on": "zero_n" if self.zeroes else "vdd"}
        if sources:
            name = "_".join([target.out, "from", *(each.out for each in sources)])
            gates = differential(
                **dict(zip(synapse.inputs, (each.u for each in sources), strict=True))
            )
        if term.skew != 1:
            name += f"_skew{abs(term.skew)}{'pm'[term.skew < 0]}"
        if term.skew < 0:
            gates = {"in_p": gates["in_m"], "in_m": gates["in_p"]}
        plus, minus = "pm" if term.weight > 0 else "mp"
        sums = {"sum_p": f"{target.sum}_{plus}", "sum_m": f"{target.sum}_{minus}"}
        return synapse.cell.wired(name, **sums | gates)

    @cached_property
    def netlist(self) -> str:
        title = f"* Written by hamvlsi: the circuit {self.name}, on SKY130. Sizes are in um.\n"
        order, turned = self.placement.order, self.placement.turned
        slots = " ".join(f"{pair}{'*' * turned[pair]}" for pair in order)
        title += f"* The pair in each slot (* is turned): {slots}\n\n"
        return title + subcircuits(self.top.renamed(self.pins), self.name)

    @cached_property
    def hash(self) -> str:
        """Names the chip: its devices, their connections and their places. Not its start."""
        return digest(self.netlist)


def design_chip(name: str, ideal: Ideal | Course, placement: Placement, chip: Chip) -> Design:
    """Time is scaled so that the fastest mode runs at the cells' own rate."""
    system, scaling = ideal.reduction.system, ideal.scaling
    addressed, sizing = chip.target == "tinytapeout", chip.sizing
    if addressed and periphery.address_bits(system.size) > periphery.MOST_ADDRESS_BITS:
        raise InputError(
            f"The network has {system.size} neurons. Tiny Tapeout's pins address "
            f"{2**periphery.MOST_ADDRESS_BITS}, and its tile holds about 8."
        )
    cells = characterise()
    sized = size_all(
        lower(system, scaling), system.size, ideal.rate, cells, tail_areas(ideal, sizing), sizing
    )
    return Design(
        name=MODULE_PREFIX + name.removeprefix(MODULE_PREFIX) if addressed else name,
        system=system,
        scaling=scaling,
        placement=placement,
        cells=cells,
        seconds_per_unit=float(sized.rate / cells.unit_rate),
        neurons=tuple(
            replace(each, zeroes=system.linear, matched=matching(sizing) * bool(sized.activations))
            for each in sized.neurons
        ),
        activations=sized.activations,
        readouts=sized.readouts,
        connections=sized.connections,
        dropped=sized.dropped,
        addressed=addressed,
        copies=chip.copies,
    )


def _stems(system: System, names: tuple[str, ...]) -> list[str]:
    return [label.lower().replace("[", "").rstrip("]") for label in system.labels_of(names)]
