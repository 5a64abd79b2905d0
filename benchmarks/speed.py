"""The speed of the commands, beside the first release and beside plain ngspice."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from circuit import MATRICES, ROOT, SEED
from linear import EXAMPLES, Rows

import hamvlsi
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.models import read_matrix
from hamvlsi.pdk.sky130.models import stock_models

RELEASE = "d04a652"
PLAIN_NGSPICE = "ngspice", "-b", "-r", "out.raw"
PLAIN_SECONDS = 120


def chain(pairs, **chip):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    start = np.random.default_rng(SEED).normal(size=pairs)
    return hamvlsi.hamiltonian(springs, -1, q=start, name=f"chain{pairs}", chip=chip)


def timed(command, folder, limit_seconds=None, **environment):
    """The wall and the processor seconds of a whole process, and its exit status."""
    started, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        timeout=limit_seconds,
    )
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())
    return time.perf_counter() - started, sum(os.times()[2:4]) - before, done.returncode


def prepared(source: Path, folder: Path):
    """Times the commands of the package in `source`, each from the cache that set-up leaves."""
    folder.mkdir()

    def run(*arguments, cache=None):
        if cache is None:
            cache = shutil.copytree(folder / "prepared", folder / f"cache{time.time_ns()}")
        command = [sys.executable, "-m", "hamvlsi", *map(str, arguments)]
        return timed(command, folder, PYTHONPATH=str(source), HAMVLSI_CACHE=str(cache))

    run("doctor", "--prepare", cache=folder / "prepared")
    return run


def _beside_the_release(folder, cases) -> Rows:
    tree = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    (old := folder / "release").mkdir()
    subprocess.run(["tar", "x", "-C", old], input=tree.stdout, check=True)
    then, now = prepared(old, folder / "then"), prepared(ROOT, folder / "now")
    yield ["command", "release", "now", "ratio", "processor: release", "now", "ratio", "verdict"]
    for k, (title, command, path, *flags) in enumerate(cases):
        own = old / "examples" / path.name if path.parent == EXAMPLES else path
        *before, _ = then(command, own, "-o", k)
        *after, failed = now(command, path, "-o", k, *flags)
        pairs = zip(before, after, strict=True)
        cells = [x for a, b in pairs for x in (f"{a:.1f} s", f"{b:.1f} s", f"{a / b:.1f}x")]
        yield [title, *cells, "failed" if failed else "passed"]


def release(folder) -> Rows:
    """Speed beside the first release

    Each is a whole process, once, at default settings, with prepared cells and a cold design cache.
    The release is commit d04a652, which built every network in sigmoid cells. The linear cells have
    twice the transistors, and are also calibrated, powered up and checked for stability.
    """
    long, tile = (hamvlsi.save(x, folder) for x in (chain(16), chain(3, target="tinytapeout")))
    cases = [
        ("`build` of the demo", "build", EXAMPLES / "chain.toml"),
        ("`verify`, a chain of 16", "verify", long),
        ("the same, in sigmoid cells", "verify", long, "--cells", "sigmoid"),
        ("`verify`, a tile of 3 pairs", "verify", tile),
    ]
    return _beside_the_release(folder, cases)


def frame(folder) -> Rows:
    """A real structure: bcsstk05

    By the same method. It has 153 pairs, the masses of bcsstm05 and a random start, and so is built
    in sigmoid cells.
    """
    stiffness, mass = (read_matrix(MATRICES / f"bcsst{x}05.mtx") for x in "km")
    start = np.random.default_rng(SEED).uniform(-1, 1, 153)
    path = hamvlsi.save(hamvlsi.mechanical(stiffness, mass, q=start, name="frame"), folder)
    return _beside_the_release(folder, [("`verify`", "verify", path)])


def stock(folder) -> Rows:
    """The speed of `verify`

    The whole command on a chain, as above, against `ngspice -b` on the testbench that it writes,
    with the foundry's stock library. That is the transient alone, with every latch of the register.
    It is stopped after two minutes.
    """
    yield ["pairs", "`verify`", "plain ngspice, stock library", "ratio"]
    run = prepared(ROOT, folder / "now")
    for network in chain(4), chain(16):
        out, bench = folder / network.name, f"{network.name}_testbench.spice"
        ours, *_ = run("verify", hamvlsi.save(network, folder), "-o", out)
        (out / "models.spice").write_text(stock_models())
        try:
            over, (theirs, *_) = "", timed([*PLAIN_NGSPICE, bench], out, PLAIN_SECONDS)
        except subprocess.TimeoutExpired:
            over, theirs = "over ", PLAIN_SECONDS
        ratio = f"{over}{theirs // ours:.0f}x"
        yield [network.system.pairs, f"{ours:.1f} s", f"{over}{theirs:.0f} s", ratio]


def trials(folder) -> Rows:
    """The speed of a Monte Carlo trial

    Processor time, on the chain of 4. A fast trial draws a post-layout chip, calibrates it, runs it
    with noise and judges it: this is the mean of 2,000. ngspice runs one chip that is already
    calibrated, as the testbench of `montecarlo --trial` has it, and as our own cross-check does.
    """
    network, count = chain(4), 2_000
    run = monte_carlo_run_of(post_layout(hamvlsi.netlist(network)))
    replay = hamvlsi.montecarlo(network, folder, trial=0, engine="ngspice").to_json()
    run.figures(0, [0])

    def each(engine, count):
        before = sum(os.times()[:4])
        run.run(engine, time.time_ns(), range(count))  # no trial of a new seed has been kept
        return (sum(os.times()[:4]) - before) / count

    fast, bench = each("fast", count), folder / replay["testbench"]
    plain = timed([*PLAIN_NGSPICE, bench.name], bench.parent)[1]
    yield ["engine", "seconds a chip", "over the fast engine's"]
    rows = ("fast", fast), ("ngspice, the testbench", plain), ("ngspice, ours", each("ngspice", 2))
    yield from ([title, seconds, f"{seconds / fast:,.0f}x"] for title, seconds in rows)


TABLES = {each.__name__: each for each in (release, frame, stock, trials)}
SLOW = ("frame",)
