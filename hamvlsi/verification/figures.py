"""This module compares the nominal chip's trajectory and energy with the ideal ones."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics import hamiltonian_energy, mode_energies
from hamvlsi.dynamics.balance import energy_of, powers
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import group_rms
from hamvlsi.models.system import Floats, System
from hamvlsi.verification import metrics

SAMPLES_A_PERIOD = 16  # that the time-scale fit uses
SCAN_SAMPLES = 250  # about so many of those are enough for its first, coarse scan
MAX_SCAN_RADIANS = 50


@dataclass(frozen=True, eq=False)
class TrajectoryComparison:
    """A trajectory comparison holds the circuit's run beside the reference trajectory.

    Both cover the window, in the user's own states and units, with a row for each time.
    """

    times: Floats
    circuit: Floats
    ideal: Floats
    final: Floats  # the circuit's state at the window's very end
    time_scale: float  # the fitted one over the designed one
    errors: dict[str, float]  # the RMS error of each group of states
    sizes: Floats  # each state's error is a fraction of this
    reaches: dict[str, float]  # the fraction of its range that each group's motion fills


def compare(ideal: Reference, times: Floats, states: Floats) -> TrajectoryComparison:
    """`times` are by the designed time scale, and the one fitted number stretches them."""
    system, end = ideal.system, np.searchsorted(times, ideal.judged_until)
    stride = int(2 * np.pi / ideal.top_frequency / SAMPLES_A_PERIOD / times[1])
    some = slice(0, end, max(1, min(stride, end // 100)))
    states = system.shown(states)
    speed = 1.0 if ideal.still or ideal.driven else _fit_speed(ideal, times[some], states[some])
    times = times * speed
    inside = times <= ideal.duration
    final = np.array([np.interp(ideal.duration, times, column) for column in states.T])
    times, states = times[inside], states[inside]
    wanted, judged = system.shown(ideal.motion(times)), times <= ideal.judged_until
    sizes, ranges = ideal.sizes(wanted[judged]), group_rms(system, ideal.ranges)
    groups = metrics.state_groups(system)
    errors, reaches = (
        dict(zip(system.names, metrics.rms_by_group(each, groups).tolist(), strict=True))
        for each in ((states - wanted)[judged] / sizes, sizes[None] / ranges)
    )
    return TrajectoryComparison(times, states, wanted, final, 1 / speed, errors, sizes, reaches)


def energy_history(ideal: LinearReference, comparison: TrajectoryComparison) -> Floats:
    """The errors of H and of the sum of the modes' absolute energies, over the motion's energy.

    Each is a row. Where H is indefinite, equal losses from modes of opposite sign cancel in H, but
    not in the sum.
    """
    circuit, wanted = (
        np.array([hamiltonian_energy(ideal.system, run), _whole_energy(ideal, run)])
        for run in (comparison.circuit, comparison.ideal)
    )
    return (circuit - wanted) / _first_energy(ideal, comparison)


def balance_history(ideal: LinearReference, comparison: TrajectoryComparison) -> Floats:
    """The change of the circuit's H beyond the work done on it less the heat that it has lost.

    It is over the energy that the ideal motion starts with and that the drives put in.
    """
    gains, supplied = imbalance(
        ideal.system, comparison.times, comparison.circuit, comparison.ideal
    )
    supplied += _first_energy(ideal, comparison)
    return gains / max(supplied, _whole_energy(ideal, comparison.ideal).max())


def imbalance(
    system: System, times: Floats, circuit: Floats, ideal: Floats
) -> tuple[Floats, float]:
    """The H that the circuit gains beyond work and heat, and the energy that the drives put in.

    The same sums on the ideal motion are taken from the first, for the error of their time step.
    """
    from scipy.integrate import cumulative_trapezoid

    gains = []
    for run in circuit, ideal:
        working, heating = powers(system, times, run)
        energy = energy_of(system, run)
        gains.append(energy - energy[0] - cumulative_trapezoid(working - heating, times, initial=0))
    return gains[0] - gains[1], float(np.trapezoid(working.clip(0), times))


def _first_energy(ideal: LinearReference, comparison: TrajectoryComparison) -> float:
    starts = ideal.motion.centre + np.diag(ideal.ranges) if ideal.still else comparison.ideal[:1]
    return float(_whole_energy(ideal, starts).mean())


def _whole_energy(ideal: LinearReference, states: Floats) -> Floats:
    """The sum of the modes' absolute energies. A kept zero mode has that of its floor."""
    energy = np.abs(mode_energies(ideal.system.unforced, states)).sum(axis=1)
    if floors := metrics.frequency_floors(ideal, ideal.modes.frequencies).max():
        zero = metrics.zero_mode_leak(ideal, np.ones(ideal.system.size)) * ideal.duration
        energy += floors * np.vecdot(states @ zero, states) / 2
    return energy


def energy_change(times: Floats, history: Floats) -> float:
    """The change over the window of a straight line fitted to each row, for the worst row."""
    slopes = np.polyfit(times / times[-1], history.T, 1)[0]
    return float(slopes[np.abs(slopes).argmax()])


def _fit_speed(ideal: Reference, times: Floats, states: Floats) -> float:
    sizes = ideal.sizes(ideal.system.shown(ideal.motion(times)))
    some = slice(None, None, max(1, len(times) // SCAN_SAMPLES))
    scan = metrics.TimeScaleFit.of(ideal, times[some], MAX_SCAN_RADIANS, sizes)
    speeds, _ = scan.best(states[None, some])
    return metrics.refined_speed(ideal, times, states, sizes, speeds[0])
