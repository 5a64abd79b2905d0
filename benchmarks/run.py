"""Measure, and rewrite those sections of docs/figures.md. The other sections stay as they are.

Usage: run.py [FILE | FILE.TABLE ...], such as `run.py circuit.speed routing`. With no names, every
table runs but those that their file lists in SLOW. `run.py slow` runs those. A table that is not
among the PUBLISHED is only printed.

A benchmark is a file here with a dictionary TABLES of functions. Each takes a scratch folder, and
yields the headings and then the rows. Its docstring is a title, a blank line and the method.
"""

import inspect
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from hamvlsi.spice import ngspice

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/figures.md"
MARK = re.compile(r"(?m)^<!-- (\S+) -->\n")
# The tables that a user decides from, in the order of the page.
PUBLISHED = """
linear.chips linear.large linear.corners linear.earthquake linear.response linear.nominal
linear.droop linear.agreement linear.in_ngspice linear.extraction piecewise.chips programmable.chips
bench.error tiles.capacity gf180.processes gf180.chips montecarlo.yields nonlinear.examples
memory.other_patterns layout.magic routing.matrices speed.release speed.frame speed.stock
speed.trials
""".split()  # noqa: SIM905
FORMS = {int: "{:,}", float: "{:.3g}"}

sys.path.append(str(HERE.parent / "tests"))  # for the networks that the tests have too


def tables() -> tuple[dict[str, Callable], set[str]]:
    """Every table by its name, and the names of the slow ones."""
    found, slow = {}, set()
    for path in sorted(HERE.glob("*.py")):
        module = import_module(path.stem)
        found |= {f"{path.stem}.{k}": each for k, each in getattr(module, "TABLES", {}).items()}
        slow |= {f"{path.stem}.{name}" for name in getattr(module, "SLOW", ())}
    return found, slow


def markdown(rows: Iterable[Iterable[object]]) -> str:
    lines = []
    for row in rows:
        cells = [FORMS.get(type(cell), "{}").format(cell) for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
        if len(lines) == 1:
            lines.append("|---" * len(cells) + "|")
    return "\n".join(lines)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, ngspice {ngspice.version()}"
    )


def measure(name: str) -> str:
    table, started = tables()[0][name], time.perf_counter()
    title, _, method = (inspect.getdoc(table) or name).partition("\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        rows = markdown(table(Path(scratch)))
    seconds = time.perf_counter() - started
    origin = f"`make benchmarks ONLY={name}` took {seconds:.0f} s on {machine()}."
    return "\n\n".join(filter(None, [f"## {title.rstrip('.')}", method, rows, origin])) + "\n\n"


def rewrite(page: str, name: str, section: str) -> str:
    """The page with this section new, and with only the published ones."""
    introduction, *parts = MARK.split(page.rstrip() + "\n\n")
    sections = dict(zip(parts[::2], parts[1::2], strict=True)) | {name: section}
    body = "".join(f"<!-- {each} -->\n{sections[each]}" for each in PUBLISHED if each in sections)
    return (introduction + body).rstrip() + "\n"


def main(asked: list[str]) -> int:
    known, slow = tables()
    groups = {name: {name, name.split(".")[0], "slow" if name in slow else ""} for name in known}
    if unknown := set(asked).difference(*groups.values()):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. There are: {', '.join(known)}.")
    failed = []
    for name in (name for name in known if groups[name] & set(asked or [""])):
        print(f"\n{name}", flush=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for its own peak of memory
            outcome = fresh.submit(measure, name)
        if error := outcome.exception():
            failed.append(f"{name} was not measured: {error!r}")
        else:
            PAGE.write_text(rewrite(PAGE.read_text(), name, outcome.result()))
    print(*failed, sep="\n")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
