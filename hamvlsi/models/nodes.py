"""The additive and the learning models are made of leaky integrators with sigmoid outputs.

docs/models.md derives their Lyapunov function.
"""

from dataclasses import dataclass

import numpy as np

from hamvlsi.models.drives import Coupling
from hamvlsi.models.equations import Equations, Factor, state
from hamvlsi.models.system import Condition, Floats, Ints
from hamvlsi.models.values import Value, as_vector

_FLAT = 20.0  # beyond this, tanh is 1 to round-off
_QUADRATURE_POINTS = 96


@dataclass(frozen=True, eq=False)
class NodeOutput:
    """A node's output is offset + scale * tanh(gains * x), where x is its state."""

    gains: Floats
    scale: float = 1.0
    offset: float = 0.0

    @classmethod
    def logistic(cls, gains: Floats) -> "NodeOutput":
        return cls(gains / 2, 0.5, 0.5)

    def __call__(self, x: Floats) -> Floats:
        return self.offset + self.scale * np.tanh(self.gains * x)

    def slope(self, x: Floats) -> Floats:
        decay = np.exp(-2 * np.abs(self.gains * x))
        return self.scale * self.gains * 4 * decay / (1 + decay) ** 2

    def moment(self, x: Floats) -> Floats:
        """The integral of z times the slope, from 0 to x."""
        z = np.abs(self.gains * x)
        decay = np.exp(-2 * z)
        return (
            -self.scale
            / self.gains
            * (2 * z * decay / (1 + decay) + np.log1p(np.expm1(-2 * z) / 2))
        )

    def of(self, nodes: Ints) -> Factor:
        return Factor("tanh", nodes, self.gains[nodes], self.scale, self.offset)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Nodes are leaky integrators: x' = speed (-leak x + input).

    With a ceiling they are shunting: x' = speed (-leak x + (ceiling - x) input). The input is
    `inputs` plus all that `drive` adds. The nodes come first among a system's states.
    """

    speed: Floats
    leak: Floats
    inputs: Floats
    output: NodeOutput
    ceiling: Floats | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def equations(self, further_states: int = 0) -> Equations:
        equations, nodes = Equations(len(self) + further_states), np.arange(len(self))
        equations.add(nodes, -self.speed * self.leak, state(nodes))
        self.drive(equations, nodes, self.inputs)
        return equations

    def drive(self, equations: Equations, nodes: Ints, weights: Floats, *factors: Factor) -> None:
        if self.ceiling is not None:
            factors = Factor("identity", nodes, scale=-1, offset=self.ceiling[nodes]), *factors
        equations.add(nodes, self.speed[nodes] * weights, *factors)

    def input_port(self, size: int, name: str, value: Value) -> Coupling:
        """A drive's `I`, which enters as `inputs` do, in a system of `size` states."""
        given = as_vector(name, value, len(self), "node")
        equations = Equations(size)
        self.drive(equations, np.arange(len(self)), given)
        rates = equations.system()
        return Coupling(given, rates.inputs, rates.weights if rates.weights.nnz else None)

    def lyapunov(self, x: Floats) -> Floats:
        """The nodes' own part of the Lyapunov function, which is zero at x = 0."""
        rise = self.output(x) - self.output.offset
        leaked = self.output.moment(x) if self.ceiling is None else self._shunted(x, self.ceiling)
        return np.sum(self.leak * leaked - self.inputs * rise, axis=-1)

    def mobility(self, x: Floats) -> Floats:
        room = 1 if self.ceiling is None else self.ceiling - x
        return self.speed * room / self.output.slope(x)

    def _shunted(self, x: Floats, ceiling: Floats) -> Floats:
        """The integral of slope * z / (ceiling - z) from 0 to x.

        It is taken over s = -log(1 - z / ceiling), which removes the pole at the ceiling.
        """
        flat = _FLAT / self.output.gains
        ends = -np.log1p(-np.clip(x, -flat, flat) / ceiling)
        total = np.zeros_like(ends)
        for point, weight in zip(*np.polynomial.legendre.leggauss(_QUADRATURE_POINTS), strict=True):
            z = -ceiling * np.expm1(-ends * (point + 1) / 2)
            total += weight * z * self.output.slope(z)
        return total * ends / 2


RISING_OUTPUTS = Condition("P positive definite", True, "every time constant and gain is positive")
