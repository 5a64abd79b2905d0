"""The wires that a system needs, before anything is placed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.models.system import System
from hamvlsi.routing.placement import Ints

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Wiring:
    """Pair i has two terminals: i, above unless the pair is turned, and `pairs` + i.

    They are its q and p neurons or, in a model without pairs, a node's output and its input.
    """

    pairs: int
    ends: Ints  # a row for each wire: its two terminals, the lower first; the rows are sorted

    @classmethod
    def between(cls, pairs: int, first: ArrayLike, second: ArrayLike) -> Self:
        """One wire for each two terminals that are joined, however often and in whichever sense."""
        low, high = np.sort(np.array([first, second], dtype=np.int64), axis=0)
        codes = np.sort((low * 2 * pairs + high)[low != high])
        codes = codes[np.diff(codes, prepend=-1) > 0]  # np.unique hashes, which is far slower
        return cls(pairs, np.column_stack(np.divmod(codes, 2 * pairs)))

    @classmethod
    def of(cls, system: System) -> Self:
        targets, sources = system.weights.nonzero()
        unpaired = len(system.groups) == 1
        return cls.between(system.pairs, sources, targets + unpaired * system.pairs)

    def is_mirrored(self) -> bool:
        """Are the wires the same with every pair turned? Those of any Hamiltonian are."""
        mirror = self.between(self.pairs, *((self.ends.T + self.pairs) % (2 * self.pairs)))
        return np.array_equal(mirror.ends, self.ends)


def bipartite_graph(system: System) -> "nx.Graph":
    """A node for each neuron, named as its state, and an edge for each wire.

    Nodes carry `pair` and `bipartite` (0 for q, 1 for p). An edge carries `weights`, which maps
    each end to the weight of the synapse that drives it from the other end. In a model without
    pairs, the second side is the nodes' summing inputs, named as the states with " in" added.
    """
    import networkx as nx

    names = system.labels
    if len(system.groups) == 1:
        names += [f"{name} in" for name in names]
    graph = nx.Graph()
    for terminal, name in enumerate(names):
        side, pair = divmod(terminal, system.pairs)
        graph.add_node(name, pair=pair, bipartite=side)
    inputs = names[-system.size :]
    synapses = system.weights.tocoo()
    for target, source, weight in zip(synapses.row, synapses.col, synapses.data, strict=True):
        ends = inputs[target], names[source]
        if weight and ends[0] != ends[1]:
            graph.add_edge(*ends)
            graph.edges[ends].setdefault("weights", {})[ends[0]] = float(weight)
    return graph
