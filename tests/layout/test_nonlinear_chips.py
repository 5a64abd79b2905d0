"""Chips with activations, multipliers and learning weights: as macros, and on the tile."""

from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.flow.layout import draw
from hamvlsi.flow.verify import verify_layout
from hamvlsi.pdk.devices import Resistor, Transistor
from hamvlsi.targets.macro.target import MACRO

EXAMPLES = Path(__file__).parents[2] / "examples"
TILE = hamvlsi.Chip(target="tinytapeout", tile="2x2")


def example(name, **changes):
    return replace(sigmoid.example(name), **changes)


def random_memory(seed):
    """Asymmetric, with weights over two decades and a gain of one to three stages."""
    rng = np.random.default_rng(seed)
    weights = rng.choice([-1, 0, 1], (3, 3)) * 10 ** rng.uniform(-2, 0, (3, 3))
    given = {"mu": rng.uniform(0.5, 2, 3), "I": rng.uniform(-0.3, 0.3, 3), "u": rng.normal(size=3)}
    return hamvlsi.hopfield(weights, gain=[2, 30][seed % 2], **given)


def random_learner(seed):
    rng = np.random.default_rng(seed)
    edges = list(nx.gnm_random_graph(4, 3, seed=seed).edges)
    return hamvlsi.hebbian(edges, I=rng.uniform(-2, 2, 4), x=rng.normal(size=4), gain=2)


@pytest.mark.parametrize(
    ("make", "seed"), [(random_memory, 0), (random_memory, 1), (random_learner, 2)]
)
def test_random_networks_are_clean(make, seed, tmp_path):
    result = hamvlsi.layout(make(seed), tmp_path)
    assert (result.violations, result.lvs.problems) == ((), ())


@pytest.mark.parametrize("name", ["hopfield", "hebbian", "lynx_hare"])
def test_cells_fill_most_of_the_chip(name):
    design = hamvlsi.netlist(example(name)).design
    chip = MACRO.draw(design.hardware)
    margins_nm = {Transistor: (900, 860), Resistor: (500, 4_820)}  # of contacts and spacing
    devices_nm2 = sum(
        each.count * np.prod(np.add((each.width_nm, each.length_nm), margins_nm[type(each)]))
        for each in design.hardware.top.devices()
        if type(each) in margins_nm
    )
    assert devices_nm2 > 0.35 * chip.width_nm * chip.height_nm


@pytest.mark.slow
def test_placement_halves_the_wire_of_a_shuffled_memory(tmp_path):
    order = np.random.default_rng(48).permutation(48).tolist()
    ladder = nx.to_numpy_array(nx.ladder_graph(24), order)
    network = hamvlsi.hopfield(ladder, u=np.full(48, 0.2), gain=2)
    given, optimised = (
        draw(hamvlsi.netlist(replace(network, chip=chip)), tmp_path)[2]
        for chip in (hamvlsi.Chip(order="given"), hamvlsi.Chip(effort=0.1))
    )
    assert optimised.wire_length_um < given.wire_length_um / 2
    assert optimised.area_um2 < given.area_um2


@pytest.mark.slow
def test_a_memory_recalls_as_drawn_and_through_the_tiles_pins(tmp_path):
    pattern = [1, -1, 1]
    network = hamvlsi.hopfield(patterns=[pattern], u=[0.4, 0.1, 0.4], gain=4, chip=TILE)
    drawn = hamvlsi.layout(network, tmp_path)
    facts = verify_layout(drawn).to_json()
    assert drawn.passed and facts["passed"]
    assert np.sign(facts["final_state"]["u"]).tolist() == pattern
    sheet = (tmp_path / "docs/info.md").read_text()
    assert "follow the hopfield model" in sheet and "ring at" not in sheet


def test_the_tile_holds_a_memory_of_four_nodes(tmp_path):
    network = hamvlsi.hopfield(patterns=[[1, -1, 1, 1]], u=[0.4, 0.1, 0.4, 0.3], gain=4, chip=TILE)
    assert hamvlsi.layout(network, tmp_path).passed


def test_the_bench_sheet_says_when_the_pins_show_logarithms(tmp_path):
    assert hamvlsi.layout(example("lynx_hare", chip=TILE), tmp_path).passed
    assert "x = exp(q) and y = exp(p)" in (tmp_path / "docs/info.md").read_text()


def test_a_memory_too_large_for_the_tile_is_told_its_size(tmp_path):
    with pytest.raises(hamvlsi.InputError, match=r"It takes \d+ x \d+ um, .* um too wide"):
        hamvlsi.layout(example("hopfield", chip=TILE), tmp_path)
