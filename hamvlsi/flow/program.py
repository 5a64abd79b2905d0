"""`program` maps a network onto a programmable chip that has already been designed."""

from dataclasses import replace
from pathlib import Path

from hamvlsi.cells.library import library_for
from hamvlsi.cells.saved import SavedChip, open_chip
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import netlist, reference_for, write_circuit
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Chip
from hamvlsi.results.circuit import Circuit


def program(network: NetworkOrPath, out: Path | str | None = None, *, chip: Path | str) -> Circuit:
    """Set the register of the chip that is saved in the folder `chip`, to run this network.

    With `out`, write that chip's netlist there, with this network's testbench.
    """
    circuit = programmed(as_network(network), open_chip(chip))
    if out is not None:
        write_circuit(circuit, Path(out))
    return circuit


def programmed(network: Network, chip: SavedChip) -> Circuit:
    network = _with_settings(network, chip.settings)
    library = library_for(network)
    assert library.programming
    ideal = reference_for(network, library)
    design = library.programming.program(chip.hardware, ideal)
    return Circuit(network, design.reference(ideal), design)


def network_on(network: Network, chip: Path | str | None) -> Network:
    """The network with a saved chip's `[chip]` table in place of its own, but for its range."""
    return network if chip is None else _with_settings(network, open_chip(chip).settings)


def _with_settings(network: Network, settings: Chip) -> Network:
    return replace(network, chip=settings.model_copy(update={"range": network.chip.range}))


def circuit_on(network: Network, chip: Path | str | None) -> Circuit:
    """The network's circuit on a saved chip, or else on one of its own."""
    return netlist(network, must_fit=True) if chip is None else program(network, chip=chip)
