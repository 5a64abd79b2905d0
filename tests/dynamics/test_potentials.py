"""Each model against its equations, and its energy against its flow."""

import pickle

import networkx as nx
import numpy as np
import pytest
from references import CONSERVATIVE, GRADIENT_LIKE, MODELS, NEITHER, TRIANGLE, drawn, howse, slopes
from scipy.integrate import quad

import hamvlsi
from hamvlsi.dynamics.field import Field

seeds = pytest.mark.parametrize("seed", range(3))


@seeds
@pytest.mark.parametrize("model", MODELS)
def test_the_system_has_the_papers_rates(model, seed):
    network, rates, state = drawn(model, seed)
    system, field = pickle.loads(pickle.dumps(network)).system, Field(network.system)
    for found in (system.rates(state), field.rates(state), field.rates(state[:, None])[:, 0]):
        assert found == pytest.approx(rates(state), abs=1e-12)
    for found in (system.jacobian(state), field.jacobians(state)):
        assert found == pytest.approx(slopes(rates, state), abs=1e-6)


@seeds
@pytest.mark.parametrize("model", GRADIENT_LIKE)
def test_the_flow_is_minus_p_times_the_gradient_of_v(model, seed):
    network, rates, state = drawn(model, seed)
    energy = network.system.energy
    assert (energy.mobility(state) > 0).all()
    assert -energy.mobility(state) * slopes(energy.value, state) == pytest.approx(
        rates(state), abs=1e-6
    )


@seeds
@pytest.mark.parametrize("model", CONSERVATIVE)
def test_the_flow_follows_hamiltons_equations(model, seed):
    network, rates, state = drawn(model, seed)
    by_q, by_p = np.split(slopes(network.system.energy.value, state), 2)
    assert np.r_[by_p, -by_q] == pytest.approx(rates(state), abs=1e-7)


@pytest.mark.parametrize("model", NEITHER)
def test_no_energy_is_claimed_without_its_conditions(model):
    network = drawn(model, 0)[0]
    assert network.system.energy is None
    assert not all(each.holds for each in network.system.conditions)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_v_and_p_are_howses_six_and_seven(asymmetric):
    rng, system = np.random.default_rng(0), howse(asymmetric).system
    state = rng.normal(size=system.size)
    x, c = state[:5], state[5:].repeat(2 - asymmetric)
    gamma, growth = np.tile([[2, 4], [5, 3]] if asymmetric else [[2, 2], [5, 5]], 6)
    d = np.tanh(3 * x)
    products = np.repeat([d[i] * d[j] for i in (0, 1) for j in (2, 3)] + [*(d[2:4] * d[4])], 2)
    own = sum(
        quad(lambda z, I=I: 3 / np.cosh(3 * z) ** 2 * (z - I), 0, end)[0]
        for end, I in zip(x, [5, 3, 0, 0, 0], strict=True)
    )
    expected = -c @ products / 2 + own + np.sum(gamma / growth * c**2) / 4
    assert system.energy.value(state) == pytest.approx(expected)
    if asymmetric:
        assert system.energy.mobility(state) == pytest.approx(
            np.r_[10 / 3 / (1 - d**2), 2 * growth]
        )


@pytest.mark.parametrize(
    ("B", "gain", "x"), [(1, 3, 0.999999), (1, 3, -400), (9, 40, 5), (0.1, 1, -30)]
)
def test_the_shunting_potential_holds_near_the_ceiling_and_far_below(B, gain, x):
    energy = hamvlsi.shunting([[0, 1]], B=B, gain=gain).system.energy

    def integrand(z):
        return gain * (1 - np.tanh(gain * z) ** 2) * z / (B - z)

    expected = quad(integrand, 0, np.clip(x, -25 / gain, 25 / gain), limit=500)[0]
    assert energy.value(np.array([x, 0, 0])) == pytest.approx(expected, rel=1e-7)


def test_like_terms_share_a_cell():
    """The square of a logistic has two like terms in tanh."""
    star = hamvlsi.logistic_learning([[0, 1], [0, 0]]).system
    counts = {terms.functions: len(terms.weights) for terms in star.terms}
    assert counts == {("identity", "tanh"): 3, ("tanh",): 3, ("tanh", "tanh"): 2}
    assert howse().system.synapses == 11 + 12 + 6


def test_every_way_to_give_two_directions_agrees():
    full = hamvlsi.hebbian(TRIANGLE, gamma=[[1, 2, 2], [4, 1, 2], [4, 4, 1]], c=[1, 2, 3])
    for gamma in ([[2, 4]], [[2, 4]] * 3, [2, 4] * 3):
        other = hamvlsi.hebbian(TRIANGLE, gamma=gamma).system
        assert (other.weights != full.system.weights).nnz == 0
    assert full.start[3:].tolist() == [1, 1, 2, 2, 3, 3]
    assert hamvlsi.hebbian(TRIANGLE, c=[[1, 0]]).system.sizes == (3, 6)
    assert hamvlsi.hebbian(TRIANGLE, gamma=[[2, 2]]).system.sizes == (3, 3)


def test_edges_and_patterns_come_from_graphs_and_files(tmp_path):
    assert hamvlsi.hebbian(nx.Graph({0: [1], 2: []})).system.sizes == (3, 1)
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n1,2\n2,3\n")
    (tmp_path / "a.toml").write_text('model = "hebbian"\nedges = "edges.csv"\nlambda = 7')
    system = hamvlsi.load(tmp_path / "a.toml").system
    assert system.sizes == (4, 3) and system.terms[-1].weights.tolist() == [7] * 3
    (tmp_path / "edges.csv").write_text("from,to\n0,\n1,\n")
    with pytest.raises(hamvlsi.InputError, match="line 2: a cell is empty"):
        hamvlsi.load(tmp_path / "a.toml")
    (tmp_path / "bits.csv").write_text("0,1,1\n1,0,1\n")
    assert hamvlsi.hopfield(patterns=tmp_path / "bits.csv").patterns.tolist() == [
        [-1, 1, 1],
        [1, -1, 1],
    ]


def test_the_storing_rules_agree_on_orthogonal_patterns_and_only_projection_holds_alike_ones():
    def weights(patterns, rule):
        return hamvlsi.hopfield(patterns=patterns, rule=rule, gain=1).system.jacobian(np.zeros(4))

    patterns = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])
    for rule in ("hebb", "projection"):
        assert weights(patterns, rule) == pytest.approx(patterns.T @ patterns / 4 - 1.5 * np.eye(4))
    alike = np.ones((3, 16))
    alike[0, :3] = alike[1, 3:6] = alike[2, 6:9] = -1
    assert hamvlsi.analyze(hamvlsi.hopfield(patterns=alike)).held == [True] * 3
    assert hamvlsi.analyze(hamvlsi.hopfield(patterns=alike, rule="hebb")).held == [False] * 3


def test_non_linear_limits_are_wider_unless_stated():
    limits = hamvlsi.hopfield(1).limits
    assert (limits.trajectory_error, limits.energy_drift) == (0.03, 0.02)
    stated = hamvlsi.hopfield(1, limits={"trajectory_error": 0.02}).limits
    assert (stated.trajectory_error, stated.model_fields_set) == (0.02, {"trajectory_error"})


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        ("hebbian", {"edges": [[0, 1], [1, 0]]}, "join the same nodes"),
        ("hebbian", {"edges": [[0, 1, 2]]}, "higher-order"),
        ("hebbian", {"edges": [[0, 1.5]]}, r"edges\[0\] is"),
        ("hebbian", {"edges": [[0, -1]]}, "counted from 0"),
        ("hebbian", {"edges": []}, "empty"),
        ("hebbian", {"edges": [[2, 3]], "I": [1, 2, 3]}, "node 3, but I has"),
        ("hebbian", {"edges": TRIANGLE, "gamma": [2, 4]}, r"\[\[2, 4\]\]"),
        ("hebbian", {"edges": TRIANGLE, "epsilon": [1, 0, 1]}, r"epsilon\[1\] is 0"),
        ("higher_order", {"edges": [[0, 1, 1]]}, "three different"),
        ("higher_order", {"edges": [[0, 1, 2]], "gamma": [[1, 2]]}, "fully symmetric"),
        ("shunting", {"edges": TRIANGLE, "x": 1}, "below B"),
        ("logistic_learning", {"edges": TRIANGLE, "tau": 0}, "tau is 0"),
        ("hopfield", {"patterns": [[1, 0, -1]]}, r"patterns\[0\]\[1\] is 0"),
        ("hopfield", {"T": 1, "patterns": [[1, -1]]}, "not both"),
        ("hopfield", {"T": 1, "mu": -1}, "above zero"),
        ("hopfield", {"T": [1, 2], "u": [1, 2, 3]}, "same number of nodes"),
        ("bam", {"M": [[1, 2, 3]] * 2, "x": [1, 2, 3]}, "each row of M"),
        ("bam", {"x_patterns": [[1, 1]] * 2, "y_patterns": [[1, 1]]}, "one row in both"),
        ("lotka_volterra", {"a": 1, "b": 1, "c": 1, "f": 1, "x": 1}, "both x and y"),
        ("lotka_volterra", {"a": 1, "b": 1, "c": 1, "f": 1, "x": 1, "y": 0}, "y is 0"),
    ],
)
def test_a_bad_network_is_refused_with_its_cause(model, keys, words):
    with pytest.raises(hamvlsi.InputError, match=words):
        getattr(hamvlsi, model)(**keys)
