"""Every rule is broken by one grid step, and kept on its limit, in and across cells."""

import tempfile
from itertools import product
from pathlib import Path

import pytest
from klayout import db
from planted import PLANTED
from planted_gf180 import PLANTED_GF180
from sketches import Sketch

from hamvlsi.checks import drc
from hamvlsi.errors import InputError
from hamvlsi.pdk.gf180.process import GF180
from hamvlsi.pdk.sky130.process import SKY130

PITCH_UM = 100
TABLES = {SKY130: PLANTED, GF180: PLANTED_GF180}


def scattered(top):
    """The same drawing, with its shapes dealt out among cells that are each placed another way."""
    top.cell.flatten(True)
    turns = [db.Trans(turn, 35, -70) for turn in (db.Trans.R90, db.Trans.M0, db.Trans.R0)]
    pieces = [Sketch("piece", top.layout) for _ in turns]
    for layer in top.layout.layer_indexes():
        for count, shape in enumerate(top.cell.each_shape(layer), layer):
            polygon = shape.polygon.transformed(turns[count % 3].inverted())
            pieces[count % 3].cell.shapes(layer).insert(polygon)
        top.cell.shapes(layer).clear()
    for piece, turn in zip(pieces, turns, strict=True):
        top.place(piece, turn=turn)
    return top


def broken(process, arranged):
    """The rules that each drawing breaks, by the size of its error. One sheet holds them all."""
    cases, top = list(product(TABLES[process], (0, 5))), Sketch()
    for row, (case, error_nm) in enumerate(cases):
        sketch = Sketch("case", top.layout, process.physical.layers)
        TABLES[process][case](sketch, error_nm)
        top.place(sketch, 0, row * PITCH_UM * 1000)
    found = {case: set() for case in cases}
    with tempfile.TemporaryDirectory() as scratch:
        for violation in drc(arranged(top).save(Path(scratch)), "top", process):
            found[cases[round(violation.place_um[1] / PITCH_UM)]].add(violation.rule)
    return found


def whole(top):
    return top


@pytest.mark.parametrize("arranged", [whole, scattered])
@pytest.mark.parametrize("process", TABLES, ids=str)
def test_each_rule_breaks_one_step_past_its_limit(process, arranged):
    found, rules = broken(process, arranged), {case: case.split()[0] for case in TABLES[process]}
    assert [case for case, rule in rules.items() if rule not in found[case, 5]] == []
    assert [case for case, rule in rules.items() if rule in found[case, 0]] == []


@pytest.mark.parametrize("process", TABLES, ids=str)
def test_every_rule_is_planted(process):
    names = [rule.name for rule in (*process.physical.rules, *process.physical.antennas)]
    assert len(set(names)) == len(names)
    assert set(names) <= TABLES[process].keys()


def test_a_violation_says_what_and_where_in_the_top_cell(tmp_path):
    top = Sketch()
    top.place(Sketch("inner", top.layout).box("met1", 0, 0, 100, 4000), 7000, 0, db.Trans.R90)
    (violation,) = drc(top.save(tmp_path), "top")
    assert str(violation) == "m1.1 at (5.000, 0.050) um: met1 must be 140 nm wide"


@pytest.mark.parametrize(
    ("move", "rule"),
    [
        (db.ICplxTrans(1, 0, False, 2, 0), "x.1b"),
        (db.ICplxTrans(2, 0, False, 0, 0), "x.instance"),
        (db.ICplxTrans(1, 45, False, 0, 0), "x.instance"),
    ],
)
def test_a_legal_cell_may_be_placed_illegally(move, rule, tmp_path):
    top = Sketch()
    inner = Sketch("inner", top.layout).square("met1", 0, 0, 1000)
    top.place(inner, 5000, 0).cell.insert(db.CellInstArray(inner.cell.cell_index(), move))
    assert rule in {violation.rule for violation in drc(top.save(tmp_path), "top")}


def test_an_empty_or_missing_cell_is_not_clean(tmp_path):
    assert [violation.rule for violation in drc(Sketch().save(tmp_path), "top")] == ["x.cell"]
    top = Sketch().square("met1", 0, 0, 1000)
    top.place(ghost := Sketch("elsewhere", top.layout))
    ghost.cell.ghost_cell = True
    assert "elsewhere" in drc(top.save(tmp_path), "top")[0].description


def test_a_file_that_cannot_be_checked_is_refused(tmp_path):
    sketch = Sketch().square("met1", 0, 0, 1000)
    with pytest.raises(InputError, match="has no cell chip; its top cells are: top"):
        drc(sketch.save(tmp_path), "chip")
    with pytest.raises(InputError, match="cannot read"):
        drc(tmp_path / "absent.gds", "top")
    sketch.layout.dbu = 0.005
    with pytest.raises(InputError, match="unit of 1 nm"):
        drc(sketch.save(tmp_path), "top")
