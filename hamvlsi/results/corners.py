"""The verdicts on one netlist in several PVT corners."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from hamvlsi.errors import ToolError
from hamvlsi.pdk.corners import combined_variations, single_variations
from hamvlsi.pdk.process import Corner
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result
from hamvlsi.results.verification import (
    CellFigures,
    cell_figures,
    judged_limits,
    run_checks,
    time_scale_error,
)
from hamvlsi.storage import plain
from hamvlsi.variation.sweep import CornerRun
from hamvlsi.verification.verdict import Check, Judged, worst_of


@dataclass(frozen=True, eq=False, repr=False)
class CornerSweep(Result, Judged):
    """A corner sweep holds the verdict on one nominal netlist in each corner."""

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
        return worst_of(
            replace(each, detail=f"in {run.corner.name}")
            for run in self.runs
            for each in run.checks
        )

    @property
    def time_scale_range(self) -> tuple[float, float] | None:
        errors = [run.time_scale_error for run in self.runs if run.time_scale_error is not None]
        return (min(errors), max(errors)) if errors else None

    def gain_error(self, run: CornerRun, pins: str = "output") -> float:
        """How many more volts a state takes at these pins in that corner than in the typical."""
        return run.gains[pins] / self.circuit.gains[pins] - 1

    @property
    def not_checked(self) -> tuple[str, ...]:
        process, biased = self.circuit.design.corner.process, self.circuit.design.hardware.biased
        swept = {run.corner for run in self.runs} | {process.typical}  # which `verify` runs
        omissions = ["mismatch and noise in the swept corners", *self.circuit.not_checked]
        others = (run for run in self.runs if not run.corner.is_typical)
        judged = judged_limits(check for run in [*others] or self.runs for check in run.checks)
        omissions += self.circuit.ideal.limits.not_judged(judged, "in the swept corners")
        if self.circuit.extracted is None:
            omissions.append("the wiring in the swept corners")
        if not swept >= set(single_variations(process, biased)):
            omissions.append("the corners that were not asked for")
        elif not swept >= set(combined_variations(process, biased)):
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


@contextmanager
def _naming(corner: Corner) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise ToolError(f"In the corner {corner.name}: {error}") from None


def corner_job(circuit: Circuit, corner: Corner) -> tuple[Circuit, list[CellFigures]]:
    """The cells are measured here, so that a worker needs no models of its own."""
    with _naming(corner):
        moved = circuit.at(corner)
        assert moved.bench and moved.probes and moved.design.files
        return moved, [cell_figures(each) for each in (moved, *moved.further)]


def run_corner(job: tuple[Circuit, list[CellFigures]]) -> CornerRun:
    (circuit, cells), design = job, job[0].design
    with _naming(design.corner):
        verdict = run_checks(circuit, lambda each: cells[each.start_number])
    return CornerRun(
        corner=design.corner,
        checks=verdict.checks,
        time_scale_error=time_scale_error(circuit, verdict),
        seconds_per_unit=design.seconds_per_unit,
        volts_per_unit={label: each.volts_per_unit for label, each in circuit.probes.items()},
        frequency_error=max((abs(mode.frequency_error) for mode in verdict.modes), default=None),
        min_q=min((mode.q for mode in verdict.modes), default=None),
        power_watts=verdict.transient.power_watts if verdict.transient else None,
        gains=circuit.gains,
    )
