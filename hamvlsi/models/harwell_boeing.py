"""This module reads Harwell-Boeing and Rutherford-Boeing files.

SciPy's reader is not used: it refuses symmetric matrices, which all structures have, and numbers
with no space between them.
"""

import re
from pathlib import Path

import numpy as np
from scipy.sparse import csc_array

from hamvlsi.errors import InputError
from hamvlsi.models.stored import Stored, mirror, reading, require_shape
from hamvlsi.models.system import Floats
from hamvlsi.models.text import plain_numbers, read_text

# The header's four lines hold a title, the counts of lines, the type and the size, and the Fortran
# formats.
_HEADER = re.compile(r"(?i).*\n *\d+(?: +\d+){3,4} *\n[RCIP][SUHZR][AE](?: +\d+){3,4} *\n *\(")
_FORMAT = re.compile(r"\((?:[^()]|\([^()]*\))*\)")


def is_harwell_boeing(opening: str) -> bool:
    return bool(_HEADER.match(opening))


def read_harwell_boeing(path: Path) -> Stored:
    lines = read_text(path).split("\n")
    kind, *sizes = lines[2].upper().split()
    if kind[2] == "E":
        raise InputError(f"{path} holds the matrices of separate elements. Export it assembled.")
    with reading(path, "a whole Harwell-Boeing file"):
        _, *line_counts = map(int, lines[1].split())
        height, width, count = map(int, sizes[:3])
        require_shape(path, (height, width))
        first = 5 if any(line_counts[3:]) else 4  # right-hand sides have a line of the header
        counts = width + 1, count, count * {"P": 0, "C": 2}.get(kind[0], 1)
        forms, sections = _FORMAT.findall(lines[3]), []
        for index, length in enumerate(line_counts[: 2 if kind[0] == "P" else 3]):
            sections.append(_fields(lines[first : first + length], forms[index], counts[index]))
            first += length
        starts, rows = (each.astype(np.int64) - 1 for each in sections[:2])
        values = np.ones(count) if kind[0] == "P" else sections[2]
        values = values.view(complex) if kind[0] == "C" else values
        matrix = csc_array((values, rows, starts), shape=(height, width))
        matrix.check_format()
        symmetric = kind[1] in "SHZ"
        places = np.sort(matrix.tocoo().coords, axis=0) if symmetric else matrix.tocoo().coords
        if np.unique(places, axis=1).shape[1] != count:
            raise ValueError("its entries are not each given once.")
        if symmetric:
            matrix = mirror(matrix, -1 if kind[1] == "Z" else 1, hermitian=kind[1] == "H")
        return Stored(path, matrix)


def _fields(lines: list[str], form: str, count: int) -> Floats:
    words = plain_numbers(" ".join(lines)).split()
    # SciPy writes its values narrower than it declares, so spaces come first where they suffice.
    if len(words) == count and all(re.fullmatch(r"\d+|.*\..*[eE][-+]\d+", x) for x in words):
        return np.array(words, dtype=float)
    from fortranformat import FortranRecordReader

    reader, fields = FortranRecordReader(form), []
    for line in lines:
        fields += [value for value in reader.read(line.rstrip()) if value is not None]
    if len(fields) != count:
        raise ValueError(
            f"it promises {count} numbers in the format {form}, and has {len(fields)}."
        )
    return np.array(fields, dtype=float)
