"""This module scales a non-linear motion to the chip, and fits segments to each of its curves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.cells.linear.design import FULL_SCALE_VOLTS
from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.cells.piecewise.breakpoints import Segments, fit_segments
from hamvlsi.cells.piecewise.flow import Flow
from hamvlsi.cells.piecewise.runs import Runs
from hamvlsi.dynamics.nonlinear_reference import NonlinearReference
from hamvlsi.dynamics.scaling import Scaling, scale
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System

SAMPLES_A_RADIAN, MIN_SAMPLES, MAX_SAMPLES = 4, 200, 20_000
MARGIN, MIN_SPAN_VOLTS = 0.1, 0.1  # a curve is followed this much beyond the motion, and this far
# The RMS miss of a curve's segments, in volts a radian. With one pair it only changes the speed.
TOLERANCES_VOLTS, TYPICAL_RATE_VOLTS = (6e-4, 3e-4), 0.2
SLOW_STATE = 3  # a state is slow if another moves this many times as fast
MIN_FREQUENCY = 0.05
EXACT_VOLTS = 1e-5  # a radian: less is round-off
READOUT_VOLTS = 0.6  # either way


@dataclass(frozen=True, eq=False)
class MotionPlan:
    """A plan is a network's flow in the chip's own units, with the region that it must hold."""

    scaling: Scaling
    rate: float  # the radians in the network's unit of time
    flow: Flow
    visited: Floats  # the reference trajectories, one after another, in volts
    spans: Floats  # by curve: the lowest and the highest volts that the states give its input
    radians: float  # that are judged
    signal_volts: Floats  # on each drive's pins, for a signal of 1

    @staticmethod
    def of(ideal: NonlinearReference, stated_ranges: dict[str, float] | None) -> "MotionPlan":
        system, rate = ideal.system, max(each.top_frequency for each in ideal.from_each_start)
        count = np.clip(SAMPLES_A_RADIAN * rate * ideal.duration, MIN_SAMPLES, MAX_SAMPLES)
        times = np.linspace(0, ideal.duration, int(count))
        states = np.vstack([each.motion(times) for each in ideal.from_each_start])
        small = ideal.small_motions
        centre = small[1] if small else (states.max(axis=0) + states.min(axis=0)) / 2
        some = states[:: len(states) // 50]
        slopes = np.sqrt(np.mean([system.jacobian(each) ** 2 for each in some], axis=0))
        mean = System(csr_array(slopes), np.ones(system.size))
        if not system.paired:  # its nodes are all alike
            mean = replace(mean, groups=("u",))
            stated_ranges = {"u": max(stated_ranges.values())} if stated_ranges else None
        full_scale = scale(mean, states - centre, 0 * centre, stated_ranges).full_scale
        units_a_volt = full_scale / FULL_SCALE_VOLTS
        peaks = np.array([each.signal.peak(ideal.duration) or 1 for each in system.drives])
        flow = Flow.of(system, centre, units_a_volt, rate, RANGE_VOLTS / peaks)
        visited = (states - centre) / units_a_volt
        signals = np.reshape([x.signal(times) for x in system.drives], (-1, len(times))).T
        inputs = np.tile(signals * RANGE_VOLTS / peaks, (runs := len(ideal.from_each_start), 1))
        wanted = system.rates(states, np.tile(times, runs)) / units_a_volt / rate
        if np.abs(flow.rates(visited, inputs) - wanted).max() > EXACT_VOLTS:
            raise InputError(
                "No chip can be built with a damping whose force is a product of states. Make H "
                "quadratic in the momenta, with constant masses."
            )
        spans = []
        for curve in flow.curves:
            volts = curve.argument(visited)
            floor = RANGE_VOLTS if stated_ranges else MIN_SPAN_VOLTS
            inner = np.array([min(volts.min(), 0), max(volts.max(), 0)])
            extra = np.maximum((1 + MARGIN) * np.abs(inner), floor) * [-1, 1] - inner
            with np.errstate(all="ignore"):  # atanh ends at 1, and is too steep just before that
                while not np.isfinite(curve.value(inner + 2 * extra)).all():
                    extra /= 2
            spans.append(inner + extra)
        scaling, radians = Scaling(full_scale, centre), rate * ideal.judged_until
        spans_volts = np.reshape(spans, (-1, 2))
        return MotionPlan(scaling, rate, flow, visited, spans_volts, radians, RANGE_VOLTS / peaks)

    @cached_property
    def frequency(self) -> float:
        """The RMS rate of the motion over its RMS size, in units of `rate`."""
        size = np.linalg.norm(self.visited.std(axis=0))
        speed = np.linalg.norm(self.flow.rates(self.visited).std(axis=0))
        return float(np.clip(speed / size, MIN_FREQUENCY, 1)) if size else 1.0

    def segments(self) -> list[Segments]:
        """A slow motion needs a closer fit, and so does a curve that feeds a slow state."""
        speeds, found = self.flow.rates(self.visited).std(axis=0) / TYPICAL_RATE_VOLTS, []
        for curve, (low, high) in zip(self.flow.curves, self.spans, strict=True):
            fed = curve.outputs != 0
            slowest = (speeds[fed] / np.abs(curve.outputs[fed])).min()
            speed = np.clip(min(speeds.max(), SLOW_STATE * slowest), 0.25, 1)
            tolerance_volts = TOLERANCES_VOLTS[len(self.flow.inputs) > 2] * speed
            swing = RANGE_VOLTS * np.abs(curve.direction[len(self.flow.inputs) :]).sum()
            found.append(fit_segments(curve, low - swing, high + swing, tolerance_volts))
        return found

    def excess(self, states: Floats) -> Floats:
        """How far out each state lies. Up to 1 it is in range, and on every curve's segments."""
        found = np.abs(states).max(axis=-1) / RANGE_VOLTS / (1 + MARGIN)
        for curve, span in zip(self.flow.curves, self.spans, strict=True):
            found = np.maximum(found, (curve.argument(states)[..., None] / span).max(axis=-1))
        return found

    def runs(self) -> Runs:
        return Runs.near(self.flow, self.visited, self.excess, self.radians)

    def with_readouts(self) -> tuple[Flow, Floats, Floats]:
        """The flow with a further row for the volts that show the exponential of each state.

        Each exponential is those volts over the second result, plus the third.
        """
        flow, size = self.flow, len(self.flow.inputs)
        curves = [replace(x, outputs=np.pad(x.outputs, (0, size))) for x in flow.curves]
        volts_a_unit, offsets = np.zeros((2, size))
        for curve, span in zip(curves, self.spans, strict=True):
            (state,), (summand,) = np.flatnonzero(curve.direction), curve.summands
            ends = curve.value(span) / summand.weight
            volts_a_unit[state], offsets[state] = 2 * READOUT_VOLTS / np.ptp(ends), ends.mean()
            curve.outputs[size + state] = volts_a_unit[state] / summand.weight
        inputs = np.r_[flow.inputs, -volts_a_unit * offsets]
        weights, drives = (
            np.pad(each, ((0, size), (0, 0))) for each in (flow.weights, flow.drives)
        )
        return Flow(weights, inputs, tuple(curves), drives), volts_a_unit, offsets
