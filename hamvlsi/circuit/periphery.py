"""What lets a few pads reach every neuron: an address, and a buffer behind a multiplexer."""

from collections.abc import Sequence

from hamvlsi.circuit.bias import sink
from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk import tinytapeout
from hamvlsi.pdk.devices import NFET, PFET, PFET_LOW_THRESHOLD, Transistor

MOST_ADDRESS_BITS = 6
FULL_TILE_STATES = 8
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


def _gate(output: str, inputs: Sequence[str], nor: bool = False, strength: int = 1) -> list[Part]:
    """A NAND or a NOR gate. With one input, an inverter."""
    down = (Transistor(NFET, 1_000, 150, strength), "vss")
    up = (Transistor(PFET, 2_000, 150, strength), "vdd")
    (stacked, rail), (beside, other_rail) = (up, down) if nor else (down, up)
    stack = [output, *(f"{output}_stack{k}" for k in range(1, len(inputs))), rail]
    parts = []
    for k, gate in enumerate(inputs):
        parts += [
            part(f"{output}_series{k}", stacked, f"{stack[k]} {gate} {stack[k + 1]} {rail}"),
            part(f"{output}_parallel{k}", beside, f"{output} {gate} {other_rail} {other_rail}"),
        ]
    return parts


def control(states: int, zeroes: bool) -> Part:
    """Each address bit as two lines, `zero` and `one`, low when the bit has that value.

    While `every` is high, both are low. If `rst_n` is high too, the neurons zero themselves.
    """
    bits = range(address_bits(states))
    parts = _gate("reset", ["rst_n"], strength=4)
    for bit in bits:
        parts += _gate(f"one{bit}", [f"address{bit}", "every"], nor=True)
        parts += _gate(f"zero{bit}", [f"one{bit}", "every"], nor=True)
    lines = [f"{stem}{bit}" for stem in ("address", "zero", "one") for bit in bits]
    if zeroes:
        parts += _gate("zero_n", ["every", "rst_n"])
        lines.append("zero_n")
    cell = Cell("control", ("rst_n", "reset", "every", *lines, "vdd", "vss"), tuple(parts))
    return cell.wired("control")


def selector(name: str, state: int, states: int) -> Part:
    """Puts the neuron `name` on the bus while it is addressed, and loads it at the strobe."""
    bits = [f"bit{bit}" for bit in range(address_bits(states))]
    switch = Transistor(NFET, 1_000, 300)
    parts = (
        *_gate("chosen", bits, nor=True),
        *_gate("loaded", ["chosen", "strobe"]),
        *(part(f"multiplexer_{s}", switch, f"out_{s} chosen bus_{s} vss") for s in "pm"),
    )
    signals = ("out_p", "out_m", "bus_p", "bus_m", "strobe", "loaded")
    lines = {bit: f"{'one' if state >> k & 1 else 'zero'}{k}" for k, bit in enumerate(bits)}
    outputs = {f"out_{side}": f"{name}_{side}" for side in "pm"}
    cell = Cell("selector", (*signals, *bits, "vdd", "vss"), parts)
    return cell.wired(f"select_{name}", **outputs, **lines, loaded=f"loaded_{name}")


def ballast(states: int) -> list[Part]:
    """The address's edges kick the line `strong`, and a state loaded just then would be off.

    The tails of a full tile are capacitance enough. This stands in for those that are missing.
    """
    if (missing := FULL_TILE_STATES - states) <= 0:
        return []
    gates = part("gates", Transistor(NFET, 5_000, 15_000, 3 * missing), "vss strong vss vss")
    return [Cell("ballast", ("strong", "vss"), (gates,)).wired("ballast")]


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
