"""Our own runs take long steps and condensed devices, and give what a plain run would."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

import hamvlsi
from hamvlsi.circuit.deck import AC_ANALYSIS, MODELS_FILE, Deck
from hamvlsi.circuit.testbench import transient
from hamvlsi.flow.layout import post_layout
from hamvlsi.results.verification import cell_figures
from hamvlsi.spice.evaluated import with_evaluated_devices
from hamvlsi.verification.small_signal import run_linear
from hamvlsi.verification.warping import ChipModes
from hamvlsi.verification.waveforms import captured_volts

SPRINGS = [[2, -1], [-1, 3]]


def trapezoidal_run(rates, start, points):
    states, same = [start], np.eye(len(start))
    for step in np.diff(points):
        states.append(
            np.linalg.solve(same - step / 2 * rates, states[-1] + step / 2 * rates @ states[-1])
        )
    return np.array(states)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("runs", [1, 4])
def test_unwarping_the_trapezoidal_rule_gives_the_exponential(seed, runs):
    random = np.random.default_rng(seed)
    rates = (skew := random.normal(size=(4, 4))) - skew.T - 0.02 * np.diag(random.random(4))
    rates /= np.abs(np.linalg.eigvals(rates)).max()
    start, rest = random.normal(size=(2, 4))
    steps = np.tile([0.1, 0.15, 0.25, 0.25, 0.25], 60)
    seconds = np.arange(61.0)  # on which every run ends a step, in whatever order it takes its own
    own = [np.r_[0, np.cumsum(random.permuted(steps.reshape(-1, 5), axis=1))] for _ in range(runs)]
    if runs > 1:
        own[1] = np.linspace(0, 60, 301)
    found = [trapezoidal_run(rates, start, points)[::5] for points in own]
    volts = rest + np.transpose([found[k % runs][:, k] for k in range(4)])
    points = np.concatenate([60 * k + each[bool(k) :] for k, each in enumerate(own)])
    modes = ChipModes(*np.linalg.eig(rates), rest)
    wanted = rest + np.array([expm(rates * t) @ start for t in seconds])
    starts = [60 * (k % runs) for k in range(4)]
    assert modes.unwarped(volts, seconds, points, starts) == pytest.approx(wanted, abs=2e-4)
    assert np.abs(volts - wanted).max() > 0.01


@pytest.mark.parametrize(
    "network",
    [
        hamvlsi.mechanical(SPRINGS, q=[1e-9, 0], force=[0, 3e-9], damping_ratio=0.01),
        hamvlsi.mechanical(SPRINGS, q=[1, 0], chip={"cells": "sigmoid"}),
        hamvlsi.mechanical(1, q=1, chip={"target": "tinytapeout"}),
    ],
    ids=["damped", "sigmoid", "tile"],
)
def test_long_steps_give_the_waveforms_of_steps_twenty_times_shorter(network):
    circuit = hamvlsi.netlist(network)
    design, bench = circuit.design, circuit.bench
    seconds = np.linspace(0, 0.97 * bench.run_seconds, 400)
    short = replace(
        bench.deck, analyses=(transient(bench.long_step_seconds / 20, bench.stop_seconds),)
    )
    fine, coarse = (
        design.run(design.guided(deck)).require("transient", 1)
        for deck in (short, bench.quick_deck)
    )
    wanted = captured_volts(fine, bench, seconds, None)
    modes = ChipModes.of(design, bench, cell_figures(circuit).linear)
    errors = [np.std(captured_volts(coarse, bench, seconds, x) - wanted) for x in (modes, None)]
    assert errors[0] < 1e-3 * np.std(wanted) < errors[1] / 10


@pytest.mark.parametrize("chip", [{}, {"cells": "sigmoid"}, {"process": "gf180"}], ids=str)
def test_evaluated_devices_are_the_foundrys_in_a_hot_corner(chip):
    design = hamvlsi.netlist(hamvlsi.mechanical(SPRINGS, q=[1, 0], chip=chip)).at("ss,85C").design
    models, devices = design.files[MODELS_FILE], [*dict.fromkeys(design.hardware.top.devices())]
    lines, parts = ["Vgate gate 0 1"], []
    for k, device in enumerate(devices):
        pins = ["gate", "0", "0"][4 - len(device.TERMINALS) :]
        lines.append(f"V{k} one{k} 0 0.7 ac 1")
        values = " ".join(f"{key}={value}" for key, value in device.parameters.items())
        parts += [f"X{k}{copy} one{k} {' '.join(pins)} {device.model} {values}" for copy in "ab"]
    plain = "\n".join([*parts, ""])
    evaluated = with_evaluated_devices(plain, models)
    assert sum(line.count("evaluated") for line in evaluated.splitlines()) > 2 * len(devices)
    assert re.search(r"(?m)^m\S+( port\d){4} \w+\.\d+ ", evaluated)  # a bin, and not a set of them
    deck = Deck("Devices", design.corner, biased=False).adding([*lines, ".include devices.spice"])
    deck = deck.adding([".option keepopinfo"], [AC_ANALYSIS])
    wanted, found = (
        deck.run({MODELS_FILE: models, "devices.spice": x}) for x in (plain, evaluated)
    )
    for analysis in "operating", "ac":
        for k in range(len(devices)):
            amps = [each.require(analysis, 1)[f"i(v{k})"] for each in (found, wanted)]
            assert amps[0] == pytest.approx(amps[1], rel=1e-9, abs=1e-20)


def test_the_schematic_s_voltages_lead_to_the_operating_point_that_gmin_stepping_finds():
    network = hamvlsi.hopfield([[0, 1], [1, 0]], gain=3, u=[0.3, -0.2], chip={"sizing": 1})
    circuit = post_layout(hamvlsi.netlist(network))
    design, deck = circuit.design, circuit.bench.deck
    guided = design.guided(deck)
    assert len(guided.guesses) > 3 * len(design.first_guesses())
    stepped, found = (
        design.run(replace(each, analyses=(".op",), saved=())).require("operating", 1)
        for each in (deck, guided)
    )
    nets = [f"v({net})" for net in guided.guesses]
    assert np.ravel([found[x] for x in nets]) == pytest.approx(
        np.ravel([stepped[x] for x in nets]), abs=5e-4
    )


def sigmoid_chain(pairs):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    network = hamvlsi.hamiltonian(springs, -1, q=np.eye(pairs)[0], chip={"cells": "sigmoid"})
    return hamvlsi.netlist(network).design


def test_a_short_sweep_finds_the_poles_that_the_whole_one_does():
    design, rest = sigmoid_chain(10), np.zeros(20)
    short, whole = (
        run_linear(x, rest) for x in (design, replace(design, extracted=design.netlist))
    )
    assert (short.terms[:, :-1] == 0).sum() == 20 * 20 - 20 - 10 - 28  # all but what is designed
    poles = [np.sort(1j * np.linalg.eigvals(each.rates)) for each in (short, whole)]
    assert poles[0] == pytest.approx(poles[1], rel=1e-5)


def test_a_stray_synapse_that_a_short_sweep_cannot_hold_is_still_found():
    design = sigmoid_chain(10)
    stray = f"Gstray sum_p7_m sum_p7_p q2_p q2_m {1e-3 * design.cells.unit.siemens / 2}\nXbias "
    files = design.files_with(design.netlist.replace("\nXbias ", f"\n{stray}"), design.models)
    vars(design := replace(design))["files"] = files
    weights = run_linear(design, np.zeros(20)).rates / design.unit_rate
    assert abs(weights[17, 2]) == pytest.approx(1e-3, rel=0.02)
