"""De Wilde's network, his equations (9) and (10)."""

from typing import Unpack

from hamvlsi.errors import InputError
from hamvlsi.models.keys import require_known
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.values import Value


def hamiltonian(
    S: Value,
    T: Value,
    I: Value = 0,
    J: Value = 0,
    self_terms: str = "none",
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """q' = -T p + I and p' = -S q + J, with S and T symmetric, from the start q, p."""
    require_known([self_terms], ("none", "restoring", "opposing"), "value of self_terms")
    if self_terms != "none":
        raise InputError(
            f"self_terms = '{self_terms}' makes the network non-linear, which this release "
            "cannot build. Only 'none' is supported."
        )
    (S, T), (I, J), start = conform_with_start({"S": S, "T": T}, {"I": I, "J": J}, q=q, p=p)
    return as_network("hamiltonian", quadratic_system(S, T, I, J), start, options)
