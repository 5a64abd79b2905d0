from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import bcsstk01, dense, error, example, exponential, free, laplacian, quick, turned
from scipy.linalg import eigh

from hamvlsi.dynamics import Motion, hamiltonian_energy, modes
from hamvlsi.dynamics.motion import window
from hamvlsi.dynamics.normal_forms import to_chain
from hamvlsi.errors import InputError
from hamvlsi.flow.reduce import reduce
from hamvlsi.models import Chip, hamiltonian, load, mechanical, schrodinger

GIVEN = Chip(order="given")  # the placement search has its own tests


def reduced(network, folder=None, **options):
    return reduce(replace(network, chip=GIVEN), folder, **options)


def motions(network, new):
    times = np.linspace(0, window(network), 8)
    return exponential(network.system, network.start, times), Motion(new.system, new.start)(times)


def test_a_dense_network_of_32_pairs_becomes_a_chain(tmp_path):
    network = dense(32)
    result = reduced(network, tmp_path, to="chain", keep=7)
    assert (result.before.synapses, result.after.synapses) == (2 * 32**2, 4 * 32 - 2)
    assert result.before.crossings == (32 * 31 // 2) ** 2
    assert result.after.crossings == 31
    stored = load(result.to_json()["network"])
    expected, states = motions(network, stored)
    assert np.abs(states[:, 0] - expected[:, 7]).max() < 1e-11 * np.abs(expected[:, 7]).max()
    assert error(stored.original.apply(states), expected) < 1e-11


HARD = {
    "co2": example("co2"),
    "benzene": example("benzene"),
    "forced": example("chain"),
    "one pair": example("oscillator"),
    "complete": mechanical(laplacian(nx.complete_graph(9)) + np.eye(9), q=np.arange(9)),
    "ring": mechanical(laplacian(nx.cycle_graph(24)), q=np.arange(24) ** 2),
    "mesh": free(nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4))),
    "apart": hamiltonian([1, 4, 4, 9], -1, q=[1, 2, 3, 4]),
    "backwards": hamiltonian([[-2, 1], [1, -3]], [1, 2], q=[1, 0], p=[0, 1]),
    "cyclobutadiene": schrodinger(nx.cycle_graph(4), q=[1, 0, 0, 0], p=[0, 1, 0, 0]),
    "nearly repeated": mechanical([[1, 1e-9, 0], [1e-9, 1, 1e-9], [0, 1e-9, 1]], q=[1, 2, 3]),
}


@pytest.mark.parametrize("form", ["constants", "modes", "chain"])
@pytest.mark.parametrize("name", HARD)
def test_the_stored_network_leads_back_to_the_original_motion(name, form, tmp_path):
    network = HARD[name]
    result = reduced(network, tmp_path, to=form)
    stored = load(result.path)
    expected, states = motions(network, stored)
    assert result.exact
    assert error(stored.original.apply(states), expected) < 1e-10
    elsewhere = states * np.random.default_rng(0).normal(size=states.shape)
    own = hamiltonian_energy(stored.system, elsewhere)
    original = hamiltonian_energy(network.system, stored.original.apply(elsewhere))
    assert np.ptp(own - original) < 1e-9 * np.ptp(own)
    if form == "modes":
        assert result.after.synapses == result.after.neurons
    if form == "chain":
        assert states[:, 0] == pytest.approx(
            expected[:, 0], abs=1e-10 * np.abs(expected[:, 0]).max()
        )
        targets, sources = np.array(stored.system.weights.nonzero()) % stored.system.pairs
        assert np.abs(targets - sources).max() <= 1


@quick
@given(st.integers(0, 10**6), st.integers(0, 5), st.sets(st.integers(0, 5)))
def test_any_coordinate_of_a_turned_network_can_be_kept(seed, keep, turns):
    system, start = turned(dense(6, seed), turns)
    chain = to_chain(system, start, keep)
    states, expected = (
        Motion(chain.system, chain.start)([2, 9]),
        exponential(system, start, [2, 9]),
    )
    assert states[:, 0] == pytest.approx(expected[:, keep], abs=1e-11)
    assert error(chain.state_map.apply(states), expected) < 1e-11


def test_modes_that_the_kept_coordinate_does_not_see_stand_apart():
    # From one mass of a ring of 24, the 11 modes with a node there cannot be seen.
    system = reduced(HARD["ring"], keep=3).network.system
    assert system.synapses == (4 * 12 - 2) + 2 * 11


def test_a_band_keeps_the_motion_of_its_modes_about_the_full_equilibrium():
    network = example("chain")
    K, M = -network.system.weights[4:, :4].toarray(), np.diag([1.0, 1.5, 1.0, 2.0])
    squares, shapes = eigh(K, M)
    frequencies, shapes = np.sqrt(squares[1:3]), shapes[:, 1:3]
    rest = np.linalg.solve(K, [0, 0, 0, 0.5])
    expected = rest + shapes @ (
        np.cos(frequencies * 2) * (shapes.T @ M @ (network.start[:4] - rest))
    )
    result = reduced(network, band=tuple(frequencies))
    new = result.network
    assert new.original.apply(Motion(new.system, new.start)([2]))[0, :4] == pytest.approx(expected)
    assert not result.exact
    assert "left out: 2" in result.notes[0]


def test_what_a_selection_loses_is_said():
    notes = " ".join(reduced(HARD["apart"], lowest=2).notes)
    assert "2 modes share the frequency 2" in notes
    assert "kept hold 25% of" in " ".join(reduced(example("two_pair"), lowest=1).notes)


def test_the_eight_lowest_modes_of_bcsstk01():
    network = bcsstk01()
    expected = np.sqrt(np.linalg.eigvalsh(-network.system.weights[48:, :48].toarray()))[:8]
    new = reduced(network, lowest=8).network
    assert modes(new.system).frequencies == pytest.approx(expected, rel=1e-9)


def test_a_second_reduction_leads_back_to_the_first_network(tmp_path):
    network = example("co2")
    twice = load(reduced(load(reduced(network, tmp_path).path), tmp_path, to="modes").path)
    expected, states = motions(network, twice)
    assert error(twice.original.apply(states), expected) < 1e-11


def test_a_large_map_goes_into_a_file_of_its_own(tmp_path):
    result = reduced(free(nx.path_graph(150)), tmp_path)
    stored = load(result.path)
    assert len(stored.sources) > 1
    assert (stored.system.weights != result.network.system.weights).nnz == 0
    assert (stored.original.matrix == result.network.original.matrix).all()


def test_settings_are_carried_over_but_the_range_is_not(tmp_path):
    chip = {"order": "given", "seed": 5, "range": {"q": 2}}
    network = hamiltonian(
        [1, 2], -1, name='a "b"\n../é', duration=7, chip=chip, limits={"min_q": 9}
    )
    result = reduce(network, tmp_path, to="modes")
    stored = load(result.path)
    assert result.path.parent == tmp_path
    assert (stored.name, stored.duration, stored.start) == ('a "b"\n../é_modes', 7, None)
    assert (stored.chip.seed, stored.chip.range, stored.limits.min_q) == (5, None, 9)
    assert any("range" in note for note in result.notes)


def test_the_input_is_never_overwritten(tmp_path):
    path, text = tmp_path / "a_modes.toml", 'name = "a"\nmodel = "schrodinger"\nH = 1\n'
    path.write_text(text)
    with pytest.raises(InputError, match="is an input"):
        reduced(load(path), tmp_path, to="modes")
    assert path.read_text() == text


def test_it_says_why_nothing_was_eliminated():
    assert "no mode is a zero mode" in reduced(example("dense8")).notes[0]


def wide_span():
    S = np.diag([1e-14, 1, 2])
    S[0, 1:] = S[1:, 0] = 1e-8
    return hamiltonian(S, [[-1, 0.5, 0], [0.5, -1, 0], [0, 0, -1]])


@pytest.mark.parametrize(
    ("network", "options", "words"),
    [
        (hamiltonian([1, -1], -1), {"to": "modes"}, "runs away"),
        (example("chain"), {"to": "chian"}, "Did you mean 'chain'"),
        (example("chain"), {"keep": 4}, "from 0 to 3"),
        (example("chain"), {"keep": -1}, "from 0 to 3"),
        (example("chain"), {"lowest": 5}, "from 1 to 4"),
        (example("chain"), {"band": (0, 1)}, "No mode lies in the band"),
        (example("chain"), {"to": "chain", "lowest": 2}, "with --to modes"),
        (hamiltonian([0, 1], -1), {"keep": 0}, "takes part in no oscillation"),
        (hamiltonian(0, -1), {"to": "modes"}, "No mode oscillates"),
        (wide_span(), {"keep": 1}, "Reduce to modes instead"),
    ],
)
def test_a_reduction_that_does_not_exist_is_refused(network, options, words):
    with pytest.raises(InputError, match=words):
        reduced(network, **options)
