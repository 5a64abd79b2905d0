"""This module finds a linear chip's own equations from runs on a bench.

States are the volts that the pins show while the chip is held. The first axis runs over the chips.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, PinBench
from hamvlsi.cells.linear.calibration import measure_load_pins
from hamvlsi.cells.linear.modal import ModalBasis, integrals
from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.models.system import Floats

MAX_CENTRE_VOLTS = 0.2  # the runs swing about the equilibrium, but no further out than this
SHORT_RADIANS = 1.1  # so short a run leaves no doubt about any mode's phase
LONGER = 4  # each run may be so much longer than one whose phases are known
# Only a broken chip reaches these. The last bounds a weight, and an equilibrium in volts.
MAX_SPEED, MAX_DELAY_RADIANS, MAX_FITTED = 2.5, 0.5, 1e3
QUIET_RADIANS = 2  # a run this long has as much noise from the chip as from its reading
FASTEST_CORNER = 1.7  # over the typical speed: a trace must end within the window there too
TRACE_RADIANS, TRACE_NOISE_VOLTS, DELAY_SPREAD_RADIANS = 20, 1.5e-3, 0.01


@dataclass(frozen=True, eq=False)
class ChipEquations:
    """A chip's equations are d(state)/d(radians) = weights @ state + drive.

    Its load pins set a start of load_gains x volts + load_offsets.
    """

    weights: Floats
    drive: Floats
    seconds_a_radian: Floats
    load_gains: Floats
    load_offsets: Floats
    zero_modes: Floats  # the projection onto the ideal modes that have no equilibrium

    @property
    def equilibrium(self) -> Floats:
        """Where every other mode is at rest, and each zero mode is as good as empty."""
        leaky = self.weights - self.zero_modes
        return -np.linalg.solve(leaky, self.drive[..., None])[..., 0].astype(float)

    def faster(self, speed: Floats) -> "ChipEquations":
        """The same chip, with a radian that is shorter by this factor."""
        return replace(
            self,
            weights=self.weights / speed[:, None, None],
            drive=self.drive / speed[:, None],
            seconds_a_radian=self.seconds_a_radian / speed,
        )

    def loading(self, starts: Floats, step_volts: float) -> tuple[Floats, Floats]:
        """The sources' nearest volts for these runs, and the starts that those really give."""
        gains, offsets = self.load_gains[:, None], self.load_offsets[:, None]
        volts = np.round((starts - offsets) / gains / step_volts) * step_volts
        return volts, gains * volts + offsets


def first_look(
    bench: PinBench, basis: ModalBasis, seconds_a_radian: float, repeats: int
) -> ChipEquations:
    """The ideal equations, with the chip's own load pins and its own speed."""
    chips, (gains, offsets) = bench.chips, measure_load_pins(bench, len(basis.poles), repeats)
    # The fit needs distinct poles, so it starts a little off critical damping.
    distinct = basis.weights - (basis.right @ basis.ideal_couplings @ basis.left).real
    weights, seconds = np.tile(distinct, (chips, 1, 1)), np.full(chips, seconds_a_radian)
    found = ChipEquations(weights, 0 * gains, seconds, gains, offsets, basis.zero_modes)
    flow, _ = _measure(bench, basis, found, SHORT_RADIANS, [0.5])
    turns = np.diagonal(basis.left @ flow @ basis.right, 0, 1, 2)
    speed = basis.speed(np.log(turns + 1e-12j)) / SHORT_RADIANS
    return replace(found, seconds_a_radian=seconds / speed.clip(1 / MAX_SPEED, MAX_SPEED))


def identify(
    bench: PinBench,
    basis: ModalBasis,
    guess: ChipEquations,
    radians: float,
    swing: float,
    rough: bool,
    repeats: int,
) -> ChipEquations:
    """Fits the equations to runs of up to `radians` that fill the fraction `swing` of the range.

    It takes in the longer runs one at a time, from the shortest if the `guess` is `rough`. The
    `repeats` of a run alternate in sign.
    """
    count = max(3, math.ceil(math.log(radians / SHORT_RADIANS, LONGER)) + 1)
    lengths = np.geomspace(min(SHORT_RADIANS, radians / LONGER), radians, count).tolist()
    swings = swing * (-1) ** np.arange(repeats)
    runs = [(x, *_measure(bench, basis, guess, x, swings)) for x in lengths]
    return fitted_to_runs(guess, runs, rough)


def fitted_to_runs(
    guess: ChipEquations, runs: Sequence[tuple[float, Floats, Floats]], rough: bool
) -> ChipEquations:
    """Each of the ever longer `runs` is its radians, and then its `fitted_flow`."""
    count = len(runs)
    for known in [*range(1 if rough else count - 1, count + 1), count]:
        guess = _improved(guess, runs[:known])
    return guess


def delays(
    bench: PinBench, basis: ModalBasis, chip: ChipEquations, radians: float, typical_rate: float
) -> tuple[Floats, Floats]:
    """How late the pins show a running chip, in radians: on average, and each state beyond that."""
    size, radians = len(basis.poles), min(radians / FASTEST_CORNER, TRACE_RADIANS)
    free = basis.undamped or basis
    fastest = np.abs(free.right * free.poles)[:, : size // 2].argmax(axis=1)
    moves = mode_starts(basis, radians)[fastest]
    volts, starts = chip.loading(_centre(chip) + moves, bench.step_volts)
    samples = max(2, int(radians / typical_rate / SAMPLE_SECONDS))
    return fitted_delays(chip, starts, bench.trace(volts, samples), radians)


def fitted_delays(
    chip: ChipEquations, starts: Floats, traces: Floats, radians: float
) -> tuple[Floats, Floats]:
    """The `delays` that a bench's traces from these starts show."""
    rest, samples = chip.equilibrium[:, None], traces.shape[-1]
    traces = traces - rest.mT
    times = SAMPLE_SECONDS * np.arange(1, samples + 1) / chip.seconds_a_radian[:, None]
    poles, right = _bounded_modes(chip, radians)
    amplitudes = right * np.linalg.solve(right, (starts - rest).mT).mT  # by run and mode
    mean = np.zeros(len(traces))
    for _ in range(3):
        turns = np.exp(poles[..., None] * (times - mean[:, None])[:, None])
        slopes = ((amplitudes * poles[:, None]) @ turns).real
        pulls = np.vecdot(slopes, (amplitudes @ turns).real - traces)
        weights = np.vecdot(slopes, slopes)
        step = pulls.sum(axis=1) / (weights.sum(axis=1) + 1e-12)
        mean = (mean + step).clip(0, MAX_DELAY_RADIANS)
    prior = (TRACE_NOISE_VOLTS / DELAY_SPREAD_RADIANS) ** 2
    return mean, (pulls - step[:, None] * weights) / (weights + prior)


def input_weights(
    bench: PinBench, basis: ModalBasis, chip: ChipEquations, radians: float, repeats: int
) -> Floats:
    """The weights from each drive's pins, by chip, state and drive.

    Each run starts at rest, and has steady volts on one drive's pins. The difference of two runs of
    opposite signs leaves out every offset.
    """
    drives, slowest = basis.inputs.shape[1], np.abs(basis.poles).min()
    longest = min(radians, np.pi / max(slowest, 1e-9))
    count = max(3, math.ceil(math.log2(max(longest / SHORT_RADIANS, 1))) + 1)
    signs = (-1) ** np.arange(2 * repeats)
    rest = chip.loading(_centre(chip), bench.step_volts)[0].repeat(len(signs) * drives, axis=1)
    poles, right = _bounded_modes(chip, longest)
    left, pull, weight = np.linalg.inv(right), 0, 1e-12
    for length in np.geomspace(min(SHORT_RADIANS, longest / LONGER), longest, count):
        volts = RANGE_VOLTS / np.maximum(basis.steady_swings(length), 1)
        volts = np.round(volts / bench.step_volts) * bench.step_volts
        inputs = np.tile(np.kron(signs[:, None], np.diag(volts)), (bench.chips, 1, 1))
        ends = bench.run_and_hold(rest, length * chip.seconds_a_radian, inputs)
        moves = signs @ ends.reshape(bench.chips, len(signs), -1) / len(signs)
        moves = left @ moves.reshape(bench.chips, drives, -1).mT
        slopes, trust = integrals(poles, length)[..., None] * volts, 1 / (QUIET_RADIANS + length)
        pull, weight = pull + trust * slopes.conj() * moves, weight + trust * np.abs(slopes) ** 2
    return (right @ (pull / weight)).real


def mode_starts(basis: ModalBasis, radians: float) -> Floats:
    """Two starts for each mode, a quarter of a period apart, whose runs just fill the range."""
    basis, upper = basis.undamped or basis, slice(len(basis.poles) // 2)
    shapes, poles = basis.right[:, upper].T, basis.poles[upper]
    largest = np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1)[:, None], axis=1)
    # A user often starts one mode at its turning point, and calibration must not rehearse that.
    shapes = shapes * np.abs(largest) / largest * np.exp(0.6j)
    shapes, poles = np.r_[shapes, 1j * shapes], np.r_[poles, poles]
    turns = np.exp(np.linspace(0, 1, 17)[:, None] * 1j * np.minimum(poles.imag * radians, np.pi))
    peaks = np.abs((shapes * turns[..., None]).real).max(axis=(0, 2))
    return RANGE_VOLTS * shapes.real / peaks[:, None]


def modes_of(weights: Floats) -> tuple[np.ndarray, np.ndarray]:
    poles, right = np.linalg.eig(weights)
    return poles.astype(complex), right.astype(complex)


def _bounded_modes(chip: ChipEquations, radians: float) -> tuple[np.ndarray, np.ndarray]:
    """A broken chip may run away. Its fit need only stay finite, since it fails in any case."""
    poles, right = modes_of(chip.weights)
    return poles.real.clip(-MAX_SPEED, 1 / radians) + 1j * poles.imag, right


def _centre(chip: ChipEquations) -> Floats:
    return chip.equilibrium.clip(-MAX_CENTRE_VOLTS, MAX_CENTRE_VOLTS)[:, None]


def _measure(
    bench: PinBench, basis: ModalBasis, chip: ChipEquations, radians: float, swings: Iterable[float]
) -> tuple[Floats, Floats]:
    """The matrix and the offset that take a start to the state so many radians later."""
    moves = np.pad(mode_starts(basis, radians), ((0, 1), (0, 0)))  # one run starts at rest
    moves = np.vstack([swing * moves for swing in swings])
    volts, starts = chip.loading(_centre(chip) + moves, bench.step_volts)
    return fitted_flow(starts, bench.run_and_hold(volts, radians * chip.seconds_a_radian))


def fitted_flow(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """The matrix and the offset that best take these starts to these ends."""
    known = np.concatenate([starts, np.ones_like(starts[..., :1])], axis=-1)
    fitted = np.linalg.solve(known.mT @ known, known.mT @ ends).mT
    return fitted[..., :-1], fitted[..., -1]


def _improved(chip: ChipEquations, runs: Sequence[tuple[float, Floats, Floats]]) -> ChipEquations:
    """One Gauss-Newton step. In the basis of the present modes, each entry is a fit of its own."""
    poles, right = _bounded_modes(chip, runs[-1][0])
    left, rows, columns = np.linalg.inv(right), poles[..., None], poles[:, None]
    # The pole that decays less is taken out as a factor, so that nothing overflows.
    lasting = np.where(rows.real >= columns.real, rows, columns)
    gaps = rows + columns - 2 * lasting
    rest = chip.equilibrium.clip(-MAX_FITTED, MAX_FITTED)[..., None]
    pull, weight, drift_pull, drift_weight = 0, 1e-12, 0, 1e-12
    for radians, flow, offset in runs:
        trust, turns = 1 / (QUIET_RADIANS + radians), np.exp(poles * radians)
        slopes = np.exp(lasting * radians) * integrals(gaps, radians)
        misses = left @ flow @ right - turns[..., None] * np.eye(len(turns.T))
        pull, weight = pull + trust * slopes.conj() * misses, weight + trust * np.abs(slopes) ** 2
        # The offset is judged with the measured flow, so that an error in the weights is no drive.
        moves, sums = left @ (offset[..., None] + flow @ rest - rest), integrals(rows, radians)
        drift_pull = drift_pull + trust * sums.conj() * moves
        drift_weight = drift_weight + trust * np.abs(sums) ** 2
    weights = (right @ (rows * np.eye(len(poles.T)) + pull / weight) @ left).real
    drift = (right @ (drift_pull / drift_weight)).real
    weights, drift = (each.clip(-MAX_FITTED, MAX_FITTED) for each in (weights, drift))
    return replace(chip, weights=weights, drive=(drift - weights @ rest)[..., 0])
