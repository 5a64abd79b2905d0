"""Machines that are busy, full, read-only or set up for other work, and runs that are cut short."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import networkx as nx
import pytest

import hamvlsi
from hamvlsi.spice import ngspice
from hamvlsi.storage import cache_folder
from hamvlsi.variation import jobs

HAMVLSI = [sys.executable, "-m", "hamvlsi"]
# Root may write anywhere, until it gives up that right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


def test_ctrl_c_stops_a_long_route_within_a_second(tmp_path):
    nx.write_edgelist(nx.random_regular_graph(4, 600, seed=1), tmp_path / "g.edges", data=False)
    command = [*HAMVLSI, "route", "g.edges", "--effort", "50000"]
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=listening) as process:
        try:
            time.sleep(6)
            process.send_signal(signal.SIGINT)
            assert process.wait(1) == 128 + signal.SIGINT
        finally:
            process.kill()


def test_an_interrupted_search_does_not_go_on_in_the_background():
    hamvlsi.route(nx.random_regular_graph(4, 30, seed=time.time_ns()), effort=0.01)  # compiles it
    before = set(threading.enumerate())
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]).start()
    with pytest.raises(KeyboardInterrupt):
        hamvlsi.route(nx.random_regular_graph(4, 600, seed=2), effort=50_000)
    signal.signal(signal.SIGUSR1, previous)
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_losing_the_cluster_is_a_broken_tool(lost, monkeypatch):
    import dask
    from distributed import LocalCluster

    monkeypatch.setattr(jobs, "RESTART_SECONDS", 0.5)
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 2)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
    ):

        def lose(done, total):
            if done == 1:
                cluster.sync((cluster.workers[0] if lost == "worker" else cluster.scheduler).close)

        with pytest.raises(hamvlsi.ToolError, match="last worker" if lost == "worker" else "sched"):
            jobs.run_jobs(time.sleep, [0.3] * 30, None, cluster.scheduler_address, lose)


@pytest.mark.parametrize("flags", [["--json"], []])
@pytest.mark.parametrize("errors_too", [False, True])
def test_a_full_standard_output_is_exit_3(tmp_path, flags, errors_too):
    command = [*HAMVLSI, "analyze", hamvlsi.new("oscillator", tmp_path).files[0], *flags]
    with Path("/dev/full").open("w") as full:
        errors = full if errors_too else subprocess.PIPE
        done = subprocess.run(command, stdout=full, stderr=errors, text=True)
    assert done.returncode == 3
    if not errors_too:
        assert done.stderr == "Error: The result could not be printed: No space left on device.\n"


def test_a_file_that_filled_the_disk_is_not_taken_for_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result([4096, 4096, 100] + [0] * 7))
    with pytest.raises(OSError, match="No space left"):
        hamvlsi.storage.write_text(tmp_path / "cut short", "half")
    assert not list(tmp_path.iterdir())


def test_a_read_only_home_cache_and_package_break_nothing(tmp_path):
    network = hamvlsi.new("oscillator", tmp_path).files[0]
    hamvlsi.netlist(network, tmp_path / "first")
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    scratch.mkdir()
    compiled = shutil.ignore_patterns("*.nb?")
    shutil.copytree(Path(hamvlsi.__file__).parent, home / "hamvlsi", ignore=compiled)
    for kind in ("sky130", "characterise", "anchor", "ask_solver"):
        shutil.copytree(cache_folder() / kind, home / ".cache/hamvlsi" / kind)
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG", "HAM", "NUMBA", "MPL"))}
    settings = {"HOME": home, "PYTHONPATH": home, "TMPDIR": scratch, "PIP_NO_INDEX": "1"}

    def run(*command):
        options = {"cwd": tmp_path, "capture_output": True, "text": True}
        return subprocess.run([*UNPRIVILEGED, *command], env=kept | settings, **options)

    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        assert run("touch", home / "denied").returncode
        for command in ("netlist", "simulate"):
            done = run(*HAMVLSI, command, network, "--json")
            assert (done.returncode, done.stderr) == (0, "")
            assert json.loads(done.stdout)["name"] == "oscillator"
        script = "from hamvlsi.routing.search.compiled import draw, stream; print(draw(stream(0)))"
        # The first output of SplitMix64 from a seed of 0, cut to 53 bits.
        assert run(sys.executable, "-c", script).stdout == f"{0xE220A8397B1DCDAF >> 11}\n"
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)


def test_a_stand_in_cache_that_others_can_write_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (shared := tmp_path / f"hamvlsi-cache-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("HAMVLSI_CACHE", str(tmp_path / "file/cache"))
    with pytest.raises(hamvlsi.ToolError, match="not private"):
        cache_folder()


def test_the_users_own_ngspice_settings_change_nothing(tmp_path, monkeypatch):
    (tmp_path / ".spiceinit").write_text("set filetype=ascii\noption temp=127\n")
    monkeypatch.setenv("SPICE_USERINIT_DIR", str(tmp_path))
    monkeypatch.setenv("SPICE_ASCIIRAWFILE", "1")
    deck = "* warm\nI1 0 a 1m\nR1 a 0 1k tc1=0.01\n.op\n.end\n"
    assert ngspice.run(deck, {}, 60).require("operating", 1)["v(a)"] == pytest.approx([1])


def test_a_testbench_run_by_hand_takes_one_thread(tmp_path):
    hamvlsi.netlist(hamvlsi.mechanical(8, mass=2, q=0.1), tmp_path)
    (tmp_path / "ask.cir").write_text("* ask\n.control\necho threads $num_threads\n.endc\n.end\n")
    done = subprocess.run(["ngspice", "-b", "ask.cir"], cwd=tmp_path, capture_output=True)
    assert b"threads 1\n" in done.stdout


def test_a_busy_machine_gets_one_thread():
    spin = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    with subprocess.Popen(spin, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            assert ngspice._idle_cores() == 1
        finally:
            other.kill()
            os.sched_setaffinity(0, cores)
