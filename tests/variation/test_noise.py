"""Device noise, against transient noise, ngspice's analysis of the whole chip, and theory."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from transient_noise import NETWORKS, compare

import hamvlsi
from hamvlsi.cells.sigmoid.engine.noise import (
    HERTZ,
    LIKE_RATIO,
    OWN_WEIGHT,
    Noise,
    like_neurons,
    noise_rates,
)
from hamvlsi.circuit.deck import held_at_dc
from hamvlsi.circuit.testbench import released_chip
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.verification.small_signal import held_volts

SILENT = Noise(np.zeros(1, int), np.array([0 * HERTZ]), np.array([0 * HERTZ]), np.zeros(1), np.inf)
STEPS, RUNS = 500, 2000


@pytest.mark.parametrize(("name", "runs"), [("oscillator", 14), ("restoring", 14)])
def test_the_model_is_neither_half_nor_double_the_transient_noise(name, runs):
    found = compare(NETWORKS[name], runs)
    assert 2**-0.5 < found.model / found.transient < 2**0.5


def test_each_neuron_has_the_noise_that_ngspice_finds_in_the_running_chip():
    circuit = hamvlsi.netlist(NETWORKS["uneven masses"])
    design, monte_carlo = circuit.design, monte_carlo_run_of(circuit)
    running, lines = released_chip(design, held_volts(design)), ["Itest 0 vdd 0 ac 1"]
    for nets in design.hardware.nets:
        holds = held_at_dc(f"xchip.{nets.sum}", f"xchip.x{nets.out}.mid", f"xchip.{nets.u}", 0)
        lines += [line + " noisy=0" * line.startswith("R") for line in holds]
    point = np.searchsorted(HERTZ, 3e3)  # between the two modes
    found = []
    for nets in design.hardware.nets:
        across = f"v(xchip.{nets.u}_p,xchip.{nets.u}_m)"
        sweep = f".noise {across} Itest lin 2 {HERTZ[point]} {HERTZ[point + 1]}"
        run = design.run(running.adding(lines, [sweep], ["onoise_spectrum"]))
        volts = run.require("noise", 1)["onoise_spectrum"][0]
        found.append((volts / design.cells.sigmoid.input_unit_volts) ** 2)
    own = monte_carlo.fast.spectra.densities[monte_carlo.fast.spectra.groups, point]
    response = np.linalg.inv(
        2j * np.pi * HERTZ[point] * np.eye(len(own)) - monte_carlo.judge.modes.rates
    )
    assert own.max() > 2 * own.min()
    assert np.abs(response) ** 2 @ own == pytest.approx(found, rel=0.15)


def test_a_group_is_measured_on_its_largest_fan_in():
    design = hamvlsi.netlist(NETWORKS["oscillator"]).design
    fan_ins = np.random.default_rng(0).uniform(0, 4, 500)
    neurons = tuple(replace(design.hardware.neurons[0], fan_in=each) for each in fan_ins)
    groups, measured = like_neurons(
        replace(design, hardware=replace(design.hardware, neurons=neurons))
    )
    weights = fan_ins + OWN_WEIGHT
    ratios = weights[measured][groups] / weights
    assert len(measured) < 15
    assert np.all((ratios >= 1) & (ratios < LIKE_RATIO))


def walks(noise, seconds):
    """The variance of the integral of a neuron's rate, after each step."""
    rates = noise_rates(noise, seconds, STEPS, [np.random.default_rng(k) for k in range(RUNS)])
    return np.mean(np.cumsum(rates[..., 0] * seconds / STEPS, axis=1) ** 2, axis=0)


def test_white_noise_of_density_s_gives_a_walk_of_variance_s_t_over_two():
    found = walks(replace(SILENT, densities=SILENT.densities + 0.01), 1e-3)
    assert found[[49, 249, 499]] == pytest.approx(0.01 * np.array([1e-4, 5e-4, 1e-3]) / 2, rel=0.1)


def test_the_error_at_the_release_stays_as_it_is():
    found = walks(replace(SILENT, start_errors=np.array([0.002])), 1e-3)
    assert found == pytest.approx(0.002**2, rel=0.1)


@pytest.mark.parametrize("seconds", [1e-4, 1e-3, 0.1])
def test_an_auto_zero_leaves_what_flicker_noise_drifts_after_it(seconds):
    """Against the exact integral of n(t) - n(0), for noise that is sampled through one pole."""
    wait, pole = 54e-6, 1e4

    def left_over(log_hertz):
        hertz = np.exp(log_hertz)
        mean = np.sinc(hertz * seconds) * np.exp(2j * np.pi * hertz * (wait + seconds / 2))
        return np.abs(mean - 1 / (1 + 1j * hertz / pole)) ** 2

    exact = seconds**2 * quad(left_over, *np.log(HERTZ[[0, -1]]), limit=2000, epsrel=0.01)[0]
    flicker = np.array([1 / HERTZ])
    sampled = flicker / (1 + (HERTZ / pole) ** 2)
    noise = replace(SILENT, densities=flicker, held_densities=sampled, held_seconds=wait)
    assert exact < walks(noise, seconds)[-1] < 1.7 * exact
