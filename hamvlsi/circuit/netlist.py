"""Cells as SPICE subcircuits, built with PySpice."""

from collections import Counter

from PySpice.Spice.Netlist import SubCircuit

from hamvlsi.circuit.schematic import Cell


def subcircuits(top: Cell, name: str) -> str:
    """`top` as the subcircuit `name`, after each distinct cell in it, as NAME_KIND_NUMBER."""
    names: dict[Cell, str] = {}
    seen: Counter[str] = Counter()
    texts: list[str] = []

    def define(cell: Cell, cell_name: str) -> str:
        subcircuit = SubCircuit(cell_name, *cell.ports)
        for part in cell.parts:
            if isinstance(part.of, Cell):
                subcircuit.X(part.name, names.get(part.of) or define_inner(part.of), *part.nets)
            else:
                subcircuit.X(part.name, part.of.model, *part.nets, **part.of.parameters)
        texts.append(str(subcircuit))
        return cell_name

    def define_inner(cell: Cell) -> str:
        names[cell] = define(cell, f"{name}_{cell.kind}_{seen[cell.kind]}")
        seen[cell.kind] += 1
        return names[cell]

    define(top, name)
    return "\n".join(texts)
