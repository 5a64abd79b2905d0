"""Damped and driven motion, against SciPy's integration of the equations as the manual has them."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from samples import ROOT, definite, example
from scipy import signal
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import hamvlsi
from hamvlsi import InputError
from hamvlsi.cli import main
from hamvlsi.dynamics.damped import frequency_response
from hamvlsi.dynamics.linear_reference import linear_references
from hamvlsi.dynamics.nonlinear_reference import nonlinear_references
from hamvlsi.dynamics.scaling import DRIVE

RECORD = np.array([[0.2, 0.5], [0.9, -1], [1.0, 0.8], [2.3, 0.1], [3.1, -0.4]])
EL_CENTRO = ROOT.parent / "shared/data/records/el_centro_1940_ns.csv"
FREE = [[1, -1], [-1, 1]]
K, M, C = np.array([[3.0, -1], [-1, 2]]), np.array([1.0, 2]), np.array([[0.3, -0.1], [-0.1, 0.1]])
SIGMA_Y = np.array([[0, -1j], [1j, 0]])
HERMITIAN = np.array([[1, 0.5 - 0.2j], [0.5 + 0.2j, -1]])


def record(t):
    return np.interp(t, *RECORD.T, left=0, right=0)


def integrated(rates, start, times, kinks=RECORD[:, 0]):
    """Each piece between two kinks is integrated alone."""
    edges, found = np.unique(np.r_[0, kinks, times[-1]].clip(0, times[-1])), []
    for begin, end in itertools.pairwise(edges):

        def inside(t, state, begin=begin, end=end):
            return rates(np.clip(t, begin + 1e-14, end - 1e-14), state)

        run = solve_ivp(inside, (begin, end), start, "DOP853", None, True, rtol=1e-12, atol=1e-13)
        found += [run.sol(t) for t in times[len(found) :] if t <= end]
        start = run.y[:, -1]
    return np.array(found)


def schrodinger_rates(t, x):
    change = -1j * (HERMITIAN + record(t) * SIGMA_Y) @ (x[:2] + 1j * x[2:])
    return np.r_[change.real, change.imag]


def shunting_rates(t, x):
    d = np.tanh(x[:2])
    return np.r_[-x[:2] + (2 - x[:2]) * (record(t) * np.r_[1, 2] + x[2] * d[::-1]), d.prod() - x[2]]


def drive(**where):
    return {"drive": {"signal": RECORD, **where}, "duration": 4}


CASES = {
    "mechanical": (
        lambda: hamvlsi.mechanical(K, M, [0, 1], C, q=[0.1, 0], **drive(ground=1, scale=3)),
        lambda t, x: np.r_[x[2:] / M, [0, 1] - K @ x[:2] - C @ (x[2:] / M) - 3 * M * record(t)],
    ),
    "hamiltonian": (
        lambda: hamvlsi.hamiltonian(K, -1, **drive(I=[1, 0], J=[0, 2])),
        lambda t, x: np.r_[x[2:], -K @ x[:2]] + record(t) * np.r_[1, 0, 0, 2],
    ),
    "self terms": (
        lambda: hamvlsi.hamiltonian(1, -1, self_terms="restoring", **drive(J=1)),
        lambda t, x: [x[1] + np.arctanh(x[1]), record(t) - x[0] - np.arctanh(x[0])],
    ),
    "schrodinger": (
        lambda: hamvlsi.schrodinger(HERMITIAN, q=[1, 0], **drive(operator=SIGMA_Y)),
        schrodinger_rates,
    ),
    "formula": (
        lambda: hamvlsi.formula(
            "p^2/2 - cos(x) + x*x*cos(3*t)/2 + p*step(t - 1)", "x", "p", None, 0.2, **drive(force=2)
        ),
        lambda t, x: [
            v := x[1] + (t > 1),
            2 * record(t) - np.sin(x[0]) - x[0] * np.cos(3 * t) - 0.2 * v,
        ],
    ),
    "mathieu": (
        lambda: hamvlsi.formula("p^2/2 + (1 + abs(t - 1)/2)*x^2/2", "x", "p", q=1, duration=4),
        lambda t, x: [x[1], -(1 + abs(t - 1) / 2) * x[0]],
    ),
    "lotka-volterra": (
        lambda: hamvlsi.lotka_volterra(1, 2, 3, 4, **drive(a=1, c=0.5)),
        lambda t, x: x * [1 + record(t) - 2 * x[1], 4 * x[0] - 3 - record(t) / 2],
    ),
    "hopfield": (
        lambda: hamvlsi.hopfield(K, mu=M, **drive(I=[1, -1])),
        lambda t, u: (K @ np.tanh(u) - u + record(t) * np.r_[1, -1]) / M,
    ),
    "bam": (
        lambda: hamvlsi.bam([[2]], mu_y=3, **drive(I=1, J=2)),
        lambda t, u: (2 * np.tanh(u[::-1]) - u + record(t) * np.r_[1, 2]) / [1, 3],
    ),
    "shunting": (lambda: hamvlsi.shunting([[0, 1]], B=2, **drive(I=[1, 2])), shunting_rates),
}


@pytest.mark.parametrize("name", CASES)
def test_every_driven_model_follows_scipy_and_balances_its_energy(name):
    build, rates = CASES[name]
    run = hamvlsi.simulate(network := build(), samples=41)
    assert run.states == pytest.approx(integrated(rates, run.states[0], run.times), abs=2e-8)
    (ideal,) = (linear_references if network.system.linear else nonlinear_references)(network)
    assert ideal.driven and ideal.judged_on_trajectory and not ideal.conserved
    reach = np.abs(ideal.scaling.to_sigmoid(ideal.motion(run.times)))
    assert (reach <= 1.005 * ideal.scaling.drive).all() and reach.max() > 0.3
    if network.system.paired:
        energy, work, heat = ideal.balance(run.times)
        assert energy - energy[0] == pytest.approx(work - heat, abs=1e-8)
        assert np.ptp(work) > 0.01 and (heat[-1] > 0.01) == ideal.damped


def test_work_and_heat_are_those_of_the_textbook():
    """A constant force does force times distance, and all but the spring's share becomes heat."""
    pulled = hamvlsi.mechanical(
        4, 2, damping_ratio=1, drive={"signal": "3", "force": 1}, duration=30
    )
    result = hamvlsi.simulate(pulled).to_json()
    assert [result["work"], result["heat"]] == pytest.approx([9 / 4, 9 / 8])


@pytest.mark.parametrize("ratio", [0.05, 1, 7])
def test_a_modal_ratio_damps_each_mode_alike_even_critically(ratio):
    rng = np.random.default_rng(1)
    stiffness, mass = definite(rng, 3) * 1e9, definite(rng, 3) * 1e-3
    network = hamvlsi.mechanical(stiffness, mass, damping_ratio=ratio, q=[1e-6, 0, 0])
    natural = np.sort(np.linalg.eigvals(np.linalg.solve(mass, stiffness))) ** 0.5
    found = hamvlsi.analyze(network).to_json()
    assert found["frequencies"] == pytest.approx(natural)
    assert found["damping_ratios"] == pytest.approx([ratio] * 3)
    assert found["damped_frequencies"] == pytest.approx(natural * max(0, 1 - ratio**2) ** 0.5)
    assert found["bounded"] and not found["hamiltonian"]
    (ideal,) = linear_references(network)
    expected = expm(network.system.weights.toarray() * ideal.duration / 9) @ network.start
    assert ideal.motion([ideal.duration / 9])[0] == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("keys", "pairs", "bounded"),
    [
        ({"damping_ratio": 0.1, "q": [1, 0]}, 1, True),
        ({"damping_ratio": 0.1, "p": [1, 0]}, 2, False),
        ({"damping": [0.5, 0.1], "p": [1, 0]}, 2, True),
        ({"damping": 0.5, "force": [1, 0], "q": 0}, 2, False),
        ({"damping_ratio": 0.1, "q": [3, 2], **drive(force=[1, -1])}, 1, True),
        (drive(force=[1, 0]), 2, True),
    ],
)
def test_a_free_body_keeps_its_neurons_only_if_it_moves(keys, pairs, bounded):
    network = hamvlsi.mechanical(FREE, M, **keys)
    (ideal,) = linear_references(network)
    assert (ideal.reduction.system.pairs, hamvlsi.analyze(network).bounded) == (pairs, bounded)
    times, built = np.linspace(0, ideal.duration, 30), ideal.reduction.system
    states = integrated(lambda t, x: built.rates(x, t), ideal.start, times)
    assert ideal.reduction.state_map.apply(states) == pytest.approx(ideal.motion(times), abs=1e-8)
    assert 0.4 < np.abs(ideal.scaling.to_sigmoid(states)).max() < 1.005 * DRIVE


def test_supports_and_massless_points_take_no_part():
    chain = np.array([[1e36, -2, 0], [-2, 4, -2], [0, -2, 2]])
    whole = hamvlsi.mechanical(chain, [5, 0, 3], damping_ratio=0.1, **drive(ground=1))
    alone = hamvlsi.mechanical(1, 3, damping_ratio=0.1, **drive(ground=1))
    found, (q, p) = hamvlsi.simulate(whole, samples=9), hamvlsi.simulate(alone, samples=9).states.T
    assert found.states == pytest.approx(np.c_[0 * q, q / 2, q, 0 * p, 0 * p, p])
    assert found.balance.heat[-1] == pytest.approx(hamvlsi.simulate(alone).balance.heat[-1])
    responses = [frequency_response(each.system, [0.5])[0, :, 0] for each in (whole, alone)]
    assert responses[0][[2, 5]] == pytest.approx(responses[1])
    for keys in ({"damping": [0, 1, 0]}, drive(force=[0, 1, 0]), drive(force=[1, 0, 1])):
        with pytest.raises(InputError, match=r"Give (it|that coordinate) a mass"):
            hamvlsi.mechanical(chain, [5, 0, 3], **keys)


def plant(order=(0, 1, 2, 3)):
    A = np.block([[np.zeros((2, 2)), np.eye(2)], [-K / M[:, None], -C / M[:, None]]])
    B = np.array([[0, 0], [0, 0], [1, 0], [0.5, 2]])
    return signal.StateSpace(A[np.ix_(order, order)], B[list(order)], np.eye(4), 0 * B)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (2, 3, 0, 1)])
def test_a_state_space_object_has_scipys_response(order):
    network, frequencies = hamvlsi.state_space(plant(order), ["sin(t)", RECORD]), [0.3, 1.7]
    found = frequency_response(network.system, frequencies)
    for state, source in itertools.product(range(4), range(2)):
        one = signal.ss2tf(plant().A, plant().B, np.eye(4)[[state]], [[0, 0]], source)
        expected = signal.freqs(one[0][0], one[1], frequencies)[1] * np.r_[1, 1, M][state]
        assert found[:, state, source] == pytest.approx(expected)
    assert hamvlsi.analyze(plant(order)).kinds == ["decaying"] * 2


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (signal.StateSpace(-1, 1, 1, 0), "come in pairs"),
        (signal.StateSpace(-np.eye(2), [[0], [1]], [1, 0], 0), "No half"),
        (plant().to_discrete(0.1), "discrete time"),
        (SimpleNamespace(A=plant().A + np.diag([0, 0, 1], 1), B=plant().B), "symmetric"),
        (np.eye(2), "with A and B"),
    ],
)
def test_any_other_plant_is_refused_with_its_reason(other, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.state_space(other)


def formula_signal(text):
    return hamvlsi.mechanical(1, drive={"signal": text, "force": 1}).system.drives[0].signal


def test_a_signal_knows_its_kinks_its_peak_and_its_band():
    square = formula_signal("2*sign(sin(t)) + abs(t - 1)/100")
    assert square.kinks(7) == pytest.approx([1, np.pi, 2 * np.pi], abs=1e-12)
    assert square.peak(3) == pytest.approx(2.02)
    assert formula_signal("sin(t) + sin(9*t)/2").top_frequency(100) == pytest.approx(9, rel=0.03)
    assert formula_signal("sin(t)/t")(0.0) == pytest.approx(1)


@pytest.mark.parametrize("width", [1e-2, 1e-5])
def test_a_narrow_pulse_is_not_missed(width):
    pulse = {"signal": f"exp(-((t - 3.21)/{width})^2)/{width}/sqrt(pi)", "force": 1}
    run = hamvlsi.simulate(hamvlsi.mechanical(1, drive=pulse, duration=10))
    expected = np.exp(-(width**2) / 4) * np.sin(10 - 3.21)
    assert run.states[-1, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"drive": {"signal": "t"}}, "force or ground"),
        ({"drive": {"signal": "t", "I": 1}}, "Unknown key in drive"),
        ({"drive": {"signal": "t", "force": 0}}, "acts on nothing"),
        ({"drive": {"signal": "sin(w*t)", "force": 1}}, "Unknown name: 'w'"),
        ({"drive": {"signal": "1/(t - 1.2345)", "force": 1}}, "no finite value|too quickly"),
        ({"drive": {"signal": "sqrt(1 - t)", "force": 1}}, "no finite value"),
        ({"drive": {"signal": "sin(1e9*t)", "force": 1}}, "too quickly"),
        ({"drive": {"signal": [1, 2, 3], "force": 1}}, "two columns"),
        ({"drive": {"signal": [[0, 1], [2, 1], [1, 0]], "force": 1}}, "must rise"),
        ({"drive": {"signal": "absent.csv", "force": 1}}, "no file"),
        ({"drive": "t"}, "must be a table"),
        ({"damping": 1, "damping_ratio": 1}, "not both"),
        ({"damping_ratio": -1}, "a fraction"),
        ({"damping": -0.1, "q": 1}, "runs away"),
        ({"damping": 1e9, "q": 1}, "periods of the fastest"),
    ],
)
def test_bad_drives_and_damping_are_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.simulate(hamvlsi.mechanical(1, **keys))


@pytest.mark.parametrize("keys", [{"damping": 0.1, "q": 1}, drive(force=1)])
def test_reduce_would_lose_a_drive_or_the_damping_and_refuses_it(keys):
    with pytest.raises(InputError, match=r"drive|damping"):
        hamvlsi.reduce(hamvlsi.mechanical(1, **keys))


def test_a_file_reads_its_record_and_runs_to_its_end(tmp_path, capsys):
    rows = "".join(f"{t};{value}\n".replace(".", ",") for t, value in RECORD)
    (tmp_path / "gust.csv").write_text("time (s);force (N)\n" + rows)
    (path := tmp_path / "mast.toml").write_text(
        'model = "mechanical"\nstiffness = 4\ndamping = 0.1\n'
        '[[drive]]\nsignal = "gust.csv"\nforce = 1\nname = "gust"\n'
    )
    assert main(["simulate", str(path), "-o", str(tmp_path), "--json"]) == 0
    table = Path(tmp_path, json.loads(capsys.readouterr().out)["csv"])
    assert table.read_text().startswith("t,q[0],p[0],u[0],w[0],H,signal gust,work,heat\n")
    t, q, *_, H, gust, work, heat = np.loadtxt(table, delimiter=",", skiprows=1).T
    expected = integrated(lambda t, x: [x[1], record(t) - 4 * x[0] - x[1] / 10], [0, 0], t)
    assert t[-1] == 3.1 and q == pytest.approx(expected[:, 0], abs=1e-10)
    assert gust == pytest.approx(record(t)) and pytest.approx(work - heat, abs=1e-12) == H


@pytest.mark.skipif(not EL_CENTRO.exists(), reason="The record is not part of the project.")
def test_the_building_follows_scipy_through_el_centro():
    keys = example("building").definition.keys
    shaken = {"signal": EL_CENTRO, "scale": 9.81, "ground": 1}
    network = hamvlsi.mechanical(keys["stiffness"], 45e3, damping_ratio=0.05, drive=shaken)
    times, ground = np.loadtxt(EL_CENTRO, delimiter=",", skiprows=1).T
    force = np.repeat([[0], [-45e3 * 9.81]], 5, axis=0)
    model = network.system.weights.toarray(), force, np.eye(10), 0 * force
    expected = signal.lsim(model, ground, times)[1]
    found = linear_references(network)[0].motion(times)
    assert (np.abs(found - expected) < 1e-9 * np.abs(expected).max(axis=0)).all()
