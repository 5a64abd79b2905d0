"""Matrices in CSV files, as spreadsheets, MATLAB, NumPy and pandas save them."""

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats
from hamvlsi.models.text import as_number, read_text

Rows = dict[int, list[str]]  # cells, by line number
_MISSING = r"#[A-Z/0]+[!?]|(?i:#?n/a\b|null$|none$)|NA$|[-?]+$"  # in place of a value
_COMMENT = re.compile(rf"\s*(?!{_MISSING})[#%]")
_VALUE = re.compile(rf"[-+\N{{MINUS SIGN}}(]?([.,]?\d|(?i:nan|inf|infinity)$)|=|{_MISSING}")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPLIT_DECIMAL = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def read_delimited(path: Path, square: bool) -> Floats:
    """`square`: a square matrix or a vector is expected, which tells labels from values."""
    lines = _lines(path)
    separator = _separator(next((x for x in reversed(lines.values()) if re.search(r"\d", x)), ""))
    cells = _cells(path, lines, separator)
    rows = _without_labels(path, dict(cells), square)
    if all(len(row) == 1 for row in rows.values()):
        _require_no_gap(path, rows, cells, lines)
    return _table(path, rows, separator)


def read_columns(path: Path, is_key: Callable[[str], bool]) -> list[tuple[str, Floats]]:
    """Each column with its heading, from the first row of headings with one that `is_key`.

    An instrument's preamble above that row is passed over, and so are empty margins.
    """
    lines = _lines(path)
    words = ((n, re.findall(r'[^;\t,"]+', line.strip())) for n, line in lines.items())
    if not (top := next((n for n, each in words if any(map(is_key, each)) and _is_text(each)), 0)):
        return []
    separator = _separator(lines[top])
    rows = _cells(path, {n: line for n, line in lines.items() if n >= top}, separator)
    if not (body := {number: cells for number, cells in rows.items() if number > top}):
        return []
    for number, cells in body.items():
        if len(cells) < len(rows[top]) - (not rows[top][-1]) or any(cells[len(rows[top]) :]):
            raise InputError(f"{path}, line {number} has not one value for each heading.")
    used = [column for column, heading in enumerate(rows[top]) if heading]
    table = _table(path, {n: [cells[k] for k in used] for n, cells in body.items()}, separator)
    return [(rows[top][column], values) for column, values in zip(used, table.T, strict=True)]


def _lines(path: Path) -> dict[int, str]:
    """Those that are not comments, by number."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return {number: line for number, line in numbered if not _COMMENT.match(line)}


def _separator(line: str) -> str | None:
    return next((mark for mark in ";\t," if mark in line.strip()), None)


def _table(path: Path, rows: Rows, separator: str | None) -> Floats:
    if separator in (";", "\t"):
        rows = _with_decimal_points(path, rows, ".," if separator == ";" else ",")
    return np.array([_numbers(path, number, cells) for number, cells in rows.items()])


def _cells(path: Path, lines: dict[int, str], separator: str | None) -> Rows:
    rows = {}
    for number, line in lines.items():
        try:
            cells = next(csv.reader([line], delimiter=separator)) if separator else line.split()
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
        if any(cleaned := [cell.strip().strip('"') for cell in cells]):
            rows[number] = cleaned
    return rows


def _without_labels(path: Path, rows: Rows, square: bool) -> Rows:
    """Take off titles, column headings, row labels and empty margins."""
    headings: list[str] = []
    while rows and _is_text(rows[first := next(iter(rows))]):
        headings = rows.pop(first)
    if not rows:
        raise InputError(f"{path} holds no numbers.")
    width = len(next(reversed(rows.values())))
    for number, cells in rows.items():
        if len(cells) != width:
            raise InputError(
                f"{path}, line {number} has {len(cells)} values, but the last line has {width}. "
                "Give every row in full, zeros included."
            )
    used = [column for column in range(width) if any(cells[column] for cells in rows.values())]
    rows = {number: [cells[column] for column in used] for number, cells in rows.items()}

    # Labels that are numbers count as labels only where the table makes no sense with them.
    top, side = rows[first], [cells[0] for cells in rows.values()]
    corner = len(top) > 1 and not _VALUE.match(top[0])
    if (corner and _counts(top[1:]) and (_counts(side[1:]) or (not top[0] and side[1:]))) or (
        square and len(side) == len(top) + 1 > 2 and _counts(top)
    ):
        headings, side = rows.pop(first), side[1:]
        indexed = corner
    else:
        fits = square and (len(top) == len(side) + 1 > 2 or len(top) == 2 != len(side))
        indexed = bool(headings) and (fits or not headings[0]) and _counts(side)
        _require_no_doubt(path, rows, headings, square)
    if len(top) == 1 or not (indexed or not any(map(_VALUE.match, side))):
        return rows
    names = [heading for heading in headings if heading][-len(side) :]
    if sorted(names) == sorted(side) and names != side:
        raise InputError(f"{path}: the rows are not in the order of the columns. Sort them alike.")
    return {number: cells[1:] for number, cells in rows.items()}


def _require_no_doubt(path: Path, rows: Rows, headings: list[str], square: bool) -> None:
    (number, top), *others = rows.items()
    split = all(_SPLIT_DECIMAL.fullmatch(",".join(cells)) for cells in rows.values())
    if square and len(headings) == 1 and split and len(rows) != 2:
        raise InputError(
            f"{path}, line {number}: '{','.join(top)}' could be two values, or one with a decimal "
            "comma. Head each column, or save with decimal points."
        )
    decimals = others and all("." in cell for _, cells in others for cell in cells)
    if not (square or headings) and len(top) > 1 and _counts(top) and decimals:
        raise InputError(
            f"{path}, line {number} could be values, or the numbers of the columns. Delete the "
            f"line, or write its values like {top[-1]}.0."
        )


def _require_no_gap(path: Path, rows: Rows, filled: Rows, lines: dict[int, str]) -> None:
    """In a single column, a value that was left out looks like a blank line."""
    first = max((number for number in filled if number < min(rows)), default=min(rows))
    blank = [number for number in lines if first < number < max(rows) and number not in filled]
    double_spaced = not any(number + 1 in rows for number in rows) and len(rows) > 2
    if blank and not double_spaced:
        raise InputError(
            f"{path}, line {blank[0]} is blank, in a single column where that could be a missing "
            "value. Fill it in, or delete the line."
        )


def _is_text(cells: list[str]) -> bool:
    """A row of headings, or a title such as 'Table 2'."""
    return not any(map(_VALUE.match, cells))


def _counts(cells: list[str]) -> bool:
    return bool(cells) and any(
        cells == [str(first + step) for step in range(len(cells))] for first in (0, 1)
    )


def _with_decimal_points(path: Path, rows: Rows, doubtful_marks: str) -> Rows:
    """Accept decimal commas, unless a mark could as well be separating thousands."""
    marked = {
        mark: [(number, cell) for number, cells in rows.items() for cell in cells if mark in cell]
        for mark in ".,"
    }
    for mark in doubtful_marks:
        found = marked[mark]
        if found and (all(marked.values()) or all(_THOUSANDS.fullmatch(c) for _, c in found)):
            raise InputError(
                f"{path}, line {found[0][0]}: in '{found[0][1]}', '{mark}' could mark decimals or "
                "thousands. Save with commas between values, decimal points and no digit grouping."
            )
    return {number: [cell.replace(",", ".") for cell in cells] for number, cells in rows.items()}


def _numbers(path: Path, line_number: int, cells: list[str]) -> list[float]:
    values = []
    for cell in cells:
        if (value := as_number(cell)) is None or not math.isfinite(value):
            fault = f"'{cell[:40]}' is not a plain number" if cell else "a cell is empty"
            raise InputError(
                f"{path}, line {line_number}: {fault}. Write each value like 0, -2.5 or 1.5e3."
            )
        values.append(value)
    return values
