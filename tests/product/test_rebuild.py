"""A second build redoes what changed, and never passes on what is stale."""

import csv
import hashlib
import importlib
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gdstk
import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.flow.stages import Stages
from hamvlsi.manifest import Manifest
from hamvlsi.spice import ngspice
from hamvlsi.storage import write_text
from hamvlsi.verification.verdict import Check


def test_a_second_build_runs_nothing_and_says_the_same(built, monkeypatch):
    network, folder = built.verification.circuit.network, built.datasheet.parent
    written = built.layout.gds.stat().st_mtime_ns
    monkeypatch.setattr(ngspice, "run", None)
    again = hamvlsi.build(replace(network), folder).to_json()
    assert {"verify", "layout", "post_layout", "corners", "montecarlo"} < set(again.pop("reused"))
    assert json.dumps(again | {"reused": []}) == json.dumps(again | built.to_json())
    assert built.layout.gds.stat().st_mtime_ns == written


def test_a_stricter_limit_fails_the_same_layout_and_a_broken_run_leaves_no_pass(tmp_path, impostor):
    network = sigmoid.mechanical(8, mass=2, q=0.1, name="spring")
    quick = hamvlsi.build(network, tmp_path, quick=True)
    assert (quick.failures, quick.passed) == ([], False)
    assert "device mismatch and noise" in quick.not_checked
    assert quick.to_json()["chip_error"] is None
    assert "PASSED" not in quick.conclusion + quick.datasheet.read_text("utf-8")
    assert "This was a quick build" in quick.datasheet.read_text("utf-8")
    strict = hamvlsi.build(replace(network, limits=hamvlsi.Limits(min_q=1e9)), tmp_path)
    assert "verify" in strict.failures
    assert "layout" in strict.reused
    impostor("kill -9 $$")
    with pytest.raises(hamvlsi.ToolError, match="killed"):
        hamvlsi.build(network, tmp_path)
    assert not [*tmp_path.glob("*_build.json"), *tmp_path.glob("*.html")]


def test_a_stage_is_redone_if_its_input_its_file_its_tools_or_its_record_change(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HAMVLSI_CACHE", str(tmp_path))
    network, folder = hamvlsi.mechanical([[2, -1], [-1, 2]], q=[1, 0]), tmp_path / "out"

    def redone(inputs=network, tools="39"):
        stages = Stages(folder, "name", tools, {"network": inputs}, set())
        _, held = stages.run("stage", "", inputs, lambda: (write_text(folder / "a", "a"), inputs))
        assert held is inputs
        return not stages.reused

    assert [redone(), redone(replace(network))] == [True, False]
    changes = [
        lambda: redone(tools="41"),
        lambda: redone(hamvlsi.mechanical([[2, -1], [-1, 2 + 1e-15]], q=[1, 0])),
        lambda: redone(replace(network, start=np.array([0.0, 1, 0, 0]))),
        lambda: redone(replace(network, limits=hamvlsi.Limits(energy_drift=0.01))),
        lambda: (folder / "a").write_text("b"),
        lambda: (folder / "a").unlink(),
        lambda: (entry := next(tmp_path.glob("stages/*"))).write_bytes(entry.read_bytes()[:-1]),
    ]
    for change in changes:
        change()
        assert [redone(), redone()] == [True, False]


@pytest.mark.parametrize(
    ("stage", "files"),
    [
        ("verification", [".spice"]),
        ("layout", [".spice", ".gds"]),
        ("post_layout", ["_extracted.spice", ".gds"]),
        ("corners", [".spice"]),
        ("montecarlo", ["_extracted.spice"]),
    ],
)
def test_a_build_fails_if_any_stage_had_other_files_than_those_in_the_folder(built, stage, files):
    result, folder = getattr(built, stage), built.datasheet.parent
    paths = [folder / f"{built.layout.top_cell}{ending}" for ending in files]
    assert result.sha256 == {x.name: hashlib.sha256(x.read_bytes()).hexdigest() for x in paths}
    for path in paths:
        other = replace(result, sha256=result.sha256 | {path.name: "0" * 64})
        assert (built.failures, replace(built, **{stage: other}).failures) == ([], ["design_hash"])


@pytest.mark.parametrize("ending", [".spice", ".gds"])
def test_a_file_that_changes_during_the_build_fails_it(tmp_path, monkeypatch, ending):
    flow = importlib.import_module("hamvlsi.flow.build")
    verify_layout = flow.verify_layout

    def and_then_edit(*arguments):
        result = verify_layout(*arguments)
        with (tmp_path / f"spring{ending}").open("ab") as file:
            file.write(b"\0\0")
        return result

    monkeypatch.setattr(flow, "verify_layout", and_then_edit)
    network = sigmoid.mechanical(8, q=0.1, name="spring", duration=1)
    result = hamvlsi.build(network, tmp_path, quick=True)
    assert result.failures == ["design_hash"]
    assert f"layout had another spring{ending}" in result.findings[-1].detail


def test_a_build_fails_on_one_corner_or_on_too_low_a_yield(built):
    first, *rest = built.corners.runs
    runs = (replace(first, checks=(Check("energy_drift", 0.04, 0.03),)), *rest)
    assert replace(built, corners=replace(built.corners, runs=runs)).failures == ["corners"]
    trials = built.montecarlo
    judge = replace(trials.judge, limits=hamvlsi.Limits(min_yield=0.5, frequency_error=1e-6))
    failed = replace(built, montecarlo=replace(trials, judge=judge))
    assert failed.failures == ["montecarlo"]
    assert "Do not tape this out" in failed._repr_html_()
    assert "What to try" in failed._repr_html_()


def test_the_name_stays_text_and_every_file_is_signed(built):
    folder = built.datasheet.parent
    assert list(folder.parent.iterdir()) == [folder]
    for path in filter(Path.is_file, folder.rglob("*")):
        assert re.fullmatch(r"[\w./]+", name := str(path.relative_to(folder)), re.ASCII)
        assert Manifest(folder).is_ours(name), path
        assert b"shell touch" not in path.read_bytes() or path.suffix in (".json", ".html")
    (top,) = gdstk.read_gds(built.layout.gds).top_level()
    assert re.fullmatch(r"Huckel_script_\w+", top.name)


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        *(("analyze", "_analysis.json"), ("simulate", "_ideal.csv"), ("simulate", "_ideal.png")),
        *(("route", "_route.json"), ("reduce", "_reduced.toml"), ("netlist", ".sym")),
        *(("verify", "_verify.csv"), ("build", "_datasheet.html"), ("build", "_build.json")),
    ],
)
def test_a_file_that_only_mentions_hamvlsi_is_not_ours(tmp_path, command, ending):
    (mine := tmp_path / f"spring{ending}").write_text("My notes on hamvlsi")
    with pytest.raises(hamvlsi.InputError, match="not written by hamvlsi"):
        getattr(hamvlsi, command)(hamvlsi.mechanical(8, q=0.1, name="spring"), tmp_path)
    assert mine.read_text() == "My notes on hamvlsi"


@pytest.mark.parametrize("cells", ["default", "sigmoid"])
def test_the_waveforms_are_in_the_users_units(cells, built, tmp_path):
    # The default cells' output buffers take a microsecond to catch up with a release.
    path, settled = built.datasheet.parent / built.csv, 1e-6 / built.seconds_per_unit
    if cells == "sigmoid":
        path, settled = tmp_path / hamvlsi.verify(sigmoid.mechanical(8, 2, q=0.1), tmp_path).csv, 0
    with path.open() as file:
        headings, *rows = csv.reader(file)
    t, q, p, ideal_q, _ = np.array([row for row in rows if float(row[0]) >= settled], float).T
    assert headings == ["t", "q[0]", "p[0]", "ideal q[0]", "ideal p[0]"]
    assert ideal_q == pytest.approx(0.1 * np.cos(2 * t), abs=1e-7)
    assert np.c_[q, p / 4] == pytest.approx(0.1 * np.c_[np.cos(2 * t), -np.sin(2 * t)], abs=1e-3)


def test_the_symbols_pins_are_the_subcircuits_in_order(built):
    path = built.datasheet.parent / built.to_json()["netlist"]
    ports = re.search(rf"(?m)^\.subckt {path.stem} (.*)", path.read_text())[1].split()
    assert re.findall(r"(?m)^B 5 .*name=(\S+)", path.with_suffix(".sym").read_text()) == ports


def test_a_second_run_waits_for_the_first(tmp_path):
    hamvlsi.new("oscillator", tmp_path)
    command = [sys.executable, "-m", "hamvlsi", "netlist", "oscillator.toml", "-o", "."]
    with hamvlsi.storage.claiming(tmp_path):
        second = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
        assert second.stderr.readline().startswith("Waiting for another hamvlsi")
        assert not (tmp_path / "oscillator.spice").exists()
    second.communicate(timeout=300)
    assert second.returncode == 0
    assert (tmp_path / "oscillator.spice").exists()
