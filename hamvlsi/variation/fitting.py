"""This module fits a linear flow to a chip's captures, and finds the uncertainty of the fit.

The unknowns are the matrix, the equilibrium, each start, and each capture's delay. The flow's own
waveforms are fitted to the captures, so noise gives no false loss, as it does in a fit from sample
to sample. With a loose prior about the ideal matrix, what no capture shows stays uncertain. Time is
in radians of the fastest ideal mode, and states are fractions of the full scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from hamvlsi.models.system import Floats

BIN_RADIANS = 0.15  # samples within one are averaged
# The fit takes in ever longer stretches, so that no period is miscounted.
FIRST_RADIANS, WIDENING = 2.5, 1.7
MATRIX_PRIOR, STATE_PRIOR, MIN_TIMING = 0.3, 1.0, 1e-4
FIRST_NOISE, MIN_NOISE = 0.02, 1e-5
MAX_STEPS, LAST_STEPS = 6, 40
SETTLED = 0.05  # in the sum of squares, whose unit is one standard error
MAX_CORRELATION = 0.98


@dataclass(frozen=True, eq=False)
class Trace:
    """A trace is a capture in the units of the fit."""

    state: int
    start: int
    times: Floats
    values: Floats
    timing: float  # the standard error of its times

    def binned(self) -> "Trace":
        _, bins, counts = np.unique(
            self.times // BIN_RADIANS, return_inverse=True, return_counts=True
        )
        whole = counts >= np.median(counts) / 2
        times, values = ((np.bincount(bins, x) / counts)[whole] for x in (self.times, self.values))
        return replace(self, times=times, values=values)

    def until(self, end: float) -> "Trace":
        count = max(4, int(np.searchsorted(self.times, end)))
        return replace(self, times=self.times[:count], values=self.values[:count])


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit holds the linear flow that best explains the traces, and samples of its posterior."""

    rates: Floats  # the best matrix, and then others that the captures allow as well
    rests: Floats  # the equilibrium that goes with each matrix
    traces: list[Trace]
    fitted: list[Floats]  # at each trace's times
    noise: float  # RMS, of the averaged samples
    misfit: float  # what is left that is not noise, over the motion


def fit_flow(traces: Sequence[Trace], rates: Floats, equilibrium: Floats, others: int) -> Fit:
    """Fits from the ideal `rates` and `equilibrium`, and takes `others` posterior samples."""
    traces, size = [each.binned() for each in traces], len(equilibrium)
    random, starts = np.random.default_rng(0), 1 + max(each.start for each in traces)
    prior = np.r_[rates.ravel(), equilibrium, np.zeros(starts * size + len(traces))]
    spreads = np.r_[
        np.full(size * size, MATRIX_PRIOR),
        np.full((1 + starts) * size, STATE_PRIOR),
        [max(each.timing, MIN_TIMING) for each in traces],
    ]
    problem = _Problem(traces, size, prior, spreads, np.full(len(traces), FIRST_NOISE))
    # A small random step splits equal frequencies.
    found = prior + 1e-3 * spreads * random.standard_normal(len(prior))
    end, last = FIRST_RADIANS, max(each.times[-1] for each in traces)
    while end < last:
        found = replace(problem, traces=[x.until(end) for x in traces]).descend(found, MAX_STEPS)
        end *= WIDENING
    for steps in (MAX_STEPS, LAST_STEPS):
        found = problem.descend(found, steps)
        misses = problem.misses(found)
        # Neighbours that miss alike, as distortion and slow noise do, count as fewer samples.
        squares = np.array([np.mean(x**2) for x in misses]) + MIN_NOISE**2
        alike = np.array([np.mean(x[1:] * x[:-1]) for x in misses])
        correlation = np.clip(np.mean(alike / squares), 0, MAX_CORRELATION)
        problem = replace(problem, noise=np.sqrt(squares * (1 + correlation) / (1 - correlation)))
    upper, _ = cho_factor(problem.normal_equations(found)[0])
    moves = solve_triangular(upper, random.standard_normal((len(found), others)))
    every = np.vstack([found, found + moves.T])
    motion = np.mean([each.values.var() for each in traces]) + MIN_NOISE**2
    return Fit(
        rates=every[:, : size * size].reshape(-1, size, size),
        rests=every[:, size * size : size * (size + 1)],
        traces=traces,
        fitted=[each.values - miss for each, miss in zip(traces, misses, strict=True)],
        noise=float(np.sqrt(squares.mean())),
        misfit=float(np.sqrt(max(alike.mean(), 0) / motion)),
    )


@dataclass(frozen=True, eq=False)
class _Problem:
    """A problem is the least-squares fit of these traces, with a Gaussian prior."""

    traces: Sequence[Trace]
    size: int
    prior: Floats
    spreads: Floats
    noise: Floats  # by trace

    def descend(self, found: Floats, steps: int) -> Floats:
        """Gauss-Newton steps, each halved until it lowers the cost."""
        cost = self._cost(found)
        for _ in range(steps):
            matrix, slope = self.normal_equations(found)
            step = cho_solve(cho_factor(matrix), slope)
            tries = (found + step / 2**k for k in range(12))
            better = next(((x, new) for x in tries if (new := self._cost(x)) < cost), (found, cost))
            gained, (found, cost) = cost - better[1], better
            if gained < SETTLED:
                break
        return found

    def misses(self, found: Floats) -> list[Floats]:
        poles, shapes, left = self._modes(found)
        misses = []
        for k, trace in enumerate(self.traces):
            equilibrium, start, delay = (found[each] for each in self._places(k))
            turns = np.exp(np.outer(trace.times + delay, poles))
            misses.append(
                trace.values - equilibrium - (turns @ (shapes[trace.state] * (left @ start))).real
            )
        return misses

    def normal_equations(self, found: Floats) -> tuple[Floats, Floats]:
        """Every slope of a waveform is a sum of 1, exp(pole t) and t exp(pole t)."""
        size, (poles, shapes, left) = self.size, self._modes(found)
        gaps = 1 / (poles[:, None] - poles + np.eye(size)) - np.eye(size)
        rows, wanted = [], []
        for k, (trace, misses) in enumerate(zip(self.traces, self.misses(found), strict=True)):
            equilibrium, start, delay = self._places(k)
            times, amplitudes = trace.times + found[delay], left @ found[start]
            into, out_of = shapes[trace.state, :, None] * left, amplitudes[:, None] * shapes.T
            steady = _outer(into, gaps @ out_of) + _outer(gaps @ into, out_of)
            mixes = np.zeros((2 * size + 1, len(found)), complex)
            mixes[:-1, : size * size] = np.r_[steady, _outer(into, out_of)]
            mixes[:size, start], mixes[-1, equilibrium] = into, 1
            mixes[:size, delay] = poles * shapes[trace.state] * amplitudes
            turns = np.exp(np.outer(times, poles))
            waves = np.c_[turns, times[:, None] * turns, np.ones(len(times)), misses]
            reduced = np.asarray(np.linalg.qr(waves / self.noise[k], mode="r"))
            rows.append(reduced[:, :-1] @ mixes)
            wanted.append(reduced[:, -1])
        slopes, misses = (np.r_[x.real, x.imag] for x in map(np.concatenate, (rows, wanted)))
        matrix = slopes.T @ slopes + np.diag(self.spreads**-2)
        matrix[np.diag_indices_from(matrix)] *= 1 + 1e-12  # keeps it definite through round-off
        return matrix, slopes.T @ misses + (self.prior - found) / self.spreads**2

    def _cost(self, found: Floats) -> float:
        with np.errstate(all="ignore"):  # a step too far may run away
            squares = np.array([each @ each for each in self.misses(found)]) / self.noise**2
        return float(squares.sum() + np.sum(((found - self.prior) / self.spreads) ** 2))

    def _modes(self, found: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        poles, shapes = np.linalg.eig(found[: self.size**2].reshape(self.size, self.size))
        return poles.astype(complex), shapes, np.linalg.inv(shapes)

    def _places(self, k: int) -> tuple[int, slice, int]:
        """The places of the trace's equilibrium, its start less that, and its delay."""
        size, trace = self.size, self.traces[k]
        first = size * (size + 1 + trace.start)
        return size * size + trace.state, slice(first, first + size), k - len(self.traces)


def _outer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
