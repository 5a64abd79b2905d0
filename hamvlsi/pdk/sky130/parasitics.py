"""SKY130's wiring has these resistances, and capacitances from the foundry's field solutions.

The foundry tabulates a row of equal wires over a plane, or between two planes, by width and
spacing: the capacitance of a wire's area, and of each edge to its neighbour and to the planes.
"""

import functools
import re
from collections import defaultdict

import numpy as np

from hamvlsi.pdk.physical import (
    MAX_SPACING_UM,
    POLY,
    SPACING_STEP_UM,
    SUBSTRATE,
    CapacitanceTables,
    Floats,
    Parasitics,
)
from hamvlsi.pdk.sky130.library import wiring_tables

# Each level has its conductors, and its name in the foundry's tables.
LEVELS = (
    (("nwell",), "f"),  # The substrate fills the rest of this level.
    (("junction", "tap"), "d"),
    (("poly_wire",), "p1"),
    (("li",), "l1"),
    (("met1",), "m1"),
    (("met2",), "m2"),
    (("met3",), "m3"),
    (("capm",), "m3"),  # This is a thin film on met3, whose edges are in the capacitor's model.
    (("met4",), "m4"),
)
TOP_PLATE = 7

# These typical values come from the foundry's models/r+c. A junction and its contacts count as
# part of the transistor, whose channel has far more resistance.
SHEET_OHMS = {
    "junction": 0, "tap": 197, "poly_wire": 48.2, "li": 12.2,
    "met1": 0.125, "met2": 0.125, "met3": 0.047, "capm": 5.8, "met4": 0.047,
}  # fmt: skip
CUT_OHMS = {
    "junction": 0, "tap": 600, "poly_wire": 145.28, "li": 9.3,
    "met1": 4.5, "met2": 3.41, "met3": 3.41, "capm": 3.41,
}  # fmt: skip


@functools.cache
def _capacitance_tables() -> CapacitanceTables:
    tables: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    entry = r"mc(\w+?)_(ca|cc|cf)_w_(\d+_\d+)_s_(\d+_\d+) = (\S+)"
    for stack, kind, *numbers in re.findall(entry, wiring_tables()):
        tables[stack][kind].append(tuple(float(text.replace("_", ".")) for text in numbers))

    names = [name for _, name in LEVELS] + [""]
    count, steps = len(LEVELS), round(MAX_SPACING_UM / SPACING_STEP_UM) + 1
    area, widths_um = np.zeros((count, count)), np.ones((count, 2))
    edge = np.zeros((count, count, count + 1, 2, steps, 3))
    for level in range(POLY, count):
        for below in range(level):
            # Poly on diffusion is a gate, and capm on met3 a capacitor.
            if (pair := names[level] + names[below]) in tables:
                area[level, below] = tables[pair]["ca"][0][2] * 1e-12
            if level == TOP_PLATE:
                continue
            pair = pair if pair in tables else names[level] + names[SUBSTRATE]
            widths_um[level] = sorted({row[0] for row in tables[pair]["ca"]})
            beside, down = _curves(tables[pair], steps)
            edge[level, below, :] = np.stack([beside, down, 0 * down], axis=-1)
            for above in range(level + 1, count):
                if names[above] + pair in tables:
                    beside, both = _curves(tables[names[above] + pair], steps)
                    # The planes split the fringe in the ratio of what each would take alone.
                    up = _curves(tables[names[above] + names[level]], steps)[1]
                    lower = np.divide(down, down + up, out=np.zeros_like(up), where=up > 0)
                    parts = [beside, both * lower, both * (1 - lower)]
                    edge[level, below, above] = np.stack(parts, axis=-1)
    return CapacitanceTables(area, widths_um, edge)


def _curves(table: dict[str, list[tuple[float, ...]]], steps: int) -> tuple[Floats, Floats]:
    """Resamples an edge's capacitance to its neighbour, and to the planes, at even spacings."""
    spacings = np.arange(steps) * SPACING_STEP_UM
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


PARASITICS = Parasitics(
    levels=tuple(conductors for conductors, _ in LEVELS),
    capacitance_tables=_capacitance_tables,
    sheet_ohms=SHEET_OHMS,
    cut_ohms=CUT_OHMS,
    gate_farads_per_um2=3.9 * 8.854e-18 / 4.148e-3,  # No gate exceeds its oxide's capacitance.
    plate_farads_per_um2=2e-15,
    resistor_modelled_um2=lambda width_um, length_um: (width_um - 0.056) * (length_um + 2.08),
)
