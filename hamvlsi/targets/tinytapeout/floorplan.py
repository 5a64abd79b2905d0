"""Finding the smallest tile that holds a chip, and the arrangement in which it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.cell import draw_cell, natural_half_nm
from hamvlsi.drawing.chip import DrawnChip, PortEdges
from hamvlsi.drawing.fitting import draw_within
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.targets.tinytapeout import tile

SIDE_NM = 1_000  # keeps the chip's wells and wires clear of the neighbouring tiles'


@dataclass(frozen=True)
class TilePlan:
    """A tile plan is a chip's core, drawn for one size of tile, and its room there."""

    size: str
    core: DrawnChip
    room_nm: tuple[int, int]  # inside the margins where its ports fan out

    @property
    def fits(self) -> bool:
        return self.core.width_nm <= self.room_nm[0] and self.core.height_nm <= self.room_nm[1]


def plan_tile(hardware: Hardware, sizes: Sequence[str]) -> TilePlan:
    """The chip in the first of these tiles that holds it, or else at its best in the last."""
    tried = (_plan_in(hardware, size) for size in sizes)
    return next((each for each in tried if each.fits), None) or _plan_in(hardware, sizes[-1])


@lru_cache(maxsize=2 * len(tile.WIDTHS_NM))
def _plan_in(hardware: Hardware, size: str) -> TilePlan:
    edges, (width_nm, height_nm) = port_edges(hardware), max_room_nm(size)
    room_nm = width_nm, height_nm - GEOMETRY.bus.pitch_nm * len(edges)
    return TilePlan(size, draw_within(hardware, room_nm, edges), room_nm)


def max_room_nm(size: str) -> tuple[int, int]:
    """No chip has more width and height than this in the tile."""
    return tile.WIDTHS_NM[size] - 2 * SIDE_NM, tile.HEIGHT_NM - 2 * tile.PIN_DEPTH_NM


def min_size_nm(
    neuron: Cell, hints: LayoutHints, slots: int, stacked: int, size: str
) -> tuple[int, int]:
    """The size of a placement row of neurons alone, spread over the tile's whole width."""
    spread_nm = GEOMETRY.snap(max_room_nm(size)[0] // (2 * slots) - SIDE_NM)
    half_nm = max(natural_half_nm(neuron, GEOMETRY, hints), spread_nm)
    return 2 * half_nm * slots, stacked * draw_cell(neuron, GEOMETRY, hints, half_nm).height_nm


def port_edges(hardware: Hardware) -> PortEdges:
    """The edge of the tile at which each port has its pin. The supplies have stripes instead."""
    pins = hardware.pins.items()
    edges: PortEdges = {port: "bottom" for port, pin in pins if pin in tile.ANALOG_PINS}
    return {**edges, **{port: "top" for port, pin in pins if pin in tile.DIGITAL_PINS}}
