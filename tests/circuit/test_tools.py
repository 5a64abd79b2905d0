"""ngspice, the process data and the cache: a fault in any is an error, never a result."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from bench import EXAMPLES

from hamvlsi import ToolError
from hamvlsi.cache import cached
from hamvlsi.cli import main
from hamvlsi.pdk.sky130 import library
from hamvlsi.pdk.sources import Wheel
from hamvlsi.spice import ngspice
from hamvlsi.spice.fanout import branched
from hamvlsi.spice.raw import read_raw

DECAY = "* decay\nR1 a 0 1k\nC1 a 0 1u ic=1\n.tran 10u 1m uic\n.end\n"


def impostor(tmp_path, monkeypatch, script):
    path = tmp_path / "ngspice"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_a_crowded_net_is_cut_into_branches_and_carries_the_same_current():
    loads = "".join(f"X{k} top\n+ gnd1 top ohms={1000 * k}\n" for k in range(1, 201))
    cell = ".subckt top a b ohms=1\nR1 a b {ohms}\n.ends\n"  # named as the net is
    netlist = branched(f"{cell}.subckt bank top gnd1\n{loads}.ends\n", "gnd1")
    assert netlist.count("\nV") == 5
    deck = f"* bank\n{netlist}V1 a 0 1\nXbank a 0 bank\n.op\n.end\n"
    (amps,) = ngspice.run(deck, {}, 60).require("operating", 1)["i(v1)"]
    assert -amps == pytest.approx(np.sum(1e-3 / np.arange(1, 201)), rel=1e-9)


def test_a_run_is_read_back():
    vectors = ngspice.run(DECAY, {}, 60).require("transient", 100)
    assert vectors["v(a)"] == pytest.approx(np.exp(-vectors["time"] / 1e-3), rel=1e-3)


def test_a_raw_file_that_is_cut_off_gives_its_whole_rows():
    header = b"Plotname: Transient Analysis\nFlags: real\nNo. Points: 9\nVariables:\n"
    content = header + b"\t0\ttime\ttime\n\t1\tV(A)\tvoltage\nBinary:\n" + np.arange(5.0).tobytes()
    assert read_raw(content)["transient"]["v(a)"].tolist() == [1, 3]


def test_a_deck_that_ngspice_refuses_names_the_cause():
    with pytest.raises(ToolError, match="nowhere"):
        ngspice.run("* bad\nX1 a 0 nowhere\n.op\n.end\n", {}, 60).require("operating", 1)


def test_an_operating_point_that_is_only_a_short_transient_is_refused():
    deck = "* none\nI1 0 a 1n\nC1 a 0 1p\nB1 a 0 i=-abs(v(a))*1e-9\n.option gmin=1e-15\n.op\n.end\n"
    with pytest.raises(ToolError, match="did not finish"):
        ngspice.run(deck, {}, 60).require("operating", 1)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (f"exec {shutil.which('sleep')} 30", "stopped after"),
        ("kill -9 $$", "killed"),
        ("exit 137", "killed by signal 9"),
        ("", "status 0"),
    ],
)
def test_a_hung_killed_or_silent_ngspice(tmp_path, monkeypatch, script, words):
    impostor(tmp_path, monkeypatch, script)
    with pytest.raises(ToolError, match=words):
        ngspice.run(DECAY, {}, 1).require("transient", 1)


def test_waiting_for_a_core_does_not_count_as_hanging():
    deck = "* long\nV1 a 0 sin(0 1 1k)\nR1 a 0 1\n.tran 1u 0.1 0.099 1u\n.end\n"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # which all the children inherit
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(20)]
    try:
        assert ngspice.run(deck, {}, 2).require("transient", 1)["time"][-1] == pytest.approx(0.1)
    finally:
        os.sched_setaffinity(0, cores)
        for each in rivals:
            each.kill()
            each.wait()


def test_an_ngspice_that_is_no_program(tmp_path, monkeypatch):
    impostor(tmp_path, monkeypatch, "")
    (tmp_path / "ngspice").write_bytes(b"\x7fELF")
    with pytest.raises(ToolError, match="does not start"):
        ngspice.version()


def test_a_missing_ngspice_is_exit_3(tmp_path, monkeypatch, capsys):
    library.stock_library()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["verify", str(EXAMPLES / "oscillator.toml"), "-o", str(tmp_path), "--json"]) == 3
    assert "ngspice is not on PATH" in json.loads(capsys.readouterr().out)["error"]


def test_the_users_own_pdk_is_used(tmp_path, monkeypatch):
    own = shutil.copytree(library.stock_library().parent, tmp_path / library.MODELS_IN_PDK)
    before = library.fingerprint()
    monkeypatch.setenv("PDK_ROOT", str(tmp_path))
    assert library.stock_library().parent == own
    (own / "parameters_fet_tt.spice").write_text("* changed\n")
    assert library.fingerprint() != before


def test_damaged_models_are_fetched_again_and_a_wrong_download_is_refused(tmp_path, monkeypatch):
    good = library.stock_library().parent
    copy = shutil.copytree(good, tmp_path / "sky130" / good.name)
    (copy / "models_fet.spice").write_text("* damaged\n")
    (tmp_path / "other.whl").write_bytes(b"another file")
    monkeypatch.delenv("PDK_ROOT", raising=False)
    monkeypatch.setenv("HAMVLSI_CACHE", str(tmp_path))
    monkeypatch.setattr(Wheel, "_download", lambda *_: tmp_path / "other.whl")
    with pytest.raises(ToolError, match="hash differs"):
        library.stock_library()


def test_a_damaged_cache_entry_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HAMVLSI_CACHE", str(tmp_path))
    calls = []

    @cached()
    def halve(number):
        calls.append(number)
        return [number / 2]

    assert [halve(3), halve(3), halve(5), calls] == [[1.5], [1.5], [2.5], [3, 5]]
    for entry in (tmp_path / "halve").iterdir():
        entry.write_bytes(entry.read_bytes()[:-2])
    assert [halve(3), calls] == [[1.5], [3, 5, 3]]
