"""The linear cells as a macro: banks of resistors, logic rows, and what is extracted from them."""

import re
from collections import Counter

import openram
import pytest
from linear_chips import circuit, drawn, faults

from hamvlsi import checks
from hamvlsi.cells.linear.hints import HINTS
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.linear.trim import Trim
from hamvlsi.drawing.cell import draw_cell, flatten
from hamvlsi.drawing.chip import draw_rows
from hamvlsi.drawing.floorplan import Floorplan
from hamvlsi.drawing.gds import write_gds
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.results.layout import extracted_netlist

HALF_NM = 31_500


@pytest.fixture(scope="module")
def oscillator(tmp_path_factory):
    built = circuit("oscillator")
    return built.design.hardware, *drawn(built, tmp_path_factory.mktemp("oscillator"))


def test_a_macro_is_clean_under_both_decks_and_has_every_pin(oscillator):
    hardware, chip, gds = oscillator
    assert faults(hardware, gds) == ()
    assert openram.violations(gds, hardware.name) == {}
    assert set(chip.pins) == set(hardware.top.ports) >= {"out_q0_p", "load_p0_m", "scan_out"}


@pytest.mark.parametrize("chip", [{"weights": "fixed"}, {"copies": 4}], ids=str)
def test_large_neurons_are_clean_and_not_slender(chip, tmp_path):
    built = circuit("oscillator", **chip)
    drawing, gds = drawn(built, tmp_path)
    assert faults(built.design.hardware, gds) == ()
    assert drawing.height_nm < 4 * drawing.width_nm


def test_a_chip_of_two_placement_rows_is_clean(tmp_path):
    hardware = circuit("two_pair").design.hardware
    plan = Floorplan(hardware.top, hardware.facing, hardware.process, HINTS)
    first, second = plan.slots(plan.min_half_nm)
    chip = draw_rows(plan, [[*plan.shared_slots(first.height_nm), first], [second]], {})
    write_gds(gds := tmp_path / "rows.gds", hardware.name, chip)
    assert faults(hardware, gds) == ()


def test_a_synapse_is_little_larger_than_its_lanes():
    cell = ResistorSynapse.of(SKY130, 4e6).cell
    assert draw_cell(cell, GEOMETRY, HINTS, HALF_NM).height_nm < 830 * len(cell.parts) + 1_500


def test_a_bit_with_its_switch_and_its_step_takes_under_150_um2():
    few, many = (
        draw_cell(Trim(SKY130, n, 1e6, 1e6).cell, GEOMETRY, HINTS, HALF_NM) for n in (5, 10)
    )
    assert few.half_nm == many.half_nm == HALF_NM
    assert 2 * HALF_NM * (many.height_nm - few.height_nm) / 5 < 150e6


def swapped(text, one, other):
    return re.sub(f"{one}|{other}", lambda found: other if found[0] == one else one, text)


# Each edit keeps every device's size and every net's number of terminals.
@pytest.mark.parametrize(
    ("line", "one", "other"),
    [
        ("Xswitch", "bit1_p", "bit2_p"),
        ("Xlatch[12] ", "bit1_p", "bit1_m"),
        ("Xlatch1 ", "scan_a", "scan_b"),
        ("Xweight1_", "joint2_p", "joint2_m"),
    ],
    ids=["two switches", "a bit's rails", "a bit's clocks", "two joints"],
)
def test_lvs_tells_like_bits_and_like_segments_apart(oscillator, line, one, other):
    hardware, _, gds = oscillator
    wrong = re.sub(f"(?m)^{line}.*", lambda x: swapped(x[0], one, other), hardware.netlist)
    assert wrong != hardware.netlist
    assert not checks.lvs(gds, hardware.name, wrong).match


@pytest.mark.parametrize("weights", ["trimmed", "fixed"])
def test_the_extracted_netlist_keeps_the_names_and_a_fixed_chips_wires(weights, tmp_path):
    built = circuit("oscillator", weights=weights)
    hardware, (_, gds) = built.design.hardware, drawn(built, tmp_path)
    text, left_out = extracted_netlist(hardware, gds, 1.0)
    lines = {name: rest for name, *rest in map(str.split, text.splitlines())}
    for part in flatten(hardware.top):
        found = lines["x" + part.name.replace(".", ".x")][: len(part.nets)]
        wanted = (re.sub(r"(\w+)\.", r"x\1.", net) for net in part.nets)
        assert Counter(re.sub(r"\.\d+$", "", net) for net in found) == Counter(wanted), part.name
    ohms = {(rest[0], rest[1]): float(rest[2]) for name, rest in lines.items() if name[0] == "R"}
    assert ("signal" in left_out) == (weights == "trimmed")
    assert any(one == "sum_q0_p" for one, _ in ohms) == (weights == "fixed")
    assert not any("weight_joint" in one for one, _ in ohms)


def test_both_wires_of_a_synapse_have_the_same_capacitance(oscillator):
    hardware, _, gds = oscillator
    totals = Counter()
    for nets, farads in checks.extract(gds, hardware.name, hardware.netlist).capacitances.items():
        for net in nets:
            if found := re.fullmatch(r"(x\w+_from_\w+)\.\w+_([pm])", net):
                totals[found.groups()] += farads
    assert len(totals) == 2 * hardware.synapse_count
    for name, _ in totals:
        assert totals[name, "p"] == pytest.approx(totals[name, "m"], rel=0.05, abs=0)


@pytest.mark.parametrize("order", ["optimised", "given"])
def test_the_scan_chain_crosses_each_gap_between_slots_at_most_once(order):
    hardware = circuit("benzene", order=order).design.hardware
    slots = [
        hardware.placement.slots[each.target % len(hardware.facing)] for each in hardware.trims
    ]
    assert slots == sorted(slots) and len(set(slots)) > 1
