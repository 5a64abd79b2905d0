"""What the bench kit measured of one chip."""

from dataclasses import dataclass, field
from typing import Any

from hamvlsi.kit.runs import MeasuredMotion
from hamvlsi.kit.saved import SavedCalibration
from hamvlsi.models.system import Floats
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result
from hamvlsi.storage import plain
from hamvlsi.verification.verdict import Check, Judged, worst_of

REHEARSED = (
    "any real chip: this one is simulated, at a steady temperature and without its distortion",
    "the yield, which `montecarlo` judges",
)


@dataclass(frozen=True, eq=False, repr=False)
class BenchResult(Result, Judged):
    """A bench result holds one chip's motion from each start, and judges its chip error."""

    circuit: Circuit
    calibration: SavedCalibration
    motions: tuple[MeasuredMotion, ...]
    files: dict[str, str] = field(default_factory=dict)

    @property
    def times(self) -> Floats:
        return self.motions[0].times

    @property
    def states(self) -> Floats:
        """From the first start, by time and state."""
        return self.motions[0].circuit

    @property
    def checks(self) -> tuple[Check, ...]:
        return worst_of(Check("chip_error", x.chip_error, x.limit) for x in self.motions)

    @property
    def not_checked(self) -> tuple[str, ...]:
        limits = self.circuit.ideal.limits
        return (
            *(REHEARSED if self.calibration.simulated else ()),
            "a mode that these starts do not excite",
            *self.circuit.not_checked,
            *limits.not_judged(set(limits.bounds_on_chips(True)), "on the bench"),
        )

    def to_json(self) -> dict[str, Any]:
        design, calibration = self.circuit.design, self.calibration
        starts = [
            {"chip_error": each.chip_error, "time_scale_error": each.time_scale_error}
            for each in self.motions
        ]
        return plain(
            {
                "name": self.circuit.network.name,
                "design_hash": design.hash,
                "simulated": calibration.simulated and calibration.simulated.model_dump(),
                **self.verdict_json(),
                **max(starts, key=lambda each: each["chip_error"]),
                "starts": starts,
                "seconds_per_unit": design.seconds_per_unit,
                "calibration_runs": calibration.runs,
                "droop_volts_a_second": calibration.droop_volts_a_second,
                "register": design.register,
                "files": self.files,
                "not_checked": self.not_checked,
            }
        )
