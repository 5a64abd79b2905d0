"""Every stage that a tape-out needs, in one folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hamvlsi.flow.analyze import Analysis, analyze
from hamvlsi.flow.layout import Layout, layout_circuit
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.route import Routed, route
from hamvlsi.flow.simulate import Simulation, simulate
from hamvlsi.flow.verify import Verification, require_verifiable, verify_circuit, verify_layout
from hamvlsi.models.network import Network
from hamvlsi.storage import write_text


@dataclass(frozen=True, eq=False)
class Build:
    analysis: Analysis
    simulation: Simulation
    routed: Routed
    verification: Verification
    layout: Layout
    post_layout: Verification | None  # None if the layout does not match the netlist

    @property
    def failures(self) -> list[str]:
        results = (self.verification, self.layout, self.post_layout)
        designs = [result.circuit.design for result in results if result]
        same_chip = len({design.hash for design in designs}) == 1
        stages = {
            "verify": self.verification.passed,
            "layout": self.layout.passed,
            "post_layout": self.post_layout is not None and self.post_layout.passed,
            "design_hash": same_chip and designs[0].placement == self.routed.placement,
        }
        return [stage for stage, passed in stages.items() if not passed]

    @property
    def passed(self) -> bool:
        return not self.failures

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
            "frequencies": stages["analyze"]["frequencies"],
            **stages["route"] | stages["layout"] | stages["verify"],
            **stages,
            "post_layout": self.post_layout and self.post_layout.to_json(),
            "passed": self.passed,
            "failures": self.failures,
        }


def build(
    network: Network, out: Path | str, progress: Callable[[str], None] = lambda _: None
) -> Build:
    """Also writes the whole result as NAME_build.json. `progress` is told of each stage."""
    require_verifiable(network)
    progress("Sizing the circuit")
    circuit = netlist(network, out)
    report = network.output(Path(out), f"{circuit.design.name}_build.json")
    report.unlink(missing_ok=True)  # an old pass must not outlive a run that breaks off
    analysis, simulation = analyze(network, out), simulate(network, out)
    routed = route(replace(network, system=circuit.design.system, start=None), out)
    progress("Running it in ngspice")
    verification = verify_circuit(circuit, out)
    progress("Drawing and checking the layout")
    drawn = layout_circuit(circuit, out)
    progress("Running what was drawn")
    post_layout = verify_layout(drawn, out) if drawn.lvs.match else None
    result = Build(analysis, simulation, routed, verification, drawn, post_layout)
    write_text(report, json.dumps(result.to_json()) + "\n")
    return result
