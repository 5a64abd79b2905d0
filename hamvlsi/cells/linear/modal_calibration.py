"""The calibration of a linear chip, which works through its pins alone.

It measures the chip's equations, sets the trims that put every mode's frequency and loss right, and
repeats. What is then left is a change of coordinates, which it returns as a state map.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import Bench, CountingBench
from hamvlsi.cells.linear.calibration import Calibration, Calibrator
from hamvlsi.cells.linear.codes import ROUNDS
from hamvlsi.cells.linear.identify import LONGER, ChipEquations, delays, first_look, identify
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.noise_budget import SAMPLES, WINDOW_RADIANS
from hamvlsi.cells.linear.trimming import Trimmer
from hamvlsi.models.system import Floats

# An untrimmed chip's motion may grow, so its first runs are short and small, and tell little.
FIRST_RADIANS, FIRST_SWING = 12, 0.5
# A slow mode magnifies noise, so a network whose frequencies span more than this repeats its runs.
QUIET_SPAN, MAX_REPEATS = 5, 3
MAX_FINAL_STARTS = 250  # for each length of run: 4 pairs then take under 2,000 runs in all
STILL_VOLTS = 2e-3  # a smaller motion is lost in noise, however it is loaded


@dataclass(frozen=True, eq=False)
class ModalCalibrator(Calibrator):
    """It calibrates a linear chip by its modes."""

    basis: ModalBasis
    window_radians: float
    full_scale: Floats | float = 1.0  # of each state, in the units in which its error is judged

    def calibrate(self, bench: Bench) -> Calibration:
        bench, basis, (repeats, final) = CountingBench(bench), self.basis, self._repeats
        trimmer = Trimmer(basis, self.codes)
        bench.write(bits := np.tile(self.codes.middle_bits, (bench.chips, 1)))
        chip = first_look(bench, basis, 1 / self.size.rate, final)
        for done, trim_round in enumerate(ROUNDS if self.trims else ROUNDS[:1]):
            radians = WINDOW_RADIANS * LONGER ** (done - 1) if done else FIRST_RADIANS
            radians, swing = min(radians, self.window_radians), 1 if done else FIRST_SWING
            chip = self._timed(
                identify(bench, basis, chip, radians, swing, done < 2, repeats if done else 1)
            )
            if self.trims:
                chip, bits = trimmer.trimmed(chip, bits, trim_round)
                bench.write(bits)
        chip = self._timed(identify(bench, basis, chip, self.window_radians, 1, False, final))
        mean, own = delays(bench, basis, chip, self.window_radians, self.size.rate)
        shapes = (basis.right @ basis.separated(chip.weights, 6)[0] @ basis.left).real
        late, rest = np.eye(len(basis.poles)) - own[..., None] * chip.weights, chip.equilibrium
        return Calibration(
            bits=bits,
            seconds_a_radian=chip.seconds_a_radian,
            delay_seconds=mean * chip.seconds_a_radian,
            load_matrix=shapes / chip.load_gains[..., None],
            load_volts=(rest - chip.load_offsets) / chip.load_gains,
            read_matrix=np.linalg.inv(late @ shapes),
            held_matrix=np.linalg.inv(shapes),
            rest_volts=rest,
            runs=bench.runs,
        )

    @property
    def _repeats(self) -> tuple[int, int]:
        """How often each run is taken while trimming, and for the maps."""
        span = 1 / self.basis.poles[0].imag
        trimming = int(np.clip(round(span / QUIET_SPAN), 1, MAX_REPEATS))
        most = MAX_FINAL_STARTS // (len(self.basis.poles) + 1)
        return trimming, max(trimming, min(trimming**3, most))

    def start_cost(self, start: Floats) -> Floats:
        """An error in the start counts in the q and in the p, against the motion of each.

        In a slow mode the p move little, and the least part of a fast mode would drown them.
        """
        motions = np.array([start @ each @ start for each in self._gramians])
        return np.tensordot(1 / (motions + STILL_VOLTS**2), self._gramians, 1)

    @cached_property
    def _gramians(self) -> Floats:
        """The mean squares of the q and of the p over the window, as forms in the start."""
        times = np.linspace(0, self.window_radians, SAMPLES + 3)[:, None, None]
        flows = ((self.basis.right * np.exp(self.basis.poles * times)) @ self.basis.left).real
        units = np.broadcast_to(self.full_scale, len(self.basis.poles)).reshape(2, -1)
        flows = flows * (units / units.max(axis=1, keepdims=True)).reshape(-1, 1)
        return np.array([(x.mT @ x).mean(axis=0) for x in np.split(flows, 2, axis=1)])

    def _timed(self, chip: ChipEquations) -> ChipEquations:
        """The same equations, in the radian at which they best match the ideal ones."""
        errors = np.diagonal(self.basis.separated(chip.weights, 1)[1], 0, 1, 2).imag
        frequencies = self.basis.poles.imag
        return chip.faster((1 + errors @ frequencies / (frequencies @ frequencies)).clip(0.9, 1.1))
