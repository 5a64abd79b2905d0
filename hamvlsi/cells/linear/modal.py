"""A linear chip's errors, seen in the basis of its ideal modes.

Nearly all of an error in the weights is only a change of coordinates, which a state map undoes.
What is left is an error in each mode's frequency and loss, and any coupling between modes of nearly
one frequency. Only that needs trims. Time is in radians of the fastest mode.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.models.system import Floats

WINDOW_RADIANS = 20 * np.pi  # ten periods of the fastest mode, which a chip is planned for
MAX_IMPORTANCE = 3  # a lightly damped network is often run for far longer
# A zero mode's drift, in volts a radian, counts as the offset that it has with this loss.
ZERO_MODE_LOSS = 6e-4
ROUND_OFF = 1e-6


def integrals(poles: np.ndarray, times: Floats | float) -> np.ndarray:
    """The integral of exp(pole t) from 0 to each time. A runaway is cut short."""
    exponents = poles * times
    exponents = exponents - (exponents.real - 20).clip(0)
    exponents = np.where(np.abs(exponents) < 1e-30, 1e-30, exponents)
    return np.expm1(exponents) / exponents * times


def accumulated(poles: np.ndarray, step: Floats | float, kicks: np.ndarray) -> np.ndarray:
    """The modes' amplitudes after each step, at whose end each gets a kick: by run, step, mode."""
    exponents, found = poles * step, kicks.astype(complex)
    turns = np.exp(exponents - (exponents.real - 20 / kicks.shape[1]).clip(0))
    for k in range(1, kicks.shape[1]):
        found[:, k] += turns * found[:, k - 1]
    return found


class DrivenMotion(NamedTuple):
    """A driven motion is known beforehand, so a chip's noise is sized for that very one."""

    radians: float
    mean_squares: Floats  # of the q and of the p about their means, as fractions of the range


@dataclass(frozen=True, eq=False)
class ModalBasis:
    """A modal basis diagonalises the ideal weights.

    Its last poles conjugate its first. Between them are the real poles of any overdamped modes.
    Near critical damping two poles merge, and no basis does that. It is then that of a slightly
    other damping, in which the weights are nearly diagonal, and the trims hold every other entry.
    """

    weights: Floats
    poles: np.ndarray
    right: np.ndarray  # a column of unit length for each pole
    left: np.ndarray  # its inverse
    close: np.ndarray  # whether two poles are too near for a state map to undo their coupling
    inputs: Floats  # by neuron and drive: the weights from the drives' pins
    reals: int = 0
    undamped: "ModalBasis | None" = None  # that of the same network without its damping
    zero_rate: float = 0  # a slower mode has no equilibrium to speak of, and drifts instead
    driven: DrivenMotion | None = None

    @property
    def conjugates(self) -> np.ndarray:
        """Whether each two poles are a conjugate pair."""
        size = len(self.poles)
        above = np.eye(size, k=(size + self.reals) // 2, dtype=bool)
        return above | above.T

    @cached_property
    def ideal_couplings(self) -> np.ndarray:
        """What the ideal weights have in this basis beyond its poles."""
        found = self.left @ self.weights @ self.right - np.diag(self.poles)
        return found * (abs(found) > ROUND_OFF) * (self.undamped is not None)

    @cached_property
    def zero_modes(self) -> Floats:
        """The projection onto the modes that drift."""
        return ((self.right * (abs(self.poles) < self.zero_rate)) @ self.left).real

    @cached_property
    def importance(self) -> Floats:
        """What an error in each pole costs, beside an undamped one's. Damping forgets an error."""
        decays = -self.poles.real * WINDOW_RADIANS / 2
        return np.where(decays > 1e-9, 1 / decays.clip(1 / MAX_IMPORTANCE), 1)

    def steady_swings(self, radians: float) -> Floats:
        """The furthest that a steady volt on each drive's pins moves any state in so long."""
        times = np.geomspace(min(0.5, radians), radians, 48)[:, None, None]
        moves = (self.right * integrals(self.poles, times)) @ (self.left @ self.inputs)
        return np.abs(moves.real).max(axis=(0, 1))

    def speed(self, poles: np.ndarray) -> Floats:
        """The multiple of the ideal poles that best fits these, which are on the last axis."""
        weighted = self.importance**2 * self.poles.conj()
        return (poles @ weighted).real / (self.poles @ weighted).real

    @property
    def entries(self) -> tuple[np.ndarray, ...]:
        """The rows and the columns of the couplings that need trims, without their conjugates."""
        return np.nonzero(self.close[: (len(self.poles) + self.reals) // 2])

    def residuals(self, couplings: np.ndarray) -> Floats:
        """Real numbers from couplings at `entries`, less any common change of the time scale."""
        rows, columns = self.entries
        importance = np.maximum(self.importance[rows], self.importance[columns])
        speed, couplings = importance * self.poles[rows] * (rows == columns), importance * couplings
        speed, found = (np.concatenate([x.real, x.imag], axis=-1) for x in (speed, couplings))
        return found - (found @ speed)[..., None] * speed / (speed @ speed)

    def of_weights(self, targets: np.ndarray, sources: np.ndarray, power: int = 0) -> Floats:
        """The residuals of a unit weight from each source, or from that derivative of it."""
        rows, columns = self.entries
        right = self.right[:, columns] * self.poles[columns] ** power
        return self.residuals(self.left.T[:, rows][targets] * right[sources])

    def separated(self, weights: Floats, rounds: int) -> tuple[np.ndarray, np.ndarray]:
        """A chip's own mode shapes in this basis, and the couplings that are left between them.

        The first axis runs over chips. Each round is a step of Jacobi's method, on every two modes
        that are not close.
        """
        modal, identity = self.left @ weights @ self.right, np.eye(len(self.poles))
        shapes, whole = identity + 0 * modal, modal
        for _ in range(rounds):
            poles = np.diagonal(whole, 0, 1, 2)
            angles = whole / np.where(self.close, np.inf, poles[:, None] - poles[..., None])
            shapes = shapes @ (
                identity + 2 * angles / (1 + np.sqrt(1 + 4 * abs(angles * angles.mT)))
            )
            shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
            whole = np.linalg.solve(shapes, modal @ shapes)
        return shapes, (whole - np.diag(self.poles) - self.ideal_couplings) * self.close

    @property
    def mixing(self) -> Floats:
        """By target and source, the RMS angle by which a unit weight turns any mode's shape."""
        inverse_gaps = 1 / np.where(self.close, np.inf, abs(self.poles - self.poles[:, None]))
        by_mode = abs(self.left.T) ** 2 @ inverse_gaps**2
        return np.sqrt([(row * abs(self.right) ** 2).max(axis=1) for row in by_mode])
