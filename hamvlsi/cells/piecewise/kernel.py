"""This module integrates many runs of one chip by Runge-Kutta steps, all the runs side by side."""

from typing import NamedTuple

import numba
import numpy as np

from hamvlsi.models.system import Floats, Ints

RAIL_VOLTS = 1.5


class Rates(NamedTuple):
    """Rates say how fast one chip's capacitors charge, in volts a radian.

    They are weights @ volts + lags @ rates + inputs. A rectifier adds gains x its tap's volts +
    offsets to its targets while it is switched from its state at rest. Its tap's volts are
    tap_weights @ volts + tap_lags @ rates + tap_inputs, with a sign that is negative at rest.
    """

    weights: Floats
    lags: Floats
    inputs: Floats
    tap_weights: Floats
    tap_lags: Floats
    tap_inputs: Floats
    thresholds: Floats  # of each comparator, at its tap
    delays: Floats  # and its delay
    sources: Ints  # by rectifier, padded with -1, like the next
    targets: Ints
    gains: Floats
    offsets: Floats


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _evaluate(
    chip: Rates, volts: Floats, rates: Floats, push: Floats, taps: Floats, out: Floats
) -> None:
    (size, runs), tap, late = volts.shape, taps[0], taps[1]
    for i in range(size):
        row, constant = out[i], chip.inputs[i]
        for r in range(runs):
            row[r] = push[i, r] + constant
        for j in range(size):
            weight, lag = chip.weights[i, j], chip.lags[i, j]
            for r in range(runs):
                row[r] += weight * volts[j, r] + lag * rates[j, r]
    for k in range(len(chip.sources)):
        constant, threshold, delay = chip.tap_inputs[k], chip.thresholds[k], chip.delays[k]
        for r in range(runs):
            tap[r], late[r] = constant, threshold
        for place in range(chip.sources.shape[1]):
            source = chip.sources[k, place]
            if source >= 0:
                weight, lag = chip.tap_weights[k, place], chip.tap_lags[k, place]
                for r in range(runs):
                    tap[r] += weight * volts[source, r] + lag * rates[source, r]
                    late[r] += delay * weight * rates[source, r]
        for place in range(chip.targets.shape[1]):
            target = chip.targets[k, place]
            if target >= 0:
                gain, offset = chip.gains[k, place], chip.offsets[k, place]
                for r in range(runs):
                    out[target, r] += (gain * tap[r] + offset) * (tap[r] > late[r])


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def integrate(
    chip: Rates, starts: Floats, pushes: Floats, radians: float, steps_a_push: int
) -> tuple[Floats, Floats]:
    """The volts and the rates after each push, by push, state and run.

    `pushes` are further rates that take turns of equal length, `radians` in all. The lags need the
    rates themselves, which are taken from the stages before.
    """
    step, shape = radians / len(pushes) / steps_a_push, starts.shape
    all_volts, all_rates = np.empty(pushes.shape), np.empty(pushes.shape)
    volts, trying, guess, tap = (
        starts.copy(),
        starts.copy(),
        np.zeros(shape),
        np.empty((2, shape[1])),
    )
    stages = np.zeros((4, *shape))
    a, b, c, d = stages.reshape(4, -1)
    x, y, rates = volts.reshape(-1), trying.reshape(-1), guess.reshape(-1)
    _evaluate(chip, volts, guess, pushes[0], tap, stages[3])
    c[:] = d
    for turn in range(len(pushes)):
        push = pushes[turn]
        for _ in range(steps_a_push):
            _evaluate(chip, volts, stages[3], push, tap, stages[0])
            for k in range(len(x)):
                y[k], rates[k] = x[k] + step / 2 * a[k], 2 * a[k] - c[k]
            _evaluate(chip, trying, guess, push, tap, stages[1])
            for k in range(len(x)):
                y[k] = x[k] + step / 2 * b[k]
            _evaluate(chip, trying, stages[1], push, tap, stages[2])
            for k in range(len(x)):
                y[k], rates[k] = x[k] + step * c[k], 2 * c[k] - a[k]
            _evaluate(chip, trying, guess, push, tap, stages[3])
            for k in range(len(x)):
                moved = x[k] + step / 6 * (a[k] + 2 * (b[k] + c[k]) + d[k])
                x[k] = min(max(moved, -RAIL_VOLTS), RAIL_VOLTS)
        all_volts[turn], all_rates[turn] = volts, stages[3]
    return all_volts, all_rates
