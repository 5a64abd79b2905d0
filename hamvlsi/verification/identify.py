"""The linear model that best explains the waveforms, and how far a model is from Hamiltonian."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.form import symplectic_unit
from hamvlsi.models.system import Floats

EXCITED = 1e-3  # of the largest motion: smaller directions hold as much distortion as signal
STEP_RADIANS = 0.5  # of the fastest mode: a long step shows slow modes, and does not alias


@dataclass(frozen=True, eq=False)
class Identified:
    """d(state)/dt = weights @ state + inputs, in the user's units, along what the run excites."""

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
    rest = mean + full_scale * (basis @ np.linalg.lstsq(np.eye(len(step)) - step, push)[0])
    weights = full_scale[:, None] * (basis @ rates @ basis.T) / full_scale
    turning = poles[np.argsort(poles.imag)][len(poles) // 2 :]
    turning = turning[turning.imag > 0]
    defect = symplectic_defect(rates, full_scale, basis)
    return Identified(weights, -weights @ rest, len(step), turning.imag, quality(turning), defect)


def quality(poles: np.ndarray) -> Floats:
    """Q, with growth counting as loss does."""
    return np.abs(poles.imag) / np.maximum(2 * np.abs(poles.real), 1e-300)


def symplectic_defect(rates: Floats, full_scale: Floats, basis: Floats) -> float:
    """The share of `rates`, given along `basis` in shares of the full scale, that no H explains."""
    axes = full_scale[:, None] / full_scale.max() * basis
    form = axes.T @ (symplectic_unit(len(full_scale) // 2) @ axes) @ rates
    return float(np.linalg.norm(form - form.T) / (2 * np.linalg.norm(form) or 1))
