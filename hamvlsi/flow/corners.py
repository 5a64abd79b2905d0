"""One netlist through the corners of process, temperature, supply and bias."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hamvlsi.circuit.testbench import probes
from hamvlsi.errors import InputError, ToolError
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.flow.result import Result
from hamvlsi.flow.stages import digest_of
from hamvlsi.flow.verify import judged_limits, require_verifiable, run_checks, time_scale_error
from hamvlsi.models.network import Network
from hamvlsi.pdk.corners import Corner, as_corner
from hamvlsi.progress import watching
from hamvlsi.spice import ngspice
from hamvlsi.storage import plain
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.sweep import ALONE, COMBINED, CornerRun
from hamvlsi.verification.verdict import Check, Judged


@dataclass(frozen=True, eq=False)
class Sweep(Result, Judged):
    circuit: Circuit
    runs: tuple[CornerRun, ...]
    sha256: dict[str, str]  # of the netlist that was simulated, by file

    @property
    def failures(self) -> list[str]:
        """The names of the corners that fail."""
        return [run.corner.name for run in self.runs if not run.passed]

    @property
    def checks(self) -> tuple[Check, ...]:
        """Each check in the corner where it comes nearest its limit, which `detail` names."""
        worst: dict[str, Check] = {}
        for run in self.runs:
            for each in run.checks:
                check = Check(each.name, each.value, each.limit, f"in {run.corner.name}")
                worst[each.name] = max(worst.get(each.name, check), check, key=_severity)
        return tuple(worst.values())

    @property
    def time_scale_range(self) -> tuple[float, float] | None:
        errors = [run.time_scale_error for run in self.runs if run.time_scale_error is not None]
        return (min(errors), max(errors)) if errors else None

    @property
    def not_checked(self) -> tuple[str, ...]:
        swept = {run.corner for run in self.runs} | {ALONE[0]}  # which `verify` runs
        omissions = ["mismatch and noise in these corners"]
        others = (run for run in self.runs if run.corner != ALONE[0])
        judged = judged_limits(check for run in [*others] or self.runs for check in run.checks)
        omissions += self.circuit.ideal.limits.not_judged(judged, "in these corners")
        if self.circuit.extracted is None:
            omissions.append("the wiring in these corners")
        if not swept >= set(ALONE):
            omissions.append("the corners that were not asked for")
        elif not swept >= set(COMBINED):
            omissions.append("the variations together: `corners --combined` stacks them")
        return tuple(omissions)

    def to_json(self) -> dict[str, Any]:
        worst = {check.name: check.value for check in self.checks}
        return plain(
            {
                "name": self.circuit.network.name,
                "design_hash": self.circuit.design.hash,
                **self.verdict_json(),
                "trajectory_error": worst.get("trajectory_error"),
                "energy_drift": worst.get("energy_drift"),
                "time_scale_range": self.time_scale_range,
                "corners": [run.to_json() for run in self.runs],
                "not_checked": self.not_checked,
            }
        )


def corners(
    network: Network,
    which: Iterable[Corner | str] | str | None = None,
    *,
    combined: bool = False,
    scheduler: str | None = None,
) -> Sweep:
    """Verify one netlist in each corner of `which`, or else under each variation alone.

    `combined` adds 16 corners that stack them all. `scheduler` is the address of a Dask cluster.
    """
    given = ALONE if which is None else [which] if isinstance(which, str | Corner) else which
    chosen = [*map(as_corner, given), *COMBINED * combined]
    if not chosen:
        raise InputError("A sweep needs at least one corner.")
    require_verifiable(network)
    return sweep_circuit(netlist(network, must_fit=True), chosen, scheduler)


def sweep_circuit(
    circuit: Circuit, which: Iterable[Corner] = ALONE, scheduler: str | None = None
) -> Sweep:
    """Finished corners are kept, so a sweep that was interrupted goes on where it stopped."""
    chosen, done = list(dict.fromkeys(which)), [0.0]

    def prepare(corner: Corner) -> Circuit:
        """The cells are characterised here, so that a worker needs no models of its own."""
        moved = circuit.at(corner)
        assert moved.files
        return moved

    def note(finished: int, total: int) -> None:
        done[0] = finished / total

    with watching(f"Running {len(chosen)} corners", lambda: done[0]):
        jobs = run_jobs(prepare, chosen)
        keys = [digest_of([ngspice.fingerprint(), job.files, job.network]) for job in jobs]
        found = run_jobs(_run, jobs, keys, scheduler, note)
    return Sweep(circuit, tuple(map(_restore, jobs, found)), jobs[0].netlist_sha256)


def _run(circuit: Circuit) -> dict[str, Any]:
    try:
        verdict = run_checks(circuit, circuit.files, as_job=True)
    except ToolError as error:
        raise ToolError(f"In the corner {circuit.design.corner.name}: {error}") from None
    return {
        "checks": [
            (each.name, np.asarray(each.value).item(), each.limit, each.detail)
            for each in verdict.checks
        ],
        "time_scale_error": time_scale_error(circuit, verdict),
        "frequency_error": max((abs(mode.frequency_error) for mode in verdict.modes), default=None),
        "min_q": min((mode.q for mode in verdict.modes), default=None),
        "power_watts": verdict.transient.power_watts if verdict.transient else None,
    }


def _restore(circuit: Circuit, found: dict[str, Any]) -> CornerRun:
    design = circuit.design
    figures: dict[str, Any] = found | {"checks": tuple(Check(*each) for each in found["checks"])}
    return CornerRun(
        corner=design.corner,
        seconds_per_unit=design.seconds_per_unit,
        volts_per_unit={label: each.volts_per_unit for label, each in probes(design).items()},
        **figures,
    )


def _severity(check: Check) -> tuple[bool, float]:
    return not check.passed, abs(check.value) / (check.limit or 1)
