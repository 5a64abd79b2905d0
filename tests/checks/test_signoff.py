"""Sign-off, where its tools are installed, on a right layout and on each kind of fault."""

import pytest
from amplifier import NETLIST, amplifier
from sketches import Sketch

from hamvlsi.checks import drc, signoff
from hamvlsi.checks.tools import klayout_report, missing_for_signoff
from hamvlsi.errors import InputError, ToolError

with_tools = pytest.mark.skipif(bool(missing_for_signoff()), reason="needs magic, netgen and a PDK")


def signed(sketch, folder, netlist=NETLIST):
    (folder / "top.spice").write_text(netlist)
    return signoff(sketch.save(folder), "top", folder / "top.spice", folder / "logs")


def test_it_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("PDK_ROOT", raising=False)
    with pytest.raises(ToolError, match=r"magic; the program netgen; .*klayout; .*PDK_ROOT"):
        signed(amplifier(), tmp_path)
    monkeypatch.setenv("PDK_ROOT", str(tmp_path))
    with pytest.raises(ToolError, match=r"sky130A.magicrc; .*sky130A_setup.tcl; .*sky130A_mr.drc"):
        signed(amplifier(), tmp_path)


def test_a_deck_that_ran_no_rule_is_not_clean(tmp_path):
    with pytest.raises(ToolError, match="left no report"):
        list(klayout_report(tmp_path / "report.xml", "shuttle"))
    (tmp_path / "report.xml").write_text("<report-database><categories/><items/></report-database>")
    with pytest.raises(ToolError, match="ran no rule"):
        list(klayout_report(tmp_path / "report.xml", "shuttle"))


@with_tools
def test_the_right_layout_passes(tmp_path):
    assert signed(amplifier(), tmp_path).passed
    assert {"magic.log", "lvs.txt", "shuttle.xml"} <= {p.name for p in tmp_path.glob("logs/*")}


@with_tools
def test_each_tool_finds_what_our_rules_find(tmp_path):
    sketch = amplifier().box("met4", 0, 20_000, 4000, 20_200)
    sketch.stack(1000, 1500, "met1", "met3").wire("met3", (1000, 1500), (-2_000_000, 1500))
    sketch.box("nsdm", 0, -9000, 300, -6000)
    result = signed(sketch, tmp_path)
    theirs = {violation.rule: violation.place_um for violation in result.violations}
    assert {"m4.1", "ar.met3", "nsd.1"} == {v.rule for v in drc(sketch.save(tmp_path), "top")}
    assert theirs["magic:met4.1"] == pytest.approx((2, 20.1), abs=0.3)
    assert theirs["magic:antenna"] == pytest.approx((2, 0), abs=2)
    assert {"shuttle:MR_met4.WID.1", "shuttle:MR_nsdm.WID.2"} <= theirs.keys()
    assert result.lvs.match
    assert not result.passed


@with_tools
@pytest.mark.parametrize(
    "fault",
    [{"width": 1100}, {"load": 3000}, {"without": ["switch"]}, {"inputs": ("in_m", "in_p")}],
    ids=["width", "resistor", "open", "swapped"],
)
def test_netgen_is_not_taken_at_its_word(fault, tmp_path):
    assert not signed(amplifier(**fault), tmp_path).lvs.match


@with_tools
def test_an_empty_cell_is_refused(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        signed(Sketch(), tmp_path)
