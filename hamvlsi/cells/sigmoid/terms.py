"""Lowering turns a system's equations into what can be built: synapses on the outputs of nodes.

The nodes are the neurons, by state, then the activations, then the readouts or the drives' pins.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cells.sigmoid.activation import MAX_GAIN, MIN_GAIN
from hamvlsi.dynamics.nonlinear_reference import LEAKY_DRIVE
from hamvlsi.dynamics.reference import Reference
from hamvlsi.errors import InputError
from hamvlsi.models.system import FUNCTIONS, Floats

Ends = tuple[int, tuple[int, ...]]  # a target and its sources


@dataclass(frozen=True)
class Term:
    """A term is a weight, in unit synapses, times the product of its sources' sigmoids."""

    target: int
    sources: tuple[int, ...]  # none for a constant input
    weight: float
    skew: int = 1  # an asymmetric pair's ratio; its inputs are crossed if this is negative

    @property
    def slope(self) -> float:
        """The small-signal weight, which is lower for an asymmetric pair than for a plain one."""
        return self.weight * 4 * self.skew / (abs(self.skew) + 1) ** 2

    @property
    def ends(self) -> Ends:
        return self.target, self.sources


@dataclass(frozen=True)
class Curve:
    """A curve is weight x function(gain x output + offset), for outputs up to `reach`."""

    function: str
    weight: float
    gain: float
    offset: float
    reach: float

    def __call__(self, outputs: Floats) -> Floats:
        return self.weight * FUNCTIONS[self.function].value(self.gain * outputs + self.offset)

    def over(self, rate: float) -> "Curve":
        return replace(self, weight=rounded(self.weight / rate))


@dataclass(frozen=True)
class Lowered:
    """A lowered system lists the cells that it needs, with weights in the user's unit of time."""

    weights: dict[Ends, float]
    curves: list[tuple[int, int, Curve]]  # with their targets and sources
    activations: list[tuple[int, float]]  # the state and gain of each
    readouts: list[Curve]  # of each state, if the user's own are exponentials
    signal_full_scales: list[float]  # of each drive, whose pins take the place of a neuron's u


def rounded(value: float) -> float:
    """Nine digits are beyond any transistor. Sizes that differ by round-off then share a cell."""
    return float(f"{value:.9g}")


def lower(ideal: Reference) -> Lowered:
    system, scaling = ideal.reduction.system, ideal.scaling
    full_scale, centre = scaling.full_scale, scaling.centre
    weights: dict[Ends, float] = defaultdict(float)
    scaled = scaling.apply(system)
    entries = scaled.weights.tocoo()
    for target, source, weight in zip(*entries.coords, entries.data, strict=True):
        weights[int(target), (int(source),)] += weight
    for state, constant in enumerate(scaled.inputs):
        weights[state, ()] += constant

    def curve(function: str, weight: float, state: int, gain: float) -> Curve:
        reach = scaling.range[state] / full_scale[state]
        sizes = weight, gain * full_scale[state], gain * centre[state], reach
        return Curve(function, *map(rounded, sizes))

    curves = []
    activations: dict[tuple[int, float], int] = {}
    for terms in system.terms:
        rows = zip(terms.targets.tolist(), terms.sources.tolist(), terms.gains, strict=True)
        for (target, states, gains), weight in zip(rows, terms.weights, strict=True):
            weight /= full_scale[target]
            if terms.functions[0] in ("atanh", "exp"):
                shape = curve(terms.functions[0], weight, states[0], gains[0])
                curves.append((target, states[0], shape))
                continue
            nodes = []
            for function, state, gain in zip(terms.functions, states, gains, strict=True):
                size = rounded(abs(gain) * full_scale[state])
                linear = function == "identity" or size < MIN_GAIN  # tanh is, that near to zero
                weight *= np.sign(gain) * (size if linear else 1)
                next_node = system.size + len(activations)
                nodes.append(state if linear else activations.setdefault((state, size), next_node))
            # A multiplier is quickest with the factors that saturate last.
            weights[target, tuple(sorted(nodes))] += weight
    for state, size in activations:
        if size > MAX_GAIN:
            raise InputError(
                f"The sigmoid of {system.labels[state]} is {size:.3g} times narrower than that "
                f"state's full scale; the limit is {MAX_GAIN:,}. Lower its gain."
            )
    signals = [rounded((x.signal.peak(ideal.duration) or 1) / LEAKY_DRIVE) for x in system.drives]
    for k, (drive, size) in enumerate(zip(scaled.drives, signals, strict=True)):
        pins = system.size + len(activations) + k
        for target in np.flatnonzero(drive.weights).tolist():
            weights[target, (pins,)] += size * drive.weights[target]
        if drive.operator is not None:
            entries = drive.operator.tocoo()
            for target, source, weight in zip(*entries.coords, entries.data, strict=True):
                weights[int(target), (int(source), pins)] += size * weight
    shown = range(system.size if system.exponentials else 0)
    readouts = [curve("exp", 1, state, 1) for state in shown]
    return Lowered(dict(weights), curves, list(activations), readouts, signals)
