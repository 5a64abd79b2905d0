"""A signal is an input that varies in time. Each becomes an input pin of the chip."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.array_types import Floats

DEGREE = 7  # of the polynomial that stands for a signal between two of its edges
SIGNIFICANT_POWER = 0.99  # the share of a signal's power that lies below its top frequency
# Chebyshev's points lie inside a piece, so a jump at its edge does not reach them.
NODES = (1 - np.cos(np.pi * (np.arange(DEGREE + 1) + 0.5) / (DEGREE + 1))) / 2
_MIN_SAMPLES, _MAX_SAMPLES = 2**12, 2**21  # of a spectrum


@dataclass(frozen=True, eq=False)
class Signal(ABC):
    """A signal is a function of time, from t = 0. Call it with times to get its values."""

    name: str

    @abstractmethod
    def __call__(self, times: ArrayLike) -> Floats: ...

    @property
    @abstractmethod
    def end(self) -> float | None:
        """The last time of a record. A formula has none."""

    @abstractmethod
    def kinks(self, until: float) -> Floats:
        """The times between 0 and `until` at which it or its slope may jump, ascending."""

    @abstractmethod
    def edges(self, until: float) -> Floats:
        """Times from 0 to `until`, kinks included, between which it is one polynomial."""

    def polynomials(self, edges: Floats) -> Floats:
        """A column for each piece: the coefficients of 1, s, s^2 and so on, for s from 0 to 1."""
        values = self(edges[:-1] + np.outer(NODES, np.diff(edges)))
        return np.linalg.solve(np.vander(NODES, increasing=True), values).astype(float)

    def peak(self, until: float) -> float:
        """Its largest size from 0 to `until`."""
        return float(np.abs(self(subdivided(self.edges(until), 16))).max())

    def top_frequency(self, until: float) -> float:
        """The angular frequency below which 99% of the power of its variation lies."""
        from scipy.fft import dct

        wanted = np.clip(8 * len(self.edges(until)), _MIN_SAMPLES, _MAX_SAMPLES)
        count = 2 ** int(np.ceil(np.log2(wanted)))
        values = self((np.arange(count) + 0.5) * until / count)
        if not np.ptp(values):
            return 0.0
        power = np.cumsum(dct((values - values.mean()) / np.ptp(values)) ** 2)
        return float(np.searchsorted(power, SIGNIFICANT_POWER * power[-1]) * np.pi / until)


@dataclass(frozen=True, eq=False)
class Record(Signal):
    """A record is samples joined by straight lines. It is zero before them and after them."""

    times: Floats
    values: Floats

    def __call__(self, times: ArrayLike) -> Floats:
        return np.interp(np.asarray(times, float), self.times, self.values, left=0, right=0)

    @property
    def end(self) -> float:
        return float(self.times[-1])

    def kinks(self, until: float) -> Floats:
        return self.times[(self.times > 0) & (self.times < until)]

    def edges(self, until: float) -> Floats:
        return np.r_[0, self.kinks(until), until]


def subdivided(edges: Floats, parts: ArrayLike) -> Floats:
    """Cut each interval into equal parts: one number of them, or a number for each interval."""
    places = np.r_[0, np.cumsum(np.broadcast_to(parts, len(edges) - 1))]
    return np.interp(np.arange(places[-1] + 1), places, edges)
