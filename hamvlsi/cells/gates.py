"""Static CMOS gates, for the control logic of any cell library on SKY130."""

from collections.abc import Sequence

from hamvlsi.circuit.schematic import Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET


def gate(output: str, inputs: Sequence[str], nor: bool = False, strength: int = 1) -> list[Part]:
    """A static NAND or NOR gate, or with one input an inverter."""
    # Both have the minimum length. The PMOS is twice as wide, for its lower mobility.
    down = (Transistor(NFET, 1_000, 150, strength), "vss")
    up = (Transistor(PFET, 2_000, 150, strength), "vdd")
    (stacked, rail), (beside, other_rail) = (up, down) if nor else (down, up)
    stack = [output, *(f"{output}_stack{k}" for k in range(1, len(inputs))), rail]
    parts = []
    for k, net in enumerate(inputs):
        parts += [
            part(f"{output}_series{k}", stacked, f"{stack[k]} {net} {stack[k + 1]} {rail}"),
            part(f"{output}_parallel{k}", beside, f"{output} {net} {other_rail} {other_rail}"),
        ]
    return parts
