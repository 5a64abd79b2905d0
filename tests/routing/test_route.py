import csv
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
from counting import cost
from PIL import Image
from scipy.sparse import coo_array

from hamvlsi.cli import main
from hamvlsi.errors import InputError
from hamvlsi.flow.route import compare, route, score_placement
from hamvlsi.models import load
from hamvlsi.routing import Wiring, place
from hamvlsi.routing.pattern import as_pattern

KITE = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)])
MATRIX = nx.to_numpy_array(KITE)
NUMBERED, NAMED = tuple("01234"), ("a", "b b", "c", "d", "é")


def wires(source):
    return Wiring.of(as_pattern(source).network.system).ends.tolist()


@pytest.fixture
def run(capsys, tmp_path):
    def run(path, *flags):
        status = main(["route", str(path), "-o", str(tmp_path / "out"), *flags])
        return status, capsys.readouterr().out

    return run


def test_a_bare_matrix_is_s_with_t_the_identity():
    expected = [[q, 5 + p] for q, p in np.argwhere(MATRIX + np.eye(5))]
    lopsided = MATRIX * np.arange(1, 6)  # only its pattern is symmetric
    for source in (MATRIX, coo_array(MATRIX), MATRIX > 0, lopsided, KITE, nx.MultiDiGraph(KITE)):
        assert wires(source) == expected


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("k.edges", "# a kite\n3 4\n0 1\n0 2\n1 2\n2 3 # tail\n", NUMBERED),
        ("k.edgelist", "0 1 {}\n0 2 {'weight': 2.5, 'c': 1}\n1 2 {}\n2 3 {}\n3 4 {}", NUMBERED),
        ("k.txt", "My kite\nleft right\n0 1\n0 2\n1 2\n2 3\n3 4\n4 0 0", NUMBERED),
        ("k.tsv", "10\t20\n10\t30\n20\t30\n30\t40\n40\t100\n", ("10", "20", "30", "40", "100")),
        ("k.txt", "0.0e+00 1.0e+00\n0 2.0\n1 2\n2 3\n3 4\n", NUMBERED),
        ("k.el", 'a "b b"\na c\n"b b" c\nc d\nd é\né d\n', NAMED),
        ("k.csv", "\ufeffSource,Target\r\na,b b\r\na,c\r\nb b,c\r\n,\r\nc,d\r\nd,é\r\n", NAMED),
        ("k.csv", ";weight;from;to\n0;1,5;0;1\n1;2;0;2\n2;1;1;2\n3;1;2;3\n4;1;3;4", NUMBERED),
        ("k.csv", "\n".join(",".join(map(str, row)) for row in MATRIX), None),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, text, labels):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert wires(tmp_path / name) == wires(KITE)
    assert as_pattern(tmp_path / name).labels == labels


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Paris Rome\nparis Oslo", "'Paris' and 'paris' were taken as different nodes."),
        ("0 1\n1 2\n2 three", "'three' was taken as a node, though most nodes are numbers."),
        ("in out\na b\nb c", "'in' and 'out' were taken as nodes."),
        ("left right\n0 1\n1 2", "Line 1 of g.edges was taken as its heading."),
    ],
)
def test_a_doubtful_reading_is_reported(tmp_path, text, note):
    (tmp_path / "g.edges").write_text(text)
    assert note in " ".join(route(tmp_path / "g.edges").notes)


def test_graphml_and_matrix_market(tmp_path):
    nx.write_graphml(nx.relabel_nodes(KITE, dict(enumerate(NAMED))), tmp_path / "k.graphml")
    scipy.io.mmwrite(tmp_path / "k.mtx", coo_array(MATRIX), field="pattern", symmetry="symmetric")
    assert wires(tmp_path / "k.graphml") == wires(tmp_path / "k.mtx") == wires(KITE)
    assert route(tmp_path / "k.graphml").labels == NAMED


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("g.edges", "# nothing\n", "holds no edges"),
        ("g.edges", "0 1\n2\n1 2\n", "line 2: expected two nodes"),
        ("g.edges", "a b\nNew York Boston\n", "line 2: .* Quote a name"),
        ("g.csv", "0,1,1\n1,0,1\n1,1,0\n", "a 3 x 3 matrix or a list of 3 edges"),
        ("g.csv", "0,1,0,0\n0,0,1,0\n0,0,0,1\n1,0,0,0\n", r"not symmetric: S\[0, 3\]"),
        ("g.csv", ",1\n0,2\n1,2\n2,3\n", "line 1: expected two nodes"),
        ("g.csv", "0,1\nNaN,2\n1,2\n", "line 2: 'NaN' is a missing value"),
        ("g.csv", "0,1\n#REF!,2\n1,2\n", "line 2: '#REF!' is a missing value"),
        ("g.graphml", "<graphml><graph>", "not valid GraphML"),
        ("g.dot", "graph { a -- b }", "Expected .toml"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=words):
        route(tmp_path / name)


def test_the_command_gives_the_placement_that_other_stages_use(run, tmp_path):
    np.save(tmp_path / "S.npy", nx.to_numpy_array(nx.gnp_random_graph(14, 0.3, 5)))
    path = tmp_path / "net.toml"
    path.write_text('model = "hamiltonian"\nS = "S.npy"\nT = -1\n[chip]\nseed = 3\n')
    status, output = run(path, "--json")
    result, network = json.loads(output), load(path)
    placement = place(network.system, network.chip)
    assert status == 0
    assert (result["order"], result["turned"]) == ([*placement.order], [*placement.turned])
    assert cost(network.system, result["order"], result["turned"]).items() <= result.items()
    assert (
        json.loads((tmp_path / "out/net_route.json").read_text())
        == {"written_by": "hamvlsi"} | result
    )
    given = json.loads(run(path, "--json", "--order", "given")[1])
    assert given["order"] == list(range(14))
    assert given["crossings"] == result["baselines"]["given"]["crossings"] > result["crossings"]
    assert run(path, "--objective", "beauty")[0] == 2


def test_the_table_and_the_picture_of_a_chain(run, tmp_path):
    (tmp_path / "chain.edges").write_text("a b\nc d\nb c\n")
    _, output = run(tmp_path / "chain.edges")
    rows = [line.split() for line in output.splitlines()]
    assert ["given", "order", "3", "6", "2", "8"] in rows
    assert ["hamvlsi", "0", "6", "2", "8"] in rows
    assert "Proved optimal for crossings." in output
    with Image.open(tmp_path / "out/chain_channel.png") as image:
        red, _, blue = np.asarray(image, dtype=int).transpose(2, 0, 1)
    # Wires within a row are blue, and only turns make them.
    before, after = np.array_split(blue > red + 50, 2)
    assert after.any()
    assert not before.any()


def test_scoring_a_placement_of_ones_own():
    order, turned = [4, 2, 0, 1, 3], [True, False, False, True, False]
    expected = cost(as_pattern(KITE).network.system, order, turned)
    assert expected.items() <= vars(score_placement(KITE, order, turned)).items()


def test_comparing_networks_exports_csv(tmp_path):
    compare({"kite, small": KITE, "chain": nx.path_graph(6)}).to_csv(tmp_path / "table.csv")
    rows = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    crossings = {(row["network"], row["placement"]): int(row["crossings"]) for row in rows}
    assert len(crossings) == 2 * 8
    assert (crossings["chain", "given"], crossings["chain", "hamvlsi"]) == (5, 0)
    assert crossings["kite, small", "crossbar"] == 10**2
    assert len(compare([KITE, MATRIX]).results) == 2


def test_the_manuals_snippet_runs():
    page = (Path(__file__).parents[2] / "docs/routing.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], {})
