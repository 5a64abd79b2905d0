"""LVS on a small amplifier, and on its faulty copies."""

import re

import pytest
from amplifier import NETLIST, amplifier
from sketches import Sketch

from hamvlsi.checks import drc, lvs
from hamvlsi.errors import InputError


def problems(sketch, folder, netlist=NETLIST):
    result = lvs(sketch.save(folder), "top", netlist)
    assert result.match == (not result.problems)
    return "\n".join(result.problems)


def test_the_right_layout_is_clean_and_matches(tmp_path):
    assert drc(amplifier().save(tmp_path), "top") == ()
    assert problems(amplifier(), tmp_path) == ""


def test_the_hierarchy_is_free(tmp_path):
    flat = amplifier()
    flat.cell.flatten(True)
    assert problems(flat, tmp_path) == ""


FAULTS = {
    "short": (
        lambda: amplifier().wire("met2", (9000, 8000), (11_000, 8000)),
        r"short: .* is on out_[pm], not out_[pm]",
    ),
    "short of pins": (
        lambda: amplifier().wire("met1", (3000, 1500), (17_000, 1500)),
        r"short: in_[pm] at .* is joined to in_[pm]",
    ),
    "open": (
        lambda: amplifier(without=["switch"]),
        r"open: the source/drain of xswitch at \(10.000, 8.000\) um does not reach out_m",
    ),
    "open of one finger": (lambda: amplifier(without=["finger"]), r"xp.xpair .* is 1 x nfet"),
    "open behind the substrate": (
        lambda: amplifier(without=["ground"]),
        r"open: only the substrate joins the tap at",
    ),
    "open behind a well": (
        lambda: amplifier().tap(13_000, 7000, "nsdm"),
        r"open: only the nwell joins the tap at .*\(13.000, 7.000\) um",
    ),
    "floating well": (lambda: amplifier(without=["tap"]), r"bulk of xswitch .* not reach vdd"),
    "well on the wrong net": (
        lambda: (
            amplifier(without=["tap"])
            .tap(13_000, 9500, "nsdm")
            .wire("met1", (13_000, 9500), (10_000, 9500))
        ),
        r"miswired: the bulk of xswitch .* is on run, not vdd",
    ),
    "swapped pair": (lambda: amplifier(inputs=("in_m", "in_p")), r"miswired: "),
    "width": (lambda: amplifier(width=1010), r"xp.xpair .* w=1.01 l=1, not 2 x nfet_01v8 w=1 l=1"),
    "length": (lambda: amplifier(length=990), r"xm.xpair .* w=1 l=0.99, not"),
    "resistor": (lambda: amplifier(load=3505), r"xp.xload .* w=0.35 l=3.505, not"),
    "capacitor": (lambda: amplifier(plate=4005), r"xhold .* w=3 l=4.005, not"),
    "kind": (
        lambda: amplifier(without=["lvtn"]),
        r"is 1 x pfet_01v8 w=1 l=1, not 1 x pfet_01v8_lvt",
    ),
    "threshold": (lambda: amplifier().box("lvtn", 0, -900, 4000, 900), r"2 x nfet_01v8_lvt"),
    "implant": (lambda: amplifier().box("rpm", 0, 3000, 9000, 5000), r"is no res_xhigh_po"),
    "extra device": (lambda: amplifier().fet(8000, 0), r"extra: 1 x nfet_01v8 .* \(9.000, 0.000\)"),
    "malformed device": (
        lambda: amplifier().box("diff", 8000, 0, 9000, 900).box("poly", 8500, -200, 9200, 1100),
        r"malformed device",
    ),
    "unnamed pin": (lambda: amplifier(inputs=("in_p", "spare")), r"pin in_m has no label"),
    "foreign pin": (lambda: amplifier().label("met2", "ua0", 5000, 8000), r"pin ua0 .* not in the"),
    "loose label": (lambda: amplifier().label("met4", "vdd", 0, 0), r"vdd .* lies on no wire"),
    "split pin": (
        lambda: amplifier().square("met4", 0, 0, 900).label("met4", "vdd", 0, 0),
        r"open: vdd at",
    ),
    "misnamed net": (lambda: amplifier().label("met2", "out_m", 5000, 8000), r"out_m"),
    "unknown layer": (lambda: amplifier().square((72, 20), 0, 0, 2000), r"72/20 .* hide a short"),
    "empty cell": (Sketch, r"the layout has no devices"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_and_named(fault, tmp_path):
    draw, words = FAULTS[fault]
    assert re.search(words, problems(draw(), tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("m=2 mult=2", "m=3 mult=3", "is 2 x nfet_01v8 w=1 l=1, not 3 x nfet_01v8 w=1 l=1"),
        ("w=1.0 l=1.0\n+ m=2 mult=2", "w=2 l=1", "not 1 x nfet_01v8 w=2 l=1"),
        ("Xhold out_p out_m", "Xhold out_m out_p", "miswired"),
        ("w=4 l=3", "w=6 l=2", "not 1 x cap_mim_m3_1 w=6 l=2"),
        (".ends top", "Xc run vss sky130_fd_pr__cap_mim_m3_1 w=2 l=2\n.ends", "missing: xc"),
    ],
)
def test_another_netlist_does_not_match(old, new, words, tmp_path):
    assert words in problems(amplifier(), tmp_path, NETLIST.replace(old, new))


def test_an_empty_cell_does_not_match_an_empty_stub(tmp_path):
    assert "no devices" in problems(Sketch(), tmp_path, ".subckt top\n.ends\n")


def test_a_stray_cell_that_touches_nothing_is_counted(tmp_path):
    top = amplifier()
    top.place(Sketch("stray", top.layout).capacitor(0, 0), 0, 30_000)
    assert "extra: 1 x cap_mim_m3_1 w=3 l=4 at (2.000, 31.500) um" in problems(top, tmp_path)


def test_a_spare_pin_may_float_or_be_grounded(tmp_path):
    sketch = amplifier().square("met4", 0, 0, 900).label("met4", "ua[7]", 0, 0)
    assert problems(sketch.label("met1", "uo_out[0]", 9000, -2000), tmp_path) == ""


def test_halves_that_nothing_tells_apart_still_match(tmp_path):
    sketch = Sketch().tap(0, -2000).label("met1", "vss", 0, -2000)
    lines = []
    for k, y in enumerate((0, 4000, 8000)):
        sketch.fet(0, y).wire("met1", (0, -2000), (0, y))
        lines.append(f"X{k} d{k} g{k} vss vss sky130_fd_pr__nfet_01v8 w=1 l=1")
    assert problems(sketch, tmp_path, "\n".join([".subckt top vss", *lines, ".ends"])) == ""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (".ends top", "R1 run vss 1k\n.ends", "but got: r1 run vss 1k"),
        ("w=4 l=3", "w=4u l=3", "xhold needs w and l in um"),
        ("w=4 l=3", "w=inf l=3", "xhold needs w and l in um"),
        ("w=4 l=3", "w=4 l=3 m=-1", "xhold has m=-1"),
        ("half in out tail", "half in out out", "half names a port twice"),
        ("w=1 l=1", "w=1 l=1 nf=2", "xswitch has nf"),
        ("vss half\nXm", "vss half m=2\nXm", "xp must give half its ports"),
        ("cap_mim_m3_1", "cap_var", "xhold is no device that can be drawn"),
        ("Xhold out_p out_m", "Xhold out_p 0", "global ground"),
        (".subckt top", ".subckt other", "no subcircuit top"),
    ],
)
def test_a_netlist_that_cannot_be_compared_is_refused(old, new, words, tmp_path):
    with pytest.raises(InputError, match=words):
        problems(amplifier(), tmp_path, NETLIST.replace(old, new))
