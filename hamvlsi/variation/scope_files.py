"""This module reads a table of channels against time, laid out as any oscilloscope saves it."""

import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.delimited import Rows, cells_of, is_value, lines_of, numbers_of, separator_of
from hamvlsi.models.system import Floats
from hamvlsi.models.text import read_table_text

MAX_CELLS = 10_000_000  # an oscilloscope saves a million samples of each channel
MAX_HEADER_LINES = 1_000
PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "\N{GREEK SMALL LETTER MU}": 1e-6, "n": 1e-9}
UNIT = re.compile(rf"[(\[]?([{''.join(PREFIXES)}]?)(?:s|v|seconds?|volts?|value|sequence)[)\]]?")
HEADING = re.compile(r"(.*?) *([(\[]\w+[)\]])?")
CHANNEL = re.compile(r"(?:channel|ch|c)[ _]?(\d+|[a-h])v?")
# Keysight heads its time `x-axis`, Rigol `X`, and Siglent `Source`, with `Second` under it.
TIME_HEADINGS = ("time", "t", "seconds", "second", "x-axis", "x", "source")
TEKTRONIX_COLUMNS = 6  # for each channel: a setting, its value and unit, time, volts, and a gap
MAX_DIGITS = 12


class Column(NamedTuple):
    """A column is one quantity of a table."""

    heading: str  # as the file has it
    place: int  # in each row
    unit: float  # in seconds or volts


@dataclass(frozen=True, eq=False)
class ScopeTable:
    """A scope table holds a file's rows as text, so that a channel that is not used is not read."""

    path: Path
    rows: Rows
    separator: str | None
    time: Column
    channels: list[Column]
    first_seconds: float = 0.0

    def values(self, columns: list[Column]) -> Floats:
        """By column and row, as they are written."""
        cells = {n: [row[each.place] for each in columns] for n, row in self.rows.items()}
        table = numbers_of(self.path, cells, self.separator)
        if np.iscomplexobj(table):
            raise InputError(f"{self.path} holds complex numbers, and a capture is real.")
        return table.T


def name_of(heading: str) -> str:
    """A heading without its unit. `CH1`, `CH1V`, `Channel 1 (V)` and `1` are all `1`."""
    name = _split(heading)[0]
    return channel[1] if (channel := CHANNEL.fullmatch(name)) else name


def read_scope_table(path: Path) -> ScopeTable:
    lines = lines_of(read_table_text(path, MAX_CELLS))
    lines = {n: line for n, line in lines.items() if line.strip(' \t,;"')}
    top = {
        n: cells_of(path, {n: line}, separator_of(line))[n]
        for n, line in islice(lines.items(), MAX_HEADER_LINES)
    }
    for k, (number, headings) in enumerate(top.items()):
        separator, below = separator_of(lines[number]), list(islice(top.items(), k + 1, k + 3))
        beside_settings = len(headings) > 4 and all(map(is_value, headings[3:5]))
        if beside_settings and headings[0] == "Record Length":
            body = {n: line for n, line in lines.items() if n >= number}
            return _beside_settings(path, cells_of(path, body, separator), separator)
        units = below.pop(0)[1] if below and UNIT.fullmatch(_first(below[0][1]).casefold()) else []
        timed = any(name_of(each) in TIME_HEADINGS for each in headings)
        timed |= _first(units).endswith("s)")  # PicoScope's headings are in the user's language
        if timed and below and is_value(_first(below[0][1])):
            body = {n: line for n, line in lines.items() if n >= below[0][0]}
            return _under(path, headings, units, cells_of(path, body, separator), separator)
    raise InputError(f"{path} needs a row of headings with `time` in it, and numbers under it.")


def evenly_spaced(stamps: Floats) -> Floats:
    """The even steps that these stamps were rounded from, or else the stamps themselves."""
    steps = np.diff(stamps)
    if len(steps) < 2 or np.ptp(steps) <= 1e-6 * steps.max():
        return stamps
    counts, resolutions = np.arange(len(stamps)), _resolutions(stamps)
    even = np.polynomial.Polynomial.fit(counts, stamps, 1, w=1 / resolutions)(counts)
    return even if (np.abs(even - stamps) <= resolutions).all() else stamps


def _resolutions(stamps: Floats) -> Floats:
    """The worth of each stamp's last digit, whether the decimals or the digits were fixed."""
    sizes = np.abs(stamps)
    decades = 10 ** np.floor(np.log10(sizes.clip(sizes[sizes > 0].min())))

    def coarsest(unit: Floats) -> Floats:
        for digits in range(MAX_DIGITS):
            multiples = stamps / (worth := unit / 10**digits)
            if np.abs(multiples - multiples.round()).max() < 1e-3:
                break
        return worth

    return np.maximum(coarsest(decades), coarsest(decades.max()))


def _under(
    path: Path, headings: list[str], units: list[str], rows: Rows, separator: str | None
) -> ScopeTable:
    """Most instruments write a row of headings, and some a row of units under it."""
    notes = dict(zip(map(name_of, headings), units, strict=False))
    counted = "sequence" in map(str.casefold, units)  # Rigol's time is the sample's number
    columns = []
    for index, (heading, unit) in enumerate(zip_longest(headings, units, fillvalue="")):
        if heading and not (counted and is_value(unit)):
            found = UNIT.fullmatch(unit.casefold() or _split(heading)[1] or "v")
            columns.append(Column(heading, index, PREFIXES[found[1]] if found else np.nan))
    width = columns[-1].place + 1
    for number, cells in rows.items():
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"{path}, line {number} has not one value for each heading.")
    time = min(columns, key=lambda x: (*TIME_HEADINGS, name := name_of(x.heading)).index(name))
    channels, first_seconds = [each for each in columns if each != time], 0.0
    if counted:
        steps = {0: [notes.get(name, "") for name in ("start", "increment")]}
        if not all(map(is_value, steps[0])):
            raise InputError(f"{path} numbers its samples, and gives no Start and Increment.")
        first_seconds, step_seconds = numbers_of(path, steps, separator)[0].real
        time = time._replace(unit=step_seconds)
    return ScopeTable(path, rows, separator, time, channels, first_seconds)


def _beside_settings(path: Path, rows: Rows, separator: str | None) -> ScopeTable:
    """Tektronix's TBS and TDS list each channel's settings to the left of its samples."""
    named = next((row for row in rows.values() if row[0] == "Source"), [])
    firsts = [k for k in range(0, len(named), TEKTRONIX_COLUMNS) if named[k] == "Source"]
    if not firsts:
        raise InputError(f"{path} does not name its channel: it has no line `Source`.")
    for number, cells in rows.items():
        if len(cells) <= firsts[-1] + 4:
            raise InputError(f"{path}, line {number} has not a time and volts for each channel.")
    channels = [Column(named[first + 1], first + 4, 1.0) for first in firsts]
    return ScopeTable(path, rows, separator, Column("time", 3, 1.0), channels)


def _split(heading: str) -> tuple[str, str]:
    """The name and the unit. A state's index, as in `q[0]`, is part of its name."""
    text = " ".join(heading.casefold().split())
    found = HEADING.fullmatch(text)
    assert found is not None
    return (found[1], found[2]) if found[2] and not found[2][1:-1].isdigit() else (text, "")


def _first(cells: list[str]) -> str:
    return next(filter(None, cells), "")
