"""The chip error and the yield of the chips that a fab would make of a design."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result
from hamvlsi.storage import plain
from hamvlsi.variation.advice import remedies
from hamvlsi.variation.agreement import Agreement
from hamvlsi.variation.causes import Cause
from hamvlsi.variation.judge import Judge
from hamvlsi.variation.statistics import (
    CONFIDENCE,
    ChipError,
    distribution,
    trials_to_show,
    yield_interval,
)
from hamvlsi.variation.trials import Trials
from hamvlsi.verification.verdict import Check, Judged

REPLAY_KEYS = (
    "probes",
    "captures",
    "start_seconds",
    "seconds_per_unit",
    "state_map",
    "register",
    "inputs",
)
NOT_CHECKED = (
    "gradients across the die",
    "noise above 250 kHz, which the bench must filter out",
)


@dataclass(frozen=True, eq=False, repr=False)
class MonteCarlo(Result, Judged):
    """A Monte Carlo run judges many chips of one design, each with its own mismatch and noise."""

    circuit: Circuit  # with the netlist extracted from its layout
    judge: Judge
    engine: str
    seed: int
    trials: Trials
    agreement: tuple[Agreement, ...]  # the worst trial first
    causes: tuple[Cause, ...]
    nominal_trajectory_error: float  # the fast engine finds this and the next
    noise_error: float  # the trajectory error from device noise alone
    sha256: dict[str, str]  # of the netlist that was simulated, by file
    # If one chip was replayed, the verdict is on that, and this has its testbench and its probes.
    replay: Circuit | None = None
    calibration_runs: int = 0  # that each chip took
    files: tuple[str, ...] = ()  # in the output folder

    @property
    def replayed(self) -> bool:
        return self.replay is not None

    @property
    def chip_error(self) -> ChipError:
        judge = self.judge
        errors = self.trials.figures["chip_error"]
        return ChipError.of(errors, judge.chip_error_limit, judge.chip_error_key)

    @property
    def headline(self) -> str:
        """The chip error beside its limit, in a sentence or two."""
        error = self.chip_error
        what = "its trajectory" if self.judge.on_trajectory else "its final state"
        limit = f"The limit is {_percent(error.limit)} (`{error.limit_key}`)."
        if error.limit >= 1:
            limit += " Limits are fractions, so this one lets through a chip that is wholly wrong."
        if self.calibration_runs:
            what += ", after calibration"
        if self.circuit.extracted is None:
            what += ", before layout"
        if self.judge.on_trajectory and self.judge.at_rest:
            return "Chip error: unknown, since the network starts at rest and does not move."
        if self.count == 1:
            return f"Chip error: {_percent(error.median)} for this chip, in {what}. {limit}"
        return (
            f"Chip error: {_percent(error.p90)} for nine fabricated chips in ten, and "
            f"{_percent(error.median)} for the median one, in {what}. {limit}"
        )

    @property
    def count(self) -> int:
        return len(self.trials.numbers)

    @cached_property
    def scores(self) -> Floats:
        """Each trial's worst figure over its limit: NaN if it did not converge."""
        return self.judge.scores(self.trials.figures)

    @property
    def good(self) -> int:
        return int((self.scores <= 1).sum())

    @property
    def yield_(self) -> float:
        return self.good / self.count

    @property
    def interval(self) -> tuple[float, float]:
        return yield_interval(self.good, self.count)

    @property
    def lost(self) -> dict[str, int]:
        """How many chips miss each check. One may miss several."""
        ratios = self.judge.ratios(self.trials.figures).items()
        lost = {check: int((each > 1).sum()) for check, each in ratios}
        return lost | {"unconverged": len(self.trials.unconverged)}

    @property
    def recall(self) -> float | None:
        """The fraction of the chips that end with the ideal signs, if the network has an end."""
        found = self.trials.figures.get("recall")
        return None if found is None else float(np.nan_to_num(found).mean())

    @property
    def worst_trial(self) -> int:
        return self.trials.numbers[int(self.scores.argmax())]

    @property
    def yield_judged(self) -> bool:
        """False if the trials are too few to show that the default yield is met, or is missed."""
        limits, (low, high) = self.judge.limits, self.interval
        too_few = self.count < trials_to_show(limits.min_yield) and low < limits.min_yield <= high
        return self.replayed or "min_yield" in limits.model_fields_set or not too_few

    @property
    def checks(self) -> tuple[Check, ...]:
        """The engines agree, and the whole interval of the yield reaches `min_yield`."""
        poor = [f"trial {each.trial}" for each in self.agreement if not each.passed]
        checks = [Check("agreement", len(poor), 0, ", ".join(poor))] if self.agreement else []
        if self.yield_judged:
            wanted = self.judge.limits.min_yield
            low, high = (self.yield_, self.yield_) if self.replayed else self.interval
            advice = "more trials may show that it is met" if low < wanted <= high else ""
            checks.append(Check("yield_loss", 1 - low, 1 - wanted, advice))
        return tuple(checks)

    @property
    def passed(self) -> bool:
        """A yield that was not judged is no pass, though it is no failure either."""
        return self.yield_judged and not self.failures

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try, if the yield is missed."""
        if "yield_loss" not in self.failures or self.replayed:
            return ()
        wanted = self.judge.limits.min_yield
        if self.yield_ >= wanted and self.count < trials_to_show(wanted):
            return (f"Run {trials_to_show(wanted):,} trials or more.",)
        ideal, scaling = self.circuit.ideal, self.circuit.design.scaling
        swing = float(np.abs((ideal.start - scaling.centre) / scaling.range).max())
        network, calibrated = self.circuit.network, self.calibration_runs > 0
        return tuple(remedies(self.judge, self.trials.figures, swing, network, calibrated))

    @property
    def not_checked(self) -> tuple[str, ...]:
        design, limits = self.circuit.design, self.judge.limits
        omissions = [f"mismatch and noise in other corners than {design.corner.name}", *NOT_CHECKED]
        omissions += [*design.corner.process.models.assumptions, *self.circuit.not_checked]
        omissions += limits.not_judged({"min_yield", *self.judge.judged_limits}, "on each chip")
        if not self.yield_judged:
            needed = trials_to_show(limits.min_yield)
            omissions.insert(0, f"the yield: that takes about {needed:,} trials")
        if self.calibration_runs:
            omissions.append("a change of temperature or supply after the calibration")
            if self.engine == "fast":
                omissions.append(
                    "how mismatch changes the distortion, but in the trials that ngspice repeats"
                )
        elif design.hardware.periphery.addressed:
            omissions.append("the output buffer's noise and distortion: only its offset counts")
        else:
            omissions.append(
                "output buffers: a macro has none, and is read at the neurons' own outputs"
            )
        if design.system.exponentials:
            omissions.append("mismatch in the readouts: the neurons' own outputs are judged")
        if self.engine == "fast" and self.judge.modes and not self.calibration_runs:
            omissions.append(
                "a Q beyond 5,000: in the fast engine, mismatch does not change the phase lags"
            )
        if self.engine == "fast" and not self.agreement:
            omissions.append("the fast engine against ngspice: the cross-check was turned off")
        return tuple(omissions)

    @property
    def modes(self) -> list[dict[str, Any]]:
        """Each mode's spread. `growing` is the fraction of chips where it grows beyond `min_q`."""
        figures, judge = self.trials.figures, self.judge
        if judge.modes is None:
            return []
        growing = (figures["growths"] > 0) & (figures["qualities"] < judge.limits.min_q)
        return [
            {
                "index": self.circuit.ideal.reduction.zero_modes + k,
                "frequency": frequency * judge.seconds_per_unit,
                "frequency_error": distribution(figures["frequency_errors"][:, k]),
                "q": distribution(figures["qualities"][:, k]),
                "growing": growing[:, k].mean(),
            }
            for k, frequency in enumerate(judge.modes.frequencies)
        ]

    def to_json(self) -> dict[str, Any]:
        figures, design, limits = self.trials.figures, self.circuit.design, self.judge.limits
        system, modes = self.circuit.network.system, self.modes
        finals = zip(system.labels_of(system.names), figures["final_state"].T, strict=True)
        offsets = zip(design.system.labels, figures.get("offsets", np.zeros(0)).T, strict=False)
        result = {
            "name": self.circuit.network.name,
            "chip_error": asdict(self.chip_error),
            "design_hash": design.hash,
            "corner": design.corner.name,
            "engine": self.engine,
            "trials": self.count,
            "seed": self.seed,
            "yield": self.yield_,
            "yield_interval": self.interval,
            "confidence": CONFIDENCE,
            **self.verdict_json(),
            "yield_judged": self.yield_judged,
            "advice": self.advice,
            "limits": limits.model_dump(include={"frequency_error", "min_q", "offset", "min_yield"})
            | {"chip_error": self.chip_error.limit},
            "lost": self.lost,
            "unconverged": [
                {"trial": k, "reason": why} for k, why in self.trials.unconverged.items()
            ],
            "worst_trial": self.worst_trial,
            "distributions": {
                k: distribution(each) for k, each in figures.items() if each.ndim == 1
            },
            "modes": modes,
            "growing_modes": [mode["index"] for mode in modes if mode["growing"]],
            "offsets": {label: distribution(each) for label, each in offsets},
            "final_states": {label: distribution(each) for label, each in finals},
            "recall": self.recall,
            "nominal_trajectory_error": self.nominal_trajectory_error,
            "noise_error": self.noise_error,
            "calibration_runs": self.calibration_runs,
            "causes": [asdict(cause) for cause in self.causes],
            "agreement": [
                {"trial": each.trial, "passed": each.passed, "followed": each.followed}
                | {check.name: check.value for check in each.checks}
                for each in self.agreement
            ],
            "notes": self.circuit.notes,
            "not_checked": self.not_checked,
            "files": self.files,
        }
        if self.count == 1:
            result |= {"trial": self.worst_trial, "figures": {k: v[0] for k, v in figures.items()}}
        if self.replay and self.files:
            bench, folder = self.replay.to_json(), Path(self.files[0]).parent
            result |= {key: folder / bench[key] for key in ("netlist", "testbench")}
            result |= {key: bench[key] for key in REPLAY_KEYS if key in bench}
            if self.calibration_runs:
                result["seconds_per_unit"] = self.replay.design.seconds_per_unit
        return plain(result)


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%" if fraction < 10 else "over 1,000%"
