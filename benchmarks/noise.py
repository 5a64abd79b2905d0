"""The fast engine's noise, against transient noise at transistor level."""

import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests/variation"
RUNS = {
    "oscillator": 64,
    "oscillator, ten periods": 24,
    "oscillator on a tile": 24,
    "uneven masses": 32,
    "restoring": 48,
    "memory": 24,
    "learning": 24,
}


def independent(_) -> Iterator[list]:
    """Noise: the model against transient noise

    The RMS trajectory error that device noise alone gives a chip without mismatch. In the
    transient, every transistor and resistor has its own noise current, white and flicker from 0.1
    Hz up, which follows its operating point. ngspice runs the auto-zero, the load and the release,
    in steps down to 2.5 ns. The uncertainty is one standard error of those runs; the model has
    2,000 runs. The networks are in `tests/variation/transient_noise.py`.
    """
    sys.path.append(str(TESTS))
    from transient_noise import NETWORKS, compare

    yield ["network", "runs", "transient", "model", "model over transient"]
    for name, runs in RUNS.items():
        found = compare(NETWORKS[name], runs)
        ratio = found.model / found.transient
        uncertain = f"{ratio:.2f} ± {ratio * found.standard_error:.2f}"
        yield [name, runs, f"{found.transient:.2%}", f"{found.model:.2%}", uncertain]


TABLES = {"independent": independent}
SLOW = ("independent",)
