import networkx as nx
import numpy as np
import pytest
from scipy.sparse import coo_matrix, diags_array

from hamvlsi.errors import InputError
from hamvlsi.models import hamiltonian, load, mechanical, schrodinger

S = np.array([[2.0, -1], [-1, 3]])
ZERO = np.zeros((2, 2))


def weights(network):
    return network.system.weights.toarray()


def test_each_model_lowers_to_its_equations():
    network = hamiltonian(S, [-1, -2], [1, 2], 3, p=[4, 5])
    assert (weights(network) == np.block([[ZERO, np.diag([1, 2])], [-S, ZERO]])).all()
    assert network.system.inputs.tolist() == [1, 2, 3, 3]
    assert network.start.tolist() == [0, 0, 4, 5]
    assert (weights(schrodinger(S)) == np.block([[ZERO, S], [-S, ZERO]])).all()
    masses = mechanical(1, S, [0, 7])
    assert weights(masses)[:2, 2:] == pytest.approx(np.array([[3, 1], [1, 2]]) / 5)
    assert masses.system.inputs.tolist() == [0, 0, 0, 7]
    assert masses.start is None


def test_every_kind_of_matrix_gives_the_same_network():
    graph = nx.Graph()
    graph.add_weighted_edges_from([(1, 1, 3), (1, 0, -1), (0, 0, 2)])
    for matrix in (S.tolist(), S.astype(np.int8), S.astype(np.float32), coo_matrix(S), graph):
        assert (weights(hamiltonian(matrix, -1)) == weights(hamiltonian(S, -1))).all()


def test_a_large_sparse_network_stays_sparse():
    pairs = 100_000
    stiffness = diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(pairs, pairs))
    assert mechanical(stiffness, np.arange(1, pairs + 1)).system.synapses == 4 * pairs - 2
    with pytest.raises(InputError, match="lumped"):
        mechanical(1, stiffness)


def test_asymmetry_from_round_off_is_accepted():
    found = weights(hamiltonian([[2, 1e-17, 1], [0, 2, 0], [1 + 1e-12, 0, 2]], -1))[3:, :3]
    assert (found == found.T).all()


@pytest.mark.parametrize(
    ("name", "identifier"),
    [
        ("Chain_3", "Chain_3"),
        ("Hückel ring", "Huckel_ring"),
        ("../x\n.end", "x_end"),
        ("2 masses", "network_2_masses"),
        ("链", "network"),
        ("a\n", "a"),
    ],
)
def test_the_identifier_is_safe(name, identifier):
    assert hamiltonian(1, -1, name=name).identifier == identifier


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            {"stiffness": [[2, -1], [-1.001, 2]]},
            r"stiffness\[0, 1\] is -1 but stiffness\[1, 0\] is -1.001",
        ),
        ({"stiffness": [[1e15, 0, 0], [0, 1, 1], [0, 0, 1]]}, "not symmetric"),
        ({"stiffness": nx.DiGraph([(0, 1)])}, "not symmetric"),
        ({"stiffness": nx.Graph()}, "must be a graph"),
        ({"stiffness": [[1, 2, 3], [2, 1, 0]]}, "2 x 3. Expected a square"),
        ({"stiffness": [[1, 2], [2]]}, r"stiffness\[1\] has 1 values"),
        ({"stiffness": [[1, 2], 2]}, "mixes numbers and lists"),
        ({"stiffness": [[1, np.nan], [np.nan, 1]]}, r"stiffness\[0, 1\] is nan"),
        ({"stiffness": S * 1j}, "stiffness is complex"),
        ({"stiffness": []}, "Expected real numbers"),
        ({"stiffness": [1, True]}, r"stiffness\[1\] is True"),
        ({"stiffness": np.ones(2_000_001)}, "beyond the limit"),
        ({"force": [0, np.inf]}, r"force\[1\] is inf"),
        ({"force": 1e200}, r"force is 1e\+200"),
        ({"force": S}, "one value for each q-p pair"),
        ({"q": [1]}, "q is a list of 1, but stiffness is 2 x 2"),
        ({"mass": [1, -2]}, r"mass\[1\] is -2"),
        ({"mass": [1, 10**400]}, "only finite numbers"),
        ({"mass": -1}, r"mass\[0\] is -1 \(and 1 more"),
        ({"mass": [[1, 2], [2, 1]]}, "not positive definite.*row 1"),
        ({"mass": [[0.1, 0.3], [0.3, 0.9]]}, "not positive definite"),
        ({"duration": 0}, "above zero"),
        ({"duration": 10**400}, "a finite time"),
        ({"duration": "3 s"}, "without a unit"),
        ({"durration": 1}, "Did you mean 'duration'"),
        ({"name": 3}, "Expected text"),
        ({"chip": {"range": {"x": 1}}}, r"\[chip\] range: 'x'"),
        ({"chip": 3}, "must be a table"),
        ({"limits": {"min_q": True}}, r"\[limits\] min_q is True"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(InputError, match=words):
        mechanical(**{"stiffness": S} | arguments)


HEAD = 'model = "hamiltonian"\nS = [1, 2]\nT = -1\n'


def test_a_file_from_windows_with_matrices_beside_it(tmp_path):
    folder = tmp_path / "my réseau"
    folder.mkdir()
    np.save(folder / "q 0.npy", [0.5, 0])
    (folder / "m.csv").write_text("2\n4\n")
    text = (
        'model = "mechanical"\nstiffness = 3\nmass = "m.csv"\n'
        '[initial]\nq = "q 0.npy"\n[run]\nduration = 2\n[chip]\neffort = 2\n'
    )
    (folder / "two.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    network = load(folder / "two.toml")
    assert (network.name, network.duration, network.chip.effort) == ("two", 2, 2)
    assert (weights(network) == weights(hamiltonian(3, [-0.5, -0.25]))).all()
    assert network.start.tolist() == [0.5, 0, 0, 0]


def test_a_reduced_file_of_format_1_opens(tmp_path):
    """Every release must pass this as it stands."""
    (tmp_path / "a.toml").write_text(
        'format = 1\nname = "a"\nmodel = "hamiltonian"\nS = [2.0]\nT = [-2.0]\n'
        "[initial]\nq = [1.0]\np = [0.0]\n[original]\n"
        "matrix = [[0.5, 0.0], [-0.5, 0.0], [0.0, 1.0], [0.0, -1.0]]\n"
        "offset = [3.0, 3.0, 0.0, 0.0]\n"
    )
    network = load(tmp_path / "a.toml")
    assert network.original.apply(network.start).tolist() == [3.5, 2.5, 0, 0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("S = [1,\nT", "not a network file in TOML.*line 2"),
        ("S = 1", "must name its model"),
        ('model = "Schroedinger"', "Did you mean 'schrodinger'"),
        ('model = "hopfield"', "needs either 'T' or 'patterns'"),
        ('model = "mechanical"\nstifness = 1', "Did you mean 'stiffness'"),
        ('model = "hamiltonian"\nS = 1', "needs 'T'"),
        (HEAD + "j = 1", "Did you mean 'J'"),
        (HEAD + "q = 1", r"belongs under the heading \[initial\]"),
        (HEAD + "initial = [1, 2]", "must be a table"),
        (HEAD + "[inital]\nq = 1", "Did you mean 'initial'"),
        (HEAD + "[initial]\nJ = 1", r"key in \[initial\]: 'J'"),
        (HEAD + "[limits]\nenergy_drfit = 1", "Did you mean 'energy_drift'"),
        (HEAD + 'self_terms = "restoring"\n[initial]\nq = 1', "between -1 and 1"),
        (HEAD + 'self_terms = "no"', "Did you mean 'none'"),
        (HEAD + 'self_terms = ["none"]', r"self_terms: \['none'\]"),
        (HEAD + 'I = "1e3"', "I is '1e3', but there is no file"),
        (HEAD + 'I = [1, "2"]', r"I\[1\] is '2'"),
        (HEAD + "format = 2", "Upgrade"),
        (HEAD + "[original]\noffset = [0]", "needs both"),
        (HEAD + "[original]\nmatrix = [[1, 0], [0, 1]]\noffset = [0, 0]", "does not fit"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, words):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.toml.*{words}"):
        load(tmp_path / "a.toml")
