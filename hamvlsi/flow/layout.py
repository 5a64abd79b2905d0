"""From a sized circuit to a checked layout and its companion views."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hamvlsi import checks
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import circuit_file
from hamvlsi.flow.netlist import Circuit, netlist, write_circuit
from hamvlsi.layout import views
from hamvlsi.layout.chip import Chip, draw_chip
from hamvlsi.layout.floorplan import facing_neurons
from hamvlsi.layout.gds import write_gds
from hamvlsi.layout.measure import Measures, measure
from hamvlsi.models.network import Network
from hamvlsi.report.layout import draw_layout
from hamvlsi.storage import write_text

VIEWS = {"gds": "gds", "lef": "lef", "verilog": "v", "layer_properties": "lyp", "picture": "png"}


@dataclass(frozen=True, eq=False)
class Layout:
    circuit: Circuit
    chip: Chip
    gds: Path  # the other views lie beside it
    measures: Measures
    violations: tuple[checks.Violation, ...]
    lvs: checks.LvsResult
    signed_off: bool  # whether magic, netgen and the shuttle's deck had their say in those two

    @property
    def top_cell(self) -> str:
        return self.circuit.design.name

    @property
    def passed(self) -> bool:
        return not self.violations and self.lvs.match

    def to_json(self) -> dict[str, Any]:
        design = self.circuit.design
        return {
            "name": self.circuit.network.name,
            "design_hash": design.hash,
            "passed": self.passed,
            **{key: f"{design.name}.{suffix}" for key, suffix in VIEWS.items()},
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
    return layout_circuit(netlist(network), out, signoff=signoff)


def layout_circuit(
    circuit: Circuit, out: Path | str, *, signoff: bool = False, width_nm: int | None = None
) -> Layout:
    """With `width_nm`, the slots are folded as little as that width allows."""
    design, folder = circuit.design, Path(out)
    chip, gds, measures = draw(circuit, folder, width_nm)
    theirs = checks.Signoff((), checks.LvsResult(()))
    if signoff:  # first, so that a missing tool is reported at once
        theirs = checks.signoff(gds, design.name, folder / circuit_file(design), folder / "signoff")
    violations = checks.drc(gds, design.name) + theirs.violations
    problems = checks.lvs(gds, design.name, design.netlist).problems + theirs.lvs.problems
    return Layout(circuit, chip, gds, measures, violations, checks.LvsResult(problems), signoff)


def draw(
    circuit: Circuit, folder: Path, width_nm: int | None = None
) -> tuple[Chip, Path, Measures]:
    """Write the netlist, the GDS and its views. Nothing is checked."""
    design = circuit.design
    chip = draw_chip(design.top, facing_neurons(design), width_nm)
    paths = {
        key: circuit.network.output(folder, f"{design.name}.{suffix}")
        for key, suffix in VIEWS.items()
    }
    write_circuit(circuit, folder)
    write_gds(paths["gds"], design.name, chip)
    write_text(paths["lef"], views.lef(design.name, chip))
    write_text(paths["verilog"], views.verilog(design.name, design.top.ports))
    write_text(paths["layer_properties"], views.layer_properties())
    draw_layout(paths["picture"], design.name, chip)
    return chip, paths["gds"], measure(paths["gds"], design.name, signals(design))


def signals(design: Design) -> set[str]:
    """The nets that carry the network's states between its cells."""
    stems = (stem for nets in design.nets for stem in (nets.u, nets.sum))
    return {f"{stem}_{side}" for stem in stems for side in "pm"}
