"""This module runs one design's Monte Carlo trials in either engine, as cached jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats
from hamvlsi.progress import watching
from hamvlsi.spice import ngspice
from hamvlsi.variation.binned import worse_sigmas
from hamvlsi.variation.instances import DeviceInstance, instances_of, nets_of, standard_normals
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.judge import Figures, Judge, judge_of
from hamvlsi.variation.observed import FastEngine, NoiseSource, SpiceEngine

ENGINES = ("fast", "ngspice")
VALUES_A_BATCH, MAX_A_BATCH = 3_000_000, 500
NOISY_RUNS = 64
# How to take the worse of two values. Starts may circle different equilibria, so modes count too.
WORSE: dict[str, np.ufunc] = {
    **dict.fromkeys(("chip_error", "trajectory_error", "final_state_error", "drive"), np.maximum),
    **dict.fromkeys(("frequency_error", "offset"), np.maximum),
    **dict.fromkeys(("recall", "min_q"), np.minimum),
}
NOISE_STREAM = 1  # keeps a trial's noise independent of its mismatch


class Engines(NamedTuple):
    """A cell library builds both engines for each Monte Carlo run."""

    fast: Callable[["MonteCarloRun"], FastEngine]
    ngspice: Callable[["MonteCarloRun"], SpiceEngine]


@dataclass(frozen=True, eq=False)
class Trials:
    """Trials are the results of some numbered chips in one engine."""

    numbers: tuple[int, ...]
    figures: Figures  # NaN for a trial that did not converge
    unconverged: dict[int, str]  # by number, with ngspice's reason
    outputs: dict[int, Floats]  # the waveforms of the trials that ran as jobs of their own

    def with_worst_of(self, other: "Trials") -> "Trials":
        """The same chips, each with the worse of its errors here and from another start."""
        figures = worse_figures(self.figures, other.figures)
        return replace(self, figures=figures, unconverged=self.unconverged | other.unconverged)


def worse_figures(first: Figures, other: Figures) -> Figures:
    """The figures from one start, with the errors from another where those are worse."""
    shared = first.keys() & other.keys() & WORSE.keys()
    return first | {name: WORSE[name](first[name], other[name]) for name in shared}


@dataclass(frozen=True, eq=False)
class Sampler:
    """A sampler gives each trial's mismatch and noise, from its seed and number alone."""

    sigmas: Floats  # of each mismatch parameter, in standard deviations of the continuous models
    noise_source: NoiseSource

    def mismatch(self, seed: int, numbers: Sequence[int]) -> Floats:
        return standard_normals(len(self.sigmas), seed, numbers) * self.sigmas

    def noise(self, seed: int, numbers: Sequence[int]) -> Floats:
        randoms = [np.random.default_rng([seed, k, NOISE_STREAM]) for k in numbers]
        return self.noise_source(randoms)


@dataclass(frozen=True, eq=False)
class MonteCarloRun:
    """A Monte Carlo run simulates the chips of one design, as the foundry might make them."""

    ideal: Reference
    design: Design
    engines: Engines  # its cell library's
    further: tuple["MonteCarloRun", ...] = ()  # the same chips, from the network's other starts

    @property
    def from_each_start(self) -> tuple["MonteCarloRun", ...]:
        return self, *self.further

    @cached_property
    def instances(self) -> tuple[DeviceInstance, ...]:
        return instances_of(self.design)

    @cached_property
    def judge(self) -> Judge:
        return judge_of(self.ideal, self.design)

    @cached_property
    def reference(self) -> SpiceEngine:
        return self.engines.ngspice(self)

    @cached_property
    def fast(self) -> FastEngine:
        return self.engines.fast(self)

    @cached_property
    def sampler(self) -> Sampler:
        volts = dict(
            zip(nets_of(self.instances), self.fast.equilibrium_volts.tolist(), strict=True)
        )
        return Sampler(
            worse_sigmas(self.instances, volts, self.design.corner), self.fast.noise_source
        )

    @property
    def no_mismatch(self) -> Floats:
        """The mismatch sample of the nominal chip."""
        return np.zeros((1, self.instances[-1].columns.stop))

    @property
    def batch(self) -> int:
        """How many trials the fast engine takes at a time."""
        return int(np.clip(VALUES_A_BATCH // self.fast.values_a_trial, 1, MAX_A_BATCH))

    def draws(self, seed: int, numbers: Sequence[int]) -> Floats:
        return self.sampler.mismatch(seed, numbers)

    def figures(
        self,
        seed: int,
        numbers: Sequence[int],
        mismatch_factor: Floats | float = 1.0,
        noise: float = 1.0,
        transient: bool = True,
    ) -> Figures:
        """The fast engine's figures, uncached, with the mismatch and the noise each times a factor.

        The checks on an oscillator's modes need no `transient`.
        """
        transient |= self.judge.modes is None

        def of_batch(some: Sequence[int]) -> Figures:
            rates = noise * self.sampler.noise(seed, some) if transient and noise else None
            mismatch = mismatch_factor * self.draws(seed, some)
            return self.judge.figures(self.fast.observe(mismatch, rates, transient))

        return _joined([of_batch(some) for some in _batches(numbers, self.batch)])

    @property
    def nominal(self) -> Figures:
        """The figures of a chip with neither mismatch nor noise."""
        return self.judge.figures(self.fast.observe(self.no_mismatch))

    def noise_error(self, runs: int = NOISY_RUNS) -> float:
        """The RMS trajectory error that noise alone gives the nominal chip, over many runs."""
        quiet, squares = self.fast.observe(self.no_mismatch).outputs, []
        for some in _batches(range(runs), self.batch):
            chips = self.no_mismatch.repeat(len(some), axis=0)
            noisy = self.fast.observe(chips, self.sampler.noise(0, some)).outputs
            assert noisy is not None and quiet is not None
            squares.append(self.judge.distance(noisy, quiet) ** 2)
        return float(np.sqrt(np.concatenate(squares).mean()))

    def run_each_start(
        self, engine: str, seed: int, numbers: Sequence[int], scheduler: str | None = None
    ) -> list[Trials]:
        return [each.run(engine, seed, numbers, scheduler) for each in self.from_each_start]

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
        model, finished = self.reference if engine == "ngspice" else self.fast, [0]
        work = partial(_work, model, self.judge, self.sampler, seed)
        with watching(f"Trials in the {engine} engine", lambda: finished[-1] / len(jobs)):
            results = run_jobs(work, jobs, True, scheduler, lambda done, _: finished.append(done))

        def taken(name: str) -> dict:
            pairs = zip(jobs, results, strict=True)
            return {job[0]: result.pop(name) for job, result in pairs if name in result}

        unconverged = taken("unconverged")
        outputs = taken("outputs")
        if unconverged:
            unknown = {name: values * np.nan for name, values in self.nominal.items()}
            results = [each or unknown for each in results]
        return Trials(tuple(numbers), _joined(results), unconverged, outputs)


def _work(
    engine: FastEngine | SpiceEngine,
    judge: Judge,
    sampler: Sampler,
    seed: int,
    numbers: Sequence[int],
) -> dict[str, Any]:
    try:
        observed = engine.observe(sampler.mismatch(seed, numbers), sampler.noise(seed, numbers))
    except ngspice.Unfinished as error:
        return {"unconverged": str(error)}
    assert observed.outputs is not None
    waveforms = {"outputs": observed.outputs[0]} if len(numbers) == 1 else {}
    return judge.figures(observed) | waveforms


def _batches(numbers: Sequence[int], size: int) -> list[tuple[int, ...]]:
    return [tuple(numbers[first : first + size]) for first in range(0, len(numbers), size)]


def _joined(parts: Sequence[Figures]) -> Figures:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
