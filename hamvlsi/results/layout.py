"""A checked layout, and the post-layout netlist that is extracted from it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hamvlsi import checks
from hamvlsi.checks.extracted import MIN_COUPLING_FARADS
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.levels import twin
from hamvlsi.drawing.measure import Measures
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.result import Result

MAX_IDEAL_WIRE_SECONDS = 2e-9  # below this RC delay, resistance triples a run for little change
TRIMMED_COUPLING_FARADS = 1e-16  # a smaller coupling is worth less than the step of a trim


@dataclass(frozen=True, eq=False, repr=False)
class Layout(Result):
    """A layout is a chip's GDS, with the findings of DRC and LVS on it."""

    circuit: Circuit
    chip: DrawnChip
    folder: Path
    measures: Measures
    violations: tuple[checks.Violation, ...]
    lvs: checks.LvsResult
    signed_off: bool  # whether those two include magic, netgen and the shuttle's deck
    sha256: dict[str, str]  # of the GDS and the netlist that were checked, by file

    @property
    def gds(self) -> Path:
        return self.folder / self.circuit.view_files["gds"]

    @property
    def top_cell(self) -> str:
        return self.circuit.design.name

    @property
    def passed(self) -> bool:
        return not self.violations and self.lvs.match

    def extracted(self, capacitance_scale: float) -> tuple[Circuit, str]:
        """The post-layout circuit, and a description of what the extraction leaves out."""
        text, left_out = extracted_netlist(
            self.circuit.design.hardware, self.gds, capacitance_scale
        )
        return self.circuit.simulating(text), left_out

    def to_json(self) -> dict[str, Any]:
        design = self.circuit.design
        return {
            "name": self.circuit.network.name,
            "design_hash": design.hash,
            "passed": self.passed,
            **{key: x for key, x in self.circuit.view_files.items() if (self.folder / x).exists()},
            "top_cell": self.top_cell,
            **self.circuit.target.to_json(design.hardware),
            "netlist": design.netlist_file,
            "area_um2": self.measures.area_um2,
            **asdict(self.measures),
            "drc_violations": len(self.violations),
            "violations": [asdict(violation) for violation in self.violations],
            "lvs_match": self.lvs.match,
            "lvs_problems": self.lvs.problems,
            "signoff": self.signed_off,
            "notes": self.circuit.notes,
        }


def extracted_netlist(hardware: Hardware, gds: Path, capacitance_scale: float) -> tuple[str, str]:
    found = checks.extract(gds, hardware.name, hardware.netlist, hardware.process)
    delays = found.delays_seconds.items()  # only the differential lines carry signals
    delay_seconds = max(seconds for net, seconds in delays if twin(net))
    # Where resistors set the weights, a wire in series changes them however fast it is. Trims take
    # that out as they do the far larger mismatch, and a large chip would take hours with it.
    needed = hardware.layout_hints.banks_resistors or delay_seconds > MAX_IDEAL_WIRE_SECONDS
    resistance = needed and not hardware.register_bits
    least_farads = TRIMMED_COUPLING_FARADS if hardware.register_bits else MIN_COUPLING_FARADS
    text = found.netlist(capacitance_scale, resistance=resistance, min_coupling_farads=least_farads)
    ideal = "bias and control lines"
    if not resistance:
        ideal += f", and of the signals, whose longest delay is {delay_seconds * 1e9:.2g} ns"
    elif crowded := hardware.signals.difference(found.wires):
        ideal += f", and of {len(crowded)} signal wires that have too many terminals"
    estimate = f"the capacitance is an estimate, times {capacitance_scale:g}"
    return text, f"the resistance of the {ideal}; {estimate}"
