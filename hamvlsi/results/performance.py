"""The figures by which a chip is compared with other chips, and with a computer."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from hamvlsi.circuit.start_up import Phase, StartUpStep, start_up
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.montecarlo import MonteCarlo
from hamvlsi.variation.baseline import Baseline

SINE_DB, DB_A_BIT = 1.76, 6.02  # an ideal converter's SNR on a full-scale sine is 1.76 + 6.02 bits
MAX_WINDOWS = 10  # how far the usable duration is extrapolated


@dataclass(frozen=True, eq=False)
class Performance:
    """A build's performance. A figure is None if the stage that measures it was not run."""

    circuit: Circuit
    power_watts: float | None  # the mean over the nominal chip's run
    trials: MonteCarlo | None
    baseline: Baseline | None

    @property
    def snr_db(self) -> float | None:
        """The motion's RMS over that of the error which device noise alone gives it."""
        return _decibels(self.trials.noise_error) if self.trials else None

    @property
    def effective_bits(self) -> float | None:
        """Those of an ideal converter whose error, beside its signal, is the chip error."""
        decibels = _decibels(self.trials.chip_error.p90) if self.trials else None
        return None if decibels is None else max(0.0, (decibels - SINE_DB) / DB_A_BIT)

    @property
    def usable_duration(self) -> float | None:
        """In the user's unit: how long nine chips in ten were shown to stay within the limit."""
        ideal, error = self.circuit.ideal, self.trials and self.trials.chip_error
        if not error or not error.p90 <= error.limit:
            return None
        return ideal.judged_until if ideal.judged_on_trajectory else ideal.duration

    @property
    def estimated_duration(self) -> float | None:
        """When the limit would be reached, if the error grew in proportion to time.

        In a free linear motion none grows faster: an error in a mode's frequency or loss grows so,
        noise grows as the root of time, and offset and distortion do not grow.
        """
        system, usable = self.circuit.network.system, self.usable_duration
        if not (self.trials and usable and system.linear) or system.forced:
            return None
        error = self.trials.chip_error
        return usable * error.limit / max(error.p90, error.limit / MAX_WINDOWS)

    @cached_property
    def steps(self) -> list[StartUpStep]:
        return start_up(self.circuit.design, self.circuit.ideal)

    def seconds_in(self, phase: Phase) -> float:
        repeats = len(self.circuit.design.register) if phase == "shift" else 1
        return repeats * sum(step.seconds for step in self.steps if step.phase == phase)

    @property
    def run_seconds(self) -> float:
        """To load a start and run the window once."""
        return self.seconds_in("load") + self.seconds_in("run")

    @property
    def run_joules(self) -> float | None:
        """The chip is taken to draw as much while it is loaded as while it runs."""
        return self.power_watts and self.power_watts * self.run_seconds

    def to_json(self) -> dict[str, Any]:
        keys = "snr_db", "effective_bits", "usable_duration", "estimated_duration", "power_watts"
        computer = self.baseline and asdict(self.baseline) | {"joules": self.baseline.joules}
        figures = {key: getattr(self, key) for key in (*keys, "run_seconds", "run_joules")}
        return figures | {"computer": computer}


def _decibels(error: float) -> float | None:
    return -20 * math.log10(error) if 0 < error < math.inf else None
