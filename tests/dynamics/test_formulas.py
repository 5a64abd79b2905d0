"""The motion of Hamiltonians that are given as formulas."""

import numpy as np
import pytest
from samples import example
from scipy.integrate import solve_ivp
from scipy.special import ellipk

import hamvlsi
from hamvlsi.dynamics.nonlinear_reference import nonlinear_reference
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
