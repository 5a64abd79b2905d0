"""`analyze` on the non-linear models, and the other commands on their examples."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from references import (
    GRADIENT_LIKE,
    HOWSE_EDGES,
    NEITHER,
    TRIANGLE,
    drawn,
    howse,
    integrate,
    slopes,
)
from samples import ROOT, example
from scipy.optimize import brentq, root

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.dynamics.equilibria import find_equilibria
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.roots import growing_modes
from hamvlsi.routing import Wiring

SYSTEMS = {path: hamvlsi.load(path).system for path in sorted(ROOT.glob("examples/*.toml"))}
EXAMPLES = [path for path, system in SYSTEMS.items() if not (system.linear or system.general)]


def equilibria(network, effort=1.0):
    return find_equilibria(Field(network.system), np.empty((network.system.size, 0)), effort)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", GRADIENT_LIKE | NEITHER)
def test_an_exhaustive_list_holds_whatever_scipy_finds_and_classes_it_alike(model, seed):
    network, rates, _ = drawn(model, seed)
    system, found = network.system, equilibria(network, 5)
    assert found.exhaustive
    for state, growing in zip(found.states, found.growing, strict=True):
        assert rates(state) == pytest.approx(0, abs=1e-9)
        assert growing == np.sum(np.linalg.eigvals(slopes(rates, state)).real > 0)
    if system.ceilings is None:
        assert np.sum((-1) ** found.growing) == 1  # Poincare and Hopf
    for guess in np.random.default_rng(seed).normal(size=(60, system.size)):
        with np.errstate(over="ignore"):
            state = root(rates, guess, tol=1e-12).x
        legal = system.ceilings is None or (state < system.ceilings).all()
        if legal and np.abs(rates(state)).max() < 1e-11:
            assert np.abs(found.states - state).max(axis=1).min() < 1e-6


def test_independent_nodes_multiply_their_equilibria():
    found = equilibria(hamvlsi.hopfield([2, 3, 4, 5], I=0.1))
    kinds = [found.kinds.count(kind) for kind in ("stable", "unstable", "saddle")]
    assert found.exhaustive and kinds == [2**4, 1, 3**4 - 2**4 - 1]


def test_a_search_that_runs_out_of_work_says_so():
    network = hamvlsi.hopfield(np.full(12, 2.0))
    found = equilibria(network)
    assert not found.exhaustive and 0 < len(found) < 3**12
    assert not equilibria(hamvlsi.hebbian(TRIANGLE, gamma=0, lambda_=0), 0.1).exhaustive


def test_two_equilibria_about_to_merge_are_both_found():
    fold = np.sqrt(2) - np.arctanh(np.sqrt(0.5))
    assert len(equilibria(hamvlsi.hopfield(2, I=fold - 1e-9))) == 3
    beyond = equilibria(hamvlsi.hopfield(2, I=fold + 1e-9))
    assert len(beyond) == 1 and beyond.exhaustive


def test_large_networks_are_classed_as_small_ones_are():
    for gain, growing in ((0.9, 0), (1.1, 1)):
        field = Field(hamvlsi.hopfield(np.full((40, 40), 1 / 40), gain=gain).system)
        assert growing_modes(field, np.zeros((40, 2)))[0].tolist() == [growing] * 2


def test_hamiltonian_equilibria_are_centres_and_saddles():
    result = hamvlsi.analyze(example("opposing"))
    saddle = brentq(lambda q: np.arctanh(q) - 2 * q, 0.5, 0.99)
    assert result.hamiltonian and result.conditions[0].holds
    assert result.equilibria.kinds == ["centre", "saddle", "saddle"]
    assert result.equilibria.states[:, 0] == pytest.approx([0, saddle, -saddle])
    assert result.frequencies == pytest.approx([np.sqrt(2)])
    cycle = hamvlsi.analyze(hamvlsi.lotka_volterra(2, 4, 8, 2)).to_json()
    assert cycle["bounded"] and cycle["frequencies"] == pytest.approx([4])
    assert cycle["equilibria"][0]["state"]["y"] == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("network", "kind", "failing"),
    [
        (howse(), "gradient-like", []),
        (hamvlsi.hopfield([[0, 1], [2, 0]]), "neither", ["symmetric weights"]),
        (hamvlsi.hebbian(TRIANGLE, lambda_=-1), "neither", ["P positive definite"]),
        (hamvlsi.anti_hebbian(TRIANGLE, lambda_=1), "neither", ["P positive definite"]),
        (hamvlsi.hebbian([[0, 1]], gamma=-1), "gradient-like", ["V bounded below"]),
        (hamvlsi.hopfield(1), "gradient-like", []),  # whose divergence is zero at the origin
    ],
)
def test_the_class_comes_with_its_reasons(network, kind, failing):
    result = hamvlsi.analyze(network)
    assert result.kind == kind
    assert [c.name for c in result.conditions if not c.holds] == ["zero divergence", *failing]


def test_howses_stable_points_are_the_reference_ones_and_no_others():
    signs = [np.r_[1, 1, each] for each in product([1, -1], repeat=3)]
    cases = [(False, [[10, 8, 7.5, 7.5, 5], [10, -2, 7.5, 7.5, 5]])]
    for asymmetric, families in [*cases, (True, [[8.25, 6.25, 4.875, 4.875, 3.25]])]:
        found = equilibria(howse(asymmetric))
        expected = np.array([x * sign for x in families for sign in signs])
        assert found.exhaustive and found.stable[:, :5] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_the_basins_are_where_scipy_ends(asymmetric):
    """The paper's four against two belongs to a section that it does not give."""
    network = howse(asymmetric, x=[0.3, 0.3, 0, 0, 0.5], c=0.5)
    basins = hamvlsi.analyze(network, section=hamvlsi.Section(("x[2]", "x[3]"), span=9)).basins
    assert len(set(basins.ends.ravel())) == len(set(basins.ends.ravel()) - {-1}) >= 2
    for row, column in np.random.default_rng(0).integers(len(basins.ends), size=(8, 2)):
        start = network.start.copy()
        start[2:4] = basins.across[column], basins.up[row]
        end = integrate(network.system.rates, start, [0, 8])[-1]
        assert end == pytest.approx(basins.equilibria.states[basins.ends[row, column]], abs=1e-3)


def test_a_basins_edge_is_drawn_to_the_pixel_even_if_the_network_is_stiff():
    """A fast third node follows the others, and leaves their edge at u[0] + u[1] = 0."""
    network = hamvlsi.hopfield([[0, 2, 0], [2, 0, 0], [1, 0, 0]], mu=[1, 1, 1e-4])
    basins = hamvlsi.analyze(network, section=hamvlsi.Section(("u[0]", "u[1]"))).basins
    signs = np.sign(basins.equilibria.states[basins.ends, 0])
    assert (signs == np.sign(np.add.outer(basins.up, basins.across))).all()


def test_a_cycle_has_no_basin():
    network = hamvlsi.hopfield([[2, -2], [2, 2]])
    assert (hamvlsi.analyze(network, section=hamvlsi.Section()).basins.ends == -1).all()


def fold_error(loop, I, power=1):
    """The e at which x = loop ((1 + e) / (1 - e))^power tanh(x) - I has a double root."""

    def excess(e):
        weight = loop * ((1 + e) / (1 - e)) ** power
        d = np.sqrt(1 - 1 / weight)
        return weight * d - np.arctanh(d) - I

    return abs(brentq(excess, -0.3, 0.3))


def test_the_margin_of_one_node_is_its_pitchfork_or_its_fold():
    margin = hamvlsi.analyze(hamvlsi.hopfield(2)).margin
    assert margin.picture.error == pytest.approx(1 / 3, rel=0.02) and margin.picture.bits == 2
    for I, appears in ((0.4, False), (0.7, True)):
        change = hamvlsi.analyze(hamvlsi.hopfield(2, I)).margin.attractors
        assert change.appears == appears
        assert change.error == pytest.approx(fold_error(2, I), rel=0.02)
    assert hamvlsi.analyze(hamvlsi.hopfield(1)).margin.picture.error == 0
    assert hamvlsi.analyze(hamvlsi.hopfield(0.1)).margin.picture is None


@pytest.mark.parametrize(("asymmetric", "loop", "I"), [(False, 5, 5), (True, 3.25, 3)])
def test_howses_margin_is_the_birth_of_a_node_that_defies_its_input(asymmetric, loop, I):
    """Its loop runs through a learning weight, so the error enters twice."""
    change = hamvlsi.analyze(howse(asymmetric)).margin.attractors
    assert change.appears and change.error == pytest.approx(
        fold_error(3 * loop, 3 * I, 2), rel=0.03
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_margins_errors_change_the_picture_and_smaller_random_ones_do_not(seed):
    network = drawn("hopfield", seed)[0]
    system, change = network.system, hamvlsi.analyze(network).margin.picture

    def classes(errors):
        inputs, leaks, synapses = np.split(1 + errors, [4, 8])
        terms = replace(system.terms[0], weights=system.terms[0].weights * synapses)
        changed = replace(
            system,
            weights=(system.weights * leaks).tocsr(),
            inputs=system.inputs * inputs,
            terms=(terms,),
        )
        return sorted(equilibria(replace(network, system=changed)).growing)

    before = classes(0 * change.errors)
    assert classes(1.03 * change.errors) != before
    for signs in np.random.default_rng(seed).choice([-1, 1], (15, len(change.errors))):
        assert classes(0.9 * change.error * signs) == before


@pytest.mark.parametrize(
    "T", [[[0.3, 0.6], [0.6, -0.5]], [[0, 9], [0.1, 0]], [[-5, 0.5], [-0.5, 0.5]]]
)
def test_the_quadratic_lyapunov_function_falls_everywhere(T):
    network = hamvlsi.hopfield(T, [0.3, -0.2], [1, 5], [1.2, 0.9])
    result = hamvlsi.analyze(network)
    assert result.quadratic_lyapunov.holds
    rng, (rest,) = np.random.default_rng(0), result.equilibria.states
    shifts = rng.normal(size=(5000, 2)) * 10 ** rng.uniform(-3, 1, (5000, 2))
    assert (
        shifts * network.system.rates(rest + shifts) @ result.quadratic_lyapunov.alpha < 0
    ).all()


def test_the_quadratic_lyapunov_function_is_ruled_out_or_left_open():
    def holds(T):
        return hamvlsi.analyze(hamvlsi.hopfield(T)).quadratic_lyapunov.holds

    assert [holds(2), holds([[2, -2], [2, 2]]), holds([[0, 3], [-3, 0]])] == [False, False, None]
    assert hamvlsi.analyze(howse()).quadratic_lyapunov is None


def test_the_second_order_form_has_the_same_motion():
    network = replace(drawn("asymmetric hopfield", 0)[0], start=np.ones(4), duration=3.0)
    form, run = hamvlsi.analyze(network).second_order, hamvlsi.simulate(network, samples=20)
    states = integrate(
        lambda y: np.r_[y[4:], form.acceleration(y[:4], y[4:])],
        np.r_[network.start, form.start_velocity],
        run.times,
    )
    assert states[:, :4] == pytest.approx(run.states, abs=1e-8)


def test_a_node_takes_a_slot_and_its_weights_and_leak_take_no_wire():
    def wires(network):
        wiring = Wiring.of(network.system)
        return wiring.pairs, {(a, b - wiring.pairs) for a, b in wiring.ends.tolist()}

    both_ways = {pair for i, j in HOWSE_EDGES for pair in ((i, j), (j, i))}
    assert wires(howse()) == wires(howse(True)) == (5, both_ways)
    assert wires(hamvlsi.hopfield([[1, 0], [3, 0]])) == (2, {(0, 0), (0, 1)})
    assert wires(hamvlsi.bam([[1, 0], [0, 1]])) == (4, {(0, 2), (2, 0), (1, 3), (3, 1)})
    assert len(wires(hamvlsi.higher_order([[0, 1, 2]]))[1]) == 6
    assert wires(hamvlsi.hamiltonian([0, 0], 0, self_terms="restoring")) == (2, {(0, 0), (1, 1)})


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_goes_through_the_commands(path, tmp_path, capsys):
    def run(command, status=0):
        assert main([command, str(path), "-o", str(tmp_path), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    network, analysis, simulation = hamvlsi.load(path), run("analyze"), run("simulate")
    assert analysis["exhaustive"] and analysis["bounded"] and not analysis["start"]["fragile"]
    if analysis["gradient_like"]:
        reached = analysis["equilibria"][analysis["start"]["equilibrium"]]
        assert reached["kind"] == "stable" and simulation["final_energy"] < simulation["energy"]
        for name, values in reached["state"].items():
            assert simulation["rest"][name] == pytest.approx(values)
    if analysis["basins"]:
        assert (tmp_path / analysis["basins"]["picture"]).is_file()
    table = np.genfromtxt(tmp_path / simulation["csv"], delimiter=",", skip_header=1)
    assert table[0, 1 : 1 + network.system.size] == pytest.approx(
        network.system.shown(network.start)
    )
    assert sorted(run("route")["order"]) == list(range(network.system.pairs))
    assert "only a linear" in run("reduce", 2)["error"]
    assert main(["analyze", str(path)]) == 0
    assert "there are no others" in capsys.readouterr().out


def test_a_section_is_chosen_on_the_command_line_and_shown_in_a_notebook(tmp_path, capsys):
    arguments = ["analyze", str(ROOT / "examples/hebbian.toml"), "-o", str(tmp_path), "--json"]
    assert main([*arguments, "--section", "x[1]", "c[2]", "--through", "1", "--span", "4"]) == 0
    assert json.loads(capsys.readouterr().out)["basins"]["axes"] == ["x[1]", "c[2]"]
    assert main([*arguments, "--section", "x[1]", "x[5]"]) == 2
    assert main([*arguments, "--section", "x[1]", "x[1]"]) == 2
    page = hamvlsi.analyze(example("hopfield"), section=hamvlsi.Section())._repr_html_()
    assert "data:image/png" in page and "2 of 2" in page
