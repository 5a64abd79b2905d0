"""ngspice's binary raw file: for each analysis a text header, then rows of doubles."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = dict[str, NDArray[Any]]  # by ngspice's names: "time", "v(node)", "i(source)"

END_OF_HEADER = b"Binary:\n"


def read_raw(content: bytes) -> dict[str, Vectors]:
    """Each analysis by its name: "operating", "dc", "ac" or "transient"."""
    analyses = {}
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
        analyses[name] = dict(zip(names, table.reshape(rows, len(names)).T, strict=True))
        position += table.nbytes
    return analyses
