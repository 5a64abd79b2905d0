"""The circuit's symbol for xschem."""

from collections.abc import Sequence

PITCH = 20  # between pins, on xschem's grid
HALF_WIDTH = 140


def xschem_symbol(name: str, ports: Sequence[str]) -> str:
    """The symbol is a primitive: xschem writes its call, and the testbench includes NAME.spice.

    `@pinlist` keeps the order in which the pins are written here, which is the subcircuit's.
    """
    rows = (len(ports) + 1) // 2
    left, right, bottom = -HALF_WIDTH, HALF_WIDTH, PITCH * (rows + 1)
    lines = [
        "v {xschem version=3.4.5 file_version=1.2\n* Written by hamvlsi.}",
        'G {type=primitive\nformat="@name @pinlist @symname"\ntemplate="name=x1"}',
        f"P 4 5 {left} 0 {right} 0 {right} {bottom} {left} {bottom} {left} 0 {{}}",
        f"T {{@symname}} {left} -25 0 0 0.3 0.3 {{}}",
        f"T {{@name}} {right} -25 0 1 0.3 0.3 {{}}",
    ]
    for index, port in enumerate(ports):
        row, on_right = divmod(index, 2)
        side, y = 1 if on_right else -1, PITCH * (row + 1)
        edge, x = side * HALF_WIDTH, side * (HALF_WIDTH + PITCH)
        lines += [
            f"L 4 {edge} {y} {x} {y} {{}}",
            f"B 5 {x - 2.5} {y - 2.5} {x + 2.5} {y + 2.5} {{name={port} dir=inout}}",
            f"T {{{port}}} {edge - 5 * side} {y - 6} 0 {on_right} 0.2 0.2 {{}}",
        ]
    return "\n".join([*lines, ""])
