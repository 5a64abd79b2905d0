from pathlib import Path
from typing import Annotated

import typer

from hamvlsi.cli.common import Outcome, Request
from hamvlsi.cli.netlist import describe_circuit


def program(
    request: Request,
    chip: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder in which the chip is saved.")
    ],
) -> Outcome:
    """The register and the testbench that run a network on a programmable chip."""
    from hamvlsi.flow.program import program

    network = request.network()
    folder = request.folder(network, chip)
    circuit = program(network, folder, chip=chip)
    return Outcome(circuit, describe_circuit(circuit, folder))
