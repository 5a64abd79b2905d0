"""The one form that every model lowers to. Later stages see only this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

MAX_PAIRS = 2_000_000  # that can be loaded
MAX_DENSE_PAIRS = 1_500  # wherever the work needs full matrices
ROUND_OFF = 1e-13  # a result this small beside the terms that made it is zero
CLOSED_ORBITS = "closed orbits"  # the condition by which a model says that no start runs away


class Function(NamedTuple):
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]


FUNCTIONS = {
    "identity": Function(np.positive, np.ones_like),
    "tanh": Function(np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "atanh": Function(np.arctanh, lambda x: 1 / (1 - x**2)),
    "exp": Function(np.exp, np.exp),
}


@dataclass(frozen=True, eq=False)
class Terms:
    """Non-linear terms of one form: a row for each term, and a column for each of its factors.

    Row k adds weights[k] * prod_j functions[j](gains[k, j] * state[sources[k, j]]) to the rate of
    the state targets[k].
    """

    functions: tuple[str, ...]  # of FUNCTIONS
    targets: Ints
    weights: Floats
    sources: Ints
    gains: Floats

    def factors(self, states: Floats, part: str = "value") -> list[Floats]:
        """Each column's value, or its slope. The last axis of `states` runs over the states."""
        return [
            getattr(FUNCTIONS[name], part)(gains * states[..., sources])
            for name, sources, gains in zip(
                self.functions, self.sources.T, self.gains.T, strict=True
            )
        ]


@dataclass(frozen=True, eq=False)
class Energy:
    """A non-linear system's H, which its flow conserves, or its potential, which never rises."""

    name: str
    conserved: bool
    value: Callable[[Floats], Floats]  # over the last axis, which runs over the states
    mobility: Callable[[Floats], Floats] | None = None  # the diagonal of P in -P grad(potential)


class Condition(NamedTuple):
    """One of those under which a model has a potential, and why this network meets it or not."""

    name: str
    holds: bool
    because: str


@dataclass(frozen=True, eq=False)
class Condensed:
    """The pairs that move on their own. The others are pinned or massless, and follow from these.

    Their states are inward @ all the states, which in turn are outward @ theirs + offset.
    """

    system: "System"
    kept: Ints  # their indices among all the pairs
    inward: csr_array
    outward: csr_array
    offset: Floats


@dataclass(frozen=True, eq=False)
class System:
    """d(state)/dt = weights @ state + inputs + its terms, in the user's units.

    Each state is one neuron's output, each stored weight one synapse (row: target, column:
    source). The states come in groups, such as q[0], ..., q[n-1], then p[0], ..., p[n-1].
    """

    weights: csr_array
    inputs: Floats
    groups: tuple[str, ...] = ("q", "p")
    potentials: tuple[str, ...] = ("u", "w")  # what each group's sigmoid is applied to
    terms: tuple[Terms, ...] = ()
    counts: tuple[int, ...] = ()  # of each group's states, where they are not all alike
    energy: Energy | None = None  # a linear system's follows from its weights
    exponentials: tuple[str, ...] = ()  # the user's names, if the states are logarithms of theirs
    layers: int = 1  # how many groups, from the first, have states that each take a slot
    ceilings: Floats | None = None  # that the states can never reach, if the model has any
    conditions: tuple[Condition, ...] = ()
    condensed: Condensed | None = None
    notes: tuple[str, ...] = ()  # what was done to the user's matrices to arrive at these weights

    @property
    def independent(self) -> "System":
        """Without the condensed pairs, which have neither modes nor neurons."""
        return self.condensed.system if self.condensed else self

    @property
    def condensed_pairs(self) -> list[int]:
        if not self.condensed:
            return []
        return np.setdiff1d(np.arange(self.pairs), self.condensed.kept).tolist()

    @property
    def linear(self) -> bool:
        """So it is known by its modes. A non-linear model whose weights are all zero is not."""
        return not self.terms and not self.energy

    @property
    def paired(self) -> bool:
        """Its two groups are conjugate."""
        return self.groups == ("q", "p")

    @property
    def size(self) -> int:
        return len(self.inputs)

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of the groups."""
        return self.counts or (self.size // len(self.groups),) * len(self.groups)

    @property
    def pairs(self) -> int:
        """Or nodes, which are the first states: one for each slot of a placement."""
        return sum(self.sizes[: self.layers])

    @property
    def names(self) -> tuple[str, ...]:
        """Of the groups, as the user knows them."""
        return self.exponentials or self.groups

    def shown(self, states: Floats) -> Floats:
        """The user's own values of these states."""
        return np.exp(states) if self.exponentials else states

    @property
    def synapses(self) -> int:
        linear = int(self.independent.weights.count_nonzero())
        return linear + sum(len(each.weights) for each in self.terms)

    @property
    def labels(self) -> list[str]:
        return self.labels_of(self.groups)

    def labels_of(self, names: tuple[str, ...]) -> list[str]:
        """With these names for the groups."""
        sized = zip(names, self.sizes, strict=True)
        return [f"{name}[{index}]" for name, size in sized for index in range(size)]

    def by_group(self, values: Floats) -> dict[str, Floats]:
        """Split the last axis, which runs over the states."""
        parts = np.split(values, np.cumsum(self.sizes[:-1]), axis=-1)
        return dict(zip(self.groups, parts, strict=True))

    def listed(self, state: Floats) -> dict[str, list[float]]:
        """One state as the user knows it, by group."""
        parts = self.by_group(self.shown(state)).values()
        return {name: part.tolist() for name, part in zip(self.names, parts, strict=True)}

    def rates(self, states: Floats) -> Floats:
        """d(state)/dt, for one state or a row for each."""
        rates = (self.weights @ states.T).T + self.inputs
        for terms in self.terms:
            values = terms.weights * np.prod(terms.factors(states), axis=0)
            np.add.at(rates.T, terms.targets, values.T)
        return rates

    def jacobian(self, state: Floats) -> Floats:
        slopes = self.weights.toarray()
        for terms in self.terms:
            values = terms.factors(state)
            for j, slope in enumerate(terms.factors(state, "slope")):
                factors = np.prod([*values[:j], slope * terms.gains[:, j], *values[j + 1 :]], 0)
                np.add.at(slopes, (terms.targets, terms.sources[:, j]), terms.weights * factors)
        return slopes
