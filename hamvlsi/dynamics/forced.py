"""This module solves a linear system that is damped or driven, to round-off.

Between two edges every signal is a polynomial, so the motion is a power series there. That needs no
modes, so critical damping, free bodies and resonance are no special cases.
"""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.modes import equilibrium
from hamvlsi.errors import InputError
from hamvlsi.models.signal import DEGREE, subdivided
from hamvlsi.models.system import Floats, System
from hamvlsi.models.values import MAX_MAGNITUDE

TERMS = 22  # of the series. A step is at most one radian, so the next term is below round-off.
MIN_STEPS, MAX_STEPS = 64, 400_000
MAX_VALUES = 60_000_000  # steps times terms times states


class ForcedMotion:
    """A forced motion is the solution from one initial state, up to the time `until`.

    Call it with times to get the states.
    """

    def __init__(self, system: System, start: Floats, until: float) -> None:
        self._condensed, core = system.condensed, system.independent
        self.steps = _steps(core, until)
        inner = self._condensed.inward @ start if self._condensed else start
        with np.errstate(all="ignore"):
            self._series = _series(core, inner, self.steps)
        if not np.abs(self._series[-1]).max() < MAX_MAGNITUDE:
            raise InputError("The motion runs away under its drive. Weaken it, or shorten the run.")
        self.centre = self._whole(static_state(core))

    def __call__(self, times: ArrayLike) -> Floats:
        """The states, a row for each time. Past `until` they are held."""
        times = np.asarray(times, float).clip(0, self.steps[-1])
        step = np.minimum(np.searchsorted(self.steps, times, "right"), len(self._series)) - 1
        s = ((times - self.steps[step]) / (self.steps[step + 1] - self.steps[step]))[..., None]
        states = self._series[step, -1]
        for term in reversed(range(TERMS - 1)):
            states = states * s + self._series[step, term]
        return self._whole(states)

    def _whole(self, states: Floats) -> Floats:
        if not self._condensed:
            return states
        return states @ self._condensed.outward.T.toarray() + self._condensed.offset


def static_state(system: System) -> Floats:
    """The equilibrium with every signal at zero, or zero if the inputs push a free body."""
    try:
        return equilibrium(system.unforced)
    except InputError:
        return np.zeros(system.size)


def signal_edges(system: System, until: float) -> Floats:
    """Times from 0 to `until`, between which every signal is one polynomial."""
    return reduce(np.union1d, [x.signal.edges(until) for x in system.drives], np.r_[0.0, until])


def rate_bound(system: System, until: float) -> float:
    """The least norm that the Jacobian's bound has in any units, which is its Perron root."""
    sizes = np.abs(system.weights.toarray())
    for drive in system.drives:
        if drive.operator is not None:
            sizes += drive.signal.peak(until) * np.abs(drive.operator.toarray())
    return float(np.abs(np.linalg.eigvals(sizes)).max())


def _steps(system: System, until: float) -> Floats:
    edges = signal_edges(system, until)
    parts = np.ceil(np.diff(edges) * max(rate_bound(system, until), MIN_STEPS / until)).clip(1)
    if parts.sum() > (most := min(MAX_STEPS, MAX_VALUES // (TERMS * system.size))):
        raise InputError(
            f"Following this motion to t = {until:.6g} takes {parts.sum():.3g} steps, and the "
            f"limit is {most:,}. Check the units of the duration and the damping, or shorten it."
        )
    return np.unique(subdivided(edges, parts.astype(int)))


def _series(system: System, start: Floats, steps: Floats) -> Floats:
    """By step, term and state: the coefficients of the series in s, which runs from 0 to 1."""
    weights, widths = system.weights.toarray(), np.diff(steps)
    series = np.zeros((len(widths), TERMS, system.size))
    series[:, 1] = system.inputs  # until it is found, each term holds the inputs that feed it
    operators = []
    for drive in system.drives:
        signal = drive.signal.polynomials(steps).T
        series[:, 1 : DEGREE + 2] += signal[..., None] * drive.weights
        if drive.operator is not None:
            operators.append((signal[:, ::-1], drive.operator.toarray()))
    state = start
    for step, (terms, width) in enumerate(zip(series, widths, strict=True)):
        terms[0] = state
        for k in range(1, TERMS):
            rate = terms[k] + weights @ terms[k - 1]
            for reversed_signal, operator in operators:
                earlier = terms[max(0, k - 1 - DEGREE) : k]
                rate += operator @ (reversed_signal[step, -len(earlier) :] @ earlier)
            terms[k] = rate * (width / k)
        state = terms.sum(axis=0)
    return series
