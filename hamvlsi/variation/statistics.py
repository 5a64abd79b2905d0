"""This module says what a finite number of trials shows about all the chips of a design."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from hamvlsi.models.system import Floats

CONFIDENCE = 0.95
LOSSES = 50  # that a design with just the wanted yield would show in the trials
PERCENTILES = {"least": 0, "p5": 5, "median": 50, "p95": 95, "most": 100}


@dataclass(frozen=True)
class ChipError:
    """The chip error is a fabricated chip's error in one run, with mismatch, noise and wiring."""

    median: float
    p90: float  # nine chips in ten are within it
    limit: float
    limit_key: str  # the key of `[limits]` that sets the limit

    @staticmethod
    def of(errors: Floats, limit: float, limit_key: str) -> "ChipError":
        """A trial that did not converge counts as worse than any other."""
        median, p90 = within(errors, 0.5), within(errors, 0.9)
        return ChipError(median, p90, limit, limit_key)


def within(errors: Floats, fraction: float) -> float:
    """The smallest error that this fraction of the trials are within."""
    known = np.where(np.isnan(errors), np.inf, errors)
    return float(np.quantile(known, fraction, method="inverted_cdf"))


def yield_interval(good: int, count: int) -> tuple[float, float]:
    """The Clopper-Pearson interval, whose coverage is never less than `CONFIDENCE`."""
    bad, tail = count - good, (1 - CONFIDENCE) / 2
    low = betaincinv(good, bad + 1, tail) if good else 0
    return float(low), float(betaincinv(good + 1, bad, 1 - tail) if bad else 1)


def trials_to_show(wanted_yield: float) -> int:
    """Enough that a design which loses two thirds as many chips will mostly be seen to reach it."""
    return round(LOSSES / (1 - wanted_yield))


def distribution(values: Floats) -> dict[str, float]:
    """The percentiles and moments of a figure, over the trials that converged."""
    values = values[~np.isnan(values)] if not np.isnan(values).all() else values
    found = np.percentile(values, list(PERCENTILES.values()), method="nearest").tolist()
    # A mode with no loss at all has a Q near the largest float.
    with np.errstate(over="ignore", invalid="ignore"):
        moments = {"mean": float(values.mean()), "deviation": float(values.std())}
    return dict(zip(PERCENTILES, found, strict=True)) | moments
