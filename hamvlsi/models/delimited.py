"""This module reads CSV tables, as spreadsheets, MATLAB, NumPy and pandas save them."""

import csv
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.stored import Stored, mirror
from hamvlsi.models.text import as_complex, as_number, finite_numbers, read_table_text

Rows = dict[int, list[str]]  # cells, by line number
_MISSING = re.compile(r"#[A-Z/0]+[!?]|(?i:#?n/a\b|null$|none$)|NA$|[-?]+$|=")  # or a formula
_INDEX = re.compile(r"(?i:(# ?)?(node|dof|floor|storey|id|index|no\.?)([ _]?(id|no\.?))?|#)")
_COMMENT = re.compile(rf"\s*(?!{_MISSING.pattern}|{_INDEX.pattern}[,;\t]\D+$)[#%]")
_MISTYPED = re.compile(r"[^\w\[]*\d|.*\d[.,]\d|[\WlIOo]+\d+$")  # more like a number than a word
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def read_delimited(path: Path, square: bool) -> Stored:
    lines = lines_of(read_table_text(path))
    # Titles and footnotes have marks of their own, so the line with the most numbers decides.
    last = list(lines.values())[:-30:-1]
    widest = max(last, key=lambda x: sum(map(is_value, re.split(r'[\s,;"]+', x))), default="")
    return matrix_of(
        path, cells_of(path, lines, separator_of(widest)), square, separator_of(widest)
    )


def matrix_of(path: Path, cells: Rows, square: bool, separator: str | None = None) -> Stored:
    """Find the matrix among a table's cells.

    `square` says that a square matrix or a vector is expected, which helps to tell labels from
    values.
    """
    headings, rows = _aligned(path, *_body(path, cells))
    rows = _without_labels(path, headings, rows, square)
    filled = np.array([list(map(bool, row)) for row in rows.values()])
    triangle = square and len(filled) == len(filled.T) > 2
    if triangle and any((np.tri(len(filled)) == each).all() for each in (filled, filled.T)):
        rows = {number: [cell or "0" for cell in row] for number, row in rows.items()}
        return Stored(path, mirror(numbers_of(path, rows, separator)), mirrored=True)
    return Stored(path, numbers_of(path, rows, separator))


def lines_of(text: str) -> dict[int, str]:
    return {n: line for n, line in enumerate(text.split("\n"), 1) if not _COMMENT.match(line)}


def separator_of(line: str) -> str | None:
    return next((mark for mark in ";\t," if mark in line.strip()), None)


def cells_of(path: Path, lines: dict[int, str], separator: str | None) -> Rows:
    rows = {}
    for number, line in lines.items():
        try:
            cells = next(csv.reader([line], delimiter=separator)) if separator else line.split()
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
        rows[number] = [cell.strip().strip('"') for cell in cells]
    return rows


def _body(path: Path, cells: Rows) -> tuple[list[str], Rows]:
    """Split a table into its last row of headings and its rows of values, without footnotes."""
    rows = {number: row for number, row in cells.items() if any(row)}
    if not (data := [number for number, row in rows.items() if any(map(is_value, row))]):
        raise InputError(f"{path} holds no numbers.")
    first, last = data[0], data[-1]
    above = max((number for number in rows if number < first), default=0)
    below = min((number for number in rows if number > last), default=0)
    # A vector that lost a value would still look valid, so a doubtful line beside one is kept, to
    # be refused later.
    vector = first == last or sum(map(is_value, rows[first] + rows[last])) == 2
    kept = [n for n in (above, below) if vector and any(map(_MISTYPED.match, rows.get(n, [])))]
    blank = [n for n in cells if (above or first) < n < last and n not in rows]
    if vector and first < last and blank and (len(data) < 3 or any(n + 1 in rows for n in data)):
        raise InputError(f"{path}, line {blank[0]} is blank. Give its value, or delete the line.")
    return rows.get(above, []), {n: rows[n] for n in rows if first <= n <= last + 1 or n in kept}


def _aligned(path: Path, headings: list[str], rows: Rows) -> tuple[list[str], Rows]:
    """Pad the rows to one width and drop empty margins. Only a triangle's rows may differ."""
    steps = {len(second) - len(first) for first, second in pairwise(rows.values())}
    width = max(map(len, rows.values()))
    gaps = {number: [""] * (width - len(row)) for number, row in rows.items()}
    if steps - {0} and not (len(rows) > 2 and steps in ({1}, {-1})):
        number = next(number for number in rows if gaps[number])
        raise InputError(
            f"{path}, line {number} has {len(rows[number])} values, but another has {width}. Give "
            "every row in full, zeros included, and begin a title or a note with #."
        )
    rows = {n: gaps[n] + row if steps == {-1} else row + gaps[n] for n, row in rows.items()}
    headed = len(headings) == width and all(headings)
    used = [k for k in range(width) if headed or any(row[k] for row in rows.values())]
    inside = slice(used[0], used[-1] + 1)
    headings = headings[inside] if len(headings) == width else headings
    return headings, {number: row[inside] for number, row in rows.items()}


def _without_labels(path: Path, headings: list[str], rows: Rows, square: bool) -> Rows:
    """Drop the row and column labels.

    Numbers count as labels only under a heading such as `node`, or if no other reading makes sense.
    """
    (first, top), side = next(iter(rows.items())), [row[0] for row in rows.values()]
    corner, tall = len(top) > 1 and not is_value(top[0]), len(side) == len(top) + 1 > 2
    alike = top[1:] == side[1:] and len(top) > 2 and _ascend(["0", *top[1:]])
    counted = _count(top[1:]) and (_count(side[1:]) or (not top[0] and len(side) > 1))
    if (corner and (alike or counted)) or (square and tall and _count(top)):
        headings, side, indexed = rows.pop(first), side[1:], corner
    else:
        fits = square and (len(top) == len(side) + 1 > 2 or len(top) == 2 != len(side))
        indexed = any(headings) and (fits or not headings[0]) and _count(side)
        indexed |= square and len(headings) == len(top) > 1 and bool(_INDEX.fullmatch(headings[0]))
        if doubt := _doubt(list(rows.values()), headings, square, indexed):
            raise InputError(f"{path}, line {first} {doubt}")
    names = [heading for heading in headings if heading][-len(side) :]
    worded = not any(map(is_value, side)) and (names == side or not _MISTYPED.match(side[0]))
    if len(top) == 1 or not (indexed or worded):
        return rows
    unsorted = indexed and is_value(side[0]) and not _ascend(side)
    if names != side and (sorted(names) == sorted(side) or unsorted):
        raise InputError(f"{path}: the rows must be in the columns' order, or numbered upward.")
    return {number: cells[1:] for number, cells in rows.items()}


def _doubt(rows: list[list[str]], headings: list[str], square: bool, indexed: bool) -> str | None:
    if square and len(headings) == 1 and all(_DECIMAL_COMMA.fullmatch(",".join(r)) for r in rows):
        return "could be two values, or one with a decimal comma. Head each column, or use points."
    stems = {re.sub(r"\d+|^.$", "", name) for name in headings if name}  # one for q1, q2 or a, b
    unsure = len(stems) > 1 and len(rows) == len(rows[0]) == 2 and _ascend([r[0] for r in rows])
    of_values = headings[1 if indexed else 0 :] if len(headings) == len(rows[0]) else []
    if square and ((unsure and not indexed) or any(map(_INDEX.fullmatch, of_values))):
        return "could hold a node's number. Put `node` before the values, or delete the headings."
    decimals = len(rows) > 1 < len(rows[0]) and all("." in cell for r in rows[1:] for cell in r)
    if not (square or headings) and _count(rows[0]) and decimals:
        return "could be values, or the numbers of the columns. Delete it, or write 1 as 1.0."
    return None


def is_value(cell: str) -> bool:
    return as_complex(cell.replace(",", ".")) is not None or bool(_MISSING.match(cell))


def _ascend(cells: list[str]) -> bool:
    nodes = [-1.0, *map(as_number, cells)]
    return all(b is not None and b % 1 == 0 and b > (a or 0) for a, b in pairwise(nodes))


def _count(cells: list[str]) -> bool:
    return any(cells) and any(cells == [str(k + one) for k in range(len(cells))] for one in (0, 1))


def numbers_of(path: Path, rows: Rows, separator: str | None) -> np.ndarray:
    """Convert cells to numbers. A decimal comma is read, unless it could mark thousands."""
    if separator in (";", "\t"):
        marked = {m: [(n, x) for n in rows for x in rows[n] if m in x] for m in ".,"}
        for mark in ".," if separator == ";" else ",":
            found = marked[mark]
            if found and (all(marked.values()) or all(_THOUSANDS.fullmatch(x) for _, x in found)):
                raise InputError(
                    f"{path}, line {found[0][0]}: in '{found[0][1]}', '{mark}' could mark decimals "
                    "or thousands. Save with commas between values, and no digit grouping."
                )
        rows = {number: [cell.replace(",", ".") for cell in row] for number, row in rows.items()}
    return np.array([finite_numbers(path, number, row) for number, row in rows.items()])
