"""This module gives a signal that is a formula in t, and finds its kinks and its smooth pieces."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyvander
from numpy.typing import ArrayLike

from hamvlsi.array_types import Floats
from hamvlsi.errors import InputError
from hamvlsi.models.expression import Expression
from hamvlsi.models.signal import DEGREE, NODES, Signal
from hamvlsi.models.values import MAX_MAGNITUDE

TIME = "t"
FIRST_PIECES, MAX_PIECES, MAX_HALVINGS = 128, 100_000, 32
TOLERANCE = 1e-10  # of a piece's polynomial, as a fraction of the signal's peak
# The last halving leaves less than this share of the signal's area in doubt, unless it has a pole.
MAX_DOUBT = 1e-8
SCAN_POINTS = 2**14  # at which the signs of a formula's parts are compared
_KINKED = ("abs", "sign", "step")
_CHECKED = np.r_[1e-4, (NODES[1:] + NODES[:-1]) / 2, 1 - 1e-4]  # places in a piece
_TO_CHECKED = polyvander(_CHECKED, DEGREE) @ np.linalg.inv(polyvander(NODES, DEGREE))


@dataclass(frozen=True, eq=False)
class FormulaSignal(Signal):
    """A formula signal is a parsed expression in t."""

    expression: Expression

    def __call__(self, times: ArrayLike) -> Floats:
        times = np.asarray(times, float)
        values = self.expression(t=times) + np.zeros_like(times)
        if np.isnan(values).any():  # sin(t) / t has a limit where it has no value
            values = np.where(
                np.isnan(values), self.expression(t=times * (1 + 1e-14) + 1e-60), values
            )
        if (wrong := ~(np.abs(values) <= MAX_MAGNITUDE)).any():
            raise self._not_finite(times[wrong].min())
        return values

    @property
    def end(self) -> None:
        return None

    def kinks(self, until: float) -> Floats:
        parts = (each.parts[0] for each in self.expression.walk() if each.operation in _KINKED)
        return _zeros(set(parts), np.union1d(_scan(until), _pulses(self.expression, until)))

    def edges(self, until: float) -> Floats:
        return _edges(self, until)

    def _not_finite(self, time: float) -> InputError:
        return InputError(f"The signal {self.name} has no finite value near t = {time:.6g}.")


@lru_cache(maxsize=16)
def _edges(signal: FormulaSignal, until: float) -> Floats:
    """Halve each piece until its polynomial holds between the nodes too."""
    edges = np.union1d(np.linspace(0, until, FIRST_PIECES + 1), _pulses(signal.expression, until))
    edges = np.union1d(edges, signal.kinks(until))
    starts, widths = edges[:-1], np.diff(edges)
    peak = float(np.abs(signal(edges)).max())
    area = 0.0
    for _ in range(MAX_HALVINGS):
        at_nodes, checked = (signal(starts + np.outer(x, widths)) for x in (NODES, _CHECKED))
        peak = max(peak, float(np.abs(checked).max()))
        errors = np.abs(_TO_CHECKED @ at_nodes - checked).max(axis=0)
        errors = np.maximum(errors, _unseen(signal, starts, widths, checked))
        rough = errors > TOLERANCE * peak
        area += np.abs(at_nodes).mean(axis=0) @ np.where(rough, 0, widths)
        doubts = (errors * widths)[rough]
        starts, widths = starts[rough], widths[rough] / 2
        if not rough.any():
            return edges
        edges = np.union1d(edges, starts + widths)
        if len(edges) > MAX_PIECES:
            raise InputError(
                f"The signal {signal.name} changes too quickly to follow until t = {until:.6g}: it "
                f"needs over {MAX_PIECES:,} pieces. Check its unit of time, or shorten the run."
            )
        starts, widths = np.r_[starts, starts + widths], np.r_[widths, widths]
    if doubts.sum() > MAX_DOUBT * area:
        raise signal._not_finite(starts[doubts.argmax()])
    return edges


def _unseen(signal: Signal, starts: Floats, widths: Floats, checked: Floats) -> Floats:
    """How far a pulse at a piece's very end stands above all that was sampled within it."""
    ends = signal(starts + np.outer([1e-7, 1 - 1e-7], widths))
    return np.abs(ends - checked[[0, -1]]).max(axis=0) - np.ptp(checked, axis=0)


def _pulses(expression: Expression, until: float) -> Floats:
    """A narrow pulse, which even times could miss, lies where a sum such as t - 5 is zero."""
    return _zeros({each for each in expression.walk() if each.operation == "sum"}, _scan(until))


def _scan(until: float) -> Floats:
    return np.linspace(0, until, SCAN_POINTS + 1)


def _zeros(expressions: set[Expression], times: Floats) -> Floats:
    """Where any of these changes sign from one of the times to the next, by bisection."""
    found, until = [np.empty(0)], times[-1]
    for expression in expressions:
        positive = expression(t=times) + 0 * times > 0
        changes = np.flatnonzero(positive[1:] != positive[:-1])
        low, high = times[changes], times[changes + 1]
        for _ in range(60 if len(changes) else 0):
            middle = (low + high) / 2
            same = (expression(t=middle) > 0) == positive[changes]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        found.append(low)
    zeros = np.unique(np.concatenate(found))
    return zeros[(zeros > 1e-15 * until) & (zeros < (1 - 1e-15) * until)]
