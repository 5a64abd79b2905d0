"""The search for the sizing and the copies that give a wanted yield in the least area."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import pairwise

import numpy as np

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import MAX_COPIES
from hamvlsi.progress import LOG
from hamvlsi.variation.instances import roles_of
from hamvlsi.variation.statistics import LOSSES, trials_to_show, within, yield_interval
from hamvlsi.variation.trial_counts import max_trials
from hamvlsi.variation.trials import MonteCarloRun, worse_figures

SIZINGS = (0.0, 1.0, 4.0, 16.0, 64.0)  # the search steps up through these
STEPS_BEFORE_COPIES = 3  # where copies are needed anyway, larger sizings are a last resort
CALIBRATED_SIZINGS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0)
# A calibrated chip is enlarged again if that raised its yield, or cut its error to this fraction.
WORTH_THE_AREA = 0.9
BISECTIONS = 4
MIN_TRIALS, MAX_TRIALS = 2_000, 100_000


@dataclass(frozen=True)
class SizingPoint:
    """A sizing point is one chip that the search has tried, before layout."""

    sizing: float
    copies: int
    design_hash: str
    area_um2: float  # of a macro, or of the part of a tile that is used
    fits: bool  # whether it fits its target
    chip_error: float  # nine chips in ten are within this
    yield_: float
    interval: tuple[float, float]


def settings_text(sizing: float, copies: int) -> str:
    text = f"a sizing of {sizing:g}"
    return f"{text} in {copies} copies" if copies > 1 else text


def search_trials(network: Network) -> int:
    """How many trials the search needs to show the network's `min_yield`."""
    wanted = network.limits.min_yield
    most = min(MAX_TRIALS, max_trials(network))
    if (trials := max(MIN_TRIALS, trials_to_show(wanted))) > most:
        raise InputError(
            f"A yield of {wanted} takes too many trials to show. The most is {1 - LOSSES / most:g}."
        )
    return trials


class SizingSearch:
    """A sizing search tries each chip once: sizes come in whole fingers, so many sizings give one.

    `lot_for` sizes the chip for a sizing and a number of copies. `area_of` gives the area of a chip
    in um^2, and whether it fits its target.
    """

    def __init__(
        self,
        lot_for: Callable[[float, int], MonteCarloRun],
        area_of: Callable[[Hardware], tuple[float, bool]],
        wanted: float,
        trials: int,
        seed: int,
    ) -> None:
        self.lot_for, self.area_of = lot_for, area_of
        self.wanted, self.trials, self.seed = wanted, trials, seed
        self.monte_carlo_runs: dict[str, MonteCarloRun] = {}
        self._points: dict[str, SizingPoint] = {}
        self._outcome = cache(self._try)

    @property
    def points(self) -> list[SizingPoint]:
        return sorted(self._points.values(), key=lambda point: (point.copies, point.sizing))

    @property
    def candidates(self) -> list[SizingPoint]:
        """The points that reach the yield, smallest first, or else the one that comes nearest."""
        fitting = [point for point in self.points if point.fits] or self.points
        reaching = sorted(filter(self.reaches, fitting), key=lambda p: (p.area_um2, -p.yield_))
        return reaching or [max(fitting, key=lambda p: (p.yield_, -p.area_um2))]

    def reaches(self, point: SizingPoint) -> bool:
        return point.interval[0] >= self.wanted

    def explore(self) -> float:
        """Tries sizings and copies. Returns the yield that the most of both would give."""
        if self.monte_carlo_runs[self.point(SIZINGS[0]).design_hash].fast.calibration_runs:
            return self.enlarge()
        self.climb()
        ceiling = self.good(self.points[0], MAX_COPIES, endless=True) / self.trials
        self.multiply()
        for sizing in SIZINGS[STEPS_BEFORE_COPIES:]:
            if ceiling > self.wanted and all(p.fits and not self.reaches(p) for p in self.points):
                self.point(sizing)
                self.multiply()
        return ceiling

    def enlarge(self) -> float:
        """Raises a calibrated chip's sizing while that helps. Returns the best yield that it found.

        The bench's noise and the trims' steps do not shrink with area, so nothing is predicted.
        """
        for low, high in pairwise(CALIBRATED_SIZINGS):
            smaller, larger = self.point(low), self.point(high)
            if self._ends(larger):
                self._bisect(low, high)
                if larger.fits:
                    self.point(2 * high)  # to fall back on
                break
            idle = larger.chip_error > WORTH_THE_AREA * smaller.chip_error and larger != smaller
            if idle and larger.yield_ <= smaller.interval[1]:
                break
        return max(point.yield_ for point in self.points)

    def climb(self) -> None:
        """Raise the sizing until the yield is reached or the tile is full, and then bisect."""
        first = self.point(SIZINGS[0])
        perfect = self.good(first, endless=True)
        hopeless = yield_interval(perfect, self.trials)[1] < self.wanted
        low = SIZINGS[0]
        for high in SIZINGS[1 : STEPS_BEFORE_COPIES if hopeless else None]:
            if self._ends(self.point(high)):
                self._bisect(low, high)
                break
            low = high

    def multiply(self) -> None:
        """Tries the sizing whose copies would reach the yield in the least area, if that is less.

        Copies divide every variance by their number, so one chip's engine predicts them all.
        """
        least_um2 = min((p.area_um2 for p in self.points if self.reaches(p)), default=math.inf)
        chosen = None
        for point in self.points:
            if point.copies > 1 or not point.fits or self.reaches(point):
                continue
            counts = [k for k in range(2, MAX_COPIES + 1) if k * point.area_um2 < least_um2]
            enough = bisect_left(counts, True, key=partial(self._would_reach, point))
            if enough < len(counts):
                least_um2, chosen = counts[enough] * point.area_um2, (point.sizing, counts[enough])
        if chosen:
            sizing, copies = chosen
            for each in range(copies, min(copies + 2, MAX_COPIES + 1)):  # and one to fall back on
                if not self.point(sizing, each).fits:
                    break

    def point(self, sizing: float, copies: int = 1) -> SizingPoint:
        monte_carlo = self.lot_for(sizing, copies)
        name = monte_carlo.design.hash
        if name not in self._points:
            LOG.info("Trying %s", settings_text(sizing, copies))
            self.monte_carlo_runs[name] = monte_carlo
            error, good = self._outcome(name, 1, False)
            self._points[name] = SizingPoint(
                sizing,
                copies,
                name,
                *self.area_of(monte_carlo.design.hardware),
                chip_error=error,
                yield_=good / self.trials,
                interval=yield_interval(good, self.trials),
            )
        return self._points[name]

    def good(self, point: SizingPoint, copies: int = 1, endless: bool = False) -> int:
        """How many of the trials would pass: with so many copies, or with an endless sizing."""
        return self._outcome(point.design_hash, copies, endless)[1]

    def _bisect(self, low: float, high: float) -> None:
        for _ in range(0 if self._ends(self.point(low)) else BISECTIONS):
            middle = float(f"{((math.sqrt(low) + math.sqrt(high)) / 2) ** 2:.2g}")
            low, high = (low, middle) if self._ends(self.point(middle)) else (middle, high)

    def _try(self, design_hash: str, copies: int, endless: bool) -> tuple[float, int]:
        """The error that nine chips in ten are within, and the number of good chips."""
        monte_carlo = self.monte_carlo_runs[design_hash]
        enlarges, spread = monte_carlo.design.hardware.sizing_enlarges, 1 / math.sqrt(copies)
        varied = np.array([not (endless and enlarges(r)) for r in roles_of(monte_carlo.instances)])
        by_start = (
            each.figures(self.seed, range(self.trials), spread * varied, spread)
            for each in monte_carlo.from_each_start
        )
        figures = reduce(worse_figures, by_start)
        good = monte_carlo.judge.scores(figures) <= 1
        return within(figures["chip_error"], 0.9), int(good.sum())

    def _would_reach(self, point: SizingPoint, copies: int) -> bool:
        return yield_interval(self.good(point, copies), self.trials)[0] >= self.wanted

    def _ends(self, point: SizingPoint) -> bool:
        return self.reaches(point) or not point.fits
