"""This module reads edge lists: one edge a line, with its two nodes and perhaps a weight."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from hamvlsi.errors import InputError
from hamvlsi.models.delimited import Rows
from hamvlsi.models.text import as_number, read_text

# An edge is two nodes and whether they are joined. A weight of zero means that they are not.
Edge = tuple[str, str, bool]

_OPENING_CHARACTERS = 100_000
_MAX_COLUMNS = 200  # a file with more columns is a matrix, not an edge list
_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2"))
_ATTRIBUTES = re.compile(r"""\s\{(?:.*['"]weight['"]: ([^,}]+))?.*\}$""")  # as networkx writes
_WHOLE = re.compile(r"\d+(\.\d*)?[eE][-+]\d+|\d+(\.0*)?")
_MISSING = r"NaN|nan|inf|#?N/A|n/a|#[A-Z/0]+[!?]"
_COMMENT = re.compile(rf"\s*(?!{_MISSING})[#%]")
_DAMAGED = re.compile(rf"^({_MISSING})$|\N{{REPLACEMENT CHARACTER}}")
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def is_wide(path: Path) -> bool:
    """Whether an early line has so many numbers that the file must be a matrix."""
    lines = read_text(path, characters=_OPENING_CHARACTERS).split("\n")
    cells = (re.split(r"[\s,;]+", line) for line in lines if not _COMMENT.match(line))
    return any(sum(as_number(cell) is not None for cell in each) > _MAX_COLUMNS for each in cells)


def read_rows(path: Path) -> Rows:
    lines = {
        number: _ATTRIBUTES.sub(r" \1", re.split(r"\s#\s", line)[0].rstrip())
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip(" \t,;") and not _COMMENT.match(line)
    }
    if not lines:
        raise InputError(f"{path} holds no edges. Give two nodes on each line.")
    # The separator is the mark that most lines have, since names may contain the others.
    counts = {mark: sum(mark in line for line in lines.values()) for mark in "\t;,|"}
    separator = next((mark for mark in counts if 2 * counts[mark] > len(lines)), None)
    rows = {}
    for number, line in lines.items():
        try:
            cells = (
                next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if separator
                else ["".join(word) for word in _WORD.findall(line)]
            )
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
        rows[number] = [cell.strip() for cell in cells]
    return rows


def holds_matrix(path: Path, rows: Rows) -> bool:
    """Tell a matrix from an edge list, where the file's suffix could mean either."""
    if _heading(rows):
        return False
    table = [[_node(cell) for cell in cells if cell] for cells in rows.values()]
    width = max(map(len, table[-2:]))
    if width > 3:
        return True
    table = [cells for cells in table if any(as_number(cell) is not None for cell in cells)]
    square = len(table) == width and all(len(cells) == width for cells in table)
    if not square or any(as_number(cell) is None for cells in table for cell in cells):
        return False
    if not all(cell.isdecimal() for cells in table for cell in cells[:2]):
        return True
    if table == [list(column) for column in zip(*table, strict=True)]:
        raise InputError(
            f"{path} could be a {width} x {width} matrix or a list of {width} edges. End its name "
            "with .edges if it lists edges; otherwise give it as S in a network file."
        )
    return False


def edges_of(path: Path, rows: Rows) -> tuple[list[Edge], list[str]]:
    """The edges, and notes on what else the file held."""
    line, columns = _heading(rows) or (_last_title(rows), (0, 1, 2))
    edges = []
    for number, cells in rows.items():
        if number <= line:
            continue
        first, second, weight = (cells[at] if at < len(cells) else "" for at in columns)
        value = as_number(weight.replace(",", ".") or "1")
        if not (first and second) or value is None or value != value:
            raise InputError(
                f"{path}, line {number}: expected two nodes and perhaps a weight, got "
                f"'{' '.join(cells)[:80]}'. Quote a name that has a space, begin a comment with #, "
                "and head the columns with 'source' and 'target' if there are others."
            )
        for name in (first, second):
            if _DAMAGED.search(name):
                raise InputError(
                    f"{path}, line {number}: '{name[:40]}' is a missing value or is not UTF-8. "
                    "Name the node, and save the file as UTF-8."
                )
        edges.append((_node(first), _node(second), value != 0))
    if not edges:
        raise InputError(f"{path} holds no edges below its heading.")
    notes = [f"Line {line} of {path.name} was taken as its heading."] if line else []
    uses = Counter(node for edge in edges for node in edge[:2])
    if not line and all(uses[node] == 1 and as_number(node) is None for node in edges[0][:2]):
        notes.append(
            f"'{edges[0][0]}' and '{edges[0][1]}' were taken as nodes. If they are headings, "
            "call them 'source' and 'target'."
        )
    return edges, notes + _doubts(uses)


def _node(cell: str) -> str:
    """Give each node's name one spelling: NumPy saves node 3 as 3.0e+00."""
    if cell.isascii() and cell.isdecimal():
        return cell
    if _WHOLE.fullmatch(cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return unicodedata.normalize("NFC", cell)


def _doubts(nodes: Collection[str]) -> list[str]:
    """Notes on names that are kept as they are, but may be typing errors."""
    words = [node for node in nodes if as_number(node) is None]
    if 0 < 2 * len(words) < len(nodes):
        return [f"'{words[0]}' was taken as a node, though most nodes are numbers."]
    seen: dict[str, str] = {}
    for word in words:
        alike = seen.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if alike != word:
            return [f"'{alike}' and '{word}' were taken as different nodes."]
    return []


def _heading(rows: Rows) -> tuple[int, tuple[int, ...]] | None:
    """The line that names the columns, and which of them hold the two nodes and the weight."""
    for number, cells in list(rows.items())[:10]:
        names = [re.sub(r"[\s_]", "", cell.lower()) for cell in cells]
        for ends in _ENDS:
            if set(ends) <= set(names) and all(as_number(name) is None for name in names):
                return number, tuple([*names, "weight"].index(name) for name in (*ends, "weight"))
    return None


def _last_title(rows: Rows) -> int:
    """The last of a few lines of words above nodes that are all numbers, or 0."""
    worded = [n for n, cells in rows.items() if any(as_number(c) is None for c in cells[:2])]
    top = list(rows)[: min(len(rows) // 2, 5)]
    if not worded or worded != top[: len(worded)]:
        return 0
    return worded[-1] if all(as_number(cell) is None for cell in rows[worded[-1]][:2]) else 0
