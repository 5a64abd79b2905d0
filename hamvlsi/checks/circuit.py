"""A netlist and a layout are both read into a flat circuit, and compared in that form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from klayout import db

from hamvlsi.pdk.physical import Recognition

Terminals = tuple[str, ...]  # Two terminals of one name may change places.
TRANSISTOR: Terminals = ("source/drain", "gate", "source/drain", "bulk")
RESISTOR: Terminals = ("end", "end", "bulk")
CAPACITOR: Terminals = ("top plate", "bottom plate")


def terminals_by_kind(recognition: Recognition) -> dict[str, Terminals]:
    passives = {recognition.resistor: RESISTOR, recognition.capacitor: CAPACITOR}
    return dict.fromkeys(recognition.channels, TRANSISTOR) | passives


class Element(NamedTuple):
    """An element is `fingers` equal devices in parallel."""

    kind: str
    terminals: Terminals  # A well or substrate tap has none.
    width_nm: int
    length_nm: int
    nets: tuple[int, ...]
    fingers: int = 1
    name: str = ""  # in a netlist
    place_um: tuple[float, float] = (0, 0)  # in a layout, of one finger
    # These are ad, pd, as and ps, in um^2 and um, summed over the fingers.
    junctions: tuple[float, ...] = ()

    @property
    def key(self) -> tuple[str, int, int, tuple[int, ...]]:
        """Devices of one kind and size have the same key if they are in parallel."""
        if self.terminals == CAPACITOR:
            short, long = sorted((self.width_nm, self.length_nm))
            return self.kind, short, long, self.nets
        return self.kind, self.width_nm, self.length_nm, min(self.nets, self.swapped_nets)

    @property
    def swapped_nets(self) -> tuple[int, ...]:
        """These are its nets with the source and drain, or a resistor's ends, exchanged."""
        nets = self.nets
        if self.terminals == TRANSISTOR:
            return nets[2], nets[1], nets[0], nets[3]
        return (nets[1], nets[0], nets[2]) if self.terminals == RESISTOR else nets

    def placed(self, move: db.DCplxTrans, nets: Sequence[int]) -> "Element":
        """Returns it as in an instance of its cell, whose nets are numbered `nets` outside."""
        place = move * db.DPoint(*self.place_um)
        wired = tuple(nets[net] for net in self.nets)
        return self._replace(nets=wired, place_um=(place.x, place.y))

    def facing(self, nets: tuple[int, ...]) -> "Element":
        """Returns it with the first of `nets`, which must be its own nets, as its drain."""
        if nets == self.nets:
            return self
        return self._replace(nets=nets, junctions=self.junctions[2:] + self.junctions[:2])


@dataclass(frozen=True)
class FlatCircuit:
    """A flat circuit is a list of elements between nets, which are numbered from 0."""

    net_count: int
    elements: tuple[Element, ...]  # No two have the same key.

    @staticmethod
    def of(net_count: int, elements: Iterable[Element]) -> "FlatCircuit":
        """Gathers the fingers that are in parallel."""
        gathered: dict[tuple[object, ...], Element] = {}
        for element in elements:
            key = element.key
            if first := gathered.get(key):
                both = zip(first.junctions, element.facing(first.nets).junctions, strict=True)
                fingers = first.fingers + element.fingers
                element = first._replace(fingers=fingers, junctions=tuple(map(sum, both)))
            gathered[key] = element
        return FlatCircuit(net_count, tuple(gathered.values()))
