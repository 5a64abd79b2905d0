"""From a network to a programmable chip's states and codes. Nothing here needs a simulation."""

from functools import cache
from itertools import permutations, product

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm

import hamvlsi
from hamvlsi.cells.programmable.blueprint import Blueprint, hardware_of, size_of
from hamvlsi.cells.programmable.embedding import embedding
from hamvlsi.cells.programmable.mapping import map_onto
from hamvlsi.cells.programmable.programming import beam_search
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.cells.programmable.synapse import MINUS, OFF, PLUS, STEPS
from hamvlsi.circuit.hardware import Frame
from hamvlsi.dynamics.linear_reference import linear_reference
from hamvlsi.registry import process_named, target_named


def joined(springs, masses):
    none = np.zeros_like(springs)
    return np.block([[none, masses], [springs, none]]) != 0


def chain_pattern(pairs):
    return joined(np.abs(np.subtract.outer(*[range(pairs)] * 2)) <= 1, np.eye(pairs))


@cache
def chain_chip(pairs, process="sky130"):
    synapses = np.argwhere(chain_pattern(pairs)).tolist()
    frame = Frame(
        "chip",
        process_named(process),
        target_named("macro").periphery,
        hamvlsi.Placement.given(pairs),
    )
    return hardware_of(Blueprint(pairs=pairs, synapses=synapses, plates=16, copies=4), frame)


def unit(pairs):
    return np.kron([[0, 1], [-1, 0]], np.eye(pairs))


@pytest.mark.parametrize("process", ["sky130", "gf180"])
def test_a_synapse_has_both_signs_and_no_gap_over_its_whole_range(process):
    hardware = chain_chip(1, process)
    cell = hardware.sites[hardware.synapse_sites[0]].cell
    siemens = code_table(cell).siemens
    weights = np.sort(siemens[PLUS:MINUS]) / size_of(hardware).unit_siemens
    assert weights[0] < 0.007 and weights[-1] > 1.1
    assert (np.diff(weights) / weights[1:]).max() < 0.01
    assert siemens[MINUS:] == pytest.approx(-siemens[PLUS:MINUS]) and siemens[OFF] == 0
    # With no shunt and every step open, it is its resistors in series.
    series = sum(x.ohms for x in cell.branches if x.side == "p" and "shunt" not in x.stem)
    assert 1 / siemens[PLUS] == pytest.approx(series, rel=1e-3)
    assert siemens[PLUS + 2**STEPS - 1] == pytest.approx(0.5 / cell.arm_ohms, rel=0.02)


def test_codes_survive_the_register():
    hardware, random = chain_chip(2), np.random.default_rng(0)
    codes = random.integers(
        0, [2**each.cell.bits for each in hardware.sites], (5, len(hardware.sites))
    )
    bits = hardware.bits_of(codes)
    assert bits.shape == (5, hardware.register_bits)
    assert (hardware.codes_of(bits) == codes).all()


@pytest.mark.parametrize("seed", range(30))
def test_an_embedding_is_symplectic_and_is_found_whenever_one_exists(seed):
    random, pairs = np.random.default_rng(seed), 3
    hessian = np.triu(random.random((2 * pairs,) * 2) < 0.15) | np.eye(2 * pairs, dtype=bool)
    network = (unit(pairs) @ (hessian | hessian.T)) != 0
    allowed = chain_pattern(pairs) | np.eye(2 * pairs, dtype=bool)
    every = (
        np.r_[order + pairs * turns, order + pairs * (1 - turns)]
        for order in map(np.array, permutations(range(pairs)))
        for turns in map(np.array, product((0, 1), repeat=pairs))
    )
    exists = any((allowed[np.ix_(places, places)] >= network).all() for places in every)
    found = embedding(network, chain_pattern(pairs))
    assert (found is not None) == exists
    if exists:
        assert (found @ unit(pairs) @ found.T == unit(pairs)).all()
        assert (allowed >= (found @ network @ found.T != 0)).all()


def test_a_search_that_cannot_succeed_gives_up():
    cycle = nx.to_numpy_array(nx.cycle_graph(8)) + np.eye(8)
    almost_dense = joined(np.ones((8, 8)), np.eye(8))
    almost_dense[8:, 0] = almost_dense[8, :8] = np.arange(8) < 2
    assert embedding(joined(cycle, np.eye(8)), almost_dense) is None


SCRAMBLED = [[3, 0, -1], [0, 4, -1.5], [-1, -1.5, 5]]
START = {"q": [0.3, -0.1, 0.2], "p": [0, 0.4, 0]}


@pytest.mark.parametrize(
    ("network", "note"),
    [
        (hamvlsi.mechanical(SCRAMBLED, force=[1, 0, 0], **START), "neurons q0, q2, q1"),
        (hamvlsi.hamiltonian([1, 1, 1], -np.array(SCRAMBLED), **START), "neurons p0, p2, p1"),
        (hamvlsi.mechanical(SCRAMBLED, damping=[0.01, 0.02, 0.01], **START), "as it stands"),
        (hamvlsi.mechanical(SCRAMBLED, damping_ratio=0.1, **START), "does not embed"),
        (hamvlsi.mechanical(np.diag([3, 4, 6]) - 1, **START), "does not embed"),
        (hamvlsi.mechanical([[1, -1, 0], [-1, 2, -1], [0, -1, 1.01]], **START), "slowest mode"),
        (hamvlsi.mechanical([[1, -1, 0], [-1, 2, -1], [0, -1, 1]], q=[1, 0, 0]), "other 2 pairs"),
        (hamvlsi.mechanical([2, 2, 3], q=[[1, 0, 0], [0, 1e-3, 2]]), "too close"),
        (hamvlsi.schrodinger([[1, 0.5j], [-0.5j, -2]], q=[1, 0]), "does not embed"),
    ],
)
def test_the_chips_own_equations_give_the_users_motion(network, note):
    hardware = chain_chip(4)
    mapped = map_onto(hardware, linear_reference(network))
    assert note in " ".join(mapped.notes)
    weights, allowed = mapped.basis.weights, chain_pattern(4) | np.eye(8, dtype=bool)
    assert not weights[~allowed].any() and np.abs(weights).max() <= 1 + 1e-9
    system = network.system
    whole = np.pad(np.c_[system.weights.toarray(), system.inputs], ((0, 1), (0, 0)))
    for ideal, start in zip(mapped.ideal.from_each_start, network.starts, strict=True):
        for time in 0, 1.3, 7:
            outputs = expm(weights * mapped.rate * time) @ ideal.start
            wanted = (expm(whole * time) @ np.r_[start, 1])[:-1]
            assert ideal.reduction.state_map.apply(outputs) == pytest.approx(wanted, abs=1e-8)
            assert np.abs(outputs).max() <= 0.551


@pytest.mark.parametrize(
    ("network", "reason"),
    [
        (hamvlsi.mechanical([1, 2, 3], q=1), "needs 3 pairs, and the chip has 2"),
        (hamvlsi.mechanical([1, 1e4], q=1), "span 100 to 1"),
        (hamvlsi.mechanical([1, 400], damping_ratio=0.3, q=1), "With its damping"),
        (hamvlsi.mechanical([1], damping_ratio=2, q=1), "overdamped"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_with_the_reason(network, reason):
    with pytest.raises(hamvlsi.InputError, match=reason):
        map_onto(chain_chip(2), linear_reference(network))


def test_the_beam_search_comes_near_an_exhaustive_one():
    random = np.random.default_rng(0)
    effect = random.normal(size=(3, 1))
    cost, wanted = 1e4 * effect @ effect.T + np.eye(3), random.normal(size=(50, 3))
    options = [np.sort(random.uniform(-4, 4, (50, 30))) for _ in range(3)]
    chosen = beam_search(wanted, cost, options)
    found, best = [], []
    for chip, numbers in enumerate(chosen):
        misses = np.array(list(product(*(each[chip] for each in options)))) - wanted[chip]
        costs = np.vecdot(misses @ cost, misses)
        found.append(costs[np.ravel_multi_index(numbers, (30,) * 3)])
        best.append(costs.min())
    assert np.median(np.divide(found, best)) < 3
