"""`montecarlo` simulates the chips that a fab would make of a design."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from hamvlsi.cells.library import library_of
from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.testbench import time_limit_seconds
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.program import circuit_on, network_on
from hamvlsi.flow.verify import require_verifiable
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.registry import process_named
from hamvlsi.report.trial import WAVEFORMS, write_trial
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.montecarlo import MonteCarlo
from hamvlsi.spice import ngspice
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.causes import find_causes
from hamvlsi.variation.trial_counts import (
    CLOSE_CALL,
    is_close_call,
    max_trials,
    trial_numbers,
    trials_to_repeat,
)
from hamvlsi.variation.trials import MonteCarloRun, Trials


def montecarlo(
    network: NetworkOrPath,
    out: Path | str | None = None,
    *,
    chip: Path | str | None = None,
    trials: int | None = None,
    seed: int = 0,
    engine: str = "fast",
    trial: int | None = None,
    cross_checks: int | None = None,
    corner: Corner | str | None = None,
    scheduler: str | None = None,
) -> MonteCarlo:
    """Lay the chip out, and judge `trials` copies of it, each with its own mismatch and noise.

    `trial` replays the one chip of that number instead. The fast engine's worst trial is repeated
    in ngspice, with others up to `cross_checks`. `scheduler` is the address of a Dask cluster.
    With `out`, write the figures there. With `chip`, the network runs on the programmable chip
    that is saved in that folder.
    """
    from hamvlsi.flow.layout import post_layout

    network = network_on(as_network(network), chip)
    corner = as_corner(corner, process_named(network.chip.process))
    require_verifiable(network)
    trial_numbers(network, engine, trials, trial, seed, cross_checks)  # sizing is slow
    return montecarlo_circuit(
        post_layout(circuit_on(network, chip)).at(corner),
        out,
        trials=trials,
        seed=seed,
        engine=engine,
        trial=trial,
        cross_checks=cross_checks,
        scheduler=scheduler,
    )


def monte_carlo_run_of(circuit: Circuit) -> MonteCarloRun:
    time_limit_seconds(circuit.design, circuit.bench)  # refuses a run that would take too long
    library = library_of(circuit.design.hardware)
    design, further = circuit.design, tuple(map(monte_carlo_run_of, circuit.further))
    return MonteCarloRun(circuit.ideal, replace(design, on_bench=True), library.engines, further)


def montecarlo_circuit(
    circuit: Circuit,
    out: Path | str | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    engine: str = "fast",
    trial: int | None = None,
    cross_checks: int | None = None,
    scheduler: str | None = None,
) -> MonteCarlo:
    numbers = trial_numbers(circuit.network, engine, trials, trial, seed, cross_checks)
    paths = {} if out is None else _paths(circuit, Path(out), trial)
    for path in paths.values():  # an old result must not outlive a run that breaks off
        path.unlink(missing_ok=True)
    monte_carlo = monte_carlo_run_of(circuit)
    by_start = monte_carlo.run_each_start(engine, seed, numbers, scheduler)
    by_default = trials is None and trial is None and engine == "fast"
    if by_default and is_close_call(monte_carlo, reduce(Trials.with_worst_of, by_start)):
        numbers = range(min(CLOSE_CALL * len(numbers), max_trials(circuit.network)))
        by_start = monte_carlo.run_each_start(engine, seed, numbers, scheduler)
    result = result_of(circuit, monte_carlo, engine, seed, by_start)
    if engine == "fast":
        result = cross_checked(result, monte_carlo, by_start, cross_checks, scheduler)
    if trial is not None:
        result = replace(result, replay=_replay(circuit, monte_carlo, seed, trial))
    if out is None:
        return result
    if trial is None:
        from hamvlsi.report.montecarlo import write_montecarlo

        write_montecarlo(result, *paths.values())
    else:
        write_trial(result, monte_carlo, paths)
    written = (str(path.relative_to(out)) for path in paths.values() if path.exists())
    return replace(result, files=tuple(written))


def result_of(
    circuit: Circuit, monte_carlo: MonteCarloRun, engine: str, seed: int, by_start: list[Trials]
) -> MonteCarlo:
    """The verdict on these trials, before any cross-check. A chip must pass from every start."""
    hardest, found = _hardest(monte_carlo, by_start)
    at_rest = any(each.judge.at_rest for each in monte_carlo.from_each_start)
    return MonteCarlo(
        circuit=circuit,
        judge=replace(monte_carlo.judge, at_rest=at_rest),
        engine=engine,
        seed=seed,
        trials=reduce(Trials.with_worst_of, by_start),
        agreement=(),
        causes=find_causes(hardest, seed, found),
        nominal_trajectory_error=hardest.nominal["trajectory_error"][0],
        noise_error=hardest.noise_error(),
        sha256=circuit.netlist_sha256,
        calibration_runs=monte_carlo.fast.calibration_runs,
    )


def cross_checked(
    result: MonteCarlo,
    monte_carlo: MonteCarloRun,
    by_start: list[Trials],
    count: int | None,
    scheduler: str | None,
) -> MonteCarlo:
    """The fast engine's result, once ngspice has repeated `count` of its trials."""
    hardest, found = _hardest(monte_carlo, by_start)
    if not (repeated := trials_to_repeat(hardest, found, count)):
        return result
    return replace(result, agreement=cross_check(hardest, result.seed, repeated, scheduler))


def _hardest(monte_carlo: MonteCarloRun, by_start: list[Trials]) -> tuple[MonteCarloRun, Trials]:
    """The run and the trials from the start that gives the largest mean chip error."""
    start = int(np.argmax([each.figures["chip_error"].mean() for each in by_start]))
    return monte_carlo.from_each_start[start], by_start[start]


def _replay(circuit: Circuit, monte_carlo: MonteCarloRun, seed: int, trial: int) -> Circuit:
    """The circuit whose testbench and file names a replayed chip has."""
    design = monte_carlo.reference.design_of(monte_carlo.draws(seed, [trial]))
    return replace(circuit, design=replace(design, extracted=None))


def _paths(circuit: Circuit, folder: Path, trial: int | None) -> dict[str, Path]:
    name = circuit.design.name
    if trial is None:
        names = [f"{name}_montecarlo.png", f"{name}_montecarlo.csv"]
    else:
        folder /= f"{name}_trial{trial}"
        schematic = circuit.simulating(None)
        benches = (each.testbench_file for each in (schematic, *schematic.further))
        names = [f"{name}.spice", *benches, MODELS_FILE, ngspice.INIT_FILE, WAVEFORMS]
    return {each: circuit.network.output(folder, each) for each in names}
