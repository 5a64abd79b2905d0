"""This module sizes, in ngspice, the asymmetric differential pairs that give a function its shape.

A pair whose sides are as A to 1 gives (s + t) / (1 + s t) of a neuron's output s, where
t = (A - 1) / (A + 1). A few such pairs, a plain one and a constant add up to atanh or exp.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.cell_testbench import delay_seconds
from hamvlsi.cells.sigmoid.characterise import Characteristics, sweep_synapses
from hamvlsi.cells.sigmoid.search import SizedSynapse
from hamvlsi.cells.sigmoid.synapse import MIN_WEIGHT, Synapse, asymmetric_pair_for, first_tail
from hamvlsi.cells.sigmoid.terms import Curve
from hamvlsi.circuit.schematic import differential
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice

SKEWS = (2, 3, 4, 6, 8, 12)  # a larger one idles so near zero that its delay cannot be trimmed
COST_A_PAIR = 3e-4  # as an error in the shape; the same again for each unit of weight that cancels
POINTS = 41
ROUNDS = 4


@dataclass(frozen=True)
class Shaped:
    """A shaped function is the sum of a constant, a plain synapse and asymmetric pairs."""

    constant: float
    linear: float
    asymmetric: tuple[tuple[int, float, SizedSynapse], ...]  # each with its signed skew and weight


def largest_weight(curve: Curve) -> float:
    """An estimate of the largest synapse. A steep curve takes large ones that all but cancel."""
    unit = replace(curve, weight=1.0, offset=0.0)
    scale = abs(curve(np.array(curve.reach)) / unit(np.array(curve.reach)))
    return float(scale * np.abs(_choose(unit)[1][1:]).max())


@cached(ngspice.fingerprint)
def shape(curve: Curve, cells: Characteristics) -> Shaped:
    skews, fitted = _choose(curve)
    weights = fitted[2:]
    if not skews:
        return Shaped(float(fitted[0]), float(fitted[1]), ())
    synapses = [
        Synapse(asymmetric_pair_for(size, skew), first_tail(size), skew=skew)
        for size, skew in zip(np.abs(weights).tolist(), map(abs, skews), strict=True)
    ]
    fractions = np.ones(len(skews))
    for _ in range(ROUNDS):
        synapses = list(map(Synapse.trimmed, synapses, np.abs(fractions)))
        outputs, currents, delays = _measure(synapses, skews, curve.reach, cells)
        fractions = _fit(curve, outputs, currents)[0][2:]
    signs = np.sign(fractions)
    constant, linear = _fit(curve, outputs, [], signs @ currents)[0].tolist()
    sized = map(SizedSynapse, synapses, np.abs(weights).tolist(), delays)
    return Shaped(
        constant, linear, tuple(zip(skews, (signs * np.abs(weights)).tolist(), sized, strict=True))
    )


@cache
def _choose(curve: Curve) -> tuple[tuple[int, ...], Floats]:
    """The skews that would serve best if the pairs were ideal, and the weights as `_fit` gives."""
    outputs = curve.reach * np.linspace(-1, 1, POINTS)
    signed = [*SKEWS, *(-skew for skew in SKEWS)]
    choices: list[tuple[int, ...]] = [(), *((skew,) for skew in signed), *combinations(signed, 2)]
    choices += [(a, -a, b, -b) for a, b in combinations(SKEWS, 2)]
    swing = np.ptp(curve(outputs)) / 2
    costs = {}
    for skews in choices:
        ts = (np.abs(skews) - 1) / (np.abs(skews) + 1)
        inputs = np.sign(skews)[:, None] * outputs
        weights, error = _fit(curve, outputs, (inputs + ts[:, None]) / (1 + inputs * ts[:, None]))
        if (np.abs(weights[2:]) > 10 * MIN_WEIGHT).all():
            cost = error / swing + COST_A_PAIR * (len(skews) + np.abs(weights[1:]).sum() / swing)
            costs[cost] = skews, weights
    return costs[min(costs)]


def _fit(
    curve: Curve, outputs: Floats, bases: Floats | list, given: Floats | float = 0.0
) -> tuple[Floats, float]:
    """The constant, slope and basis coefficients to add to `given`, and the remaining error."""
    known = np.array([np.ones_like(outputs), outputs, *bases]).T
    wanted = curve(outputs) - given
    # An error counts for more where the curve is flat, as it is then more of the slope.
    stress = np.abs(np.gradient(curve(outputs), outputs)) ** -0.5
    weights = np.linalg.lstsq(known * stress[:, None], wanted * stress)[0]
    return weights, float(np.sqrt(np.mean((known @ weights - wanted) ** 2)))


def _measure(
    synapses: Sequence[Synapse], skews: Sequence[int], reach: float, cells: Characteristics
) -> tuple[Floats, Floats, list[float]]:
    """A neuron's outputs, each synapse's current at those, and its delay beyond the unit's."""
    crossed = {1: differential(**{"in": "u"}), -1: {"in_p": "u_m", "in_m": "u_p"}}
    wired = [
        (each.cell, crossed[np.sign(skew)]) for each, skew in zip(synapses, skews, strict=True)
    ]
    found = sweep_synapses(wired, -reach, reach, POINTS, cells)
    delays = delay_seconds(np.sign(skews) * found.small_signal)
    return found.outputs, found.currents, (delays - cells.unit.delay_seconds).tolist()
