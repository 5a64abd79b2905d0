"""Network files that users have stored. Every release must open the two here as they stand."""

import tomllib

import numpy as np
import pytest

from hamvlsi import InputError, analyze, load, mechanical, simulate
from hamvlsi.models.writer import save

TYPED = """\
name = "Träger"
model = "mechanical"
stiffness = [[3, -3, 0], [-3, 6, -3], [0, -3, 3]]
mass = [1, 2, 1]
[initial]
q = [0.4, 0, 0]
[run]
duration = 12
[chip]
order = "given"
author = "A. N. Other"
[limits]
min_q = 50
min_yield = 0.8
"""
REDUCED = """\
# Written by hamvlsi.
format = 1
name = "Träger_reduced"
model = "hamiltonian"
S = [3.000000000000001, 3.000000000000001]
T = [
    [-1.4999999999999996, -0.4999999999999998],
    [-0.4999999999999998, -1.4999999999999998],
]

[initial]
q = [0.4000000000000001, 0.0]
p = [0.0, 0.0]

[run]
duration = 12.0

[chip]
order = "given"
author = "A. N. Other"

[limits]
min_q = 50.0
min_yield = 0.8

[original]
matrix = [
    [0.7500000000000003, -0.25000000000000017, 0.0, 0.0],
    [-0.24999999999999997, -0.25000000000000006, 0.0, 0.0],
    [-0.25, 0.75, 0.0, 0.0],
    [0.0, 0.0, 1.0000000000000002, 0.0],
    [0.0, 0.0, -0.9999999999999997, -1.0],
    [0.0, 0.0, 0.0, 1.0],
]
offset = [0.09999999999999978, 0.1, 0.10000000000000002, 0.0, 0.0, 0.0]
"""


@pytest.mark.parametrize("text", [TYPED, REDUCED])
def test_a_file_of_format_1_opens(tmp_path, text):
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    network = load(tmp_path / "a.toml")
    assert network.name.startswith("Träger")
    assert (network.chip.order, network.chip.author) == ("given", "A. N. Other")
    assert (network.limits.min_q, network.limits.min_yield) == (50, 0.8)
    assert analyze(network).frequencies[-2:] ** 2 == pytest.approx([3, 6])
    final = simulate(network).states[-1]
    final = network.original.apply(final) if network.original else final
    slow, fast = np.cos(12 * np.sqrt([3, 6]))
    expected = 0.1 + 0.2 * slow * np.array([1, 0, -1]) + 0.1 * fast * np.array([1, -1, 1])
    assert final[:3] == pytest.approx(expected)


def test_a_written_file_states_just_what_the_user_stated(tmp_path):
    chip, limits = {"sizing": 1.0, "seed": 4}, {"trajectory_error": 0.02, "min_q": 100.0}
    path = save(mechanical(2, chip=chip, limits=limits), tmp_path)
    document = tomllib.loads(path.read_text(encoding="utf-8"))
    assert (document["chip"], document["limits"]) == (chip, limits)
    assert load(path).limits.model_fields_set == set(limits)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1)])
def test_a_file_that_is_not_utf_8_is_refused(tmp_path, encoding, line):
    text = 'model = "mechanical"\nstiffness = 1\nname = "Träger"\n'
    (tmp_path / "a.toml").write_text(text, encoding=encoding)
    with pytest.raises(InputError, match=f"line {line} is not UTF-8"):
        load(tmp_path / "a.toml")
