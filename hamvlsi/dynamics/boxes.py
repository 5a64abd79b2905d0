"""Interval branch and bound proves that a list of equilibria is complete.

It takes fields whose functions are all tanh. A box is an interval for each state, and a set of
boxes is an array of the low and the high corners, with a column for every box. Round-off is covered
by a margin, not by directed rounding.
"""

import numpy as np

from hamvlsi.dynamics.fates import RUNAWAY
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.roots import SAME, inverses, sizes, times
from hamvlsi.models.system import Floats

SLACK = 1e-13  # the margin for round-off, as a fraction of each sum of terms
CUT = 0.487  # boxes are cut off centre, because symmetry puts equilibria at the centre
BATCH_VALUES = 150_000


@np.errstate(all="ignore")
def enclosure(field: Field) -> tuple[Floats, bool]:
    """A box that holds every equilibrium, and whether every motion is drawn into it."""
    far, ceilings = RUNAWAY * field.units, field.system.ceilings
    box = np.array([-far, far if ceilings is None else np.minimum(far, ceilings)])[..., None]
    for _ in range(3):
        box = _solved_for_own_states(field, box)
    return box[..., 0], bool((_own_slopes_and_others(field, box)[0][1] < 0).all())


@np.errstate(all="ignore")
def isolate(field: Field, max_boxes: int) -> tuple[Floats, bool]:
    """The points that cannot be ruled out as equilibria, and whether the search finished."""
    waiting, points = enclosure(field)[0][..., None], [np.empty((field.size, 0))]
    batch = max(1, BATCH_VALUES // (field.size**2 + field.factors.size))
    while waiting.shape[-1] and max_boxes > 0:
        waiting, boxes = waiting[..., :-batch], waiting[..., -batch:]
        max_boxes -= max(boxes.shape[-1], batch // 16)  # a small batch is not free
        before = _widths(field, boxes)
        for narrow in (_solved_for_own_states, _solved_together):
            if boxes.size:
                boxes = narrow(field, boxes)
                kept = (boxes[0] <= boxes[1]).all(axis=0)
                boxes, before = boxes[..., kept], before[:, kept]
        widths = _widths(field, boxes)
        tiny = widths.max(axis=0) < SAME / 4
        shrinking = ~tiny & (widths.sum(axis=0) < 0.7 * before.sum(axis=0))
        points.append(boxes[..., tiny].mean(axis=0))
        halves = _halves(field, boxes[..., ~tiny & ~shrinking])
        waiting = np.concatenate([waiting, *halves, boxes[..., shrinking]], axis=-1)
    return np.concatenate(points, axis=1), not waiting.shape[-1]


def _widths(field: Field, boxes: Floats) -> Floats:
    return (boxes[1] - boxes[0]) / sizes(field, np.abs(boxes).max(axis=0))


def _own_slopes_and_others(field: Field, boxes: Floats) -> tuple[Floats, Floats]:
    """Bounds on a and b, where each rate is a * its own state + b."""
    table = np.array([field.table(corner) for corner in boxes])
    found = []
    for factors, positive, negative in field.split_by_own_state:
        low, high = table[:, factors[0]]
        for rows in factors[1:]:
            corners = low * table[:, rows], high * table[:, rows]
            low, high = np.minimum(*corners).min(axis=0), np.maximum(*corners).max(axis=0)
        slack = SLACK * (np.abs(low) + np.abs(high))
        low, high = low - slack, high + slack
        found.append(np.array([positive @ low + negative @ high, positive @ high + negative @ low]))
    return found[0], found[1]


def _solved_for_own_states(field: Field, boxes: Floats) -> Floats:
    slopes, rest = _own_slopes_and_others(field, boxes)
    solutions, reach = -rest[:, None] / slopes, slopes[:, None] * boxes
    solvable = slopes[0] * slopes[1] > 0
    low = np.where(solvable, solutions.min(axis=(0, 1)), -np.inf)
    high = np.where(solvable, solutions.max(axis=(0, 1)), np.inf)
    never_zero = (reach.min(axis=(0, 1)) + rest[0] > 0) | (reach.max(axis=(0, 1)) + rest[1] < 0)
    return _within(boxes, np.where(never_zero, np.inf, low), high)


def _solved_together(field: Field, boxes: Floats) -> Floats:
    """Narrow the boxes by a linear solution, with each tanh as a line and a small remainder."""
    middle, radius = boxes.mean(axis=0), (boxes[1] - boxes[0]) / 2
    nonlinear = slice(1 + field.size, None)
    values, slopes, remainders = _chords(field, boxes)
    spreads = (slopes * radius[field.source_of] + remainders)[field.factors]
    factors = values[field.factors]
    others = np.array([np.delete(factors, j, axis=0).prod(axis=0) for j in range(len(factors))])
    largest = (np.abs(factors) + spreads).prod(axis=0)
    beyond_first_order = (
        (1 + SLACK) * largest
        - np.abs(factors).prod(axis=0)
        - (spreads * np.abs(others)).sum(axis=0)
    )
    by_row = (field.by_table_row @ np.concatenate(others)).T.reshape(-1, field.size, len(values))
    by_tanh = by_row[..., nonlinear]
    lines = by_row[..., 1 : 1 + field.size].copy()
    lines += (by_tanh * slopes[nonlinear].T[:, None]) @ np.eye(field.size)[
        field.source_of[nonlinear]
    ]
    inverse = inverses(lines)
    centre = middle - times(inverse, field.summing @ factors.prod(axis=0))
    # The largest terms bound the round-off of the inverse too.
    doubt = times(np.abs(inverse), abs(field.summing) @ beyond_first_order)
    doubt += times(np.abs(inverse @ by_tanh), remainders[nonlinear])
    doubt += times(np.abs(np.eye(field.size) - inverse @ lines), radius)
    return _within(boxes, centre - doubt, centre + doubt)


def _chords(field: Field, boxes: Floats) -> tuple[Floats, Floats, Floats]:
    """Write each row of the table as value + slope * (state - middle), within a remainder."""
    ((_, sources, gains),) = field.functions
    low, high = ends = gains[:, None] * boxes[:, sources]
    slope = np.nan_to_num((np.tanh(high) - np.tanh(low)) / (high - low)).clip(0, 1)
    parallel = np.arctanh(np.sqrt(1 - slope))  # where the curve is furthest from its chord
    places = np.array([*ends, parallel.clip(low, high), (-parallel).clip(low, high)])
    gaps = np.tanh(places) - slope * (places - (low + high) / 2)
    lowest, highest, middle = gaps.min(axis=0), gaps.max(axis=0), boxes.mean(axis=0)
    one = np.ones_like(middle[:1])
    return (
        np.concatenate([one, middle, (lowest + highest) / 2]),
        np.concatenate([0 * one, np.ones_like(middle), gains[:, None] * slope]),
        np.concatenate([0 * one, 0 * middle, (highest - lowest) / 2]),
    )


def _within(boxes: Floats, low: Floats, high: Floats) -> Floats:
    """Intersect the boxes with the bounds. A bound that is NaN is ignored."""
    return np.array([np.fmax(boxes[0], low), np.fmin(boxes[1], high)])


def _halves(field: Field, boxes: Floats) -> tuple[Floats, Floats]:
    """Cut each box across the state whose output is least certain, near that output's middle."""
    units, nonlinear = field.units[:, None], field.arguments_of("tanh")[:, None]
    outputs = np.tanh(boxes / units)
    doubt = nonlinear * (outputs[1] - outputs[0])
    chosen = (doubt + 0.01 * _widths(field, boxes)).argmax(axis=0), np.arange(boxes.shape[-1])
    cuts = units * np.where(
        doubt > 0.01,
        np.arctanh(outputs[0] + CUT * (outputs[1] - outputs[0])),
        np.sinh(np.tensordot([1 - CUT, CUT], np.arcsinh(boxes / units), 1)),
    )
    lower, upper = boxes.copy(), boxes.copy()
    lower[1][chosen] = upper[0][chosen] = cuts[chosen]
    return lower, upper
