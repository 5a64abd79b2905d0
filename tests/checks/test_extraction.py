"""The extracted circuit: its names, its devices, its parasitics, and what it refuses."""

import re
import subprocess
from dataclasses import replace

import pytest
from amplifier import NETLIST, amplifier
from sketches import Sketch

from hamvlsi.checks import extract, lvs
from hamvlsi.errors import InputError
from hamvlsi.pdk.sky130.models import stock_models


@pytest.fixture(scope="module")
def gds(tmp_path_factory):
    return amplifier().save(tmp_path_factory.mktemp("amplifier"))


@pytest.fixture(scope="module")
def drawn(gds):
    return extract(gds, "top", NETLIST)


def test_fingers_are_gathered_with_the_junctions_that_they_share(drawn):
    # The drain is one strip 1 um long between two gates; each source is 0.8 um long.
    line = "xp.xpair out_p in_p vss vss sky130_fd_pr__nfet_01v8 w=1 l=1"
    ideal = replace(drawn, supplies={}).netlist()
    assert f"{line} ad=0.5 pd=2 as=0.8 ps=3.6 m=2 mult=2\n" in ideal
    assert ".subckt top in_p in_m run vdd vss\n" in drawn.netlist()


def test_without_its_capacitors_it_is_the_schematic(drawn, gds):
    assert lvs(gds, "top", re.sub(r"(?m)^C.*$", "", replace(drawn, supplies={}).netlist())).match


def test_mirrored_halves_are_equal_and_keep_their_names(drawn, tmp_path):
    assert drawn.between("in_p", "out_p") == pytest.approx(drawn.between("out_m", "in_m"))
    # A plate on the left half's output, whichever name the netlist gives that half.
    plated = amplifier().box("met2", -20_000, 5000, 2000, 8000).save(tmp_path)
    renamed = NETLIST.replace("out_p", "out_x").replace("out_m", "out_p").replace("out_x", "out_m")
    for left, text in (("out_p", NETLIST), ("out_m", renamed)):
        gained = extract(plated, "top", text).between(left, "vss") - drawn.between("out_p", "vss")
        assert 66 * 17e-18 < gained < 66 * 17e-18 + 50 * 50e-18  # its area, and its edges


def test_the_written_capacitors_scale_and_lose_nothing(drawn):
    written = re.findall(r"(?m)^C\d+ (\S+) (\S+) (\S+)$", drawn.netlist(1.25))
    for net in ("in_p", "out_m", "run"):
        total = sum(farads for pair, farads in drawn.capacitances.items() if net in pair)
        found = sum(float(farads) for *pair, farads in written if net in pair)
        assert found / total == pytest.approx(1.25, rel=1e-5)


def one_transistor(folder, width=1000, length=1000):
    sketch = Sketch().fet(0, 0, width, length).tap(0, -9000).wire("met1", (0, 0), (0, -9000))
    sketch.label("met1", "vss", 0, -9000).label("met1", "g", 1000, 1500)
    device = f"X1 d g vss vss sky130_fd_pr__nfet_01v8 w={width / 1000} l={length / 1000}"
    return extract(sketch.save(folder), "top", f".subckt top g vss\n{device}\n.ends")


def test_what_the_models_hold_is_not_counted_again(drawn, tmp_path):
    # A wider channel takes the place of poly over the field, so the wiring loses capacitance.
    narrow, wide = (one_transistor(tmp_path, width).between("g", "vss") for width in (500, 2000))
    assert wide < narrow
    assert drawn.between("out_p", "out_m") < 0.01 * 12 * 2e-15  # the capacitor is 12 um^2


def test_a_resistors_edges_are_shared_by_its_ends(tmp_path):
    def ends(length):
        sketch = Sketch().resistor(0, 0, length).tap(0, -30_000).label("met1", "vss", 0, -30_000)
        device = f"X1 a b vss sky130_fd_pr__res_xhigh_po w=0.35 l={length / 1000}"
        found = extract(sketch.save(tmp_path), "top", f".subckt top vss\n{device}\n.ends")
        return [found.between(net, "vss") * 1e18 for net in "ab"]

    # The foundry's older, fixed-width model has 50.4 aF an um of edge, which this one lacks.
    for short, long in zip(ends(20_000), ends(60_000), strict=True):
        assert long - short == pytest.approx(40 * 50.4, rel=0.1)


def test_resistance_is_squares_and_cuts(tmp_path):
    sketch = Sketch().fet(0, 0).fet(1_002_000, 0).tap(0, -60_000)
    sketch.wire("met1", (2000, 0), (1_002_000, 0), width=250)
    sketch.wire("met1", (0, 0), (0, -60_000), width=250).label("met1", "vss", 0, -60_000)
    sketch.capacitor(1_000_000, 5000, 10_000, 10_000).stack(1_002_000, 0, "met1", "met3")
    sketch.wire("met3", (1_002_000, 0), (1_002_000, 6000))
    netlist = """.subckt top vss
        X1 long g1 vss vss sky130_fd_pr__nfet_01v8 w=1 l=1
        X2 d2 g2 long vss sky130_fd_pr__nfet_01v8 w=1 l=1
        X3 plate long sky130_fd_pr__cap_mim_m3_1 w=10 l=10
        .ends"""
    found = extract(sketch.save(tmp_path), "top", netlist)
    wire_ohms = 0.125 * 1000 / 0.25
    assert found.wires["long"].ohms[1, 1] == pytest.approx(wire_ohms + 2 * 9.3, rel=0.005)
    assert found.drops_ohms["vss"] == pytest.approx(0.125 * 60 / 0.25 + 9.3, rel=0.005)
    exact = wire_ohms * (200e-15 + found.between("long", "vss") / 2)
    assert found.delays_seconds["long"] / exact == pytest.approx(1, abs=0.12)
    # The written mesh has the same resistance between the two transistors.
    mesh = {(one, other): ohms for one, other, ohms in found.wires["long"].resistors()}
    direct, around = mesh[0, 1], mesh[0, 2] + mesh[1, 2]
    assert direct * around / (direct + around) == pytest.approx(wire_ohms + 2 * 9.3, rel=0.005)


@pytest.mark.parametrize("count", [4, 50])
def test_ground_rises_along_its_wire_as_ohms_law_says(count, tmp_path):
    """A row of sinks, each fed 1 uA. With many, neighbours share a node."""
    sketch, lines, step = Sketch().tap(0, -9000), [], 20_000
    sketch.wire("met1", (0, -9000), (count * step, -9000), width=250).label("met1", "vss", 0, -9000)
    for k in range(1, count + 1):
        sketch.fet(k * step, 0).wire("met1", (k * step, 0), (k * step, -9000), width=250)
        sketch.label("met1", f"d{k}", k * step + 2000, 0).label(
            "met1", f"g{k}", k * step + 1000, 1500
        )
        lines.append(f"X{k} d{k} g{k} vss vss sky130_fd_pr__nfet_01v8 w=1 l=1")
    netlist = "\n".join([".subckt top vss", *lines, ".ends"])
    text = extract(sketch.save(tmp_path), "top", netlist).netlist()
    bodies = dict(re.findall(r"(?m)^x(\d+) \S+ \S+ \S+ (\S+) sky", text))
    feeds = "".join(f"I{k} 0 {node} 1u\n" for k, node in bodies.items())
    wires = "".join(re.findall(r"(?m)^R.*\n", text))
    control = f".control\nop\nprint v({bodies[str(count)]})\n.endc\n.end\n"
    (tmp_path / "op.spice").write_text(f"* op\nVss vss 0 0\n{feeds}{wires}{control}")
    run = subprocess.run(["ngspice", "-b", "op.spice"], cwd=tmp_path, capture_output=True)
    [volts] = re.findall(rb"v\(vss\S*\) = (\S+)", run.stdout)
    ohms = 0.125 * (step * count * (count + 1) / 2 + 9000) / 250 + 9.3
    assert float(volts) == pytest.approx(ohms * 1e-6, rel=0.01)


@pytest.mark.parametrize(("gate", "written"), [("g1", True), ("g2", False)])
def test_a_series_stacks_internal_node_always_has_its_resistance(gate, written, tmp_path):
    sketch = Sketch().fet(0, 0).fet(102_000, 0).tap(0, -9000).label("met1", "vss", 0, -9000)
    sketch.wire("met1", (2000, 0), (102_000, 0), width=250).wire("met1", (0, 0), (0, -9000))
    if written:
        sketch.wire("met1", (1000, 1500), (103_000, 1500))
    netlist = f""".subckt top vss
        X1 joint g1 vss vss sky130_fd_pr__nfet_01v8 w=1 l=1
        X2 d2 {gate} joint vss sky130_fd_pr__nfet_01v8 w=1 l=1
        .ends"""
    text = extract(sketch.save(tmp_path), "top", netlist).netlist()
    ohms = [float(each) for each in re.findall(r"(?m)^R\d+ joint joint\.1 (\S+)", text)]
    assert ohms == pytest.approx([0.125 * 100 / 0.25 + 2 * 9.3] if written else [], rel=0.02)


def test_ngspice_finds_the_same_nets_at_the_same_voltages(drawn, tmp_path):
    bench = """Vdd vdd 0 1.8\nVp p 0 0.9\nVm m 0 0.7\nXtop p m vdd vdd 0 top
        .control\nop\nprint v(xtop.out_p) v(xtop.out_m)\n.endc\n.end\n"""
    ideal = replace(drawn, supplies={})
    texts = [NETLIST, ideal.netlist(), ideal.netlist(resistance=True)]
    assert "\nR0 " in texts[2]
    volts = []
    for text in texts:
        (tmp_path / "op.spice").write_text(f"* op\n{stock_models()}\n{text}\n{bench}")
        run = subprocess.run(["ngspice", "-b", "op.spice"], cwd=tmp_path, capture_output=True)
        volts.append([float(v) for v in re.findall(rb"out_[pm]\) = (\S+)", run.stdout)])
    assert volts[0][0] < volts[0][1] - 0.1
    assert volts[1] == pytest.approx(volts[0], rel=1e-4)
    assert volts[2] == pytest.approx(volts[0], rel=1e-2)


def test_a_layout_that_fails_lvs_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"fails LVS, so it is not extracted: open"):
        extract(amplifier(without=["switch"]).save(tmp_path), "top", NETLIST)


def test_an_extraction_with_no_parasitics_is_refused(tmp_path):
    sketch = Sketch().fet(0, 0).tap(0, -2000).label("met1", "vss", 0, -2000)
    sketch.wire("met1", (0, -2000), (0, 1500), (2000, 1500), (2000, 0))
    netlist = ".subckt top vss\nX1 vss vss vss vss sky130_fd_pr__nfet_01v8 w=1 l=1\n.ends"
    with pytest.raises(InputError, match="has no parasitics"):
        extract(sketch.save(tmp_path), "top", netlist)


def test_a_wrong_name_or_scale_is_refused(drawn):
    with pytest.raises(InputError, match="top has no net out"):
        drawn.between("out", "vss")
    with pytest.raises(InputError, match="must be positive, not 0"):
        drawn.netlist(0)
