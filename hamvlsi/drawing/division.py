"""Dividing a cell, so that most of it can leave a slot that is too high."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell, Part


def divided(top: Cell, names: Collection[str], hints: LayoutHints) -> Cell:
    """The same circuit, with each of the named parts as two cells."""
    parts = (_pieces(each, hints) if each.name in names else [each] for each in top.parts)
    return replace(top, parts=tuple(piece for pieces in parts for piece in pieces))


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
