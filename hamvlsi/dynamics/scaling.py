"""Fitting a linear motion into the sigmoid's range, which the flow's linearity allows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System

DRIVE = 0.55  # the share of its sigmoid's range that the largest state reaches
MAX_DRIVE = 0.8  # beyond this the sigmoid is too flat for a neuron to follow
FAR_EQUILIBRIUM = 4.0  # in swings of the motion: further out, it would take most of the range
BALANCING_SWEEPS = 200


@dataclass(frozen=True, eq=False)
class Scaling:
    """state = centre + full_scale * tanh(potential), in the user's units."""

    full_scale: Floats
    centre: Floats

    def to_sigmoid(self, states: Floats) -> Floats:
        return (states - self.centre) / self.full_scale

    def apply(self, system: System) -> System:
        """The same flow, of the sigmoids' outputs."""
        weights = diags_array(1 / self.full_scale) @ system.weights @ diags_array(self.full_scale)
        # The centre is the origin, or the equilibrium, where the inputs cancel.
        inputs = np.zeros(system.size) if self.centre.any() else system.inputs / self.full_scale
        return System(csr_array(weights), inputs, system.groups, system.potentials)


def scale(
    system: System, motion: Floats, rest: Floats, ranges: Mapping[str, float] | None = None
) -> Scaling:
    """Fit `motion` (times by states), whose equilibrium is `rest`, or the stated `ranges`.

    The states' proportions come from the weights alone, so the weights as built do not depend on
    the start. Only the one common factor does.
    """
    proportions = _balance(system.weights)
    origin = np.zeros(system.size)
    if ranges:
        scaling = Scaling(proportions * _stated_peak(system, proportions, ranges) / DRIVE, origin)
        _require_within(system, scaling, motion)
        return scaling
    peak, swing = (np.abs((motion - about) / proportions).max() for about in (origin, rest))
    if 1e-9 * peak < swing < peak / FAR_EQUILIBRIUM:
        return Scaling(proportions * swing / DRIVE, rest)
    return Scaling(proportions * (peak or 1.0) / DRIVE, origin)


def _balance(weights: csr_array) -> Floats:
    """Scales that make the weights into each state as large as those out of it.

    That gives the least sum of squared weights (Osborne's balancing). They are powers of two, so
    that weights which are equal, or double, in the user's network mostly stay so.
    """
    entries = weights.tocoo()
    size = weights.shape[0]
    log_weights, log_scales = np.log2(np.abs(entries.data)), np.zeros(size)
    for _ in range(BALANCING_SWEEPS):
        log_squares = 2 * (log_weights + log_scales[entries.col] - log_scales[entries.row])
        squares = np.exp2(log_squares - log_squares.max())
        into, out_of = (np.bincount(end, squares, size) + 1e-300 for end in entries.coords)
        log_scales += np.log2(into / out_of) / 8  # half of Osborne's step, as all move at once
    return np.exp2(np.round(log_scales - np.median(log_scales[: size // 2]) + 1e-6))


def _stated_peak(system: System, proportions: Floats, ranges: Mapping[str, float]) -> float:
    groups = system.by_group(proportions)
    if unknown := set(ranges) - set(groups):
        raise InputError(f"[chip] range names {min(unknown)!r}; the states are {', '.join(groups)}")
    return max(largest / groups[name].min() for name, largest in ranges.items())


def _require_within(system: System, scaling: Scaling, motion: Floats) -> None:
    reach = np.abs(scaling.to_sigmoid(motion)).max(axis=0)
    if reach.max() > MAX_DRIVE:
        worst = int(reach.argmax())
        full_scale = scaling.full_scale[worst]
        raise InputError(
            f"{system.labels[worst]} reaches {reach[worst] * full_scale:.4g}, and a chip with this "
            f"[chip] range holds {MAX_DRIVE * full_scale:.4g}: widen the range or start smaller"
        )
