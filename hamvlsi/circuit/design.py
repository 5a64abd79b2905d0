"""The `Design`: every cell of one chip, sized and placed. The netlist and the layout read this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.circuit import periphery
from hamvlsi.circuit.bias import LINES, bias_cell, release_cell
from hamvlsi.circuit.characterise import Characteristics, characterise
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.neuron import Neuron
from hamvlsi.circuit.schematic import Cell, Part, differential
from hamvlsi.circuit.search import SizedSynapse
from hamvlsi.circuit.sizing import size_neuron, size_synapses
from hamvlsi.circuit.synapse import MIN_WEIGHT
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.dynamics.scaling import Scaling
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System
from hamvlsi.pdk.corners import Corner
from hamvlsi.pdk.tinytapeout import MODULE_PREFIX
from hamvlsi.routing import Placement
from hamvlsi.storage import digest

MAX_WEIGHT = 2.0  # where weights all but cancel, the chip slows down before a synapse outgrows this


@dataclass(frozen=True)
class Term:
    """One weight, of the sigmoids' outputs, in units of the unit synapse."""

    target: int
    source: int | None  # None for a constant input
    weight: float


@dataclass(frozen=True)
class Connection:
    term: Term
    sized: SizedSynapse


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
    connections: tuple[Connection, ...]
    dropped: tuple[Term, ...]  # too small to build
    addressed: bool  # on a shuttle, whose few pads are shared among the neurons
    slowness: float = 1.0  # `seconds_per_unit` over that of the typical corner

    @property
    def corner(self) -> Corner:
        return self.cells.corner

    def at(self, corner: Corner) -> "Design":
        """The same chip in another corner: its sigmoid, its volts and its time scale change."""
        cells = characterise(corner)
        slower = self.cells.unit_rate / cells.unit_rate
        seconds_per_unit, slowness = self.seconds_per_unit * slower, self.slowness * slower
        return replace(self, cells=cells, seconds_per_unit=seconds_per_unit, slowness=slowness)

    @property
    def pins(self) -> dict[str, str]:
        """The name that each port has outside the chip."""
        return {port: periphery.PINS[port] if self.addressed else port for port in self.top.ports}

    @property
    def volts_per_unit(self) -> Floats:
        return self.cells.sigmoid.full_scale_volts / self.scaling.full_scale

    @cached_property
    def nets(self) -> list[Nets]:
        return [
            Nets(f"{out}{k}", f"{u}{k}", f"sum_{out}{k}", f"load_{out}{k}")
            for out, u in zip(self.system.groups, self.system.potentials, strict=True)
            for k in range(self.system.pairs)
        ]

    @cached_property
    def bias(self) -> Cell:
        fingers = np.array([each.sized.synapse.tail.fingers for each in self.connections])
        lines = np.flatnonzero(fingers.reshape(-1, len(LINES)).any(axis=0)).max(initial=0) + 1
        return bias_cell(lines)

    @cached_property
    def top(self) -> Cell:
        """The bias, then each neuron with the synapses that feed it, in the order of the slots."""
        groups = [self._neuron_parts(state) for state in range(self.system.size)]
        for connection in self.connections:
            groups[connection.term.target].append(self.wire(connection))
        slots = np.tile(self.placement.slots, len(self.system.groups))
        parts = [part for state in np.argsort(slots, kind="stable") for part in groups[state]]
        release = release_cell(len(self.neurons)).wired("release")
        if self.addressed:
            ports = periphery.ports(self.system.size)
            parts += [periphery.control(self.system.size), periphery.buffer().wired("buffer")]
        else:
            loads = (f"{nets.load}_{side}" for nets in self.nets for side in "pm")
            ports = ("vdd", "vss", "bias", "reset", *loads)
        return Cell("top", ports, (self.bias.wired("bias"), release, *parts))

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
        term = connection.term
        target = self.nets[term.target]
        if term.source is None:
            name, gates = f"{target.out}_input", {"in_p": "level", "in_m": "vss"}
        else:
            source = self.nets[term.source]
            name, gates = f"{target.out}_from_{source.out}", differential(**{"in": source.u})
        plus, minus = "pm" if term.weight > 0 else "mp"
        sums = {"sum_p": f"{target.sum}_{plus}", "sum_m": f"{target.sum}_{minus}"}
        return connection.sized.synapse.cell.wired(name, **gates, **sums)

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


def design_chip(name: str, ideal: Ideal, placement: Placement, addressed: bool) -> Design:
    """Time is scaled so that the fastest mode runs at the cells' own rate."""
    system, scaling = ideal.reduction.system, ideal.scaling
    if addressed and periphery.address_bits(system.size) > periphery.MOST_ADDRESS_BITS:
        raise InputError(
            f"The network has {system.size} neurons. Tiny Tapeout's pins address "
            f"{2**periphery.MOST_ADDRESS_BITS}, and its tile holds about 8."
        )
    cells = characterise()
    scaled = scaling.apply(system)
    weights = scaled.weights.tocoo()
    rate = max(ideal.top_frequency, np.abs(weights.data).max() / MAX_WEIGHT)
    entries = [
        *zip(weights.row.tolist(), weights.col.tolist(), weights.data, strict=True),
        *((target, None, value) for target, value in enumerate(scaled.inputs) if value),
    ]
    # Nine digits are beyond any transistor, and let weights that differ by round-off share a cell.
    terms = [
        Term(target, source, float(f"{value / rate:.9g}")) for target, source, value in entries
    ]
    wanted = {
        term: (abs(term.weight), term.source is None)
        for term in terms
        if abs(term.weight) >= MIN_WEIGHT
    }
    sized = size_synapses(set(wanted.values()), cells)
    connections = tuple(Connection(term, sized[key]) for term, key in wanted.items())
    return Design(
        name=MODULE_PREFIX + name.removeprefix(MODULE_PREFIX) if addressed else name,
        system=system,
        scaling=scaling,
        placement=placement,
        cells=cells,
        seconds_per_unit=float(rate / cells.unit_rate),
        neurons=_size_neurons(system.size, connections, cells),
        connections=connections,
        dropped=tuple(term for term in terms if term not in wanted),
        addressed=addressed,
    )


def _size_neurons(
    count: int, connections: tuple[Connection, ...], cells: Characteristics
) -> tuple[Neuron, ...]:
    incoming: list[list[SizedSynapse]] = [[] for _ in range(count)]
    outgoing: list[list[SizedSynapse]] = [[] for _ in range(count)]
    for connection in connections:
        incoming[connection.term.target].append(connection.sized)
        if connection.term.source is not None:
            outgoing[connection.term.source].append(connection.sized)
    return tuple(size_neuron(*each, cells) for each in zip(incoming, outgoing, strict=True))
