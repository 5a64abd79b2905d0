"""This module gives the figures of fabricated chips, and says which limits each chip misses.

A chip's error is that of its trajectory if the network is Hamiltonian or driven, and otherwise that
of its final state. An oscillator is also judged on its modes' frequencies, their Q and its offset.
"""

import math
from dataclasses import dataclass

import numpy as np

from hamvlsi import dynamics
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.settings import Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats
from hamvlsi.variation.observed import Experiment, Observed
from hamvlsi.verification import metrics

Figures = dict[str, Floats]  # by name. The first axis runs over the trials

SAMPLES = 251  # a prime, so that no whole number of periods hides between them
MAX_SAMPLES = 16 * SAMPLES
FORCED_SAMPLES_A_PERIOD = 4  # a damped or driven motion may be over in a few of them
MAX_SCAN_RADIANS = 25
WORST_RATIO = 1e3  # of a figure to its limit: a mode that does not turn has no Q at all


@dataclass(frozen=True, eq=False)
class SmallMotions:
    """Small motions are the ideal linear motion about the equilibrium, in the chip's units.

    States are fractions of the full scale, and time is in seconds.
    """

    centre: Floats
    rates: Floats
    frequencies: Floats
    full_scale: Floats  # of each state, in the user's units
    damping: Floats  # the part of `rates` that is no Hamiltonian's
    floors: Floats  # this and the next are for zero modes that stay on the chip
    leak: Floats | float


@dataclass(frozen=True, eq=False)
class Judge:
    """A judge turns what is observed of a design's chips into figures, and applies the limits."""

    experiment: Experiment
    limits: Limits
    seconds_per_unit: float
    drive: Floats | float  # the range, as a fraction of the full scale
    modes: SmallMotions | None
    on_trajectory: bool  # a chip is judged on its whole way, and not on where it ends
    at_rest: bool  # it starts at its equilibrium, so there is no motion to measure an error against
    # The remaining fields are in the user's own states.
    to_user: StateMap
    exponential: bool
    fit: metrics.TimeScaleFit
    final: metrics.FinalState

    @property
    def chip_error_key(self) -> str:
        """The key of `[limits]` that bounds the chip error."""
        keys = self.limits.bounds_on_chips(self.on_trajectory)
        return min(keys, key=lambda key: getattr(self.limits, key))

    @property
    def chip_error_limit(self) -> float:
        return getattr(self.limits, self.chip_error_key)

    @property
    def chip_error_check(self) -> str:
        """The name that the chip error has among the `ratios`."""
        return "chip_error" if self.on_trajectory else "final_state_error"

    @property
    def judged_limits(self) -> set[str]:
        """The keys of `[limits]` that each chip must meet."""
        modes = [] if self.modes is None else ["offset", "frequency_error", "min_q"]
        return {*modes, *self.limits.bounds_on_chips(self.on_trajectory)}

    def shown(self, outputs: Floats) -> Floats:
        states = self.to_user.apply(outputs)
        return np.exp(states) if self.exponential else states

    def figures(self, observed: Observed) -> Figures:
        figures = {} if observed.outputs is None else self.of_transient(observed.outputs)
        return figures if self.modes is None else figures | self._of_modes(observed, self.modes)

    def of_final_states(self, outputs: Floats) -> Figures:
        """A chip recalls if each node has its ideal sign, where that is beyond doubt."""
        states, nodes = self.shown(outputs), self.fit.groups[0]
        if self.modes is not None:
            return {"final_state": states}
        decided = np.abs(self.final.values / self.final.sizes)[nodes] > self.limits.offset
        return {
            "final_state": states,
            "final_state_error": self.final.errors(states).max(axis=1),
            "recall": 1.0 * (states * self.final.values > 0)[:, nodes][:, decided].all(axis=1),
        }

    def ratios(self, figures: Figures) -> Figures:
        """For each check, each trial's figure over its limit. It passes up to 1; a NaN fails."""
        limits, ratios = self.limits, {}
        if self.chip_error_check in figures:  # it takes a transient
            ratios[self.chip_error_check] = figures[self.chip_error_check] / self.chip_error_limit
        if self.modes is None and self.on_trajectory:  # it has no final state to settle on
            return ratios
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
        """The trajectory error between two runs, with no time scale fitted."""
        errors = (self.shown(outputs) - self.shown(others)) / self.fit.sizes
        return metrics.rms_by_group(errors, self.fit.groups).max(axis=-1)

    def _of_modes(self, observed: Observed, modes: SmallMotions) -> Figures:
        assert observed.rates is not None and observed.equilibrium is not None
        rates, equilibrium = observed.rates, observed.equilibrium
        undamped = metrics.without_damping(rates, modes.rates - modes.damping, modes.damping)
        poles = metrics.poles_by_rank(np.linalg.eigvals(undamped))
        errors = metrics.frequency_errors(poles, modes.frequencies, modes.floors)
        qualities = metrics.quality(poles, modes.floors)
        if np.any(modes.leak):
            pulls = rates @ equilibrium[..., None]
            equilibrium = np.linalg.solve(rates - modes.leak, pulls)[..., 0].astype(float)
        offsets = metrics.offsets(equilibrium, modes.centre, self.drive)
        return {
            "frequency_errors": errors,
            "qualities": qualities,
            "growths": poles.real * self.seconds_per_unit,
            "offsets": offsets,
            "frequency_error": np.abs(errors).max(axis=1),
            "min_q": qualities.min(axis=1),
            "offset": np.abs(offsets).max(axis=1),
            "weight_error": metrics.weight_error(observed.rates, modes.rates),
            "symplectic_defect": metrics.symplectic_defect(undamped, modes.full_scale),
        }

    def of_transient(self, outputs: Floats) -> Figures:
        speeds, errors = self.fit.best(self.shown(outputs[:, : len(self.fit.designed)]))
        figures = {"trajectory_error": errors, "time_scale_error": 1 / speeds - 1}
        figures |= self.of_final_states(outputs[:, -1])
        if not self.on_trajectory:
            errors = figures["final_state_error"]
        elif self.at_rest:
            errors = np.full(len(errors), np.inf)
        return {"chip_error": errors} | figures | {"drive": np.abs(outputs).max(axis=(1, 2))}


def judge_of(ideal: Reference, design: Design) -> Judge:
    system, scaling, unit = ideal.system, design.scaling, design.seconds_per_unit
    wanted = ideal.duration / ideal.judged_until
    if system.forced:
        periods = ideal.duration * ideal.rate / (2 * np.pi)
        wanted = max(wanted, FORCED_SAMPLES_A_PERIOD * periods / SAMPLES)
    samples = min(SAMPLES * math.ceil(wanted), MAX_SAMPLES)
    times = np.linspace(0, ideal.duration, samples + 1)[1:]
    judged = times[: max(2, np.searchsorted(times, ideal.judged_until, "right"))]
    fit = metrics.TimeScaleFit.of(ideal, judged, MAX_SCAN_RADIANS)
    modes = _small_motions(ideal, design)
    centre = modes.centre if modes else None
    # A chip that strays may meet steeper slopes than the reference does, and the fast engine's time
    # step must stay stable there.
    top_rate = max(ideal.top_frequency, 0 if modes else ideal.rate / 2) / unit
    from_outputs = StateMap(np.diag(scaling.full_scale), scaling.centre)
    loaded = design.outputs_loaded_for(scaling.to_sigmoid(ideal.start))
    return Judge(
        experiment=Experiment(loaded, times * unit, top_rate, centre),
        limits=ideal.limits,
        seconds_per_unit=unit,
        drive=scaling.drive,
        modes=modes,
        on_trajectory=ideal.judged_on_trajectory,
        at_rest=ideal.still,
        to_user=ideal.reduction.state_map.after(from_outputs),
        exponential=bool(system.exponentials),
        fit=fit,
        final=metrics.FinalState.of(ideal, fit.sizes),
    )


def _small_motions(ideal: Reference, design: Design) -> SmallMotions | None:
    if ideal.small_motions is None:
        return None
    small, centre = ideal.small_motions
    if not design.has_model_at(design.scaling.to_sigmoid(centre)):
        return None
    full_scale, unit = design.scaling.full_scale, design.seconds_per_unit
    rates, undamped = (
        each.weights.toarray() * full_scale / full_scale[:, None] / unit
        for each in (small, small.unforced)
    )
    frequencies = dynamics.modes(small.unforced).frequencies
    return SmallMotions(
        centre=design.scaling.to_sigmoid(centre),
        rates=rates,
        frequencies=frequencies / unit,
        full_scale=full_scale,
        damping=rates - undamped,
        floors=metrics.frequency_floors(ideal, frequencies) / unit,
        leak=metrics.zero_mode_leak(ideal, full_scale) / unit,
    )
