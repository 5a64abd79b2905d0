"""Any valid small network is built clean, or is refused with a reason.

HAMVLSI_TEST_NETWORKS says how many seeds to try.
"""

import os
from dataclasses import replace

import numpy as np
import pytest

import hamvlsi

SEEDS = range(int(os.environ.get("HAMVLSI_TEST_NETWORKS", 3)))


def any_network(seed):
    """Of any linear model, in any units: stable, free to drift or running away."""
    random = np.random.default_rng([7, seed])
    pairs = int(random.integers(1, 4))

    def unit():
        return 10.0 ** random.integers(-9, 10)

    def springs():
        links = np.triu(
            random.uniform(0.3, 3, (pairs, pairs)) * (random.random((pairs, pairs)) < 0.7), 1
        )
        walls = random.choice([0, 1, 1, 2, 2, -0.3], pairs) * random.uniform(0.5, 1.5, pairs)
        return np.diag((links + links.T).sum(axis=0) + walls) - links - links.T

    size, stiff, heavy = unit(), unit(), unit()
    q, p = size * random.normal(size=(2, pairs)) * (random.random((2, 1)) < 0.8)
    push = stiff * size * random.normal(size=pairs) * (random.random() < 0.3)
    if seed % 3 == 0:
        mass = heavy * random.uniform(0.5, 3, pairs)
        return hamvlsi.mechanical(stiff * springs(), mass, push, q=q, p=p * np.sqrt(stiff * heavy))
    if seed % 3 == 1:
        return hamvlsi.schrodinger(
            stiff * (springs() - random.uniform(0, 2) * np.eye(pairs)), q=q, p=p
        )
    return hamvlsi.hamiltonian(stiff * springs(), -stiff * springs(), push, q=q, p=p)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cells", [pytest.param("auto", marks=pytest.mark.slow), "sigmoid"])
def test_it_builds_clean_or_is_refused_with_a_reason(cells, seed, tmp_path):
    network = replace(any_network(seed), chip=hamvlsi.Chip(cells=cells))
    try:
        result = hamvlsi.build(network, tmp_path, quick=True)
    except hamvlsi.InputError as refusal:
        assert len(str(refusal).split()) > 6
        assert not list(tmp_path.iterdir())
    else:
        # The allowance for another extractor takes most of the limit from the fastest mode.
        in_doubt = result.to_json()["post_layout"]["failures"] == ["energy_gain_in_doubt"]
        assert list(result.failures) == ["post_layout"] * in_doubt, result.findings
