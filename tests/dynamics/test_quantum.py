"""Schrodinger's equation with a complex H, and its zero-energy states."""

import numpy as np
import pytest
from samples import example
from scipy.io import mmwrite
from scipy.linalg import expm
from scipy.sparse import csr_array, triu

import hamvlsi
from hamvlsi.dynamics.linear_reference import linear_references
from hamvlsi.dynamics.scaling import DRIVE

H = np.array([[1, 0.5 - 0.2j, 0], [0.5 + 0.2j, -1, 2j], [0, -2j, 0]])


@pytest.mark.parametrize("seed", range(3))
def test_the_motion_is_the_unitary_one_on_a_pair_a_site(seed):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=(4, 3 + seed % 2, 2)) @ [1, 1j]  # three columns leave a zero energy
    matrix = factor * [1, -1, 2, 1][: factor.shape[1]] @ factor.conj().T
    psi = rng.normal(size=(4, 2)) @ [1, 1j]
    network = hamvlsi.schrodinger(matrix, q=psi.real, p=psi.imag)
    run = hamvlsi.simulate(network, samples=5)
    expected = np.array([expm(-1j * matrix * t) @ psi for t in run.times])
    assert run.states == pytest.approx(np.c_[expected.real, expected.imag], abs=1e-10)
    assert run.observed["probability"] == pytest.approx(np.abs(expected) ** 2)
    assert hamvlsi.analyze(network).energies == pytest.approx(np.linalg.eigvalsh(matrix), abs=1e-12)
    assert linear_references(network)[0].reduction.system.pairs == factor.shape[1]


def test_a_flux_shifts_the_rings_energies_and_its_table_has_the_probabilities(tmp_path):
    ring = example("flux_ring")
    expected = np.sort(-2 * np.cos(2 * np.pi * np.arange(3) / 3 + np.arctan2(0.6, 0.8)))
    assert hamvlsi.analyze(ring).to_json()["energies"] == pytest.approx(expected)
    table = np.genfromtxt(
        tmp_path / hamvlsi.simulate(ring, tmp_path).csv, delimiter=",", names=True
    )
    assert sum(table[f"probability{k}"] for k in range(3)) == pytest.approx(1)


def test_every_form_of_a_complex_matrix_is_the_same(tmp_path):
    mmwrite(tmp_path / "half.mtx", csr_array(H), symmetry="hermitian")
    np.save(tmp_path / "h.npy", H)
    np.savetxt(tmp_path / "h.csv", H, delimiter=",")
    (tmp_path / "upper.csv").write_text("1,0.5-0.2i,0\n,-1,0+2i\n,,0\n")
    typed = [[1, "0.5-0.2j", 0], ["0.5 + 0.2j", -1, "2j"], [0, "-2j", 0]]
    for form in (typed, csr_array(triu(H)), *tmp_path.iterdir()):
        weights = hamvlsi.schrodinger(form).system.weights.toarray()
        assert (weights[:3, 3:] + 1j * weights[:3, :3] == H).all()
    mmwrite(tmp_path / "other.mtx", csr_array([[1, 1j], [1j, 1]]), symmetry="symmetric")
    for wrong in (tmp_path / "other.mtx", [1j, 1], [[1j, 0], [0, 1]]):
        with pytest.raises(hamvlsi.InputError, match="not Hermitian"):
            hamvlsi.schrodinger(wrong)


def test_an_edge_state_can_stay_on_the_chip():
    hops = np.diag([0.3, 1, 0.3, 1], 1)
    network = hamvlsi.schrodinger(hops + hops.T, q=[1, 0, 0, 0, 0])
    (removed,), (kept,) = (linear_references(network, keep) for keep in (False, True))
    assert (removed.reduction.system.pairs, kept.reduction.system.pairs) == (4, 5)
    assert not kept.scaling.centre.any()
    assert kept.scaling.to_sigmoid(kept.start)[0] == pytest.approx(DRIVE)
