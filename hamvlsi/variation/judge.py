"""The figures of fabricated chips, and which of the limits each misses.

A chip's error is that of its trajectory if the network conserves an energy, and otherwise that of
its final state. An oscillator is also judged on its modes' frequencies, their Q and its offset.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline

from hamvlsi import dynamics
from hamvlsi.circuit.calibration import outputs_loaded_by
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.form import symplectic_unit
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.models.settings import Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats
from hamvlsi.variation.observed import Experiment, Observed
from hamvlsi.verification.figures import SCAN
from hamvlsi.verification.identify import quality
from hamvlsi.verification.nonlinear import FLOOR

Figures = dict[str, Floats]  # by name. The first axis runs over the trials

SAMPLES = 251  # a prime, so that no whole number of periods hides between them
MOST_SAMPLES = 16 * SAMPLES
RADIANS_A_SPEED = 0.5  # at the window's end, from one speed of the scan to the next
MOST_SPEEDS_A_SIDE = 50
FINER = 64  # the spline between the speeds is searched this much more finely
WORST_RATIO = 1e3  # of a figure to its limit: a mode that does not turn has no Q at all


@dataclass(frozen=True, eq=False)
class Modes:
    """The ideal small motions, of the outputs and per second."""

    centre: Floats
    rates: Floats
    frequencies: Floats
    form: Floats  # times the rates of a Hamiltonian flow, it gives a symmetric matrix


@dataclass(frozen=True, eq=False)
class Judge:
    experiment: Experiment
    limits: Limits
    seconds_per_unit: float
    drive: Floats | float  # the range, in shares of the full scale
    modes: Modes | None
    conserved: bool  # the network has an energy that must not change
    at_rest: bool  # it starts at its equilibrium, so there is no motion to measure an error against
    # The rest is of the user's own states.
    to_user: StateMap
    exponential: bool
    groups: tuple[slice, ...]
    sizes: Floats  # that an error on the way is a share of
    speeds: Floats
    motions: Floats  # the ideal one over `sizes`: by speed, sample that is judged, and state
    final: Floats
    final_sizes: Floats

    @property
    def chip_error_key(self) -> str:
        """The key of `[limits]` that bounds the chip error."""
        keys = self.limits.bounds_on_chips(self.conserved)
        return min(keys, key=lambda key: getattr(self.limits, key))

    @property
    def chip_error_limit(self) -> float:
        return getattr(self.limits, self.chip_error_key)

    @property
    def chip_error_check(self) -> str:
        """The name that the chip error has among the `ratios`."""
        return "chip_error" if self.conserved else "final_state_error"

    @property
    def judged_limits(self) -> set[str]:
        """The keys of `[limits]` that each chip must meet."""
        modes = [] if self.modes is None else ["frequency_error", "min_q"]
        return {"offset", *modes, *self.limits.bounds_on_chips(self.conserved)}

    def shown(self, outputs: Floats) -> Floats:
        states = self.to_user.apply(outputs)
        return np.exp(states) if self.exponential else states

    def figures(self, observed: Observed) -> Figures:
        figures = {} if observed.outputs is None else self._of_transient(observed.outputs)
        return figures if self.modes is None else figures | self._of_modes(observed, self.modes)

    def of_final_states(self, outputs: Floats) -> Figures:
        """A chip recalls if each node has its ideal sign, where that is beyond doubt."""
        states, nodes = self.shown(outputs), self.groups[0]
        if self.modes is not None:
            return {"final_state": states}
        decided = np.abs(self.final / self.final_sizes)[nodes] > self.limits.offset
        return {
            "final_state": states,
            "final_state_error": (np.abs(states - self.final) / self.final_sizes).max(axis=1),
            "recall": 1.0 * (states * self.final > 0)[:, nodes][:, decided].all(axis=1),
        }

    def ratios(self, figures: Figures) -> Figures:
        """For each check, each trial's figure over its limit. It passes up to 1; a NaN fails."""
        limits, ratios = self.limits, {}
        if self.chip_error_check in figures:  # it takes a transient
            ratios[self.chip_error_check] = figures[self.chip_error_check] / self.chip_error_limit
        if self.modes is None:
            return {"final_state_error": figures["final_state_error"] / limits.offset} | ratios
        return ratios | {
            "frequency_error": figures["frequency_error"] / limits.frequency_error,
            "min_q": limits.min_q / np.maximum(figures["min_q"], limits.min_q / WORST_RATIO),
            "offset": figures["offset"] / limits.offset,
        }

    def scores(self, figures: Figures) -> Floats:
        """Each trial's worst ratio."""
        return np.max(list(self.ratios(figures).values()), axis=0)

    def distance(self, outputs: Floats, others: Floats) -> Floats:
        """Between two runs, as a trajectory error is taken, with no time scale fitted."""
        squares = ((self.shown(outputs) - self.shown(others)) / self.sizes) ** 2
        return np.sqrt(np.max([squares[..., each].mean(axis=(-2, -1)) for each in self.groups], 0))

    def _of_modes(self, observed: Observed, modes: Modes) -> Figures:
        """Mismatch mixes neighbouring modes, so they are paired with the ideal ones by rank."""
        assert observed.rates is not None and observed.rest is not None
        poles = np.linalg.eigvals(observed.rates).astype(complex)
        order = np.lexsort((poles.real, poles.imag))[:, len(modes.frequencies) :]
        poles = np.take_along_axis(poles, order, axis=1)
        errors, qualities = poles.imag / modes.frequencies - 1, quality(poles)
        offsets = (observed.rest - modes.centre) / self.drive
        form = modes.form @ observed.rates
        return {
            "frequency_errors": errors,
            "qualities": qualities,
            "growths": poles.real * self.seconds_per_unit,
            "offsets": offsets,
            "frequency_error": np.abs(errors).max(axis=1),
            "min_q": qualities.min(axis=1),
            "offset": np.abs(offsets).max(axis=1),
            "weight_error": _size(observed.rates - modes.rates) / _size(modes.rates),
            "symplectic_defect": _size(form - form.mT) / (2 * _size(form)),
        }

    def _of_transient(self, outputs: Floats) -> Figures:
        figures = self._of_path(self.shown(outputs[:, : self.motions.shape[1]]) / self.sizes)
        figures |= self.of_final_states(outputs[:, -1])
        errors = figures["trajectory_error" if self.conserved else "final_state_error"]
        if self.conserved and self.at_rest:
            errors = np.full(len(errors), np.inf)
        return {"chip_error": errors} | figures | {"drive": np.abs(outputs).max(axis=(1, 2))}

    def _of_path(self, states: Floats) -> Figures:
        """The mean square miss at every speed is one product of matrices; a spline joins them."""
        squares = []
        for group in self.groups:
            found, ideal = (x[..., group].reshape(len(x), -1) for x in (states, self.motions))
            sums = np.vecdot(found, found)[:, None] - 2 * found @ ideal.T + np.vecdot(ideal, ideal)
            squares.append(sums)
        speeds, by_group = self.speeds, np.array(squares)
        if len(speeds) > 1:
            speeds = np.linspace(speeds[0], speeds[-1], FINER * (len(speeds) - 1) + 1)
            spline = make_interp_spline(self.speeds, np.eye(len(self.speeds)), k=7)
            by_group = by_group @ spline(speeds).T
        best = by_group.sum(axis=0).argmin(axis=1)
        counts = [states[0, :, group].size for group in self.groups]
        worst = (by_group[:, np.arange(len(best)), best].T / counts).max(axis=1)
        return {
            "trajectory_error": np.sqrt(worst.clip(0)),
            "time_scale_error": 1 / speeds[best] - 1,
        }


def judge_of(ideal: Ideal | Course, design: Design) -> Judge:
    system, scaling, unit = ideal.system, design.scaling, design.seconds_per_unit
    samples = min(SAMPLES * math.ceil(ideal.duration / ideal.judged_until), MOST_SAMPLES)
    times = np.linspace(0, ideal.duration, samples + 1)[1:]
    judged = times[: max(2, np.searchsorted(times, ideal.judged_until, "right"))]
    radians = ideal.top_frequency * judged[-1]
    side = int(np.clip(SCAN * radians / RADIANS_A_SPEED, 5, MOST_SPEEDS_A_SIDE))
    reach = min(SCAN, (side + 1) * RADIANS_A_SPEED / radians)
    speeds = np.ones(1) if ideal.still else 1 + np.linspace(-reach, reach, 2 * side + 1)
    motions = np.array([system.shown(ideal.motion(judged * speed)) for speed in speeds])
    sizes = ideal.sizes(motions[len(speeds) // 2])
    final = system.shown(ideal.motion([ideal.duration])[0])
    largest = system.by_group(np.maximum(np.abs(final), FLOOR * sizes)).values()
    modes = _small_motions(ideal, design)
    centre = modes.centre if modes else None
    # A chip that strays may meet steeper slopes than the ideal motion does. Its steps stay stable.
    top_rate = max(ideal.top_frequency, 0 if modes else ideal.rate / 2) / unit
    ends = np.cumsum(system.sizes).tolist()
    from_outputs = StateMap(np.diag(scaling.full_scale), scaling.centre)
    load_volts = np.subtract(*design.load_pins(scaling.to_sigmoid(ideal.start)))
    loaded = outputs_loaded_by(design.cells.sigmoid, load_volts)
    conserved = isinstance(ideal, Ideal) or ideal.conserved
    return Judge(
        experiment=Experiment(loaded, times * unit, top_rate, centre),
        limits=ideal.limits,
        seconds_per_unit=unit,
        drive=scaling.drive,
        modes=modes,
        conserved=conserved,
        at_rest=ideal.still,
        to_user=ideal.reduction.state_map.after(from_outputs),
        exponential=bool(system.exponentials),
        groups=tuple(map(slice, [0, *ends], ends)),
        sizes=sizes,
        speeds=speeds,
        motions=motions / sizes,
        final=final,
        final_sizes=np.repeat([each.max() for each in largest], system.sizes),
    )


def _small_motions(ideal: Ideal | Course, design: Design) -> Modes | None:
    if isinstance(ideal, Ideal):
        small, centre = design.system, dynamics.equilibrium(design.system)
    elif ideal.linearised is None or ideal.motion.centre is None:
        return None
    else:
        small, centre = ideal.linearised, ideal.motion.centre
    full_scale, unit = design.scaling.full_scale, design.seconds_per_unit
    rates = small.weights.toarray() * full_scale / full_scale[:, None] / unit
    axes = full_scale / full_scale.max()
    form = axes[:, None] * symplectic_unit(small.pairs).toarray() * axes
    frequencies = dynamics.modes(small).frequencies / unit
    outputs = design.scaling.to_sigmoid(centre)
    return Modes(outputs, rates, frequencies, form)


def _size(matrices: Floats) -> Floats:
    return np.linalg.norm(matrices, axis=(-2, -1))
