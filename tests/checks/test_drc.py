"""Every rule is broken by one grid step, and kept on its limit, in and across cells."""

import pytest
from klayout import db
from planted import PLANTED
from sketches import Sketch

from hamvlsi.checks import drc
from hamvlsi.errors import InputError
from hamvlsi.pdk.rules import ANTENNAS, RULES

PITCH_UM = 100


def scattered(sketch):
    """The same drawing with every shape in a cell of its own, which is placed turned."""
    turn = db.Trans(db.Trans.R90, 35, -70)
    for layer in sketch.layout.layer_indexes():
        for shape in list(sketch.cell.each_shape(layer)):
            child = Sketch("piece", sketch.layout)
            child.cell.shapes(layer).insert(shape.polygon.transformed(turn.inverted()))
            sketch.place(child, turn=turn)
        sketch.cell.shapes(layer).clear()
    return sketch


@pytest.fixture(scope="module", params=[lambda sketch: sketch, scattered], ids=["whole", "pieces"])
def broken(request, tmp_path_factory):
    """The rules that each drawing breaks, by the size of its error. One sheet holds them all."""
    found = {}
    for error_nm in (0, 5):
        top = Sketch()
        for row, draw in enumerate(PLANTED.values()):
            draw(sketch := Sketch("case", top.layout), error_nm)
            top.place(request.param(sketch), 0, row * PITCH_UM * 1000)
        for violation in drc(top.save(tmp_path_factory.mktemp("drc")), "top"):
            case = list(PLANTED)[round(violation.place_um[1] / PITCH_UM)]
            found.setdefault((case, error_nm), set()).add(violation.rule)
    return found


@pytest.mark.parametrize("case", PLANTED)
def test_a_rule_breaks_one_step_past_its_limit(case, broken):
    rule = case.split()[0]
    assert rule in broken.get((case, 5), ())
    assert rule not in broken.get((case, 0), ())


def test_every_rule_is_planted():
    names = [rule.name for rule in (*RULES, *ANTENNAS)]
    assert len(set(names)) == len(names)
    assert set(names) <= PLANTED.keys()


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
