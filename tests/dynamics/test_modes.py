import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import bcsstk01, definite, dense, error, example, exponential, laplacian, quick, turned
from scipy.linalg import eigh
from scipy.sparse import eye_array

from hamvlsi.dynamics import Motion, equilibrium, hamiltonian_energy, mode_energies, modes
from hamvlsi.dynamics.form import is_hamiltonian
from hamvlsi.dynamics.motion import require_bounded, window
from hamvlsi.errors import InputError
from hamvlsi.models import hamiltonian, mechanical, schrodinger
from hamvlsi.models.system import System

seeds = st.integers(0, 10**6)


def test_co2_has_the_textbook_frequencies_and_one_zero_mode():
    k, oxygen, carbon = 1600, 2.6560e-26, 1.9926e-26
    expected = np.sqrt([0, k / oxygen, k / oxygen + 2 * k / carbon])
    assert modes(example("co2").system).frequencies == pytest.approx(expected, rel=1e-13, abs=0)


def test_benzene_has_repeated_frequencies_of_both_signs():
    benzene = example("benzene")
    found = modes(benzene.system)
    assert sorted(found.frequencies * found.signs) == pytest.approx([-2, -1, -1, 1, 1, 2])
    assert not found.growth.any()
    # An atom has a sixth of each orbital, and H is half of the expected energy.
    assert np.abs(mode_energies(benzene.system, benzene.start)).sum() == pytest.approx(8 / 12)


@quick
@given(seeds, st.integers(1, 7), st.floats(-15, 15), st.floats(-30, 10))
def test_frequencies_do_not_depend_on_the_unit_of_any_coordinate(seed, pairs, log_k, log_m):
    rng = np.random.default_rng(seed)
    K, M, units = definite(rng, pairs), definite(rng, pairs), 10 ** rng.uniform(-6, 6, pairs)
    each = np.outer(units, units)
    network = mechanical(K * each * 10**log_k, M * each * 10**log_m)
    expected = np.sqrt(eigh(K, M, eigvals_only=True) * 10 ** (log_k - log_m))
    assert modes(network.system).frequencies == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_span_of_ten_thousand_is_not_a_zero_mode(sign):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 9)))[0]
    expected = np.logspace(-4, 0, 9)
    S = rotation * expected**2 @ rotation.T
    found = modes(hamiltonian(sign * S, -sign).system)
    assert found.frequencies == pytest.approx(expected, rel=1e-7)
    assert (found.signs == sign).all()
    assert not found.growth.any()


def test_bcsstk01_has_no_zero_mode():
    system = bcsstk01().system
    expected = np.sqrt(np.linalg.eigvalsh(-system.weights[48:, :48].toarray()))
    assert modes(system).frequencies == pytest.approx(expected, rel=1e-9)


def mixed_signature(seed):
    """Frequencies 1, 1, 1, 2, 2, 3 with energies of both signs, in skew coordinates."""
    rng = np.random.default_rng(seed)
    skew, energies = definite(rng, 6), np.diag([1.0, 1, -1, 2, -2, -3])
    inverse = np.linalg.inv(skew)
    I, J, q, p = rng.normal(size=(4, 6))
    return hamiltonian(skew @ energies @ skew, -inverse @ energies @ inverse, I, J, q=q, p=p)


def complete(seed):
    q, p = np.random.default_rng(seed).normal(size=(2, 20))
    return mechanical(laplacian(nx.complete_graph(20)) + np.eye(20), q=q, p=p)


@quick
@given(
    seeds,
    st.sampled_from([lambda seed: dense(6, seed), mixed_signature, complete]),
    st.sets(st.integers(0, 5)),
)
def test_the_motion_and_its_energies_are_exact_whichever_pairs_are_turned(seed, make, turns):
    system, start = turned(make(seed), turns)
    times = np.linspace(0, 20, 5)
    states = Motion(system, start)(times)
    assert error(states, exponential(system, start, times)) < 3e-12

    found, energies = modes(system), mode_energies(system, states)
    size = np.abs(energies[0]).sum()
    above_rest = hamiltonian_energy(system, states) - hamiltonian_energy(
        system, equilibrium(system)
    )
    assert energies.sum(axis=1) == pytest.approx(above_rest, abs=1e-11 * size)
    assert np.ptp(energies, axis=0).max() < 1e-11 * size
    assert found.left @ found.shapes == pytest.approx(np.eye(system.pairs), abs=1e-11)
    assert system.weights @ found.shapes == pytest.approx(
        1j * found.frequencies * found.shapes, abs=1e-11
    )


def test_h_is_de_wildes():
    S, T, I, J = np.array([[2.0, -1], [-1, 3]]), np.array([[-1, 0.2], [0.2, -2]]), [1, 2], [3, 4]
    q, p = np.array([0.3, -0.2]), np.array([0.5, 0.1])
    expected = q @ S @ q / 2 - J @ q - p @ T @ p / 2 + I @ p
    assert hamiltonian_energy(hamiltonian(S, T, I, J).system, np.r_[q, p]) == pytest.approx(
        expected
    )


def test_a_pulled_chain_rests_with_each_spring_stretched_alike():
    expected = [0.005, 0.01, 0.015, 0.02, 0, 0, 0, 0]
    assert equilibrium(example("chain").system) == pytest.approx(expected, rel=1e-13, abs=0)


def test_the_energy_of_drift_is_the_zero_modes():
    system = mechanical([[1, -1], [-1, 1]], [1, 3]).system
    assert mode_energies(system, np.array([0, 0, 2.0, 0])) == pytest.approx([0.5, 1.5])


def test_a_leak_is_not_hamiltonian_and_shows_as_decay():
    lossless = example("two_pair")
    leaky = System(lossless.system.weights - 0.01 * eye_array(4), np.array([0, 0, 1.0, 0]))
    assert is_hamiltonian(lossless.system)
    assert not is_hamiltonian(leaky)
    assert modes(leaky).growth == pytest.approx([-0.01, -0.01])
    assert modes(leaky).frequencies == pytest.approx([1, 3**0.5])
    assert (
        error(Motion(leaky, lossless.start)([9]), exponential(leaky, lossless.start, [9])) < 1e-12
    )
    with pytest.raises(InputError, match="Only bounded Hamiltonian"):
        mode_energies(leaky, lossless.start)


def test_weights_changed_in_place_are_noticed():
    system = example("oscillator").system
    modes(system)
    system.weights.data *= 2
    assert modes(system).frequencies == pytest.approx([2])


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (
            hamiltonian([1, -4, 1], -1, q=[1, 0, 0]),
            r"mode 0 \(mainly q\[1\], p\[1\]\) grows as exp\(2 t\)",
        ),
        (hamiltonian([1, 2], 1), "one of 2 such modes"),
        (hamiltonian([[0, 1], [1, 0]], [1, -1]), "while it oscillates at frequency 0.7071"),
        (
            hamiltonian([[1, 1], [1, 0]], [[0, -1], [-1, 0]]),
            "resonates with another at frequency 1",
        ),
        (mechanical([[0.999999, -1], [-1, 1]]), "meant to be a zero mode"),
        (
            mechanical([[1, -1], [-1, 1]], p=[1, 0]),
            r"q\[0\], q\[1\]\) drifts .* gains 0.5 .* momentum",
        ),
        (mechanical([[1, -1], [-1, 1]], q=[1, 0], p=[1e-7, 0]), "drifts"),
        (mechanical([[1e9, -1e9], [-1e9, 1e9]], 1e-26, q=[1e-12, 0], p=[1e-25, 0]), "drifts"),
        (mechanical([[1, -1], [-1, 1]], 1, [1, 0]), "no equilibrium.*no net force"),
        (mechanical([[1, -1], [-1, 1]], 1, [1, 0], q=0), "no equilibrium"),
        (hamiltonian([0, 1], -1, [1, 0], q=0), r"q\[0\] gains 1 "),
        (hamiltonian(1, [-1, 0], q=[0, 1]), r"p\[1\] gains -1 "),
    ],
)
def test_unbounded_motion_is_refused_with_its_cause(network, words):
    with pytest.raises(InputError, match=words):
        require_bounded(network.system, network.start)


@quick
@given(seeds)
def test_resonance_is_found_in_any_coordinates(seed):
    skew = definite(np.random.default_rng(seed), 2)
    inverse = np.linalg.inv(skew)
    system = hamiltonian(
        skew @ [[1, 1], [1, 0]] @ skew, -inverse @ [[0, 1], [1, 0]] @ inverse
    ).system
    with pytest.raises(InputError, match="runs away"):
        Motion(system, np.ones(4))([1])


@pytest.mark.parametrize(
    "network",
    [
        mechanical(laplacian(nx.path_graph(3)), [1, 2, 3], [0.1, 0.2, -0.3], p=[0.1, 0.2, -0.3]),
        hamiltonian([0, 1], -1, [1, 0], q=1, p=[-1, 0]),
        schrodinger(nx.cycle_graph(4), q=[1, 0, 0, 0], p=[0, 1, 0, 0]),
    ],
)
def test_a_zero_mode_at_rest_to_round_off_is_bounded(network):
    system, start = network.system, network.start
    require_bounded(system, start)
    assert error(Motion(system, start)([1, 9]), exponential(system, start, [1, 9])) < 1e-12


def test_a_growing_mode_is_followed():
    assert Motion(hamiltonian(-1, -1).system, np.array([1.0, 0]))([2])[0] == pytest.approx(
        [np.cosh(2), np.sinh(2)]
    )


def test_the_window_is_the_duration_or_ten_fast_periods():
    assert window(hamiltonian([1, 4], -1)) == pytest.approx(10 * np.pi)
    assert window(hamiltonian([1, 4], -1, duration=3)) == 3
    with pytest.raises(InputError, match="Give a duration"):
        window(hamiltonian(0, -1))


def test_a_network_too_large_for_modes_is_refused():
    with pytest.raises(InputError, match=r"100,000 q-p pairs.*at most 1,500"):
        modes(hamiltonian(np.ones(100_000), -1).system)
