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
    """Cells that feed one neuron become one, and share their guard rings.

    Those are all its cells of resistors alone, and so many at a time of any packed kind.
    """
    others: list[Part] = []
    feeding: dict[tuple[str, frozenset[str]], list[Part]] = defaultdict(list)
    for part in top.parts:
        if not isinstance(cell := part.of, Cell) or not (kind := _merged_kind(cell, hints)):
            others.append(part)
            continue
        wired = zip(cell.ports, part.nets, strict=True)
        own_nets = frozenset(net for port, net in wired if port.startswith(hints.own_ports))
        parts = feeding[kind, own_nets]
        parts.insert(0 if cell.kind in hints.covered_cells else len(parts), part)
    for (kind, _), parts in feeding.items():
        count = hints.packed_cells.get(kind, len(parts))
        for pack in (parts[start : start + count] for start in range(0, len(parts), count)):
            cell = Cell(f"{kind}s", tuple(_nets(pack)), tuple(pack))
            others.append(cell.wired(f"{pack[0].name}_bank"))
    return replace(top, parts=tuple(others))


def _merged_kind(cell: Cell, hints: LayoutHints) -> str | None:
    if all(isinstance(each.of, Resistor) for each in cell.parts):
        return "resistor"
    return cell.kind if cell.kind in hints.packed_cells else None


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
