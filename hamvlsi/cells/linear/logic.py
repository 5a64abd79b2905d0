"""The chip's logic: the shift register that holds the trims, and the control of its switches."""

import math

from hamvlsi.cells.gates import gate
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MIN_WIDTH_NM, NFET, PFET

# The masters' clock, and the slaves'. Two pins that never overlap leave no race to lose.
SCAN_CLOCKS = ("scan_a", "scan_b")
SCAN_PORTS = ("scan_in", *SCAN_CLOCKS, "scan_out")
NEURONS_A_FINGER = 8  # of the gates that drive every neuron's switches


def _latch(data: str, held: str, clock: str) -> list[Part]:
    """A static latch, which is written by pulling one side down. Its PMOS is long, to give way."""
    down, up = Transistor(NFET, MIN_WIDTH_NM, 150), Transistor(PFET, MIN_WIDTH_NM, 500)
    parts = [part(f"{held}_clock", down, f"{held}_foot {clock} vss vss")]
    for own, other in "pm", "mp":
        parts += [
            part(f"{held}_up_{own}", up, f"{held}_{own} {held}_{other} vdd vdd"),
            part(f"{held}_down_{own}", down, f"{held}_{own} {held}_{other} vss vss"),
            part(f"{held}_write_{own}", down, f"{held}_{own} {data}_{other} {held}_foot vss"),
        ]
    return parts


REGISTER_BIT = Cell(
    "bit",
    ("d_p", "d_m", "q_p", "q_m", *SCAN_CLOCKS, "vdd", "vss"),
    (*_latch("d", "master", SCAN_CLOCKS[0]), *_latch("master", "q", SCAN_CLOCKS[1])),
)
# It gives the chain's first bit both rails, and shows its last bit at a pin.
SCAN_ENDS = Cell(
    "scan",
    ("scan_in", "d_p", "d_m", "last_m", "scan_out", "vdd", "vss"),
    (*gate("d_m", ["scan_in"]), *gate("d_p", ["d_m"]), *gate("scan_out", ["last_m"])),
)


def control(neurons: int, addressed: bool) -> Cell:
    """The neurons `run` unless they are held or reset, and `stop` is its inverse.

    An addressed chip has no reset. Each bit of its address gets an inverse, named `one`, which is
    low when that bit is 1.
    """
    strength, inputs = math.ceil(neurons / NEURONS_A_FINGER), ["hold"]
    bits = range(address_bits(neurons) if addressed else 0)
    if not addressed:
        inputs.append("reset")
    parts = gate("run", inputs, nor=True, strength=strength)
    parts += gate("stop", ["run"], strength=strength)
    for bit in bits:
        parts += gate(f"one{bit}", [f"address{bit}"])
    lines = (f"{stem}{bit}" for stem in ("address", "one") for bit in bits)
    return Cell("control", (*inputs, "run", "stop", *lines, "vdd", "vss"), tuple(parts))
