"""This module applies De Wilde's tests of whether a network has an energy.

A Hamiltonian needs zero divergence. An additive network may have a quadratic Lyapunov function, and
always has the second-order form of his equation (4).
"""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.equilibria import Equilibria
from hamvlsi.dynamics.field import Field
from hamvlsi.models.system import Condition, Floats, System


def divergence_condition(system: System) -> Condition:
    """A Hamiltonian flow keeps volume, so the trace of its Jacobian is zero everywhere."""
    name = "zero divergence"
    if system.damping is not None:
        return Condition(name, False, "the damping does not keep volume")
    if system.general or (system.paired and system.drives):
        return Condition(name, True, "Hamilton's equations keep volume, whatever H is")
    nonlinear = any((terms.sources == terms.targets[:, None]).any() for terms in system.terms)
    if not nonlinear and not system.weights.diagonal().any():
        return Condition(name, True, "no state's rate depends on that state")
    for value in (0.0, 1.0):
        slopes = system.jacobian(np.full(system.size, value)).diagonal()
        if abs(slopes.sum()) > 1e-12 * np.abs(slopes).sum():
            because = f"it is {slopes.sum():.6g} where every state is {value:g}"
            return Condition(name, False, because)
    return Condition(name, not nonlinear, "the slopes of the rates along their own states cancel")


def is_additive(system: System) -> bool:
    """Whether each rate is a leak plus an input plus a sum of weighted sigmoids."""
    leaks = system.weights.diagonal()
    only_leaks = (leaks < 0).all() and system.weights.count_nonzero() == system.size
    return bool(only_leaks) and all(terms.functions == ("tanh",) for terms in system.terms)


@dataclass(frozen=True, eq=False)
class QuadraticLyapunov:
    """A quadratic Lyapunov function is v = sum of alpha[i] (u[i] - equilibrium[i])^2."""

    holds: bool | None  # whether v falls everywhere but at the equilibrium; None if undecided
    because: str
    alpha: Floats | None = None


def quadratic_lyapunov(field: Field, equilibria: Equilibria) -> QuadraticLyapunov:
    """Test two sufficient conditions on the loop gains, which docs/equilibria.md derives."""
    if len(equilibria) > 1:
        because = f"it would allow one equilibrium, and there are {len(equilibria):,}"
        return QuadraticLyapunov(False, because)
    if equilibria.growing.any():
        return QuadraticLyapunov(False, "the equilibrium is not stable")
    leaks, unit = field.leaks, np.eye(field.size)
    loops = field.jacobians(np.zeros(field.size)) / leaks[:, None] + unit
    root = np.sqrt(field.units)
    if (norm := np.linalg.norm(loops * root / root[:, None], 2)) < 1:
        because = f"the loop gains have a norm of {norm:.3g}, below 1"
        alpha = 1 / field.units / leaks
        return QuadraticLyapunov(True, because, alpha / alpha.max())
    worst = np.where(unit, loops.clip(0), np.abs(loops))
    if (radius := np.abs(np.linalg.eigvals(worst)).max()) < 1:
        right, left = (
            np.linalg.solve(unit - each, np.ones(field.size)) for each in (worst, worst.T)
        )
        because = f"the loop gains' sizes have a spectral radius of {radius:.3g}, below 1"
        alpha = left / right / leaks
        return QuadraticLyapunov(True, because, alpha / alpha.max())
    because = (
        f"the loop gains have a norm of {norm:.3g}, and their sizes a spectral radius of "
        f"{radius:.3g}. Either below 1 would prove it"
    )
    return QuadraticLyapunov(None, because)


@dataclass(frozen=True, eq=False)
class SecondOrder:
    """The second-order form is the time derivative of the network's equation.

    The inputs drop out of it, and only set the initial velocity.
    """

    system: System
    start_velocity: Floats | None

    equation = "mu_i u_i'' = -u_i' + sum_j T_ij f'(u_j) u_j'"

    def acceleration(self, states: Floats, velocities: Floats) -> Floats:
        return self.system.jacobian(np.asarray(states, float)) @ velocities
