"""Kosko's bidirectional associative memory is an additive network of two layers."""

from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np
from scipy.sparse import block_array, csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.additive import MEMORY_GAIN, additive_system, as_patterns
from hamvlsi.models.drives import group_port
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network
from hamvlsi.models.starts import with_starts
from hamvlsi.models.system import Floats
from hamvlsi.models.values import Value, as_array, as_vector, require_positive


@with_starts
def bam(
    M: Value = None,
    I: Value = 0,
    J: Value = 0,
    mu_x: Value = 1,
    mu_y: Value = 1,
    gain: Value = None,
    x_patterns: Value = None,
    y_patterns: Value = None,
    *,
    x: Value = None,
    y: Value = None,
    **options: Unpack[Options],
) -> Network:
    """mu_x x' = -x + M tanh(gain y) + I and mu_y y' = -y + M' tanh(gain x) + J.

    In place of M, give patterns to associate: row k of `x_patterns` with row k of `y_patterns`.
    The gain is then 4 by default, else 1.
    """
    if not (M is None) == (x_patterns is not None) == (y_patterns is not None):
        raise InputError("The bam model needs either 'M', or both 'x_patterns' and 'y_patterns'.")
    stored = None
    if M is None:
        left, right = as_patterns("x_patterns", x_patterns), as_patterns("y_patterns", y_patterns)
        if len(left) != len(right):
            raise InputError(
                f"x_patterns has {len(left)} rows, but y_patterns has {len(right)}. "
                "Give each association one row in both."
            )
        M, stored = left.T @ right / np.sqrt(left.shape[1] * right.shape[1]), np.c_[left, right]
    if gain is None:
        gain = 1 if stored is None else MEMORY_GAIN
    weights = as_array("M", M, square=False)
    if weights.ndim < 2:  # one layer has a single node, and only the other keys can say which
        lone_y = any(np.size(cast(Any, each)) > 1 for each in (x, I, mu_x))
        weights = csr_array(weights.reshape((-1, 1) if lone_y else (1, -1)))

    def both_layers(**values: Value) -> Floats:
        sized = zip(values.items(), weights.shape, ("row of M", "column of M"), strict=True)
        return np.concatenate(
            [as_vector(key, 0 if v is None else v, size, each) for (key, v), size, each in sized]
        )

    mu, x_nodes = both_layers(mu_x=mu_x, mu_y=mu_y), weights.shape[0]
    time_constants = {"mu_x": mu[:x_nodes], "mu_y": mu[x_nodes:]}
    require_positive(**time_constants)
    inputs = both_layers(I=I, J=J)
    gain = as_vector("gain", gain, len(mu), "node of both layers")
    system = additive_system(
        block_array([[None, weights], [weights.T, None]], format="csr"),
        inputs,
        mu,
        gain,
        groups=("x", "y"),
        counts=weights.shape,
        layers=2,
    )
    start = None if x is None and y is None else both_layers(x=x, y=y)
    keys = {"M": weights} if stored is None else {"x_patterns": left, "y_patterns": right}
    keys |= {"I": inputs[:x_nodes], "J": inputs[x_nodes:], **time_constants, "gain": gain}
    ports = {
        "I": group_port(system, 0, 1 / mu[:x_nodes], "row of M"),
        "J": group_port(system, 1, 1 / mu[x_nodes:], "column of M"),
    }
    return replace(as_network("bam", system, start, options, ports, **keys), patterns=stored)
