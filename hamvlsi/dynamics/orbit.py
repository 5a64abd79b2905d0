"""This module integrates a non-linear network's ideal motion, and picks the time to judge it."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.fates import RUNAWAY
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.form import without_round_off
from hamvlsi.dynamics.motion import WINDOW_PERIODS
from hamvlsi.dynamics.roots import newton, sizes
from hamvlsi.dynamics.scaling import at_rest
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats, Ints
from hamvlsi.models.values import MAX_MAGNITUDE

# The run goes on for this many durations, because fitting a time scale needs times past the end.
BEYOND = 1.2
TOLERANCE = 1e-11
FINE_TOLERANCE = 1e-13  # for a formula, whose chaos can magnify an error a thousandfold
FINE_PARTS = 6  # that integrator's steps are long, so each is sampled this many times
SETTLED = 0.01  # a motion has settled within this fraction of its largest excursion
# The integration ends once the later half of the run moves by less than this fraction of the
# excursion.
AT_REST = 1e-7
ROUND_OFF = 1e-9  # a fraction of a state
MAX_PERIODS = 1_000
MAX_STEPS = 600_000
MAX_VALUES = 30_000_000  # steps times states
PROBING_STEPS = 500  # of the fine integrator: about ten periods
SIZING_STEPS = 100  # after these, a formula's states have shown their natural size
CYCLES = 24  # after which a swing that no longer shrinks is taken to go on for ever

_INTEGRATING = threading.Lock()  # before SciPy 1.17, LSODA holds one problem at a time


class RunawayError(InputError):
    """A state grows without limit, or reaches the end of its sigmoid."""


@dataclass(frozen=True, eq=False)
class Orbit:
    """An orbit is the ideal motion from one initial state. Call it with times to get the states."""

    field: Field
    start: Floats
    duration: float
    rest: Floats | None  # the equilibrium that it settles on, within the window or after it
    # The time after which each group stays within 1% of its largest distance from `rest`.
    settled_at: float | None
    centre: Floats | None  # the equilibrium that a conservative motion goes round
    period: float | None  # of a single conservative q-p pair, or the mean one of a limit cycle
    steps: Floats  # the integrator's times within the window: close where the motion is quick
    solution: Callable[[Floats], Floats]

    def __call__(self, times: ArrayLike) -> Floats:
        """The states, a row for each time."""
        return self.solution(np.asarray(times, dtype=float)).T

    @cached_property
    def fastest_rate(self) -> float:
        """The largest size of an eigenvalue of the Jacobian, along the run."""
        states = self(self.steps)
        count = min(len(states), int(np.clip(3e7 / self.field.size**3, 3, 2_000)))
        chosen = states[np.linspace(0, len(states) - 1, count).astype(int)]
        return float(np.abs(np.linalg.eigvals(self.field.jacobians(chosen.T))).max())


def orbit_of(network: Network) -> Orbit:
    """Integrate over the network's duration, else ten periods, else until the motion settles."""
    from scipy.integrate import OdeSolution

    system, start = network.system, network.require_start()
    field, rest, settled_at, centre, period = Field(system), None, None, None, None
    with _INTEGRATING, np.errstate(all="ignore"):
        run = _Run(field, start)
        if system.general:
            run.extend(PROBING_STEPS, until=0 if at_rest(system, start) else 1e30 * run.moment)
            run.field = field = Field(system, run.peaks())
        if system.energy and system.energy.conserved:
            centre, shortest = _circle(run)
        elif (period := _run_out(run)) is None:
            rest = _equilibrium_near(field, run.states[-1])
            settled_at = _settling_time(run, rest)
        if rest is None:
            duration = _oscillating_window(network, period or shortest)
        else:
            duration = network.duration or settled_at or -math.log(SETTLED) / _slowest(field, rest)
        run.extend(until=BEYOND * duration)
    if centre is not None and system.pairs == 1:
        period = run.period(np.array(run.states)[:, 0] - centre[0], 0)
    steps = np.array([*(time for time in run.times if time < duration), duration])
    if system.general:
        parts = np.arange(FINE_PARTS * (len(steps) - 1) + 1) / FINE_PARTS
        steps = np.interp(parts, np.arange(len(steps)), steps)
    solution = OdeSolution(run.times, run.pieces, alt_segment=True)
    return Orbit(field, start, duration, rest, settled_at, centre, period, steps, solution)


def _oscillating_window(network: Network, period: float) -> float:
    duration = network.duration or WINDOW_PERIODS * float(period)
    if duration > MAX_PERIODS * period:
        raise InputError(
            f"A duration of {duration:g} is {duration / period:.3g} periods, and a non-linear "
            f"motion is followed for at most {MAX_PERIODS:,}. Check its unit, or shorten it."
        )
    return duration


class _Run:
    """A run is an integration that can be continued."""

    def __init__(self, field: Field, start: Floats) -> None:
        from scipy.integrate import DOP853, LSODA

        self.field, self.times, self.states = field, [0.0], [start]
        self.pieces: list[Callable[[ArrayLike], Floats]] = []
        self.moment = 1 / (np.abs(field.jacobians(start) * field.units).T / field.units).max(
            initial=1e-100
        )
        smallness = np.clip(np.abs(start / field.units).max() or 1, 1e-12, 1)
        # A logarithm near zero is no small signal: its rate still has the round-off of exp(0).
        smallness = np.where(field.arguments_of("exp"), 1, smallness)
        self._railed = field.arguments_of("atanh")
        self._limits = np.where(self._railed, 1, RUNAWAY * sizes(field, start))
        if field.system.general:
            self._limits = np.full(field.size, MAX_MAGNITUDE)
            self._reach = np.abs(start) + 1e-6 * self.moment * np.abs(field.rates(start))
            self._solver = DOP853(
                lambda _, state: field.rates(state),
                0.0,
                start,
                np.inf,
                first_step=1e-6 * self.moment,
                rtol=FINE_TOLERANCE,
            )
            return
        self._solver = LSODA(
            lambda _, state: field.rates(state),
            0.0,
            start,
            np.inf,
            first_step=1e-6 * self.moment,
            rtol=TOLERANCE,
            atol=TOLERANCE * smallness * field.units / 10,
            jac=lambda _, state: field.jacobians(state),
        )

    def extend(self, steps: int = MAX_STEPS, until: float = np.inf) -> None:
        max_steps = min(MAX_STEPS, MAX_VALUES // self.field.size)
        for _ in range(steps):
            if self.times[-1] >= until:
                return
            if len(self.times) >= max_steps:
                raise InputError(
                    f"After {max_steps:,} steps the run has only reached t = {self.times[-1]:.4g}. "
                    "Check the unit of the duration, or shorten it."
                )
            if self.field.system.general:
                self._reach = np.maximum(self._reach, np.abs(self.states[-1]))
                self._solver.atol = FINE_TOLERANCE * self.peaks()
                if len(self.times) == SIZING_STEPS:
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
        for step in first + _rises(wave):
            times = np.linspace(self.times[step], self.times[step + 1], 33)
            crossings.append(np.interp(level, self.pieces[step](times)[state], times))
        return float(np.diff(crossings).mean()) if len(crossings) > 1 else None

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


def _circle(run: _Run) -> tuple[Floats, float]:
    """The centre of a conservative motion, and the period of the fastest mode there."""
    if not run.field.system.general or len(run.times) == 1:
        run.extend(1_000, until=1e4 * run.moment)
    states = np.array(run.states)
    centre = _equilibrium_near(run.field, np.average(states[1:], 0, np.diff(run.times)))
    frequency = np.linalg.eigvals(run.field.jacobians(centre)).imag.max()
    if frequency * run.times[-1] > 1:
        return centre, 2 * np.pi / frequency
    # A saddle has no period of its own, so the period is measured on the state that moves most.
    liveliest = int(np.ptp(states, axis=0).argmax())
    period = run.period(states[:, liveliest] - centre[liveliest], liveliest)
    return centre, period or 2 * np.pi * run.moment


def _run_out(run: _Run) -> float | None:
    """Integrate until the motion settles. If it keeps oscillating, return its mean period."""
    while True:
        run.extend(max(50, len(run.times) // 4), until=4 * run.times[-1] + 20 * run.moment)
        times, states = np.array(run.times), np.array(run.states)
        later = times >= times[times <= times[-1] / 2][-1]
        swings, excursions = np.ptp(states[later], axis=0), np.ptp(states, axis=0)
        least = AT_REST * (excursions / run.field.units).max() * run.field.units
        if (swings <= least + ROUND_OFF * np.abs(states[-1])).all():
            return None
        if run.field.system.energy:  # a Lyapunov function rules out a limit cycle
            continue
        liveliest = (swings / run.field.units).argmax()
        wave = states[later, liveliest] - states[later, liveliest].min() - swings[liveliest] / 2
        if (rises := len(_rises(wave))) > CYCLES / 2:
            first, second = (np.ptp(half) for half in np.array_split(wave, 2))
            if second > 0.98 * first or rises > 15 * CYCLES:
                return run.period(wave, liveliest)


def _rises(wave: Floats) -> Ints:
    return np.flatnonzero((wave[:-1] < 0) & (wave[1:] >= 0))


def _settling_time(run: _Run, rest: Floats) -> float:
    system = run.field.system

    def distances(states: Floats) -> Floats:
        return np.array([p.max(axis=-1) for p in system.by_group(np.abs(states - rest)).values()]).T

    along = distances(np.array(run.states))
    floors = [
        10 * ROUND_OFF * part.max() for part in system.by_group(sizes(run.field, rest)).values()
    ]
    allowed = SETTLED * along.max(axis=0) + np.where(along.max(axis=0) < floors, floors, 0)
    outside = np.flatnonzero((along[:-1] > allowed).any(axis=1))
    if not len(outside):
        return 0.0
    last = outside[-1]
    times = np.linspace(run.times[last], run.times[last + 1], 101)
    inside = (distances(run.pieces[last](times).T) <= allowed).all(axis=1)
    return float(times[inside.argmax()])


def _equilibrium_near(field: Field, state: Floats) -> Floats:
    points, found = newton(field, state[:, None])
    return (
        without_round_off(points[:, 0], field.units * field.system.general) if found[0] else state
    )


def _slowest(field: Field, state: Floats) -> float:
    rates = np.abs(np.linalg.eigvals(field.jacobians(state)))
    return float(rates[rates > ROUND_OFF * rates.max()].min(initial=np.inf)) if rates.any() else 1.0
