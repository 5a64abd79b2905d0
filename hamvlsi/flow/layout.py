"""From a sized circuit to a checked layout and its companion views."""

import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hamvlsi import checks
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import circuit_file
from hamvlsi.drawing import views
from hamvlsi.drawing.chip import Chip, draw_chip
from hamvlsi.drawing.floorplan import facing_neurons
from hamvlsi.drawing.gds import write_gds
from hamvlsi.drawing.levels import twin
from hamvlsi.drawing.measure import Measures, measure
from hamvlsi.drawing.tile import draw_tile
from hamvlsi.flow.netlist import Circuit, netlist, write_circuit
from hamvlsi.flow.result import Result
from hamvlsi.models.network import Network
from hamvlsi.report import tinytapeout
from hamvlsi.report.layout import draw_layout
from hamvlsi.storage import cached, digest, replacing, sha256, write_text
from hamvlsi.variation.jobs import source_digest

MAX_IDEAL_WIRE_SECONDS = 2e-9  # below it, resistance triples a run and changes little
SUFFIXES = {"gds": "gds", "lef": "lef", "verilog": "v", "layer_properties": "lyp", "picture": "png"}


@dataclass(frozen=True, eq=False)
class Layout(Result):
    circuit: Circuit
    chip: Chip
    folder: Path
    measures: Measures
    violations: tuple[checks.Violation, ...]
    lvs: checks.LvsResult
    signed_off: bool  # whether magic, netgen and the shuttle's deck had their say in those two
    sha256: dict[str, str]  # of the GDS and the netlist that were checked, by file

    @property
    def gds(self) -> Path:
        return self.folder / view_files(self.circuit.design)["gds"]

    @property
    def top_cell(self) -> str:
        return self.circuit.design.name

    @property
    def passed(self) -> bool:
        return not self.violations and self.lvs.match

    def extracted(self, capacitance_scale: float) -> tuple[Circuit, str]:
        """The circuit as it was drawn, and in words what that leaves out."""
        return _extracted(self.circuit, self.gds, capacitance_scale)

    def to_json(self) -> dict[str, Any]:
        design = self.circuit.design
        return {
            "name": self.circuit.network.name,
            "design_hash": design.hash,
            "passed": self.passed,
            **view_files(design),
            "top_cell": self.top_cell,
            "netlist": circuit_file(design),
            "area_um2": self.measures.area_um2,
            **asdict(self.measures),
            "drc_violations": len(self.violations),
            "violations": [asdict(violation) for violation in self.violations],
            "lvs_match": self.lvs.match,
            "lvs_problems": self.lvs.problems,
            "signoff": self.signed_off,
            "notes": self.circuit.notes,
        }


def layout(network: Network, out: Path | str, *, signoff: bool = False) -> Layout:
    """Size the circuit, draw it in `out`, and check what was written."""
    return layout_circuit(netlist(network, must_fit=True), out, signoff=signoff)


def layout_circuit(circuit: Circuit, out: Path | str, *, signoff: bool = False) -> Layout:
    design, folder = circuit.design, Path(out)
    chip, gds, measures = draw(circuit, folder)
    checked = circuit.netlist_sha256 | {gds.name: sha256(gds)}
    theirs = checks.Signoff((), checks.LvsResult(()))
    if signoff:  # first, so that a missing tool is reported at once
        theirs = _sign_off(circuit, gds, folder)
    violations = checks.drc(gds, design.name) + theirs.violations
    problems = checks.lvs(gds, design.name, design.netlist).problems + theirs.lvs.problems
    lvs = checks.LvsResult(problems)
    return Layout(circuit, chip, folder, measures, violations, lvs, signoff, checked)


def post_layout(circuit: Circuit) -> Circuit:
    """The circuit with the netlist of its layout, for a stage that needs none of its files."""
    design = circuit.design

    def extract() -> str | None:
        with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
            write_gds(gds := Path(scratch, "chip.gds"), design.name, _chip_of(design))
            return _extracted(circuit, gds, 1.0)[0].extracted

    key = digest(source_digest(), design.netlist)
    return replace(circuit, extracted=cached("extracted", key, extract))


def _extracted(circuit: Circuit, gds: Path, capacitance_scale: float) -> tuple[Circuit, str]:
    found = checks.extract(gds, circuit.design.name, circuit.design.netlist)
    delays = found.delays_seconds.items()  # a line that is not differential stands still
    delay_seconds = max(seconds for net, seconds in delays if twin(net))
    resistance = delay_seconds > MAX_IDEAL_WIRE_SECONDS
    text = found.netlist(capacitance_scale, resistance=resistance)
    ideal = "bias and control lines"
    if not resistance:
        ideal += f", and of the signals, whose longest delay is {delay_seconds * 1e9:.2g} ns"
    estimate = f"the capacitance is an estimate, times {capacitance_scale:g}"
    return replace(circuit, extracted=text), f"the resistance of the {ideal}; {estimate}"


def write_verdict(drawn: Layout, verdict: str) -> None:
    """Opens a tile's bench sheet with this paragraph. A macro has no bench sheet."""
    circuit = drawn.circuit
    if circuit.design.addressed:
        sheet = tinytapeout.bench_sheet(
            circuit.network, circuit.design, circuit.ideal, circuit.bench, verdict
        )
        write_text(circuit.network.output(drawn.folder, tinytapeout.FILES["bench_sheet"]), sheet)


def _sign_off(circuit: Circuit, gds: Path, folder: Path) -> checks.Signoff:
    """The tools' files are kept in signoff/, even if one of the tools breaks."""
    design, output = circuit.design, circuit.network.output
    output(folder, "signoff/schematic.spice")  # refuses another network's folder before the run
    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        try:
            return checks.signoff(gds, design.name, folder / circuit_file(design), Path(scratch))
        finally:
            made = filter(Path.is_file, Path(scratch).iterdir())
            for each, path in [(each, output(folder, f"signoff/{each.name}")) for each in made]:
                with replacing(path) as copy:
                    copy.write_bytes(each.read_bytes())


def view_files(design: Design) -> dict[str, str]:
    """Where each view goes in the output folder. A shuttle's submission has its own places."""
    files = {key: f"{design.name}.{suffix}" for key, suffix in SUFFIXES.items()}
    if design.addressed:
        files |= {key: f"{key}/{files[key]}" for key in ("gds", "lef")} | tinytapeout.FILES
    return files


def draw(circuit: Circuit, folder: Path) -> tuple[Chip, Path, Measures]:
    """Write the netlist, the GDS and its views. Nothing is checked."""
    design, files, chip = circuit.design, view_files(circuit.design), _chip_of(circuit.design)
    if design.addressed:
        texts = tinytapeout.submission(circuit.network, design, circuit.ideal, circuit.bench)
    else:
        texts = {"verilog": views.verilog(design.name, design.top.ports)}
    texts |= {"lef": views.lef(design.name, chip), "layer_properties": views.layer_properties()}
    gds, picture = (circuit.network.output(folder, files[key]) for key in ("gds", "picture"))
    write_circuit(circuit, folder, {files[key]: text for key, text in texts.items()})
    write_gds(gds, design.name, chip)
    draw_layout(picture, design.name, chip)
    return chip, gds, measure(gds, design.name, signals(design))


def _chip_of(design: Design) -> Chip:
    if design.addressed:
        return draw_tile(design.top, facing_neurons(design), design.pins)
    return draw_chip(design.top, facing_neurons(design))


def signals(design: Design) -> set[str]:
    """The nets that carry the network's states between its cells."""
    stems = (stem for nets in design.nodes for stem in (nets.u, nets.sum))
    return {f"{stem}_{side}" for stem in stems for side in "pm"}
