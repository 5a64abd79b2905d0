"""One calibration of a programmable chip, through its pins, which then serves every program.

It runs some random networks, finds the chip's equations with each, and fits to them all what every
bit of every cell is worth. Then it reads what each DAC loads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, CountingBench, PinBench
from hamvlsi.cells.linear.identify import (
    MAX_SPEED,
    QUIET_RADIANS,
    ChipEquations,
    fitted_delays,
    fitted_flow,
    fitted_to_runs,
    modes_of,
)
from hamvlsi.cells.linear.modal import integrals
from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.cells.programmable.equations import CodeModel
from hamvlsi.cells.programmable.networks import (
    RUN_RADIANS,
    CalibrationNetwork,
    calibration_networks,
)
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.models.system import Floats, Ints

START_RUNS = 160
READING_VOLTS = 2e-4  # the noise in a held state after a short run, and in a start
START_SPREAD_VOLTS = 0.05  # of its offset, and of its gain, which follows the supply
MISFIT_SECONDS, MIN_MISFIT = 0.3e-9, 1e-5  # the lag, and the weight, that the parameters miss
TRACE_RADIANS, FITS = 8, 3
MAX_SIGMAS = 30  # only a broken chip reaches this


@dataclass(frozen=True, eq=False)
class ChipCalibration:
    """It holds all that a bench has learnt of its chips. The first axis runs over them."""

    parameters: Floats  # of the `CodeModel`
    start_parameters: Floats  # by state, of its DAC
    seconds_a_radian: Floats
    delays_seconds: Floats  # by state: how late the pins show it while it runs
    runs: int  # that it took of each chip


@dataclass(frozen=True, eq=False)
class ChipCalibrator:
    """It knows a chip as it was drawn up, and nothing of any network, chip or corner."""

    model: CodeModel

    @cached_property
    def networks(self) -> list[CalibrationNetwork]:
        return calibration_networks(self.model)

    def calibrate(self, bench: PinBench) -> ChipCalibration:
        bench, hardware = CountingBench(bench), self.model.hardware
        seconds = self._measure_speed(bench, last := self.networks[-1])
        found = [self._identify(bench, each, seconds) for each in self.networks]
        starts = self._measure_starts(bench)

        volts = last.start_volts[1 : hardware.neuron_count + 1]
        samples = int(TRACE_RADIANS / self.model.size.rate / SAMPLE_SECONDS)
        traces = bench.trace(np.broadcast_to(volts, (bench.chips, *volts.shape)), samples)
        loaded = self.loaded_volts(starts, hardware.start_codes(volts))
        mean, own = fitted_delays(found[-1], loaded, traces, TRACE_RADIANS)
        delays = (mean[:, None] + own) * seconds[:, None]
        return ChipCalibration(self._fit(found), starts, seconds, delays, bench.runs)

    def loaded_volts(self, start_parameters: Floats, codes: Ints) -> Floats:
        """What the pins show of the DACs' codes, by chip, run and state.

        The codes are by run and state, or else by chip as well.
        """
        errors = np.vecdot(self._start_slopes[codes], start_parameters[:, None])
        return self.model.hardware.typical_start_volts(codes) + errors

    @property
    def start_parameter_count(self) -> int:
        return self._start_slopes.shape[1]

    @cached_property
    def _start_slopes(self) -> Floats:
        hardware = self.model.hardware
        table, volts = code_table(hardware.dac), hardware.start_volts_a_siemens
        # The load's common mode moves with the start, which the table leaves out.
        curves = START_SPREAD_VOLTS * (volts * table.siemens[:, None] / RANGE_VOLTS) ** np.arange(5)
        return np.c_[volts * table.slopes, curves]

    def _measure_starts(self, bench: PinBench) -> Floats:
        hardware = self.model.hardware
        volts = np.random.default_rng(0).permutation(np.linspace(-1.1, 1.1, START_RUNS))
        codes = hardware.start_codes(RANGE_VOLTS * volts)
        volts, slopes = hardware.typical_start_volts(codes), self._start_slopes[codes]
        starts = np.tile(volts[:, None], (bench.chips, 1, hardware.neuron_count))
        misses = bench.run_and_hold(starts, np.zeros(bench.chips)) - starts
        estimator = _estimator(slopes / READING_VOLTS, np.eye(slopes.shape[1]))
        return misses.mT @ estimator.T / READING_VOLTS

    def _flows(
        self,
        bench: PinBench,
        network: CalibrationNetwork,
        seconds: Floats,
        lengths: Sequence[float],
    ) -> list[tuple[float, Floats, Floats]]:
        """For each length of run in radians, what it makes of any start."""
        bench.write(np.tile(self.model.hardware.bits_of(network.codes), (bench.chips, 1)))
        volts = np.broadcast_to(network.start_volts, (bench.chips, *network.start_volts.shape))
        shown, signs = bench.run_and_hold(volts, 0 * seconds), np.sign(volts)
        starts = shown.mean(axis=1)[:, None] + signs * (signs * shown).mean(axis=1)[:, None]
        return [(x, *fitted_flow(starts, bench.run_and_hold(volts, x * seconds))) for x in lengths]

    def _measure_speed(self, bench: PinBench, network: CalibrationNetwork) -> Floats:
        seconds = np.full(bench.chips, 1 / self.model.size.rate)
        ((radians, flow, _),) = self._flows(bench, network, seconds, RUN_RADIANS[:1])
        poles, right = modes_of(network.weights)
        turns = np.angle(np.diagonal(np.linalg.solve(right, flow @ right), 0, 1, 2))
        speed = turns @ poles.imag / (poles.imag @ poles.imag) / radians
        return seconds / speed.clip(1 / MAX_SPEED, MAX_SPEED)

    def _identify(
        self, bench: PinBench, network: CalibrationNetwork, seconds: Floats
    ) -> ChipEquations:
        runs = self._flows(bench, network, seconds, RUN_RADIANS)
        weights, zeros = np.tile(network.weights, (bench.chips, 1, 1)), 0 * runs[0][2]
        guess = ChipEquations(weights, zeros, seconds, zeros + 1, zeros, 0 * network.weights)
        return fitted_to_runs(guess, runs, rough=True)

    def _fit(self, found: list[ChipEquations]) -> Floats:
        """Gauss-Newton steps, all with the slopes of the typical chip."""
        measured = self._scaled([(each.weights, each.drive) for each in found])
        (slopes, estimator), parameters = self._linearised, self.model.typical
        for _ in range(FITS):
            misses = measured - self._predicted(parameters) + parameters @ slopes.T
            parameters = (misses @ estimator.T).clip(-MAX_SIGMAS, MAX_SIGMAS)
        return parameters

    def _predicted(self, parameters: Floats) -> Floats:
        equations = self.model.equations
        return self._scaled([equations(parameters, each.codes[None]) for each in self.networks])

    @cached_property
    def _linearised(self) -> tuple[Floats, Floats]:
        nudge, count = 1e-3, self.model.parameter_count
        typical, *nudged = self._predicted(nudge * np.eye(count + 1, count, -1))
        slopes = (np.array(nudged) - typical).T / nudge
        return slopes, _estimator(slopes, self.model.covariance)

    def _scaled(self, equations: list[tuple[Floats, Floats]]) -> Floats:
        """Every network's equations in one row for each chip, each number over its own noise."""
        found = []
        for (matrix, drive), (left, right, sigmas) in zip(equations, self._bases, strict=True):
            modal = left @ np.concatenate([matrix @ right, drive[..., None]], axis=-1) / sigmas
            found.append((modal.real + modal.imag).reshape(len(modal), -1))  # conjugates repeat
        return np.hstack(found)

    @cached_property
    def _bases(self) -> list[tuple[np.ndarray, np.ndarray, Floats]]:
        """Each network's modes. A long run shows their poles well, but not their couplings."""
        bases, floor = [], MIN_MISFIT + MISFIT_SECONDS * self.model.size.rate
        for _, weights, volts in self.networks:
            poles, right = modes_of(weights)
            left, gaps = np.linalg.inv(right), poles[:, None] - np.r_[poles, 0]
            decays = np.minimum(poles.real[:, None], np.r_[poles.real, 0])
            information = sum(
                np.abs(np.exp(decays * x) * integrals(1j * gaps.imag, x)) ** 2 / (QUIET_RADIANS + x)
                for x in RUN_RADIANS
            )
            sizes = np.r_[np.full(len(poles), np.abs(volts).max()), 1]
            noise = READING_VOLTS / sizes / np.sqrt(len(volts) * information)
            bases.append((left, right, np.linalg.norm(left, axis=1)[:, None] * (noise + floor)))
        return bases


def _estimator(slopes: Floats, covariance: Floats) -> Floats:
    """From readings with unit noise to the likeliest parameters, which have this covariance."""
    return cho_solve(cho_factor(slopes.T @ slopes + np.linalg.inv(covariance)), slopes.T)
