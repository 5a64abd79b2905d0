"""`simulate` finds the ideal trajectory."""

from dataclasses import replace
from pathlib import Path

from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.results.simulation import Simulation, ideal_trajectory


def simulate(
    network: NetworkOrPath, out: Path | str | None = None, *, samples: int | None = None
) -> Simulation:
    """Solve the equations over the window. With `out`, write a CSV and a plot there."""
    network = as_network(network)
    simulation = ideal_trajectory(network, samples)
    if out is None:
        return simulation
    from hamvlsi.report.trajectory import write_simulation

    return replace(simulation, files=write_simulation(simulation, Path(out)))
