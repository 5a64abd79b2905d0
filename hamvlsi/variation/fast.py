"""The fast engine: a chip as its cells' curves, many chips at a time."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.circuit.characterise import Sigmoid
from hamvlsi.models.system import Floats
from hamvlsi.variation.curves import BASIS, EDGE, KNOTS, MOVES, Curves
from hamvlsi.variation.observed import Experiment, Observed, about_rest

ENTRIES = 257  # of a curve's table in the transient
SPREADING = BASIS(np.linspace(-EDGE, EDGE, ENTRIES)).T.copy()
MOST_RADIANS = 0.26  # a step
PHASE_ERROR = 2.5e-3  # in radians over the window, at most, from the steps
LEAST_LAG = 1e-6  # of the top rate


@dataclass(frozen=True, eq=False)
class _Chips:
    """By trial and curve: the spline through `values`, taken at scale x potential + shift."""

    values: Floats
    scales: Floats
    shifts: Floats


@dataclass(frozen=True, eq=False)
class FastEngine:
    curves: Curves
    sigmoid: Sigmoid
    experiment: Experiment
    # What lag and finite gain add to the rates, as a matrix on the outputs and a constant.
    lags: Floats
    leaks: Floats
    growth: float = 0.0  # per second, that a large swing has beyond a small one

    @property
    def size(self) -> int:
        return len(self.experiment.start)

    @property
    def stride(self) -> int:
        """Steps a sample. Runge and Kutta's rule loses (radians a step)^4 / 120 of the phase."""
        seconds, rate = self.experiment.seconds, self.experiment.top_rate
        radians = min(MOST_RADIANS, (120 * PHASE_ERROR / (rate * seconds[-1])) ** 0.25)
        return math.ceil(rate * seconds[0] / radians)

    def anchored(self, rates: Floats, drive: Floats) -> "FastEngine":
        """With the nominal chip's small-signal model, as ngspice measures it at the centre."""
        centre = self.experiment.centre
        assert centre is not None
        nominal = self._chips(np.zeros((1, self.curves.slopes.shape[1])))
        (outputs,), (static,), (static_drive,) = self._linearise(nominal, centre)
        lags = rates - static
        lags[np.abs(lags) < LEAST_LAG * self.experiment.top_rate] = 0
        return replace(self, lags=lags, leaks=drive - static_drive - lags @ outputs)

    def observe(
        self, draws: Floats, noise: Floats | None = None, transient: bool = True
    ) -> Observed:
        """`noise` is added to the rates: by trial, step and neuron."""
        chips, centre = self._chips(draws), self.experiment.centre
        pads = draws @ self.curves.pads.T
        outputs = self._run(chips, draws, noise) + pads[:, None] if transient else None
        if centre is None:
            return Observed(outputs)
        rates, rest = about_rest(lambda held: self._linearise(chips, held), centre)
        return Observed(outputs, rates, rest + pads)

    def _chips(self, draws: Floats) -> _Chips:
        curves = self.curves
        changes = (curves.slopes @ draws.T).T.reshape(len(draws), -1, MOVES + len(KNOTS))
        gains, shifts, stretches = np.moveaxis(changes[..., :MOVES], -1, 0)
        gains = gains + (curves.bends @ draws.T**2).T
        passive = (curves.passive_gains @ draws.T).T
        values = (np.exp(gains - passive) * (1 + passive))[..., None] * curves.values + changes[
            ..., MOVES:
        ]
        stretches = np.exp(stretches)
        chips = _Chips(np.ascontiguousarray(values), stretches / curves.windows, stretches * shifts)
        if len(curves.zeroed):  # zeroing cancels an offset whole, and not just to first order
            zeroed, targets = curves.factors[curves.zeroed, 0], curves.targets[curves.zeroed]
            at_rest = np.vecdot(BASIS(chips.shifts[:, zeroed]), chips.values[:, zeroed])
            excess = at_rest @ np.eye(self.size)[targets] - draws @ curves.residues.T
            chips.values[:, -self.size :] -= excess[..., None]
        return chips

    def _evaluate(self, chips: _Chips, held: Floats, curves: slice) -> tuple[Floats, Floats]:
        """Values and slopes, with the neurons at the potentials of these nominal outputs."""
        potentials = np.subtract(*self.sigmoid.load_pins(held)) / self.sigmoid.potential_volts
        scales, values = chips.scales[:, curves], chips.values[:, curves]
        places = scales * potentials[..., self.curves.sources[curves]] + chips.shifts[:, curves]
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

    def _run(self, chips: _Chips, draws: Floats, noise: Floats | None) -> Floats:
        from hamvlsi.variation.kernel import INDEX, integrate

        curves, experiment = self.curves, self.experiment
        charges, _ = self._evaluate(chips, experiment.start, slice(self.size))
        outputs = np.empty((len(draws), len(experiment.seconds), self.size))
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
            np.ascontiguousarray(charges - draws @ curves.kicks.T),
            float(experiment.seconds[0] / self.stride),
            self.stride,
            outputs,
        )
        return outputs
