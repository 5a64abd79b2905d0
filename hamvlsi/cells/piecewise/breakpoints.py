"""This module fits straight segments to a curve."""

from typing import NamedTuple

import numpy as np

from hamvlsi.cells.piecewise.flow import TransferCurve
from hamvlsi.models.system import Floats

POINTS = 1_001
# The least-squares line on a segment misses by its width squared times its curvature, over this.
LINE_MISS = np.sqrt(720)
END_FRACTION = 0.4  # of a segment: a shorter one at an end is not worth its breakpoint


class Segments(NamedTuple):
    """Segments are the function constant + slope z + the sum of weights |z - breakpoints|."""

    constant: float
    slope: float
    breakpoints: Floats
    weights: Floats


def fit_segments(curve: TransferCurve, low: float, high: float, tolerance: float) -> Segments:
    """Segments from `low` to `high` volts that miss the curve by an RMS of about `tolerance`.

    Zero lies in the middle of one, so that no rectifier switches in a small motion about it.
    """
    volts = np.linspace(low, high, POINTS)
    # This density of breakpoints gives the least squared error.
    density = np.abs(np.gradient(curve.slope(volts), volts)) ** 0.4
    counts = np.cumsum(density) * (volts[1] - volts[0])
    counts *= np.sqrt(np.sqrt(density.mean()) / LINE_MISS / tolerance)
    counts -= np.interp(0, volts, counts)
    places = np.arange(np.floor(counts[0]), counts[-1]) + 0.5
    places = places[(places > counts[0] + END_FRACTION) & (places < counts[-1] - END_FRACTION)]
    breakpoints = np.interp(places, counts, volts)
    basis = np.c_[np.ones(POINTS), volts, np.abs(volts[:, None] - breakpoints)]
    constant, slope, *weights = np.linalg.lstsq(basis, curve.value(volts))[0]
    return Segments(constant, slope, breakpoints, np.array(weights))
