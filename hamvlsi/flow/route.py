"""The best placement, and its routing cost beside the classical orders'.

A `source` is a Network, a NumPy array, a SciPy sparse matrix, a networkx graph, or the path of a
network file, a matrix, an edge list or GraphML. A bare matrix or graph is the pattern of S, with
T the identity. The `settings` (order, effort, objective, seed) override the network's [chip].
"""

import csv
import io
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from hamvlsi.errors import InputError
from hamvlsi.flow.result import Result
from hamvlsi.models.keys import as_table
from hamvlsi.models.settings import Chip
from hamvlsi.routing import Cost, Placement, Wiring, score
from hamvlsi.routing.cost import crossbar
from hamvlsi.routing.pattern import as_pattern
from hamvlsi.routing.placer import classical_costs, find, find_unturned
from hamvlsi.storage import write_json, write_text

_TITLES = {
    "given": "given order",
    "reverse_cuthill_mckee": "reverse Cuthill-McKee",
    "no_turns": "best found without turns",
    "crossbar": "(a full crossbar)",
    "additive": "(a full additive network)",
}


@dataclass(frozen=True)
class Routed(Result):
    name: str
    wires: int
    placement: Placement
    cost: Cost
    objective: str
    proved_optimal: bool  # False means not proved, and no more than that
    baselines: dict[str, Cost]  # other placements of the same wires
    references: dict[str, Cost]  # other networks with as many neurons
    labels: tuple[str, ...] | None  # by pair index, where the pairs were a graph's nodes
    notes: tuple[str, ...]
    unit: str = "pairs"  # what a slot holds
    picture: Path | None = None

    @property
    def costs(self) -> dict[str, Cost]:
        """Every row of the comparison."""
        return self.baselines | {"hamvlsi": self.cost} | self.references

    @property
    def titled_costs(self) -> dict[str, Cost]:
        return {_TITLES.get(name, name): cost for name, cost in self.costs.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "pairs": len(self.placement.order),
            "wires": self.wires,
            "order": list(self.placement.order),
            "turned": list(self.placement.turned),
            "labels": self.labels and list(self.labels),
            **asdict(self.cost),
            "objective": self.objective,
            "proved_optimal": self.proved_optimal,
            "baselines": {name: asdict(cost) for name, cost in self.baselines.items()},
            "references": {name: asdict(cost) for name, cost in self.references.items()},
            "picture": self.picture and self.picture.name,
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Comparison(Result):
    results: dict[str, Routed]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One for each network and placement, as `pandas.DataFrame` takes them."""
        return [
            {
                "network": name,
                "pairs": len(result.placement.order),
                "placement": key,
                **asdict(cost),
            }
            for name, result in self.results.items()
            for key, cost in result.costs.items()
        ]

    def to_csv(self, path: Path | str | None = None) -> str:
        """The table as text. With `path`, also write it there."""
        rows, text = self.rows, io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        if path is not None:
            write_text(Path(path), text.getvalue())
        return text.getvalue()


def route(source: Any, out: Path | str | None = None, **settings: Any) -> Routed:
    """With `out`, also write NAME_route.json and the picture NAME_channel.png there."""
    pattern = as_pattern(source)
    network = pattern.network
    chip = as_table(Chip, network.chip.model_dump() | settings)
    wiring = Wiring.of(network.system)
    baselines = classical_costs(wiring)
    placement, proved = find(wiring, chip)
    unturned = find_unturned(wiring, chip).placement, Placement.of(placement.order)
    baselines["no_turns"] = min(
        (score(wiring, each) for each in unturned), key=lambda cost: cost.rank(chip.objective)
    )
    system, labels = network.system, pattern.labels
    references = {"crossbar": crossbar(wiring.pairs)}
    if system.paired:  # an additive network has no pairs, so each of its neurons takes a slot
        references["additive"] = crossbar(system.size)
    if system.layers > 1:
        labels = tuple(system.labels[: system.pairs])
    routed = Routed(
        name=network.name,
        wires=len(wiring.ends),
        placement=placement,
        cost=score(wiring, placement),
        objective=chip.objective,
        proved_optimal=proved,
        baselines=baselines,
        references=references,
        labels=labels,
        unit="pairs" if system.paired else "nodes",
        notes=pattern.notes,
    )
    if out is None:
        return routed

    from hamvlsi.report.channel import Panel, draw_channels

    picture, report = (
        network.output(Path(out), f"{network.identifier}_{ending}")
        for ending in ("channel.png", "route.json")
    )
    before = Panel("Given order", Placement.given(wiring.pairs), baselines["given"])
    panels = before, Panel("As placed", placement, routed.cost)
    rows = system.names if system.paired else ("output", "input")
    draw_channels(picture, wiring, panels, rows, labels)
    routed = replace(routed, picture=picture)
    write_json(report, routed.to_json())
    return routed


def score_placement(source: Any, order: ArrayLike, turned: ArrayLike | None = None) -> Cost:
    """The cost of your own placement: the pair at each slot, and a boolean by pair index."""
    return score(as_pattern(source).network.system, Placement.of(order, turned))


def compare(
    sources: Mapping[str, Any] | list[Any] | tuple[Any, ...], **settings: Any
) -> Comparison:
    """Route several networks, given by name or as a list."""
    if not isinstance(sources, Mapping | list | tuple) or not sources:
        raise InputError("compare needs a list of networks, or a dictionary of them by name.")
    if isinstance(sources, Mapping):
        return Comparison({name: route(each, **settings) for name, each in sources.items()})
    results: dict[str, Routed] = {}
    for index, source in enumerate(sources):
        routed = route(source, **settings)
        results[f"{routed.name} [{index}]" if routed.name in results else routed.name] = routed
    return Comparison(results)
