"""A placement, with its routing cost beside those of the classical orders."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hamvlsi.models.settings import Chip
from hamvlsi.results.result import Result
from hamvlsi.routing import Cost, Placement, Wiring, score
from hamvlsi.routing.cost import crossbar
from hamvlsi.routing.pattern import Pattern
from hamvlsi.routing.placer import classical_costs, find, find_unturned
from hamvlsi.routing.register import RegisterCost, TrimEnds, register_cost
from hamvlsi.storage import write_text

_TITLES = {
    "given": "given order",
    "reverse_cuthill_mckee": "reverse Cuthill-McKee",
    "no_turns": "best found without turns",
    "crossbar": "(a full crossbar)",
    "additive": "(a full additive network)",
}


@dataclass(frozen=True, repr=False)
class Routed(Result):
    """A routed network is the best placement that was found, with what its wiring costs."""

    name: str
    wires: int
    placement: Placement
    cost: Cost
    objective: str
    proved_optimal: bool  # False does not mean that a better placement exists
    baselines: dict[str, Cost]  # other placements of the same wires
    references: dict[str, Cost]  # other networks with as many neurons
    labels: tuple[str, ...] | None  # by pair index, where the pairs were a graph's nodes
    notes: tuple[str, ...]
    unit: str = "pairs"  # what a slot holds
    picture: Path | None = None
    register: RegisterCost | None = None  # if the network's chip has trims

    @property
    def costs(self) -> dict[str, Cost]:
        """The costs of the baselines, of this placement and of the references, by name."""
        return self.baselines | {"hamvlsi": self.cost} | self.references

    @property
    def titled_costs(self) -> dict[str, Cost]:
        whole = {"(with the register)": self.register.whole_chip} if self.register else {}
        costs = self.baselines | {"hamvlsi": self.cost} | whole | self.references
        return {_TITLES.get(name, name): cost for name, cost in costs.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "pairs": len(self.placement.order),
            "wires": self.wires,
            "order": list(self.placement.order),
            "turned": list(self.placement.turned),
            "labels": self.labels and list(self.labels),
            **asdict(self.cost),
            "register": self.register and asdict(self.register),
            "objective": self.objective,
            "proved_optimal": self.proved_optimal,
            "baselines": {name: asdict(cost) for name, cost in self.baselines.items()},
            "references": {name: asdict(cost) for name, cost in self.references.items()},
            "picture": self.picture and self.picture.name,
            "notes": list(self.notes),
        }


@dataclass(frozen=True, repr=False)
class RoutingComparison(Result):
    """A routing comparison holds the routing costs of several networks, by name."""

    results: dict[str, Routed]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each network and placement, as `pandas.DataFrame` takes them."""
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

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def to_csv(self, path: Path | str | None = None) -> str:
        """The table as text. With `path`, also write it there."""
        rows, text = self.rows, io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        if path is not None:
            write_text(Path(path), text.getvalue())
        return text.getvalue()


def best_placement(
    pattern: Pattern, wiring: Wiring, chip: Chip, trims: Sequence[TrimEnds] = ()
) -> Routed:
    network = pattern.network
    baselines = classical_costs(wiring)
    placement, proved = find(wiring, chip, trims)
    unturned = find_unturned(wiring, chip).placement, Placement.of(placement.order)
    baselines["no_turns"] = min(
        (score(wiring, each) for each in unturned), key=lambda cost: cost.rank(chip.objective)
    )
    system, labels = network.system, pattern.labels
    references = {"crossbar": crossbar(wiring.pairs)}
    if system.paired:  # an additive network has no q-p pairs, so each of its neurons takes a slot
        references["additive"] = crossbar(system.size)
    if system.layers > 1:
        labels = tuple(system.labels[: system.pairs])
    return Routed(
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
        register=register_cost(wiring, trims, placement) if trims else None,
    )
