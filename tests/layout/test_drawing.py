"""The generator on cells that it was not written for, and its parts."""

import random
from itertools import combinations

import made_up
import numpy as np
import pytest

from hamvlsi import checks
from hamvlsi.cells.sigmoid.hints import HINTS
from hamvlsi.cells.sigmoid.neuron import Neuron
from hamvlsi.cells.sigmoid.synapse import Synapse, first_tail, pair_for
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.schematic import Cell, differential, in_series, part
from hamvlsi.drawing.chip import DrawnChip, draw_chip, draw_rows
from hamvlsi.drawing.figure import Figure
from hamvlsi.drawing.fingers import halves
from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.gds import write_gds
from hamvlsi.drawing.groups import groups_of
from hamvlsi.drawing.levels import first_fit, paired
from hamvlsi.drawing.measure import measure
from hamvlsi.drawing.packing import plan_rows
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130 import layers
from hamvlsi.pdk.sky130.devices import NFET, resistor
from hamvlsi.pdk.sky130.process import SKY130


def faults(top, facing, folder):
    write_gds(gds := folder / "top.gds", "top", draw_chip(top, facing, SKY130, HINTS))
    return checks.drc(gds, "top") + checks.lvs(gds, "top", subcircuits(top, "top")).problems


@pytest.mark.parametrize("seed", range(3))
def test_random_cells_are_clean(seed, tmp_path):
    assert faults(made_up.random_top(seed, cells=2), [], tmp_path) == ()


def test_cells_within_cells_and_ports_on_small_gates_are_clean(tmp_path):
    parts = (made_up.BUFFER.wired("buffer", input="y"), made_up.DECODER.wired("decoder"))
    top = Cell("top", ("a", "b", "out", "bias", *made_up.SUPPLIES), parts)
    assert faults(top, [], tmp_path) == ()


def test_the_largest_neuron_is_clean(tmp_path):
    neuron = Neuron(fan_in=60.0, drive=14, trim_nm=56_000).cell
    top = Cell("top", neuron.ports, (neuron.wired("only"),))
    assert faults(top, [("only", None)], tmp_path) == ()


@pytest.mark.slow
def test_a_hub_of_the_smallest_gates_is_no_antenna(tmp_path):
    """Its vertical tracks on met2 are up to 0.5 mm long, and the tracks of met1 to them 0.2 mm."""
    neuron, leaves = Neuron(1.0, 1, 20_000).cell, range(150)
    synapse = Synapse(pair_for(0.02), first_tail(1)).cell
    parts = [neuron.wired("hub")]
    parts += [synapse.wired(f"from{k}", **differential(**{"in": f"u{k}"})) for k in leaves]
    inputs = (f"u{k}_{side}" for k in leaves for side in "pm")
    top = Cell("top", (*neuron.ports[2:], *inputs), tuple(parts))
    assert faults(top, [("hub", None)], tmp_path) == ()


def test_a_long_bus_from_a_small_driver_to_a_small_gate_is_no_antenna(tmp_path):
    """A gate of 0.15 um^2 bears 0.27 mm of met4 with its driver's junctions. This is over 1 mm."""
    spacer = Cell("spacer", ("vss",), (part("long", resistor(200_000), "vss vss vss"),))
    inverter = made_up.INVERTER
    parts = [inverter.wired("driver", y="far"), *(spacer.wired(f"spacer{k}") for k in range(6))]
    parts += [
        Cell("end", ("far", "y", "vss"), (part("n", made_up.N, "y far vss vss"),)).wired("end")
    ]
    top = Cell("top", ("a", "y", *made_up.SUPPLIES), tuple(parts))
    floorplan = Floorplan(top, [(each.name, None) for each in parts], SKY130, HINTS)
    chip = draw_rows(floorplan, [floorplan.shared_slots(50_000) + floorplan.slots(0)], {})
    write_gds(tmp_path / "top.gds", "top", chip)
    assert checks.drc(tmp_path / "top.gds", "top") == ()


@pytest.mark.parametrize(("count", "columns"), [(128, 8), (32, 16), (25, 6), (5, 3), (1, 1)])
def test_a_pair_has_all_its_fingers_in_mirror_image(count, columns):
    device = Transistor(NFET, 1_600, 2_200, count)
    pair = [part(side, device, f"drain_{side} gate_{side} source vss") for side in "pm"]
    [block] = halves(SKY130.geometry, *pair, device, columns, join=True)
    p, m = (np.array([each.rows * (each.part is one) for each in block.columns]) for one in pair)
    assert p.sum() == count and (p == m[::-1]).all()
    if columns % 8 == 0:
        assert p @ np.arange(len(p)) == m @ np.arange(len(m))  # a common centroid


@pytest.mark.parametrize("seed", range(20))
def test_wires_share_levels_without_meeting_and_take_the_fewest(seed):
    rng = random.Random(seed)
    spans = sorted(tuple(sorted(rng.sample(range(-300, 300, 10), 2))) for _ in range(25))
    levels = first_fit(([[span]] for span in spans), step=1)
    for (one, level), (other, other_level) in combinations(zip(spans, levels, strict=True), 2):
        assert level != other_level or one[1] < other[0]
    assert max(levels) + 1 == max(sum(a <= x <= b for a, b in spans) for x, _ in spans)


def test_twins_stay_together():
    assert paired(["a_m", "b", "c_p", "a_p"]) == [("a_p", "a_m"), ("b",), ("c_p",)]
    assert first_fit([[[(0, 5)]], [[(3, 9)], [(3, 9)]], [[(20, 30)]]], step=1) == [0, 1, 0]


def test_only_the_signals_are_measured(tmp_path):
    figure = Figure("top", SKY130.geometry)
    for net, x in (("signal", 0), ("supply", 50_000)):
        figure.add(layers.MET1, x, 0, x + 10_000, 300)
        figure.add(layers.MET2, x, 0, x + 300, 20_000)
        figure.cut(layers.VIA1, x + 150, 150)
        figure.label(layers.MET1, net, x + 5_000, 150)
    write_gds(tmp_path / "top.gds", "top", DrawnChip(Cell("top", (), ()), figure, 0, 0, {}, {}))
    found = measure(tmp_path / "top.gds", "top", {"signal"}, SKY130)
    assert (found.area_um2, found.wire_length_um, found.vias) == (1200, 30, 1)


def test_a_hinted_row_keeps_every_strip_of_a_stack_though_they_are_equal():
    stack = in_series(part("tail", Transistor(NFET, 1_000, 8_000, 32), "out gate vss vss"), 2)
    strips = groups_of(SKY130.geometry, stack, ("out", "gate", "vss"), wide=True)
    assert len(strips) == 2 and strips[0] == strips[1]
    hints = LayoutHints(adjacent_parts={"sink": (("tail*",),)})
    rows, _ = plan_rows("sink", strips, 40_000, hints)
    assert sum(each.units * each.device.count for row in rows for each in row.groups) == 2 * 32
