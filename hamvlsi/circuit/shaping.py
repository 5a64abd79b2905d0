"""Sizing the cells that give a function its shape, by measuring them in ngspice.

A pair whose sides are as A to 1 gives (s + t) / (1 + s t) of a neuron's output s, where
t = (A - 1) / (A + 1). A few such pairs, a plain one and a constant add up to atanh or exp.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import combinations

import numpy as np

from hamvlsi.circuit.activation import Activation, activation_for, gain_bias_cell, readout_cell
from hamvlsi.circuit.characterise import (
    TEST_HERTZ,
    Characteristics,
    _ac_at,
    _drive_neuron,
    fingerprint,
)
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.schematic import differential
from hamvlsi.circuit.search import SizedSynapse, restore_synapse
from hamvlsi.circuit.synapse import MIN_WEIGHT, UNIT_SYNAPSE, Synapse, skewed_pair_for, tail_for
from hamvlsi.circuit.terms import Curve
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import on_grid
from hamvlsi.storage import cached, digest

SKEWS = (2, 3, 4, 6, 8, 12, 16, 24, 32)
COST_A_PAIR = 3e-4  # as an error in the shape; the same again for each unit of weight that cancels
POINTS = 41
ROUNDS = 4
MATCHED_POTENTIAL = 0.9  # where an activation is made exact: its errors either side then balance


@dataclass(frozen=True)
class Shaped:
    constant: float
    linear: float
    skewed: tuple[tuple[int, float, SizedSynapse], ...]  # each with its signed skew and weight

    @property
    def slope(self) -> float:
        """Of the skewed pairs together, at the middle of the range."""
        return sum(_slope(skew, weight) for skew, weight, _ in self.skewed)

    @property
    def lag_seconds(self) -> float:
        """That slope times their delay."""
        return sum(_slope(skew, w) * sized.delay_seconds for skew, w, sized in self.skewed)


def shape(curve: Curve, cells: Characteristics) -> Shaped:
    key = digest(fingerprint(), repr(curve))
    constant, linear, skewed = cached("curves", key, lambda: astuple(_shape(curve, cells)))
    restored = ((skew, weight, restore_synapse(*sized)) for skew, weight, sized in skewed)
    return Shaped(constant, linear, tuple(restored))


def size_activation(gain: float, cells: Characteristics) -> Activation:
    def search() -> tuple[int, ...]:
        activation = activation_for(gain)
        output = min(MATCHED_POTENTIAL / gain, 0.4)
        plus, minus = cells.sigmoid.load_pins(np.array([output, np.tanh(gain * output)]))
        given, wanted = plus - minus
        for _ in range(ROUNDS):
            wires = differential(**{"in": "u", "u": "shaped"})
            parts = [gain_bias_cell().wired("gain"), activation.cell.wired("activation", **wires)]
            run = _drive_neuron(
                cells.corner, parts, [], both("xtest.shaped"), (given, given, given)
            )
            (found,) = difference(run.require("dc", 1), "xtest.shaped")
            trimmed_nm = on_grid(activation.segment_nm * wanted / found)
            activation = replace(activation, segment_nm=trimmed_nm)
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


def _slope(skew: int, weight: float) -> float:
    return weight * 4 * skew / (abs(skew) + 1) ** 2


def _shape(curve: Curve, cells: Characteristics) -> Shaped:
    outputs = curve.reach * np.linspace(-1, 1, POINTS)
    skews, weights = _choose(curve, outputs)
    if not skews:
        constant, linear = _fit(curve, outputs, [])[0].tolist()
        return Shaped(constant, linear, ())
    pairs = [skewed_pair_for(abs(w), abs(skew)) for skew, w in zip(skews, weights, strict=True)]
    nominal = np.abs(weights)
    for _ in range(ROUNDS):
        sizes = zip(pairs, nominal, skews, strict=True)
        synapses = [Synapse(pair, tail_for(w), skew=abs(skew)) for pair, w, skew in sizes]
        outputs, currents, delays = _measure(synapses, skews, curve.reach, cells)
        shares = _fit(curve, outputs, currents)[0][2:]
        nominal = nominal * np.abs(shares)
    signs = np.sign(shares)
    constant, linear = _fit(curve, outputs, [], signs @ currents)[0].tolist()
    sized = map(SizedSynapse, synapses, np.abs(weights).tolist(), delays)
    return Shaped(
        constant, linear, tuple(zip(skews, (signs * np.abs(weights)).tolist(), sized, strict=True))
    )


def _choose(curve: Curve, outputs: Floats) -> tuple[tuple[int, ...], Floats]:
    """The skews, and their weights, that would serve best if the pairs were ideal."""
    signed = [*SKEWS, *(-skew for skew in SKEWS)]
    choices: list[tuple[int, ...]] = [(), *((skew,) for skew in signed), *combinations(signed, 2)]
    choices += [(a, -a, b, -b) for a, b in combinations(SKEWS, 2)]
    swing = np.ptp(curve(outputs)) / 2
    costs = {}
    for skews in choices:
        ts = (np.abs(skews) - 1) / (np.abs(skews) + 1)
        inputs = np.sign(skews)[:, None] * outputs
        weights, error = _fit(curve, outputs, (inputs + ts[:, None]) / (1 + inputs * ts[:, None]))
        if (np.abs(weights[2:]) > 10 * MIN_WEIGHT).all():
            cost = error / swing + COST_A_PAIR * (len(skews) + np.abs(weights[1:]).sum() / swing)
            costs[cost] = skews, weights[2:]
    return costs[min(costs)]


def _fit(
    curve: Curve, outputs: Floats, bases: Floats | list, given: Floats | float = 0.0
) -> tuple[Floats, float]:
    """The constant, the slope and the share of each basis that add to `given`; and the error."""
    known = np.array([np.ones_like(outputs), outputs, *bases]).T
    wanted = curve(outputs) - given
    # An error counts for more where the curve is flat, as it is then more of the slope.
    stress = np.abs(np.gradient(curve(outputs), outputs)) ** -0.5
    weights = np.linalg.lstsq(known * stress[:, None], wanted * stress)[0]
    return weights, float(np.sqrt(np.mean((known @ weights - wanted) ** 2)))


def _measure(
    synapses: Sequence[Synapse], skews: Sequence[int], reach: float, cells: Characteristics
) -> tuple[Floats, Floats, list[float]]:
    """A neuron's outputs, each synapse's current at those, and its delay beyond the unit's."""
    parts, lines, saved = [], [_ac_at(TEST_HERTZ)], []
    for k, (synapse, skew) in enumerate(zip(synapses, skews, strict=True)):
        gates = dict(zip(("in_p", "in_m"), ("u_p", "u_m")[:: np.sign(skew)], strict=True))
        parts.append(synapse.cell.wired(f"y{k}", **gates, **differential(sum=f"y{k}")))
        lines += [f"Vy{k}{side} xtest.y{k}_{side} 0 {cells.sum_volts}" for side in "pm"]
        saved += [f"i(vy{k}{side})" for side in "pm"]
    (top,) = np.subtract(*cells.sigmoid.load_pins(np.array([reach])))
    run = _drive_neuron(
        cells.corner, parts, lines, saved, (-top, 1.001 * top, 2 * top / (POINTS - 1))
    )
    sweep, ac = run.require("dc", POINTS), run.require("ac", 1)
    amps, ac_amps = (
        np.array([each[f"i(vy{k}p)"] - each[f"i(vy{k}m)"] for k in range(len(synapses))])
        for each in (sweep, ac)
    )
    turns = np.sign(skews) * ac_amps[:, 0] / difference(ac, "xtest.u")[0]
    delays = -np.angle(turns) / (2 * np.pi * TEST_HERTZ) - cells.unit.delay_seconds
    volts = cells.sigmoid.full_scale_volts
    return (
        difference(sweep, "xtest.out") / volts,
        amps / cells.unit.siemens / volts,
        delays.tolist(),
    )
