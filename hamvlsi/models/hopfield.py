"""The Hopfield network is the additive network of De Wilde's equation (1)."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.additive import MEMORY_GAIN, additive_system, as_patterns
from hamvlsi.models.drives import group_port
from hamvlsi.models.keys import require_known
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start
from hamvlsi.models.starts import with_starts
from hamvlsi.models.system import Floats
from hamvlsi.models.values import Value, require_positive


@with_starts
def hopfield(
    T: Value = None,
    I: Value = 0,
    mu: Value = 1,
    gain: Value = None,
    patterns: Value = None,
    rule: str = "projection",
    *,
    u: Value = None,
    **options: Unpack[Options],
) -> Network:
    """mu u' = -u + T tanh(gain u) + I, from the start u. T[i, j] leads to node i from node j.

    In place of T, give `patterns` to store, a row each. The gain is then 4 by default, else 1.
    """
    require_known([rule], ("projection", "hebb"), "rule")
    if (T is None) == (patterns is None):
        raise InputError("The hopfield model needs either 'T' or 'patterns', and not both.")
    stored = None if patterns is None else as_patterns("patterns", patterns)
    if gain is None:
        gain = 1 if stored is None else MEMORY_GAIN
    weights: dict[str, Value] = {"T": T}
    if stored is not None:
        weights = {"the patterns' T": _storing(stored, rule)}
    (T,), (I, mu, gain), start = conform_with_start(
        weights, {"I": I, "mu": mu, "gain": gain}, each="node", symmetric=False, u=u
    )
    require_positive(mu=mu)
    system = additive_system(T, I, mu, gain, groups=("u",))
    keys = {"T": T} if stored is None else {"patterns": stored, "rule": rule}
    ports = {"I": group_port(system, 0, 1 / mu, "node")}
    network = as_network("hopfield", system, start, options, ports, **keys, I=I, mu=mu, gain=gain)
    return replace(network, patterns=stored)


def _storing(patterns: Floats, rule: str) -> Floats:
    """The weights that store the patterns.

    The two rules agree on orthogonal patterns. Only the projection rule holds patterns that
    overlap.
    """
    inverse = np.linalg.pinv(patterns) if rule == "projection" else patterns.T / patterns.shape[1]
    # Rounding keeps equal weights equal, and spends no synapse on a weight that is only round-off.
    T = (inverse @ patterns).round(12)
    T = np.triu(T, 1)
    return T + T.T
