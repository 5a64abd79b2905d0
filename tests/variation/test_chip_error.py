"""The verdict is on fabricated chips: mismatch, noise and wiring in one run, against the motion."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of, montecarlo_circuit
from hamvlsi.variation.instances import roles_of
from hamvlsi.variation.statistics import ChipError

DURATION = 7


def spring(start=1.0, **limits):
    """One chip for every start, which fills its range at 1."""
    chip, limits = sigmoid.chip(range={"q": 1}), hamvlsi.Limits(**limits)
    return sigmoid.mechanical(1, q=start, duration=DURATION, chip=chip, limits=limits)


def judged(network, trials=200):
    return hamvlsi.montecarlo(network, trials=trials, cross_checks=0)


@pytest.fixture
def run(tmp_path, capsys):
    def command(limits, *flags, start=1.0):
        text = f'model = "mechanical"\nstiffness = 1\ninitial.q = {start}\n'
        text += f"run.duration = {DURATION}\nchip.range.q = 1\n[limits]\n{limits}\n"
        (path := tmp_path / "network.toml").write_text(text)
        arguments = [path, "-o", tmp_path / "out", "--cross-checks", 0, *sigmoid.FLAGS, *flags]
        return main(["montecarlo", *map(str, arguments)]), capsys.readouterr().out

    return command


def test_a_motion_that_drowns_in_offset_fails_though_its_modes_are_good(run):
    status, printed = run("", "--trials", 200, start=0.03)
    assert status == 1
    assert printed.startswith("Chip error: ")
    assert "The motion uses 3.0% of the chip's range" in printed
    assert "chip_error =" not in printed  # no limit is advised for an error as large as the motion
    small, full = (judged(spring(start)) for start in (0.03, 1.0))
    assert small.lost["frequency_error"] == small.lost["min_q"] == 0
    assert small.chip_error.median > 15 * full.chip_error.median


def test_a_start_at_rest_shows_no_error_and_so_cannot_pass():
    result = judged(spring(0.0, chip_error=0.5))
    assert (result.yield_, result.failures) == (0, ["yield_loss"])
    assert "starts at rest" in result.headline and "starts at rest" in result.advice[0]
    assert json.dumps(result.to_json(), allow_nan=False)
    with pytest.raises(hamvlsi.InputError, match="starts at rest"):
        hamvlsi.size(spring(0.0))


@pytest.mark.parametrize(
    ("stated", "conserved", "limit"),
    [
        ({}, True, 0.05),
        ({"trajectory_error": 0.02}, True, 0.02),
        ({"trajectory_error": 0.5}, True, 0.05),
        ({"trajectory_error": 0.02, "chip_error": 0.3}, True, 0.3),
        ({}, False, 0.1),
        ({"chip_error": 0.05}, False, 0.05),
        ({"chip_error": 0.3}, False, 0.1),
        ({"trajectory_error": 0.03}, False, 0.03),
        ({"final_state": 0.02}, False, 0.02),
        ({"final_state": 0.02, "chip_error": 0.08}, False, 0.08),
    ],
)
def test_the_tightest_limit_that_applies_bounds_a_chip(stated, conserved, limit):
    network = hamvlsi.hopfield(0.1, u=1, limits=stated)
    if conserved:
        network = spring(**stated)
    assert monte_carlo_run_of(hamvlsi.netlist(network)).judge.chip_error_limit == limit


def test_a_stated_trajectory_error_fails_the_chips_and_the_advice_then_passes_them():
    strict = judged(spring(trajectory_error=0.02), None)
    assert (strict.passed, strict.chip_error.limit) == (False, 0.02)
    advised = float(re.search(r"`chip_error = (\S+)`", strict.advice[-1])[1])
    assert strict.chip_error.p90 < advised < 1.3 * strict.chip_error.p90
    assert judged(spring(trajectory_error=0.02, chip_error=advised), None).passed


def test_a_stated_limit_that_no_chip_is_held_to_is_named():
    network = spring(chip_error=0.3, energy_drift=0.005, energy_rise=0.1)
    assert "on each chip: energy_drift, energy_rise" in " ".join(judged(network).not_checked)
    assert "here: chip_error, energy_rise" in " ".join(hamvlsi.verify(network).not_checked)


def test_too_few_trials_leave_the_yield_unjudged_unless_they_show_that_it_is_missed(run):
    status, printed = run("chip_error = 0.5", "--trials", 20)
    assert status == 0 and "NOT JUDGED" in printed and "PASSED" not in printed
    facts = json.loads(run("chip_error = 0.5", "--trials", 20, "--json")[1])
    assert (facts["passed"], facts["yield_judged"], facts["failures"]) == (False, False, [])
    assert run("chip_error = 0.01", "--trials", 20)[0] == 1


def test_a_close_call_takes_more_trials():
    limit = judged(spring(), 1_000).chip_error.p90
    assert judged(spring(chip_error=limit), None).count == 10_000


def test_a_trial_that_does_not_converge_counts_as_the_worst():
    error = ChipError.of(np.array([np.nan, np.nan, *np.arange(1.0, 9)]), 0.05, "chip_error")
    assert (error.median, error.p90) == (5, np.inf)


def test_each_device_has_the_worse_of_the_two_spreads():
    """A pair in weak inversion has over twice the binned models' spread; none has less than 1."""
    monte_carlo = monte_carlo_run_of(hamvlsi.netlist(spring()))
    spreads = monte_carlo.draws(0, range(2_000)).std(axis=0)
    assert spreads.min() > 0.93
    assert spreads[roles_of(monte_carlo.instances) == "synapse pair"] == pytest.approx(2.1, rel=0.1)


def test_both_engines_run_each_chip_with_the_same_noise():
    monte_carlo = monte_carlo_run_of(hamvlsi.netlist(replace(spring(), duration=40)))
    noise = 10 * monte_carlo.sampler.noise(0, [0])
    fast, reference = (
        engine.observe(monte_carlo.no_mismatch, noise).outputs
        - engine.observe(monte_carlo.no_mismatch).outputs
        for engine in (monte_carlo.fast, monte_carlo.reference)
    )
    assert np.std(fast) > 0.005
    assert np.std(reference - fast) < 0.05 * np.std(fast)
    noisy, quiet = (monte_carlo.figures(0, range(8), noise=each)["chip_error"] for each in (1, 0))
    assert monte_carlo.run("fast", 0, range(8)).figures["chip_error"] == pytest.approx(noisy)
    assert (noisy != quiet).all()


def test_the_wiring_of_the_layout_is_in_every_trial():
    """A leak across q's capacitors takes the amplitude away at half of 1 / (R C)."""
    circuit = post_layout(hamvlsi.netlist(spring()))
    assert "\nC1 " in circuit.extracted
    design = circuit.design
    ohms = DURATION * design.seconds_per_unit / design.farads
    leaks = "".join(f"Rleak{a} q0_{a} sum_q0_{b} {ohms}\n" for a, b in ("pm", "mp"))
    leaky = circuit.simulating(circuit.extracted.replace(".ends", f"{leaks}.ends"))
    result = montecarlo_circuit(leaky, trials=50, cross_checks=1)
    lost = np.sqrt(np.mean(np.expm1(-np.linspace(0, 0.5, 100)) ** 2))
    assert result.chip_error.median == pytest.approx(lost, rel=0.15)
    assert result.failures == ["yield_loss"]


def test_the_start_is_what_sources_with_steps_of_a_millivolt_load():
    circuit = hamvlsi.netlist(spring(0.005))
    assert abs(np.subtract(*circuit.design.load_volts(np.array([0.005 * 0.55])))) < 0.5e-3
    assert not monte_carlo_run_of(circuit).judge.experiment.start.any()
