"""The reference engine: each mismatched chip, transistor by transistor, in ngspice."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import difference
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import CHIP, PAD, Testbench, circuit_file, kept_nets
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.spice.raw import Vectors
from hamvlsi.variation.observed import Experiment, Observed, about_rest
from hamvlsi.variation.sites import Site, mismatched_netlist, nets_of, run_briefly, to_run
from hamvlsi.verification.small_signal import linear_model, small_signal_deck

ZEROING_STEP_SECONDS = 2e-6
# An operating point may be 0.1 mV short of exact, and a chip that zeroes itself would keep that.
SETTLING_SECONDS = 75e-6
TRANSIENT = re.compile(r"(?m)^\.tran .*")


@dataclass(frozen=True, eq=False)
class ReferenceEngine:
    """It carries every text that it needs, so a worker has only to have ngspice."""

    design: Design
    sites: tuple[Site, ...]
    experiment: Experiment
    bench: Testbench
    models: str
    limit_seconds: float

    def files(self, draws: Floats) -> dict[str, str]:
        return to_run(self.design, mismatched_netlist(self.design, self.sites, draws), self.models)

    def observe(self, draws: Floats, noise: Floats | None = None) -> Observed:
        """One trial. It raises `ngspice.Unfinished` if an analysis does not converge.

        The neurons are read directly, so a shuttle's chip needs only the first of its releases.
        """
        design, files, centre = self.design, self.files(draws[0]), self.experiment.centre
        seconds = self.bench.start_seconds + self.experiment.seconds
        step_seconds, sources = self.bench.step_seconds, []
        if noise is not None:
            sources = [*self._noise_sources(noise[0])]
            step_seconds = min(step_seconds, self.experiment.seconds[-1] / noise.shape[1] / 2)
        vectors = self._transient(files, step_seconds, seconds[-1], sources)

        def sample(stem: str) -> Floats:
            volts = np.interp(seconds, vectors["time"], difference(vectors, stem))
            return volts / design.cells.sigmoid.full_scale_volts

        outputs, pads = np.transpose([sample(f"{CHIP}.{nets.out}") for nets in design.nets]), 0.0
        if design.addressed:
            pads = float(np.mean(sample(PAD) / design.cells.buffer_gain - outputs[:, 0]))
        if centre is None:
            return Observed(outputs[None] + pads)
        kept = self._kept(vectors, seconds[0]).tolist()
        rates, rest = about_rest(lambda held: self._linearise(files, kept, held), centre)
        return Observed(outputs[None] + pads, rates[None], rest[None] + pads)

    def sample_kept(self, draws: Floats) -> tuple[Floats, Floats]:
        """The volts of the nets that keep a chip's zero: while it zeroes, and at its release."""
        seconds = self.bench.start_seconds
        vectors = self._transient(self.files(draws), ZEROING_STEP_SECONDS, seconds)
        return self._kept(vectors, SETTLING_SECONDS), self._kept(vectors, seconds)

    def _noise_sources(self, rates: Floats) -> Iterator[str]:
        """Currents into the summing lines, from the release on. `rates` is by step and neuron.

        A table in a B source forces no time points, which would damp the motion.
        """
        design, step_seconds = self.design, self.experiment.seconds[-1] / len(rates)
        middles = np.r_[-1, 0, np.arange(len(rates) + 2) + 0.5]
        seconds = self.bench.start_seconds + step_seconds * middles
        coulombs = design.farads * design.cells.sigmoid.full_scale_volts
        amps = np.pad(rates, ((2, 2), (0, 0))) * coulombs / 2  # a current counts on both lines
        amps[2] /= 0.75  # the first step's charge has half the time to rise in
        for nets, its in zip(design.nets, amps.T, strict=True):
            table = "".join(f"\n+ , {t:.9g}, {i:.4g}" for t, i in zip(seconds, its, strict=True))
            yield f"Bnoise_{nets.out} {CHIP}.{nets.sum}_m {CHIP}.{nets.sum}_p i=pwl(time{table})"

    def _transient(
        self, files: dict[str, str], step_seconds: float, seconds: float, added: Iterable[str] = ()
    ) -> Vectors:
        lines = [f".tran {step_seconds:.6g} {seconds + step_seconds:.9g} 0 {step_seconds:.6g}"]
        lines += [*added, *(f".save v({net})" for net in kept_nets(self.design))]
        text = TRANSIENT.sub("\n".join(lines), self.bench.text)
        run = ngspice.run(text, files, self.limit_seconds)
        vectors = run.require("transient", 1)
        if vectors["time"][-1] < seconds:
            raise ngspice.Unfinished(f"ngspice stopped its transient early: {run.complaint}")
        return vectors

    def _kept(self, vectors: Vectors, seconds: float) -> Floats:
        names = (f"v({net})" for net in kept_nets(self.design))
        return np.array([np.interp(seconds, vectors["time"], vectors[name]) for name in names])

    def _linearise(
        self, files: dict[str, str], kept: list[float], held: Floats
    ) -> tuple[Floats, Floats, Floats]:
        design, scaling = self.design, self.design.scaling
        about = scaling.centre + scaling.full_scale * held
        text = small_signal_deck(design, circuit_file(design), about, kept)
        model = linear_model(ngspice.run(text, files, self.limit_seconds), design)
        return model.outputs, model.rates, model.drive


def start_volts(bench_text: str, design: Design, sites: Sequence[Site]) -> list[float]:
    """Of every net of the nominal chip, as the testbench begins."""
    names = [f"v({net})" for net in nets_of(sites)]
    text = TRANSIENT.sub("\n".join([".op", *(f".save {name}" for name in names)]), bench_text)
    found = run_briefly(text, design).require("operating", 1)
    return [float(found[name][0]) if name in found else 0.0 for name in names]
