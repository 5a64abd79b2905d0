"""Lotka-Volterra with any number of species."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hamvlsi
from hamvlsi import InputError
from hamvlsi.dynamics.nonlinear_reference import nonlinear_references

TWO_PREDATORS = [[0, -1, -1], [1, 0, 0], [0.5, 0, 0]]


def follows_scipy(network, growth, interaction, start, season=0):
    run = hamvlsi.simulate(network, samples=40)

    def rates(t, logs):
        return growth + season * np.sin(t) + interaction @ np.exp(logs)

    tight = {"rtol": 1e-12, "atol": 1e-12}
    logs = solve_ivp(rates, run.times[[0, -1]], np.log(start), "DOP853", run.times, **tight).y.T
    assert run.observed["x"] == pytest.approx(np.exp(logs), rel=1e-8)
    return run


@pytest.mark.parametrize(("species", "coexist"), [(2, 1), (3, 1), (4, 1), (5, 1), (3, 0), (5, 0)])
def test_a_random_conservative_web_is_a_canonical_system(species, coexist):
    rng = np.random.default_rng(species)
    upper, (weights, balance, start) = (
        rng.normal(size=(species,) * 2),
        rng.uniform(1, 2, (3, species)),
    )
    interaction = (upper - upper.T) * weights
    growth = -interaction @ balance + (0 if coexist else rng.normal(size=species) / 10)
    network = hamvlsi.lotka_volterra(growth=growth, interaction=interaction, x=start, duration=5)
    run = follows_scipy(network, growth, interaction, start)
    assert network.system.pairs == species // 2 + (not coexist)
    assert np.ptp(run.energy) < 1e-10 and network.system.general


def test_the_weaker_of_two_predators_dies_out():
    keys = {"growth": [1, -1, -0.7], "interaction": TWO_PREDATORS}
    network = hamvlsi.lotka_volterra(**keys, x=[1.5, 0.5, 0.5], duration=40)
    run = follows_scipy(network, *map(np.array, keys.values()), [1.5, 0.5, 0.5])
    assert run.observed["x"][-1, 2] < 1e-3 and "die out" in run.notes[-1]
    (ideal,) = nonlinear_references(network)
    assert ideal.motion.escape and ideal.scaling.range.max() < 6


def test_analyze_gives_the_populations_at_the_equilibrium():
    network = hamvlsi.lotka_volterra(growth=[1, -2], interaction=[[0, -0.5], [4, 0]])
    found = hamvlsi.analyze(network).to_json()
    assert found["equilibria"][0]["state"]["x"] == pytest.approx([0.5, 2])
    assert found["frequencies"] == pytest.approx([2**0.5])


def test_a_season_drives_the_growth_from_the_equilibrium():
    growth, interaction = np.array([1, -2]), np.array([[0, -0.5], [4, 0]])
    season = {"signal": "sin(t)", "growth": [0.2, 0]}
    network = hamvlsi.lotka_volterra(
        growth=growth, interaction=interaction, drive=season, duration=6
    )
    follows_scipy(network, growth, interaction, [0.5, 2], np.array([0.2, 0]))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"interaction": [[-1, -1, 0], [1, 0, -1], [0, 1, 0]]}, "limits or feeds itself"),
        ({"interaction": [[0, -1, 0], [-1, 0, -1], [0, 1, 0]]}, "gain as the other loses"),
        ({"interaction": [[0, -1, 2], [1, 0, -1], [-1, 1, 0]]}, "round some loop"),
        ({"a": 1}, "needs either"),
        ({"x": [1, 0, 1]}, "above zero"),
        ({"x": [[1, 1, 1], [1, 1, 2]]}, "constant of the motion"),
        ({"drive": {"signal": "t", "growth": [0, 1, 0]}}, "constant of the motion"),
    ],
)
def test_what_has_no_hamiltonian_or_no_one_chip_is_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.lotka_volterra(**{"growth": [1, -1, -0.5], "interaction": TWO_PREDATORS} | keys)
