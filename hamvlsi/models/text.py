"""Text files, and the numbers in them."""

import re
from pathlib import Path

from hamvlsi.errors import InputError

MAX_FILE_BYTES = 500_000_000
# Fortran writes 1.5D+03.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[+-]?\d)")


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")


def read_text(path: Path) -> str:
    require_file(path)
    # A byte that is not UTF-8 does no harm in a comment or a heading, and never reads as a digit.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text (it may be UTF-16 or binary). Save as UTF-8.")
    return text


def plain_numbers(text: str) -> str:
    """Spell the numbers in a text as Python does."""
    return _FORTRAN_EXPONENT.sub("e", text).replace("\N{MINUS SIGN}", "-")


def as_number(word: str) -> float | None:
    try:
        return float(plain_numbers(word))
    except ValueError:
        return None
