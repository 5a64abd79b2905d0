import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from functools import partial

import psutil
import pytest

from hamvlsi.cache import cached, cached_property
from hamvlsi.errors import InputError, ToolError
from hamvlsi.spice import ngspice
from hamvlsi.variation.jobs import meanwhile, run_jobs

ENDLESS_DECK = "* endless\nV1 a 0 sin(0 1 1k)\nR1 a 0 1\n.tran 1n 100 99.9999 1n\n.end\n"
ENDLESS = f"""
import sys
from functools import partial
from hamvlsi.spice import ngspice
from hamvlsi.variation.jobs import run_jobs
deck = {ENDLESS_DECK!r}
run_jobs(partial(ngspice.run, included={{}}, limit_seconds=60), [deck] * 6, None, *sys.argv[1:])
"""


def test_an_interrupted_batch_resumes_with_what_was_finished():
    calls, fresh = [], uuid.uuid4().hex

    def square(_, number):
        calls.append(number)
        return number**2

    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_jobs(partial(square, fresh), range(6), True, progress=interrupt)
    calls.clear()
    assert run_jobs(partial(square, fresh), range(6), True) == [0, 1, 4, 9, 16, 25]
    assert len(calls) == 2


@pytest.mark.parametrize("remote", [False, True])
def test_ctrl_c_leaves_no_ngspice(remote, request):
    address = [request.getfixturevalue("cluster").scheduler_address] if remote else []
    command = [sys.executable, "-c", ENDLESS, *address]
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=listening) as client:
        deadline = time.monotonic() + 60
        while not simulators():
            assert time.monotonic() < deadline
            time.sleep(0.1)
        os.kill(client.pid, signal.SIGINT)  # to it alone: a terminal would tell ngspice too
        assert b"KeyboardInterrupt" in client.communicate(timeout=30)[1]
    time.sleep(1)
    assert not simulators()


def test_work_beside_a_block_that_fails_is_stopped_with_all_its_own_jobs():
    endless = partial(ngspice.run, included={}, limit_seconds=60)
    decks = [ENDLESS_DECK] * 3
    with pytest.raises(InputError), meanwhile(lambda: run_jobs(endless, decks)) as work:
        while not simulators():
            assert not work.done()
            time.sleep(0.05)
        raise InputError("The block fails.")
    assert "killed" in str(work.exception()) and not simulators()


CALLS = []


@cached()
def slowly(name):
    CALLS.append(name)
    time.sleep(0.3)
    return name


def test_two_threads_that_want_one_cached_result_compute_it_once():
    name = uuid.uuid4().hex
    with meanwhile(partial(slowly, name)) as other:
        assert slowly(name) == other.result() == name
    assert CALLS.count(name) == 1


def test_two_objects_work_out_a_cached_property_side_by_side():
    both = threading.Barrier(2, timeout=20)

    class Corner:
        @cached_property
        def place(self):
            return both.wait()

    with meanwhile(lambda: Corner().place) as other:
        assert {Corner().place, other.result()} == {0, 1}


def test_each_source_gets_a_sweep_of_its_own():
    sweeps = ngspice.sweeps_by_source("ac lin 3 1 3", ["Va", "Vb"])
    deck = f"* divider\nVa a 0 0 ac 0\nVb b 0 0 ac 0\nRa a tap 1\nRb b tap 3\n{sweeps}\n.end\n"
    found = ngspice.run(deck, {}, 60).require("ac", 6)
    assert found["v(tap)"] == pytest.approx([0.75] * 3 + [0.25] * 3)


def simulators():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if each.as_dict(["name"])["name"] == "ngspice"]


def test_a_job_s_error_comes_back_from_a_cluster(cluster):
    assert run_jobs(abs, [-1, -2], scheduler=cluster.scheduler_address) == [1, 2]
    with pytest.raises(ValueError, match="seven"):
        run_jobs(int, ["1", "seven"], scheduler=cluster.scheduler_address)


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("hamvlsi.variation.jobs.source_digest", lambda: "another")
    with pytest.raises(ToolError, match="another version"):
        run_jobs(abs, [1], scheduler=cluster.scheduler_address)


def test_a_scheduler_that_is_gone_or_misspelt_is_named(monkeypatch):
    from distributed import LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, host="127.0.0.1", scheduler_kwargs=quiet) as empty:
        address = empty.scheduler_address
        monkeypatch.setattr("hamvlsi.variation.jobs.WORKER_SECONDS", 0.2)
        with pytest.raises(ToolError, match="no workers"):
            run_jobs(abs, [1], scheduler=address)
        with pytest.raises(InputError, match="not an address"):
            run_jobs(abs, [1], scheduler=address.replace("tcp", "tpc"))
    monkeypatch.setattr("hamvlsi.variation.jobs.CONNECT_SECONDS", 0.5)
    with pytest.raises(ToolError, match="No Dask scheduler"):
        run_jobs(abs, [1], scheduler=address)
