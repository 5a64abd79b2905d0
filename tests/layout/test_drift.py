"""What the wiring does to the energy, and how far the extraction is trusted with it."""

from dataclasses import replace

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi import checks
from hamvlsi.flow.layout import draw
from hamvlsi.flow.verify import verify_circuit

SPRING = sigmoid.mechanical(1, q=1)


def figures(verdict):
    return {check.name: check.value for check in verdict.checks}


def test_a_tiles_outputs_couple_alike_to_both_held_nets(tmp_path):
    circuit = hamvlsi.netlist(replace(SPRING, chip=sigmoid.chip(target="tinytapeout")))
    found = checks.extract(draw(circuit, tmp_path)[1], circuit.design.name, circuit.design.netlist)
    for out in ("q0", "p0"):
        farads = [found.between(f"{out}_{a}", f"x{out}.kept_{b}") for a in "pm" for b in "pm"]
        assert min(farads) > 1e-17
        assert abs(np.dot(farads, [1, -1, -1, 1])) < 4e-18


def test_coupling_into_the_kept_nets_shows_in_the_modes_as_in_the_transient():
    circuit = hamvlsi.netlist(SPRING)
    coupling = "Cp out_p kept_m 0.05f\nCm out_m kept_p 0.05f\nXfast_tail"
    text = circuit.design.netlist.replace("Xfast_tail", coupling)
    verdict = verify_circuit(circuit.simulating(text)).verdict
    drift = figures(verdict)["energy_drift"]
    assert drift > 0.01
    assert abs(2 * verdict.modes[0].growth * 20 * np.pi) == pytest.approx(drift, rel=0.1)


def test_a_gain_near_the_limit_is_in_doubt_and_fails_only_as_drawn():
    circuit = hamvlsi.netlist(SPRING)
    design = circuit.design
    # A resistor against one capacitor gives energy at 1 / RC.
    seconds, gain = circuit.ideal.duration * design.seconds_per_unit, 0.006
    ohms = seconds / design.farads / gain
    feeding = f"Rp q0_p sum_q0_p {ohms}\nRm q0_m sum_q0_m {ohms}\nXbias "
    text = design.netlist.replace("Xbias ", feeding)
    verdict = verify_circuit(circuit.simulating(text)).verdict
    drawn = verdict.post_layout_verdict((), "")
    assert verdict.passed and drawn.failures == ["energy_gain_in_doubt"]
    gain += 2 * design.doubtful_delay_seconds * design.unit_rate**2 * seconds
    assert figures(drawn)["energy_gain_in_doubt"] == pytest.approx(gain, rel=0.05)
