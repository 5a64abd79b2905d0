"""What the layout generator must know of a programmable memory's cells."""

from dataclasses import replace

from hamvlsi.cells.sigmoid.hints import HINTS as FIXED
from hamvlsi.cells.sigmoid.hints import tightened

TIGHT = tightened(FIXED)
HINTS = replace(
    TIGHT,
    logic_nets=rf"{TIGHT.logic_nets}|scan_\w+",
    logic_cells=(*TIGHT.logic_cells, "scan"),
    logic_parts=("*latch*", "*switch[0-9]"),
    covered_cells=("selector",),
    packed_cells={},
    shared_cell_order={**TIGHT.shared_cell_order, "scan": 1},
)
