"""This module integrates a non-linear system step by step, so that a run can be continued."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.fates import RUNAWAY
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.forced import signal_edges
from hamvlsi.dynamics.roots import sizes
from hamvlsi.dynamics.scaling import REST
from hamvlsi.errors import InputError
from hamvlsi.models.signal import DEGREE
from hamvlsi.models.system import Floats, Ints
from hamvlsi.models.values import MAX_MAGNITUDE

TOLERANCE = 1e-11
FINE_TOLERANCE = 1e-13  # for a formula, whose chaos can magnify an error a thousandfold
ROUND_OFF = 1e-9  # a fraction of a state
MAX_STEPS, MAX_FINE_STEPS = 600_000, 120_000
MAX_VALUES = 30_000_000  # steps times states
SIZING_STEPS = 100  # after these, a formula's states have shown their natural size
_POWERS = np.arange(DEGREE + 1)


class RunawayError(InputError):
    """A state grows without limit, or reaches the end of its sigmoid."""


class Integration:
    """An integration holds its steps so far. A driven one ends at `until`.

    Its solver starts afresh at each edge of a signal, so that no step spans a kink.
    """

    def __init__(self, field: Field, start: Floats, until: float = np.inf) -> None:
        system = field.system
        self.field, self.times, self.states = field, [0.0], [start]
        self.pieces: list[Callable[[ArrayLike], Floats]] = []
        slopes = np.abs(field.jacobians(start) * field.units).T / field.units
        self.moment = min(1 / slopes.max(initial=1e-100), until)
        self._fine, self._railed = system.general, field.arguments_of("atanh")
        self._limits = np.where(self._railed, 1, RUNAWAY * sizes(field, start))
        if self._fine:  # its states have no natural size until it has moved
            self._limits = np.full(field.size, MAX_MAGNITUDE)
        self._reach = np.abs(start) + 1e-6 * self.moment * np.abs(field.rates(start))
        self._edges = signal_edges(system, until)
        self._signals = np.array([each.signal.polynomials(self._edges) for each in system.drives])
        self._solver = self._solver_from(0)

    def extend(self, steps: int = MAX_STEPS, until: float = np.inf) -> None:
        most = min(MAX_FINE_STEPS if self._fine else MAX_STEPS, MAX_VALUES // self.field.size)
        for _ in range(steps):
            if self.times[-1] >= until:
                return
            if len(self.times) >= most:
                raise InputError(
                    f"After {most:,} steps the run has only reached t = {self.times[-1]:.4g}. "
                    "Check the unit of the duration, or shorten it."
                )
            if self._solver.status == "finished":
                self._solver = self._solver_from(int(self._edges.searchsorted(self._solver.t)))
            if self._fine:
                self._reach = np.maximum(self._reach, np.abs(self.states[-1]))
                self._solver.atol = FINE_TOLERANCE * self.peaks() + self._round_off()
                if len(self.times) == SIZING_STEPS and not self.field.system.drives:
                    self._limits = RUNAWAY * self.peaks()
            fault = self._solver.step()
            self._require_within_limits(self._solver.y, failed=fault is not None)
            self.times.append(self._solver.t)
            self.states.append(self._solver.y.copy())
            self.pieces.append(self._solver.dense_output())

    def peaks(self) -> Floats:
        """For each of a formula's states, the largest size that its group has had so far."""
        largest = self._reach.reshape(2, -1).max(axis=1)
        return np.where(largest > 0, largest, largest.max() or 1).repeat(self.field.system.pairs)

    def period(self, wave: Floats, state: int) -> float | None:
        """The mean time between upward zero crossings of `wave`.

        `wave` is the state numbered `state`, less a constant, over the last steps of the run.
        """
        first = len(self.times) - len(wave)
        level, crossings = self.states[first][state] - wave[0], []
        for step in first + rises(wave):
            times = np.linspace(self.times[step], self.times[step + 1], 33)
            crossings.append(np.interp(level, self.pieces[step](times)[state], times))
        return float(np.diff(crossings).mean()) if len(crossings) > 1 else None

    def _round_off(self) -> Floats:
        """How far the rates' round-off moves the next step. No shorter step would do better."""
        field, state = self.field, self.states[-1]
        terms = abs(field.summing) @ np.abs(field.products(state))
        return REST * self._solver.h_abs * (terms + np.abs(field.jacobians(state)) @ np.abs(state))

    def _solver_from(self, edge: int) -> Any:
        """A solver from this edge to the next."""
        from scipy.integrate import DOP853, LSODA

        field, drives = self.field, self.field.system.drives
        begin, end = self._edges[edge : edge + 2]

        def signals(time: float) -> Floats:
            return self._signals[..., edge] @ ((time - begin) / (end - begin)) ** _POWERS

        def rates(time: float, state: Floats) -> Floats:
            found = field.rates(state)
            return found + signals(time) @ [x.push(state) for x in drives] if drives else found

        def jacobian(time: float, state: Floats) -> Floats:
            found = field.jacobians(state)
            for index, drive in enumerate(drives):
                if drive.operator is not None:
                    found = found + signals(time)[index] * drive.operator.toarray()
            return found

        step = 1e-6 * self.moment
        if self._fine:
            step = min(10 * np.diff(self.times[-3:]).max(initial=step / 10), end - begin)
            return DOP853(rates, begin, self.states[-1], end, first_step=step, rtol=FINE_TOLERANCE)
        if end - begin < 1e-13 * begin:  # LSODA refuses a span that is only round-off
            return DOP853(rates, begin, self.states[-1], end, first_step=end - begin)
        step = min(max(step, 1e-14 * begin), end - begin)
        smallness = np.clip(np.abs(self.states[0] / field.units).max() or 1, 1e-12, 1)
        # A logarithm near zero is no small signal: its rate still has the round-off of exp(0).
        floor = TOLERANCE * np.where(field.arguments_of("exp"), 1, smallness) * field.units / 10
        return LSODA(
            rates, begin, self.states[-1], end, step, rtol=TOLERANCE, atol=floor, jac=jacobian
        )

    def _require_within_limits(self, state: Floats, failed: bool) -> None:
        reach = np.abs(state) / self._limits
        if reach.max() < 1 - ROUND_OFF and not failed:
            return
        system, worst = self.field.system, np.nan_to_num(reach, nan=np.inf).argmax()
        label, time = system.labels_of(system.names)[worst], self._solver.t
        if self._railed[worst]:
            raise RunawayError(
                f"The motion runs away: {label} reaches {np.sign(state[worst]):g}, the end of its "
                f"sigmoid, at t = {time:.4g}. Start nearer an equilibrium, or stiffen S and T."
            )
        if system.general:
            raise RunawayError(
                f"The motion escapes: {label} passes {state[worst]:.3g} by t = {time:.4g}. H does "
                "not hold it in at this energy, so start with less."
            )
        faults = "".join(f" {c.name} fails: {c.because}." for c in system.conditions if not c.holds)
        raise RunawayError(
            f"The motion runs away: {label} passes {state[worst]:.3g} by t = {time:.4g}, because "
            f"its decay does not outweigh what drives it.{faults}"
        )


def rises(wave: Floats) -> Ints:
    return np.flatnonzero((wave[:-1] < 0) & (wave[1:] >= 0))
