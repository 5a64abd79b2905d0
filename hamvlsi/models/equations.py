"""This module turns rates that are written as sums of products into a `System`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.models.system import Floats, Ints, System, Terms


class Factor(NamedTuple):
    """A factor of a product term is offset + scale * function(gains * state[sources]).

    Each array has one entry for each term.
    """

    function: str
    sources: Ints
    gains: Floats | float = 1.0
    scale: float = 1.0
    offset: Floats | float = 0.0


def state(sources: Ints) -> Factor:
    return Factor("identity", sources)


class Equations:
    """Equations collect the terms of each state's rate.

    Each term becomes a cell on the chip, so products are multiplied out and like terms are merged.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._rows: dict[tuple[str, ...], list[Floats]] = defaultdict(list)

    def add(self, targets: Ints, weights: Floats | float, *factors: Factor) -> None:
        """Add weights times the product of the factors to the rates of the targets."""
        factors = tuple(sorted(factors, key=lambda factor: factor.function))
        for choice in product((True, False), repeat=len(factors)):
            chosen = list(zip(factors, choice, strict=True))
            kept = [factor for factor, keep in chosen if keep]
            sizes = weights * prod(each.scale if keep else each.offset for each, keep in chosen)
            columns = targets, *(f.sources for f in kept), *(f.gains for f in kept), sizes
            if np.any(sizes):
                rows = np.column_stack(np.broadcast_arrays(*columns))
                self._rows[tuple(factor.function for factor in kept)].append(rows)

    def system(self, **fields: Any) -> System:
        """Build the `System` of these equations, which also gets the given `fields`."""
        weights, inputs, terms = csr_array((self._size,) * 2), np.zeros(self._size), []
        for functions, parts in sorted(self._rows.items()):
            rows, order = _merged(parts), len(functions)
            targets, sources = rows[:, 0].astype(np.int64), rows[:, 1 : 1 + order].astype(np.int64)
            if not functions:
                inputs[targets] = rows[:, -1]
            elif functions == ("identity",):
                weights = csr_array((rows[:, -1], (targets, sources[:, 0])), weights.shape)
            elif len(rows):
                terms.append(
                    Terms(functions, targets, rows[:, -1], sources, rows[:, 1 + order : -1])
                )
        return System(weights, inputs, terms=tuple(terms), **fields)


def _merged(parts: Iterable[Floats]) -> Floats:
    """Sum the last column over rows that agree in all the others, and drop what cancels."""
    rows = np.concatenate([*parts], dtype=float)
    rows = rows[np.lexsort(rows.T[-2::-1])]
    firsts = np.flatnonzero(np.r_[True, np.diff(rows[:, :-1], axis=0).any(axis=1)])
    merged = np.c_[rows[firsts, :-1], np.add.reduceat(rows[:, -1], firsts)]
    return merged[merged[:, -1] != 0]
