"""This module gives the energy balance of a Hamiltonian that is damped or driven.

H is that of the unforced system. It changes by the work that the drives do, less the heat lost.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hamvlsi.dynamics.form import hamiltonian_energy
from hamvlsi.models.canonical import flow_of
from hamvlsi.models.system import Floats, System

_POINTS = 6  # of Gauss's rule, in each step


class Balance(NamedTuple):
    """A balance has a value for each time, and energy - energy[0] = work - heat."""

    energy: Floats
    work: Floats  # done by the drives since t = 0
    heat: Floats  # lost in the damping since t = 0


def energy_of(system: System, states: Floats) -> Floats:
    """H at each state. The last axis runs over the states."""
    if system.energy:
        return system.energy.value(states)
    return hamiltonian_energy(system.unforced, states)


def powers(system: System, times: Floats, states: Floats) -> tuple[Floats, Floats]:
    """The rates of work and of heat in any run, a chip's included, with a row for each time."""
    rates, gradient = system.rates(states, times), -flow_of(system.unforced.rates(states))
    heat = np.zeros(len(times))
    if system.damping is not None:
        velocities = rates[:, : system.pairs]
        heat = np.sum(velocities @ system.damping * velocities, axis=1)
    work = np.sum(gradient * rates, axis=1) + heat
    return work if system.drives else np.zeros(len(times)), heat


def balance(
    system: System, motion: Callable[[Any], Floats], steps: Floats, times: Floats
) -> Balance:
    """The balance of an ideal motion, which is smooth between its `steps`."""
    edges = np.union1d(np.r_[0, steps[steps < times.max()]], times)
    gained = np.zeros((2, len(edges)))
    for point, weight in zip(*np.polynomial.legendre.leggauss(_POINTS), strict=True):
        inside = edges[:-1] + np.diff(edges) * (point + 1) / 2
        if system.forced and len(inside):
            gained[:, 1:] += weight / 2 * np.diff(edges) * powers(system, inside, motion(inside))
    work, heat = gained.cumsum(axis=1)[:, np.searchsorted(edges, times)]
    return Balance(energy_of(system, motion(times)), work, heat)
