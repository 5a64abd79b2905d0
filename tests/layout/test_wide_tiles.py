"""Chips that fit a tile only once their cells spill into annexes, or are packed tightly."""

from itertools import product

import numpy as np
import pytest
from linear_chips import circuit, drawn, faults, network

import hamvlsi
from hamvlsi.cells.library import Order
from hamvlsi.cells.programmable.blueprint import Blueprint, hardware_of
from hamvlsi.circuit.hardware import Frame
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.drawing.buses import DROP_VOLTS, BusPlanner
from hamvlsi.drawing.gds import write_gds
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.routing import place
from hamvlsi.targets.target import target_for


def memory(nodes, gain=4, inputs=0.0, **chip):
    """Every node meets every other."""
    random = np.random.default_rng(nodes)
    signs = np.triu(random.choice([-1, 1], (nodes, nodes)), 1)
    start, constants = random.uniform(-1, 1, (2, nodes))
    chip = {"target": "tinytapeout", **chip}
    weights = (signs + signs.T) / nodes
    return hamvlsi.hopfield(weights, u=0.4 * start, I=inputs * constants, gain=gain, chip=chip)


@pytest.mark.slow
def test_a_chain_whose_slots_are_too_high_spills_into_annexes(tmp_path):
    built = circuit(6, target="tinytapeout")
    assert built.tile == "4x2"
    assert faults(built.design.hardware, drawn(built, tmp_path)[1]) == ()


def test_plates_that_are_too_many_for_a_slot_spread_over_its_annexes(tmp_path):
    built = circuit("oscillator", target="tinytapeout", sizing=4)
    hardware = built.design.hardware
    assert hardware.neurons[0].plates == 8 and built.tile == "2x2"
    assert faults(hardware, drawn(built, tmp_path)[1]) == ()


@pytest.mark.parametrize(
    ("pairs", "dense", "plates", "tile"),
    [(4, False, 4, "4x2"), pytest.param(3, True, 8, "6x2", marks=pytest.mark.slow)],
)
def test_a_programmable_chip_fits_and_is_clean(pairs, dense, plates, tile, tmp_path):
    joined = [(i, j) for i, j in product(range(pairs), repeat=2) if dense or abs(i - j) < 2]
    synapses = [(pairs + i, j) for i, j in joined]
    synapses += [(i, pairs + j) for i, j in joined if dense or i == j]
    chip = hamvlsi.Chip(target="tinytapeout", tile=tile, order="given")
    target, placement = target_for(chip), place(network(pairs).system, chip)
    blueprint = Blueprint(pairs=pairs, synapses=tuple(synapses), plates=plates, copies=1)
    hardware = hardware_of(blueprint, Frame("tt_um_any", SKY130, target.periphery, placement))
    pins = [hardware.pins[port] for port in ("pad_p", "pad_m", "reset")]
    assert pins == ["ua[0]", "ua[1]", "ui_in[7]"]
    assert target.to_json(hardware) == {"tile": tile, "analog_pins": 2}
    write_gds(tmp_path / "chip.gds", hardware.name, target.draw(hardware))
    assert faults(hardware, tmp_path / "chip.gds") == ()


def test_ground_lies_between_the_summing_lines_and_the_signals_in_a_channel():
    sums, signals = ("sum_p", "sum_m"), ("q_p", "q_m")
    planner = BusPlanner(SKY130.geometry, LayoutHints(), 1, DROP_VOLTS, sums)
    buses, _ = planner.channel(dict.fromkeys([*signals, *sums, "vss"], (0, 99_000)), 2, ())
    assert max(buses[x].at for x in sums) < buses["vss"].at < min(buses[x].at for x in signals)


class Shelves:
    """A room of 10 or 20, in which a chip is just its size."""

    def __init__(self, room=20):
        self.fits = lambda size: size <= room

    def least_for(self, size):
        return Shelves(10 if size <= 10 else 20)


@pytest.mark.parametrize(("sizes", "best"), [([4, 8, 12], 8), ([12, 16, 24], 16), ([24, 28], 24)])
def test_a_better_sizing_never_costs_a_larger_tile(sizes, best):
    order = Order("chip", None, None, None, None, None, Shelves())
    assert order.best_fitting(sizes, lambda size: size) == best


@pytest.mark.slow
def test_a_memory_of_twelve_nodes_fits_the_largest_tile(tmp_path):
    result = hamvlsi.layout(memory(12), tmp_path)
    assert result.passed and result.tile == "6x2"


@pytest.mark.slow
def test_a_memory_gives_up_sizing_for_room_unless_that_is_stated():
    assert hamvlsi.netlist(memory(12, gain=12, inputs=0.1)).tile == "6x2"
    with pytest.raises(hamvlsi.InputError, match=r"No tile is larger\. A lower --sizing"):
        hamvlsi.netlist(memory(12, gain=12, inputs=0.1, sizing=2), must_fit=True)
