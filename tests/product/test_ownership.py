"""No network touches another's files or the user's, and nothing outlives the chip it describes."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sigmoid
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.flow.layout import draw, write_verdict
from hamvlsi.flow.netlist import write_circuit
from hamvlsi.flow.stale import withdraw_verdict
from hamvlsi.manifest import MANIFEST_FILE
from hamvlsi.report.waveforms import write_comparison, write_waveforms
from hamvlsi.spice import ngspice
from hamvlsi.storage import write_text
from hamvlsi.targets.tinytapeout import submission as tinytapeout
from hamvlsi.targets.tinytapeout import template

TILE = {"target": "tinytapeout", "tile": "2x2"}
SUBMISSION = {"info.yaml", "src/project.v", "docs/info.md", "gds/tt_um_osc.gds", "LICENSE"}


def spring(name="osc", q=0.1, **given):
    return sigmoid.mechanical(8, mass=2, q=q, name=name, duration=3, **given)


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def plant(network, folder, *names):
    """Results, written as the commands write them, without the simulations."""
    for name in names:
        write_text(network.output(folder, name), "Written by hamvlsi: passed")


@pytest.fixture(scope="module")
def drawn_tile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tile")
    return hamvlsi.layout(spring(chip=TILE), folder), contents(folder)


@pytest.fixture
def tile(drawn_tile, tmp_path):
    """A submission in tmp_path."""
    drawn, files = drawn_tile
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    return replace(drawn, folder=tmp_path)


def test_names_without_a_latin_letter_have_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["Пружина", "ばね", "ばね 2", "弹簧 2", "network", "2"]
    folders = [spring(name).default_folder().name for name in names]
    assert len(set(folders)) == len(names)
    assert folders[-2:] == ["network", "network_2"]


@pytest.mark.parametrize("recorded", [True, False])
def test_a_name_that_is_anothers_file_is_refused_both_ways(tmp_path, recorded):
    for first, second in [("osc", "osc_testbench"), ("osc_testbench", "osc")]:
        hamvlsi.netlist(spring(first), folder := tmp_path / first)
        if not recorded:
            (folder / MANIFEST_FILE).unlink()
        before = contents(folder)
        with pytest.raises(hamvlsi.InputError, match=f"belongs to the \\w+ '?{first}\\b"):
            hamvlsi.netlist(spring(second), folder)
        assert contents(folder) == before


@pytest.mark.parametrize("names", [("a b", "a-b"), ("Feder", "Féder"), ("mode α", "mode β")])  # noqa: RUF001
def test_names_with_one_identifier_get_their_own_folders(tmp_path, monkeypatch, names):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        for name in names:
            text = f'name = "{name}"\nmodel = "mechanical"\nstiffness = 1'
            Path("in.toml").write_text(text, encoding="utf-8")
            assert main(["route", "in.toml"]) == 0
    found = [json.loads(path.read_bytes())["name"] for path in Path("out").glob("*/*route.json")]
    assert sorted(found) == sorted(names)
    assert main(["route", "in.toml", "-o", f"out/{spring(names[0]).identifier}"]) == 2


@pytest.mark.parametrize("recorded", [True, False])
def test_a_new_chip_spares_a_network_whose_name_looks_like_its_view(tmp_path, recorded):
    for name in ("osc_extracted", "Osc", "osc"):
        hamvlsi.netlist(spring(name), tmp_path)
    if not recorded:
        (tmp_path / MANIFEST_FILE).unlink()
    theirs = {k: v for k, v in contents(tmp_path).items() if k.startswith(("osc_ex", "Osc"))}
    hamvlsi.netlist(spring(chip={"copies": 2}), tmp_path)
    assert sum("/" not in name for name in theirs) == 6
    assert theirs.items() <= contents(tmp_path).items()


def test_the_templates_placeholders_give_way_but_no_file_of_the_users(tmp_path, monkeypatch):
    circuit, blank = hamvlsi.netlist(spring(chip=TILE)), b'title: ""\n'
    monkeypatch.setattr(template, "PLACEHOLDERS_SHA256", {"info.yaml": sha256(blank).hexdigest()})
    (tmp_path / "LICENSE").write_text("MIT")
    (tmp_path / "info.yaml").write_text("title: mine")
    with pytest.raises(hamvlsi.InputError, match=r"info\.yaml was not written by hamvlsi"):
        draw(circuit, tmp_path)
    (tmp_path / "info.yaml").write_bytes(blank)
    draw(circuit, tmp_path)
    assert "tt_um_osc" in (tmp_path / "info.yaml").read_text()
    hamvlsi.netlist(spring(), tmp_path)  # a macro takes the submission's place
    assert (tmp_path / "LICENSE").read_text() == "MIT"


def test_a_submission_has_the_templates_licence(drawn_tile):
    assert drawn_tile[1]["LICENSE"].split()[:4] == b"Apache License Version 2.0,".split()


@pytest.mark.parametrize("recorded", [True, False])
def test_a_folder_holds_one_submission(tile, tmp_path, recorded):
    if not recorded:
        (tmp_path / MANIFEST_FILE).unlink()
    before = contents(tmp_path)
    with pytest.raises(hamvlsi.InputError, match=r"belongs to the .*osc"):
        hamvlsi.layout(spring("other", chip=TILE), tmp_path)
    assert contents(tmp_path) == before
    hamvlsi.netlist(spring("other"), tmp_path)
    assert before.items() - contents(tmp_path).items() <= {
        (MANIFEST_FILE, before.get(MANIFEST_FILE))
    }


def test_another_networks_testbench_keeps_its_models(tmp_path):
    slow = hamvlsi.netlist(spring(), tmp_path).at("ss")
    write_circuit(slow, tmp_path)
    with pytest.raises(hamvlsi.InputError, match="models of the corner ss"):
        hamvlsi.netlist(spring("other"), tmp_path)


def test_a_csv_is_ours_only_as_we_wrote_it(tmp_path):
    path, mine = tmp_path / "osc_ideal.csv", "t,q[0],p[0],u[0],w[0],H\n0,3,1,0,0,2\n"
    path.write_text(mine)
    with pytest.raises(hamvlsi.InputError, match="not written by hamvlsi"):
        hamvlsi.simulate(spring(), tmp_path)
    path.unlink()
    for q in (0.1, 0.2):
        hamvlsi.simulate(spring(q=q), tmp_path)
        assert np.loadtxt(path, delimiter=",", skiprows=1)[0, 1] == pytest.approx(q)
    path.write_text(mine)
    with pytest.raises(hamvlsi.InputError, match="edited since"):
        hamvlsi.simulate(spring(), tmp_path)
    assert path.read_text() == mine

    (tmp_path / MANIFEST_FILE).unlink()  # beside our plot, it could be ours or the user's
    hamvlsi.simulate(spring(), tmp_path)
    assert (tmp_path / "osc_ideal.csv.bak").read_text() == mine


def test_a_damaged_manifest_is_named(tmp_path):
    (tmp_path / MANIFEST_FILE).write_text('{"files": [')
    with pytest.raises(hamvlsi.InputError, match="damaged"):
        hamvlsi.analyze(spring(), tmp_path)


RESULTS = {"osc_build.json", "osc_datasheet.html", "tt_um_osc_montecarlo.png", "osc_size.png"}
TRIAL = {"tt_um_osc_trial7/tt_um_osc.spice", "tt_um_osc_trial7/waveforms.csv"}
OF_THE_START = RESULTS | TRIAL | {"docs/info.md", "info.yaml"}
ALL = RESULTS | TRIAL | SUBMISSION


@pytest.mark.parametrize(
    ("changed", "gone"),
    [
        (spring(chip=TILE), set()),
        (spring(q=-0.1, chip=TILE), OF_THE_START),
        (spring(chip=TILE, limits={"min_q": 500}), OF_THE_START),
        (spring(chip=TILE | {"sizing": 16}), ALL - {"osc_size.png"}),
        (spring(), ALL),
    ],
    ids=["nothing", "start", "limit", "sizing", "target"],
)
def test_what_no_longer_holds_is_removed(tile, tmp_path, changed, gone):
    network, trial = tile.circuit.network, tmp_path / "tt_um_osc_trial7"
    plant(network, tmp_path, *RESULTS)
    plant(network, trial, "tt_um_osc.spice")
    write_waveforms(network.output(trial, "waveforms.csv"), [0], ["q[0]"], [[1]])
    notes = [trial / "notes.txt", tmp_path / "docs/mine.md"]
    for each in notes:
        each.write_text("mine")
    hamvlsi.netlist(changed, tmp_path)
    assert ALL - contents(tmp_path).keys() == gone
    assert all(each.exists() for each in notes)


def test_a_pass_from_before_the_manifest_goes_and_its_chip_stays(tile, tmp_path):
    plant(tile.circuit.network, tmp_path, "osc_build.json")
    (tmp_path / MANIFEST_FILE).unlink()
    before = contents(tmp_path).keys()
    hamvlsi.netlist(tile.circuit.network, tmp_path)
    assert before - contents(tmp_path).keys() == {"osc_build.json", "docs/info.md"}


def test_a_drawing_whose_netlist_is_gone_does_not_stay_beside_a_new_one(tile, tmp_path):
    (tmp_path / "tt_um_osc.spice").unlink()
    hamvlsi.netlist(spring(chip=TILE | {"sizing": 16}), tmp_path)
    assert not SUBMISSION & contents(tmp_path).keys()


def test_a_post_layout_netlist_is_no_new_chip(tmp_path):
    circuit = hamvlsi.netlist(sigmoid.mechanical(1, q=1))
    gds = draw(circuit, tmp_path)[1]
    write_circuit(circuit.simulating("* Written by hamvlsi: extracted\n"), tmp_path)
    assert gds.exists() and (tmp_path / circuit.netlist_file).exists()


def test_the_logs_of_a_sign_off_belong_to_one_chip(tmp_path, monkeypatch):
    def broken_tools(gds, top_cell, netlist, folder, process):
        (folder / "schematic.spice").write_bytes(netlist.read_bytes())
        (folder / "magic.log").write_text("no signature")
        raise hamvlsi.ToolError("magic broke")

    monkeypatch.setattr("hamvlsi.checks.signoff", broken_tools)
    for _ in range(2):
        with pytest.raises(hamvlsi.ToolError):
            hamvlsi.layout(spring(), tmp_path, signoff=True)
    with pytest.raises(hamvlsi.InputError, match="belongs to the network 'osc'"):
        hamvlsi.layout(spring("other"), tmp_path, signoff=True)
    assert (tmp_path / "signoff/magic.log").read_text() == "no signature"
    hamvlsi.netlist(spring(chip={"copies": 2}), tmp_path)
    assert not (tmp_path / "signoff").exists()


def test_the_fingerprint_is_the_same_in_another_process():
    script = "import hamvlsi; print(hamvlsi.hebbian([[0, 1]], x=[0.1, 0.2]).fingerprint)"
    found = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert found.strip() == hamvlsi.hebbian([[0, 1]], x=[0.1, 0.2]).fingerprint


def test_the_sheet_has_a_verdict_only_between_a_build_and_the_next(tile, tmp_path):
    sheet, network = tmp_path / "docs/info.md", tile.circuit.network
    unverified = sheet.read_text()
    assert unverified.count("verified") == 1
    assert unverified.split("\n\n")[1].startswith("This design has not been verified.")
    write_verdict(tile, "Chip error: {3%}.")
    assert sheet.read_text().split("\n\n")[1:3] == ["Chip error: {3%}.", "## How it works"]
    assert "not been verified" not in sheet.read_text()
    plant(network, tmp_path, "osc_build.json")
    withdraw_verdict(spring("other"), tmp_path)
    assert "Chip error" in sheet.read_text()
    withdraw_verdict(network, tmp_path)
    assert sheet.read_text() == unverified  # so the layout stage can be reused
    assert not (tmp_path / "osc_build.json").exists()


@pytest.mark.parametrize("to", [None, "modes"])
def test_a_reduced_networks_sheet_leads_back_to_the_users_states(tmp_path, to):
    """Two free masses: their centre stays at 0.25, and their distance swings from 1."""
    network = sigmoid.mechanical([[1, -1], [-1, 1]], mass=[1, 3], q=[1, 0], chip=TILE)
    if to:
        network = hamvlsi.load(hamvlsi.reduce(network, tmp_path, to=to).path)
    circuit = hamvlsi.netlist(network)
    sheet = tinytapeout.bench_sheet(network, circuit.design, circuit.ideal)
    own, yours = (
        np.array([row.split("|") for row in re.findall(r"(?m)^\| [qp]\[\d\] \|(.*)\|$", x)], float)
        for x in sheet.split("## Your states")
    )
    start, offset, matrix = own[:, 4], yours[:, 1], yours[:, 2:]
    assert matrix @ start + offset == pytest.approx([1, 0, 0, 0], abs=1e-5)
    assert matrix @ -start + offset == pytest.approx([-0.5, 0.5, 0, 0], abs=1e-5)
    if to:
        assert circuit.to_json()["original_map"]["offset"] == pytest.approx([0.25, 0.25, 0, 0])
        states, path = network.start[None], tmp_path / "verify.csv"
        comparison = SimpleNamespace(times=[0], circuit=-states, ideal=states)
        write_comparison(path, ["q[0]", "p[0]"], comparison, network.original)
        row = dict(zip(*(line.split(",") for line in path.read_text().splitlines()), strict=True))
        assert float(row["original q[1]"]) == pytest.approx(0.5)
        assert float(row["ideal original q[0]"]) == pytest.approx(1)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from('\x85\u2028\ufffe\x7f"\\𩸽')))
def test_any_text_survives_in_yaml(text):
    assert yaml.safe_load(f"author: {tinytapeout._yaml(text)}".encode()) == {"author": text}


def test_the_authors_name_is_legible_in_the_submission(tmp_path):
    draw(hamvlsi.netlist(spring(chip=TILE | {"author": "Zoë 𩸽"})), tmp_path)
    assert 'author: "Zoë 𩸽"' in (tmp_path / "info.yaml").read_text(encoding="utf-8")


def chain(pairs, **chip):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    return sigmoid.mechanical(springs, q=np.eye(pairs)[0], chip=TILE | chip)


@pytest.mark.parametrize(
    ("network", "advice"),
    [
        (chain(5), "`hamvlsi reduce`"),
        (chain(40), "`hamvlsi reduce`"),
        (chain(4, copies=2), "--copies"),
        (chain(1, copies=8), "--copies"),
        (hamvlsi.hopfield(1 - np.eye(5), u=0.3, gain=4, chip=TILE), "--tile auto"),
        (hamvlsi.hebbian([[k, k + 1] for k in range(5)], x=0.3, chip=TILE), "that learns"),
    ],
)
def test_too_many_neurons_for_the_tile_are_refused_before_any_sizing(
    network, advice, tmp_path, monkeypatch
):
    monkeypatch.setattr(ngspice, "run", None)
    monkeypatch.setattr("hamvlsi.flow.netlist.place", None)
    with pytest.raises(hamvlsi.InputError, match="does not fit") as refusal:
        hamvlsi.netlist(network, tmp_path)
    assert advice in str(refusal.value)
    assert ("reduce" in str(refusal.value)) == network.system.linear


def test_synapses_too_large_for_the_tile_are_refused_before_the_build_verifies(
    tmp_path, monkeypatch
):
    network = chain(4, sizing=64)
    assert hamvlsi.netlist(network, must_fit=False).design.hardware.periphery.addressed
    monkeypatch.setattr(ngspice, "run", None)
    with pytest.raises(hamvlsi.InputError, match=r"It takes .* too tall .* lower --sizing"):
        hamvlsi.build(network, tmp_path)
    assert not contents(tmp_path)
