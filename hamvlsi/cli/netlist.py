from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hamvlsi.cli.common import Outcome, Request

if TYPE_CHECKING:
    from hamvlsi.results.circuit import Circuit


def netlist(request: Request) -> Outcome:
    """The SPICE circuit and its testbench."""
    from hamvlsi.flow.netlist import netlist

    network = request.network()
    circuit = netlist(network, request.folder(network))
    return Outcome(circuit, describe_circuit(circuit, request.folder(network)))


def describe_circuit(circuit: "Circuit", folder: Path) -> Iterator[str]:
    facts = circuit.to_json()
    yield (
        f"{facts['name']}: {facts['neurons']} neurons and {facts['synapses']} synapses in "
        f"{facts['cells']} cells, at {facts['seconds_per_unit']:.4g} s per unit of time. "
        f"Design {facts['design_hash']}."
    )
    if bits := facts["register"]:
        yield f"Its register has {len(bits):,} bits."
    yield from circuit.notes
    yield f"Wrote {folder / facts['netlist']} and {folder / facts['testbench']}"
