"""This module finds where many initial states end up, and so which patterns a memory holds.

Each initial state is a column. The runs advance together, each with its own time step. They are
only accurate enough to tell one outcome from another; the module `orbit` does the accurate run.
"""

import numpy as np

from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.roots import growing_modes, inverses, sizes, times
from hamvlsi.models.system import Floats

TOLERANCE = 2e-5  # the relative error allowed in one step
SETTLED = 1e-3  # a run has settled if its relative movement in one epoch is below this
EPOCH = 4.0  # an epoch lasts this many time constants of the slowest leak
EPOCHS = 30
STIFF = 300.0  # implicit steps are cheaper once the leaks differ by this ratio
MAX_STEPS = 3_000  # in one call of `advance`
RUNAWAY = 1e9  # a state beyond this many times its natural size has run away
FIRM = 3.0  # the argument of each tanh when a pattern is applied as a perfect cue
FAINT = 0.02  # a tanh's argument below this counts as having no sign


@np.errstate(all="ignore")
def advance(field: Field, starts: Floats, span: float, errors: Floats | None = None) -> Floats:
    """The states after the time `span`, or NaN for those that ran away.

    `errors` are relative errors of the weights.
    """
    leaks = field.leaks[field.leaks > 0]
    method = _implicit if len(leaks) and leaks.max() > STIFF * leaks.min() else _explicit
    limits = np.where(field.arguments_of("atanh"), 1, RUNAWAY * field.units)[:, None]
    ends = np.full_like(starts, np.nan)
    live: np.ndarray = np.arange(starts.shape[1])
    here, rates = starts, field.rates(starts, errors)
    left: np.ndarray = np.full(len(live), span)
    steps = np.minimum(left, 0.05 / (np.abs(rates) / sizes(field, here)).max(axis=0))
    for _ in range(MAX_STEPS):
        there, new_rates, error = method(field, here, rates, steps, errors)
        excess = np.nan_to_num((np.abs(error) / sizes(field, here)).max(axis=0), nan=1) / TOLERANCE
        good = excess <= 1
        here, rates = np.where(good, there, here), np.where(good, new_rates, rates)
        left = left - good * steps
        steps = np.minimum(left, steps * np.clip(0.85 * excess ** (-1 / 3), 0.2, 4))
        inside = (np.abs(here) < limits).all(axis=0)
        if not (going := inside & (left > 0)).all():
            ends[:, live[inside & ~going]] = here[:, inside & ~going]
            live, left, steps, here, rates = (
                a[..., going] for a in (live, left, steps, here, rates)
            )
            errors = None if errors is None else errors[:, going]
            if not len(live):
                break
    ends[:, live] = here  # these ran out of steps, on a motion far faster than the span
    return ends


def settle(
    field: Field, starts: Floats, errors: Floats | None = None, epochs: int = EPOCHS
) -> tuple[Floats, np.ndarray]:
    """Where each run has got to, and whether it has settled there."""
    leaks = field.leaks[field.leaks > 0]
    span = EPOCH / (leaks.min() if len(leaks) else np.abs(field.weights).max())
    ends, settled = starts.copy(), np.zeros(starts.shape[1], bool)
    live = np.flatnonzero(np.isfinite(starts).all(axis=0))
    for _ in range(epochs):
        if not len(live):
            break
        before, off = ends[:, live], None if errors is None else errors[:, live]
        ends[:, live] = after = advance(field, before, span, off)
        # A limit cycle may return to the same state after an epoch, so the speed is checked too.
        speeds = np.abs(field.rates(after, off)).T / np.maximum(np.abs(field.leaks), 1 / span)
        moved = (np.maximum(np.abs(after - before), speeds.T / 30) / sizes(field, after)).max(
            axis=0
        )
        settled[live] = moved < SETTLED
        live = live[moved >= SETTLED]
    return ends, settled


def _explicit(
    field: Field, here: Floats, rates: Floats, steps: Floats, errors: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Take a Bogacki-Shampine step. Returns the new states, their rates and the step's error."""
    second = field.rates(here + steps / 2 * rates, errors)
    third = field.rates(here + steps * 0.75 * second, errors)
    there = here + steps / 9 * (2 * rates + 3 * second + 4 * third)
    last = field.rates(there, errors)
    return there, last, steps / 72 * (6 * second + 8 * third - 5 * rates - 9 * last)


def _implicit(
    field: Field, here: Floats, rates: Floats, steps: Floats, errors: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Take Shampine and Reichelt's Rosenbrock step. Returns the same as `_explicit`."""
    damping = steps[:, None, None] / (2 + np.sqrt(2)) * field.jacobians(here, errors)
    inverse = inverses(np.eye(field.size) - damping)
    first = times(inverse, rates)
    middle = field.rates(here + steps / 2 * first, errors)
    second = times(inverse, middle - first) + first
    there = here + steps * second
    last = field.rates(there, errors)
    third = times(inverse, last - (6 + np.sqrt(2)) * (second - middle) - 2 * (first - rates))
    return there, last, steps / 6 * (first - 2 * second + third)


def held(field: Field, patterns: Floats) -> list[bool]:
    """For each pattern, whether a perfect cue settles on a stable state with the same signs."""
    ends, settled = settle(field, FIRM * (patterns * field.units).T)
    agrees = (ends.T * patterns > FAINT * field.units).all(axis=1)
    return [
        bool(good and not growing_modes(field, end)[0])
        for good, end in zip(settled & agrees, ends.T, strict=True)
    ]


def recalled(field: Field, patterns: Floats, state: Floats) -> tuple[int, int] | None:
    """The index of the pattern that this state shows, with 1, or with -1 for its negative."""
    signs = np.sign(state) * (np.abs(state) > FAINT * field.units)
    for sign in (1, -1):
        if len(matches := np.flatnonzero((sign * patterns == signs).all(axis=1))):
            return int(matches[0]), sign
    return None
