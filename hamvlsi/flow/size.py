"""`size` finds the least area that gives a wanted yield."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import cross_checked, monte_carlo_run_of, result_of
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.stale import SIZE_PLOT
from hamvlsi.flow.verify import require_verifiable
from hamvlsi.models.keys import as_table
from hamvlsi.models.settings import Limits
from hamvlsi.progress import LOG
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.sizing import Sizing
from hamvlsi.targets.target import target_for
from hamvlsi.variation.advice import AT_REST
from hamvlsi.variation.sizing_search import SizingSearch, search_trials, settings_text


def size(
    network: NetworkOrPath,
    out: Path | str | None = None,
    *,
    min_yield: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
) -> Sizing:
    """Find the `sizing` and `copies` of least area that yield `min_yield`, with 95% confidence.

    The default is the network's own limit. With `out`, plot yield against area there.
    """
    network = as_network(network)
    if min_yield is not None:
        stated = {"min_yield": as_table(Limits, {"min_yield": min_yield}).min_yield}
        network = replace(network, limits=network.limits.model_copy(update=stated))
    wanted, trials = network.limits.min_yield, search_trials(network)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
    require_verifiable(network)
    plot = None if out is None else network.output(Path(out), SIZE_PLOT.format(network.identifier))
    if plot:
        plot.unlink(missing_ok=True)  # an old curve must not outlive a run that breaks off

    @cache
    def circuit_for(sizing: float, copies: int) -> Circuit:
        chip = network.chip.model_copy(update={"sizing": sizing, "copies": copies})
        circuit = netlist(replace(network, chip=chip))
        if any(x.still and x.judged_on_trajectory for x in circuit.ideal.from_each_start):
            raise InputError(AT_REST)
        return circuit

    area_of = target_for(network.chip).area
    search = SizingSearch(
        lambda *point: monte_carlo_run_of(circuit_for(*point)), area_of, wanted, trials, seed
    )
    ceiling = search.explore()
    for best in search.candidates:
        LOG.info("Confirming %s", settings_text(best.sizing, best.copies))
        circuit = circuit_for(best.sizing, best.copies)
        if best.fits:
            circuit = post_layout(circuit)
        monte_carlo = monte_carlo_run_of(circuit)
        others = monte_carlo.run_each_start("fast", seed + 1, range(trials), scheduler)
        if (found := result_of(circuit, monte_carlo, "fast", seed + 1, others)).passed:
            break
    # The cross-check is slow, so only the chosen chip gets it.
    found = cross_checked(found, monte_carlo, others, None, scheduler)
    result = Sizing(wanted, tuple(search.points), ceiling, best, found, plot.name if plot else None)
    if plot:
        from hamvlsi.report.size import draw_curve  # Matplotlib loads slowly

        draw_curve(plot, result.to_json())
    return result
