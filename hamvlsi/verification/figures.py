"""How far the circuit's trajectory and its energy are from the ideal ones."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics import Motion, hamiltonian_energy, mode_energies
from hamvlsi.models.system import Floats, System

STILL = 1e-9  # of its range: a group that moves less is judged against the range
SCAN = 0.15  # how far from the designed time scale the fit looks
SAMPLES_A_PERIOD = 16  # that the fit uses


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two runs over the window, in the user's units. A row is a time."""

    times: Floats
    circuit: Floats
    ideal: Floats
    time_scale: float  # fitted over designed
    errors: dict[str, float]  # by group of states


def compare(
    system: System,
    motion: Motion,
    times: Floats,
    states: Floats,
    ranges: Floats,
    duration: float,
    top_frequency: float,
) -> Comparison:
    """`times` are the circuit's, as designed. The one fitted number stretches them."""
    sizes = _group_sizes(system, motion(times[times <= duration]), ranges)
    stride = max(1, int(2 * np.pi / top_frequency / SAMPLES_A_PERIOD / times[1]))
    stride = min(stride, max(1, len(times) // 100))
    some = slice(0, np.searchsorted(times, duration), stride)
    speed = _fit_speed(system, motion, times[some], states[some], sizes, top_frequency)
    inside = times * speed <= duration
    ideal_times, circuit = times[inside] * speed, states[inside]
    ideal = motion(ideal_times)
    misses = system.by_group((circuit - ideal) / _group_sizes(system, ideal, ranges))
    errors = {name: _rms(miss) for name, miss in misses.items()}
    return Comparison(ideal_times, circuit, ideal, 1 / speed, errors)


def energy_history(system: System, comparison: Comparison, rest: Floats, ranges: Floats) -> Floats:
    """H, and the sum of the modes' absolute energies (two rows), over the motion's energy.

    Where H is indefinite, like losses from modes of unlike sign cancel in it, but not in the sum.
    """
    whole = np.abs(mode_energies(system, comparison.ideal[0])).sum()
    if np.abs((comparison.ideal - rest) / ranges).max() < STILL:
        whole = np.abs(mode_energies(system, rest + np.diag(ranges))).sum(axis=1).mean()
    circuit, ideal = (
        np.array([hamiltonian_energy(system, run), np.abs(mode_energies(system, run)).sum(axis=1)])
        for run in (comparison.circuit, comparison.ideal)
    )
    return (circuit - ideal) / whole


def energy_change(times: Floats, history: Floats) -> float:
    """From the window's start to its end, by a straight line; the worse of the two rows."""
    slopes = np.polyfit(times / times[-1], history.T, 1)[0]
    return float(slopes[np.abs(slopes).argmax()])


def _group_sizes(system: System, ideal: Floats, ranges: Floats) -> Floats:
    """For each state, the RMS of its group's motion about the mean."""
    motions, spans = (system.by_group(each).values() for each in (ideal - ideal.mean(0), ranges))
    sizes = [
        _rms(motion) if _rms(motion) > STILL * _rms(span) else _rms(span)
        for motion, span in zip(motions, spans, strict=True)
    ]
    return np.repeat(sizes, system.pairs)


def _fit_speed(
    system: System, motion: Motion, times: Floats, states: Floats, sizes: Floats, frequency: float
) -> float:
    """The least-squares speed: a scan finer than the fastest mode's lobes, then Gauss-Newton."""
    if np.ptp(motion(times) / sizes, axis=0).max() < 100 * STILL:
        return 1.0
    lobes = int(np.clip(SCAN * frequency * times[-1], 1, 50))
    speeds = 1 + np.linspace(-1, 1, 2 * lobes + 1) * min(SCAN, lobes / (frequency * times[-1]))
    speed = min(speeds, key=lambda speed: _rms((states - motion(times * speed)) / sizes))
    for _ in range(8):
        ideal = motion(times * speed)
        slope = (ideal @ system.weights.T + system.inputs) * times[:, None] / sizes
        speed += np.sum(slope * (states - ideal) / sizes) / np.sum(slope**2)
        speed = np.clip(speed, 1 - SCAN, 1 + SCAN)
    return float(speed)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
