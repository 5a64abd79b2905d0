"""The least area that gives a wanted yield."""

import math
from bisect import bisect_left
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.sizing import enlarges
from hamvlsi.errors import InputError
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import MonteCarlo, lot_of, montecarlo_circuit, most_trials
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.flow.result import Result
from hamvlsi.flow.verify import require_verifiable
from hamvlsi.models.keys import as_table
from hamvlsi.models.network import Network
from hamvlsi.models.settings import MOST_COPIES, Limits
from hamvlsi.progress import LOG
from hamvlsi.report.size import draw_curve, settings_text
from hamvlsi.storage import plain
from hamvlsi.variation.advice import AT_REST, BY_AREA
from hamvlsi.variation.sites import roles_of
from hamvlsi.variation.statistics import LOSSES, trials_to_show, within, yield_interval
from hamvlsi.variation.trials import Lot

LADDER = (0.0, 1.0, 4.0, 16.0, 64.0)
SHORT_CLIMB = 3  # rungs, where copies are needed anyway. The rest are then a last resort
BISECTIONS = 4
LEAST_TRIALS, MOST_TRIALS = 2_000, 100_000


@dataclass(frozen=True)
class Point:
    sizing: float
    copies: int
    design_hash: str
    area_um2: float  # of a macro, or of the part of a tile that is used
    fits: bool  # its target
    chip_error: float  # that nine chips in ten are within
    yield_: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Sizing(Result):
    wanted: float
    points: tuple[Point, ...]  # by copies, and then by sizing
    ceiling: float  # the yield with the most copies, and all that the sizing enlarges perfect
    best: Point  # the least area that was confirmed or, if none was, the most yield that fits
    confirmation: MonteCarlo  # of `best`, on chips that the search did not see
    plot: str | None = None  # its name in the output folder

    @property
    def network(self) -> Network:
        """With the best sizing and copies in its `[chip]`."""
        return self.confirmation.circuit.network

    @property
    def passed(self) -> bool:
        return self.best.fits and self.confirmation.passed

    @property
    def obstacle(self) -> str | None:
        """Why the yield cannot be had."""
        if self.passed:
            return None
        if "agreement" in self.confirmation.failures:
            return "the fast engine and ngspice disagree, so no yield is known"
        if self.ceiling < self.wanted:
            return (
                f"even {MOST_COPIES} copies of an endless sizing would give only {self.ceiling:.1%}"
            )
        if not all(point.fits for point in self.points):
            return "a chip that large does not fit the tile"
        return f"no chip of up to {MOST_COPIES} copies shows it with 95% confidence"

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try instead of more area."""
        return tuple(line for line in self.confirmation.advice if not line.startswith(BY_AREA))

    def to_json(self) -> dict[str, Any]:
        def row(point: Point) -> dict[str, Any]:
            return {key.rstrip("_"): value for key, value in asdict(point).items()}

        return plain(
            {
                "name": self.network.name,
                "chip_error": asdict(self.confirmation.chip_error),
                "passed": self.passed,
                "obstacle": self.obstacle,
                "advice": self.advice,
                "wanted_yield": self.wanted,
                "sizing": self.best.sizing,
                "copies": self.best.copies,
                "design_hash": self.best.design_hash,
                "area_um2": self.best.area_um2,
                "yield": self.confirmation.yield_,
                "yield_interval": self.confirmation.interval,
                "ceiling": self.ceiling,
                "curve": [row(point) for point in self.points],
                "montecarlo": self.confirmation.to_json(),
                "plot": self.plot,
            }
        )


def size(
    network: Network,
    out: Path | str | None = None,
    *,
    min_yield: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
) -> Sizing:
    """Find the `sizing` and `copies` of least area that yield `min_yield`, with 95% confidence.

    The default is the network's own limit. With `out`, draw the curve there.
    """
    if min_yield is not None:
        stated = {"min_yield": as_table(Limits, {"min_yield": min_yield}).min_yield}
        network = replace(network, limits=network.limits.model_copy(update=stated))
    wanted = network.limits.min_yield
    most = min(MOST_TRIALS, most_trials(network))
    if (trials := max(LEAST_TRIALS, trials_to_show(wanted))) > most:
        raise InputError(
            f"A yield of {wanted} takes too many trials to show. The most is {1 - LOSSES / most:g}."
        )
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
    require_verifiable(network)
    plot = None if out is None else network.output(Path(out), f"{network.identifier}_size.png")
    if plot:
        plot.unlink(missing_ok=True)  # an old curve must not outlive a run that breaks off

    search = _Search(network, wanted, trials, seed)
    ceiling = search.explore()
    fitting = [point for point in search.points if point.fits] or search.points
    reaching = sorted(filter(search.reaches, fitting), key=lambda p: (p.area_um2, -p.yield_))
    candidates = reaching or [max(fitting, key=lambda p: (p.yield_, -p.area_um2))]
    confirm = partial(montecarlo_circuit, trials=trials, seed=seed + 1, scheduler=scheduler)
    for best in candidates:
        LOG.info("Confirming %s", settings_text(best.sizing, best.copies))
        circuit, _ = search.lots[best.design_hash]
        if best.fits:
            circuit = post_layout(circuit)
        if best is candidates[-1] or confirm(circuit, cross_checks=0).passed:
            break
    found = confirm(circuit)  # the cross-check is slow, so only the chosen chip gets it
    result = Sizing(wanted, tuple(search.points), ceiling, best, found, plot.name if plot else None)
    if plot:
        draw_curve(plot, result.to_json())
    return result


class _Search:
    """Sizes come in whole fingers, so many sizings give one chip. Each chip is tried once."""

    def __init__(self, network: Network, wanted: float, trials: int, seed: int) -> None:
        self.network, self.wanted, self.trials, self.seed = network, wanted, trials, seed
        self.lots: dict[str, tuple[Circuit, Lot]] = {}
        self._points: dict[str, Point] = {}
        self._outcome = cache(self._try)

    @property
    def points(self) -> list[Point]:
        return sorted(self._points.values(), key=lambda point: (point.copies, point.sizing))

    def reaches(self, point: Point) -> bool:
        return point.interval[0] >= self.wanted

    def explore(self) -> float:
        """Tries sizings and copies. Returns the yield that the most of both would give."""
        self.climb()
        ceiling = self.good(self.points[0], MOST_COPIES, endless=True) / self.trials
        self.multiply()
        for sizing in LADDER[SHORT_CLIMB:]:
            if ceiling > self.wanted and all(p.fits and not self.reaches(p) for p in self.points):
                self.point(sizing)
                self.multiply()
        return ceiling

    def climb(self) -> None:
        """Up the ladder until the yield is reached or the tile is full, then back by halves."""
        first = self.point(LADDER[0])
        perfect = self.good(first, endless=True)
        hopeless = yield_interval(perfect, self.trials)[1] < self.wanted
        low = LADDER[0]
        for high in LADDER[1 : SHORT_CLIMB if hopeless else None]:
            if self._ends(self.point(high)):
                for _ in range(BISECTIONS * (not self._ends(first))):
                    middle = float(f"{((math.sqrt(low) + math.sqrt(high)) / 2) ** 2:.2g}")
                    low, high = (low, middle) if self._ends(self.point(middle)) else (middle, high)
                break
            low = high

    def multiply(self) -> None:
        """Tries the sizing whose copies would reach the yield in the least area, if that is less.

        Copies divide every variance by their number, so one chip's engine foretells them all.
        """
        least_um2 = min((p.area_um2 for p in self.points if self.reaches(p)), default=math.inf)
        chosen = None
        for point in self.points:
            if point.copies > 1 or not point.fits or self.reaches(point):
                continue
            counts = [k for k in range(2, MOST_COPIES + 1) if k * point.area_um2 < least_um2]
            enough = bisect_left(counts, True, key=partial(self._would_reach, point))
            if enough < len(counts):
                least_um2, chosen = counts[enough] * point.area_um2, (point.sizing, counts[enough])
        if chosen:
            sizing, copies = chosen
            for each in range(copies, min(copies + 2, MOST_COPIES + 1)):  # and one to fall back on
                if not self.point(sizing, each).fits:
                    break

    def point(self, sizing: float, copies: int = 1) -> Point:
        chip = self.network.chip.model_copy(update={"sizing": sizing, "copies": copies})
        circuit = netlist(replace(self.network, chip=chip))
        name = circuit.design.hash
        if name not in self._points:
            if circuit.ideal.still and lot_of(circuit).judge.conserved:
                raise InputError(AT_REST)
            LOG.info("Trying %s", settings_text(sizing, copies))
            self.lots[name] = circuit, lot_of(circuit)
            error, good = self._outcome(name, 1, False)
            self._points[name] = Point(
                sizing,
                copies,
                name,
                *_area(circuit.design),
                chip_error=error,
                yield_=good / self.trials,
                interval=yield_interval(good, self.trials),
            )
        return self._points[name]

    def good(self, point: Point, copies: int = 1, endless: bool = False) -> int:
        """How many of the trials would pass: with so many copies, or with an endless sizing."""
        return self._outcome(point.design_hash, copies, endless)[1]

    def _try(self, design_hash: str, copies: int, endless: bool) -> tuple[float, int]:
        """The error that nine chips in ten are within, and the number of good chips."""
        _, lot = self.lots[design_hash]
        activations, spread = bool(lot.design.activations), 1 / math.sqrt(copies)
        varied = np.array([not (endless and enlarges(r, activations)) for r in roles_of(lot.sites)])
        figures = lot.figures(self.seed, range(self.trials), spread * varied, spread)
        return within(figures["chip_error"], 0.9), int((lot.judge.scores(figures) <= 1).sum())

    def _would_reach(self, point: Point, copies: int) -> bool:
        return yield_interval(self.good(point, copies), self.trials)[0] >= self.wanted

    def _ends(self, point: Point) -> bool:
        return self.reaches(point) or not point.fits


def _area(design: Design) -> tuple[float, bool]:
    """In um^2, and whether it fits."""
    from hamvlsi.drawing.chip import draw_chip
    from hamvlsi.drawing.floorplan import facing_neurons
    from hamvlsi.drawing.tile import spare_nm
    from hamvlsi.pdk import tinytapeout as tile

    facing = facing_neurons(design)
    if design.addressed:
        spare = spare_nm(design.top, facing, design.pins)
        return tile.WIDTH_NM * (tile.HEIGHT_NM - spare) / 1e6, spare >= 0
    chip = draw_chip(design.top, facing)
    return chip.width_nm * chip.height_nm / 1e6, True
