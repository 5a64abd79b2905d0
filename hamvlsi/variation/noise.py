"""Device noise, which ngspice's transient leaves out: its spectrum, and what it does to a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import deck
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import CHIP, circuit_file, kept_nets, released_chip, zeroing_chip
from hamvlsi.models.system import Floats
from hamvlsi.variation.curves import Curves
from hamvlsi.variation.sites import GROUND, Site, nets_of, run_briefly

POINTS_A_DECADE = 4
HERTZ = np.logspace(0, 6, 6 * POINTS_A_DECADE + 1)  # slower noise is a drift from run to run
SAMPLED_HERTZ = np.logspace(2, 8, 6 * POINTS_A_DECADE + 1)  # zeroing cancels what is slower
STIFF_SIEMENS = 0.01


@dataclass(frozen=True, eq=False)
class Noise:
    """Each is the mean over the neurons."""

    densities: Floats  # of the power in an output's rate, in shares of full scale, at `HERTZ`
    kept_volts: float  # RMS, that a chip which zeroes itself samples and keeps
    kept_gains: Floats  # each neuron's rate, for a volt of that


def measure_noise(design: Design, sites: Sequence[Site], curves: Curves) -> Noise:
    """ngspice finds the noise of all the neurons at once, as their sum."""

    def mean_square(lines: list[str], volts: Floats, hertz: Floats) -> Floats:
        sweep = f".noise v(total) Iin dec {POINTS_A_DECADE} {hertz[0]:g} {hertz[-1] * 1.001:g}"
        lines = [
            *lines,
            "Iin 0 total 0 ac 1",
            "Rtotal total 0 1 noisy=0",
            sweep,
            *_pinned(sites, volts),
        ]
        text = deck("Noise", lines, ["onoise_spectrum", "onoise_total"], 1e-4, design.corner)
        run = run_briefly(text, design)
        return run.require("noise", len(hertz))["onoise_spectrum"] ** 2 / design.system.size

    by_net = dict(zip(nets_of(sites), curves.rest_volts, strict=True))
    running = _running(design, [by_net[net] for net in kept_nets(design)])
    amps_squared = mean_square(running, curves.rest_volts, HERTZ)
    coulombs = design.farads * design.cells.sigmoid.full_scale_volts
    densities = amps_squared * (2 / coulombs) ** 2  # a current counts on both of its lines
    if not design.zeroes:
        return Noise(densities, 0.0, curves.kept_gains)
    volts_squared = mean_square(_zeroing(design), curves.zeroing_volts, SAMPLED_HERTZ)
    kept_volts = float(np.sqrt(np.trapezoid(volts_squared, SAMPLED_HERTZ)))
    return Noise(densities, kept_volts, curves.kept_gains)


def _pinned(sites: Sequence[Site], volts: Floats) -> Iterator[str]:
    """Holds every net at its operating point, since a noise analysis takes no first guess."""
    for k, (net, each) in enumerate(zip(nets_of(sites), volts, strict=True)):
        if net != GROUND:
            yield from (f"Rpin{k} {net} 0 1 ac=1e18 noisy=0", f"Ipin{k} 0 {net} {each:.12g}")


def _zeroing(design: Design) -> list[str]:
    """Feeds `total` with the voltages that are about to be kept."""
    nets, lines = kept_nets(design), zeroing_chip(design, circuit_file(design))
    pairs = enumerate(zip(nets[::2], nets[1::2], strict=True))
    return [*lines, *(f"Gtotal{k} 0 total {plus} {minus} 1" for k, (plus, minus) in pairs)]


def _running(design: Design, kept_volts: list[float]) -> list[str]:
    """Feeds `total` with the currents that would keep the neurons at rest: their noise."""
    lines = released_chip(design, circuit_file(design), kept_volts)
    for k, nets in enumerate(design.nets):
        sums, u = f"{CHIP}.{nets.sum}", f"{CHIP}.{nets.u}"
        for name, nodes in ("keep", f"{sums}_p {sums}_m"), ("total", "0 total"):
            lines.append(f"G{name}{k} {nodes} {u}_p {u}_m {STIFF_SIEMENS}")
    return lines


def noise_rates(
    noise: Noise, seconds: float, steps: int, randoms: Sequence[np.random.Generator]
) -> Floats:
    """What noise adds to the outputs' rates in runs of `seconds`: by run, step and neuron.

    Each run takes its numbers from its own generator.
    """
    size = len(noise.kept_gains)
    hertz = np.arange(steps + 1.0) / (2 * seconds)  # so that the noise does not repeat in a run

    def density(at: Floats) -> Floats:
        return np.exp(np.interp(np.log(at), np.log(HERTZ), np.log(noise.densities)))

    slowest = SAMPLED_HERTZ[0] if noise.kept_volts else HERTZ[0]
    slow = np.geomspace(min(slowest, hertz[1] / 2), hertz[1] / 2, 100)
    steady = np.trapezoid(density(slow), slow) + (noise.kept_volts * noise.kept_gains) ** 2
    powers = np.vstack([steady, np.outer(density(hertz[1:]) * hertz[1] / 4, np.ones(size))])
    normal = np.array([each.standard_normal((size, 2 * len(hertz))) for each in randoms])
    spectra = normal.view(complex) * np.sqrt(powers.T)
    return np.fft.irfft(spectra, norm="forward")[..., :steps].mT
