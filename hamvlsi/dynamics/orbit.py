"""This module integrates a non-linear network's ideal motion, and picks the time to judge it."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.escape import escape
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.form import without_round_off
from hamvlsi.dynamics.integration import ROUND_OFF, Integration, rises
from hamvlsi.dynamics.motion import BEYOND, WINDOW_PERIODS
from hamvlsi.dynamics.roots import newton, sizes
from hamvlsi.dynamics.scaling import at_rest
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.signal import subdivided
from hamvlsi.models.system import Floats
from hamvlsi.models.values import MAX_MAGNITUDE

FINE_PARTS = 6  # a formula's integrator takes long steps, so each is sampled this many times
PROBING_STEPS = 500  # of that integrator: about ten periods
PROBING_STRIDE = 25
CENTRE_GUESSES = 32  # states of the run, from which its centre is sought if the mean fails
SETTLED = 0.01  # a motion has settled within this fraction of its largest excursion
# The integration ends once the later half of the run moves by less than this fraction of the
# excursion.
AT_REST = 1e-7
MAX_PERIODS = 1_000
CYCLES = 24  # after which a swing that no longer shrinks is taken to go on for ever

_INTEGRATING = threading.Lock()  # before SciPy 1.17, LSODA holds one problem at a time


@dataclass(frozen=True, eq=False)
class Orbit:
    """An orbit is the ideal motion from one initial state. Call it with times to get the states."""

    field: Field
    start: Floats
    duration: float
    rest: Floats | None  # the equilibrium that it settles on, within the window or after it
    # The time after which each group stays within 1% of its largest distance from `rest`.
    settled_at: float | None
    centre: Floats | None  # the equilibrium that a Hamiltonian motion goes round, if there is one
    period: float | None  # of a single conservative q-p pair, or the mean one of a limit cycle
    steps: Floats  # the integrator's times within the window: close where the motion is quick
    solution: Callable[[Floats], Floats]
    shortest_period: float | None = None  # of a Hamiltonian's small motions about `centre`
    escape: str | None = None  # why a formula's motion is not bounded, though it can be followed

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


def orbits_of(network: Network) -> tuple[Orbit, ...]:
    """The orbit from each start, all over the longest of their windows."""
    network.require_start()
    singles = [replace(network, start=start, further_starts=()) for start in network.starts]
    orbits = [orbit_of(each) for each in singles]
    longest = max(each.duration for each in orbits)
    return tuple(
        orbit if orbit.duration == longest else orbit_of(replace(each, duration=longest))
        for each, orbit in zip(singles, orbits, strict=True)
    )


def orbit_of(network: Network) -> Orbit:
    """Integrate from the first start.

    The window is the network's own, else ten periods, else until the motion settles.
    """
    from scipy.integrate import OdeSolution

    system, start = network.system, network.require_start()
    rest = settled_at = centre = period = shortest = fled = None
    hamiltonian = system.energy is not None and system.energy.conserved
    with _INTEGRATING, np.errstate(all="ignore"):
        if system.general and not np.abs(system.rates(start)).max() <= MAX_MAGNITUDE:
            raise InputError(
                f"At the start, a derivative of H is over {MAX_MAGNITUDE:g}. Check the units of "
                "the start, and of any exponential's argument."
            )
        if system.drives:
            duration = _driven_window(network, start)
            run = Integration(Field(system), start, BEYOND * duration)
            run.extend(until=BEYOND * duration)
            centre, shortest = _circle(run) if hamiltonian else (None, None)
        elif hamiltonian:
            run = _probed(Integration(Field(system), start))
            centre, shortest = _circle(run)
            duration = _oscillating_window(network, shortest)
        elif (period := _run_out(run := Integration(Field(system), start))) is not None:
            duration = _oscillating_window(network, period)
        else:
            rest = _equilibrium_near(run.field, run.states[-1])
            settled_at = _settling_time(run, rest)
            duration = (
                network.duration or settled_at or -math.log(SETTLED) / _slowest(run.field, rest)
            )
        run.extend(until=BEYOND * duration)
    times, states = np.array(run.times), np.array(run.states)
    steps = np.r_[times[times < duration], duration]
    if system.general:
        steps = subdivided(steps, FINE_PARTS)
        fled = escape(run.field, times, states, centre)
        centre = None if fled and not system.forced else centre
    if centre is not None and system.pairs == 1 and not system.forced:
        period = run.period(states[:, 0] - centre[0], 0)
    solution = OdeSolution(run.times, run.pieces, alt_segment=True)
    return Orbit(
        run.field,
        start,
        duration,
        rest,
        settled_at,
        centre,
        period,
        steps,
        solution,
        shortest,
        fled,
    )


def _driven_window(network: Network, start: Floats) -> float:
    """A driven run must know its window first. The default is ten periods of its small motions."""
    if network.stated_window:
        return network.stated_window
    system = network.system.unforced
    if system.paired:
        slopes = system.jacobian(_equilibrium_near(Field(system), start))
        rates = np.linalg.eigvals(slopes)
        if rates.imag.max() > np.abs(rates).max() / 2:
            return float(WINDOW_PERIODS * 2 * np.pi / rates.imag.max())
    raise InputError("A formula in t has no end, and no mode sets a time. Give a duration.")


def _oscillating_window(network: Network, period: float) -> float:
    duration = network.duration or WINDOW_PERIODS * float(period)
    if duration > MAX_PERIODS * period:
        raise InputError(
            f"A duration of {duration:g} is {duration / period:.3g} periods, and a non-linear "
            f"motion is followed for at most {MAX_PERIODS:,}. Check its unit, or shorten it."
        )
    return duration


def _probed(run: Integration) -> Integration:
    """Go far enough to show what a Hamiltonian motion goes round."""
    system = run.field.system
    if not system.general or at_rest(system, run.states[0]):
        run.extend(1_000, until=(1 if system.general else 1e4) * run.moment)
        return run
    fastest, until = 0.0, 1e30 * run.moment
    for probed in range(0, 10 * PROBING_STEPS, PROBING_STRIDE):
        # Where the forces end the steps grow without limit, so the time is bounded too.
        if (rate := np.abs(np.linalg.eigvals(system.jacobian(run.states[-1]))).max()) > fastest:
            fastest, until = rate, run.times[-1] + PROBING_STEPS / rate
        before = run.peaks()
        run.extend(PROBING_STRIDE, until)
        growing = (run.peaks() > 1.5 * before).any()  # it may be about to escape
        if run.times[-1] >= until or (probed + PROBING_STRIDE >= PROBING_STEPS and not growing):
            break
    return run


def _circle(run: Integration) -> tuple[Floats | None, float]:
    """The centre of a Hamiltonian motion, and the period of the fastest mode there."""
    system, states = run.field.system, np.array(run.states)
    mean = np.average(states[1:], 0, np.diff(run.times))
    if system.general:
        run.field = Field(system, run.peaks())
    centre = _equilibrium_near(run.field, mean)
    if system.general and (centre is mean or not _goes_round(run, centre)):
        # In a lopsided well, such as Morse's, the mean lies where Newton's method leads outward.
        points, converged = newton(run.field, states[:: 1 + len(states) // CENTRE_GUESSES].T)
        circled = next((x for x in points[:, converged].T if _goes_round(run, x)), None)
        centre = centre if circled is None else _equilibrium_near(run.field, circled)
    found = centre if centre is not mean or not system.general else None
    slopes = system.unforced.jacobian(centre)
    frequency = np.linalg.eigvals(slopes).imag.max()
    if frequency * run.times[-1] > 1 or (frequency and at_rest(system, states[0])):
        return found, 2 * np.pi / frequency
    # A saddle has no period of its own, so the period is measured on the state that moves most.
    liveliest = int(np.ptp(states / run.field.units, axis=0).argmax())
    period = run.period(states[:, liveliest] - centre[liveliest], liveliest)
    if not period and system.general:  # it goes round nothing, so its fastest rate stands in
        some = states[:: 1 + len(states) // 50].T
        fastest = np.abs(np.linalg.eigvals(run.field.jacobians(some))).max()
        period = 2 * np.pi / fastest if fastest else None
    return found, period or 2 * np.pi * run.moment


def _goes_round(run: Integration, point: Floats) -> bool:
    """Whether every state that moves passes the point again and again."""
    waves = (np.array(run.states) - point).T
    moving = waves[np.ptp(waves, axis=1) > ROUND_OFF * run.field.units]
    return all(len(rises(wave)) > 1 for wave in moving)


def _run_out(run: Integration) -> float | None:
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
        if (cycles := len(rises(wave))) > CYCLES / 2:
            first, second = (np.ptp(half) for half in np.array_split(wave, 2))
            if second > 0.98 * first or cycles > 15 * CYCLES:
                return run.period(wave, liveliest)


def _settling_time(run: Integration, rest: Floats) -> float:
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
