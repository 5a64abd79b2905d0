"""This module finds the time step at which the trapezoidal rule follows a forced linear motion.

Damping forgets an error, and a drive may leave the fast modes idle, so the step may be far longer
than a free motion needs. It is found from the error that each step makes on the reference.
"""

from itertools import pairwise

import numpy as np

from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.models.system import Floats

MAX_ROUNDS, MAX_STEPS, MARGIN = 6, 1_000_000, 0.93


def longest_step(ideal: LinearReference, most: float, allowed: float, jumps: Floats) -> float:
    """A step of up to `most` that gives a trajectory error within `allowed`.

    The simulator must end a step at each of the times `jumps`.
    """
    step = most
    for _ in range(MAX_ROUNDS):
        if ideal.duration / step > MAX_STEPS:  # so long a run is refused in any case
            break
        if (error := step_error(ideal, step, jumps)) <= allowed:
            break
        step *= MARGIN * np.sqrt(allowed / error)
    return float(step)


def step_error(ideal: LinearReference, step: float, jumps: Floats) -> float:
    """The trajectory error of the rule, with straight lines between its points."""
    built, times = ideal.reduction.system, np.arange(0, ideal.duration, step)
    states = ideal.built_motion(times)
    rates = built.rates(states, times)
    misses = step / 2 * (rates[1:] + rates[:-1]) - np.diff(states, axis=0)
    misses[np.diff(np.searchsorted(jumps - 1e-6 * step, times)) > 0] = 0
    misses[np.diff(np.searchsorted(jumps + 1e-6 * step, times)) > 0] = 0
    half, same = step / 2 * built.weights.toarray(), np.eye(built.size)
    turn, errors = np.linalg.solve(same - half, same + half), misses
    for before, after in pairwise(errors):
        after += turn @ before
    errors = errors[:-1] + np.diff(states, 2, axis=0) / 12
    to_user = ideal.reduction.state_map
    fractions = errors @ to_user.matrix.T / ideal.sizes(to_user.apply(states))
    return max(np.sqrt(np.mean(x**2)) for x in ideal.system.by_group(fractions).values())
