"""The verdict on a nominal circuit, and the ngspice runs that give it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hamvlsi.cells.library import library_of
from hamvlsi.circuit.testbench import nominal_run
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.nonlinear_reference import NonlinearReference
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result
from hamvlsi.spice import ngspice
from hamvlsi.variation.jobs import meanwhile
from hamvlsi.verification.nonlinear import judge_nonlinear
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.verdict import Check, Verdict, judge
from hamvlsi.verification.warping import ChipModes
from hamvlsi.verification.waveforms import Waveforms, read_waveforms

LIMIT_KEYS = {"modes": ["frequency_error", "min_q"], "final_state_error": ["final_state"]}
# Any other check is a count or a fraction. Each has the factor that gives the unit shown.
UNITS = {"loop_phase_lag": (1, "degrees"), "power_up": (1e3, "mV")}


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Result):
    """A verification compares a nominal circuit in ngspice with the reference trajectory."""

    circuit: Circuit
    verdict: Verdict
    sha256: dict[str, str]  # of the netlist that was simulated, and of any GDS it came from
    plot: str | None = None  # its name in the output folder

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def not_checked(self) -> tuple[str, ...]:
        judged = judged_limits(self.verdict.checks)
        limits = self.circuit.ideal.limits.not_judged(judged, "here")
        return (*self.verdict.not_checked, *self.circuit.not_checked, *limits)

    @property
    def time_scale_error(self) -> float | None:
        """The relative error of the best-fitting time scale from the typical corner's design."""
        return time_scale_error(self.circuit, self.verdict)

    def to_json(self) -> dict[str, Any]:
        verdict, transient = self.verdict, self.verdict.transient
        figures = {check.name: float(check.value) for check in verdict.checks}
        result: dict[str, Any] = self.circuit.to_json() | {
            **verdict.verdict_json(),
            "post_layout": self.circuit.extracted is not None,
            "trajectory_error": figures.get("trajectory_error"),
            "time_scale_error": self.time_scale_error,
            "energy_drift": figures.get("energy_drift"),
            "final_state": None,
            "modes": [asdict(mode) | {"held": not mode.faults} for mode in verdict.modes],
            "small_signal": None,
            "not_checked": list(self.not_checked),
            "plot": self.plot,
            "csv": self.plot and self.plot.removesuffix("png") + "csv",
        }
        for start, own in zip(result.get("starts", ()), verdict.starts, strict=True):
            start |= own.verdict_json() | {"final_state": self._final_state(own)}
        if verdict.weights is not None:
            result["small_signal"] = {
                "weights": verdict.weights.tolist(),
                "symplectic_defect": verdict.symplectic_defect,
            }
        if transient is None:
            return result
        return result | {
            "final_state": self._final_state(verdict),
            "drive": transient.drive,
            "power_watts": transient.power_watts,
            "energy_joules": transient.energy_joules,
            "identified": transient.identified
            and {
                key: np.asarray(each).tolist() for key, each in vars(transient.identified).items()
            },
        }

    def _final_state(self, verdict: Verdict) -> dict[str, list[float]] | None:
        if verdict.transient is None:
            return None
        system = self.circuit.network.system
        groups = system.by_group(verdict.transient.comparison.final).values()
        return {name: each.tolist() for name, each in zip(system.names, groups, strict=True)}


def time_scale_error(circuit: Circuit, verdict: Verdict) -> float | None:
    transient = verdict.transient
    return transient.comparison.time_scale * circuit.design.slowness - 1 if transient else None


def with_unit(check: Check, value: float) -> str | None:
    """The check's value or its limit as text, if the check has a unit."""
    if check.name not in UNITS:
        return None
    factor, unit = UNITS[check.name]
    return f"{factor * value:.3g} {unit}"


def judged_limits(checks: Iterable[Check]) -> set[str]:
    """The keys of `[limits]` that these checks apply."""
    return {key for check in checks for key in LIMIT_KEYS.get(check.name, [check.name])}


class CellFigures(NamedTuple):
    """Cell figures are what a library measures of a chip through the cache, with no start."""

    linear: LinearModel | None  # of its small motions, if it oscillates
    checks: tuple[Check, ...]


def cell_figures(circuit: Circuit) -> CellFigures:
    design, ideal, linear = circuit.design, circuit.ideal, None
    library = library_of(design.hardware)
    checks = library.checks(design)
    if isinstance(ideal, LinearReference):
        linear = library.small_signal(design, np.zeros(design.system.size))
    elif small := ideal.small_motions:
        centre = design.scaling.to_sigmoid(small[1])
        linear = library.small_signal(design, centre) if design.has_model_at(centre) else None
    return CellFigures(linear, checks)


CellsOf = Callable[[Circuit], CellFigures]


def run_checks(circuit: Circuit, cells_of: CellsOf = cell_figures) -> Verdict:
    """Run and judge the circuit from each start. The caller may have its cells measured already."""
    verdicts = [_run_start(each, cells_of) for each in (circuit, *circuit.further)]
    return Verdict.of_starts(verdicts) if circuit.further else verdicts[0]


def _run_start(circuit: Circuit, cells_of: CellsOf) -> Verdict:
    with meanwhile(partial(_judge_of, circuit, cells_of)) as judging:
        design, bench = circuit.design, circuit.bench
        run = nominal_run(design, bench)
        judge_run, (linear, checks) = judging.result()
    modes = ChipModes.of(design, bench, linear) if linear and bench.long_step_seconds else None
    return judge_run(_waveforms(run, circuit, modes)).adding(checks)


def _judge_of(
    circuit: Circuit, cells_of: CellsOf
) -> tuple[Callable[[Waveforms | Check], Verdict], CellFigures]:
    """Measure what does not depend on the start, which can run beside the transient."""
    limits, design, cells = circuit.ideal.limits, circuit.design, cells_of(circuit)
    left = {"trajectory_error": limits.trajectory_error - circuit.bench.reserve}
    ideal = replace(circuit.ideal, limits=limits.model_copy(update=left))
    if isinstance(ideal, LinearReference):
        assert cells.linear
        return partial(judge, ideal, design, linear=cells.linear), cells
    assert isinstance(ideal, NonlinearReference)
    field = library_of(design.hardware).field(design)
    return partial(judge_nonlinear, ideal, design, field=field, linear=cells.linear), cells


def _waveforms(run: ngspice.Run, circuit: Circuit, modes: ChipModes | None) -> Waveforms | Check:
    vectors, stop_seconds = run.require("transient", 1), circuit.bench.stop_seconds
    missing = (stop_seconds - vectors["time"][-1]) / stop_seconds
    if missing <= 0:
        return read_waveforms(vectors, circuit.bench, modes)
    detail = f"the run stopped early, at {vectors['time'][-1]:.3g} s of {stop_seconds:.3g} s"
    for label, nets in zip(circuit.design.system.labels, circuit.design.hardware.nets, strict=True):
        if re.search(rf"[.x_]({nets.out}|{nets.u})[._]", run.complaint):
            detail += f", at neuron {label}"
            break
    return Check("run_missing", float(missing), 0, f"{detail}. ngspice: {run.complaint}")
