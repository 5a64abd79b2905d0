"""This module finds which devices cost the yield.

It simulates the failed chips again, each time with one kind of device made perfect.
"""

from dataclasses import dataclass

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.variation.instances import roles_of
from hamvlsi.variation.trials import MonteCarloRun, Trials

CHIPS = 32  # that are tried again for each check
MIN_FRACTION = 0.02
NOISE, MISMATCH, CALIBRATION = "device noise", "mismatch", "noise in the calibration"
NUDGE = 1e-3  # of the mismatch: too little to matter, but it makes another chip


@dataclass(frozen=True)
class Cause:
    """A cause is one kind of device, with its contribution to the figure of one check."""

    check: str
    devices: str  # a role, such as "synapse pair", or NOISE, MISMATCH or CALIBRATION
    share: float  # its fraction of that figure, on the chips that fail or come nearest to failing


def find_causes(monte_carlo: MonteCarloRun, seed: int, trials: Trials) -> tuple[Cause, ...]:
    """The causes for each check that a chip failed, or else for the tightest check.

    Take a figure that is a sum of mismatch terms, on the chips where it is large. Removing some of
    the terms lowers it by their fraction of its variance.
    """
    found = monte_carlo.judge.ratios(trials.figures).items()
    ratios = {check: np.nan_to_num(each) for check, each in found if not np.isinf(each).any()}
    failed = [check for check, each in ratios.items() if each.max() > 1]
    causes = []
    for check in failed or [max(ratios, key=lambda check: ratios[check].max())]:
        worst = np.argsort(-ratios[check], kind="stable")[: max(CHIPS, (ratios[check] > 1).sum())]
        rows = worst[np.linspace(0, len(worst) - 1, min(CHIPS, len(worst))).astype(int)]
        falls = _falls(monte_carlo, seed, [trials.numbers[row] for row in rows], check)
        total = sum(falls.values()) or 1
        shares = (Cause(check, name, fall / total) for name, fall in falls.items())
        causes += sorted((x for x in shares if x.share >= MIN_FRACTION), key=lambda x: -x.share)
    return tuple(causes)


def _falls(monte_carlo: MonteCarloRun, seed: int, chips: list[int], check: str) -> dict[str, float]:
    """By what fraction the check's figure falls on these chips without each cause."""
    transient = check == monte_carlo.judge.chip_error_check

    def figure(mismatch_factor: Floats | float = 1, noise: float = 1) -> Floats:
        figures = monte_carlo.figures(seed, chips, mismatch_factor, noise, transient)
        return monte_carlo.judge.ratios(figures)[check]

    whole = figure()
    if monte_carlo.fast.calibration_runs:
        # Any change to a chip draws its calibration's noise anew, which hides one kind of device.
        again = figure(1 - NUDGE)
        falls = {CALIBRATION: whole - again, MISMATCH: again - figure(NUDGE)}
    else:
        roles = roles_of(monte_carlo.instances)
        falls = {str(role): whole - figure(roles != role) for role in np.unique(roles)}
    falls[NOISE] = whole - figure(noise=0)
    return {name: float((each / whole).clip(-1).mean().clip(0)) for name, each in falls.items()}
