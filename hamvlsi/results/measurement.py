"""The verdict on a real chip."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result
from hamvlsi.storage import plain
from hamvlsi.variation.capture_checks import (
    FASTEST_WAFER,
    SLOWEST_WAFER,
    WHOLE_RUN,
    frequency_spreads,
)
from hamvlsi.variation.captures import Capture
from hamvlsi.variation.fitting import Fit
from hamvlsi.variation.judge import Figures, Judge
from hamvlsi.verification.verdict import Check, Judged

MIN_CONFIDENCE = (
    0.975  # this fraction of the estimates that the captures allow must also meet a limit
)
MAX_MISFIT = 0.05
NOT_CHECKED = "the chip error: captures are judged on their modes, or on where they end"


@dataclass(frozen=True, eq=False, repr=False)
class Measurement(Result, Judged):
    """A measurement judges a real chip from its captures, as a Monte Carlo trial is judged."""

    circuit: Circuit
    judge: Judge
    captures: tuple[Capture, ...]
    figures: Figures  # the best estimate, and then others that the captures allow as well
    fit: Fit | None  # None unless the network oscillates
    time_scale: float  # over the designed one: the process shift that all its rates have in common
    plot: str | None = None

    @property
    def checks(self) -> tuple[Check, ...]:
        """Each figure over its limit, and that again at the far end of its uncertainty."""
        figures = self.figures
        if self.fit:
            figures = figures | {"frequency_error": frequency_spreads(figures)}
        ratios = self.judge.ratios(figures)
        checks = [Check(name, float(each[0]), 1, "over its limit") for name, each in ratios.items()]
        unsure = [name for name, x in ratios.items() if x[0] <= 1 < np.quantile(x, MIN_CONFIDENCE)]
        advice = f"{', '.join(unsure)}: capture for longer, more states, or other starts"
        checks.append(Check("unresolved", len(unsure), 0, advice if unsure else ""))
        if self.fit:
            what = "of the motion is neither linear nor white noise"
            checks.append(Check("misfit", self.fit.misfit, MAX_MISFIT, what))
            max_shift = (SLOWEST_WAFER if self.time_scale > 1 else FASTEST_WAFER) - 1
            shift = (self.time_scale - 1) / max_shift
            checks.append(Check("wafer_speed", shift, 1, "over the most that a wafer has"))
        return tuple(checks)

    @property
    def not_checked(self) -> tuple[str, ...]:
        omissions, judged = [NOT_CHECKED], self.judge.judged_limits
        if "chip_error" in self.figures:
            omissions = []
        elif self.fit:
            judged = {"frequency_error", "min_q", "offset"}
            if self.circuit.design.state_map:
                omissions = [f"the chip error, which needs {WHOLE_RUN}"]
        if len(self.modes) == 1:
            omissions.append("the frequency: with one mode, its error looks like the wafer's speed")
        return *omissions, *self.judge.limits.not_judged(judged, "on a measured chip")

    @property
    def modes(self) -> list[dict[str, float]]:
        """Each mode, with standard errors. The 95% interval of its Q may be open at the top."""
        if self.judge.modes is None:
            return []
        modes, ideal = [], self.judge.modes.frequencies * self.judge.seconds_per_unit
        columns = (self.figures[name].T for name in ("frequency_errors", "qualities", "growths"))
        for k, (errors, qualities, growths) in enumerate(zip(*columns, strict=True)):
            losses = np.quantile(
                np.sign(growths) / qualities.clip(1e-3), [1 - MIN_CONFIDENCE, MIN_CONFIDENCE]
            )
            max_q = np.inf if losses.prod() <= 0 else 1 / np.abs(losses).min()
            modes.append(
                {
                    "index": self.circuit.ideal.reduction.zero_modes + k,
                    "ideal_frequency": ideal[k],
                    "frequency": ideal[k] * (1 + errors[0]),
                    "frequency_uncertainty": ideal[k] * errors.std(),
                    "frequency_error": errors[0],
                    "q": qualities[0],
                    "q_interval": (1 / np.abs(losses).max(), max_q),
                    "growth": growths[0],
                    "growth_uncertainty": growths.std(),
                }
            )
        return modes

    def to_json(self) -> dict[str, Any]:
        design, figures, modes = self.circuit.design, self.figures, self.modes
        single = {name: each for name, each in figures.items() if each.ndim == 1}
        uncertainties = {name: each.std() for name, each in single.items() if name != "min_q"}
        for name in single.keys() & {"symplectic_defect", "weight_error"}:
            # Noise adds to a norm in quadrature, so this is what noise alone would show.
            uncertainties[name] = np.sqrt(abs(np.mean(single[name] ** 2) - single[name][0] ** 2))
        result = {
            "name": self.circuit.network.name,
            "design_hash": design.hash,
            "corner": design.corner.name,
            "seconds_per_unit": design.seconds_per_unit,
            "captures": len(self.captures),
            "starts": len({each.start for each in self.captures}),
            **self.verdict_json(),
            **{name: each[0] for name, each in single.items()},
            "uncertainties": uncertainties,
            "modes": modes,
            "time_scale_error": self.time_scale - 1,
            "not_checked": self.not_checked,
            "plot": self.plot,
        }
        if self.fit is None:
            system = self.circuit.network.system
            finals = system.by_group(figures["final_state"][0]).values()
            return plain(result | {"final_state": dict(zip(system.names, finals, strict=True))})
        offsets = dict(zip(design.system.labels, figures["offsets"][0], strict=True))
        return plain(
            result | {"frequency_spread": frequency_spreads(figures)[0], "offsets": offsets}
        )
