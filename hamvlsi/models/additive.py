"""An additive network is nodes joined by fixed weights: mu u' = -u + T tanh(gain u) + I."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.nodes import RISING_OUTPUTS, NodeOutput, Nodes
from hamvlsi.models.system import MAX_DENSE_PAIRS, Condition, Energy, Floats, System
from hamvlsi.models.values import Value, as_rows, asymmetry, require_positive

# This is the default gain with stored patterns. Their weights have eigenvalues near 1, so at a gain
# of 1 every pattern would fade.
MEMORY_GAIN = 4.0


def additive_system(T: csr_array, I: Floats, mu: Floats, gain: Floats, **fields: Any) -> System:
    """Build the additive network's `System`, which also gets the given `fields`."""
    require_positive(gain=gain)
    nodes = Nodes(1 / mu, np.ones_like(mu), I, NodeOutput(gain))
    fault = asymmetry("T", T)
    T = T if fault else csr_array((T + T.T) / 2)
    equations, synapses = nodes.equations(), T.tocoo()
    nodes.drive(equations, synapses.row, synapses.data, nodes.output.of(synapses.col))
    symmetry = Condition("symmetric weights", not fault, fault or "each equals its mirror image")
    if fault:
        return equations.system(conditions=(symmetry,), **fields)
    bounded = Condition("E bounded below", True, "every output lies between -1 and 1")
    return equations.system(
        energy=Energy("E", False, partial(_energy, nodes, T), nodes.mobility),
        conditions=(symmetry, RISING_OUTPUTS, bounded),
        **fields,
    )


def _energy(nodes: Nodes, T: csr_array, u: Floats) -> Floats:
    outputs = nodes.output(u).reshape(-1, len(nodes))
    return nodes.lyapunov(u) - np.sum(outputs @ T * outputs, axis=1).reshape(u.shape[:-1]) / 2


def as_patterns(name: str, value: Value) -> Floats:
    """Read one pattern a row, as 1 and -1. Patterns written with 1 and 0 are converted."""
    rows = as_rows(name, value, MAX_DENSE_PAIRS)
    off = -1 if (rows == -1).any() else 0
    if len(wrong := np.argwhere((rows != 1) & (rows != off))):
        row, column = wrong[0]
        raise InputError(
            f"{name}[{row}][{column}] is {rows[row, column]:g}. "
            "Write every pattern with 1 and -1, or every one with 1 and 0."
        )
    return np.where(rows == 1, 1.0, -1.0)
