"""What lets a few pads reach every neuron: an address, and a buffer behind a multiplexer."""

from collections.abc import Sequence

from hamvlsi.circuit.bias import sink
from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk import tinytapeout
from hamvlsi.pdk.devices import NFET, PFET, PFET_LOW_THRESHOLD, Transistor

MOST_ADDRESS_BITS = 6
# The chip's own names for the tile's pins.
PINS = {
    "vdd": tinytapeout.POWER,
    "vss": tinytapeout.GROUND,
    "bias": "ua[0]",
    "in_p": "ua[1]",
    "in_m": "ua[2]",
    "pad_p": "ua[3]",
    "pad_m": "ua[4]",
    "rst_n": "rst_n",
    "every": "ui_in[6]",
    "strobe": "ui_in[7]",
    **{f"address{bit}": f"ui_in[{bit}]" for bit in range(MOST_ADDRESS_BITS)},
}


def address_bits(states: int) -> int:
    return (states - 1).bit_length()


def ports(states: int) -> tuple[str, ...]:
    return tuple(PINS)[: len(PINS) - MOST_ADDRESS_BITS + address_bits(states)]


def _nand(output: str, inputs: Sequence[str], strength: int = 1) -> list[Part]:
    """With one input, an inverter."""
    pull_down = Transistor(NFET, 1_000, 150, strength)
    pull_up = Transistor(PFET, 2_000, 150, strength)
    stack = [output, *(f"{output}_stack{k}" for k in range(1, len(inputs))), "vss"]
    parts = []
    for k, gate in enumerate(inputs):
        parts += [
            part(f"{output}_down{k}", pull_down, f"{stack[k]} {gate} {stack[k + 1]} vss"),
            part(f"{output}_up{k}", pull_up, f"{output} {gate} vdd vdd"),
        ]
    return parts


def control(states: int) -> Part:
    """Each address bit as a line `one` and a line `zero`. While `every` is high, so are both."""
    bits = range(address_bits(states))
    parts = [*_nand("reset", ["rst_n"], strength=2), *_nand("single", ["every"])]
    for bit in bits:
        parts += _nand(f"zero{bit}", [f"address{bit}", "single"])
        parts += _nand(f"one{bit}", [f"zero{bit}", "single"])
    lines = (f"{stem}{bit}" for stem in ("address", "zero", "one") for bit in bits)
    cell = Cell("control", ("rst_n", "reset", "every", *lines, "vdd", "vss"), tuple(parts))
    return cell.wired("control")


def selector(name: str, state: int, states: int) -> Part:
    """Puts the neuron `name` on the bus while it is addressed, and loads it while `strobe` is high.

    Under reset, a neuron that is not being loaded holds.
    """
    bits = [f"bit{bit}" for bit in range(address_bits(states))]
    switch = Transistor(NFET, 1_000, 300)
    parts = (
        *_nand("other", bits),
        *_nand("chosen", ["other"]),
        *_nand("loaded", ["chosen", "strobe"]),
        *_nand("free", ["loaded", "reset"]),
        *_nand("hold", ["free"]),
        *(part(f"multiplexer_{s}", switch, f"out_{s} chosen bus_{s} vss") for s in "pm"),
    )
    signals = ("out_p", "out_m", "bus_p", "bus_m", "strobe", "reset", "loaded", "hold")
    lines = {bit: f"{'one' if state >> k & 1 else 'zero'}{k}" for k, bit in enumerate(bits)}
    outputs = {f"out_{side}": f"{name}_{side}" for side in "pm"}
    cell = Cell("selector", (*signals, *bits, "vdd", "vss"), parts)
    return cell.wired(f"select_{name}", **outputs, **lines, **controls(name))


def controls(name: str) -> dict[str, str]:
    """The nets between the neuron `name` and its selector."""
    return {"loaded": f"loaded_{name}", "hold": f"hold_{name}"}


def buffer() -> Cell:
    """An amplifier in unity gain for each side of the bus. With a pad it is some 20 ns late."""
    source = Transistor(PFET_LOW_THRESHOLD, 2_000, 500)
    tail = Transistor(PFET_LOW_THRESHOLD, 2_000, 500, 32)
    pair, mirror = Transistor(PFET_LOW_THRESHOLD, 5_000, 700, 12), Transistor(NFET, 2_000, 1_000, 4)
    parts = [sink("feed", "gate", 25), part("diode", source, "gate gate vdd vdd")]
    for s in "pm":
        parts += [
            part(f"tail_{s}", tail, f"source_{s} gate vdd vdd"),
            part(f"input_{s}", pair, f"mirror_{s} bus_{s} source_{s} vdd"),
            part(f"return_{s}", pair, f"pad_{s} pad_{s} source_{s} vdd"),
            part(f"mirror_in_{s}", mirror, f"mirror_{s} mirror_{s} vss vss"),
            part(f"mirror_out_{s}", mirror, f"pad_{s} mirror_{s} vss vss"),
        ]
    return Cell("buffer", ("bus_p", "bus_m", "pad_p", "pad_m", "bias", "vdd", "vss"), tuple(parts))
