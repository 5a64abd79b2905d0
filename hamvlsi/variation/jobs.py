"""Independent jobs, on this machine's cores or on a Dask cluster, with their results kept.

The work is done by ngspice processes and by kernels that release the interpreter, so on this
machine a thread for each core is enough to drive them.
"""

import functools
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from hamvlsi.errors import InputError, ToolError
from hamvlsi.spice import ngspice
from hamvlsi.storage import cached, digest

Job = TypeVar("Job")
Progress = Callable[[int, int], None]  # told how many jobs are finished, and of how many

CONNECT_SECONDS = 10
WORKER_SECONDS = 120  # a cluster that scales on demand takes a while to start one


def run_jobs(
    function: Callable[[Job], Any],
    jobs: Sequence[Job],
    keys: Sequence[str] | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Any]:
    """`function(job)` for each job, in order. The first exception stops them all.

    With `keys`, each result is a JSON value and is kept as soon as it is known. A key must cover
    all that its result depends on, other than hamvlsi's own code. For a cluster, `function` and
    the jobs must pickle, and must carry the text of every file that they need.
    """
    names = [digest(source_digest(), key) for key in keys or ()]
    results = {}
    for index, name in enumerate(names):
        with suppress(LookupError):
            results[index] = cached("jobs", name, _absent)
    waiting = [index for index in range(len(jobs)) if index not in results]
    if waiting:
        batch = uuid.uuid4().hex
        with _local(batch) if scheduler is None else _cluster(batch, scheduler) as executor:
            work = functools.partial(_work, batch, source_digest(), function)
            futures = {executor.submit(work, jobs[index]): index for index in waiting}
            for future in as_completed(futures):
                index, result = futures[future], future.result()
                results[index] = _keep(names[index], result) if names else result
                progress(len(results), len(jobs))
    return [results[index] for index in range(len(jobs))]


@functools.cache
def source_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(*(path.read_bytes() for path in files))


def _absent() -> None:
    raise LookupError


def _keep(name: str, result: Any) -> Any:
    return cached("jobs", name, lambda: result)


def _work(batch: str, source: str, function: Callable[[Job], Any], job: Job) -> Any:
    if source != source_digest():
        raise ToolError("A worker has another version of hamvlsi. Install this one on them all.")
    ngspice.BATCH.set(batch)
    return function(job)


@contextmanager
def _local(batch: str) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(os.cpu_count())
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        ngspice.stop(batch)
        executor.shutdown()


@contextmanager
def _cluster(batch: str, address: str) -> Iterator[Executor]:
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
    with client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise ToolError(f"The scheduler at {address} has no workers.") from None
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker:
            raise ToolError("A job was lost with each worker that took it up.") from None
        finally:
            with suppress(OSError):  # the cluster itself may be what went away
                client.run(ngspice.stop, batch, on_error="ignore")
