"""This module writes a flow as a linear one, plus curves of single linear combinations of states.

States are in volts about the chip's centre, and time is in radians of the fastest motion. Inputs
are the volts on the drives' pins. A curve may take those too, and so multiply a state by a signal.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.piecewise.powers import as_powers
from hamvlsi.models.system import FUNCTIONS, Floats, Ridge, System, Terms


class Summand(NamedTuple):
    """A summand of a curve is weight x function(gain x input + phase)."""

    function: str
    weight: float
    gain: float
    phase: float


@dataclass(frozen=True, eq=False)
class TransferCurve:
    """A curve adds `outputs` times a function of `direction` @ (state, inputs) to the rates."""

    direction: Floats  # its sizes add up to 1, so a divider of resistors can form the sum
    outputs: Floats  # the largest is 1
    summands: tuple[Summand, ...]

    def argument(self, states: Floats, inputs: Floats | None = None) -> Floats:
        """The last axis runs over the states, or the inputs. Without those, they are zero."""
        own, pins = np.split(self.direction, [states.shape[-1]])
        return states @ own + (0 if inputs is None else inputs @ pins)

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
        units, at_rest = np.r_[units_a_volt, 1 / signal_volts], np.r_[centre, 0 * signal_volts]
        for ridge in _ridges(system, units):
            direction, outputs = ridge.direction * units, ridge.outputs / units_a_volt / rate
            gain = np.abs(direction).sum() * np.sign(direction[np.flatnonzero(direction)[0]])
            weight = outputs[np.round(np.abs(outputs) / np.abs(outputs).max(), 9).argmax()]
            summand = Summand(ridge.function, weight, gain, float(ridge.argument(at_rest)))
            _merge(curves, TransferCurve(direction / gain, outputs / weight, (summand,)))
        weights = system.weights.toarray() * units_a_volt / units_a_volt[:, None]
        inputs = (system.weights @ centre + system.inputs) / units_a_volt
        drives = np.reshape([each.weights for each in system.drives], (-1, system.size)).T
        drives = drives / units_a_volt[:, None] / signal_volts
        return Flow(weights / rate, inputs / rate, tuple(curves), drives / rate)

    def rates(self, states: Floats, inputs: Floats | None = None) -> Floats:
        parts = (x.value(x.argument(states, inputs))[..., None] * x.outputs for x in self.curves)
        pushes = 0 if inputs is None else inputs @ self.drives.T
        return sum(parts, states @ self.weights.T + self.inputs + pushes)

    def slopes(self, states: Floats, inputs: Floats | None = None) -> list[Floats]:
        """The change of the rates with the states, and with the inputs."""
        parts = (
            x.slope(x.argument(states, inputs))[..., None, None] * np.outer(x.outputs, x.direction)
            for x in self.curves
        )
        whole = sum(parts, np.zeros_like(states[..., None, :1]) + np.c_[self.weights, self.drives])
        return np.split(whole, [states.shape[-1]], axis=-1)


def _ridges(system: System, units: Floats) -> Iterator[Ridge]:
    """Every non-linear term, as a function of one linear combination of states and signals."""
    signals = 0, len(system.drives)
    yield from (replace(x, direction=np.pad(x.direction, signals)) for x in system.ridges)
    products, outputs = [], defaultdict[tuple, Floats](lambda: np.zeros(system.size))
    for signal, drive in enumerate(system.drives, system.size):
        if drive.operator is not None:
            each = drive.operator.tocoo()
            sources = np.c_[each.col, np.full(each.nnz, signal)]
            gains = np.ones(sources.shape)
            products.append(Terms(("identity",) * 2, each.row, each.data, sources, gains))
    for terms in system.terms:
        if len(terms.functions) > 1:
            products.append(terms)
            continue
        rows = terms.targets, terms.weights, terms.sources[:, 0], terms.gains[:, 0]
        for target, weight, source, gain in zip(*rows, strict=True):
            outputs[terms.functions[0], source, gain][target] += weight
    for (function, source, gain), each in outputs.items():
        yield Ridge(function, gain * np.eye(len(units))[source], 0.0, each)
    yield from as_powers(products, units, system.size)


def _merge(curves: list[TransferCurve], new: TransferCurve) -> None:
    for k, old in enumerate(curves):
        if np.allclose(np.r_[old.direction, old.outputs], np.r_[new.direction, new.outputs]):
            curves[k] = replace(old, summands=old.summands + new.summands)
            return
    curves.append(new)
