"""This module reads Excel workbooks. A sheet follows the same rules as a CSV file."""

import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

from hamvlsi.models.arrays import unpacked_size
from hamvlsi.models.delimited import Rows, matrix_of
from hamvlsi.models.stored import Stored, choose, reading
from hamvlsi.models.text import (
    MAX_TABLE_BYTES,
    as_complex,
    require_table_size,
    require_unpacked_size,
)


def read_workbook(path: Path, name: str | None, square: bool) -> Stored:
    from openpyxl import load_workbook

    with reading(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        require_unpacked_size(path, unpacked_size(path), MAX_TABLE_BYTES)
        with (
            closing(load_workbook(path, read_only=True, data_only=True)) as results,
            closing(load_workbook(path, read_only=True)) as typed,
        ):
            used = [sheet.title for sheet in typed.worksheets if _has_numbers(sheet)]
            name = choose(path, used, name, "sheet")
            rows = _rows(path, results[name], typed[name])
    return matrix_of(path, rows, square)


def _has_numbers(sheet: Any) -> bool:
    sheet.reset_dimensions()  # some programs declare them wrongly
    texts = (str(cell) for row in sheet.values for cell in row)
    return any(text.startswith("=") or as_complex(text) is not None for text in texts)


def _rows(path: Path, results: Any, typed: Any) -> Rows:
    """A sheet's cells as text. A formula with no saved result stays, to be refused by name."""
    results.reset_dimensions()
    rows, width = {}, 0
    for number, both in enumerate(zip(results.values, typed.values, strict=True), 1):
        cells = (cell if result is None else result for result, cell in zip(*both, strict=True))
        rows[number] = ["" if cell is None else str(cell).strip() for cell in cells]
        width = max(width, len(rows[number]))
        require_table_size(path, number, number * width)
    return {number: row + [""] * (width - len(row)) for number, row in rows.items()}
