"""A formula gives Hamilton's equations, and is parsed and never executed."""

import pickle
import time
from pathlib import Path

import numpy as np
import pytest
import sympy

import hamvlsi
from hamvlsi import InputError
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.form import hamiltonian_energy
from hamvlsi.routing import Wiring

EXAMPLES = Path(__file__).parents[2] / "examples"
SYMBOLS = x, y, u, v = sympy.symbols("x y u v")


def built(H, **keys):
    return hamvlsi.formula(H, ["x", "y"], ["u", "v"], **keys)


def random_hamiltonian(rng):
    def line():
        return sum(float(rng.normal()) * each for each in (1, *rng.choice(SYMBOLS, 2)))

    def wave():
        return rng.choice([sympy.sin, sympy.cos])(line())

    def growth():
        return rng.choice([sympy.exp, sympy.cosh, sympy.sinh])(line())

    terms = line() ** 4, line() ** 3, line() * line() * line() ** 2, line() * line(), line()
    terms += wave(), wave() * wave(), wave() ** 3, growth() * growth(), 1 / sympy.exp(line())
    return sum(float(rng.normal()) * term for term in terms)


@pytest.mark.parametrize("seed", range(6))
def test_the_flow_and_the_energy_are_those_that_sympy_finds(seed):
    rng = np.random.default_rng(seed)
    H = random_hamiltonian(rng)
    flow = sympy.Matrix([H.diff(u), H.diff(v), -H.diff(x), -H.diff(y)])
    expected = sympy.lambdify([SYMBOLS], (H, flow, flow.jacobian(SYMBOLS)))
    system = hamvlsi.formula(H, [x, y], [u, v]).system
    states, field = rng.normal(size=(3, 4)) / 2, Field(system)
    energies, rates, slopes = map(np.array, zip(*map(expected, states), strict=True))
    assert system.energy.value(states) == pytest.approx(energies, rel=1e-10)
    for found in (system.rates(states), field.rates(states.T).T):
        assert found == pytest.approx(rates[..., 0], rel=1e-10)
    for found in (np.array([*map(system.jacobian, states)]), field.jacobians(states.T)):
        assert found == pytest.approx(slopes, rel=1e-10)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("x^2/2 - -u^2", lambda x, u: x**2 / 2 + u**2),
        ("-x**2 + 2^-1*u + 2^3^2*x", lambda x, u: -(x**2) + u / 2 + 512 * x),
        ("x² \N{MINUS SIGN} 1.5e-1·u⁴", lambda x, u: x**2 - 0.15 * u**4),
        ("sin^2(x) + cos(pi*u)**2", lambda x, u: np.sin(x) ** 2 + np.cos(np.pi * u) ** 2),
        ("sqrt(2)*x*u/4/2 + 2**x", lambda x, u: 2**0.5 * x * u / 8 + 2**x),
        ("(1 - exp(-2*(x - 1)))^2", lambda x, u: (1 - np.exp(2 - 2 * x)) ** 2),
        (
            "E*x^3 + I*u + S*x*u + gamma*u^2 + lambda*x",
            lambda x, u: 2 * x**3 + 3 * u + 4 * x * u + 5 * u**2 + 6 * x,
        ),
    ],
)
def test_it_reads_formulas_as_people_type_them(typed, meant):
    names = {"E": 2, "I": 3, "S": "2*E", "gamma": 5, "lambda": 6}
    system, state = built(typed, parameters=names).system, np.array([0.3, 0, -0.7, 0])
    found = hamiltonian_energy(system, state) if system.linear else system.energy.value(state)
    assert found == pytest.approx(meant(0.3, -0.7))


def test_sympys_constants_are_not_the_users_names():
    E, t = sympy.symbols("E t")
    angle = sympy.Function("theta")(t)
    H = sympy.E * angle**2 + E * u**2 + 0.1234567890123456 * sympy.pi * u
    system = hamvlsi.formula(H, angle, u, {E: 7}).system
    assert system.weights.toarray().tolist() == [[0, 14], [-2 * np.e, 0]]
    assert system.inputs[0] == pytest.approx(0.1234567890123456 * np.pi, rel=3e-16)


@pytest.mark.parametrize(
    ("typed", "marked", "reason"),
    [
        ("u**2 + x**5", "x**5", "degree is at least 5"),
        ("u**2 + x*(x - y)**4", "x*(x - y)**4", "degree is at least 5"),
        ("u**2 + x*sin(y) + v", "x*sin(y)", "does not reduce"),
        ("exp(x)*cos(y)", "exp(x)*cos(y)", "does not reduce"),
        ("u**2 - 1/x", "/x", "divides by a state"),
        ("u + cos(x*y)", "cos(x*y)", "not linear"),
        ("u + sqrt(x)", "sqrt(x)", "takes sqrt"),
        ("u + x^1.5", "x^1.5", "whole number"),
        ("u + x**1000000", "x**1000000", "its power"),
        ("u + 9**9**9*x", "9**9**9", "at most 1e"),
        ("u + x/0", "/0", "not a real number"),
        ("u + sqrt(-1)*x", "sqrt(-1)", "not a real number"),
        ("u + 2x", "x", "as in 2"),
        ("u + X", "X", "Did you mean 'x'"),
        ("u + coss(x)", "coss", "Did you mean 'cos'"),
        ("u + sin^-1(x)", "sin", "write this function"),
        ("u + x.real", ".", "expected an operator"),
        ("open('file')", "open", "Unknown function"),
        ("(u + x", "", "found the end"),
        ("", "", "expected a value"),
    ],
)
def test_an_error_names_its_reason_and_marks_its_place(typed, marked, reason):
    with pytest.raises(InputError, match=reason) as caught:
        built(typed)
    _, text, marks = str(caught.value).split("\n")
    assert text[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize(
    "typed",
    [
        "x+" * 30_000 + "x",
        "(" * 500 + "x" + ")" * 500,
        "-" * 500 + "x",
        "((sin(x) + sin(y) + sin(u) + sin(v))**16)**16",
        "((((1.234567e-90*exp(x))**16)**16)**16)**16",
        "exp(x + 1e50)",
        "1e90*x*1e90*x",
    ],
    ids=lambda typed: typed[:12],
)
def test_a_formula_past_a_limit_is_refused_quickly(typed):
    began = time.process_time()
    with pytest.raises(InputError):
        built(typed)
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"momenta": ["u", "v"]}, "its momentum"),
        ({"momenta": "x"}, "names two things"),
        ({"parameters": {"u": 1}}, "names two things"),
        ({"coordinates": ["sin"]}, "Expected names"),
        ({"parameters": {"k": [1, 2]}}, "one number"),
        ({"H": 3}, "in quotes"),
        ({"H": sympy.I * x}, "imaginary"),
        ({"q": [1, 2]}, "Expected 1"),
    ],
)
def test_bad_keys_are_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.formula(**{"H": "x*u", "coordinates": "x", "momenta": "u"} | keys)


def test_a_spring_between_two_masses_is_one_ridge_and_its_wires():
    system = built("(u^2 + v^2)/2 + (2*y - 2*x)^4/64 + (x - y)^4/4 + x^4/4").system
    (ridge,), (terms,) = system.ridges, system.terms
    assert (ridge.function, ridge.direction.tolist()) == ("cube", [1, -1, 0, 0])
    assert ridge.outputs.tolist() == [0, 0, -2, 2]
    assert terms.sources.tolist() == [[0, 0, 0]]
    assert Wiring.of(system).ends.tolist() == [[0, 2], [0, 3], [1, 2], [1, 3]]
    assert pickle.loads(pickle.dumps(system)).energy.value(np.ones(4)) == 1.25


def test_terms_that_cancel_leave_a_linear_network():
    assert built("u^2 + x^2 + sin(x - y)^2 + cos(y - x)^2 + 0*x^4").system.linear


def test_a_charge_in_a_field_has_its_textbook_frequencies_and_can_be_reduced(tmp_path):
    trapped = hamvlsi.load(EXAMPLES / "magnetic.toml")
    assert hamvlsi.analyze(trapped).frequencies == pytest.approx([0.5, 1.5])  # Fock and Darwin
    for network in (trapped, built("((u + y)^2 + (v - x)^2)/2", q=[1, 0])):
        smaller = hamvlsi.load(hamvlsi.reduce(network, tmp_path).path)
        expected, found = (hamvlsi.simulate(each).states for each in (network, smaller))
        assert smaller.original.apply(found) == pytest.approx(expected, abs=1e-9)
    assert smaller.system.pairs == 1  # the guiding centre stands still
