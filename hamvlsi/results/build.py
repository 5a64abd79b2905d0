"""The results of all the stages of a build, and the verdict that they add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hamvlsi.results.analysis import Analysis, Portrait
from hamvlsi.results.corners import CornerSweep
from hamvlsi.results.layout import Layout
from hamvlsi.results.montecarlo import MonteCarlo
from hamvlsi.results.performance import Performance
from hamvlsi.results.provenance import Provenance
from hamvlsi.results.result import Result
from hamvlsi.results.routing import Routed
from hamvlsi.results.simulation import Simulation
from hamvlsi.results.verification import UNITS, Verification, judged_limits, with_unit
from hamvlsi.variation.baseline import Baseline
from hamvlsi.verification.verdict import MISMATCH, OTHER_CORNERS, Check

ADVICE = {
    "montecarlo": (
        "`hamvlsi montecarlo --engine ngspice` judges the chips without the fast engine, and "
        "`--trial` replays any one of them."
    ),
    "layout": "Try another placement, with another `seed` in [chip].",
    "corners": (
        "`hamvlsi verify --corner NAME` plots a corner that fails. If you can accept its error, "
        "state that in [limits]."
    ),
    "design_hash": "A file changed during the build. Build again.",
}


class Finding(NamedTuple):
    """A finding is the verdict of one stage."""

    stage: str
    title: str
    passed: bool
    detail: str


@dataclass(frozen=True, eq=False, repr=False)
class Build(Result):
    """A build holds the result of every stage that a tape-out needs, all on one design."""

    analysis: Analysis | Portrait
    simulation: Simulation
    routed: Routed
    verification: Verification
    layout: Layout
    post_layout: Verification | None  # None if the layout does not match the netlist
    corners: CornerSweep | None  # this and the next are None after a quick or a failed build
    montecarlo: MonteCarlo | None
    baseline: Baseline | None  # this computer on the same equations, to the chips' accuracy
    provenance: Provenance
    datasheet: Path
    reused: tuple[str, ...]  # the stages whose earlier results still held

    @property
    def findings(self) -> list[Finding]:
        """The verdict of each stage."""
        layout = self.layout
        physical = (
            f"DRC violations: {len(layout.violations):,}, "
            f"and LVS {'matches' if layout.lvs.match else 'does not match'}"
        )
        return [
            *([_yield_finding(self.montecarlo)] if self.montecarlo else []),
            Finding("verify", "Nominal, pre-layout", *_verdict(self.verification)),
            Finding("layout", "The layout", layout.passed, physical),
            Finding("post_layout", "Nominal, post-layout", *_verdict(self.post_layout)),
            *([_corner_finding(self.corners)] if self.corners else []),
            self._one_chip(),
        ]

    def _one_chip(self) -> Finding:
        """Every stage must have worked on the very files that are now in the folder."""
        stages = {
            "verify": self.verification,
            "layout": self.layout,
            "post_layout": self.post_layout,
            "corners": self.corners,
            "montecarlo": self.montecarlo,
        }
        faults = [
            f"{stage} had another {name}"
            for stage, result in stages.items()
            for name, used in (result.sha256 if result else {}).items()
            if used != self.provenance.sha256.get(name)
        ]
        design = self.verification.circuit.design
        if design.hardware.placement != self.routed.placement:
            faults.append("route found another placement")
        detail = "; ".join(faults) or f"each stage had the files of design {design.hash}"
        return Finding("design_hash", "One chip throughout", not faults, detail)

    @property
    def headline(self) -> str:
        """The chip error, or why it is not known."""
        if self.montecarlo:
            return self.montecarlo.headline
        why = (
            "the nominal circuit or its layout fails" if self.failures else "this was a quick build"
        )
        return f"Chip error: not judged, since {why}."

    @property
    def conclusion(self) -> str:
        """Only a build that judged the fabricated chips opens with the word PASSED."""
        if self.failures:
            return f"FAILED: {', '.join(self.failures)}"
        if self.montecarlo is None:
            return "NOT JUDGED: the nominal checks passed. Run a full build before a tape-out."
        error, good = self.montecarlo.chip_error, self.montecarlo.yield_
        return f"PASSED: {good:.1%} of the chips are within {100 * error.limit:.3g}%."

    @property
    def bench_verdict(self) -> str:
        """The paragraph that opens a tile's bench sheet."""
        lead = "This design was verified in simulation." if self.passed else ""
        return f"**{self.headline}** {self.conclusion.rstrip('.')}. {lead}"

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try about each stage that fails."""
        lines = [*self.montecarlo.advice] if self.montecarlo else []
        for stage in self.failures:
            nominal = {"verify": self.verification, "post_layout": self.post_layout}.get(stage)
            if nominal:
                lines += _nominal_advice(nominal)
            elif stage in ADVICE and not (stage == "montecarlo" and lines):
                lines.append(ADVICE[stage])
        return tuple(dict.fromkeys(lines))

    @cached_property
    def performance(self) -> Performance:
        run = (self.post_layout or self.verification).verdict.transient
        watts = run.power_watts if run else None
        return Performance(self.verification.circuit, watts, self.montecarlo, self.baseline)

    @property
    def failures(self) -> list[str]:
        return [finding.stage for finding in self.findings if not finding.passed]

    @property
    def passed(self) -> bool:
        """A quick build may have no failures, but it has not judged the fabricated chips."""
        return self.montecarlo is not None and not self.failures

    @property
    def not_checked(self) -> list[str]:
        """What no stage checked. What one stage leaves out, another may cover."""
        covered = {OTHER_CORNERS: self.corners, MISMATCH: self.montecarlo}
        omissions: list[str] = []
        for each in (self.post_layout or self.verification).verdict.not_checked:
            stage = covered.get(each.partition(":")[0])
            omissions += stage.not_checked if stage else [each]
        judged = judged_limits(self.verification.verdict.checks)
        if self.montecarlo:
            judged |= {"min_yield", *self.montecarlo.judge.judged_limits}
        omissions += self.verification.circuit.ideal.limits.not_judged(judged, "in any stage")
        if not self.layout.signed_off:
            omissions.append("the shuttle's own DRC and LVS, which `layout --signoff` runs")
        return omissions

    def to_json(self) -> dict[str, Any]:
        """The keys of `route`, `layout` and `verify`, and then each stage under its own name."""
        stages = {
            "analyze": self.analysis.to_json(),
            "simulate": self.simulation.to_json(),
            "route": self.routed.to_json(),
            "layout": self.layout.to_json(),
            "verify": self.verification.to_json(),
        }
        trials = self.montecarlo.to_json() if self.montecarlo else None
        return {
            "written_by": "hamvlsi",
            "chip_error": trials and trials["chip_error"],
            "frequencies": stages["analyze"].get("frequencies"),
            **stages["route"] | stages["layout"] | stages["verify"],
            **stages,
            "post_layout": self.post_layout and self.post_layout.to_json(),
            "corners": self.corners and self.corners.to_json(),
            "montecarlo": trials,
            **{key: trials and trials[key] for key in ("trials", "yield", "seed")},
            "performance": self.performance.to_json(),
            "passed": self.passed,
            "yield_judged": self.montecarlo is not None,
            "failures": self.failures,
            "advice": list(self.advice),
            "not_checked": self.not_checked,
            "datasheet": self.datasheet.name,
            "provenance": asdict(self.provenance),
            "reused": list(self.reused),
        }


def _nominal_advice(result: Verification) -> Iterator[str]:
    ideal, failed = result.circuit.ideal, [x for x in result.verdict.checks if not x.passed]
    if set(result.verdict.failures) <= {"loop_phase_lag", "power_up"}:
        yield "An amplifier rings or settles late. Try another `seed` or `sizing` in [chip]."
    elif not ideal.judged_on_trajectory:
        yield "Start further from the edge of a basin, and let `duration` in [run] reach the end."
    elif "modes" in result.verdict.failures and ideal.system.linear and ideal.system.pairs > 1:
        yield "`hamvlsi reduce --to modes` gives each mode an oscillator of its own."
    else:
        yield "Errors grow with time and with the swing, so try a shorter `duration` in [run]."
    if keys := sorted(judged_limits(failed) & type(ideal.limits).model_fields.keys()):
        stated = " or ".join(f"`{key}`" for key in keys)
        yield f"If you can accept the error, state {stated} in [limits]."


def _verdict(result: Verification | None) -> tuple[bool, str]:
    if result is None:
        return False, "not run, since the layout does not match the netlist"
    return result.passed, _nearest(result.verdict.checks)


def _corner_finding(sweep: CornerSweep) -> Finding:
    detail = _nearest(sweep.checks, with_corner=True)
    if sweep.failures:
        detail = f"fails in {' and '.join(sweep.failures)}: {detail}"
    return Finding("corners", f"Nominal, in {len(sweep.runs)} corners", sweep.passed, detail)


def _yield_finding(trials: MonteCarlo) -> Finding:
    (low, high), wanted = trials.interval, trials.judge.limits.min_yield
    detail = f"yield {trials.yield_:.1%} ({low:.1%} to {high:.1%}), where {wanted:.1%} is wanted"
    if lost := [f"{n:,} on {check.replace('_', ' ')}" for check, n in trials.lost.items() if n]:
        detail += f"; lost: {', '.join(lost)}"
    if "agreement" in trials.failures:
        detail += "; the fast engine and ngspice disagree"
    return Finding("montecarlo", f"{trials.count:,} fabricated chips", trials.passed, detail)


def _nearest(checks: Sequence[Check], with_corner: bool = False) -> str:
    """The checks that failed or, if none did, the one that is nearest its limit.

    Only errors are compared: a stable loop, too, lags by most of its limit.
    """
    errors = (each for each in checks if each.name not in UNITS)
    nearest = max(errors, key=lambda each: each.limit and abs(each.value) / each.limit)
    shown = [each for each in checks if not each.passed] or [nearest]
    return "; ".join(_in_words(each, with_corner) for each in shown)


def _in_words(check: Check, with_corner: bool) -> str:
    name, where = check.name.replace("_", " "), f" {check.detail}" if with_corner else ""
    if isinstance(check.value, int):
        return f"{name}: {check.value} at fault{where}"
    value, limit = (
        with_unit(check, x) or f"{100 * x + 0.0:.3g}%" for x in (check.value, check.limit)
    )
    return f"{name} {value}{where} (limit {limit})"
