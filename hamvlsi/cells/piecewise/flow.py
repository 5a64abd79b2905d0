"""This module writes a flow as a linear one, plus curves of single linear combinations of states.

States are in volts about the chip's centre, and time is in radians of the fastest motion.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.piecewise.powers import as_powers
from hamvlsi.models.system import FUNCTIONS, Floats, Ridge, System


class Summand(NamedTuple):
    """A summand of a curve is weight x function(gain x input + phase)."""

    function: str
    weight: float
    gain: float
    phase: float


@dataclass(frozen=True, eq=False)
class TransferCurve:
    """A curve adds `outputs` times a function of `direction` @ state to the rates."""

    direction: Floats  # its sizes add up to 1, so a divider of resistors can form the sum
    outputs: Floats  # the largest is 1
    summands: tuple[Summand, ...]

    def value(self, volts: Floats) -> Floats:
        parts = (w * FUNCTIONS[f].value(g * volts + phase) for f, w, g, phase in self.summands)
        return np.asarray(sum(parts))

    def slope(self, volts: Floats) -> Floats:
        parts = (w * g * FUNCTIONS[f].slope(g * volts + phase) for f, w, g, phase in self.summands)
        return np.asarray(sum(parts))


@dataclass(frozen=True, eq=False)
class Flow:
    """A flow is d(state)/d(radians) = weights @ state + inputs + its curves.

    `drives` @ the volts on the drives' pins is added to that.
    """

    weights: Floats
    inputs: Floats
    curves: tuple[TransferCurve, ...]
    drives: Floats

    @staticmethod
    def of(
        system: System, centre: Floats, units_a_volt: Floats, rate: float, signal_volts: Floats
    ) -> "Flow":
        """`rate` is the radians in the system's unit of time. A signal of 1 is `signal_volts`."""
        curves: list[TransferCurve] = []
        for ridge in _ridges(system, units_a_volt):
            direction, outputs = ridge.direction * units_a_volt, ridge.outputs / units_a_volt / rate
            gain = np.abs(direction).sum() * np.sign(direction[np.flatnonzero(direction)[0]])
            weight = outputs[np.round(np.abs(outputs) / np.abs(outputs).max(), 9).argmax()]
            summand = Summand(ridge.function, weight, gain, float(ridge.argument(centre)))
            _merge(curves, TransferCurve(direction / gain, outputs / weight, (summand,)))
        weights = system.weights.toarray() * units_a_volt / units_a_volt[:, None]
        inputs = (system.weights @ centre + system.inputs) / units_a_volt
        drives = np.reshape([each.weights for each in system.drives], (-1, system.size)).T
        drives = drives / units_a_volt[:, None] / signal_volts
        return Flow(weights / rate, inputs / rate, tuple(curves), drives / rate)

    def rates(self, states: Floats) -> Floats:
        """The last axis runs over the states."""
        parts = (x.value(states @ x.direction)[..., None] * x.outputs for x in self.curves)
        return sum(parts, states @ self.weights.T + self.inputs)

    def jacobians(self, states: Floats) -> Floats:
        parts = (
            x.slope(states @ x.direction)[..., None, None] * np.outer(x.outputs, x.direction)
            for x in self.curves
        )
        return sum(parts, np.zeros_like(states[..., None]) + self.weights)


def _ridges(system: System, units: Floats) -> Iterator[Ridge]:
    """Every non-linear term, as a function of one linear combination."""
    yield from system.ridges
    products, outputs = [], defaultdict[tuple, Floats](lambda: np.zeros(system.size))
    for terms in system.terms:
        if len(terms.functions) > 1:
            products.append(terms)
            continue
        rows = terms.targets, terms.weights, terms.sources[:, 0], terms.gains[:, 0]
        for target, weight, source, gain in zip(*rows, strict=True):
            outputs[terms.functions[0], source, gain][target] += weight
    for (function, source, gain), each in outputs.items():
        yield Ridge(function, gain * np.eye(system.size)[source], 0.0, each)
    yield from as_powers(products, units)


def _merge(curves: list[TransferCurve], new: TransferCurve) -> None:
    for k, old in enumerate(curves):
        if np.allclose(np.r_[old.direction, old.outputs], np.r_[new.direction, new.outputs]):
            curves[k] = replace(old, summands=old.summands + new.summands)
            return
    curves.append(new)
