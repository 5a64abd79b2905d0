"""One design's trials, in either engine, as jobs whose results are kept."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.circuit.characterise import fingerprint
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import Testbench, circuit_file, guided, testbench
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.models.contents import digest_of
from hamvlsi.models.system import Floats
from hamvlsi.pdk.mismatch import mismatch_models
from hamvlsi.progress import watching
from hamvlsi.spice import ngspice
from hamvlsi.storage import cached, digest
from hamvlsi.variation.binned import worse_sigmas
from hamvlsi.variation.curves import Curves, measure_curves
from hamvlsi.variation.fast import FastEngine
from hamvlsi.variation.jobs import run_jobs, source_digest
from hamvlsi.variation.judge import Figures, Judge, judge_of
from hamvlsi.variation.noise import Noise, measure_noise, noise_rates
from hamvlsi.variation.packing import pack, unpack
from hamvlsi.variation.reference import SETTLING_SECONDS, ReferenceEngine, start_volts
from hamvlsi.variation.sites import (
    Site,
    draw,
    for_dc_sweeps,
    nets_of,
    nominal_files,
    sites_of,
    starting_from,
)
from hamvlsi.verification.small_signal import measure_linear

NUDGE = 0.01  # of an amplitude, over the window
ENGINES = ("fast", "ngspice")
VALUES_A_BATCH, MOST_A_BATCH = 3_000_000, 500
NOISY_RUNS = 64
NOISE_STREAM = 1  # keeps a trial's noise independent of its mismatch


@dataclass(frozen=True, eq=False)
class Trials:
    numbers: tuple[int, ...]
    figures: Figures  # NaN for a trial that did not converge
    unconverged: dict[int, str]  # by number, with ngspice's reason
    outputs: dict[int, Floats]  # the waveforms of the trials that ran as jobs of their own


@dataclass(frozen=True, eq=False)
class Sampler:
    """The source of each trial's mismatch and noise, which depend only on its seed and number."""

    sigmas: Floats  # of each draw, in standard deviations of the continuous models
    spectra: Noise
    seconds: float  # of a run
    steps: int  # of the fast engine, in a run

    def draws(self, seed: int, numbers: Sequence[int]) -> Floats:
        return draw(len(self.sigmas), seed, numbers) * self.sigmas

    def noise(self, seed: int, numbers: Sequence[int]) -> Floats:
        randoms = [np.random.default_rng([seed, k, NOISE_STREAM]) for k in numbers]
        return noise_rates(self.spectra, self.seconds, self.steps, randoms)


@dataclass(frozen=True, eq=False)
class Lot:
    """The chips of one design, as the fab might make them."""

    ideal: Ideal | Course
    design: Design
    limit_seconds: float  # of one run of ngspice

    @cached_property
    def sites(self) -> tuple[Site, ...]:
        return sites_of(self.design)

    @cached_property
    def judge(self) -> Judge:
        return judge_of(self.ideal, self.design)

    @cached_property
    def reference(self) -> ReferenceEngine:
        design = self.design
        bench = self._bench(self.ideal)
        models = mismatch_models(design.top.devices(), design.corner)
        experiment = self.judge.experiment
        return ReferenceEngine(design, self.sites, experiment, bench, models, self.limit_seconds)

    @cached_property
    def curves(self) -> Curves:
        design = for_dc_sweeps(self.design)

        def sample_kept(draws: Floats) -> tuple[Floats, Floats]:
            at_rest = self._bench(replace(self.ideal, start=design.scaling.centre))
            return replace(self.reference, bench=at_rest).sample_kept(draws)

        def measure() -> str:
            return pack(vars(measure_curves(design, self.sites, sample_kept)))

        return Curves(**unpack(cached("chip_curves", self._key, measure)))

    @cached_property
    def spectra(self) -> Noise:
        chip = self.design, self.sites, self.curves
        return Noise(**unpack(cached("noise", self._key, lambda: pack(vars(measure_noise(*chip))))))

    @cached_property
    def sampler(self) -> Sampler:
        def measure() -> list[float]:
            volts = dict(zip(nets_of(self.sites), self.curves.rest_volts.tolist(), strict=True))
            return worse_sigmas(self.sites, volts, self.design.corner).tolist()

        sigmas, seconds = cached("sigmas", self._key, measure), self.judge.experiment.seconds
        return Sampler(np.array(sigmas), self.spectra, seconds[-1], len(seconds) * self.fast.stride)

    @property
    def no_draws(self) -> Floats:
        """The draws of one nominal chip."""
        return np.zeros((1, self.sites[-1].draws.stop))

    @cached_property
    def fast(self) -> FastEngine:
        design, experiment, size = self.design, self.judge.experiment, self.design.system.size
        static = np.zeros((size, size)), np.zeros(size)
        engine = FastEngine(self.curves, design.cells.sigmoid, experiment, *static)
        if experiment.centre is None:
            return engine
        files = nominal_files(design)
        about = design.scaling.centre + design.scaling.full_scale * experiment.centre
        linear = measure_linear(design, circuit_file(design), files, self.limit_seconds, about)
        engine = engine.anchored(linear.rates, linear.drive)
        return engine if design.system.linear else replace(engine, growth=self._growth(engine))

    def _bench(self, ideal: Ideal | Course) -> Testbench:
        """With a first guess: for every net, where high gains could keep a chip from converging."""
        design = self.design
        bench = testbench(design, circuit_file(design), ideal, SETTLING_SECONDS * design.zeroes)
        text = guided(bench.text, design)
        if design.activations:
            volts = cached(
                "start", digest(self._key, text), lambda: start_volts(text, design, self.sites)
            )
            text = starting_from(text, self.sites, volts)
        return replace(bench, text=text)

    def _growth(self, engine: FastEngine) -> float:
        """What gives the nominal chip the drift of energy that it has in ngspice.

        Lag depends on the swing, and a non-linear network's frequency on its energy.
        """
        energy, scaling, seconds = (
            self.design.system.energy,
            self.design.scaling,
            engine.experiment.seconds,
        )
        assert energy is not None

        def drift(its: FastEngine | ReferenceEngine) -> float:
            outputs = its.observe(self.no_draws).outputs
            assert outputs is not None
            energies = energy.value(scaling.centre + scaling.full_scale * outputs[0])
            return np.polyfit(seconds / seconds[-1], energies, 1)[0]

        wanted = cached(
            "drift", digest(self._key, digest_of(self.judge)), lambda: drift(self.reference)
        )
        nudge = NUDGE / seconds[-1]
        found, nudged = drift(engine), drift(replace(engine, growth=nudge))
        growth = nudge * (wanted - found) / (nudged - found)
        return 0.0 if self.ideal.still else float(np.clip(growth, -10 * nudge, 10 * nudge))

    @property
    def batch(self) -> int:
        """How many trials the fast engine takes at a time."""
        size, samples = self.design.system.size, len(self.judge.experiment.seconds)
        values = sum(self.curves.slopes.shape) + size * (samples + 4 * (size + self.sampler.steps))
        return int(np.clip(VALUES_A_BATCH // values, 1, MOST_A_BATCH))

    def draws(self, seed: int, numbers: Sequence[int]) -> Floats:
        return self.sampler.draws(seed, numbers)

    def figures(
        self,
        seed: int,
        numbers: Sequence[int],
        mismatch: Floats | float = 1.0,
        noise: float = 1.0,
        transient: bool = True,
    ) -> Figures:
        """By the fast engine, here and now, with the `mismatch` and the `noise` times a factor.

        The checks on an oscillator's modes need no `transient`.
        """
        transient |= self.judge.modes is None

        def of_batch(some: Sequence[int]) -> Figures:
            rates = noise * self.sampler.noise(seed, some) if transient and noise else None
            observed = self.fast.observe(mismatch * self.draws(seed, some), rates, transient)
            return self.judge.figures(observed)

        return _joined([of_batch(some) for some in _batches(numbers, self.batch)])

    @property
    def nominal(self) -> Figures:
        """The figures of a chip with neither mismatch nor noise."""
        return self.judge.figures(self.fast.observe(self.no_draws))

    def noise_error(self, runs: int = NOISY_RUNS) -> float:
        """The RMS trajectory error that noise alone gives the nominal chip, over many runs."""
        quiet, squares = self.fast.observe(self.no_draws).outputs, []
        for some in _batches(range(runs), self.batch):
            chips = self.no_draws.repeat(len(some), axis=0)
            noisy = self.fast.observe(chips, self.sampler.noise(0, some)).outputs
            assert noisy is not None and quiet is not None
            squares.append(self.judge.distance(noisy, quiet) ** 2)
        return float(np.sqrt(np.concatenate(squares).mean()))

    def run(
        self,
        engine: str,
        seed: int,
        numbers: Sequence[int],
        scheduler: str | None = None,
        alone: bool = False,
    ) -> Trials:
        """With `alone`, and always in ngspice, each trial is a job and keeps its waveforms."""
        jobs = _batches(numbers, 1 if alone or engine == "ngspice" else self.batch)
        setting = digest(self._key, digest_of(self.judge), engine, str(seed))
        model = self.reference if engine == "ngspice" else self.fast
        work = functools.partial(_work, model, self.judge, self.sampler, seed)
        keys, finished = [digest(setting, repr(job)) for job in jobs], [0]
        with watching(f"Trials in the {engine} engine", lambda: finished[-1] / len(jobs)):
            packed = run_jobs(work, jobs, keys, scheduler, lambda done, _: finished.append(done))
        results = [unpack(each) for each in packed]

        def taken(name: str) -> dict:
            pairs = zip(jobs, results, strict=True)
            return {job[0]: result.pop(name) for job, result in pairs if name in result}

        unconverged = {number: str(reason) for number, reason in taken("unconverged").items()}
        outputs = taken("outputs")
        if unconverged:
            unknown = {name: values * np.nan for name, values in self.nominal.items()}
            results = [each or unknown for each in results]
        return Trials(tuple(numbers), _joined(results), unconverged, outputs)

    @cached_property
    def _key(self) -> str:
        """Covers the chip and the tools, and not the start."""
        netlist = self.design.extracted or self.design.netlist
        return digest(source_digest(), fingerprint(), netlist, repr(self.design.corner))


def _work(
    engine: FastEngine | ReferenceEngine,
    judge: Judge,
    sampler: Sampler,
    seed: int,
    numbers: Sequence[int],
) -> str:
    try:
        observed = engine.observe(sampler.draws(seed, numbers), sampler.noise(seed, numbers))
    except ngspice.Unfinished as error:
        return pack({"unconverged": str(error)})
    assert observed.outputs is not None
    waveforms = {"outputs": observed.outputs[0]} if len(numbers) == 1 else {}
    return pack(judge.figures(observed) | waveforms)


def _batches(numbers: Sequence[int], size: int) -> list[tuple[int, ...]]:
    return [tuple(numbers[first : first + size]) for first in range(0, len(numbers), size)]


def _joined(parts: Sequence[Figures]) -> Figures:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
