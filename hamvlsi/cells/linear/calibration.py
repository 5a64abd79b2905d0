"""The calibration of a linear chip, which works through its pins alone.

It measures the chip's equations, sets the trims that put every mode's frequency and loss right, and
repeats. What is then left is a change of coordinates, which it returns as a state map.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import Bench
from hamvlsi.cells.linear.hardware import TrimSite
from hamvlsi.cells.linear.identify import LONGER, ChipEquations, delays, first_look, identify
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.noise_budget import SAMPLES, WINDOW_RADIANS
from hamvlsi.cells.linear.rounding import round_together
from hamvlsi.cells.linear.sizing import NeuronSize
from hamvlsi.cells.linear.trimming import ROUNDS, Trimmer
from hamvlsi.models.system import Floats

# An untrimmed chip's motion may grow, so its first runs are short and small, and tell little.
FIRST_RADIANS, FIRST_SWING = 12, 0.5


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibration is all that a bench needs to run its chips. The first axis runs over them.

    A state is in volts about the equilibrium, as an ideal chip would show it.
    """

    bits: Floats  # in the order of the scan chain
    seconds_a_radian: Floats
    delay_seconds: Floats  # from a release until the pins show the start
    load_matrix: Floats  # the load pins' volts are this @ the start + `load_volts`
    load_volts: Floats
    read_matrix: Floats  # a running state is this @ (the pins' volts - `rest_volts`)
    held_matrix: Floats  # the same, for a state that is held
    rest_volts: Floats
    runs: int  # that it took of each chip

    def of_chip(self, number: int) -> "Calibration":
        arrays = (each.name for each in fields(self) if each.name != "runs")
        return replace(self, **{name: getattr(self, name)[[number]] for name in arrays})


@dataclass(frozen=True, eq=False)
class Calibrator:
    """A calibrator knows a design as it was drawn up, and nothing of any chip or corner."""

    basis: ModalBasis
    trims: tuple[TrimSite, ...]
    size: NeuronSize
    window_radians: float

    @cached_property
    def trimmer(self) -> Trimmer:
        return Trimmer(self.basis, self.trims, self.size.unit_siemens)

    def calibrate(self, bench: Bench) -> Calibration:
        bench, basis = _Counting(bench), self.basis
        bench.write(bits := np.tile(self.trimmer.middle_bits, (bench.chips, 1)))
        chip = first_look(bench, basis, 1 / self.size.rate)
        for done, trim_round in enumerate(ROUNDS if self.trims else ROUNDS[:1]):
            radians = WINDOW_RADIANS * LONGER ** (done - 1) if done else FIRST_RADIANS
            radians, swing = min(radians, self.window_radians), 1 if done else FIRST_SWING
            chip = self._timed(identify(bench, basis, chip, radians, swing, rough=done < 2))
            if self.trims:
                chip, bits = self.trimmer.trimmed(chip, bits, trim_round)
                bench.write(bits)
        chip = self._timed(identify(bench, basis, chip, self.window_radians, 1, rough=False))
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

    def load_volts(self, calibration: Calibration, start: Floats, step_volts: float) -> Floats:
        """The volts that load a start, in the steps that spoil its trajectory least."""
        volts = calibration.load_matrix @ start + calibration.load_volts
        return round_together(
            volts, self._gramian, lambda _, x: np.round(x / step_volts) * step_volts
        )

    @cached_property
    def _gramian(self) -> Floats:
        times = np.linspace(0, self.window_radians, SAMPLES + 3)[:, None, None]
        flows = ((self.basis.right * np.exp(self.basis.poles * times)) @ self.basis.left).real
        return (flows.mT @ flows).mean(axis=0)

    def _timed(self, chip: ChipEquations) -> ChipEquations:
        """The same equations, in the radian at which they best match the ideal ones."""
        errors = np.diagonal(self.basis.separated(chip.weights, 1)[1], 0, 1, 2).imag
        frequencies = self.basis.poles.imag
        return chip.faster((1 + errors @ frequencies / (frequencies @ frequencies)).clip(0.9, 1.1))


class _Counting:
    """A bench that counts its runs."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self.runs = bench, 0
        self.chips, self.step_volts = bench.chips, bench.step_volts

    def write(self, bits: Floats) -> None:
        self._bench.write(bits)

    def run_and_hold(self, starts: Floats, seconds: Floats) -> Floats:
        self.runs += starts.shape[1]
        return self._bench.run_and_hold(starts, seconds)

    def trace(self, starts: Floats, samples: int) -> Floats:
        self.runs += starts.shape[1]
        return self._bench.trace(starts, samples)
