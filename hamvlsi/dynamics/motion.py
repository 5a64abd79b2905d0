"""This module gives a linear system's ideal motion in closed form."""

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.bounds import require_bounded, require_no_drift
from hamvlsi.dynamics.form import balanced_units, without_round_off
from hamvlsi.dynamics.modes import modes
from hamvlsi.dynamics.spectrum import spectrum
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats, System

WINDOW_PERIODS = 10


class Motion:
    """A motion is the solution from one initial state. Call it with times to get the states.

    Modes may grow or decay, but may not drift.
    """

    def __init__(self, system: System, start: Floats) -> None:
        found = spectrum(system)
        if found.defective.any():
            require_bounded(system)
        require_no_drift(system, start)
        amplitudes = found.left @ start + found.left @ system.inputs / found.rates
        self._start = start
        self._units = balanced_units(system)
        self._rates = found.rates
        self._terms = (found.right * found.copies * amplitudes).T

    @property
    def centre(self) -> Floats:
        """The equilibrium that the motion goes round."""
        centre = self._start - self._terms.real.sum(axis=0)
        return without_round_off(centre, np.abs(self._start / self._units).max() * self._units)

    @property
    def reach(self) -> Floats:
        """How far from the centre each state can ever be, if no mode grows."""
        return np.abs(self._terms).sum(axis=0)

    def __call__(self, times: ArrayLike) -> Floats:
        """The states, a row for each time."""
        change = np.expm1(np.multiply.outer(np.asarray(times, dtype=float), self._rates))
        return self._start + (change @ self._terms).real


def trajectory(system: System, start: Floats, times: ArrayLike) -> Floats:
    """The states, a row for each time. `Motion` does the same for many sets of times."""
    return Motion(system, start)(times)


def window(network: Network) -> float:
    """The time that a run covers: the network's duration, else ten periods of its fastest mode."""
    if network.duration is not None:
        return network.duration
    fastest = modes(network.system).frequencies[-1]
    if not fastest:
        raise InputError("No mode oscillates, so the run has no natural length. Give a duration.")
    return float(WINDOW_PERIODS * 2 * np.pi / fastest)
