"""This module finds the trims' bits that cancel the errors in a chip's measured equations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.codes import TrimCodes, TrimRound
from hamvlsi.cells.linear.identify import ChipEquations
from hamvlsi.cells.linear.modal import ZERO_MODE_LOSS, ModalBasis
from hamvlsi.models.system import Floats

POLE_TOLERANCE, EQUILIBRIUM_TOLERANCE_VOLTS = 3e-5, 0.01  # each is worth half of a trim's reach
TIGHTENING = (100, 30, 10, 3, 1)  # times the poles' tolerance, in the steps towards a solution
LINEAR_MIXING = 0.1  # if no trim can turn a mode's shape by more than this, one step is enough


@dataclass(frozen=True, eq=False)
class Trimmer:
    """A trimmer sets the trims that put a chip's modes right. The first axis runs over chips."""

    basis: ModalBasis
    codes: TrimCodes

    def trimmed(
        self, chip: ChipEquations, bits: Floats, trim_round: TrimRound
    ) -> tuple[ChipEquations, Floats]:
        """The equations that the chip should have with better bits, and those bits."""
        before = self.codes.weights(bits)
        steps = [each for each in TIGHTENING if each > trim_round.looseness and self._is_non_linear]
        wanted = before
        for factor in (*steps, trim_round.looseness):
            trial = wanted.clip(*self.codes.ends)
            wanted, cost = self._step(self._changed(chip, trial - before), trial, factor)

        bits = self.codes.rounded(wanted, cost, bits, trim_round)
        return self._changed(chip, self.codes.weights(bits) - before), bits

    def _step(
        self, chip: ChipEquations, weights: Floats, looseness: float
    ) -> tuple[Floats, Floats]:
        """One Gauss-Newton step from these trims' weights, and the cost's matrix there."""
        basis, (targets, sources), (rows, columns) = self.basis, self._places, self.basis.entries
        size, zero = len(basis.poles), basis.zero_modes
        inverse = np.linalg.inv(basis.weights - zero)
        if zero.any():  # a drift is a small difference, so it takes the chip's own weights
            inverse = inverse + zero @ np.linalg.inv(chip.weights - zero) / ZERO_MODE_LOSS
        # A trim acts on the chip's own modes, and the slow ones differ from the ideal.
        shapes, couplings = basis.separated(chip.weights, 3)
        left, right = np.linalg.solve(shapes, basis.left).mT, basis.right @ shapes
        steady = (sources == size)[:, None]
        moves = ~steady * left[:, targets][..., rows] * right[:, sources % size][..., columns]
        shifts = np.broadcast_to(steady * inverse.mT[..., targets, :], (*weights.shape, size))

        def scaled(poles: np.ndarray, equilibrium: Floats) -> Floats:
            residuals = basis.residuals(poles) / (POLE_TOLERANCE * looseness)
            return np.concatenate([residuals, equilibrium / EQUILIBRIUM_TOLERANCE_VOLTS], axis=-1)

        effects = scaled(moves, shifts)
        errors = scaled(couplings[:, rows, columns], (inverse @ chip.drive[..., None])[..., 0])
        reluctance = (4 / np.ptp(self.codes.ends, axis=0)) ** 2
        cost = effects @ effects.mT + np.diag(reluctance)
        slopes = effects @ errors[..., None] + (reluctance * weights)[..., None]
        return weights - np.linalg.solve(cost, slopes)[..., 0], cost

    def _changed(self, chip: ChipEquations, changes: Floats) -> ChipEquations:
        size = len(self.basis.poles)
        matrix = np.zeros((len(changes), size, size + 1))
        for target, source, change in zip(*self._places, changes.T, strict=True):
            matrix[:, target, source] += change  # trims may be side by side
        return replace(
            chip, weights=chip.weights + matrix[..., :-1], drive=chip.drive + matrix[..., -1]
        )

    @cached_property
    def _places(self) -> np.ndarray:
        """The targets and the sources. An offset's source is a constant after the last state."""
        size = len(self.basis.poles)
        return np.transpose([(i, size if j is None else j) for i, j, _ in self.codes.trims])

    @cached_property
    def _is_non_linear(self) -> bool:
        mixing = np.pad(self.basis.mixing, ((0, 0), (0, 1)))[*self._places]
        return bool((mixing * self.codes.ends[1]).max() > LINEAR_MIXING)
