"""ngspice measures what each code of the DACs gives, in the typical corner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.memory.dac import (
    GAIN_BITS,
    LEAK,
    LEAST_GAIN_TENTHS,
    WEIGHT,
    DacActivation,
    DacSynapse,
    holding,
)
from hamvlsi.cells.sigmoid.activation import gain_bias_cell
from hamvlsi.cells.sigmoid.cell_testbench import Wired
from hamvlsi.cells.sigmoid.characterise import Characteristics, sweep_synapses
from hamvlsi.cells.sigmoid.products import MATCHED_INPUT
from hamvlsi.circuit.schematic import differential
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice

# A pair's steepness is measured at these codes, and interpolated on the logarithm of its current.
SAMPLED_CODES = 2, 8, 32, 64, 127
MIDDLE_CODE = 64
GAIN_CODES = range(2**GAIN_BITS)
LEAK_OUTPUT = 0.5  # a leak is exact at this fraction of the full scale, where states mostly end
POINTS = 10


@dataclass(frozen=True, eq=False)
class DacTables:
    """The tables give, by code, the terms of the chip's equations in units of weight.

    An output x leaks at the rate `leaks` x, and a synapse on it gives `weights` times
    tanh(`steepness` `gains` x).
    """

    leaks: Floats
    weights: Floats
    steepness: Floats  # by the weight's code
    gains: Floats


@cached(ngspice.fingerprint)
def measure_dacs(activation: DacActivation, top_gain: int, cells: Characteristics) -> DacTables:
    wired = _fed(LEAK, SAMPLED_CODES, "u")
    found = sweep_synapses([*wired, *_tipped(LEAK)], LEAK_OUTPUT / 2, LEAK_OUTPUT, 2, cells)
    amps, rungs = np.split(found.currents[:, -1], [len(wired)])
    tails = _by_code(rungs)
    leaks = tails * _interpolated(amps / found.outputs[-1] / tails[[*SAMPLED_CODES]], tails)

    beside, wired = [gain_bias_cell().wired("gain")], []
    for code in GAIN_CODES:
        wires = differential(**{"in": "u"}, u=f"shaped{code}")
        beside.append(holding(activation.cell, code).wired(f"activation{code}", **wires))
        wired += _fed(WEIGHT, [MIDDLE_CODE], f"shaped{code}")
    wired += _fed(WEIGHT, SAMPLED_CODES, f"shaped{GAIN_CODES[-1]}")
    last = MATCHED_INPUT / (top_gain * LEAST_GAIN_TENTHS / 10)  # the lowest gain needs this much
    found = sweep_synapses([*wired, *_tipped(WEIGHT)], last / POINTS, last, POINTS, cells, beside)
    amps, rungs = np.split(found.currents, [len(wired)])
    weights = _by_code(rungs[:, 0])
    whole = weights[[MIDDLE_CODE] * len(GAIN_CODES) + [*SAMPLED_CODES]]
    inputs = np.arctanh(np.minimum(amps / whole[:, None], 0.99))
    slopes = [np.interp(MATCHED_INPUT, each, each / found.outputs) for each in inputs]
    gains, steepness = np.split(np.array(slopes), [len(GAIN_CODES)])
    return DacTables(leaks, weights, _interpolated(steepness / gains[-1], weights), gains)


def _fed(dac: DacSynapse, codes: Sequence[int], stem: str) -> list[Wired]:
    return [(holding(dac.cell, code), differential(**{"in": stem})) for code in codes]


def _tipped(dac: DacSynapse) -> list[Wired]:
    """Each rung alone, with all its current on one side."""
    gates = {"in_p": "level", "in_m": "vss"}
    return [(holding(dac.cell, 1 << bit), gates) for bit in range(len(dac.rungs))]


def _by_code(rungs: Floats) -> Floats:
    bits = np.arange(len(rungs))
    return (np.arange(2 ** len(rungs))[:, None] >> bits & 1) @ rungs


def _interpolated(samples: Floats, tails: Floats) -> Floats:
    logarithms = np.log(np.maximum(tails, tails[1]))
    return np.interp(logarithms, logarithms[[*SAMPLED_CODES]], samples)
