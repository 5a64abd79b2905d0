"""A system's motion in compiled code, as one would solve it who had no chip."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from hamvlsi.models.system import Floats, Ints, System

FUNCTION_CODES = ("tanh", "atanh", "exp", "sin", "square", "cube")  # in the order of `_apply`


def solver(system: System, start: Floats, duration: float, steps: int) -> Callable[[], Floats]:
    """A call that gives the start and the state after each equal step of classical Runge-Kutta.

    Every rate is a sum of products of factors. Those are the states, then the drives' signals, and
    then functions of sums of states.
    """
    size, drives = system.size, system.drives
    curves: dict[tuple[int, float, tuple[tuple[int, float], ...]], int] = {}

    def factor(function: str, phase: float, *gains: tuple[int, float]) -> int:
        key = FUNCTION_CODES.index(function), phase, gains
        return size + len(drives) + curves.setdefault(key, len(curves))

    def entries(matrix: csr_array, *others: int) -> list[tuple[int, float, list[int]]]:
        found = matrix.tocoo()
        return [(i, x, [j, *others]) for i, j, x in zip(*found.coords, found.data, strict=True)]

    def column(weights: Floats, *factors: int) -> list[tuple[int, float, list[int]]]:
        return [(i, weights[i], [*factors]) for i in np.flatnonzero(weights).tolist()]

    products = entries(system.weights) + column(system.inputs)
    for k, drive in enumerate(drives, size):
        products += column(drive.weights, k)
        products += [] if drive.operator is None else entries(drive.operator, k)
    for ridge in system.ridges:
        gains = ((i, gain) for i, gain, _ in column(ridge.direction))
        products += column(ridge.outputs, factor(ridge.function, ridge.phase, *gains))
    for terms in system.terms:
        for row, (target, weight) in enumerate(zip(terms.targets, terms.weights, strict=True)):
            factors = []
            for name, j, gain in zip(
                terms.functions, terms.sources[row], terms.gains[row], strict=True
            ):
                factors.append(j if name == "identity" else factor(name, 0.0, (j, gain)))
                weight = weight * gain if name == "identity" else weight
            products.append((target, weight, factors))

    times = np.linspace(0, duration, 2 * steps + 1)
    signals = np.reshape([each.signal(times) for each in drives], (len(drives), len(times)))
    gains_of = [(k, *each) for k, (*_, gains) in enumerate(curves) for each in gains]
    return partial(
        _runge_kutta,
        np.array(start, float),
        duration / steps,
        signals.T.copy(),
        np.array([key[:2] for key in curves], float).reshape(-1, 2),
        np.array([each[:2] for each in gains_of], np.int64).reshape(-1, 2),
        np.array([each[2] for each in gains_of], float),
        np.array([x for i, _, each in products for x in (i, len(each), *each)], np.int64),
        np.array([weight for _, weight, _ in products], float),
    )


@njit(cache=True, inline="always")
def _apply(code: float, x: float) -> float:
    if code < 2:
        return np.tanh(x) if code == 0 else np.arctanh(x)
    if code < 4:
        return np.exp(x) if code == 2 else np.sin(x)
    return x * x if code == 4 else x * x * x


@njit(cache=True)
def _runge_kutta(
    start: Floats,
    step: float,
    signals: Floats,  # at every half step
    curves: Floats,  # the code and the phase of each function
    taps: Ints,  # for each of `gains`: the function, and the state
    gains: Floats,
    products: Ints,  # for each of `weights`: its target, its count of factors, and those
    weights: Floats,
) -> Floats:
    size, first = len(start), len(start) + signals.shape[1]
    states = np.empty((len(signals) // 2 + 1, size))
    factors, rates = np.empty(first + len(curves)), np.zeros(size)
    for i in range(size):
        states[0, i] = start[i]
    for n in range(len(states) - 1):
        for i in range(size):
            states[n + 1, i] = states[n, i]
        for halves, sixths in (0, 1), (1, 2), (1, 2), (2, 1):
            for i in range(size):
                factors[i], rates[i] = states[n, i] + halves * step / 2 * rates[i], 0
            for i in range(size, first):
                factors[i] = signals[2 * n + halves, i - size]
            for k in range(len(curves)):
                factors[first + k] = curves[k, 1]
            for k in range(len(gains)):
                factors[first + taps[k, 0]] += gains[k] * factors[taps[k, 1]]
            for k in range(len(curves)):
                factors[first + k] = _apply(curves[k, 0], factors[first + k])
            at = 0
            for product in weights:
                for k in range(products[at + 1]):
                    product *= factors[products[at + 2 + k]]
                rates[products[at]] += product
                at += 2 + products[at + 1]
            for i in range(size):
                states[n + 1, i] += sixths * step / 6 * rates[i]
    return states
