"""The ideal motion of a non-linear network, by integration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats

BEYOND = 1.2  # in durations: a fitted time scale asks for times past the end


@dataclass(frozen=True, eq=False)
class Orbit:
    start: Floats
    duration: float
    fastest_rate: float
    solution: Callable[[Floats], Floats]

    def __call__(self, times: ArrayLike) -> Floats:
        """The states, a row for each time."""
        return self.solution(np.asarray(times, dtype=float)).T


def orbit_of(network: Network) -> Orbit:
    system, start, duration = network.system, network.require_start(), network.duration
    if duration is None:
        raise InputError("A non-linear network needs a duration.")
    run = solve_ivp(
        lambda _, state: system.rates(state),
        (0, BEYOND * duration),
        start,
        "DOP853",
        dense_output=True,
        rtol=1e-11,
        atol=1e-13,
    )
    fastest = max(np.abs(np.linalg.eigvals(system.jacobian(each))).max() for each in run.y.T)
    return Orbit(start, duration, fastest, run.sol)
