"""This module checks that the fast engine and ngspice agree on the same chips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.scaling import DRIVE, MAX_DRIVE
from hamvlsi.models.system import Floats
from hamvlsi.variation.judge import Figures, Judge
from hamvlsi.variation.trials import MonteCarloRun, Trials
from hamvlsi.verification.verdict import Check, Judged

FREQUENCY, TRAJECTORY, PERIODS = 1e-3, 0.05, 10
# The engines may differ by this fraction of a limit or, for a chip that is beyond the limit, of the
# chip's own error. No verdict turns on so little.
FRACTION = 0.1
# They may also differ by this fraction of the shift that mismatch gives a mode. That exceeds
# FREQUENCY only beyond the default limit.
FREQUENCY_FRACTION, CHIPS_FOR_A_SPREAD = 0.03, 64
SATURATED = 0.95  # of the full scale: a chip beyond it is followed no further


@dataclass(frozen=True)
class Agreement(Judged):
    """An agreement holds the differences between the two engines on one chip, as checks."""

    trial: int
    checks: tuple[Check, ...]
    followed: float  # the fraction of the window over which the trajectories are compared


def cross_check(
    monte_carlo: MonteCarloRun, seed: int, numbers: Sequence[int], scheduler: str | None = None
) -> tuple[Agreement, ...]:
    fast = monte_carlo.run("fast", seed, numbers, alone=True)
    reference = monte_carlo.run("ngspice", seed, numbers, scheduler)
    others = monte_carlo.figures(0, range(CHIPS_FOR_A_SPREAD), transient=False)
    rows = range(len(numbers))
    return tuple(_compare(monte_carlo.judge, fast, reference, row, others) for row in rows)


def _compare(judge: Judge, fast: Trials, reference: Trials, row: int, others: Figures) -> Agreement:
    number = fast.numbers[row]
    if number in reference.unconverged:
        return Agreement(number, (Check("unconverged", 1, 0, reference.unconverged[number]),), 0.0)
    found, wanted = ({k: v[row] for k, v in each.figures.items()} for each in (fast, reference))
    runs = np.array([fast.outputs[number], reference.outputs[number]])
    reach = np.full(runs.shape[-1], SATURATED)
    if min(found["chip_error"], wanted["chip_error"]) > judge.chip_error_limit:
        # The fast engine lacks the lag of an overdriven neuron. This chip is lost in any case.
        reach = np.minimum(reach, judge.drive * MAX_DRIVE / DRIVE)
    end = max(1, np.cumprod((np.abs(runs) < reach).all(axis=(0, 2))).sum())
    if judge.modes is not None:
        # Even the smallest difference in frequency puts two oscillations out of phase in the end.
        periods = judge.experiment.top_rate * judge.experiment.seconds[-1] / (2 * np.pi)
        allowed = TRAJECTORY * max(1, round(periods) / PERIODS)
        allowed = min(allowed, max(judge.chip_error_limit, wanted["chip_error"]))
        frequencies = np.maximum(judge.modes.frequencies, judge.modes.floors)
        checks = _of_modes(judge, frequencies, found, wanted, others)
    elif judge.on_trajectory:
        checks, allowed = [], min(TRAJECTORY, max(judge.chip_error_limit, wanted["chip_error"]))
    else:
        misses = (found["final_state"] - wanted["final_state"]) / judge.final.sizes
        errors = np.array([found["final_state_error"], wanted["final_state_error"]])
        # A chip that a saddle held up is still moving at the end, and magnifies any lag.
        lost_by = errors.min() - judge.limits.offset
        near = max(FRACTION * max(judge.limits.offset, errors[1]), lost_by / 2)
        checks = [_check("final_state", misses, near)]
        if end < runs.shape[1] and lost_by > 0:
            checks = []  # it is lost in both, and where a saturated circuit ends says nothing more
        allowed = max(TRAJECTORY, FRACTION * wanted["trajectory_error"])
    checks += _of_chip_error(judge, found, wanted, saturated=end < runs.shape[1])
    checks.append(_check("trajectory", judge.distance(*runs[:, :end]), allowed))
    return Agreement(number, tuple(checks), float(end / runs.shape[1]))


def _of_chip_error(judge: Judge, found: Figures, wanted: Figures, saturated: bool) -> list[Check]:
    """A final state is compared state by state instead, and a saturated circuit not at all."""
    errors, limit = np.array([found["chip_error"], wanted["chip_error"]]), judge.chip_error_limit
    if not judge.on_trajectory or judge.at_rest or (saturated and errors.min() > limit):
        return []
    return [_check("chip_error", np.diff(errors), FRACTION * max(limit, errors[1]))]


def _of_modes(
    judge: Judge, frequencies: Floats, found: Figures, wanted: Figures, others: Figures
) -> list[Check]:
    limits, errors = judge.limits, wanted["frequency_errors"]
    typical = np.median(np.abs(others["frequency_errors"]), axis=0)
    # Of two modes at one frequency, either may be the one that grows.
    found_losses, losses = (
        np.sort(2 * each["growths"] / judge.seconds_per_unit / frequencies)
        for each in (found, wanted)
    )
    allowed = np.maximum(FREQUENCY, FREQUENCY_FRACTION * np.maximum(np.abs(errors), typical))
    offset = np.maximum(limits.offset, wanted["offset"])
    return [
        _check("frequency", found["frequency_errors"] - errors, allowed),
        _check("loss", found_losses - losses, FRACTION * np.abs(losses).clip(1 / limits.min_q)),
        _check("offset", found["offsets"] - wanted["offsets"], FRACTION * offset),
    ]


def _check(name: str, differences: Floats, allowed: Floats | float) -> Check:
    """The check on the largest difference that is not allowed, or else on the largest of all."""
    sizes, limits = np.broadcast_arrays(np.abs(differences).ravel(), allowed)
    worst = np.lexsort((sizes, ~(sizes <= limits)))[-1]
    return Check(name, float(sizes[worst]), float(limits[worst]))
