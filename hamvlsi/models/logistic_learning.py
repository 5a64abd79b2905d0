"""This module builds the additive network with De Wilde's learning rule, his (1) and (3)."""

from functools import partial
from typing import Unpack

import numpy as np

from hamvlsi.models.edges import as_edges, at_nodes
from hamvlsi.models.keys import require_known
from hamvlsi.models.learning import LearningWeights, learning_system
from hamvlsi.models.network import Network
from hamvlsi.models.nodes import NodeOutput, Nodes
from hamvlsi.models.quadratic import Options, as_network
from hamvlsi.models.starts import with_starts
from hamvlsi.models.values import Value, as_vector, require_positive


@with_starts
def logistic_learning(
    edges: Value,
    I: Value = 0,
    mu: Value = 1,
    tau: Value = 1,
    gain: Value = 1,
    output: str = "logistic",
    *,
    u: Value = None,
    T: Value = None,
    **options: Unpack[Options],
) -> Network:
    """mu u_i' = -u_i + sum of T_ij f_j + I and tau T_ij' = -T_ij + S_i S_j.

    S is 1 / (1 + exp(-gain u)). The output f is S too, or else tanh(gain u), for which no Lyapunov
    function is known.
    """
    require_known([output], ("logistic", "tanh"), "output")
    graph, started = as_edges(edges), u is not None or T is not None
    ends = graph.ends
    I, u, mu, gain = at_nodes(graph, I=I, u=u, mu=mu, gain=gain)
    tau = as_vector("tau", tau, len(ends), "edge")
    T = as_vector("T", 0 if T is None else T, len(ends), "edge")
    require_positive(mu=mu, tau=tau, gain=gain)
    logistic = NodeOutput.logistic(gain)
    sent, learns_from = (logistic, None) if output == "logistic" else (NodeOutput(gain), logistic)
    nodes = Nodes(1 / mu, np.ones_like(mu), I, sent)
    system = learning_system(
        nodes, LearningWeights(ends, 1 / tau, 1 / tau, T, 1), ("u", "T"), learns_from
    )
    start = np.r_[u, T] if started else None
    keys = {"edges": graph, "I": I, "mu": mu, "tau": tau, "gain": gain, "output": output}
    ports = {"I": partial(nodes.input_port, system.size)}
    return as_network("logistic-learning", system, start, options, ports, **keys)
