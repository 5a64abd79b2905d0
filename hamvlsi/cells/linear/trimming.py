"""This module finds the trims' bits that cancel the errors in a chip's measured equations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear.hardware import TrimSite
from hamvlsi.cells.linear.identify import ChipEquations
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.rounding import round_together
from hamvlsi.cells.linear.sizing import SUPPLY_VOLTS
from hamvlsi.cells.linear.trim import RADIX
from hamvlsi.models.system import Floats

POLE_TOLERANCE, EQUILIBRIUM_TOLERANCE_VOLTS = 3e-5, 0.01  # each is worth half of a trim's reach
TIGHTENING = (100, 30, 10, 3, 1)  # times the poles' tolerance, in the steps towards a solution
LINEAR_MIXING = 0.1  # if no trim can turn a mode's shape by more than this, one step is enough
COARSE_BITS = 4


class TrimRound(NamedTuple):
    """A trim round says how the trims are set at one step of a calibration."""

    looseness: float  # times the poles' tolerance: it keeps a rough measurement from doing harm
    doubt: float  # the fraction of a bit's worth that a change of that bit may miss by
    centres: bool = False  # it leaves all but the `COARSE_BITS` near the middle of their range


# The last round keeps the high bits if it can, since nothing corrects their errors afterwards.
ROUNDS = TrimRound(10, 0, centres=True), TrimRound(1, 0.003), TrimRound(1, 0.01), TrimRound(1, 0.02)


@dataclass(frozen=True, eq=False)
class Trimmer:
    """A trimmer knows the typical weight of every code of each trim. An offset's is in volts.

    Bits are in the order of the scan chain, and the first axis runs over the chips.
    """

    basis: ModalBasis
    trims: tuple[TrimSite, ...]
    unit_siemens: float

    @property
    def middle_bits(self) -> Floats:
        """The codes at which every bridge is nearest to balance."""
        codes = [bits[np.abs(weights).argmin()] for bits, weights in self._tables]
        return np.concatenate([np.zeros(0), *codes])

    def weights(self, bits: Floats) -> Floats:
        numbers = ((x @ 2 ** np.arange(x.shape[-1])).astype(int) for x in self._split(bits))
        found = [weights[k] for (_, weights), k in zip(self._tables, numbers, strict=True)]
        return np.reshape(found, (len(found), len(bits))).T

    def trimmed(
        self, chip: ChipEquations, bits: Floats, trim_round: TrimRound
    ) -> tuple[ChipEquations, Floats]:
        """The equations that the chip should have with better bits, and those bits."""
        before, codes = self.weights(bits), self._split(bits)
        steps = [each for each in TIGHTENING if each > trim_round.looseness and self._is_non_linear]
        wanted = before
        for factor in (*steps, trim_round.looseness):
            trial = wanted.clip(*self._ends)
            wanted, cost = self._step(self._changed(chip, trial - before), trial, factor)

        def nearest(k: int, weight: Floats) -> Floats:
            options, weights = self._tables[k]
            worths = RADIX ** np.arange(len(options.T))
            doubts = (trim_round.doubt * np.ptp(weights) * worths / worths.sum()) ** 2
            risks = (codes[k] * doubts) @ (1 - options.T) + ((1 - codes[k]) * doubts) @ options.T
            if trim_round.centres:
                low = options[:, :-COARSE_BITS] - 0.5
                risks += (low @ worths[:-COARSE_BITS] * np.ptp(weights) / worths.sum()) ** 2
            best = ((weights - weight[:, None]) ** 2 + risks).argmin(axis=1)
            codes[k] = options[best]
            return weights[best]

        after = round_together(wanted, cost, nearest)
        return self._changed(chip, after - before), np.hstack(codes)

    def _step(
        self, chip: ChipEquations, weights: Floats, looseness: float
    ) -> tuple[Floats, Floats]:
        """One Gauss-Newton step from these trims' weights, and the cost's matrix there."""
        basis, (targets, sources), (rows, columns) = self.basis, self._places, self.basis.entries
        size, inverse = len(basis.poles), np.linalg.inv(basis.weights)
        # A trim acts on the chip's own modes, and the slow ones differ from the ideal.
        shapes, couplings = basis.separated(chip.weights, 3)
        left, right = np.linalg.solve(shapes, basis.left).mT, basis.right @ shapes
        steady = (sources == size)[:, None]
        moves = ~steady * left[:, targets][..., rows] * right[:, sources % size][..., columns]
        shifts = np.broadcast_to(steady * inverse.T[targets], (*weights.shape, size))

        def scaled(poles: np.ndarray, equilibrium: Floats) -> Floats:
            residuals = basis.residuals(poles) / (POLE_TOLERANCE * looseness)
            return np.concatenate([residuals, equilibrium / EQUILIBRIUM_TOLERANCE_VOLTS], axis=-1)

        effects = scaled(moves, shifts)
        errors = scaled(couplings[:, rows, columns], chip.drive @ inverse.T)
        reluctance = (4 / np.ptp(self._ends, axis=0)) ** 2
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

    def _split(self, bits: Floats) -> list[Floats]:
        return np.split(
            bits, np.cumsum([each.trim.bits for each in self.trims], dtype=int), axis=-1
        )[:-1]

    @cached_property
    def _places(self) -> np.ndarray:
        """The targets and the sources. An offset's source is a constant after the last state."""
        size = len(self.basis.poles)
        return np.transpose([(i, size if j is None else j) for i, j, _ in self.trims])

    @cached_property
    def _is_non_linear(self) -> bool:
        mixing = np.pad(self.basis.mixing, ((0, 0), (0, 1)))[*self._places]
        return bool((mixing * self._ends[1]).max() > LINEAR_MIXING)

    @cached_property
    def _ends(self) -> Floats:
        return np.reshape([(w.min(), w.max()) for _, w in self._tables], (-1, 2)).T

    @cached_property
    def _tables(self) -> list[tuple[Floats, Floats]]:
        """For each trim, the bits of every code, and its typical weight."""
        tables = []
        for _, source, trim in self.trims:
            bits = (np.arange(2**trim.bits)[:, None] >> np.arange(trim.bits) & 1).astype(float)
            weights = trim.siemens(trim.leg_ohms(bits))[0] / self.unit_siemens
            tables.append((bits, SUPPLY_VOLTS * weights if source is None else weights))
        return tables
