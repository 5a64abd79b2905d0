"""This module holds the result of one corner of a PVT sweep."""

from dataclasses import dataclass
from typing import Any

from hamvlsi.pdk.process import Corner
from hamvlsi.verification.verdict import Check, Judged


@dataclass(frozen=True)
class CornerRun(Judged):
    """A corner run is the summary of the verdict in one corner."""

    corner: Corner
    checks: tuple[Check, ...]
    time_scale_error: float | None  # from the typical corner's design; None if the run stopped
    seconds_per_unit: float  # as characterised, like the next
    volts_per_unit: dict[str, float]  # of each probe
    frequency_error: float | None  # of the worst mode, by this corner's time scale
    min_q: float | None
    power_watts: float | None
    # The volts that a unit of a state takes at the "output" and at any "load" pins.
    gains: dict[str, float]

    def figure(self, name: str) -> float | None:
        return next((check.value for check in self.checks if check.name == name), None)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "corner": self.corner.name,
            **self.verdict_json(),
            "trajectory_error": self.figure("trajectory_error"),
            "energy_drift": self.figure("energy_drift"),
        }
