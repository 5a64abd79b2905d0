"""The whole flow through the command, and the circuit as it is drawn."""

import json
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from bench import EXAMPLES, example, plain_ngspice, probed

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.flow.verify import verify_layout

KEYS = """frequencies order turned crossings wire_length tracks baselines netlist testbench
start_seconds seconds_per_unit probes passed trajectory_error time_scale_error energy_drift
final_state gds top_cell area_um2 drc_violations lvs_match design_hash chip_error"""


@pytest.mark.slow
def test_build_takes_the_chain_from_its_file_to_a_verified_layout(tmp_path, capsys):
    folder = tmp_path / "sp ace é"
    assert main(["build", str(EXAMPLES / "chain.toml"), "-o", str(folder), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    drawn = facts["post_layout"]
    assert set(KEYS.split()) <= set(facts)
    assert facts == json.loads((folder / "chain_build.json").read_text())
    assert facts["trajectory_error"] < 0.0025
    assert facts["energy_drift"] < 0.001
    assert drawn["trajectory_error"] < 0.02
    assert drawn["energy_drift"] < 0.01
    assert facts["design_hash"] == facts["layout"]["design_hash"] == drawn["design_hash"]
    for each in (facts, drawn):
        assert all((folder / each[key]).is_file() for key in ("netlist", "testbench", "plot"))
    assert "\nC1 " in (folder / drawn["netlist"]).read_text()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["fast", "ngspice"])
def test_a_replayed_chip_follows_the_ideal_motion_by_its_own_calibration(engine, tmp_path):
    network = replace(example("oscillator"), duration=7)
    facts = hamvlsi.montecarlo(network, tmp_path, trial=3, engine=engine, cross_checks=0).to_json()
    bench = tmp_path / facts["testbench"]
    readings = probed(plain_ngspice(bench.parent, bench.name), facts, ["q[0]", "p[0]"])
    times, state_map = np.linspace(0.1, 7, 300), facts["state_map"]
    states = readings(times) @ np.transpose(state_map["matrix"]) + state_map["offset"]
    ideal = 0.6 * np.c_[np.cos(times), -np.sin(times)]
    assert facts["passed"]
    assert np.linalg.norm(states - ideal) < 0.005 * np.linalg.norm(ideal)
    assert facts["register"] != hamvlsi.netlist(network).register


def test_a_failed_check_is_exit_1_and_says_so(tmp_path, capsys):
    path = tmp_path / "strict.toml"
    path.write_text(
        (EXAMPLES / "oscillator.toml").read_text() + "min_q = 1e9\n[run]\nduration = 7\n"
    )
    assert main(["build", str(path), "-o", str(tmp_path)]) == 1
    printed = capsys.readouterr().out
    assert printed.rstrip().endswith("FAILED: verify, post_layout")
    assert printed.startswith("Chip error: not judged")
    assert "Not checked:" in printed and "What to try:" in printed


@pytest.mark.parametrize("scale", [0.75, 1.25])
@pytest.mark.parametrize("name", ["oscillator", pytest.param("two_pair", marks=pytest.mark.slow)])
def test_the_drawn_circuit_holds_with_a_quarter_less_or_more_capacitance(name, scale):
    network = sigmoid.example(name)
    facts = hamvlsi.verify(network, post_layout=True, capacitance_scale=scale).to_json()
    assert facts["passed"]
    assert facts["post_layout"]


def test_too_much_wiring_or_a_broken_rule_fails_the_drawn_circuit(tmp_path):
    drawn = hamvlsi.layout(sigmoid.example("oscillator"), tmp_path)
    verdict = verify_layout(replace(drawn, violations=("planted",)), capacitance_scale=8).verdict
    assert {"energy_drift", "drc_violations"} <= set(verdict.failures)


@pytest.mark.parametrize(
    "options", [{"post_layout": True, "capacitance_scale": 0}, {"capacitance_scale": 2}]
)
def test_a_capacitance_scale_that_means_nothing_is_refused(options):
    with pytest.raises(hamvlsi.InputError, match="capacitance"):
        hamvlsi.verify(sigmoid.example("oscillator"), **options)
