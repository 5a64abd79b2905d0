"""A linear chip's errors, seen in the basis of its ideal modes.

Nearly all of an error in the weights is only a change of coordinates, which a state map undoes.
What is left is an error in each mode's frequency and loss, and any coupling between modes of nearly
one frequency. Only that needs trims. Time is in radians of the fastest mode.
"""

from dataclasses import dataclass

import numpy as np

from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class ModalBasis:
    """A modal basis diagonalises the ideal weights. Its second half conjugates its first."""

    weights: Floats
    poles: np.ndarray
    right: np.ndarray  # a column of unit length for each pole
    left: np.ndarray  # its inverse
    close: np.ndarray  # whether two poles are too near for a state map to undo their coupling

    @property
    def entries(self) -> tuple[np.ndarray, ...]:
        """The rows and the columns of the couplings that need trims, without their conjugates."""
        return np.nonzero(self.close[: len(self.poles) // 2])

    def residuals(self, couplings: np.ndarray) -> Floats:
        """Real numbers from couplings at `entries`, less any common change of the time scale."""
        rows, columns = self.entries
        speed = self.poles[rows] * (rows == columns)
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
        return shapes, (whole - np.diag(self.poles)) * self.close

    @property
    def mixing(self) -> Floats:
        """By target and source, the RMS angle by which a unit weight turns any mode's shape."""
        inverse_gaps = 1 / np.where(self.close, np.inf, abs(self.poles - self.poles[:, None]))
        by_mode = abs(self.left.T) ** 2 @ inverse_gaps**2
        return np.sqrt([(row * abs(self.right) ** 2).max(axis=1) for row in by_mode])
