"""The whole circuit's linear model, from one AC sweep: every mode, whether excited or not.

Test currents b go into all the summing lines at once, each through a delay line of its own, so
that every frequency brings a new mix. The outputs x then obey M(s) x = b for a matrix polynomial M,
which least squares recovers. Nothing is assumed of which neuron feeds which.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.circuit.characterise import fingerprint
from hamvlsi.circuit.deck import HOLD_OHMS, MODELS_FILE, both, deck, difference
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import CHIP, floating_chip, kept_nets, zeroing_chip
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.storage import cached, digest, plain

DEGREE = 3  # s^2 and s^3 carry the cells' delays
POINTS_A_STATE = 3  # each gives two equations for a state's DEGREE + 1 unknowns
TOP_OF_SWEEP = 1.5  # in the cells' rate
TEST_SIEMENS = 1e-7
MID_OHMS, OFFSET_GAIN = 1e6, 100  # a loop gain near 50, which Newton's method takes in its stride


@dataclass(frozen=True, eq=False)
class LinearModel:
    """d(output)/dt = rates @ output + drive, in shares of the full scale and in seconds."""

    rates: Floats
    drive: Floats
    misfit: float  # the share of the sweep that the model does not explain
    outputs: Floats  # where it was held: what each neuron shows there
    # `rates` and a column of `drive`, from steady currents, which stray capacitance does not mix.
    terms: Floats


def measure_linear(
    design: Design,
    netlist_file: str,
    files: Mapping[str, str],
    limit_seconds: float,
    about: Floats | None = None,
) -> LinearModel:
    """About a state, or the middle of the range. No start is in it, so a chip is measured once."""

    def measure() -> dict[str, Any]:
        return plain(vars(run_linear(design, netlist_file, files, limit_seconds, about)))

    text = small_signal_deck(design, netlist_file, about, [0.0] * len(kept_nets(design)))
    code = Path(__file__).read_bytes()
    key = digest(code, fingerprint(), text, files[netlist_file], files[MODELS_FILE])
    stored = cached("small_signal", key, measure)
    rates, drive, outputs, terms = (
        np.array(stored[name], float) for name in ("rates", "drive", "outputs", "terms")
    )
    return LinearModel(rates, drive, stored["misfit"], outputs, terms)


def run_linear(
    design: Design,
    netlist_file: str,
    files: Mapping[str, str],
    limit_seconds: float,
    about: Floats | None = None,
) -> LinearModel:
    kept = kept_volts(design, netlist_file, files, limit_seconds)
    text = small_signal_deck(design, netlist_file, about, kept)
    return linear_model(ngspice.run(text, files, limit_seconds), design)


def kept_volts(
    design: Design, netlist_file: str, files: Mapping[str, str], limit_seconds: float
) -> list[float]:
    """What each of `kept_nets` stores when the chip zeroes itself."""
    saved = [f"v({net})" for net in kept_nets(design)]
    if not saved:
        return []
    lines = [*zeroing_chip(design, netlist_file), ".op"]
    text = deck("Zeroing", lines, saved, reltol=1e-4, corner=design.corner)
    rest = ngspice.run(text, files, limit_seconds).require("operating", 1)
    return [float(rest[name][0]) for name in saved]


def small_signal_deck(
    design: Design, netlist_file: str, about: Floats | None, kept: Sequence[float]
) -> str:
    size, rate = design.system.size, design.cells.unit_rate
    outputs = np.zeros(size) if about is None else design.scaling.to_sigmoid(about).round(9)
    u_volts = np.subtract(*design.cells.sigmoid.load_pins(outputs))
    points = _points(design)
    step_hertz = TOP_OF_SWEEP * rate / (2 * np.pi) / points
    # Evenly spread turns a step make the mixes as unlike as they can be.
    delays = (np.random.default_rng(0).permutation(size) + 0.5) / size / step_hertz
    lines = [
        *floating_chip(design, netlist_file, kept),
        "Vtest test 0 0 ac 1",
    ]
    saved = []
    for k, (nets, delay) in enumerate(zip(design.nets, delays, strict=True)):
        out, sums, u = (f"{CHIP}.{stem}" for stem in (nets.out, nets.sum, nets.u))
        lines += [
            f"Ttest{k} test 0 late{k} 0 z0=1k td={delay:.9g}",
            f"Rtest{k} late{k} 0 1k",
            f"Gtest{k} {sums}_m {sums}_p late{k} 0 {TEST_SIEMENS}",
            *_held(k, f"{CHIP}.x{nets.out}.mid", sums, u, u_volts[k]),
        ]
        saved += [f"v(late{k})", f"i(esum{k})", *both(out)]
    lines += [
        "* The holds multiply round-off, and their currents would never settle to a femtoampere.",
        f".option keepopinfo abstol={design.copies}e-13",
        f".ac lin {points} {step_hertz / 50:.9g} {points * step_hertz:.9g}",
    ]
    return deck("Small-signal model", lines, saved, reltol=1e-4, corner=design.corner)


def linear_model(run: ngspice.Run, design: Design) -> LinearModel:
    ac, rest = run.require("ac", _points(design)), run.require("operating", 1)
    size, rate = design.system.size, design.cells.unit_rate
    outputs = np.transpose([difference(ac, f"{CHIP}.{nets.out}") for nets in design.nets])
    outputs = outputs / design.cells.sigmoid.full_scale_volts
    tests = np.transpose([ac[f"v(late{k})"] for k in range(size)])
    s = 2j * np.pi * ac["frequency"].real[:, None] / rate
    known = np.hstack([outputs * s**power for power in range(DEGREE + 1)])
    known, tests = (np.vstack([each.real, each.imag]) for each in (known, tests))
    solution = np.linalg.lstsq(known, tests)[0]
    misfit = np.linalg.norm(known @ solution - tests) / np.linalg.norm(tests)
    constant, first, *higher = np.split(solution.T, DEGREE + 1, axis=1)
    # The slow solution of M(rates) = 0. The higher terms are small, so this settles at once.
    rates = np.zeros((size, size))
    for _ in range(6):
        terms = (m @ np.linalg.matrix_power(rates, power) for power, m in enumerate(higher, 2))
        rates = -np.linalg.solve(first, constant + sum(terms))
    # What the holding resistors carry at rest would otherwise drive the neurons.
    held = np.array([rest[f"i(esum{k})"][0] for k in range(size)]) / TEST_SIEMENS
    drive = np.linalg.solve(first, held)
    terms = np.c_[-constant, held] / np.diag(first)[:, None]
    shown = np.array([difference(rest, f"{CHIP}.{nets.out}")[0] for nets in design.nets])
    shown = shown / design.cells.sigmoid.full_scale_volts
    return LinearModel(rates * rate, drive * rate, float(misfit), shown, terms * rate)


def _held(k: int, mid: str, sums: str, u: str, u_volts: float) -> list[str]:
    """As `held_at_dc`, but the summing lines stand apart by the slow amplifier's offset.

    They do so in a running chip, and their own conductance then draws a current.
    """
    return [
        f"Rsum{k} {sums}_p held_sum{k} {HOLD_OHMS} ac=1e18",
        f"Esum{k} held_sum{k} {sums}_m {mid}_p {mid}_m {OFFSET_GAIN}",
        f"Rmid{k} {mid}_p {mid}_m {MID_OHMS} ac=1e18",
        f"Ru{k} {u}_p held_u{k} {HOLD_OHMS} ac=1e18",
        f"Vu{k} held_u{k} {u}_m {u_volts:.9g}",
    ]


def _points(design: Design) -> int:
    return POINTS_A_STATE * design.system.size + 24
