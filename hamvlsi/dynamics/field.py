"""This module evaluates a system's rates quickly at many points of the state space at once.

Here the first axis runs over the states, and the second, if there is one, over the points.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.system import FUNCTIONS, MAX_DENSE_PAIRS, Floats, Ints, System, Terms

MAX_STATES = 2 * MAX_DENSE_PAIRS
RAIL = 1 - 2**-52  # the largest sigmoid output whose inverse is finite
_DENSE_ENTRIES = 3_000  # below this, a dense product is the quicker


class Field:
    """A field is a system's rates, held as tables so that they are quick to evaluate.

    Term k adds weights[k] * products[product_of[k]] to the rate of the state targets[k]. A product
    multiplies a column of `factors`. Those index a table that holds 1, then the states, then each
    function of a state that some term takes. Inputs and linear weights are terms too. A ridge's
    argument is numbered as a further state, after the system's own.
    """

    def __init__(self, system: System, units: Floats | None = None) -> None:
        """`units` are the states' natural sizes, for a system whose terms do not show them."""
        if system.size > MAX_STATES:
            raise InputError(
                f"The network has {system.size:,} states, learning weights included. The limit "
                f"for a non-linear one is {MAX_STATES:,}; only `route` goes further."
            )
        self.system, self.size, self._units = system, system.size, units
        self._directions = np.reshape([each.direction for each in system.ridges], (-1, self.size))
        self._phases = np.array([each.phase for each in system.ridges])
        self._terms = [*system.terms, *_ridge_terms(system)]
        linear, fed = system.weights.tocoo(), np.flatnonzero(system.inputs)
        order = max((len(terms.functions) for terms in self._terms), default=1)
        targets, weights = [fed, linear.row], [system.inputs[fed], linear.data]
        factors = [np.zeros((len(fed), 1), int), 1 + linear.col[:, None]]
        # Each function's name, with the sources and gains of its rows of the table.
        self.functions: list[tuple[str, Ints, Floats]] = []
        for terms in self._terms:
            plain = np.array(terms.functions) == "identity"
            targets.append(terms.targets)
            weights.append(terms.weights * terms.gains[:, plain].prod(axis=1))
            factors.append(1 + terms.sources)
        self._tabulate_functions(factors[2:])
        self.targets, self.weights = np.concatenate(targets), np.concatenate(weights)
        padded = [np.pad(rows, ((0, 0), (0, order - rows.shape[1]))) for rows in factors]
        self.factors, self.product_of = self._distinct(np.concatenate(padded).T)
        shape = self.size, self.factors.shape[1]
        self.summing = _matrix(self.weights, self.targets, self.product_of, shape)

    def _tabulate_functions(self, factors: list[Ints]) -> None:
        """Give each function of a state one row of the table, and point the factors at it."""
        rows = 1 + self.size
        for name in sorted({f for terms in self._terms for f in terms.functions} - {"identity"}):
            users = [
                (table[:, j], terms.sources[:, j] + 1j * terms.gains[:, j])
                for table, terms in zip(factors, self._terms, strict=True)
                for j, function in enumerate(terms.functions)
                if function == name
            ]
            distinct = np.unique(np.concatenate([keys for _, keys in users]))
            for column, keys in users:
                column[:] = rows + np.searchsorted(distinct, keys)
            self.functions.append((name, distinct.real.astype(np.int64), distinct.imag.copy()))
            rows += len(distinct)
        sources = (each for _, each, _ in self.functions)
        # The state that each row of the table depends on.
        self.source_of = np.concatenate([[0], np.arange(self.size), *sources])

    def arguments_of(self, function: str) -> np.ndarray:
        """For each state, whether some term takes this function of it."""
        sources = [each for name, each, _ in self.functions if name == function]
        return np.isin(np.arange(self.size), sources)

    @cached_property
    def leaks(self) -> Floats:
        return -self.system.weights.diagonal()

    @cached_property
    def units(self) -> Floats:
        """A natural size for each state: 1 / gain, or else its largest input over its leak."""
        if self.system.general:
            return np.ones(self.size) if self._units is None else self._units
        pushes, others = np.zeros(self.size), ~self.is_leak
        np.maximum.at(pushes, self.targets[others], np.abs(self.weights[others]))
        units = np.divide(pushes, self.leaks, out=np.ones(self.size), where=pushes * self.leaks > 0)
        for _, sources, gains in self.functions:
            units[sources] = 1 / np.abs(gains)
        return units

    def table(self, states: Floats, part: str = "value") -> Floats:
        """The values that the factors index, or their slopes."""
        slopes = part == "slope"
        rows = [np.full_like(states[:1], not slopes), np.ones_like(states) if slopes else states]
        if self.system.ridges:
            states = np.concatenate([states, ((self._directions @ states).T + self._phases).T])
        for name, sources, gains in self.functions:
            arguments = gains * states[sources].T
            if name == "atanh":  # an integrator's trial step may pass 1
                arguments = arguments.clip(-RAIL, RAIL)
            values = getattr(FUNCTIONS[name], part)(arguments)
            rows.append((gains * values if slopes else values).T)
        return np.concatenate(rows)

    def products(self, states: Floats) -> Floats:
        return self.table(states)[self.factors].prod(axis=0)

    def rates(self, states: Floats, errors: Floats | None = None) -> Floats:
        """The rate of each state at each point.

        `errors` are relative errors of the weights, with a row for each term and a column for each
        point.
        """
        if errors is None:
            return self.summing @ self.products(states)
        return self.by_term @ ((1 + errors) * self.products(states)[self.product_of])

    @cached_property
    def by_term(self) -> Floats:
        """The matrix that sums one product for each term into the rates."""
        count = len(self.weights)
        return _matrix(self.weights, self.targets, np.arange(count), (self.size, count))

    def values(self, states: Floats) -> Floats:
        """The value of each term at each point."""
        return self.weights[:, None] * self.products(states)[self.product_of]

    @cached_property
    def is_leak(self) -> np.ndarray:
        """For each term, whether it is a leak: linear in the state that it drives."""
        first, *others = self.factors[:, self.product_of]
        return (first == 1 + self.targets) & ~np.any(others, axis=0)

    @cached_property
    def split_by_own_state(self) -> list[tuple[Ints, Floats, Floats]]:
        """The terms that have their target as a factor, without it, and then the other terms.

        Each set is its products' factors, and the positive and negative parts of their sum.
        """
        factors = self.factors[:, self.product_of]
        own = factors == 1 + self.targets
        own &= own.cumsum(axis=0) == 1
        found = []
        for chosen in (own.any(axis=0), ~own.any(axis=0)):
            distinct, which = self._distinct(np.where(own, 0, factors)[:, chosen])
            shape = self.size, distinct.shape[1]
            parts = (self.weights[chosen].clip(*ends) for ends in ((0, None), (None, 0)))
            positive, negative = (_matrix(w, self.targets[chosen], which, shape) for w in parts)
            found.append((distinct, positive, negative))
        return found

    def jacobians(self, states: Floats, errors: Floats | None = None) -> Floats:
        """The Jacobian at each point, stacked along the first axis."""
        values, slopes = (self.table(states, part)[self.factors] for part in ("value", "slope"))
        for j in range(len(values)):
            slopes[j] *= np.delete(values, j, axis=0).prod(axis=0)
        if errors is None:
            flat = self._by_state @ np.concatenate(slopes)
        else:
            flat = self._by_state_and_term @ np.concatenate(
                slopes[:, self.product_of] * (1 + errors)
            )
        found = flat.T.reshape(*states.shape[1:], self.size, self.size + len(self._phases))
        if not self.system.ridges:
            return found
        return found[..., : self.size] + found[..., self.size :] @ self._directions

    def is_flat(self, states: Floats) -> np.ndarray:
        """At each point, whether the Jacobian is singular: in some direction nothing changes."""
        slopes = self.jacobians(states) * self.units / self.units[:, None]
        return np.linalg.matrix_rank(slopes, rtol=1e-9) < self.size

    @cached_property
    def by_table_row(self) -> Floats:
        """The matrix that gives the rates' derivatives by the table's rows.

        It takes the products' derivatives by their factors.
        """
        return self._differentiating(np.arange(len(self.source_of)), self.product_of)

    @cached_property
    def _by_state(self) -> Floats:
        return self._differentiating(self.source_of, self.product_of)

    @cached_property
    def _by_state_and_term(self) -> Floats:
        return self._differentiating(self.source_of, np.arange(len(self.weights)))

    def _differentiating(self, column_of: Ints, slope_of: Ints) -> Floats:
        order, width, count = len(self.factors), column_of.max() + 1, slope_of.max() + 1
        entries = self.targets * width + column_of[self.factors[:, self.product_of]]
        slopes = np.arange(order)[:, None] * count + slope_of
        shape = self.size * width, order * count
        return _matrix(np.tile(self.weights, order), entries.ravel(), slopes.ravel(), shape)

    def _distinct(self, factors: Ints) -> tuple[Ints, Ints]:
        """The different columns, and which of them each column is."""
        shape = (len(self.source_of),) * len(factors)
        codes, which = np.unique(np.ravel_multi_index(tuple(factors), shape), return_inverse=True)
        return np.array(np.unravel_index(codes, shape)), which


def _ridge_terms(system: System) -> Iterator[Terms]:
    for index, ridge in enumerate(system.ridges, system.size):
        targets = np.flatnonzero(ridge.outputs)
        sources, gains = np.full((len(targets), 1), index), np.ones((len(targets), 1))
        yield Terms((ridge.function,), targets, ridge.outputs[targets], sources, gains)


def _matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Floats:
    matrix = csr_array((values, (rows, columns)), shape)
    dense = np.prod(shape) < max(_DENSE_ENTRIES, 4 * len(values))
    return matrix.toarray() if dense else matrix
