"""This module tests De Wilde's necessary condition for a Hamiltonian: zero divergence."""

import numpy as np

from hamvlsi.models.system import Condition, System


def divergence_condition(system: System) -> Condition:
    """A Hamiltonian flow keeps volume, so the trace of its Jacobian is zero everywhere."""
    name = "zero divergence"
    nonlinear = any((terms.sources == terms.targets[:, None]).any() for terms in system.terms)
    if not nonlinear and not system.weights.diagonal().any():
        return Condition(name, True, "no state's rate depends on that state")
    for value in (0.0, 1.0):
        slopes = system.jacobian(np.full(system.size, value)).diagonal()
        if abs(slopes.sum()) > 1e-12 * np.abs(slopes).sum():
            because = f"it is {slopes.sum():.6g} where every state is {value:g}"
            return Condition(name, False, because)
    return Condition(name, not nonlinear, "the slopes of the rates along their own states cancel")
