from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamvlsi.cli.common import Outcome, Request
from hamvlsi.cli.portrait import in_words, state_in_words

if TYPE_CHECKING:
    from hamvlsi.results.simulation import Simulation


def simulate(
    request: Request,
    samples: Annotated[
        int | None, typer.Option(help="Times to write. Default: 100 a period of the fastest mode.")
    ] = None,
) -> Outcome:
    """The ideal trajectory, as CSV and as a plot."""
    from hamvlsi.flow.simulate import simulate

    network = request.network()
    folder = request.folder(network)
    run = simulate(network, folder, samples=samples)
    return Outcome(run, _summary(run, folder))


def _summary(simulation: "Simulation", folder: Path) -> Iterator[str]:
    yield from simulation.network.system.notes
    for index, run in enumerate(simulation.runs):
        yield from _one_run(run, f", start {index}" if simulation.further_runs else "", folder)


def _one_run(run: "Simulation", which: str, folder: Path) -> Iterator[str]:
    network, paired = run.network, run.network.system.paired
    line = f"{network.name}{which}: {len(run.times)} samples from t = 0 to {run.times[-1]:.6g}"
    if run.energy is not None:
        line += f", with {run.energy_name} = {run.energy[0]:.6g}"
        if network.system.forced or not paired:
            line += f" {'going' if network.system.drives else 'falling'} to {run.energy[-1]:.6g}"
    yield line
    if run.balance:
        yield f"Work done: {run.balance.work[-1]:.6g}. Heat lost: {run.balance.heat[-1]:.6g}."
    if run.orbit:
        yield f"The motion {in_words(run.orbit)}."
    if not paired:
        yield f"It ends at {state_in_words(network.system, run.states[-1])}"
    if found := run.recalled:
        yield f"Recalled: {'the negative of ' if found[1] < 0 else ''}pattern {found[0]}"
    elif network.patterns is not None:
        yield "Recalled: none of the stored patterns"
    yield from (f"Wrote {folder / name}" for name in run.files.values())
