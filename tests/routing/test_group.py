from itertools import permutations, product

import numpy as np
import pytest
from counting import random_system
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

from hamvlsi import mechanical
from hamvlsi.dynamics import Motion, equilibrium
from hamvlsi.errors import InputError
from hamvlsi.routing import Placement, SymplecticPermutation, score

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
CYCLE = np.eye(3)[[1, 2, 0]]
ZERO = np.zeros((3, 3))


@st.composite
def elements(draw, count):
    pairs = draw(st.integers(1, 6))
    turns = st.tuples(*[st.integers(0, 3)] * pairs)
    return [
        SymplecticPermutation(draw(st.permutations(range(pairs))), draw(turns))
        for _ in range(count)
    ]


def unit(pairs):
    return np.kron([[0, 1], [-1, 0]], np.eye(pairs))


def is_symplectic(matrix):
    """De Wilde's (13)."""
    return np.array_equal(matrix.T @ unit(len(matrix) // 2) @ matrix, unit(len(matrix) // 2))


def trajectory(system, start):
    flow = np.vstack([np.c_[system.weights.toarray(), system.inputs], np.zeros(system.size + 1)])
    return np.array([(expm(flow * time) @ [*start, 1])[:-1] for time in (0, 0.3, 1)])


@quick
@given(elements(1))
def test_each_element_is_symplectic(drawn):
    assert is_symplectic(drawn[0].matrix.toarray())


def test_the_group_is_all_the_signed_permutations_that_are_symplectic():
    signed = (
        np.eye(4, dtype=int)[list(rows)] * signs
        for rows in permutations(range(4))
        for signs in product((1, -1), repeat=4)
    )
    ours = [
        SymplecticPermutation(order, turns).matrix.toarray()
        for order in permutations(range(2))
        for turns in product(range(4), repeat=2)
    ]
    expected = sorted(matrix.tolist() for matrix in signed if is_symplectic(matrix))
    assert sorted(matrix.tolist() for matrix in ours) == expected
    assert len(expected) == 4**2 * 2


@quick
@given(elements(3))
def test_composition_and_inverse_are_those_of_the_matrices(drawn):
    a, b, c = drawn
    assert np.array_equal((a @ b).matrix.toarray(), (a.matrix @ b.matrix).toarray())
    assert (a @ b) @ c == a @ (b @ c)
    assert a @ a.inverse() == a.inverse() @ a == SymplecticPermutation.identity(len(a.order))


@quick
@given(elements(1), st.integers(0, 99))
def test_the_dynamics_stay_the_same_and_hamiltonian(drawn, seed):
    [element] = drawn
    system = random_system(len(element.order), 1, seed)
    start = np.random.default_rng(seed).normal(size=system.size)
    moved = element.apply(system)
    assert trajectory(moved, element.apply_to_states(start)) == pytest.approx(
        element.apply_to_states(trajectory(system, start))
    )
    hessian = unit(system.pairs).T @ moved.weights.toarray()
    assert np.array_equal(hessian, hessian.T)


@quick
@given(elements(1), st.integers(0, 99))
def test_an_element_rewires_the_system_as_its_placement_does(drawn, seed):
    [element] = drawn
    system = random_system(len(element.order), 0.8, seed)
    assert score(element.apply(system), Placement.given(system.pairs)) == score(
        system, element.placement
    )
    assert SymplecticPermutation.of(element.placement).placement == element.placement


def test_a_massless_coordinate_moves_with_its_pair():
    stiffness = [[2, -1, 0], [-1, 3, -1], [0, -1, 1]]
    network = mechanical(stiffness, mass=[1, 0, 2], force=[0, 1, 0], q=[1, 0, 0.3])
    element = SymplecticPermutation((1, 2, 0), (1, 1, 3))
    moved, start = element.apply(network.system), element.apply_to_states(network.start)
    assert moved.condensed_pairs == [0]
    assert Motion(moved, start)([0, 0.3, 1]) == pytest.approx(
        element.apply_to_states(trajectory(network.system, network.start))
    )
    assert equilibrium(moved) == pytest.approx(element.apply_to_states(equilibrium(network.system)))


def test_a_quarter_turn_takes_q_p_to_p_minus_q():
    assert SymplecticPermutation((0,), (1,)).apply_to_states([2, 3]).tolist() == [3, -2]


def test_the_printed_14_fails_for_a_three_cycle():
    assert not is_symplectic(np.block([[CYCLE, ZERO], [ZERO, np.linalg.inv(CYCLE)]]))
    corrected = np.block([[CYCLE, ZERO], [ZERO, np.linalg.inv(CYCLE).T]])
    assert np.array_equal(corrected, SymplecticPermutation((1, 2, 0), (0, 0, 0)).matrix.toarray())


def test_the_printed_15_reverses_time():
    printed = np.block([[ZERO, CYCLE], [np.linalg.inv(CYCLE).T, ZERO]])
    assert np.array_equal(printed.T @ unit(3) @ printed, -unit(3))
    corrected = np.block([[ZERO, CYCLE], [-np.linalg.inv(CYCLE).T, ZERO]])
    assert np.array_equal(corrected, SymplecticPermutation((1, 2, 0), (1, 1, 1)).matrix.toarray())


def test_sizes_must_agree():
    with pytest.raises(InputError, match="Expected 4 states, two a pair; got 6"):
        SymplecticPermutation.identity(2).apply(random_system(3, 1, 0))
    with pytest.raises(InputError, match="Expected 4 states"):
        SymplecticPermutation.identity(2) @ SymplecticPermutation.identity(3)
