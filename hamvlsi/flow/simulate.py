"""`simulate` finds the ideal trajectory."""

from dataclasses import replace
from pathlib import Path

from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.results.simulation import Simulation, ideal_trajectory


def simulate(
    network: NetworkOrPath, out: Path | str | None = None, *, samples: int | None = None
) -> Simulation:
    """Solve the equations over the window. With `out`, write each start's CSV and plot there."""
    network = as_network(network)
    simulation = ideal_trajectory(network, samples)
    if out is None:
        return simulation
    from hamvlsi.report.trajectory import write_simulation

    first, *further = (
        replace(run, files=write_simulation(run, Path(out), index))
        for index, run in enumerate(simulation.runs)
    )
    return replace(first, further_runs=tuple(further))
