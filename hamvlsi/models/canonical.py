"""This module builds the `System` of an H that is a polynomial plus functions of linear forms."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hamvlsi.models.equations import Equations, state
from hamvlsi.models.system import Condition, Energy, Floats, Ints, Ridge, System

# Monomials of one degree: their coefficients, and a row of the states that each multiplies.
Monomials = tuple[Floats, Ints]
_INTEGRALS: dict[str, Callable[[Floats], Floats]] = {
    "sin": lambda u: -np.cos(u),
    "exp": np.exp,
    "square": lambda u: u**3 / 3,
    "cube": lambda u: u**4 / 4,
}


def polynomial_flow(derivatives: Sequence[Sequence[Monomials]]) -> System:
    """q' = dH/dp and p' = -dH/dq, given a polynomial's derivative by each state."""
    size = len(derivatives)
    equations = Equations(size)
    for index, derivative in enumerate(derivatives):
        target, sign = (index + size // 2) % size, -1 if index < size // 2 else 1
        for sizes, factors in derivative:
            equations.add(np.full(len(sizes), target), sign * sizes, *map(state, factors.T))
    return equations.system()


def with_ridges(
    flow: System, polynomial: Sequence[Monomials], gradients: Sequence[Ridge], because: str
) -> System:
    """Add to a polynomial's flow those parts of H whose gradients are these ridges."""
    ridges = tuple(replace(each, outputs=flow_of(each.outputs)) for each in gradients)
    system = replace(flow, ridges=ridges)
    if system.linear:
        return system
    energy = Energy("H", True, partial(_energy, tuple(polynomial), tuple(gradients)))
    return replace(system, energy=energy, conditions=(Condition("has an H", True, because),))


def flow_of(gradient: Floats) -> Floats:
    """The rates that a gradient of H gives. The last axis runs over the states."""
    by_q, by_p = np.split(gradient, 2, axis=-1)
    return np.concatenate([by_p, -by_q], axis=-1) + 0.0


def _energy(polynomial: Sequence[Monomials], gradients: Sequence[Ridge], x: Floats) -> Floats:
    total = np.zeros(x.shape[:-1])
    for sizes, factors in polynomial:
        total = total + x[..., factors].prod(axis=-1) @ sizes
    for ridge in gradients:
        height = ridge.outputs @ ridge.direction / (ridge.direction @ ridge.direction)
        total = total + height * _INTEGRALS[ridge.function](ridge.argument(x))
    return total
