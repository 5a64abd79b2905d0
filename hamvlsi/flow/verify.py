"""ngspice against the ideal motion, with a verdict."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hamvlsi.circuit.testbench import guided
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.errors import InputError
from hamvlsi.flow.netlist import Circuit, netlist, require_size, write_circuit
from hamvlsi.flow.result import Result
from hamvlsi.models.network import Network
from hamvlsi.pdk.corners import TYPICAL, Corner, as_corner
from hamvlsi.report.waveforms import write_comparison
from hamvlsi.spice import ngspice
from hamvlsi.spice.fanout import branched
from hamvlsi.storage import sha256
from hamvlsi.verification.field import measure_field
from hamvlsi.verification.nonlinear import judge_course
from hamvlsi.verification.small_signal import LinearModel, measure_linear, run_linear
from hamvlsi.verification.verdict import Check, Verdict, judge
from hamvlsi.verification.waveforms import Waveforms, read_waveforms

if TYPE_CHECKING:
    from hamvlsi.flow.layout import Layout

THREADS = min(4, os.cpu_count() or 1)  # only the transistors' equations are shared out
MAX_PAIRS = 250  # ngspice 39 takes 1,004 pins on a subcircuit
MAX_SYNAPSES = 6_000
LIMIT_KEYS = {"modes": ["frequency_error", "min_q"], "final_state_error": ["final_state"]}
MAX_DEVICE_STEPS = 500_000_000  # about half an hour
LIMIT_SECONDS_A_DEVICE_STEP = 1e-4  # some thirty times what a run takes


@dataclass(frozen=True, eq=False)
class Verification(Result):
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
        return (*self.verdict.not_checked, *self.circuit.ideal.limits.not_judged(judged, "here"))

    @property
    def time_scale_error(self) -> float | None:
        """The time scale that fits best, over the one designed for the typical corner, less 1."""
        return time_scale_error(self.circuit, self.verdict)

    def to_json(self) -> dict[str, Any]:
        verdict, transient = self.verdict, self.verdict.transient
        figures = {check.name: float(check.value) for check in verdict.checks}
        result = self.circuit.to_json() | {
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
        if verdict.weights is not None:
            result["small_signal"] = {
                "weights": verdict.weights.tolist(),
                "symplectic_defect": verdict.symplectic_defect,
            }
        if transient is None:
            return result
        system = self.circuit.network.system
        final = zip(system.names, system.by_group(transient.comparison.final).values(), strict=True)
        return result | {
            "final_state": {group: values.tolist() for group, values in final},
            "drive": transient.drive,
            "power_watts": transient.power_watts,
            "energy_joules": transient.energy_joules,
            "identified": transient.identified
            and {
                key: np.asarray(each).tolist() for key, each in vars(transient.identified).items()
            },
        }


def time_scale_error(circuit: Circuit, verdict: Verdict) -> float | None:
    transient = verdict.transient
    return transient.comparison.time_scale * circuit.design.slowness - 1 if transient else None


def judged_limits(checks: Iterable[Check]) -> set[str]:
    """The keys of `[limits]` that these checks apply."""
    return {key for check in checks for key in LIMIT_KEYS.get(check.name, [check.name])}


def verify(
    network: Network,
    out: Path | str | None = None,
    *,
    corner: Corner | str = TYPICAL,
    post_layout: bool = False,
    capacitance_scale: float = 1.0,
) -> Verification:
    """Size the circuit, run it and judge it. With `out`, write its files and a plot there.

    With `post_layout`, draw it first and run what is extracted from the drawing, with the wiring's
    capacitance times `capacitance_scale`. A `corner`, such as "ss,85C", does not change the chip.
    """
    corner = as_corner(corner)
    require_verifiable(network)
    if not post_layout:
        if capacitance_scale != 1:
            raise InputError("Only a post-layout run has wiring capacitance to scale.")
        return verify_circuit(netlist(network, must_fit=True).at(corner), out)
    from hamvlsi.flow.layout import layout_circuit

    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        drawn = layout_circuit(netlist(network, must_fit=True), out or scratch)
        return verify_layout(drawn, out, capacitance_scale, corner)


def require_verifiable(network: Network) -> None:
    require_size(network, "verification", MAX_PAIRS, MAX_SYNAPSES)


def verify_layout(
    drawn: "Layout",
    out: Path | str | None = None,
    capacitance_scale: float = 1.0,
    corner: Corner = TYPICAL,
) -> Verification:
    source = {drawn.gds.name: sha256(drawn.gds)}
    circuit, wiring = drawn.extracted(capacitance_scale)
    result = verify_circuit(circuit.at(corner), out)
    checks = (Check("drc_violations", len(drawn.violations), 0),)
    verdict = result.verdict.as_drawn(checks, wiring)
    return replace(result, verdict=verdict, sha256=result.sha256 | source)


def verify_circuit(circuit: Circuit, out: Path | str | None = None) -> Verification:
    if out is None:
        return Verification(circuit, run_checks(circuit, circuit.files), circuit.netlist_sha256)
    plot, table = (
        circuit.network.output(Path(out), f"{circuit.stem}_verify.{kind}")
        for kind in ("png", "csv")
    )
    write_circuit(circuit, Path(out))
    for old in (plot, table):  # must not outlive a run that fails
        old.unlink(missing_ok=True)
    with ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(import_module, "hamvlsi.report.verification")  # while ngspice runs
        verdict = run_checks(circuit, circuit.files)
    if verdict.transient is None:
        return Verification(circuit, verdict, circuit.netlist_sha256)
    drawing.result().draw_verification(plot, circuit.network, verdict, circuit.design.corner.name)
    system = circuit.network.system
    labels, comparison = system.labels_of(system.names), verdict.transient.comparison
    write_comparison(table, labels, comparison, circuit.network.original)
    return Verification(circuit, verdict, circuit.netlist_sha256, plot.name)


def time_limit(circuit: Circuit) -> float:
    """Seconds for one run of ngspice. A run that would take too long is refused."""
    design, bench = circuit.design, circuit.bench
    steps = bench.stop_seconds / bench.step_seconds
    devices = sum(1 for _ in design.top.devices())
    device_steps = steps * devices
    if device_steps > MAX_DEVICE_STEPS:
        raise InputError(
            f"This run would take {steps:,.0f} steps, {device_steps / MAX_DEVICE_STEPS:.2g} times "
            "the limit for a circuit of its size. Shorten the duration."
        )
    return 120 + LIMIT_SECONDS_A_DEVICE_STEP * devices * max(steps, 3_000)


def run_checks(circuit: Circuit, files: dict[str, str], as_job: bool = False) -> Verdict:
    """Judge the circuit that `files` holds, in the testbench that they hold.

    As one job among many, perhaps on another machine, it shares no threads and uses no cache.
    """
    threads, linear_of = (1, run_linear) if as_job else (THREADS, measure_linear)
    limit_seconds, ground = time_limit(circuit), circuit.design.pins["vss"]
    files = files | {circuit.netlist_file: branched(files[circuit.netlist_file], ground)}
    with ThreadPoolExecutor(1) as pool:
        judging = pool.submit(_judge_of, circuit, files, limit_seconds, linear_of)
        transient = ngspice.run(
            guided(files[circuit.testbench_file], circuit.design), files, limit_seconds, threads
        )
        waveforms = _waveforms(transient, circuit)
    return judging.result()(waveforms)


def _judge_of(
    circuit: Circuit,
    files: dict[str, str],
    limit_seconds: float,
    linear_of: Callable[..., LinearModel],
) -> Callable[[Waveforms | Check], Verdict]:
    """Measures what does not depend on the start, and so can run beside the transient."""
    limits, design = circuit.ideal.limits, circuit.design
    left = {"trajectory_error": limits.trajectory_error - circuit.bench.reserve}
    ideal = replace(circuit.ideal, limits=limits.model_copy(update=left))
    chip = design, circuit.netlist_file, files, limit_seconds
    if isinstance(ideal, Ideal):
        return partial(judge, ideal, design, linear=linear_of(*chip))
    linear = linear_of(*chip, ideal.motion.centre) if ideal.linearised else None
    return partial(judge_course, ideal, design, field=measure_field(*chip), linear=linear)


def _waveforms(run: ngspice.Run, circuit: Circuit) -> Waveforms | Check:
    vectors, stop_seconds = run.require("transient", 1), circuit.bench.stop_seconds
    missing = (stop_seconds - vectors["time"][-1]) / stop_seconds
    if missing <= 0:
        return read_waveforms(vectors, circuit.bench)
    detail = f"the run stopped early, at {vectors['time'][-1]:.3g} s of {stop_seconds:.3g} s"
    for label, nets in zip(circuit.design.system.labels, circuit.design.nets, strict=True):
        if re.search(rf"[.x_]({nets.out}|{nets.u})[._]", run.complaint):
            detail += f", at neuron {label}"
            break
    return Check("run_missing", float(missing), 0, f"{detail}. ngspice: {run.complaint}")
