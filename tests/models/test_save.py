"""A saved network loads as the same network."""

import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hamvlsi import InputError, models
from hamvlsi.contents import digest_of
from hamvlsi.models import load
from hamvlsi.models.writer import save

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
PINNED = [[1e36, -1, 0], [-1, 2, -1], [0, -1, 1]]
OTHERS = {
    "condensed": lambda: models.mechanical(PINNED, [1, 0, 2], [1e35, 1, 0], q=[0, 0, 0.5]),
    "pinned": lambda: models.hamiltonian(PINNED, -1, q=[0, 0.2, 0.5]),
    "lone y": lambda: models.bam([1, -2], x=[0.1, 0.2]),
    "lone x": lambda: models.bam([1, -2]),
    "hebb": lambda: models.hopfield(patterns=[[1, 0, 1], [1, 1, 1]], rule="hebb"),
    "large": lambda: models.hopfield(np.random.default_rng(0).normal(size=(150, 150))),
    "only c asymmetric": lambda: models.hebbian([[0, 1], [1, 1]], I=[0, 1, 2], c=[[1, 2]]),
    "tanh output": lambda: models.logistic_learning([[0, 1]], output="tanh", T=0.5),
    "record": lambda: models.mechanical(
        [[2, -1], [-1, 1]],
        damping=[0.1, 0],
        drive=[
            {"signal": [[0, 0], [0.1, 1 / 3], [0.3, 0]], "ground": 1, "scale": 9.81},
            {"signal": "sin(t)", "force": [0, 1], "name": "wind"},
        ],
    ),
    "long record": lambda: models.hamiltonian(
        1, -1, drive={"signal": [np.arange(11_000), np.cos(np.arange(11_000))], "I": 2}
    ),
    "pinned and driven": lambda: models.hamiltonian(
        PINNED, -1, drive={"signal": "t", "J": [0, 1, 0]}
    ),
    "timed formula": lambda: models.formula(
        "p^2/2 + (1 + \u03b5*cos(t))*x^2/2 + x^4", "x", "p", {"\u03b5": 0.1}, 0.2, q=[[1], [2]]
    ),
    "driven complex": lambda: models.schrodinger(
        [[1, 1j / 3], [-1j / 3, 0]], q=[1, 0], drive={"signal": "t", "operator": [1, -1]}
    ),
    "large complex": lambda: models.schrodinger(1j * (np.eye(150, k=1) - np.eye(150, k=-1)) / 3),
    "shunted drive": lambda: models.shunting([[0, 1]], drive={"signal": "t", "I": [1, 2]}),
    "cues": lambda: models.hopfield(patterns=[[1, 0, 1]], u=[[1, 0, 0], [0, 0, 1]]),
    "three species": lambda: models.lotka_volterra(
        growth=[1, -1, -0.7], interaction=[[0, -1, -1], [1, 0, 0], [0.3, 0, 0]], x=[1 / 3, 1, 2]
    ),
    "stated": lambda: models.lotka_volterra(
        [1, 2], 1, 1, 1, duration=3, chip={"range": {"x": 2.0}}, limits={"energy_drift": 0.02}
    ),
}


def facts(network):
    system = network.system
    weights = system.weights.toarray() + 0.0
    equations = weights, system.inputs + 0.0, system.terms, system.ridges, system.condensed_pairs
    drives = [(each.signal, each.push(np.ones(system.size)) + 0.0) for each in system.drives]
    starts = [each.round(9) + 0.0 if network.original else each for each in network.starts]
    asked = network.duration, network.chip, network.limits
    return (
        network.name,
        network.model,
        digest_of([equations, drives, starts, network.patterns]),
        asked,
    )


@pytest.mark.parametrize("source", [*EXAMPLES, *OTHERS], ids=lambda each: Path(each).stem)
def test_every_model_comes_back_the_same(tmp_path, source):
    network = OTHERS[source]() if source in OTHERS else load(source)
    loaded = load(save(network, tmp_path))
    assert facts(loaded) == facts(network)
    assert loaded.limits.model_fields_set == network.limits.model_fields_set


def test_a_path_that_ends_in_toml_is_the_file(tmp_path):
    path = tmp_path / "new" / "mine.toml"
    assert save(models.lotka_volterra(1, 1, 1, 1, x=30, y=4), str(path)) == path
    assert tomllib.loads(path.read_text())["initial"] == {"x": [30], "y": [4]}


def test_a_file_of_the_users_is_kept(tmp_path):
    (path := tmp_path / "mine.toml").write_text("mine")
    with pytest.raises(InputError, match="not written by hamvlsi"):
        save(models.mechanical(1), path)
    assert path.read_text() == "mine"


def test_replaced_equations_are_never_saved_as_the_old_ones(tmp_path):
    stiffer = replace(models.mechanical(1), system=models.mechanical(4).system)
    assert load(save(stiffer, tmp_path)).system.weights[1, 0] == -4
    changed = replace(models.hopfield(2), system=models.hopfield(3).system)
    with pytest.raises(InputError, match="changed after it was built"):
        save(changed, tmp_path)
