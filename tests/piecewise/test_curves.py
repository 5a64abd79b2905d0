"""From a formula to straight segments and the runs that calibrate them, without ngspice."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hamvlsi
from hamvlsi.cells.linear.resistors import port_siemens
from hamvlsi.cells.piecewise.breakpoints import fit_segments
from hamvlsi.cells.piecewise.flow import Flow, Summand, TransferCurve
from hamvlsi.cells.piecewise.kernel import Rates, integrate
from hamvlsi.cells.piecewise.plan import MotionPlan
from hamvlsi.cells.piecewise.rectifier import Rectifier
from hamvlsi.cells.piecewise.runs import Runs, by_weight
from hamvlsi.dynamics.nonlinear_reference import nonlinear_reference

NAMES = ["x", "y", "px", "py"]


def flow_of(H, centre=0.0, units=1.0):
    system = hamvlsi.formula(H, NAMES[:2], NAMES[2:]).system
    return system, Flow.of(system, np.zeros(4) + centre, np.ones(4) * units, 1, np.zeros(0))


@pytest.mark.parametrize("seed", range(4))
def test_the_curves_add_up_to_any_polynomial_flow(seed):
    random = np.random.default_rng(seed)
    monomials = [x for k in (2, 3, 4) for x in combinations_with_replacement(NAMES, k)]
    chosen = random.choice(len(monomials), 3 + 6 * seed, replace=False)
    H = " + ".join(f"{random.normal():.3f}*{'*'.join(monomials[k])}" for k in chosen)
    centre, units = random.normal(size=4), 10 ** random.uniform(-1, 1, 4)
    system, flow = flow_of(f"{H} + sin(x - 2*py) + exp(y/4) + (x - y)**4", centre, units)
    volts = random.uniform(-0.7, 0.7, (20, 4))
    wanted = system.rates(centre + units * volts) / units
    assert flow.rates(volts) == pytest.approx(wanted, abs=1e-6 * np.abs(wanted).max())


@pytest.mark.parametrize("seed", range(4))
def test_the_curves_add_up_to_signals_on_any_hermitian_operators(seed):
    random = np.random.default_rng(seed)
    H, *operators = (x + x.conj().T for x in random.normal(size=(3, 2, 2, 2)) @ [1, 1j])
    drives = [{"signal": "sin(t)", "operator": each} for each in operators]
    system = hamvlsi.schrodinger(H, q=[1, 0], drive=drives).system
    centre, units = random.normal(size=4), 10 ** random.uniform(-1, 1, 4)
    flow = Flow.of(system, centre, units, 1, signal_volts := np.array([0.5, 20]))
    volts, signals = random.normal(size=4), random.normal(size=2)
    q, p = np.split(centre + units * volts, 2)
    rates = -1j * (H + np.tensordot(signals, operators, 1)) @ (q + 1j * p)
    wanted = np.r_[rates.real, rates.imag] / units
    assert flow.rates(volts, signals * signal_volts) == pytest.approx(wanted, rel=1e-5)


def test_an_expanded_power_is_found_again():
    _, flow = flow_of("px**2/2 + py**2/2 + x**4 - 4*x**3*y + 6*x**2*y**2 - 4*x*y**3 + y**4")
    (curve,) = flow.curves
    assert curve.direction == pytest.approx([0.5, -0.5, 0, 0])


@pytest.mark.parametrize("tolerance", [1e-3, 2e-4])
def test_a_parabola_gets_the_even_segments_that_its_tolerance_asks_for(tolerance):
    """The best line on a width h misses z^2 by an RMS of h^2 / sqrt(180)."""
    curve = TransferCurve(np.ones(1), np.ones(1), (Summand("square", 1, 1, 0),))
    found, volts = fit_segments(curve, -0.7, 0.7, tolerance), np.linspace(-0.7, 0.7, 999)
    width = np.sqrt(tolerance * np.sqrt(180))
    assert np.diff(found.breakpoints) == pytest.approx(width, rel=0.01)
    assert np.abs(found.breakpoints).min() == pytest.approx(width / 2, rel=0.02)
    fitted = np.abs(volts[:, None] - found.breakpoints) @ found.weights
    misses = found.constant + found.slope * volts + fitted - volts**2
    assert np.sqrt(np.mean(misses**2)) < 1.3 * tolerance


def test_the_curve_of_a_slow_state_is_fitted_to_a_percent_of_that_state_s_own_rate():
    H = "(px**2 + x**2)/2 + x**4/10 + (py**2 + y**2)/20 + y**3/600"
    network = hamvlsi.formula(H, NAMES[:2], NAMES[2:], q=[1, 1])
    plan = MotionPlan.of(nonlinear_reference(network), None)
    rates = plan.flow.rates(plan.visited).std(axis=0)
    for curve, fit, span in zip(plan.flow.curves, plan.segments(), plan.spans, strict=True):
        volts = np.linspace(*span, 999)
        fitted = np.abs(volts[:, None] - fit.breakpoints) @ fit.weights
        misses = fit.constant + fit.slope * volts + fitted - curve.value(volts)
        assert (misses.std() * np.abs(curve.outputs) < 0.01 * rates).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_rectifiers_resistors_give_its_slopes_and_its_breakpoint(seed):
    random = np.random.default_rng(seed)
    fractions = random.dirichlet(np.ones(1 + seed % 3))
    siemens, breakpoint = 10 ** random.uniform(-8, -5.5, 1 + seed % 2), random.uniform(-0.6, 0.6)
    rectifier, inputs = Rectifier.of(fractions, breakpoint, siemens), range(len(fractions))
    stems = [*(f"in{k}" for k in inputs), *(f"sum{k}" for k in range(len(siemens)))]
    ports = ["vdd", "vss", *(f"{stem}_{side}" for stem in stems for side in "pm")]
    switches = [(net.replace("sum", "end"), net) for net in ports if "sum" in net]
    ends = [each.ends for each in rectifier.branches] + switches
    ohms = [each.ohms for each in rectifier.branches] + [1e3] * len(switches)
    volts = random.uniform(-0.7, 0.7, len(fractions))
    pins = np.r_[1.8, 0, 0.7 + np.kron(np.pad(volts, (0, len(siemens))), [0.5, -0.5])]
    amps = -(port_siemens(ends, np.array(ohms), ports) @ pins)[-2 * len(siemens) :]
    wanted = siemens * (fractions @ volts - breakpoint)
    assert (amps[::2] - amps[1::2]) / siemens == pytest.approx(wanted / siemens, abs=2e-3)


def test_the_kernel_follows_a_spring_that_stiffens_at_a_breakpoint():
    one, place = np.ones((1, 1)), np.zeros((1, 1), np.int64)
    weights, none = np.array([[0.0, 1], [-1, 0]]), np.zeros(1)
    chip = Rates(
        *(weights, 0 * weights, np.zeros(2)),
        *(one, 0 * one, none - 0.2, none, none, place, place + 1, -3 * one, 0 * one),
    )
    found, _ = integrate(chip, np.array([[0.6], [0.0]]), np.zeros((10, 2, 1)), 20.0, 100)
    wanted = solve_ivp(
        lambda _, x: [x[1], -x[0] - 3 * max(x[0] - 0.2, 0)],
        (0, 20),
        [0.6, 0],
        t_eval=np.arange(2, 21, 2),
        rtol=1e-10,
        atol=1e-12,
    )
    assert found[..., 0] == pytest.approx(wanted.y.T, abs=1e-3)


def test_the_runs_responses_are_the_slopes_of_scipys_ends():
    _, flow = flow_of("(px**2 + py**2 + x**2 + y**2)/2 + x**2*y - y**3/3")
    start = np.array([0, 0.1, 0.4, 0])
    runs = Runs(flow, start[None], (100,), np.zeros((1, 0)))

    def end(change):
        def rates(_, x):
            return flow.rates(x) + change.reshape(4, 5) @ np.r_[x, 1]

        return solve_ivp(rates, (0, 10), start, "DOP853", rtol=1e-11, atol=1e-12).y[:, -1]

    assert runs.ends[0, 0] == pytest.approx(end(np.zeros(20)), abs=1e-4)
    slopes = runs.responses(lambda states, _: by_weight(states))[0, 0]
    for k in (1, 9, 12, 19):
        nudge = 1e-6 * np.eye(20)[k]
        assert slopes[:, k] == pytest.approx((end(nudge) - end(-nudge)) / 2e-6, abs=0.01)
