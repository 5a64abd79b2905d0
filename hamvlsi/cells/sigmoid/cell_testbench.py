"""In the characterisation testbench, a neuron drives the cells and sources hold their outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.sigmoid.bias import LINES, bias_cell, release_cell, rest_guesses
from hamvlsi.cells.sigmoid.neuron import Neuron
from hamvlsi.cells.sigmoid.synapse import UNIT_SYNAPSE
from hamvlsi.circuit.deck import AC_ANALYSIS, MODELS_FILE, TEST_HERTZ, Deck, both, difference
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.schematic import Cell, Part, differential
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice

REFERENCE = Neuron(fan_in=1, drive=1, trim_nm=15_000)

Wired = tuple[Cell, Mapping[str, str]]  # a synapse, and the nets of its inputs


@dataclass(frozen=True, eq=False)
class Reading:
    """A reading holds the DC sweep and the AC analysis of several synapses on one neuron."""

    out_volts: Floats  # the neuron's output
    amps: Floats  # a row for each synapse
    small_signal: np.ndarray  # each one's complex gain from its input voltage, at zero input


def read_synapses(
    wired: Sequence[Wired],
    load_volts: Floats,
    sum_volts: float,
    corner: Corner,
    beside: Sequence[Part] = (),
    options: Sequence[str] = (),
    guesses: Mapping[str, float] | None = None,
) -> Reading:
    """`load_volts` must be evenly spaced. The synapses' input voltage is between u_p and u_m."""
    parts, lines, saved = [*beside], [*options, AC_ANALYSIS], []
    for k, (cell, gates) in enumerate(wired):
        nets = {**gates, **differential(sum=f"y{k}")}  # a constant input lacks some of these ports
        parts.append(cell.wired(f"y{k}", **{x: nets[x] for x in nets if x in cell.ports}))
        lines += [f"Vy{k}{side} xtest.y{k}_{side} 0 {sum_volts}" for side in "pm"]
        saved += [f"i(vy{k}{side})" for side in "pm"]
    step = load_volts[1] - load_volts[0]
    span = load_volts[0], load_volts[-1] + step / 2, step
    run = drive_neuron(corner, parts, lines, saved, span, guesses)
    sweep, ac = run.require("dc", len(load_volts)), run.require("ac", 1)
    amps, ac_amps = (
        np.array([each[f"i(vy{k}p)"] - each[f"i(vy{k}m)"] for k in range(len(wired))])
        for each in (sweep, ac)
    )
    small_signal = ac_amps[:, 0] / difference(ac, "xtest.u")[0]
    return Reading(difference(sweep, "xtest.out"), amps, small_signal)


def first_guesses(rest_volts: Mapping[str, float]) -> dict[str, float]:
    """With these, a neuron and plain synapses need a fifteenth of gmin stepping's iterations."""
    stems = {"u": "u", "sum": "sum", "xneuron.mid": "mid", "xneuron.boost": "boost"}
    return rest_guesses(rest_volts, "xtest", bias_cell(), stems)


def delay_seconds(gain: np.ndarray) -> Floats:
    return -np.angle(gain) / (2 * np.pi * TEST_HERTZ)


def drive_neuron(
    corner: Corner,
    parts: list[Part],
    lines: list[str],
    saved: list[str],
    sweep_volts: tuple[float, float, float],
    guesses: Mapping[str, float] | None = None,
) -> ngspice.Run:
    """Sweep the load pins of a neuron in reset. The source floats: u finds its own common mode."""
    feed = UNIT_SYNAPSE.cell.wired("feed", in_p="level", in_m="level")
    controls = [
        f"Vreset reset 0 {corner.supply_volts}",
        "Vload xtest.load_p xtest.load_m 0 ac 1",
        ".dc Vload {:.6g} {:.6g} {:.6g}".format(*sweep_volts),
    ]
    saved = [*both("xtest.u"), *both("xtest.out"), *saved]
    parts = [REFERENCE.cell.wired("neuron"), feed, *parts]
    return run_parts(corner, parts, controls + lines, saved, guesses)


def run_parts(
    corner: Corner,
    parts: list[Part],
    lines: list[str],
    saved: list[str],
    guesses: Mapping[str, float] | None = None,
) -> ngspice.Run:
    nets = {net for each in parts for net in each.nets}
    nets |= {line.net for line in LINES if f"v(xtest.{line.net})" in saved}
    bias = bias_cell(max(k for k, line in enumerate(LINES, 1) if line.net in nets))
    parts = [bias.wired("bias"), release_cell().wired("release"), *parts]
    cell = Cell("test", ("bias", "reset", "vdd", "vss"), tuple(parts))
    lines = [subcircuits(cell, "test"), "Xtest bias reset vdd 0 test", *lines]
    unused = {f"xtest.{line.net}" for line in LINES if line.net not in bias.ports}
    guesses = {net: volts for net, volts in (guesses or {}).items() if net not in unused}
    deck = Deck("Characterisation", corner, reltol=1e-7, guesses=guesses)
    models = corner.process.models.nominal(cell.devices(), corner)
    return deck.adding(lines, saved=saved).run({MODELS_FILE: models})
