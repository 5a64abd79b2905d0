"""`verify` runs the circuit in ngspice and judges it against the ideal motion."""

import tempfile
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import require_size, write_circuit
from hamvlsi.flow.program import circuit_on, network_on
from hamvlsi.models.network import Network
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.registry import process_named
from hamvlsi.report.waveforms import write_comparison
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.verification import Verification, cell_figures, run_checks
from hamvlsi.storage import sha256
from hamvlsi.variation.jobs import meanwhile
from hamvlsi.verification.verdict import Check

if TYPE_CHECKING:  # KLayout loads slowly
    from hamvlsi.results.layout import Layout

MAX_PAIRS = 250  # ngspice 39 takes at most 1,004 pins on a subcircuit
MAX_SYNAPSES = 6_000
SLOW_IMPORTS = "scipy.interpolate", "hamvlsi.report.verification"  # they load while ngspice runs


def verify(
    network: NetworkOrPath,
    out: Path | str | None = None,
    *,
    chip: Path | str | None = None,
    corner: Corner | str | None = None,
    post_layout: bool = False,
    capacitance_scale: float = 1.0,
) -> Verification:
    """Size the circuit, run it and judge it. With `out`, write its files and a plot there.

    With `post_layout`, lay it out first and run the extracted netlist, with the wiring's
    capacitance times `capacitance_scale`. A `corner`, such as "ss,85C", does not change the chip.
    With `chip`, the network runs on the programmable chip that is saved in that folder.
    """
    network = network_on(as_network(network), chip)
    corner = as_corner(corner, process_named(network.chip.process))
    require_verifiable(network)
    if not post_layout:
        if capacitance_scale != 1:
            raise InputError("Only a post-layout run has wiring capacitance to scale.")
        return verify_circuit(circuit_on(network, chip).at(corner), out)
    from hamvlsi.flow.layout import layout_circuit

    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        layout = layout_circuit(circuit_on(network, chip), out or scratch)
        return verify_layout(layout, out, capacitance_scale, corner)


def require_verifiable(network: Network) -> None:
    require_size(network, "verification", MAX_PAIRS, MAX_SYNAPSES)


def verify_layout(
    layout: "Layout",
    out: Path | str | None = None,
    capacitance_scale: float = 1.0,
    corner: Corner | None = None,
) -> Verification:
    source = {layout.gds.name: sha256(layout.gds)}
    circuit, wiring = layout.extracted(capacitance_scale)
    result = verify_circuit(circuit.at(corner), out)
    checks = (Check("drc_violations", len(layout.violations), 0),)
    verdict = result.verdict.post_layout_verdict(checks, wiring)
    return replace(result, verdict=verdict, sha256=result.sha256 | source)


def verify_circuit(circuit: Circuit, out: Path | str | None = None) -> Verification:
    if out is None:
        return Verification(circuit, run_checks(circuit), circuit.netlist_sha256)
    plot, table = (
        circuit.network.output(Path(out), f"{circuit.stem}_verify.{kind}")
        for kind in ("png", "csv")
    )
    with meanwhile(partial(cell_figures, circuit)) as early:  # beside the calibration
        write_circuit(circuit, Path(out))
        for old in (plot, table):  # an old result must not outlive a run that fails
            old.unlink(missing_ok=True)
        with meanwhile(lambda: [*map(import_module, SLOW_IMPORTS)]):
            verdict = run_checks(
                circuit, lambda each: early.result() if each is circuit else cell_figures(each)
            )
    if verdict.transient is None:
        return Verification(circuit, verdict, circuit.netlist_sha256)
    from hamvlsi.report.verification import draw_verification

    draw_verification(plot, circuit.network, verdict, circuit.design.corner.name)
    system = circuit.network.system
    labels, comparison = system.labels_of(system.names), verdict.transient.comparison
    write_comparison(table, labels, comparison, circuit.network.original)
    return Verification(circuit, verdict, circuit.netlist_sha256, plot.name)
