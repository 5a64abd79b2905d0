"""Wiring capacitance, against closed formulae, the foundry's figures and symmetry."""

import numpy as np
import pytest

from hamvlsi.checks.capacitance import couplings
from hamvlsi.pdk.sky130.parasitics import PARASITICS
from hamvlsi.pdk.stack import Level, stack_tables

LI, MET1, MET2, MET3 = 3, 4, 5, 6
EPSILON_AF_PER_UM = 8.854
LONG = 500_000  # so that the ends do not count


def attofarads(*boxes):
    """Boxes are left, bottom, right, top, net and level. Net 0 is the substrate."""
    found = couplings(np.array(boxes), 0, PARASITICS.capacitance_tables())
    return {pair: farads * 1e18 for pair, farads in found.items()}


def test_two_plates_follow_the_parallel_plate_law():
    found = attofarads((0, 0, 100_000, 100_000, 1, MET1), (0, 0, 100_000, 100_000, 2, MET2))
    # The manual's stack has 0.27 um of oxide between them, and 1.376 um under met1.
    assert found[1, 2] == pytest.approx(4 * EPSILON_AF_PER_UM * 1e4 / 0.27, rel=0.05)
    assert found[0, 1] == pytest.approx(4 * EPSILON_AF_PER_UM * 1e4 / 1.376, rel=0.08)
    assert found[0, 2] < 0.1 * found[0, 1]  # the lower plate shields all but the edges


@pytest.mark.parametrize(
    ("level", "width", "thickness", "height"),
    [(MET1, 0.14, 0.36, 1.376), (MET2, 1.0, 0.36, 2.006), (MET3, 0.3, 0.845, 2.786)],
)
def test_a_lone_wire_follows_sakurai_and_tamaru(level, width, thickness, height):
    per_um = 4 * EPSILON_AF_PER_UM * (1.15 * width / height + 2.8 * (thickness / height) ** 0.222)
    found = attofarads((0, 0, LONG, round(width * 1000), 1, level))
    assert found[0, 1] / 500 == pytest.approx(per_um, rel=0.15)


def row_of_wires(gap):
    return [(0, k * (140 + gap), LONG, k * (140 + gap) + 140, 1 + k, MET1) for k in range(3)]


def test_a_row_of_wires_has_the_foundrys_figures():
    found = attofarads(*row_of_wires(280))
    assert found[1, 2] / 500 == pytest.approx(87.6, rel=0.01)
    assert found[0, 2] / 500 == pytest.approx(25.8 * 0.14 + 2 * 3.56, rel=0.02)
    assert (1, 3) not in found


def test_a_plate_over_the_row_takes_its_field():
    found = attofarads(*row_of_wires(840), (-9000, -9000, LONG + 9000, 9000, 4, MET2))
    assert found[1, 2] / 500 == pytest.approx(19.7, rel=0.01)  # from 40.5 in the open
    assert (found[0, 2] + found[2, 4]) / 500 == pytest.approx(154 * 0.14 + 2 * 41.7, rel=0.02)
    assert found[2, 4] > 2 * found[0, 2]


def test_a_crossing_couples_by_its_fringe_unless_it_is_shielded():
    wires = (-20_000, 0, 20_000, 170, 1, LI), (0, -20_000, 140, 20_000, 2, MET2)
    assert attofarads(*wires)[1, 2] > 10 * 37 * 0.17 * 0.14
    assert (1, 2) not in attofarads(*wires, (-9000, -9000, 9000, 9000, 0, MET1))


def test_neither_turning_nor_tiling_nor_cutting_up_changes_anything():
    rng = np.random.default_rng(0)
    boxes = []
    for net in range(1, 61):  # each on a track of its own
        start, end = sorted(rng.integers(0, 130_000, 2))
        level, track = rng.integers(2, 7), 2000 * net
        sides = (start, track, end, track + 500) if level % 2 else (track, start, track + 500, end)
        boxes.append((*sides, net, level))
    expected = attofarads(*boxes)
    turned = [(-top, left, -low, right, *rest) for left, low, right, top, *rest in boxes]
    doubled = [(left, low, (left + right) // 2, *rest) for left, low, right, *rest in boxes]
    assert attofarads(*turned) == pytest.approx(expected, rel=1e-9)
    assert attofarads(*boxes, *doubled) == pytest.approx(expected, rel=1e-9)


def test_the_formulas_for_a_stack_of_layers_give_the_foundrys_own_tables():
    heights = [(0, 0, 0), (0, 0.326, 0), (0.326, 0.18, 0.15), (0.936, 0.1, 0.17)]
    heights += [(1.376, 0.36, 0.14), (2.006, 0.36, 0.14), (2.786, 0.845, 0.3)]
    ours = stack_tables([Level((), *each) for each in heights], 4.2)
    theirs, steps = PARASITICS.capacitance_tables(), [30, 60, 150]  # gaps of 0.6, 1.2 and 3 um
    for level, below, above in (MET1, 0, -1), (MET2, MET1, -1), (MET2, MET1, MET3), (MET3, 0, -1):
        own, other = (x.edge[level, below, above, 0, steps].sum(axis=-1) for x in (ours, theirs))
        assert own / other == pytest.approx(1, abs=0.2)
        assert ours.area[level, below] / theirs.area[level, below] == pytest.approx(1, abs=0.1)
