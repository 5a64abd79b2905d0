"""The circuit meets its targets, by our verdict and by an independent reading of the same files."""

import re
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from bench import example, plain_ngspice, probed, spread, trajectory_error

import hamvlsi
from hamvlsi.pdk.sky130.models import stock_models


def assert_on_target(result, trajectory=0.0025, drift=0.001):
    facts = result.to_json()
    assert facts["passed"], facts["checks"]
    assert facts["trajectory_error"] < trajectory
    assert facts["energy_drift"] < drift
    assert abs(facts["time_scale_error"]) < 0.005
    assert facts["drive"] >= 0.5
    return facts


@pytest.mark.parametrize(
    "name", ["oscillator", "co2", "benzene", pytest.param("dense8", marks=pytest.mark.slow)]
)
def test_the_examples_are_on_target(name):
    assert_on_target(hamvlsi.verify(sigmoid.example(name)))


def test_two_pairs_take_under_50_nanojoules_for_ten_periods():
    facts = assert_on_target(hamvlsi.verify(sigmoid.example("two_pair")))
    assert 5e-9 < facts["energy_joules"] < 50e-9


@pytest.mark.parametrize("seed", [11, 12])
@pytest.mark.slow
def test_a_dense_network_that_spans_20_to_1_with_inputs(seed):
    S, random = spread(4, seed)
    q, p, I, J = random.normal(size=(4, 4))
    assert_on_target(hamvlsi.verify(sigmoid.hamiltonian(S, -1, I, J, q=q, p=p)), 0.01, 0.005)


def test_an_indefinite_network_with_weights_that_span_1000_to_1():
    H = [[1, 1e-3, 0], [1e-3, -0.6, 0.03], [0, 0.03, 0.3]]
    facts = assert_on_target(hamvlsi.verify(sigmoid.schrodinger(H, q=[1, 1, 0], p=[0, 0, 1])))
    assert facts["dropped_weights"] == []
    built = np.array(facts["small_signal"]["weights"])
    assert built[3:, :3] == pytest.approx(-np.array(H), rel=0.01, abs=1e-6)


def test_a_small_motion_about_a_far_equilibrium():
    network = sigmoid.mechanical(2e9, 1e-26, 4.0, q=[2.01e-9])
    facts = assert_on_target(hamvlsi.verify(network))
    assert facts["probes"]["q[0]"]["offset"] == pytest.approx(2e-9)


def test_with_a_stated_range_the_forces_are_currents_on_the_chip():
    built, centred = (
        hamvlsi.verify(sigmoid.hamiltonian([[2]], -1, I=[0.2], J=[1], q=[0.2], chip=chip))
        for chip in (sigmoid.chip(range={"q": 1}), sigmoid.chip())
    )
    for result, inputs, offset in (built, 2, 0), (centred, 0, 0.5):
        facts = assert_on_target(result) if offset else result.to_json()
        assert facts["passed"] and facts["trajectory_error"] < 0.0025
        assert (
            sum(not each.term.sources for each in result.circuit.design.hardware.connections)
            == inputs
        )
        assert facts["probes"]["q[0]"]["offset"] == pytest.approx(offset)
        assert facts["identified"]["inputs"] == pytest.approx([0.2, 1], rel=0.005)


def test_a_start_at_rest_stays_there():
    facts = hamvlsi.verify(sigmoid.hamiltonian([[2]], -1, J=[1], q=[0.5])).to_json()
    assert facts["passed"]
    assert facts["final_state"]["q"] == pytest.approx([0.5], rel=1e-3)
    assert not facts["modes"][0]["exercised"]


def test_plain_ngspice_and_runge_kutta_agree_with_the_verdict(tmp_path):
    K, masses, force = (
        np.array([[300.0, -100], [-100, 100]]),
        np.array([1, 2.5]),
        np.array([0, 0.4]),
    )
    facts = hamvlsi.verify(sigmoid.mechanical(K, masses, force, q=[0.02, 0]), tmp_path).to_json()
    # The verdict is free of the time step's error, so this run's steps are a fifth as long.
    bench = tmp_path / facts["testbench"]
    head, step, stop, tail = re.split(r"(?m)^\.tran (\S+) (\S+) .*$", bench.read_text())
    bench.write_text(f"{head}.tran {float(step) / 5} {stop} 0 {float(step) / 5}{tail}")
    vectors = plain_ngspice(tmp_path, facts["testbench"])
    circuit = probed(vectors, facts, ["q[0]", "q[1]", "p[0]", "p[1]"])

    def flow(_, state):
        return np.r_[state[2:] / masses, force - K @ state[:2]]

    error, time_scale = trajectory_error(
        circuit, flow, np.array([0.02, 0, 0, 0]), facts["duration"]
    )
    assert error < 0.0025
    assert error == pytest.approx(facts["trajectory_error"], abs=3e-4)
    assert time_scale == pytest.approx(facts["time_scale_error"], abs=3e-5)
    assert -1.8 * vectors["i(vdd)"][-1] == pytest.approx(facts["power_watts"], rel=0.02)
    frequencies = np.sqrt(np.sort(np.linalg.eigvals(K / masses[:, None])))
    assert facts["identified"]["frequencies"] == pytest.approx(frequencies, rel=1e-3)
    assert facts["identified"]["inputs"][3] == pytest.approx(0.4, rel=0.01)
    assert np.array(facts["identified"]["weights"])[2:, :2] == pytest.approx(-K, rel=0.01)
    assert facts["identified"]["symplectic_defect"] < 1e-3


def test_u_and_w_are_nodes_that_obey_de_wildes_equation_11(tmp_path):
    network = sigmoid.hamiltonian([[1]], -1, q=[1], duration=15)
    facts = hamvlsi.netlist(network, tmp_path).to_json()
    circuit = probed(plain_ngspice(tmp_path, facts["testbench"]), facts, ["u[0]", "w[0]"])

    def flow(_, state):
        u, w = state
        return [np.tanh(w) * np.cosh(u) ** 2, -np.tanh(u) * np.cosh(w) ** 2]

    assert trajectory_error(circuit, flow, np.array([np.arctanh(0.55), 0]), 15)[0] < 0.003


def test_a_removed_zero_mode_leads_back_through_the_state_map(tmp_path):
    K, masses = np.array([[1.0, -1], [-1, 1]]), np.array([1.0, 3])
    facts = hamvlsi.netlist(hamvlsi.mechanical(K, masses, q=[1, 0]), tmp_path).to_json()
    assert "zero mode" in facts["notes"][0]
    own = probed(plain_ngspice(tmp_path, facts["testbench"]), facts, ["q[0]", "p[0]"])
    matrix, offset = map(np.array, facts["state_map"].values())

    def flow(_, state):
        return np.r_[state[2:] / masses, -K @ state[:2]]

    start, duration = np.array([1.0, 0, 0, 0]), facts["duration"]
    assert trajectory_error(lambda t: own(t) @ matrix.T + offset, flow, start, duration)[0] < 0.0025


@pytest.mark.parametrize(
    "network",
    [replace(example("oscillator"), duration=7), sigmoid.example("two_pair")],
    ids=["default", "sigmoid"],
)
def test_the_stock_library_gives_the_same_waveforms(network, tmp_path):
    facts = hamvlsi.netlist(network, tmp_path).to_json()
    times, names = np.linspace(0.01, 1, 500) * facts["duration"], list(facts["probes"])
    ours = probed(plain_ngspice(tmp_path, facts["testbench"]), facts, names)(times)
    (tmp_path / "models.spice").write_text(stock_models())
    stock = probed(plain_ngspice(tmp_path, facts["testbench"]), facts, names)(times)
    assert (np.abs(ours - stock).max(axis=0) < 5e-4 * np.abs(stock).max(axis=0)).all()


def test_a_large_circuits_longer_step_is_taken_off_the_limit(monkeypatch):
    usual = hamvlsi.verify(sigmoid.example("two_pair"))
    monkeypatch.setattr("hamvlsi.circuit.testbench.LARGE", 2)
    large = hamvlsi.verify(sigmoid.example("two_pair"))
    steps = [each.circuit.bench.step_seconds for each in (usual, large)]
    assert steps[1] == pytest.approx(steps[0] * 2.5**0.5)
    before, after = (each.verdict.checks[0] for each in (usual, large))
    assert (before.limit, after.limit) == pytest.approx((0.02, 0.017))
    assert abs(after.value - before.value) < before.limit - after.limit


def test_halving_the_step_keeps_the_verdict():
    coarse = hamvlsi.verify(sigmoid.example("two_pair"))
    network = coarse.circuit.network
    fine = hamvlsi.verify(
        hamvlsi.Network(**vars(network) | {"limits": hamvlsi.Limits(trajectory_error=0.005)})
    )
    assert fine.circuit.bench.step_seconds == pytest.approx(coarse.circuit.bench.step_seconds / 2)
    for figure in ("trajectory_error", "energy_drift", "time_scale_error"):
        assert fine.to_json()[figure] == pytest.approx(coarse.to_json()[figure], abs=6e-4)


@pytest.mark.parametrize("start", [[1, 1], [1, 0]])
def test_parts_in_very_different_units_are_each_scaled(start):
    facts = assert_on_target(hamvlsi.verify(sigmoid.mechanical([1, 1e-24], [1, 2e-24], q=start)))
    ideal = np.array(start) * np.cos(np.array([1, 0.5**0.5]) * 20 * np.pi)
    assert facts["final_state"]["q"] == pytest.approx(ideal, abs=3e-3)


def test_the_final_state_is_at_the_windows_very_end():
    facts = hamvlsi.verify(sigmoid.hamiltonian([[1]], -1, q=[1], duration=61.3)).to_json()
    assert facts["final_state"]["q"] == pytest.approx([np.cos(61.3)], abs=1e-3)


def test_a_motion_that_is_lost_in_a_wide_range_fails():
    chip = sigmoid.chip(range={"q": 0.1})
    verdict = hamvlsi.verify(sigmoid.mechanical(500, 1e-26, q=[1e-11], chip=chip)).verdict
    assert "trajectory_error" in verdict.failures
    assert any("reaches only" in each for each in verdict.not_checked)
