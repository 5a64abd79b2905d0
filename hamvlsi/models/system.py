"""The one form that every model lowers to. Later stages see only this."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]

MAX_PAIRS = 2_000_000  # that can be loaded
MAX_DENSE_PAIRS = 1_500  # wherever the work needs full matrices


@dataclass(frozen=True, eq=False)
class System:
    """d(state)/dt = weights @ state + inputs, in the user's units.

    Each state is one neuron's output, each stored weight one synapse (row: target, column:
    source). The states come in groups of one size: q[0], ..., q[n-1], then p[0], ..., p[n-1].
    """

    weights: csr_array
    inputs: Floats
    groups: tuple[str, ...] = ("q", "p")
    potentials: tuple[str, ...] = ("u", "w")  # what each group's sigmoid is applied to

    @property
    def size(self) -> int:
        return len(self.inputs)

    @property
    def pairs(self) -> int:
        return self.size // len(self.groups)

    @property
    def synapses(self) -> int:
        return int(self.weights.count_nonzero())

    @property
    def labels(self) -> list[str]:
        return [f"{group}[{index}]" for group in self.groups for index in range(self.pairs)]

    def by_group(self, values: Floats) -> dict[str, Floats]:
        """Split the last axis, which runs over the states."""
        return dict(zip(self.groups, np.split(values, len(self.groups), axis=-1), strict=True))
