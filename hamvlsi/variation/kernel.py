"""The fast engine's transient: Runge-Kutta steps of the neurons' charges, on tables of curves."""

import numba
import numpy as np

from hamvlsi.models.system import Floats, Ints

LEAST_RISE = 1e-7  # of a charge from one entry to the next, so that it has one potential


@numba.njit(cache=True, nogil=True, error_model="numpy")
def integrate(
    values: Floats,  # by trial, curve and knot
    spreading: Floats,  # by knot and entry: from a curve's knots to its even table
    scales: Floats,  # by trial and curve: a potential's place in the table is scale x it + shift
    shifts: Floats,
    sources: Ints,
    activations: int,
    targets: Ints,
    factors: Ints,
    lag_places: Ints,  # by entry of a sparse matrix on the outputs: its target and its source
    lags: Floats,
    pushes: Floats,  # by trial, step and neuron: a further rate. One trial or step stands for all
    charges: Floats,  # by trial and neuron, at the start
    step_seconds: float,
    stride: int,  # steps a sample
    outputs: Floats,  # filled in: by trial, sample and neuron. The first sample is after a stride
) -> None:
    trials, curves, knots = values.shape
    samples, size, entries = outputs.shape[1], outputs.shape[2], spreading.shape[1]
    table, found = np.empty((curves, entries)), np.empty(curves)
    potentials, places = np.empty(size + activations), np.empty(size, np.int64)
    state, trying, rates, total = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for trial in range(trials):
        for curve in range(curves):
            for entry in range(entries):
                table[curve, entry] = 0.0
            for knot in range(knots):
                value = values[trial, curve, knot]
                for entry in range(entries):
                    table[curve, entry] += value * spreading[knot, entry]
        for i in range(size):
            state[i] = trying[i] = charges[trial, i]
            places[i] = middle = entries // 2
            for k in range(middle):
                table[i, middle + k + 1] = max(
                    table[i, middle + k + 1], table[i, middle + k] + LEAST_RISE
                )
                table[i, middle - k - 1] = min(
                    table[i, middle - k - 1], table[i, middle - k] - LEAST_RISE
                )
        for turn in range(4 * samples * stride + 1):
            step, stage = turn // 4, turn % 4
            for i in range(size):
                charge, k = min(max(trying[i], table[i, 0]), table[i, entries - 1]), places[i]
                while charge < table[i, k]:
                    k -= 1
                while charge > table[i, k + 1]:
                    k += 1
                place = k + (charge - table[i, k]) / (table[i, k + 1] - table[i, k])
                potentials[i], places[i] = (place - shifts[trial, i]) / scales[trial, i], k
                rates[i] = pushes[trial % pushes.shape[0], step % pushes.shape[1], i]
            for curve in range(size, curves):
                place = potentials[sources[curve]] * scales[trial, curve] + shifts[trial, curve]
                place = min(max(place, 0.0), entries - 1.000001)
                k = int(place)
                low = table[curve, k]
                found[curve] = low + (place - k) * (table[curve, k + 1] - low)
                if 2 * size <= curve < 2 * size + activations:
                    potentials[curve - size] = found[curve]
            if step and not stage and not step % stride:
                for i in range(size):
                    outputs[trial, step // stride - 1, i] = found[size + i]
            for term in range(len(targets)):
                product = found[factors[term, 0]]
                for k in range(1, factors.shape[1]):
                    if factors[term, k] >= 0:
                        product *= found[factors[term, k]]
                rates[targets[term]] += product
            for k in range(len(lags)):
                rates[lag_places[k, 0]] += lags[k] * found[size + lag_places[k, 1]]
            share = 1 / 3 if 0 < stage < 3 else 1 / 6
            ahead = step_seconds if stage == 2 else step_seconds / 2
            for i in range(size):
                total[i] = share * rates[i] + (total[i] if stage else 0.0)
                trying[i] = state[i] + ahead * rates[i]
                if stage == 3:  # a neuron that saturates takes no more charge
                    moved = state[i] + step_seconds * total[i]
                    state[i] = trying[i] = min(max(moved, table[i, 0]), table[i, entries - 1])
