"""The programmable memory's cell library, as one value."""

from dataclasses import replace

from hamvlsi.cells.library import Programming
from hamvlsi.cells.memory.design import design_chip, program
from hamvlsi.cells.memory.hardware import NEURON, blueprint, rebuilt
from hamvlsi.cells.memory.hints import HINTS
from hamvlsi.cells.sigmoid.library import SIGMOID
from hamvlsi.models.network import Network

MAX_NODES = 32  # with more, each weight of a dense memory is only a few steps of its DAC


def _obstacle(network: Network) -> str | None:
    if network.model != "hopfield":
        return "they build only the hopfield model"
    if network.system.size > MAX_NODES:
        return f"they take at most {MAX_NODES} nodes"
    if network.system.drives:
        return "they take no drive"
    return SIGMOID.obstacle(network)


MEMORY = replace(
    SIGMOID,
    obstacle=_obstacle,
    design=design_chip,
    layout_hints=HINTS,
    smallest_neuron=lambda process: NEURON.cell,
    other_node_count=lambda ideal: ideal.system.size,
    programming=Programming(blueprint, rebuilt, program),
)
