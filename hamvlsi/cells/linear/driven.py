"""This module gives what the drives' signals add to the modes of a batch of chips.

Over one step, a mode takes in the integral of exp(pole x the time that is left) x the signal. Its
power series has the signal's moments as coefficients, which every chip shares.
"""

import math

import numpy as np

from hamvlsi.cells.linear.modal import accumulated
from hamvlsi.models.signal import Signal
from hamvlsi.models.system import Floats

TERMS, POINTS = 14, 8  # of the series, which serves a step of up to 2 radians, and of Gauss's rule
MAX_RADIANS = 4  # only a broken chip has a pole that turns so far in a step


def moments(signal: Signal, times: Floats) -> Floats:
    """By step and power k: the mean of the signal x (the fraction of the step that is left)^k / k!.

    The steps are equal, start from zero, and end at `times`.
    """
    edges = np.union1d(signal.edges(float(times[-1])), times)
    steps = np.searchsorted(times, edges[1:])
    points, weights = np.polynomial.legendre.leggauss(POINTS)
    inside = edges[:-1, None] + np.diff(edges)[:, None] * (points + 1) / 2
    areas = signal(inside) * np.diff(edges)[:, None] * weights / 2 / times[0]
    left = (times[steps, None] - inside) / times[0]
    sums = (np.bincount(steps, (areas * left**k).sum(axis=1)) for k in range(TERMS))
    return np.transpose([each / math.factorial(k) for k, each in enumerate(sums)])


def driven_amplitudes(
    poles: np.ndarray, pushes: np.ndarray, step_seconds: Floats, signals: Floats
) -> np.ndarray:
    """By chip, mode and step. `pushes` are by chip, mode and drive, and `signals` are `moments`."""
    turns = poles * step_seconds[:, None]
    turns = turns / np.maximum(np.abs(turns) / MAX_RADIANS, 1)
    powers = turns[:, None] ** np.arange(TERMS)[:, None]
    kicks = sum(each @ (powers * pushes[:, None, :, k]) for k, each in enumerate(signals))
    return accumulated(turns, 1, kicks * step_seconds[:, None, None]).mT
