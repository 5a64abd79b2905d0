"""Device noise, which ngspice's transient leaves out: its spectrum, and what it does to a run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import deck, held_at_dc
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import CHIP, circuit_file, kept_nets, released_chip, zeroing_chip
from hamvlsi.models.system import Floats
from hamvlsi.variation.fast import FastEngine
from hamvlsi.variation.judge import Judge
from hamvlsi.variation.sites import Site, guess_of, nets_of, run_nominal

POINTS_A_DECADE = 4
HERTZ = np.logspace(0, 6, 6 * POINTS_A_DECADE + 1)  # slower noise is a drift from run to run
SAMPLED_HERTZ = np.logspace(2, 8, 6 * POINTS_A_DECADE + 1)
STIFF_SIEMENS = 0.01
AC_ALONE = "1e-3 ac=1 noisy=0"  # a resistor of one ohm that hides the operating point
RUNS = 64
MOST_VALUES = 2_000_000  # of noise, over all the runs


@dataclass(frozen=True, eq=False)
class Noise:
    """Each is the mean over the neurons."""

    densities: Floats  # of the power in an output's rate, in shares of full scale, at `HERTZ`
    kept_volts: float  # RMS, that a chip which zeroes itself samples and keeps


def measure_noise(design: Design, sites: Sequence[Site], rest_volts: Floats) -> Noise:
    by_net = dict(zip(nets_of(sites), rest_volts, strict=True))
    chip = released_chip(design, circuit_file(design), [by_net[net] for net in kept_nets(design)])
    densities = _running(design, [*chip, *guess_of(sites, rest_volts)])
    return Noise(densities, _zeroing(design) if design.zeroes else 0.0)


def _zeroing(design: Design) -> float:
    """What is slower than a run cancels itself."""
    nets, lines = kept_nets(design), zeroing_chip(design, circuit_file(design))
    pairs = zip(nets[::2], nets[1::2], strict=True)
    lines += [f"Gtotal{k} 0 total {plus} {minus} 1" for k, (plus, minus) in enumerate(pairs)]
    volts = _total(design, lines, SAMPLED_HERTZ)
    return float(np.sqrt(np.trapezoid(volts**2, SAMPLED_HERTZ) / design.system.size))


def _running(design: Design, lines: list[str]) -> Floats:
    """Each neuron is kept at rest by a current into its summing lines. That current is its noise,
    as its capacitors would have seen it.
    """
    for k, nets in enumerate(design.nets):
        sums, u = f"{CHIP}.{nets.sum}", f"{CHIP}.{nets.u}"
        holds = held_at_dc(f"{CHIP}.x{nets.out}", sums, u, 0)
        lines += [line + " noisy=0" * line.startswith("R") for line in holds]
        lines += [f"Gkeep{k} {sums}_p {sums}_m keep{k} 0 1", f"Gtotal{k} 0 total keep{k} 0 1"]
        lines += [f"Gsense{k} 0 keep{k} {u}_p {u}_m {STIFF_SIEMENS}"]
        lines += [f"Rkeep{k} keep{k} 0 {AC_ALONE}"]
    amps = _total(design, lines, HERTZ)
    coulombs = design.cells.farads * design.cells.sigmoid.full_scale_volts
    return (2 * amps / coulombs) ** 2 / design.system.size  # a current counts on both its lines


def _total(design: Design, lines: list[str], hertz: Floats) -> Floats:
    """The spectrum of all that `lines` feed into the net `total`."""
    sweep = f".noise v(total) Iin dec {POINTS_A_DECADE} {hertz[0]:g} {hertz[-1] * 1.001:g}"
    lines = [*lines, "Iin 0 total 0 ac 1", f"Rtotal total 0 {AC_ALONE}", sweep]
    text = deck("Noise", lines, ["onoise_spectrum", "onoise_total"], 1e-4, design.corner)
    run = run_nominal(text, design)
    return run.require("noise", len(hertz))["onoise_spectrum"]


def noise_error(engine: FastEngine, judge: Judge, noise: Noise) -> float:
    """The RMS trajectory error that noise alone gives the nominal chip, over many runs."""
    steps = len(engine.experiment.seconds) * engine.stride
    runs = int(np.clip(MOST_VALUES // (steps * engine.size), 4, RUNS))
    length = 4 * steps  # so that the noise does not repeat within the window
    hertz = np.fft.rfftfreq(length, engine.experiment.seconds[-1] / steps)

    def density(at: Floats) -> Floats:
        return np.exp(np.interp(np.log(at), np.log(HERTZ), np.log(noise.densities)))

    slowest = SAMPLED_HERTZ[0] if noise.kept_volts else HERTZ[0]
    slow = np.geomspace(min(slowest, hertz[1] / 2), hertz[1] / 2, 100)
    powers = np.r_[np.trapezoid(density(slow), slow), density(hertz[1:]) * hertz[1] / 2]
    white = np.random.default_rng(0).standard_normal((runs, length + 1, engine.size))
    shaped = np.fft.rfft(white[:, 1:], axis=1) * np.sqrt(length * powers)[:, None]
    kept = white[:, :1] * noise.kept_volts * engine.curves.kept_gains
    rates = np.fft.irfft(shaped, axis=1)[:, :steps] + kept
    nominal = np.zeros((runs, engine.curves.slopes.shape[1]))
    noisy, quiet = engine.observe(nominal, noise=rates), engine.observe(nominal[:1])
    assert noisy.outputs is not None and quiet.outputs is not None
    return float(np.sqrt(np.mean(judge.distance(noisy.outputs, quiet.outputs) ** 2)))
