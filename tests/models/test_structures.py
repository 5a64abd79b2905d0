"""Rigid-body modes at the digits given, and pinned and massless coordinates."""

import json
from pathlib import Path

import numpy as np
import pytest
import sigmoid
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import mmread
from scipy.linalg import eigh, expm

import hamvlsi
from hamvlsi import InputError, analyze, hamiltonian, load, mechanical, reduce, simulate
from hamvlsi.cli import main
from hamvlsi.dynamics.zero_modes import remove_zero_modes

quick = settings(derandomize=True, deadline=None, max_examples=12, database=None)
MATRICES = Path(__file__).parents[3] / "shared/data/matrices"


def chain(springs, ground=0.0):
    stretch = np.diff(np.eye(len(springs) + 1), axis=0)
    stiffness = stretch.T @ np.diag(springs) @ stretch
    stiffness[0, 0] += ground
    return stiffness


def beam(lengths, rigidity=2.1e6):
    """Euler-Bernoulli elements, with a deflection and a slope at each node."""
    stiffness = np.zeros((2 * len(lengths) + 2,) * 2)
    for k, L in enumerate(lengths):
        bends = np.array([[1 / L, 1, -1 / L, 0], [1 / L, 0, -1 / L, 1]])
        element = rigidity / L * bends.T @ [[4, 2], [2, 4]] @ bends
        stiffness[2 * k : 2 * k + 4, 2 * k : 2 * k + 4] += (element + element.T) / 2
    return stiffness


def truss(rng, nodes):
    """Bars between all the nodes, in space."""
    places, stiffness = rng.normal(size=(nodes, 3)), np.zeros((3 * nodes,) * 2)
    for a, b in zip(*np.triu_indices(nodes, 1), strict=True):
        stretch = np.kron(np.eye(nodes)[a] - np.eye(nodes)[b], places[a] - places[b])
        stiffness += 1e5 * np.outer(stretch, stretch)
    return stiffness


def printed(matrix, form):
    return np.array([[float(format(value, form)) for value in row] for row in matrix])


def frequencies(stiffness, masses=None):
    masses = None if masses is None else np.diag(masses)
    return np.sqrt(np.abs(eigh(stiffness, masses, eigvals_only=True)))


@quick
@given(st.integers(0, 10**6), st.sampled_from([".5e", ".6e", ".9e", ".2f", "single"]))
def test_rigid_body_modes_are_found_at_the_digits_given(seed, form):
    rng = np.random.default_rng(seed)
    structures = {
        1: chain(rng.uniform(1e5, 9e5, rng.integers(2, 30))),
        2: beam(rng.uniform(0.7, 1.9, rng.integers(2, 6))),
        6: truss(rng, 6),
    }
    hinged = beam([1.1, 0.9, 1.3])[1:, 1:]
    for count, exact in [*structures.items(), (1, hinged)]:
        rounded = exact.astype(np.float32) if form == "single" else printed(exact, form)
        analysis = analyze(mechanical(rounded))
        assert analysis.bounded
        assert analysis.kinds.count("zero") == count
        assert analysis.frequencies[count:] == pytest.approx(frequencies(exact)[count:], rel=2e-3)
        assert analysis.network.system.synapses == np.count_nonzero(rounded) + len(exact)


def test_loads_that_cancel_do_not_push_a_rounded_beam():
    stiffness, bending = printed(beam([1.3, 1.3, 1.3]), ".6e"), [1, 0, -2, 0, 1, 0, 0, 0]
    for network in (
        mechanical(stiffness, force=bending, p=bending),
        hamiltonian(stiffness, -1, J=bending, p=bending),
    ):
        assert "2 rigid-body" in network.system.notes[0]
        assert analyze(network).bounded
    assert "drifts" in analyze(mechanical(stiffness, p=np.eye(8)[0])).unbounded_because


@pytest.mark.parametrize(
    "stiffness",
    [
        [[2, -1], [-1, 0.5001]],
        [[1_000_001, -1_000_000], [-1_000_000, 1_000_000]],
        [[1.00001, -1], [-1, 1]],
        [[12346, -12345], [-12345, 12345]],
        [[4.00001, 2], [2, 1]],
        [[12345, -1, 0], [-1, 2, -1], [0, -1, 1]],
        printed(chain(np.linspace(3e5, 9e5, 60) + 0.37, ground=3), ".6e"),
        printed(chain([1234.56, 1234.56, 0.001, 1234.56], ground=1234.56), ".6e"),
        printed(beam([1.1] * 40)[2:, 2:], ".4e"),
        printed(beam([1.1, 0.9, 1.3]) + 300 * np.eye(8), ".6e"),
    ],
)
def test_a_soft_mode_is_left_as_it_is(stiffness):
    system = mechanical(stiffness).system
    assert not system.notes
    assert (-system.weights.toarray()[system.pairs :, : system.pairs] == stiffness).all()


def test_a_rounded_entry_may_end_in_zeros():
    stiffness = printed(chain([193_749.0, 783_995.1, 412_345.6, 298_765.4]), ".4e")
    assert stiffness[1, 2] == -784_000
    assert analyze(mechanical(stiffness)).kinds.count("zero") == 1


def test_a_cantilever_is_never_set_free():
    rng = np.random.default_rng(1)
    for elements in range(2, 40):
        stiffness = beam(rng.uniform(0.5, 2, elements))[2:, 2:]
        assert not mechanical(printed(stiffness, ".4e")).system.notes


def test_a_negative_spring_beyond_the_rounding_still_runs_away():
    stiffness = printed(chain([412345.67, 723456.78, 634567.89], ground=-4), ".6e")
    assert "runs away" in analyze(mechanical(stiffness)).unbounded_because


@pytest.mark.parametrize("penalty", [1e15, 1e20, 1e36])
@pytest.mark.parametrize("support_mass", [0, 2, 1e36])
def test_a_penalty_pins_its_coordinate(penalty, support_mass):
    stiffness = chain([500.0, 200, 350])
    stiffness[1, 1] = 1e36 if support_mass == 1e36 else penalty
    analysis = analyze(mechanical(stiffness, [1, support_mass, 3, 4]))
    expected = frequencies(stiffness[np.ix_([0, 2, 3], [0, 2, 3])], [1, 3, 4])
    assert analysis.bounded
    assert analysis.frequencies == pytest.approx(expected, rel=1e-12)
    assert analysis.to_json()["condensed"] == [1]
    assert analysis.to_json()["notes"] == ["Pinned by a penalty stiffness, and condensed: q[1]."]


@pytest.mark.parametrize(
    ("stiffness", "masses"),
    [([1e-40, 1], [1, 1]), ([1, 1e14], [1, 1e13]), (chain([1e13, 1e4], ground=1e4), [1, 1, 1])],
)
def test_a_stiff_spring_is_no_penalty(stiffness, masses):
    assert not mechanical(stiffness, masses).system.condensed


def test_a_penalty_in_de_wildes_form():
    network = hamiltonian([[1e36, -4], [-4, 18]], -0.5, J=[0, 9], q=[0, 1], name="held")
    assert (network.name, network.model) == ("held", "hamiltonian")
    assert analyze(network).frequencies == pytest.approx([3])
    assert analyze(network).equilibrium == pytest.approx([0, 0.5, 0, 0])


def test_a_force_on_a_support_moves_it():
    network = mechanical([[1e30, -40], [-40, 50]], force=[0.5e30, 5], q=[0, 1])
    assert analyze(network).equilibrium == pytest.approx([0.5, (5 + 40 * 0.5) / 50, 0, 0])
    assert network.start.tolist() == [0.5, 1, 0, 0]


@quick
@given(st.integers(0, 10**6), st.booleans())
def test_massless_coordinates_move_as_very_light_ones_do(seed, free):
    rng = np.random.default_rng(seed)
    stiffness = chain(rng.uniform(1, 9, 5), ground=0 if free else 2)
    light = rng.permutation(6) < 3
    masses, force = np.where(light, 0, rng.uniform(1, 3, 6)), rng.normal(size=6)
    force -= force.mean()
    network = mechanical(
        stiffness, masses, force, q=np.where(light, 0, rng.normal(size=6)), duration=9
    )
    assert (stiffness @ network.start[:6] - force)[light] == pytest.approx(0, abs=1e-12)

    flow = np.zeros((13, 13))
    flow[:6, 6:12] = np.diag(1 / np.where(light, 1e-9, masses))
    flow[6:12, :6], flow[6:12, 12] = -stiffness, force
    expected = (expm(9 * flow) @ np.r_[network.start, 1])[:12]
    assert simulate(network).states[-1] == pytest.approx(expected, abs=1e-5)
    assert analyze(network).kinds.count("zero") == free
    reduction = remove_zero_modes(network.system)
    assert (reduction.removed, reduction.zero_modes) == (3 + free, free)
    for options in ({}, {"to": "modes"}, {"keep": int(light.argmax())}):
        small = reduce(network, **options)
        assert small.exact
        assert small.network.system.pairs == 3 - free
        final = small.network.original.apply(simulate(small.network).states[-1])
        assert final == pytest.approx(expected, abs=1e-5)


def test_stiff_massless_links_leave_a_rigid_body_mode_exact():
    stiffness = chain(np.pi * np.array([1e6, 1, 2e6, 3]))
    analysis = analyze(mechanical(stiffness, [1, 0, 0, 2, 0]))
    in_series = np.pi / (1e-6 + 1 + 0.5e-6)
    assert analysis.frequencies == pytest.approx([0, np.sqrt(in_series * 1.5)], rel=1e-8, abs=0)
    assert analyze(mechanical(chain([np.pi, np.e]), [0, 1, 0])).kinds == ["zero"]


HELD = chain([30.0, 20, 10], ground=1e36)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"q": [0.1, 0, 0, 0]}, r"q\[0\] starts at 0.1.*hold it at 0\."),
        ({"q": [0, 0.3, 0.1, 0]}, r"q\[2\] starts at 0.1.*hold it at 0.2\."),
        ({"p": [0, 0, 1, 0]}, r"q\[2\] is pinned or massless.*momentum"),
        ({"mass": [1, 0, 0, 0]}, "Every coordinate is pinned or massless"),
        ({"stiffness": [1, 1, 0, 1]}, r"q\[2\] has no mass, and no positive stiffness"),
        ({"stiffness": chain([30, 1e36, 10])}, r"q\[1\], q\[2\] are joined by a penalty"),
        ({"stiffness": 1, "mass": [[1, 0.1], [0.1, 0]]}, "zero throughout its row"),
    ],
)
def test_what_cannot_be_condensed_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        mechanical(**{"stiffness": HELD, "mass": [1, 2, 0, 3]} | arguments)


def test_every_command_gives_the_users_own_states(tmp_path, capsys):
    """One mass on springs of 30, and of 20 and 10 in series, between two supports."""
    stiffness = HELD + np.diag([0, 0, 0, 1e36])
    (path := tmp_path / "held.toml").write_text(
        f'model = "mechanical"\nstiffness = {stiffness.tolist()}\nmass = [1, 2, 0, 3]\n'
        "force = [0, 0, 1.5, 0]\n[initial]\nq = [0, 0.3, 0, 0]\n[run]\nduration = 3\n"
    )
    spring = 30 + 20 / 3
    rate, rest = np.sqrt(spring / 2), 1 / spring
    q = rest + (0.3 - rest) * np.cos(3 * rate)
    expected = [0, q, (20 * q + 1.5) / 30, 0]

    def run(*command):
        main([*command, str(path), "-o", str(tmp_path / command[0]), "--json"])
        return json.loads(capsys.readouterr().out)

    assert run("analyze")["frequencies"] == pytest.approx([rate])
    assert run("simulate")["final_state"]["q"] == pytest.approx(expected)
    assert run("route")["labels"] == ["1"]
    assert load(run("reduce")["network"]).original.matrix.shape == (8, 2)
    verified = run("verify", *sigmoid.FLAGS)  # so the map is exact, with no calibration in it
    assert verified["passed"]
    assert verified["final_state"]["q"] == pytest.approx(expected, abs=0.003)
    assert np.array(verified["state_map"]["matrix"])[:4, 0] == pytest.approx([0, 1, 2 / 3, 0])
    assert verified["state_map"]["offset"][:4] == pytest.approx([0, 0, 0.05, 0])
    main(["analyze", str(path)])
    assert "condensed: q[0], q[3]." in capsys.readouterr().out


def test_a_rounded_free_chain_passes_verify():
    stiffness = printed(chain([612345.67, 498765.41]), ".6e")
    assert stiffness.sum() != pytest.approx(0, abs=0.01)
    assert hamvlsi.verify(mechanical(stiffness, 2, q=[0.001, 0, 0], duration=0.03)).passed


@pytest.mark.skipif(not MATRICES.exists(), reason="needs the Harwell-Boeing matrices")
def test_a_frame_whose_rotations_have_no_mass():
    paths = MATRICES / "bcsstk01.mtx", MATRICES / "bcsstm01.mtx"
    stiffness, mass = (mmread(path, spmatrix=False).toarray() for path in paths)
    inverse_squares = eigh(mass, stiffness, eigvals_only=True)[::-1][:24]
    assert analyze(mechanical(*paths)).frequencies == pytest.approx(inverse_squares**-0.5, rel=1e-9)


@pytest.mark.parametrize("stiffness", [1e-300, 1e-200, 1e100])
def test_extreme_units(stiffness):
    analysis = analyze(mechanical(stiffness, q=1))
    assert analysis.bounded
    assert analysis.frequencies == pytest.approx([stiffness**0.5], rel=1e-12, abs=0)
