"""A drive on a learning network or a large memory, whose pins are the gates of sigmoid synapses."""

import re
from functools import cache

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hamvlsi
from hamvlsi.circuit.deck import difference
from hamvlsi.circuit.testbench import nominal_run
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.flow.verify import run_checks
from hamvlsi.report.datasheet.operation import _drives

RAMP = {"signal": [[0, 0], [2, 1], [2.5, 1], [2.7, -1], [5, -1]], "I": [2, -1.5], "name": "ramp"}
SHUNTED = {"A": 2, "B": 1, "I": 1, "gamma": 2, "lambda_": 1.5, "gain": 3, "x": [0.3, -0.2]}


def shunted(*drives, **settings):
    return hamvlsi.shunting([[0, 1]], **SHUNTED, drive=[*drives], duration=4, **settings)


@cache
def circuit():
    return hamvlsi.netlist(shunted(RAMP))


def ramp(times):
    return np.interp(times, *np.transpose(RAMP["signal"]))


def test_the_chip_follows_the_shunting_equations_under_a_record():
    def rates(t, state):
        x, c, d = state[:2], state[2], np.tanh(3 * state[:2])
        inputs = 1 + ramp(t) * np.array(RAMP["I"]) + c * d[::-1]
        return [*(-2 * x + (1 - x) * inputs), -2 * c + 1.5 * d[0] * d[1]]

    verdict = run_checks(circuit())
    assert verdict.passed
    found = verdict.transient.comparison
    wanted = solve_ivp(rates, (0, 4), [0.3, -0.2, 0], t_eval=found.times, max_step=0.005).y.T
    assert np.abs(found.circuit - wanted).max() < 0.02


def test_the_pins_carry_what_the_json_and_the_datasheet_say():
    (pins,), design = circuit().to_json()["inputs"], circuit().design
    run = nominal_run(design, circuit().bench).require("transient", 1)
    times = (run["time"] - pins["start_seconds"]) / design.seconds_per_unit
    wanted = pins["full_scale"] * np.arctanh(ramp(times) / pins["full_scale"])
    volts = difference(run, "drive0")
    assert volts == pytest.approx(pins["volts_per_unit"] * wanted, abs=1e-4)
    assert 0.04 < np.abs(volts).max() < 0.1
    assert "atanh(signal / 1.429)" in _drives(circuit())["drive0_p"][1]


@pytest.mark.parametrize("synapse", ["x1_from_drive1", "x1_from_x1_drive1"])
def test_a_missing_synapse_from_a_weak_drive_fails_although_the_run_hardly_shows_it(synapse):
    whole = hamvlsi.netlist(shunted(RAMP, {"signal": "sin(9*t)", "I": [0, 0.05], "name": "hum"}))
    text, count = re.subn(rf"(?m)^X{synapse} .*\n(\+.*\n)*", "", whole.design.netlist)
    verdict = run_checks(whole.simulating(text))
    assert count == 1 and verdict.failures == ["term_error"]
    assert "hum to x[1]" in next(x.detail for x in verdict.checks if not x.passed)


def test_both_engines_move_one_mismatched_chip_alike():
    run = monte_carlo_run_of(circuit())
    mismatch = 0.3 * run.draws(0, [0])
    fast, spice = (engine.observe(mismatch).outputs for engine in (run.fast, run.reference))
    nominal = run.fast.observe(run.no_mismatch).outputs
    assert np.std(fast - spice) < np.std(nominal - spice) / 4


def test_its_layout_is_clean_and_has_the_pins(tmp_path):
    result = hamvlsi.layout(shunted(RAMP), tmp_path)
    assert result.passed and {"drive0_p", "drive0_m"} <= result.chip.pins.keys()


def test_a_drive_too_weak_to_build_is_reported(tmp_path):
    result = hamvlsi.layout(shunted(RAMP | {"scale": 1e-7}), tmp_path)
    assert result.passed
    assert {each.source for each in result.circuit.design.program.dropped} >= {"ramp"}


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (shunted(RAMP, chip={"target": "tinytapeout"}), "a tile has no pins"),
        (
            hamvlsi.hopfield(
                [[0, 1], [1, 0]], drive=RAMP, duration=4, chip={"weights": "programmable"}
            ),
            "no drive",
        ),
    ],
)
def test_a_chip_that_has_no_pins_for_a_drive_is_refused(network, words):
    with pytest.raises(hamvlsi.InputError, match=words):
        hamvlsi.netlist(network)
