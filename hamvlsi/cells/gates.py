"""Static CMOS gates, for the control logic of any cell library."""

from collections.abc import Sequence
from dataclasses import replace

from hamvlsi.circuit.schematic import Part, part
from hamvlsi.pdk.process import Process


def gate(
    process: Process, output: str, inputs: Sequence[str], nor: bool = False, strength: int = 1
) -> list[Part]:
    """A static NAND or NOR gate, or with one input an inverter."""
    down = (replace(process.sizes.gate_nfet, count=strength), "vss")
    up = (replace(process.sizes.gate_pfet, count=strength), "vdd")
    (stacked, rail), (beside, other_rail) = (up, down) if nor else (down, up)
    stack = [output, *(f"{output}_stack{k}" for k in range(1, len(inputs))), rail]
    parts = []
    for k, net in enumerate(inputs):
        parts += [
            part(f"{output}_series{k}", stacked, f"{stack[k]} {net} {stack[k + 1]} {rail}"),
            part(f"{output}_parallel{k}", beside, f"{output} {net} {other_rail} {other_rail}"),
        ]
    return parts
