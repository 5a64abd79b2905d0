"""This module derives Hamilton's equations from an expanded H, as a `System`."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.canonical import Monomials, polynomial_flow, with_ridges
from hamvlsi.models.expansion import ONE, Expanded, Kernel, Polynomial, degree
from hamvlsi.models.formula_signal import FormulaSignal
from hamvlsi.models.system import Drive, Ridge, System
from hamvlsi.models.values import MAX_MAGNITUDE

_SLOPES_OF_POWERS = {3: "square", 4: "cube"}


def derived(H: Expanded) -> tuple[System, list[Drive]]:
    """The flow of the part of H that is constant in time, and a drive for each other part."""
    timed = {k.argument: part for k, part in H.items() if k.function == "time" and degree(part)}
    if not any(
        degree(part) or (kernel != ONE and kernel.function != "time") for kernel, part in H.items()
    ):
        raise InputError("H holds none of the states, so nothing moves.")
    polynomial = H.get(ONE, next(iter(H.values())).ring.zero)
    because = "the rates are the derivatives of the formula"
    system = with_ridges(_flow(polynomial), _monomials(polynomial), _gradients(H), because)
    drives = []
    for index, (expression, part) in enumerate(timed.items()):
        flow, signal = _flow(part), FormulaSignal(f"H(t)[{index}]", expression)
        drives.append(Drive(signal, flow.inputs, flow.weights if flow.weights.nnz else None))
    return system, drives


def _flow(polynomial: Polynomial) -> System:
    return polynomial_flow([_monomials(polynomial.diff(each)) for each in polynomial.ring.gens])


def _monomials(polynomial: Polynomial) -> list[Monomials]:
    rows = defaultdict(list)
    for powers, size in sorted(polynomial.items()):
        rows[sum(powers)].append((_number(size), np.repeat(np.arange(len(powers)), powers)))
    return [(np.array([a for a, _ in x]), np.array([b for _, b in x])) for x in rows.values()]


def _gradients(H: Expanded) -> list[Ridge]:
    """The gradient of each sine, exponential and power. A sine and its cosine make one ridge."""

    def amount(function: str, line: Polynomial, power: int = 0) -> float:
        found = H.get(Kernel(function, line, power))
        return _number(found.const()) if found else 0.0

    ridges = []
    for function, line, power in H:
        if function in ("one", "time") or (function == "cos" and Kernel("sin", line) in H):
            continue
        direction = np.array([_number(line.coeff(each)) for each in line.ring.gens])
        if function == "power":
            name, phase = _SLOPES_OF_POWERS[power], _number(line.const())
            height = power * amount(function, line, power)
        elif function == "exp":
            name, phase, height = "exp", 0.0, amount(function, line)
        else:
            of_cos, of_sin = amount("sin", line), -amount("cos", line)
            height = math.copysign(math.hypot(of_cos, of_sin), of_sin)
            name, phase = "sin", math.atan2(of_cos / height, of_sin / height) + 0.0
        ridges.append(Ridge(name, direction, phase, height * direction))
    return ridges


def _number(exact: Any) -> float:
    if exact and max(abs(exact), 1 / abs(exact)) > int(MAX_MAGNITUDE):
        raise InputError(
            f"A coefficient of H is outside {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g} in size, "
            "once it is multiplied out. Change the units."
        )
    return float(exact)
