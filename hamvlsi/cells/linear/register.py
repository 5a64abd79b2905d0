"""A simulation starts from a loaded register, so that it spends no time on settled logic."""

import re
from collections.abc import Iterator

from hamvlsi.cells.linear.hardware import LinearHardware
from hamvlsi.circuit.design import CHIP
from hamvlsi.models.system import Floats

# In a hierarchical netlist a bit is one instance. In an extracted one it is each of its transistors.
LATCHES = re.compile(r"(?im)^x(?:\S+\.x)?latch\d+[ .].*\n")
INSIDE_LATCHES = re.compile(r"(?i)(?<= )xtrim\d+\.xlatch\d+\.\S+")


def levels(hardware: LinearHardware, bits: Floats) -> Iterator[tuple[str, bool]]:
    """Both nets of every bit, as a deck names them, each with whether it is high."""
    remaining = iter(bits)
    for k, (*_, trim) in enumerate(hardware.trims):
        for bit, value in zip(range(trim.bits), remaining, strict=False):
            stem = f"scan{k + 1}" if bit == trim.bits - 1 else f"xtrim{k}.{trim.bit_net(bit)}"
            yield from ((f"{CHIP}.{stem}_p", bool(value)), (f"{CHIP}.{stem}_m", not value))


def without_latches(netlist: str, hardware: LinearHardware, bits: Floats) -> str:
    """The netlist with each bit tied to a supply. It must be included where the chip is `CHIP`."""
    lean = INSIDE_LATCHES.sub(hardware.pins["vss"], LATCHES.sub("", netlist))
    ties = enumerate(levels(hardware, bits))
    return lean + "".join(f"Rtie{k} {net} {'vdd' if high else 0} 1k\n" for k, (net, high) in ties)
