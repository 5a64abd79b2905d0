"""What the wires' resistance costs: a delay on each net, and a drop from each pin.

Each drawn rectangle is a resistor along its longer side, tapped wherever a cut or another
rectangle meets it. Every net is solved at once, as one sparse network.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import splu

from hamvlsi.checks.circuit import Element
from hamvlsi.checks.conductors import NET, Boxes, common, touching
from hamvlsi.pdk import parasitics
from hamvlsi.pdk.parasitics import CUT_OHMS, LICON_OHMS, SHEET_OHMS, Floats
from hamvlsi.pdk.recognition import CAPACITOR, CHANNELS, JOINTS, PLATES, POLY_WIRE

JOIN_OHMS = 1e-3  # where two rectangles of one layer meet
PLACE_BITS = 32
NO_TAPS = np.zeros(0, np.int64)


class Resistances:
    def __init__(self, boxes: dict[str, Boxes], pins: Iterable[tuple[str, Boxes]]) -> None:
        """`pins` gives points, as boxes, by layer."""
        sizes = [len(boxes[layer]) for layer in SHEET_OHMS]
        self._first = dict(zip(SHEET_OHMS, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._boxes, self._wires = boxes, np.concatenate([boxes[layer] for layer in SHEET_OHMS])
        sides = self._wires[:, 2:4] - self._wires[:, :2]
        self._axis = sides.argmax(axis=1)

        links = list(self._links())
        ones, others = (np.concatenate([link[end] for link in links]) for end in (0, 1))
        link_ohms = np.concatenate([np.full(len(one), ohms) for one, _, ohms in links])
        fed = np.concatenate([NO_TAPS, *(self._under(points, layer)[1] for layer, points in pins)])
        every = np.arange(len(self._wires))
        ends = [self._taps(every, self._wires[:, corner]) for corner in (slice(2), slice(2, 4))]
        taps = np.unique(np.concatenate([ones, others, fed, *ends]))  # the nodes, box by box
        box = taps >> PLACE_BITS
        self._net = self._wires[box, NET]
        self._layer = np.repeat(np.arange(len(sizes)), sizes)[box]

        along = np.flatnonzero(box[1:] == box[:-1])
        length, width = np.diff(taps)[along], sides.min(axis=1)[box[along]]
        sheet_ohms = np.array(list(SHEET_OHMS.values()))[self._layer[along]]
        self._area = np.bincount(np.r_[along, along + 1], np.tile(length * width, 2), len(taps))
        ohms = np.r_[link_ohms, sheet_ohms * length / width].clip(JOIN_OHMS)
        nodes = np.r_[taps.searchsorted(ones), along], np.r_[taps.searchsorted(others), along + 1]
        graph = sparse.coo_array((1 / ohms, nodes), shape=(len(taps), len(taps))).tocsr()
        self._piece = connected_components(graph, directed=False)[1]

        # Current enters a net where li contacts a junction; that contact is the device's own.
        self._feeds = taps.searchsorted(self._contacts("licon", "junction", "li")[1])
        roots = taps.searchsorted(fed)
        self._pinned = np.isin(self._piece, self._piece[roots])
        loose = np.flatnonzero(~self._pinned)
        roots = np.r_[roots, loose[np.unique(self._piece[loose], return_index=True)[1]]]
        held = sparse.diags_array(np.bincount(roots, minlength=len(taps)) / JOIN_OHMS)
        matrix = (laplacian(graph + graph.T) + held).tocsc()
        self._solve = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve

    def delays_seconds(
        self, devices: Iterable[Element], farads: Mapping[tuple[int, int], float], count: int
    ) -> Floats:
        """Elmore's delay to each net's slowest point, from its pin or its farthest junction."""
        wire, gate, top, bottom = np.zeros((4, count))
        for pair, value in farads.items():
            wire[list(pair)] += value
        for device in devices:
            area_um2 = device.fingers * device.width_nm * device.length_nm / 1e6
            if device.kind in CHANNELS:
                gate[device.nets[1]] += area_um2 * parasitics.GATE_FARADS_PER_UM2
            elif device.kind == CAPACITOR:
                top[device.nets[0]] += area_um2 * parasitics.PLATE_FARADS_PER_UM2
                bottom[device.nets[1]] += area_um2 * parasitics.PLATE_FARADS_PER_UM2
        load = _shared(wire, self._area, self._net)
        for totals, layer in zip((gate, top, bottom), (POLY_WIRE, *PLATES), strict=True):
            on_layer = self._layer == list(SHEET_OHMS).index(layer)
            load += _shared(totals, self._area * on_layer, self._net)

        # As for a tree's diameter: start anywhere, and move the source to the slowest feed.
        feeds = self._feeds[~self._pinned[self._feeds]]
        totals = np.bincount(self._piece, load).astype(float)
        delays = self._solve(load)
        worst = delays * ~np.isin(self._piece, self._piece[feeds])
        for _ in range(2):
            slowest_first = feeds[np.argsort(-delays[feeds], kind="stable")]
            pieces, first = np.unique(self._piece[slowest_first], return_index=True)
            sources, currents, zero = slowest_first[first], load.copy(), np.zeros(len(totals))
            currents[sources] -= totals[pieces]
            delays = self._solve(currents)
            zero[pieces] = delays[sources]
            delays -= zero[self._piece]
            worst = np.maximum(worst, delays)
        return self._largest(worst, count)

    def drops_ohms(self, count: int) -> Floats:
        """The largest drop from each net's pins, when its junction contacts share one ampere."""
        contacts = np.bincount(self._feeds, minlength=len(self._net)) * self._pinned
        return self._largest(self._solve(_shared(np.ones(count), contacts, self._net)), count)

    def _largest(self, values: Floats, count: int) -> Floats:
        largest = np.zeros(count)
        np.maximum.at(largest, self._net, values)
        return largest

    def _links(self) -> Iterator[tuple[Boxes, Boxes, float]]:
        """Taps that are joined, row by row, and through what resistance."""
        for layer, first in self._first.items():
            boxes = self._boxes[layer]
            ones, others = touching(boxes, boxes)
            ones, others = ones[ones < others], others[ones < others]
            middle = np.add(*common(boxes[ones], boxes[others])) // 2
            yield self._taps(first + ones, middle), self._taps(first + others, middle), JOIN_OHMS
        for cut, (*lowers, upper) in JOINTS.items():
            for lower in lowers:
                yield *self._contacts(cut, lower, upper), CUT_OHMS.get(cut) or LICON_OHMS[lower]

    def _contacts(self, cut: str, lower: str, upper: str) -> tuple[Boxes, Boxes]:
        cuts = self._boxes[cut]
        middle = (cuts[:, :2] + cuts[:, 2:4]) // 2
        points = np.column_stack([middle, middle, cuts[:, NET]])
        (low, below), (high, above) = self._under(points, lower), self._under(points, upper)
        _, here, there = np.intersect1d(low, high, return_indices=True)
        return below[here], above[there]

    def _under(self, points: Boxes, layer: str) -> tuple[Boxes, Boxes]:
        """The rows of the points that lie on a layer, and their taps."""
        point, box = touching(points, self._boxes[layer])
        return point, self._taps(self._first[layer] + box, points[point, :2])

    def _taps(self, boxes: Boxes, places: Boxes) -> Boxes:
        """A number for each place on a box, which rises by one for a nanometre along it."""
        offsets = places - self._wires[boxes, :2]
        return (boxes << PLACE_BITS) + offsets[np.arange(len(boxes)), self._axis[boxes]]


def _shared(totals: Floats, weights: NDArray[np.number], nets: Boxes) -> Floats:
    """Each net's total, shared among its nodes in proportion to their weights."""
    sums = np.bincount(nets, weights.astype(float), len(totals))
    return weights * np.divide(totals, sums, out=np.zeros(len(totals)), where=sums > 0)[nets]
