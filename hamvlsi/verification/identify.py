"""This module finds the linear model that best explains the waveforms of a run."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.models.system import Floats
from hamvlsi.verification.metrics import poles_by_rank, quality, symplectic_defect

EXCITED = 1e-3  # of the largest motion: smaller directions hold as much distortion as signal
STEP_RADIANS = 0.5  # of the fastest mode: a long step shows slow modes, and does not alias


@dataclass(frozen=True, eq=False)
class Identified:
    """An identified model is d(state)/dt = weights @ state + inputs, in the user's units.

    It holds only along the directions that the run excites.
    """

    weights: Floats
    inputs: Floats
    directions: int  # that the run excites; with fewer than the states, `weights` is a projection
    frequencies: Floats
    qualities: Floats
    symplectic_defect: float


def identify(times: Floats, states: Floats, full_scale: Floats, top_frequency: float) -> Identified:
    """Fit the map from each sample to a later one, and take its logarithm."""
    mean = states.mean(axis=0)
    outputs = (states - mean) / full_scale
    _, sizes, directions = np.linalg.svd(outputs, full_matrices=False)
    basis = directions[sizes > max(EXCITED * sizes[0], 1e-5 * np.sqrt(len(times)))].T
    stride = int(np.clip(STEP_RADIANS / top_frequency / times[1], 1, len(times) // 4))
    path = outputs @ basis
    before = np.c_[path[:-stride], np.ones(len(path) - stride)]
    fitted = np.linalg.lstsq(before, path[stride:])[0].T
    step, push = fitted[:, :-1], fitted[:, -1]
    factors, shapes = np.linalg.eig(step)
    poles = np.log(factors.astype(complex)) / times[stride]
    rates = (shapes * poles @ np.linalg.inv(shapes)).real
    fixed_point = np.linalg.lstsq(np.eye(len(step)) - step, push)[0]
    weights = full_scale[:, None] * (basis @ rates @ basis.T) / full_scale
    oscillating = poles_by_rank(poles)
    oscillating = oscillating[oscillating.imag > 0]
    defect = float(symplectic_defect(rates, full_scale, basis))
    inputs = -weights @ (mean + full_scale * (basis @ fixed_point))
    return Identified(weights, inputs, len(step), oscillating.imag, quality(oscillating), defect)
