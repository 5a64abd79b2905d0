"""This module maps a Hopfield network onto the codes of a chip's DACs.

Each node's gain code sets its full scale, since the tanh must come out as the network's own. The
time scale is about the fastest that the DACs reach, so that the weights have the most steps. Each
time scale near that rounds them differently, and the one that keeps the motion best is taken.
"""

from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp

from hamvlsi.cells.memory.characterise import DacTables
from hamvlsi.cells.memory.hardware import NEURON
from hamvlsi.dynamics.nonlinear_reference import LEAKY_DRIVE, NonlinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import MAX_DRIVE, Scaling
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, Ints, System

FASTEST_MOTION = 3.0  # in unit weights: a faster one would feel the activations' delay
MAX_FAN_IN = 1.6 * NEURON.fan_in  # more current would take the summing lines' headroom
SLOWINGS = np.geomspace(1, 1.2, 64)  # of the fastest time scale
SAMPLES = 50  # of a motion, on which the roundings are compared


class Memory(NamedTuple):
    """A memory is u' = speeds (weights @ [tanh(gains u), 1] - u)."""

    speeds: Floats
    weights: Floats  # the last column holds the constant inputs
    gains: Floats  # zero for a node that feeds no other

    @staticmethod
    def of(system: System) -> "Memory":
        speeds, gains = -system.weights.diagonal(), np.zeros(system.size)
        weights = np.c_[np.zeros((system.size, system.size)), system.inputs]
        for terms in system.terms:
            np.add.at(weights, (terms.targets, terms.sources[:, 0]), terms.weights)
            gains[terms.sources[:, 0]] = terms.gains[:, 0]
        return Memory(speeds, weights / speeds[:, None], gains)

    @property
    def synapses(self) -> list[tuple[int, int]]:
        """The target and the source of each weight that is not zero."""
        return [(target, source) for target, source in np.argwhere(self.weights[:, :-1]).tolist()]


class MemoryCodes(NamedTuple):
    """These codes make a chip follow one memory, with these full scales and this time scale."""

    gains: Ints  # by node, like the next
    leaks: Ints
    weights: Ints  # signed, and shaped as a memory's
    full_scale: Floats
    rate: float  # what a weight of 1 stands for, in the user's unit of time

    def as_built(self, tables: DacTables) -> Memory:
        """The memory that they really give. It has a gain for each synapse."""
        leaks, sizes = tables.leaks[self.leaks], np.abs(self.weights)
        weights = np.sign(self.weights) * tables.weights[sizes] * (self.full_scale / leaks)[:, None]
        gains = tables.steepness[sizes[:, :-1]] * tables.gains[self.gains] / self.full_scale
        return Memory(leaks * self.rate, weights, gains)


def codes_for(ideal: Reference, tables: DacTables) -> tuple[MemoryCodes, Scaling]:
    """It refuses a memory that is beyond the chip's gain, or that its DACs would round too much."""
    memory, starts, labels = Memory.of(ideal.system), ideal.from_each_start, ideal.system.labels
    span, peak = float(ideal.scaling.range.max()), max(map(_peak, starts))
    least_rate = max(each.top_frequency for each in starts) / FASTEST_MOTION
    roundings = _roundings(memory, max(span / MAX_DRIVE, peak / LEAKY_DRIVE), least_rate, tables)
    full_scale = roundings[0].full_scale
    if peak > MAX_DRIVE * full_scale.min():
        gain = memory.gains[node := int(full_scale.argmin())]
        raise InputError(
            f"The states reach {peak:.3g} and {labels[node]} has a gain of {gain:.3g}, but this "
            f"chip holds gain x state only up to {MAX_DRIVE * full_scale[node] * gain:.3g}. Lower "
            "the gain or the start, or build a chip for this network."
        )
    built = Memory(*map(np.array, zip(*(x.as_built(tables) for x in roundings), strict=True)))
    misses = np.linalg.norm(built.weights - memory.weights, axis=-1) / span
    errors, limit = np.hypot(misses, built.speeds / memory.speeds - 1), ideal.limits.field_error
    if not (allowed := errors.max(axis=1) <= limit).any():
        least = errors[errors.max(axis=1).argmin()]
        raise InputError(
            f"The chip's DACs would round the rate of {labels[least.argmax()]} by "
            f"{least.max():.1%}, and the limit field_error is {limit:.1%}. That node's terms are "
            "too small beside the largest that the chip must give: bring the values of mu nearer "
            'together, lower the gain, or build with weights = "fixed".'
        )
    distances = np.max([_distances(built, each) for each in starts], axis=0)
    drive = np.clip(span / full_scale, LEAKY_DRIVE, MAX_DRIVE)
    best = roundings[np.where(allowed, distances, np.inf).argmin()]
    return best, Scaling(full_scale, 0 * full_scale, drive)


def _peak(ideal: Reference) -> float:
    assert isinstance(ideal, NonlinearReference)
    return float(np.abs(ideal.motion(ideal.motion.steps)).max())


def _roundings(
    memory: Memory, least_scale: float, least_rate: float, tables: DacTables
) -> list[MemoryCodes]:
    """The codes at each time scale. A node's weights are set against its rounded leak."""
    gains = np.searchsorted(tables.gains, memory.gains * least_scale).clip(0, len(tables.gains) - 1)
    fed, signs = memory.gains > 0, np.sign(memory.weights).astype(int)

    def at(slowing: float, steepness: Floats | float) -> MemoryCodes:
        full_scale = np.full(len(gains), least_scale)
        full_scale[fed] = (tables.gains[gains] * steepness)[fed] / memory.gains[fed]
        ratios = np.abs(memory.weights) / full_scale[:, None]
        bounds = ratios.max(axis=1) / tables.weights.max(), (1 + ratios.sum(axis=1)) / MAX_FAN_IN
        needs = memory.speeds * np.max(bounds, axis=0).clip(1 / tables.leaks.max())
        rate = float(slowing * max(least_rate, needs.max()))
        leaks = _nearest(tables.leaks, memory.speeds / rate).clip(1)
        weights = signs * _nearest(tables.weights, ratios * tables.leaks[leaks, None])
        return MemoryCodes(gains, leaks, weights, full_scale, rate)

    # A pair's steepness depends a little on its code. A node's full scale makes up for the mean.
    sizes = np.abs(at(SLOWINGS.mean(), 1).weights[:, :-1])
    steepness = np.average(tables.steepness[sizes], 0, sizes**2 + np.finfo(float).tiny)
    return [at(slowing, steepness) for slowing in SLOWINGS]


def _distances(built: Memory, ideal: Reference) -> Floats:
    """How far each of a stack of memories strays from the ideal motion, as a sum of squares."""

    def rates(_: float, flat: Floats) -> Floats:
        states = flat.reshape(built.speeds.shape)
        inputs = np.vecdot(built.weights[..., :-1], np.tanh(built.gains * states[:, None]))
        return (built.speeds * (inputs + built.weights[..., -1] - states)).ravel()

    times, start = np.linspace(0, ideal.judged_until, SAMPLES), np.tile(ideal.start, len(SLOWINGS))
    tolerance = 1e-7 * ideal.scaling.range.max()
    found = solve_ivp(rates, times[[0, -1]], start, t_eval=times, rtol=1e-5, atol=tolerance).y
    return np.sum((found.reshape(*built.speeds.shape, -1) - ideal.motion(times).T) ** 2, (1, 2))


def _nearest(table: Floats, wanted: Floats) -> Ints:
    return np.abs(wanted[..., None] - table).argmin(axis=-1)
