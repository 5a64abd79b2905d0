from typing import Annotated

import typer

from hamvlsi.cli.common import Outcome, Request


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
    summary = [
        f"{network.name}: {len(run.times)} samples from t = 0 to {run.times[-1]:.6g}, "
        f"with H = {run.energy[0]:.6g}",
        *(f"Wrote {folder / name}" for name in run.files.values()),
    ]
    return Outcome(run, summary)
