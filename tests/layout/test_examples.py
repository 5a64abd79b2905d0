"""Whole chips, as the command draws them."""

import json
import re
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import gdstk
import made_up
import networkx as nx
import numpy as np
import openram
import pytest
import sigmoid
from klayout import db

from hamvlsi import checks
from hamvlsi.cells.sigmoid.hints import HINTS
from hamvlsi.checks.shapes import Shapes
from hamvlsi.checks.tools import missing_for_signoff
from hamvlsi.cli import main
from hamvlsi.drawing.chip import draw_chip
from hamvlsi.drawing.figure import Figure, Instance
from hamvlsi.drawing.gds import write_gds
from hamvlsi.drawing.measure import measure
from hamvlsi.flow import layout as flow
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.verify import verify_layout
from hamvlsi.models import Chip, hamiltonian, load
from hamvlsi.pdk.sky130 import layers
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.targets.macro.target import MACRO
from hamvlsi.targets.target import SUFFIXES

EXAMPLES = Path(__file__).parents[2] / "examples"
OSCILLATOR = str(EXAMPLES / "oscillator.toml")


@cache
def example(name):
    return netlist(sigmoid.example(name))


def random_network(seed):
    """Weights of either sign over three decades, and some constant inputs."""
    rng = np.random.default_rng(seed)
    pairs = 2 + seed % 2
    weights = rng.choice([-1, 1], (pairs, pairs)) * 10 ** rng.uniform(-3, 0, (pairs, pairs))
    weights = np.triu(weights, 1) + np.triu(weights, 1).T
    stiffness = weights + np.diag(np.abs(weights).sum(axis=0) + rng.uniform(0.3, 1, pairs))
    forces = rng.uniform(-0.1, 0.1, pairs)
    return sigmoid.hamiltonian(stiffness, -1, J=forces, q=np.ones(pairs), name="any")


def drawn(design, folder):
    chip = MACRO.draw(design.hardware)
    write_gds(gds := folder / f"{design.name}.gds", design.name, chip)
    return chip, gds


@pytest.mark.parametrize(
    "names",
    [
        ("oscillator", "chain", "lynx_hare", "hopfield", "anti_hebbian"),
        pytest.param(sigmoid.NAMES, marks=pytest.mark.slow),
    ],
)
def test_the_examples_and_random_networks_are_clean_under_both_decks(names, tmp_path):
    """They share one file for the decks, which then check the cells they have in common once."""
    circuits = map(example, names)
    together, y = Figure("top", GEOMETRY), 0
    for circuit in [*circuits, *(netlist(random_network(seed)) for seed in (1, 2))]:
        design = circuit.design
        chip, gds = drawn(design, tmp_path)
        assert checks.lvs(gds, design.name, design.netlist).problems == (), design.name
        together.instances.append(Instance(chip.figure, 0, y))
        y += chip.height_nm + 10_000
    write_gds(gds := tmp_path / "all.gds", "all", replace(chip, figure=together))
    assert checks.drc(gds, "all") == ()
    assert openram.violations(gds, "all") == {}


def test_the_independent_deck_sees_a_planted_fault(tmp_path):
    top = replace(made_up.INVERTER, parts=(made_up.INVERTER.wired("only"),), kind="top")
    chip = draw_chip(top, [], SKY130, HINTS)
    chip.figure.add(layers.MET2, -5000, 0, -4900, 2000)
    chip.figure.add(layers.TAP, -3000, 0, -2750, 250)
    chip.figure.cut(layers.LICON, -2875, 125)
    write_gds(tmp_path / "fault.gds", "fault", chip)
    assert {"m2.1", "licon.7"} <= set(openram.violations(tmp_path / "fault.gds", "fault"))


@pytest.mark.skipif(bool(missing_for_signoff()), reason="needs magic, netgen and a full PDK")
def test_signs_off_skewed_pairs_but_not_one_of_the_wrong_size(tmp_path):
    result = flow.layout_circuit(example("restoring"), tmp_path, signoff=True)
    assert (result.violations, result.lvs.problems, result.signed_off) == ((), (), True)
    wrong = re.sub(r"(Xpair_p .* w=)\S+", r"\g<1>2.345", result.circuit.design.netlist, count=1)
    (path := tmp_path / "wrong.spice").write_text(wrong)
    assert not checks.signoff(result.gds, result.top_cell, path).lvs.match


@pytest.mark.skipif(bool(missing_for_signoff()), reason="needs magic, netgen and a full PDK")
def test_signs_off_strings_of_parallel_strands_but_not_one_that_lacks_a_strand(tmp_path):
    result = flow.layout_circuit(netlist(EXAMPLES / "duffing.toml"), tmp_path, signoff=True)
    assert (result.violations, result.lvs.problems, result.signed_off) == ((), (), True)
    right = result.circuit.design.netlist
    wrong = re.sub(r"(Xin0_weight1_m .*) m=2 mult=2", r"\1", right, count=1)
    (path := tmp_path / "wrong.spice").write_text(wrong)
    assert wrong != right
    assert not checks.signoff(result.gds, result.top_cell, path).lvs.match


def test_no_net_is_an_antenna_even_if_all_its_tracks_on_met2_count(tmp_path):
    """magic counts them so. Without a diode, it gave the register's first link a ratio of 3,746."""
    chip = MACRO.draw(netlist(EXAMPLES / "flux_ring.toml").design.hardware)
    write_gds(tmp_path / "top.gds", "top", chip)
    shapes = Shapes(tmp_path / "top.gds", "top", SKY130.physical)
    nets, gate, diode = db.LayoutToNetlist(shapes.store), shapes["gate"], shapes["diode"]
    stack = [gate, *(shapes[rule.layer] for rule in SKY130.physical.antennas)]
    for layer in diode, *stack:
        nets.connect(layer)
    for pair in (diode, shapes["licon"]), *pairwise(stack):
        nets.connect(*pair)
    nets.extract_netlist()
    assert nets.antenna_check(gate, 1, 0, shapes["met2"], 0, 0.36, 2_600, [[diode, 400]]).is_empty()


def test_signoff_without_its_tools_is_no_pass(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("PDK_ROOT", raising=False)
    assert main(["layout", OSCILLATOR, "-o", str(tmp_path), "--signoff"]) == 3
    assert "sign-off cannot find" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cells", "flat"),  # a cell within a cell is drawn flat
    [("auto", {"oscillator_buffer_0", "oscillator_bit_0"}), ("sigmoid", set())],
)
def test_the_command_writes_every_view_and_the_same_bytes_again(cells, flat, tmp_path, capsys):
    assert (
        main(["layout", OSCILLATOR, "--cells", cells, "-o", str(tmp_path / "one"), "--json"]) == 0
    )
    facts = json.loads(capsys.readouterr().out)
    circuit = netlist(replace(load(OSCILLATOR), chip=Chip(cells=cells)))
    assert (facts["drc_violations"], facts["lvs_match"]) == (0, True)
    assert facts["design_hash"] == circuit.design.hash
    flow.draw(circuit, tmp_path / "two")
    one = {key: tmp_path / "one" / facts[key] for key in (*SUFFIXES, "netlist")}
    for path in one.values():
        assert path.read_bytes() == (tmp_path / "two" / path.name).read_bytes()

    library = gdstk.read_gds(one["gds"])
    [top] = library.top_level()
    (left, bottom), (right, up) = top.bounding_box()
    assert (top.name, left, bottom) == (facts["top_cell"], 0, 0)
    assert facts["area_um2"] == pytest.approx(right * up, abs=0.01)
    assert all(cell.name.startswith(top.name) for cell in library.cells)
    drawn = {cell.name for cell in library.cells}
    assert set(re.findall(r"^\.subckt (\w+)", circuit.design.netlist, re.M)) <= drawn | flat
    assert all(each.repetition.size == 0 for cell in library.cells for each in cell.references)

    ports, lef = circuit.design.hardware.top.ports, one["lef"].read_text()
    assert f"SIZE {right:.3f} BY {up:.3f} ;" in lef
    assert re.findall(r"inout wire (\w+)", one["verilog"].read_text()) == list(ports)
    pins = dict(re.findall(r"PIN (\w+).*?RECT ([\d. ]+) ;", lef, re.S))
    assert tuple(pins) == ports
    outlines = top.get_polygons(
        depth=0, layer=layers.MET4.number, datatype=layers.MET4.pin.datatype
    )
    corners = {" ".join(f"{x:.3f}" for x in np.ravel(each.bounding_box())) for each in outlines}
    assert corners == set(pins.values())
    sources = {each.text for each in ElementTree.parse(one["layer_properties"]).iter("source")}
    assert {f"{a}/{b}@1" for a, b in library.layers_and_datatypes()} <= sources


@pytest.mark.parametrize(
    ("layer", "box", "words"),
    [
        (layers.MET2, (-5000, 0, -4900, 2000), r"m2\.1 at \(-4\.950, 1\.000\) um"),
        (layers.MET4, (0, 0, 6000, 1000), "short"),  # across the supplies' stripes
    ],
)
def test_a_fault_exits_1_and_says_what(layer, box, words, tmp_path, monkeypatch, capsys):
    def faulty(*arguments):
        chip = draw_chip(*arguments)
        chip.figure.add(layer, *box)
        return chip

    monkeypatch.setattr("hamvlsi.targets.macro.target.draw_chip", faulty)
    monkeypatch.setattr("hamvlsi.report.layout.draw_layout", lambda *_: None)
    assert main(["layout", OSCILLATOR, "-o", str(tmp_path), *sigmoid.FLAGS]) == 1
    output = capsys.readouterr().out
    assert re.search(words, output) and "FAILED" in output


def test_neurons_stand_where_the_placement_says():
    design = example("chain").design
    placement = replace(
        design.hardware.placement, order=(2, 0, 3, 1), turned=(True, False, False, True)
    )
    chip = MACRO.draw(replace(design.hardware, placement=placement))
    at = {text: (x, y) for _, text, x, y in chip.figure.labels}
    assert sorted(range(4), key=lambda k: at[f"q{k}_p"][0]) == [2, 0, 3, 1]
    assert [at[f"q{k}_p"][1] < at[f"p{k}_p"][1] for k in range(4)] == [True, False, False, True]


@pytest.mark.parametrize("graph", [nx.grid_2d_graph(6, 8), nx.random_regular_graph(3, 48, 1)])
@pytest.mark.slow
def test_placement_halves_the_wire_of_a_shuffled_network(graph, tmp_path):
    order = np.random.default_rng(48).permutation(48)
    stiffness = 5 * np.eye(48) - nx.to_numpy_array(graph)[order][:, order]
    network = hamiltonian(stiffness, -1, q=np.eye(48)[0])
    sizes = []
    for chip in (sigmoid.chip(order="given"), sigmoid.chip()):
        design = netlist(replace(network, chip=chip)).design
        gds = drawn(design, tmp_path)[1]
        sizes.append(measure(gds, design.name, design.hardware.signals, design.hardware.process))
    given, optimised = sizes
    assert checks.drc(gds, design.name) == ()
    assert checks.lvs(gds, design.name, design.netlist).problems == ()
    assert optimised.wire_length_um < given.wire_length_um / 2
    assert optimised.area_um2 < given.area_um2
    assert 0.5 < optimised.width_um / optimised.height_um < 2.5


@pytest.mark.slow
def test_a_chip_of_sixteen_copies_is_about_square_and_passes_as_drawn(tmp_path):
    network = sigmoid.example("two_pair", copies=16)
    result = flow.layout(network, tmp_path)
    assert result.passed and result.measures.height_um < 2.5 * result.measures.width_um
    assert verify_layout(result).passed


def test_no_signal_goes_unmeasured(tmp_path):
    design = example("two_pair").design
    gds = drawn(design, tmp_path)[1]
    for net in design.hardware.signals:  # a via for each cell that it meets, but a sum's own neuron
        cells = sum(net in part.nets for part in design.hardware.top.parts)
        assert measure(gds, design.name, {net}, SKY130).vias >= cells - net.startswith("sum")


def test_sensitive_nets_are_kept_apart(tmp_path):
    design = example("chain").design
    found = checks.extract(drawn(design, tmp_path)[1], design.name, design.netlist)

    def differential_ff(one, other):
        pp, pm, mp, mm = (found.between(f"{one}_{a}", f"{other}_{b}") for a in "pm" for b in "pm")
        return (pp + mm - pm - mp) / 2 * 1e15

    nets = design.hardware.nets
    assert max(abs(differential_ff(a.u, b.sum)) for a in nets for b in nets if a != b) < 0.2
    for each in nets:  # each of these limits is worth some 0.4% of the chain's trajectory
        for stem, most_ff in ((each.sum, 0.05), (f"x{each.out}.kept", 0.002)):
            plus, minus = (found.between("zero_n", f"{stem}_{side}") for side in "pm")
            assert abs(plus - minus) < most_ff * 1e-15
            plus, minus = (
                sum(c for pair, c in found.capacitances.items() if f"{stem}_{side}" in pair)
                for side in "pm"
            )
            assert abs(plus - minus) < 1.5e-15
    assert np.ptp([differential_ff(each.out, each.sum) for each in nets]) < 0.3

    ground = found.supplies["vss"]
    names = [found.devices[node[0][0]].name.split(".")[0] for node in ground.nodes[1:]]
    for each in nets:  # a neuron's 7 uA moves the grounds of its synapses alike, to 2 uV
        fed = [name.startswith(f"x{each.out}_from") for name in names]
        assert np.ptp(ground.ohms[1:, 1 + names.index(f"x{each.out}")][fed]) < 0.3
