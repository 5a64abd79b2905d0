"""ngspice as a batch process, in a folder of its own, with a time limit."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from hamvlsi.errors import ToolError
from hamvlsi.progress import watching
from hamvlsi.spice.raw import Vectors, latest_seconds, read_raw

# ngspice reads this from its working folder, in place of the user's own.
INIT_FILE = ".spiceinit"
INIT = """\
* Written by hamvlsi: the settings that the foundries' models need.
set ngbehavior=hsa
set ng_nomodcheck
* More threads wait for each other by spinning, which all but stops the run on a busy machine.
set num_threads=1
"""
# These would have ngspice read another init file, and write its results as text.
IGNORED_VARIABLES = ("SPICE_USERINIT_DIR", "SPICE_ASCIIRAWFILE")
# Threads that spin for long while they wait all but stop when the cores are busy.
BRIEF_SPIN = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "20000"}
# Its matrix is linked lists all over the heap, which glibc 2.35 or later can put on huge pages.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# Failing all else, ngspice runs a 10 us transient and calls wherever it got to the operating point.
LAST_RESORT = "Transient op started"
COMPLAINT = re.compile(r"(?im)^.*(?:error|too small|singular|could not|unknown|aborted).*$")
TRANSIENT_STOP = re.compile(r"(?m)^\.tran \S+ ([-+.\de]+)\s")
RAW_FILE = "out.raw"
LEAST_FREE_BYTES = 100_000
VERSION_SECONDS, LISTING_SECONDS = 30, 300

# The batch of jobs that this thread works for. A cluster's worker may serve several at once. A
# batch's name begins with that of any batch that it is part of.
BATCH = ContextVar("batch", default="")
_running: dict[subprocess.Popen[str], str] = {}
_stopped: set[str] = set()


class Unfinished(ToolError):
    """ngspice works, but did not converge on this circuit."""


@dataclass(frozen=True)
class Run:
    """What ngspice left. Its exit status says little: the caller checks that this is whole."""

    analyses: dict[str, Vectors]
    complaint: str

    def require(self, analysis: str, points: int) -> Vectors:
        vectors = self.analyses.get(analysis)
        if not vectors or len(next(iter(vectors.values()))) < points:
            raise Unfinished(f"ngspice did not finish its {analysis} analysis: {self.complaint}")
        return vectors


def executable() -> Path:
    found = shutil.which("ngspice")
    if found is None:
        raise ToolError(
            "ngspice is not on PATH. Install it with `make setup`, or with your package manager "
            "(`apt-get install ngspice`, `conda install -c conda-forge ngspice`)."
        )
    return Path(found).resolve()


def version() -> str:
    with _started(".", "--version") as process:
        banner = _output(process, VERSION_SECONDS)
    if not (found := re.search(r"ngspice-(\S+)", banner)):
        raise ToolError(f"{executable()} does not give its version: {banner.strip()[:200]}")
    return found[1]


def fingerprint() -> str:
    """Changes when ngspice is replaced."""
    path = executable()
    return f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"


def run(deck: str, included: Mapping[str, str], limit_seconds: float, threads: int = 1) -> Run:
    """Run `deck` beside the files that it includes, given by name and text."""
    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        init = f"{INIT}set filetype=binary\nset num_threads={min(threads, _idle_cores())}\n"
        _write(scratch, {**included, INIT_FILE: init, "deck.cir": deck})
        raw = Path(scratch, RAW_FILE)
        with _started(scratch, "-b", "-r", raw.name, "deck.cir") as process, _watched(deck, raw):
            output = _output(process, limit_seconds)
        if shutil.disk_usage(scratch).free < LEAST_FREE_BYTES:  # ngspice would only stop early
            raise ToolError(f"The disk of {Path(scratch).parent} is full. Clear it, or set TMPDIR.")
        if LAST_RESORT in output:
            return Run({}, "it found no operating point")
        complaints = dict.fromkeys(line.strip() for line in COMPLAINT.findall(output))
        return Run(
            read_raw(raw.read_bytes()) if raw.exists() else {},
            " ".join(list(complaints)[:4]) or f"it exited with status {process.returncode}",
        )


def sweeps_by_source(sweep: str, sources: Iterable[str]) -> str:
    """Analyses that repeat an AC `sweep` with each source alone at 1 V, and load the chip once."""
    steps = (
        f"alter {each} acmag=1\n{sweep}\nwrite {RAW_FILE}\nalter {each} acmag=0\n"
        for each in sources
    )
    return f".control\nset appendwrite\n{''.join(steps)}quit\n.endc"


def listing(elements: str) -> str:
    """These SPICE lines with their subcircuits expanded and their parameters evaluated.

    After them, each transistor is shown with the model of its bin.
    """
    commands = "listing runnable\nset altshow\nshow m : l\nquit"
    deck = f"* A listing\n{elements}.control\n{commands}\n.endc\n.end\n"
    with tempfile.TemporaryDirectory(prefix="hamvlsi-") as scratch:
        _write(scratch, {INIT_FILE: INIT, "deck.cir": deck})
        with _started(scratch, "-b", "-o", "listing.txt", "deck.cir") as process:
            _output(process, LISTING_SECONDS)
        return Path(scratch, "listing.txt").read_text(encoding="latin-1")


def stop(batch: str) -> None:
    """End the runs of this batch and of its parts, and any that they start later."""
    _stopped.add(batch)
    for process, its_batch in _running.copy().items():
        if its_batch.startswith(batch):
            process.kill()


def _write(folder: str, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")


def _idle_cores() -> int:
    """At least the caller's own. Threads that must share a core are slower than one alone."""
    with suppress(OSError):
        others = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0]) - 1
        return max(1, len(os.sched_getaffinity(0)) - others)
    return 1


def _output(process: subprocess.Popen[str], limit_seconds: float) -> str:
    """Time that the process spends waiting for a core does not count against its limit."""
    deadline = time.monotonic() + limit_seconds
    while (left := deadline + _queued_seconds(process) - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=left)[0]
            if not 0 <= process.returncode <= 128:  # a wrapper's shell adds 128 to the signal
                raise ToolError(f"ngspice was killed by signal {abs(process.returncode) % 128}")
            return output
    raise Unfinished(f"ngspice was stopped after {limit_seconds:.0f} s")


def _queued_seconds(process: subprocess.Popen[str]) -> float:
    with suppress(OSError):
        return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[1]) / 1e9
    return 0.0


def _watched(deck: str, raw: Path) -> AbstractContextManager[None]:
    """A transient reports how far it is, unless it is one job among many."""
    if BATCH.get() or not (stop_seconds := TRANSIENT_STOP.search(deck)):
        return nullcontext()
    return watching("ngspice", lambda: latest_seconds(raw) / float(stop_seconds[1]))


@contextmanager
def _started(folder: str, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    environment = {key: value for key, value in os.environ.items() if key not in IGNORED_VARIABLES}
    try:
        process = subprocess.Popen(
            [executable(), *arguments],
            cwd=folder,
            env=HUGE_PAGES | environment | BRIEF_SPIN,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="latin-1",
        )
    except OSError as error:
        raise ToolError(f"{executable()} does not start: {error.strerror}.") from None
    with process:
        try:
            _running[process] = BATCH.get()
            if BATCH.get().startswith(tuple(_stopped)):
                process.kill()
            yield process
        finally:
            process.kill()
            _running.pop(process, None)
