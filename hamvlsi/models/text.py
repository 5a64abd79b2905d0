"""This module reads text files within size limits, and parses the numbers in them."""

import cmath
import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path

from hamvlsi.errors import InputError
from hamvlsi.models.system import MAX_PAIRS

MAX_FILE_BYTES = 500_000_000
# A table is parsed cell by cell, which is slow. Its limits just allow the largest dense matrix
# whose modes can be found.
MAX_TABLE_BYTES = 150_000_000
MAX_CELLS = 2_500_000
MAX_LINES = MAX_PAIRS + 1_000  # with room for headings
_GZIP_MAGIC = b"\x1f\x8b"
# Fortran writes 1.5D+03.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[+-]?\d)")
_DASH = re.compile("[\N{MINUS SIGN}\N{HYPHEN}-\N{EN DASH}]")
_GAP_OR_WORD = bytes(ord(" " if chr(byte) in ";\t\r\n " else "x") for byte in range(256))


def require_file(path: Path, max_bytes: int = MAX_FILE_BYTES) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")


def require_unpacked_size(path: Path, size: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    if size > max_bytes:
        raise InputError(f"{path} unpacks to more than the limit of {max_bytes // 10**6} MB.")


def plain_suffix(path: Path) -> str:
    """The extension in lower case, without .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES, characters: int = -1) -> str:
    """The whole text, or its first `characters`. A gzip file is unpacked."""
    require_file(path, max_bytes)
    with path.open("rb") as raw:
        packed = raw.read(2) == _GZIP_MAGIC
    try:
        if packed and characters < 0:
            with gzip.open(path) as stream:  # seeking keeps nothing in memory
                require_unpacked_size(path, stream.seek(max_bytes + 1), max_bytes)
        # A byte that is not UTF-8 does no harm in a comment or a heading, and is never a digit.
        with (gzip.open if packed else open)(
            path, "rt", encoding="utf-8-sig", errors="replace"
        ) as file:
            text = file.read(characters)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}.") from None
    if "\0" in text:
        raise InputError(
            f"{path} is not UTF-8 text (it may be UTF-16, an archive or binary). Unpack it, or "
            "save it as UTF-8."
        )
    return text


def read_table_text(path: Path, max_cells: int = MAX_CELLS) -> str:
    """The text of a table, which is refused before it is parsed if it has too many cells."""
    text = read_text(path, MAX_TABLE_BYTES)
    # A comma may be a decimal mark, so it does not split words here. Empty cells are counted by
    # their separators.
    words = text.encode().translate(_GAP_OR_WORD).count(b" x")
    cells = max(words, *map(text.count, ",;\t"))
    require_table_size(path, text.count("\n"), cells, max_cells)
    return text


def require_table_size(path: Path, lines: int, cells: int, max_cells: int = MAX_CELLS) -> None:
    if lines > MAX_LINES or cells > max_cells:
        raise InputError(
            f"{path} is beyond the limit for a table, of {MAX_PAIRS:,} rows and {max_cells:,} "
            "cells. Save a large matrix as sparse Matrix Market or .npz."
        )


def plain_numbers(text: str) -> str:
    """Spell the numbers in a text as Python does."""
    return _DASH.sub("-", _FORTRAN_EXPONENT.sub("e", text))


def as_number(word: str) -> float | None:
    try:
        return float(plain_numbers(word))
    except ValueError:
        return None


def as_complex(word: str) -> complex | None:
    """A real number, or a complex one as NumPy or MATLAB writes it: (1+0j) or 1+0i."""
    with suppress(ValueError):  # most need no respelling, which is slow
        return float(word)
    if not re.search(r"\d[ij]\)?$", word):
        return as_number(word)
    try:
        return complex(plain_numbers(word).replace("i", "j").replace("+-", "-"))
    except ValueError:
        return None


def finite_numbers(path: Path, line_number: int, cells: list[str]) -> list[float] | list[complex]:
    with suppress(ValueError):  # most rows need no respelling, which is slow
        if cmath.isfinite(sum(plain := list(map(float, cells)))):
            return plain
    values = []
    for cell in cells:
        if (value := as_complex(cell)) is None or not cmath.isfinite(value):
            fault = f"'{cell[:40]}' is not a plain number" if cell else "a cell is empty"
            raise InputError(
                f"{path}, line {line_number}: {fault}. Write each value like 0, -2.5 or 1.5e3, "
                "and begin a title or a note with #."
            )
        values.append(value)
    return values
