"""The symplectic signed permutations reorder and turn q-p pairs. There are 4**n n! of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System
from hamvlsi.routing.placement import Placement


@dataclass(frozen=True)
class SymplecticPermutation:
    """A symplectic permutation relabels the states and leaves the dynamics as they are.

    It gives q-p pair i `turns[i]` quarter turns (q, p) -> (p, -q), and then renumbers pair
    `order[k]` as pair k.
    """

    order: tuple[int, ...]
    turns: tuple[int, ...]  # 0 to 3, by the q-p pair's old index

    def __post_init__(self) -> None:
        turns = np.asarray(self.turns)
        if turns.dtype.kind not in "biu":
            raise InputError("turns must be whole numbers of quarter turns, one for each pair.")
        object.__setattr__(self, "order", Placement.of(self.order, turns % 2).order)
        object.__setattr__(self, "turns", tuple((turns % 4).tolist()))

    @classmethod
    def identity(cls, pairs: int) -> Self:
        return cls.of(Placement.given(pairs))

    @classmethod
    def of(cls, placement: Placement) -> Self:
        """The element after which the given order is this placement."""
        return cls(placement.order, placement.turned)

    @property
    def placement(self) -> Placement:
        """The placement that this element gives the neurons. A half turn changes only signs."""
        return Placement.of(self.order, np.mod(self.turns, 2))

    @property
    def matrix(self) -> csr_array:
        """M, by which the new states are M @ (q, p)."""
        order = np.array(self.order)
        pairs, turns = len(order), np.take(self.turns, order)
        columns = np.append(order + pairs * (turns % 2), order + pairs * (1 - turns % 2))
        signs = np.append(np.take([1.0, 1, -1, -1], turns), np.take([1.0, -1, -1, 1], turns))
        return csr_array((signs, (np.arange(2 * pairs), columns)))

    def __matmul__(self, first: "SymplecticPermutation") -> "SymplecticPermutation":
        """Compose as matrices do: apply `first`, and then this one."""
        self._require(2 * len(first.order))
        order = np.take(first.order, self.order)
        turns = np.take(self.turns, first.placement.slots) + first.turns
        return SymplecticPermutation(tuple(order), tuple(turns))

    def inverse(self) -> "SymplecticPermutation":
        turns = -np.take(self.turns, self.order)
        return SymplecticPermutation(tuple(self.placement.slots), tuple(turns))

    def apply(self, system: System) -> System:
        """The same dynamics in the new states. The weights change by conjugation."""
        if not (system.paired and system.linear):
            raise InputError("A symplectic map needs a linear system of (q, p) pairs.")
        inputs, matrix = self.apply_to_states(system.inputs), self.matrix
        if condensed := system.condensed:  # the maps to and from its kept states follow too
            condensed = replace(
                condensed,
                kept=self.placement.slots[condensed.kept],
                inward=csr_array(condensed.inward @ matrix.T),
                outward=csr_array(matrix @ condensed.outward),
                offset=matrix @ condensed.offset,
            )
        weights = csr_array(matrix @ system.weights @ matrix.T)
        return replace(
            system,
            weights=weights,
            inputs=inputs,
            condensed=condensed,
            drives=tuple(each.mapped(matrix, matrix.T, 0 * inputs) for each in system.drives),
            damping=None if system.damping is None else self._moved(system.damping),
            before_forcing=system.before_forcing and self.apply(system.before_forcing),
        )

    def _moved(self, damping: csr_array) -> csr_array:
        if (np.mod(self.turns, 2) * abs(damping).sum(axis=0)).any():
            raise InputError(
                "A damper acts on a coordinate, so its pair cannot be given a quarter turn."
            )
        coordinates = self.matrix[: len(self.order), : len(self.order)]
        return csr_array(coordinates @ damping @ coordinates.T)

    def apply_to_states(self, states: ArrayLike) -> Floats:
        """Map one state or a trajectory, whose last axis runs over (q, p).

        The sigmoids are odd, so where f and g are the same this serves for (u, w) too.
        """
        states, matrix = np.atleast_1d(states), self.matrix
        self._require(states.shape[-1])
        return states[..., matrix.indices] * matrix.data

    def _require(self, states: int) -> None:
        if states != 2 * len(self.order):
            raise InputError(f"Expected {2 * len(self.order)} states, two a pair; got {states}.")
