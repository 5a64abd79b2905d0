"""This module finds the circuit's small-signal model from one AC sweep, which tests every mode.

Test currents b go into all the summing lines at once, each through a delay line of its own, so
that every frequency brings a new mix. The outputs x then obey M(s) x = b for a matrix polynomial M,
which least squares recovers. A large, sparse schematic first gets a short sweep, in which each
neuron may only be fed as designed. If that leaves anything unexplained, nothing is assumed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hamvlsi.cache import cached
from hamvlsi.circuit.deck import HOLD_OHMS, Deck, both, difference
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.testbench import auto_zeroing_chip, held_nets, released_chip
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.spice.raw import Vectors

DEGREE = 3  # s^2 and s^3 carry the cells' delays
POINTS_A_STATE = 3  # each gives two equations for a state's DEGREE + 1 unknowns
SPARE_POINTS = 24
MAX_SPARSE_MISFIT = 3e-4  # of any one neuron: a stray weight of 1e-4 leaves more
TOP_OF_SWEEP = 1.5  # in units of the cells' rate
TEST_SIEMENS = 1e-7
MID_OHMS, OFFSET_GAIN = 1e6, 100  # a loop gain near 50, at which Newton's method converges

Feeds = NDArray[np.bool_] | None  # by target and source: whether one may feed the other


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A linear model is d(output)/dt = rates @ output + drive.

    Outputs are fractions of the full scale, and time is in seconds.
    """

    rates: Floats
    drive: Floats
    misfit: float  # the fraction of the sweep that the model does not explain
    outputs: Floats  # each neuron's output at the operating point
    # This is `rates` with `drive` as a last column, but taken from the DC currents, which stray
    # capacitance does not mix.
    terms: Floats


@cached(ngspice.fingerprint)
def measure_linear(design: Design, outputs: Floats) -> LinearModel:
    """As `run_linear`, but cached. It does not depend on the start, so a design runs once."""
    return run_linear(design, outputs)


def run_linear(design: Design, outputs: Floats) -> LinearModel:
    """The model for small motions about these outputs."""
    held, size = held_volts(design), design.system.size
    feeds = (design.system.weights.toarray() != 0) | np.eye(size, dtype=bool)
    if (
        design.system.linear
        and not design.extracted
        and 2 * _points(design, feeds) < _points(design)
    ):
        run = design.run(small_signal_deck(design, outputs, held, feeds))
        if (model := linear_model(run, design, feeds)).misfit < MAX_SPARSE_MISFIT:
            return model
    return linear_model(design.run(small_signal_deck(design, outputs, held)), design)


def held_volts(design: Design) -> list[float]:
    """The voltage that the auto-zero stores on each of `held_nets`."""
    saved = [f"v({net})" for net in held_nets(design)]
    if not saved:
        return []
    deck = auto_zeroing_chip(design).adding(analyses=[".op"], saved=saved)
    dc = design.run(deck).require("operating", 1)
    return [float(dc[name][0]) for name in saved]


def small_signal_deck(
    design: Design, outputs: Floats, held: Sequence[float], feeds: Feeds = None
) -> Deck:
    lines, saved = [], []
    for k, (nets, volts) in enumerate(
        zip(design.hardware.nets, design.input_volts(outputs.round(9)), strict=True)
    ):
        inner = f"{CHIP}.{design.hardware.inner_stem(k)}"
        lines += _held(k, inner, f"{CHIP}.{nets.sum}", f"{CHIP}.{nets.u}", volts)
        saved.append(f"i(esum{k})")
    # Conductances span many decades here. Refusing the small pivots would only fill the matrix in.
    lines.append(".option pivrel=1e-10 pivtol=1e-24")
    deck = released_chip(design, held, floating=True).adding(lines, saved=saved)
    return swept(deck, design, TOP_OF_SWEEP * design.unit_rate, _points(design, feeds))


def swept(deck: Deck, design: Design, top_rate: float, points: int) -> Deck:
    """A running chip's deck with the test currents, swept up to this angular frequency.

    Each drive's pins get a test voltage too.
    """
    hardware, step_hertz = design.hardware, top_rate / (2 * np.pi) / points
    size = hardware.neuron_count + len(hardware.input_stems)
    # Phase steps that are spread evenly over a turn make the mixes as unlike as they can be.
    delays = (np.random.default_rng(0).permutation(size) + 0.5) / size / step_hertz
    lines, saved = ["Vtest test 0 0 ac 1"], []
    for k, delay in enumerate(delays):
        lines += [f"Ttest{k} test 0 late{k} 0 z0=1k td={delay:.9g}", f"Rtest{k} late{k} 0 1k"]
    for k, nets in enumerate(hardware.nets):
        sums = f"{CHIP}.{nets.sum}"
        lines.append(f"Gtest{k} {sums}_m {sums}_p late{k} 0 {TEST_SIEMENS}")
        saved += [f"v(late{k})", *both(f"{CHIP}.{nets.out}")]
    for k, stem in enumerate(hardware.input_stems, hardware.neuron_count):
        lines.append(f"Etest{k} {stem} 0 late{k} 0 1")
        saved += both(stem)
    lines += [
        "* The holds multiply round-off, and their currents would never settle to a femtoampere.",
        f".option keepopinfo abstol={hardware.copies}e-13",
    ]
    sweep = f".ac lin {points} {step_hertz / 50:.9g} {points * step_hertz:.9g}"
    return deck.adding(lines, [sweep], saved)


def fit_polynomial(
    ac: Vectors, design: Design, rate: float, degree: int, feeds: Feeds = None
) -> tuple[list[Floats], float]:
    """M's coefficients from the constant up, for s in units of `rate`, and the fit's residual.

    They take the outputs' volts to the volts that drive the test currents. Each drive's pins count
    as one more output. With `feeds`, the residual is that of the worst neuron.
    """
    stems = [*(f"{CHIP}.{nets.out}" for nets in design.hardware.nets), *design.hardware.input_stems]
    outputs = np.transpose([difference(ac, stem) for stem in stems])
    tests = np.transpose([ac[f"v(late{k})"] for k in range(design.system.size)])
    s = 2j * np.pi * ac["frequency"].real[:, None] / rate
    known = np.hstack([outputs * s**power for power in range(degree + 1)])
    known, tests = (np.vstack([each.real, each.imag]) for each in (known, tests))
    if feeds is None:
        solution, axis = np.linalg.lstsq(known, tests)[0], None
    else:
        solution, axis = np.zeros((known.shape[1], len(feeds))), 0
        for target, own in enumerate(np.tile(feeds, degree + 1)):
            solution[own, target] = np.linalg.lstsq(known[:, own], tests[:, target])[0]
    residual, whole = (np.linalg.norm(x, axis=axis) for x in (known @ solution - tests, tests))
    misfit = np.max(residual / whole)
    return np.split(solution.T, degree + 1, axis=1), float(misfit)


def slow_solution(coefficients: Sequence[Floats], rounds: int = 5) -> Floats:
    """The matrix at which the polynomial is zero. Its higher terms are small, so this settles."""
    constant, first, *higher = coefficients
    inverse = np.linalg.inv(first)
    rates = -inverse @ constant
    for _ in range(rounds):
        terms = higher[-1] @ rates
        for each in higher[-2::-1]:
            terms = (each + terms) @ rates
        rates = -inverse @ (constant + terms @ rates)
    return rates


def linear_model(run: ngspice.Run, design: Design, feeds: Feeds = None) -> LinearModel:
    ac, dc = run.require("ac", _points(design, feeds)), run.require("operating", 1)
    size, rate = design.system.size, design.unit_rate
    by_volt, misfit = fit_polynomial(ac, design, rate, DEGREE, feeds)
    constant, first, *_ = coefficients = [each * design.full_scale_volts for each in by_volt]
    rates = slow_solution(coefficients)
    # What the holding resistors carry at rest would otherwise drive the neurons.
    held = np.array([dc[f"i(esum{k})"][0] for k in range(size)]) / TEST_SIEMENS
    drive = np.linalg.solve(first, held)
    terms = np.c_[-constant, held] / np.diag(first)[:, None]
    shown = np.array([difference(dc, f"{CHIP}.{nets.out}")[0] for nets in design.hardware.nets])
    shown = shown / design.full_scale_volts
    return LinearModel(rates * rate, drive * rate, misfit, shown, terms * rate)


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


def _points(design: Design, feeds: Feeds = None) -> int:
    sources = design.system.size if feeds is None else int(feeds.sum(axis=1).max())
    return POINTS_A_STATE * sources + SPARE_POINTS
