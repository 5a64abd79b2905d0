"""Every stage that a tape-out needs, in one folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from hamvlsi.flow.analyze import Analysis, Portrait, analyze
from hamvlsi.flow.layout import Layout, layout_circuit
from hamvlsi.flow.netlist import REPORTS, Circuit, netlist
from hamvlsi.flow.provenance import Provenance, hashes, settings_of, versions
from hamvlsi.flow.result import Result
from hamvlsi.flow.route import Routed, route
from hamvlsi.flow.simulate import Simulation, simulate
from hamvlsi.flow.stages import Stages
from hamvlsi.flow.verify import Verification, require_verifiable, verify_circuit, verify_layout
from hamvlsi.models.network import Network
from hamvlsi.progress import LOG
from hamvlsi.report.datasheet import datasheet
from hamvlsi.spice import ngspice
from hamvlsi.storage import claiming, recording, write_json, write_text
from hamvlsi.verification.verdict import Check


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
    provenance: Provenance
    datasheet: Path
    reused: tuple[str, ...]  # the stages whose earlier results still held

    @property
    def findings(self) -> list[Finding]:
        """The verdict of each stage."""
        results = (self.verification, self.layout, self.post_layout)
        designs = [result.circuit.design for result in results if result]
        named = sorted({design.hash for design in designs})
        same_chip = len(named) == 1 and designs[0].placement == self.routed.placement
        drawn = self.layout
        physical = (
            f"{len(drawn.violations):,} DRC violations, "
            f"and LVS {'matches' if drawn.lvs.match else 'does not match'}"
        )
        return [
            Finding("verify", "The circuit", *_verdict(self.verification)),
            Finding("layout", "The layout", drawn.passed, physical),
            Finding("post_layout", "The circuit as drawn", *_verdict(self.post_layout)),
            Finding("design_hash", "One chip throughout", same_chip, " and ".join(named)),
        ]

    @property
    def failures(self) -> list[str]:
        return [finding.stage for finding in self.findings if not finding.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def not_checked(self) -> list[str]:
        return list((self.post_layout or self.verification).verdict.not_checked)

    def to_json(self) -> dict[str, Any]:
        """The keys of `route`, `layout` and `verify`, and then each stage under its own name."""
        stages = {
            "analyze": self.analysis.to_json(),
            "simulate": self.simulation.to_json(),
            "route": self.routed.to_json(),
            "layout": self.layout.to_json(),
            "verify": self.verification.to_json(),
        }
        return {
            "written_by": "hamvlsi",
            "frequencies": stages["analyze"].get("frequencies"),
            **stages["route"] | stages["layout"] | stages["verify"],
            **stages,
            "post_layout": self.post_layout and self.post_layout.to_json(),
            "passed": self.passed,
            "failures": self.failures,
            "not_checked": self.not_checked,
            "datasheet": self.datasheet.name,
            "provenance": asdict(self.provenance),
            "reused": list(self.reused),
        }


def build(network: Network, out: Path | str) -> Build:
    """Also writes NAME_datasheet.html and NAME_build.json. Only what has changed is redone."""
    folder = Path(out)
    require_verifiable(network)
    with claiming(folder):
        report, sheet = (
            network.output(folder, each.format(network.identifier)) for each in REPORTS
        )
        for old in (report, sheet):  # a pass must not outlive a run that breaks off
            old.unlink(missing_ok=True)
        result = _run_stages(network, folder, sheet)
        write_text(sheet, datasheet(result))
        write_json(report, result.to_json())
    return result


def _run_stages(network: Network, folder: Path, sheet: Path) -> Build:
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
    provenance = Provenance(tools, settings_of(network), sources | made)
    results = analysis, simulation, routed, verification, drawn, post_layout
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
    """The checks that failed or, if none did, the one that is nearest its limit."""
    if result is None:
        return False, "not run, since the layout does not match the netlist"
    checks = result.verdict.checks
    nearest = max(checks, key=lambda each: each.limit and abs(each.value) / each.limit)
    shown = [each for each in checks if not each.passed] or [nearest]
    return result.passed, "; ".join(map(_in_words, shown))


def _in_words(check: Check) -> str:
    name = check.name.replace("_", " ")
    if isinstance(check.value, int):
        return f"{name}: {check.value} at fault"
    return f"{name} {100 * check.value:.3g}%, against a limit of {100 * check.limit:.3g}%"
