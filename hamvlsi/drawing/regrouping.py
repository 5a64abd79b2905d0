"""Where area is short, the same devices are drawn as other cells than the netlist's."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.pdk.devices import Resistor


def divided(top: Cell, names: Collection[str], hints: LayoutHints) -> Cell:
    """Each of the named parts becomes two cells, so that most of it can leave its slot."""
    parts = (_pieces(each, hints) if each.name in names else [each] for each in top.parts)
    return replace(top, parts=tuple(piece for pieces in parts for piece in pieces))


def merged(top: Cell, hints: LayoutHints) -> Cell:
    """The cells of resistors alone that feed one neuron become one, with one guard ring."""
    others: list[Part] = []
    feeding: dict[frozenset[str], list[Part]] = defaultdict(list)
    for part in top.parts:
        cell = part.of
        if not isinstance(cell, Cell) or not all(isinstance(x.of, Resistor) for x in cell.parts):
            others.append(part)
            continue
        wired = zip(cell.ports, part.nets, strict=True)
        parts = feeding[frozenset(net for port, net in wired if port.startswith(hints.own_ports))]
        parts.insert(0 if cell.kind in hints.covered_cells else len(parts), part)
    for parts in feeding.values():
        bank = Cell("resistors", tuple(_nets(parts)), tuple(parts))
        others.append(bank.wired(f"{parts[0].name}_bank"))
    return replace(top, parts=tuple(others))


def _pieces(whole: Part, hints: LayoutHints) -> Iterator[Part]:
    """A net between the pieces keeps the name that it has in the flattened netlist."""
    cell = whole.of
    assert isinstance(cell, Cell)
    staying = [x for x in cell.parts if fnmatchcase(x.name, hints.divisible_cells[cell.kind])]
    leaving = [x for x in cell.parts if x not in staying]
    outer = dict(zip(cell.ports, whole.nets, strict=True))
    for role, own, others in ("stub", staying, leaving), ("rest", leaving, staying):
        outside = {*cell.ports, *_nets(others)}
        ports = tuple(net for net in _nets(own) if net in outside)
        nets = tuple(outer.get(port, f"x{whole.name}.{port}") for port in ports)
        yield Part(f"{whole.name}_{role}", Cell(f"{cell.kind}_{role}", ports, tuple(own)), nets)


def _nets(parts: Sequence[Part]) -> list[str]:
    return list(dict.fromkeys(net for each in parts for net in each.nets))
