"""The sigmoid cells' accuracy."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sigmoid

import hamvlsi
from hamvlsi.flow.verify import verify_layout
from hamvlsi.models import read_matrix

ROOT = Path(__file__).parents[1]
MATRICES = ROOT.parent / "shared/data/matrices"
EXAMPLES = ("oscillator", "two_pair", "chain", "co2", "benzene", "dense8")
SEED = 2027


def chain(pairs):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    start = np.random.default_rng(SEED).normal(size=pairs)
    return sigmoid.hamiltonian(springs, -1, q=start, name=f"chain{pairs}")


def spread(pairs, start):
    """A dense network whose frequencies span 20:1."""
    random = np.random.default_rng([SEED, pairs])
    axes, frequencies = (
        np.linalg.qr(random.normal(size=(pairs, pairs)))[0],
        np.geomspace(1, 20, pairs),
    )
    name, state = f"dense {pairs}, 20:1, {start}", random.normal(size=pairs)
    if start == "indefinite":
        H = axes * frequencies * random.choice([-1, 1], pairs) @ axes.T
        return sigmoid.schrodinger((H + H.T) / 2, q=state, name=name)
    S = axes * frequencies**2 @ axes.T
    starts = {"random q": {"q": state}, "random p": {"p": state}, "slowest mode": {"q": axes[:, 0]}}
    return sigmoid.hamiltonian((S + S.T) / 2, -1, **starts[start], name=name)


def figures(facts):
    keys = ("trajectory_error", "energy_drift", "time_scale_error")
    return [f"{facts[key]:.3%}" for key in keys] + [", ".join(facts["failures"]) or "passed"]


def accuracy(_) -> Iterator[list[str]]:
    """Accuracy

    `verify` in the typical corner, without mismatch. The dense networks have random modes whose
    frequencies span 20:1. The energy is drawn from the supply over the window.
    """
    yield ["network", "trajectory error", "energy drift", "time-scale error", "verdict", "nJ"]
    starts = ("random q", "random p", "slowest mode", "indefinite")
    seeded = [chain(16), *(spread(pairs, start) for pairs in (5, 16) for start in starts)]
    for network in [*map(sigmoid.example, EXAMPLES), *seeded]:
        facts = hamvlsi.verify(network).to_json()
        yield [network.name, *figures(facts), f"{facts['energy_joules'] * 1e9:.0f}"]


def drawn(folder) -> Iterator[list[str]]:
    """Accuracy as drawn

    `verify --post-layout`, with the extracted capacitance scaled, since it is an estimate.
    """
    yield ["network, as drawn", *(f"error / drift, capacitance x {k}" for k in (0.75, 1, 1.25))]
    for network in [*map(sigmoid.example, EXAMPLES), chain(16), spread(16, "random q")]:
        layout = hamvlsi.layout(network, folder)
        runs = (verify_layout(layout, None, scale).to_json() for scale in (0.75, 1, 1.25))
        yield [network.name, *(" / ".join(figures(facts)[:2]) for facts in runs)]


def tile(_) -> Iterator[list[str]]:
    """Accuracy on a Tiny Tapeout tile

    The chain of four masses, loaded and read through the tile's pads.
    """
    yield [
        "chain, through the pads",
        "trajectory error",
        "energy drift",
        "time-scale error",
        "verdict",
    ]
    network = sigmoid.example("chain", target="tinytapeout")
    for title, post_layout in {"the circuit": False, "as drawn": True}.items():
        yield [title, *figures(hamvlsi.verify(network, post_layout=post_layout).to_json())]


def real_structure(stiffness, mass) -> Iterator[list[str]]:
    yield [
        "structure",
        "trajectory error",
        "energy drift",
        "time-scale error",
        "verdict",
        "modes held",
        "time",
    ]
    matrix = read_matrix(MATRICES / f"{stiffness}.mtx")
    masses = read_matrix(MATRICES / f"{mass}.mtx") if mass else 1
    start = np.random.default_rng(SEED).uniform(-1, 1, matrix.shape[0])
    started = time.perf_counter()
    facts = hamvlsi.verify(sigmoid.mechanical(matrix, masses, q=start)).to_json()
    held = f"{sum(mode['held'] for mode in facts['modes'])} of {len(facts['modes'])}"
    yield [stiffness, *figures(facts), held, f"{time.perf_counter() - started:.0f} s"]


def structure(_) -> Iterator[list[str]]:
    """A real structure: bcsstk01

    48 pairs, with unit masses and a random start, through `hamvlsi.verify`.
    """
    return real_structure("bcsstk01", None)


def frame(_) -> Iterator[list[str]]:
    """A real structure: bcsstk05

    153 pairs, with the masses of bcsstm05 and a random start, through `hamvlsi.verify`.
    """
    return real_structure("bcsstk05", "bcsstm05")


TABLES = {table.__name__: table for table in (accuracy, drawn, tile, structure, frame)}
SLOW = ("drawn", "tile", "frame")
