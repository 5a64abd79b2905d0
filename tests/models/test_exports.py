"""Matrices as other programs write them."""

import gzip
import json
import time
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from scipy.io import hb_write, mmwrite, savemat
from scipy.sparse import coo_array, csc_array, csr_array, save_npz, triu

from hamvlsi import InputError, analyze, hopfield, load, mechanical, route, schrodinger
from hamvlsi.cli import main
from hamvlsi.models import read_matrix
from hamvlsi.models.edges import as_edges
from hamvlsi.models.text import read_text
from hamvlsi.routing.pattern import as_pattern

K = np.array([[4.5, -1, 0], [-1, 3, -2], [0, -2, 6]])
ROWS = "4.5,-1,0\n-1,3,-2\n0,-2,6\n"
RSA = f"""\
{"A frame":72}FRAME
             5             1             1             2             1
RSA                        3             3             5             0
(4I1)           (5I1)           (1P,3D11.4)         (3E11.4)
F                          1             0
1356
12233
 4.5000D+00-1.0000D+00 3.0000D+00
-2.0000D+00 6.0000D+00
 1.0000E+00 1.0000E+00 1.0000E+00
"""
ABAQUS = """\
7,1, 7,1,  4.500000000000000e+00
7,6, 7,1, -1.000000000000000e+00
7,6, 7,6,  3.000000000000000e+00
12,1, 7,6, -2.000000000000000e+00
12,1, 12,1,  6.000000000000000e+00
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, text):
    with (gzip.open if name.endswith(".gz") else open)(name, "wt", encoding="utf-8") as file:
        file.write(text)
    return name


def read(name):
    return read_matrix(name).toarray().tolist()


def stiffness_of(network):
    return (-network.system.weights.toarray()[3:, :3]).tolist()


def workbook(name, **sheets):
    book = Workbook()  # its first sheet stays empty
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


@pytest.mark.parametrize(
    "text",
    [
        ",3z,4x,4y\n3z,4.5,-1,0\n4x,-1,3,-2\n4y,0,-2,6\n",
        "node,7,12,30\n7,4.5,-1,0\n12,-1,3,-2\n30,0,-2,6\n",
        "Node ID;a;b;c\n7;4,5;-1;0\n12;-1;3;-2\n30;0;-2;6\n",
        "12/05/2025\n2nd floor,,\nx,y,z\n1/m,1/m,1/m\n" + ROWS,
        ROWS + ",,\nFrom table 4; page 12,,\nChecked\n",
        ROWS.replace("-", "\N{EN DASH}"),
        "4.5+0i,-1+0i,0+0i\n-1+0i,3+0i,-2-0i\n0+0i,-2+0i,6+0i\n",
        "4.5,-1,0\n,3,-2\n,,6\n",
        "4.5 -1 0\n3 -2\n6\n",
        "Floor stiffness of the frame\n" + ROWS.replace(",", " "),
        ",node,a,b,c\n,1,4.5,-1,0\n,2,-1,3,-2\n,3,0,-2,6\n",
        ",a,b,c\na,4.5\nb,-1,3\nc,0,-2,6\n",
        "4,5;;\n-1;3;\n0;-2;6\n",
    ],
)
def test_a_table_among_titles_labels_and_notes(text):
    assert read(written("k.csv", text)) == K.tolist()


@pytest.mark.parametrize(
    "heading", ["node,mass\n1,", "DOF,m\n0.0e+00,", "#,kg\n1,", "# node,mass\n1,", "a\nfloor,m\n1,"]
)
def test_two_numbered_masses_are_no_matrix(heading):
    assert read(written("m.csv", f"{heading}2\n2,7\n")) == [[2], [7]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Knoten;Masse\n1;2\n2;7\n", "line 2 could hold a node's number"),
        ("mass,node\n3,1\n1,2\n", "line 2 could hold a node's number"),
        (",node,mass\n0,1,2\n1,2,7\n", "line 2 could hold a node's number"),
        ("node,mass\n2,7\n1,2\n", "numbered upward"),
        ("node\n1\n2\n", "line 2 could hold a node's number"),
        ("massa\n3,1\n1,7\n", "line 2.*decimal comma"),
        ("massa\n3\n1,7\n", "line 2 has 1 values"),
        ("1,,3\n", "line 1: a cell is empty"),
        ("a,b,c\n1,3,\n", "line 2: a cell is empty"),
        (",-1,0\n-1,3,-2\n0,-2,6\n", "line 1: a cell is empty"),
        ("O.5\n2\n3\n", "line 1: 'O.5'"),
        ("l0\n2\n3\n", "line 1: 'l0'"),
        ("2kg\n2\n3\n", "line 1: '2kg'"),
        ("a,l.5\nb,2\nc,3\n", "line 1: 'l.5'"),
        ("2\n3\nfour\n", "line 3: 'four'"),
        ("2\n3\n\n4.o\n", "line 4: '4.o'"),
        ("a,b\n2 kg,1\n1 kg,3\n", "line 2: '2 kg'"),
        ("1 1 9\n2 1 -4\n2 2 4\n", "row, column, value"),
        ("1 1 9\n2 1 -4\n1 2 -4\n2 2 4\n", "row, column, value"),
        ("1,1,1,1,9\n2,1,2,1,4\n", "Abaqus"),
        ("1+0j,0+2j\n0-2j,1+0j\n", r"is complex: its entry \[0, 1\] is 0\+2j"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        mechanical(written("k.csv", text))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (K, {"symmetry": "general"}),
        (K.astype(np.float32), {}),
        (np.abs(K).astype(np.uint64), {}),
        (K.astype(int), {}),
        (K + 0j, {"symmetry": "general"}),
        (K + 0j, {"symmetry": "symmetric"}),
        (K + 0j, {"symmetry": "hermitian"}),
        (np.triu(K, 1) - np.tril(K, -1), {"symmetry": "skew-symmetric"}),
    ],
)
def test_every_kind_of_matrix_market_under_any_name(tmp_path, matrix, options, sparse):
    mmwrite("k.mtx", coo_array(matrix) if sparse else matrix, **options)
    text = (tmp_path / "k.mtx").read_text()
    for name in ("k.mtx", "k.txt", "k.csv", "k", "k.stiff", "k.mtx.gz"):
        assert read(written(name, text)) == matrix.real.tolist()


def test_binary_files_and_harwell_boeing():
    np.savez_compressed("one.npz", K)
    np.savez("two.npz", K=K, M=2 * K)
    save_npz("sparse.npz", csr_array(K))
    np.save("complex.npy", K + 0j)
    savemat("one.mat", {"K": csc_array(K), "title": "a frame"}, do_compression=True)
    savemat("two.mat", {"K": K, "M": 2 * K}, format="4")
    savemat("nested.mat", {"Problem": {"A": csc_array(K), "name": "frame"}})
    hb_write("k.rua", csc_array(K))
    labelled = [["A frame"], [], [None, "a", "b", "c"], *zip("abc", *K.tolist(), strict=True)]
    names = [
        *("one.npz", "two.npz:K", "sparse.npz", "complex.npy", "one.mat", "two.mat:K", "k.rua"),
        "nested.mat:Problem.A",
        written("k.rsa", RSA),
        written("k.rb.gz", RSA),
        workbook("one.xlsx", About=[["Made by hand"]], K=labelled),
        workbook("two.xlsx", M=[[1]], K=[[4.5], [-1, 3], [0, -2, 6]]) + ":K",
    ]
    for name in names:
        assert read(name) == K.tolist(), name
        assert as_pattern(name).network.system.synapses == 7 + 3, name
    assert as_edges("sparse.npz").ends.tolist() == as_edges("k.rsa").ends.tolist()


def test_a_network_file_chooses_among_matrices(tmp_path):
    np.savez("frame.npz", K=K, M=[1, 2, 4])
    text = 'model = "mechanical"\nstiffness = "frame.npz:K"\nmass = "frame.npz:M"\n'
    network = load(tmp_path / written("frame.toml", text))
    assert stiffness_of(network) == K.tolist()
    assert network.system.weights.diagonal(3).tolist() == [1, 0.5, 0.25]
    assert tmp_path / "frame.npz" in network.sources


def test_a_file_that_is_not_one_matrix_is_refused():
    np.savez("two.npz", K=K, M=K)
    np.savez("objects.npz", K=np.array([{}]))
    np.savez("wild.npz", format="csr", shape=[2, 2], data=[1.0], indices=[9], indptr=[0, 1, 1])
    savemat("two.mat", {"K": K, "M": K})
    savemat("nested.mat", {"Problem": {"A": K}})
    mmwrite("complex.mtx", np.array([[1, 1j], [-1j, 1]]))
    refusals = {
        "two.npz": 'more than one array. Choose from K, M, .* "two.npz:K"',
        "two.npz:C": "no array of numbers named 'C'",
        "objects.npz": "not a .npz file of plain numbers",
        "wild.npz": "not a .npz file of plain numbers",
        "two.mat": "more than one matrix",
        "nested.mat": "nested.mat:Problem.A",
        "complex.mtx": "is complex",
        written("new.mat", "MATLAB 7.3 MAT-file".ljust(124) + "\0\2IM"): "-v7",
        workbook("two.xlsx", K=[[1]], M=[[2]]): "more than one sheet. Choose from K, M",
        workbook("sum.xlsx", K=[[1], [2], ["=A1+A2"]]): "line 3: '=A1\\+A2'",
        written("k.rse", RSA.replace("RSA", "RSE")): "Export it assembled",
        written("short.rsa", RSA[: RSA.index("-2.0")]): "promises 5 numbers",
        written("twice.mtx", ABAQUS + ABAQUS): "line 6.*repeats",
        written("k.dot", "graph {}"): "Expected Matrix Market, Harwell-Boeing",
    }
    for name, words in refusals.items():
        with pytest.raises(InputError, match=words):
            read_matrix(name)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(["rsa", "mtx", "npz", "xlsx", "csv.gz"]), st.data())
def test_a_damaged_export_never_crashes(tmp_path_factory, suffix, data):
    path = tmp_path_factory.getbasetemp() / f"damaged.{suffix}"
    if suffix == "npz":
        save_npz(path, csr_array(K), compressed=False)
    elif suffix == "xlsx":
        workbook(path, K=K.tolist())
    else:
        written(str(path), {"rsa": RSA, "mtx": ABAQUS, "csv.gz": ROWS}[suffix])
    content = path.read_bytes()
    at, cut = data.draw(st.integers(0, 9999)) % len(content), data.draw(st.integers(0, 4))
    new = data.draw(st.text(",.-e019()\n I", max_size=3)).encode()
    path.write_bytes(content[:at] + new + content[at + cut :])
    with suppress(InputError):
        assert np.isfinite(mechanical(path).system.weights.data).all()


@pytest.mark.parametrize("name", ["k.mtx", "k.txt", "k.mtx.gz"])
def test_abaqus_masses_go_to_their_own_nodes(name):
    masses = written("m.mtx", "** lumped\n12,1, 12,1, 5.0\n7,1, 7,1, 2.0\n")
    network = mechanical(written(name, ABAQUS), masses)
    condensed = np.array([[4.5 - 1 / 3, -2 / 3], [-2 / 3, 6 - 4 / 3]])
    expected = np.sort(np.linalg.eigvals(condensed / [[2], [5]])) ** 0.5
    assert analyze(network).frequencies == pytest.approx(expected)
    assert "q[1] (node 7, DOF 6)" in network.system.notes[-1]
    with pytest.raises(InputError, match="node 8, DOF 1, which the first"):
        mechanical(name, written("m.mtx", "8,1, 8,1, 5.0\n"))


def test_an_exported_triangle_is_mirrored_and_a_typed_one_is_refused(capsys):
    mmwrite("k.mtx", triu(K))
    np.save("k.npy", np.tril(K))
    for source in ("k.mtx", "k.npy", triu(K)):
        assert stiffness_of(mechanical(source)) == stiffness_of(schrodinger(source)) == K.tolist()
    assert hopfield("k.npy").system.terms[0].weights.size == 5  # it need not be symmetric
    with pytest.raises(InputError, match="only one triangle"):
        mechanical(np.triu(K).tolist())

    written("a.toml", 'model = "hamiltonian"\nS = "k.mtx"\nT = -1\n')
    note = "S holds one triangle, which was mirrored to make it symmetric."
    for command in ("analyze", "reduce", "route"):
        assert main([command, "a.toml"]) == 0
        assert note in capsys.readouterr().out
        assert main([command, "a.toml", "--json"]) == 0
        assert note in json.loads(capsys.readouterr().out)["notes"]


class Operator:
    def full(self):
        return K + 1e-17j


class Frame:
    def __array__(self, dtype=None, copy=None):
        return K + 0j


@pytest.mark.parametrize(
    "H",
    [
        Operator(),
        Frame(),
        csr_array(K + 0j),
        [[Fraction(value) for value in row] for row in K],
        [[f"{value}+0j" for value in row] for row in K],
    ],
)
def test_a_real_hamiltonian_in_any_form(H):
    assert stiffness_of(schrodinger(H)) == K.tolist()


@pytest.mark.parametrize("coupling", [0.5 - 1e-9j, "0.5-0.2j", complex(0, np.nan)])
def test_a_complex_hamiltonian_that_is_not_hermitian_is_refused(coupling):
    with pytest.raises(InputError, match=r"H\[0, 1\] is "):
        schrodinger([[1, coupling], [coupling, 1]])


@pytest.mark.parametrize("row", ["0," * 2999 + "0\n", "0 " * 3000 + "\n", "1\n" * 1000])
def test_an_oversize_table_is_refused_before_it_is_parsed(row):
    name, started = written("k.csv", row * 3000), time.process_time()
    for reader in (read_matrix, route)[: 1 if row[0] == "1" else 2]:
        with pytest.raises(InputError, match="beyond the limit for a table"):
            reader(name)
    assert time.process_time() - started < 2


def test_gzip_that_unpacks_past_the_limit_is_refused(tmp_path):
    path = tmp_path / written("k.mtx.gz", "1" * 2_000_001)
    with pytest.raises(InputError, match="unpacks to more than the limit of 2 MB"):
        read_text(path, 2_000_000)
    assert len(read_text(path, 2_000_001)) == 2_000_001
