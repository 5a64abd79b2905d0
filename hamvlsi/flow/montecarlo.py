"""The chips that a fab would make of a design: their error, and the yield."""

import io
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.testbench import circuit_file
from hamvlsi.errors import InputError
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.flow.result import Result
from hamvlsi.flow.verify import require_verifiable, time_limit
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.pdk.corners import TYPICAL, Corner, as_corner
from hamvlsi.report.waveforms import original_labels, write_waveforms
from hamvlsi.storage import plain, write_text
from hamvlsi.variation.advice import remedies
from hamvlsi.variation.agreement import Agreement, cross_check
from hamvlsi.variation.causes import Cause, find_causes
from hamvlsi.variation.judge import Judge
from hamvlsi.variation.sites import mismatched_netlist
from hamvlsi.variation.statistics import (
    CONFIDENCE,
    ChipError,
    distribution,
    trials_to_show,
    yield_interval,
)
from hamvlsi.variation.trials import ENGINES, Lot, Trials
from hamvlsi.verification.verdict import Check, Judged

DEFAULT_TRIALS = {"fast": 1_000, "ngspice": 20}
CLOSE_CALL = 10  # times the default trials, where those leave the verdict open
CROSS_CHECKS, CROSS_CHECKS_IF_LARGE, LARGE_DEVICES = 3, 2, 2_000
MAX_TRIAL_STATES = 5_000_000  # trials times states, which is about 1 GB
WAVEFORMS = "waveforms.csv"
REPLAY_KEYS = ("probes", "captures", "start_seconds", "seconds_per_unit", "state_map")
NOT_CHECKED = (
    "gradients across the die, and mismatch of mobility, which the models leave out",
    "noise above 250 kHz, which the bench must filter out",
)


@dataclass(frozen=True, eq=False)
class MonteCarlo(Result, Judged):
    circuit: Circuit  # with the netlist extracted from its layout
    judge: Judge
    engine: str
    seed: int
    trials: Trials
    agreement: tuple[Agreement, ...]  # the worst trial first
    causes: tuple[Cause, ...]
    nominal_trajectory_error: float  # by the fast engine, as is the next
    noise_error: float  # the trajectory error from device noise alone
    sha256: dict[str, str]  # of the netlist that was simulated, by file
    replayed: bool = False  # it is about one chip, and not about the design
    files: tuple[str, ...] = ()  # in the output folder

    @property
    def chip_error(self) -> ChipError:
        judge = self.judge
        errors = self.trials.figures["chip_error"]
        return ChipError.of(errors, judge.chip_error_limit, judge.chip_error_key)

    @property
    def headline(self) -> str:
        """The chip error beside its limit, in a sentence or two."""
        error = self.chip_error
        what = "its trajectory" if self.judge.conserved else "its final state"
        limit = f"The limit is {_percent(error.limit)} (`{error.limit_key}`)."
        if error.limit >= 1:
            limit += " Limits are fractions, so this one lets through a chip that is wholly wrong."
        if self.circuit.extracted is None:
            what += ", before layout"
        if self.judge.conserved and self.judge.at_rest:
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
        return tuple(remedies(self.judge, self.trials.figures, swing, self.circuit.network.chip))

    @property
    def not_checked(self) -> tuple[str, ...]:
        design, limits = self.circuit.design, self.judge.limits
        omissions = [f"mismatch and noise in other corners than {design.corner.name}", *NOT_CHECKED]
        omissions += limits.not_judged({"min_yield", *self.judge.judged_limits}, "on each chip")
        if not self.yield_judged:
            needed = trials_to_show(limits.min_yield)
            omissions.insert(0, f"the yield: that takes about {needed:,} trials")
        if design.addressed:
            omissions.append("the output buffer's noise and distortion: only its offset counts")
        else:
            omissions.append("a way off the chip: a macro is read at the neurons' own outputs")
        if design.readouts:
            omissions.append("mismatch in the readouts: the neurons' own outputs are judged")
        if self.engine == "fast" and self.judge.modes:
            omissions.append(
                "a Q beyond 5,000: in the fast engine, mismatch does not move the lags"
            )
        if self.engine == "fast" and not self.agreement:
            omissions.append("the fast engine against ngspice: the cross-check was turned off")
        return tuple(omissions)

    def modes(self) -> list[dict[str, Any]]:
        """`growing` is the share of the chips in which the mode grows faster than Q allows."""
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
        system, modes = self.circuit.network.system, self.modes()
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
            "recall": np.nan_to_num(figures["recall"]).mean() if "recall" in figures else None,
            "nominal_trajectory_error": self.nominal_trajectory_error,
            "noise_error": self.noise_error,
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
        if self.replayed and self.files:
            bench, folder = _replayed(self.circuit).to_json(), Path(self.files[0]).parent
            result |= {key: folder / bench[key] for key in ("netlist", "testbench")}
            result |= {key: bench[key] for key in REPLAY_KEYS if key in bench}
        return plain(result)


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%" if fraction < 10 else "over 1,000%"


def montecarlo(
    network: Network,
    out: Path | str | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    engine: str = "fast",
    trial: int | None = None,
    cross_checks: int | None = None,
    corner: Corner | str = TYPICAL,
    scheduler: str | None = None,
) -> MonteCarlo:
    """Lay the chip out, and judge `trials` copies of it, each with its own mismatch and noise.

    `trial` replays the one chip of that number instead. The fast engine's worst trial is repeated
    in ngspice, with others up to `cross_checks`. `scheduler` is the address of a Dask cluster.
    With `out`, write the figures there.
    """
    from hamvlsi.flow.layout import post_layout

    corner = as_corner(corner)
    require_verifiable(network)
    _numbers(network, engine, trials, trial, seed, cross_checks)  # before the sizing, which is slow
    return montecarlo_circuit(
        post_layout(netlist(network, must_fit=True)).at(corner),
        out,
        trials=trials,
        seed=seed,
        engine=engine,
        trial=trial,
        cross_checks=cross_checks,
        scheduler=scheduler,
    )


def lot_of(circuit: Circuit) -> Lot:
    design = replace(circuit.design, on_bench=True, extracted=circuit.extracted)
    return Lot(circuit.ideal, design, time_limit(circuit))


def montecarlo_circuit(
    circuit: Circuit,
    out: Path | str | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    engine: str = "fast",
    trial: int | None = None,
    cross_checks: int | None = None,
    scheduler: str | None = None,
) -> MonteCarlo:
    numbers = _numbers(circuit.network, engine, trials, trial, seed, cross_checks)
    paths = {} if out is None else _paths(circuit, Path(out), trial)
    for path in paths.values():  # an old result must not outlive a run that breaks off
        path.unlink(missing_ok=True)
    lot = lot_of(circuit)
    found = lot.run(engine, seed, numbers, scheduler)
    if trials is None and trial is None and engine == "fast" and _is_close(lot, found):
        numbers = range(min(CLOSE_CALL * len(numbers), most_trials(circuit.network)))
        found = lot.run(engine, seed, numbers, scheduler)
    worst = numbers[int(lot.judge.scores(found.figures).argmax())]
    if cross_checks is None:
        cross_checks = CROSS_CHECKS_IF_LARGE if len(lot.sites) > LARGE_DEVICES else CROSS_CHECKS
    chosen = [*dict.fromkeys([worst, *numbers[:cross_checks]])]
    repeated = chosen[:cross_checks] if engine == "fast" else []
    result = MonteCarlo(
        circuit=circuit,
        judge=lot.judge,
        engine=engine,
        seed=seed,
        trials=found,
        agreement=cross_check(lot, seed, repeated, scheduler) if repeated else (),
        causes=find_causes(lot, seed, found),
        nominal_trajectory_error=lot.nominal["trajectory_error"][0],
        noise_error=lot.noise_error(),
        sha256=circuit.netlist_sha256,
        replayed=trial is not None,
    )
    if out is None:
        return result
    (_write_lot if trial is None else _write_trial)(result, lot, paths)
    written = (str(path.relative_to(out)) for path in paths.values() if path.exists())
    return replace(result, files=tuple(written))


def _is_close(lot: Lot, found: Trials) -> bool:
    """Whether the wanted yield lies within the interval that these trials give."""
    low, high = yield_interval((lot.judge.scores(found.figures) <= 1).sum(), len(found.numbers))
    return low < lot.judge.limits.min_yield <= high


def most_trials(network: Network) -> int:
    return MAX_TRIAL_STATES // network.system.size


def _numbers(
    network: Network,
    engine: str,
    trials: int | None,
    trial: int | None,
    seed: int,
    checks: int | None,
) -> range:
    if engine not in ENGINES:
        raise InputError(f"Unknown engine: {engine!r}. Choose {' or '.join(ENGINES)}.")
    given = {
        "count of trials": trials,
        "trial": trial,
        "seed": seed,
        "count of cross-checks": checks,
    }
    for name, value in given.items():
        least = int(name == "count of trials")
        if value is not None and not (isinstance(value, Integral) and value >= least):
            raise InputError(f"The {name} must be a whole number from {least}, not {value!r}.")
    if trial is not None:
        if trials is not None:
            raise InputError("Give a count of trials, or one trial to replay, but not both.")
        return range(trial, trial + 1)
    most, count = most_trials(network), trials or DEFAULT_TRIALS[engine]
    if engine == "fast" and not trials:
        count = max(count, min(most, trials_to_show(network.limits.min_yield)))
    if count > most:
        raise InputError(f"{count:,} trials are too many: the limit for this network is {most:,}.")
    return range(count)


def _replayed(circuit: Circuit) -> Circuit:
    """The circuit whose testbench and file names a replayed chip has."""
    return replace(circuit, design=replace(circuit.design, on_bench=True), extracted=None)


def _paths(circuit: Circuit, folder: Path, trial: int | None) -> dict[str, Path]:
    name = circuit.design.name
    if trial is None:
        names = [f"{name}_montecarlo.png", f"{name}_montecarlo.csv"]
    else:
        folder, names = folder / f"{name}_trial{trial}", [*_replayed(circuit).files, WAVEFORMS]
    return {each: circuit.network.output(folder, each) for each in names}


def _write_lot(result: MonteCarlo, _: Lot, paths: dict[str, Path]) -> None:
    from hamvlsi.report.montecarlo import draw_montecarlo

    picture, table = paths.values()
    figures = {name: each for name, each in result.trials.figures.items() if each.ndim == 1}
    columns = {"trial": result.trials.numbers, "passed": result.scores <= 1} | figures
    title = f"# Written by hamvlsi: design {result.circuit.design.hash}, seed {result.seed}\n"
    rows, text = np.transpose(list(columns.values())), io.StringIO()
    np.savetxt(text, rows, "%.8g", ",", header=title + ",".join(columns), comments="")
    write_text(table, text.getvalue())
    draw_montecarlo(picture, result.to_json(), figures)


def _write_trial(result: MonteCarlo, lot: Lot, paths: dict[str, Path]) -> None:
    """A folder in which ngspice runs this chip by itself, and what the engine found."""
    (number,), judge, system = result.trials.numbers, lot.judge, result.circuit.network.system
    drawn = mismatched_netlist(lot.design, lot.sites, lot.draws(result.seed, [number])[0])
    chip = {circuit_file(lot.design): drawn, MODELS_FILE: lot.reference.models}
    texts = _replayed(result.circuit).files | chip
    for name, text in texts.items():
        write_text(paths[name], text)
    if number in result.trials.outputs:
        times = judge.experiment.seconds / judge.seconds_per_unit
        states, labels = judge.shown(result.trials.outputs[number]), system.labels_of(system.names)
        if original := result.circuit.network.original:
            labels += [f"original {label}" for label in original_labels(original)]
            states = np.c_[states, original.apply(states)]
        write_waveforms(paths[WAVEFORMS], times, labels, states, 9)
