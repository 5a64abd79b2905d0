"""The frequency response of a nominal circuit, beside the ideal one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result
from hamvlsi.verification.metrics import FLOOR, state_groups
from hamvlsi.verification.verdict import Check, Judged

MAX_ERROR = 0.01  # of the peak, unless the user states a `trajectory_error`


@dataclass(frozen=True, eq=False, repr=False)
class FrequencyResponse(Result, Judged):
    """A response is a complex amplitude for a signal of 1, by frequency, state and drive."""

    circuit: Circuit
    frequencies: Floats  # angular, in the user's unit of time
    ideal: np.ndarray
    built: np.ndarray  # the circuit's
    files: tuple[str, ...] = ()  # the plot and the table, in the output folder

    @cached_property
    def errors(self) -> Floats:
        """The size of each difference, over that state's ideal peak.

        A state that the drive hardly moves is judged against a fraction of its group's peak.
        """
        peaks = np.abs(self.ideal).max(axis=0)
        for group in state_groups(self.circuit.network.system):
            peaks[group] = np.maximum(peaks[group], FLOOR * peaks[group].max(axis=0))
        return np.abs(self.built - self.ideal) / peaks

    @property
    def labels(self) -> list[str]:
        return self.circuit.network.system.labels

    @property
    def signals(self) -> list[str]:
        return [each.signal.name for each in self.circuit.network.system.drives]

    @property
    def checks(self) -> tuple[Check, ...]:
        limits, errors = self.circuit.network.limits, self.errors
        stated = "trajectory_error" in limits.model_fields_set
        row, state, drive = np.unravel_index(errors.argmax(), errors.shape)
        detail = (
            f"worst from {self.signals[drive]} to {self.labels[state]}, at "
            f"{self.frequencies[row]:.4g}"
        )
        limit = limits.trajectory_error if stated else MAX_ERROR
        return (Check("response_error", float(errors.max()), limit, detail),)

    @property
    def not_checked(self) -> tuple[str, ...]:
        design = self.circuit.design
        return (
            "device mismatch and noise",
            "large signals, the amplifiers' stability and power-up: `verify` checks those",
            f"other corners than {design.corner.name}",
            *([] if design.extracted else ["the wiring: --post-layout adds its capacitance"]),
            *self.circuit.network.limits.not_judged({"trajectory_error"}, "here"),
        )

    def to_json(self) -> dict[str, Any]:
        design, (plot, table) = self.circuit.design, self.files or (None, None)
        return {
            "name": self.circuit.network.name,
            "design_hash": design.hash,
            "corner": design.corner.name,
            "post_layout": design.extracted is not None,
            **self.verdict_json(),
            "response_error": self.checks[0].value,
            "seconds_per_unit": design.seconds_per_unit,
            "frequencies": self.frequencies.tolist(),
            "responses": [
                {
                    "signal": signal,
                    "state": label,
                    "error": float(self.errors[:, state, drive].max()),
                    "circuit": _polar(self.built[:, state, drive]),
                    "ideal": _polar(self.ideal[:, state, drive]),
                }
                for drive, signal in enumerate(self.signals)
                for state, label in enumerate(self.labels)
            ],
            "not_checked": list(self.not_checked),
            "plot": plot,
            "csv": table,
        }


def _polar(values: np.ndarray) -> dict[str, list[float]]:
    return {"magnitude": np.abs(values).tolist(), "degrees": np.angle(values, deg=True).tolist()}
