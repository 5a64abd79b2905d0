"""The datasheet and the notebook's views, in Chromium."""

import hashlib
import re
import shutil
import subprocess
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import sigmoid
from playwright.sync_api import sync_playwright

import hamvlsi
from hamvlsi.circuit.deck import FINE_CHARGE
from hamvlsi.report import words
from hamvlsi.report.datasheet import datasheet, views
from hamvlsi.report.datasheet.chart import MAX_POINTS, Axis, OnChip, Series, chart, trace
from hamvlsi.results.result import Result
from hamvlsi.spice.raw import read_raw
from hamvlsi.verification.verdict import Check

DESK, PHONE = {"width": 1100, "height": 700}, {"width": 390, "height": 800}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
# Each text that leaves its picture or the page, or whose letters are under 8 pixels high.
UNREADABLE = """[...document.querySelectorAll('svg text, td, th')].filter(each => {
    const own = each.getBoundingClientRect(), picture = each.closest('svg');
    const box = (picture || document.body).getBoundingClientRect();
    if (!own.width || !each.textContent) return false;
    const small = picture && 12 * Math.hypot(each.getScreenCTM().a, each.getScreenCTM().b) < 8;
    return small || own.left < box.left - 1 || own.right > box.right + 1
        || own.top < box.top - 1 || own.bottom > box.bottom + 1;
}).map(each => each.textContent)"""
HIDDEN = """[...document.querySelectorAll('tr, p, svg[role], img')]
    .filter(each => !each.checkVisibility() && !each.closest('.narrow')).length"""
COLOURS = """[...document.querySelectorAll('h1, td, th, a, code, svg text, .verdict strong')].map(
    each => getComputedStyle(each)[each.closest('svg') ? 'fill' : 'color'])"""
SLIPS = r"(?<![\d.,\w])1 (?!ms\b|ns\b|is\b|as\b)[a-z]+s\b|-0(\.0*)?(?![.\d])"
SLIPS += r"|\b(nan|inf|None)\b|[a-z]\.[A-Z]"
OTHER_CHIPS = ("target", "tinytapeout"), ("weights", "programmable"), ("process", "gf180")
SI = {"": 1, "m": 1e-3, "\N{MICRO SIGN}": 1e-6, "n": 1e-9}


@pytest.fixture(scope="module")
def page():
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "These tests need Chromium, which `make test` installs."
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser)
        yield chromium.new_context(offline=True, viewport=DESK).new_page()


def luminance(colour):
    """As the Web Content Accessibility Guidelines define it."""
    rgb = np.array(re.findall(r"\d+", colour)[:3], float) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def require_readable(page, html):
    """On a desk, on a phone, in the dark and on paper."""
    page.set_content(html)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 780, "height": 1100})
    assert (page.evaluate(HIDDEN), page.evaluate(OVERFLOW)) == (0, 0)
    page.emulate_media(media="screen", color_scheme="dark")
    page.evaluate(UNFOLD)
    paper = page.evaluate("getComputedStyle(document.querySelector('.hamvlsi')).backgroundColor")
    darkest = min(map(luminance, set(page.evaluate(COLOURS))))
    assert (darkest + 0.05) / (luminance(paper) + 0.05) > 4.5
    page.emulate_media(color_scheme="light")
    for size in PHONE, DESK:
        page.set_viewport_size(size)
        assert (page.evaluate(UNREADABLE), page.evaluate(OVERFLOW)) == ([], 0)
    shown = page.inner_text("body") + " | ".join(page.locator("svg text").all_text_contents())
    assert [each[0] for each in re.finditer(SLIPS, shown)] == []
    assert all(each.count("\n") > 1 for each in page.locator("section").all_inner_texts())


def first_screen(page):
    return " ".join(page.locator(".verdict, .tiles").all_inner_texts())


def table_of(page, heading):
    """The rows of the first table under this heading."""
    rows = page.locator(f"xpath=//*[.='{heading}'][not(@href)]/following::tbody[1]/tr")
    return [row.locator("th, td").all_text_contents() for row in rows.all()]


def quantity(text):
    value, prefix = re.search(r"([-\d.,]+)\s(.?)[sVWJ]\b", text).groups()
    return float(value.replace(",", "")) * SI[prefix]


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
    assert re.findall("(?i)passed|failed|not judged", first_screen(page)) == ["PASSED"]
    assert f"{100 * built.montecarlo.yield_:.3g}%\nyield" in first_screen(page)
    assert page.locator(".tiles").bounding_box()["y"] < 500
    words = page.inner_text("main")
    assert hashlib.sha256(built.layout.gds.read_bytes()).hexdigest() in words
    assert all(each.replace("`", "") in words for each in built.not_checked)
    assert "Routing" not in page.locator("h2").all_inner_texts()  # one pair has nothing to place
    plan = page.locator(".floorplan text").all_text_contents()
    assert {*built.verification.circuit.design.hardware.pins.values(), "q0", "p0"} <= {*plan}
    assert "chip_error = 5%" in page.get_by_label("Chip error", exact=True).text_content()
    assert re.search(r"\d\s[kM]\N{GREEK CAPITAL LETTER OMEGA}.*\d\spF", page.text_content("main"))


def test_a_passing_page_can_be_read_anywhere(built, page):
    require_readable(page, datasheet(built))
    assert page.pdf().count(b"/Type /Page\n") > 5


def test_a_page_that_cannot_be_read_is_noticed(page):
    sound = hamvlsi.compare([hamvlsi.mechanical(1)])._repr_html_()
    require_readable(page, sound)
    faults = ["<p>1 wires</p>", "<p>-0%</p>", "<section></section>", "<p hidden>a</p>"]
    faults += ["<a style='color: #333'>", f"<table><td>{'w' * 99}<td></table>"]
    for fault in [*faults, "<svg viewBox='0 0 900 20'><text y='15'>small</text></svg>"]:
        with pytest.raises(AssertionError):
            require_readable(page, f"{sound}<div class='hamvlsi'>{fault}</div>")


def test_a_lost_yield_gives_one_verdict_and_a_remedy(built, page):
    trials = built.montecarlo
    limits = hamvlsi.Limits(chip_error=trials.chip_error.median)
    failed = replace(built, montecarlo=replace(trials, judge=replace(trials.judge, limits=limits)))
    require_readable(page, datasheet(failed))
    assert re.findall("(?i)passed|failed", first_screen(page)) == ["FAILED"]
    assert re.search(r"What to try:.*chip_error = ", first_screen(page), re.DOTALL)
    assert page.locator(".tiles .bad").count() == 2
    assert dict(row[:2] for row in table_of(page, "Performance"))["Usable duration"] == "none shown"


def test_the_referees_table_has_the_builds_own_figures(built, page):
    page.set_content(datasheet(built))
    rows = {name: (value, method) for name, value, method in table_of(page, "Performance")}
    trials, run = built.montecarlo, built.post_layout.verdict.transient
    decibels = float(rows["SNR"][0].removesuffix(" dB"))
    assert 10 ** (-decibels / 20) == pytest.approx(trials.noise_error, rel=0.01)
    # A sine of RMS 1 fills 2 sqrt(2), and rounding has an RMS of a step over sqrt(12).
    rounding = 8**0.5 / 2 ** float(rows["Effective bits"][0]) / 12**0.5
    assert rounding == pytest.approx(trials.chip_error.p90, rel=0.04)
    window = 4 * built.seconds_per_unit
    assert quantity(rows["Usable duration"][0]) == pytest.approx(window, rel=0.01)
    seconds = quantity(rows["Time of a run"][0])
    assert window < seconds < window + 1e-3
    assert quantity(rows["Energy of a run"][0]) == pytest.approx(run.power_watts * seconds, 0.01)
    assert quantity(rows["This computer's time"][0]) == pytest.approx(built.baseline.seconds, 0.05)
    assert built.baseline.error <= trials.chip_error.p90
    for name in "This computer's energy", "Usable duration, estimated":
        assert rows[name][1].startswith("An estimate")


def test_the_spread_between_wafers_is_that_of_the_corners(built, page):
    page.set_content(datasheet(built))
    (_, wafers, _, gain), _ = table_of(page, "Speed and gain")
    slowest = built.verification.circuit.at("hh").design.slowness
    assert float(re.findall(r"[\d.]+", wafers)[1]) == pytest.approx(100 * (slowest - 1), abs=1)
    assert 0 < max(map(float, re.findall(r"[\d.]+", gain))) < 2  # it is a ratio of like resistors


def followed(page):
    """The steps of the start-up table, with those of one bit repeated for the register's word."""
    power, (_, data, wait), *rest = table_of(page, "Start-up")
    steps, pin = [power], re.search(r"set (\S+) to it", data)[1]
    for bit in "".join(row[-1] for row in table_of(page, "Register map")):
        steps += [("", f"{'Raise' if int(bit) else 'Lower'} {pin}.", wait), *rest[:4]]
    return [(action, quantity(wait)) for _, action, wait in steps + rest[4:]]


def levels_in(action, pins):
    high = quantity(pins[0][2])
    levels = {name: float(volts) for name, volts in re.findall(r"(\S+) to ([\d.]+)\sV", action)}
    for verb, names in re.findall(r"(Raise|Lower) (.*?)\.", action):
        levels |= dict.fromkeys(names.split(", "), high * (verb == "Raise"))
    for address in map(int, re.findall(r"address to (\d+)", action)):
        bits = ((name, re.match(r"Bit (\d)", purpose)) for name, *_, purpose in pins)
        levels |= {name: high * (address >> int(bit[1]) & 1) for name, bit in bits if bit}
    return levels


@pytest.mark.parametrize(
    "chip", [{}, *(pytest.param({k: x}, marks=pytest.mark.slow, id=x) for k, x in OTHER_CHIPS)]
)
def test_a_bench_that_does_what_the_page_says_sees_the_motion(page, tmp_path, chip):
    """It starts from a dead supply, and knows only the page and the order of the netlist's pins."""
    network = hamvlsi.mechanical(8, mass=2, q=0.1, name="a", duration=2, chip=chip)
    circuit = hamvlsi.netlist(network, tmp_path)
    page.set_content(circuit._repr_html_())
    pins, now = table_of(page, "Pins"), 0.0
    supply, ground = (name for name, kind, *_ in pins if kind == "supply")
    inputs = ", ".join(names for names, kind, *_ in pins if kind.endswith(" in")).split(", ")
    points = {name: [(0, 0)] for name in (supply, *inputs)}
    for action, wait in followed(page):
        for name, level in levels_in(action, pins).items():
            edge = 20e-6 if name == supply else 20e-9
            points[name] += [(now + 1e-9, points[name][-1][1]), (now + edge, level)]
        released, now = now, now + wait
    ports = circuit.design.hardware.pins.values()
    nodes = {name: "0" if name == ground else f"n{k}" for k, name in enumerate(ports)}
    (_, *where, volts_per_unit, _), _ = table_of(page, "Reading the states")
    plus, minus = (f"v({nodes[name]})" for name in where[-1].split(", "))
    deck = ["* bench", ".include models.spice", f".include {circuit.netlist_file}"]
    for name, each in points.items():
        deck += [f"V{nodes[name]} {nodes[name]} 0 pwl({' '.join(map(str, np.ravel(each)))})"]
    deck += [f"X {' '.join(nodes.values())} {circuit.design.name}", f".save {plus} {minus}"]
    deck += [".option gmin=1e-14 reltol=2e-4", *FINE_CHARGE]
    deck += [f".tran 0.5u {now} 0 0.5u uic", ".end"]
    (tmp_path / "bench.cir").write_text("\n".join(deck))
    subprocess.run(["ngspice", "-b", "-r", "raw", "bench.cir"], cwd=tmp_path, capture_output=True)
    (run,) = read_raw((tmp_path / "raw").read_bytes()).values()
    assert run["time"][-1] == pytest.approx(now)

    scales = re.search(r"time takes\s(.+?s), .* motion (.+?s) ", page.text_content("body"))
    unit, late = map(quantity, scales.groups())
    (_, constant, gain, _), _ = table_of(page, "The state map, from the readings to your states")
    times = np.linspace(0.1, 1.9, 20)
    volts = np.interp(released + late + times * unit, run["time"], run[plus] - run[minus])
    q = float(constant) + float(gain) * volts / float(volts_per_unit)
    assert q == pytest.approx(0.1 * np.cos(2 * times), abs=1e-3)


@pytest.mark.parametrize("cells", ["linear", "sigmoid"])
def test_a_tile_is_described_by_its_own_pins_and_addresses(page, cells):
    chip = {"target": "tinytapeout", "cells": cells}
    circuit = hamvlsi.netlist(hamvlsi.mechanical(8, q=0.1, duration=1, chip=chip))
    require_readable(page, circuit._repr_html_())
    pins = circuit.design.hardware.pins
    named = [name for row in table_of(page, "Pins") for name in row[0].split(", ")]
    assert named == [*pins.values()]
    assert all(row[3] for row in table_of(page, "Pins"))
    outputs = f"{pins['pad_p']}, {pins['pad_m']}"
    states = [row[:3] for row in table_of(page, "Reading the states")]
    assert states == [["q[0]", "0", outputs], ["p[0]", "1", outputs]]
    steps = "".join(action for _, action, _ in table_of(page, "Start-up"))
    assert f"Raise {pins['strobe']}" in steps
    assert "Set the address to 1" in steps
    assert ("does it on the demo board" in page.content()) == (cells == "linear")


@pytest.mark.slow
def test_a_memory_leads_with_its_recall(page, tmp_path):
    memory = hamvlsi.hopfield(patterns=[[1, -1, 1]], gain=4, u=[0.5, 0.1, 0.5])
    built = hamvlsi.build(memory, tmp_path)
    require_readable(page, built.datasheet.read_text("utf-8"))
    assert re.search(r"\w+: [\d.]+%.*", first_screen(page))[0].startswith("Recall")
    assert "end on stored pattern 0" in first_screen(page)
    titles = page.locator("h2").all_inner_texts()
    assert titles[0] == "Recall"
    assert not {"Modes", "Phase portraits"} & {*titles}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tile", "large"])
def test_a_tiles_page_and_a_large_ones_can_be_read_anywhere(page, tmp_path, kind):
    pairs, chip = (1, {"target": "tinytapeout"}) if kind == "tile" else (24, {"cells": "sigmoid"})
    springs = nx.laplacian_matrix(nx.path_graph(pairs)).toarray() + np.eye(pairs)
    duration = 7 if kind == "tile" else 2  # a tile's outputs ring for the first microsecond
    network = hamvlsi.mechanical(springs, q=np.eye(pairs)[0], duration=duration, chip=chip)
    require_readable(page, datasheet(hamvlsi.build(network, tmp_path, quick=True)))
    assert page.title().endswith("NOT JUDGED")
    assert page.locator(".floorplan .pin").count() > 10


def test_the_datasheet_of_a_calibrated_chip_says_so_and_gives_each_check_its_unit(built, page):
    page.set_content(datasheet(built))
    words = " ".join(page.locator("main").text_content().split())
    assert "must be calibrated" in words and "a macro needs a bench and a driver" in words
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
    assert "What to try" in verdict
    assert "ngspice stopped early" in page.inner_text("main")


def test_every_result_shows_itself_in_a_notebook(built, page, tmp_path):
    network = hamvlsi.mechanical([[2, -1], [-1, 2]], q=[1, 0], name="<b>two</b>")
    results = [each for each in vars(built).values() if isinstance(each, Result)]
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


def test_a_second_scale_gives_the_same_point_in_volts():
    axis = Axis(on_chip=OnChip("pins", "V", -0.04, origin=2))
    svg = chart("", Axis(), axis, Series([0, 1], [1, 7]))
    ticks = np.array(re.findall(r'"start" x="\S+" y="(\S+)">([^<]+)', svg), float)
    heights = np.array(re.findall(r",([\d.]+)", svg), float)
    assert "pins, mV" in svg
    read = np.polyval(np.polyfit(*ticks.T, 1), heights + 4)
    assert read == pytest.approx([40, -200], abs=1)


def test_numbers_are_written_as_a_reader_would():
    assert [words.number(x, 3) for x in (-0.0, 12345.6, 0.30000001, 2e-9)] == [
        "0",
        "12,300",
        "0.3",
        "2e-09",
    ]
    assert [words.percent(-1e-9), words.signed_percent(0.291)] == ["0%", "+29%"]
    assert words.si(999.96e-6, "s").split() == ["1", "ms"]
    assert [words.counted(k, "wire") for k in (1, 1200)] == ["1 wire", "1,200 wires"]
