"""Every other run starts from an operating point. A chip must reach that from a dead supply."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hamvlsi
from hamvlsi.circuit.testbench import CHIP
from hamvlsi.pdk.corners import as_corner
from hamvlsi.report.tinytapeout import POWER_UP_SECONDS
from hamvlsi.spice import ngspice

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = re.compile(r"(?m)^((?:V\w+|Ibias) \S+ \S+) (?:pwl\(0 )?([^\s)]+).*(?:\n\+.*)*")
SETTLED_VOLTS = 2e-5  # on a bias line, under 0.1% of a weight


def settling_seconds(circuit, ramp_seconds, edit=lambda netlist: netlist):
    """When the lines and the neurons last stood off their operating point, as the pins ramp up."""
    design = circuit.design
    stems = [stem for nets in design.nodes for stem in (nets.out, nets.u)]
    nets = {*design.bias.ports, *(f"{stem}_{side}" for stem in stems for side in "pm")}
    nets |= {"gain"} if design.activations else set()
    watched = [f"v({CHIP}.{net})" for net in nets - set(design.top.ports)]
    bench = re.sub(r"(?m)^\.(tran|save|end)\b.*\n", "", circuit.files[circuit.testbench_file])
    bench += f".option method=gear\n.save {' '.join(watched)}\n"
    held = SOURCE.sub(r"\1 \2", bench) + ".tran 1n 2n\n.end\n"
    resting = ngspice.run(held, circuit.files, 100).require("transient", 1)
    ramped = SOURCE.sub(rf"\1 pwl(0 0 {ramp_seconds} \2)", bench)
    ramped += f".tran {ramp_seconds / 10} {POWER_UP_SECONDS} 0 {POWER_UP_SECONDS / 200} uic\n.end\n"
    files = circuit.files | {circuit.netlist_file: edit(circuit.files[circuit.netlist_file])}
    run = ngspice.run(ramped, files, 200).require("transient", 200)
    assert run["time"][-1] == pytest.approx(POWER_UP_SECONDS)
    off = np.max([abs(run[net] - resting[net][0]) for net in watched], axis=0) > SETTLED_VOLTS
    return run["time"][off][-1]


def every_line():
    """Its smallest weight needs the weakest bias line."""
    return hamvlsi.hamiltonian([[1, 1e-4], [1e-4, 0.7]], -1, q=[1, 0.5])


@pytest.mark.parametrize(
    ("corner", "ramp_seconds", "target"),
    [("tt", 1e-5, "macro"), ("ss,0C", 1e-2, "macro"), ("ff,85C", 1e-3, "tinytapeout")],
)
def test_the_bias_lines_and_the_neurons_wake(corner, ramp_seconds, target):
    circuit = hamvlsi.netlist(replace(every_line(), chip=hamvlsi.Chip(target=target)))
    assert settling_seconds(circuit.at(as_corner(corner)), ramp_seconds) < POWER_UP_SECONDS / 2
