"""This module finds which devices cost the yield.

It simulates the failed chips again, each time with one kind of device made perfect.
"""

from dataclasses import dataclass

import numpy as np

from hamvlsi.variation.instances import roles_of
from hamvlsi.variation.trials import MonteCarloRun, Trials

CHIPS = 32  # that are tried again for each check
MIN_FRACTION = 0.02
NOISE = "device noise"


@dataclass(frozen=True)
class Cause:
    """A cause is one kind of device, with its contribution to the figure of one check."""

    check: str
    devices: str  # a role, such as "synapse pair", or NOISE
    share: float  # its fraction of that figure, on the chips that fail or come nearest to failing


def find_causes(monte_carlo: MonteCarloRun, seed: int, trials: Trials) -> tuple[Cause, ...]:
    """The causes for each check that a chip failed, or else for the tightest check.

    Take a figure that is a sum of mismatch terms, on the chips where it is large. Removing some of
    the terms lowers it by their fraction of its variance.
    """
    found = monte_carlo.judge.ratios(trials.figures).items()
    ratios = {check: np.nan_to_num(each) for check, each in found if not np.isinf(each).any()}
    failed = [check for check, each in ratios.items() if each.max() > 1]
    roles = roles_of(monte_carlo.instances)
    names = [*np.unique(roles), NOISE]
    causes = []
    for check in failed or [max(ratios, key=lambda check: ratios[check].max())]:
        worst = np.argsort(-ratios[check], kind="stable")[: max(CHIPS, (ratios[check] > 1).sum())]
        rows = worst[np.linspace(0, len(worst) - 1, min(CHIPS, len(worst))).astype(int)]
        chips = [trials.numbers[row] for row in rows]
        transient = check == monte_carlo.judge.chip_error_check
        runs = (
            monte_carlo.figures(seed, chips, roles != name, name != NOISE, transient)
            for name in ("", *names)
        )
        whole, *without = (monte_carlo.judge.ratios(figures)[check] for figures in runs)
        falls = (1 - np.array(without) / whole).clip(-1).mean(axis=1).clip(0)
        fractions = falls / (falls.sum() or 1)
        order = [k for k in np.argsort(-fractions) if fractions[k] >= MIN_FRACTION]
        causes += [Cause(check, str(names[k]), float(fractions[k])) for k in order]
    return tuple(causes)
