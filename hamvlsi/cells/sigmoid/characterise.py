"""The cells are characterised in ngspice. Sizes, time scale and volts per unit follow from that."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.bias import bias_cell
from hamvlsi.cells.sigmoid.cell_testbench import (
    REFERENCE,
    Wired,
    delay_seconds,
    drive_neuron,
    first_guesses,
    read_synapses,
    run_parts,
)
from hamvlsi.cells.sigmoid.multiplexer import buffer
from hamvlsi.cells.sigmoid.neuron import REPLICA_GATE_AREA_NM2, Neuron
from hamvlsi.cells.sigmoid.synapse import UNIT_SYNAPSE, Synapse
from hamvlsi.circuit.deck import AC_ANALYSIS, TEST_HERTZ, both, common_mode, difference, held_at_dc
from hamvlsi.circuit.schematic import Part, differential
from hamvlsi.dynamics.scaling import DRIVE
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Corner
from hamvlsi.pdk.sky130.devices import on_grid
from hamvlsi.spice import ngspice
from hamvlsi.spice.raw import Vectors

TYPICAL_OUTPUT = 0.3  # of the range: a sine of amplitude 0.35 sees the gain that stands here
DELAY_OUTPUT = 0.2  # likewise: a sine of amplitude 0.4 sees the delay that stands here
STRETCH = 1.1
OPERATING_NETS = {net: f"xtest.{net}" for net in bias_cell().ports[1:-2]} | {
    "bias": "bias",
    "sum": "xtest.sum0_p",
    "u": "xtest.u0_p",
    "out": "xtest.out0_p",
    "mid": "xtest.xn0.mid_p",
    "boost": "xtest.xn0.boost_p",
    "source": "xtest.xbias.level_source",
    "feed_strong": "xtest.xbias.feed_strong",
}
STEERING = ("pair_slopes", "delay_seconds", "delay_per_trim_nm", "delay_per_gate_nm2")


@dataclass(frozen=True)
class Sigmoid:
    """A sigmoid is the neuron's DC transfer curve from its load pins, up to saturation."""

    load_volts: list[float]
    load_common_volts: list[float]
    out_volts: list[float]

    @property
    def full_scale_volts(self) -> float:
        return self.out_volts[-1]

    @property
    def input_unit_volts(self) -> float:
        """Volts per unit of u, for the tanh that is nearest over the range in use."""
        outputs = np.linspace(0, DRIVE, 12)
        plus, minus = self.load_pins(outputs)
        inputs = np.arctanh(outputs)
        return float((plus - minus) @ inputs / (inputs @ inputs))

    def load_pins(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The voltages that set `outputs`, which are fractions of the full scale."""
        # Against atanh the curve is all but straight, so it interpolates to 1e-5.
        inputs = np.arctanh(np.array(self.out_volts[:-1]) / self.full_scale_volts)
        wanted = np.arctanh(np.abs(outputs))
        half = np.sign(outputs) * np.interp(wanted, inputs, self.load_volts[:-1]) / 2
        common = np.interp(wanted, inputs, self.load_common_volts[:-1])
        return common + half, common - half

    def outputs_loaded_by(self, difference_volts: Floats) -> Floats:
        """The inverse of `load_pins`, from the difference between the two pins."""
        inputs = np.arctanh(np.array(self.out_volts[:-1]) / self.full_scale_volts)
        found = np.interp(np.abs(difference_volts), self.load_volts[:-1], inputs)
        return np.sign(difference_volts) * np.tanh(found)


@dataclass(frozen=True)
class Response:
    """A response is one synapse's current against the output of the neuron that feeds it."""

    siemens: float
    nonlinearity: float  # the fraction by which that gm grows from zero to full-scale output
    delay_seconds: float


@dataclass(frozen=True, eq=False)
class SynapseSweep:
    """A sweep holds the DC transfer curves of several synapses on one neuron."""

    outputs: Floats  # the neuron's, as fractions of its full scale
    currents: Floats  # in units of weight, a row for each synapse
    small_signal: np.ndarray  # each one's complex gain from its input voltage, at zero input


@dataclass(frozen=True)
class Characteristics:
    """The characteristics are all that ngspice measured of the reference cells in one corner."""

    corner: Corner
    sigmoid: Sigmoid
    rest_volts: dict[str, float]  # the operating point of each net in OPERATING_NETS
    buffer_gain: float  # from an output to the pads
    unit: Response  # the synapse of weight 1
    pair_slopes: list[list[float]]  # of nonlinearity and log delay (rows), by log W and log L
    farads: float  # summing current over the output's rate of change
    # These give the delay of REFERENCE with its unit synapse, and how another neuron's differs.
    delay_seconds: float
    delay_per_trim_nm: float
    delay_per_gate_nm2: float

    @property
    def sum_volts(self) -> float:
        return self.rest_volts["sum"]

    @property
    def unit_rate(self) -> float:
        """What a weight of 1 stands for, per second."""
        return self.unit.siemens / self.farads


def measure_synapses(
    synapses: Sequence[Synapse],
    sigmoid: Sigmoid,
    rest_volts: dict[str, float],
    corner: Corner,
) -> list[Response]:
    """A neuron drives each synapse, unless that is a constant input."""
    wired = [(each.cell, differential(**{"in": "u"}) | {"on": "vdd"}) for each in synapses]
    load_volts = DRIVE * sigmoid.input_unit_volts * np.arange(1, 5) / 4
    found = read_synapses(
        wired, load_volts, rest_volts["sum"], corner, guesses=first_guesses(rest_volts)
    )
    squares = (found.out_volts / sigmoid.full_scale_volts) ** 2

    def response(synapse: Synapse, amps: Floats, delay: float) -> Response:
        if not synapse.factors:
            return Response(float(amps[0] / sigmoid.full_scale_volts), 0.0, 0.0)
        slope, at_zero = np.polyfit(squares, amps / found.out_volts, 1)
        return Response(at_zero + slope * TYPICAL_OUTPUT**2, slope / at_zero, delay)

    return list(map(response, synapses, found.amps, delay_seconds(found.small_signal)))


def sweep_synapses(
    wired: Sequence[Wired],
    first: float,
    last: float,
    points: int,
    cells: Characteristics,
    beside: Sequence[Part] = (),
) -> SynapseSweep:
    """The non-linear cells are measured while a neuron's output goes from `first` to `last`."""
    low, high = np.subtract(*cells.sigmoid.load_pins(np.array([first, last])))
    load_volts, volts = np.linspace(low, high, points), cells.sigmoid.full_scale_volts
    options = [".option reltol=1e-5"]  # a saturated pair's idle side is known no better
    found = read_synapses(wired, load_volts, cells.sum_volts, cells.corner, beside, options)
    weights = found.amps / cells.unit.siemens / volts
    return SynapseSweep(found.out_volts / volts, weights, found.small_signal)


@cached(ngspice.fingerprint)
def characterise(corner: Corner) -> Characteristics:
    sigmoid = _measure_sigmoid(corner)
    rest, gain, _ = _measure_oscillator(corner, REFERENCE, 0, 0)
    rest_volts = {net: float(rest[f"v({name})"][0]) for net, name in OPERATING_NETS.items()}
    (unit,) = measure_synapses([UNIT_SYNAPSE], sigmoid, rest_volts, corner)
    small_signal_siemens = unit.siemens / (1 + unit.nonlinearity * TYPICAL_OUTPUT**2)
    # Sizes are chosen in the typical corner, so no other needs what steers them.
    if corner.is_typical:
        steering = _measure_steering(corner, sigmoid, rest_volts, unit)
    else:
        steering = {name: getattr(characterise(corner.process.typical), name) for name in STEERING}
    return Characteristics(
        corner=corner,
        sigmoid=sigmoid,
        rest_volts=rest_volts,
        buffer_gain=_measure_buffer(corner, sigmoid),
        unit=unit,
        farads=small_signal_siemens / gain / (2 * np.pi * TEST_HERTZ),
        **steering,
    )


def _measure_steering(
    corner: Corner, sigmoid: Sigmoid, rest_volts: dict[str, float], unit: Response
) -> dict[str, Any]:
    longer_trim = replace(REFERENCE, trim_nm=2 * REFERENCE.trim_nm)
    extra = REPLICA_GATE_AREA_NM2 // UNIT_SYNAPSE.gate_area_nm2 // 4
    delay, with_trim, with_gates = (
        _measure_oscillator(corner, *variant, DELAY_OUTPUT * sigmoid.input_unit_volts)[2]
        for variant in ((REFERENCE, 0), (longer_trim, 0), (REFERENCE, extra))
    )
    pair = UNIT_SYNAPSE.pair
    pairs = (
        replace(pair, width_nm=on_grid(STRETCH * pair.width_nm)),
        replace(pair, length_nm=on_grid(STRETCH * pair.length_nm)),
    )
    stretched = [replace(UNIT_SYNAPSE, pair=each) for each in pairs]
    changes = [
        [each.nonlinearity - unit.nonlinearity, np.log(each.delay_seconds / unit.delay_seconds)]
        for each in measure_synapses(stretched, sigmoid, rest_volts, corner)
    ]
    figures = (
        (np.transpose(changes) / np.log(STRETCH)).tolist(),
        delay,
        (with_trim - delay) / REFERENCE.trim_nm,
        (with_gates - delay) / (extra * UNIT_SYNAPSE.gate_area_nm2),
    )
    return dict(zip(STEERING, figures, strict=True))


def _measure_sigmoid(corner: Corner) -> Sigmoid:
    sweep = drive_neuron(corner, [], [], both("xtest.load"), (0, 0.4, 0.002)).require("dc", 200)
    keep = np.append(np.flatnonzero(difference(sweep, "xtest.load") < 0.2), -1)
    return Sigmoid(
        difference(sweep, "xtest.load")[keep].tolist(),
        common_mode(sweep, "xtest.load")[keep].tolist(),
        difference(sweep, "xtest.out")[keep].tolist(),
    )


def _measure_buffer(corner: Corner, sigmoid: Sigmoid) -> float:
    parts = [buffer().wired("buffer", **differential(bus="out"))]
    volts = TYPICAL_OUTPUT * sigmoid.input_unit_volts
    run = drive_neuron(corner, parts, [], both("xtest.pad"), (volts, volts, volts))
    sweep = run.require("dc", 1)
    return float((difference(sweep, "xtest.pad") / difference(sweep, "xtest.out"))[0])


def _measure_oscillator(
    corner: Corner, neuron: Neuron, idle_synapses: int, u_volts: float
) -> tuple[Vectors, float, float]:
    """A ring of two neurons gives their operating point, and one stage's gain and delay."""
    parts = []
    for k, signs in enumerate(("pm", "mp")):
        stems = differential(sum=f"sum{k}", u=f"u{k}", out=f"out{k}")
        gates = {"in_p": f"u{1 - k}_{signs[0]}", "in_m": f"u{1 - k}_{signs[1]}"}
        parts += [
            neuron.cell.wired(f"n{k}", **stems, load_p="level", load_m="level"),
            UNIT_SYNAPSE.cell.wired(f"y{k}", **gates, **differential(sum=f"sum{k}")),
        ]
    idle = differential(**{"in": "u0"}) | {"sum_p": "vdd", "sum_m": "vdd"}
    parts += [UNIT_SYNAPSE.cell.wired(f"idle{k}", **idle) for k in range(idle_synapses)]
    lines = ["Vreset reset 0 0", "Itest xtest.sum1_p xtest.sum1_m 0 ac 1n", ".option keepopinfo"]
    for k in range(2):
        lines += held_at_dc(f"xtest.sum{k}", f"xtest.xn{k}.mid", f"xtest.u{k}", u_volts)
    saved = [name for stem in ("u0", "u1") for name in both(f"xtest.{stem}")]
    saved += [f"v({name})" for name in OPERATING_NETS.values()]
    run = run_parts(corner, parts, [*lines, AC_ANALYSIS], saved, _ring_guess(corner))
    ac = run.require("ac", 1)
    stage = 1j * (difference(ac, "xtest.u0") / difference(ac, "xtest.u1"))[0]
    return run.require("operating", 1), abs(stage), float(delay_seconds(stage))


@functools.cache
def _ring_guess(corner: Corner) -> dict[str, float]:
    """Without this guess from a neuron in reset, the ring can settle outside the models' range."""
    lines = ("bias", "xtest.strong", "xtest.pbias", "xtest.level")
    stems = {"sum": "sum{}", "u": "u{}", "xneuron.mid": "xn{}.mid", "xneuron.f": "xn{}.f"}
    saved = [f"v({net})" for net in (*lines, *(f"xtest.{stem}_p" for stem in stems))]
    rest = drive_neuron(corner, [], [], saved, (0, 0, 1)).require("dc", 1)
    return {net: float(rest[f"v({net})"][0]) for net in lines} | {
        f"xtest.{ring.format(k)}_{side}": float(rest[f"v(xtest.{stem}_p)"][0])
        for stem, ring in stems.items()
        for k in range(2)
        for side in "pm"
    }
