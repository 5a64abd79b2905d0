"""The wires are solved as one sparse network of resistors.

Each drawn rectangle is a resistor along its longer side, with a node wherever a cut, another
rectangle or a terminal meets it.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import splu

from hamvlsi.checks.conductors import NET, Boxes, common, touching
from hamvlsi.pdk.physical import Floats, Physical

SHORT_OHMS = 1e-3  # This stands for a short, which the matrix cannot hold.
PLACE_BITS = 32


class Mesh:
    """A mesh is the resistor network of all of a layout's conductors."""

    def __init__(self, boxes: dict[str, Boxes], physical: Physical) -> None:
        self._physical, sheet_ohms = physical, physical.parasitics.sheet_ohms
        self._boxes, self._wires = boxes, np.concatenate([boxes[layer] for layer in sheet_ohms])
        sizes = [len(boxes[layer]) for layer in sheet_ohms]
        self._first = dict(zip(sheet_ohms, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._sides = self._wires[:, 2:4] - self._wires[:, :2]
        self._sheet_ohms = np.repeat(list(sheet_ohms.values()), sizes)

    def under(self, points: Boxes, layer: str) -> tuple[Boxes, Boxes]:
        """Finds which `points` (x, y, net) lie on their net in a layer, and their nodes there."""
        point, box = touching(points[:, [0, 1, 0, 1, 2]], self._boxes[layer])
        return point, self._nodes_at(self._first[layer] + box, points[point, :2])

    def solver(self, probed: Boxes, grounded: Boxes) -> Callable[[Floats], Floats]:
        """The solver gives the voltages at the nodes `probed`, for each column of currents in.

        A net with no `grounded` node is grounded at one arbitrary node.
        """
        connections = list(self._connections())
        ones, others = (np.concatenate([each[end] for each in connections]) for end in (0, 1))
        # Sorting puts the nodes in order along each box.
        nodes = np.unique(np.concatenate([ones, others, probed, grounded]))
        box = nodes >> PLACE_BITS
        along = np.flatnonzero(box[1:] == box[:-1])
        squares = np.diff(nodes)[along] / self._sides.min(axis=1)[box[along]]
        ohms = [np.full(len(ends), value) for ends, _, value in connections]
        ohms.append(self._sheet_ohms[box[along]] * squares)
        ends = np.r_[nodes.searchsorted(ones), along], np.r_[nodes.searchsorted(others), along + 1]
        siemens = 1 / np.concatenate(ohms).clip(SHORT_OHMS)
        graph = sparse.coo_array((siemens, ends), shape=(len(nodes), len(nodes))).tocsr()

        piece = connected_components(graph, directed=False)[1]
        roots = nodes.searchsorted(grounded)
        firsts = np.unique(piece, return_index=True)[1]
        roots = np.r_[roots, np.delete(firsts, piece[roots])]
        held = sparse.diags_array(np.bincount(roots, minlength=len(nodes)) / SHORT_OHMS)
        factors = splu((laplacian(graph + graph.T) + held).tocsc(), diag_pivot_thresh=0)
        at = nodes.searchsorted(probed)

        def volts(amps: Floats) -> Floats:
            columns = (np.bincount(at, column, len(nodes)) for column in amps.T)
            return np.column_stack([factors.solve(column)[at] for column in columns])

        return volts

    def _connections(self) -> Iterator[tuple[Boxes, Boxes, float]]:
        """Yields two arrays of nodes that are joined row by row, and the ohms between them."""
        for layer, first in self._first.items():
            boxes = self._boxes[layer]
            ones, others = touching(boxes, boxes)
            ones, others = ones[ones < others], others[ones < others]
            middle = np.add(*common(boxes[ones], boxes[others])) // 2
            yield self._nodes_at(first + ones, middle), self._nodes_at(first + others, middle), 0
        for cut, (*lowers, upper) in self._physical.recognition.cuts.items():
            cuts = self._boxes[cut]
            points = np.column_stack([(cuts[:, :2] + cuts[:, 2:4]) // 2, cuts[:, NET]])
            high, above = self.under(points, upper)
            for lower in lowers:
                low, below = self.under(points, lower)
                _, here, there = np.intersect1d(low, high, return_indices=True)
                yield below[here], above[there], self._physical.parasitics.cut_ohms[lower]

    def _nodes_at(self, boxes: Boxes, places: Boxes) -> Boxes:
        """Numbers each place on a box, so that the number rises by one a nanometre along it."""
        offsets = places - self._wires[boxes, :2]
        axis = self._sides[boxes].argmax(axis=1)
        return (boxes << PLACE_BITS) + offsets[np.arange(len(boxes)), axis]
