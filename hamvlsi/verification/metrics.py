"""The figures of merit by which every chip is judged, whether nominal, mismatched or measured.

The first axis of an array runs over the trials, and a single chip may leave that axis out unless
a function says otherwise. Waveforms then run over the samples, and last over the states.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from hamvlsi.dynamics import Modes
from hamvlsi.dynamics.form import symplectic_unit
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats, System

MAX_SPEED_ERROR = 0.15  # how far from the designed time scale the fit looks
SCAN_STEP_RADIANS = 0.5  # the fastest mode's phase at the window's end, from one speed to the next
SPLINE_POINTS_A_STEP = 256
NUDGE_RADIANS = 1e-4  # the step in that phase from which `refined_speed` takes its slope
# A quantity that is ideally zero is judged against this fraction of its natural size.
FLOOR = 0.1


def state_groups(system: System) -> tuple[slice, ...]:
    """Where each group of states, such as all the q, lies on the last axis."""
    ends = np.cumsum(system.sizes).tolist()
    return tuple(map(slice, [0, *ends], ends))


def rms_by_group(waveforms: Floats, groups: tuple[slice, ...]) -> Floats:
    """The RMS over the samples and the states of each group, with the groups on the last axis.

    The trajectory error is the largest of these, for errors given as fractions of the motion.
    """
    squares = [np.mean(waveforms[..., group] ** 2, axis=(-2, -1)) for group in groups]
    return np.sqrt(np.stack(squares, axis=-1))


@dataclass(frozen=True, eq=False)
class TimeScaleFit:
    """A time-scale fit finds the speed at which the reference trajectory best matches a run.

    It holds that trajectory at a range of speeds, so that many runs cost one matrix product.
    """

    groups: tuple[slice, ...]
    sizes: Floats  # each state's error is a fraction of this
    designed: Floats  # the reference trajectory at the designed speed, by sample and state
    speeds: Floats  # over the designed speed
    departures: Floats  # from `designed`, as fractions of `sizes`, by speed, sample and state

    @staticmethod
    def of(
        ideal: Reference, times: Floats, max_radians: float, sizes: Floats | None = None
    ) -> "TimeScaleFit":
        """The fit for runs sampled at `times`, which may end up to `max_radians` out of phase."""
        system, radians = ideal.system, ideal.top_frequency * times[-1]
        steps = int(max(5, min(MAX_SPEED_ERROR * radians, max_radians) / SCAN_STEP_RADIANS))
        reach = min(MAX_SPEED_ERROR, (steps + 1) * SCAN_STEP_RADIANS / radians)
        speeds = 1 + np.linspace(-reach, reach, 2 * steps + 1)
        if ideal.still or ideal.driven:  # a drive sets the time, so nothing is fitted
            speeds = np.ones(1)
        motions = np.array([system.shown(ideal.motion(times * speed)) for speed in speeds])
        designed = motions[len(speeds) // 2].copy()
        sizes = ideal.sizes(designed) if sizes is None else sizes
        departures = (motions - designed) / sizes
        return TimeScaleFit(state_groups(system), sizes, designed, speeds, departures)

    def best(self, states: Floats) -> tuple[Floats, Floats]:
        """Each trial's least-squares speed, and its trajectory error at that speed.

        `states` must have the axis of trials. A spline interpolates between the scanned speeds.
        """
        from scipy.interpolate import make_interp_spline

        departures, sums = (states - self.designed) / self.sizes, []
        for group in self.groups:
            run, ideal = (x[..., group].reshape(len(x), -1) for x in (departures, self.departures))
            sums.append(np.vecdot(run, run)[:, None] - 2 * run @ ideal.T + np.vecdot(ideal, ideal))
        speeds, squares = self.speeds, np.array(sums)  # by group, trial and speed
        if len(speeds) > 1:
            spline = make_interp_spline(speeds, np.eye(len(speeds)), k=7)
            count = SPLINE_POINTS_A_STEP * (len(speeds) - 1) + 1
            speeds = np.linspace(speeds[0], speeds[-1], count)
            squares = squares @ spline(speeds).T
        best = squares.sum(axis=0).argmin(axis=1)
        counts = [self.designed[:, group].size for group in self.groups]
        worst = (squares[:, np.arange(len(best)), best].T / counts).max(axis=1)
        return speeds[best], np.sqrt(worst.clip(0))


def refined_speed(
    ideal: Reference, times: Floats, states: Floats, sizes: Floats, speed: float
) -> float:
    """The least-squares speed of one run, by Gauss-Newton steps from a nearby `speed`.

    `TimeScaleFit` resolves 0.001 radians, which is lost in the error of a mismatched chip but not
    in that of a nominal one. These steps evaluate the reference anew, so they suit only one run.
    """

    def errors(speed: float) -> Floats:
        return (states - ideal.system.shown(ideal.motion(times * speed))) / sizes

    nudge = NUDGE_RADIANS / (ideal.top_frequency * times[-1])
    for _ in range(8):
        error = errors(speed)
        slope = (error - errors(speed + nudge)) / nudge
        if not slope.any():  # the motion is lost in the round-off of the errors
            break
        step = np.sum(slope * error) / np.sum(slope**2)
        speed = np.clip(speed + step, 1 - MAX_SPEED_ERROR, 1 + MAX_SPEED_ERROR)
    return float(speed)


@dataclass(frozen=True, eq=False)
class FinalState:
    """The final state is where the reference trajectory stands at the end of the window."""

    values: Floats
    sizes: Floats  # each state's error is a fraction of this: the largest final value of its group

    @staticmethod
    def of(ideal: Reference, motion_sizes: Floats) -> "FinalState":
        system = ideal.system
        values = system.shown(ideal.motion([ideal.duration])[0])
        sizes = system.by_group(np.maximum(np.abs(values), FLOOR * motion_sizes)).values()
        return FinalState(values, np.repeat([each.max() for each in sizes], system.sizes))

    def errors(self, states: Floats) -> Floats:
        return np.abs(states - self.values) / self.sizes


def offsets(equilibria: Floats, ideal: Floats, drive: Floats | float) -> Floats:
    """Each state's offset from the ideal equilibrium, as a fraction of the chip's range.

    The arguments are fractions of the full scale, and `drive` is the range.
    """
    return (equilibria - ideal) / drive


def frequency_floors(ideal: Reference, frequencies: Floats) -> Floats:
    """The least frequency that each mode is judged against. Only a kept zero mode has one."""
    return np.where(frequencies < ideal.zero_rate, FLOOR * ideal.rate, 0.0)


def frequency_errors(poles: np.ndarray, frequencies: Floats, floors: Floats | float = 0) -> Floats:
    return (np.abs(poles.imag) - frequencies) / np.maximum(frequencies, floors)


def quality(poles: np.ndarray, floors: Floats | float = 0) -> Floats:
    """The Q of each pole, with growth counting as loss does."""
    return np.maximum(np.abs(poles.imag), floors) / np.maximum(2 * np.abs(poles.real), 1e-300)


def without_damping(rates: Floats, undamped: Floats, damping: Floats) -> Floats:
    """A chip's state matrix less the ideal `damping`, at that chip's own speed.

    Each of its modes then has a 1 / Q that is the error in the chip's.
    """
    if not damping.any():
        return rates
    # The determinant is the product of the squares of the undamped frequencies.
    ratios = np.linalg.slogdet(rates).logabsdet - np.linalg.slogdet(undamped).logabsdet
    return rates - np.multiply.outer(np.exp(ratios / len(undamped)), damping)


def zero_mode_leak(ideal: Reference, full_scale: Floats) -> Floats | float:
    """A loss that lets each kept zero mode drift for one window, so that it has an offset."""
    if not (isinstance(ideal, LinearReference) and ideal.zero_rate):
        return 0.0
    modes, zero = ideal.modes, ideal.modes.frequencies < ideal.zero_rate
    projection = 2 * (modes.shapes[:, zero] @ modes.left[zero]).real
    return projection * full_scale / full_scale[:, None] / ideal.duration


def weight_error(rates: Floats, ideal: Floats) -> Floats:
    """The error of a chip's state matrix, as a fraction of the ideal one."""
    return _norm(rates - ideal) / _norm(ideal)


def symplectic_defect(rates: Floats, full_scale: Floats, basis: Floats | None = None) -> Floats:
    """The fraction of the state matrix `rates` that no Hamiltonian explains.

    The matrix acts on fractions of the full scale or, with a `basis`, on its columns.
    """
    axes = np.diag(full_scale / full_scale.max())
    if basis is not None:
        axes = axes @ basis
    hessian = axes.T @ (symplectic_unit(len(full_scale) // 2) @ axes) @ rates
    size = _norm(hessian)
    return _norm(hessian - hessian.mT) / np.where(size > 0, 2 * size, 1)


def poles_by_rank(poles: np.ndarray) -> np.ndarray:
    """One pole for each mode, in order of frequency as the ideal modes are.

    This pairing suits a fabricated chip. Mismatch mixes the shapes of neighbouring modes, so a
    shape does not identify a mode there.
    """
    order = np.lexsort((poles.real, poles.imag))[..., poles.shape[-1] // 2 :]
    return np.take_along_axis(poles.astype(complex), order, axis=-1)


def poles_by_shape(
    ideal: Modes, rates: Floats, tolerance: float, floors: Floats | float = 0
) -> tuple[np.ndarray, Floats]:
    """For each ideal mode, the pole of one chip that has its shape, and how well that shape holds.

    The second figure is the fraction of the ideal mode that lies in the chip's modes whose
    frequency is within `tolerance` of that pole's. This pairing suits the nominal chip, where a
    fault must be named: by rank, one lost mode would shift the blame onto all the others.
    """
    right, left = np.c_[ideal.shapes, ideal.shapes.conj()], np.r_[ideal.left, ideal.left.conj()]
    poles, mixes = np.linalg.eig(left @ rates @ right)
    poles = poles.astype(complex)
    participation = (mixes * np.linalg.pinv(mixes).T).real  # by ideal mode and the chip's mode
    # The distance only settles ties, as between the two real poles of a mode that runs away.
    wanted = 1j * np.r_[ideal.frequencies, -ideal.frequencies][:, None]
    distance = np.abs(poles - wanted) / (np.abs(poles) + np.abs(wanted) + 1e-300)
    cost = 2 - participation.clip(0, 1) + 0.01 * distance
    upper, lower = poles[min_weight_full_bipartite_matching(csr_array(cost))[1]].reshape(2, -1)
    paired = np.where(lower.real > upper.real, lower, upper)
    gaps = np.abs(poles.imag - np.abs(paired.imag)[:, None])
    near = gaps <= tolerance * np.maximum(ideal.frequencies, floors)[:, None]
    return paired, participation[: len(paired)].sum(axis=1, where=near)


def _norm(matrices: Floats) -> Floats:
    return np.linalg.norm(matrices, axis=(-2, -1))
