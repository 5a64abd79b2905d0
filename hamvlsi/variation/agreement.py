"""How well the two engines agree on the same chips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.variation.judge import Figures
from hamvlsi.variation.trials import Lot, Trials
from hamvlsi.verification.verdict import Check

FREQUENCY, TRAJECTORY = 1e-3, 0.05
OF_A_LIMIT = 0.1  # for the figures that have no tolerance of their own
OF_THE_EFFECT = 0.03  # a chip that is far out may differ by this share of how far out it is
SATURATED = 0.95  # of the full scale: an oscillator beyond it is lost, and is followed no further


@dataclass(frozen=True)
class Agreement:
    """Each check is the difference between the engines on one chip."""

    trial: int
    checks: tuple[Check, ...]
    followed: float  # the share of the window over which the trajectories are compared

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def cross_check(
    lot: Lot, seed: int, numbers: Sequence[int], scheduler: str | None = None
) -> tuple[Agreement, ...]:
    fast = lot.run("fast", seed, numbers, alone=True)
    reference = lot.run("ngspice", seed, numbers, scheduler)
    return tuple(_compare(lot, fast, reference, row) for row in range(len(numbers)))


def _compare(lot: Lot, fast: Trials, reference: Trials, row: int) -> Agreement:
    judge, limits, number = lot.judge, lot.judge.limits, fast.numbers[row]
    if number in reference.unconverged:
        return Agreement(number, (Check("unconverged", 1, 0, reference.unconverged[number]),), 0.0)

    def check(name: str, figure: str, tolerance: float) -> Check:
        """Of the mode or state that comes nearest to what it is allowed."""
        found, wanted = (np.ravel(_signed(each.figures)[figure][row]) for each in (fast, reference))
        misses = np.abs(found - wanted)
        # The states pull on each other, and the modes do not.
        effects = np.abs(wanted).clip(np.abs(wanted).max() * (figure in ("misses", "offsets")))
        allowed = np.maximum(tolerance, OF_THE_EFFECT * effects)
        worst = (misses / allowed).argmax()
        return Check(name, float(misses[worst]), float(allowed[worst]))

    def _signed(figures: Figures) -> Figures:
        if judge.modes is None:
            return {"misses": (figures["final_state"] - judge.final) / judge.final_sizes}
        frequencies = judge.modes.frequencies * judge.seconds_per_unit
        # Of two modes at one frequency, either may be the one that grows.
        return figures | {"losses": np.sort(2 * figures["growths"] / frequencies)}

    runs = np.array([fast.outputs[number], reference.outputs[number]])
    if judge.modes is None:
        end, checks = runs.shape[1], [check("final_state", "misses", OF_A_LIMIT * limits.offset)]
    else:
        end = max(1, np.cumprod(np.abs(runs).max(axis=(0, 2)) < SATURATED).sum())
        checks = [
            check("frequency", "frequency_errors", FREQUENCY),
            check("loss", "losses", OF_A_LIMIT / limits.min_q),
            check("offset", "offsets", OF_A_LIMIT * limits.offset),
        ]
    checks.append(Check("trajectory", float(judge.distance(*runs[:, :end])), TRAJECTORY))
    return Agreement(number, tuple(checks), float(end / runs.shape[1]))
