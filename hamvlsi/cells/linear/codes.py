"""The weight that each code gives a trim, and the codes that come nearest to given weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear.hardware import TrimSite
from hamvlsi.cells.linear.rounding import round_together
from hamvlsi.cells.linear.trim import RADIX
from hamvlsi.models.system import Floats

COARSE_BITS = 4


class TrimRound(NamedTuple):
    """A trim round says how the trims are set at one step of a calibration."""

    looseness: float  # times the poles' tolerance: it keeps a rough measurement from doing harm
    doubt: float  # the fraction of a bit's worth that a change of that bit may miss by
    centres: bool = False  # it leaves all but the `COARSE_BITS` near the middle of their range


# The last round keeps the high bits if it can, since nothing corrects their errors afterwards.
ROUNDS = TrimRound(10, 0, centres=True), TrimRound(1, 0.003), TrimRound(1, 0.01), TrimRound(1, 0.02)


@dataclass(frozen=True, eq=False)
class TrimCodes:
    """Trim codes give the typical weight of every code of each trim. An offset's is in volts.

    Bits are in the order of the scan chain, and the first axis runs over the chips.
    """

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

    def rounded(self, wanted: Floats, cost: Floats, bits: Floats, trim_round: TrimRound) -> Floats:
        """The bits to follow `bits`, whose weights' errors e keep e' `cost` e small."""
        codes = self._split(bits)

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

        round_together(wanted, cost, nearest)
        return np.hstack(codes)

    def _split(self, bits: Floats) -> list[Floats]:
        return np.split(
            bits, np.cumsum([each.trim.bits for each in self.trims], dtype=int), axis=-1
        )[:-1]

    @cached_property
    def ends(self) -> Floats:
        """The lowest weight of each trim, and then the highest."""
        return np.reshape([(w.min(), w.max()) for _, w in self._tables], (-1, 2)).T

    @cached_property
    def _tables(self) -> list[tuple[Floats, Floats]]:
        """For each trim, the bits of every code, and its typical weight."""
        tables = []
        for _, source, trim in self.trims:
            bits = (np.arange(2**trim.bits)[:, None] >> np.arange(trim.bits) & 1).astype(float)
            weights = trim.siemens(trim.leg_ohms(bits))[0] / self.unit_siemens
            tables.append(
                (bits, trim.process.supply_volts * weights if source is None else weights)
            )
        return tables
