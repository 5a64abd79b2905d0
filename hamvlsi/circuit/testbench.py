"""The testbench drives the chip's pins and nothing else. It loads a start, and then lets go."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.circuit.deck import COARSE_CHARGE, FINE_CHARGE, HOLD_OHMS, TWO_ITERATIONS, Deck, both
from hamvlsi.circuit.design import CHIP, Design, Probe
from hamvlsi.circuit.periphery import BENCH, SCAN_CLOCKS, Stimulus
from hamvlsi.circuit.signals import jumps, signal_pins, signal_sources
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.trapezoid import longest_step
from hamvlsi.errors import InputError
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice

PROBE_OHMS, PROBE_FARADS = 10e6, 20e-12
EDGE_SECONDS = 20e-9
SETTLING_RADIANS = 0.1  # a step, at the fastest rate on the way
FORCED_RADIANS = 0.15  # the longest step of a damped or driven linear network
LONG_STEPS, LONG_STEP_RADIANS = 10, 0.25  # the most that a step grows if its warping is taken out
LARGE, LARGE_RESERVE = 64, 1.5  # with more neurons, a step is longer by the root of 2.5
MAX_DEVICE_STEPS = 500_000_000  # about half an hour
LIMIT_SECONDS_A_DEVICE_STEP = 1e-4  # some thirty times what a run takes
STEPS_AN_EDGE = 200  # on a logic pin: most of a tile's steps go on loading it
THREADS = min(4, os.cpu_count() or 1)  # ngspice spreads only the device models over threads
SUPPLY_CURRENT = "i(vdd)"
# ngspice wants each source's current to converge within reltol of itself, plus abstol. A pin that
# feeds only gates draws none, and the milliohms in the binned library's capacitors make up to
# 1e-13 A of round-off. A current source across an ideal voltage source changes no voltage.
SOURCE_LOAD_AMPS = 1e-6


@dataclass(frozen=True)
class Testbench:
    """A testbench is the deck of a chip's transient, and tells where and when to read it."""

    deck: Deck  # it only drives pins, and has no first guess
    step_seconds: float
    run_seconds: float  # from each release
    captures: tuple[tuple[Probe, float], ...]  # for each state: where, and from when, it is judged
    exponential: bool = False  # the captures show the exponentials of the states
    reserve: float = 0.0  # what a longer step may add to the error, and the limit must give up
    state_map: StateMap | None = None  # from the captures to the states, if they differ
    edges: int = 0  # the times at which any pin changes
    long_step_seconds: float | None = None  # that will do if the modes' warping is taken out
    long_step_options: tuple[str, ...] = ()

    @property
    def start_seconds(self) -> float:
        return self.captures[0][1]

    @property
    def stop_seconds(self) -> float:
        return self.captures[-1][1] + self.run_seconds

    @property
    def scales(self) -> tuple[Floats, Floats]:
        """Each capture's volts for a unit of its state, and its offset."""
        probes = [probe for probe, _ in self.captures]
        return np.array([x.volts_per_unit for x in probes]), np.array([x.offset for x in probes])

    @property
    def quick_deck(self) -> Deck:
        """The deck with its long step, if it has one."""
        if self.long_step_seconds is None:
            return self.deck
        analysis = transient(self.long_step_seconds, self.stop_seconds + self.step_seconds)
        return replace(self.deck, analyses=(analysis,)).adding(self.long_step_options)


def testbench(design: Design, ideal: Reference, wait_seconds: float = 0.0) -> Testbench:
    duration, top_frequency, limits = ideal.duration, ideal.top_frequency, ideal.limits
    system, periphery = design.system, design.hardware.periphery
    own_error = min(limits.trajectory_error / 10, design.max_step_error)
    reserve = LARGE_RESERVE * own_error if system.size > LARGE and not ideal.settles else 0.0
    radians = _radians_a_step(top_frequency * duration, own_error + reserve)
    if ideal.settles:  # errors then die away, and do not add up
        radians = min(SETTLING_RADIANS, top_frequency * ideal.judged_until / 100)
    step = radians / top_frequency
    if isinstance(ideal, LinearReference) and system.forced:
        most = min(FORCED_RADIANS / design.program.rate, 1 / top_frequency, duration / 100)
        stops = [jumps(each.signal, duration, design.seconds_per_unit) for each in system.drives]
        step = longest_step(ideal, most, own_error + reserve, np.sort(np.concatenate([[], *stops])))
    step *= design.seconds_per_unit
    long_step = None
    if isinstance(ideal, LinearReference) and not ideal.driven:
        most = min(LONG_STEP_RADIANS / top_frequency, duration / 100) * design.seconds_per_unit
        long_step = max(step, min(LONG_STEPS * step, most))
    # A run goes on until a chip that is slow by the whole limit has covered the window.
    run_seconds = duration * design.seconds_per_unit * (1 + limits.time_scale_error)
    start = design.scaling.to_sigmoid(ideal.start)
    delay = design.pin_delay_seconds
    script = design.stimulus(start, delay + run_seconds + step, wait_seconds)

    nodes, probes = design.hardware.nodes, design.probes()
    inner = (x for x in nodes if x.out not in design.hardware.readout_stems)
    stems = [*dict.fromkeys(f"{CHIP}.{stem}" for nets in inner for stem in (nets.out, nets.u))]
    exponential = (
        bool(system.exponentials) and design.reads_exponentials and not periphery.addressed
    )
    labels = system.labels_of(system.names) if exponential else system.labels
    states = design.at_pins([probes[label] for label in labels])
    stems += [*_probed_stems(design), *design.hardware.input_stems]
    where = "" if design.corner.is_typical else f", in the corner {design.corner.name}"
    deck = driven_chip(design, script).adding(
        signal_sources(design, script.releases[0], run_seconds / design.seconds_per_unit),
        analyses=[transient(step, script.seconds)],
        saved=[SUPPLY_CURRENT, *(" ".join(both(stem)) for stem in stems)],
        title=f"Written by hamvlsi: the testbench of {design.name}{where}.",
    )
    captures = tuple(zip(states, cycle(release + delay for release in script.releases)))
    edges = len({seconds for changes in script.changes.values() for seconds, _ in changes})
    reading = captures, exponential, reserve, design.state_map
    # An auto-zero would hold whatever the operating point lacks of being exact.
    options = COARSE_CHARGE + (() if design.hardware.auto_zeroes else TWO_ITERATIONS)
    return Testbench(deck, step, run_seconds, *reading, edges, long_step, options)


def nominal_run(design: Design, bench: Testbench) -> ngspice.Run:
    """The run with no mismatch. After layout it is kept: it is long, and Monte Carlo needs it."""
    run = cached(ngspice.fingerprint)(_run) if design.extracted else _run
    return run(design.guided(bench.quick_deck), design.files, time_limit_seconds(design, bench))


def _run(deck: Deck, files: dict[str, str], limit_seconds: float) -> ngspice.Run:
    run = deck.run(files, limit_seconds, 1 if ngspice.BATCH.get() else THREADS)
    run.require("transient", 1)  # a broken tool's silence must not be kept
    return run


def time_limit_seconds(design: Design, bench: Testbench) -> float:
    """How long ngspice may take over a testbench. One that would take too long is refused."""
    steps = bench.stop_seconds / bench.step_seconds
    if (excess := steps * design.device_count / MAX_DEVICE_STEPS) > 1:
        raise InputError(
            f"This run would take {steps:,.0f} steps, {excess:.2g} times the limit for a circuit "
            "of its size. Shorten the duration."
        )
    return limit_seconds_for(design, steps + STEPS_AN_EDGE * bench.edges)


def limit_seconds_for(design: Design, steps: float) -> float:
    """How long ngspice may take over a transient of so many steps."""
    return 120 + LIMIT_SECONDS_A_DEVICE_STEP * design.device_count * max(steps, 3_000)


def transient(step_seconds: float, seconds: float) -> str:
    return f".tran {step_seconds:.6g} {seconds:.9g} 0 {step_seconds:.6g}"


def driven_chip(design: Design, script: Stimulus) -> Deck:
    deck = _chip(design, {pin: _pwl(each) for pin, each in script.changes.items()})
    if len(script.changes.get(SCAN_CLOCKS[0], ())) > 1:
        deck = deck.adding(FINE_CHARGE)
    return replace(deck, initial=design.initial_volts())


def auto_zeroing_chip(design: Design) -> Deck:
    """The chip before its start. Its operating point gives the voltages of `held_nets`."""
    return _standing(design, 0)


def released_chip(design: Design, held_volts: Sequence[float] = (), floating: bool = False) -> Deck:
    """The chip with its pins as they stand once it runs, and each of `held_nets` at its voltage.

    If they are `floating`, those nets are free for small signals, as they are in a run. What
    couples into them then reaches the summing lines, and damps or feeds every mode.
    """
    sources = []
    for k, (net, volts) in enumerate(zip(held_nets(design), held_volts, strict=True)):
        sources.append(f"Vheld{k} {f'held{k}' if floating else net} 0 {volts:.12g}")
        if floating:
            sources.append(f"Rheld{k} held{k} {net} {HOLD_OHMS} ac=1e18")
    return _standing(design, -1).adding(sources)


def held_nets(design: Design) -> list[str]:
    return [f"{CHIP}.{net}" for net in design.hardware.held_nets]


def _standing(design: Design, change: int) -> Deck:
    """The chip with each pin at the voltage that it has at one of its changes."""
    sources = {pin: f"{each[change][1]:.7g}" for pin, each in design.stimulus().changes.items()}
    return design.guided(_chip(design, sources))


def _chip(design: Design, sources: dict[str, str]) -> Deck:
    periphery, ports = design.hardware.periphery, design.hardware.top.ports
    pads = {port: BENCH + port for port in periphery.padded_ports if port in ports}
    lines = [
        f".include {design.netlist_file}",
        *design.options,
        "* A load across each source keeps its current above round-off. The chip does not see it.",
    ]
    for pin, source in sources.items():
        net = pads.get(pin, pin)
        lines += [f"V{pin} {net} 0 {source}", f"I{pin} {net} 0 {SOURCE_LOAD_AMPS:g}"]
    lines += signal_pins(design)
    for pin, pad in pads.items():
        lines.append(f"R{pin} {pin} {pad} {periphery.pad_ohms}")
        lines.append(f"C{pin} {pad} 0 {periphery.pad_farads}")
    if design.probed:
        for stem in _probed_stems(design):
            for net in f"{stem}_p", f"{stem}_m":
                lines.append(f"Rprobe_{net} {net} 0 {PROBE_OHMS:g}")
                lines.append(f"Cprobe_{net} {net} 0 {PROBE_FARADS:g}")
    pins = " ".join("0" if port == "vss" else port for port in ports)
    lines.append(f"{CHIP.capitalize()} {pins} {design.name}")
    return Deck(design.name, design.corner, tuple(lines), biased=design.hardware.biased)


def _probed_stems(design: Design) -> list[str]:
    stems = (*design.hardware.output_stems, *design.hardware.readout_stems)
    return list(dict.fromkeys(outside(design, stem) for stem in stems))


def outside(design: Design, stem: str) -> str:
    """Where a bench meets these ports."""
    return BENCH + stem if f"{stem}_p" in design.hardware.periphery.padded_ports else stem


def _pwl(changes: list[tuple[float, float]]) -> str:
    if len(changes) == 1:
        return f"{changes[0][1]:.7g}"
    edges = (
        f"\n+ {seconds - EDGE_SECONDS / 2:.9g} {old:.7g} {seconds + EDGE_SECONDS / 2:.9g} {new:.7g}"
        for (_, old), (seconds, new) in pairwise(changes)
    )
    return f"pwl(0 {changes[0][1]:.7g}{''.join(edges)})"


def _radians_a_step(radians_in_window: float, allowed: float) -> float:
    """The step at which ngspice's own share of the trajectory's error is `allowed`, or less.

    The trapezoidal rule slows a mode by (radians a step)^2 / 12, and a phase error that grows
    evenly has an RMS of its last value over sqrt(3). That goes as the cube of the frequency, and
    the fitted time scale takes out a line: at most 0.39 of the fastest mode's error is left.
    """
    radians = math.sqrt(12 * math.sqrt(3) * allowed / 0.39 / max(radians_in_window, 20 * np.pi))
    return min(radians, radians_in_window / 100)
