"""The calibration of a linear chip, which works through its pins alone.

It measures the chip's equations, sets the trims that put every mode's frequency and loss right, and
repeats. What is then left is a change of coordinates, which it returns as a state map.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import Bench
from hamvlsi.cells.linear.hardware import TrimSite
from hamvlsi.cells.linear.identify import LONGER, Equations, delays, first_look, identify
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.noise_budget import SAMPLES, WINDOW_RADIANS
from hamvlsi.cells.linear.rounding import round_together
from hamvlsi.cells.linear.sizing import SUPPLY_VOLTS, Size
from hamvlsi.cells.linear.trim import RADIX
from hamvlsi.models.system import Floats

TRIM_ROUNDS = 3
FIRST_RADIANS, FIRST_SWING = 12, 0.5  # an untrimmed chip's motion may grow
POLE_TOLERANCE, EQUILIBRIUM_TOLERANCE_VOLTS = 3e-5, 0.01  # each is worth half of a trim's reach
STEP_DOUBT = 0.03  # of what a bit is worth: a change of the high bits must be worth that risk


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
    size: Size
    window_radians: float

    @property
    def middle_bits(self) -> Floats:
        """The codes at which every bridge is nearest to balance."""
        codes = [bits[np.abs(weights).argmin()] for bits, weights in self._tables]
        return np.concatenate([np.zeros(0), *codes])

    def calibrate(self, bench: Bench) -> Calibration:
        bench, basis = _Counting(bench), self.basis
        bench.write(bits := np.tile(self.middle_bits, (bench.chips, 1)))
        chip = first_look(bench, basis, 1 / self.size.rate)
        for done in range(TRIM_ROUNDS if self.trims else 1):
            radians = WINDOW_RADIANS * LONGER ** (done - 1) if done else FIRST_RADIANS
            radians, swing = min(radians, self.window_radians), 1 if done else FIRST_SWING
            chip = self._timed(identify(bench, basis, chip, radians, swing, rough=done < 2))
            chip, bits = self._trimmed(chip, bits)
            bench.write(bits)
        chip = self._timed(identify(bench, basis, chip, self.window_radians, 1, rough=False))
        mean, own = delays(bench, basis, chip, self.window_radians)
        shapes = (basis.right @ basis.separated(chip.weights, 8)[0] @ basis.left).real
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

    def trim_weights(self, bits: Floats) -> Floats:
        """The typical weight of each trim at these bits. An offset's is in volts."""
        codes = zip(self._tables, self._split(bits), strict=True)
        found = [
            weights[(its @ 2 ** np.arange(its.shape[-1])).astype(int)]
            for (_, weights), its in codes
        ]
        return np.reshape(found, (len(found), len(bits))).T

    def reach_used(self, bits: Floats) -> Floats:
        """Each trim's weight, over the largest that it can have of that sign."""
        low, high = np.reshape([(w.min(), w.max()) for _, w in self._tables], (-1, 2)).T
        weights = self.trim_weights(bits)
        return np.maximum(weights / low, weights / high)

    def _split(self, bits: Floats) -> list[Floats]:
        return np.split(bits, np.cumsum([each.trim.bits for each in self.trims]), axis=-1)[:-1]

    @cached_property
    def _tables(self) -> list[tuple[Floats, Floats]]:
        """For each trim, the bits of every code, and its typical weight."""
        tables = []
        for _, source, trim in self.trims:
            bits = (np.arange(2**trim.bits)[:, None] >> np.arange(trim.bits) & 1).astype(float)
            weights = trim.siemens(trim.leg_ohms(bits))[0] / self.size.unit_siemens
            if source is None:
                weights = SUPPLY_VOLTS * weights
            tables.append((bits, weights))
        return tables

    @cached_property
    def _gramian(self) -> Floats:
        times = np.linspace(0, self.window_radians, SAMPLES + 3)[:, None, None]
        flows = ((self.basis.right * np.exp(self.basis.poles * times)) @ self.basis.left).real
        return (flows.mT @ flows).mean(axis=0)

    def _timed(self, chip: Equations) -> Equations:
        """The same equations, in the radian at which they best match the ideal ones."""
        errors = np.diagonal(self.basis.separated(chip.weights, 1)[1], 0, 1, 2).imag
        frequencies = self.basis.poles.imag
        return chip.faster((1 + errors @ frequencies / (frequencies @ frequencies)).clip(0.5, 2))

    def _trimmed(self, chip: Equations, bits: Floats) -> tuple[Equations, Floats]:
        """The bits that should cancel the chip's errors, and the equations that it would then have."""
        if not self.trims:
            return chip, bits
        basis, before, codes = self.basis, self.trim_weights(bits), self._split(bits)
        # Each trim is a weight from a state, or from a constant that follows the last state.
        size, (rows, columns) = len(basis.poles), basis.entries
        targets, sources = np.transpose([(i, size if j is None else j) for i, j, _ in self.trims])
        steady, inverse = (sources == size)[:, None], np.linalg.inv(basis.weights)
        effects = np.c_[
            ~steady * basis.of_weights(targets, sources % size) / POLE_TOLERANCE,
            steady * inverse.T[targets] / EQUILIBRIUM_TOLERANCE_VOLTS,
        ]
        couplings = basis.separated(chip.weights, 3)[1][:, rows, columns]
        errors = np.c_[
            basis.residuals(couplings) / POLE_TOLERANCE,
            chip.drive @ inverse.T / EQUILIBRIUM_TOLERANCE_VOLTS,
        ]
        reluctance = np.array([(4 / np.ptp(weights)) ** 2 for _, weights in self._tables])
        cost = effects @ effects.T + np.diag(reluctance)
        wanted = before - np.linalg.solve(cost, effects @ errors.T + (reluctance * before).T).T

        def nearest(k: int, weight: Floats) -> Floats:
            options, weights = self._tables[k]
            steps = RADIX ** np.arange(len(options.T))
            doubts = (STEP_DOUBT * np.ptp(weights) * steps / steps.sum()) ** 2
            risks = (codes[k] * doubts) @ (1 - options.T) + ((1 - codes[k]) * doubts) @ options.T
            best = ((weights - weight[:, None]) ** 2 + risks).argmin(axis=1)
            codes[k] = options[best]
            return weights[best]

        changes = np.zeros((len(bits), size, size + 1))
        changes[:, targets, sources] = round_together(wanted, cost, nearest) - before
        weights, drive = chip.weights + changes[..., :-1], chip.drive + changes[..., -1]
        return replace(chip, weights=weights, drive=drive), np.hstack(codes)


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
