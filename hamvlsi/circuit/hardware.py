"""The hardware is a chip as it is fabricated, apart from any network that runs on it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.periphery import Periphery
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.pdk.process import Process
from hamvlsi.routing import Placement
from hamvlsi.storage import digest

Facing = tuple[str, str | None]  # the parts at the outer ends of a slot: above, below


@dataclass(frozen=True)
class Nets:
    """These are the stems of one neuron's differential nets, such as q0, u0, sum_q0 and load_q0."""

    out: str
    u: str  # the voltage that its synapses take as their input
    sum: str
    load: str


def stems_of(labels: Iterable[str]) -> list[str]:
    """The stem of the nets that carry each state: q0 for q[0]."""
    return [label.lower().replace("[", "").rstrip("]") for label in labels]


class Frame(NamedTuple):
    """A frame is what a chip has whatever its cells are."""

    name: str
    process: Process
    periphery: Periphery
    placement: Placement


@dataclass(frozen=True, eq=False)
class Hardware(ABC):
    """The hardware is a chip's cells and their places. Each cell library has its own kind."""

    name: str
    process: Process
    periphery: Periphery
    placement: Placement
    copies: int  # of every device, in parallel: the same circuit, with less mismatch and noise
    nodes: tuple[Nets, ...]  # the neurons by state, and then any other cell that has an output

    library: ClassVar[str]  # the name of its cell library
    programmable: ClassVar[bool] = False  # its register sets its weights
    layout_hints: ClassVar[LayoutHints]
    # Simulations tie the outputs of these kinds of cell to the supplies, so they get no mismatch.
    tied_cells: ClassVar[tuple[str, ...]] = ()
    code_meanings: ClassVar[Mapping[str, str]] = {}  # what its bits do, by the kind of cell

    @property
    @abstractmethod
    def top(self) -> Cell:
        """The whole chip. Both the netlist and the layout are made from this."""

    @property
    @abstractmethod
    def neuron_count(self) -> int: ...

    @property
    @abstractmethod
    def synapse_count(self) -> int: ...

    @property
    @abstractmethod
    def facing(self) -> list[Facing]:
        """The placement, as the names of the top cell's parts."""

    @property
    @abstractmethod
    def held_nets(self) -> list[str]:
        """Where each neuron holds its auto-zero voltage, plus and then minus, if it does so."""

    @property
    @abstractmethod
    def steepest_gains(self) -> list[float]:
        """For each neuron, the largest gain of a saturating cell that it feeds, or else zero."""

    @abstractmethod
    def inner_stem(self, state: int) -> str:
        """The internal node of a neuron's amplifier, which a hold at DC must short."""

    @abstractmethod
    def sizing_enlarges(self, role: str) -> bool:
        """Whether `[chip] sizing` reaches the devices of a role, such as "synapse tail"."""

    @property
    def tight_hints(self) -> LayoutHints | None:
        """Hints that give up some speed for area, if this chip can bear that."""
        return None

    @property
    def nets(self) -> tuple[Nets, ...]:
        """The nets of the neurons, by state."""
        return self.nodes[: self.neuron_count]

    @property
    def signals(self) -> set[str]:
        """The nets that carry the network's states between its cells."""
        stems = (stem for nets in self.nodes for stem in (nets.u, nets.sum))
        return {f"{stem}_{side}" for stem in stems for side in "pm"}

    @property
    def auto_zeroes(self) -> bool:
        """Whether it cancels its offsets before each start."""
        return bool(self.held_nets)

    @property
    def biased(self) -> bool:
        """Whether it takes its bias current at a pin, and does not make its own."""
        return "bias" in self.top.ports

    @property
    def register_stems(self) -> list[str]:
        """The stem of the nets that hold each bit of its register, in order from `scan_in`."""
        return []

    @property
    def register_fields(self) -> list[tuple[Part, range]]:
        """Each cell in the scan chain, with its bits' places from `scan_in`.

        Only a cell's last bit is a net of the top cell, at that cell's port `q_p`.
        """
        drivers = {
            part.nets[part.of.ports.index("q_p")]: part
            for part in self.top.parts
            if isinstance(part.of, Cell) and "q_p" in part.of.ports
        }
        stems, found, first = self.register_stems, [], 0
        for end, stem in enumerate(stems, 1):
            if part := drivers.get(f"{stem}_p"):
                found.append((part, range(first, end)))
                first = end
        return found

    @property
    def register_bits(self) -> int:
        return len(self.register_stems)

    @property
    def output_stems(self) -> list[str]:
        """The stem of the ports at which each state is read. A chip may have none."""
        return [self.periphery.output] * self.neuron_count if self.periphery.output else []

    @property
    def input_stems(self) -> list[str]:
        """The stem of the ports that take each drive's signal."""
        return []

    @property
    def readout_stems(self) -> list[str]:
        """The stems of any further outputs, which show functions of the states."""
        return []

    @property
    def pins(self) -> dict[str, str]:
        """The name that each port has outside the chip."""
        analog = (port for port in self.periphery.analog_ports if port in self.top.ports)
        names = dict(zip(analog, self.periphery.analog_pins, strict=False))
        names |= self.periphery.pin_names
        return {port: names.get(port, port) for port in self.top.ports}

    @cached_property
    def netlist(self) -> str:
        order, turned = self.placement.order, self.placement.turned
        slots = " ".join(f"{pair}{'*' if turned[pair] else ''}" for pair in order)
        return (
            f"* Written by hamvlsi: the circuit {self.name}, on {self.process.title}. "
            f"Sizes are in {self.process.unit_name}.\n"
            f"* The pair in each slot (* is turned): {slots}\n\n"
            + subcircuits(self.top.renamed(self.pins), self.name)
        )

    @cached_property
    def hash(self) -> str:
        """It names the chip: its devices, their connections and their places."""
        return digest(self.netlist)

    @property
    def cache_key(self) -> tuple[Any, ...]:
        return self.hash, self.process, self.periphery
