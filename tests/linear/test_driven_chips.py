"""Damping, drives and zero-energy states on the linear chips, against theory and SciPy."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from linear_networks import example
from scipy.linalg import expm, solve_continuous_lyapunov
from scipy.signal import lsim

import hamvlsi
from hamvlsi.cells.linear.driven import driven_amplitudes, moments
from hamvlsi.cells.linear.model_bench import ModelBench
from hamvlsi.cells.linear.spice_bench import SpiceBench
from hamvlsi.cli import main
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.flow.response import response_of
from hamvlsi.flow.verify import verify_circuit
from hamvlsi.models.signal import Record
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.instances import mismatch_models, mismatched_netlist

EL_CENTRO = Path(__file__).parents[3] / "shared/data/records/el_centro_1940_ns.csv"
RECORD = np.c_[np.linspace(0, 20, 41), np.random.default_rng(0).normal(size=41)]
TWO_STOREYS = np.array([[2.0, -1], [-1, 1]])


def storey(ratio=0.05, signal=RECORD, **keys):
    drive = {"signal": signal, "force": 1, "name": "wind"}
    return replace(hamvlsi.mechanical(1, damping_ratio=ratio, drive=drive, **keys), duration=20.0)


def chain(sites, weak):
    """An SSH chain that starts on its edge."""
    hops = np.diag(np.resize([weak, 1.0], sites - 1), 1)
    return hamvlsi.schrodinger(hops + hops.T, q=np.eye(sites)[0])


@cache
def shaken():
    return hamvlsi.netlist(storey(q=0.5))


@cache
def shaken_chips():
    return monte_carlo_run_of(shaken())


def broken(pattern, replacement):
    netlist, found = re.subn(f"(?m){pattern}", replacement, shaken().design.netlist)
    assert found
    return shaken().simulating(netlist)


def test_the_written_testbench_follows_scipy_with_only_what_the_json_says():
    circuit = shaken()
    facts = circuit.to_json()
    found = circuit.design.delivered(circuit.bench.deck).run(circuit.files).require("transient", 1)
    times = np.arange(0, 20, 0.05)

    def read(pins, start_seconds):
        volts = found[f"v({pins['plus']})"] - found[f"v({pins['minus']})"]
        seconds = start_seconds + times * facts["seconds_per_unit"]
        return np.interp(seconds, found["time"], volts) / pins["volts_per_unit"]

    [pins], signal = facts["inputs"], np.interp(times, *RECORD.T)
    assert pins["signal"] == "wind" and pins["plus"] in circuit.design.hardware.pins
    assert np.std(read(pins, pins["start_seconds"]) - signal) < 0.01
    shown = np.transpose([read(x, facts["start_seconds"]) for x in facts["probes"].values()])
    states = shown @ np.transpose(facts["state_map"]["matrix"]) + facts["state_map"]["offset"]
    plant = [[0, 1], [-1, -0.1]], [[0], [1]], np.eye(2), np.zeros((2, 1))
    wanted = lsim(plant, signal, times, [0.5, 0])[1]
    assert (np.std(states - wanted, axis=0) < 0.005 * wanted.std(axis=0)).all()


def test_a_driven_run_passes_with_no_fitted_time_scale():
    verdict = verify_circuit(shaken()).verdict
    assert verdict.passed and verdict.transient.comparison.time_scale == 1


def test_a_chip_that_runs_slower_than_its_calibration_says_fails_since_nothing_is_fitted():
    design = shaken().design
    hasty = replace(design.calibration, seconds_a_radian=0.99 * design.calibration.seconds_a_radian)
    circuit = replace(shaken(), design=replace(design, given=hasty))
    assert "trajectory_error" in verify_circuit(circuit).verdict.failures


def test_a_chip_without_its_damper_fails_the_balance_of_work_and_heat_and_its_q():
    verdict = verify_circuit(broken(r"^Xp0_from_p0 .*\n", "")).verdict
    [drift] = (each for each in verdict.checks if each.name == "energy_drift")
    assert not drift.passed and drift.detail.startswith("a gain")
    assert verdict.modes[0].faults == ("growth",)


def test_a_crossed_input_is_named_and_fails_its_response():
    circuit = broken(r"^(Xp0_from_drive0) (\S+) (\S+)", r"\1 \3 \2")
    assert "input_error" in verify_circuit(circuit).verdict.failures
    assert response_of(circuit).failures == ["response_error"]


def test_fabricated_chips_are_within_one_percent_unfitted_and_ngspice_agrees():
    figures = shaken_chips().figures(0, range(100))
    assert 0.001 < np.percentile(figures["chip_error"], 90) < 0.01
    assert not figures["time_scale_error"].any() and figures["min_q"].min() > 100
    [agreement] = cross_check(shaken_chips(), 0, [int(figures["chip_error"].argmax())])
    assert agreement.passed and agreement.checks[-1].value < 0.003


@pytest.mark.parametrize("ratio", [1, 1.03])
def test_chips_at_critical_damping_follow_the_matrix_exponential(ratio):
    stiffness = TWO_STOREYS
    squares, shapes = np.linalg.eigh(stiffness)
    damping = shapes * 2 * ratio * np.sqrt(squares) @ shapes.T
    flow = np.block([[0 * stiffness, np.eye(2)], [-stiffness, -damping]])
    circuit = hamvlsi.netlist(hamvlsi.mechanical(stiffness, damping_ratio=ratio, q=[1, -0.5]))
    verdict = verify_circuit(circuit).verdict
    run = verdict.transient.comparison
    wanted = expm(flow * run.times[:, None, None]) @ [1, -0.5, 0, 0]
    assert verdict.passed
    assert (np.std(run.circuit - wanted, axis=0) < 0.02 * wanted.std(axis=0)).all()
    errors = monte_carlo_run_of(circuit).figures(0, range(50))["chip_error"]
    assert np.percentile(errors, 90) < 0.02


def test_the_two_benches_give_a_steady_input_the_same_effect():
    run = shaken_chips()
    design, mismatch = run.design, run.draws(0, [1])
    chip = mismatched_netlist(design, run.instances, mismatch[0]), mismatch_models(design)
    readings = []
    for bench in ModelBench(run.fast.chips(mismatch)), SpiceBench(design, chip=chip):
        bench.write(design.calibration.bits)
        inputs = np.array([[[0.3], [-0.3]]])
        readings.append(bench.run_and_hold(np.zeros((1, 2, 2)), np.array([10e-6]), inputs))
    assert np.abs(readings[0]).max() > 0.1
    assert readings[0] == pytest.approx(readings[1], abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_engine_drives_a_mode_as_scipy_does(seed):
    random = np.random.default_rng(seed)
    pole, times = complex(-random.uniform(0, 1), random.uniform(0, 1)), np.linspace(0, 20, 15)
    signals = moments(Record("", *RECORD.T), times[1:])[None]
    found = driven_amplitudes(np.array([[pole]]), np.ones((1, 1, 1)), times[1:2], signals)[0, 0]
    plant = [[pole.real, -pole.imag], [pole.imag, pole.real]], [[1], [0]], np.eye(2), [[0], [0]]
    fine = np.linspace(0, 20, 281)
    wanted = lsim(plant, np.interp(fine, *RECORD.T), fine)[1][20::20] @ [1, 1j]
    assert found == pytest.approx(wanted, abs=1e-8)


def test_noise_in_a_long_damped_run_settles_where_lyapunovs_equation_says():
    noise = shaken_chips().fast.noise
    seconds, randoms = 1_000 / -noise.poles.real.max(), [np.random.default_rng(0)]
    steps = noise.steps(seconds, 2_000)
    waves = np.zeros((1, steps + 2_000, 2))
    waves[:, :steps] = randoms[0].normal(size=(steps, 2)) * np.sqrt(steps / seconds)
    rates = (noise.shapes * noise.poles @ np.linalg.inv(noise.shapes)).real
    wanted = np.diag(solve_continuous_lyapunov(rates, -np.eye(2)))
    assert noise.response(waves, seconds, 2_000)[0].var(axis=0) / wanted == pytest.approx(1, 0.15)


@pytest.mark.parametrize("ratio", [0.7, 2])
def test_heavy_damping_and_overdamping_follow_a_step(ratio):
    assert hamvlsi.verify(storey(ratio, "step(t - 1)")).passed


def test_the_response_command_gives_the_resonance_of_theory(tmp_path, capsys):
    hamvlsi.save(shaken().network, path := tmp_path / "storey.toml")
    assert main(["response", str(path), "-o", str(tmp_path / "out"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    omega, circuit = np.array(found["frequencies"]), found["responses"][0]["circuit"]
    assert omega[0] == pytest.approx(1 / 3) and 3 <= omega[-1] < 3.1
    built = circuit["magnitude"] * np.exp(1j * np.radians(circuit["degrees"]))
    assert built == pytest.approx(1 / (1 - omega**2 + 0.1j * omega), abs=0.003 * 10)
    table = np.loadtxt(tmp_path / "out" / found["csv"], delimiter=",", skiprows=1)
    assert table[:, :2] == pytest.approx(np.c_[omega, circuit["magnitude"]])
    assert (tmp_path / "out" / found["plot"]).exists()


@pytest.mark.parametrize(
    ("command", "network", "words"),
    [
        (hamvlsi.response, example("oscillator"), "needs a linear network with a"),
        (hamvlsi.response, storey(0), "too sharp"),
        (
            hamvlsi.netlist,
            hamvlsi.mechanical(1, damping_ratio=1, q=1, chip={"weights": "programmable"}),
            "critical damping",
        ),
        (hamvlsi.netlist, storey(chip={"target": "tinytapeout"}), "a tile has no pins"),
        (hamvlsi.netlist, storey(chip={"cells": "sigmoid"}), "no damping and no drive"),
        (
            hamvlsi.netlist,
            hamvlsi.mechanical([[1, -1], [-1, 1]], drive={"signal": "sin(t)", "force": [1, 0]}),
            "A free body",
        ),
        (
            hamvlsi.netlist,
            hamvlsi.schrodinger(
                TWO_STOREYS,
                q=1,
                drive={"signal": "t", "operator": [1, 0]},
                chip={"cells": "linear"},
            ),
            "no multiplier",
        ),
    ],
)
def test_what_cannot_be_built_is_refused_by_name(command, network, words):
    with pytest.raises(hamvlsi.InputError, match=words):
        command(network)


def test_a_permutation_takes_the_drives_and_the_damping_with_it():
    drive = {"signal": "sin(t)", "force": [1, 3]}
    system = hamvlsi.mechanical(TWO_STOREYS, damping=[[1, 0.2], [0.2, 2]], drive=drive).system
    swap, state = hamvlsi.SymplecticPermutation((1, 0), (2, 0)), np.array([1.0, 2, 3, 4])
    moved, its_state = swap.apply(system), swap.apply_to_states(state)
    assert moved.rates(its_state, 1.0) == pytest.approx(swap.matrix @ system.rates(state, 1.0))
    assert moved.damping.toarray().tolist() == [[2, -0.2], [-0.2, 1]]
    assert moved.unforced.rates(its_state) == pytest.approx(
        swap.matrix @ system.unforced.rates(state)
    )
    with pytest.raises(hamvlsi.InputError, match="quarter turn"):
        hamvlsi.SymplecticPermutation((0, 1), (1, 0)).apply(system)


def test_an_edge_state_keeps_its_neurons_and_stays_on_the_edge():
    result = hamvlsi.verify(network := chain(3, 0.5))
    assert result.passed and result.neurons == 6 and result.modes[0]["frequency"] == 0
    hops = network.system.weights.toarray()[:3, 3:]
    wanted = expm(-1j * hops * result.duration)[:, 0]
    assert result.final_state["q"] + 1j * np.array(result.final_state["p"]) == pytest.approx(
        wanted, abs=0.005
    )


@pytest.mark.parametrize(
    "network",
    [
        pytest.param(chain(4, 0.1), id="near-zero pair"),
        pytest.param(chain(3, 0.5), id="edge", marks=pytest.mark.slow),
        *(
            pytest.param(example(x), id=x, marks=pytest.mark.slow)
            for x in ("flux_ring", "magnetic")
        ),
    ],
)
def test_quantum_and_magnetic_chips_meet_the_default_limits(network):
    run = monte_carlo_run_of(hamvlsi.netlist(network))
    assert (run.judge.scores(run.figures(0, range(100))) <= 1).mean() > 0.95


@pytest.mark.slow
@pytest.mark.skipif(not EL_CENTRO.exists(), reason="the record is not part of hamvlsi")
def test_five_storeys_are_within_two_percent_through_el_centro():
    drive = {"signal": str(EL_CENTRO), "scale": 9.81, "ground": 1}
    network = hamvlsi.mechanical(**example("building").definition.keys | {"drive": drive})
    run = monte_carlo_run_of(post_layout(hamvlsi.netlist(network)))
    assert np.percentile(run.figures(0, range(100))["chip_error"], 90) < 0.02
