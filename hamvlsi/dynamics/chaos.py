"""This module tells chaos from regular motion, in a conservative non-linear network.

The orbit is integrated in complex numbers, from a start with a minute imaginary part. That part
then follows the linearised equations exactly, so its length is the growth of a small error.
"""

import math
from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.fates import RUNAWAY
from hamvlsi.dynamics.motion import WINDOW_PERIODS
from hamvlsi.dynamics.orbit import Orbit
from hamvlsi.dynamics.scaling import at_rest
from hamvlsi.models.system import Floats

PERIODS = 200  # of the fastest small motion, or the window if that is longer
MAX_STEPS = 30_000
TOLERANCE = 1e-8
MINUTE, MAX_GROWTH = 1e-150, 200.0  # the error's first size, and the e-folds after which it stops
# On a regular orbit an error grows in proportion to the time. Chaos must pass that by this factor.
BEYOND_SHEAR = 1e3
HORIZON_GROWTH = 10.0  # by the horizon, chaos has magnified an error this many times


@dataclass(frozen=True, eq=False)
class PoincareSection:
    """A Poincare section is the states at which one coordinate rises through a level."""

    crossed: int  # that coordinate
    level: float
    axes: tuple[int, int]  # the q-p pair that shows it
    states: Floats  # a row for each crossing


@dataclass(frozen=True, eq=False)
class Chaos:
    """Chaos is how fast errors grow along one orbit."""

    exponent: float  # the largest Lyapunov exponent, or zero if growth is no faster than shear
    resolution: float  # a smaller exponent would not have shown
    followed_until: float
    horizon: float | None  # up to which a chaotic trajectory is judged
    section: PoincareSection | None
    escaped: bool = False  # it left for good before the run could end

    @property
    def chaotic(self) -> bool:
        return self.exponent > 0


def can_be_chaotic(orbit: Orbit) -> bool:
    """Whether it is a conservative motion of several q-p pairs. One pair cannot be chaotic."""
    system = orbit.field.system
    conserved = system.energy is not None and system.energy.conserved and not system.forced
    return conserved and system.pairs > 1 and not at_rest(system, orbit.start)


def chaos_of(orbit: Orbit) -> Chaos:
    if not can_be_chaotic(orbit):
        return Chaos(0.0, 0.0, orbit.duration, None, None)
    period, along = orbit.shortest_period, orbit(orbit.steps)
    assert period is not None
    groups = orbit.field.system.by_group(np.ptp(along, axis=0)).values()
    sizes = np.repeat([each.max() for each in groups], orbit.field.system.pairs)
    sizes = np.where(sizes > 0, sizes, orbit.field.units)
    times, path, escaped = _followed(orbit, sizes, max(PERIODS * period, orbit.duration))
    growth = np.log(np.linalg.norm(path.imag / sizes / MINUTE, axis=1))
    shear = math.log(BEYOND_SHEAR * (1 + 2 * np.pi * times[-1] / period))
    section, end = _section(orbit, times, path.real), float(times[-1])
    if escaped or growth[-1] < shear:
        return Chaos(0.0, shear / end, end, None, section, escaped)
    exponent = float(growth[-1]) / end
    horizon = max(WINDOW_PERIODS * period, math.log(HORIZON_GROWTH) / exponent)
    return Chaos(exponent, shear / end, end, horizon, section)


@np.errstate(all="ignore")
def _followed(orbit: Orbit, sizes: Floats, until: float) -> tuple[Floats, np.ndarray, bool]:
    """The integrator's times and complex states, and whether the orbit escaped."""
    from scipy.integrate import DOP853

    field, error = orbit.field, np.random.default_rng(0).normal(size=orbit.field.size)
    start = orbit.start + 1j * MINUTE * sizes * error / np.linalg.norm(error)
    limits = np.where(field.arguments_of("atanh"), 1 - 1e-9, np.abs(orbit.start) + RUNAWAY * sizes)
    solver = DOP853(
        lambda _, state: field.rates(state),
        0.0,
        start,
        until,
        max_step=until / PERIODS / 8,  # an error may turn in a mode that the orbit leaves still
        rtol=TOLERANCE,
        atol=TOLERANCE * sizes,
    )
    times, path = [0.0], [start]
    while solver.status == "running" and len(times) < MAX_STEPS:
        if solver.step() or not (np.abs(solver.y) < limits).all():
            return np.array(times), np.array(path), True
        times.append(solver.t)
        path.append(solver.y)
        if np.abs(solver.y.imag / sizes).max() > MINUTE * math.exp(MAX_GROWTH):
            break
    return np.array(times), np.array(path), False


def _section(orbit: Orbit, times: Floats, states: Floats) -> PoincareSection:
    """Cross the first coordinate that moves, at the centre or else the middle of its swing."""
    from scipy.interpolate import CubicHermiteSpline

    system = orbit.field.system
    swings = np.ptp(states[:, : system.pairs], axis=0)
    crossed = int(np.argmax(swings >= swings.max() / 100))
    low, high = states[:, crossed].min(), states[:, crossed].max()
    level = low if orbit.centre is None else orbit.centre[crossed]
    level = float(level if low < level < high else (low + high) / 2)
    rates = system.rates(states)
    wave = CubicHermiteSpline(times, states[:, crossed], rates[:, crossed])
    crossings = wave.solve(level, extrapolate=False)
    crossings = crossings[wave(crossings, 1) > 0]
    shown = (crossed + 1) % system.pairs
    points = CubicHermiteSpline(times, states, rates)(crossings)
    return PoincareSection(crossed, level, (shown, shown + system.pairs), points)
