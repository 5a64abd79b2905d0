"""This module counts a placement's cost exactly, in O(m log m) for m wires."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.system import Ints, System
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.wiring import Wiring


@dataclass(frozen=True)
class Cost:
    """A cost measures the wiring in the routing channel for one placement."""

    crossings: int
    wire_length: int  # in slots
    tracks: int  # the most wires that pass between two neighbouring slots
    area: int  # slots times tracks: the channel in units of slot pitch times track pitch

    def rank(self, objective: str) -> tuple[int, int]:
        """A sort key, lower being better: the objective, and then the crossings to break a tie."""
        return getattr(self, objective), self.crossings


def score(wired: System | Wiring, placement: Placement) -> Cost:
    wiring = wired if isinstance(wired, Wiring) else Wiring.of(wired)
    slots, below = wire_ends(wiring, placement)
    cuts = cut_widths(slots, wiring.pairs)
    walk = np.where(below, 2 * wiring.pairs - 1 - slots, slots)
    tracks = int(cuts.max())
    return Cost(_alternations(walk), int(cuts.sum()), tracks, tracks * wiring.pairs)


def crossbar(slots: int) -> Cost:
    """The cost of joining every terminal above to every terminal below."""
    tracks = 2 * (slots**2 // 4)
    return Cost((slots * (slots - 1) // 2) ** 2, (slots**3 - slots) // 3, tracks, tracks * slots)


def wire_ends(wiring: Wiring, placement: Placement) -> tuple[Ints, Ints]:
    """For both ends of each wire: its slot, and 1 if it is in the lower row."""
    if len(placement.order) != wiring.pairs:
        raise InputError(
            f"expected a placement of {wiring.pairs} pairs; got one of {len(placement.order)}"
        )
    side, pair = np.divmod(wiring.ends, wiring.pairs)
    return placement.slots[pair], side ^ np.array(placement.turned)[pair]


def cut_widths(slots: Ints, pairs: int) -> Ints:
    """How many wires pass to the right of each slot."""
    opened, closed = (np.bincount(end, minlength=pairs) for end in np.sort(slots, axis=1).T)
    return np.cumsum(opened - closed)


def _alternations(chords: Ints) -> int:
    """Count the chords that cross: one starts inside another and ends outside it."""
    chords = np.sort(chords, axis=1)
    starts, stops = chords[np.lexsort(chords.T[::-1])].T
    start_inside = np.searchsorted(starts, stops) - np.searchsorted(starts, starts, side="right")
    # Two wires between the same terminals count as a descent, though neither starts inside.
    firsts = np.flatnonzero(np.diff(starts, prepend=-1) | np.diff(stops, prepend=-1))
    alike = np.diff(firsts, append=len(starts))
    return int(start_inside.sum() + alike @ (alike - 1) // 2) - _descents(stops)


def _descents(values: Ints) -> int:
    """How many i < j have values[i] >= values[j], by a radix sort from the highest bit down."""
    # Ranking ties in reverse makes them count, and makes each group of high bits a known slice.
    index = np.arange(len(values))
    ranks = np.empty_like(index)
    ranks[np.argsort(-values, kind="stable")] = index[::-1]
    total = 0
    for bit in reversed(range(len(values).bit_length())):
        high = ranks >> bit & 1
        group = ranks >> bit + 1 << bit + 1
        highs = np.cumsum(high) - high
        highs -= highs[group]
        total += int(highs[high == 0].sum())
        ranks[np.where(high, group + (1 << bit) + highs, index - highs)] = ranks.copy()
    return total
