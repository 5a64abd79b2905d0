"""The datasheet and the notebook's views, in Chromium."""

import hashlib
import re
import shutil
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import sigmoid
from playwright.sync_api import sync_playwright

import hamvlsi
from hamvlsi.report.datasheet import datasheet, views
from hamvlsi.report.datasheet.chart import MAX_POINTS, Axis, Series, chart, trace
from hamvlsi.report.datasheet.schematic import RAILS, ends, stages, whole_resistors
from hamvlsi.verification.verdict import Check

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
CLIPPED = """[...document.querySelectorAll('svg text')].filter(text => {
    const own = text.getBoundingClientRect(), box = text.closest('svg').getBoundingClientRect();
    return own.width && (own.left < box.left - 2 || own.right > box.right + 2);
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def page():
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "These tests need Chromium, which `make test` installs."
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser)
        yield chromium.new_context(offline=True, viewport={"width": 1100, "height": 700}).new_page()


def test_the_datasheet_stands_alone_with_the_verdict_first(built, page, tmp_path):
    fetched, errors = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((alone := shutil.copy(built.datasheet, tmp_path / "a.html")).as_uri())
    assert (fetched, errors) == ([alone.as_uri()], [])
    verdict = page.locator(".verdict")
    assert verdict.inner_text().startswith("PASSED in simulation. No chip has been made.")
    first = re.search(r"(\w+ error): ([\d.]+)%|\d%", page.inner_text("main"))
    assert first[1] == "Chip error"
    assert float(first[2]) == pytest.approx(100 * built.montecarlo.chip_error.p90, rel=5e-3)
    assert verdict.bounding_box()["y"] < 300
    assert page.locator("h1").text_content() == built.verification.circuit.network.name
    assert page.locator("script").count() == 0
    assert page.locator("nav a").all_inner_texts() == page.locator("h2").all_inner_texts()
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 500)") == [True] * 2
    )
    assert page.evaluate(CLIPPED) == []
    words = page.inner_text("main")
    assert hashlib.sha256(built.layout.gds.read_bytes()).hexdigest() in words
    assert all(each.replace("`", "") in words for each in built.not_checked)
    assert not re.search(r"\b(nan|None)\b", words)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate(OVERFLOW) == 0
    page.set_viewport_size({"width": 1100, "height": 700})


def test_the_datasheet_of_a_calibrated_chip_says_so_and_gives_each_check_its_unit(built, page):
    page.set_content(datasheet(built))
    words = " ".join(page.locator("main").text_content().split())
    assert "must be calibrated" in words
    assert built.register in words.replace(" ", "")
    assert re.search(r"loop phase lag ?[\d.]+ degrees ?150 degrees", words)
    assert re.search(r"power up ?\S+ mV ?2 mV", words)
    assert not re.search("into the pin|auto-zero|cannot drive a pad|output buffers", words)


def test_a_failed_build_says_so_first_even_with_no_waveforms(built, page):
    stopped = replace(
        built.verification.verdict, checks=(Check("run_missing", 0.5, 0),), transient=None
    )
    failed = replace(
        built, verification=replace(built.verification, verdict=stopped), post_layout=None
    )
    page.set_content(datasheet(failed))
    verdict = page.inner_text(".verdict")
    assert verdict.startswith("FAILED Do not tape this out.")
    assert "run missing 50%" in verdict
    assert "ngspice stopped early" in page.inner_text("main")


def test_every_result_shows_itself_in_a_notebook(built, page, tmp_path):
    network = hamvlsi.mechanical([[2, -1], [-1, 2]], q=[1, 0], name="<b>two</b>")
    results = [each for each in vars(built).values() if hasattr(each, "to_json")]
    results += [built, built.verification.circuit, hamvlsi.reduce(network), hamvlsi.doctor()]
    results += [hamvlsi.compare([network]), hamvlsi.new("chain", tmp_path)]
    for result in results:
        page.set_content(result._repr_html_())
        assert page.locator(".hamvlsi table, .hamvlsi svg").count(), type(result)
        assert page.locator("script").count() == page.locator("b:text-is('two')").count() == 0


def test_150_pairs_take_no_more_room_than_a_few(page):
    def height(pairs):
        springs = nx.laplacian_matrix(nx.path_graph(pairs)).toarray() + np.eye(pairs)
        network = sigmoid.mechanical(springs, q=np.eye(pairs)[0], chip={"order": "given"})
        results = hamvlsi.analyze(network), hamvlsi.simulate(network), hamvlsi.netlist(network)
        page.set_content("".join(each._repr_html_() for each in results))
        assert page.evaluate(OVERFLOW) == 0
        return page.evaluate("document.documentElement.scrollHeight")

    assert height(150) < 1.2 * height(6)


def test_the_state_with_the_largest_error_is_shown_however_little_it_moves():
    system = hamvlsi.mechanical(np.ones(150)).system
    ideal = np.sin(np.arange(100.0))[:, None] * np.linspace(1, 0.01, 300)
    circuit = ideal + 0.01 * (np.arange(300) == 290)
    assert views.featured(system, {"circuit": circuit, "ideal": ideal}) == [
        (0, 150),
        (1, 151),
        (140, 290),
    ]


def test_a_long_trace_keeps_its_one_spike():
    values = np.eye(1, 100_001, 77_777)[0]
    series = trace(np.arange(100_001.0), values)
    assert len(series.x) <= MAX_POINTS + 2
    assert series.x[series.y.argmax()] == 77_777


@pytest.mark.parametrize("values", [[0, 1e-26], [1e9, 1e9 + 1], [-3, 40], [1e-3, 1e5]])
def test_a_point_lies_where_the_ticks_say(values):
    svg = chart("", Axis(), Axis(), Series([0, 1], values))
    ticks = np.array(re.findall(r'"end" x="\S+" y="(\S+)">([^<]+)', svg), float)
    heights = np.array(re.findall(r",([\d.]+)", svg), float)
    slope = np.diff(ticks[[0, -1], 1])[0] / np.diff(ticks[[0, -1], 0])[0]
    read = ticks[0, 1] + slope * (heights + 4 - ticks[0, 0])
    assert read == pytest.approx(values, abs=0.003 * np.ptp(values), rel=0)


def test_a_resistor_in_segments_is_drawn_as_one():
    top = hamvlsi.netlist(hamvlsi.mechanical(8, q=0.1)).design.hardware.top
    synapse = next(cell for cell in top.inner_names("") if cell.kind == "synapse")
    drawn = whole_resistors(synapse).parts
    assert [ends(each) for each in drawn] == [("in_p", "sum_p"), ("in_m", "sum_m")]
    assert len(synapse.parts) > 2
    assert 2 * drawn[0].of.length_nm == sum(each.of.length_nm for each in synapse.parts)


@pytest.mark.parametrize("target", ["macro", "tinytapeout"])
@pytest.mark.parametrize("cells", ["linear", "sigmoid"])
def test_the_schematics_wires_join_what_the_netlist_joins_and_nothing_else(cells, target):
    chip = {"cells": cells, "target": target}
    design = hamvlsi.netlist(hamvlsi.mechanical(8, q=0.1, chip=chip)).design
    for cell in map(whole_resistors, design.hardware.top.inner_names("")):
        drawn = stages(cell)
        assert sorted(each.part.name for stage in drawn for each in stage.placed) == sorted(
            part.name for part in cell.parts
        )
        for stage in (stage for stage in drawn if stage.wires):
            for each in stage.placed:
                for net, y in zip(ends(each.part), (each.top, each.bottom), strict=True):
                    wires = stage.wires.items()
                    assert [n for n, (at, a, b) in wires if at == y and a <= each.x <= b] == [net]
                others = (other for other in stage.placed if other.x == each.x and other != each)
                assert all(other.bottom <= each.top or other.top >= each.bottom for other in others)
    assert set(RAILS) < set(stages(design.hardware.neurons[0].cell)[0].wires)
