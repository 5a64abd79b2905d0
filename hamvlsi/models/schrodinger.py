"""Schrodinger's equation with a real Hamiltonian matrix."""

from typing import Unpack

import numpy as np

from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.values import Value


def schrodinger(
    H: Value, *, q: Value = None, p: Value = None, **options: Unpack[Options]
) -> Network:
    """i psi' = H psi, with H real and symmetric, from the start psi = q + i p."""
    (H,), _, start = conform_with_start({"H": H}, {}, q=q, p=p)
    no_input = np.zeros(H.shape[0])
    return as_network("schrodinger", quadratic_system(H, -H, no_input, no_input), start, options)
