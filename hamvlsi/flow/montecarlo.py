"""`montecarlo` simulates the chips that a fab would make of a design."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from hamvlsi.cells.library import CellLibrary
from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.testbench import time_limit_seconds
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.verify import require_verifiable
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.registry import library_named, process_named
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
    With `out`, write the figures there.
    """
    from hamvlsi.flow.layout import post_layout

    network = as_network(network)
    corner = as_corner(corner, process_named(network.chip.process))
    require_verifiable(network)
    trial_numbers(network, engine, trials, trial, seed, cross_checks)  # sizing is slow
    return montecarlo_circuit(
        post_layout(netlist(network, must_fit=True)).at(corner),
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
    library: CellLibrary = library_named(circuit.design.hardware.library)
    return MonteCarloRun(circuit.ideal, replace(circuit.design, on_bench=True), library.engines)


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
    runs = [monte_carlo_run_of(each) for each in (circuit, *circuit.further)]
    monte_carlo, by_start = runs[0], [each.run(engine, seed, numbers, scheduler) for each in runs]
    by_default = trials is None and trial is None and engine == "fast"
    if by_default and is_close_call(monte_carlo, reduce(Trials.with_worst_of, by_start)):
        numbers = range(min(CLOSE_CALL * len(numbers), max_trials(circuit.network)))
        by_start = [each.run(engine, seed, numbers, scheduler) for each in runs]
    # A chip must pass from every start. The causes and the cross-check are those of the hardest.
    hardest = int(np.argmax([each.figures["chip_error"].mean() for each in by_start]))
    result = result_of(circuit, runs[hardest], engine, seed, by_start[hardest])
    if engine == "fast":
        result = cross_checked(result, runs[hardest], cross_checks, scheduler)
    result = replace(result, judge=monte_carlo.judge, trials=reduce(Trials.with_worst_of, by_start))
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
    circuit: Circuit, monte_carlo: MonteCarloRun, engine: str, seed: int, found: Trials
) -> MonteCarlo:
    """The verdict on these trials, before any cross-check."""
    return MonteCarlo(
        circuit=circuit,
        judge=monte_carlo.judge,
        engine=engine,
        seed=seed,
        trials=found,
        agreement=(),
        causes=find_causes(monte_carlo, seed, found),
        nominal_trajectory_error=monte_carlo.nominal["trajectory_error"][0],
        noise_error=monte_carlo.noise_error(),
        sha256=circuit.netlist_sha256,
        calibration_runs=monte_carlo.fast.calibration_runs,
    )


def cross_checked(
    result: MonteCarlo, monte_carlo: MonteCarloRun, count: int | None, scheduler: str | None
) -> MonteCarlo:
    """The fast engine's result, once ngspice has repeated `count` of its trials."""
    if not (repeated := trials_to_repeat(monte_carlo, result.trials, count)):
        return result
    return replace(result, agreement=cross_check(monte_carlo, result.seed, repeated, scheduler))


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
        names = [f"{name}.spice", f"{name}_testbench.spice", MODELS_FILE, ngspice.INIT_FILE]
        names.append(WAVEFORMS)
    return {each: circuit.network.output(folder, each) for each in names}
