"""Several starts share one chip, and a memory's recall falls with the noise in its cue."""

from dataclasses import replace

import numpy as np
import pytest

import hamvlsi
from hamvlsi import InputError
from hamvlsi.dynamics.linear_reference import linear_references
from hamvlsi.dynamics.nonlinear_reference import nonlinear_references

FREE = [[1, -1], [-1, 1]]
NETWORKS = {
    "apart": lambda: hamvlsi.mechanical([1, 4], q=[[1, 0], [0, 5]]),
    "free": lambda: hamvlsi.mechanical(FREE, q=[[1, 0], [7, 3]]),
    "damped": lambda: hamvlsi.mechanical(
        FREE, damping_ratio=0.1, initial=[{"q": [1, 0]}, {"p": 1}]
    ),
    "formula": lambda: hamvlsi.formula("p^2/2 + x^2/2 + x^4", "x", "p", q=[[0.1], [1]], duration=5),
    "memory": lambda: hamvlsi.hopfield([[0, 2], [2, 0]], u=[[1, 1], [-0.1, 0]]),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_one_scaling_and_one_window_hold_every_start(name):
    network = NETWORKS[name]()
    references = (linear_references if network.system.linear else nonlinear_references)(network)
    runs, first = hamvlsi.simulate(network, samples=50).runs, references[0]
    assert len(references) == len(runs) == 2
    for start, ideal, run in zip(network.starts, references, runs, strict=True):
        assert ideal.scaling is first.scaling
        assert (ideal.duration, ideal.rate) == (first.duration, first.rate)
        alone = replace(network, start=start, further_starts=(), duration=ideal.duration)
        expected = hamvlsi.simulate(alone, samples=50).states
        assert run.states == pytest.approx(expected) == ideal.motion(run.times)
        assert ideal.reduction.state_map.apply(ideal.start) == pytest.approx(start)
        if not ideal.reduction.removed:
            assert (np.abs(ideal.scaling.to_sigmoid(expected)) < 1.005 * ideal.scaling.drive).all()


def test_a_file_lists_its_starts_and_each_gets_its_table(tmp_path):
    (path := tmp_path / "two.toml").write_text(
        'model = "mechanical"\nstiffness = 1\n[[initial]]\nq = 1\n[[initial]]\np = 2\n'
    )
    found = hamvlsi.simulate(path, tmp_path).to_json()["starts"]
    assert [each["energy"] for each in found] == [0.5, 2]
    assert np.loadtxt(tmp_path / found[1]["csv"], delimiter=",", skiprows=1)[0, 2] == 2


def test_reduce_carries_every_start_or_refuses():
    network = hamvlsi.mechanical(FREE, q=[[1, 0], [3, -2]])
    smaller = hamvlsi.reduce(network).network
    assert smaller.original.apply(np.array(smaller.starts)) == pytest.approx(
        np.array(network.starts)
    )
    with pytest.raises(InputError, match="different places"):
        hamvlsi.reduce(NETWORKS["free"]())


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"q": [[1, 0], [0, 1]], "p": np.ones((3, 2))}, "q has 2 and p has 3"),
        ({"q": np.ones((65, 2))}, "1 to 64"),
        ({"initial": [{"q": 1}, {}]}, "Start 1 must"),
        ({"initial": [{"x": 1}]}, "Unknown key in start 0"),
        ({"initial": [{"q": 1}], "q": 1}, "not both"),
    ],
)
def test_bad_starts_are_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.mechanical(FREE, **keys)


def test_one_stored_pattern_is_recalled_until_half_its_bits_are_wrong():
    memory = hamvlsi.hopfield(patterns=[[1, 0, 1, 1, 0, 0]])
    found = hamvlsi.analyze(memory).to_json()["recall"]
    assert (found["flipped_bits"], found["recalled"]) == ([0, 1, 2, 3], [1, 1, 1, 0])
