"""The time of every command, from a small network to one of ten times the usual size."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import sigmoid

from hamvlsi.models.writer import save

SEED = 11


def lattice(pairs: int, folder: Path) -> Path:
    """Random springs on a ladder, numbered at random, from a random start."""
    random, graph = np.random.default_rng([SEED, pairs]), nx.ladder_graph(pairs // 2)
    nx.set_edge_attributes(graph, {edge: random.uniform(0.5, 2) for edge in graph.edges}, "weight")
    springs = nx.laplacian_matrix(graph, random.permutation(pairs).tolist()).toarray()
    start = random.normal(size=pairs)
    return save(sigmoid.mechanical(springs + np.eye(pairs), q=start, name=f"ladder{pairs}"), folder)


def seconds(folder: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "hamvlsi", *map(str, arguments)]
    environment = os.environ | {"HAMVLSI_CACHE": str(folder / "cache")}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return f"{time.perf_counter() - started:.3g} s" + " (failed a check)" * done.returncode


def times(folder: Path) -> Iterator[list[str]]:
    """The speed of the commands

    The whole process, once, on a ladder of random springs in sigmoid cells. The commands run from
    top to bottom with a cache that starts as `make setup` leaves it, so each finds the work of
    those above it.
    """
    seconds(folder, "doctor", "--prepare")
    small, usual, large = (lattice(pairs, folder) for pairs in (4, 40, 400))
    yield ["command", "4 pairs", "40 pairs", "400 pairs"]
    yield ["`--help`", seconds(folder, "--help"), "", ""]
    for command in ("analyze", "simulate", "route", "reduce --to modes", "netlist", "layout"):
        yield [
            f"`{command}`",
            *(seconds(folder, *command.split(), each) for each in (small, usual, large)),
        ]
    for command in ("verify", "montecarlo --cross-checks 0"):
        times = (seconds(folder, *command.split(), each) for each in (small, usual))
        yield [f"`{command}`", *times, "past its limit"]


TABLES = {"times": times}
