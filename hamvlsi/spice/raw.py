"""ngspice's binary raw file: for each analysis a text header, then rows of doubles."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = dict[str, NDArray[Any]]  # by ngspice's names: "time", "v(node)", "i(source)"

END_OF_HEADER = b"Binary:\n"
MOST_HEADER_BYTES = 1_000_000


def read_raw(content: bytes) -> dict[str, Vectors]:
    """Each analysis by its name: "operating", "dc", "ac" or "transient".

    The points of one that is repeated follow those of its earlier runs.
    """
    analyses: dict[str, Vectors] = {}
    position = 0
    while (end := content.find(END_OF_HEADER, position)) >= 0:
        header, _, variables = content[position:end].decode("latin-1").partition("\nVariables:\n")
        fields = dict(re.findall(r"(?m)^([\w. ]+): *(.*)$", header))
        names = [line.split()[1].lower() for line in variables.splitlines()]
        number = np.dtype(np.complex128 if "complex" in fields["Flags"] else np.float64)
        position = end + len(END_OF_HEADER)
        # A run that was cut off leaves fewer rows than it declares, or declares none.
        present = (len(content) - position) // (len(names) * number.itemsize)
        rows = min(int(fields["No. Points"]) or present, present)
        table = np.frombuffer(content, number, rows * len(names), position)
        title = fields["Plotname"].lower()  # such as "AC Analysis" and "AC Operating Point"
        name = "operating" if "operating" in title else title.split()[0]
        found = dict(zip(names, table.reshape(rows, len(names)).T, strict=True))
        earlier = analyses.get(name, {}).items()
        analyses[name] = found | {key: np.r_[each, found[key]] for key, each in earlier}
        position += table.nbytes
    return analyses


def latest_seconds(path: Path) -> float:
    """The time of the last whole row of a transient that is still being written."""
    if not path.exists():
        return 0.0
    with path.open("rb") as file:
        header, ended, _ = file.read(MOST_HEADER_BYTES).partition(END_OF_HEADER)
        if not ended or not (variables := re.search(rb"No. Variables: *(\d+)", header)):
            return 0.0
        first, row_bytes = len(header + ended), 8 * int(variables[1])
        rows = (file.seek(0, os.SEEK_END) - first) // row_bytes
        file.seek(first + max(rows - 1, 0) * row_bytes)
        return float(np.frombuffer(file.read(8))[0]) if rows else 0.0
