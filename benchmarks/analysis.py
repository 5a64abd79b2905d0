"""`analyze` on non-linear networks: its time, beside SciPy's, and how sure its margin is."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any

import networkx as nx
import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import root

import hamvlsi
from hamvlsi.dynamics.basins import basins_of
from hamvlsi.dynamics.equilibria import distinct, find_equilibria, random_points
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.margin import LARGEST, margin_of

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
Rows = Iterator[list[Any]]  # the headings, and then the rows


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def memory(nodes: int, count: int) -> hamvlsi.Network:
    patterns = np.random.default_rng(0).choice([-1, 1], (count, nodes))
    return hamvlsi.hopfield(patterns=patterns, u=0.3 * patterns[0], name=f"{count} random patterns")


def equilibria_of(field: Field) -> Any:
    return find_equilibria(field, np.empty((field.size, 0)))


def times(_: Path) -> Rows:
    """Time to analyse a non-linear network

    The examples are whole processes of `hamvlsi analyze --json`, the median of three. The others
    are one call of `analyze` each, in processor seconds. None draws basins.
    """
    yield ["network", "states", "synapses", "equilibria", "exhaustive", "seconds"]

    def row(result: Any, seconds: float) -> list[Any]:
        system, found = result.network.system, result.equilibria
        proved = "yes" if found.exhaustive else "no"
        return [result.network.name, system.size, system.synapses, len(found), proved, seconds]

    for name in ("lynx_hare", "hopfield", "hebbian", "hebbian_asymmetric"):
        path, seconds = EXAMPLES / f"{name}.toml", []
        for _run in range(3):
            started = time.perf_counter()
            command = [Path(sys.executable).with_name("hamvlsi"), "analyze", path, "--json"]
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(time.perf_counter() - started)
        yield row(hamvlsi.analyze(hamvlsi.load(path)), median(seconds))
    start = np.random.default_rng(0).normal(size=18 * 18)
    grid = hamvlsi.hebbian(nx.grid_2d_graph(18, 18), gain=2, x=start, name="Hebbian grid")
    for network in (memory(12, 3), memory(25, 3), memory(100, 8), memory(400, 20), grid):
        yield row(*timed(hamvlsi.analyze, network))


def scipy_beside(_: Path) -> Rows:
    """Equilibria and basins, beside SciPy

    SciPy's `root` has the exact Jacobian and 1,000 random starts, and proves nothing. Its basins
    are `solve_ivp` at its default tolerance, for ten of the slowest time constants, timed on 50
    starts and scaled to the same 193 x 193 picture. Both use hamvlsi's rates. Processor seconds.
    """
    yield ["network", "equilibria", "seconds", "SciPy's", "seconds", "basins", "SciPy's basins"]
    examples = [hamvlsi.load(EXAMPLES / f"{name}.toml") for name in ("hopfield", "hebbian")]
    for network in (*examples, memory(12, 3)):
        field = Field(network.system)
        found, seconds = timed(equilibria_of, field)
        roots, scipy_seconds = timed(_scipy_roots, field)
        basins, basin_seconds = timed(basins_of, field, found, network.start)
        each = timed(_scipy_runs, field)[1] / 50
        figures = len(found), seconds, roots, scipy_seconds, basin_seconds, each * basins.ends.size
        yield [network.name, *figures]


def _scipy_roots(field: Field) -> int:
    ends = (
        root(field.rates, x, jac=field.jacobians, tol=1e-12).x for x in random_points(field, 1000).T
    )
    roots = [x for x in ends if np.abs(field.rates(x)).max() < 1e-9]
    return distinct(field, np.transpose(roots)).shape[1]


def _scipy_runs(field: Field) -> None:
    for start in random_points(field, 50).T:
        solve_ivp(lambda _, x: field.rates(x), (0, 10 / field.leaks.min()), start)


def margins(_: Path) -> Rows:
    """How near the structural-stability margin is to the least

    On 20 random networks of 3 to 5 nodes for each model, the margin at the default effort beside
    the least that it or 20 times the effort finds. That is a check on the search, and no proof.
    """
    yield ["model", "within 10%", "within a factor of 2", "largest ratio"]
    rng = np.random.default_rng(7)
    for model in ("hopfield", "hebbian", "logistic_learning"):
        ratios = []
        for _network in range(20):
            field = Field(_random_network(model, rng).system)
            found = equilibria_of(field)
            changes = (margin_of(field, found, effort).picture for effort in (1, 20))
            errors = [change.error if change else LARGEST for change in changes]
            ratios.append(errors[0] / min(errors))
        yield [
            model,
            *(sum(bool(r <= most) for r in ratios) for most in (1.1, 2)),
            float(max(ratios)),
        ]


def _random_network(model: str, rng: np.random.Generator) -> hamvlsi.Network:
    nodes = rng.integers(3, 6)
    I, T = rng.normal(size=nodes) / 2, rng.normal(size=(nodes, nodes))
    edges = [(i, j) for i, j in combinations(range(nodes), 2) if j == i + 1 or rng.random() < 0.4]
    if model == "hopfield":
        return hamvlsi.hopfield((T + T.T) / 2, I, gain=3)
    if model == "hebbian":
        return hamvlsi.hebbian(edges, I=I, lambda_=rng.uniform(0.3, 1.5, len(edges)), gain=2)
    return hamvlsi.logistic_learning(edges, I - 0.7, gain=6)


TABLES = {"times": times, "scipy": scipy_beside, "margins": margins}
