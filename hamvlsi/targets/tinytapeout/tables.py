"""The tables of a bench sheet, in Markdown."""

from collections.abc import Iterable, Mapping, Sequence

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.periphery import address_bits


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = (
        [f"{each:.6g}" if isinstance(each, float) else str(each) for each in row] for row in rows
    )
    return "".join(
        f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *cells)
    )


def by_state(design: Design, columns: Mapping[str, Iterable[object]]) -> str:
    """A row for each state, which begins with its name and its address."""
    system = design.system
    addresses = (f"{k:0{address_bits(system.size)}b}" for k in range(system.size))
    rows = zip(system.labels, addresses, *columns.values(), strict=True)
    return table(["state", "address", *columns], rows)
