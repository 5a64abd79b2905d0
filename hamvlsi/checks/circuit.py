"""A flat circuit: the one form in which a netlist and a layout are compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from klayout import db

from hamvlsi.pdk.recognition import CAPACITOR, CHANNELS, RESISTOR

# Terminals of one name may change places.
_TERMINALS = dict.fromkeys(CHANNELS, ("source/drain", "gate", "source/drain", "bulk")) | {
    RESISTOR: ("end", "end", "bulk"),
    CAPACITOR: ("top plate", "bottom plate"),
}


def terminals(kind: str) -> tuple[str, ...]:
    return _TERMINALS.get(kind, ())


class Element(NamedTuple):
    """`fingers` equal devices in parallel."""

    kind: str
    width_nm: int
    length_nm: int
    nets: tuple[int, ...]
    fingers: int = 1
    name: str = ""  # in a netlist
    place_um: tuple[float, float] = (0, 0)  # in a layout, of one finger
    # The area in um^2 and the perimeter in um of the drain, then of the source, of all fingers.
    junctions: tuple[float, ...] = ()

    @property
    def key(self) -> tuple[str, int, int, tuple[int, ...]]:
        """Equal for devices of one kind and size that are in parallel."""
        if self.kind == CAPACITOR:
            short, long = sorted((self.width_nm, self.length_nm))
            return self.kind, short, long, self.nets
        return self.kind, self.width_nm, self.length_nm, min(self.nets, self.turned_nets)

    @property
    def turned_nets(self) -> tuple[int, ...]:
        """The nets of the same device, seen from its other end."""
        nets = self.nets
        if self.kind in CHANNELS:
            return nets[2], nets[1], nets[0], nets[3]
        return (nets[1], nets[0], nets[2]) if self.kind == RESISTOR else nets

    def placed(self, move: db.DCplxTrans, nets: Sequence[int]) -> "Element":
        """This device in an instance of its cell, whose nets have the numbers `nets` outside."""
        place = move * db.DPoint(*self.place_um)
        wired = tuple(nets[net] for net in self.nets)
        return self._replace(nets=wired, place_um=(place.x, place.y))

    def facing(self, nets: tuple[int, ...]) -> "Element":
        """This device with the first of `nets`, which are its own, as its drain."""
        if nets == self.nets:
            return self
        return self._replace(nets=nets, junctions=self.junctions[2:] + self.junctions[:2])


@dataclass(frozen=True)
class Circuit:
    net_count: int
    elements: tuple[Element, ...]  # no two with one key

    @staticmethod
    def of(net_count: int, elements: Iterable[Element]) -> "Circuit":
        """Gathers the fingers that are in parallel."""
        gathered: dict[tuple[object, ...], Element] = {}
        for element in elements:
            key = element.key
            if first := gathered.get(key):
                both = zip(first.junctions, element.facing(first.nets).junctions, strict=True)
                fingers = first.fingers + element.fingers
                element = first._replace(fingers=fingers, junctions=tuple(map(sum, both)))
            gathered[key] = element
        return Circuit(net_count, tuple(gathered.values()))
