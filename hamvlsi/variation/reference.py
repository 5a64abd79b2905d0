"""This module simulates each mismatched chip at transistor level, in ngspice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.circuit.deck import Deck, difference
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.periphery import BENCH
from hamvlsi.circuit.testbench import (
    Testbench,
    driven_chip,
    held_nets,
    testbench,
    time_limit_seconds,
    transient,
)
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.spice.raw import Vectors
from hamvlsi.variation.instances import (
    DeviceInstance,
    mismatch_models,
    mismatched_files,
    nets_of,
    nodesets,
)
from hamvlsi.variation.observed import Experiment, Observed, about_equilibrium
from hamvlsi.verification.small_signal import linear_model, small_signal_deck

AUTO_ZERO_STEP_SECONDS = 2e-6
# An operating point may be 0.1 mV short of exact, and the auto-zero would hold that.
SETTLING_SECONDS = 75e-6


@dataclass(frozen=True, eq=False)
class ReferenceEngine:
    """The reference engine runs one chip at a time in ngspice.

    It carries every text that it needs, so a worker needs only ngspice.
    """

    design: Design
    instances: tuple[DeviceInstance, ...]
    experiment: Experiment
    bench: Testbench
    models: str

    @staticmethod
    def of(
        design: Design,
        instances: tuple[DeviceInstance, ...],
        experiment: Experiment,
        ideal: Reference,
    ) -> "ReferenceEngine":
        bench = testbench(design, ideal, SETTLING_SECONDS if design.hardware.auto_zeroes else 0)
        deck = replace(design.guided(bench.deck), analyses=())
        if any(design.hardware.steepest_gains):  # these converge only from a guess at every net
            volts = operating_volts(design, nets_of(instances), deck)
            deck = replace(deck, guesses={}, nodesets=nodesets(instances, volts))
        bench = replace(bench, deck=deck)
        return ReferenceEngine(design, instances, experiment, bench, mismatch_models(design))

    def files(self, mismatch: Floats) -> dict[str, str]:
        return mismatched_files(self.design, self.instances, mismatch, self.models)

    def design_of(self, mismatch: Floats) -> Design:
        return self.design

    def observe(self, mismatch: Floats, noise: Floats | None = None) -> Observed:
        """One trial. It raises `ngspice.Unfinished` if an analysis does not converge.

        The neurons are read directly, so a shuttle's chip needs only the first of its releases.
        """
        design, files, centre = self.design, self.files(mismatch[0]), self.experiment.centre
        hardware, seconds = design.hardware, self.bench.start_seconds + self.experiment.seconds
        deck, step_seconds = self.bench.deck, self.bench.step_seconds
        if noise is not None:
            amps = noise[0] * design.farads * design.full_scale_volts
            release, run_seconds = self.bench.start_seconds, self.experiment.seconds[-1]
            deck = deck.adding(noise_sources(hardware, amps, [release], run_seconds))
            step_seconds = min(step_seconds, self.experiment.seconds[-1] / noise.shape[1] / 2)
        deck = _until(seconds[-1], step_seconds, deck, design)
        vectors = finished(deck.run(files, time_limit_seconds(design, self.bench)), seconds[-1])

        def sample(stem: str) -> Floats:
            volts = np.interp(seconds, vectors["time"], difference(vectors, stem))
            return volts / design.full_scale_volts

        outputs, pads = np.transpose([sample(f"{CHIP}.{nets.out}") for nets in hardware.nets]), 0.0
        if pad := hardware.periphery.output:
            pads = float(np.mean(sample(BENCH + pad) / design.output_gain - outputs[:, 0]))
        if centre is None:
            return Observed(outputs[None] + pads)
        held_volts = _held_volts(design, vectors, seconds[0]).tolist()

        def linearise(at: Floats) -> tuple[Floats, Floats, Floats]:
            run = design.run(small_signal_deck(design, at, held_volts), files)
            model = linear_model(run, design)
            return model.outputs, model.rates, model.drive

        rates, equilibrium = about_equilibrium(linearise, centre)
        return Observed(outputs[None] + pads, rates[None], equilibrium[None] + pads)


def noise_sources(
    hardware: Hardware, amps: Floats, releases: Sequence[float], run_seconds: float
) -> Iterator[str]:
    """These differential currents, by step and neuron, into the summing lines in each run.

    A table in a B source forces no time points, which would damp the motion.
    """
    middles = np.r_[-1, 0, np.arange(len(amps) + 2) + 0.5] * run_seconds / len(amps)
    seconds = np.ravel([release + middles for release in releases])
    amps = np.pad(amps, ((2, 2), (0, 0))) / 2  # a current counts on both lines
    amps[2] /= 0.75  # the first step's charge has half the time to rise in
    for nets, its in zip(hardware.nets, np.tile(amps.T, len(releases)), strict=True):
        table = "".join(f"\n+ , {t:.9g}, {i:.4g}" for t, i in zip(seconds, its, strict=True))
        yield f"Bnoise_{nets.out} {CHIP}.{nets.sum}_m {CHIP}.{nets.sum}_p i=pwl(time{table})"


def sample_held(
    design: Design, instances: Sequence[DeviceInstance], mismatch: Floats
) -> tuple[Floats, Floats]:
    """The voltages of one chip's `held_nets`: during its auto-zero, and at its release."""
    script = design.stimulus(wait_seconds=SETTLING_SECONDS)
    deck, seconds = driven_chip(design, script), script.releases[0]
    deck = design.guided(_until(seconds, AUTO_ZERO_STEP_SECONDS, deck, design))
    vectors = finished(design.run(deck, mismatched_files(design, instances, mismatch)), seconds)
    return _held_volts(design, vectors, SETTLING_SECONDS), _held_volts(design, vectors, seconds)


def _until(seconds: float, step_seconds: float, deck: Deck, design: Design) -> Deck:
    analysis = transient(step_seconds, seconds + step_seconds)
    return deck.adding(analyses=[analysis], saved=_voltages(held_nets(design)))


def finished(run: ngspice.Run, seconds: float) -> Vectors:
    vectors = run.require("transient", 1)
    if vectors["time"][-1] < seconds:
        raise ngspice.Unfinished(f"ngspice stopped its transient early: {run.complaint}")
    return vectors


def _held_volts(design: Design, vectors: Vectors, seconds: float) -> Floats:
    names = _voltages(held_nets(design))
    return np.array([np.interp(seconds, vectors["time"], vectors[name]) for name in names])


def _voltages(nets: Iterable[str]) -> list[str]:
    return [f"v({net})" for net in nets]


@cached(ngspice.fingerprint)
def operating_volts(design: Design, nets: list[str], deck: Deck) -> list[float]:
    """The voltages of these nets of the nominal chip, as the deck begins, or 0 if it has none."""
    names = _voltages(nets)
    found = design.run(deck.adding(analyses=[".op"], saved=names)).require("operating", 1)
    return [float(found[name][0]) if name in found else 0.0 for name in names]
