"""This module holds the chip at many states in ngspice, and reads its rates and its readouts.

That tests every synapse and every curve, whether the user's start exercises it or not.
"""

from typing import NamedTuple

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.linear.anchor import running_at_rest
from hamvlsi.cells.linear.design import FULL_SCALE_VOLTS
from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.cells.piecewise.design import PiecewiseDesign
from hamvlsi.cells.piecewise.flow import Flow
from hamvlsi.circuit.deck import both, difference, path_through
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.testbench import transient
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.variation.reference import finished
from hamvlsi.verification.field import MeasuredField
from hamvlsi.verification.terms import TermError
from hamvlsi.verification.verdict import Check

POINTS, POINTS_A_STATE = 24, 6
STEP_SECONDS = 0.05  # in a longer step, so many comparators switch that Newton's method may fail
MAX_READOUT_ERROR = 0.02
# A term counts as at least this large, since the trims and the segments miss by a fraction of it.
MIN_WEIGHT, MIN_CURVE_VOLTS = 0.15, 0.004


class HeldStates(NamedTuple):
    """Held states have a row for each point of the sweep. They are calibrated, and in volts."""

    states: Floats
    inputs: Floats  # on the drives' pins, which move only if any multiplies the states
    rates: Floats  # a radian
    readouts: Floats


def measure_field(design: Design) -> MeasuredField:
    assert isinstance(design, PiecewiseDesign)
    (states, inputs, rates, _), flow = _sweep(design.nominal), design.plan.flow
    units = design.scaling.full_scale / FULL_SCALE_VOLTS
    worst = _worst_term(flow, states, inputs, rates)
    rates = rates - flow.rates(states, inputs) + flow.rates(states)  # the drives' errors stay in
    return MeasuredField(
        design.scaling.centre + units * states, units * rates * design.plan.rate, worst
    )


def readout_checks(design: PiecewiseDesign) -> tuple[Check, ...]:
    if not (probes := design.other_probes()):
        return ()
    states, *_, volts = _sweep(design.nominal)
    wanted = np.exp(design.scaling.centre + design.scaling.full_scale * states / FULL_SCALE_VOLTS)
    shown = [
        x / each.volts_per_unit + each.offset
        for x, each in zip(volts.T, probes.values(), strict=True)
    ]
    errors = np.sqrt(np.mean((np.transpose(shown) - wanted) ** 2, axis=0)) / wanted.std(axis=0)
    worst = f"worst in {list(probes)[errors.argmax()]}"
    return (Check("readout_error", float(errors.max()), MAX_READOUT_ERROR, worst),)


@cached(ngspice.fingerprint)
def _sweep(design: PiecewiseDesign) -> HeldStates:
    """Each point takes a second, so that the capacitors take no current."""
    hardware, calibration, size = design.hardware, design.calibration, design.hardware.neuron_count
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (POINTS + POINTS_A_STATE * size, size))
    inputs = random.uniform(-1, 1, (len(points), len(hardware.input_stems)))
    inputs *= RANGE_VOLTS * design.system.parametric
    points *= RANGE_VOLTS / design.plan.excess(RANGE_VOLTS * points).clip(1)[:, None]
    order = _short_tour(np.c_[points, inputs])
    points, inputs = points[order], inputs[order]
    wanted = points @ np.linalg.inv(calibration.read_matrix[0]).T + calibration.rest_volts
    signals = zip(hardware.input_stems, (inputs * calibration.input_gains).T, strict=True)
    stems = [f"{CHIP}.{nets.out}" for nets in hardware.nets] + hardware.readout_stems
    currents = [f"i(ehold{k})" for k in range(size)]
    deck = running_at_rest(design, [*map(path_through, wanted.T)])
    deck = deck.adding(f"V{stem} {stem} 0 {path_through(volts)}" for stem, volts in signals).adding(
        ["* Gear's rule does not ring at a long step.", ".option method=gear maxord=1"],
        [transient(STEP_SECONDS, len(points))],
        [*currents, *(name for stem in stems for name in both(stem))],
    )
    run, times = finished(design.run(deck), len(points)), np.arange(1, len(points) + 1)
    waves = [*(run[name] for name in currents), *(difference(run, stem) for stem in stems)]
    found = np.transpose([np.interp(times, run["time"], each) for each in waves])
    amps, volts, readouts = np.split(found, [size, 2 * size], axis=1)
    # A hold's current counts on both summing lines.
    rates = -2 * amps / design.model.anchor.farads / design.unit_rate
    to_states = calibration.read_matrix[0].T
    states = (volts - calibration.rest_volts) @ to_states
    return HeldStates(states, inputs, rates @ to_states, readouts)


def _short_tour(points: Floats) -> list[int]:
    """From zero, always to the nearest point left. The time goes on the breakpoints on the way."""
    order, place = list[int](), 0 * points[0]
    for _ in points:
        distances = np.abs(points - place).sum(axis=1)
        distances[order] = np.inf
        order.append(int(distances.argmin()))
        place = points[order[-1]]
    return order


def _worst_term(flow: Flow, states: Floats, inputs: Floats, rates: Floats) -> TermError:
    """Least squares tells apart the error of each weight, and of the bend of each curve."""
    linear, size = np.c_[states, inputs, np.ones(len(states))], states.shape[1]
    values = np.array([x.value(x.argument(states, inputs)) for x in flow.curves])
    values = values.reshape(-1, len(states)).T
    bends = values - linear @ np.linalg.lstsq(linear, values)[0]
    wanted = flow.rates(states, inputs)
    weights, errors = np.linalg.lstsq(linear, wanted)[0].T, [TermError(0.0, 0, ())]
    for target in range(size):
        own = [k for k, curve in enumerate(flow.curves) if curve.outputs[target]]
        misses = np.linalg.lstsq(np.c_[linear, bends[:, own]], (rates - wanted)[:, target])[0]
        for source in range(size):
            error = misses[source] / max(abs(weights[target, source]), MIN_WEIGHT)
            errors.append(TermError(abs(float(error)), target, (source,)))
        for k, miss in zip(own, misses[linear.shape[1] :], strict=True):
            curve, volts = flow.curves[k], bends[:, k].std()
            error = miss * volts / max(abs(curve.outputs[target]) * volts, MIN_CURVE_VOLTS)
            sources = tuple(np.flatnonzero(curve.direction[:size]).tolist())
            errors.append(TermError(abs(float(error)), target, sources))
    return max(errors)
