"""Calibration must hide no fault: each of these broken chips fails, and the verdict says why."""

import re
from dataclasses import replace

import numpy as np
import pytest
from linear_networks import circuit, dense, example

import hamvlsi
from hamvlsi.cells.linear.checks import MIN_PHASE_MARGIN_DEGREES, _margin, phase_margins
from hamvlsi.flow.verify import verify_circuit


def broken(name, pattern, replacement):
    whole = circuit(name)
    netlist, found = re.subn(f"(?m){pattern}", replacement, whole.design.netlist)
    assert found
    return whole.simulating(netlist)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "failure"),
    [
        pytest.param("two_pair", r"^Xp0_from_q1 .*\n", "", "term_error", id="a missing synapse"),
        pytest.param(
            "oscillator",
            r"^(Xp0_from_q0) (\S+) (\S+)",
            r"\1 \3 \2",
            "term_error",
            id="a crossed one",
        ),
        pytest.param(
            "oscillator", r"^(Xswitch\d+ \S+) \S+", r"\1 vss", "energy_drift", id="a dead trim"
        ),
        pytest.param("oscillator", r"^Xstart_kick .*\n", "", "power_up", id="no start-up circuit"),
        pytest.param(
            "oscillator", r"^(Xload0_\w) \S+", r"\1 level", "trajectory_error", id="no load"
        ),
        pytest.param(
            "oscillator", r"^(Xread0_\w) \S+", r"\1 level", "trajectory_error", id="no output"
        ),
    ],
)
def test_a_broken_chip_fails(name, pattern, replacement, failure):
    assert failure in verify_circuit(broken(name, pattern, replacement)).verdict.failures


def test_a_chip_that_is_slower_than_designed_fails_though_calibration_finds_its_speed():
    larger = broken("oscillator", r"^(Xstore_\w .*) m=2 mult=2", r"\1 m=3 mult=3")
    assert "time_scale_error" in verify_circuit(larger).verdict.failures


def test_the_margin_of_a_loop_with_one_pole_is_90_degrees_unless_its_feedback_is_positive():
    loop_gain = 1e3 / (1 + 1j * np.geomspace(1, 1e5, 60))
    assert _margin(loop_gain) == pytest.approx(90, abs=0.1)
    assert _margin(-loop_gain) == _margin(loop_gain / 1e4) == 0


def test_a_slow_common_mode_loop_is_named():
    slowed = r"\g<0>\nXslow cmfb vss sky130_fd_pr__cap_mim_m3_1 w=30 l=30 m=3"
    checks = verify_circuit(broken("oscillator", r"^Xcm_diode .*", slowed)).verdict.checks
    [check] = (each for each in checks if each.name == "loop_phase_lag")
    assert not check.passed and "CMFB" in check.detail


def test_an_amplifier_without_its_miller_capacitors_has_too_little_margin():
    whole, bare = circuit("oscillator"), broken("oscillator", r"^Xmiller_.*\n", "")
    margins = phase_margins(whole.design)
    assert phase_margins(bare.design)["q0"] < MIN_PHASE_MARGIN_DEGREES < margins["q0"]
    assert margins["q0.buffer"] == pytest.approx(margins["p0.buffer"], abs=0.5)


def test_a_whole_chip_passes_in_the_slowest_corner():
    result = hamvlsi.verify(example("oscillator"), corner="ss,ll,0C,1.62V")
    assert result.passed and not any("power-up" in each for each in result.not_checked)


def test_a_constant_input_is_centred_out_even_with_a_stated_range():
    chip = hamvlsi.Chip(range={"q": 2, "p": 2})
    network = replace(hamvlsi.hamiltonian(1, -1, J=0.5, q=[1.5]), chip=chip)
    result = hamvlsi.verify(network)
    assert result.passed and result.probes["q[0]"]["offset"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("network", "chip", "words"),
    [
        (example("hopfield"), {"cells": "linear"}, "not linear"),
        (example("hopfield"), {"weights": "trimmed"}, "no trims"),
        (example("oscillator"), {"cells": "sigmoid", "weights": "trimmed"}, "no trims"),
        (dense(65, 2, 0), {"cells": "linear"}, "at most 64 pairs"),
    ],
)
def test_cells_that_cannot_build_a_network_say_why(network, chip, words):
    with pytest.raises(hamvlsi.InputError, match=words):
        hamvlsi.netlist(replace(network, chip=hamvlsi.Chip(**chip)))
