"""A schematic is data: cells that are made of devices and of other cells."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hamvlsi.pdk.devices import Device

LINK = "_link"  # in the name of each unit device of a series stack, before its number


@dataclass(frozen=True)
class Part:
    """A part is a named instance of a device or of a cell."""

    name: str
    of: "Device | Cell"
    nets: tuple[str, ...]  # in the order of its terminals or ports

    def __post_init__(self) -> None:
        ends = self.of.ports if isinstance(self.of, Cell) else getattr(self.of, "TERMINALS", None)
        if ends is not None and len(ends) != len(self.nets):
            raise ValueError(
                f"{self.name} has the nets {self.nets}, but needs one for each of {ends}"
            )

    def times(self, copies: int) -> "Part":
        """Copies in parallel, device by device, act as one part with less mismatch."""
        if isinstance(self.of, Cell):
            return replace(self, of=self.of.times(copies))
        return replace(self, of=replace(self.of, count=copies * self.of.count))


@dataclass(frozen=True)
class Cell:
    """A cell is a subcircuit. Its netlist and its layout are both made from this."""

    kind: str  # "neuron", "synapse": cells of one kind differ in their sizes
    ports: tuple[str, ...]
    parts: tuple[Part, ...]

    def wired(self, name: str, **nets: str) -> Part:
        """An instance. A port that is not given joins the net of its own name."""
        if unknown := nets.keys() - set(self.ports):
            raise ValueError(
                f"{name} is a {self.kind}, which has no port {min(unknown)}. It has: "
                + ", ".join(self.ports)
            )
        return Part(name, self, tuple(nets.get(port, port) for port in self.ports))

    def renamed(self, names: dict[str, str]) -> "Cell":
        def rename(nets: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(names.get(net, net) for net in nets)

        parts = (Part(each.name, each.of, rename(each.nets)) for each in self.parts)
        return Cell(self.kind, rename(self.ports), tuple(parts))

    def times(self, copies: int) -> "Cell":
        return replace(self, parts=tuple(each.times(copies) for each in self.parts))

    def inner_names(self, prefix: str) -> dict["Cell", str]:
        """PREFIX_KIND_NUMBER for each distinct cell inside, each after those that it holds."""
        names: dict[Cell, str] = {}
        seen: Counter[str] = Counter()

        def visit(cell: Cell) -> None:
            for inner in (each.of for each in cell.parts):
                if isinstance(inner, Cell) and inner not in names:
                    visit(inner)
                    names[inner] = f"{prefix}_{inner.kind}_{seen[inner.kind]}"
                    seen[inner.kind] += 1

        visit(self)
        return names

    def devices(self) -> Iterator[Device]:
        for part in self.parts:
            yield from part.of.devices() if isinstance(part.of, Cell) else [part.of]


def part(name: str, device: Device, nets: str) -> Part:
    return Part(name, device, tuple(nets.split()))


def in_series(whole: Part, depth: int) -> list[Part]:
    """A series stack under one gate acts as one transistor that is longer than any model."""
    drain, gate, source, body = whole.nets
    nets = [drain, *(f"{whole.name}_joint{k}" for k in range(1, depth)), source]
    return [
        Part(f"{whole.name}{LINK}{k}", whole.of, (nets[k], gate, nets[k + 1], body))
        for k in range(depth)
    ]


def stacked_side(stem: str, side: str, device: Device, nets: str, depth: int) -> list[Part]:
    """One side of a matched pair of stacks, whose unit devices are named as the other side's."""
    if depth == 1:
        return [part(f"{stem}_{side}", device, nets)]
    drain, gate, source, body = nets.split()
    nodes = [drain, *(f"{stem}_joint{k}_{side}" for k in range(1, depth)), source]
    return [
        Part(f"{stem}{k}_{side}", device, (nodes[k], gate, nodes[k + 1], body))
        for k in range(depth)
    ]


def differential(**stems: str) -> dict[str, str]:
    """Both wires of each differential port: out="q0" joins out_p to q0_p and out_m to q0_m."""
    return {f"{port}_{side}": f"{stem}_{side}" for port, stem in stems.items() for side in "pm"}
