"""Which devices lose the chips: the failed ones again, with one kind of device made perfect."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.variation.sites import roles_of
from hamvlsi.variation.trials import Lot, Trials

CHIPS = 32  # that are tried again for each check
LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Cause:
    check: str
    devices: str  # a role, such as "synapse pair"
    share: float  # of the check's figure on the chips that miss it, or come nearest to that


def find_causes(lot: Lot, seed: int, trials: Trials) -> tuple[Cause, ...]:
    """For each check that a chip failed, or else for the tightest.

    A figure that is a sum of the draws falls, on the chips where it is large, by the share of its
    variance that is taken out.
    """
    ratios = {k: np.nan_to_num(v) for k, v in lot.judge.ratios(trials.figures).items()}
    failed = [check for check, each in ratios.items() if each.max() > 1]
    roles = roles_of(lot.sites)
    names = np.unique(roles)
    causes = []
    for check in failed or [max(ratios, key=lambda check: ratios[check].max())]:
        worst = np.argsort(-ratios[check], kind="stable")[: max(CHIPS, (ratios[check] > 1).sum())]
        rows = worst[np.linspace(0, len(worst) - 1, min(CHIPS, len(worst))).astype(int)]
        draws = lot.draws(seed, [trials.numbers[row] for row in rows])
        whole, *without = (
            lot.judge.ratios(lot.figures(draws * (roles != name), transient=False))[check]
            for name in ("", *names)
        )
        falls = (1 - np.array(without) / whole).clip(-1).mean(axis=1).clip(0)
        shares = falls / (falls.sum() or 1)
        order = [k for k in np.argsort(-shares) if shares[k] >= LEAST_SHARE]
        causes += [Cause(check, str(names[k]), float(shares[k])) for k in order]
    return tuple(causes)
