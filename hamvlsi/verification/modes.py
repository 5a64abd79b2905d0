"""This module checks each mode of the user's network against the same mode of the circuit."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics import Modes
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats
from hamvlsi.verification import metrics

MIN_SHAPE = 0.9  # two flipped synapses can keep every frequency and change the shapes


@dataclass(frozen=True)
class ModeCheck:
    """A mode check says how well the circuit reproduces one mode of the network."""

    index: int  # as `analyze` counts them
    frequency: float  # the ideal one
    frequency_error: float  # by the designed time scale
    q: float  # with damping, 1 / q is the error in 1 / Q, and the next is an error too
    growth: float  # of the amplitude, in the user's time unit
    shape: float  # the fraction of the ideal mode that lies in circuit modes of its frequency
    exercised: bool  # whether the transient run excites it
    faults: tuple[str, ...]


def check_modes(
    ideal: Modes,
    built: Floats,
    exercised: list[bool],
    first_index: int,
    limits: Limits,
    floors: Floats | float = 0,
) -> list[ModeCheck]:
    """`built` is the circuit's matrix, in the units of the `ideal` modes."""
    poles, shapes = metrics.poles_by_shape(ideal, built, limits.frequency_error, floors)
    errors = metrics.frequency_errors(poles, ideal.frequencies, floors)
    qualities = metrics.quality(poles, floors)
    figures, checks = np.c_[ideal.frequencies, errors, qualities, poles.real, shapes], []
    for k, (frequency, error, q, growth, shape) in enumerate(figures.tolist()):
        held = {
            "frequency": abs(error) <= limits.frequency_error,
            "growth" if growth > 0 else "loss": q >= limits.min_q,
            "shape": shape >= MIN_SHAPE,
        }
        faults = tuple(name for name, met in held.items() if not met)
        index = first_index + k
        checks.append(ModeCheck(index, frequency, error, q, growth, shape, exercised[k], faults))
    return checks
