"""The least area that gives a wanted yield."""

from dataclasses import asdict, dataclass
from typing import Any

from hamvlsi.models.network import Network
from hamvlsi.models.settings import MAX_COPIES
from hamvlsi.results.montecarlo import MonteCarlo
from hamvlsi.results.result import Result
from hamvlsi.storage import plain
from hamvlsi.variation.advice import BY_AREA
from hamvlsi.variation.sizing_search import SizingPoint


@dataclass(frozen=True, eq=False, repr=False)
class Sizing(Result):
    """A sizing is the curve of yield against area, with its best point confirmed post-layout."""

    wanted: float
    points: tuple[SizingPoint, ...]  # by copies, and then by sizing
    # The yield with the most copies, and no mismatch in what `sizing` enlarges. For a calibrated
    # chip it is the best that was found.
    ceiling: float
    best: SizingPoint  # the least area that was confirmed or, if none was, the most yield that fits
    confirmation: MonteCarlo  # of `best`, on chips that the search did not see
    plot: str | None = None  # its name in the output folder

    @property
    def network(self) -> Network:
        """The network, with the best sizing and copies in its `[chip]`."""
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
        calibrated = self.confirmation.calibration_runs > 0
        if self.ceiling < self.wanted and not calibrated:
            return (
                f"even {MAX_COPIES} copies of an endless sizing would give only {self.ceiling:.1%}"
            )
        if not all(point.fits for point in self.points):
            return "a chip that large does not fit the tile"
        if calibrated:
            return f"no sizing of up to {self.points[-1].sizing:g} shows it with 95% confidence"
        return f"no chip of up to {MAX_COPIES} copies shows it with 95% confidence"

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try instead of more area."""
        return tuple(line for line in self.confirmation.advice if not line.startswith(BY_AREA))

    def to_json(self) -> dict[str, Any]:
        def row(point: SizingPoint) -> dict[str, Any]:
            return {key.rstrip("_"): value for key, value in asdict(point).items()}

        circuit = self.confirmation.circuit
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
                **circuit.target.to_json(circuit.design.hardware),
                "yield": self.confirmation.yield_,
                "yield_interval": self.confirmation.interval,
                "ceiling": self.ceiling,
                "curve": [row(point) for point in self.points],
                "montecarlo": self.confirmation.to_json(),
                "plot": self.plot,
            }
        )
