"""This module reads a learning network's edges, and the values at its nodes and edges."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse, triu

from hamvlsi.errors import InputError
from hamvlsi.models.matrices import read_stored
from hamvlsi.models.system import MAX_PAIRS, Floats, Ints
from hamvlsi.models.values import Value, as_array, as_rows, as_vector

NO_NODE = -1  # pads a two-node edge in a table that also has three-node edges


class Edges(NamedTuple):
    """The edges of a learning network say which nodes each learning weight joins."""

    ends: Ints  # a row of node indices for each edge, in the user's order
    nodes: int  # the minimum number of nodes: a graph may have some that no edge names

    def listed(self) -> list[list[int]]:
        """Each edge's nodes, as the network file writes them."""
        return [[node for node in edge if node != NO_NODE] for edge in self.ends.tolist()]


def as_edges(value: Any, max_nodes: int = 2) -> Edges:
    """Read rows of node indices, or the edges of a graph or sparse matrix in ascending order."""
    count = 0
    if isinstance(value, str | Path):
        path, stored = value, read_stored(value, square=False)
        value = stored.matrix if stored.sparse else as_rows("edges", stored, MAX_PAIRS)
        if not stored.sparse and stored.matrix.shape[1] == 1:
            raise InputError(
                f"{path} has one full column of numbers. Give each edge's nodes a row."
            )
    if hasattr(value, "adjacency") or issparse(value):
        adjacency = as_array("edges", value) != 0
        if adjacency.shape != (count := adjacency.shape[0], count):
            raise InputError("edges must list pairs of nodes, or be a square matrix of them.")
        value = sorted(np.transpose(triu(adjacency + adjacency.T).nonzero()).tolist())
    if not isinstance(value, list | tuple):
        value = as_rows("edges", value, MAX_PAIRS).tolist()
    if not len(value):
        raise InputError("edges is empty. Give pairs of nodes, such as [[0, 1], [1, 2]].")
    ends, seen = np.full((len(value), max_nodes), NO_NODE), {}  # type: ignore[var-annotated]
    for index, edge in enumerate(value):
        nodes = list(edge) if isinstance(edge, list | tuple | np.ndarray) else []
        if not 2 <= len(nodes) <= max_nodes or not all(map(_is_index, nodes)):
            expected = "two or three nodes" if max_nodes > 2 else "a pair of nodes"
            hint = ' Triples need model = "higher-order".' if max_nodes < len(nodes) == 3 else ""
            raise InputError(
                f"edges[{index}] is {edge!r}. Expected {expected}, counted from 0 and below "
                f"{MAX_PAIRS:,}, such as [0, 1].{hint}"
            )
        if len(set(nodes)) < len(nodes) > 2:
            raise InputError(f"edges[{index}] is {edge!r}. A triple needs three different nodes.")
        if (first := seen.setdefault(frozenset(nodes), index)) != index:
            raise InputError(
                f"edges[{first}] and edges[{index}] join the same nodes. Give each edge once: "
                "it acts on all of its ends."
            )
        ends[index, : len(nodes)] = nodes
    return Edges(ends[:, (ends != NO_NODE).any(axis=0)], max(count, ends.max() + 1))


def _is_index(node: Any) -> bool:
    number = isinstance(node, int | float | np.number) and not isinstance(node, bool)
    return number and 0 <= node < MAX_PAIRS and node == int(node)


def at_nodes(edges: Edges, **values: Value) -> list[Floats]:
    """Expand each value to one entry a node.

    The first list sets the number of nodes. If all values are single numbers, the edges set it.
    """
    arrays = {key: as_array(key, 0 if value is None else value) for key, value in values.items()}
    lists = ((key, max(array.shape)) for key, array in arrays.items() if array.ndim)
    first, count = next(lists, ("edges", edges.nodes))
    if edges.nodes > count:
        raise InputError(
            f"edges has node {edges.nodes - 1}, but {first} has values for nodes 0 to {count - 1}. "
            "Nodes count from 0."
        )
    return [as_vector(key, array, count, f"node, as in {first}") for key, array in arrays.items()]


def at_edges(name: str, value: Value, ends: Ints, nodes: int) -> Floats:
    """Expand a value to one row an edge: one entry, or two for c_ij and c_ji of the edge [i, j]."""
    array = as_array(name, 0 if value is None else value, square=False)
    if array.ndim == 2 and array.shape in ((len(ends), 2), (1, 2)):
        return np.broadcast_to(array.toarray(), (len(ends), 2))
    if array.shape == (nodes, nodes) and ends.shape[1] == 2:
        return np.column_stack([array[i, j] for i, j in (ends.T, ends.T[::-1])])
    if array.shape == (2 * len(ends),):
        return array.reshape(-1, 2)
    each = "edge; for two directions, give two values an edge, or two for all as [[2, 4]]"
    return as_vector(name, array, len(ends), each)[:, None]
