"""The non-linear models in transistors, read by plain ngspice against equations written here."""

import re
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from bench import plain_ngspice, probed
from scipy.integrate import quad, solve_ivp
from test_faults import across, check, planted

import hamvlsi
from hamvlsi.cells.sigmoid.activation import LINEAR_PAIR_NM
from hamvlsi.cells.sigmoid.characterise import characterise, sweep_synapses
from hamvlsi.cells.sigmoid.products import (
    ON_SHAPED,
    _shaping,
    product_for,
    size_activation,
    size_products,
)
from hamvlsi.cells.sigmoid.rest import Rest
from hamvlsi.cells.sigmoid.synapse import first_tail
from hamvlsi.cells.sigmoid.terms import Term, lower
from hamvlsi.circuit.schematic import differential
from hamvlsi.circuit.testbench import auto_zeroing_chip
from hamvlsi.dynamics.nonlinear_reference import nonlinear_reference
from hamvlsi.flow.layout import post_layout
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.sky130.process import SKY130


def smallest(name):
    """The example at a sizing of 1, which is quicker to simulate, and with no stated range."""
    return replace(sigmoid.example(name), chip=hamvlsi.Chip(sizing=1))


def on_target(network, folder=None):
    facts = hamvlsi.verify(network, folder).to_json()
    assert facts["passed"], facts["checks"]
    assert facts["trajectory_error"] < 0.01
    return facts


def run_plainly(network, folder, names):
    facts = hamvlsi.netlist(network, folder).to_json()
    return facts, probed(plain_ngspice(folder, facts["testbench"]), facts, names)


def period_of(times, wave):
    rises = np.flatnonzero((wave[:-1] < 0) & (wave[1:] >= 0))
    crossings = times[rises] - wave[rises] * (np.diff(times) / np.diff(wave))[rises]
    return np.diff(crossings).mean()


def self_term_period(S, sign, amplitude):
    def flow(_, state):
        q, p = state
        return [np.arctanh(p) + p, sign * np.arctanh(q) - S * q]

    times = np.linspace(0, 30, 30_000)
    run = solve_ivp(flow, (0, 30), [amplitude, 0], "DOP853", times, rtol=1e-10, atol=1e-12)
    return period_of(times, run.y[0])


def crossed(synapse):
    """Swaps the summing lines, wherever among the ports they stand."""
    return rf"^(X{synapse} .*?)(sum_\S+) (sum_\S+)", r"\1\3 \2"


@pytest.mark.parametrize(("kind", "S", "sign"), [("restoring", 1, -1), ("opposing", 2, 1)])
def test_one_circuit_follows_the_frequency_at_two_amplitudes(kind, S, sign, tmp_path):
    periods, chips = [], set()
    for amplitude in (0.2, 0.8):
        network = sigmoid.hamiltonian(S, -1, self_terms=kind, q=amplitude, duration=20)
        facts, circuit = run_plainly(network, tmp_path, ["q[0]"])
        times = np.linspace(0.1, 20, 8_000)
        periods.append(self_term_period(S, sign, amplitude))
        assert period_of(times, circuit(times)[:, 0]) == pytest.approx(periods[-1], rel=0.003)
        chips.add((facts["design_hash"], facts["seconds_per_unit"]))
    assert len(chips) == 1
    assert abs(periods[0] / periods[1] - 1) > 0.03  # so no linear circuit is within 1% of both


@pytest.mark.parametrize("name", ["restoring", "opposing", "lynx_hare"])
def test_a_conservative_example_keeps_its_energy(name):
    facts = on_target(sigmoid.example(name))
    assert facts["energy_drift"] < 0.01
    assert [mode["held"] for mode in facts["modes"]] == [True]


def test_a_circuit_without_its_skewed_pairs_fails():
    verdict = planted(sigmoid.example("restoring"), (r"^X\S+_skew.*\n", ""))
    assert {"time_scale_error", "field_error"} <= set(verdict.failures)


def test_a_leak_shows_in_the_energy_of_a_non_linear_orbit():
    verdict = planted(sigmoid.example("restoring"), across("q0", "R", 5e9))
    assert "energy_drift" in verdict.failures
    assert check(verdict, "energy_drift").detail == "a loss"


def test_the_lynx_and_hare_cycle_closes_for_five_periods(tmp_path):
    a, b, c, f = 0.55, 0.028, 0.80, 0.024

    def flow(_, state):
        x, y = state
        return [(a - b * y) * x, (f * x - c) * y]

    _, circuit = run_plainly(sigmoid.example("lynx_hare"), tmp_path, ["x[0]", "y[0]"])
    times = np.linspace(0.05, 53, 10_000)
    ideal = solve_ivp(flow, (0, 53), [30, 4], "DOP853", times, rtol=1e-10).y.T
    assert (np.abs(circuit(times) - ideal).max(axis=0) < 0.02 * np.ptp(ideal, axis=0)).all()
    period = period_of(times, ideal[:, 0] - c / f)
    assert circuit(5 * period) == pytest.approx([30, 4], abs=0.4)


def test_a_corrupted_cue_is_mended_while_the_energy_falls(tmp_path):
    random = np.random.default_rng(3)
    patterns, mu = (
        np.array([[1, 1, 1, -1, -1, -1], [1, -1, 1, 1, -1, 1]]),
        random.uniform(0.5, 2, 6),
    )
    T = patterns.T @ patterns / 6 * (1 - np.eye(6))
    cue = 0.4 * patterns[0] * [1, 1, 1, 1, -0.5, 1]
    network = hamvlsi.hopfield(T, mu=mu, gain=5, u=cue)
    facts, circuit = run_plainly(network, tmp_path, [f"u[{k}]" for k in range(6)])
    states = circuit(np.linspace(0.02, 1, 60) * facts["duration"])
    assert np.sign(states[-1]).tolist() == patterns[0].tolist()

    def energy(u):
        outputs = np.tanh(5 * u)
        integrals = [quad(lambda f: np.arctanh(f) / 5, 0, each)[0] for each in outputs]
        return sum(integrals) - outputs @ T @ outputs / 2

    energies = [energy(each) for each in states]
    assert np.diff(energies).max() < 1e-4 * np.ptp(energies)


@pytest.mark.parametrize("cued", ["x", "y"])
@pytest.mark.slow
def test_a_pair_is_recalled_from_either_layer(cued):
    pairs = {
        "x": np.array([[1, -1, 1, -1], [1, 1, -1, -1]]),
        "y": np.array([[1, 1, -1], [1, -1, 1]]),
    }
    cue = {cued: 0.5 * pairs[cued][1]}
    facts = on_target(hamvlsi.bam(x_patterns=pairs["x"], y_patterns=pairs["y"], gain=6, **cue))
    for layer, patterns in pairs.items():
        assert np.sign(facts["final_state"][layer]).tolist() == patterns[1].tolist()


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("hebbian", [10, 8, 7.5, 7.5, 5]),
        ("hebbian_asymmetric", [8.25, 6.25, 4.875, 4.875, 3.25]),
    ],
)
@pytest.mark.slow
def test_howses_network_settles_on_the_reference_equilibria(name, rest):
    facts = on_target(replace(sigmoid.example(name), duration=5.0))
    assert np.abs(facts["final_state"]["x"]) == pytest.approx(rest, abs=0.005 * max(rest))
    assert "energy_rise" in [each["name"] for each in facts["checks"]]


@pytest.mark.parametrize(
    "name",
    [
        "anti_hebbian",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("logistic_learning", "higher_order", "shunting")
        ),
    ],
)
def test_each_variant_settles_while_its_potential_falls(name):
    checks = {each["name"]: each["value"] for each in on_target(sigmoid.example(name))["checks"]}
    assert checks["final_state_error"] < 0.01
    assert checks["energy_rise"] < 2e-4


def test_an_asymmetric_network_is_built_with_no_claim_of_an_energy():
    facts = on_target(hamvlsi.hopfield([[0, 1.5], [-1.5, 0.5]], I=[0.3, 0], u=[1, -0.5]))
    assert "energy_rise" not in [each["name"] for each in facts["checks"]]
    assert any("no Lyapunov function" in each for each in facts["not_checked"])


def test_a_flipped_synapse_that_the_run_never_uses_fails_on_the_field():
    T = [[2, 0, 0], [0, 0, 0.5], [0, 0.5, 0]]  # the last two nodes stay at zero
    verdict = planted(hamvlsi.hopfield(T, u=[0.5, 0, 0]), crossed("u2_from_tanh_u1"))
    assert verdict.failures == ["field_error", "term_error"]
    assert check(verdict, "field_error").detail == "worst in u[2]"


def test_a_flipped_learning_rule_raises_the_potential_and_ends_elsewhere():
    network = hamvlsi.hebbian([[0, 1]], 1, 5, [2, 1], 2, 3, 2, x=[1, 1])
    verdict = planted(network, crossed(r"c0_from_tanh\S+"))
    assert {"energy_rise", "final_state_error"} <= set(verdict.failures)


def test_a_start_near_a_basins_edge_is_reported():
    T = [[0, 2], [2, 0]]  # the edge is u0 = -u1
    near, far = (hamvlsi.netlist(hamvlsi.hopfield(T, u=[0.5, u])) for u in (-0.499, 0.2))
    assert near.to_json()["fragile"] and near.notes
    assert not far.to_json()["fragile"]
    assert near.design.hash == far.design.hash


@pytest.mark.parametrize("name", ["lynx_hare", "anti_hebbian", "shunting"])
@pytest.mark.slow
def test_no_line_rings_on_at_a_step_far_shorter_than_the_testbenchs(name, tmp_path):
    """A long trapezoidal step would hide an oscillation of the common mode."""
    facts = hamvlsi.netlist(sigmoid.example(name), tmp_path).to_json()
    bench, start = tmp_path / facts["testbench"], facts["start_seconds"]
    bench.write_text(re.sub(r"(?m)^\.tran.*", f".tran 5n {start + 5e-6} 0 5n", bench.read_text()))
    vectors = plain_ngspice(tmp_path, bench.name)
    late = vectors["time"] > start + 4e-6
    times = (vectors["time"][late] - start) * 1e6
    for node, volts in vectors.items():
        if node.startswith("v("):
            smooth = np.polynomial.Polynomial.fit(times, volts[late], 3)
            assert np.abs(smooth(times) - volts[late]).max() < 2e-5, node


def test_a_cycle_whose_populations_span_400_to_1():
    facts = hamvlsi.verify(sigmoid.lotka_volterra(1, 1, 1, 1, x=6, y=1, duration=10)).to_json()
    assert facts["passed"], facts["checks"]


@pytest.mark.parametrize("corner", ["ss", "85C"])
def test_products_of_three_factors_hold_in_a_corner(corner):
    """The example triples an error in its products."""
    result = hamvlsi.verify(smallest("shunting"), corner=corner)
    assert result.passed, result.verdict.checks


def test_a_shunt_narrows_the_range():
    """The last node falls until 2 |x| = (1 + |x|) (0.4 + 0.75), with its weight at 1.5 / 2."""
    ranges = hamvlsi.netlist(smallest("shunting")).to_json()["range"]
    assert ranges == pytest.approx({"x": 1.15 / 0.85, "c": 0.75}, rel=1e-4)


def test_multipliers_have_their_weights_over_three_decades():
    cells, forms = (
        characterise(SKY130.typical),
        [(1, 1, 0.25), (0, 2, 1), (2, 1, 4), (2, 0, 1), (0, 3, 1)],
    )
    wanted = {
        product_for(weight, *form, first_tail(weight))
        for weight, form in zip((2, 0.3, 0.03, 0.008, 0.002), forms, strict=True)
    }
    sized = {each: found.synapse for each, found in size_products(wanted, cells).items()}
    wired = [
        (each.cell, differential(**dict.fromkeys(each.inputs, "u"))) for each in sized.values()
    ]
    found = sweep_synapses(wired, 0.4, 0.7, 2, cells)
    for product, currents in zip(sized, found.currents, strict=True):
        assert currents == pytest.approx(product.weight * found.outputs**product.factors, rel=0.03)


@pytest.mark.slow
def test_most_learning_chips_end_where_they_should_and_a_larger_sizing_saves_more():
    network = hamvlsi.hebbian([[0, 1]], 1, 5, [2, 1], 2, 3, 2, x=[1, 1])
    plain, large = (
        hamvlsi.montecarlo(
            replace(network, chip=hamvlsi.Chip(sizing=k)), trials=300, cross_checks=0
        )
        for k in (1, 8)
    )
    assert plain.yield_ > 0.5 and large.yield_ > 0.9
    assert large.nominal_trajectory_error < 0.01  # its signal wires are long, and have resistance
    assert re.search(r"(?m)^R\d+ tanh_x0_p ", large.circuit.extracted)
    misses = [each.to_json()["distributions"]["final_state_error"] for each in (plain, large)]
    assert misses[1]["median"] < 0.7 * misses[0]["median"]


def spiral(quality, frequency, gain, u):
    """Two nodes whose poles at zero are -frequency / (2 quality) +- j frequency."""
    own = 1 - frequency / (2 * quality)
    return hamvlsi.hopfield(np.array([[own, frequency], [-frequency, own]]) / gain, gain=gain, u=u)


def test_a_network_that_rings_is_slowed_until_its_activations_keep_up():
    """It turns 18 radians while it decays by e, so a delay in the loop shows 324 times over."""
    network = hamvlsi.hopfield([[0, 6], [-6, 0]], u=[0.5, 0.2], gain=3)
    assert hamvlsi.verify(network).to_json()["trajectory_error"] < 0.01


@pytest.mark.parametrize(
    ("quality", "frequency"), [(5, 1), (10, 3)], ids=["small swing", "whole range"]
)
def test_a_weakly_damped_network_passes(quality, frequency):
    on_target(spiral(quality, frequency, 2, [0.3, 0.1]))


@pytest.mark.parametrize("gain", [0.3, 1.5])
def test_a_ringing_networks_activation_keeps_its_gain_over_a_full_swing(gain):
    cells = characterise(SKY130.typical)

    def compression(*pair_length_nm):
        shaping = _shaping(size_activation(gain, cells, *pair_length_nm))
        found = sweep_synapses([ON_SHAPED], 0.07, 0.7, 4, cells, shaping)
        gains = found.currents[0] / np.tanh(gain * found.outputs)
        return np.ptp(gains) / gains[0]

    assert compression(LINEAR_PAIR_NM) < 1e-3 < compression()


@pytest.mark.parametrize(
    "network",
    [
        spiral(30, 1, 2, [0.3, 0.1]),
        spiral(30, 3, 2, [0.3, 0.1]),
        spiral(50, 5, 2, [0.3, 0.1]),
        hamvlsi.hopfield(-0.95 * np.roll(np.eye(3), 1, 1), gain=2, u=[0.5, 0, -0.2]),
        hamvlsi.hopfield(
            [[0.3, 1, 0, 0.2], [-1, 0.3, 0.5, 0], [0, -0.5, 0.45, 0.7], [-0.2, 0, -0.7, 0.45]],
            gain=2,
            u=[0.5, 0, -0.2, 0.3],
        ),
        hamvlsi.hopfield([[1, 1], [-1, 1]], gain=1.5, u=[0.3, 0.1]),
    ],
    ids=["Q of 30", "quicker", "Q of 50", "ring of three", "two modes", "limit cycle"],
)
@pytest.mark.slow
def test_weakly_damped_networks_pass(network):
    on_target(network)


def rest_of(network):
    ideal = nonlinear_reference(network)
    return Rest.of(ideal, lower(ideal))


def test_the_sizing_follows_how_much_the_equilibrium_magnifies_an_error():
    """u' = -u + T tanh(u) magnifies an error 1 / (1 - T sech^2 u) times, without bound at T = 1."""
    sizings = [rest_of(hamvlsi.hopfield([[T]], gain=1, u=[1])).sizing for T in (5, 1.5, 0.5)]
    assert sizings[0] == 1 and sizings[1] > 1
    assert sizings[2] == 1  # it ends at zero, where no area would do


@pytest.mark.parametrize("name", ["higher_order", "shunting"])
def test_the_terms_slopes_add_up_to_the_jacobian(name):
    rest = rest_of(sigmoid.example(name))
    found = np.zeros_like(rest.jacobian)
    for ends, weight in rest.lowered.weights.items():
        found[ends[0]] += rest.slopes(Term(*ends, weight))
    assert found == pytest.approx(rest.jacobian, abs=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "anti_hebbian",
        "hebbian",
        "hebbian_asymmetric",
        "higher_order",
        "logistic_learning",
        "shunting",
    ],
)
@pytest.mark.slow
def test_a_learning_example_yields_at_the_default_limits(name):
    network = sigmoid.example(name)
    assert "offset" not in network.limits.model_fields_set
    assert hamvlsi.montecarlo(network, cross_checks=0).passed


@pytest.mark.slow
def test_mismatch_flips_no_node_of_a_higher_order_network():
    found = hamvlsi.montecarlo(sigmoid.example("higher_order"), cross_checks=0)
    assert found.trials.figures["recall"].all()


def learning_pair(**chip):
    return hamvlsi.netlist(hamvlsi.hebbian([[0, 1]], gain=3, I=[1, 0], x=[0.3, -0.2], chip=chip))


def test_a_large_multiplier_tracks_a_leak_into_the_fast_corner():
    design = learning_pair(sizing=16).design
    by_sources = {len(x.sources): each for x, each in design.hardware.synapse_of.items()}
    wired = [
        (each.cell, differential(**dict.fromkeys(each.inputs, "u")))
        for each in (by_sources[1], by_sources[2])
    ]
    typical, fast = (
        np.divide(*sweep_synapses(wired, 0.3, 0.4, 2, each.cells).currents[:, -1])
        for each in (design, design.at(as_corner("ff", SKY130)))
    )
    assert fast == pytest.approx(typical, rel=0.005)  # stacks of 19 um devices are 1% off


def test_after_layout_the_activations_get_the_voltage_of_the_gain_diodes_own_gates():
    design = post_layout(learning_pair(sizing=1, copies=3)).design
    gates = re.findall(r"(?m)^x(?:gain_bias|tanh)\S+ \S+ (gain\S*) ", design.extracted)
    op = design.run(auto_zeroing_chip(design).adding(analyses=[".op"])).require("operating", 1)
    volts = [op[f"v(xchip.{net})"][0] for net in gates]
    assert len(set(gates)) > 2 and np.ptp(volts) < 1e-4  # which would move a gain by 0.2%
