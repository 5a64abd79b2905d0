"""`build` runs every stage that a tape-out needs, in one folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hamvlsi.flow.analyze import analyze
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.corners import sweep_circuit
from hamvlsi.flow.layout import layout_circuit, write_verdict
from hamvlsi.flow.montecarlo import montecarlo_circuit
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.route import route
from hamvlsi.flow.simulate import simulate
from hamvlsi.flow.stages import Stages
from hamvlsi.flow.stale import REPORTS, withdraw_verdict
from hamvlsi.flow.verify import require_verifiable, verify_circuit, verify_layout
from hamvlsi.models.network import Network
from hamvlsi.pdk.corners import single_variations
from hamvlsi.progress import LOG
from hamvlsi.registry import process_named
from hamvlsi.report.datasheet import datasheet
from hamvlsi.results.build import Build
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.corners import CornerSweep
from hamvlsi.results.provenance import Provenance, hashes, settings_of, versions
from hamvlsi.spice import ngspice
from hamvlsi.storage import claiming, recording, write_json, write_text
from hamvlsi.variation.baseline import baseline
from hamvlsi.variation.jobs import meanwhile


def build(network: NetworkOrPath, out: Path | str, *, quick: bool = False) -> Build:
    """Run each stage whose inputs have changed, and write NAME_datasheet.html and NAME_build.json.

    A `quick` build leaves out the corners and mismatch, and says so.
    """
    network = as_network(network)
    folder = Path(out)
    with claiming(folder):
        withdraw_verdict(network, folder)  # a pass must not outlive a run that breaks off
        require_verifiable(network)
        report, sheet = (
            network.output(folder, each.format(network.identifier)) for each in REPORTS
        )
        result = _run_stages(network, folder, sheet, quick)
        write_verdict(result.layout, result.bench_verdict)
        write_text(sheet, datasheet(result))
        write_json(report, result.to_json())
    return result


def _run_stages(network: Network, folder: Path, sheet: Path, quick: bool) -> Build:
    tools, sources = versions(process_named(network.chip.process)), hashes(network.sources)
    LOG.info("Sizing the circuit")
    with recording(folder) as shared:
        circuit = netlist(network, folder)
    design = circuit.design
    stages = Stages(
        folder, network.identifier, [tools, ngspice.fingerprint()], _parts(circuit), shared
    )
    run, chip = (
        stages.run,
        [design.hardware.netlist, circuit.target.texts(network, design, circuit.ideal)],
    )
    wired = replace(network, system=design.system, start=None)
    wiring = [network.name, network.chip, design.system]

    analysis = run("analyze", "Analysing the network", network, lambda: analyze(network, folder))
    simulation = run("simulate", "Finding its motion", network, lambda: simulate(network, folder))
    routed = run("route", "Comparing placements", wiring, lambda: route(wired, folder))
    verification = run(
        "verify", "Running it in ngspice", [chip, network], lambda: verify_circuit(circuit, folder)
    )
    settings, post_layout, trials, computer = settings_of(network), None, None, None
    varied = verification.passed and not quick

    def corners() -> CornerSweep:
        others = single_variations(design.corner.process, design.hardware.biased)[1:]
        sweep = partial(sweep_circuit, circuit, others)
        return run("corners", "Running the corners", [chip, network], sweep)

    # The stages after layout leave cores idle, and the corners need nothing from them.
    with meanwhile(lambda: corners() if varied else None) as sweeping:
        drawing = partial(layout_circuit, circuit, folder)
        layout = run("layout", "Drawing and checking the layout", chip, drawing)
        layout_hashes = hashes([folder / circuit.netlist_file, layout.gds])
        if layout.lvs.match:
            post_layout = run(
                "post_layout",
                "Running the post-layout netlist",
                [layout_hashes, network],
                lambda: verify_layout(layout, folder),
            )
        if varied and post_layout:
            extracted = post_layout.circuit
            trials = run(
                "montecarlo",
                "Running Monte Carlo, with mismatch and noise",
                [chip, network, extracted.extracted],
                lambda: montecarlo_circuit(extracted, folder),
            )
        sweep = sweeping.result()
    if trials:
        race = partial(baseline, circuit.ideal, trials.judge, trials.chip_error.p90)
        computer = run("baseline", "Timing this computer", [network, trials.chip_error], race)
        settings |= {"mismatch trials": trials.count, "their seed": trials.seed}
    delivered = [folder / circuit.netlist_file, layout.gds]
    if post_layout:
        delivered.append(folder / post_layout.circuit.netlist_file)
    provenance = Provenance(tools, settings, sources | hashes(delivered))
    results = analysis, simulation, routed, verification, layout, post_layout, sweep, trials
    return Build(*results, computer, provenance, sheet, tuple(sorted(stages.reused)))


def _parts(circuit: Circuit) -> dict[str, Any]:
    """The objects that the stages' results refer to, which are not stored with them."""
    design = circuit.design
    return {
        "circuit": circuit,
        "network": circuit.network,
        "system": circuit.network.system,
        "ideal": circuit.ideal,
        "design": design,
    }
