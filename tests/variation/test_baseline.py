"""The computer that a chip is compared with solves the same equations, no better than needed."""

from pathlib import Path

import numpy as np
import pytest
import sigmoid
from scipy.integrate import solve_ivp

import hamvlsi
from hamvlsi.dynamics.compiled import FUNCTION_CODES, solver
from hamvlsi.models.system import FUNCTIONS
from hamvlsi.variation.baseline import baseline
from hamvlsi.variation.judge import judge_of

EXAMPLES = sorted((Path(hamvlsi.__file__).parent / "examples").glob("*.toml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_compiled_solver_follows_scipy_on_every_model(path):
    system = hamvlsi.load(path).system
    start = np.random.default_rng(0).uniform(-0.2, 0.2, system.size)
    duration = min(1, 2 / np.abs(np.linalg.eigvals(system.jacobian(start))).max())
    rates = lambda time, state: system.rates(state, time)  # noqa: E731
    wanted = solve_ivp(rates, (0, duration), start, rtol=1e-9, atol=1e-12).y[:, -1]
    assert solver(system, start, duration, 400)()[-1] == pytest.approx(wanted, rel=1e-5, abs=1e-7)
    assert {*FUNCTION_CODES, "identity"} == FUNCTIONS.keys()


def test_the_steps_grow_as_the_fourth_root_of_the_accuracy():
    circuit = hamvlsi.netlist(sigmoid.mechanical(8, mass=2, q=0.1, duration=30))
    judge = judge_of(circuit.ideal, circuit.design)
    rough, fine = (baseline(circuit.ideal, judge, allowed) for allowed in (1e-2, 1e-4))
    assert 2e-3 < rough.error <= 1e-2 and 2e-5 < fine.error <= 1e-4
    assert 2 < fine.steps / rough.steps < 4
    assert 0 < rough.seconds < 1e-3
    assert baseline(circuit.ideal, judge, np.inf) is None
