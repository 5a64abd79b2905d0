"""This module converts a network, a matrix, a graph or a file of one to a pattern to route."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models import Network, hamiltonian, load
from hamvlsi.models.matrices import BINARY, TABLES, file_and_part, sparse_reader
from hamvlsi.models.symmetric import completed
from hamvlsi.models.system import System
from hamvlsi.models.text import plain_suffix, require_file
from hamvlsi.models.values import as_array
from hamvlsi.routing.edge_list import edges_of, holds_matrix, is_wide, read_rows

_EDGE_LISTS = (".edges", ".edgelist", ".el")
_GRAPHML = (".graphml", ".xml")


@dataclass(frozen=True, eq=False)
class Pattern:
    """A pattern is a network of which only the connections matter, with its nodes' names."""

    network: Network
    labels: tuple[str, ...] | None = None  # each q-p pair's name, if it came from a node of a graph
    notes: tuple[str, ...] = ()  # says how the source was read
    weighted: bool = False  # its weights are a real network's, so its chip can be planned


def as_pattern(source: Any) -> Pattern:
    """Convert a source to a pattern. A bare matrix or graph is S, with T the identity."""
    if isinstance(source, Pattern):
        return source
    if isinstance(source, Network):
        return _from_network(source)
    if isinstance(source, System):
        return _from_network(Network("network", "hamiltonian", source))
    if isinstance(source, str | Path):
        return _from_file(Path(source))
    return _from_graph(source) if hasattr(source, "adjacency") else _from_matrix(source)


def _from_network(network: Network) -> Pattern:
    """Drop the condensed q-p pairs, which have no neurons. Labels keep the others' old indices."""
    system = network.system
    if not system.condensed:
        return Pattern(network, notes=system.notes, weighted=True)
    labels = tuple(map(str, system.condensed.kept))
    network = replace(network, system=system.independent, start=None)
    return Pattern(network, labels, system.notes, weighted=True)


def _from_file(source: Path) -> Pattern:
    path, _ = file_and_part(source)
    require_file(path)
    suffix = plain_suffix(path)
    if suffix == ".toml":
        return _from_network(load(path))
    if suffix in _GRAPHML:
        pattern = _from_graph(_read_graphml(path))
    elif suffix in BINARY or sparse_reader(path):
        pattern = _from_matrix(source)
    elif suffix in _EDGE_LISTS + TABLES:
        pattern = _from_table(path)
    else:
        known = ", ".join((".toml", ".mtx", *BINARY, *_GRAPHML, *_EDGE_LISTS, *TABLES))
        raise InputError(f"Cannot tell what {path} holds from its name. Expected {known}.")
    return replace(pattern, network=replace(pattern.network, name=path.stem, sources=(path,)))


def _from_table(path: Path) -> Pattern:
    either = plain_suffix(path) in TABLES
    rows = {} if either and is_wide(path) else read_rows(path)
    if either and (not rows or holds_matrix(path, rows)):
        pattern = _from_matrix(path)
        return replace(pattern, notes=(f"{path.name} was read as a matrix.", *pattern.notes))
    edges, notes = edges_of(path, rows)
    nodes = list(dict.fromkeys(node for edge in edges for node in edge[:2]))
    notes.append(f"{path.name} was read as {len(edges):,} edges among {len(nodes):,} nodes.")
    return _from_edges(nodes, (edge[:2] for edge in edges if edge[2]), notes)


def _read_graphml(path: Path) -> Any:
    import networkx as nx

    try:
        return nx.read_graphml(path)
    except (nx.NetworkXError, SyntaxError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not valid GraphML: {error}.") from None


def _from_graph(graph: Any) -> Pattern:
    if not len(graph):
        raise InputError("The graph has no nodes.")
    edges = (edge[:2] for edge in graph.edges(data="weight") if edge[2] != 0)
    notes = []
    if graph.is_directed():
        notes.append("S is symmetric, so each directed edge counts both ways.")
    return _from_edges(list(graph), edges, notes)


def _from_edges(nodes: list[Any], edges: Iterable[Sequence[Any]], notes: list[str]) -> Pattern:
    """Build a pattern. Nodes keep their order, unless all are whole numbers, which are sorted."""
    if all(re.fullmatch(r"[-+]?\d{1,30}", str(node)) for node in nodes):
        nodes = sorted(nodes, key=int)
    index = {node: pair for pair, node in enumerate(nodes)}
    ends = np.array([(index[a], index[b]) for a, b in edges], dtype=np.int64).reshape(-1, 2)
    half = csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(nodes),) * 2)
    return Pattern(_from_matrix(half + half.T).network, tuple(map(str, nodes)), tuple(notes))


def _from_matrix(source: Any) -> Pattern:
    matrices, notes, _ = completed(S=source)
    network = hamiltonian(S=(as_array("S", matrices["S"]) != 0) * 1.0, T=1)
    return Pattern(network, notes=notes + network.system.notes)
