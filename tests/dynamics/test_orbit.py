"""Ideal runs of the non-linear models."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from references import GRADIENT_LIKE, NEITHER, TRIANGLE, drawn, howse, integrate
from samples import example
from scipy.integrate import quad
from scipy.optimize import brentq

import hamvlsi
from hamvlsi.dynamics.fragility import fragility
from hamvlsi.dynamics.orbit import orbit_of

FLIP_FLOP = [[0, 2], [2, 0]]


@pytest.mark.parametrize("model", GRADIENT_LIKE | NEITHER)
def test_the_run_is_the_papers_and_its_potential_never_rises(model):
    network, rates, start = drawn(model, 1)
    orbit = orbit_of(replace(network, start=start))
    times = np.linspace(0, 1.1 * orbit.duration, 400)
    assert orbit(times) == pytest.approx(integrate(rates, orbit.start, times), abs=1e-7)
    if energy := network.system.energy:
        assert np.diff(energy.value(orbit(times))).max() < 1e-12
        assert rates(orbit.rest) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(("name", "S", "sign"), [("restoring", 1, 1), ("opposing", 2, -1)])
@pytest.mark.parametrize("amplitude", [0.2, 0.8])
def test_the_period_with_self_terms_is_the_integral_round_its_level_curve(name, S, sign, amplitude):
    def integral(x):
        return quad(np.arctanh, 0, x)[0]

    def slowness(angle):
        q = amplitude * np.sin(angle)
        left = S * (amplitude**2 - q**2) / 2 + sign * (integral(amplitude) - integral(q))
        p = brentq(lambda p: p**2 / 2 + integral(p) - left, 0, 0.999, xtol=1e-15)
        return amplitude * np.cos(angle) / (p + np.arctanh(p))

    run = hamvlsi.simulate(hamvlsi.hamiltonian(S, -1, self_terms=name, q=amplitude))
    assert run.orbit.period == pytest.approx(4 * quad(slowness, 0, np.pi / 2)[0], rel=1e-6)
    assert run.times[-1] == pytest.approx(20 * np.pi / np.sqrt(2 * (S + sign)))
    assert np.ptp(run.energy) < 1e-7 * run.energy[0]
    assert np.tanh(run.groups["u"]) == pytest.approx(run.groups["q"])


def test_lynx_and_hare_close_on_themselves_for_five_periods():
    run = hamvlsi.simulate(example("lynx_hare"))

    def rates(s):
        return np.array([(0.55 - 0.028 * s[1]) * s[0], (0.024 * s[0] - 0.8) * s[1]])

    assert run.states == pytest.approx(integrate(rates, [30, 4], run.times), rel=1e-7)
    assert run.times[-1] == pytest.approx(5 * run.orbit.period, rel=1e-3)
    assert np.exp(run.orbit(run.orbit.period * np.arange(6))) == pytest.approx(
        np.tile([30, 4], (6, 1))
    )
    assert np.exp(run.orbit.centre) == pytest.approx([0.8 / 0.024, 0.55 / 0.028])


@pytest.mark.parametrize("mu", [1e-9, 1, 1e9])
def test_a_settling_window_ends_at_one_percent_in_any_unit(mu):
    orbit = orbit_of(hamvlsi.hopfield(0, I=2, mu=mu, u=[1, 5]))
    assert orbit.duration == orbit.settled_at == pytest.approx(mu * np.log(100), rel=1e-3)
    assert orbit.rest == pytest.approx(2) and orbit.fastest_rate == pytest.approx(1 / mu)
    short = orbit_of(hamvlsi.hopfield(0, I=2, mu=mu, u=1, duration=mu))
    assert short.duration == mu < short.settled_at and short.rest == pytest.approx(2)


@pytest.mark.parametrize(
    ("asymmetric", "x", "c"),
    [(False, [10, 8, 7.5, 7.5, 5], [2.5]), (True, [8.25, 6.25, 4.875, 4.875, 3.25], [2.5, 0.75])],
)
def test_howses_example_settles_on_its_reference_values(asymmetric, x, c):
    for signs in product([1, -1], repeat=3):
        run = hamvlsi.simulate(howse(asymmetric, x=np.r_[2, 2, 3 * np.array(signs)]))
        assert run.orbit.rest[:5] == pytest.approx(np.r_[1, 1, signs] * x)
        assert np.abs(run.orbit.rest[5:]) == pytest.approx(c * 6)
        assert np.diff(run.energy).max() < 0


def test_complementary_weights_come_together_only_under_symmetric_rules():
    """The time plots of Howse's figures 2 and 3."""
    start = {"x": [2, 2, 3, 2, 3], "c": [[1, 0]]}
    same = hamvlsi.simulate(howse(**start))
    gap = same.groups["c"][:, 0] - same.groups["c"][:, 1]
    assert gap == pytest.approx(np.exp(-2 * same.times), abs=1e-8)
    assert orbit_of(howse(True, **start)).rest[5:7] == pytest.approx([2.5, 0.75])


def test_anti_hebbian_learning_cycles_without_its_minus_sign():
    keys = TRIANGLE, 1, 10, [-0.7, 0.7, 0.6], 2, -5, 3
    cycle = orbit_of(hamvlsi.hebbian(*keys, x=[0.1, 0.2, 0.3]))
    assert cycle.rest is None and cycle.duration == pytest.approx(10 * cycle.period)
    late = cycle(cycle.duration - cycle.period * np.arange(3))
    assert late[0] == pytest.approx(late[1], abs=0.02) and np.ptp(cycle(cycle.steps)[-200:]) > 1
    assert orbit_of(hamvlsi.anti_hebbian(*keys, x=[0.1, 0.2, 0.3])).rest is not None


def test_memories_recall_from_corrupted_cues_and_in_both_directions():
    memory, pairs = example("hopfield"), example("bam")
    for (index, pattern), wrong in product(enumerate(memory.patterns), range(8)):
        cue = 0.5 * pattern * np.where(np.arange(8) == wrong, -1, 1)
        assert hamvlsi.simulate(replace(memory, start=cue)).recalled == (index, 1)
    for (index, pair), layer in product(enumerate(pairs.patterns), (1, 0)):
        cue = 0.5 * pair * np.repeat([layer, 1 - layer], [6, 4])
        assert hamvlsi.simulate(replace(pairs, start=cue)).recalled == (index, 1)
    assert hamvlsi.simulate(replace(memory, start=-memory.start)).recalled == (0, -1)
    assert hamvlsi.simulate(replace(memory, start=0 * memory.start)).recalled is None


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (hamvlsi.hamiltonian(1, -1, self_terms="opposing", q=0.2), r"q\[0\] reaches 1"),
        (hamvlsi.hebbian(TRIANGLE, gamma=0, x=1), "runs away.*gamma is 0"),
        (hamvlsi.shunting(TRIANGLE, I=-3, x=0), r"runs away: x\["),
    ],
)
def test_runaway_motion_is_refused_and_described(network, words):
    with pytest.raises(hamvlsi.InputError, match=words):
        hamvlsi.simulate(network)
    assert hamvlsi.analyze(network).bounded is False


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(hamvlsi.InputError, match="at most 1,000"):
        orbit_of(hamvlsi.lotka_volterra(1, 1, 1, 1, x=2, y=1, duration=1e9))
    with pytest.raises(hamvlsi.InputError, match="3,001 states"):
        hamvlsi.analyze(hamvlsi.hopfield(np.ones(3001)))


def test_a_start_is_fragile_only_near_an_edge():
    """The edge is u[0] + u[1] = 0, and the states reach 1.9."""
    assert fragility(hamvlsi.hopfield(FLIP_FLOP, u=[0.3, -0.2]), 0.01) is None
    assert "near the edge" in fragility(hamvlsi.hopfield(FLIP_FLOP, u=[0.3, -0.29]), 0.01)
    assert fragility(hamvlsi.hopfield(FLIP_FLOP, u=[0.3, -0.29]), 0.001) is None
    assert "on the edge" in fragility(hamvlsi.hopfield(FLIP_FLOP, u=[0.3, -0.3]), 1e-9)
    stiff = hamvlsi.hebbian(TRIANGLE, 1, 1000, [1, 0.5, -0.2], 0.01, 0.02, x=0)
    assert fragility(stiff, 0.01) is None
    # The saddle is at q = 0.9575.
    assert "runs away" in fragility(hamvlsi.hamiltonian(2, -1, self_terms="opposing", q=0.95), 0.01)
    assert fragility(example("opposing"), 0.01) is None


def test_populations_a_hair_from_a_centre_of_one_are_followed():
    orbit = orbit_of(hamvlsi.lotka_volterra(1, 1, 1, 1, x=1 + 1e-12, y=1))
    assert orbit.duration == pytest.approx(20 * np.pi) and len(orbit.steps) < 10_000
