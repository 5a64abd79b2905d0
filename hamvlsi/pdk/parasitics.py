"""SKY130's wiring: its resistances, and its capacitance from the foundry's field solutions.

The foundry tabulates a row of equal wires over a plane, or between two planes, by width and
spacing: the capacitance of a wire's area, and of each edge to its neighbour and to the planes.
"""

import functools
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamvlsi.pdk.library import wiring_tables
from hamvlsi.pdk.recognition import POLY_WIRE

Floats = NDArray[np.float64]

# From the bottom up: the shapes at each height, and its name in the tables.
LEVELS = (
    (("nwell",), "f"),  # elsewhere, the substrate
    (("junction", "tap"), "d"),
    ((POLY_WIRE,), "p1"),
    (("li",), "l1"),
    (("met1",), "m1"),
    (("met2",), "m2"),
    (("met3",), "m3"),
    (("capm",), "m3"),  # a thin film on met3, whose edges are part of the capacitor's model
    (("met4",), "m4"),
)
FLOOR, DIFFUSION, POLY, TOP_PLATE, SKY = 0, 1, 2, 7, len(LEVELS)

REACH_UM = 10.0  # wires further apart do not couple
STEP_UM = 0.02

# Typical values, from models/r+c: ohms a square, and ohms a cut by the layer under it. A junction
# and its contacts count as part of the transistor, whose channel far outweighs them.
SHEET_OHMS = {
    "junction": 0, "tap": 197, POLY_WIRE: 48.2, "li": 12.2,
    "met1": 0.125, "met2": 0.125, "met3": 0.047, "capm": 5.8, "met4": 0.047,
}  # fmt: skip
CUT_OHMS = {
    "junction": 0, "tap": 600, POLY_WIRE: 145.28, "li": 9.3,
    "met1": 4.5, "met2": 3.41, "met3": 3.41, "capm": 3.41,
}  # fmt: skip

GATE_FARADS_PER_UM2 = 3.9 * 8.854e-18 / 4.148e-3  # the oxide's, which no gate exceeds
PLATE_FARADS_PER_UM2 = 2e-15


def resistor_floor_um2(width_um: float, length_um: float) -> float:
    """The area whose capacitance to the substrate the resistor's model holds. It has no edges."""
    return (width_um - 0.056) * (length_um + 2.08)


class Wiring(NamedTuple):
    area: Floats  # farads per um^2, by [upper level, lower level]
    widths_um: Floats  # by [level, narrow or wide]
    # Farads per um of edge, by [level, level below, level above, narrow or wide, spacing in steps,
    # to the neighbour or downwards or upwards]. The last spacing stands for no neighbour.
    edge: Floats


@functools.cache
def wiring() -> Wiring:
    tables: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    entry = r"mc(\w+?)_(ca|cc|cf)_w_(\d+_\d+)_s_(\d+_\d+) = (\S+)"
    for stack, kind, *numbers in re.findall(entry, wiring_tables()):
        tables[stack][kind].append(tuple(float(text.replace("_", ".")) for text in numbers))

    names = [name for _, name in LEVELS] + [""]
    steps = round(REACH_UM / STEP_UM) + 1
    area, widths_um = np.zeros((SKY, SKY)), np.ones((SKY, 2))
    edge = np.zeros((SKY, SKY, SKY + 1, 2, steps, 3))
    for level in range(POLY, SKY):
        for below in range(level):
            # Poly on diffusion is a gate, and capm on met3 a capacitor.
            if (pair := names[level] + names[below]) in tables:
                area[level, below] = tables[pair]["ca"][0][2] * 1e-12
            if level == TOP_PLATE:
                continue
            pair = pair if pair in tables else names[level] + names[FLOOR]
            widths_um[level] = sorted({row[0] for row in tables[pair]["ca"]})
            beside, down = _curves(tables[pair], steps)
            edge[level, below, :] = np.stack([beside, down, 0 * down], axis=-1)
            for above in range(level + 1, SKY):
                if names[above] + pair in tables:
                    beside, both = _curves(tables[names[above] + pair], steps)
                    # The planes share the fringe as they would each draw it alone.
                    up = _curves(tables[names[above] + names[level]], steps)[1]
                    share = np.divide(down, down + up, out=np.zeros_like(up), where=up > 0)
                    parts = [beside, both * share, both * (1 - share)]
                    edge[level, below, above] = np.stack(parts, axis=-1)
    return Wiring(area, widths_um, edge)


def _curves(table: dict[str, list[tuple[float, ...]]], steps: int) -> tuple[Floats, Floats]:
    """An edge's capacitance to its neighbour, and to the planes, by width and even spacing."""
    spacings = np.arange(steps) * STEP_UM
    lateral, fringe = (np.array(sorted(table[kind])).reshape(2, -1, 3) for kind in ("cc", "cf"))
    beside, planes = np.zeros((2, 2, steps))
    for wide in range(2):
        known, cc, cf = lateral[wide, :, 1], lateral[wide, :, 2], fringe[wide, :, 2]
        logs = np.log(np.maximum(spacings, known[0]))
        beside[wide] = np.exp(np.interp(logs, np.log(known), np.log(np.maximum(cc, 1e-18))))
        # Past the table, wires over a plane couple as dipoles, and the planes take what they lose.
        beside[wide] *= (known[-1] / np.maximum(spacings, known[-1])) ** 2
        beside[wide, -1] = 0
        planes[wide] = np.interp(spacings, [0, *known], [0, *cf])
        planes[wide] += np.maximum(0, cc[-1] - beside[wide])
    return beside * 1e-6, planes * 1e-6
