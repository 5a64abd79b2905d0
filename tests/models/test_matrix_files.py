import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.io import mmwrite
from scipy.sparse import coo_array

from hamvlsi.errors import InputError
from hamvlsi.models import load, mechanical, read_matrix
from hamvlsi.models.edges import as_edges

MATRIX = [[2.5, -1], [-1, 1500]]
BANNER = "%%MatrixMarket matrix coordinate real "


def read(folder, suffix, text):
    (folder / f"m.{suffix}").write_bytes(text.encode())
    return read_matrix(folder / f"m.{suffix}").toarray().tolist()


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", "\ufeff2.5,-1\r\n\r\n-1,1500\r\n"),
        ("csv", "sep=;\n2,5;-1\n-1;1500\n;\n"),
        ("csv", '"2.5", "\N{MINUS SIGN}1",\n-1 ,1.5D+03,\n'),
        ("csv", "Stiffness of 2 masses\n\na,b\n2.5,-1\n-1,1500"),
        ("csv", ",0,1\n0,2.5,-1\n1,-1,1500\n"),
        ("csv", "0,1\n2.5,-1\n-1,1500\n"),
        ("csv", "node,a,b\n1,2.5,-1\n2,-1,1500\n"),
        ("csv", '"","a","b"\n"a",2.5,-1\n"b",-1,1500\n'),
        ("tsv", "\ta\tb\na\t2,5\t-1\nb\t-1\t1500\n"),
        ("txt", "# from NumPy\n  2.5e+00  -1.0e+00\n -1.0e+00   1.5e+03\n% the end\n"),
        (
            "MTX",
            f"\ufeff{BANNER}symmetric\r\n% note\r\n\r\n2 2 3\r\n1 1 2.5\r\n1 2 -1\r\n2 2 1.5D+03",
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, suffix, text):
    assert read(tmp_path, suffix, text) == MATRIX


def test_vectors_and_patterns(tmp_path):
    assert read(tmp_path, "csv", ",0\n0,1.5\n1,2.5\n") == [[1.5], [2.5]]
    assert read(tmp_path, "csv", "mass\n1\n2\n3\n") == [[1], [2], [3]]
    assert read(tmp_path, "csv", "a,b\n1,2\n2,1\n") == [[1, 2], [2, 1]]
    assert read(tmp_path, "csv", "1\r\r\n2\r\r\n3\r\r\n") == [[1], [2], [3]]
    pattern = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"
    assert read(tmp_path, "mtx", pattern) == [[1, 1], [1, 0]]


numbers = st.floats(-1e30, 1e30) | st.integers(-2, 3).map(float)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=4), elements=numbers), st.booleans()
)
def test_what_numpy_and_scipy_write_is_read_exactly(tmp_path_factory, matrix, symmetric):
    folder = tmp_path_factory.mktemp("matrices")
    matrix = matrix @ matrix.T if symmetric else matrix
    np.save(folder / "a.npy", matrix)
    np.savetxt(folder / "a.csv", matrix, delimiter=",", header="a note")
    np.savetxt(folder / "a.txt", matrix)
    mmwrite(folder / "dense.mtx", matrix)
    mmwrite(folder / "sparse.mtx", coo_array(matrix))
    for path in folder.iterdir():
        assert read_matrix(path).toarray().tolist() == matrix.tolist(), path.name


@pytest.mark.parametrize(
    ("suffix", "text", "words"),
    [
        ("csv", "a,b\n", "holds no numbers"),
        ("csv", "1,2\n\n3\n4,5\n", "line 3 has 1 values"),
        ("csv", "1,2\n,4\n", "line 2: a cell is empty"),
        ("csv", "mass\n1,5\n2,5\n3,5\n", "line 2.*decimal comma"),
        ("csv", "1,2\n2,NaN\n", "line 2: 'NaN' is not"),
        ("csv", "1.o\n2\n", "line 1: '1.o' is not"),
        ("csv", "#N/A\n2\n", "line 1: '#N/A' is not"),
        ("csv", "mass\nn/a\n2\n", "line 2: 'n/a' is not"),
        ("csv", "1\n2\n\n4\n", "line 3 is blank"),
        ("csv", 'mass\n""\n2\n4\n', "line 2 is blank"),
        ("csv", "1,2 kg\n2,1\n", "line 1: '2 kg' is not"),
        ("csv", "1,500;2\n2;7\n", "line 1: in '1,500'.*decimals or thousands"),
        ("csv", "1.500;2\n2;7\n", "decimals or thousands"),
        ("csv", "1.500,5;2\n2;7\n", "decimals or thousands"),
        ("csv", ",a,b\nb,1,2\na,2,1\n", "must be in the columns' order"),
        ("csv", "1\0,\0002\0", "UTF-16"),
        ("xlsx", "1", "not an Excel workbook"),
        ("xls", "1", r"Save it as \.xlsx"),
        ("npy", "1,2\n3,4\n5,6\n", "not a .npy file"),
        ("mtx", "", "Expected '%%MatrixMarket"),
        ("mtx", "%%MatrixMarket matrix coordinate rational general\n1 1 0\n", "rational.*Expected"),
        ("mtx", BANNER + "general\n", "no size line"),
        ("mtx", BANNER + "general\n2.5 2 0\n", "line 2: expected the matrix's size"),
        ("mtx", BANNER + "general\n9000000000 9000000000 1\n1 1 1\n", "beyond the limit"),
        ("mtx", BANNER + "symmetric\n2 3 0\n", "cannot be 2 x 3"),
        ("mtx", BANNER + "general\n2 2 2\n1 1 1\n", "promises 2 entries, but 1"),
        ("mtx", BANNER + "general\n2 2 1\n1 1\n", "line 3: expected 3 numbers"),
        ("mtx", BANNER + "general\n2 2 1\n1 1 1,5\n", "line 3: '1,5' is not a number"),
        ("mtx", BANNER + "general\n2 2 1\n0 1 1\n", "line 3.*counts from 1"),
        ("mtx", BANNER + "symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4.*one triangle"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(tmp_path, suffix, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, suffix, text)


@pytest.mark.parametrize("array", [np.array([{}]), np.array([1j]), np.zeros((2, 2, 2))])
def test_only_plain_numbers_are_taken_from_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"plain numbers|Expected a real matrix|is complex"):
        read_matrix(tmp_path / "a.npy")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_matrix(tmp_path / "a.csv")


@pytest.mark.parametrize("heading", ["", "source,target\n"])
def test_edges_that_happen_to_count_are_not_taken_for_labels(tmp_path, heading):
    (tmp_path / "edges.csv").write_text(f"{heading}0,1\n1,2\n2,3\n")
    found = read_matrix(tmp_path / "edges.csv", square=False).toarray().tolist()
    assert found == as_edges(tmp_path / "edges.csv").ends.tolist() == [[0, 1], [1, 2], [2, 3]]


def test_column_numbers_over_a_table_of_any_shape_are_in_doubt(tmp_path):
    (tmp_path / "m.csv").write_text("0,1,2\n0.5,1.0,2.0\n")
    with pytest.raises(InputError, match="line 1 could be values, or the numbers of the columns"):
        read_matrix(tmp_path / "m.csv", square=False)


def test_a_matrix_that_is_symmetric_to_single_precision_is_symmetric():
    stiffness = np.array([[2, -1 / 3], [-1 / 3, 2]], np.float32)
    stiffness[0, 1] = np.nextafter(stiffness[0, 1], np.float32(0))
    weights = mechanical(stiffness).system.weights
    assert weights[2, 1] == weights[3, 0] == pytest.approx(1 / 3, rel=1e-6)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    st.integers(3, 5).flatmap(lambda n: arrays(float, (n, n), elements=numbers)),
    st.sampled_from([",", ", ", ";", "\t", "  "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from([None, "0123456", "1234567", "abcdefg"]),
    st.sampled_from([None, "", "node"]),
    st.sampled_from(["e", "E", "D"]),
    st.sampled_from(["", "\ufeff", "Stiffness\n"]),
)
def test_any_way_of_saving_gives_the_same_matrix(
    tmp_path_factory, matrix, separator, line_end, labels, corner, exponent, opening
):
    rows = [[f"{value:.17e}".replace("e", exponent) for value in row] for row in matrix]
    if labels:
        rows.insert(0, list(labels[: len(matrix)]))
    if labels and (corner or (corner == "" and separator.strip(" "))):
        rows = [[label, *row] for label, row in zip([corner, *labels], rows, strict=False)]
    text = opening + line_end.join(map(separator.join, rows))
    assert read(tmp_path_factory.getbasetemp(), "csv", text) == matrix.tolist()


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.sampled_from(["csv", "mtx", "npy", "toml"]), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path_factory, suffix, data):
    saved = io.BytesIO()
    np.save(saved, MATRIX)
    content = {
        "csv": b",a,b\na,2.5,-1\nb,-1,1500\n",
        "mtx": f"{BANNER}symmetric\n2 2 3\n1 1 2.5\n2 1 -1\n2 2 1500\n".encode(),
        "npy": saved.getvalue(),
        "toml": b'model = "mechanical"\nstiffness = [[2, -1], [-1, 2]]\n[initial]\nq = [1, 0]\n',
    }[suffix]
    for _ in range(data.draw(st.integers(1, 3))):
        at, cut = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 4))
        new = data.draw(st.text(',;.-e019[]{}()"\n\t =#%', max_size=3)).encode()
        content = content[:at] + new + content[at + cut :]
    path = tmp_path_factory.getbasetemp() / f"damaged.{suffix}"
    path.write_bytes(content)
    with suppress(InputError):
        network = load(path) if suffix == "toml" else mechanical(path)
        assert np.isfinite(network.system.weights.data).all()
