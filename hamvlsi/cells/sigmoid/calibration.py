"""What a modest test bench can set and learn through a chip's pins.

In another corner than the typical one, the bench knows only the typical chip's datasheet. It finds
the load voltages and the volts per unit by loading a neuron and reading it back.
"""

from dataclasses import replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.cell_testbench import drive_neuron
from hamvlsi.cells.sigmoid.characterise import Characteristics, Sigmoid, characterise
from hamvlsi.cells.sigmoid.multiplexer import buffer
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.design import SOURCE_STEP_VOLTS
from hamvlsi.circuit.schematic import differential
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice

CONVERTER_STEP_VOLTS = 3.3 / 2**12
CONVERTER_NOISE_VOLTS = 1e-3  # RMS
READINGS = 500  # that are averaged for each point: a millisecond at 500 kS/s
SATURATING_VOLTS = 0.4  # between the load pins
FLAT = 0.97  # of the full scale: beyond it, the converter's noise hides the sigmoid's slope


@cached(ngspice.fingerprint)
def calibrated(corner: Corner, buffered: bool) -> Characteristics:
    """The cells in a corner, with the sigmoid that the bench finds in place of the true one.

    A `buffered` chip is read at its pads, so the bench learns only the product of the two gains.
    """
    cells = characterise(corner)
    return replace(cells, sigmoid=_load_and_read(cells, buffered))


def _load_and_read(cells: Characteristics, buffered: bool) -> Sigmoid:
    typical = characterise(cells.corner.process.typical).sigmoid
    common_volts = round(typical.load_common_volts[0] / SOURCE_STEP_VOLTS) * SOURCE_STEP_VOLTS
    sources = [f"Vcommon common 0 {common_volts:g}"]
    sources += [f"Rcommon_{side} common xtest.load_{side} 1" for side in "pm"]
    parts, shown, gain = [], "xtest.out", 1.0
    if buffered:
        parts = [buffer().wired("buffer", **differential(bus="out"))]
        shown, gain = "xtest.pad", cells.buffer_gain
    steps = round(SATURATING_VOLTS / (2 * SOURCE_STEP_VOLTS))  # each pin moves by one step
    span = 0, SATURATING_VOLTS + SOURCE_STEP_VOLTS, 2 * SOURCE_STEP_VOLTS
    saved = [*both("xtest.load"), *both(shown)]
    sweep = drive_neuron(cells.corner, parts, sources, saved, span).require("dc", steps + 1)
    plus, minus = _converted(np.array([sweep[name] for name in both(shown)]))
    out_volts = np.r_[0, (plus - minus)[1:]] / gain
    kept = np.r_[: np.argmax(out_volts > FLAT * out_volts[-1]), -1]
    load_volts = difference(sweep, "xtest.load")[kept]
    return Sigmoid(load_volts.tolist(), [common_volts] * len(kept), out_volts[kept].tolist())


def _converted(volts: Floats) -> Floats:
    """The mean of the converter's readings of each voltage."""
    noisy = np.random.default_rng(0).normal(volts, CONVERTER_NOISE_VOLTS, (READINGS, *volts.shape))
    return np.round(noisy / CONVERTER_STEP_VOLTS).mean(axis=0) * CONVERTER_STEP_VOLTS
