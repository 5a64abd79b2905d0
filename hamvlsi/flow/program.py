"""`program` maps a network onto a programmable chip that has already been designed."""

from dataclasses import replace
from pathlib import Path

from hamvlsi.cells.library import library_for
from hamvlsi.cells.saved import open_chip
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import netlist, reference_for, write_circuit
from hamvlsi.models.network import Network
from hamvlsi.results.circuit import Circuit


def program(network: NetworkOrPath, out: Path | str | None = None, *, chip: Path | str) -> Circuit:
    """Set the register of the chip that is saved in the folder `chip`, to run this network.

    With `out`, write that chip's netlist there, with this network's testbench.
    """
    network = network_on(as_network(network), chip)
    library = library_for(network)
    assert library.programming
    ideal = reference_for(network, library)
    design = library.programming.program(open_chip(chip).hardware, ideal)
    circuit = Circuit(network, design.reference(ideal), design)
    if out is not None:
        write_circuit(circuit, Path(out))
    return circuit


def network_on(network: Network, chip: Path | str | None) -> Network:
    """The network with a saved chip's `[chip]` table in place of its own, but for its range."""
    if chip is None:
        return network
    settings = open_chip(chip).settings
    return replace(network, chip=settings.model_copy(update={"range": network.chip.range}))


def circuit_on(network: Network, chip: Path | str | None) -> Circuit:
    """The network's circuit on a saved chip, or else on one of its own."""
    return netlist(network, must_fit=True) if chip is None else program(network, chip=chip)
