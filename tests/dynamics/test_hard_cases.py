"""Damped, driven and steep networks at the edge of what the front end must get right."""

import json

import numpy as np
import pytest
from scipy.signal import StateSpace

import hamvlsi
from hamvlsi import InputError

PENDULUM = "p^2/2 - cos(x)"


def one_pair(H, **keys):
    return hamvlsi.formula(H, "x", "p", **keys)


@pytest.mark.parametrize(
    ("H", "keys", "bounded"),
    [
        (f"{PENDULUM} - 2*x", {"damping": 0.3, "q": 0}, False),  # the torque outweighs gravity
        (f"{PENDULUM} - 2*x", {"damping": 10, "q": 0}, False),
        (f"{PENDULUM} - x*cos(t)/9", {"p": 3}, False),
        (PENDULUM, {"damping": 0.3, "p": 5}, True),  # it goes over the top, and is then caught
        ("p^2/2 + x^4", {"damping": 5, "q": 1}, True),
        (f"{PENDULUM} - x*t/99", {}, True),  # it only follows a slow signal
    ],
)
def test_a_forced_formula_is_bounded_only_if_a_well_holds_it(H, keys, bounded):
    assert hamvlsi.analyze(one_pair(H, duration=10, **keys)).bounded is bounded


def test_damping_that_feeds_a_non_linear_motion_is_refused():
    with pytest.raises(InputError, match="feeds energy"):
        one_pair("p^2/2 + x^4", damping=-0.1)


def test_a_steep_wall_has_one_well_and_a_start_inside_it_is_refused():
    wall = "p^2/2 + exp(1000*x) + x^2"
    found = hamvlsi.analyze(one_pair(wall, q=-1, duration=3)).equilibria
    ((x, _),) = found.states
    assert 1000 * np.exp(1000 * x) == pytest.approx(-2 * x)
    with pytest.raises(InputError, match="derivative of H is over"):
        hamvlsi.simulate(one_pair(wall, q=1))


def test_a_very_slow_mode_keeps_its_poles_beside_a_damped_free_body():
    network = hamvlsi.mechanical([1e-8, 1e6, 0], damping=[1e-6, 1, 10])
    assert hamvlsi.analyze(network).damped.natural_frequencies == pytest.approx([0, 1e-4, 1e3])


def test_a_narrow_pulse_gives_its_impulse():
    drive = {"signal": "1000*step(0.0005 - abs(t - 5.0007))", "force": 1}
    run = hamvlsi.simulate(hamvlsi.mechanical(1, drive=drive, duration=60))
    assert run.states[-1] == pytest.approx([np.sin(54.9993), np.cos(54.9993)], rel=1e-6)


def test_a_drive_on_an_operator_is_counted_in_the_json():
    found = hamvlsi.analyze(one_pair("p^2/2 + (1 + cos(2*t)/9)*x^2/2", q=1))
    assert json.loads(json.dumps(found.to_json()))["synapses"] == 3


def test_a_plant_takes_several_starts():
    plant = StateSpace([[0, 1], [-4, -0.4]], [[0], [1]], [1, 0], 0)
    network = hamvlsi.state_space(plant, initial=[{"q": 1}, {"p": 2}])
    assert np.array_equal(network.starts, [[1, 0], [0, 2]])


def test_a_column_for_a_start_hides_no_other_fault():
    with pytest.raises(InputError, match="name is 3"):
        hamvlsi.mechanical([1, 2], q=[[1], [2]], name=3)


@pytest.mark.parametrize(
    "model",
    [hamvlsi.mechanical, hamvlsi.schrodinger, lambda S, **x: hamvlsi.hamiltonian(S, -1, **x)],
)
def test_a_bare_record_is_no_drive(model):
    with pytest.raises(InputError, match="must be a table"):
        model(1, drive=np.ones((3, 2)))


def test_a_wide_swing_in_a_lopsided_well_goes_round_its_bottom():
    morse = "p^2/2 + (1 - exp(-x))^2"  # which holds any energy below 1
    held = hamvlsi.analyze(one_pair(morse, q=-0.68))
    assert held.bounded
    assert held.frequencies == pytest.approx([np.sqrt(2)])
    assert not hamvlsi.analyze(one_pair(morse, q=-0.75)).bounded
