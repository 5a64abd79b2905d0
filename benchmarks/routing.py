"""Placement: its crossings beside other methods', and its time.

Every time is of a real search: Numba's compilation is cached, and the cache of results is empty.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import networkx as nx
import numpy as np
import scipy.io
from plain_annealer import plain_annealer
from scipy.sparse import csgraph, csr_array
from scipy.sparse.linalg import eigsh
from scipy.spatial import Delaunay

from hamvlsi.flow.route import route, score_placement
from hamvlsi.routing import Placement, Wiring
from hamvlsi.routing.pattern import as_pattern

MATRICES = Path(__file__).resolve().parents[2] / "shared/data/matrices"
ANNEALER_SECONDS = 60.0
Rows = Iterator[list[Any]]  # the headings, and then the rows


def matrices(_: Path) -> Rows:
    """Crossings on Harwell-Boeing matrices

    "Best classical" is the least of the given order, reverse Cuthill-McKee, spectral, barycentre
    and Graphviz dot. It and the annealer's column were measured with other programs, and come with
    the matrices. The search was tuned on these, and none of its results is proved optimal.
    """
    yield ["matrix", "pairs", "best classical", "annealed, with turns", "hamvlsi", "over classical"]
    ratios = []
    for line in (MATRICES / "README.md").read_text().splitlines():
        name, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        if cells and (path := MATRICES / f"{name}.mtx").is_file():
            pairs, *classical, _, annealed = map(int, cells)
            found = route(path).cost.crossings
            ratios.append(found / min(classical))
            yield [name, pairs, min(classical), annealed, found, ratios[-1]]
    yield ["geometric mean", "", "", "", "", geometric_mean(ratios)]


def times(_: Path) -> Rows:
    """The speed of `route`

    The whole command, picture included: the median of five runs. Numba's compilation is cached,
    and the cache of answers is empty. Most of a small network's second goes to importing libraries.
    """
    yield ["network", "pairs", "seconds", "processor seconds"]
    for name, graph in {
        "random, proved": nx.gnp_random_graph(10, 0.5, seed=0),
        "complete, proved": nx.complete_graph(10),
        "random, 6 neighbours": nx.random_regular_graph(6, 50, seed=0),
        "triangulation": _triangulation(1000),
        "random, 4 neighbours": nx.random_regular_graph(4, 1000, seed=0),
    }.items():
        runs = [_command(_scrambled(graph)) for _ in range(5)]
        yield [name, len(graph), *(round(median(run[k] for run in runs), 1) for k in (1, 2))]


def large(_: Path) -> Rows:
    """Routing 100,000 pairs

    One run of the whole command each, numbered at random. For a mesh, SciPy's spectral order is
    given as a check on ours.
    """
    yield ["network", "crossings", "over spectral", "over SciPy's", "seconds", "processor", "MB"]
    for name, build in {
        "mesh, 400 x 250": lambda: nx.grid_2d_graph(400, 250),
        "mesh, 316 x 317": lambda: nx.grid_2d_graph(316, 317),
        "star of 100,000": lambda: nx.star_graph(99_999),
        "random, 100,000 with 4 neighbours": lambda: nx.random_regular_graph(4, 100_000, seed=0),
    }.items():
        matrix = _scrambled(build())
        result, seconds, processor, megabytes = _command(matrix)
        found, spectral = result["crossings"], result["baselines"]["spectral"]["crossings"]
        check = (
            found / score_placement(matrix, _spectral(matrix)).crossings if "mesh" in name else ""
        )
        yield [name, found, found / spectral, check, round(seconds), round(processor), megabytes]


def unseen(_: Path) -> Rows:
    """Crossings on graphs that the search was not tuned on

    The plain annealer moves and turns pairs, starts from spectral order, and has a minute of
    processor time. "Best classical" is the least of the four orders that `route` prints.
    """
    yield ["graph", "pairs", "best classical", "plain annealer", "hamvlsi", "over the annealer"]
    blocks = np.full((4, 4), 0.01) + 0.2 * np.eye(4)
    for name, graph in {
        "karate club": nx.karate_club_graph(),
        "Les Miserables": nx.les_miserables_graph(),
        "hypercube": nx.hypercube_graph(7),
        "four communities": nx.stochastic_block_model([40] * 4, blocks, seed=0),
        "small world": nx.connected_watts_strogatz_graph(250, 6, 0.1, seed=0),
        "honeycomb": nx.hexagonal_lattice_graph(12, 12),
        "cubic lattice": nx.grid_graph([8, 8, 8]),
        "triangulation": _triangulation(1000),
    }.items():
        matrix = _scrambled(graph)
        routed = route(matrix)
        classical = [cost.crossings for key, cost in routed.baselines.items() if key != "no_turns"]
        wiring = Wiring.of(as_pattern(matrix).network.system)
        plain = plain_annealer(wiring, Placement.of(_spectral(matrix)), ANNEALER_SECONDS)
        found = routed.cost.crossings
        yield [name, len(graph), min(classical), plain, found, found / plain]


def _triangulation(nodes: int) -> nx.Graph:
    triangles = Delaunay(np.random.default_rng(0).random((nodes, 2))).simplices.tolist()
    return nx.Graph(edge for a, b, c in triangles for edge in ((a, b), (b, c), (c, a)))


def _scrambled(graph: nx.Graph) -> csr_array:
    order = np.random.default_rng(0).permutation(len(graph))
    return nx.to_scipy_sparse_array(graph, weight=None, dtype=float)[order][:, order]


def _spectral(matrix: csr_array) -> np.ndarray:
    start = np.random.default_rng(0).random(matrix.shape[0])
    values, vectors = eigsh(csgraph.laplacian(matrix).tocsc(), k=2, sigma=-1e-6, v0=start)
    return np.argsort(vectors[:, values.argmax()])


def _command(matrix: csr_array) -> tuple[dict[str, Any], float, float, int]:
    """What `hamvlsi route` prints, its seconds, its processor seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        scipy.io.mmwrite(Path(folder, "S.mtx"), matrix, field="pattern", symmetry="symmetric")
        began = time.perf_counter()
        process = subprocess.Popen(
            [Path(sys.executable).with_name("hamvlsi"), "route", "S.mtx", "--json"],
            cwd=folder,
            env=os.environ | {"HAMVLSI_CACHE": folder},
            stdout=subprocess.PIPE,
        )
        assert process.stdout
        with process.stdout as output:
            result = json.load(output)
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    return result, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


TABLES = {table.__name__: table for table in (matrices, unseen, times, large)}
SLOW = ("unseen", "large")
