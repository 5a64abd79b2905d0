"""This module lists the wires that a system needs, before anything is placed."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from hamvlsi.models.system import Floats, Ints, System

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Wiring:
    """A wiring is the list of wires between the terminals along the routing channel.

    Each q-p pair i has two terminals: i for its q neuron, which is above the channel unless the
    pair is turned, and `pairs` + i for its p neuron. In a model without q-p pairs, they are node
    i's output and its input.
    """

    pairs: int
    ends: Ints  # a row for each wire: its two terminals, the lower first; the rows are sorted
    turnable: bool = True  # a node that is not a q-p pair is always drawn the same way up

    @classmethod
    def between(cls, pairs: int, first: ArrayLike, second: ArrayLike) -> Self:
        """Make one wire for each two terminals that are joined, however often and whichever way."""
        low, high = np.sort(np.array([first, second], dtype=np.int64), axis=0)
        codes = np.sort((low * 2 * pairs + high)[low != high])
        codes = codes[np.diff(codes, prepend=-1) > 0]  # np.unique hashes, which is far slower
        return cls(pairs, np.column_stack(np.divmod(codes, 2 * pairs)))

    @classmethod
    def of(cls, system: System) -> Self:
        targets, sources, _ = _synapses(system)
        if not system.paired:
            targets = targets + system.pairs  # a node's input is its lower terminal
        wiring = cls.between(system.pairs, sources, targets)
        return replace(wiring, turnable=system.paired)

    def is_mirrored(self) -> bool:
        """Whether turning every q-p pair leaves the wires the same, as for any Hamiltonian."""
        mirror = self.between(self.pairs, *((self.ends.T + self.pairs) % (2 * self.pairs)))
        return np.array_equal(mirror.ends, self.ends)


def _synapses(system: System) -> tuple[Ints, Ints, Floats]:
    """The targets, sources and weights that need a wire: one for each factor of a term.

    A ridge joins each state that it reads to each that it feeds, and so does a drive's operator.
    A learning weight sits at its synapse, and a non-linear node's leak stays within its slot.
    """
    linear = system.weights.tocoo()
    parts = [(linear.row, linear.col, linear.data, "identity")]
    for terms in system.terms:
        columns = zip(terms.sources.T, terms.functions, strict=True)
        parts += [(terms.targets, sources, terms.weights, name) for sources, name in columns]
    for ridge in system.ridges:
        slopes = coo_array(np.outer(ridge.outputs, ridge.direction))
        parts.append((slopes.row, slopes.col, slopes.data, ridge.function))
    for operator in (x.operator.tocoo() for x in system.drives if x.operator is not None):
        parts.append((operator.row, operator.col, operator.data, "drive"))
    placed = system.size if system.paired else system.pairs
    wired = []
    for targets, sources, weights, function in parts:
        own = (targets == sources) & (function == "identity" and not system.linear)
        kept = (targets < placed) & (sources < placed) & (weights != 0) & ~own
        wired.append((targets[kept], sources[kept], weights[kept]))
    targets, sources, weights = map(np.concatenate, zip(*wired, strict=True))
    return targets, sources, weights


def bipartite_graph(system: System) -> "nx.Graph":
    """A node for each neuron, named as its state, and an edge for each wire.

    Nodes carry `pair` and `bipartite` (0 for q, 1 for p). An edge carries `weights`, which maps
    each end to the weight of the synapses that drive it from the other end, summed. In a model
    without pairs, the second side is the nodes' summing inputs, named with " in" added.
    """
    import networkx as nx

    names = inputs = system.labels
    if not system.paired:
        inputs = [f"{name} in" for name in names[: system.pairs]]
        names = names[: system.pairs] + inputs
    graph = nx.Graph()
    for terminal, name in enumerate(names):
        side, pair = divmod(terminal, system.pairs)
        graph.add_node(name, pair=pair, bipartite=side)
    for target, source, weight in zip(*_synapses(system), strict=True):
        ends = inputs[target], names[source]
        if ends[0] != ends[1]:
            graph.add_edge(*ends)
            weights = graph.edges[ends].setdefault("weights", {})
            weights[ends[0]] = weights.get(ends[0], 0) + float(weight)
    return graph
