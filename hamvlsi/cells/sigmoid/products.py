"""This module sizes activations, readouts, and the synapses of a network that has activations.

A plain synapse only has to match the neuron's sigmoid over its middle. These may follow a tanh
all the way: the tail sets where it ends, and the pair's current density how steeply it rises.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.activation import (
    Activation,
    activation_for,
    gain_bias_cell,
    readout_cell,
)
from hamvlsi.cells.sigmoid.bias import BIAS
from hamvlsi.cells.sigmoid.cell_testbench import drive_neuron
from hamvlsi.cells.sigmoid.characterise import Characteristics, sweep_synapses
from hamvlsi.cells.sigmoid.multiplier import Multiplier
from hamvlsi.cells.sigmoid.search import SizedSynapse, size_in_batches
from hamvlsi.cells.sigmoid.synapse import (
    PAIR_FINGER,
    PAIR_FINGERS_PER_WEIGHT,
    TRACKING_UNIT_NM,
    UNIT_SYNAPSE,
    Synapse,
    Tail,
    pair_for,
    tail_on,
)
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.schematic import Part, differential
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MAX_LENGTH_NM, NFET, on_grid
from hamvlsi.spice import ngspice

OUTPUT, POINTS = 0.4, 5  # the neuron that stands for every state is swept this far, in even steps
GAIN = 10.0  # of the activation that stands for every sigmoid, which that all but saturates
MATCHED_INPUT = 1.0  # an activation is exact at this input, for the smallest error elsewhere
STEEPNESS_BY_WIDTH = 0.045  # the slope of a sigmoid's log steepness against its pair's log width
NARROWEST_NM = 1_300  # below this, the steepness jumps by percents from bin to bin
# Offset sets the minimum gate area at a scale of 1: in a synapse, in a multiplier's first pair, and
# in its third.
STATE_AREA_NM2, FRONT_AREA_NM2, THIRD_AREA_NM2 = 50e6, 25e6, 2.5e6
MAX_STATE_SCALE, LATER_STATE_SCALE = 8, 0.2  # a pair lags as its area over its current
WIDEST_NM = 5_650  # OpenRAM's deck takes any diffusion that is 5.7 um both ways for uncontacted
THIN_NM, SLOW_NM = 600, 180  # a pair that wants less than SLOW_NM is drawn thin, to lag less
FRONT_WEIGHT = 0.5  # of a multiplier's tail, at a scale of 1
FRONT_DEPTH = 2  # or more, where the other tails are deep: it then tracks them as the bias moves
SPARE = 0.12
PAIR_ROUNDS, TAIL_ROUNDS = 3, 2
PRODUCTS_A_RUN = 24
ON_SHAPED = UNIT_SYNAPSE.cell, differential(**{"in": "shaped"})


class Product(NamedTuple):
    """A product is a term to be sized: a weight times some states and some sigmoids."""

    weight: float
    states: int  # how many of its factors are states; they come first
    sigmoids: int
    scale: float  # of the areas that hold its mismatch down
    tail: Tail  # a first guess
    min_nm2: float  # of each side of its pair; of the last pair, in a multiplier

    @property
    def factors(self) -> int:
        return self.states + self.sigmoids


def product_for(weight: float, states: int, sigmoids: int, scale: float, tail: Tail) -> Product:
    """A state's offset counts in full, and a sigmoid's is small beside its activation's.

    In a product of three it is not: a node whose sigmoid is not saturated can then be flipped.
    """
    grown = min(scale, MAX_STATE_SCALE) if states == 1 else LATER_STATE_SCALE
    min_nm2 = 0 if sigmoids else STATE_AREA_NM2 * grown
    if sigmoids > 1 and states + sigmoids > 2:
        min_nm2 = THIRD_AREA_NM2 * min(scale, MAX_STATE_SCALE)
    return Product(weight, states, sigmoids, scale, tail, min_nm2)


def size_products(wanted: set[Product], cells: Characteristics) -> dict[Product, SizedSynapse]:
    return size_in_batches(wanted, PRODUCTS_A_RUN, _size, cells)


@cached(ngspice.fingerprint)
def size_activation(
    gain: float, cells: Characteristics, pair_length_nm: int = PAIR_FINGER.length_nm
) -> Activation:
    """A synapse on this activation draws tanh(gain x output) times its saturated current."""
    activation = replace(activation_for(gain), pair_length_nm=pair_length_nm)
    output, whole = min(MATCHED_INPUT / gain, OUTPUT), _saturated_current(cells)
    for _ in range(2):
        found = sweep_synapses([ON_SHAPED], output / 2, output, 2, cells, _shaping(activation))
        factor = gain * found.outputs[-1] / np.arctanh(found.currents[0, -1] / whole)
        activation = replace(activation, segment_nm=on_grid(activation.segment_nm * factor))
    return activation


@cached(ngspice.fingerprint)
def _saturated_current(cells: Characteristics) -> float:
    steep = _shaping(activation_for(2 * GAIN))
    return sweep_synapses([ON_SHAPED], 0.9 * OUTPUT, OUTPUT, 2, cells, steep).currents[0, -1]


@cached(ngspice.fingerprint)
def readout_volts(fan_in: float, cells: Characteristics) -> float:
    """What a readout shows for a weight of 1 at full scale. Idle synapses make up its fan-in."""
    idle = max(0, round(fan_in) - 1)
    parts = [
        readout_cell(idle + 1).wired("readout", **differential(sum="shown")),
        UNIT_SYNAPSE.cell.wired("driven", **differential(**{"in": "u"}, sum="shown")),
    ]
    resting = {"in_p": "level", "in_m": "level"} | differential(sum="shown")
    parts += [UNIT_SYNAPSE.cell.wired(f"idle{k}", **resting) for k in range(idle)]
    volts = 0.3 * cells.sigmoid.input_unit_volts
    run = drive_neuron(cells.corner, parts, [], both("xtest.shown"), (volts, volts, volts))
    sweep = run.require("dc", 1)
    (ratio,) = difference(sweep, "xtest.shown") / difference(sweep, "xtest.out")
    return ratio * cells.sigmoid.full_scale_volts


@cached(ngspice.fingerprint)
def _size(batch: list[Product], cells: Characteristics) -> list[SizedSynapse]:
    activation, goals = size_activation(GAIN, cells), np.array([each.weight for each in batch])
    synapses, widenings = [_first_guess(each, cells) for each in batch], np.ones(len(batch))
    # Only the last pair is corrected, so it makes up for all the factors of its kind.
    alike = np.array([each.sigmoids or each.states for each in batch])
    for turn in range(PAIR_ROUNDS + TAIL_ROUNDS):
        weights, excess = _measure(batch, synapses, activation, cells)
        synapses = [s.trimmed(x) for s, x in zip(synapses, goals / weights, strict=True)]
        if turn < PAIR_ROUNDS:
            # A tail that is cut leaves its pair less dense, as if that had been widened.
            correction = np.exp(-excess * alike / STEEPNESS_BY_WIDTH).clip(0.6, 1.6)
            widenings *= correction * goals / weights
            pairs = map(_pair, batch, widenings)
            synapses = [replace(s, pair=pair) for s, (pair, _) in zip(synapses, pairs, strict=True)]
    return [SizedSynapse(*each, 0.0) for each in zip(synapses, goals.tolist(), strict=True)]


def _first_guess(product: Product, cells: Characteristics) -> Synapse | Multiplier:
    pair, depth = _pair(product)
    if product.factors == 1:
        return Synapse(pair, product.tail, depth=depth)
    # Its current grows as the root of the scale, and so do all its lags.
    scale, spare = product.scale, 0 if product.states else SPARE
    weight = FRONT_WEIGHT * max(math.sqrt(scale), math.ceil(product.weight / FRONT_WEIGHT))
    depth = max(FRONT_DEPTH, round(math.sqrt(scale)))
    count = round(weight * depth * TRACKING_UNIT_NM / MAX_LENGTH_NM / BIAS.weight)
    tail = replace(tail_on(BIAS, weight, count), depth=depth)
    states = min(product.states, 1)
    early = Product(weight, states, 1 - states, scale, tail, FRONT_AREA_NM2 * scale)
    front = size_products({early}, cells)[early].synapse
    assert isinstance(front, Synapse)
    ratio = weight / product.weight / (1 + 2 * spare) ** (product.factors - 2)
    return Multiplier(pair, front, product.factors, spare, scale, ratio)


def _pair(product: Product, widening: float = 1.0) -> tuple[Transistor, int]:
    """The unit device, and how many in series, for the replica's current density / `widening`.

    A pair that cannot be drawn narrower is made longer.
    """
    count = pair_for(product.weight).count
    dense_nm = PAIR_FINGER.width_nm * PAIR_FINGERS_PER_WEIGHT * product.weight / count
    # A later pair lags as its area over its current.
    slow = product.factors > 1 and product.sigmoids and dense_nm < SLOW_NM
    narrowest_nm = THIN_NM if slow else NARROWEST_NM

    def sizes_nm(widening: float) -> tuple[float, float]:
        width_nm = max(dense_nm * widening, narrowest_nm)
        length_nm = PAIR_FINGER.length_nm * width_nm / dense_nm / widening
        growth = max(1, math.sqrt(product.min_nm2 / (count * width_nm * length_nm)))
        return growth * width_nm, growth * length_nm

    (plain_width_nm, plain_length_nm), (width_nm, length_nm) = sizes_nm(1), sizes_nm(widening)
    splits = math.ceil(max(plain_width_nm, width_nm) / WIDEST_NM)
    stacked = product.factors == 1 and product.min_nm2
    depth = math.ceil(plain_length_nm / MAX_LENGTH_NM) if stacked else 1
    length_nm = min(length_nm / depth, MAX_LENGTH_NM)
    return Transistor(NFET, on_grid(width_nm / splits), on_grid(length_nm), count * splits), depth


def _measure(
    batch: list[Product],
    synapses: Sequence[Synapse | Multiplier],
    source: Activation,
    cells: Characteristics,
) -> tuple[Floats, Floats]:
    """Each synapse's weight, and the fraction by which its sigmoids are too steep."""
    wired = []
    for product, synapse in zip(batch, synapses, strict=True):
        stems = ["u"] * product.states + ["shaped"] * product.sigmoids
        wired.append((synapse.cell, differential(**dict(zip(synapse.inputs, stems, strict=True)))))
    found = sweep_synapses(wired, OUTPUT / POINTS, OUTPUT, POINTS, cells, _shaping(source))
    inputs = np.array([np.arctanh(found.outputs), GAIN * found.outputs])
    by_steepness = 2 * inputs / np.sinh(2 * inputs)  # of log tanh
    fits = []
    for product, currents in zip(batch, found.currents, strict=True):
        powers = np.array([product.states, product.sigmoids])
        ideal = np.prod(np.tanh(inputs).T ** powers, axis=1)
        known = np.c_[np.ones(POINTS), powers @ (by_steepness - by_steepness[:, -1:])]
        fits.append(np.linalg.lstsq(known, np.log(currents / ideal))[0])
    log_weights, excess = np.transpose(fits)
    return np.exp(log_weights), excess


def _shaping(activation: Activation) -> list[Part]:
    wires = differential(**{"in": "u"}, u="shaped")
    return [gain_bias_cell().wired("gain"), activation.cell.wired("activation", **wires)]
