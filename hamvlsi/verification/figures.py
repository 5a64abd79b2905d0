"""How far the circuit's trajectory and its energy are from the ideal ones."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics import hamiltonian_energy, mode_energies
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.dynamics.scaling import group_rms
from hamvlsi.models.system import Floats

SCAN = 0.15  # how far from the designed time scale the fit looks
SAMPLES_A_PERIOD = 16  # that the fit uses
NUDGE_RADIANS = 1e-4  # at the window's end, for the fit's slope


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two runs over the window, in the user's own states and units. A row is a time."""

    times: Floats
    circuit: Floats
    ideal: Floats
    final: Floats  # the circuit's state at the window's very end
    time_scale: float  # fitted over designed
    errors: dict[str, float]  # by group of states
    sizes: Floats  # that each state's error is a share of
    reaches: dict[str, float]  # by group: its size as a share of its range


def compare(ideal: Ideal | Course, times: Floats, states: Floats) -> Comparison:
    """`times` are the circuit's, as designed. The one fitted number stretches them."""
    system, end = ideal.system, np.searchsorted(times, ideal.judged_until)
    stride = int(2 * np.pi / ideal.top_frequency / SAMPLES_A_PERIOD / times[1])
    some = slice(0, end, max(1, min(stride, end // 100)))
    states = system.shown(states)
    speed = 1.0 if ideal.still else _fit_speed(ideal, times[some], states[some])
    times = times * speed
    inside = times <= ideal.duration
    final = np.array([np.interp(ideal.duration, times, column) for column in states.T])
    times, states = times[inside], states[inside]
    wanted, judged = system.shown(ideal.motion(times)), times <= ideal.judged_until
    sizes = ideal.sizes(wanted[judged])
    misses = system.by_group((states - wanted)[judged] / sizes).values()
    errors = dict(zip(system.names, map(_rms, misses), strict=True))
    shares = system.by_group(sizes / group_rms(system, ideal.ranges)).values()
    reaches = dict(zip(system.names, map(_rms, shares), strict=True))
    return Comparison(times, states, wanted, final, 1 / speed, errors, sizes, reaches)


def energy_history(ideal: Ideal, comparison: Comparison) -> Floats:
    """H, and the sum of the modes' absolute energies (two rows), over the motion's energy.

    Where H is indefinite, like losses from modes of unlike sign cancel in it, but not in the sum.
    """
    system = ideal.system
    starts = ideal.motion.centre + np.diag(ideal.ranges) if ideal.still else comparison.ideal[:1]
    whole = np.abs(mode_energies(system, starts)).sum(axis=1).mean()
    circuit, wanted = (
        np.array([hamiltonian_energy(system, run), np.abs(mode_energies(system, run)).sum(axis=1)])
        for run in (comparison.circuit, comparison.ideal)
    )
    return (circuit - wanted) / whole


def energy_change(times: Floats, history: Floats) -> float:
    """From the window's start to its end, by a straight line; the worse of the two rows."""
    slopes = np.polyfit(times / times[-1], history.T, 1)[0]
    return float(slopes[np.abs(slopes).argmax()])


def _fit_speed(ideal: Ideal | Course, times: Floats, states: Floats) -> float:
    """The least-squares speed: a scan finer than the fastest mode's lobes, then Gauss-Newton."""
    sizes = ideal.sizes(ideal.system.shown(ideal.motion(times)))
    radians = ideal.top_frequency * times[-1]

    def misses(speed: float) -> Floats:
        return (states - ideal.system.shown(ideal.motion(times * speed))) / sizes

    lobes = int(np.clip(SCAN * radians, 1, 50))
    speeds = 1 + np.linspace(-1, 1, 2 * lobes + 1) * min(SCAN, lobes / radians)
    speed, nudge = min(speeds, key=lambda speed: _rms(misses(speed))), NUDGE_RADIANS / radians
    for _ in range(8):
        miss = misses(speed)
        slope = (miss - misses(speed + nudge)) / nudge
        if not slope.any():  # the motion is lost in the round-off of the misses
            break
        speed = np.clip(speed + np.sum(slope * miss) / np.sum(slope**2), 1 - SCAN, 1 + SCAN)
    return float(speed)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
