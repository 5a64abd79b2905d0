"""A cell's symbol: a box with its ports down both sides."""

from collections.abc import Sequence
from typing import NamedTuple

from hamvlsi.drawing.levels import twin
from hamvlsi.report.schematics.stages import Point, on_grid

PITCH = 20  # between pins, on xschem's grid
LETTER = 7
# xschem drops a comment when it saves a file, so one that was edited there is no longer ours.
HEADER = "v {xschem version=3.4.5 file_version=1.2}\n# Written by hamvlsi."


class Outline(NamedTuple):
    """An outline is a box whose origin is the middle of its top edge."""

    half_width: int
    height: int
    pins: dict[str, Point]  # by port, each a pitch outside the box


def outline(ports: Sequence[str]) -> Outline:
    rows = (len(ports) + 1) // 2
    if rows < len(ports) and twin(ports[rows]) == ports[rows - 1]:
        rows += 1
    half_width = on_grid(LETTER * max(map(len, ports), default=1) + PITCH / 2)
    pins = {
        port: ((half_width + PITCH) * (1 if k >= rows else -1), PITCH * (1 + k % rows))
        for k, port in enumerate(ports)
    }
    return Outline(half_width, PITCH * (rows + 1), pins)


def xschem_symbol(ports: Sequence[str], kind: str) -> str:
    """xschem writes only the call of a `primitive`, and a `subcircuit` with its schematic too.

    `@pinlist` keeps the order in which the pins are written here, which is the subcircuit's.
    """
    right, bottom, pins = outline(ports)
    attributes = f'{{type={kind}\nformat="@name @pinlist @symname"\ntemplate="name=x1"}}'
    lines = [
        HEADER,
        f"G {attributes}\nK {attributes}",  # the second took the place of the first in xschem 2.9
        f"P 4 5 {-right} 0 {right} 0 {right} {bottom} {-right} {bottom} {-right} 0 {{}}",
        f"T {{@name}} {-right} -20 0 0 0.3 0.3 {{}}",
        f"T {{@symname}} {-right} {bottom + 5} 0 0 0.2 0.2 {{}}",
    ]
    for port, (x, y) in pins.items():
        side = 1 if x > 0 else -1
        lines += [
            f"L 4 {side * right} {y} {x} {y} {{}}",
            f"B 5 {x - 2.5} {y - 2.5} {x + 2.5} {y + 2.5} {{name={port} dir=inout}}",
            f"T {{{port}}} {side * (right - 5)} {y - 6} 0 {int(x > 0)} 0.2 0.2 {{}}",
        ]
    return "\n".join([*lines, ""])
