"""This module builds Howse's Hebbian network, his (3) and (4), and its three extensions."""

from functools import partial
from typing import Unpack

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.edges import Edges, as_edges, at_nodes
from hamvlsi.models.learning import LearningWeights, learning_system
from hamvlsi.models.network import Network
from hamvlsi.models.nodes import NodeOutput, Nodes
from hamvlsi.models.quadratic import Options, as_network
from hamvlsi.models.starts import with_starts
from hamvlsi.models.values import Value, require_positive


@with_starts
def hebbian(
    edges: Value,
    A: Value = 1,
    epsilon: Value = 1,
    I: Value = 0,
    gamma: Value = 1,
    lambda_: Value = 1,
    gain: Value = 1,
    *,
    x: Value = None,
    c: Value = None,
    **options: Unpack[Options],
) -> Network:
    """x_i' = epsilon (-A x_i + I + sum of c_ij d_j) and c_ij' = -gamma c_ij + lambda d_i d_j.

    d is tanh(gain x). Where gamma, lambda or c has two values an edge, c_ij and c_ji are separate
    states, and their mean drives both nodes.
    """
    values = A, epsilon, I, gamma, lambda_, gain, x, c
    return _network("hebbian", as_edges(edges), values, options)


@with_starts
def anti_hebbian(
    edges: Value,
    A: Value = 1,
    epsilon: Value = 1,
    I: Value = 0,
    gamma: Value = 1,
    lambda_: Value = -1,
    gain: Value = 1,
    *,
    x: Value = None,
    c: Value = None,
    **options: Unpack[Options],
) -> Network:
    """`hebbian` with lambda negative, and x_i' = epsilon (-A x_i + I - sum of c_ij d_j)."""
    values = A, epsilon, I, gamma, lambda_, gain, x, c
    return _network("anti-hebbian", as_edges(edges), values, options, sign=-1)


@with_starts
def higher_order(
    edges: Value,
    A: Value = 1,
    epsilon: Value = 1,
    I: Value = 0,
    gamma: Value = 1,
    lambda_: Value = 1,
    gain: Value = 1,
    *,
    x: Value = None,
    c: Value = None,
    **options: Unpack[Options],
) -> Network:
    """`hebbian` with triples among its edges: c_ijk learns d_i d_j d_k, and gives c_ijk d_j d_k."""
    values = A, epsilon, I, gamma, lambda_, gain, x, c
    return _network("higher-order", as_edges(edges, 3), values, options)


@with_starts
def shunting(
    edges: Value,
    A: Value = 1,
    B: Value = 1,
    epsilon: Value = 1,
    I: Value = 0,
    gamma: Value = 1,
    lambda_: Value = 1,
    gain: Value = 1,
    *,
    x: Value = None,
    c: Value = None,
    **options: Unpack[Options],
) -> Network:
    """`hebbian` with x_i' = epsilon (-A x_i + (B - x_i) (I + sum of c_ij d_j)), and x below B."""
    values = A, epsilon, I, gamma, lambda_, gain, x, c
    return _network("shunting", as_edges(edges), values, options, ceiling=B)


def _network(
    model: str,
    edges: Edges,
    values: tuple[Value, ...],
    options: Options,
    sign: int = 1,
    ceiling: Value = None,
) -> Network:
    A, epsilon, I, gamma, lambda_, gain, x, c = values
    started = x is not None or c is not None
    I, x, A, epsilon, gain, B = at_nodes(
        edges, I=I, x=x, A=A, epsilon=epsilon, gain=gain, B=ceiling
    )
    require_positive(epsilon=epsilon, gain=gain)
    if ceiling is not None:
        require_positive(A=A, B=B)
        if (x >= B)[node := (x - B).argmax()]:
            raise InputError(
                f"x[{node}] is {x[node]:g}. A shunting node stays below B = {B[node]:g}."
            )
    nodes = Nodes(epsilon, A, I, NodeOutput(gain), None if ceiling is None else B)
    learnt = LearningWeights.of(
        edges.ends, len(nodes), sign, **{"gamma": gamma, "lambda": lambda_, "c": c}
    )
    system = learning_system(nodes, learnt, ("x", "c"))
    keys = {"edges": edges, "A": A, "epsilon": epsilon, "I": I, "gain": gain}
    keys |= {"gamma": learnt.decay, "lambda_": learnt.growth}
    if ceiling is not None:
        keys["B"] = B
    start = np.r_[x, learnt.start] if started else None
    ports = {"I": partial(nodes.input_port, system.size)}
    return as_network(model, system, start, options, ports, **keys)
