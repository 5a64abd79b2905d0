"""This module restores zero modes that rounding has turned into slow or runaway ones.

The entries are moved, within their rounding, until those modes are exactly zero again.
docs/theory.md gives the rules.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.models.system import MAX_DENSE_PAIRS, ROUND_OFF, Floats

# A matrix with fewer digits was typed and is exact, and one with more is as good as exact.
MIN_DIGITS, MAX_DIGITS = 5, 13
# An entry is exact if it has at most this many digits, or this many fewer than the others.
SHORT_DIGITS = 3
MAX_SHORT_BY_CHANCE = 0.25  # the fraction of rounded entries that may be that short by chance
MIN_GAP = 100  # the ratio of the next eigenvalue to those of the zero modes
# A single zero mode needs the next eigenvalue this many times above its rounding error, because a
# cantilever's first mode also stands apart.
MIN_LONE_GAP = 1_000
MAX_MODES = 12  # in one connected part
# An entry may move by this many times its rounding error, because least squares moves the entries
# unevenly.
MAX_MOVE = 3
# A net force below this fraction counts as zero, because a mode shape that is found from five
# digits can be wrong by as much.
MAX_IMBALANCE = 1e-4
_NEWTON_STEPS = 6


class Restored(NamedTuple):
    """A restored matrix is one whose zero modes have been made exact."""

    matrix: csr_array
    # Each connected part's rows, and its zero modes as columns.
    shapes: list[tuple[np.ndarray, Floats]]
    notes: tuple[str, ...] = ()


def restored(name: str, matrix: csr_array) -> Restored:
    """Make exact the zero modes that a symmetric matrix has at the precision of its digits."""
    digits, rounding = _rounding(matrix.data)
    errors = csr_array((rounding, matrix.indices, matrix.indptr), shape=matrix.shape)
    found = within(matrix, errors)
    if not found.shapes:
        return found
    count = sum(shapes.shape[1] for _, shapes in found.shapes)
    note = (
        f"{name} is given to {digits} digits, and at that precision it has {count} rigid-body "
        f"(zero) mode{'s' if count > 1 else ''}. Its entries were moved by up to "
        f"{abs(found.matrix - matrix).max():.2g} to make that exact. If such a mode is truly a "
        "soft one, give more digits."
    )
    return found._replace(notes=(note,))


def within(matrix: csr_array, errors: csr_array) -> Restored:
    """Make exact the zero modes that a matrix has if each entry may be off by `errors`."""
    if matrix.shape[0] > MAX_DENSE_PAIRS or not errors.count_nonzero():
        return Restored(matrix, [])  # no modes are found for a larger one
    from scipy.sparse.csgraph import connected_components  # slow to import, and seldom needed

    full, bounds, shapes = matrix.toarray(), errors.toarray(), []
    count, part_of = connected_components(matrix, directed=False)
    for members in (np.flatnonzero(part_of == part) for part in range(count)):
        block = np.ix_(members, members)
        if bounds[block].any() and (found := _singular(full[block], bounds[block])):
            full[block] = found[0]
            shapes.append((members, found[1]))
    return Restored(csr_array(full) if shapes else matrix, shapes)


def balanced(vector: Floats, found: Restored) -> Floats:
    """Adjust forces or momenta that nearly cancel along the zero modes to cancel exactly."""
    vector = vector.copy()
    for members, shapes in found.shapes:
        part = vector[members]
        # Only the entries that are not zero move, unless they are too few to cancel along all.
        fractions = np.linalg.lstsq(shapes.T * np.abs(part), part @ shapes, rcond=MAX_IMBALANCE)[0]
        if np.abs(fractions).max() < MAX_IMBALANCE:
            part = part - fractions * np.abs(part)
            vector[members] = part - shapes @ np.linalg.lstsq(shapes, part)[0]
    return vector


def _rounding(values: Floats) -> tuple[int, Floats]:
    """The digits that the values were printed with, and how far that may have moved each."""
    sizes = np.abs(values)
    exponents = np.floor(np.log10(np.maximum(sizes, 1e-300)))
    own = np.full(len(sizes), MAX_DIGITS + 1)
    for digits in range(MAX_DIGITS, 0, -1):
        shifted = sizes / 10.0**exponents * 10.0 ** (digits - 1)
        own[np.abs(shifted - np.round(shifted)) <= 1e-15 * shifted] = digits
    digits = int(own.max(initial=0))
    with np.errstate(over="ignore"):
        single = sizes.astype(np.float32)
    if digits > 7 and (single == sizes).all():
        return 7, np.where(own > SHORT_DIGITS, np.spacing(single).astype(float), 0)
    if not MIN_DIGITS <= digits <= MAX_DIGITS:
        return digits, np.zeros(len(sizes))
    last_places = exponents - own + 1
    # With a fixed number of decimals, as in 1234.567 and 8.901, small entries have fewer digits.
    places = np.maximum(exponents - digits + 1, last_places.min())
    short = (own <= SHORT_DIGITS) | (last_places >= places + SHORT_DIGITS)
    # Among many rounded numbers, a few end in zeros by chance.
    exact = short if short.mean() > MAX_SHORT_BY_CHANCE else own < SHORT_DIGITS
    return digits, np.where(exact, 0, 10.0**places / 2)


def _singular(matrix: Floats, bounds: Floats) -> tuple[Floats, Floats] | None:
    """A connected part with exact zero modes, and their shapes; None if it needs no change."""
    diagonal, sums = np.diag(matrix), matrix.sum(axis=1)
    springs = ((matrix - np.diag(diagonal)) * np.sign(diagonal.sum()) <= 0).all() and diagonal.all()
    # In a network of springs a row's sum is its spring to ground, which shows far softer ones.
    round_off = ROUND_OFF / 10 * np.abs(diagonal)
    free = np.abs(sums) <= 0.999 * bounds.sum(axis=1) + round_off
    if springs and free.any():
        if not free.all() or (np.abs(sums) <= round_off).all():
            return None
        return matrix - np.diag(sums), np.ones((len(matrix), 1))
    units = np.sqrt(np.abs(diagonal) if diagonal.all() else np.abs(matrix).max(axis=1))
    if len(matrix) < 2:
        return None
    scale = np.outer(units, units)
    found = _least_change(matrix / scale, bounds / scale)
    return found and (found[0] * scale, found[1] / units[:, None])


def _least_change(matrix: Floats, bounds: Floats) -> tuple[Floats, Floats] | None:
    """Find the smallest change that makes the doubtful eigenvalues zero, by Newton's method.

    Zero entries and exact entries stay as they are.
    """
    values, vectors = _by_size(matrix)
    sizes, round_off = np.abs(values), ROUND_OFF / 10 * np.abs(values[-1])
    lowest = np.abs(vectors[:, : min(MAX_MODES, len(matrix) - 1)])
    errors = np.sum(lowest * (bounds @ lowest), axis=0)
    doubtful = sizes[: len(errors)] <= errors + round_off
    apart = sizes[1:] >= MIN_GAP * sizes[:-1]
    apart[0] &= sizes[1] >= MIN_LONE_GAP * errors[0]
    counts = np.flatnonzero(np.logical_and.accumulate(doubtful) & apart[: len(doubtful)]) + 1
    if not counts.size or sizes[(count := counts[-1]) - 1] <= round_off:
        return None
    rows, columns = np.nonzero(np.triu(bounds))
    first, second = np.triu_indices(count)
    weights, moves = bounds[rows, columns], np.zeros(len(rows))
    for _ in range(_NEWTON_STEPS):
        left, right = vectors[rows, :count], vectors[columns, :count]
        slopes = left[:, first] * right[:, second] + left[:, second] * right[:, first]
        slopes *= np.where(rows == columns, weights / 2, weights)[:, None]
        moves -= np.linalg.lstsq(slopes.T, values[first] * (first == second), rcond=1e-6)[0]
        change = np.zeros_like(matrix)
        change[rows, columns] = change[columns, rows] = moves * weights
        values, vectors = _by_size(matrix + change)
        if np.abs(moves).max() > MAX_MOVE:
            break
        if abs(values[count - 1]) <= round_off:
            return matrix + change, vectors[:, :count]
    return None


def _by_size(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    order = np.argsort(np.abs(values))
    return values[order], vectors[:, order]
