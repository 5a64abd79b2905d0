"""This module finds a damped linear system's poles, and its response to each drive."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.dynamics.form import balanced_units
from hamvlsi.dynamics.modes import modes
from hamvlsi.dynamics.spectrum import Complexes
from hamvlsi.errors import InputError
from hamvlsi.models.system import ROUND_OFF, Floats, System

# Round-off splits a double pole, as of critical damping or a free body, by about its square root.
SPLIT = 1e-6


@dataclass(frozen=True, eq=False)
class DampedModes:
    """Damped modes have two poles each: a conjugate pair, or two real ones. Slowest first."""

    poles: Complexes  # a row for each mode

    @property
    def natural_frequencies(self) -> Floats:
        return np.sqrt(np.abs(self.poles.prod(axis=1)))

    @property
    def frequencies(self) -> Floats:
        """The angular frequency at which each rings, which is zero from critical damping on."""
        return self.poles.imag.max(axis=1)

    @property
    def ratios(self) -> Floats:
        """Each one's fraction of critical damping. A free body has none, and gets NaN."""
        natural = self.natural_frequencies
        return -self.poles.real.mean(axis=1) / np.where(natural > 0, natural, np.nan) + 0.0

    @property
    def growth(self) -> Floats:
        """The rate of the pole that decays least."""
        return self.poles.real.max(axis=1)


def damped_modes(system: System) -> DampedModes:
    core = system.independent
    zero_modes = int(modes(core.unforced).zero.sum())
    poles, shapes = np.linalg.eig(_balanced(core))
    poles, sizes = poles.astype(complex), np.abs(poles)
    # Each zero mode has at most two poles at zero. Going by size keeps a conjugate pair together.
    next_size = np.r_[np.sort(sizes), np.inf][2 * zero_modes]
    poles[(sizes < next_size) & (sizes <= SPLIT * sizes.max())] = 0
    poles.imag *= np.abs(poles.imag) > SPLIT * sizes
    poles.real *= np.abs(poles.real) > 100 * ROUND_OFF * sizes.max()
    rows = [(each, each.conjugate()) for each in poles[poles.imag > 0]]
    # Two real poles belong to one mode if their displacements have the same shape.
    real = list(np.flatnonzero(poles.imag == 0))
    shapes = shapes[: core.pairs] / np.linalg.norm(shapes[: core.pairs], axis=0).clip(1e-300)
    while real:
        first = real.pop()
        partner = real.pop(int(np.abs(shapes[:, first].conj() @ shapes[:, real]).argmax()))
        rows.append(tuple(np.sort(poles[[first, partner]])[::-1]))
    found = DampedModes(np.array(rows) + 0.0)
    return DampedModes(found.poles[np.argsort(found.natural_frequencies, kind="stable")])


def require_no_growth(system: System) -> None:
    """Refuse a pole that grows, whether the start or a drive excites it or not."""
    growth = damped_modes(system).growth
    if growth.max() > 0:
        raise InputError(
            f"The motion runs away: mode {growth.argmax()} grows as exp({growth.max():.4g} t). No "
            "circuit can hold that. Check that the stiffness and the damping are positive."
        )


def require_no_coasting(system: System, start: Floats) -> None:
    """Refuse a start or constant inputs that leave a free body moving for ever."""
    if condensed := system.condensed:
        system, start = condensed.system, condensed.inward @ start
    if damped_modes(system).poles.all():
        return
    # The velocity dies away, or only swings, exactly when it is in the range of the square.
    weights, velocity = _balanced(system), system.rates(start) / balanced_units(system.unforced)
    square = weights @ weights
    left = velocity - square @ np.linalg.lstsq(square, velocity, ROUND_OFF)[0]
    if np.linalg.norm(left) > SPLIT * np.linalg.norm(velocity):
        raise InputError(
            "A free body keeps moving without bound, by its momentum or under a constant force."
        )


def frequency_response(system: System, frequencies: ArrayLike) -> Complexes:
    """The steady response to a signal exp(i frequency t): by frequency, state and drive.

    The frequencies are angular. The drives' scales are included. At an undamped pole it is NaN.
    """
    if not (system.linear and system.drives) or system.parametric:
        raise InputError(
            "A frequency response needs a linear network, with drives that add to its rates and "
            "do not multiply its states."
        )
    core, wanted = system.independent, np.atleast_1d(np.asarray(frequencies, float))
    units = balanced_units(core.unforced)[:, None]
    weights, inputs = _balanced(core), np.transpose([x.weights for x in core.drives]) / units
    found = np.full((len(wanted), *inputs.shape), np.nan, complex)
    for index, frequency in enumerate(wanted):
        with suppress(np.linalg.LinAlgError):
            found[index] = np.linalg.solve(1j * frequency * np.eye(core.size) - weights, inputs)
    found *= units
    return system.condensed.outward.toarray() @ found if system.condensed else found


def _balanced(system: System) -> Floats:
    units = balanced_units(system.unforced)
    return system.weights.toarray() * units / units[:, None]
