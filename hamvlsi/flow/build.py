"""Every stage that a tape-out needs, in one folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from hamvlsi.flow.analyze import Analysis, Portrait, analyze
from hamvlsi.flow.corners import Sweep, sweep_circuit
from hamvlsi.flow.layout import Layout, layout_circuit, write_verdict
from hamvlsi.flow.montecarlo import MonteCarlo, montecarlo_circuit
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.flow.provenance import Provenance, hashes, settings_of, versions
from hamvlsi.flow.result import Result
from hamvlsi.flow.route import Routed, route
from hamvlsi.flow.simulate import Simulation, simulate
from hamvlsi.flow.stages import Stages
from hamvlsi.flow.stale import REPORTS, withdraw_verdict
from hamvlsi.flow.verify import (
    Verification,
    judged_limits,
    require_verifiable,
    verify_circuit,
    verify_layout,
)
from hamvlsi.models.network import Network
from hamvlsi.progress import LOG
from hamvlsi.report.datasheet import datasheet
from hamvlsi.spice import ngspice
from hamvlsi.storage import claiming, recording, write_json, write_text
from hamvlsi.variation.sweep import ALONE
from hamvlsi.verification.verdict import MISMATCH, OTHER_CORNERS, Check

NOMINAL_ADVICE = (
    "Errors grow with each period, so try a shorter `duration` in [run]. If a slow mode fails, "
    "`hamvlsi reduce --to modes` gives each mode an oscillator of its own."
)
ADVICE = {
    **dict.fromkeys(("verify", "post_layout"), NOMINAL_ADVICE),
    "layout": "Try another placement, with another `seed` in [chip].",
    "corners": (
        "`hamvlsi verify --corner NAME` draws a corner that fails. Try a shorter `duration` in "
        "[run], or state in [limits] the error that you can accept."
    ),
    "design_hash": "A file changed during the build. Build again.",
}


class Finding(NamedTuple):
    stage: str
    title: str
    passed: bool
    detail: str


@dataclass(frozen=True, eq=False)
class Build(Result):
    analysis: Analysis | Portrait
    simulation: Simulation
    routed: Routed
    verification: Verification
    layout: Layout
    post_layout: Verification | None  # None if the layout does not match the netlist
    corners: Sweep | None  # None, like the next, if the build was quick or the circuit failed
    montecarlo: MonteCarlo | None
    provenance: Provenance
    datasheet: Path
    reused: tuple[str, ...]  # the stages whose earlier results still held

    @property
    def findings(self) -> list[Finding]:
        """The verdict of each stage."""
        drawn = self.layout
        physical = (
            f"{len(drawn.violations):,} DRC violations, "
            f"and LVS {'matches' if drawn.lvs.match else 'does not match'}"
        )
        return [
            *([_yield_finding(self.montecarlo)] if self.montecarlo else []),
            Finding("verify", "Nominal, pre-layout", *_verdict(self.verification)),
            Finding("layout", "The layout", drawn.passed, physical),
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
        if design.placement != self.routed.placement:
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
    def advice(self) -> tuple[str, ...]:
        """What to try about each stage that fails."""
        lines = [*self.montecarlo.advice] if self.montecarlo else []
        lines += [ADVICE[stage] for stage in self.failures if stage in ADVICE]
        return tuple(dict.fromkeys(lines))

    @property
    def failures(self) -> list[str]:
        return [finding.stage for finding in self.findings if not finding.passed]

    @property
    def passed(self) -> bool:
        """A quick build may have no failures, but it has not judged the fabricated chips."""
        return self.montecarlo is not None and not self.failures

    @property
    def not_checked(self) -> list[str]:
        """What one stage leaves out, another may cover."""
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
            "passed": self.passed,
            "yield_judged": self.montecarlo is not None,
            "failures": self.failures,
            "advice": list(self.advice),
            "not_checked": self.not_checked,
            "datasheet": self.datasheet.name,
            "provenance": asdict(self.provenance),
            "reused": list(self.reused),
        }


def build(network: Network, out: Path | str, *, quick: bool = False) -> Build:
    """Also writes NAME_datasheet.html and NAME_build.json. Only what has changed is redone.

    A `quick` build leaves out the corners and mismatch, and says so.
    """
    folder = Path(out)
    with claiming(folder):
        withdraw_verdict(network, folder)  # a pass must not outlive a run that breaks off
        require_verifiable(network)
        report, sheet = (
            network.output(folder, each.format(network.identifier)) for each in REPORTS
        )
        result = _run_stages(network, folder, sheet, quick)
        write_verdict(result.layout, _sheet_verdict(result))
        write_text(sheet, datasheet(result))
        write_json(report, result.to_json())
    return result


def _sheet_verdict(result: Build) -> str:
    lead = "This design was verified in simulation." if result.passed else ""
    return f"**{result.headline}** {result.conclusion.rstrip('.')}. {lead}"


def _run_stages(network: Network, folder: Path, sheet: Path, quick: bool) -> Build:
    tools, sources = versions(), hashes(network.sources)
    LOG.info("Sizing the circuit")
    with recording(folder) as shared:
        circuit = netlist(network, folder)
    design = circuit.design
    stages = Stages(
        folder, network.identifier, [tools, ngspice.fingerprint()], _parts(circuit), shared
    )
    run, chip = stages.run, [design.netlist, design.addressed and network]
    wired = replace(network, system=design.system, start=None)
    wiring = [network.name, network.chip, design.system]

    analysis = run("analyze", "Analysing the network", network, lambda: analyze(network, folder))
    simulation = run("simulate", "Finding its motion", network, lambda: simulate(network, folder))
    routed = run("route", "Comparing placements", wiring, lambda: route(wired, folder))
    verification = run(
        "verify", "Running it in ngspice", [chip, network], lambda: verify_circuit(circuit, folder)
    )
    drawn = run(
        "layout", "Drawing and checking the layout", chip, lambda: layout_circuit(circuit, folder)
    )
    made = hashes([folder / circuit.netlist_file, drawn.gds])
    post_layout = None
    if drawn.lvs.match:
        post_layout = run(
            "post_layout",
            "Running what was drawn",
            [made, network],
            lambda: verify_layout(drawn, folder),
        )
    settings, sweep, trials = settings_of(network), None, None
    if verification.passed and not quick:
        others = [corner for corner in ALONE if corner != design.corner]
        sweep = run(
            "corners",
            "Running the corners",
            [chip, network],
            lambda: sweep_circuit(circuit, others),
        )
    if verification.passed and post_layout and not quick:
        extracted = post_layout.circuit
        trials = run(
            "montecarlo",
            "Trying it with mismatch and noise",
            [chip, network, extracted.extracted],
            lambda: montecarlo_circuit(extracted, folder),
        )
        settings |= {"mismatch trials": trials.count, "their seed": trials.seed}
    delivered = [folder / circuit.netlist_file, drawn.gds]
    if post_layout:
        delivered.append(folder / post_layout.circuit.netlist_file)
    provenance = Provenance(tools, settings, sources | hashes(delivered))
    results = analysis, simulation, routed, verification, drawn, post_layout, sweep, trials
    return Build(*results, provenance, sheet, tuple(stages.reused))


def _parts(circuit: Circuit) -> dict[str, Any]:
    """What the results of the stages refer to."""
    design = circuit.design
    return {
        "circuit": circuit,
        "network": circuit.network,
        "system": circuit.network.system,
        "ideal": circuit.ideal,
        "design": design,
    }


def _verdict(result: Verification | None) -> tuple[bool, str]:
    if result is None:
        return False, "not run, since the layout does not match the netlist"
    return result.passed, _nearest(result.verdict.checks)


def _corner_finding(sweep: Sweep) -> Finding:
    detail = _nearest(sweep.checks, placed=True)
    if sweep.failures:
        detail = f"{len(sweep.failures)} fail: {detail}"
    return Finding("corners", f"Nominal, in {len(sweep.runs)} corners", sweep.passed, detail)


def _yield_finding(trials: MonteCarlo) -> Finding:
    (low, high), wanted = trials.interval, trials.judge.limits.min_yield
    detail = f"yield {trials.yield_:.1%} ({low:.1%} to {high:.1%}), where {wanted:.1%} is wanted"
    if lost := [f"{n:,} on {check.replace('_', ' ')}" for check, n in trials.lost.items() if n]:
        detail += f"; lost: {', '.join(lost)}"
    if "agreement" in trials.failures:
        detail += "; the fast engine and ngspice disagree"
    return Finding("montecarlo", f"{trials.count:,} fabricated chips", trials.passed, detail)


def _nearest(checks: Sequence[Check], placed: bool = False) -> str:
    """The checks that failed or, if none did, the one that is nearest its limit."""
    nearest = max(checks, key=lambda each: each.limit and abs(each.value) / each.limit)
    shown = [each for each in checks if not each.passed] or [nearest]
    return "; ".join(_in_words(each, placed) for each in shown)


def _in_words(check: Check, placed: bool) -> str:
    name, where = check.name.replace("_", " "), f" {check.detail}" * placed
    if isinstance(check.value, int):
        return f"{name}: {check.value} at fault{where}"
    return f"{name} {100 * check.value:.3g}%{where} (limit {100 * check.limit:.3g}%)"
