"""This module defines where each q-p pair sits along the routing channel, and which way up."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.errors import InputError
from hamvlsi.models.system import Ints


@dataclass(frozen=True)
class Placement:
    """A placement assigns each q-p pair of neurons to a slot along the routing channel.

    Slot k holds pair `order[k]`, with q above the channel and p below, or the reverse if the pair
    is turned.
    """

    order: tuple[int, ...]  # the q-p pair at each slot
    turned: tuple[bool, ...]  # by pair index, not by slot

    def __post_init__(self) -> None:
        pairs = len(self.order)
        if missing := set(range(pairs)).difference(self.order):
            raise InputError(
                f"an order must name each q-p pair from 0 to {pairs - 1} once; "
                f"this one lacks {min(missing)}"
            )
        if len(self.turned) != pairs:
            raise InputError(
                f"expected {pairs} values in turned, one for each pair; got {len(self.turned)}"
            )

    @classmethod
    def of(cls, order: ArrayLike, turned: ArrayLike | None = None) -> Self:
        """Build a placement from lists or arrays. By default no q-p pair is turned."""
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
        """The slot of each q-p pair."""
        return np.argsort(self.order)
