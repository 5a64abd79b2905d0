"""An error is a share of the motion, however small that is. Only rest is judged on the range."""

import json
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from test_faults import check

import hamvlsi
from hamvlsi.dynamics.linear_reference import linear_reference
from hamvlsi.dynamics.nonlinear_reference import nonlinear_reference
from hamvlsi.models import Chip


def ranged(network, **ranges):
    return replace(network, chip=Chip(range=ranges))


FAR = hamvlsi.mechanical(4, force=8e11, q=2e11 + 1, duration=2)
WIDE = ranged(hamvlsi.mechanical(1, q=1e-60, duration=2), q=1e10)
TOO_SMALL = {
    "beside its equilibrium": FAR,
    "beside its range": WIDE,
    "beside its equilibrium, in sigmoid cells": sigmoid.stated(FAR),
    "beside its range, in sigmoid cells": sigmoid.stated(WIDE),
    "a memory": ranged(hamvlsi.hopfield(0.4, u=3e-8), u=2),
    "populations": sigmoid.lotka_volterra(1, 1, 3, 1, x=3 + 1e-10, y=1, duration=2),
}


@pytest.mark.parametrize("network", TOO_SMALL.values(), ids=TOO_SMALL)
def test_a_motion_that_the_circuit_cannot_follow_fails_and_says_so(network):
    result = hamvlsi.verify(network)
    trajectory = check(result.verdict, "trajectory_error")
    assert not result.passed and trajectory.value > 0.5
    assert "too small to follow" in trajectory.detail
    json.dumps(result.to_json(), allow_nan=False)


@pytest.mark.parametrize("amplitude", [1e-3, 1e-7, 1e-11])
def test_the_size_of_a_small_oscillation_is_its_own_rms(amplitude):
    times = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    linear = linear_reference(hamvlsi.mechanical(1, force=1, q=1 + amplitude))
    cycle = nonlinear_reference(hamvlsi.lotka_volterra(1, 1, 3, 1, x=3 + amplitude, y=1))
    motion = 1 + amplitude * np.c_[np.cos(times), np.sin(times)]
    for ideal in (linear, cycle):
        assert ideal.sizes(motion) == pytest.approx(amplitude / np.sqrt(2), rel=1e-3, abs=0)


def test_a_start_that_is_an_equilibrium_but_for_round_off_is_at_rest():
    random = np.random.default_rng(5)
    for pairs in (1, 3, 12, 40):
        root, force = random.normal(size=(pairs, pairs)), random.normal(size=pairs)
        stiffness = root @ root.T + np.eye(pairs)
        rest = np.linalg.solve(stiffness, force)
        assert linear_reference(hamvlsi.mechanical(stiffness, force=force, q=rest)).still
        assert not linear_reference(
            hamvlsi.mechanical(stiffness, force=force, q=rest + 1e-11)
        ).still


def test_a_weight_that_never_learns_is_judged_against_its_range():
    network = ranged(hamvlsi.hebbian([[0, 1]], 1, 5, [2, 0], 2, 3, 2, x=[1, 0]), c=1.25)
    course = nonlinear_reference(network)
    assert course.sizes(course.motion(course.motion.steps))[-1] == pytest.approx(1.25)


def test_populations_at_rest_pass_and_the_verdict_says_that_no_motion_was_checked():
    verdict = hamvlsi.verify(
        sigmoid.lotka_volterra(1, 3, 7, 0.3, x=7 / 0.3, y=1 / 3, duration=2)
    ).verdict
    assert verdict.passed
    assert any("the motion itself" in each for each in verdict.not_checked)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (hamvlsi.mechanical(2, q=3e-200), "range of q is 3e-200"),
        (ranged(hamvlsi.mechanical(2, q=1), q=1e200), r"range of q is 1e\+200"),
        (ranged(hamvlsi.hopfield(0.4, u=1), u=1e200), r"range of u is 1e\+200"),
        (ranged(hamvlsi.mechanical(2, q=1e-200), q=1), "too small to follow"),
        (hamvlsi.hamiltonian(1, -1, self_terms="restoring", q=1e-200), "too small to follow"),
    ],
)
def test_sizes_that_no_float_could_judge_are_refused(network, cause):
    with pytest.raises(hamvlsi.InputError, match=cause):
        hamvlsi.netlist(network)
