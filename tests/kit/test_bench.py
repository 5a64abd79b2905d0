"""The Python bench and its saved calibrations, rehearsed on simulated chips."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from kit_chips import OSCILLATOR, TILE, circuit, cosine_error, die

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.kit.converters import SimulatedConverters
from hamvlsi.kit.driver import DAC_STEP_VOLTS

FORMAT_1 = Path(__file__).with_name("calibration_format_1.json")


@cache
def calibration():
    with hamvlsi.Bench(circuit().network) as bench:
        return bench.calibrate()


def bench_with(**values):
    changed = replace(calibration(), values=calibration().values | values)
    return hamvlsi.Bench(circuit().network, calibration=changed)


def test_a_rehearsal_saves_a_calibration_that_serves_another_start(tmp_path, capsys):
    assert main(["calibrate", str(OSCILLATOR), *TILE, "-o", str(tmp_path), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert all("_rehearsal_" in name for name in facts["files"].values())
    assert facts["droop_volts_a_second"] == pytest.approx(1.5e-3, abs=0.8e-3)
    path = tmp_path / facts["files"]["calibration"]
    with hamvlsi.Bench(circuit().network, calibration=path) as bench:
        result = bench.run(start=[-20, 35], duration=30)
    assert result.times[[0, -1]] == pytest.approx([0, 30], rel=1e-3)
    error = cosine_error(result.times, result.states, [-20, 35])
    assert error < 0.01
    assert result.chip_error == pytest.approx(error, rel=0.25)
    with pytest.raises(hamvlsi.InputError, match="closed"):
        bench.run()


def test_the_simulated_chip_is_that_of_montecarlo():
    chips = monte_carlo_run_of(post_layout(circuit()))
    own, other = (chips.fast.calibrate(chips.draws(0, [k])).rest_volts[0] for k in (0, 1))
    found = calibration().values["rest_volts"] - np.subtract(*die(0).converters.follower_offsets)
    assert found == pytest.approx(own, abs=1e-3)
    assert found != pytest.approx(other, abs=2e-3)


def test_a_chip_with_the_wrong_trims_fails():
    result = bench_with(bits=1 - calibration().values["bits"]).run()
    assert result.failures == ["chip_error"]


def test_a_chip_that_droops_fails():
    bench = bench_with()
    bench._open.tile.pins.die.droops[:] = 2.0  # volts a second
    assert bench.run().failures == ["chip_error"]


def test_a_chip_that_has_warmed_gives_its_waveform_at_its_true_times():
    result = bench_with(seconds_a_radian=1.005 * calibration().values["seconds_a_radian"]).run()
    assert result.time_scale_error == pytest.approx(-0.005, abs=3e-4)
    assert cosine_error(result.times, result.states) < 0.01


def test_the_simulated_dac_has_the_datasheet_s_nonlinearity():
    for line in SimulatedConverters.sampled(np.random.default_rng(0)).dac_volts:
        errors = line - np.linspace(line[0], line[-1], len(line))
        assert np.abs(errors).max() == pytest.approx(2 * DAC_STEP_VOLTS, rel=0.03)


def test_a_file_of_the_first_format_opens(tmp_path):
    opened, written = hamvlsi.SavedCalibration.load(FORMAT_1), json.loads(FORMAT_1.read_text())
    assert (opened.name, opened.simulated.trial) == ("tt_um_oscillator", 0)
    assert opened.values["held_matrix"] == pytest.approx(np.eye(2), abs=0.05)
    assert json.loads(opened.save(tmp_path / "again.json").read_text()) == written
    design = circuit().design
    given = replace(
        opened,
        design_hash=design.hash,
        values=opened.values | {"bits": np.zeros(design.hardware.register_bits)},
    )
    assert given.applied_to(design).pin_delay_seconds == written["values"]["delay_seconds"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "later release"),
        ({"design_hash": "0123"}, "whose design is 0123"),
        ({"simulated": None}, "of a real chip, and the bench has the simulated chip 0"),
        ({"simulated": {"seed": 0, "trial": 3, "corner": "tt"}}, "Each chip needs its own"),
        ({"values": {"bits": [0]}}, "damaged"),
        ({"values": {"bits": [[0], [0, 1]]}}, "damaged"),
        ({"common_volts": None}, "damaged"),
    ],
)
def test_a_calibration_of_anything_else_is_refused(change, words, tmp_path):
    path = calibration().save(tmp_path / "saved.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(hamvlsi.InputError, match=words):
        hamvlsi.Bench(circuit().network, calibration=path)


def test_what_the_kit_cannot_run_is_refused():
    network, bench = circuit().network, bench_with()
    sigmoid = replace(network, chip=hamvlsi.Chip(target="tinytapeout", cells="sigmoid"))
    refusals = {
        "this chip is a macro": lambda: hamvlsi.Bench(OSCILLATOR),
        "sigmoid cells has no calibration": lambda: hamvlsi.calibrate(sigmoid),
        "has no port": lambda: hamvlsi.Bench(network, "a port", trial=1),
        "whole number": lambda: hamvlsi.Bench(network, trial=-1),
        "needs another chip": lambda: bench.run(hamvlsi.hamiltonian([1, 2], -1, q=[1, 1])),
        "A start is 2 numbers": lambda: bench.run(start=[1]),
        "must be a positive": lambda: bench.run(duration=0),
        "addresses are 0 to 1": lambda: bench.show(2),
    }
    for words, attempt in refusals.items():
        with pytest.raises(hamvlsi.InputError, match=words):
            attempt()


def scope_files(folder, samples=175, turned=0):
    """What an oscilloscope on the followers saves of each address, if it has the ADC's gain."""
    bench, paths = bench_with(), []
    chip = bench._open.tile.pins.die
    bench.show(0, repeats=1)
    traces = chip._programmed.trace(chip._start.repeat(2, axis=1), samples)[0]
    gain = 0.7 / chip.converters.adc_codes(0, 0.7, 1000).mean() / (3.3 / 4096)
    for state, volts in enumerate(traces):
        lines = 0.7 + np.outer(volts, [0.5, -0.5]) + chip.converters.follower_offsets
        table = np.c_[2e-6 * (1 + turned + np.arange(samples)), lines / gain]
        paths.append(folder / f"{state}.csv")
        np.savetxt(paths[-1], table, "%.5e", ",", header="Time(s),CH1V,CH2V", comments="")
    return paths


def judged(paths, start=0):
    channels = [f"1=q[0]+,2=q[0]-,start={start}", f"1=plus,2=minus,address=1,start={start}"]
    return hamvlsi.verify_measured(
        circuit().network,
        paths,
        channels=channels * (len(paths) // 2),
        calibration=replace(calibration(), simulated=None),
    )


def test_captures_of_a_calibrated_chip_are_judged_on_their_chip_error(tmp_path):
    result = judged(scope_files(tmp_path))
    assert result.passed and result.chip_error < 0.01
    assert judged(scope_files(tmp_path, turned=0.2)).failures == ["chip_error"]
    short = judged(scope_files(tmp_path, samples=100))
    assert short.passed and "the chip error, which needs" in short.not_checked[0]


def test_a_good_repeat_does_not_hide_a_bad_one(tmp_path):
    (other := tmp_path / "other").mkdir()
    good, bad = scope_files(tmp_path), scope_files(other, turned=0.2)
    for repeats in bad + good, good + bad:
        assert "chip_error" in judged(repeats).failures


def test_another_start_is_not_taken_for_the_file_s(tmp_path):
    result = judged(scope_files(tmp_path, turned=0.2), start=1)
    assert result.passed and "the chip error, which needs" in result.not_checked[0]


def test_a_rehearsal_s_calibration_judges_no_captures():
    with pytest.raises(hamvlsi.InputError, match=r"of the simulated chip 0 .* has a real chip"):
        hamvlsi.verify_measured(circuit().network, [], calibration=calibration())


def test_with_a_port_the_seed_is_the_placement_s(tmp_path, monkeypatch):
    seeds = []

    def noted(network, *_, seed, **__):
        seeds.append((network.chip.seed, seed))
        raise hamvlsi.ToolError("That is enough.")

    monkeypatch.setattr("hamvlsi.flow.bench.calibrate", noted)
    for port in ["--port", "a port"], []:
        main(["calibrate", str(OSCILLATOR), *TILE, "-o", str(tmp_path), "--seed", "3", *port])
    assert seeds == [(3, None), (0, 3)]


def test_a_new_chip_takes_away_a_rehearsal_but_not_what_a_real_chip_gave(tmp_path):
    network = circuit().network
    hamvlsi.netlist(network, tmp_path)
    rehearsed = hamvlsi.calibrate(network, tmp_path).files.values()
    real = calibration().save(network.output(tmp_path, "tt_um_oscillator_calibration.json"))
    hamvlsi.netlist(network, tmp_path)
    assert all((tmp_path / name).exists() for name in rehearsed)
    hamvlsi.netlist(replace(network, chip=hamvlsi.Chip()), tmp_path)
    assert real.exists() and not list(tmp_path.glob("*rehearsal*"))
