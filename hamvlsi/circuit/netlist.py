"""Cells as SPICE subcircuits, built with PySpice."""

from PySpice.Spice.Netlist import SubCircuit

from hamvlsi.circuit.schematic import Cell


def subcircuits(top: Cell, name: str) -> str:
    """`top` as the subcircuit `name`, after each distinct cell in it."""
    names = top.inner_names(name) | {top: name}
    texts = []
    for cell, cell_name in names.items():
        subcircuit = SubCircuit(cell_name, *cell.ports)
        for part in cell.parts:
            if isinstance(part.of, Cell):
                subcircuit.X(part.name, names[part.of], *part.nets)
            else:
                subcircuit.X(part.name, part.of.model, *part.nets, **part.of.parameters)
        texts.append(str(subcircuit))
    return "\n".join(texts)
