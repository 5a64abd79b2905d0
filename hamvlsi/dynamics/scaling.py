"""This module scales the user's states so that the motion fits the neurons' output range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System

DRIVE = 0.55  # the fraction of a neuron's full scale that the largest state reaches
MAX_DRIVE = 0.8  # beyond this the sigmoid is too flat for a neuron to follow
# An equilibrium more than this many swings from zero would take up most of the range, so the
# circuit is centred on it.
FAR_EQUILIBRIUM = 4.0
STILL = 1e-9  # a motion below this fraction of its state has too few digits to be scaled up
REST = 16 * np.finfo(float).eps  # a rate is zero if its terms cancel to this fraction
MIN_SIZE, MAX_SIZE = 1e-75, 1e75  # the square of the ratio of any two is still a float
BALANCING_SWEEPS = 200
MAX_STRETCH = 4  # of a group that a drive hardly moves: more would unbalance the weights


@dataclass(frozen=True, eq=False)
class Scaling:
    """A scaling maps a neuron's output to the user's units: centre + full_scale * output.

    The output is the tanh of the neuron's input, so it lies between -1 and 1.
    """

    full_scale: Floats
    centre: Floats
    drive: Floats | float = DRIVE  # the fraction of the full scale that the chip is built to use

    @property
    def range(self) -> Floats:
        return self.full_scale * self.drive

    def to_sigmoid(self, states: Floats) -> Floats:
        return (states - self.centre) / self.full_scale

    def apply(self, system: System) -> System:
        """The linear part of the system and its drives, with the neurons' outputs as its states.

        Any damping stays in the weights, and is no longer told apart from the rest.
        """
        weights = diags_array(1 / self.full_scale) @ system.weights @ diags_array(self.full_scale)
        inputs = (system.inputs + system.weights @ self.centre) / self.full_scale
        # The centre is the equilibrium, so only round-off is left.
        if system.linear and self.centre.any():
            inputs = np.zeros(system.size)
        into, back = diags_array(1 / self.full_scale), diags_array(self.full_scale)
        return replace(
            system,
            weights=csr_array(weights),
            inputs=inputs,
            drives=tuple(each.mapped(into, back, self.centre) for each in system.drives),
            terms=(),
            ridges=(),
            energy=None,
            damping=None,
            before_forcing=None,
        )


def scale(
    system: System,
    motion: Floats,
    rest: Floats,
    ranges: Mapping[str, float] | None = None,
    starts: Sequence[Floats] = (),
) -> Scaling:
    """Scale to fit `motion` (times by states), whose equilibrium is `rest`, or the stated `ranges`.

    The ratios between the states' scales come from the weights alone, so the weights as built do
    not depend on the initial state. That sets only one factor for each connected part of the
    network. If `motion` joins several runs, `starts` are their initial states. A drive may move
    the q far more than the p, or far less, so under one each group gets a factor of its own.
    """
    operators = (abs(each.operator) for each in system.drives if each.operator is not None)
    links = sum(operators, abs(system.weights)) if system.drives else system.weights
    count, parts = connected_components(links, directed=False)
    if system.forced and connected_components(links, connection="strong")[0] > count:
        # Nothing feeds back from a free body's place, so no scales balance its weights.
        peaks = [np.abs(each).max() or 1.0 for each in system.by_group(motion).values()]
        proportions = np.repeat(peaks, system.sizes)
    else:
        proportions = _balance(links)
        if system.drives and system.linear and not ranges:
            proportions = proportions * _fills(system, np.abs(motion - rest) / proportions)
    origin = np.zeros(system.size)

    def largest(sizes: Floats) -> Floats:
        """For each state, the largest of its part's `sizes`, in units of their proportions."""
        found = np.zeros(parts.max() + 1)
        np.maximum.at(found, parts, sizes / proportions)
        return found[parts]

    if ranges:
        scaling = Scaling(proportions * largest(_stated(system, ranges)) / DRIVE, origin)
        require_within(system, scaling, motion)
        return scaling
    # Any other part moves only by round-off.
    causes = [motion[0], *starts, system.inputs, *(each.weights for each in system.drives)]
    stirred = largest(np.abs(causes).max(axis=0)) > 0
    peak, swing = (largest(stirred * np.abs(motion - at).max(axis=0)) for at in (origin, rest))
    moving = swing > STILL * peak
    # Away from the centre, a differential pair's offset also changes its gain, which a slow mode
    # magnifies. So the circuit is centred on the equilibrium whenever that costs no part any swing,
    # and always if the equilibrium is far from zero.
    gains = (swing < peak).any() and (swing <= peak).all()
    centred = (gains and moving.any()) or (moving & (swing < peak / FAR_EQUILIBRIUM)).any()
    factors = np.where(moving, swing, 0) if centred else peak
    # A part that stays at its centre is made no coarser than the others, to add no error to them.
    sizes = [each.max() or 1.0 for each in system.by_group(proportions * factors).values()]
    idle = 1 / largest(proportions**2 / np.repeat(sizes, system.pairs))
    return Scaling(
        proportions * np.where(factors, factors, idle) / DRIVE, rest if centred else origin
    )


def _fills(system: System, swings: Floats) -> Floats:
    """For each state, its group's largest swing over the largest of all, as a power of two."""
    peaks = np.array([each.max() for each in system.by_group(swings).values()])
    fills = (peaks / peaks.max()).clip(1 / MAX_STRETCH) if peaks.any() else np.ones(len(peaks))
    return np.repeat(np.exp2(np.round(np.log2(fills))), system.sizes)


def group_rms(system: System, values: Floats) -> Floats:
    """For each state, the RMS over its group. The last axis of `values` runs over the states."""
    groups = system.by_group(values).values()
    return np.repeat([np.sqrt(np.mean(each**2)) for each in groups], system.sizes)


def at_rest(system: System, state: Floats) -> bool:
    """Whether every rate is zero there, but for the round-off of its own terms."""
    sizes = abs(system.weights) @ np.abs(state) + np.abs(system.inputs)
    for terms in system.terms:
        np.add.at(sizes, terms.targets, np.abs(terms.weights * np.prod(terms.factors(state), 0)))
    for ridge in system.ridges:  # a sine is zero only to the round-off of its argument
        sizes += np.abs(ridge.rates(state)) + np.abs(ridge.jacobian(state)) @ np.abs(state)
    return bool((np.abs(system.rates(state)) <= REST * sizes).all())


def require_ordinary_sizes(system: System, ranges: Floats, motion: Floats) -> None:
    """Refuse sizes whose squares would overflow or vanish. A row of `motion` is a time."""
    for name, each in zip(system.names, system.by_group(ranges).values(), strict=True):
        for size in (each.min(), each.max()):
            if size and not MIN_SIZE <= size <= MAX_SIZE:
                raise InputError(
                    f"The range of {name} is {size:.3g}, and the limits are {MIN_SIZE:g} to "
                    f"{MAX_SIZE:g}. Check [initial] and any [chip] range, or change the unit."
                )
    swings = system.by_group(np.ptp(motion, axis=0)).values()
    for name, each in zip(system.names, swings, strict=True):
        if 0 < each.max() < MIN_SIZE:
            raise InputError(
                f"The motion is too small to follow: {name} moves by {each.max():.3g}, and the "
                f"limit is {MIN_SIZE:g}. Start further from the equilibrium, or change the unit."
            )


def _balance(weights: csr_array) -> Floats:
    """Scales that make the weights into each state as large as those out of it.

    That gives the least sum of squared weights (Osborne's balancing). They are powers of two, so
    that weights which are equal, or double, in the user's network mostly stay so.
    """
    entries = weights.tocoo()
    size = weights.shape[0]
    log_weights, log_scales = np.log2(np.abs(entries.data)), np.zeros(size)
    for _ in range(BALANCING_SWEEPS if entries.nnz else 0):
        log_squares = 2 * (log_weights + log_scales[entries.col] - log_scales[entries.row])
        squares = np.exp2(log_squares - log_squares.max())
        into, out_of = (np.bincount(end, squares, size) + 1e-300 for end in entries.coords)
        log_scales += np.log2(into / out_of) / 8  # half of Osborne's step, as all move at once
    return np.exp2(np.round(log_scales - np.median(log_scales[: size // 2]) + 1e-6))


def _stated(system: System, ranges: Mapping[str, float]) -> Floats:
    if unknown := set(ranges) - set(system.groups):
        states = ", ".join(system.groups)
        raise InputError(f"[chip] range names {min(unknown)!r}; the states are {states}")
    return np.repeat([ranges.get(group, 0.0) for group in system.groups], system.pairs)


def require_within(system: System, scaling: Scaling, motion: Floats) -> None:
    reach = np.abs(scaling.to_sigmoid(motion)).max(axis=0)
    if reach.max() > MAX_DRIVE:
        worst = int(reach.argmax())
        full_scale = scaling.full_scale[worst]
        raise InputError(
            f"The circuit's {system.labels[worst]} reaches {reach[worst] * full_scale:.4g}, and "
            f"with this [chip] range it holds {MAX_DRIVE * full_scale:.4g}: widen the range or "
            "start smaller"
        )
