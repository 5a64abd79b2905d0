"""The very driver under a real MicroPython, behind a serial port, wired to a simulated chip."""

import json
import os

import numpy as np
import pytest
from demo_board import Board, plugged_in
from kit_chips import OSCILLATOR, TILE, circuit, cosine_error, die

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.kit import driver
from hamvlsi.kit.serial_port import RemoteDriver


def board_with(trial=0, **options):
    return Board(die(trial), circuit().design, **options)


def folder_s_driver():
    built = circuit()
    return built.target.texts(built.network, built.design, built.ideal)["driver"]


@pytest.mark.parametrize("write_seconds", [178e-6, 6.3e-3, 1e-6])
def test_a_run_is_timed_to_a_tick_whatever_a_pin_write_takes(write_seconds):
    board, lengths = board_with(write_seconds=write_seconds), [1e-6, 7.31e-6, 313.37e-6]
    with plugged_in(board) as port:
        tile = RemoteDriver(port, folder_s_driver())
        tile.write("110100011")
        assert tile.exchange("000000001") == "110100011"
        assert list(board.die.register) == [1] + 8 * [0]
        assert tile.run_and_read([0.5, -0.3], 0) == pytest.approx([0.5, -0.3], abs=0.04)
        for each in lengths:
            tile.run_and_read([0.5, 0], each)
        tile.close()
    assert board.runs == pytest.approx(lengths, abs=20.1e-9)
    assert board.faults == set()
    assert (board.powered_at, board.codes) == (None, [0, 0])


def test_the_board_notices_a_driver_that_is_too_hasty():
    board = board_with(write_seconds=1e-6)
    hasty = folder_s_driver().replace("[13]", "[5]") + "\nSETTLE_US, POWER_UP_US = 0, 0"
    with plugged_in(board) as port:
        RemoteDriver(port, hasty).run_and_read([0.5, 0], 0)
    assert board.faults >= {"ADC's clock", "setup", "settling", "power-up"}


def test_droop_shows_in_what_is_read_and_the_rehearsal_takes_as_long_as_the_board():
    board, rehearsed = board_with(), hamvlsi.Bench(circuit().network)._open.tile
    board.die.droops[:] = 1.0  # volts a second
    with plugged_in(board) as port:
        tile = RemoteDriver(port, folder_s_driver())
        begun = board.seconds
        drooping = tile.run_and_read([0.0, 0.0], 0)
        took, board.die.droops[:] = board.seconds - begun, 0
        steady = tile.run_and_read([0.0, 0.0], 0)
    assert 0.5 * took < drooping[1] - steady[1] < took
    begun = rehearsed.pins.die.seconds
    rehearsed.run_and_read([0.0, 0.0], 0)
    assert rehearsed.pins.die.seconds - begun == pytest.approx(took, rel=0.05)


@pytest.mark.slow
def test_a_chip_is_calibrated_and_measured_through_the_port(tmp_path, capsys):
    board, arguments = board_with(trial=1), [str(OSCILLATOR), *TILE, "-o", str(tmp_path), "--json"]
    with plugged_in(board) as port:
        assert main(["calibrate", *arguments, "--port", port]) == 0
    assert board.faults == set()
    facts = json.loads(capsys.readouterr().out)
    times, q, p, *_ = np.loadtxt(
        tmp_path / facts["files"]["waveforms"], delimiter=",", skiprows=1
    ).T
    assert cosine_error(times, np.c_[q, p]) < 0.01
    assert facts["simulated"] is None
    saved = hamvlsi.SavedCalibration.load(tmp_path / "tt_um_oscillator_calibration.json")
    rehearsed = hamvlsi.Bench(circuit().network, trial=1).calibrate()
    for name, within in ("delay_seconds", 0.05), ("seconds_a_radian", 1e-3):
        assert saved.values[name] == pytest.approx(rehearsed.values[name], rel=within)


def test_a_running_sample_is_the_one_that_the_rehearsal_takes():
    board, rehearsed = board_with(), hamvlsi.Bench(circuit().network)._open.tile
    with plugged_in(board) as port:
        found = []
        for tile in RemoteDriver(port, folder_s_driver()), rehearsed:
            tile.write("010110010")
            found.append([tile.sample([0.6, 0.0], seconds, 1) for seconds in (2e-6, 8e-6, 24e-6)])
    assert found[0] == pytest.approx(found[1], abs=0.01)
    assert np.ptp(found[0]) > 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"cut": ["uio2"]}, "register does not give its bits back"),
        ({"cut": ["uio6"]}, "was loaded with .* and shows 0.00 V"),
        ({"cut": ["ui_in0"]}, "Address 0 was loaded with 0.50 V"),
        ({"switched": ["ui_in7"]}, "Turn off the DIP switch of ui_in7"),
    ],
)
def test_a_fault_in_the_wiring_is_named(fault, words):
    with plugged_in(board_with(**fault)) as port, pytest.raises(hamvlsi.ToolError, match=words):
        hamvlsi.Bench(circuit().network, port)


def test_a_board_of_another_shuttle_is_refused():
    board = board_with()
    board.project = "tt_um_other"
    with (
        plugged_in(board) as port,
        pytest.raises(hamvlsi.ToolError, match="has no project tt_um_o"),
    ):
        hamvlsi.Bench(circuit().network, port)


def test_a_port_that_is_silent_or_absent_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("hamvlsi.kit.serial_port.GREETING_SECONDS", 0.1)
    inside, silent = os.openpty()
    for port in os.ttyname(silent), str(tmp_path / "absent"):
        with pytest.raises(hamvlsi.ToolError, match=f"No demo board answers on {port}"):
            hamvlsi.Bench(circuit().network, port)
    for each in inside, silent:
        os.close(each)


def test_no_load_pin_is_driven_above_the_supply():
    board = board_with()
    with plugged_in(board) as port:
        RemoteDriver(port, folder_s_driver()).load([0.0, 9.0])
    assert board.codes[1] == 0
    assert 1.6 < 1.02 * board.codes[0] * driver.DAC_STEP_VOLTS < 1.8
