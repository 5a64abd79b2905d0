"""Sizing the activations and readouts, and the synapses of a network that has activations.

A plain synapse only has to match the neuron's sigmoid over its middle. These may follow a tanh
all the way: the tail sets where it ends, and the pair's current density how steeply it rises.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np

from hamvlsi.circuit.activation import Activation, activation_for, gain_bias_cell, readout_cell
from hamvlsi.circuit.characterise import Characteristics, _drive_neuron, fingerprint
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.jig import sweep_synapses, trimmed
from hamvlsi.circuit.schematic import Part, differential
from hamvlsi.circuit.search import SizedSynapse, restore_synapse
from hamvlsi.circuit.synapse import (
    PAIR_FINGER,
    PAIR_FINGERS_PER_WEIGHT,
    UNIT_SYNAPSE,
    Synapse,
    pair_for,
    tail_for,
)
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import MAX_LENGTH_NM, NFET, Transistor, on_grid
from hamvlsi.storage import cached, digest

OUTPUT, POINTS = 0.4, 5  # the neuron that stands for every state is swept this far, in even steps
GAIN = 10.0  # of the activation that stands for every sigmoid, which that all but saturates
MATCHED_POTENTIAL = 0.7  # where an activation is made exact: its errors either side then balance
STEEPNESS_BY_WIDTH = 0.045  # of a pair's sigmoid, both as logarithms, about
NARROWEST_NM = 1_300  # below this, the steepness jumps by percents from bin to bin
# The least gate of a pair that a state drives, against offset. A multiplier's lag grows with it.
STATE_AREA_NM2 = 36e6
PAIR_ROUNDS, TAIL_ROUNDS = 2, 2
PRODUCTS_A_RUN = 24


class Product(NamedTuple):
    weight: float
    states: int  # among its factors; they come first
    sigmoids: int
    fingers: int  # of its tail

    @property
    def factors(self) -> int:
        return self.states + self.sigmoids


def size_products(wanted: set[Product], cells: Characteristics) -> dict[Product, SizedSynapse]:
    ordered, sized = sorted(wanted), []
    for first in range(0, len(ordered), PRODUCTS_A_RUN):
        sized += _size_batch(ordered[first : first + PRODUCTS_A_RUN], cells)
    return dict(zip(ordered, sized, strict=True))


def size_activation(gain: float, cells: Characteristics) -> Activation:
    """So that a synapse on it draws the share tanh(gain x output) of its saturated current."""

    def search() -> tuple[int, ...]:
        activation, output = activation_for(gain), min(MATCHED_POTENTIAL / gain, OUTPUT)
        wired = [(UNIT_SYNAPSE, differential(**{"in": "shaped"}))]
        steep = _shaping(activation_for(2 * GAIN))
        whole = sweep_synapses(wired, 0.9 * OUTPUT, OUTPUT, 2, cells, steep).currents[0, -1]
        for _ in range(2):
            found = sweep_synapses(wired, output / 2, output, 2, cells, _shaping(activation))
            factor = gain * found.outputs[-1] / np.arctanh(found.currents[0, -1] / whole)
            activation = replace(activation, segment_nm=on_grid(activation.segment_nm * factor))
        return astuple(activation)

    return Activation(*cached("activations", digest(fingerprint(), repr(gain)), search))


def readout_volts(fan_in: float, cells: Characteristics) -> float:
    """What a readout shows for a weight of 1 at full scale. Idle synapses make up its fan-in."""

    def measure() -> float:
        idle = max(0, round(fan_in) - 1)
        parts = [
            readout_cell(idle + 1).wired("readout", **differential(sum="shown")),
            UNIT_SYNAPSE.cell.wired("driven", **differential(**{"in": "u"}, sum="shown")),
        ]
        resting = {"in_p": "level", "in_m": "level"} | differential(sum="shown")
        parts += [UNIT_SYNAPSE.cell.wired(f"idle{k}", **resting) for k in range(idle)]
        volts = 0.3 * cells.sigmoid.potential_volts
        run = _drive_neuron(cells.corner, parts, [], both("xtest.shown"), (volts, volts, volts))
        sweep = run.require("dc", 1)
        (ratio,) = difference(sweep, "xtest.shown") / difference(sweep, "xtest.out")
        return ratio * cells.sigmoid.full_scale_volts

    return cached("readouts", digest(fingerprint(), repr((fan_in, cells.corner))), measure)


def _size_batch(batch: list[Product], cells: Characteristics) -> list[SizedSynapse]:
    def search() -> list[Any]:
        activation, goals = size_activation(GAIN, cells), np.array([each.weight for each in batch])
        synapses = [
            Synapse(_pair(each), tail_for(each.weight, count=each.fingers), each.factors)
            for each in batch
        ]
        widenings = np.ones(len(batch))
        for turn in range(PAIR_ROUNDS + TAIL_ROUNDS):
            weights, excess = _measure(batch, synapses, activation, cells)
            synapses = list(map(trimmed, synapses, goals / weights))
            if turn < PAIR_ROUNDS:
                # A tail that is cut leaves its pair less dense, as if that had been widened.
                widenings *= np.exp(-excess / STEEPNESS_BY_WIDTH).clip(0.6, 1.6) * goals / weights
                pairs = map(_pair, batch, widenings)
                synapses = [replace(s, pair=pair) for s, pair in zip(synapses, pairs, strict=True)]
        return [astuple(SizedSynapse(*each, 0.0)) for each in zip(synapses, goals, strict=True)]

    stored = cached("products", digest(fingerprint(), repr(batch)), search)
    return [restore_synapse(*each) for each in stored]


def _pair(product: Product, widening: float = 1.0) -> Transistor:
    """The replica's current density, over `widening`. What cannot be narrower is made longer."""
    weight, least_nm2 = product.weight, STATE_AREA_NM2 * bool(product.states) / product.factors**2
    count = pair_for(weight).count
    width_nm = PAIR_FINGER.width_nm * PAIR_FINGERS_PER_WEIGHT * weight * widening / count
    length_nm = PAIR_FINGER.length_nm * max(1, NARROWEST_NM / width_nm)
    width_nm = max(width_nm, NARROWEST_NM)
    growth = max(1, math.sqrt(least_nm2 / (count * width_nm * length_nm)))
    width_nm, length_nm = growth * width_nm, min(growth * length_nm, MAX_LENGTH_NM)
    return Transistor(NFET, on_grid(width_nm), on_grid(length_nm), count)


def _measure(
    batch: list[Product], synapses: Sequence[Synapse], source: Activation, cells: Characteristics
) -> tuple[Floats, Floats]:
    """Each one's weight, and the share by which its sigmoids are too steep."""
    wired = []
    for product, synapse in zip(batch, synapses, strict=True):
        stems = ["u"] * product.states + ["shaped"] * product.sigmoids
        wired.append((synapse, differential(**dict(zip(synapse.inputs, stems, strict=True)))))
    found = sweep_synapses(wired, OUTPUT / POINTS, OUTPUT, POINTS, cells, _shaping(source))
    potentials = np.array([np.arctanh(found.outputs), GAIN * found.outputs])
    by_steepness = 2 * potentials / np.sinh(2 * potentials)  # of log tanh
    fits = []
    for product, currents in zip(batch, found.currents, strict=True):
        powers = np.array([product.states, product.sigmoids])
        ideal = np.prod(np.tanh(potentials).T ** powers, axis=1)
        known = np.c_[np.ones(POINTS), powers @ (by_steepness - by_steepness[:, -1:])]
        fits.append(np.linalg.lstsq(known, np.log(currents / ideal))[0])
    log_weights, excess = np.transpose(fits)
    return np.exp(log_weights), excess


def _shaping(activation: Activation) -> list[Part]:
    wires = differential(**{"in": "u"}, u="shaped")
    return [gain_bias_cell().wired("gain"), activation.cell.wired("activation", **wires)]
