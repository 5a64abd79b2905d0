"""This module turns the noise spectra that ngspice gives into waveforms."""

import math
from collections.abc import Sequence

import numpy as np

from hamvlsi.models.system import Floats

POINTS_A_DECADE = 8
# From the drift of a chip that is used for some seconds, to beyond the bandwidth of any switch.
HERTZ = np.logspace(-1, 8, 9 * POINTS_A_DECADE + 1)
NOISE_SWEEP = f"dec {POINTS_A_DECADE} {HERTZ[0]:g} {HERTZ[-1] * 1.001:g}"
BENCH_HERTZ = 250e3  # the bandwidth of a bench that takes 500,000 samples a second
# Over a time t, flicker noise drifts by twice the power that it has above DRIFT_CYCLES / t.
DRIFT_CYCLES = math.exp(-np.euler_gamma) / (2 * math.pi)


def band_powers(densities: Floats, edges: Floats) -> Floats:
    """For each spectrum at `HERTZ`, the power in each band from one frequency to the next."""
    from scipy.integrate import cumulative_trapezoid  # it loads slowly

    below = cumulative_trapezoid(densities, HERTZ, initial=0)
    return np.diff([np.interp(edges, HERTZ, each) for each in below])


def tone_powers(densities: Floats, seconds: float, steps: int, slowest_hertz: float) -> Floats:
    """The powers of a constant, and of the tones that a run of so many steps resolves."""
    edges = np.clip((np.arange(steps + 1) + 0.5) / (2 * seconds), slowest_hertz, BENCH_HERTZ)
    return band_powers(densities, np.r_[slowest_hertz, edges])


def tones(powers: Floats, randoms: Sequence[np.random.Generator]) -> tuple[Floats, Floats]:
    """Sums of those tones that repeat after two runs: by generator, spectrum and step.

    It also gives a spare standard normal number for each, which the transform leaves out: the
    imaginary part of the constant.
    """
    count, steps = len(powers), powers.shape[1] - 1
    amplitudes = np.sqrt(powers / np.r_[1, np.full(steps, 4)])  # a tone adds to its conjugate
    normal = np.array([each.standard_normal((count, 2 * steps + 2)) for each in randoms])
    waves = np.fft.irfft(normal.view(complex) * amplitudes, norm="forward")[..., :steps]
    return waves, normal[..., 1]
