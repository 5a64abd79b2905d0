"""Corners by their names, and those that a sweep covers."""

import re
from dataclasses import replace
from itertools import product
from typing import Any

from hamvlsi.errors import InputError
from hamvlsi.pdk.process import QUANTITIES, Corner, Process

TEMPERATURES, BIASES = ("0C", "85C"), ("450nA", "550nA")
SUPPLY_TOLERANCE = 0.1


def as_corner(corner: Corner | str | None, process: Process) -> Corner:
    """From a name such as "ss" or "ss,hh,85C,1.62V,450nA". What is left out is typical."""
    if not isinstance(corner, str):
        return corner or process.typical
    fields: dict[str, Any] = {}
    for word in re.split(r"[,_]", corner):
        field, value = _read_word(word.strip(), process)
        if field in fields:
            raise InputError(f"The corner {corner!r} gives its {field.split('_')[0]} twice.")
        fields[field] = value
    return replace(process.typical, **fields)


def single_variations(process: Process, biased: bool = True) -> tuple[Corner, ...]:
    """The typical corner, and then each variation alone. The bias varies if it comes by a pin."""
    names = process.transistor_corners + process.passive_corners
    names += TEMPERATURES + _supplies(process) + (BIASES if biased else ())
    return tuple(as_corner(name, process) for name in names)


def combined_variations(process: Process, biased: bool = True) -> tuple[Corner, ...]:
    """An orthogonal array: every two variations meet in all their extremes, equally often."""
    transistors, passives = process.transistor_corners[1:], process.passive_corners
    rows = (
        (
            transistors[2 * a + b],
            passives[2 * c + d],
            TEMPERATURES[a ^ c],
            _supplies(process)[b ^ d],
            *([BIASES[a ^ b ^ c]] if biased else []),
        )
        for a, b, c, d in product((0, 1), repeat=4)
    )
    return tuple(as_corner(",".join(row), process) for row in rows)


def _supplies(process: Process) -> tuple[str, ...]:
    return tuple(f"{process.supply_volts * (1 + way * SUPPLY_TOLERANCE):g}V" for way in (-1, 1))


def _read_word(word: str, process: Process) -> tuple[str, Any]:
    transistors, passives = process.transistor_corners, process.passive_corners
    if word.lower() in transistors + passives:
        return "transistors" if word.lower() in transistors else "passives", word.lower()
    for unit, (field, units) in QUANTITIES.items():
        if number := re.fullmatch(rf"(?i)([-+]?\d+(?:\.\d*)?) ?{unit}", word):
            return field, float(number[1]) / units
    raise InputError(
        f"Unknown corner: {word!r}. Join with commas any of: the transistors "
        f"({', '.join(transistors)}), the resistors and capacitors ({', '.join(passives)}), a "
        f"temperature (85C), a supply ({_supplies(process)[0]}) and a bias (450nA)."
    )
