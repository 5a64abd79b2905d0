"""This module derives Hamilton's equations from an expanded H, as a `System`."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.equations import Equations, state
from hamvlsi.models.expansion import ONE, Expanded, Kernel, Polynomial
from hamvlsi.models.system import Condition, Energy, Floats, Ints, Ridge, System
from hamvlsi.models.values import MAX_MAGNITUDE

_SLOPES_OF_POWERS = {3: "square", 4: "cube"}


def derived(H: Expanded, size: int) -> System:
    """The flow q' = dH/dp, p' = -dH/dq of the part of H that does not vary in time."""
    slopes = _ridge_slopes(H)
    ridges = tuple(replace(each, outputs=_flow(each.outputs)) for each in slopes)
    system = replace(_polynomial_flow(H.get(ONE), size), ridges=ridges)
    if system.linear:
        return system
    energy = Energy("H", True, partial(_energy, _monomials(H.get(ONE, {})), slopes))
    because = "the rates are the derivatives of the formula"
    return replace(system, energy=energy, conditions=(Condition("has an H", True, because),))


def _polynomial_flow(polynomial: Polynomial | None, size: int) -> System:
    equations = Equations(size)
    for index, variable in enumerate(polynomial.ring.gens if polynomial else ()):
        assert polynomial is not None
        target, sign = (index + size // 2) % size, -1 if index < size // 2 else 1
        for sizes, factors in _monomials(polynomial.diff(variable)):
            equations.add(np.full(len(sizes), target), sign * sizes, *map(state, factors.T))
    return equations.system()


def _monomials(polynomial: Polynomial) -> list[tuple[Floats, Ints]]:
    """For each degree, the coefficients, and a row of the states that each one multiplies."""
    rows = defaultdict(list)
    for powers, size in sorted(polynomial.items()):
        rows[sum(powers)].append((_number(size), np.repeat(np.arange(len(powers)), powers)))
    return [(np.array([a for a, _ in x]), np.array([b for _, b in x])) for x in rows.values()]


def _ridge_slopes(H: Expanded) -> tuple[Ridge, ...]:
    """The gradient of each sine, exponential and power. A sine and its cosine make one ridge."""

    def amount(function: str, line: Polynomial, degree: int = 0) -> float:
        found = H.get(Kernel(function, line, degree))
        return _number(found.const()) if found else 0.0

    ridges = []
    for function, line, degree in H:
        if function in ("one", "time") or (function == "cos" and Kernel("sin", line) in H):
            continue
        direction = np.array([_number(line.coeff(each)) for each in line.ring.gens])
        if function == "power":
            name, phase = _SLOPES_OF_POWERS[degree], _number(line.const())
            height = degree * amount(function, line, degree)
        elif function == "exp":
            name, phase, height = "exp", 0.0, amount(function, line)
        else:
            of_cos, of_sin = amount("sin", line), -amount("cos", line)
            height = math.copysign(math.hypot(of_cos, of_sin), of_sin)
            name, phase = "sin", math.atan2(of_cos / height, of_sin / height) + 0.0
        ridges.append(Ridge(name, direction, phase, height * direction))
    return tuple(ridges)


def _flow(gradient: Floats) -> Floats:
    by_q, by_p = np.split(gradient, 2)
    return np.r_[by_p, -by_q] + 0.0


def _number(exact: Any) -> float:
    if exact and max(abs(exact), 1 / abs(exact)) > int(MAX_MAGNITUDE):
        raise InputError(
            f"A coefficient of H is outside {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g} in size, "
            "once it is multiplied out. Change the units."
        )
    return float(exact)


def _energy(monomials: list[tuple[Floats, Ints]], slopes: tuple[Ridge, ...], x: Floats) -> Floats:
    total = np.zeros(x.shape[:-1])
    for sizes, factors in monomials:
        total = total + x[..., factors].prod(axis=-1) @ sizes
    for ridge in slopes:
        u = ridge.argument(x)
        height = ridge.outputs @ ridge.direction / (ridge.direction @ ridge.direction)
        total = total + height * _INTEGRALS[ridge.function](u)
    return total


_INTEGRALS: dict[str, Any] = {
    "sin": lambda u: -np.cos(u),
    "exp": np.exp,
    "square": lambda u: u**3 / 3,
    "cube": lambda u: u**4 / 4,
}
