"""One design's trials, in either engine, as jobs whose results are kept."""

import functools
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.circuit.characterise import fingerprint
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import Testbench, circuit_file, guided, testbench
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.models.system import Floats
from hamvlsi.pdk.mismatch import mismatch_models
from hamvlsi.progress import watching
from hamvlsi.spice import ngspice
from hamvlsi.storage import cached, digest
from hamvlsi.variation.curves import Curves, measure_curves
from hamvlsi.variation.fast import FastEngine
from hamvlsi.variation.jobs import run_jobs, source_digest
from hamvlsi.variation.judge import Figures, Judge, judge_of
from hamvlsi.variation.noise import Noise, measure_noise, noise_rates
from hamvlsi.variation.packing import pack, unpack
from hamvlsi.variation.reference import SETTLING_SECONDS, ReferenceEngine, start_volts
from hamvlsi.variation.sites import Site, draw, nominal_files, sites_of, starting_from
from hamvlsi.verification.small_signal import measure_linear

NUDGE = 0.01  # of an amplitude, over the window
ENGINES = ("fast", "ngspice")
VALUES_A_BATCH, MOST_A_BATCH = 3_000_000, 500
NOISY_RUNS = 64


@dataclass(frozen=True, eq=False)
class Trials:
    numbers: tuple[int, ...]
    figures: Figures  # NaN for a trial that did not converge
    unconverged: dict[int, str]  # by number, with ngspice's reason
    outputs: dict[int, Floats]  # the waveforms of the trials that ran as jobs of their own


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
    def fast(self) -> FastEngine:
        design, experiment, size = self.design, self.judge.experiment, self.design.system.size

        def sample_kept(draws: Floats) -> tuple[Floats, Floats]:
            at_rest = self._bench(replace(self.ideal, start=design.scaling.centre))
            return replace(self.reference, bench=at_rest).sample_kept(draws)

        def measure() -> str:
            return pack(vars(measure_curves(design, self.sites, sample_kept)))

        packed = cached("chip_curves", self._key, measure)
        static = np.zeros((size, size)), np.zeros(size)
        engine = FastEngine(Curves(**unpack(packed)), design.cells.sigmoid, experiment, *static)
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
        nominal = 0 * self.draws(0, [0])

        def drift(its: FastEngine | ReferenceEngine) -> float:
            outputs = its.observe(nominal).outputs
            assert outputs is not None
            energies = energy.value(scaling.centre + scaling.full_scale * outputs[0])
            return np.polyfit(seconds / seconds[-1], energies, 1)[0]

        wanted = cached(
            "drift", digest(self._key, pickle.dumps(self.judge)), lambda: drift(self.reference)
        )
        nudge = NUDGE / seconds[-1]
        found, nudged = drift(engine), drift(replace(engine, growth=nudge))
        growth = nudge * (wanted - found) / (nudged - found)
        return 0.0 if self.ideal.still else float(np.clip(growth, -10 * nudge, 10 * nudge))

    @property
    def batch(self) -> int:
        """How many trials the fast engine takes at a time."""
        size, samples = self.design.system.size, len(self.judge.experiment.seconds)
        values = sum(self.fast.curves.slopes.shape) + size * (samples + 4 * size)
        return int(np.clip(VALUES_A_BATCH // values, 1, MOST_A_BATCH))

    def draws(self, seed: int, numbers: Sequence[int]) -> Floats:
        return draw(self.sites[-1].draws.stop, seed, numbers)

    def figures(self, draws: Floats, transient: bool = True) -> Figures:
        """By the fast engine, here and now. An oscillator's checks need no `transient`."""
        transient |= self.judge.modes is None
        batches = np.split(draws, range(self.batch, len(draws), self.batch))
        return _joined([self.judge.figures(self.fast.observe(each, transient)) for each in batches])

    @cached_property
    def spectra(self) -> Noise:
        chip = self.design, self.sites, self.fast.curves
        return Noise(**unpack(cached("noise", self._key, lambda: pack(vars(measure_noise(*chip))))))

    def noise_error(self, runs: int = NOISY_RUNS) -> float:
        """The RMS trajectory error that noise alone gives the nominal chip, over many runs."""
        seconds, nominal = self.judge.experiment.seconds, 0 * self.draws(0, range(runs))
        randoms = [np.random.default_rng(k) for k in range(runs)]
        rates = noise_rates(self.spectra, seconds[-1], len(seconds) * self.fast.stride, randoms)
        noisy, quiet = self.fast.observe(nominal, noise=rates), self.fast.observe(nominal[:1])
        assert noisy.outputs is not None and quiet.outputs is not None
        return float(np.sqrt(np.mean(self.judge.distance(noisy.outputs, quiet.outputs) ** 2)))

    def run(
        self,
        engine: str,
        seed: int,
        numbers: Sequence[int],
        scheduler: str | None = None,
        alone: bool = False,
    ) -> Trials:
        """With `alone`, and always in ngspice, each trial is a job and keeps its waveforms."""
        step = 1 if alone or engine == "ngspice" else self.batch
        jobs = [tuple(numbers[first : first + step]) for first in range(0, len(numbers), step)]
        setting = digest(self._key, pickle.dumps(self.judge), engine, str(seed))
        model = self.reference if engine == "ngspice" else self.fast
        work = functools.partial(_work, model, self.judge, self.sites[-1].draws.stop, seed)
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
            nominal = self.figures(0 * self.draws(seed, [0]))
            results = [each or {k: v * np.nan for k, v in nominal.items()} for each in results]
        return Trials(tuple(numbers), _joined(results), unconverged, outputs)

    @cached_property
    def _key(self) -> str:
        """Covers the chip and the tools, and not the start."""
        return digest(source_digest(), fingerprint(), self.design.netlist, repr(self.design.corner))


def _work(
    engine: FastEngine | ReferenceEngine,
    judge: Judge,
    count: int,
    seed: int,
    numbers: Sequence[int],
) -> str:
    try:
        observed = engine.observe(draw(count, seed, numbers))
    except ngspice.Unfinished as error:
        return pack({"unconverged": str(error)})
    assert observed.outputs is not None
    waveforms = {"outputs": observed.outputs[0]} if len(numbers) == 1 else {}
    return pack(judge.figures(observed) | waveforms)


def _joined(parts: Sequence[Figures]) -> Figures:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
