"""Where each pair sits along the channel, and which way up."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hamvlsi.errors import InputError

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Placement:
    """Slot k holds pair `order[k]`: q above and p below, or the reverse if the pair is turned."""

    order: tuple[int, ...]  # the pair at each slot
    turned: tuple[bool, ...]  # by pair index, not by slot

    def __post_init__(self) -> None:
        pairs = len(self.order)
        if missing := set(range(pairs)).difference(self.order):
            raise InputError(
                f"an order must name each pair from 0 to {pairs - 1} once; "
                f"this one lacks {min(missing)}"
            )
        if len(self.turned) != pairs:
            raise InputError(
                f"expected {pairs} values in turned, one for each pair; got {len(self.turned)}"
            )

    @classmethod
    def of(cls, order: ArrayLike, turned: ArrayLike | None = None) -> Self:
        """From lists or arrays. By default no pair is turned."""
        order = np.asarray(order)
        if order.ndim != 1 or order.dtype.kind not in "iu":
            raise InputError("an order must be a flat list of whole numbers, the pair at each slot")
        turned = np.zeros(len(order)) if turned is None else np.asarray(turned)
        if turned.ndim != 1 or not np.isin(turned, (0, 1)).all():
            raise InputError("turned must be a flat list of booleans, one for each pair")
        return cls(tuple(order.tolist()), tuple(turned.astype(bool).tolist()))

    @classmethod
    def given(cls, pairs: int) -> Self:
        return cls.of(np.arange(pairs))

    @property
    def slots(self) -> Ints:
        """The slot of each pair."""
        return np.argsort(self.order)
