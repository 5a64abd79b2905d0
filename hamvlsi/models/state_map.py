"""This module maps a reduced network's states back to the original network's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class StateMap:
    """A state map gives original = matrix @ reduced + offset, with all q before all p."""

    matrix: Floats
    offset: Floats

    @classmethod
    def identity(cls, size: int) -> "StateMap":
        return cls(np.eye(size), np.zeros(size))

    @property
    def original_labels(self) -> list[str]:
        return [f"{name}[{k}]" for name in "qp" for k in range(len(self.offset) // 2)]

    def apply(self, states: Floats) -> Floats:
        """Map the last axis, which runs over the reduced states."""
        return states @ self.matrix.T + self.offset

    def after(self, inner: "StateMap") -> "StateMap":
        """The map that applies `inner`, then this one."""
        offset = self.matrix @ inner.offset + self.offset
        return type(self)(self.matrix @ inner.matrix, offset)

    def to_json(self) -> dict[str, Any]:
        return {"matrix": self.matrix.tolist(), "offset": self.offset.tolist()}


class PopulationMap(StateMap):
    """A population map gives the populations x = exp(matrix @ states + offset)."""

    @property
    def original_labels(self) -> list[str]:
        return [f"x[{k}]" for k in range(len(self.offset))]

    def apply(self, states: Floats) -> Floats:
        return np.exp(super().apply(states))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"exponential": True}
