"""The schematics and the floorplan show what the netlist and the GDS hold."""

import re

import gdstk
import numpy as np
import pytest

import hamvlsi
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.circuit.deck import AC_ANALYSIS, MODELS_FILE, TEST_HERTZ, Deck
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.schematic import Cell, part
from hamvlsi.pdk.devices import Capacitor, Transistor
from hamvlsi.registry import process_named
from hamvlsi.report.floorplan import placed_cells
from hamvlsi.report.schematics.pictures import chains, value
from hamvlsi.report.schematics.stages import Spacing, ends, packed, stages

PREFIXES = {"f": 1e-15, "p": 1e-12, "k": 1e3, "M": 1e6}


def cells_of(**chip):
    network = hamvlsi.mechanical(8, q=0.1, duration=1, chip=chip)
    return hamvlsi.netlist(network).design.hardware.top.inner_names("")


def test_a_resistor_in_segments_is_drawn_as_one():
    synapse = next(cell for cell in cells_of() if cell.kind == "synapse")
    drawn = chains(synapse)
    assert [ends(each) for each in drawn] == [("in_p", "sum_p"), ("in_m", "sum_m")]
    assert sum(map(len, drawn.values())) == len(synapse.parts) > 2


def test_the_shunt_of_a_t_network_lies_between_its_two_halves():
    cell = ResistorSynapse.of(process_named("sky130"), 30e6).cell
    (stage,) = stages(Cell("", (), tuple(chains(cell))), Spacing(60, 10, lambda _: (50, 50)))
    assert sorted(each.facing for each in stage.placed) == [(-1, 0), *[(0, -1)] * 4]


def test_the_ohms_and_the_farads_are_those_that_ngspice_finds(built):
    design = built.verification.circuit.design
    process, volts = design.hardware.process, design.signal_common_volts
    cells = design.hardware.top.inner_names("")
    found = {tuple(links) for cell in cells for links in chains(cell).values()}
    passives = [links for links in found if not isinstance(links[0], Transistor)]
    parts = [
        part(f"d{k}", x, f"n{k} common" + " 0" * (len(x.TERMINALS) - 2))
        for k, (x, *_) in enumerate(passives)
    ]
    nets = [f"n{k}" for k in range(len(parts))]
    lines = [subcircuits(Cell("all", ("common", *nets), tuple(parts)), "all")]
    lines += [f"X common {' '.join(nets)} all", f"Vcommon common 0 {volts}"]
    lines += [f"V{net} {net} 0 {volts} ac 1" for net in nets]
    deck = Deck("passives", design.corner, tuple(lines), (AC_ANALYSIS,), biased=False)
    (run,) = deck.run({MODELS_FILE: design.models}).analyses.values()
    for net, links in zip(nets, passives, strict=True):
        siemens, is_capacitor = -run[f"i(v{net})"][0], isinstance(links[0], Capacitor)
        real = (
            siemens.imag / (2 * np.pi * TEST_HERTZ) if is_capacitor else len(links) / siemens.real
        )
        figure, prefix = re.match(r"([\d.]+)\s(.)", value(list(links), process.sizes)).groups()
        assert float(figure) * PREFIXES[prefix] == pytest.approx(
            real, rel=0.05 if is_capacitor else 0.01
        )
    assert len(passives) > 15


@pytest.mark.parametrize("columns", [2, 8])
@pytest.mark.parametrize("cells", ["linear", "sigmoid"])
def test_the_wires_join_what_the_netlist_joins_and_nothing_else(cells, columns):
    for cell in cells_of(cells=cells, target="tinytapeout"):
        whole = Cell(cell.kind, cell.ports, tuple(chains(cell)))
        drawn = stages(whole, Spacing(60, 10, lambda _: (50, 50), columns))
        names = sorted(each.part.name for stage in drawn for each in stage.placed)
        assert names == sorted(each.name for each in whole.parts)
        for stage in drawn:
            assert stage.size[0] <= 100 * columns
            assert len({each.centre for each in stage.placed}) == len(stage.placed)
            for each in stage.placed:
                for net, (x, y) in zip(ends(each.part), each.ends, strict=True):
                    met = [
                        n for at, left, right, n in stage.trunks if at == y and left <= x <= right
                    ]
                    assert met == [net]


def test_packed_rectangles_do_not_overlap():
    sizes = np.random.default_rng(0).integers(1, 40, (200, 2))
    corners, size = packed([*map(tuple, sizes)], 100)
    cover = np.zeros(size, int)
    for (x, y), (width, height) in zip(corners, sizes, strict=True):
        cover[x : x + width, y : y + height] += 1
    assert (cover.max(), cover.sum()) == (1, sizes.prod(axis=1).sum())
    assert size[0] <= 100


def test_the_floorplans_cells_are_where_the_gds_has_them(built):
    (top,) = gdstk.read_gds(built.layout.gds).top_level()
    hardware = built.verification.circuit.design.hardware
    placed = [*placed_cells(built.layout.chip, hardware)]
    assert {name for _, name, _ in placed} >= {each.name for each in hardware.top.parts}
    names = hardware.top.inner_names(hardware.name)
    for each in hardware.top.parts:
        (box,) = (box for _, name, box in placed if name == each.name)
        own = (x for x in top.references if x.cell.name.startswith(names[each.of]))
        assert min(np.abs(1000 * np.ravel(x.bounding_box()) - box).max() for x in own) < 1
