"""This module writes a Hamiltonian's products of states as powers of linear combinations.

Each power then needs one function generator and no multiplier. An error in that generator's curve
leaves the flow Hamiltonian, so it cannot make the energy drift.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, count, product
from math import factorial, prod

import numpy as np

from hamvlsi.dynamics.form import symplectic_unit
from hamvlsi.models.system import Floats, Ridge, Terms

Monomial = tuple[int, ...]  # the states that it multiplies, in rising order
SLOPES = {3: "square", 4: "cube"}  # the function that each power of H gives the rates
NEGLIGIBLE = 1e-9


def as_powers(products: Sequence[Terms], units: Floats, size: int) -> Iterator[Ridge]:
    """Ridges that add up to these terms of a Hamiltonian flow. Sources are alike in `units`.

    The first `size` sources are the states, and any others are the drives' signals.
    """
    forms = defaultdict[int, dict[Monomial, float]](lambda: defaultdict(float))
    for terms in products:
        degree = len(terms.functions) + 1
        weights = terms.weights * terms.gains.prod(axis=1)
        for target, weight, sources in zip(terms.targets, weights, terms.sources, strict=True):
            # By Euler's theorem, a form is the states times its gradient, over its degree in them.
            partner, sign = (target + size // 2) % size, 1 if target < size // 2 else -1
            monomial = tuple(sorted(map(int, [partner, *sources])))
            weight /= 1 + (sources < size).sum()
            forms[degree][monomial] += sign * weight * units[list(monomial)].prod()
    for degree, form in forms.items():
        for weight, direction in _least_curved(form, degree, len(units)):
            if (outputs := symplectic_unit(size // 2) @ (direction / units)[:size]).any():
                yield Ridge(SLOPES[degree], direction / units, 0.0, degree * weight * outputs)


def _least_curved(
    form: Mapping[Monomial, float], degree: int, size: int
) -> list[tuple[float, Floats]]:
    """The weights and directions of the powers that cancel one another least, by linear program."""
    from scipy.optimize import linprog
    from scipy.sparse import dok_array, hstack

    directions = list(_candidates(form, size))
    rows = defaultdict[Monomial, int](count().__next__)
    entries = {
        (rows[monomial], column): _orderings(monomial) * direction[list(monomial)].prod()
        for column, direction in enumerate(directions)
        for monomial in combinations_with_replacement(np.flatnonzero(direction).tolist(), degree)
    }
    matrix, largest = dok_array((len(rows), len(directions))), max(map(abs, form.values()))
    matrix[*np.transpose(list(entries))] = list(entries.values())
    wanted = [form.get(monomial, 0.0) / largest for monomial in rows]
    found = linprog(np.ones(2 * len(directions)), A_eq=hstack([matrix, -matrix]), b_eq=wanted).x
    weights = np.subtract(*np.split(found, 2))
    return [
        (largest * weights[k], directions[k]) for k in np.flatnonzero(abs(weights) > NEGLIGIBLE)
    ]


def _candidates(form: Mapping[Monomial, float], size: int) -> Iterator[Floats]:
    """Sums and differences within each monomial. A quartic in two states needs 2:1 as well."""
    subsets = {x for each in form for k in range(1, 5) for x in combinations(sorted({*each}), k)}
    for states in sorted(subsets):
        sizes = [(1, 1), (2, 1), (1, 2)] if len(states) == 2 else [(1,) * len(states)]
        for lengths, signs in product(sizes, product((1, -1), repeat=len(states) - 1)):
            direction = np.zeros(size)
            direction[list(states)] = np.multiply(lengths, (1, *signs)) / sum(lengths)
            yield direction


def _orderings(monomial: Monomial) -> int:
    return factorial(len(monomial)) // prod(map(factorial, Counter(monomial).values()))
