"""What a modest test bench can set and learn through a chip's pins.

In another corner than the typical one, the bench knows only the typical chip's datasheet. It finds
the load voltages and the volts per unit by loading a neuron and reading it back.
"""

from dataclasses import asdict, replace

import numpy as np

from hamvlsi.circuit.characterise import Characteristics, Sigmoid, characterise, fingerprint
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.jig import drive_neuron
from hamvlsi.circuit.periphery import buffer
from hamvlsi.circuit.schematic import differential
from hamvlsi.models.system import Floats
from hamvlsi.pdk.corners import Corner
from hamvlsi.storage import cached, digest

SOURCE_STEP_VOLTS = 1e-3
CONVERTER_STEP_VOLTS = 3.3 / 2**12
CONVERTER_NOISE_VOLTS = 1e-3  # RMS
READINGS = 500  # that are averaged for each point: a millisecond at 500 kS/s
SATURATING_VOLTS = 0.4  # between the load pins
FLAT = 0.97  # of the full scale: beyond it, the converter's noise hides the sigmoid's slope


def on_source_steps(plus_volts: Floats, minus_volts: Floats) -> tuple[Floats, Floats]:
    """The settings of two sources whose difference is nearest to the wanted one."""
    minus, apart = (_rounded(volts) for volts in (minus_volts, plus_volts - minus_volts))
    return minus + apart, minus


def outputs_loaded_by(sigmoid: Sigmoid, apart_volts: Floats) -> Floats:
    """The inverse of `Sigmoid.load_pins`, from the difference between the two pins."""
    inputs = np.arctanh(np.array(sigmoid.out_volts[:-1]) / sigmoid.full_scale_volts)
    found = np.interp(np.abs(apart_volts), sigmoid.load_volts[:-1], inputs)
    return np.sign(apart_volts) * np.tanh(found)


def calibrated(corner: Corner, buffered: bool) -> Characteristics:
    """The cells in a corner, with the sigmoid that the bench finds in place of the true one.

    A `buffered` chip is read at its pads, so the bench learns only the product of the two gains.
    """
    cells, key = characterise(corner), digest(fingerprint(), repr(corner), str(buffered))
    sigmoid = cached("calibration", key, lambda: asdict(_load_and_read(cells, buffered)))
    return replace(cells, sigmoid=Sigmoid(**sigmoid))


def _load_and_read(cells: Characteristics, buffered: bool) -> Sigmoid:
    common_volts = float(_rounded(np.array(characterise().sigmoid.load_common_volts[0])))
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
    return _rounded(noisy, CONVERTER_STEP_VOLTS).mean(axis=0)


def _rounded(volts: Floats, step_volts: float = SOURCE_STEP_VOLTS) -> Floats:
    return np.round(volts / step_volts) * step_volts
