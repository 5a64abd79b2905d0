"""Every other run starts from an operating point. A chip must reach that from a dead supply."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.circuit.periphery import POWER_UP_SECONDS
from hamvlsi.circuit.testbench import CHIP
from hamvlsi.spice import ngspice

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = re.compile(r"(?m)^((?:V\w+|Ibias) \S+ \S+) (?:pwl\(0 )?([^\s)]+).*(?:\n\+.*)*")
LINE_VOLTS = 2e-5  # under 0.1% of a weight
SIGNAL_VOLTS = 3e-4  # a few times ngspice's tolerance


def settling_seconds(circuit, ramp_seconds, edit=lambda netlist: netlist):
    """When the lines and the neurons last stood off their operating point, as the pins ramp up."""
    design = circuit.design
    stems = [stem for nets in design.hardware.nodes for stem in (nets.out, nets.u)]
    lines = {*design.hardware.bias.ports, *["gain"] * bool(design.hardware.activations)} - set(
        design.hardware.top.ports
    )
    watched = {f"v({CHIP}.{net})": LINE_VOLTS for net in lines}
    watched |= {f"v({CHIP}.{stem}_{side})": SIGNAL_VOLTS for stem in stems for side in "pm"}
    bench = re.sub(r"(?m)^\.(tran|save|end)\b.*\n", "", circuit.files[circuit.testbench_file])
    bench = re.sub(r"(?m)^I(?!bias)\w+ .*\n", "", bench)  # the sources' loads: no part of the chip
    # The usual tolerances would take ten times the steps while the chip is half awake.
    bench += ".option method=gear abstol=1e-13 chgtol=1e-16\n"
    bench += f".save {' '.join(watched)}\n"
    held = SOURCE.sub(r"\1 \2", bench) + ".tran 1n 2n\n.end\n"
    resting = ngspice.run(held, circuit.files, 100).require("transient", 1)
    ramped = SOURCE.sub(rf"\1 pwl(0 0 {ramp_seconds} \2)", bench)
    ramped += f".tran 1u {POWER_UP_SECONDS} 0 {POWER_UP_SECONDS / 200} uic\n.end\n"
    files = circuit.files | {circuit.netlist_file: edit(circuit.files[circuit.netlist_file])}
    run = ngspice.run(ramped, files, 200).require("transient", 200)
    assert run["time"][-1] == pytest.approx(POWER_UP_SECONDS)
    off = np.any([abs(run[net] - resting[net][0]) > most for net, most in watched.items()], axis=0)
    return run["time"][off][-1]


def every_line():
    """Its smallest weight needs the weakest bias line."""
    return sigmoid.hamiltonian([[1, 1e-4], [1e-4, 0.7]], -1, q=[1, 0.5])


@pytest.mark.parametrize(
    ("corner", "ramp_seconds", "target"),
    [("tt", 1e-5, "macro"), ("tt,0C", 1e-2, "macro"), ("ff,85C", 1e-3, "tinytapeout")],
)
def test_the_bias_lines_and_the_neurons_wake(corner, ramp_seconds, target):
    circuit = hamvlsi.netlist(replace(every_line(), chip=sigmoid.chip(target=target)))
    assert settling_seconds(circuit.at(corner), ramp_seconds) < POWER_UP_SECONDS / 2


@pytest.mark.slow
def test_the_gain_bias_wakes_unless_it_is_broken():
    circuit = hamvlsi.netlist(hamvlsi.hopfield([[0, 1], [1, 0]], u=[0.3, -0.1], gain=4))
    cold = circuit.at("ss,0C")
    assert settling_seconds(cold, 1e-2) < POWER_UP_SECONDS / 2
    assert settling_seconds(circuit.at("ff,85C"), 1e-5) < POWER_UP_SECONDS / 2

    def without_tail(netlist):
        return re.sub(r"(?im)(^\.subckt \w+_gain_bias.*\n)xtail.*\n", r"\1", netlist)

    assert settling_seconds(cold, 1e-2, without_tail) > POWER_UP_SECONDS / 2
