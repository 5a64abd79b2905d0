"""Calibration on a bench that shares no code with the fast engine, and then on the real models."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from linear_networks import chips, circuit, dense, example
from scipy.linalg import expm

import hamvlsi
from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, Converter
from hamvlsi.cells.linear.model_bench import ModelBench
from hamvlsi.cells.linear.rounding import round_to_integers, round_together
from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.cells.linear.spice_bench import SpiceBench
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.instances import mismatch_models, mismatched_files, mismatched_netlist


class MadeUpChip:
    """A linear chip with errors of its own, behind a 12-bit converter. It counts its runs."""

    chips, step_volts, supply_volts = 1, 1e-3, 1.8

    def __init__(self, calibrator, seed):
        self.random = random = np.random.default_rng(seed)
        self.calibrator, ideal, self.runs = calibrator, calibrator.basis.weights, 0
        size = len(ideal)
        self.weights = ideal * random.normal(1, 0.003, ideal.shape) + 2e-4 * np.eye(size)
        self.drive, self.offsets, self.load_offsets = random.normal(0, 1.5e-3, (3, size))
        self.gains, self.load_gains = random.normal(1, 0.01, (2, size))
        self.rate = calibrator.size.rate * random.uniform(0.7, 1.4)
        self.delays = random.normal(400e-9, 15e-9, size)
        self.trim_gains = random.normal(1, 0.04, len(calibrator.trims))

    def write(self, bits):
        size = len(self.drive)
        self.matrix = np.pad(np.c_[self.weights, self.drive], ((0, 1), (0, 0)))
        trims = self.calibrator.codes.weights(bits)[0] * self.trim_gains
        for (target, source, _), weight in zip(self.calibrator.trims, trims, strict=True):
            self.matrix[target, size if source is None else source] += weight

    def pins(self, volts, seconds):
        assert np.allclose(volts, np.round(volts, 3), atol=1e-9)
        start = np.r_[self.load_gains * volts + self.load_offsets, 1]
        return self.gains * (expm(self.matrix * self.rate * seconds) @ start)[:-1] + self.offsets

    def running(self, volts, seconds):
        return np.array([self.pins(volts, seconds - x)[k] for k, x in enumerate(self.delays)])

    def run_and_hold(self, starts, seconds, inputs=None):
        assert inputs is None
        self.runs += len(starts[0])
        assert seconds[0] * self.rate < 1.02 * self.calibrator.window_radians
        volts = np.array([[self.pins(each, seconds[0]) for each in starts[0]]])
        return Converter([self.random]).average(volts)

    def trace(self, starts, samples):
        self.runs += len(starts[0])
        times = SAMPLE_SECONDS * np.arange(1, samples + 1)
        volts = [
            [self.pins(x, t - self.delays[k])[k] for t in times] for k, x in enumerate(starts[0])
        ]
        return Converter([self.random]).sample(np.array([volts]))


def error_of(chip, calibration, start):
    calibrator = chip.calibrator
    radians, volts = (
        np.linspace(0, calibrator.window_radians, 41),
        calibrator.load_volts(calibration, start, 1e-3)[0],
    )
    seconds = radians * calibration.seconds_a_radian[0] + calibration.delay_seconds[0]
    shown = np.array([chip.running(volts, each) for each in seconds]) - calibration.rest_volts
    ideal = np.array([expm(calibrator.basis.weights * each) @ start for each in radians])
    return np.linalg.norm(shown @ calibration.read_matrix[0].T - ideal) / np.linalg.norm(ideal)


@pytest.mark.parametrize(
    ("network", "max_runs"),
    [
        (example("oscillator"), 200),
        (example("chain"), 200),
        (example("benzene"), 2_000),  # its modes share frequencies
        *(
            (dense(pairs, span, seed), 2_000)
            for seed, (pairs, span) in enumerate([(2, 3), (3, 6), (4, 10)])
        ),
    ],
)
def test_it_finds_the_trims_and_the_map_of_a_chip_that_it_knows_only_by_its_pins(network, max_runs):
    calibrator = hamvlsi.netlist(network).design.calibrator
    for seed in range(3):
        chip = MadeUpChip(calibrator, seed)
        calibration = calibrator.calibrate(chip)
        start = np.random.default_rng(seed).uniform(-0.4, 0.4, len(chip.drive))
        assert error_of(chip, calibration, start) < 0.005
        assert calibration.seconds_a_radian[0] * chip.rate == pytest.approx(1, abs=0.01)
        assert calibration.delay_seconds[0] == pytest.approx(chip.delays.mean(), abs=30e-9)
        assert calibration.runs == chip.runs <= max_runs
        chip.write(calibrator.codes.middle_bits[None])
        assert error_of(chip, calibration, start) > 0.005  # the map alone is not enough


def test_rounding_together_lets_one_value_make_up_for_another():
    cost = np.array([[1, 0.99], [0.99, 1]])  # only the sum matters much
    found = round_together(np.array([0.4, 0.4]), cost, lambda _, x: np.round(x))
    assert sorted(found) == [0, 1]


@pytest.mark.parametrize("seed", range(5))
def test_rounding_to_integers_comes_near_the_best_of_an_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(3, 3)))[0]
    cost, wanted = axes * [1, 30, 1_000] @ axes.T, random.uniform(-1, 1, (40, 3))
    found = round_to_integers(wanted, cost)
    misses = wanted[:, None] - list(product(range(-10, 11), repeat=3))
    best = np.vecdot(misses @ cost, misses).min(axis=1)
    assert (found == found.round()).all()
    assert np.vecdot((found - wanted) @ cost, found - wanted).mean() < 1.25 * best.mean()


@pytest.mark.parametrize(("pairs", "span"), [(2, 20), (4, 20)])
def test_the_repeats_for_a_slow_mode_stay_within_two_thousand_runs(pairs, span):
    calibrator = hamvlsi.netlist(dense(pairs, span, 0)).design.calibrator
    chip = MadeUpChip(calibrator, 0)
    assert 500 < calibrator.calibrate(chip).runs == chip.runs <= 2_000


@pytest.mark.slow
@pytest.mark.parametrize(("span", "seed", "target"), [(20, 2, "macro"), (10, 2, "tinytapeout")])
def test_two_pairs_with_a_slow_mode_are_within_one_percent(span, seed, target):
    network = replace(dense(2, span, seed), chip=hamvlsi.Chip(target=target, tile="2x2"))
    run = monte_carlo_run_of(hamvlsi.netlist(network, must_fit=True))
    assert np.percentile(run.figures(0, range(200))["chip_error"], 90) < 0.01


def test_a_tile_with_room_has_larger_neurons_and_the_trims_that_route_counted():
    network = replace(dense(2, 10, 2), chip=hamvlsi.Chip(target="tinytapeout", tile="2x2"))
    design = hamvlsi.netlist(network, must_fit=True).design
    assert design.calibrator.size.scale == 2
    assert hamvlsi.route(network).register.trims == len(design.hardware.trims)


def test_the_engines_agree_on_a_chip_with_a_stray_bias_and_unequal_wires():
    [agreement] = cross_check(chips("oscillator"), 0, [1])
    assert {check.name: check.value for check in agreement.checks}["trajectory"] < 0.003


@pytest.mark.slow
def test_the_engines_agree_on_a_slow_mode_that_two_mismatches_move_together():
    run = monte_carlo_run_of(hamvlsi.netlist(dense(2, 20, 1)))
    for agreement in cross_check(run, 0, [2]):
        assert agreement.passed and agreement.checks[-1].value < 0.003


def test_a_chip_of_two_pairs_is_within_one_percent_and_ngspice_agrees():
    run = chips("two_pair")
    errors = run.figures(0, range(200))["chip_error"]
    assert np.median(errors) > 0.001 and np.percentile(errors, 90) < 0.01
    [agreement] = cross_check(run, 0, [int(errors.argmax())])
    assert agreement.passed
    assert {check.name: check.value for check in agreement.checks}["trajectory"] < 0.003


def test_a_chip_meets_the_nominal_distortion_at_its_own_pace():
    engine = chips("oscillator").fast
    nominal = engine.design.calibration
    [own], [slow], [fast] = (
        engine.departure_volts(replace(nominal, seconds_a_radian=nominal.seconds_a_radian * factor))
        for factor in (1, 1.01, 1 / 1.01)
    )
    # The hundredth sample of the faster of two chips is the hundred and first of the slower.
    assert slow[[100, 201]] == pytest.approx(own[[99, 199]], abs=1e-12)
    assert fast[[99, 199]] == pytest.approx(own[[100, 201]], abs=1e-12)
    assert np.abs(fast[-1] - fast[-2]).max() > 1e-6  # it goes on beyond the nominal window


def test_another_chips_calibration_does_not_serve():
    run = chips("two_pair")
    mine, others = run.draws(0, range(20)), run.draws(1, range(20))
    observed = run.fast.run(run.fast.chips(mine), run.fast.calibrate(others))
    assert np.median(run.judge.figures(observed)["chip_error"]) > 0.03


def test_a_calibration_in_a_corner_still_holds_ten_degrees_warmer():
    cold, warm = chips("oscillator", "ss,0C"), chips("oscillator", "ss,10C")
    assert cold.design.calibrator is chips("oscillator").design.calibrator
    mismatch, noise = cold.draws(0, range(100)), warm.sampler.noise(0, range(100))
    pace = warm.fast.calibrate(mismatch).seconds_a_radian
    calibration = replace(cold.fast.calibrate(mismatch), seconds_a_radian=pace)
    observed = warm.fast.run(warm.fast.chips(mismatch), calibration, noise)
    assert np.percentile(warm.judge.figures(observed)["chip_error"], 90) < 0.01


@pytest.mark.parametrize("target", ["macro", "tinytapeout"])
def test_the_two_benches_read_one_mismatched_chip_alike(target):
    run = chips("oscillator", target=target)
    design, mismatch = run.design, run.draws(0, [1])
    chip = mismatched_netlist(design, run.instances, mismatch[0]), mismatch_models(design)
    benches = ModelBench(run.fast.chips(mismatch)), SpiceBench(design, chip=chip)
    starts, readings = np.array([[[0.6, -0.2], [0.1, 0.65]]]), []
    for bench in benches:
        bench.write(np.zeros((1, design.hardware.register_bits)))
        readings.append([bench.run_and_hold(starts, np.array([40e-6])), bench.trace(starts, 20)])
    for modelled, simulated in zip(*readings, strict=True):
        assert modelled == pytest.approx(simulated, abs=0.003 * RANGE_VOLTS)


@pytest.mark.parametrize("gap", [1e-9, 5e-5])
def test_separate_modes_of_nearly_one_frequency_lose_no_chip(gap):
    network = hamvlsi.mechanical(np.diag([1, 1 + gap]), q=[1, 1])
    errors = monte_carlo_run_of(hamvlsi.netlist(network)).figures(0, range(60))["chip_error"]
    assert errors.max() < 0.01


def test_a_tiles_inner_probes_and_its_pads_show_one_chip_alike():
    run = chips("oscillator", target="tinytapeout")
    mismatch = run.draws(0, [2])
    design = run.reference.design_of(mismatch)
    shown, files = (
        replace(circuit("oscillator"), design=design),
        mismatched_files(design, run.instances, mismatch[0]),
    )
    found = design.guided(shown.bench.deck).run(files).require("transient", 1)
    seconds = np.linspace(5e-6, 100e-6, 50)

    def read(probe, start_seconds):
        volts = found[f"v({probe.plus})"] - found[f"v({probe.minus})"]
        return (
            np.interp(start_seconds + seconds, found["time"], volts) / probe.volts_per_unit
            + probe.offset
        )

    assert np.abs(design.given_pins.offsets).min() > 2e-3  # more than the tolerance below
    for probe, capture in zip(shown.probes.values(), shown.bench.captures, strict=True):
        assert read(probe, shown.start_seconds) == pytest.approx(read(*capture), abs=0.002 * 0.6)


def test_a_fixed_chip_has_no_register_and_is_still_given_a_map():
    built = circuit("oscillator", weights="fixed")
    facts = built.to_json()
    assert facts["register"] == "" and "scan_in" not in built.design.hardware.pins
    assert np.array(facts["state_map"]["matrix"]) == pytest.approx(np.eye(2), abs=0.01)
    assert hamvlsi.verify(built.network).passed


def test_the_hardware_does_not_depend_on_the_start_or_the_window():
    network = example("two_pair")
    other = replace(network, start=np.array([0.1, -0.3, 0.2, 0]), duration=3.0)
    assert hamvlsi.netlist(other).design.hash == circuit("two_pair").design.hash


def test_mismatch_moves_a_lag_further_where_the_capacitors_are_larger():
    """An amplifier's lag counts in proportion to the capacitance, and a lead's as its square."""
    engine = chips("oscillator", "hh").fast
    larger = engine.anchor.farads.mean() / engine.design.farads
    assert larger > 1.1 and 0.97 * larger < engine.sensitivities.lag_gain < 1.03 * larger**2
