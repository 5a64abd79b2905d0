"""The promised Python names take paths, and their results are easy to read at a prompt."""

import ast
import inspect
import pickle
import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hamvlsi

ROOT = Path(__file__).parents[2]
OSCILLATOR = ROOT / "examples" / "oscillator.toml"
COMMANDS = "analyze simulate route reduce netlist verify corners layout montecarlo size build"


def test_the_promised_names_are_those_that_the_manual_lists_and_that_editors_see():
    manual = (ROOT / "docs" / "commands.md").read_text("utf-8")
    table = manual.partition("| promised names")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", table)) == set(hamvlsi.__all__)
    nodes = ast.walk(ast.parse(inspect.getsource(hamvlsi)))
    assert {x.asname for x in nodes if isinstance(x, ast.alias) and x.asname} == {*hamvlsi.__all__}
    assert all(getattr(hamvlsi, name) for name in hamvlsi.__all__)


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert hamvlsi.__version__ == project["version"]


@pytest.mark.parametrize("name", [*COMMANDS.split(), "verify_measured", "save", "bipartite_graph"])
@pytest.mark.parametrize("kind", [str, Path])
def test_every_function_opens_a_path_as_a_network_file(name, kind, tmp_path):
    with pytest.raises(hamvlsi.InputError, match=r"absent\.toml"):
        others = [] if name in ("corners", "bipartite_graph") else [tmp_path]
        getattr(hamvlsi, name)(kind(tmp_path / "absent.toml"), *others)


def test_a_matrix_is_not_taken_for_a_network():
    with pytest.raises(hamvlsi.InputError, match="Expected a network"):
        hamvlsi.simulate(np.eye(2))


def test_a_saved_network_loads_again(tmp_path):
    network = hamvlsi.mechanical([[2, -1], [-1, 2]], q=[1, 0])
    assert hamvlsi.save(network, str(path := tmp_path / "mine.toml")) == path
    assert hamvlsi.analyze(path).frequencies == pytest.approx([1, np.sqrt(3)])


@pytest.mark.parametrize("name", ["analyze", "simulate", "reduce"])
def test_a_result_has_the_keys_of_its_json_and_a_short_repr(name):
    result = getattr(hamvlsi, name)(str(OSCILLATOR))
    assert all(hasattr(result, key) and key in dir(result) for key in result.to_json())
    assert re.fullmatch(rf"<{type(result).__name__} .{{10,90}}>", repr(result))
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()
    with pytest.raises(AttributeError, match="no_such_figure"):
        _ = result.no_such_figure


def test_the_figures_of_a_build_are_attributes(built):
    facts = built.to_json()
    assert built.yield_ == built.montecarlo.yield_ == facts["yield"]
    assert built.register == facts["register"]  # which a class has from ABCMeta, too
    assert built.area_um2 == built.layout.area_um2 == facts["area_um2"]
    assert built.post_layout.trajectory_error == facts["post_layout"]["trajectory_error"]
    assert re.fullmatch(r"<Build name=.+ passed=True yield_=[\d.]+ \S+>", repr(built))
    assert "passed=False" in repr(replace(built, post_layout=None))
