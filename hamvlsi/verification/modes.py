"""Each mode of the user's network, beside the same mode of the circuit as built."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from hamvlsi.dynamics import Modes
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats
from hamvlsi.verification.identify import quality

MIN_SHAPE = 0.9  # two flipped synapses can keep every frequency and change the shapes


@dataclass(frozen=True)
class ModeCheck:
    index: int  # as `analyze` counts them
    frequency: float  # the ideal one
    frequency_error: float  # by the designed time scale
    q: float
    growth: float  # of the amplitude, in the user's time unit
    shape: float  # the share of the ideal mode that lies in circuit modes of its frequency
    exercised: bool  # by the transient
    faults: tuple[str, ...]


def check_modes(
    ideal: Modes, built: Floats, exercised: list[bool], first_index: int, limits: Limits
) -> list[ModeCheck]:
    """`built` is the circuit's matrix, in the units of the `ideal` modes."""
    right, left = np.c_[ideal.shapes, ideal.shapes.conj()], np.r_[ideal.left, ideal.left.conj()]
    poles, mixes = np.linalg.eig(left @ built @ right)
    poles = poles.astype(complex)
    shares = (mixes * np.linalg.pinv(mixes).T).real  # of each ideal mode, in each of the circuit's
    # By shape, not by rank: one mode that is lost must not shift the blame onto the others.
    # The distance only settles ties, as between the two halves of a mode that runs away.
    wanted = 1j * np.r_[ideal.frequencies, -ideal.frequencies][:, None]
    distance = np.abs(poles - wanted) / (np.abs(poles) + np.abs(wanted))
    cost = 2 - shares.clip(0, 1) + 0.01 * distance
    halves = poles[min_weight_full_bipartite_matching(csr_array(cost))[1]].reshape(2, -1)
    checks = []
    for k, frequency in enumerate(ideal.frequencies):
        pole = max(halves[:, k], key=lambda pole: pole.real)
        error, q = abs(pole.imag) / frequency - 1, float(quality(np.array(pole)))
        alike = np.abs(poles.imag - abs(pole.imag)) <= limits.frequency_error * frequency
        shape = float(shares[k, alike].sum())
        held = {
            "frequency": abs(error) <= limits.frequency_error,
            "growth" if pole.real > 0 else "loss": q >= limits.min_q,
            "shape": shape >= MIN_SHAPE,
        }
        faults = tuple(name for name, met in held.items() if not met)
        figures = float(frequency), float(error), q, float(pole.real), shape
        checks.append(ModeCheck(first_index + k, *figures, exercised[k], faults))
    return checks
