"""A cell library supplies the neurons and synapses that a chip is built of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple, Protocol, TypeVar

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hardware import Frame, Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.periphery import Periphery
from hamvlsi.circuit.schematic import Cell
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.spectrum import Complexes
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Chip
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Process
from hamvlsi.registry import libraries, library_named, process_named, target_named
from hamvlsi.routing import Placement
from hamvlsi.routing.register import TrimEnds
from hamvlsi.variation.trials import Engines
from hamvlsi.verification.field import MeasuredField, measure_field
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.verdict import Check

Sizing = TypeVar("Sizing")


class Room(Protocol):
    """The room is the area that a target offers, which may come in several sizes."""

    def fits(self, hardware: Hardware) -> bool: ...

    def least_for(self, hardware: Hardware) -> "Room": ...


@dataclass(frozen=True)
class Order:
    """An order tells a cell library everything about a chip but its cells."""

    name: str  # of its top cell
    ideal: Reference
    placement: Placement
    settings: Chip
    process: Process
    periphery: Periphery
    room: Room

    def fits(self, hardware: Hardware) -> bool:
        """Whether its target has the room, in any size that the settings allow."""
        return self.room.fits(hardware)

    def best_fitting(self, sizings: Sequence[Sizing], wire: Callable[[Sizing], Hardware]) -> Sizing:
        """The last of these ever larger sizings that costs no more room than the first."""
        least, *larger = sizings
        if not larger:
            return least
        room = self.room.least_for(wire(least))
        return [least, *takewhile(lambda each: room.fits(wire(each)), larger)][-1]


class Programming(NamedTuple):
    """Programming is how a library saves a programmable chip, and runs other networks on it."""

    blueprint: Callable[[Hardware], dict[str, Any]]  # the JSON that gives its cells again
    rebuilt: Callable[[dict[str, Any], Frame], Hardware]
    program: Callable[[Hardware, Reference], Design]  # it refuses a network that does not fit


@dataclass(frozen=True)
class CellLibrary:
    """A cell library is one kind of neuron and synapse, with its sizing and its engines."""

    obstacle: Callable[[Network], str | None]  # what in a network it has no cells for, if any
    design: Callable[[Order], Design]  # sizes every cell, in the typical corner
    # A design's model for small motions about some outputs, and any further checks of its cells.
    small_signal: Callable[[Design, Floats], LinearModel]
    checks: Callable[[Design], tuple[Check, ...]]
    engines: Engines
    layout_hints: LayoutHints
    # These two bound a chip's size from below, before anything is simulated.
    smallest_neuron: Callable[[Process], Cell]
    other_node_count: Callable[[Reference], int]  # of cells that take half a slot, as a neuron does
    field: Callable[[Design], MeasuredField] = measure_field  # of a non-linear design
    # Where a network's chip has trims, if that is known without a start or a simulation.
    trims: Callable[[Network, Periphery], list[TrimEnds]] = lambda network, periphery: []
    holds_zero_modes: Callable[[Chip], bool] = lambda chip: False  # so that none need be removed
    # If it takes drives: the frequencies of a design's sweep from low to high, at so many points a
    # decade, and its response there by frequency, state and drive.
    response: Callable[[Design, float, float, int], tuple[Floats, Complexes]] | None = None
    programming: Programming | None = None
    sized_for: Process | None = None  # None if its cells take their sizes from any process

    def refusal(self, network: Network) -> str | None:
        """Why it cannot build a network on the process that the network names, if it cannot."""
        if self.sized_for not in (None, process_named(network.chip.process)):
            return f"they are sized for {self.sized_for} alone"
        return self.obstacle(network)


def library_of(hardware: Hardware) -> CellLibrary:
    return library_named(hardware.library, hardware.programmable)


def planned_trims(network: Network) -> list[TrimEnds]:
    """The trims of its chip. A network that cannot be built has none, and can still be routed."""
    if not network.system.paired:
        return []
    try:
        periphery = target_named(network.chip.target).periphery
        return library_for(network).trims(network, periphery)
    except InputError:
        return []


def library_for(network: Network) -> CellLibrary:
    """The library that `[chip] cells` names or, by default, the first that will do."""
    wanted, obstacles = network.chip.cells, []
    programmable = network.chip.weights == "programmable"
    if not programmable and network.chip.pattern != "own":
        raise InputError('Only a chip with weights = "programmable" has a pattern of synapses.')
    names = [name for name in libraries(programmable) if wanted in ("auto", name)]
    if not names:
        raise InputError(f"The {wanted} cells have no programmable weights.")
    for name in names:
        library: CellLibrary = library_named(name, programmable)
        if (obstacle := library.refusal(network)) is None:
            return library
        kind = f"programmable {name}" if programmable else name
        obstacles.append(f"The {kind} cells cannot build this network: {obstacle}.")
    raise InputError(" ".join(obstacles))
