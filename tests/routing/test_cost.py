from dataclasses import asdict

import networkx as nx
import numpy as np
import pytest
from counting import cost, random_system, system_on
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models import hamiltonian
from hamvlsi.models.system import System
from hamvlsi.routing import Placement, bipartite_graph, score
from hamvlsi.routing.cost import crossbar


@pytest.mark.parametrize("seed", range(30))
def test_the_count_agrees_with_brute_force_on_any_wires(seed):
    random = np.random.default_rng(seed)
    pairs = random.integers(1, 12)
    weights = random.random((2 * pairs,) * 2) < random.random() ** 2 / 2
    system = System(csr_array(weights * 1.0), np.zeros(2 * pairs))
    order, turned = random.permutation(pairs), random.integers(2, size=pairs)
    expected = cost(system, order, turned)
    assert asdict(score(system, Placement.of(order, turned))) == expected | {
        "area": pairs * expected["tracks"]
    }


def test_a_chain_loses_its_crossings_with_every_second_pair_turned():
    chain = system_on(nx.path_graph(9))
    assert score(chain, Placement.given(9)).crossings == 8
    assert score(chain, Placement.of(range(9), np.arange(9) % 2)).crossings == 0


@pytest.mark.parametrize("slots", [1, 2, 5, 8])
def test_the_crossbar_formulas_are_the_cost_of_a_full_network(slots):
    paired = system_on(nx.complete_graph(slots))
    additive = System(csr_array(np.ones((slots, slots))), np.zeros(slots), ("x",), ("u",))
    for system in (paired, additive):
        assert score(system, Placement.given(slots)) == crossbar(slots)


def test_the_bipartite_graph_has_a_wire_wherever_s_or_t_is_not_zero():
    graph = bipartite_graph(hamiltonian([[0, 3], [3, 0]], [5, 0]).system)
    assert dict(graph.nodes(data="bipartite")) == {"q[0]": 0, "q[1]": 0, "p[0]": 1, "p[1]": 1}
    assert {(q, p): weights for q, p, weights in graph.edges(data="weights")} == {
        ("q[0]", "p[0]"): {"q[0]": -5},
        ("q[0]", "p[1]"): {"p[1]": -3},
        ("q[1]", "p[0]"): {"p[0]": -3},
    }


@pytest.mark.parametrize(
    ("order", "turned", "words"),
    [
        ([0, 0, 1], None, "lacks 2"),
        ([1, 2, 3], None, "lacks 0"),
        ([0, 1.5, 2], None, "whole numbers"),
        ([0, 1, 2], [True], "3 values in turned"),
        ([0, 1, 2], [0, 2, 1], "booleans"),
        ([0, 1], None, "a placement of 3 pairs"),
    ],
)
def test_a_wrong_placement_is_refused(order, turned, words):
    with pytest.raises(InputError, match=words):
        score(random_system(3, 1, 0), Placement.of(order, turned))
