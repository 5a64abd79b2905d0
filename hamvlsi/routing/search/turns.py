"""This module chooses the turns for a fixed order, where the energy is that of a spin glass."""

import numpy as np

from hamvlsi.models.system import Floats, Ints
from hamvlsi.routing.search.compiled import Stream, kernel, uniform
from hamvlsi.routing.search.graph import Graph, State, enclose


def settle(graph: Graph, state: State, heat: float, sweeps: int, random: Stream) -> State:
    """Anneal the turns alone, from `heat` times the mean coupling down to nothing."""
    enclosing = np.zeros_like(graph.weight)
    for order in (state.order, state.order[::-1].copy()):
        enclose(graph, order, enclosing)
    spin = state.spin.copy()
    _sweep(graph.start, graph.other, graph.bias * enclosing, spin, heat, sweeps, random)
    return State(state.order, spin)


@kernel
def _sweep(
    start: Ints,
    other: Ints,
    coupling: Floats,
    spin: Floats,
    heat: float,
    sweeps: int,
    random: Stream,
) -> None:
    total = 0.0
    for value in coupling:
        total += abs(value)
    for left in range(sweeps - 1, -1, -1):
        threshold = heat * total / len(coupling) * left / sweeps
        for node in range(len(spin)):
            saving = 0.0
            for edge in range(start[node], start[node + 1]):
                saving += coupling[edge] * spin[other[edge]]
            if saving * spin[node] > threshold * (1 - 2 * uniform(random)):
                spin[node] = -spin[node]
