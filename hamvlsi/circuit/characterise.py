"""Measuring the cells in ngspice. Sizing, time scale and volts per unit all come from here."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.circuit.bias import bias_cell
from hamvlsi.circuit.deck import (
    both,
    common_mode,
    difference,
    first_guess,
    held_at_dc,
)
from hamvlsi.circuit.jig import (
    AC_ANALYSIS,
    REFERENCE,
    TEST_HERTZ,
    Wired,
    delay_seconds,
    drive_neuron,
    read_synapses,
    run_parts,
)
from hamvlsi.circuit.neuron import REPLICA_GATE_AREA_NM2, Neuron
from hamvlsi.circuit.periphery import buffer
from hamvlsi.circuit.schematic import Part, differential
from hamvlsi.circuit.synapse import UNIT_SYNAPSE, Synapse
from hamvlsi.dynamics.scaling import DRIVE
from hamvlsi.models.system import Floats
from hamvlsi.pdk import library
from hamvlsi.pdk.corners import TYPICAL, Corner
from hamvlsi.pdk.devices import on_grid
from hamvlsi.sources import code_digest
from hamvlsi.spice import ngspice
from hamvlsi.spice.raw import Vectors
from hamvlsi.storage import cached, digest

TYPICAL_OUTPUT = 0.3  # of the range: a sine of amplitude 0.35 sees the gain that stands here
DELAY_OUTPUT = 0.2  # likewise: a sine of amplitude 0.4 sees the delay that stands here
STRETCH = 1.1
CODE = code_digest(Path(__file__).parent)
RESTING = {net: f"xtest.{net}" for net in bias_cell().ports[1:-2]} | {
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
    """The neuron's output against its load pins, from zero to saturation."""

    load_volts: list[float]
    load_common_volts: list[float]
    out_volts: list[float]

    @property
    def full_scale_volts(self) -> float:
        return self.out_volts[-1]

    @property
    def potential_volts(self) -> float:
        """Volts per unit of u, for the tanh that is nearest over the range in use."""
        outputs = np.linspace(0, DRIVE, 12)
        plus, minus = self.load_pins(outputs)
        potentials = np.arctanh(outputs)
        return float((plus - minus) @ potentials / (potentials @ potentials))

    def load_pins(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The voltages that set `outputs`, which are shares of the full scale."""
        # Against atanh the curve is all but straight, so it interpolates to 1e-5.
        potentials = np.arctanh(np.array(self.out_volts[:-1]) / self.full_scale_volts)
        wanted = np.arctanh(np.abs(outputs))
        half = np.sign(outputs) * np.interp(wanted, potentials, self.load_volts[:-1]) / 2
        common = np.interp(wanted, potentials, self.load_common_volts[:-1])
        return common + half, common - half


@dataclass(frozen=True)
class Response:
    """One synapse against the output of the neuron that feeds it."""

    siemens: float
    bend: float  # the share by which that would grow from zero to full-scale output
    delay_seconds: float


@dataclass(frozen=True, eq=False)
class Sweep:
    outputs: Floats  # the neuron's, in shares of its full scale
    currents: Floats  # in units of weight, a row for each synapse
    small_signal: np.ndarray  # each one's complex gain from the neuron's potential, at rest


@dataclass(frozen=True)
class Characteristics:
    corner: Corner
    sigmoid: Sigmoid
    rest_volts: dict[str, float]  # of each net in RESTING
    buffer_gain: float  # from an output to the pads
    unit: Response  # the synapse of weight 1
    pair_slopes: list[list[float]]  # of bend and log delay (rows), by log width and log length
    farads: float  # summing current over the output's rate of change
    # The delay of REFERENCE with its unit synapse, and how a neuron's differs from it.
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


def fingerprint() -> str:
    """Covers all that a measurement depends on: the cells' code, the models and ngspice."""
    return digest(CODE, library.fingerprint(), ngspice.fingerprint())


def characterise(corner: Corner = TYPICAL) -> Characteristics:
    stored = cached("cells", digest(fingerprint(), repr(corner)), lambda: asdict(_measure(corner)))
    nested = {"sigmoid": Sigmoid(**stored["sigmoid"]), "unit": Response(**stored["unit"])}
    return Characteristics(**stored | nested | {"corner": corner})


def measure_synapses(
    synapses: Sequence[Synapse],
    sigmoid: Sigmoid,
    sum_volts: float,
    corner: Corner = TYPICAL,
) -> list[Response]:
    """Each synapse fed by a neuron, unless it is a constant input."""
    wired = [(each.cell, differential(**{"in": "u"}) | {"on": "vdd"}) for each in synapses]
    load_volts = DRIVE * sigmoid.potential_volts * np.arange(1, 5) / 4
    found = read_synapses(wired, load_volts, sum_volts, corner)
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
) -> Sweep:
    """For the non-linear cells, as the neuron's output goes from `first` to `last`."""
    low, high = np.subtract(*cells.sigmoid.load_pins(np.array([first, last])))
    load_volts, volts = np.linspace(low, high, points), cells.sigmoid.full_scale_volts
    options = [".option reltol=1e-5"]  # a saturated pair's idle side is known no better
    found = read_synapses(wired, load_volts, cells.sum_volts, cells.corner, beside, options)
    weights = found.amps / cells.unit.siemens / volts
    return Sweep(found.out_volts / volts, weights, found.small_signal)


def _measure(corner: Corner) -> Characteristics:
    sigmoid = _measure_sigmoid(corner)
    rest, gain, _ = _measure_oscillator(corner, REFERENCE, 0, 0)
    rest_volts = {net: float(rest[f"v({name})"][0]) for net, name in RESTING.items()}
    sum_volts = rest_volts["sum"]
    (unit,) = measure_synapses([UNIT_SYNAPSE], sigmoid, sum_volts, corner)
    small_signal_siemens = unit.siemens / (1 + unit.bend * TYPICAL_OUTPUT**2)
    # Sizes are chosen in the typical corner, so no other needs what steers them.
    steering = _measure_steering(sigmoid, sum_volts, unit) if corner == TYPICAL else {}
    return Characteristics(
        corner=corner,
        sigmoid=sigmoid,
        rest_volts=rest_volts,
        buffer_gain=_measure_buffer(corner, sigmoid),
        unit=unit,
        farads=small_signal_siemens / gain / (2 * np.pi * TEST_HERTZ),
        **steering or {name: getattr(characterise(), name) for name in STEERING},
    )


def _measure_steering(sigmoid: Sigmoid, sum_volts: float, unit: Response) -> dict[str, Any]:
    longer_trim = replace(REFERENCE, trim_nm=2 * REFERENCE.trim_nm)
    extra = REPLICA_GATE_AREA_NM2 // UNIT_SYNAPSE.gate_area_nm2 // 4
    delay, with_trim, with_gates = (
        _measure_oscillator(TYPICAL, *variant, DELAY_OUTPUT * sigmoid.potential_volts)[2]
        for variant in ((REFERENCE, 0), (longer_trim, 0), (REFERENCE, extra))
    )
    pair = UNIT_SYNAPSE.pair
    pairs = (
        replace(pair, width_nm=on_grid(STRETCH * pair.width_nm)),
        replace(pair, length_nm=on_grid(STRETCH * pair.length_nm)),
    )
    stretched = [replace(UNIT_SYNAPSE, pair=each) for each in pairs]
    changes = [
        [each.bend - unit.bend, np.log(each.delay_seconds / unit.delay_seconds)]
        for each in measure_synapses(stretched, sigmoid, sum_volts)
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
    volts = TYPICAL_OUTPUT * sigmoid.potential_volts
    sweep = drive_neuron(corner, parts, [], both("xtest.pad"), (volts, volts, volts)).require(
        "dc", 1
    )
    return float((difference(sweep, "xtest.pad") / difference(sweep, "xtest.out"))[0])


def _measure_oscillator(
    corner: Corner, neuron: Neuron, idle_synapses: int, u_volts: float
) -> tuple[Vectors, float, float]:
    """Two neurons in a ring: their state at rest, and one stage's gain and delay."""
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
        lines += held_at_dc(f"xtest.xn{k}", f"xtest.sum{k}", f"xtest.u{k}", u_volts)
    lines += first_guess(_ring_guess(corner))
    saved = [name for stem in ("u0", "u1") for name in both(f"xtest.{stem}")]
    saved += [f"v({name})" for name in RESTING.values()]
    run = run_parts(corner, parts, [*lines, AC_ANALYSIS], saved)
    ac = run.require("ac", 1)
    stage = 1j * (difference(ac, "xtest.u0") / difference(ac, "xtest.u1"))[0]
    return run.require("operating", 1), abs(stage), float(delay_seconds(stage))


@functools.cache
def _ring_guess(corner: Corner) -> dict[str, float]:
    """From a neuron in reset. Unguided, the ring can settle where the resistors' model is void."""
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
