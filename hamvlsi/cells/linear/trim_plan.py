"""This module chooses where a chip needs trims, and how far and how finely each must reach.

It models what can go wrong as independent disturbances, and adds the trim that removes most of
them until little is left. Time is in radians of the fastest mode.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear.modal import ZERO_MODE_LOSS, ModalBasis
from hamvlsi.models.system import Floats

CLOSE_SIGMAS = 12  # modes that are further apart mix by a tenth or so, and twice that once trimmed
STEADY_SIGMAS = 3
MIN_GAP = 2e-3  # a bench's noise couples even the modes of separate parts by about 1e-5
RANGE_SIGMAS = 3.5
MAX_WEIGHT_SIGMA = 0.012  # of one trim, so that its range is about 4% of a unit weight
MAX_MIXING = 0.1  # of two modes, by one trim: more would change what every other trim does
FAR = 0.5  # a trim that needs a new wire is chosen as if it were so much weaker
MAX_OFFSET_SIGMA_VOLTS = 0.012
EQUILIBRIUM_SIGMA_VOLTS = 0.05  # the amplifiers have room for three times this beyond the range
MAX_TRIMS_A_RESIDUAL = 3


@dataclass(frozen=True, eq=False)
class Disturbances:
    """Disturbances are the standard deviations of a chip's errors, over mismatch and corners."""

    weights: Floats  # by target and source, like the next
    weight_lags: Floats  # each weight times its lag
    gains: Floats  # by neuron, like the next two
    losses: Floats
    lags: Floats
    # These move the whole chip together: the weights of the states, and of two derivatives.
    common: tuple[tuple[Floats, int], ...]

    def independent(self) -> list[tuple[Floats, int]]:
        """Matrices whose entries each vary alone, with the derivative that they weigh."""
        return [
            (np.hypot(self.weights, np.diag(self.losses)), 0),
            (np.hypot(self.weight_lags, np.diag(self.gains)), 1),
            (np.diag(self.lags), 2),
        ]


class Need(NamedTuple):
    """A need is a trim that the chip should have. An offset's has no source, and is in volts."""

    target: int
    source: int | None
    reach: float  # either way
    step: float
    output_share: float = 1  # of the usual conductance from its bridge to the summing lines


def with_close_modes(basis: ModalBasis, disturbances: Disturbances) -> ModalBasis:
    variance = np.zeros_like(basis.weights)
    for sigmas, power in disturbances.independent():
        variance += abs(basis.left) ** 2 @ sigmas**2 @ abs(basis.right * basis.poles**power) ** 2
    for matrix, power in disturbances.common:
        variance += abs(basis.left @ matrix @ basis.right * basis.poles**power) ** 2
    near = np.maximum(CLOSE_SIGMAS * np.sqrt(variance), MIN_GAP)
    gaps = abs(basis.poles - basis.poles[:, None])
    close = gaps <= near
    close |= close.T
    # A slow mode's coupling to its own conjugate only stretches its orbit, which a map undoes.
    # That holds as long as the mode still oscillates before it is trimmed.
    conjugates = basis.conjugates
    least = np.maximum(STEADY_SIGMAS * (variance * conjugates).sum(axis=1) ** 0.5, MIN_GAP)
    steady = 2 * abs(basis.poles.imag) > least
    close &= ~(conjugates & steady & (close.sum(axis=1) == 2))
    # Jacobi's method takes the diagonal for the poles, so it parts only modes that are further
    # apart than their ideal couplings are large.
    radii = abs(basis.ideal_couplings).sum(axis=1)
    close |= (basis.ideal_couplings != 0) | (gaps < radii + radii[:, None])
    return replace(basis, close=close | close.T)


def weight_trims(basis: ModalBasis, disturbances: Disturbances, goal: float) -> list[Need]:
    """Trims that leave each mode's pole within about `goal` of its place.

    Most trims run beside a synapse, or from its source to the other neuron of its target's pair,
    or within a pair. Those need no wire that the routing channel lacks. Where they cannot undo a
    lag, a trim may skip a neuron.
    """
    rows, columns = basis.entries
    directions = []
    for sigmas, power in disturbances.independent():
        targets, sources = np.nonzero(sigmas)
        directions.append(
            sigmas[targets, sources, None] * basis.of_weights(targets, sources, power)
        )
    for matrix, power in disturbances.common:
        coupling = basis.left @ matrix @ basis.right * basis.poles**power
        directions.append(basis.residuals(coupling[rows, columns])[None])
    wired, size = disturbances.weights > 0, len(basis.poles)
    near = wired | np.eye(size, dtype=bool)
    near |= np.roll(near, size // 2, axis=0)
    targets, sources = np.nonzero(near | wired @ wired)
    max_sigmas = MAX_WEIGHT_SIGMA / np.hypot(1, MAX_WEIGHT_SIGMA * basis.mixing / MAX_MIXING)
    max_sigmas = (max_sigmas * np.where(near, 1, FAR))[targets, sources]
    effects = basis.of_weights(targets, sources)
    # A loss shows in the energy at twice its rate, so a trim between like states has finer steps.
    steps = goal * np.where(wired[targets, sources], 2, 1) / np.abs(effects).max(axis=1).clip(1e-9)
    return [
        Need(int(targets[k]), int(sources[k]), reach, steps[k])
        for k, reach in choose_trims(effects, np.vstack(directions), goal, max_sigmas)
    ]


def offset_trims(basis: ModalBasis, sigmas_volts: Floats) -> list[Need]:
    """Trims that keep the equilibrium within the amplifiers' range. The state map does the rest.

    No map stops a zero mode's drift, so that takes finer ones.
    """
    effects, goal = equilibrium_shifts(basis), EQUILIBRIUM_SIGMA_VOLTS
    return [
        Need(k, None, reach, goal / np.abs(effects[k]).max())
        for k, reach in choose_trims(
            effects, sigmas_volts[:, None] * effects, goal, MAX_OFFSET_SIGMA_VOLTS
        )
    ]


def equilibrium_shifts(basis: ModalBasis) -> Floats:
    """By neuron and state: how far a steady input to that neuron moves the state's rest."""
    others = np.eye(len(basis.poles)) - basis.zero_modes
    weights = basis.weights @ others - ZERO_MODE_LOSS * basis.zero_modes
    return np.linalg.inv(weights).T.astype(float)


def opposing(pushes: Floats) -> list[bool]:
    """Which rows to negate so that their sum is small. Each opposes the sum of the larger ones."""
    pushes = pushes / np.abs(pushes).max(initial=1e-300)
    total, negated = np.zeros(pushes.shape[1]), [False] * len(pushes)
    # Rounding settles the ties of a symmetric network alike on every machine.
    for k in np.argsort(-np.linalg.norm(pushes, axis=1).round(6), kind="stable"):
        negated[k] = bool(round(total @ pushes[k], 9) > 0)
        total += -pushes[k] if negated[k] else pushes[k]
    return negated


def choose_trims(
    effects: Floats, directions: Floats, goal: float, max_sigma: Floats | float
) -> list[tuple[int, float]]:
    """The candidates to build, each with its reach. Both arrays have a column for each residual.

    It is forward selection for ridge regression: a trim of `max_sigma` costs as much as a residual
    of `goal`.
    """
    max_sigmas = np.broadcast_to(max_sigma, len(effects))
    directions, effects = np.linalg.qr(directions).R.astype(float), effects * max_sigmas[:, None]
    left, open_effects, overlaps = directions.copy(), effects.copy(), effects @ directions.T
    chosen, sigmas = list[int](), np.zeros(0)
    while len(chosen) < min(len(effects), MAX_TRIMS_A_RESIDUAL * effects.shape[1]):
        if np.linalg.norm(left, axis=0).max() <= goal and sigmas.max(initial=0) <= 1:
            break
        costs = goal**2 + np.vecdot(effects, open_effects)
        gains = np.vecdot(overlaps, overlaps) / costs
        gains[chosen] = -math.inf
        if (
            gains.max() < goal**2 and sigmas.max(initial=0) <= 1
        ):  # what is left is beyond any trim's reach
            break
        # Rounding settles ties between the like neurons of a symmetric network alike everywhere.
        chosen.append(best := int(np.round(gains / gains.max(), 6).argmax()))
        own, removed = open_effects[best].copy(), overlaps[best].copy()
        shared = effects @ own / costs[best]
        left -= np.outer(removed / costs[best], own)
        open_effects -= np.outer(shared, own)
        overlaps -= np.outer(shared, removed)
        sigmas = np.linalg.norm(effects[chosen] @ left.T, axis=1) / goal**2
    return [(k, RANGE_SIGMAS * max_sigmas[k] * x) for k, x in zip(chosen, sigmas, strict=True)]
