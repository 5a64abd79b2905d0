"""A real chip, judged from oscilloscope captures as a mismatched trial is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.flow.result import Result
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.pdk.corners import TYPICAL, Corner, as_corner
from hamvlsi.storage import plain
from hamvlsi.variation.captures import LEAST_SAMPLES, Capture, read_captures
from hamvlsi.variation.fitting import BIN_RADIANS, Fit, Trace, fit_flow
from hamvlsi.variation.judge import WORST_RATIO, Figures, Judge, judge_of
from hamvlsi.variation.observed import Observed
from hamvlsi.verification.verdict import Check, Judged

MAX_STATES = 32  # of an oscillator: the fit has an unknown for every pair of them
OTHERS = 400  # chips that the captures allow, from which the uncertainties come
SURE = 0.975  # the share of those that must meet a limit too
MAX_MISFIT = 0.05
MOST_RADIANS_A_SAMPLE, LEAST_RADIANS, MOST_RADIANS = 1.0, 10 * BIN_RADIANS, 2e4
MOST_OUTPUT = 1.5  # of the full scale
# Over the designed time scale. The foundry's corners, all combined, give 0.66 to 1.38.
FASTEST_WAFER, SLOWEST_WAFER = 0.6, 1.5
TIME_SCALES = np.geomspace(FASTEST_WAFER, SLOWEST_WAFER, 93)  # 1% apart
NOT_CHECKED = "the chip error: captures are judged on their modes, or on where they end"
LAST_SHARE = 0.05  # of the window, that a final state is the mean of


@dataclass(frozen=True, eq=False)
class Measurement(Result, Judged):
    circuit: Circuit
    judge: Judge
    captures: tuple[Capture, ...]
    figures: Figures  # the best estimate, and then others that the captures allow as well
    fit: Fit | None  # of an oscillator
    time_scale: float  # over the designed one: what the chip's wafer does to all its rates alike
    plot: str | None = None

    @property
    def checks(self) -> tuple[Check, ...]:
        """Each figure over its limit, and that again at the far end of its uncertainty."""
        figures = self.figures
        if self.fit:
            figures = figures | {"frequency_error": _frequency_spreads(figures)}
        ratios = self.judge.ratios(figures)
        checks = [Check(name, float(each[0]), 1, "over its limit") for name, each in ratios.items()]
        unsure = [name for name, x in ratios.items() if x[0] <= 1 < np.quantile(x, SURE)]
        advice = f"{', '.join(unsure)}: capture for longer, more states, or other starts"
        checks.append(Check("unresolved", len(unsure), 0, advice * bool(unsure)))
        if self.fit:
            what = "of the motion is neither linear nor white noise"
            checks.append(Check("misfit", self.fit.misfit, MAX_MISFIT, what))
            most = (SLOWEST_WAFER if self.time_scale > 1 else FASTEST_WAFER) - 1
            shift = (self.time_scale - 1) / most
            checks.append(Check("wafer_speed", shift, 1, "over the most that a wafer has"))
        return tuple(checks)

    @property
    def not_checked(self) -> tuple[str, ...]:
        omissions, judged = [NOT_CHECKED], self.judge.judged_limits
        if self.fit:
            judged = {"frequency_error", "min_q", "offset"}
        if len(self.modes()) == 1:
            omissions.append("the frequency: with one mode, its error looks like the wafer's speed")
        return *omissions, *self.judge.limits.not_judged(judged, "on a measured chip")

    def modes(self) -> list[dict[str, float]]:
        """Uncertainties are standard errors. Q's interval, at 95%, may be open at the top."""
        if self.judge.modes is None:
            return []
        modes, ideal = [], self.judge.modes.frequencies * self.judge.seconds_per_unit
        columns = (self.figures[name].T for name in ("frequency_errors", "qualities", "growths"))
        for k, (errors, qualities, growths) in enumerate(zip(*columns, strict=True)):
            losses = np.quantile(np.sign(growths) / qualities.clip(1e-3), [1 - SURE, SURE])
            most = np.inf if losses.prod() <= 0 else 1 / np.abs(losses).min()
            modes.append(
                {
                    "index": self.circuit.ideal.reduction.zero_modes + k,
                    "ideal_frequency": ideal[k],
                    "frequency": ideal[k] * (1 + errors[0]),
                    "frequency_uncertainty": ideal[k] * errors.std(),
                    "frequency_error": errors[0],
                    "q": qualities[0],
                    "q_interval": (1 / np.abs(losses).max(), most),
                    "growth": growths[0],
                    "growth_uncertainty": growths.std(),
                }
            )
        return modes

    def to_json(self) -> dict[str, Any]:
        design, figures, modes = self.circuit.design, self.figures, self.modes()
        single = {name: each for name, each in figures.items() if each.ndim == 1}
        uncertainties = {name: each.std() for name, each in single.items() if name != "min_q"}
        for name in single.keys() & {"symplectic_defect", "weight_error"}:
            # Noise adds to a norm in quadrature, so this is what noise alone would show.
            uncertainties[name] = np.sqrt(abs(np.mean(single[name] ** 2) - single[name][0] ** 2))
        result = {
            "name": self.circuit.network.name,
            "design_hash": design.hash,
            "corner": design.corner.name,
            "seconds_per_unit": design.seconds_per_unit,
            "captures": len(self.captures),
            "starts": len({each.start for each in self.captures}),
            **self.verdict_json(),
            **{name: each[0] for name, each in single.items()},
            "uncertainties": uncertainties,
            "modes": modes,
            "time_scale_error": self.time_scale - 1,
            "not_checked": self.not_checked,
            "plot": self.plot,
        }
        if self.fit is None:
            system = self.circuit.network.system
            finals = system.by_group(figures["final_state"][0]).values()
            return plain(result | {"final_state": dict(zip(system.names, finals, strict=True))})
        offsets = dict(zip(design.system.labels, figures["offsets"][0], strict=True))
        return plain(
            result | {"frequency_spread": _frequency_spreads(figures)[0], "offsets": offsets}
        )


def _common_speeds(figures: Figures) -> Floats:
    """For each estimate, the median over the modes of their frequency over the designed one."""
    return np.median(1 + figures["frequency_errors"], axis=1).clip(1 / WORST_RATIO)


def _frequency_spreads(figures: Figures) -> Floats:
    """For each estimate, the worst mode's error once the common shift in speed is taken out."""
    speeds = (1 + figures["frequency_errors"]) / _common_speeds(figures)[:, None]
    return np.abs(speeds - 1).max(axis=1)


def verify_measured(
    network: Network,
    waveforms: Path | str | Iterable[Path | str | Capture],
    out: Path | str | None = None,
    *,
    corner: Corner | str = TYPICAL,
) -> Measurement:
    """Judge a chip from CSV files of captures, or from `Capture`s. With `out`, draw them there.

    `corner` gives the conditions on the bench, which set the time scale and the volts expected.
    """
    corner = as_corner(corner)
    if network.system.paired and network.system.size > MAX_STATES:
        raise InputError(f"Captures are fitted for up to {MAX_STATES // 2} pairs.")
    circuit = netlist(network, must_fit=True).at(corner)
    design, judge = circuit.design, judge_of(circuit.ideal, circuit.design)
    captures: list[Capture] = []
    for each in [waveforms] if isinstance(waveforms, Path | str) else waveforms:
        if isinstance(each, Capture):
            captures.append(each)
        else:
            captures += read_captures(Path(each), design.system.labels, corner.supply_volts)
    traces = _traces(captures, circuit, judge)
    if judge.modes is None:
        fit, time_scale = None, _time_scale(traces, circuit, judge)
        figures = judge.of_final_states(_final_states(traces, circuit, judge, time_scale))
    else:
        rate = judge.experiment.top_rate
        fit = fit_flow(traces, judge.modes.rates / rate, judge.modes.centre, OTHERS)
        figures = judge.figures(Observed(None, fit.rates * rate, fit.rests))
        time_scale = 1 / _common_speeds(figures)[0]
    result = Measurement(circuit, judge, tuple(captures), figures, fit, time_scale)
    if out is None:
        return result
    from hamvlsi.report.measured import draw_measured

    plot = network.output(Path(out), f"{design.name}_measured.png")
    outcome = "passed" if result.passed else f"FAILED on {', '.join(result.failures)}"
    title = f"{design.name} as measured: {outcome}"
    shown = (fit.traces, fit.fitted) if fit else ([each.binned() for each in traces], None)
    draw_measured(plot, title, design.system.labels, judge.experiment.top_rate, *shown)
    return replace(result, plot=plot.name)


def _traces(captures: Sequence[Capture], circuit: Circuit, judge: Judge) -> list[Trace]:
    design, rate = circuit.design, judge.experiment.top_rate
    full_volts = design.cells.sigmoid.full_scale_volts
    full_volts *= design.cells.buffer_gain if design.addressed else 1
    if not captures:
        raise InputError("There are no captures to judge.")
    starts, traces = sorted({each.start for each in captures}), []
    for each in captures:
        seconds, volts = np.asarray(each.seconds, float), np.asarray(each.volts, float)
        if not (
            each.state in range(design.system.size)
            and seconds.shape == volts.shape == (max(volts.size, LEAST_SAMPLES),)
            and np.isfinite([seconds, volts]).all()
            and (np.diff(seconds, prepend=-1e-300) > 0).all()
        ):
            raise InputError(
                f"A capture needs one of the chip's states, and {LEAST_SAMPLES} or more finite "
                "samples whose times rise from the release."
            )
        which, step = (
            f"A capture of {design.system.labels[each.state]}",
            np.median(np.diff(seconds)),
        )
        if judge.modes and step * rate > MOST_RADIANS_A_SAMPLE:
            raise InputError(
                f"{which} has a sample every {step:.3g} s, and this chip needs one every "
                f"{MOST_RADIANS_A_SAMPLE / rate:.3g} s. Times must be in seconds, or headed as in "
                "`time (us)`."
            )
        if not LEAST_RADIANS <= np.ptp(seconds) * rate <= seconds[-1] * rate <= MOST_RADIANS:
            raise InputError(
                f"{which} lasts {np.ptp(seconds):.3g} s. For this chip, give from "
                f"{LEAST_RADIANS / rate:.3g} to {MOST_RADIANS / rate:.3g} s after the release."
            )
        if abs(volts.mean()) > full_volts * MOST_OUTPUT or volts.std() > full_volts * MOST_OUTPUT:
            raise InputError(
                f"{which} reaches {np.abs(volts).max():.3g} V, and the chip gives {full_volts:.2g} "
                "V at most. Give the difference of its two lines, in volts, with no probe's factor."
            )
        start, timing = starts.index(each.start), each.timing_seconds * rate
        traces.append(Trace(each.state, start, seconds * rate, volts / full_volts, timing))
    return traces


def _time_scale(traces: Sequence[Trace], circuit: Circuit, judge: Judge) -> float:
    """The one, among those that wafers have, at which the ideal motion fits the captures best."""
    ideal, scaling = circuit.ideal, circuit.design.scaling
    radians_a_unit = judge.experiment.top_rate * judge.seconds_per_unit
    binned = [each.binned() for each in traces]

    def misfit(time_scale: float) -> float:
        total = 0.0
        for trace in binned:
            times = (trace.times / radians_a_unit / time_scale).clip(max=ideal.duration)
            wanted = scaling.to_sigmoid(ideal.motion(times))[:, trace.state]
            total += np.sum((trace.values - wanted) ** 2)
        return total

    return 1.0 if ideal.still else float(min(TIME_SCALES, key=misfit))


def _final_states(
    traces: Sequence[Trace], circuit: Circuit, judge: Judge, time_scale: float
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
    for state, label in enumerate(circuit.design.system.labels):
        its = [each for each in traces if each.state == state]
        last = [x.values[np.abs(x.times - end) <= LAST_SHARE * end] for x in its]
        if len(values := np.concatenate([[], *last])) < 2:
            raise InputError(f"No capture shows {label} at the window's end, {end / rate:.3g} s.")
        means.append(values.mean())
        errors.append(values.std(ddof=1) / np.sqrt(len(values)))
    others = np.random.default_rng(0).normal(means, errors, (OTHERS, len(means)))
    return np.vstack([means, others])
