"""The motion of Hamiltonians that are given as formulas."""

import numpy as np
import pytest
from samples import example
from scipy.integrate import solve_ivp
from scipy.special import ellipk

import hamvlsi
from hamvlsi.dynamics.nonlinear_reference import nonlinear_reference
from hamvlsi.dynamics.orbit import orbit_of
from hamvlsi.dynamics.scaling import DRIVE


def fput_forces(q):
    stretch = np.diff(np.r_[0, q, 0])
    return np.diff(stretch + stretch**3 / 2)


FORCES = {
    "pendulum": lambda q: -np.sin(q),
    "duffing": lambda q: -q - q**3,
    "henon_heiles": lambda q: -q - [2 * q[0] * q[1], q[0] ** 2 - q[1] ** 2],
    "fput": fput_forces,
}


def newtons(forces, start, times):
    half = len(start) // 2

    def rates(_, state):
        return np.r_[state[half:], forces(state[:half])]

    tight = {"rtol": 1e-12, "atol": 1e-14}
    return solve_ivp(rates, times[[0, -1]], start, "DOP853", times, **tight).y.T


def trajectory_error(found, wanted):
    groups = zip(np.split(found - wanted, 2, axis=1), np.split(wanted, 2, axis=1), strict=True)
    return max(np.sqrt(np.mean(error**2) / each.var(axis=0).mean()) for error, each in groups)


@pytest.mark.parametrize("name", FORCES)
def test_an_example_follows_newton_and_needs_its_non_linear_terms(name):
    network = example(name)
    run = hamvlsi.simulate(network, samples=300)
    assert run.states == pytest.approx(newtons(FORCES[name], network.start, run.times), abs=1e-8)
    rates, shapes = np.linalg.eig(network.system.jacobian(0 * network.start))
    amplitudes = np.linalg.solve(shapes, network.start)
    assert run.times[-1] * rates.imag.max() / (2 * np.pi) > 9.999
    for speed in np.linspace(0.7, 1.5, 161) if network.system.pairs > 1 else [1]:
        linear = (np.exp(np.outer(speed * run.times, rates)) * amplitudes @ shapes.T).real
        assert trajectory_error(linear, run.states) > 0.3


def test_the_pendulums_reference_has_its_period_and_fits_its_swing():
    ideal = nonlinear_reference(example("pendulum"))
    assert ideal.motion.period == pytest.approx(4 * ellipk(np.sin(1) ** 2), rel=1e-7)
    assert ideal.ranges == pytest.approx([2, 2 * np.sin(1)], rel=1e-3)
    assert (ideal.scaling.drive == DRIVE).all() and ideal.conserved


@pytest.mark.parametrize(("metres", "kilograms"), [(1, 1), (1e-9, 1e-26), (1e4, 1e12)])
def test_a_motion_round_a_far_equilibrium_is_the_same_in_any_units(metres, kilograms):
    H = "p^2/(2*m) + m*((x - 50*a)^2/2 + (x - 50*a)^4/(4*a^2))"
    network = hamvlsi.formula(H, "x", "p", {"m": kilograms, "a": metres}, q=51 * metres)
    ideal, units = nonlinear_reference(network), np.array([metres, metres * kilograms])
    assert ideal.motion.centre / units == pytest.approx([50, 0], abs=1e-7)
    assert ideal.scaling.range / units == pytest.approx([1, 1.5**0.5], rel=1e-3)
    times = np.linspace(0, 20 * np.pi, 50)
    expected = newtons(FORCES["duffing"], [1, 0], times) + np.array([50, 0])
    assert ideal.motion(times) / units == pytest.approx(expected, abs=1e-7)


def henon_heiles(**keys):
    return hamvlsi.formula(**example("henon_heiles").definition.keys, **keys)


def test_chaos_has_an_exponent_a_section_and_a_horizon(tmp_path):
    """Benettin, Galgani and Strelcyn found about 0.13 at an energy of 1/6."""
    network = henon_heiles(q=[0, -0.1], p=[0.56, 0], duration=150)
    found = hamvlsi.analyze(network, tmp_path).to_json()
    chaos, section = found["chaos"], found["poincare"]
    assert chaos["chaotic"] and 0.06 < chaos["lyapunov_exponent"] < 0.2
    assert (
        chaos["horizon"] == pytest.approx(20 * np.pi) == nonlinear_reference(network).judged_until
    )
    assert (tmp_path / section["picture"]).read_bytes().startswith(b"\x89PNG")

    def rates(_, state):
        return np.r_[state[2:], FORCES["henon_heiles"](state[:2])]

    events = solve_ivp(rates, (0, 30), network.start, "DOP853", events=lambda _, x: x[0], rtol=1e-9)
    expected = events.y_events[0][events.y_events[0][:, 2] > 0][:, [1, 3]]
    assert np.array(section["points"][: len(expected)]) == pytest.approx(expected, abs=2e-3)


def test_the_shear_of_a_regular_orbit_is_not_chaos():
    toda = "(u^2 + v^2)/2 + exp(x - y) + exp(y) + exp(-x)"  # integrable
    ideal = nonlinear_reference(
        hamvlsi.formula(toda, ["x", "y"], ["u", "v"], q=[2, 0], duration=60)
    )
    assert ideal.judged_until == 60


@pytest.mark.parametrize(
    ("H", "start", "reason"),
    [
        ("p^2/2 - cos(x)", {"p": 2.5}, "over the top"),
        ("p^2/2 + (1 - exp(-x))^2", {"p": 2}, "one way"),
        ("p^2/2 + x^2/2 - x^3/3", {"q": 1.1}, "escapes"),
        ("p^2/2 + x^4", {"q": 1}, None),
        ("p^2/2 - x^2/2 + x^4/4", {"q": 2}, None),
        ("p^2/2 - cos(x)", {"q": 100.0}, None),
        ("p^2/2 - cos(x)", {"q": 0}, None),
    ],
)
def test_analyze_says_whether_an_orbit_is_bounded(H, start, reason):
    found = hamvlsi.analyze(hamvlsi.formula(H, "x", "p", **start))
    assert found.bounded == (reason is None) and len(found.equilibria) < 40
    assert reason is None or reason in found.unbounded_because


def test_a_free_chain_drifts_only_with_momentum():
    for momentum, bounded in ((0, True), (0.3, False)):
        H = "u^2/2 + v^2/6 + (x - y)^2/2 + (x - y)^4"
        orbit = orbit_of(hamvlsi.formula(H, ["x", "y"], ["u", "v"], q=[1, 0], p=[momentum, 0]))
        assert (orbit.escape is None) == (orbit.centre is not None) == bounded
