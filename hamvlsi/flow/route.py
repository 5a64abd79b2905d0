"""`route` finds the best placement, and its routing cost beside the classical orders'.

A `source` is a Network, a NumPy array, a SciPy sparse matrix, a networkx graph, or the path of a
network file, a matrix, an edge list or GraphML. A bare matrix or graph is the pattern of S, with
T the identity. The `settings` (order, effort, objective, seed) override the network's [chip].
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from hamvlsi import routing
from hamvlsi.cells.library import planned_trims
from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.models.keys import as_table
from hamvlsi.models.settings import Chip
from hamvlsi.models.system import System
from hamvlsi.results.routing import Routed, RoutingComparison, best_placement
from hamvlsi.routing import Cost, Placement, Wiring, score
from hamvlsi.routing.pattern import as_pattern
from hamvlsi.storage import write_json

if TYPE_CHECKING:
    import networkx as nx


def route(source: Any, out: Path | str | None = None, **settings: Any) -> Routed:
    """Place the network. With `out`, write NAME_route.json and NAME_channel.png there."""
    pattern = as_pattern(source)
    network = pattern.network
    chip = as_table(Chip, network.chip.model_dump() | settings)
    system, wiring = network.system, Wiring.of(network.system)
    trims = planned_trims(replace(network, chip=chip)) if pattern.weighted else []
    routed = best_placement(pattern, wiring, chip, trims)
    if out is None:
        return routed

    from hamvlsi.report.channel import Panel, draw_channels

    picture, report = (
        network.output(Path(out), f"{network.identifier}_{ending}")
        for ending in ("channel.png", "route.json")
    )
    before = Panel("Given order", Placement.given(wiring.pairs), routed.baselines["given"])
    panels = before, Panel("As placed", routed.placement, routed.cost)
    rows = system.names if system.paired else ("output", "input")
    draw_channels(picture, wiring, panels, rows, routed.labels)
    routed = replace(routed, picture=picture)
    write_json(report, routed.to_json())
    return routed


def score_placement(source: Any, order: ArrayLike, turned: ArrayLike | None = None) -> Cost:
    """Score a placement: `order` has the q-p pair at each slot, and `turned` is by pair index."""
    return score(as_pattern(source).network.system, Placement.of(order, turned))


def bipartite_graph(network: NetworkOrPath | System) -> "nx.Graph":
    """The network as a networkx graph, with a node for each neuron and an edge for each wire."""
    system = network if isinstance(network, System) else as_network(network).system
    return routing.bipartite_graph(system)


def compare(
    sources: Mapping[str, Any] | list[Any] | tuple[Any, ...], **settings: Any
) -> RoutingComparison:
    """Route several networks, given by name or as a list."""
    if not isinstance(sources, Mapping | list | tuple) or not sources:
        raise InputError("compare needs a list of networks, or a dictionary of them by name.")
    if isinstance(sources, Mapping):
        return RoutingComparison({name: route(each, **settings) for name, each in sources.items()})
    results: dict[str, Routed] = {}
    for index, source in enumerate(sources):
        routed = route(source, **settings)
        results[f"{routed.name} [{index}]" if routed.name in results else routed.name] = routed
    return RoutingComparison(results)
