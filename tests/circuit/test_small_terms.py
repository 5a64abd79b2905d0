"""A small term that is reversed, missing or doubled fails, though no other check can see it."""

import pytest
import sigmoid
from test_faults import check, flip, planted
from test_nonlinear import crossed

import hamvlsi

MEMORY = hamvlsi.hopfield([[-1, 0.006], [0.006, -1]], I=[0.005, 0.6], u=[0.8, -0.4])
SPRINGS = sigmoid.hamiltonian([[1, 0.001], [0.001, 0.3]], -1, q=[1, 0], duration=6)


def removed(synapse):
    return rf"^X{synapse} .*\n(\+.*\n)*", ""


def doubled(synapse):
    return rf"^X{synapse} (.*\n(?:\+.*\n)*)", r"\g<0>Xagain \1"


def to_the_other_line(constant):
    def swap(found):
        return found[1] + {"p": "m", "m": "p"}[found[2]]

    return rf"^(X{constant} .*?sum_\w+?_)([pm])\b", swap


@pytest.mark.parametrize("network", [MEMORY, SPRINGS])
def test_small_terms_as_designed_pass(network):
    verdict = planted(network)
    assert verdict.passed and check(verdict, "term_error").value < 0.05


@pytest.mark.parametrize(
    ("network", "fault", "error", "place"),
    [
        (MEMORY, crossed("u0_from_tanh_u1"), 2, "u[1] to u[0]"),
        (MEMORY, removed("u0_from_tanh_u1"), 1, "u[1] to u[0]"),
        (MEMORY, doubled("u1_from_tanh_u0"), 1, "u[0] to u[1]"),
        (MEMORY, to_the_other_line("u0_input"), 2, "the constant input to u[0]"),
        (SPRINGS, flip("p0_from_q1"), 2, "q[1] to p[0]"),
        (SPRINGS, removed("p1_from_q0"), 1, "q[0] to p[1]"),
    ],
)
def test_a_fault_in_a_small_term_is_sized_and_named(network, fault, error, place):
    verdict = planted(network, fault)
    assert verdict.failures == ["term_error"]
    assert check(verdict, "term_error").value == pytest.approx(error, rel=0.1)
    assert check(verdict, "term_error").detail == f"worst from {place}"


def test_a_reversed_small_force():
    network = sigmoid.hamiltonian([1, 0.5], -1, J=[0, 0.002], q=[1, -1e-3], duration=6)
    network = sigmoid.stated(network, range={"q": 1})  # so it is not centred on its equilibrium
    verdict = planted(network, to_the_other_line("p1_input"))
    assert verdict.failures == ["term_error"]
    assert check(verdict, "term_error").value == pytest.approx(2, rel=0.05)


def test_a_reversed_small_product():
    network = hamvlsi.hebbian([[0, 1]], 1, 5, [2, 1], 2, 0.02, 2, x=[1, 1], c=0.02)
    verdict = planted(network, crossed(r"x0_from_c0\S+"))
    assert "field_error" not in verdict.failures
    assert check(verdict, "term_error").value == pytest.approx(2, rel=0.05)
    assert check(verdict, "term_error").detail == "worst from x[1] and c[0] to x[0]"
