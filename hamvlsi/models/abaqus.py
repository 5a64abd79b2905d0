"""This module reads Abaqus's matrix files.

Each line holds the row's node and degree of freedom (DOF), the column's, and the value.
"""

import re
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from hamvlsi.errors import InputError
from hamvlsi.models.matrix_market import filled_lines, parse_numbers, require_each_once
from hamvlsi.models.stored import Stored, is_triangle, mirror, require_shape
from hamvlsi.models.text import read_text

_PLACE = r"\s*(?:-?\d+[ \t,]+[1-9]\d?[ \t,]+){2}"  # internal nodes have negative numbers
_COMMENTS = re.compile(r"(?m)^\*.*")


def is_abaqus(opening: str, may_be_table: bool) -> bool:
    """Whether the text begins as an Abaqus matrix does.

    A file that may be a plain table must also end its first two lines with an exponent, as Abaqus
    always does.
    """
    entry = rf"{_PLACE}\S+[eE][-+]\d+ *\n" * 2 if may_be_table else rf"{_PLACE}[^\s,]+\s*(\n|$)"
    return bool(re.match(entry, _COMMENTS.sub("", opening)))


def read_abaqus(path: Path) -> Stored:
    """Read the matrix, with its coordinates in ascending order of node and then of DOF."""
    lines = filled_lines(_COMMENTS.sub("", read_text(path)).replace(",", " "))
    entries = parse_numbers(path, lines, 5)
    places = entries[:, :4]
    whole = ((places == np.floor(places)) & (np.abs(places) < 2**53)).all(axis=1)
    if not whole.all():
        number, line = lines[whole.argmin()]
        raise InputError(f"{path}, line {number}: expected node, DOF, node, DOF, value: '{line}'.")
    coordinates, indices = np.unique(places.reshape(-1, 2).astype(int), axis=0, return_inverse=True)
    rows, columns = indices.reshape(-1, 2).T
    require_shape(path, shape := (len(coordinates),) * 2)
    require_each_once(path, lines, rows, columns)
    matrix = coo_array((entries[:, 4], (rows, columns)), shape=shape).tocsr()
    triangle = is_triangle(matrix)
    labels = tuple(map(tuple, coordinates.tolist()))
    return Stored(path, mirror(matrix) if triangle else matrix, triangle, coordinates=labels)
