"""How far the circuit's trajectory and its energy are from the ideal ones."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics import hamiltonian_energy, mode_energies
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.dynamics.scaling import DRIVE
from hamvlsi.models.system import Floats

SCAN = 0.15  # how far from the designed time scale the fit looks
SAMPLES_A_PERIOD = 16  # that the fit uses


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two runs over the window, in the user's units. A row is a time."""

    times: Floats
    circuit: Floats
    ideal: Floats
    final: Floats  # the circuit's state at the window's very end
    time_scale: float  # fitted over designed
    errors: dict[str, float]  # by group of states


def compare(ideal: Ideal, times: Floats, states: Floats) -> Comparison:
    """`times` are the circuit's, as designed. The one fitted number stretches them."""
    stride = int(2 * np.pi / ideal.top_frequency / SAMPLES_A_PERIOD / times[1])
    some = slice(0, np.searchsorted(times, ideal.duration), max(1, min(stride, len(times) // 100)))
    speed = 1.0 if ideal.still else _fit_speed(ideal, times[some], states[some])
    times = times * speed
    inside = times <= ideal.duration
    wanted = ideal.motion(times[inside])
    misses = ideal.system.by_group((states[inside] - wanted) / _group_sizes(ideal, wanted))
    errors = {name: _rms(miss) for name, miss in misses.items()}
    final = np.array([np.interp(ideal.duration, times, column) for column in states.T])
    return Comparison(times[inside], states[inside], wanted, final, 1 / speed, errors)


def energy_history(ideal: Ideal, comparison: Comparison) -> Floats:
    """H, and the sum of the modes' absolute energies (two rows), over the motion's energy.

    Where H is indefinite, like losses from modes of unlike sign cancel in it, but not in the sum.
    """
    system = ideal.system
    starts = ideal.motion.centre + np.diag(_ranges(ideal)) if ideal.still else comparison.ideal[:1]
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


def _ranges(ideal: Ideal) -> Floats:
    """Of the user's states."""
    return np.abs(ideal.reduction.state_map.matrix * ideal.scaling.full_scale * DRIVE).max(axis=1)


def _group_sizes(ideal: Ideal, motion: Floats) -> Floats:
    """For each state, the RMS of its group's motion about the mean or, at rest, of its range."""
    sizes = _ranges(ideal) if ideal.still else motion - motion.mean(axis=0)
    return np.repeat([*map(_rms, ideal.system.by_group(sizes).values())], ideal.system.pairs)


def _fit_speed(ideal: Ideal, times: Floats, states: Floats) -> float:
    """The least-squares speed: a scan finer than the fastest mode's lobes, then Gauss-Newton."""
    system, motion, frequency = ideal.system, ideal.motion, ideal.top_frequency
    sizes = _group_sizes(ideal, motion(times))
    lobes = int(np.clip(SCAN * frequency * times[-1], 1, 50))
    speeds = 1 + np.linspace(-1, 1, 2 * lobes + 1) * min(SCAN, lobes / (frequency * times[-1]))
    speed = min(speeds, key=lambda speed: _rms((states - motion(times * speed)) / sizes))
    for _ in range(8):
        wanted = motion(times * speed)
        slope = (wanted @ system.weights.T + system.inputs) * times[:, None] / sizes
        speed += np.sum(slope * (states - wanted) / sizes) / np.sum(slope**2)
        speed = np.clip(speed, 1 - SCAN, 1 + SCAN)
    return float(speed)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
