"""Rectangles on layers, in whole nanometres."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from hamvlsi.pdk.geometry import GdsLayer, Geometry


class Box(NamedTuple):
    left: int
    bottom: int
    right: int
    top: int

    @classmethod
    def around(cls, x: int, y: int, width: int, height: int) -> "Box":
        return cls(x - width // 2, y - height // 2, x + width // 2, y + height // 2)

    def grown(self, by: int) -> "Box":
        return Box(self.left - by, self.bottom - by, self.right + by, self.top + by)

    def moved(self, dx: int, dy: int) -> "Box":
        return Box(self.left + dx, self.bottom + dy, self.right + dx, self.top + dy)

    def centre(self, rules: Geometry) -> tuple[int, int]:
        return rules.middle(self.left, self.right), rules.middle(self.bottom, self.top)


class Instance(NamedTuple):
    figure: "Figure"
    x: int
    y: int
    flipped: bool = False  # top to bottom, so that currents keep their direction
    nets: tuple[str, ...] = ()  # that it is wired to, if it is a part of the top cell


@dataclass(eq=False)
class Figure:
    """A figure is one cell of the GDS file."""

    kind: str
    rules: Geometry
    boxes: dict[GdsLayer, list[tuple[int, int, int, int]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    labels: list[tuple[GdsLayer, str, int, int]] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)

    def add(self, layer: GdsLayer, left: int, bottom: int, right: int, top: int) -> None:
        self.boxes[layer].append((left, bottom, right, top))

    def across(self, layer: GdsLayer, left: int, right: int, y: int, width: int) -> None:
        self.add(layer, left, y - width // 2, right, y + width // 2)

    def upright(self, layer: GdsLayer, x: int, bottom: int, top: int, width: int) -> None:
        self.add(layer, x - width // 2, bottom, x + width // 2, top)

    def track(self, left: int, right: int, y: int, width: int | None = None) -> None:
        """Draws a horizontal track that has room for a via at `left` and at `right`."""
        usual, _, end = self.rules.horizontal
        self.across(self.rules.layers.horizontal, left - end, right + end, y, width or usual)

    def frame(self, layer: GdsLayer, outer: Box, inner: Box) -> None:
        self.add(layer, outer.left, outer.bottom, outer.right, inner.bottom)
        self.add(layer, outer.left, inner.top, outer.right, outer.top)
        self.add(layer, outer.left, inner.bottom, inner.left, inner.top)
        self.add(layer, inner.right, inner.bottom, outer.right, inner.top)

    def cut(self, layer: GdsLayer, x: int, y: int) -> None:
        half = self.rules.cuts[layer].size_nm // 2
        self.add(layer, x - half, y - half, x + half, y + half)

    def cuts(
        self, layer: GdsLayer, x: int, y: int, width: int, height: int, max_count: int = 4
    ) -> None:
        """Fills the crossing of two wires with cuts, up to `max_count` each way."""
        size, pitch, enclosure = self.rules.cuts[layer]
        max_nm = (max_count - 1) * pitch
        dx, dy = (min(side - size - 2 * enclosure, max_nm) // 2 for side in (width, height))
        for column in self.rules.spread(x - dx, x + dx, pitch):
            for row in self.rules.spread(y - dy, y + dy, pitch):
                self.cut(layer, column, row)

    def label(self, metal: GdsLayer, net: str, x: int, y: int) -> None:
        self.labels.append((self.rules.layers.label(metal), net, x, y))

    def pin(self, metal: GdsLayer, net: str, box: Box) -> None:
        self.add(metal, *box)
        self.add(self.rules.layers.pin(metal), *box)
        self.label(metal, net, *box.centre(self.rules))

    def absorb(self, other: "Figure", dx: int, dy: int, flipped: bool = False) -> None:
        for layer, own in other.boxes.items():
            boxes = [(a, -d, c, -b) for a, b, c, d in own] if flipped else own
            self.boxes[layer] += [(a + dx, b + dy, c + dx, d + dy) for a, b, c, d in boxes]
