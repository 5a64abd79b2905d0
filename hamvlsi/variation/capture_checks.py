"""Checking a real chip's oscilloscope captures, and estimating its figures from them."""

from collections.abc import Sequence

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.reference import Reference
from hamvlsi.errors import InputError
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats
from hamvlsi.variation.captures import MIN_SAMPLES, Capture
from hamvlsi.variation.fitting import BIN_RADIANS, Fit, Trace, fit_flow
from hamvlsi.variation.judge import WORST_RATIO, Figures, Judge
from hamvlsi.variation.observed import Observed

MAX_STATES = 32  # an oscillator's fit has an unknown for every two states
RESAMPLES = 400  # this many chips that fit the captures give the uncertainties
MAX_RADIANS_A_SAMPLE, MIN_RADIANS, MAX_RADIANS = 1.0, 10 * BIN_RADIANS, 2e4
MAX_OUTPUT = 1.5  # of the full scale
# These are time scales over the designed one. The foundry's combined corners give 0.66 to 1.38.
FASTEST_WAFER, SLOWEST_WAFER = 0.6, 1.5
TIME_SCALES = np.geomspace(FASTEST_WAFER, SLOWEST_WAFER, 93)  # 1% apart
FIRST_RADIANS = 0.5  # a capture that begins later would have to be extrapolated too far
WHOLE_RUN = "captures of every state over the whole window, from the file's start, as `start` 0"
FINAL_FRACTION = 0.05  # a final state is the mean over this fraction of the window


def estimate_figures(
    traces: Sequence[Trace], ideal: Reference, design: Design, judge: Judge
) -> tuple[Figures, Fit | None, float]:
    """The chip's figures, the fit if it oscillates, and its time scale over the designed one."""
    whole = _whole_run(traces, design, judge) if design.state_map else None
    if judge.modes is not None:
        rate, read = judge.experiment.top_rate, _read_map(design)
        unread = np.linalg.inv(read.matrix)
        rates, centre = unread @ judge.modes.rates @ read.matrix, judge.modes.centre - read.offset
        fit = fit_flow(traces, rates / rate, unread @ centre, RESAMPLES)
        rates = read.matrix @ fit.rates @ unread
        figures = judge.figures(Observed(None, rates * rate, read.apply(fit.rests)))
        if whole:
            figures["chip_error"] = whole["chip_error"]
        return figures, fit, 1 / _common_speeds(figures)[0]
    if whole:
        return whole, None, 1 + whole["time_scale_error"][0]
    if design.state_map:
        raise InputError(f"A non-linear chip is judged on {WHOLE_RUN}.")
    time_scale = _time_scale(traces, ideal, design, judge)
    return judge.of_final_states(_final_states(traces, design, judge, time_scale)), None, time_scale


def _read_map(design: Design) -> StateMap:
    """From what the pins show to the chip's states, both as fractions of the full scale."""
    scale, centre = design.scaling.full_scale, design.scaling.centre
    if design.state_map is None:
        return StateMap.identity(len(scale))
    to_units, to_fractions = StateMap(np.diag(scale), centre), np.diag(1 / scale)
    return StateMap(to_fractions, -centre / scale).after(design.state_map).after(to_units)


def _whole_run(traces: Sequence[Trace], design: Design, judge: Judge) -> Figures | None:
    """The figures of the file's start, if every state was captured from it to the window's end.

    If the captures repeat that run, these are the figures of the worst repeat.
    """
    from scipy.interpolate import CubicSpline

    times = (judge.experiment.seconds + design.pin_delay_seconds) * judge.experiment.top_rate
    by_state: list[list[Floats]] = [[] for _ in range(design.system.size)]
    for each in traces:
        if each.start == 0 and each.times[0] <= FIRST_RADIANS and each.times[-1] >= times[-1]:
            by_state[each.state].append(CubicSpline(each.times, each.values)(times))
    if not all(by_state):
        return None
    shape = max(map(len, by_state)), len(times)  # a state with fewer captures repeats them
    outputs = np.stack([np.resize(each, shape) for each in by_state], axis=-1)
    figures = judge.of_transient(_read_map(design).apply(outputs))
    return {name: each[[figures["chip_error"].argmax()]] for name, each in figures.items()}


def _common_speeds(figures: Figures) -> Floats:
    """For each estimate, the median over the modes of their frequency over the designed one."""
    return np.median(1 + figures["frequency_errors"], axis=1).clip(1 / WORST_RATIO)


def frequency_spreads(figures: Figures) -> Floats:
    """For each estimate, the worst mode's error once the common shift in speed is taken out."""
    speeds = (1 + figures["frequency_errors"]) / _common_speeds(figures)[:, None]
    return np.abs(speeds - 1).max(axis=1)


def checked_traces(captures: Sequence[Capture], design: Design, judge: Judge) -> list[Trace]:
    """The captures in radians and fractions of full scale. It refuses any that cannot be right."""
    rate = judge.experiment.top_rate
    full_volts = design.full_scale_volts * design.output_gain
    if not captures:
        raise InputError("There are no captures to judge.")
    # The number 0 stays that of the file's start, even if no capture has it.
    starts, traces = [0, *sorted({each.start for each in captures} - {0})], []
    for each in captures:
        seconds, volts = np.asarray(each.seconds, float), np.asarray(each.volts, float)
        if not (
            each.state in range(design.system.size)
            and seconds.shape == volts.shape == (max(volts.size, MIN_SAMPLES),)
            and np.isfinite([seconds, volts]).all()
            and (np.diff(seconds, prepend=-1e-300) > 0).all()
        ):
            raise InputError(
                f"A capture needs one of the chip's states, and {MIN_SAMPLES} or more finite "
                "samples whose times rise from the release."
            )
        which = f"A capture of {design.system.labels[each.state]}"
        step = np.median(np.diff(seconds))
        if judge.modes and step * rate > MAX_RADIANS_A_SAMPLE:
            raise InputError(
                f"{which} has a sample every {step:.3g} s, and this chip needs one every "
                f"{MAX_RADIANS_A_SAMPLE / rate:.3g} s. Times must be in seconds, or headed as in "
                "`time (us)`."
            )
        if not MIN_RADIANS <= np.ptp(seconds) * rate <= seconds[-1] * rate <= MAX_RADIANS:
            raise InputError(
                f"{which} lasts {np.ptp(seconds):.3g} s. For this chip, give from "
                f"{MIN_RADIANS / rate:.3g} to {MAX_RADIANS / rate:.3g} s after the release."
            )
        if abs(volts.mean()) > full_volts * MAX_OUTPUT or volts.std() > full_volts * MAX_OUTPUT:
            raise InputError(
                f"{which} reaches {np.abs(volts).max():.3g} V, and the chip gives {full_volts:.2g} "
                "V at most. Give the difference of its two lines, in volts, with no probe "
                "attenuation."
            )
        start, timing = starts.index(each.start), each.timing_seconds * rate
        traces.append(Trace(each.state, start, seconds * rate, volts / full_volts, timing))
    return traces


def _time_scale(traces: Sequence[Trace], ideal: Reference, design: Design, judge: Judge) -> float:
    """The time scale, within the process spread, at which the ideal motion fits best."""
    radians_a_unit = judge.experiment.top_rate * judge.seconds_per_unit
    binned = [each.binned() for each in traces]

    def misfit(time_scale: float) -> float:
        total = 0.0
        for trace in binned:
            times = (trace.times / radians_a_unit / time_scale).clip(max=ideal.duration)
            wanted = design.scaling.to_sigmoid(ideal.motion(times))[:, trace.state]
            total += np.sum((trace.values - wanted) ** 2)
        return total

    return 1.0 if ideal.still else float(min(TIME_SCALES, key=misfit))


def _final_states(
    traces: Sequence[Trace], design: Design, judge: Judge, time_scale: float
) -> Floats:
    """The outputs at the window's end, and then others within their standard errors.

    A slow chip's window is longer. If its captures stop at the designed end, it is judged there.
    """
    if len({each.start for each in traces}) > 1:
        raise InputError("A network that does not oscillate is judged from its file's start alone.")
    rate = judge.experiment.top_rate
    designed = judge.experiment.seconds[-1] * rate
    end = min(time_scale * designed, max(designed, min(each.times[-1] for each in traces)))
    means, errors = [], []
    for state, label in enumerate(design.system.labels):
        its = [each for each in traces if each.state == state]
        last = [x.values[np.abs(x.times - end) <= FINAL_FRACTION * end] for x in its]
        if len(values := np.concatenate([[], *last])) < 2:
            raise InputError(f"No capture shows {label} at the window's end, {end / rate:.3g} s.")
        means.append(values.mean())
        errors.append(values.std(ddof=1) / np.sqrt(len(values)))
    others = np.random.default_rng(0).normal(means, errors, (RESAMPLES, len(means)))
    return np.vstack([means, others])
