"""A simulation starts from a loaded register, so that it spends no time on settled logic."""

import re
from collections import defaultdict
from collections.abc import Iterator

from hamvlsi.circuit.design import CHIP
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.models.system import Floats

# In a hierarchical netlist a bit is one instance. In an extracted one it is many.
LATCHES = re.compile(r"(?im)^x(?:\S+\.x)?latch\d+[ .].*\n")
INSIDE_LATCHES = re.compile(r"(?i)(?<= )x\w+\.xlatch\d+\.\S+")
CAPACITORS = re.compile(r"(?m)^C\d+ (\S+) (\S+) (\S+)\n")


def levels(hardware: Hardware, bits: Floats) -> Iterator[tuple[str, bool]]:
    """Both nets of every bit, as a deck names them, each with whether it is high."""
    for stem, value in zip(hardware.register_stems, bits, strict=True):
        yield from ((f"{CHIP}.{stem}_p", bool(value)), (f"{CHIP}.{stem}_m", not value))


def without_latches(netlist: str, hardware: Hardware, bits: Floats) -> str:
    """The netlist with each bit tied to a supply. It must be included where the chip is `CHIP`."""
    ground, held = hardware.pins["vss"], dict(levels(hardware, bits))
    lean = INSIDE_LATCHES.sub(ground, LATCHES.sub("", netlist))
    # Most of a layout's capacitors are to the register's wires, which are as still as ground.
    farads: dict[tuple[str, ...], float] = defaultdict(float)
    for *nets, value in CAPACITORS.findall(lean):
        ends = {ground if f"{CHIP}.{net}" in held else net for net in nets}
        if len(ends) == 2:
            farads[*sorted(ends)] += float(value)
    merged = (f"\nC{k} {a} {b} {value:.6g}" for k, ((a, b), value) in enumerate(farads.items()))
    body, end, name = CAPACITORS.sub("", lean).rpartition("\n.ends")
    ties = (f"Rtie_{net} {net} {'vdd' if high else 0} 1k\n" for net, high in held.items())
    return "".join([body, *merged, end, name, *ties])
