import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import error, example, exponential, free, laplacian, quick, turned

from hamvlsi.dynamics import Motion, hamiltonian_energy, modes
from hamvlsi.dynamics.form import is_hamiltonian
from hamvlsi.dynamics.zero_modes import remove_zero_modes
from hamvlsi.errors import InputError
from hamvlsi.models import hamiltonian, mechanical, schrodinger

PATH = laplacian(nx.path_graph(4))
RAMP = np.arange(4.0) ** 2


def check(system, start, removed):
    reduction = remove_zero_modes(system, start)
    assert reduction.removed == removed == system.pairs - reduction.system.pairs
    assert is_hamiltonian(reduction.system)
    frequencies = modes(reduction.system).frequencies
    assert frequencies == pytest.approx(modes(system).frequencies[removed:], rel=1e-9)
    times = np.linspace(0, 30 / frequencies[-1], 4)
    states = Motion(reduction.system, reduction.start)(times)
    assert error(reduction.state_map.apply(states), exponential(system, start, times)) < 1e-10
    # H agrees up to a constant everywhere, not only along the motion.
    elsewhere = states * np.random.default_rng(0).normal(size=states.shape)
    own = hamiltonian_energy(reduction.system, elsewhere)
    original = hamiltonian_energy(system, reduction.state_map.apply(elsewhere))
    assert np.ptp(own - original) < 1e-9 * np.ptp(own)
    return reduction


@pytest.mark.parametrize("turns", [(), (1,), (0, 2)])
@pytest.mark.parametrize(
    ("network", "removed"),
    [
        (example("co2"), 1),
        (mechanical(PATH, [1, 2, 3, 4], [1, 0, 0, -1], q=RAMP, p=[1, -1, 0, 0]), 1),
        (hamiltonian([1, 2, 3, 4], -PATH, p=RAMP), 1),
        (hamiltonian(PATH, -1, 0.5, q=RAMP, p=-0.5), 1),
        (schrodinger(nx.cycle_graph(4), q=[1, 0, 0, 0], p=RAMP), 2),
        (schrodinger(nx.star_graph(3), q=RAMP), 2),
        (hamiltonian([1, 0, 2], [-1, 0, -1], q=[1, 2, 3], p=[3, 2, 1]), 1),
        (mechanical([1e9, 0, 2e9], 1e-26, q=[1e-12, 2e-12, 3e-12]), 1),
        (hamiltonian([0, 1, 1, 0], [-1, 0, -1, 0], q=[1, 0, 1, 1], p=[0, 1, 1, 1]), 3),
        (free(nx.disjoint_union(nx.path_graph(3), nx.cycle_graph(4))), 2),
    ],
)
def test_zero_modes_of_every_kind_are_removed(network, removed, turns):
    # The reference cannot balance SI units once pairs are turned.
    physical = abs(network.system.weights).max() > 1e6
    check(*turned(network, () if physical else turns), removed)


@quick
@given(st.integers(0, 10**6), st.integers(3, 10), st.booleans())
def test_random_singular_networks(seed, pairs, both):
    rng = np.random.default_rng(seed)
    rank = rng.integers(1, pairs)
    factor = rng.normal(size=(pairs, rank))
    S, (q, p) = factor @ factor.T, rng.normal(size=(2, pairs))
    network = schrodinger(S, q=q, p=p) if both else mechanical(S, rng.uniform(1, 9, pairs), q=q)
    check(network.system, network.start, pairs - rank)


@pytest.mark.parametrize(
    ("graph", "most_synapses_a_pair"),
    [
        (nx.path_graph(120), 4),
        (nx.cycle_graph(120), 6),
        (nx.balanced_tree(2, 6), 7),
        (nx.ladder_graph(40), 8),
    ],
)
def test_sparse_networks_stay_sparse_and_free_of_dust(graph, most_synapses_a_pair):
    network = free(graph)
    system = check(network.system, network.start, 1).system
    assert system.synapses <= most_synapses_a_pair * system.pairs
    for rows in np.split(np.abs(system.weights.toarray()), 2):
        assert rows[rows > 0].min() > 1e-3 * rows.max()


def test_the_reduced_system_does_not_depend_on_the_start():
    co2 = example("co2")
    one, other = (remove_zero_modes(co2.system, start) for start in (co2.start, None))
    assert (one.system.weights != other.system.weights).nnz == 0
    assert (one.state_map.matrix == other.state_map.matrix).all()
    assert other.start is None


def test_without_zero_modes_nothing_changes():
    chain = example("chain")
    reduction = remove_zero_modes(chain.system, chain.start)
    assert reduction.system is chain.system
    assert (reduction.state_map.apply(chain.start) == chain.start).all()


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (mechanical(0, q=1), "nothing moves"),
        (hamiltonian(0, 0), "nothing moves"),
        (mechanical(PATH, p=1), "drifts"),
        (hamiltonian([1, 1e-40], -1), "cannot be separated"),
        (
            hamiltonian([[1, -1, 0], [-1, 1, 0], [0, 0, 1]], [-1, 1, -1]),
            "cannot be separated|runs away",
        ),
    ],
)
def test_what_cannot_be_removed_is_refused(network, words):
    with pytest.raises(InputError, match=words):
        remove_zero_modes(network.system, network.start)
