"""`layout` draws a sized circuit, checks the drawing and writes its companion views."""

import tempfile
from pathlib import Path

from hamvlsi import checks
from hamvlsi.cache import cached
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.drawing import views
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.gds import write_gds
from hamvlsi.drawing.measure import Measures, measure
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import netlist, write_circuit
from hamvlsi.manifest import Manifest
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.layout import Layout, extracted_netlist
from hamvlsi.storage import replacing, sha256, write_text
from hamvlsi.targets.target import Target


def layout(network: NetworkOrPath, out: Path | str, *, signoff: bool = False) -> Layout:
    """Size the circuit, draw it in `out`, and check what was written."""
    network = as_network(network)
    return layout_circuit(netlist(network, must_fit=True), out, signoff=signoff)


def layout_circuit(circuit: Circuit, out: Path | str, *, signoff: bool = False) -> Layout:
    design, folder, process = circuit.design, Path(out), circuit.design.hardware.process
    chip, gds, measures = draw(circuit, folder)
    checked = circuit.netlist_sha256 | {gds.name: sha256(gds)}
    external = checks.Signoff((), checks.LvsResult(()))
    if signoff:  # sign-off runs first, so that a missing tool is reported at once
        external = _sign_off(circuit, gds, folder)
    violations = checks.drc(gds, design.name, process) + external.violations
    problems = checks.lvs(gds, design.name, design.hardware.netlist, process).problems
    lvs = checks.LvsResult(problems + external.lvs.problems)
    return Layout(circuit, chip, folder, measures, violations, lvs, signoff, checked)


def post_layout(circuit: Circuit) -> Circuit:
    """The circuit with its post-layout netlist, for a stage that needs no layout files."""
    return circuit.simulating(_post_layout_netlist(circuit.design.hardware, circuit.target))


@cached()
def _post_layout_netlist(hardware: Hardware, target: Target) -> str:
    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        write_gds(gds := Path(scratch, "chip.gds"), hardware.name, target.draw(hardware))
        return extracted_netlist(hardware, gds, 1.0)[0]


def write_verdict(result: Layout, verdict: str) -> None:
    """Opens a tile's bench sheet with this paragraph. A macro has no bench sheet."""
    circuit, files = result.circuit, result.circuit.view_files
    texts = circuit.target.texts(circuit.network, circuit.design, circuit.ideal, verdict)
    for key, text in texts.items():
        if files[key] == circuit.target.verdict_file:
            write_text(circuit.network.output(result.folder, files[key]), text)


def _sign_off(circuit: Circuit, gds: Path, folder: Path) -> checks.Signoff:
    """The tools' files are kept in signoff/, even if one of the tools breaks."""
    design, output = circuit.design, circuit.network.output
    output(folder, "signoff/schematic.spice")  # refuses another network's folder before the run
    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        try:
            return checks.signoff(
                gds,
                design.name,
                folder / design.netlist_file,
                Path(scratch),
                design.hardware.process,
            )
        finally:
            made = filter(Path.is_file, Path(scratch).iterdir())
            for each, path in [(each, output(folder, f"signoff/{each.name}")) for each in made]:
                with replacing(path) as copy:
                    copy.write_bytes(each.read_bytes())


def draw(circuit: Circuit, folder: Path) -> tuple[DrawnChip, Path, Measures]:
    """Write the netlist, the GDS and its views. Nothing is checked."""
    from hamvlsi.report.layout import draw_layout  # Matplotlib loads slowly

    design, files, target = circuit.design, circuit.view_files, circuit.target
    process = design.hardware.process
    chip, texts = target.draw(design.hardware), target.texts(circuit.network, design, circuit.ideal)
    texts |= {
        "lef": views.lef(design.name, chip),
        "layer_properties": views.layer_properties(process),
    }
    gds, picture = (circuit.network.output(folder, files[key]) for key in ("gds", "picture"))
    manifest = Manifest(folder)
    for name in target.placeholders_in(folder):
        manifest.adopt(name, circuit.network.name)
    users = [x for x in target.default_files if (folder / x).exists() and not manifest.is_ours(x)]
    write_circuit(circuit, folder, {files[x]: texts[x] for x in texts if files[x] not in users})
    write_gds(gds, design.name, chip)
    draw_layout(picture, design.name, chip)
    return chip, gds, measure(gds, design.name, design.hardware.signals, process)
