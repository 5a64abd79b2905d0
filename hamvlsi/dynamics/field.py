"""A system's rates, arranged to be found quickly at many states at once.

Here the first axis runs over the states, and the second, if there is one, over the points.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.system import FUNCTIONS, MAX_DENSE_PAIRS, Floats, Ints, System

MAX_STATES = 2 * MAX_DENSE_PAIRS
RAIL = 1 - 2**-52  # the last output that a sigmoid's inverse can take
_DENSE_ENTRIES = 20_000  # below this, a dense product is the quicker


class Field:
    """Term k adds weights[k] * products[product_of[k]] to the rate of the state targets[k].

    A product multiplies a row of `factors`. Those index a table that holds 1, then the states,
    then each function of a state that some term takes. Inputs and linear weights are terms too.
    """

    def __init__(self, system: System) -> None:
        if system.size > MAX_STATES:
            raise InputError(
                f"The network has {system.size:,} states, learning weights included. The limit "
                f"for a non-linear one is {MAX_STATES:,}; only `route` goes further."
            )
        self.system, self.size = system, system.size
        linear, fed = system.weights.tocoo(), np.flatnonzero(system.inputs)
        order = max((len(terms.functions) for terms in system.terms), default=1)
        targets, weights = [fed, linear.row], [system.inputs[fed], linear.data]
        factors = [np.zeros((len(fed), 1), int), 1 + linear.col[:, None]]
        # Each function's name, with the sources and gains of its rows of the table.
        self.functions: list[tuple[str, Ints, Floats]] = []
        for terms in system.terms:
            plain = np.array(terms.functions) == "identity"
            targets.append(terms.targets)
            weights.append(terms.weights * terms.gains[:, plain].prod(axis=1))
            factors.append(1 + terms.sources)
        self._tabulate_functions(factors[2:])
        self.targets, self.weights = np.concatenate(targets), np.concatenate(weights)
        padded = [np.pad(rows, ((0, 0), (0, order - rows.shape[1]))) for rows in factors]
        shape = (len(self.source_of),) * order
        codes = np.ravel_multi_index(np.concatenate(padded).T, shape)
        codes, self.product_of = np.unique(codes, return_inverse=True)
        self.factors = np.array(np.unravel_index(codes, shape))  # a column for each product
        self.summing = _matrix(self.weights, self.targets, self.product_of, (self.size, len(codes)))

    def _tabulate_functions(self, factors: list[Ints]) -> None:
        """Give each function of a state one row of the table, and point the factors at it."""
        rows = 1 + self.size
        for name in sorted(
            {f for terms in self.system.terms for f in terms.functions} - {"identity"}
        ):
            users = [
                (table[:, j], terms.sources[:, j] + 1j * terms.gains[:, j])
                for table, terms in zip(factors, self.system.terms, strict=True)
                for j, function in enumerate(terms.functions)
                if function == name
            ]
            distinct = np.unique(np.concatenate([keys for _, keys in users]))
            for column, keys in users:
                column[:] = rows + np.searchsorted(distinct, keys)
            self.functions.append((name, distinct.real.astype(np.int64), distinct.imag.copy()))
            rows += len(distinct)
        sources = (each for _, each, _ in self.functions)
        self.source_of = np.concatenate([[0], np.arange(self.size), *sources])  # for each row

    def arguments_of(self, function: str) -> np.ndarray:
        """For each state, whether some term takes this function of it."""
        sources = [each for name, each, _ in self.functions if name == function]
        return np.isin(np.arange(self.size), sources)

    @cached_property
    def leaks(self) -> Floats:
        return -self.system.weights.diagonal()

    @cached_property
    def units(self) -> Floats:
        """A natural size for each state: where its function bends, or what its terms sustain."""
        pushes = np.zeros(self.size)
        others = self.factors[0, self.product_of] != 1 + self.targets
        np.maximum.at(pushes, self.targets[others], np.abs(self.weights[others]))
        units = np.divide(pushes, self.leaks, out=np.ones(self.size), where=pushes * self.leaks > 0)
        for _, sources, gains in self.functions:
            units[sources] = 1 / np.abs(gains)
        return units

    def table(self, states: Floats, part: str = "value") -> Floats:
        """The values that the factors index, or their slopes."""
        slopes = part == "slope"
        rows = [np.full_like(states[:1], not slopes), np.ones_like(states) if slopes else states]
        for name, sources, gains in self.functions:
            arguments = gains * states[sources].T
            if name == "atanh":  # a trial step may pass the rail
                arguments = arguments.clip(-RAIL, RAIL)
            values = getattr(FUNCTIONS[name], part)(arguments)
            rows.append((gains * values if slopes else values).T)
        return np.concatenate(rows)

    def products(self, states: Floats) -> Floats:
        return self.table(states)[self.factors].prod(axis=0)

    def rates(self, states: Floats, errors: Floats | None = None) -> Floats:
        """`errors` are relative, with a row for each term and a column for each point."""
        if errors is None:
            return self.summing @ self.products(states)
        return self.by_term @ ((1 + errors) * self.products(states)[self.product_of])

    @cached_property
    def by_term(self) -> Floats:
        """Sums the rates from one product for each term."""
        count = len(self.weights)
        return _matrix(self.weights, self.targets, np.arange(count), (self.size, count))

    def jacobians(self, states: Floats) -> Floats:
        """A matrix for each point, along the first axis."""
        values, slopes = (self.table(states, part)[self.factors] for part in ("value", "slope"))
        for j in range(len(values)):
            slopes[j] *= np.delete(values, j, axis=0).prod(axis=0)
        flat = self.differentiating @ np.concatenate(slopes)
        return flat.T.reshape(*states.shape[1:], self.size, self.size)

    @cached_property
    def differentiating(self) -> Floats:
        """Sums the flattened Jacobian from each product's slope along each of its factors."""
        order, count = self.factors.shape
        entries = self.targets * self.size + self.source_of[self.factors[:, self.product_of]]
        slopes = np.arange(order)[:, None] * count + self.product_of
        shape = self.size**2, order * count
        return _matrix(np.tile(self.weights, order), entries.ravel(), slopes.ravel(), shape)


def _matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Floats:
    matrix = csr_array((values, (rows, columns)), shape)
    dense = np.prod(shape) < max(_DENSE_ENTRIES, 4 * len(values))
    return matrix.toarray() if dense else matrix
