"""A programmable memory, with patterns that it was not built for."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hamvlsi

EXAMPLE = Path(__file__).parents[1] / "examples/programmable_memory.toml"
SEED, TRIALS = 2027, 1_000
CASES = (6, 1, "projection"), (6, 2, "projection"), (6, 2, "hebb"), (4, 1, "hebb")


def other_patterns(folder: Path) -> Iterator[list[object]]:
    """A programmable memory with other patterns

    One saved macro of six nodes, `examples/programmable_memory.toml`, runs memories of seeded
    random patterns at a gain of 4, with each mu between 0.7 and 1.4. The cue is the first pattern
    at a size of 0.5, but for one node, which has the wrong sign and a size of 0.2. The nominal
    errors are those of `verify --chip`. The rest is from 1,000 post-layout chips of
    `montecarlo --chip` in the fast engine, with no cross-check.
    """
    hamvlsi.netlist(EXAMPLE, folder)
    nominal, random = ("trajectory", "time_scale", "final_state"), np.random.default_rng(SEED)
    yield [
        *("nodes", "patterns", "rule"),
        *(f"nominal {name.replace('_', ' ')}" for name in nominal),
        *("`verify`", "final state, 90% of chips", "yield", "recall"),
    ]
    for nodes, count, rule in CASES:
        patterns, mu = random.choice([-1, 1], (count, nodes)), random.uniform(0.7, 1.4, nodes)
        cue = patterns[0] * np.where(np.arange(nodes) == random.integers(nodes), -0.2, 0.5)
        network = hamvlsi.hopfield(patterns=patterns, rule=rule, mu=mu, u=cue)
        verified = hamvlsi.verify(network, chip=folder)
        errors = {check.name: check.value for check in verified.verdict.checks}
        chips = hamvlsi.montecarlo(network, chip=folder, trials=TRIALS, cross_checks=0).to_json()
        yield [
            *(nodes, count, rule),
            *(f"{errors[f'{name}_error']:.2%}" for name in nominal),
            ", ".join(verified.failures) or "passed",
            *(f"{x:.1%}" for x in (chips["chip_error"]["p90"], chips["yield"], chips["recall"])),
        ]


TABLES = {"other_patterns": other_patterns}
