"""This module tells whether a formula's motion leaves for good, though no state blows up."""

import numpy as np
from scipy.linalg import null_space

from hamvlsi.dynamics.field import Field
from hamvlsi.models.system import Floats

MIN_DRIFT = 1e-6  # a fraction of a state's unit


def escape(field: Field, times: Floats, states: Floats, centre: Floats | None) -> str | None:
    """Why the run, with a row for each time, is not bounded. None if nothing shows that."""
    system, moved = field.system, (states - states[0]) / field.units
    factors = [each.sources.ravel() for each in system.terms]
    waves = [each.direction * field.units for each in system.ridges if each.function == "sin"]
    walls = [each.direction * field.units for each in system.ridges if each.function != "sin"]
    walls += [*system.weights.toarray() * field.units]
    walls += [*np.eye(system.size)[np.unique(np.concatenate([[], *factors])).astype(int)]]
    free = null_space([row / (np.abs(row).max() or 1) for row in walls], 1e-10)
    sliding = moved @ free @ free.T  # the motion in the directions that only sines resist
    if system.damping is not None:  # a well may catch it once it has slowed down
        sliding = sliding[times >= times[-1] * 2 / 3]
    if waves and np.ptp(sliding @ np.transpose(waves), axis=0).max() > 2 * np.pi:
        label = system.labels[np.ptp(sliding, axis=0).argmax()]
        return f"{label} goes over the top of a periodic potential, so no well holds it."
    # About a true well, a state that only moves one way may just belong to a slow mode.
    # Likewise it may follow a slow signal, or creep through its damping into a flat well.
    if centre is not None and (system.forced or not field.is_flat(centre)):
        return None
    early, late = moved[times <= times[-1] / 3], moved[times >= times[-1] * 2 / 3]
    gaps = np.maximum(late.min(axis=0) - early.max(axis=0), early.min(axis=0) - late.max(axis=0))
    if gaps.max() > MIN_DRIFT:
        return f"{system.labels[gaps.argmax()]} keeps moving one way, and nothing turns it back."
    return None
