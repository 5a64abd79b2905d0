"""The testbench: it drives the chip's pins and nothing else. It loads a start, then lets go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from hamvlsi.circuit.deck import HOLD_OHMS, UNGUESSED, both, deck, first_guess
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.products import readout_volts
from hamvlsi.circuit.stimulus import stimulus
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.pdk.corners import TYPICAL
from hamvlsi.pdk.tinytapeout import PAD_FARADS, PAD_OHMS

CHIP = "xchip"
PADDED = ("in_p", "in_m", "pad_p", "pad_m")
PAD = "bench_pad"
LOOSEST_LIMIT = 0.03  # on the trajectory's error, that may lengthen the step
EDGE_SECONDS = 20e-9
SETTLING_RADIANS = 0.1  # a step, at the fastest rate on the way
LARGE, LARGE_RESERVE = 64, 1.5  # with more neurons, a step is longer by the root of 2.5
SUPPLY_CURRENT = "i(vdd)"
# ngspice wants each source's current to converge within reltol of itself, plus abstol. A pin that
# feeds only gates draws none, and the milliohms in the binned library's capacitors make up to
# 1e-13 A of round-off. A current source across an ideal voltage source changes no voltage.
SOURCE_LOAD_AMPS = 1e-6


@dataclass(frozen=True)
class Probe:
    """The state is (v(plus) - v(minus)) / volts_per_unit + offset."""

    plus: str
    minus: str
    volts_per_unit: float
    offset: float = 0.0


@dataclass(frozen=True)
class Testbench:
    text: str
    supply_volts: float
    step_seconds: float
    run_seconds: float  # from each release
    captures: tuple[tuple[Probe, float], ...]  # for each state: where, and from when, it is judged
    exponential: bool = False  # the captures show the exponentials of the states
    reserve: float = 0.0  # what a longer step may add to the error, and the limit must give up

    @property
    def start_seconds(self) -> float:
        return self.captures[0][1]

    @property
    def stop_seconds(self) -> float:
        return self.captures[-1][1] + self.run_seconds


def circuit_file(design: Design) -> str:
    return f"{design.name}.spice"


def probes(design: Design) -> dict[str, Probe]:
    """Every state; every potential, which is atanh of its share of the full scale; any readout."""
    system, potential_volts = design.system, design.cells.sigmoid.potential_volts
    states = zip(design.nets, design.volts_per_unit, design.scaling.centre, strict=True)
    found = [_probe(nets.out, volts, centre) for nets, volts, centre in states]
    labels = system.labels
    if system.paired:
        labels += system.labels_of(system.potentials)
        found += [_probe(nets.u, potential_volts) for nets in design.nets]
    if design.readouts:
        labels += system.labels_of(system.exponentials)
        for nets, each in zip(design.nodes[-system.size :], design.readouts, strict=True):
            volts_per_unit = readout_volts(each.fan_in, design.cells) / each.unit
            found.append(_probe(nets.out, volts_per_unit, each.offset))
    return dict(zip(labels, found, strict=True))


def released_chip(design: Design, netlist_file: str, kept_volts: Sequence[float] = ()) -> list[str]:
    """The chip, with its pins as they stand once it runs, and each of `kept_nets` at its volts."""
    kept = zip(kept_nets(design), kept_volts, strict=True)
    holding = [f"Vkept{k} {net} 0 {volts:.12g}" for k, (net, volts) in enumerate(kept)]
    return [*_standing(design, netlist_file, -1), *holding]


def floating_chip(design: Design, netlist_file: str, kept_volts: Sequence[float]) -> list[str]:
    """The same, but for small signals the kept nets float, as they do in a run.

    What couples into them then reaches the summing lines, and damps or feeds every mode.
    """
    lines = _standing(design, netlist_file, -1)
    for k, (net, volts) in enumerate(zip(kept_nets(design), kept_volts, strict=True)):
        lines += [f"Vkept{k} kept{k} 0 {volts:.12g}", f"Rkept{k} kept{k} {net} {HOLD_OHMS} ac=1e18"]
    return lines


def zeroing_chip(design: Design, netlist_file: str) -> list[str]:
    """The chip while it zeroes itself. Its operating point gives the volts of `kept_nets`."""
    return _standing(design, netlist_file, 0)


def kept_nets(design: Design) -> list[str]:
    return [f"{CHIP}.x{nets.out}.kept_{s}" for nets in design.nets for s in "pm" if design.zeroes]


def guided(testbench_text: str, design: Design) -> str:
    """The same run, with a first guess at its operating point. The file itself only drives pins."""
    guess = "\n".join(first_guess(_resting(design)))
    return testbench_text.replace("\n".join(UNGUESSED), guess)


def _standing(design: Design, netlist_file: str, change: int) -> list[str]:
    changes = stimulus(design, np.zeros(design.system.size), 1.0).changes
    sources = {pin: f"{each[change][1]:.7g}" for pin, each in changes.items()}
    return [*_chip(design, netlist_file, sources), *first_guess(_resting(design))]


def testbench(
    design: Design, netlist_file: str, ideal: Ideal | Course, wait_seconds: float = 0.0
) -> Testbench:
    duration, top_frequency, limits = ideal.duration, ideal.top_frequency, ideal.limits
    own_error = min(limits.trajectory_error, LOOSEST_LIMIT) / 10
    reserve = LARGE_RESERVE * own_error * (design.system.size > LARGE and not ideal.settles)
    radians = _radians_a_step(top_frequency * duration, own_error + reserve)
    if ideal.settles:  # errors then die away, and do not add up
        radians = min(SETTLING_RADIANS, top_frequency * ideal.judged_until / 100)
    step = radians / top_frequency * design.seconds_per_unit
    # A run goes on until a chip that is slow by the whole limit has covered the window.
    run_seconds = duration * design.seconds_per_unit * (1 + limits.time_scale_error)
    start = design.scaling.to_sigmoid(ideal.start)
    script = stimulus(design, start, run_seconds + step, wait_seconds)
    lines = [
        *_chip(design, netlist_file, {pin: _pwl(each) for pin, each in script.changes.items()}),
        f".tran {step:.6g} {script.seconds:.9g} 0 {step:.6g}",
    ]
    stems = [*dict.fromkeys(f"{CHIP}.{s}" for nets in design.nodes for s in (nets.out, nets.u))]
    size, every = design.system.size, list(probes(design).values())
    exponential = bool(design.readouts) and not design.addressed
    states = every[-size:] if exponential else every[:size]
    if design.addressed:
        stems.append(PAD)
        states = [_at_pads(probe, design.cells.buffer_gain) for probe in states]
    saved = [SUPPLY_CURRENT, *(" ".join(both(stem)) for stem in stems)]
    where = f", in the corner {design.corner.name}" * (design.corner != TYPICAL)
    title = f"Written by hamvlsi: the testbench of {design.name}{where}."
    text = deck(title, lines, saved, reltol=1e-4, corner=design.corner)
    captures = tuple(zip(states, cycle(script.releases)))
    volts = design.corner.supply_volts
    return Testbench(text, volts, step, run_seconds, captures, exponential, reserve)


def _chip(design: Design, netlist_file: str, sources: dict[str, str]) -> list[str]:
    """The chip and its sources. A shuttle's analog pin is reached through its pad."""
    pads = {pin: f"bench_{pin}" for pin in PADDED if design.addressed}
    lines = [
        f".include {netlist_file}",
        "* A load across each source keeps its current above round-off. The chip does not see it.",
    ]
    for pin, source in sources.items():
        net = pads.get(pin, pin)
        lines += [f"V{pin} {net} 0 {source}", f"I{pin} {net} 0 {SOURCE_LOAD_AMPS:g}"]
    for pin, pad in pads.items():
        lines += [f"R{pin} {pin} {pad} {PAD_OHMS}", f"C{pin} {pad} 0 {PAD_FARADS}"]
    pins = " ".join("0" if port == "vss" else port for port in design.top.ports)
    return [*lines, f"{CHIP.capitalize()} {pins} {design.name}"]


def _resting(design: Design) -> dict[str, float]:
    volts = design.cells.rest_volts
    guesses = {f"{CHIP}.{net}": volts[net] for net in design.bias.ports[1:-2]}
    guesses[f"{CHIP}.xbias.level_source"] = volts["source"]
    guesses[f"{CHIP}.xbias.feed_strong"] = volts["feed_strong"]
    stems = {nets.u: volts["u"] for nets in design.nodes}
    for nets in design.nets:
        stems |= {nets.sum: volts["sum"], f"x{nets.out}.mid": volts["mid"]}
        stems[f"x{nets.out}.boost"] = volts["boost"]
        if design.zeroes:
            guesses[f"{CHIP}.x{nets.out}.zero_source"] = volts["source"]
        if design.addressed:
            stems |= {
                f"x{nets.out}.plate": volts["sum"],
                nets.out: volts["out"],
                "bus": volts["out"],
            }
    guesses |= {f"{CHIP}.{stem}_{side}": each for stem, each in stems.items() for side in "pm"}
    return {"bias": volts["bias"]} | guesses


def _pwl(changes: list[tuple[float, float]]) -> str:
    if len(changes) == 1:
        return f"{changes[0][1]:.7g}"
    edges = (
        f"\n+ {seconds - EDGE_SECONDS / 2:.9g} {old:.7g} {seconds + EDGE_SECONDS / 2:.9g} {new:.7g}"
        for (_, old), (seconds, new) in pairwise(changes)
    )
    return f"pwl(0 {changes[0][1]:.7g}{''.join(edges)})"


def _at_pads(probe: Probe, gain: float) -> Probe:
    return Probe(f"{PAD}_p", f"{PAD}_m", probe.volts_per_unit * gain, probe.offset)


def _radians_a_step(radians_in_window: float, allowed: float) -> float:
    """The step at which ngspice's own share of the trajectory's error is `allowed`, or less.

    The trapezoidal rule slows a mode by (radians a step)^2 / 12, and a phase error that grows
    evenly has an RMS of its last value over sqrt(3). That goes as the cube of the frequency, and
    the fitted time scale takes out a line: at most 0.39 of the fastest mode's error is left.
    """
    radians = math.sqrt(12 * math.sqrt(3) * allowed / 0.39 / max(radians_in_window, 20 * np.pi))
    return min(radians, radians_in_window / 100)


def _probe(stem: str, volts_per_unit: float, offset: float = 0.0) -> Probe:
    return Probe(f"{CHIP}.{stem}_p", f"{CHIP}.{stem}_m", float(volts_per_unit), float(offset))
