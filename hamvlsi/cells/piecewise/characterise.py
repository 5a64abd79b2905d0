"""This module measures in ngspice what Kirchhoff's laws do not give of the rectifiers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.linear.anchor import TOP_OF_SWEEP, running_at_rest
from hamvlsi.cells.linear.characterise import NUDGE, LinearCharacteristics, device_line
from hamvlsi.cells.piecewise.comparator import COMPARATOR
from hamvlsi.cells.piecewise.hardware import PiecewiseHardware
from hamvlsi.circuit.deck import MODELS_FILE, Deck, both, common_mode, difference
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.hints import SUPPLIES
from hamvlsi.circuit.schematic import Cell
from hamvlsi.circuit.testbench import transient
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Device
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
from hamvlsi.verification.small_signal import swept

POINTS = 48
TAP_VOLTS, TAP_COMMON_VOLTS = np.linspace(-0.8, 0.8, 801), 0.72
HALFWAY_VOLTS = 0.7  # where the inverters turn over
SWEEP_VOLTS, SLOPE_VOLTS_A_SECOND = 0.1, 8e3  # at a tap


@dataclass(frozen=True, eq=False)
class ComparatorModel:
    """A comparator model is its offset at the tap, and what each mismatch parameter adds to it."""

    offset_volts: float
    delay_seconds: float
    slopes: Mapping[str, Floats]  # by part
    transfers: Mapping[str, Floats]  # the volts of each of its nets, at `TAP_VOLTS`

    def volts_at(self, tap_volts: float) -> dict[str, float]:
        found = self.transfers.items()
        return {net: round(float(np.interp(tap_volts, TAP_VOLTS, x)), 3) for net, x in found}


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Surroundings are what the rest of a chip, and its wiring, do to its rectifiers."""

    lags_seconds: Floats  # by rectifier
    common_volts: Floats  # of each node's summing lines


@cached(ngspice.fingerprint)
def comparator_model(corner: Corner) -> ComparatorModel:
    """Feedback holds a copy of it halfway, for each of its mismatch parameters."""
    draw_count = corner.process.models.draw_count
    devices = [(x.name, x.of) for x in COMPARATOR if isinstance(x.of, Device)]
    nudges = [(name, k) for name, device in devices for k in range(draw_count(device))]
    lines = [f"Vhalf half 0 {HALFWAY_VOLTS}"]
    for k, nudge in enumerate([None, *nudges]):
        lines += _comparator(f"c{k}", f"c{k}_below half", nudge)
    dc = _run(corner, lines, ".op").require("operating", 1)
    nominal, *nudged = (difference(dc, f"c{k}_tap")[0] for k in range(len(nudges) + 1))
    slopes = (np.array(nudged) - nominal) / NUDGE
    by_part = {name: slopes[[each == name for each, _ in nudges]] for name, _ in devices}
    sweep = f".dc Vpath {TAP_VOLTS[0]:g} {TAP_VOLTS[-1] + 1e-3:g} {np.diff(TAP_VOLTS)[0]:g}"
    run = _run(corner, ["Vpath path 0 0", *_comparator("c", "path 0", gain=1)], sweep)
    nets = {net for each in COMPARATOR for net in each.nets if "joint" not in net} - {*SUPPLIES}
    transfers = {net: run.require("dc", len(TAP_VOLTS))[f"v(c_{net})"] for net in sorted(nets)}
    return ComparatorModel(*_offset_and_delay(corner), by_part, transfers)


def _offset_and_delay(corner: Corner) -> tuple[float, float]:
    """The tap goes up and down at a typical slope, and `above` changes once each way."""
    seconds = 2 * SWEEP_VOLTS / SLOPE_VOLTS_A_SECOND
    path = f"pwl(0 {-SWEEP_VOLTS} {seconds:g} {SWEEP_VOLTS} {2 * seconds:g} {-SWEEP_VOLTS})"
    lines = [f"Vpath path 0 {path}", *_comparator("c", "path 0", gain=1)]
    wave = _run(corner, lines, transient(seconds / 2_000, 2 * seconds)).require("transient", 1)
    rising, falling = wave["v(path)"][np.flatnonzero(wave["v(c_above)"] > HALFWAY_VOLTS)[[0, -1]]]
    return (rising + falling) / 2, (rising - falling) / 2 / SLOPE_VOLTS_A_SECOND


def _comparator(
    stem: str, control: str, nudge: tuple[str, int] | None = None, gain: float = 0.01
) -> list[str]:
    """A comparator whose tap has `gain` times the volts between the two nets `control`."""
    lines = [
        f"E{stem}_{s} {stem}_tap_{s} common {control} {x * gain / 2}"
        for s, x in (("p", 1), ("m", -1))
    ]
    for each in COMPARATOR:
        nets = tuple(x if x in SUPPLIES else f"{stem}_{x}" for x in each.nets)
        draws = (0.0,) * nudge[1] + (NUDGE,) if nudge and nudge[0] == each.name else ()
        lines.append(device_line(replace(each, name=f"{stem}_{each.name}", nets=nets), draws))
    return lines


def _run(corner: Corner, lines: list[str], analysis: str) -> ngspice.Run:
    lines = [*lines, f"Vcommon common 0 {TAP_COMMON_VOLTS}", ".option abstol=1e-12"]
    text = corner.process.models.mismatch.text(Cell("all", (), COMPARATOR).devices(), corner)
    deck = Deck("A comparator", corner, reltol=1e-5, biased=False).adding(lines, [analysis])
    return deck.run({MODELS_FILE: text})


def measure_surroundings(
    design: Design, rate: float, cells: LinearCharacteristics, files: dict[str, str]
) -> Surroundings:
    """One AC sweep gives the current of each rectifier's first output.

    It is read across the closed switches, so it has all that the wiring couples in before them.
    """
    hardware = design.hardware
    assert isinstance(hardware, PiecewiseHardware)
    ends = [f"{CHIP}.xrectifier{k}.end0" for k in range(len(hardware.rectifiers))]
    sums = [f"{CHIP}.{nets.sum}" for nets in hardware.nodes]
    deck = running_at_rest(design).adding(saved=[x for stem in (*sums, *ends) for x in both(stem)])
    run = design.run(swept(deck, design, TOP_OF_SWEEP * rate, POINTS), files)
    ac, dc = run.require("ac", POINTS), run.require("operating", 1)
    s = 2j * np.pi * ac["frequency"].real[:, None] / rate
    stems = [*(f"{CHIP}.{nets.out}" for nets in hardware.nets), *hardware.input_stems]
    outputs = np.transpose([difference(ac, stem) for stem in stems])
    common_volts = np.array([common_mode(dc, stem)[0] for stem in sums])
    norms, lags = np.linalg.norm(outputs, axis=1, keepdims=True), []
    for (sources, targets, each), end in zip(hardware.rectifiers, ends, strict=True):
        lines = [each.sign_at_rest * sign * difference(ac, sums[node]) for node, sign in targets]
        amps = (difference(ac, end) - lines[0]) / cells.switch_ohms(common_volts[targets[0][0]])
        # No summing line is quite a virtual ground, but what that adds is not the rectifier's lag.
        first = each.outputs[0].siemens
        amps += first[2] * difference(ac, end)
        for line, output in zip(lines, each.outputs, strict=True):
            amps -= first[0] * output.siemens[0] / each.tap_siemens * line
        fed = outputs[:, [node for node, _ in sources]]
        known, found = np.hstack([fed, fed * s, fed * s**2]) / norms, amps / norms[:, 0]
        fit = np.linalg.lstsq(np.r_[known.real, known.imag], np.r_[found.real, found.imag])[0]
        gains, slopes, _ = np.split(fit, 3)
        lags.append(-gains @ slopes / (gains @ gains) / rate)
    return Surroundings(np.array(lags), common_volts)
