"""Every model is converted to a `System`, which is all that the later stages see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array, eye_array

from hamvlsi.array_types import Floats, Ints
from hamvlsi.errors import InputError
from hamvlsi.models.signal import Signal

MAX_PAIRS = 2_000_000  # the largest number of q-p pairs that can be loaded
MAX_DENSE_PAIRS = 1_500  # the limit wherever the work needs dense matrices
ROUND_OFF = 1e-13  # a result below this fraction of the terms that made it counts as zero
CLOSED_ORBITS = "closed orbits"  # the condition by which a model says that no start runs away


class Function(NamedTuple):
    """A function of one state is given by its value and its derivative."""

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]


FUNCTIONS = {
    "identity": Function(np.positive, np.ones_like),
    "tanh": Function(np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "atanh": Function(np.arctanh, lambda x: 1 / (1 - x**2)),
    "exp": Function(np.exp, np.exp),
    "sin": Function(np.sin, np.cos),
    "square": Function(np.square, lambda x: 2 * x),
    "cube": Function(lambda x: x**3, lambda x: 3 * x**2),
}


@dataclass(frozen=True, eq=False)
class Terms:
    """Terms are non-linear products of one form, held with one row for each term.

    Row k adds weights[k] * prod_j functions[j](gains[k, j] * state[sources[k, j]]) to the rate of
    the state targets[k].
    """

    functions: tuple[str, ...]  # keys of FUNCTIONS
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
class Ridge:
    """A ridge adds outputs * function(direction @ state + phase) to the rates."""

    function: str  # "sin", "exp", "square" or "cube": a key of FUNCTIONS
    direction: Floats  # one entry for each state
    phase: float
    outputs: Floats  # likewise

    def argument(self, states: Floats) -> Floats:
        """The function's argument. The last axis of `states` runs over the states."""
        return states @ self.direction + self.phase

    def rates(self, states: Floats) -> Floats:
        values = FUNCTIONS[self.function].value(self.argument(states))
        return np.multiply.outer(values, self.outputs)

    def jacobian(self, state: Floats) -> Floats:
        slope = FUNCTIONS[self.function].slope(self.argument(state))
        return slope * np.outer(self.outputs, self.direction)


@dataclass(frozen=True, eq=False)
class Drive:
    """A drive adds signal(t) * (weights + operator @ state) to the rates."""

    signal: Signal
    weights: Floats  # one entry for each state
    operator: csr_array | None = None

    def push(self, states: Floats) -> Floats:
        """The rates that a signal of 1 adds, for one state or a row for each."""
        return self.weights + (
            0 * states if self.operator is None else (self.operator @ states.T).T
        )

    def mapped(self, into: Any, back: Any, offset: Floats) -> "Drive":
        """The drive on other states z, where z' = into @ state' and state = back @ z + offset."""
        operator = None if self.operator is None else csr_array(into @ self.operator @ back)
        return Drive(self.signal, into @ self.push(offset), operator)


@dataclass(frozen=True, eq=False)
class Energy:
    """An energy is a Hamiltonian, which is conserved, or a Lyapunov function, which never rises.

    Either holds only of the system without its damping and its drives.
    """

    name: str
    conserved: bool
    value: Callable[[Floats], Floats]  # takes states along the last axis
    # The diagonal of P, where the flow is -P times the gradient of the Lyapunov function.
    mobility: Callable[[Floats], Floats] | None = None


class Condition(NamedTuple):
    """A condition is one requirement for a model to have an energy, with why it holds or fails."""

    name: str
    holds: bool
    because: str


@dataclass(frozen=True, eq=False)
class Condensed:
    """A condensed system keeps only the degrees of freedom that move on their own.

    The others are pinned or massless. The kept states are inward @ all states, and all states are
    outward @ kept states + offset.
    """

    system: "System"
    kept: Ints  # the indices of the kept q-p pairs
    inward: csr_array
    outward: csr_array
    offset: Floats


@dataclass(frozen=True, eq=False)
class System:
    """A system is d(state)/dt = weights @ state + inputs + terms + ridges + drives.

    They are in the user's units. Each state is one neuron's output, and each stored weight is one
    synapse, whose row is its target and whose column is its source. The states come in groups, such
    as q[0], ..., q[n-1], then p[0], ..., p[n-1]. One degree of freedom, q[i] with p[i], is called a
    q-p pair.
    """

    weights: csr_array
    inputs: Floats
    groups: tuple[str, ...] = ("q", "p")
    potentials: tuple[str, ...] = ("u", "w")  # the names of each group's sigmoid inputs
    terms: tuple[Terms, ...] = ()
    counts: tuple[int, ...] = ()  # the number of states in each group, if the groups differ
    energy: Energy | None = None  # None for a linear system, whose H follows from its weights
    exponentials: tuple[str, ...] = ()  # the user's names, if the states are logarithms of theirs
    layers: int = 1  # this many groups, from the first, have a placement slot for each state
    ceilings: Floats | None = None  # upper bounds that a shunting model's states never reach
    conditions: tuple[Condition, ...] = ()
    condensed: Condensed | None = None
    notes: tuple[str, ...] = ()  # what was done to the user's matrices to arrive at these weights
    ridges: tuple[Ridge, ...] = ()
    drives: tuple[Drive, ...] = ()
    # The matrix C of the force -C q'. The weights and all the rest already include that force.
    damping: csr_array | None = None
    before_forcing: "System | None" = None  # see `unforced`

    @property
    def unforced(self) -> "System":
        """The system without its damping and its drives, which has its H and its normal modes."""
        return self.before_forcing or self

    @property
    def forced(self) -> bool:
        """Whether it is damped or driven."""
        return bool(self.drives) or self.damping is not None

    @property
    def parametric(self) -> bool:
        """Whether a signal multiplies its states."""
        return any(each.operator is not None for each in self.drives)

    @property
    def independent(self) -> "System":
        """The system without its condensed q-p pairs, which have neither modes nor neurons."""
        return self.condensed.system if self.condensed else self

    @property
    def condensed_pairs(self) -> list[int]:
        if not self.condensed:
            return []
        return np.setdiff1d(np.arange(self.pairs), self.condensed.kept).tolist()

    @property
    def linear(self) -> bool:
        """Whether the model is linear. A non-linear model whose weights are all zero is not."""
        return not (self.terms or self.ridges or self.energy)

    @property
    def general(self) -> bool:
        """Whether it is a non-linear Hamiltonian of ridges and plain products, as a formula is.

        Its states then have no natural size, and no sigmoid bounds them.
        """
        plain = all(set(each.functions) == {"identity"} for each in self.terms)
        return self.paired and plain and not self.linear

    @property
    def paired(self) -> bool:
        """Whether the states are q-p pairs: coordinates with their momenta."""
        return self.groups == ("q", "p")

    @property
    def size(self) -> int:
        return len(self.inputs)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of states in each group."""
        return self.counts or (self.size // len(self.groups),) * len(self.groups)

    @property
    def pairs(self) -> int:
        """The number of placement slots: the q-p pairs, or the nodes of a model that has none."""
        return sum(self.sizes[: self.layers])

    @property
    def names(self) -> tuple[str, ...]:
        """The groups' names, as the user knows them."""
        return self.exponentials or self.groups

    def shown(self, states: Floats) -> Floats:
        """Convert states to the user's own values, which undoes any logarithms."""
        return np.exp(states) if self.exponentials else states

    @property
    def synapses(self) -> int:
        linear = int(self.independent.weights.count_nonzero())
        of_ridges = int(np.count_nonzero([(x.direction, x.outputs) for x in self.ridges]))
        linear += sum(int(np.count_nonzero(each.weights)) for each in self.drives)
        operators = (each.operator for each in self.drives if each.operator is not None)
        linear += sum(int(each.count_nonzero()) for each in operators)
        return linear + of_ridges + sum(len(each.weights) for each in self.terms)

    @property
    def labels(self) -> list[str]:
        return self.labels_of(self.groups)

    def labels_of(self, names: tuple[str, ...]) -> list[str]:
        """Label every state, such as "q[0]", with these names for the groups."""
        sized = zip(names, self.sizes, strict=True)
        return [f"{name}[{index}]" for name, size in sized for index in range(size)]

    def by_group(self, values: Floats) -> dict[str, Floats]:
        """Split the last axis, which runs over the states, into the groups."""
        parts = np.split(values, np.cumsum(self.sizes[:-1]), axis=-1)
        return dict(zip(self.groups, parts, strict=True))

    def listed(self, state: Floats) -> dict[str, list[float]]:
        """List one state vector by group, in the user's own names and values."""
        parts = self.by_group(self.shown(state)).values()
        return {name: part.tolist() for name, part in zip(self.names, parts, strict=True)}

    def damped(self, damping: csr_array) -> "System":
        """Add the force -damping @ q' to a Hamiltonian system that has no drives yet."""
        if not damping.count_nonzero():
            return self
        moving = np.flatnonzero(abs(damping).sum(axis=0))
        if any(np.isin(each.targets, moving).any() for each in self.terms):
            raise InputError("damping needs the velocities, and here those are products of states.")
        condensed, mixing = self.condensed, _with_drag(damping)
        if condensed:
            kept = damping[condensed.kept][:, condensed.kept]
            condensed = replace(condensed, system=condensed.system.damped(kept))
        return replace(
            self,
            weights=csr_array(mixing @ self.weights),
            inputs=mixing @ self.inputs,
            ridges=tuple(replace(each, outputs=mixing @ each.outputs) for each in self.ridges),
            damping=damping,
            condensed=condensed,
            before_forcing=self,
        )

    def driven(self, drives: Sequence[Drive]) -> "System":
        """Add drives. The damping also resists any velocity that they give."""
        if not drives:
            return self
        condensed, same = self.condensed, eye_array(self.size, format="csr")
        if condensed:
            inner = [
                each.mapped(condensed.inward, condensed.outward, condensed.offset)
                for each in drives
            ]
            for drive, kept in zip(drives, inner, strict=True):
                if not np.allclose(condensed.outward @ kept.weights, drive.weights, 1e-9, 0):
                    raise InputError(
                        f"{drive.signal.name} acts on a pinned or a massless coordinate, which has "
                        "no neuron. Give that coordinate a mass, or drive its neighbours."
                    )
            condensed = replace(condensed, system=condensed.system.driven(inner))
        if self.damping is not None:
            drives = [x.mapped(_with_drag(self.damping), same, 0 * self.inputs) for x in drives]
        drives = (*self.drives, *drives)
        return replace(self, drives=drives, condensed=condensed, before_forcing=self.unforced)

    def rates(self, states: Floats, times: Floats | float | None = None) -> Floats:
        """d(state)/dt, for one state or a row for each. Without `times`, every signal is zero."""
        rates = (self.weights @ states.T).T + self.inputs
        for drive in () if times is None else self.drives:
            rates += drive.signal(np.asarray(times))[..., None] * drive.push(states)
        for terms in self.terms:
            values = terms.weights * np.prod(terms.factors(states), axis=0)
            np.add.at(rates.T, terms.targets, values.T)
        return sum((ridge.rates(states) for ridge in self.ridges), rates)

    def jacobian(self, state: Floats) -> Floats:
        slopes = self.weights.toarray()
        for terms in self.terms:
            values = terms.factors(state)
            for j, slope in enumerate(terms.factors(state, "slope")):
                factors = np.prod([*values[:j], slope * terms.gains[:, j], *values[j + 1 :]], 0)
                np.add.at(slopes, (terms.targets, terms.sources[:, j]), terms.weights * factors)
        return sum((ridge.jacobian(state) for ridge in self.ridges), slopes)


def _with_drag(damping: csr_array) -> csr_array:
    """The matrix that takes damping @ q' from p'."""
    same = eye_array(damping.shape[0])
    return block_array([[same, None], [-damping, same]], format="csr")
