"""This module refuses a linear motion that is not bounded, and says why."""

import numpy as np

from hamvlsi.dynamics.factors import NEGLIGIBLE
from hamvlsi.dynamics.form import ROUND_OFF, balanced_units
from hamvlsi.dynamics.modes import equilibrium, main_states, modes
from hamvlsi.dynamics.spectrum import spectrum
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System

_NEARLY_ZERO = 1e-2  # five-digit weights can move a zero mode to this fraction of the highest rate


def require_bounded(system: System, start: Floats | None = None) -> None:
    """Refuse a runaway mode, excited or not, and a zero mode that the inputs or the start move."""
    _require_no_runaway(system)
    if start is not None:
        require_no_drift(system, start)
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


def require_no_drift(system: System, start: Floats) -> None:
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
