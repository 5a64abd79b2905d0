"""One calibration of a programmable tile serves every network."""

import json
from dataclasses import replace

import numpy as np
import pytest
from demo_board import Board, plugged_in
from kit_chips import cosine_error

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.flow.bench import simulated_die
from hamvlsi.flow.layout import post_layout

pytestmark = pytest.mark.slow
CHIP = {"target": "tinytapeout", "weights": "programmable"}


@pytest.fixture(scope="module")
def chip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chip")
    return hamvlsi.netlist(hamvlsi.hamiltonian(1, -1, q=0.6, chip=CHIP), folder), folder


def test_a_saved_calibration_runs_a_network_that_it_never_saw(chip, tmp_path, capsys):
    circuit, folder = chip
    with hamvlsi.Bench(circuit.network, chip=folder, trial=2) as bench:
        saved = bench.calibrate().save(tmp_path / "die.json")
    other = hamvlsi.mechanical(8, mass=2, damping=0.16, q=3, name="spring")
    flags = ["--chip", str(folder), "--calibration", str(saved), "-o", str(tmp_path), "--json"]
    assert main(["calibrate", str(hamvlsi.save(other, tmp_path)), *flags, "--trial", "2"]) == 0
    files = json.loads(capsys.readouterr().out)["files"]
    assert "calibration" not in files
    times, q, *_ = np.loadtxt(tmp_path / files["waveforms"], delimiter=",", skiprows=1).T
    ringing = np.sqrt(4 - 0.04**2)
    wanted = 3 * np.exp(-0.04 * times) * (np.cos(ringing * times) + 0.02 * np.sin(ringing * times))
    assert np.linalg.norm(q - wanted) < 0.02 * np.linalg.norm(wanted)


def test_the_driver_loads_each_start_from_the_register(chip):
    circuit, folder = chip
    saved = replace(hamvlsi.Bench(circuit.network, chip=folder).calibrate(), simulated=None)
    board = Board(simulated_die(post_layout(circuit), 0, 0), circuit.design)
    with (
        plugged_in(board) as port,
        hamvlsi.Bench(circuit.network, port, chip=folder, calibration=saved) as bench,
    ):
        result = bench.run()
        assert board.codes == [0, 0]  # it needs no DAC
    assert board.faults == set()
    assert cosine_error(result.times, result.states) < 0.01


def test_its_sheet_has_no_load_pins(chip):
    circuit, _ = chip
    sheet = circuit.target.texts(circuit.network, circuit.design, circuit.ideal)["bench_sheet"]
    assert circuit.design.register in sheet and "MCP3202" in sheet
    assert "MCP4822" not in sheet and "strobe" not in sheet
