"""Programmable chips on the real models: saved, programmed, calibrated and judged."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hamvlsi
from hamvlsi.cells.linear.register import levels
from hamvlsi.cells.linear.spice_bench import SpiceBench
from hamvlsi.cells.programmable.checks import code_check
from hamvlsi.cells.saved import open_chip
from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.testbench import driven_chip, transient
from hamvlsi.cli import main
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.spice.raw import read_raw
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.instances import mismatch_models, mismatched_netlist

STORED = Path(__file__).with_name("stored_chip.json")
OTHER = (
    'name = "other"\nmodel = "mechanical"\nstiffness = 7\nmass = 0.3\nforce = 2\ninitial.q = 1\n'
)


def oscillator(**chip):
    return hamvlsi.mechanical(1, q=1, name="made", chip={"weights": "programmable", **chip})


def dense(pairs, span, seed):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(pairs, pairs)))[0]
    springs = axes * np.geomspace(1, span, pairs) ** 2 @ axes.T
    return hamvlsi.hamiltonian((springs + springs.T) / 2, -1, q=random.uniform(-1, 1, pairs))


@pytest.fixture(scope="module")
def chip(tmp_path_factory):
    hamvlsi.netlist(oscillator(), folder := tmp_path_factory.mktemp("chip"))
    return folder


@pytest.fixture
def command(tmp_path, capsys):
    def run(name, text, *flags):
        (path := tmp_path / "other.toml").write_text(text)
        status = main([name, str(path), "-o", str(tmp_path / "out"), "--json", *map(str, flags)])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_another_network_runs_on_the_very_netlist_and_passes(chip, command, tmp_path):
    status, found = command("verify", OTHER, "--chip", chip)
    assert status == 0 and found["trajectory_error"] < 0.005
    assert (tmp_path / "out/made.spice").read_bytes() == (chip / "made.spice").read_bytes()
    own = hamvlsi.netlist(oscillator())
    assert found["design_hash"] == own.design.hash and found["netlist"] == "made.spice"
    assert not any("load" in pin for pin in own.design.hardware.pins)
    assert command("program", OTHER, "--chip", chip)[1]["register"] == found["register"]


def test_each_start_has_a_register_of_its_own(chip, command):
    text = 'model = "mechanical"\nstiffness = 4\n[[initial]]\nq = 1\n[[initial]]\nq = -0.3\n'
    hardware, starts = (
        open_chip(chip).hardware,
        command("program", text, "--chip", chip)[1]["starts"],
    )
    codes = [hardware.codes_of(np.array([*map(int, x["register"][::-1])])) for x in starts]
    first, second = (hardware.typical_start_volts(each[hardware.start_sites]) for each in codes)
    assert second == pytest.approx(-0.3 * first, abs=0.03) and abs(first[0]) > 0.6
    assert (codes[0][hardware.weight_sites] == codes[1][hardware.weight_sites]).all()


@pytest.mark.slow
def test_the_written_testbench_gives_the_users_motion_in_plain_ngspice(chip, command, tmp_path):
    _, found = command("program", OTHER, "--chip", chip)
    run = ["ngspice", "-b", "-r", "out.raw", found["testbench"]]
    subprocess.run(run, cwd=tmp_path / "out", check=True, capture_output=True)
    [vectors] = read_raw((tmp_path / "out/out.raw").read_bytes()).values()
    times = np.linspace(0, found["duration"], 200)
    seconds = found["start_seconds"] + times * found["seconds_per_unit"]
    shown = [
        np.interp(
            seconds, vectors["time"], vectors[f"v({x['plus']})"] - vectors[f"v({x['minus']})"]
        )
        / x["volts_per_unit"]
        for x in found["probes"].values()
    ]
    q = found["state_map"]["matrix"][0] @ np.array(shown) + found["state_map"]["offset"][0]
    errors = (
        np.std(q - 2 / 7 - 5 / 7 * np.cos(np.sqrt(7 / 0.3) * speed * times))
        for speed in np.linspace(0.99, 1.01, 801)
    )
    assert min(errors) < 0.005 * q.std()


def test_one_calibration_of_each_chip_serves_every_program(chip):
    networks = hamvlsi.mechanical(3, q=2), hamvlsi.mechanical(0.1, p=1, damping_ratio=0.1)
    runs = [monte_carlo_run_of(hamvlsi.program(each, chip=chip)) for each in networks]
    mismatch = runs[0].draws(0, range(20))
    learnt = [each.fast.calibrate(mismatch).start_parameters for each in runs]
    assert learnt[0] == pytest.approx(learnt[1], abs=1e-10)  # but for round-off
    for run in runs:
        errors = run.figures(0, range(20))["chip_error"]
        assert np.median(errors) > 2e-4 and np.percentile(errors, 90) < 0.01
    run, others = runs[0], runs[0].draws(1, range(20))
    observed = run.fast.run(run.fast.chips(mismatch), run.fast.calibrate(others))
    assert np.median(run.judge.figures(observed)["chip_error"]) > 0.02


def test_the_two_benches_read_one_mismatched_chip_alike(chip):
    run = monte_carlo_run_of(hamvlsi.program(hamvlsi.mechanical(3, q=2), chip=chip))
    design, mismatch = run.design, run.draws(0, [1])
    files = mismatched_netlist(design, run.instances, mismatch[0]), mismatch_models(design)
    benches = design.bench_of(run.fast.chips(mismatch)), SpiceBench(design, chip=files)
    codes = design.calibrator.chip.networks[20].codes  # no anchor has these
    starts, readings = np.array([[[0.5, -0.2], [0.1, -0.55]]]), []
    for bench in benches:
        bench.write(design.hardware.bits_of(codes[None]))
        readings.append(bench.run_and_hold(starts, np.array([5 / design.calibrator.size.rate])))
    assert readings[0] == pytest.approx(readings[1], abs=2e-3)


@pytest.mark.slow
def test_a_synapse_that_this_program_leaves_off_is_still_checked():
    network = hamvlsi.mechanical([1, 2], q=1, chip={"weights": "programmable", "pattern": "chain"})
    design = hamvlsi.netlist(network).design
    assert code_check(design).passed
    broken = code_check(replace(design, extracted=without_a_line(design, "p0_from_q1")))
    assert not broken.passed and "from q1 to p0" in broken.detail


def without_a_line(design, name):
    """The netlist with a synapse's input cut off from its source, and tied to itself."""
    netlist, count = re.subn(rf"(?im)^(x{name}) (\S+) \S+", r"\1 \2 \2", design.netlist)
    assert count == 1
    return netlist


def test_a_dead_synapse_fails_the_check_of_the_codes(chip):
    design = hamvlsi.program(hamvlsi.mechanical(3, q=2), chip=chip).design
    assert code_check(design).passed
    assert not code_check(replace(design, extracted=without_a_line(design, "p0_from_q0"))).passed


@pytest.mark.slow
def test_the_register_is_loaded_and_read_back_through_its_pins(chip):
    design = hamvlsi.program(hamvlsi.mechanical(3, q=2), chip=chip).design
    word, bench, high = design.loaded_bits, design.sequencer(), design.corner.supply_volts
    bench.load(np.zeros(2))
    bench.shift(word)
    loaded = bench.script.seconds
    bench.shift(word)
    nets = dict(levels(design.hardware, word))
    initial = {net: high * (not level) for net, level in nets.items()}
    deck = replace(
        driven_chip(design, bench.script), nodesets=design.first_guesses(), initial=initial
    )
    saved = ["v(scan_out)", *(f"v({net})" for net in nets)]
    deck = deck.adding(analyses=[transient(1e-7, bench.script.seconds)], saved=saved)
    files = {design.netlist_file: design.netlist, MODELS_FILE: design.files[MODELS_FILE]}
    found = deck.run(files, 900).require("transient", 1)
    assert {net: found[f"v({net})"][-1] > high / 2 for net in nets} == nets
    times = np.linspace(loaded, bench.script.seconds, len(word) + 1)[:-1] + 50e-9
    shown = np.interp(times, found["time"], found["v(scan_out)"]) > high / 2
    assert "".join(str(int(bit)) for bit in shown) == design.register


@pytest.mark.slow
@pytest.mark.parametrize("target", ["macro", "tinytapeout"])
def test_a_drawn_chain_chip_runs_a_dense_network_that_it_never_saw(target, tmp_path):
    settings = {"weights": "programmable", "pattern": "chain", "target": target}
    layout = hamvlsi.layout(hamvlsi.mechanical([1, 2, 3], q=1, chip=settings), tmp_path)
    assert layout.passed
    found = hamvlsi.montecarlo(dense(3, 10, 5), chip=tmp_path, trials=40, cross_checks=0)
    assert found.to_json()["chip_error"]["p90"] < 0.01
    [agreement] = cross_check(monte_carlo_run_of(found.circuit), 0, [found.worst_trial])
    assert agreement.passed and agreement.checks[-1].value < 0.003


def test_a_chip_that_was_saved_in_format_1_opens_whole():
    hardware, settings = open_chip(STORED)
    assert hardware.hash == json.loads(STORED.read_text())["design_hash"]
    assert (hardware.neuron_count, hardware.synapse_count, settings.tile) == (4, 6, "4x2")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"plates": ', '"plates": 1', "damaged or edited"),
        ('"pairs": 2', '"pairs": 2000', "damaged or edited"),
        ("[0, 2]", "[0, 9]", "damaged or edited"),
        ('"blueprint"', "", "damaged or edited"),
        ('"format": 1', '"format": 2', "later release"),
    ],
)
def test_a_damaged_chip_file_is_refused(old, new, reason, command, tmp_path):
    assert old in STORED.read_text()
    (tmp_path / "x_chip.json").write_text(STORED.read_text().replace(old, new, 1))
    status, found = command("program", OTHER, "--chip", tmp_path)
    assert status == 2 and reason in found["error"]


def test_what_a_chip_cannot_run_is_refused_and_writes_nothing(chip, command, tmp_path):
    driven = OTHER + '[[drive]]\nsignal = "sin(t)"\nforce = 1\n[run]\nduration = 9\n'
    pendulum = (Path(__file__).parents[2] / "examples/pendulum.toml").read_text()
    for text, place, reason in [
        (OTHER.replace("7", "[7, 8]"), chip, "needs 2 pairs"),
        (driven, chip, "no pins for a drive"),
        (pendulum, chip, "not linear"),
        (OTHER, tmp_path, "holds no programmable chip"),
    ]:
        status, found = command("program", text, "--chip", place)
        assert status == 2 and reason in found["error"]
    assert not (tmp_path / "out").exists()
    assert "has a pattern" in command("netlist", OTHER, "--pattern", "chain")[1]["error"]


def test_a_program_leaves_its_chips_folder_alone_by_default(chip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(chip, "out/made")
    Path("made.toml").write_text(OTHER.replace("other", "made"))
    assert main(["program", "made.toml", "--chip", "out/made"]) == 0
    bench = "made_testbench.spice"
    assert Path("out/made", bench).read_text() == (chip / bench).read_text()
    assert Path("out/made/program", bench).read_text() != (chip / bench).read_text()


@pytest.mark.slow
def test_a_tiles_buffer_has_settled_after_layout_when_it_is_read():
    chip = {"weights": "programmable", "pattern": "chain", "target": "tinytapeout"}
    network = hamvlsi.mechanical([[3, -1], [-1, 2]], q=[1, 0.2], chip=chip)
    design = post_layout(hamvlsi.netlist(network)).design
    (bench := SpiceBench(design)).write(design.calibration.bits)
    # The first state is on the pads from the start. The third follows a swing of a volt.
    first, _, third, _ = bench.run_and_hold(np.array([[[0.5, -0.5, 0.5, -0.5]]]), np.zeros(1))[0, 0]
    assert third == pytest.approx(first, abs=5e-4)
