"""Extraction holds a layout's conductors as flat tables of rectangles, each with its net."""

import numpy as np
from klayout import db
from numpy.typing import NDArray

from hamvlsi.checks.layout_reader import DrawnCircuit
from hamvlsi.checks.shapes import Shapes
from hamvlsi.errors import InputError

Boxes = NDArray[np.int64]  # rows of left, bottom, right and top in nm, and the net
NET = 4
BIN_NM = 4000  # Only boxes that share a square bin of this side are compared.


def boxes_of(layer: db.Region, drawing: DrawnCircuit, shapes: Shapes) -> Boxes:
    """Lists the rectangles of a layer that took part in LVS. Those of one net may overlap."""
    cells: dict[str, Boxes] = {}
    for circuit in drawing.nets.netlist().each_circuit_bottom_up():
        cell = drawing.cells[circuit.name]
        own = [
            (*sides, cell.clusters[net.cluster_id])
            for net in circuit.each_net()
            for sides in rectangles(drawing.nets.shapes_of_net(net, layer, False))
        ]
        parts = [np.array(own, np.int64).reshape(-1, 5)]
        for name, move, ours in cell.inner:
            if len(cells[name]):
                parts.append(_placed(cells[name], move.to_itrans(shapes.layout.dbu), ours))
        cells[circuit.name] = np.concatenate(parts)
    return cells[shapes.top.name]


def rectangles(region: db.Region) -> list[tuple[int, int, int, int]]:
    found = []
    for polygon in region.each():
        if not polygon.is_rectilinear():
            raise InputError("extraction needs right angles, which this layout's DRC will explain")
        pieces = [polygon] if polygon.is_box() else polygon.decompose_trapezoids()
        found += [(b.left, b.bottom, b.right, b.top) for b in (piece.bbox() for piece in pieces)]
    return found


def touching(ones: Boxes, others: Boxes) -> tuple[Boxes, Boxes]:
    """Finds the row numbers of every two boxes of one net that touch."""
    (one, one_bin), (other, other_bin) = _binned(ones), _binned(others)
    order = np.argsort(other_bin)
    first, last = (np.searchsorted(other_bin[order], one_bin, side) for side in ("left", "right"))
    which, rank = _expanded(last - first)
    one, other = one[which], other[order[first[which] + rank]]
    low, high = common(ones[one], others[other])
    real = (low <= high).all(axis=1) & (ones[one, NET] == others[other, NET])
    return np.divmod(np.unique(one[real] * len(others) + other[real]), max(1, len(others)))


def common(ones: Boxes, others: Boxes) -> tuple[Boxes, Boxes]:
    """Returns the lower left and upper right corners of the overlaps, row by row."""
    return np.maximum(ones[:, :2], others[:, :2]), np.minimum(ones[:, 2:4], others[:, 2:4])


def _placed(boxes: Boxes, move: db.ICplxTrans, nets: list[int]) -> Boxes:
    axes = [move * db.Vector(1, 0), move * db.Vector(0, 1)]
    corners = boxes[:, :4].reshape(-1, 2, 2) @ np.array([[axis.x, axis.y] for axis in axes])
    corners += (round(move.disp.x), round(move.disp.y))
    return np.column_stack([np.sort(corners, axis=1).reshape(-1, 4), np.array(nets)[boxes[:, NET]]])


def _binned(boxes: Boxes) -> tuple[Boxes, Boxes]:
    """For each bin that a box covers, it gives the box's row, and a key for the bin and net."""
    low = boxes[:, :2] // BIN_NM
    span = boxes[:, 2:4] // BIN_NM - low + 1
    box, rank = _expanded(span[:, 0] * span[:, 1])
    y, x = np.divmod(rank, span[box, 0])
    return box, (boxes[box, NET] << 32) + ((low[box, 0] + x) << 16) + low[box, 1] + y


def _expanded(counts: Boxes) -> tuple[Boxes, Boxes]:
    """Counts of 2 and 3 give the rows 0 0 1 1 1, and the ranks 0 1 0 1 2."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
