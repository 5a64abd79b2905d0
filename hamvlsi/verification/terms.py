"""This module judges each synapse and input against its own size, however small that is.

An error in the whole rate cannot show a small term, because the distortion of the large ones hides
it. But where every state has one of just two values, a term is its amplitude times the product of
its sources' signs, distorted or not. Least squares on those products then separates the terms
exactly.
"""

from typing import NamedTuple

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.models.system import Floats, System
from hamvlsi.verification.small_signal import LinearModel

MAX_TERM_ERROR = 0.25  # a missing term is off by 1, and a reversed one by 2
# A term counts as at least this many times the minimum weight, so that one too small to build,
# which gets a note, is no fault.
MIN_SIZE = 5
SHARED = 0.2  # of the sum of terms that have the same sources: a smaller one is lost in the others

Sources = tuple[int, ...]


class TermError(NamedTuple):
    """A term error is the error of one synapse or input, as a fraction of its own size."""

    error: float
    target: int
    sources: Sources  # none for a constant input; the drives are numbered after the states


def worst_linear_term(design: Design, linear: LinearModel) -> TermError:
    scaled = design.scaling.apply(design.system)
    wanted = np.c_[scaled.weights.toarray(), scaled.inputs]
    misses = np.abs(linear.terms * design.seconds_per_unit - wanted)
    errors = np.where(wanted, misses / np.maximum(np.abs(wanted), _min_size(design)), 0)
    target, source = divmod(int(errors.argmax()), scaled.size + 1)
    return TermError(float(errors.max()), target, (source,) if source < scaled.size else ())


def worst_term(design: Design, states: Floats, signals: Floats, rates: Floats) -> TermError:
    """From the rates at points (rows) where each state is at one distance from its centre."""
    signs, errors = np.sign(np.c_[states - design.scaling.centre, signals]), []
    for target, terms in enumerate(terms_by_target(design.system, states, signals)):
        kinds = list(dict.fromkeys([(), *(sources for sources, _ in terms)]))
        products = np.transpose([signs[:, list(sources)].prod(axis=1) for sources in kinds])
        fit = np.linalg.pinv(products) / design.scaling.full_scale[target]
        wanted = fit @ np.reshape([values for _, values in terms], (-1, len(states))).T
        for sources, amplitudes, found in zip(kinds, wanted, fit @ rates[:, target], strict=True):
            own = np.abs(amplitudes[[each == sources for each, _ in terms]])
            if own.any():
                size = max(own.min(), SHARED * np.abs(amplitudes).sum(), _min_size(design))
                miss = abs(found - amplitudes.sum())
                errors.append(TermError(float(miss / size), target, sources))
    return max(errors, default=TermError(0.0, 0, ()))


def terms_by_target(
    system: System, states: Floats, signals: Floats
) -> list[list[tuple[Sources, Floats]]]:
    """For each state, its terms: the sources whose sign each follows, and its value at `states`."""
    found: list[list[tuple[Sources, Floats]]] = [[] for _ in range(system.size)]
    for target in np.flatnonzero(system.inputs):
        found[target].append(((), np.full(len(states), system.inputs[target])))
    entries = system.weights.tocoo()
    for target, source, weight in zip(*entries.coords, entries.data, strict=True):
        found[target].append(((int(source),), weight * states[:, source]))
    for terms in system.terms:
        values = terms.weights * np.prod(terms.factors(states), axis=0)
        for target, sources, value in zip(terms.targets, terms.sources, values.T, strict=True):
            odd = np.flatnonzero(np.bincount(sources) % 2)  # a square has no sign
            found[target].append((tuple(odd.tolist()), value))
    for pins, (drive, signal) in enumerate(zip(system.drives, signals.T, strict=True), system.size):
        for target in np.flatnonzero(drive.weights):
            found[target].append(((pins,), drive.weights[target] * signal))
        if drive.operator is not None:
            entries = drive.operator.tocoo()
            for target, source, weight in zip(*entries.coords, entries.data, strict=True):
                found[target].append(((int(source), pins), weight * states[:, source] * signal))
    return found


def _min_size(design: Design) -> float:
    """The smallest size of a term, in fractions of the full scale per unit of the user's time."""
    return MIN_SIZE * design.min_weight * design.program.rate
