"""The cells at transistor level, against theory and the foundry's stock models."""

from dataclasses import replace

import numpy as np
import pytest
from linear_networks import chips, circuit, dense

import hamvlsi
from hamvlsi.cells.linear import resistors, sizing
from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.anchor import running_at_rest
from hamvlsi.cells.linear.bias import bias_cell
from hamvlsi.cells.linear.characterise import amplifier_model, characterise
from hamvlsi.cells.linear.register import levels
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.linear.trim import Trim
from hamvlsi.cells.linear.trim_plan import opposing
from hamvlsi.circuit.deck import MODELS_FILE, Deck, both, difference
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.schematic import Cell, part
from hamvlsi.circuit.testbench import auto_zeroing_chip, driven_chip, transient
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.gf180.process import GF180
from hamvlsi.pdk.sky130.models import stock_models
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.pdk.sky130.sizes import SIZES
from hamvlsi.variation.spectra import HERTZ, NOISE_SWEEP, band_powers

HERTZ_OF_TEST = 10e3


def transfer_siemens(cells, models):
    """Each cell's complex current into a virtual ground, for a volt on its input."""
    lines = [f"Vp p 0 {SIZES.common_volts} ac 0.5", f"Vm m 0 {SIZES.common_volts} ac -0.5"]
    for k, cell in enumerate(cells):
        lines += [subcircuits(cell, f"cell{k}"), f"X{k} p m p{k} m{k} 0 cell{k}"]
        lines += [f"V{side}{k} {side}{k} 0 {SIZES.common_volts}" for side in "pm"]
    sweep = f".ac lin 1 {HERTZ_OF_TEST} {HERTZ_OF_TEST}"
    deck = Deck("Synapses", SKY130.typical, biased=False).adding(lines, [sweep])
    ac = deck.run({MODELS_FILE: models}).require("ac", 1)
    return np.array([ac[f"i(vp{k})"][0] - ac[f"i(vm{k})"][0] for k in range(len(cells))])


def test_a_synapse_of_any_size_has_its_conductance_and_lag_in_the_stock_library():
    wanted = np.array(
        [90e3, 1.7e6, SIZES.max_plain_ohms, 9e6, 1e8, 3e9, SIZES.max_synapse_ohms / 2]
    )
    synapses = [ResistorSynapse.of(SKY130, ohms) for ohms in wanted]
    plates = [part(s, SIZES.plate, f"in_{s} sum_{s}") for s in "pm"]
    cells = [*(x.cell for x in synapses), Cell("plate", (*resistors.PORTS, "vss"), tuple(plates))]
    *found, plate = transfer_siemens(cells, stock_models())
    omega = 2 * np.pi * HERTZ_OF_TEST
    assert plate.imag / omega == pytest.approx(SIZES.plate_farads, rel=1e-3, abs=0)
    assert np.real(found[:5]) * wanted[:5] == pytest.approx(1, rel=1e-3)
    assert np.real(found[5:]) * wanted[5:] == pytest.approx(1, rel=0.02)  # shunts of 0.5 um
    # An RC line lags by RC / 6, which a lumped resistor would not show at all.
    lags = [each.lag_seconds(SIZES.resistor_farads_per_um[0]) for each in synapses]
    assert -np.angle(found[1:5]) / omega == pytest.approx(lags[1:5], rel=0.15, abs=0)

    cut_down = SKY130.models.nominal([x for cell in cells for x in cell.devices()], SKY130.typical)
    plain = SKY130.models.with_linear_resistors(cut_down, SIZES.common_volts)
    assert "v(sub" in cut_down and "v(sub" not in plain
    assert transfer_siemens(cells, plain)[:-1] / found == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("bits", [3, 7, 10])
def test_a_trim_has_both_signs_and_no_gap_wider_than_its_step(bits):
    trim = Trim(SKY130, bits, 1.5e6, 3.3e6)
    codes = (np.arange(2**bits)[:, None] >> np.arange(bits) & 1).astype(float)
    for switch_ohms in 0.7 * SIZES.switch_ohms, 3 * SIZES.switch_ohms:
        ohms = np.sort(trim.leg_ohms(codes, switches=np.full(bits, switch_ohms)))
        assert np.diff(ohms).max() < 1.3 * trim.step_ohms
    low, middle, high = trim.siemens(np.array([0, 1, 2]) * trim.middle_ohms + 1)[0]
    assert low < 0 < high and abs(middle) < 0.01 * high


def test_a_crossed_trim_has_the_same_weight_and_rectifies_the_other_way():
    corner, level = as_corner("1.62V", SKY130), SIZES.common_volts
    bits = np.array([0, 1, 0, 1, 1, 0, 1, 1, 0, 0])  # off balance, where the switches count little
    trim = Trim(SKY130, len(bits), 1.5e6, 1.1e6)
    logic = {f"{trim.bit_net(n)}_p": "vdd" if bit else "vss" for n, bit in enumerate(bits)}
    parts = [x for x in trim.cell.parts if not x.name.startswith("latch")]
    parts = [replace(x, nets=tuple(logic.get(net, net) for net in x.nets)) for x in parts]
    cell = Cell("trim", (*resistors.PORTS, "vdd", "vss"), tuple(parts))
    lines = ["Vin in 0 0", f"Vlevel level 0 {level}", "Ep p level in 0 0.5", "Em m level in 0 -0.5"]
    lines += [subcircuits(cell, "trim"), "X0 p m p0 m0 vdd 0 trim", "X1 m p m1 p1 vdd 0 trim"]
    lines += [f"V{net} {net} 0 {level}" for net in ("p0", "m0", "p1", "m1")]
    deck = Deck("Trims", corner, biased=False).adding(lines, [".dc Vin -0.7 0.7 0.7"])
    dc = deck.run({MODELS_FILE: SKY130.models.nominal(cell.devices(), corner)}).require("dc", 3)
    low, middle, high = np.transpose([dc[f"i(vp{k})"] - dc[f"i(vm{k})"] for k in (0, 1)])
    siemens, rectified_amps = (high - low) / 1.4, (high + low) / 2 - middle
    for each, found in zip((trim, replace(trim, crossed=True)), siemens, strict=True):
        assert found == pytest.approx(each.siemens(each.leg_ohms(bits))[0], rel=0.2)
    assert abs(rectified_amps[0]) > 1e-11
    assert rectified_amps[1] == pytest.approx(-rectified_amps[0], rel=1e-2, abs=0)


def test_the_model_and_the_netlist_put_a_trims_string_on_the_same_wire():
    hardware = circuit("chain").design.hardware
    assert {x.trim.crossed for x in hardware.trims} == {False, True}
    parts = {x.name: x for x in hardware.top.parts}
    for k, (*_, trim) in enumerate(hardware.trims):
        # Both legs hang from the cell's `in_p`, and the string's leg feeds its `sum_p`.
        top, _, fed, _ = (net[-1] for net in parts[f"trim{k}"].nets[:4])
        loads = np.diag(trim.ports(1e12))[2:]  # an open string loads its own summing line less
        assert top == fed == "pm"[loads.argmin()]


@pytest.mark.parametrize("seed", range(5))
def test_pushes_that_oppose_each_other_sum_to_less_than_random_signs_would(seed):
    pushes = 1e-9 * np.random.default_rng(seed).uniform(0, 1, (40, 1 + 3 * seed))
    signs = 1 - 2 * np.array(opposing(pushes))
    assert np.linalg.norm(signs @ pushes) <= np.linalg.norm(pushes)


def test_a_chains_trims_do_not_all_push_its_slowest_mode_one_way():
    springs = 2 * np.eye(12) - np.eye(12, k=1) - np.eye(12, k=-1)
    trims = hamvlsi.netlist(hamvlsi.hamiltonian(springs, -1, q=np.ones(12))).design.hardware.trims
    shape = np.r_[np.zeros(12), np.sin(np.pi * np.arange(1, 13) / 13)]  # a force acts on the p
    pushes = np.array([shape[x.target] * x.trim.reach_siemens / x.trim.input_ohms for x in trims])
    signs = [(x.source is not None) * (-1) ** x.trim.crossed for x in trims]
    assert abs(signs @ pushes) < 0.2 * np.abs(signs) @ pushes


@pytest.mark.parametrize("process", [SKY130, GF180], ids=str)
def test_the_typical_figures_that_sizing_uses_are_those_of_ngspice(process):
    cells, sizes = characterise(process.typical), process.sizes
    model = amplifier_model(Amplifier(process, 1, 8), bias_cell(process, 1), process.typical)
    assert cells.resistance == pytest.approx(1, abs=2e-4)
    assert cells.common_volts == pytest.approx(sizes.common_volts, abs=0.01)
    assert cells.switch_ohms(cells.common_volts) == pytest.approx(sizes.switch_ohms, rel=0.1)
    assert model.lag_seconds == pytest.approx(sizes.amplifier_lag_seconds, rel=0.05)
    loaded = sizing.inverse_gains(process, np.array([8 * sizes.load_a_drive_siemens]), [8])[0]
    assert model.gain * loaded == pytest.approx(1, rel=0.1)
    flicker = band_powers(model.noise_densities[None], np.array([0.1, sizing.RATE / 40 / np.pi]))
    assert np.sqrt(flicker[0, 0]) == pytest.approx(sizes.flicker_volts, rel=0.25)


@pytest.mark.parametrize(
    ("name", "corner"),
    [
        ("oscillator", "sf,0C,1.62V"),
        pytest.param("two_pair", "fs,85C,1.98V", marks=pytest.mark.slow),
        pytest.param("two_pair", "tt", marks=pytest.mark.slow),
    ],
)
def test_the_register_is_loaded_and_read_back_through_its_pins(name, corner):
    design = circuit(name).design
    design, count = replace(design, corner=as_corner(corner, SKY130)), design.hardware.register_bits
    first, second = np.random.default_rng(0).integers(0, 2, (2, count))
    bench, high = design.sequencer(), design.corner.supply_volts
    bench.load(np.zeros(design.hardware.neuron_count))
    bench.shift(first)
    loaded = bench.script.seconds
    bench.shift(second)
    nets = dict(levels(design.hardware, second))
    # A real register wakes with any contents. These are the opposite of the second word.
    deck = replace(
        driven_chip(design, bench.script),
        nodesets=design.first_guesses(),
        initial={net: high * (not level) for net, level in nets.items()},
    ).adding(
        analyses=[transient(1e-7, bench.script.seconds)],
        saved=["v(scan_out)", *(f"v({net})" for net in nets)],
    )
    whole = {
        design.netlist_file: design.netlist,
        MODELS_FILE: design.files_with("", design.models, first)[MODELS_FILE],
    }
    found = deck.run(whole).require("transient", 1)
    assert {net: found[f"v({net})"][-1] > high / 2 for net in nets} == nets
    times = np.linspace(loaded, bench.script.seconds, count + 1)[:-1] + 50e-9
    shown = np.interp(times, found["time"], found["v(scan_out)"]) > high / 2
    assert shown.tolist() == first[::-1].astype(bool).tolist()


def test_a_held_motion_stays_where_it_was_for_ten_milliseconds_when_hot():
    design, radians = circuit("oscillator").at("ff,85C").design, 1.0
    bench = design.sequencer()
    bench.load(design.start_volts(np.array([0.5, 0])))
    bench.run(radians / design.unit_rate)
    [read, _] = bench.hold()
    deck = design.guided(driven_chip(design, bench.script))
    deck = deck.adding(analyses=[transient(2e-6, 10e-3)], saved=[*both("out_q0"), *both("out_p0")])
    found = design.run(deck).require("transient", 1)
    volts = [np.interp([read, 10e-3], found["time"], difference(found, f"out_{x}0")) for x in "qp"]
    early, late = np.transpose(volts) / design.full_scale_volts / 0.5
    assert early == pytest.approx([np.cos(radians), -np.sin(radians)], abs=0.005)
    assert late == pytest.approx(early, abs=5e-4)


def test_the_noise_model_has_the_spectrum_that_ngspice_finds_at_the_pins():
    run = chips("two_pair")
    design, noise = run.design, run.fast.noise
    hertz = HERTZ[[8, 24, 36, 40, 47, 50]]
    deck = replace(running_at_rest(design), guesses={}, nodesets=design.first_guesses())
    quiet = [f"{x} noisy=0" if x.startswith(("Rhold", "Rprobe")) else x for x in deck.elements]
    deck = replace(deck, elements=(*quiet, "Itest 0 vdd 0 ac 1"))
    sweep = f".noise v(out_q0_p,out_q0_m) Itest dec 8 {HERTZ[8]} {HERTZ[51]}"
    found = design.run(deck.adding(analyses=[sweep])).require("noise", 43)
    wanted = np.interp(hertz, found["frequency"].real, found["onoise_spectrum"] ** 2)
    rates = (noise.shapes * noise.poles @ np.linalg.inv(noise.shapes)).real
    gains = [np.abs(np.linalg.inv(2j * np.pi * f * np.eye(4) - rates)[0]) ** 2 for f in hertz]
    at = np.searchsorted(HERTZ, hertz)
    modelled = np.vecdot(gains, noise.rates[:, at].T) + noise.shown[0, at]
    assert np.sqrt(modelled / wanted) == pytest.approx(1, abs=0.2)


def test_white_noise_spreads_a_state_as_a_random_walk_of_4kT_over_C_a_radian():
    run = chips("oscillator")
    noise, farads = run.fast.noise, run.design.farads
    hardware, seconds = run.design.hardware, 60 / run.design.unit_rate
    loads = hardware.loads[1].mean()
    theory = 4 * 1.380649e-23 * 300.15 * loads * seconds / farads**2
    randoms = [np.random.default_rng(k) for k in range(600)]
    in_a_run = noise.response(noise.waves(seconds, 100, randoms), seconds, 100)[:, -1]
    held = noise.after(np.full(1, seconds), np.random.default_rng(0).normal(size=(1, 2_000, 2)))
    # The amplifiers, the load and the buffer add to the resistors' part.
    assert 1 < in_a_run.var() / theory < 1.7
    assert held.var() == pytest.approx(in_a_run.var(), rel=0.2)


@pytest.mark.parametrize("sizing", [1, 8])
def test_the_noise_that_a_load_leaves_on_a_capacitor_is_what_ngspice_finds(sizing):
    run = chips("oscillator", **({"sizing": sizing} if sizing > 1 else {}))
    design, cell = run.design, "xchip.xq0"
    deck = replace(auto_zeroing_chip(design), guesses={}, nodesets=design.first_guesses()).adding(
        [
            f"Eplates plates inputs {cell}.plate_p {cell}.plate_m 1",
            f"Einputs inputs 0 {cell}.in_p {cell}.in_m 1",
            "Vunused unused 0 0 ac 1",
        ],
        [f".noise v(plates) Vunused {NOISE_SWEEP}"],
    )
    densities = design.run(deck).require("noise", len(HERTZ))["onoise_spectrum"] ** 2
    volts = np.sqrt(np.trapezoid(densities * HERTZ, np.log(HERTZ)))
    assert 0.97 * volts < run.fast.noise.start_volts[0] < 1.2 * volts


@pytest.mark.parametrize("process", [SKY130, GF180], ids=str)
def test_making_up_a_weight_never_gives_its_synapse_another_form_and_lag(process):
    sizes = process.sizes
    for ohms in np.geomspace(sizes.max_plain_ohms / 2, sizes.max_synapse_ohms / 2, 300):
        planned, built = (ResistorSynapse.of(process, ohms, x) for x in (1, 1.04))
        assert built.lag_seconds(1e-16) == pytest.approx(planned.lag_seconds(1e-16), rel=0.1)
        assert len(built.branches) == len(planned.branches)
        if ohms < 1e8:  # beyond that the shunts are a few steps of the grid long
            assert built.siemens[0] * ohms == pytest.approx(1.04, rel=3e-3)


def test_the_model_has_the_current_of_an_offset_trim_at_any_code():
    design = hamvlsi.netlist(dense(2, 20, seed=1)).design
    reaches = [x.trim.reach_siemens for x in design.hardware.trims if x.source is None]
    for bits in np.random.default_rng(0).integers(0, 2, (5, design.hardware.register_bits)):
        missed_amps = design.anchor_at(bits).drive_amps - design.model.polynomial(bits[None])[1]
        assert np.abs(missed_amps).max() < 0.002 * SKY130.supply_volts * max(reaches)
