"""This module builds Schrodinger's equation with a real Hamiltonian matrix."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.rigid_body import restored
from hamvlsi.models.symmetric import completed
from hamvlsi.models.values import Value


def schrodinger(
    H: Value, *, q: Value = None, p: Value = None, **options: Unpack[Options]
) -> Network:
    """i psi' = H psi, with H real and symmetric, from the start psi = q + i p."""
    matrices, notes, _ = completed(H=H)
    (H,), _, start = conform_with_start(matrices, {}, q=q, p=p)
    exact, _, rounding_notes = restored("H", H)
    no_input = np.zeros(exact.shape[0])
    system = quadratic_system(exact, -exact, no_input, no_input)
    system = replace(system, notes=notes + rounding_notes)
    return as_network("schrodinger", system, start, options, H=H)
