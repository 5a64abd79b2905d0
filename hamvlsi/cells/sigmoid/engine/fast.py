"""This module simulates many mismatched chips at a time, from their cells' transfer curves."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.cells.sigmoid.characterise import Sigmoid
from hamvlsi.cells.sigmoid.engine.curves import BASIS, EDGE, KNOTS, MOVES, Curves
from hamvlsi.cells.sigmoid.engine.noise import Noise, noise_rates
from hamvlsi.models.system import Floats
from hamvlsi.variation.observed import Experiment, NoiseSource, Observed, about_equilibrium

ENTRIES = 257  # of a curve's table in the transient
SPREADING = BASIS(np.linspace(-EDGE, EDGE, ENTRIES)).T.copy()
MAX_RADIANS = 0.26  # a step
PHASE_ERROR = 2.5e-3  # in radians over the window, at most, from the steps
MIN_LAG = 1e-6  # of the top rate


@dataclass(frozen=True, eq=False)
class _Chips:
    """Chips are the transfer curves of some trials, by trial and curve.

    Each curve is the spline through `values`, taken at scale x input voltage + shift.
    """

    values: Floats
    scales: Floats
    shifts: Floats


@dataclass(frozen=True, eq=False)
class SigmoidEngine:
    """The sigmoid engine is the fast engine of a design that is built of sigmoid cells."""

    curves: Curves
    spectra: Noise
    sigmoid: Sigmoid
    experiment: Experiment
    # Lag and finite gain add these to the rates: a matrix on the outputs, and a constant.
    lags: Floats
    leaks: Floats  # by neuron, or by step and neuron
    growth: float = 0.0  # per second, that a large swing has beyond a small one
    signals: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # as the kernel takes them

    @property
    def size(self) -> int:
        return len(self.experiment.start)

    @property
    def stride(self) -> int:
        """Time steps per sample. Runge-Kutta loses (radians per step)^4 / 120 of the phase."""
        seconds, rate = self.experiment.seconds, self.experiment.top_rate
        radians = min(MAX_RADIANS, (120 * PHASE_ERROR / (rate * seconds[-1])) ** 0.25)
        return math.ceil(rate * seconds[0] / radians)

    @property
    def equilibrium_volts(self) -> Floats:
        return self.curves.equilibrium_volts

    @property
    def noise_source(self) -> NoiseSource:
        seconds = self.experiment.seconds
        return partial(noise_rates, self.spectra, seconds[-1], len(seconds) * self.stride)

    calibration_runs = 0

    @property
    def values_a_trial(self) -> int:
        samples, size = len(self.experiment.seconds), self.size
        return sum(self.curves.slopes.shape) + size * (samples + 4 * (size + samples * self.stride))

    def anchored(self, rates: Floats, drive: Floats) -> "SigmoidEngine":
        """This engine, corrected to the nominal chip's small-signal model from ngspice."""
        centre = self.experiment.centre
        assert centre is not None
        nominal = self._chips(np.zeros((1, self.curves.slopes.shape[1])))
        (outputs,), (static,), (static_drive,) = self._linearise(nominal, centre)
        lags = rates - static
        lags[np.abs(lags) < MIN_LAG * self.experiment.top_rate] = 0
        return replace(self, lags=lags, leaks=drive - static_drive - lags @ outputs)

    def observe(
        self, mismatch: Floats, noise: Floats | None = None, transient: bool = True
    ) -> Observed:
        """`noise` is added to the rates: by trial, step and neuron."""
        chips, centre = self._chips(mismatch), self.experiment.centre
        pads = mismatch @ self.curves.pads.T
        outputs = self._run(chips, mismatch, noise) + pads[:, None] if transient else None
        if centre is None:
            return Observed(outputs)
        rates, equilibrium = about_equilibrium(lambda held: self._linearise(chips, held), centre)
        return Observed(outputs, rates, equilibrium + pads)

    def _chips(self, mismatch: Floats) -> _Chips:
        curves = self.curves
        changes = (curves.slopes @ mismatch.T).T.reshape(len(mismatch), -1, MOVES + len(KNOTS))
        gains, shifts, stretches = np.moveaxis(changes[..., :MOVES], -1, 0)
        gains = gains + (curves.curvatures @ mismatch.T**2).T
        passive = (curves.passive_gains @ mismatch.T).T
        gains = np.exp(gains - passive) * (1 + passive)
        values = gains[..., None] * curves.values + changes[..., MOVES:]
        stretches = np.exp(stretches)
        chips = _Chips(np.ascontiguousarray(values), stretches / curves.windows, stretches * shifts)
        if len(terms := curves.auto_zeroed):
            # The auto-zero cancels an offset wholly, and not just to first order.
            auto_zeroed, targets = curves.factors[terms, 0], curves.targets[terms]
            at_rest = np.vecdot(BASIS(chips.shifts[:, auto_zeroed]), chips.values[:, auto_zeroed])
            excess = at_rest @ np.eye(self.size)[targets] - mismatch @ curves.residues.T
            chips.values[:, -self.size :] -= excess[..., None]
        return chips

    def _evaluate(self, chips: _Chips, held: Floats, curves: slice) -> tuple[Floats, Floats]:
        """The curves' values and slopes, at the input voltages that give these nominal outputs."""
        inputs = np.subtract(*self.sigmoid.load_pins(held)) / self.sigmoid.input_unit_volts
        scales, values = chips.scales[:, curves], chips.values[:, curves]
        places = scales * inputs[..., self.curves.sources[curves]] + chips.shifts[:, curves]
        value, slope = (np.vecdot(BASIS(places.clip(-EDGE, EDGE), k), values) for k in (0, 1))
        return value, slope * scales

    def _linearise(self, chips: _Chips, held: Floats) -> tuple[Floats, Floats, Floats]:
        curves, size = self.curves, self.size
        assert not curves.activations and curves.factors.shape[1] == 1, "as in every oscillator"
        values, slopes = self._evaluate(chips, held, slice(None))
        outputs, steepness = values[:, size : 2 * size], slopes[:, size : 2 * size]
        terms, ones = curves.factors[:, 0], np.ones(len(curves.targets))
        places = curves.targets * size + curves.sources[terms]
        to_rates = csr_array((ones, (terms, curves.targets)), (values.shape[1], size))
        to_matrix = csr_array((ones, (terms, places)), (values.shape[1], size * size))
        matrix = (slopes @ to_matrix).reshape(-1, size, size) / steepness[:, None] + self.lags
        drive = values @ to_rates + outputs @ self.lags.T + self.leaks
        gains = steepness / slopes[:, :size]
        return outputs, gains[..., None] * matrix, gains * drive

    def _run(self, chips: _Chips, mismatch: Floats, noise: Floats | None) -> Floats:
        from hamvlsi.cells.sigmoid.engine.kernel import INDEX, integrate

        curves, experiment = self.curves, self.experiment
        charges, _ = self._evaluate(chips, experiment.start, slice(self.size))
        outputs = np.empty((len(mismatch), len(experiment.seconds), self.size))
        lags, leaks = self.lags, self.leaks
        if experiment.centre is not None:
            lags = lags + self.growth * np.eye(self.size)
            leaks = leaks - self.growth * experiment.centre
        entries_a_unit = (ENTRIES - 1) / (2 * EDGE)
        integrate(
            chips.values,
            SPREADING,
            np.ascontiguousarray(chips.scales * entries_a_unit),
            np.ascontiguousarray((chips.shifts + EDGE) * entries_a_unit),
            curves.sources.astype(INDEX),
            curves.activations,
            curves.targets.astype(INDEX),
            np.where(curves.factors < 0, len(curves.sources), curves.factors).astype(INDEX),
            np.argwhere(lags).astype(INDEX, order="C"),
            lags[lags != 0],
            np.ascontiguousarray(leaks + (np.zeros((1, 1, 1)) if noise is None else noise)),
            self.signals,
            np.ascontiguousarray(charges - mismatch @ curves.release_errors.T),
            float(experiment.seconds[0] / self.stride),
            self.stride,
            outputs,
        )
        return outputs
