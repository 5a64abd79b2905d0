"""The wiring's capacitance from the heights of a process's layers, where it has no tables of it.

The formulas are the usual empirical fits to field solutions, for a row of wires over one plane or
between two. Given SKY130's stack, a test holds them to that foundry's own tables.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hamvlsi.array_types import Floats
from hamvlsi.pdk.physical import MAX_SPACING_UM, SPACING_STEP_UM, CapacitanceTables

VACUUM_FARADS_PER_UM = 8.854e-18
WIDE = 8  # times the least width


class Level(NamedTuple):
    """A level is the conductors at one height. One that is no wire has no least width."""

    conductors: tuple[str, ...]
    bottom_um: float
    thickness_um: float
    min_width_um: float = 0


def stack_tables(stack: Sequence[Level], permittivity: float) -> CapacitanceTables:
    count, steps = len(stack), round(MAX_SPACING_UM / SPACING_STEP_UM) + 1
    gaps = np.maximum(np.arange(steps) * SPACING_STEP_UM, 1e-9)
    area, edge = np.zeros((count, count)), np.zeros((count, count, count + 1, 2, steps, 3))
    widths_um = np.outer([each.min_width_um or 1 for each in stack], [1, WIDE])

    def apart_um(lower: int, upper: int) -> float:
        """Where two levels touch, they are a gate or a capacitor, and a model has their field."""
        return round(stack[upper].bottom_um - stack[lower].bottom_um - stack[lower].thickness_um, 6)

    for below, level in combinations(range(count), 2):
        if not stack[level].min_width_um:
            continue
        if apart_um(below, level) > 0:
            area[level, below] = 1 / apart_um(below, level)
        under = apart_um(below, level) or apart_um(0, level)
        wire = widths_um[level, :, None], stack[level].thickness_um, gaps
        edge[level, below, :, ..., 0], edge[level, below, :, ..., 1] = _over_a_plane(*wire, under)
        for above in range(level + 1, count):
            if (over := apart_um(level, above)) > 0:
                curves = np.broadcast_arrays(*_between_planes(*wire, under, over))
                edge[level, below, above] = np.stack(curves, axis=-1)
    farads = permittivity * VACUUM_FARADS_PER_UM
    return CapacitanceTables(farads * area, widths_um, farads * edge)


def _over_a_plane(w: Floats, t: float, s: Floats, h: float) -> tuple[Floats, Floats]:
    """An edge's capacitance to its neighbour and to the plane, over the permittivity.

    The wires have the width w, the thickness t and the spacing s, and lie h above the plane.
    """
    beside = 1.14 * t / s * (h / (h + 2.06 * s)) ** 0.09 + 0.74 * (w / (w + 1.59 * s)) ** 1.14
    beside += 1.16 * (w / (w + 1.87 * s)) ** 0.16 * (h / (h + 0.98 * s)) ** 1.18
    down = 2.22 * (s / (s + 0.7 * h)) ** 3.19
    down += 1.17 * (s / (s + 1.51 * h)) ** 0.76 * (t / (t + 4.53 * h)) ** 0.12
    return beside, down / 2


def _between_planes(w: Floats, t: float, s: Floats, *heights: float) -> tuple[Floats, ...]:
    """The same, with a second plane above."""
    sides = 1.41 * t / s * np.exp(-sum(2 * s / (s + 8.01 * h) for h in heights))
    faces = sum((h / (h + 8.96 * s)) ** 0.76 for h in heights) * (w / (w + 0.31 * s)) ** 0.26
    beside = sides + 1.19 * faces * np.exp(-2 * s / (s + 3 * sum(heights)))
    planes = (1.02 * (t / (t + 4.53 * h)) ** 0.07 * (s / (s + 0.54 * h)) ** 1.77 for h in heights)
    return beside, *planes
