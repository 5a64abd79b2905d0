"""The calibration of a non-linear chip, which works through its pins alone.

It makes some runs, and compares their ends with the ideal ones. The ideal equations say how each
trim, the state map and the time scale move those ends, so least squares gives better values of all
three. Each round has longer runs, which magnify what is left.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear import codes
from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, CountingBench, PinBench
from hamvlsi.cells.linear.calibration import Calibration, Calibrator, measure_load_pins
from hamvlsi.cells.linear.identify import FASTEST_CORNER, MAX_DELAY_RADIANS, MAX_SPEED
from hamvlsi.cells.piecewise.runs import STEP_RADIANS, Runs, by_weight
from hamvlsi.models.system import Floats

# What is expected of a chip before any run. Its scale follows the supply, as its breakpoints do.
MAP_SIGMA, SCALE_SIGMA, SPEED_SIGMA = 0.03, 0.03, 1.0
MAX_MAP_CHANGE = 0.3  # only a broken chip reaches this
LOST_VOLTS = 0.15
LOAD_REPEATS = 2
TRACE_RADIANS = 2  # a longer trace would take an error in its speed for a delay


class Round(NamedTuple):
    """A round is one set of runs, and the corrections that follow from it."""

    lengths: tuple[int, ...]  # which of the runs' lengths it takes
    volts: float  # an RMS error of this size is worth a change of the expected size
    step: float  # or a step of this size: long runs are linear only in small changes
    trims: codes.TrimRound | None  # how it sets the trims, if it does


ROUNDS = (
    # A chip may be a third too fast, which takes three steps to find well enough for longer runs.
    Round((0,), 0.03, 0.5, None),
    Round((0,), 0.01, 0.5, None),
    Round((0, 1), 0.01, 0.1, None),
    Round((0, 1), 2e-3, 0.1, codes.ROUNDS[0]),
    Round((1, 2), 1e-3, 0.03, codes.ROUNDS[0]),
    Round((2, 3), 1e-3, 0.01, codes.ROUNDS[0]),
    Round((2, 3, 4), 1e-3, 5e-3, codes.ROUNDS[1]),
    Round((2, 4, 6), 1e-3, 3e-3, codes.ROUNDS[2]),
    Round((2, 4, 5, 6), 1e-3, 2e-3, codes.ROUNDS[3]),
    Round((2, 4, 5, 6), 1e-3, 2e-3, None),
)


class Guess(NamedTuple):
    """A guess is what is known of each chip so far. Its pins show `shapes` @ state + `rest`."""

    shapes: Floats
    rest: Floats
    seconds_a_radian: Floats
    load_gains: Floats
    load_offsets: Floats
    input_gains: Floats

    def loading(self, starts: Floats, step_volts: float) -> tuple[Floats, Floats]:
        """The sources' nearest volts for these starts, and how far they miss them."""
        gains, offsets = self.load_gains[:, None], (self.rest - self.load_offsets)[:, None]
        wanted = (starts @ self.shapes.mT + offsets) / gains
        volts = np.round(wanted / step_volts) * step_volts
        return volts, volts - wanted

    def states(self, volts: Floats) -> Floats:
        return np.linalg.solve(self.shapes, (volts - self.rest[:, None]).mT).mT.astype(float)


@dataclass(frozen=True, eq=False)
class RunCalibrator(Calibrator):
    """It calibrates a chip by comparing whole runs with the ideal ones."""

    runs: Runs

    def calibrate(self, bench: PinBench) -> Calibration:
        bench, size = CountingBench(bench), self.runs.starts.shape[1]
        bench.write(bits := np.tile(self.codes.middle_bits, (bench.chips, 1)))
        gains, offsets = measure_load_pins(bench, size, LOAD_REPEATS)
        scale, seconds = self._scale(bench), 1 / self.size.rate
        shapes = np.tile(scale * np.eye(size), (bench.chips, 1, 1))
        input_gains = np.full((bench.chips, self.runs.inputs.shape[1]), scale)
        chip = Guess(shapes, 0 * gains, np.full(bench.chips, seconds), gains, offsets, input_gains)
        for each in ROUNDS:
            chip, bits = self._improved(bench, chip, bits, each)
            if each.trims:
                bench.write(bits)
        to_states = np.linalg.inv(chip.shapes).astype(float)
        return Calibration(
            bits=bits,
            seconds_a_radian=chip.seconds_a_radian,
            delay_seconds=self._delays(bench, chip) * chip.seconds_a_radian,
            load_matrix=chip.shapes / chip.load_gains[..., None],
            load_volts=(chip.rest - chip.load_offsets) / chip.load_gains,
            read_matrix=to_states,
            held_matrix=to_states,
            rest_volts=chip.rest,
            input_gains=chip.input_gains,
            runs=bench.runs,
        )

    def start_cost(self, start: Floats) -> Floats:
        steps = np.unique(np.linspace(1, self.runs.steps[-1], 32).astype(int)).tolist()
        changes = self.runs.undriven(start[None], tuple(steps)).transitions[:, 0]
        return (changes.mT @ changes).mean(axis=0)

    def _scale(self, bench: PinBench) -> float:
        """Short runs cannot tell a chip's scale from its speed, so its supply gives a first one."""
        return bench.supply_volts / self.size.process.supply_volts

    def _improved(
        self, bench: PinBench, chip: Guess, bits: Floats, this: Round
    ) -> tuple[Guess, Floats]:
        """One Gauss-Newton step, with the ideal equations' slopes."""
        runs, lengths, (chips, size) = self.runs, list(this.lengths), chip.rest.shape
        volts, missed = chip.loading(runs.starts, bench.step_volts)
        inputs = np.round(runs.inputs * chip.input_gains[:, None] / bench.step_volts)
        seconds = np.outer(runs.radians[lengths], chip.seconds_a_radian)
        ends = [bench.run_and_hold(volts, each, inputs * bench.step_volts) for each in seconds]
        errors = np.stack([chip.states(each) for each in ends], axis=1) - runs.ends[lengths]
        errors -= (runs.transitions[lengths] @ missed[:, None, ..., None])[..., 0]
        # A run that has fallen far out of phase says nothing of the way back.
        errors *= np.exp(-np.sum((errors / LOST_VOLTS) ** 2, axis=-1, keepdims=True))
        slopes = np.concatenate([self._trim_responses, runs.coordinate_responses], axis=-1)[lengths]
        errors, slopes = (
            runs.counted(x, lengths, this.volts) for x in (np.moveaxis(errors, 0, -1), slopes)
        )
        count, before = len(self.trims), self.codes.weights(bits)
        expected = (scale := self._scale(bench)) * np.eye(size)
        mapping = np.concatenate([chip.shapes - expected, chip.rest[..., None]], axis=-1)
        values = np.c_[before, mapping.reshape(chips, -1), chip.input_gains - scale, [0] * chips]
        cost = slopes @ slopes.T + self._reluctance + np.eye(len(slopes)) / this.step**2
        pulls = errors @ slopes.T + values @ self._reluctance
        changes = np.zeros((chips, count))
        if this.trims and count:
            inverse = np.linalg.inv(cost)
            wanted = before - (pulls @ inverse)[:, :count]
            bits = self.codes.rounded(
                wanted, np.linalg.inv(inverse[:count, :count]), bits, this.trims
            )
            changes = self.codes.weights(bits) - before
        pulls = pulls[:, count:] + changes @ cost[:count, count:]
        steps = -np.linalg.solve(cost[count:, count:], pulls.T).T
        moves, louder = np.split(steps[:, :-1], [mapping[0].size], axis=1)
        mapping = (mapping + chip.shapes @ moves.reshape(mapping.shape)).clip(
            -MAX_MAP_CHANGE, MAX_MAP_CHANGE
        )
        longer = (1 / (1 - steps[:, -1].clip(max=0.5))).clip(1 / MAX_SPEED, MAX_SPEED)
        return chip._replace(
            shapes=expected + mapping[..., :-1],
            rest=mapping[..., -1],
            seconds_a_radian=chip.seconds_a_radian * longer,
            input_gains=chip.input_gains * (1 + louder.clip(-MAX_MAP_CHANGE, MAX_MAP_CHANGE)),
        ), bits

    def _delays(self, bench: PinBench, chip: Guess) -> Floats:
        """How late the pins show a running chip, in radians. Run k samples state k."""
        from scipy.interpolate import CubicSpline

        runs, size = self.runs, chip.rest.shape[1]
        radians = min(TRACE_RADIANS, runs.radians[-1]) / FASTEST_CORNER
        samples = max(2, int(radians / self.size.rate / SAMPLE_SECONDS))
        times = SAMPLE_SECONDS * np.arange(1, samples + 1) / chip.seconds_a_radian[:, None]
        pulls, weights = 0, 1e-12
        paths = runs.undriven(runs.starts, (int(2 * TRACE_RADIANS / STEP_RADIANS),)).path
        for some in np.arange(len(runs.starts) // size * size).reshape(-1, size):
            traces = bench.trace(chip.loading(runs.starts[some], bench.step_volts)[0], samples)
            path = CubicSpline(STEP_RADIANS * np.arange(len(paths)), paths[:, some])
            wanted, slopes = (np.vecdot(path(times, k), chip.shapes[:, None]).mT for k in (0, 1))
            pulls = pulls + (slopes * (wanted + chip.rest[..., None] - traces)).sum(axis=(1, 2))
            weights = weights + (slopes**2).sum(axis=(1, 2))
        return np.clip(pulls / weights, 0, MAX_DELAY_RADIANS)

    @cached_property
    def _trim_responses(self) -> Floats:
        size = self.runs.starts.shape[1]
        places = [i * (size + 1) + (size if j is None else j) for i, j, _ in self.trims]
        return self.runs.responses(lambda states, _: by_weight(states)[..., places])

    @cached_property
    def _reluctance(self) -> Floats:
        """The inverse of the covariance that is expected of all that a round sets."""
        size, drives = self.runs.flow.drives.shape
        scale = np.r_[np.zeros(len(self.trims)), np.eye(size, size + 1).ravel(), np.ones(drives), 0]
        others = np.full(size * (size + 1) + drives, MAP_SIGMA)
        sigmas = np.r_[np.ptp(self.codes.ends, axis=0) / 4, others, SPEED_SIGMA]
        return np.linalg.inv(np.diag(sigmas**2) + SCALE_SIGMA**2 * np.outer(scale, scale))
