"""`new`, `doctor`, progress, and the ways in which a run can end badly."""

import errno
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import hamvlsi
from hamvlsi import progress
from hamvlsi.cli import main
from hamvlsi.flow.new import examples
from hamvlsi.models.file import MODELS
from hamvlsi.spice import ngspice

RINGING = "* ring\nL1 a 0 1m\nC1 a 0 1u ic=1\n.tran 1e-6 0.2 0 1e-6 uic\n.end\n"


def run(capsys, *arguments):
    status = main([*map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", sorted({*MODELS, *examples()}))
def test_new_writes_a_commented_file_that_loads(tmp_path, capsys, name):
    status, result = run(capsys, "new", name, "-o", tmp_path / "mine.toml")
    network = hamvlsi.load(result["network"])
    assert (status, network.name) == (0, "mine")
    assert network.model == (name if name in MODELS else result["model"])
    assert network.start is not None
    text = (tmp_path / "mine.toml").read_text()
    head, mark, options = text.partition("\n# What ")
    opened = options.replace("\n# [", "\n[").replace("\n# ", "\n").replace("\nWhat ", "\n# ")
    (tmp_path / "opened.toml").write_text(head + mark + opened)
    assert hamvlsi.load(tmp_path / "opened.toml").limits.model_dump() == network.limits.model_dump()
    assert run(capsys, "new", name, "-o", tmp_path / "mine.toml")[0] == 2
    assert (tmp_path / "mine.toml").read_text() == text


def test_new_suggests_the_nearest_model(tmp_path, capsys):
    assert "'hopfield'?" in run(capsys, "new", "hopfeld", "-o", tmp_path)[1]["error"]


def test_doctor_finds_ngspice_and_says_how_to_get_it(capsys, monkeypatch, impostor, tmp_path):
    def ngspice_item():
        status, result = run(capsys, "doctor")
        return status, next(each for each in result["items"] if each["name"] == "ngspice")["detail"]

    assert ngspice_item()[0] == 0
    impostor("exit 1")
    assert ngspice_item()[0] == 3
    monkeypatch.setenv("PATH", str(tmp_path))
    status, advice = ngspice_item()
    assert status == 3
    assert "apt-get install ngspice" in advice


def test_a_long_transient_says_how_far_it_is(monkeypatch, caplog):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.02)
    with caplog.at_level(logging.INFO, "hamvlsi"):
        ngspice.run(RINGING, {}, 120)
    shares = [int(each.split()[1][:-1]) for each in caplog.messages if each.endswith("left")]
    assert len(set(shares)) > 1
    assert shares == sorted(shares)
    assert progress.estimate(60, 0.25) == "25% after 60 s, about 3 min left"


def test_a_full_disk_is_no_verdict_and_leaves_the_old_file_whole(tmp_path, capsys, monkeypatch):
    path = hamvlsi.new("oscillator", tmp_path).files[0]
    run(capsys, "analyze", path, "-o", tmp_path)
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}

    def half(self, text, **_):
        self.write_bytes(text[:20].encode())
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", half)
        status, result = run(capsys, "analyze", path, "-o", tmp_path)
    assert status == 3
    assert result["error"].endswith("oscillator_analysis.json: No space left on device.")
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    status, result = run(capsys, "verify", path, "-o", tmp_path)
    assert status == 3
    assert "is full" in result["error"]


def test_a_fault_of_our_own_does_not_blame_the_design(capsys, monkeypatch):
    monkeypatch.setattr("hamvlsi.models.load", None)
    status, result = run(capsys, "analyze", "any.toml")
    assert status == 3
    assert "fault in hamvlsi" in result["error"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_ngspice_and_no_scratch(tmp_path, impostor, sent):
    impostor(f'echo $$ >> "{tmp_path}/pids"; exec sleep 100')
    path, scratch = hamvlsi.new("oscillator", tmp_path).files[0], tmp_path / "scratch"
    scratch.mkdir()
    process = subprocess.Popen(
        [sys.executable, "-m", "hamvlsi", "verify", path, "-o", tmp_path],
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "pids").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(sent)
    assert process.wait(60) == 128 + sent
    for pid in (tmp_path / "pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    assert not list(scratch.iterdir())


def test_help_imports_no_heavy_library():
    script = "import sys; from hamvlsi.cli import main; main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "rich", "matplotlib"} & set(words)


def test_a_command_says_that_it_goes_on_while_its_steps_are_silent(monkeypatch, caplog):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.05)
    with caplog.at_level("INFO", "hamvlsi"), progress.never_silent():
        progress.LOG.info("Sizing")
        for _ in range(1_000):
            time.sleep(0.01 * (len(caplog.messages) < 2))
    assert caplog.messages[0] == "Sizing" and caplog.messages[1].startswith("Still working: ")
