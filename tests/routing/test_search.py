import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numba
import numpy as np
import pytest
from counting import cost, every_placement, random_system, system_on
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.flow.route import route
from hamvlsi.models import Chip, hamiltonian
from hamvlsi.models.system import System
from hamvlsi.routing import Placement, Wiring, place, placer, score
from hamvlsi.routing.search.anneal import Rules, anneal
from hamvlsi.routing.search.classical import classical_orders
from hamvlsi.routing.search.compiled import draw, stream
from hamvlsi.routing.search.graph import energy, pair_graph
from hamvlsi.routing.search.multilevel import optimise

OBJECTIVES = "crossings", "wire_length", "tracks"
MATRICES = Path(__file__).parents[3] / "shared/data/matrices"


def graph_of(system):
    return pair_graph(Wiring.of(system))


def crossings(system, order, spin):
    return score(system, Placement.of(order, spin < 0)).crossings


def scrambled(graph):
    numbers = np.random.default_rng(1).permutation(len(graph)).tolist()
    return nx.relabel_nodes(graph, dict(zip(graph, numbers, strict=True)))


@pytest.mark.parametrize(
    ("pairs", "density"),
    [(1, 2), (2, 1), (3, 0), (4, 0.8), (5, 0.4), (5, 2), (6, 0.3), (6, 0.6), (6, 1.1), (7, 0.6)],
)
def test_small_networks_get_the_optimum_of_an_enumeration(pairs, density):
    system = random_system(pairs, density, seed=pairs)
    every, unturned = every_placement(system), every_placement(system, turns=False)
    for objective in OBJECTIVES:
        routed = route(system, objective=objective)
        found = cost(system, routed.placement.order, routed.placement.turned)
        assert routed.proved_optimal
        assert found[objective] == every[objective].min()
        assert getattr(routed.baselines["no_turns"], objective) == unturned[objective].min()
    assert route(system).cost.crossings == every["crossings"].min()


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(4))
def test_at_ten_pairs_the_proof_and_the_annealer_agree(objective, seed):
    system = system_on(nx.gnp_random_graph(10, 0.3 + seed / 10, seed))
    routed = route(system, objective=objective)
    order, spin = optimise(graph_of(system), objective, True, np.arange(10), 1e7, stream(seed))
    assert routed.proved_optimal
    assert getattr(routed.cost, objective) == cost(system, order, spin < 0)[objective]


def test_only_a_proof_is_called_one():
    assert not route(nx.gnp_random_graph(11, 0.6, 0)).proved_optimal
    assert not route(nx.complete_graph(4), order="given").proved_optimal
    one_way = System(csr_array(np.triu(np.ones((6, 6)))), np.zeros(6), ("x",), ("u",))
    assert not route(one_way).proved_optimal


@pytest.mark.parametrize("seed", range(10))
def test_the_energy_is_half_the_crossings_less_a_constant(seed):
    system, random = random_system(25, 0.3, seed), np.random.default_rng(seed)
    graph, order, spin = graph_of(system), random.permutation(25), random.choice([-1.0, 1.0], 25)
    constant = (graph.weight**2).sum() / 4
    assert 2 * energy(graph, order, spin) + constant == cost(system, order, spin < 0)["crossings"]


@pytest.mark.parametrize("seed", range(3))
def test_cold_sifting_never_adds_a_crossing_and_ends_where_no_turn_helps(seed):
    system = random_system(12, 0.5, seed)
    graph, order, spin, random = graph_of(system), np.arange(12), np.ones(12), stream(seed)
    counts = []
    for _ in range(400):
        anneal(graph, order, spin, (0, 12), (1e-3, 1e-3), 1.0, Rules(), random, np.zeros(1, bool))
        counts.append(crossings(system, order, spin))
    assert counts == sorted(counts, reverse=True)
    assert counts[-1] < counts[0]
    for node in order:
        turned = np.where(np.arange(12) == node, -spin, spin)
        assert crossings(system, order, turned) >= counts[-1]


@pytest.mark.parametrize("pairs", [40, 3000])
def test_a_scrambled_chain_has_no_crossing(pairs):
    routed = route(scrambled(nx.path_graph(pairs)), effort=0.02)
    assert (routed.cost.crossings, routed.proved_optimal) == (0, True)
    assert routed.baselines["no_turns"].crossings == pairs - 1


def test_a_star_has_its_hub_in_the_middle():
    # Arcs from the hub cross only the upright wires that they pass: 2 * (0 + ... + 499) a side.
    assert route(scrambled(nx.star_graph(1000)), effort=0.05).cost.crossings == 2 * 499 * 500


def test_a_hypercube_gets_harpers_least_length_and_cut_width():
    cube = scrambled(nx.hypercube_graph(6))
    assert route(cube, objective="wire_length").cost.wire_length == 2 * 2**5 * (2**6 - 1)
    assert route(cube, objective="tracks").cost.tracks == 2 * (2**7 // 3)


def test_components_cost_the_sum_of_their_optima():
    parts = [nx.petersen_graph(), nx.empty_graph(30), *[nx.complete_graph(4)] * 50]
    routed = route(scrambled(nx.disjoint_union_all(parts)))
    clique = every_placement(system_on(parts[-1]))["crossings"].min()
    assert routed.cost.crossings == route(parts[0]).cost.crossings + 50 * clique
    assert routed.proved_optimal


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("effort", [1e-9, 0.1])
def test_never_worse_than_a_classical_order(objective, effort):
    large = [nx.grid_2d_graph(5, 9), nx.cycle_graph(30), nx.wheel_graph(4), nx.empty_graph(3)]
    for system in (random_system(60, 0.06, 1), system_on(nx.disjoint_union_all(large))):
        routed = route(system, objective=objective, effort=effort)
        found = cost(system, routed.placement.order, routed.placement.turned)
        assert found.items() <= vars(routed.cost).items()
        classical = [each for name, each in routed.baselines.items() if name != "no_turns"]
        assert found[objective] <= min(getattr(each, objective) for each in classical)


def test_a_mesh_beats_the_snake_with_alternate_turns():
    side = 40
    snake = np.arange(side**2).reshape(side, side)
    snake[1::2] = snake[1::2, ::-1]
    mesh = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
    by_hand = score(system_on(mesh), Placement.of(snake.ravel(), np.argsort(snake.ravel()) % 2))
    assert route(scrambled(mesh), effort=0.2).cost.crossings < by_hand.crossings


def test_the_spectral_order_sorts_lapacks_fiedler_vector():
    graph = nx.connected_watts_strogatz_graph(120, 4, 0.1, seed=2)
    fiedler = np.linalg.eigh(nx.laplacian_matrix(graph).toarray())[1][:, 1]
    steps = np.diff(fiedler[classical_orders(graph_of(system_on(graph)))["spectral"]])
    assert (steps > -1e-7).all() or (steps < 1e-7).all()


def test_reverse_cuthill_mckee_finds_a_band_that_was_scrambled():
    band = scrambled(nx.power(nx.path_graph(200), 3))
    order = classical_orders(graph_of(hamiltonian(band, 1).system))["reverse_cuthill_mckee"]
    assert np.ptp(np.argsort(order)[np.array(band.edges)], axis=1).max() == 3


def test_the_generator_is_splitmix64():
    random = stream(0)
    published = 0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F
    assert [draw(random) for _ in published] == [word >> 11 for word in published]


@pytest.mark.parametrize("pairs", [80, 2100])
def test_the_seed_decides_and_the_number_of_cores_does_not(pairs, monkeypatch, tmp_path):
    system = system_on(nx.random_geometric_graph(pairs, (2 / pairs) ** 0.5, seed=0))

    def placed(threads, seed):
        monkeypatch.setenv("HAMVLSI_CACHE", str(tmp_path / str(threads)))
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return place(system, Chip(effort=0.05, seed=seed))

    assert placed(1, 7) == placed(2, 7) == placed(5, 7) != placed(5, 8)


def test_a_cached_placement_is_the_same_and_imports_nothing_heavy():
    program = (
        "import sys, numpy; from hamvlsi.models import Chip, hamiltonian; "
        "from hamvlsi.routing import place; "
        "print(place(hamiltonian(numpy.ones((12, 12)), 1).system, Chip())); "
        "print({'numba', 'networkx', 'scipy.linalg', 'scipy.sparse.csgraph'} & set(sys.modules))"
    )
    placement = place(hamiltonian(np.ones((12, 12)), 1).system, Chip())
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ, text=True)
    assert output.splitlines() == [str(placement), "set()"]


def test_the_size_limit_is_stated(monkeypatch):
    monkeypatch.setattr(placer, "MAX_ROUTED_WIRES", 24)
    with pytest.raises(InputError, match=r"25 wires.*at most 1,000,000 pairs and 24 wires"):
        route(np.ones((5, 5)))
    with pytest.raises(InputError, match="at most 100000"):
        route(np.ones((2, 2)), effort=1e300)


@pytest.mark.skipif(not MATRICES.is_dir(), reason="the Harwell-Boeing matrices are not here")
@pytest.mark.parametrize("name", ["can_24", "bcsstk01", "bcspwr03", "bcsstk05", "bcspwr04"])
def test_real_matrices_against_their_reference_table(name):
    lines = (MATRICES / "README.md").read_text().splitlines()
    row = next(line for line in lines if line.startswith(f"| {name} "))
    _, given, *_, annealed = map(int, row.strip("| ").split("|")[1:])
    routed = route(MATRICES / f"{name}.mtx")
    assert routed.baselines["given"].crossings == given
    assert routed.cost.crossings <= annealed
