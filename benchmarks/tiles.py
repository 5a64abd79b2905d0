"""What Tiny Tapeout's tiles hold."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import hamvlsi

TILE = {"target": "tinytapeout"}
Rows = Iterator[Sequence[object]]


def chain(pairs, **chip):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    return hamvlsi.hamiltonian(springs, -1, q=np.eye(pairs)[0], chip=TILE | chip)


def memory(nodes, **chip):
    patterns = np.random.default_rng(nodes).choice([-1, 1], (nodes // 4, nodes))
    cue = 0.4 * patterns[0] * np.r_[-0.3, np.ones(nodes - 1)]
    return hamvlsi.hopfield(patterns=patterns, u=cue, chip=TILE | chip)


def networks():
    for pairs in 1, 4, 5, 6, 10:
        yield f"trimmed chain of {pairs}", chain(pairs)
    for pattern, pairs in ("chain", 4), ("dense", 3), ("dense", 4):
        chip = {"weights": "programmable", "pattern": pattern}
        yield f"programmable, {pattern}, {pairs} pairs", chain(pairs, **chip)
    for nodes in 4, 6, 8, 12:
        yield f"memory of {nodes}", memory(nodes)


def capacity(folder: Path) -> Rows:
    """What a tile holds

    Each network takes its smallest tile. The chains have equal masses and springs. A memory stores
    one random pattern for every four nodes, and is fully connected. The area is that of the chip
    inside its tile.
    """
    yield ["network", "tile", "analog pins", "mm^2", "DRC and LVS"]
    for k, (title, network) in enumerate(networks()):
        result = hamvlsi.layout(network, folder / str(k))
        area_um2, _ = result.circuit.target.area(result.circuit.design.hardware)
        yield [
            title,
            result.tile,
            result.analog_pins,
            area_um2 / 1e6,
            "clean" if result.passed else "FAILED",
        ]


TABLES = {"capacity": capacity}
SLOW = tuple(TABLES)
