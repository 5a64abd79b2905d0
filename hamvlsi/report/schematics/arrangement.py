"""This module arranges a cell's devices in columns, with a level for each net between them.

A stage is the devices that share a current path. Stages, gates and bodies are joined by net names.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import networkx as nx

from hamvlsi.circuit.hints import GROUND, POWER, SUPPLIES

Ties = tuple[tuple[str, str], ...]


class Channel(NamedTuple):
    """A channel is a device's path between two nets, with the way that it would rather stand."""

    top: str
    bottom: str
    biased: bool  # it can carry a bias current, as a capacitor or a switch does not


class Spot(NamedTuple):
    """A spot is a channel's place in a stage. Level 0 is at the top."""

    number: int  # of the channel
    column: int
    levels: tuple[int, int]  # of the channel's `top` and its `bottom`


@lru_cache(256)  # a chip's many synapses have few shapes
def arranged(channels: tuple[Channel, ...], ties: Ties) -> list[list[Spot]]:
    """The stages that carry current from the supply to ground, and then those of the rest.

    Two nets that one of the `ties` joins are in one stage, where a device may lie between them.
    """
    currents = nx.DiGraph((x.top, x.bottom) for x in channels if x.biased and x.top != x.bottom)
    currents.add_nodes_from(SUPPLIES)
    fed, drained = nx.descendants(currents, POWER), nx.ancestors(currents, GROUND)
    live = fed & drained | {*SUPPLIES}
    biased, others, shorted = list[int](), list[int](), list[int]()
    for k, (top, bottom, carries) in enumerate(channels):
        group = biased if carries and {top, bottom} <= live else others
        (shorted if top == bottom else group).append(k)
    groups = _groups(channels, biased, ties, {*SUPPLIES}) + _groups(channels, others, ties, live)
    return [_spots(channels, each) for each in groups] + [[Spot(k, 0, (0, 1))] for k in shorted]


def _groups(
    channels: Sequence[Channel], numbers: list[int], ties: Ties, named: set[str]
) -> list[list[int]]:
    """The channels that hang together by other nets than the `named` ones."""
    graph = nx.Graph((k, net) for k in numbers for net in channels[k][:2] if net not in named)
    graph.add_nodes_from(numbers)
    graph.add_edges_from([tie for tie in ties if all(net in graph for net in tie)])
    return sorted(sorted(each.intersection(numbers)) for each in nx.connected_components(graph))


def _spots(channels: Sequence[Channel], numbers: list[int]) -> list[Spot]:
    graph, edges = nx.DiGraph(), dict[int, tuple[str, str]]()
    for k in numbers:
        top, bottom, _ = channels[k]
        graph.add_nodes_from((top, bottom))
        loops = nx.has_path(graph, bottom, top) and top != POWER and bottom != GROUND
        edges[k] = (bottom, top) if loops or top == GROUND or bottom == POWER else (top, bottom)
        graph.add_edge(*edges[k])
    levels = {net: k for k, nets in enumerate(nx.topological_generations(graph)) for net in nets}
    for net in graph:  # an input comes down to the first net that it feeds
        if net != POWER and not graph.in_degree(net):
            levels[net] = min(levels[other] for other in graph[net]) - 1
    return [
        Spot(k, column, (levels[channels[k].top], levels[channels[k].bottom]))
        for k, column in _columns(edges, levels)
    ]


def _columns(
    edges: dict[int, tuple[str, str]], levels: dict[str, int]
) -> Iterator[tuple[int, int]]:
    """Each path down stands in one column, to the right of all that is already at its height."""
    leaving: dict[str, list[int]] = defaultdict(list)
    for k, (top, _) in edges.items():
        leaving[top].append(k)
    # The last column in use at each level and halfway to the next, with any net that ends there.
    skyline: dict[int, tuple[int, str | None]] = defaultdict(lambda: (-1, None))
    seen: set[str] = set()
    pending = [(net, 0) for net in sorted(leaving, key=levels.__getitem__)[::-1]]
    while pending:
        net, column = pending[-1]
        if not leaving[net]:
            pending.pop()
            continue
        path, nets = list[int](), [net]
        while leaving[nets[-1]] and (not path or nets[-1] not in seen):
            seen.add(nets[-1])
            path.append(leaving[nets[-1]].pop(0))
            nets.append(edges[path[-1]][1])
        ends = {2 * levels[each]: each for each in nets}
        heights = range(min(ends), max(ends) + 1)
        for height in heights:
            last, its_net = skyline[height]
            column = max(column, last if its_net and its_net == ends.get(height) else last + 1)
        skyline.update((height, (column, ends.get(height))) for height in heights)
        pending += [(each, column) for each in nets[1:-1]]
        yield from ((k, column) for k in path)
