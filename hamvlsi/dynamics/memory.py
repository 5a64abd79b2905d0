"""This module finds which stored patterns a memory holds, and which one a state shows."""

import numpy as np

from hamvlsi.dynamics.fates import settle
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.roots import growing_modes
from hamvlsi.models.system import Floats

FIRM = 3.0  # the argument of each tanh when a pattern is applied as a perfect cue
FAINT = 0.02  # a tanh's argument below this counts as having no sign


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
