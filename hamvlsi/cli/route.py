from collections.abc import Iterator
from dataclasses import astuple
from typing import TYPE_CHECKING

from hamvlsi.cli.common import Outcome, Request

if TYPE_CHECKING:
    from hamvlsi.results.routing import Routed

_MAX_LISTED = 64  # pairs; --json gives them all


def route(request: Request) -> Outcome:
    """The best placement, and its routing cost beside the classical orders'.

    NETWORK may also be an edge list, GraphML or a bare matrix file.
    """
    from hamvlsi.flow.route import route
    from hamvlsi.routing.pattern import as_pattern

    pattern = as_pattern(request.path)
    settings = request.chip(pattern.network.chip).model_dump()
    routed = route(pattern, request.folder(pattern.network), **settings)
    return Outcome(routed, _summary(routed))


def _summary(routed: "Routed") -> Iterator[str]:
    order, turned = routed.placement.order, routed.placement.turned
    yield from routed.notes
    yield f"{routed.name}: {len(order):,} {routed.unit}, {routed.wires:,} wires"
    yield from _aligned(
        ["", "crossings", "wire length", "tracks", "area"],
        *(
            [name, *(f"{figure:,}" for figure in astuple(cost))]
            for name, cost in routed.titled_costs.items()
        ),
    )
    yield "Wire length is in slots, and area is slots x tracks."
    if register := routed.register:
        yield (
            f"The register's wires: {register.trim_wires:,} for its trims, and "
            f"{register.scan_wires:,} for its scan chain."
        )
    if routed.proved_optimal:
        yield f"Proved optimal for {routed.objective.replace('_', ' ')}."
    if len(order) <= _MAX_LISTED:
        labels = routed.labels or range(len(order))
        slots = (f"{labels[i]}*" if turned[i] else str(labels[i]) for i in order)
        yield f"Order (* is turned): {' '.join(slots)}"
    yield f"Wrote {routed.picture}"


def _aligned(*rows: list[str]) -> Iterator[str]:
    """A table that never folds a long number to fit the terminal."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for title, *cells in rows:
        yield "  ".join([title.ljust(first), *map(str.rjust, cells, widths)])
