"""This module gives a linear system's motion in closed form, or says why it is not bounded."""

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.form import NEGLIGIBLE, ROUND_OFF, balanced_units, without_round_off
from hamvlsi.dynamics.modes import equilibrium, main_states, modes
from hamvlsi.dynamics.spectrum import spectrum
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats, System

WINDOW_PERIODS = 10
# A run goes on for this many durations, because fitting a time scale needs times past the end.
BEYOND = 1.2
_NEARLY_ZERO = 1e-2  # five-digit weights can move a zero mode to this fraction of the highest rate


class Motion:
    """A motion is the solution from one initial state. Call it with times to get the states.

    Modes may grow or decay, but may not drift.
    """

    def __init__(self, system: System, start: Floats) -> None:
        found = spectrum(system)
        if found.defective.any():
            require_bounded(system)
        _require_no_drift(system, start)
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


def window(network: Network) -> float:
    """The time that a run covers: the network's own, else ten periods of its fastest mode."""
    if network.stated_window:
        return network.stated_window
    fastest = modes(network.system.unforced).frequencies[-1]
    if not fastest:
        raise InputError("No mode oscillates, so the run has no natural length. Give a duration.")
    return float(WINDOW_PERIODS * 2 * np.pi / fastest)


def require_bounded(system: System, start: Floats | None = None) -> None:
    """Refuse a runaway mode, excited or not, and a zero mode that the inputs or the start move."""
    _require_no_runaway(system)
    if start is not None:
        _require_no_drift(system, start)
    elif modes(system).zero.any():
        equilibrium(system)


def _require_no_runaway(system: System) -> None:
    found = modes(system)
    if not found.runaway.any():
        return
    mode = int(np.where(found.runaway, found.growth, -np.inf).argmax())
    frequency, growth = found.frequencies[mode], found.growth[mode]
    (states,) = main_states(system, found.shapes[:, [mode]])
    if found.resonant[mode]:
        how = f"resonates with another at frequency {frequency:.4g} and grows as a power of time"
    else:
        how = f"grows as exp({growth:.4g} t)"
        how += f" while it oscillates at frequency {frequency:.4g}" if frequency else ""
    count = found.runaway.sum()
    message = (
        f"The motion runs away: mode {mode} (mainly {', '.join(states)}) {how}"
        f"{f', one of {count} such modes' if count > 1 else ''}. No circuit can hold that. Check "
        "the signs of the weights at those states: the motion is bounded when S (the stiffness) "
        "is positive definite and T is negative definite, as T = -1 is."
    )
    if not frequency and growth < _NEARLY_ZERO * np.hypot(found.frequencies, found.growth).max():
        message += " If this slow mode is meant to be a zero mode, give the weights more digits."
    raise InputError(message)


def _require_no_drift(system: System, start: Floats) -> None:
    found = spectrum(system)
    if found.copies.sum() == system.independent.size:
        return
    equilibrium(system)  # names the inputs, where they are the cause
    units = balanced_units(system)
    velocity = system.weights @ start + system.inputs
    drift = velocity - (found.right @ (found.copies * (found.left @ velocity))).real
    terms = abs(system.weights) @ np.abs(start) + np.abs(system.inputs)
    allowed = NEGLIGIBLE * np.abs(velocity) + 10 * ROUND_OFF * terms
    if np.linalg.norm(drift / units) > np.linalg.norm(allowed / units):
        (states,) = main_states(system, drift[:, None])
        fastest = np.abs(drift / units).argmax()
        raise InputError(
            f"A zero mode (mainly {', '.join(states)}) drifts without bound from this start: "
            f"{system.labels[fastest]} gains {drift[fastest]:.4g} per unit of time. Give that "
            "mode no velocity (for free masses, no total momentum), or tie it down with a spring."
        )
