"""The way back from a reduced network's states to the original's."""

from dataclasses import dataclass

from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class StateMap:
    """original = matrix @ reduced + offset, with the states in the order q, then p."""

    matrix: Floats
    offset: Floats

    def apply(self, states: Floats) -> Floats:
        """Map the last axis, which runs over the reduced states."""
        return states @ self.matrix.T + self.offset

    def after(self, inner: "StateMap") -> "StateMap":
        """The map that applies `inner`, then this one."""
        return StateMap(self.matrix @ inner.matrix, self.apply(inner.offset))

    def to_json(self) -> dict[str, list]:
        return {"matrix": self.matrix.tolist(), "offset": self.offset.tolist()}
