"""Figures as a GDS file. The same figures give the same bytes."""

from collections import Counter
from datetime import datetime
from pathlib import Path

import gdstk

from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.figure import Figure
from hamvlsi.storage import replacing

LIBRARY = "hamvlsi"
TIMESTAMP = datetime(2000, 1, 1)


def write_gds(path: Path, top_name: str, chip: DrawnChip) -> None:
    """Cells take the names of their subcircuits; the rest are TOP_KIND_figure_NUMBER."""
    subcircuits = chip.top.inner_names(top_name)
    names = {figure: subcircuits.get(cell) for figure, cell in chip.cells.items()}
    names[chip.figure] = top_name
    library = gdstk.Library(LIBRARY, unit=1e-6, precision=1e-9)
    cells: dict[Figure, gdstk.Cell] = {}
    seen: Counter[str] = Counter()
    taken: set[str] = set()

    def convert(figure: Figure) -> gdstk.Cell:
        name = names.get(figure)
        if name is None or name in taken:
            seen[figure.kind] += 1
            name = f"{top_name}_{figure.kind}_figure_{seen[figure.kind]}"
        taken.add(name)
        cell = cells[figure] = library.new_cell(name)
        for layer, boxes in sorted(figure.boxes.items()):
            cell.add(
                *(
                    gdstk.rectangle((left / 1e3, bottom / 1e3), (right / 1e3, up / 1e3), *layer)
                    for left, bottom, right, up in boxes
                )
            )
        for (number, purpose), text, x, y in figure.labels:
            at = x / 1e3, y / 1e3
            cell.add(gdstk.Label(text, at, magnification=0.2, layer=number, texttype=purpose))
        for inner, x, y, flipped, _ in figure.instances:
            drawn = cells[inner] if inner in cells else convert(inner)
            cell.add(gdstk.Reference(drawn, (x / 1e3, y / 1e3), x_reflection=flipped))
        return cell

    convert(chip.figure)
    with replacing(path) as scratch:
        library.write_gds(scratch, timestamp=TIMESTAMP)
