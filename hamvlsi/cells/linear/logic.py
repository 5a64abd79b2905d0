"""The chip's logic: the shift register that holds the trims, and the control of its switches."""

import math
from functools import cache

from hamvlsi.cells.gates import gate
from hamvlsi.circuit.periphery import SCAN_CLOCKS, address_bits
from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk.process import Process

SCAN_PORTS = ("scan_in", *SCAN_CLOCKS, "scan_out")
NEURONS_A_FINGER = 8  # of the gates that drive every neuron's switches


def _latch(process: Process, data: str, held: str, clock: str) -> list[Part]:
    """A static latch, which is written by pulling one side down. Its PMOS is long, to give way."""
    down, up = process.sizes.latch_nfet, process.sizes.latch_pfet
    parts = [part(f"{held}_clock", down, f"{held}_foot {clock} vss vss")]
    for own, other in "pm", "mp":
        parts += [
            part(f"{held}_up_{own}", up, f"{held}_{own} {held}_{other} vdd vdd"),
            part(f"{held}_down_{own}", down, f"{held}_{own} {held}_{other} vss vss"),
            part(f"{held}_write_{own}", down, f"{held}_{own} {data}_{other} {held}_foot vss"),
        ]
    return parts


@cache
def register_bit(process: Process) -> Cell:
    master = _latch(process, "d", "master", SCAN_CLOCKS[0])
    slave = _latch(process, "master", "q", SCAN_CLOCKS[1])
    return Cell("bit", ("d_p", "d_m", "q_p", "q_m", *SCAN_CLOCKS, "vdd", "vss"), (*master, *slave))


def scan_ends(process: Process) -> Cell:
    """It gives the chain's first bit both rails, and shows its last bit at a pin."""
    inverters = {"d_m": "scan_in", "d_p": "d_m", "scan_out": "last_m"}
    parts = (each for out, net in inverters.items() for each in gate(process, out, [net]))
    return Cell("scan", ("scan_in", "d_p", "d_m", "last_m", "scan_out", "vdd", "vss"), tuple(parts))


def control(process: Process, neurons: int, addressed: bool, resets: bool) -> Cell:
    """The neurons `run` unless they are held or reset, and `stop` is its inverse.

    Only a chip that `resets` all at once has that pin. Each bit of an address gets an inverse,
    named `one`, which is low when that bit is 1.
    """
    strength, inputs = math.ceil(neurons / NEURONS_A_FINGER), ["hold"]
    bits = range(address_bits(neurons) if addressed else 0)
    if resets:
        inputs.append("reset")
    parts = gate(process, "run", inputs, nor=True, strength=strength)
    parts += gate(process, "stop", ["run"], strength=strength)
    for bit in bits:
        parts += gate(process, f"one{bit}", [f"address{bit}"])
    lines = (f"{stem}{bit}" for stem in ("address", "one") for bit in bits)
    return Cell("control", (*inputs, "run", "stop", *lines, "vdd", "vss"), tuple(parts))
