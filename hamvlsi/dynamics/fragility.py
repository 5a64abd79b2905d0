"""This module tests whether a run's outcome survives errors of the size that a chip has."""

import numpy as np

from hamvlsi.dynamics.fates import advance, settle
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.orbit import Orbit, orbit_of
from hamvlsi.dynamics.roots import growing_modes, newton, sizes
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats

TRIALS = 64
# This bounds the work: trials times (terms + an eighth of the Jacobian's entries).
MAX_ERRORS = 2_000_000
ELSEWHERE = 0.02  # outcomes that differ by this fraction of a state's size are different
SAMPLES = 60  # points from which a conservative run's mean is taken


def fragility(network: Network, error: float, orbit: Orbit | None = None) -> str | None:
    """Why errors of this relative size change the outcome, or None if no trial shows that they do.

    In each trial every weight is off by that fraction of itself, and every state of the start by
    that fraction of its group's largest value in the run, with random signs.
    """
    orbit = orbit or orbit_of(network)
    field, system = orbit.field, network.system
    if not has_outcome(orbit):
        return None
    if orbit.rest is not None and growing_modes(field, orbit.rest)[0]:
        return (
            "The start lies on the edge between basins: the ideal run ends on an unstable "
            "equilibrium, and the smallest error decides where a chip goes from there."
        )
    count = int(np.clip(MAX_ERRORS // (len(field.weights) + field.size**2 // 8), 4, TRIALS)) // 2
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (field.size + len(field.weights), count))
    shifts, errors = np.split(error * np.c_[signs, -signs], [field.size])
    states = orbit(orbit.steps)
    if system.exponentials:  # a logarithm has no natural zero
        states = states - states.mean(axis=0)
    reach = [part.max() for part in system.by_group(np.abs(states)).values()]
    starts = orbit.start[:, None] + shifts * np.repeat(reach, system.sizes)[:, None]
    if orbit.centre is None:
        changed, outcome = _ends_elsewhere(field, orbit.rest, starts, errors), "ends elsewhere"
    else:
        changed = _circles_elsewhere(orbit, starts, errors)
        outcome = "runs away or circles another equilibrium"
    if not changed.any():
        return None
    return (
        f"The start is near the edge of its basin: with errors of {100 * error:g}% in the start "
        f"and the weights, the motion {outcome} in {changed.sum()} of {len(changed)} trials."
    )


def has_outcome(orbit: Orbit) -> bool:
    """Whether errors could change where it goes. A driven or an escaping motion goes nowhere."""
    system = orbit.field.system
    return not system.drives and not (system.general and orbit.centre is None)


def _ends_elsewhere(
    field: Field, rest: Floats | None, starts: Floats, errors: Floats
) -> np.ndarray:
    ends, settled = settle(field, starts, errors, epochs=8 if rest is None else 30)
    if rest is None:
        return settled | np.isnan(ends[0])
    # The errors shift every equilibrium a little. So each run goes on without them, to reach the
    # ideal equilibrium of its basin.
    return _apart(field, settle(field, ends)[0], rest[:, None])


def _circles_elsewhere(orbit: Orbit, starts: Floats, errors: Floats) -> np.ndarray:
    """For each trial, whether its mean lies at another equilibrium than the exact run's."""
    states = np.c_[orbit.start, starts]
    errors, total = np.c_[np.zeros(len(errors)), errors], np.zeros_like(states)
    span = min(orbit.duration, 2 * SAMPLES / (orbit.fastest_rate or 1))
    for _ in range(SAMPLES):
        states = advance(orbit.field, states, span / SAMPLES, errors)
        total += states
    centres = newton(orbit.field, total / SAMPLES)[0]
    return _apart(orbit.field, centres[:, 1:], centres[:, :1])


def _apart(field: Field, points: Floats, reference: Floats) -> np.ndarray:
    return np.logical_not(
        np.all(np.abs(points - reference) <= ELSEWHERE * sizes(field, reference), 0)
    )
