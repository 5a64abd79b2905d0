"""The calibration of a linear chip, which works through its pins alone.

It measures the chip's equations, sets the trims that put every mode's frequency and loss right, and
repeats. What is then left is a change of coordinates, which it returns as a state map.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import CountingBench, PinBench
from hamvlsi.cells.linear.calibration import Calibration, Calibrator
from hamvlsi.cells.linear.codes import ROUNDS
from hamvlsi.cells.linear.identify import (
    LONGER,
    SHORT_RADIANS,
    ChipEquations,
    delays,
    first_look,
    identify,
    input_weights,
)
from hamvlsi.cells.linear.modal import WINDOW_RADIANS, ModalBasis
from hamvlsi.cells.linear.noise_budget import SAMPLES
from hamvlsi.cells.linear.trimming import Trimmer
from hamvlsi.models.system import Floats

# An untrimmed chip's motion may grow, so its first runs are short and small, and tell little.
FIRST_RADIANS, FIRST_SWING = 12, 0.5
# A slow mode magnifies noise, so a network whose frequencies span more than this repeats its runs.
QUIET_SPAN, MAX_REPEATS, DAMPED_REPEATS = 5, 3, 2
MAX_FINAL_STARTS = 250  # for each length of run: 4 pairs then take under 2,000 runs in all
STILL_VOLTS = 2e-3  # a smaller motion is lost in noise, however it is loaded
LONGEST_DECAY = 1.5  # time constants of the most lasting mode: a longer run would end in noise
INPUT_REPEATS = 8  # of each pair of runs with a steady input
FAINT_PUSH = 0.03  # of a drive's whole push: a mode that gets less keeps about its own scale
MAX_RESCALING = 0.3  # only a broken chip reaches this


@dataclass(frozen=True, eq=False)
class ModalCalibrator(Calibrator):
    """It calibrates a linear chip by its modes."""

    basis: ModalBasis
    window_radians: float
    full_scale: Floats | float = 1.0  # of each state, in the units in which its error is judged

    def calibrate(self, bench: PinBench) -> Calibration:
        bench, basis, (repeats, final) = CountingBench(bench), self.basis, self._repeats
        trimmer = Trimmer(basis, self.codes)
        bench.write(bits := np.tile(self.codes.middle_bits, (bench.chips, 1)))
        chip = first_look(bench, basis, 1 / self.size.rate, final)
        for done, trim_round in enumerate(ROUNDS if self.trims else ROUNDS[:1]):
            radians = WINDOW_RADIANS * LONGER ** (done - 1) if done else FIRST_RADIANS
            radians, swing = min(radians, self._longest), 1 if done else FIRST_SWING
            chip = self._timed(
                identify(bench, basis, chip, radians, swing, done < 2, repeats if done else 1)
            )
            if self.trims:
                chip, bits = trimmer.trimmed(chip, bits, trim_round)
                bench.write(bits)
        chip = self._timed(identify(bench, basis, chip, self._longest, 1, False, final))
        mean, own = delays(bench, basis, chip, self.window_radians, self.size.rate)
        if basis.inputs.size:  # a map cannot undo a state's own delay, if a drive moves that state
            own = 0 * own
        modes = basis.right @ basis.separated(chip.weights, 6)[0]
        scales, input_gains = self._scales(bench, chip, modes)
        shapes = (modes * scales[:, None] @ basis.left).real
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
            input_gains=input_gains,
            runs=bench.runs,
        )

    def _scales(
        self, bench: PinBench, chip: ChipEquations, modes: np.ndarray
    ) -> tuple[np.ndarray, Floats]:
        """A complex scale for each of the chip's `modes`, and a gain for each drive.

        The map may scale each mode as it likes. That makes one drive push each mode just as it
        should, and several do so in the least-squares sense.
        """
        basis = self.basis
        if not basis.inputs.size:
            return np.ones(modes.shape[:2]), np.ones((bench.chips, 0))
        weights = input_weights(bench, basis, chip, self.window_radians, INPUT_REPEATS)
        wanted, found = basis.left @ basis.inputs, np.linalg.solve(modes, weights)
        wanted, found = (each / np.linalg.norm(wanted, axis=0) for each in (wanted, found))
        strengths = (wanted.conj() * found).real.sum(axis=1)
        strengths = strengths.clip(1 - MAX_RESCALING, 1 + MAX_RESCALING)
        misses = found / strengths[:, None] - wanted
        changes = np.vecdot(wanted, misses) / (np.vecdot(wanted, wanted).real + FAINT_PUSH**2)
        return 1 + changes / np.maximum(np.abs(changes) / MAX_RESCALING, 1), 1 / strengths

    @property
    def _longest(self) -> float:
        """The radians of the longest run."""
        decay = max(-self.basis.poles.real.max(), 1e-12)
        return min(self.window_radians, max(LONGEST_DECAY / decay, LONGER * SHORT_RADIANS))

    @property
    def _repeats(self) -> tuple[int, int]:
        """How often each run is taken while trimming, and for the maps."""
        span = 1 / max(np.abs(self.basis.poles).min(), 1e-9)
        trimming = int(np.clip(round(span / QUIET_SPAN), 1, MAX_REPEATS))
        most = MAX_FINAL_STARTS // (len(self.basis.poles) + 1)
        if self.basis.undamped:  # its runs are shorter, and so magnify its errors less
            trimming = max(trimming, DAMPED_REPEATS)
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
        errors = np.diagonal(self.basis.separated(chip.weights, 1)[1], 0, 1, 2)
        return chip.faster((1 + self.basis.speed(errors)).clip(0.9, 1.1))
