"""This module runs independent jobs on this machine's cores or a Dask cluster, and caches them.

The work is done by ngspice processes and by kernels that release the interpreter, so on this
machine a thread for each core is enough to drive them.
"""

import functools
import os
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from hamvlsi.cache import entry_for, read_entry, source_digest, write_entry
from hamvlsi.errors import InputError, ToolError
from hamvlsi.spice import ngspice

Job = TypeVar("Job")
Value = TypeVar("Value")
Progress = Callable[[int, int], None]  # told how many jobs are finished, and of how many
Workers = tuple[Executor, Callable[[], None]]  # and a function that raises if they are all lost

CONNECT_SECONDS = 10
WORKER_SECONDS = 120  # a cluster that scales on demand takes a while to start one
RESTART_SECONDS = 15  # for a lost worker to come back
WATCH_SECONDS = 1


def run_jobs(
    function: Callable[[Job], Any],
    jobs: Sequence[Job],
    keep: bool = False,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Any]:
    """`function(job)` for each job, in order. The first exception stops them all.

    With `keep`, each result is cached as soon as it is known. For a cluster, `function` and the
    jobs must pickle, and must carry the text of every file that they need.
    """
    entries, results = [], {}
    if keep:
        shared = entry_for("jobs", function, ngspice.fingerprint()).name
        entries = [entry_for("jobs", shared, job) for job in jobs]
    for index, entry in enumerate(entries):
        with suppress(LookupError):
            results[index] = read_entry(entry)
    waiting = [index for index in range(len(jobs)) if index not in results]
    if waiting:
        batch = _new_batch()
        place = _local(batch) if scheduler is None else _cluster(batch, scheduler)
        with place as (executor, require_workers):
            source = None if scheduler is None else source_digest()
            work = functools.partial(_work, batch, source, function)
            futures = {executor.submit(work, jobs[index]): index for index in waiting}
            for future in _as_completed(futures, require_workers):
                results[index := futures[future]] = future.result()
                if keep:
                    write_entry(entries[index], results[index])
                progress(len(results), len(jobs))
    return [results[index] for index in range(len(jobs))]


@contextmanager
def meanwhile(function: Callable[[], Value]) -> Iterator[Future[Value]]:
    """Runs `function()` beside the block. Whatever of it is left when the block ends is stopped."""
    with _local(batch := _new_batch()) as (executor, _):
        yield executor.submit(_in_batch, batch, function)


def _new_batch() -> str:
    return ngspice.BATCH.get() + uuid.uuid4().hex


def _as_completed(
    futures: Collection[Future[Any]], require_workers: Callable[[], None]
) -> Iterator[Future[Any]]:
    """A cluster keeps its jobs for ever while it has no worker, so this looks while it waits."""
    finished, left = SimpleQueue[Future[Any]](), len(futures)
    for future in futures:
        future.add_done_callback(finished.put)
    while left:
        try:
            future = finished.get(timeout=WATCH_SECONDS)
        except Empty:
            require_workers()
        else:
            left -= 1
            yield future


def _work(batch: str, source: str | None, function: Callable[[Job], Any], job: Job) -> Any:
    if source and source != source_digest():
        raise ToolError("A worker has another version of hamvlsi. Install this one on them all.")
    return _in_batch(batch, functools.partial(function, job))


def _in_batch(batch: str, function: Callable[[], Value]) -> Value:
    ngspice.BATCH.set(batch)
    return function()


@contextmanager
def _local(batch: str) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(os.cpu_count())
    try:
        yield executor, lambda: None
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        ngspice.stop(batch)
        executor.shutdown()


@contextmanager
def _cluster(batch: str, address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise ToolError(
            'A scheduler needs Dask. In hamvlsi\'s folder, run `pip install ".[cluster]"`.'
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{address!r} is not an address like tcp://HOST:8786: {error}") from None
    except OSError:
        raise ToolError(f"No Dask scheduler answers at {address}.") from None

    def require_workers(seconds: float, complaint: str) -> None:
        try:
            client.wait_for_workers(1, seconds)
        except distributed.exceptions.WorkerStartTimeoutError:
            raise ToolError(f"The scheduler at {address} {complaint}") from None
        except Exception:  # Dask has no one type for a client that has lost its scheduler
            raise ToolError(f"The scheduler at {address} no longer answers.") from None

    with client:
        require_workers(WORKER_SECONDS, "has no workers.")
        lost = "has lost its last worker. Run again: the jobs that finished are cached."
        try:
            yield client.get_executor(pure=False), lambda: require_workers(RESTART_SECONDS, lost)
        except distributed.KilledWorker:
            raise ToolError("A job was lost with each worker that took it up.") from None
        except CancelledError:
            raise ToolError(f"The scheduler at {address} stopped, or cancelled a job.") from None
        finally:
            with suppress(OSError):  # the cluster itself may be what went away
                if client.status == "running":
                    client.run(ngspice.stop, batch, on_error="ignore")
