"""The sigmoid cells' fast engine against ngspice: speed, agreement, and the yields it finds."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import sigmoid

import hamvlsi
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.models.writer import save
from hamvlsi.variation.agreement import cross_check

NON_LINEAR = ("restoring", "lynx_hare", "hopfield", "hebbian", "shunting")
FAST_TRIALS, REFERENCE_TRIALS = 2_000, 4


def chain(pairs):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    start = np.random.default_rng(2027).normal(size=pairs)
    return sigmoid.hamiltonian(springs, -1, q=start, name=f"chain{pairs}")


def cpu_seconds(work):
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def speed(_) -> Iterator[list[str]]:
    """Monte Carlo: time a trial

    Processor time, on uniform chains, post-layout. In both engines a trial is the mismatch and the
    noise, the transient over the window, the small-signal model at the chip's own equilibrium, and
    its figures. ngspice has the cut-down models. The fast engine's set-up is measured once for a
    design, and kept.
    """
    yield ["pairs", "ngspice, s", "fast, ms", "ratio"]
    for pairs in (4, 16):
        monte_carlo = monte_carlo_run_of(post_layout(hamvlsi.netlist(chain(pairs))))
        monte_carlo.figures(0, [0])
        seed = time.time_ns()  # no trial of it has been kept
        slow, fast = (
            cpu_seconds(lambda: monte_carlo.run(engine, seed, range(count))) / count  # noqa: B023
            for engine, count in (("ngspice", 2), ("fast", FAST_TRIALS))
        )
        yield [str(pairs), f"{slow:.1f}", f"{1e3 * fast:.2f}", f"{slow / fast:,.0f}"]


def ten_thousand(folder) -> Iterator[list[str]]:
    """Monte Carlo: 10,000 trials of 16 pairs

    The whole command, with its cross-check in ngspice, causes, noise and picture. The design and
    its curves are cached, and the seed is new. Memory is the peak of the largest process.
    """
    path = save(chain(16), Path(folder))
    command = [sys.executable, "-m", "hamvlsi", "montecarlo", path, "-o", folder, "--json"]
    subprocess.run([*command, "--trials", "1", "--cross-checks", "0"], capture_output=True)
    started, flags = time.monotonic(), ["--trials", "10000", "--seed", str(time.time_ns())]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE) as process:
        facts, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    agree = "agreement" not in facts["failures"]
    yield ["wall, s", "processor, s", "memory, MB", "engines agree"]
    seconds = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    yield [*(f"{x:.0f}" for x in (*seconds, usage.ru_maxrss / 1e3)), str(agree)]


def _agreement(networks) -> Iterator[list[str]]:
    names = ("chip_error", "frequency", "trajectory", "offset", "final_state")
    yield ["network", *(name.replace("_", " ") for name in names), "within the run's tolerance"]
    for title, network in networks:
        monte_carlo = monte_carlo_run_of(post_layout(hamvlsi.netlist(network)))
        found = cross_check(monte_carlo, 0, range(REFERENCE_TRIALS))
        values = [[c.value for x in found for c in x.checks if c.name == name] for name in names]
        cells = [f"{np.median(each):.3%} / {max(each):.3%}" if each else "" for each in values]
        yield [title, *cells, f"{sum(each.passed for each in found)} of {len(found)}"]


def agreement(_) -> Iterator[list[str]]:
    """Monte Carlo: the same chips in both engines

    The median and the largest difference over trials 0 to 3 of seed 0, post-layout and with one
    noise for both. Trajectories have no fitted time scale. A trial counts by its worst state.
    """
    networks = [(name, sigmoid.example(name)) for name in ("oscillator", "chain", "benzene")]
    return _agreement([*networks, ("chain of 16", chain(16))])


def agreement_of_the_rest(_) -> Iterator[list[str]]:
    """Monte Carlo: the same chips in both engines, on a shuttle and for non-linear networks

    By the same method.
    """
    networks = [("chain on Tiny Tapeout", sigmoid.example("chain", target="tinytapeout"))]
    return _agreement([*networks, *((name, sigmoid.example(name)) for name in NON_LINEAR)])


def yields(_) -> Iterator[list[str]]:
    """The chip error and the yield of the examples

    These are the examples that get sigmoid cells, and two linear ones that are made to. Each has
    2,000 fast trials of seed 0, post-layout, with their own mismatch and noise. The error is of the
    trajectory or, for a memory or a learning network, of the final state. The yields are under the
    default limits.
    """
    yield ["network", "chip error, 9 in 10", "median", "chief cause", "yield", "mm^2"]
    settling = [x for x in sigmoid.NAMES if x not in sigmoid.LIMITS]
    for title in *settling, "oscillator", "chain":
        found = hamvlsi.montecarlo(sigmoid.example(title), trials=FAST_TRIALS, cross_checks=0)
        error, default = found.chip_error, replace(found.judge, limits=hamvlsi.Limits())
        causes = (x.devices for x in found.causes if x.check == default.chip_error_check)
        good = np.mean(default.scores(found.trials.figures) <= 1)
        area_um2, _ = found.circuit.target.area(found.circuit.design.hardware)
        figures = f"{error.p90:.1%}", f"{error.median:.1%}", next(causes, ""), f"{good:.1%}"
        yield [title, *figures, area_um2 / 1e6]


def copies(folder) -> Iterator[list[str]]:
    """Monte Carlo: what copies buy

    `two_pair`, in 2,000 fast trials at the default sizing and limits. The last column is the
    trajectory error from device noise alone.
    """
    yield ["copies", "area (mm^2)", "chip error, 9 in 10", "yield", "noise"]
    for count in (1, 4, 16):
        network = replace(sigmoid.example("two_pair", copies=count), limits=hamvlsi.Limits())
        found = hamvlsi.montecarlo(network, trials=FAST_TRIALS, cross_checks=0)
        area_mm2 = hamvlsi.layout(network, folder).to_json()["area_um2"] / 1e6
        figures = found.chip_error.p90, found.yield_, found.noise_error
        yield [str(count), f"{area_mm2:.3f}", *(f"{each:.1%}" for each in figures)]


LONG = (agreement, agreement_of_the_rest, ten_thousand, yields, copies)
TABLES = {each.__name__: each for each in (speed, *LONG)}
SLOW = tuple(each.__name__ for each in LONG)
