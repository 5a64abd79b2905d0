"""Trials in both engines, against ngspice by itself, theory, and planted faults."""

import json
import os
import signal
import subprocess
import threading
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from scipy.optimize import curve_fit
from scipy.stats import binomtest

import hamvlsi
from hamvlsi.cells.sigmoid.engine.fast import SigmoidEngine
from hamvlsi.cells.sigmoid.engine.nodal import NodalModel
from hamvlsi.cells.sigmoid.engine.tails import tail_curvatures
from hamvlsi.cli import main
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.spice.raw import read_raw
from hamvlsi.variation import trials
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.instances import roles_of
from hamvlsi.variation.reference import ReferenceEngine
from hamvlsi.verification.figures import compare


@pytest.fixture
def run(capsys, tmp_path, tmp_path_factory):
    def command(name, *flags):
        path = hamvlsi.save(sigmoid.example(name), tmp_path_factory.mktemp("network"))
        status = main(["montecarlo", str(path), "-o", str(tmp_path), "--json", *map(str, flags)])
        return status, json.loads(capsys.readouterr().out)

    return command


@pytest.fixture(scope="module")
def oscillator():
    return sigmoid.example("oscillator")


def limited(network, **limits):
    return replace(network, limits=hamvlsi.Limits(**limits))


@pytest.mark.slow
def test_the_engines_agree_on_the_chain_and_its_worst_chip(run, tmp_path):
    status, facts = run("chain")
    assert (status, facts["trials"], facts["seed"]) == (0, 1_000, 0)
    limits = facts["limits"]
    assert facts["design_hash"] == hamvlsi.netlist(sigmoid.example("chain")).design.hash
    assert [each["trial"] for each in facts["agreement"]] == [facts["worst_trial"], 0, 1]
    for each in facts["agreement"]:
        assert each["frequency"] < 1e-3 and each["trajectory"] < 0.05
    table = np.genfromtxt(
        tmp_path / "chain_montecarlo.csv", delimiter=",", names=True, skip_header=1
    )
    good = table["min_q"] >= 100
    for name in ("chip_error", "frequency_error", "offset"):
        good &= table[name] <= limits[name]
    found = [facts["chip_error"][key] for key in ("median", "p90")]
    assert found == pytest.approx(np.sort(table["chip_error"])[[499, 899]])
    assert facts["yield"] == good.mean() == table["passed"].mean()
    assert facts["yield_interval"] == pytest.approx(binomtest(good.sum(), 1_000).proportion_ci())
    assert facts["nominal_trajectory_error"] < 0.02 < facts["noise_error"] < found[0]
    assert (tmp_path / "chain_montecarlo.png").stat().st_size


@pytest.fixture(scope="module")
def soft_ring():
    """Its slowest mode is a small difference of large weights, as that of a long chain is."""
    return monte_carlo_run_of(
        hamvlsi.netlist(sigmoid.hamiltonian(3.06 * np.eye(3) - 1, -1, q=[1, 0, 0]))
    )


@pytest.mark.slow
def test_a_symmetric_cell_has_an_odd_curve(soft_ring):
    values = soft_ring.fast.curves.values
    assert (np.abs(values + values[:, ::-1]).max(axis=1) <= 2e-6 * np.abs(values).max(axis=1)).all()


@pytest.mark.parametrize("roles", [["neuron slow"], ["neuron sum_load", "neuron zero_u_switch"]])
@pytest.mark.slow
def test_the_engines_agree_on_a_mode_that_magnifies_every_offset(soft_ring, roles):
    draws = soft_ring.draws(0, [0]) * np.isin(roles_of(soft_ring.instances), roles)
    engines = soft_ring.fast, soft_ring.reference
    fast, reference = (soft_ring.judge.figures(each.observe(draws))["offsets"] for each in engines)
    assert fast == pytest.approx(reference, abs=0.1 * np.abs(reference).max())


@pytest.mark.parametrize("cell", ["bias", "neuron resistor"])
def test_a_large_change_of_a_gain_moves_the_frequency_alike_in_both_engines(oscillator, cell):
    """A bias line scales the synapses and the neurons alike, and a resistor is drawn linearly."""
    monte_carlo = monte_carlo_run_of(hamvlsi.netlist(oscillator))
    varied = np.char.startswith(roles_of(monte_carlo.instances), cell)
    steepest = np.sign(monte_carlo.fast.curves.slopes[[0]].toarray()) * varied
    draws = steepest * 0.02 / (monte_carlo.fast.curves.slopes[[0]] @ steepest.T)
    engines = monte_carlo.fast, monte_carlo.reference
    fast, reference = (
        monte_carlo.judge.figures(x.observe(draws))["frequency_errors"] for x in engines
    )
    assert fast == pytest.approx(reference, abs=5e-5)  # half of 2% squared is 2e-4


def test_a_tail_loses_in_second_order_what_ngspice_finds(soft_ring):
    bench, terms = (
        NodalModel(soft_ring.design, soft_ring.instances),
        soft_ring.design.hardware.terms,
    )
    tails = bench.synapse_rows(terms).common
    chips = soft_ring.draws(0, range(3)) * (roles_of(soft_ring.instances) == "synapse tail")
    amps = [tails @ bench.auto_zero_amps(each) for each in (*chips, *-chips)]
    lost = np.log(amps / (tails @ bench.auto_zero.amps)).mean()
    assert lost < -1e-5
    assert (tail_curvatures(bench, terms) @ chips.T**2).mean() == pytest.approx(lost, rel=0.2)


@pytest.mark.parametrize("engine", ["fast", pytest.param("ngspice", marks=pytest.mark.slow)])
def test_a_replayed_chip_runs_by_itself_at_the_frequency_reported(
    engine, run, tmp_path, oscillator
):
    monte_carlo = hamvlsi.montecarlo(oscillator, trials=40, seed=2, cross_checks=0)
    number = monte_carlo.worst_trial
    status, facts = run("oscillator", "--trial", number, "--seed", 2, "--engine", engine)
    (error,), offsets = facts["figures"]["frequency_errors"], facts["figures"]["offsets"]
    assert status == int(monte_carlo.scores[number] > 1)
    assert error == pytest.approx(
        monte_carlo.trials.figures["frequency_errors"][number, 0], abs=2e-4
    )

    folder, circuit = tmp_path / f"oscillator_trial{number}", monte_carlo.circuit.to_json() | facts
    command = ["ngspice", "-b", "-r", "out.raw", tmp_path / facts["testbench"]]
    subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    vectors, probe = (
        read_raw((folder / "out.raw").read_bytes())["transient"],
        circuit["probes"]["q[0]"],
    )
    times = (vectors["time"] - circuit["start_seconds"]) / circuit["seconds_per_unit"]
    q = (vectors[f"v({probe['plus']})"] - vectors[f"v({probe['minus']})"]) / probe["volts_per_unit"]

    def wave(t, frequency, rest, a, b):
        return rest + a * np.cos(frequency * t) + b * np.sin(frequency * t)

    (frequency, rest, *_), _ = curve_fit(wave, times[times > 0.1], q[times > 0.1], (1, 0, 0.6, 0))
    assert frequency - 1 == pytest.approx(error, abs=2e-3)  # a large swing is a little slower
    assert rest / circuit["range"]["q"] == pytest.approx(offsets[0], abs=0.01)


@pytest.mark.parametrize(
    ("check", "limit"),
    [("chip_error", 1e-3), ("frequency_error", 1e-7), ("min_q", 1e13), ("offset", 1e-7)],
)
def test_each_limit_loses_chips(check, limit, oscillator):
    loose = {"chip_error": 0.5, "frequency_error": 0.5, "offset": 0.9, "min_yield": 0.9}
    good, bad = (
        hamvlsi.montecarlo(limited(oscillator, **limits), trials=50, cross_checks=0)
        for limits in (loose, loose | {check: limit})
    )
    assert (good.yield_, good.passed) == (1, True)
    assert (bad.yield_, bad.failures) == (0, ["yield_loss"])
    assert {name for name, count in bad.lost.items() if count} == {check}


def test_a_few_lucky_chips_do_not_show_a_yield(oscillator):
    """With n good chips of n, the interval begins at 0.025^(1/n): beyond 0.9 from 36 on."""
    network = limited(oscillator, chip_error=0.5, frequency_error=0.5, offset=0.9, min_yield=0.9)
    few, enough = (hamvlsi.montecarlo(network, trials=n, cross_checks=0) for n in (35, 36))
    assert (few.yield_, few.failures, enough.failures) == (1, ["yield_loss"], [])
    assert "more trials" in few.checks[0].detail
    network = limited(oscillator, chip_error=0.5, frequency_error=0.5, offset=0.9, min_yield=0.998)
    assert hamvlsi.montecarlo(network, cross_checks=0).passed  # which 1,000 trials cannot show


def test_poor_agreement_fails_the_run(run, monkeypatch, fresh_seed):
    chips = SigmoidEngine._chips
    monkeypatch.setattr(SigmoidEngine, "_chips", lambda self, draws: chips(self, 0 * draws))
    status, facts = run("oscillator", "--seed", fresh_seed, "--trials", 2, "--cross-checks", 1)
    assert (status, facts["failures"]) == (1, ["agreement"])


def test_a_trial_that_does_not_converge_is_counted_and_shown(oscillator, monkeypatch, fresh_seed):
    files = ReferenceEngine.files
    broken = monte_carlo_run_of(post_layout(hamvlsi.netlist(oscillator))).draws(fresh_seed, [1])

    def shorted(self, draws):
        texts = files(self, draws)
        texts["oscillator_extracted.spice"] += "\nVshort vdd 0 0\n" * bool((draws == broken).all())
        return texts

    monkeypatch.setattr(ReferenceEngine, "files", shorted)
    network = limited(oscillator, chip_error=0.5, frequency_error=0.5, offset=0.9)
    facts = hamvlsi.montecarlo(network, trials=2, seed=fresh_seed, engine="ngspice").to_json()
    assert (facts["trials"], facts["yield"], facts["worst_trial"]) == (2, 0.5, 1)
    assert [each["trial"] for each in facts["unconverged"]] == [1]
    unchecked = hamvlsi.montecarlo(network, seed=fresh_seed, trial=1)
    assert unchecked.failures == ["agreement"]


def test_the_devices_that_lose_the_chips_are_named(oscillator, monkeypatch, fresh_seed):
    poor = (
        roles_of(monte_carlo_run_of(hamvlsi.netlist(oscillator)).instances) == "neuron integrator"
    )
    draw = trials.standard_normals
    monkeypatch.setattr(
        trials, "standard_normals", lambda *given: draw(*given) * np.where(poor, 300, 1)
    )
    network = limited(oscillator, chip_error=100, offset=100)
    cause = hamvlsi.montecarlo(network, trials=200, seed=fresh_seed, cross_checks=0).causes[0]
    assert (cause.check, cause.devices) == ("frequency_error", "neuron integrator")
    assert cause.share > 0.8


@pytest.mark.slow
def test_mismatch_makes_modes_grow_that_share_a_frequency(monkeypatch):
    """Weights that are not symmetric can split a double eigenvalue into a complex pair."""
    ring = limited(sigmoid.hamiltonian(np.eye(3) + 1, -1, q=[1, 0, 0]), min_q=500, offset=1)
    poor = roles_of(monte_carlo_run_of(hamvlsi.netlist(ring)).instances) == "synapse tail"
    draw = trials.standard_normals
    monkeypatch.setattr(
        trials, "standard_normals", lambda *given: draw(*given) * np.where(poor, 8, 1)
    )
    monkeypatch.setattr(trials, "run_jobs", lambda work, jobs, *_: list(map(work, jobs)))
    result = hamvlsi.montecarlo(ring, trials=500, cross_checks=0)
    assert {*result.to_json()["growing_modes"]} in ({0}, {1}, {0, 1})
    number = int(result.trials.figures["min_q"].argmin())
    replayed = monte_carlo_run_of(result.circuit).run("ngspice", 0, [number]).figures
    assert replayed["min_q"] == pytest.approx(result.trials.figures["min_q"][number], rel=0.25)
    assert replayed["growths"].max() > 1 / 500


def test_the_trajectory_error_is_the_one_that_verify_takes():
    monte_carlo = monte_carlo_run_of(hamvlsi.netlist(sigmoid.example("two_pair")))
    observed = monte_carlo.fast.observe(monte_carlo.draws(0, range(3)))
    figures, times = monte_carlo.judge.figures(observed), monte_carlo.judge.experiment.seconds
    for k, outputs in enumerate(observed.outputs):
        states = np.r_[[monte_carlo.ideal.start], monte_carlo.judge.shown(outputs)]
        wanted = compare(
            monte_carlo.ideal, np.r_[0, times] / monte_carlo.design.seconds_per_unit, states
        )
        assert figures["trajectory_error"][k] == pytest.approx(
            max(wanted.errors.values()), rel=0.03
        )
        assert figures["time_scale_error"][k] == pytest.approx(wanted.time_scale - 1, abs=2e-4)


@pytest.mark.parametrize("corner", ["ss", "ff,85C"])
@pytest.mark.slow
def test_the_engines_agree_in_another_corner(run, corner):
    status, facts = run("oscillator", "--corner", corner, "--trials", 20, "--cross-checks", 1)
    assert (status, facts["corner"], len(facts["agreement"])) == (0, corner, 1)


@pytest.mark.slow
def test_a_shuttle_s_chip_is_judged_through_its_buffer(run):
    _, facts = run("oscillator", "--target", "tinytapeout", "--cross-checks", 2)
    assert "agreement" not in facts["failures"]
    assert all(each["offset"] < 3e-3 for each in facts["agreement"])


def test_a_memory_is_judged_on_its_final_state_and_its_recall():
    memory = hamvlsi.hopfield([[0, 1], [1, 0]], gain=4, u=[0.5, 0.3])
    facts = hamvlsi.montecarlo(memory, trials=200, cross_checks=1).to_json()
    assert facts["passed"] and facts["recall"] == 1 and not facts["modes"]
    assert facts["final_states"]["u[0]"]["median"] == pytest.approx(1, abs=0.03)
    doubtful = hamvlsi.hopfield([[0, 1], [1, 0]], gain=4, u=[0.5, -0.499])
    facts = hamvlsi.montecarlo(doubtful, trials=200, cross_checks=0).to_json()
    assert facts["yield"] <= facts["recall"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("name", ["restoring", pytest.param("hebbian", marks=pytest.mark.slow)])
def test_the_engines_agree_on_skewed_pairs_and_on_multipliers(name):
    (found,) = cross_check(monte_carlo_run_of(hamvlsi.netlist(sigmoid.example(name))), 0, [2])
    assert found.passed and found.followed == 1


def test_the_nominal_transient_brings_a_learning_networks_chips_nearer_to_ngspices():
    """Any one chip may come out further, since its mismatch has errors of its own."""
    network = hamvlsi.hebbian(
        [[0, 1]], A=1, epsilon=1, I=[0.5, -0.3], gamma=1, lambda_=1, gain=2, x=[0.1, 0.4]
    )
    monte_carlo = monte_carlo_run_of(hamvlsi.netlist(network))
    chips, fast = np.r_[monte_carlo.no_mismatch, monte_carlo.draws(0, range(4))], monte_carlo.fast
    wanted = np.concatenate([monte_carlo.reference.observe(x[None]).outputs for x in chips])
    found, from_curves = (
        monte_carlo.judge.distance(each.observe(chips).outputs, wanted)
        for each in (fast, replace(fast, leaks=np.zeros(fast.size)))
    )
    assert found[0] < from_curves[0] / 100
    assert found[1:].mean() < from_curves[1:].mean()


@pytest.mark.parametrize("engine", ["fast", pytest.param("ngspice", marks=pytest.mark.slow)])
def test_a_cluster_that_loses_a_worker_gives_the_same_trials(
    engine, cluster, oscillator, fresh_seed, monkeypatch
):
    from distributed import Client

    monte_carlo, numbers = (
        monte_carlo_run_of(hamvlsi.netlist(oscillator)),
        range(1_500 if engine == "fast" else 3),
    )
    run_jobs, killed = trials.run_jobs, threading.Event()

    def with_a_loss(work, jobs, keys, scheduler, _):
        def kill(done, total):
            if scheduler and not killed.is_set():
                killed.set()
                with Client(scheduler, set_as_default=False) as client:
                    os.kill(
                        min(client.run(os.getpid).values()), signal.SIGKILL
                    )  # its nanny revives it

        return run_jobs(work, jobs, None, scheduler, kill)

    monkeypatch.setattr(trials, "run_jobs", with_a_loss)
    there, here = (
        monte_carlo.run(engine, 3, numbers, each) for each in (cluster.scheduler_address, None)
    )
    assert killed.is_set() and not there.unconverged
    for name, values in here.figures.items():
        assert there.figures[name] == pytest.approx(values, rel=1e-6, abs=1e-12), name


def test_a_longer_run_takes_up_the_trials_that_are_finished(oscillator, monkeypatch, fresh_seed):
    monte_carlo, observe, calls = (
        monte_carlo_run_of(hamvlsi.netlist(oscillator)),
        ReferenceEngine.observe,
        [],
    )
    monkeypatch.setattr(ReferenceEngine, "observe", lambda *x: calls.append(1) or observe(*x))
    first = monte_carlo.run("ngspice", fresh_seed, range(1))
    second = monte_carlo_run_of(hamvlsi.netlist(oscillator)).run("ngspice", fresh_seed, range(2))
    assert len(calls) == 2
    assert second.figures["offset"][0] == first.figures["offset"][0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--trials", 0], "whole number from 1"),
        (["--trials", 10**9], "too many"),
        (["--seed", -1], "seed must be"),
        (["--engine", "spice"], "Unknown engine"),
        (["--trial", 3, "--trials", 5], "not both"),
        (["--cross-checks", -1], "cross-checks"),
    ],
)
def test_bad_settings_are_named(flags, words, run):
    status, facts = run("oscillator", *flags)
    assert status == 2 and words in facts["error"]
