"""This module integrates the neurons' charges by Runge-Kutta steps, on tables of the curves."""

import numba
import numpy as np
from numpy.typing import NDArray

from hamvlsi.models.system import Floats

INDEX = np.uint32  # Numba then need not allow for indices that count from the end
Indices = NDArray[INDEX]

MIN_RISE = 1e-7  # a charge must rise from entry to entry, so that its table can be inverted


@numba.njit(cache=True, nogil=True, error_model="numpy")
def integrate(
    values: Floats,  # by trial, curve and knot
    spreading: Floats,  # by knot and entry: from a curve's knots to its even table
    scales: Floats,  # by trial and curve: an input's place in the table is scale x it + shift
    shifts: Floats,
    sources: Indices,
    activations: int,
    targets: Indices,
    factors: Indices,  # one beyond the last curve stands for 1
    lag_places: Indices,  # by entry of a sparse matrix on the outputs: its target and its source
    lags: Floats,
    pushes: Floats,  # by trial, step and neuron: a further rate. One trial or step stands for all
    signals: Floats,  # by half step and drive: the input that its pins give
    charges: Floats,  # by trial and neuron, at the start
    step_seconds: float,
    stride: int,  # steps a sample
    outputs: Floats,  # filled in: by trial, sample and neuron. The first sample is after a stride
) -> None:
    trials, curves, knots = values.shape
    samples, size, entries = outputs.shape[1], outputs.shape[2], spreading.shape[1]
    table, found = np.empty((curves, entries)), np.empty(curves + 1)
    inputs, places = np.empty(size + activations + signals.shape[1]), np.empty(size, np.int64)
    state, trying, rates, total = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    found[curves], shown = 1.0, found[size:]
    for trial in range(trials):
        scale, shift = scales[trial], shifts[trial]
        for curve in range(curves):
            row = table[curve]
            for entry in range(entries):
                row[entry] = 0.0
            for knot in range(knots):
                value, basis = values[trial, curve, knot], spreading[knot]
                for entry in range(entries):
                    row[entry] += value * basis[entry]
        for i in range(size):
            state[i] = trying[i] = charges[trial, i]
            row, middle = table[i], entries // 2
            places[i] = middle
            for k in range(middle):
                row[middle + k + 1] = max(row[middle + k + 1], row[middle + k] + MIN_RISE)
                row[middle - k - 1] = min(row[middle - k - 1], row[middle - k] - MIN_RISE)
        for turn in range(4 * samples * stride + 1):
            step, stage = turn // 4, turn % 4
            push_trial, push_step = INDEX(trial % len(pushes)), INDEX(step % pushes.shape[1])
            for i in range(size):
                charge, k = min(max(trying[i], table[i, 0]), table[i, -1]), places[i]
                while charge < table[i, INDEX(k)]:
                    k -= 1
                while charge > table[i, INDEX(k + 1)]:
                    k += 1
                low, high = table[i, INDEX(k)], table[i, INDEX(k + 1)]
                inputs[i] = (k + (charge - low) / (high - low) - shift[i]) / scale[i]
                places[i], rates[i] = k, pushes[push_trial, push_step, i]
            for k in range(signals.shape[1]):
                inputs[size + activations + k] = signals[2 * step + (stage + 1) // 2, k]
            for each in range(size, curves):
                at = INDEX(each)
                place = min(max(inputs[sources[at]] * scale[at] + shift[at], 0.0), entries - 1.001)
                below = INDEX(place)
                low, high = table[at, below], table[at, INDEX(below + 1)]
                found[at] = low + (place - below) * (high - low)
                if 2 * size <= each < 2 * size + activations:
                    inputs[each - size] = found[at]
            if step and not stage and not step % stride:
                for i in range(size):
                    outputs[trial, step // stride - 1, i] = shown[i]
            for term in range(len(targets)):
                product = found[factors[term, 0]]
                for k in range(1, factors.shape[1]):
                    product *= found[factors[term, k]]
                rates[targets[term]] += product
            for k in range(len(lags)):
                rates[lag_places[k, 0]] += lags[k] * shown[lag_places[k, 1]]
            weight = 1 / 3 if 0 < stage < 3 else 1 / 6
            ahead = step_seconds if stage == 2 else step_seconds / 2
            for i in range(size):
                total[i] = weight * rates[i] + (total[i] if stage else 0.0)
                trying[i] = state[i] + ahead * rates[i]
                if stage == 3:  # a neuron that saturates takes no more charge
                    moved = state[i] + step_seconds * total[i]
                    state[i] = trying[i] = min(max(moved, table[i, 0]), table[i, -1])
