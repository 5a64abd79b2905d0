"""What De Wilde says of the additive network: its quadratic Lyapunov function and its form (4)."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.equilibria import Equilibria
from hamvlsi.dynamics.field import Field
from hamvlsi.models.system import Floats, System


def is_additive(system: System) -> bool:
    """Each rate is a leak, an input and a sum of weighted sigmoids."""
    leaks = system.weights.diagonal()
    only_leaks = (leaks < 0).all() and system.weights.count_nonzero() == system.size
    return bool(only_leaks) and all(terms.functions == ("tanh",) for terms in system.terms)


@dataclass(frozen=True, eq=False)
class QuadraticLyapunov:
    """v = the sum of alpha[i] (u[i] - rest[i])^2, where rest is the one equilibrium."""

    holds: bool | None  # v falls everywhere else. None: neither shown nor ruled out
    because: str
    alpha: Floats | None = None


def quadratic_lyapunov(field: Field, equilibria: Equilibria) -> QuadraticLyapunov:
    """Two sufficient conditions on T times the gains. docs/equilibria.md has them."""
    if len(equilibria) > 1:
        because = f"it would allow one equilibrium, and there are {len(equilibria):,}"
        return QuadraticLyapunov(False, because)
    if equilibria.growing.any():
        return QuadraticLyapunov(False, "the equilibrium is not stable")
    leaks, unit = field.leaks, np.eye(field.size)
    loops = field.jacobians(np.zeros(field.size)) / leaks[:, None] + unit
    root = np.sqrt(field.units)
    if (norm := np.linalg.norm(loops * root / root[:, None], 2)) < 1:
        because, alpha = (
            f"the loop gains have a norm of {norm:.3g}, below 1",
            1 / field.units / leaks,
        )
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
    """The time derivative of the network's equation. The inputs only set the first velocity."""

    system: System
    start_velocity: Floats | None

    equation = "mu_i u_i'' = -u_i' + sum_j T_ij f'(u_j) u_j'"

    def acceleration(self, states: Floats, velocities: Floats) -> Floats:
        return self.system.jacobian(np.asarray(states, float)) @ velocities
