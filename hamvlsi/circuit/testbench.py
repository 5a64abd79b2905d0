"""The testbench: it drives the chip's pins and nothing else. It loads a start, then lets go."""

import math
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import both, deck
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import SUPPLY_VOLTS

CHIP = "xchip"
RELEASE_SECONDS = 2e-6
EDGE_SECONDS = 20e-9
SUPPLY_CURRENT = "i(vdd)"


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
    step_seconds: float
    stop_seconds: float


def circuit_file(design: Design) -> str:
    return f"{design.name}.spice"


def probes(design: Design) -> dict[str, Probe]:
    """Every state, then every potential: u is atanh of its state's share of the full scale."""
    system, potential_volts = design.system, design.cells.sigmoid.potential_volts
    states = zip(design.nets, design.volts_per_unit, design.scaling.centre, strict=True)
    potentials = [f"{name}[{k}]" for name in system.potentials for k in range(system.pairs)]
    found = [_probe(nets.out, volts, centre) for nets, volts, centre in states]
    found += [_probe(nets.u, potential_volts) for nets in design.nets]
    return dict(zip(system.labels + potentials, found, strict=True))


def chip_lines(design: Design, netlist_file: str, outputs: Floats) -> list[str]:
    """The chip, with its load pins set for `outputs`, in shares of the full scale."""
    lines = [f".include {netlist_file}"]
    for nets, *volts in zip(design.nets, *design.cells.sigmoid.load_pins(outputs), strict=True):
        for side, value in zip("pm", volts, strict=True):
            lines.append(f"V{nets.load}_{side} {nets.load}_{side} 0 {value:.7f}")
    pins = " ".join("0" if port == "vss" else port for port in design.top.ports)
    return [*lines, f"{CHIP.capitalize()} {pins} {design.name}"]


def testbench(design: Design, netlist_file: str, ideal: Ideal) -> Testbench:
    duration, top_frequency, limits = ideal.duration, ideal.top_frequency, ideal.limits
    radians = _radians_a_step(top_frequency * duration, limits)
    step = radians / top_frequency * design.seconds_per_unit
    # The run goes on until a chip that is slow by the whole limit has covered the window.
    stop = RELEASE_SECONDS + duration * design.seconds_per_unit * (1 + limits.time_scale_error)
    before, after = RELEASE_SECONDS - EDGE_SECONDS / 2, RELEASE_SECONDS + EDGE_SECONDS / 2
    lines = [
        *chip_lines(design, netlist_file, design.scaling.to_sigmoid(ideal.start)),
        f"Vreset reset 0 pwl(0 {SUPPLY_VOLTS} {before:.6g} {SUPPLY_VOLTS} {after:.6g} 0)",
        f".tran {step:.6g} {stop + step:.6g} 0 {step:.6g}",
    ]
    stems = (stem for nets in design.nets for stem in (nets.out, nets.u))
    saved = [SUPPLY_CURRENT, *(" ".join(both(f"{CHIP}.{stem}")) for stem in stems)]
    title = f"Written by hamvlsi: the testbench of {design.name}."
    return Testbench(deck(title, lines, saved, reltol=1e-4), step, stop)


def _radians_a_step(radians_in_window: float, limits: Limits) -> float:
    """The step at which ngspice's own error is a tenth of the limit on the trajectory's, or less.

    The trapezoidal rule slows a mode by (radians a step)^2 / 12, and a phase error that grows
    evenly has an RMS of its last value over sqrt(3). That goes as the cube of the frequency, and
    the fitted time scale takes out a line: at most 0.39 of the fastest mode's error is left.
    """
    allowed = min(limits.trajectory_error, Limits().trajectory_error) / 10
    radians = math.sqrt(12 * math.sqrt(3) * allowed / 0.39 / max(radians_in_window, 20 * np.pi))
    return min(radians, radians_in_window / 100)


def _probe(stem: str, volts_per_unit: float, offset: float = 0.0) -> Probe:
    return Probe(f"{CHIP}.{stem}_p", f"{CHIP}.{stem}_m", float(volts_per_unit), float(offset))
