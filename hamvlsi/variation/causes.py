"""Which devices lose the chips: the failed ones again, with one kind of device made perfect."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.variation.sites import roles_of
from hamvlsi.variation.trials import Lot, Trials

CHIPS = 32  # that are tried again for each check
LEAST_SHARE = 0.02
NOISE = "device noise"


@dataclass(frozen=True)
class Cause:
    check: str
    devices: str  # a role, such as "synapse pair", or NOISE
    share: float  # of the check's figure on the chips that miss it, or come nearest to that


def find_causes(lot: Lot, seed: int, trials: Trials) -> tuple[Cause, ...]:
    """For each check that a chip failed, or else for the tightest.

    A figure that is a sum of the draws falls, on the chips where it is large, by the share of its
    variance that is taken out.
    """
    found = lot.judge.ratios(trials.figures).items()
    ratios = {check: np.nan_to_num(each) for check, each in found if not np.isinf(each).any()}
    failed = [check for check, each in ratios.items() if each.max() > 1]
    roles = roles_of(lot.sites)
    names = [*np.unique(roles), NOISE]
    causes = []
    for check in failed or [max(ratios, key=lambda check: ratios[check].max())]:
        worst = np.argsort(-ratios[check], kind="stable")[: max(CHIPS, (ratios[check] > 1).sum())]
        rows = worst[np.linspace(0, len(worst) - 1, min(CHIPS, len(worst))).astype(int)]
        chips = [trials.numbers[row] for row in rows]
        transient = check == lot.judge.chip_error_check
        runs = (
            lot.figures(seed, chips, roles != name, name != NOISE, transient)
            for name in ("", *names)
        )
        whole, *without = (lot.judge.ratios(figures)[check] for figures in runs)
        falls = (1 - np.array(without) / whole).clip(-1).mean(axis=1).clip(0)
        shares = falls / (falls.sum() or 1)
        order = [k for k in np.argsort(-shares) if shares[k] >= LEAST_SHARE]
        causes += [Cause(check, str(names[k]), float(shares[k])) for k in order]
    return tuple(causes)
