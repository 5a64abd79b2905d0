"""This module predicts how much of a motion noise will take, before any cell is sized."""

import numpy as np

from hamvlsi.cells.linear.modal import WINDOW_RADIANS, ModalBasis
from hamvlsi.models.system import Floats

SAMPLES, MAX_RADIANS = 64, 8 * WINDOW_RADIANS
PEAK_SIGMAS = 2.5  # the largest state of a motion, over the largest RMS of any state


def noise_error(basis: ModalBasis, white: Floats, flicker: Floats) -> float:
    """The trajectory error of the driven motion, or else of an average one, in a range of 1.

    By neuron, `white` is the variance that a radian adds, and `flicker` is the variance of a steady
    error in the rate. The start displaces the coordinates alone, as most starts do.
    """
    radians = min(basis.driven.radians, MAX_RADIANS) if basis.driven else WINDOW_RADIANS
    samples = max(SAMPLES, int(radians))
    step = radians / samples
    turns = np.exp(basis.poles * step * (np.arange(samples)[:, None] + 0.5))
    flows = ((basis.right * turns[:, None]) @ basis.left).real
    noise = np.cumsum(flows**2 @ white, axis=0) * step
    noise += (np.cumsum(flows, axis=0) * step) ** 2 @ flicker
    motion = (flows[..., : len(white) // 2] ** 2).sum(axis=-1)
    motion /= PEAK_SIGMAS**2 * motion.max()
    noise, motion = (x.reshape(samples, 2, -1).mean(axis=(0, 2)) for x in (noise, motion))
    return float(np.sqrt(noise / (basis.driven.mean_squares if basis.driven else motion)).max())
