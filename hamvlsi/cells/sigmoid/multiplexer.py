"""An address decoder, a multiplexer and a buffer let a few pads reach every neuron."""

from hamvlsi.cells.gates import gate
from hamvlsi.cells.sigmoid.bias import sink
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET_LOW_THRESHOLD
from hamvlsi.pdk.sky130.process import SKY130

FULL_TILE_STATES = 8


def control(states: int, zeroes: bool) -> Part:
    """The decoder gives each address bit two lines, `zero` and `one`, low at that value.

    While `every` is high, both are low. If `rst_n` is high too, the neurons auto-zero.
    """
    bits = range(address_bits(states))
    parts = gate(SKY130, "reset", ["rst_n"], strength=4)  # it drives the switches of every neuron
    for bit in bits:
        parts += gate(SKY130, f"one{bit}", [f"address{bit}", "every"], nor=True)
        parts += gate(SKY130, f"zero{bit}", [f"one{bit}", "every"], nor=True)
    lines = [f"{stem}{bit}" for stem in ("address", "zero", "one") for bit in bits]
    if zeroes:
        parts += gate(SKY130, "zero_n", ["every", "rst_n"])
        lines.append("zero_n")
    cell = Cell("control", ("rst_n", "reset", "every", *lines, "vdd", "vss"), tuple(parts))
    return cell.wired("control")


def selector(name: str, state: int, states: int) -> Part:
    """Puts the neuron `name` on the bus while it is addressed, and loads it at the strobe."""
    bits = [f"bit{bit}" for bit in range(address_bits(states))]
    switch = Transistor(NFET, 1_000, 300)  # small, since it drives only the buffer's gates
    parts = (
        *gate(SKY130, "chosen", bits, nor=True),
        *gate(SKY130, "loaded", ["chosen", "strobe"]),
        *(part(f"multiplexer_{s}", switch, f"out_{s} chosen bus_{s} vss") for s in "pm"),
    )
    signals = ("out_p", "out_m", "bus_p", "bus_m", "strobe", "loaded")
    lines = {bit: f"{'one' if state >> k & 1 else 'zero'}{k}" for k, bit in enumerate(bits)}
    outputs = {f"out_{side}": f"{name}_{side}" for side in "pm"}
    cell = Cell("selector", (*signals, *bits, "vdd", "vss"), parts)
    return cell.wired(f"select_{name}", **outputs, **lines, loaded=f"loaded_{name}")


def ballast(states: int) -> list[Part]:
    """The address's edges couple into the line `strong`, and would disturb a state being loaded.

    The tails of a full tile decouple that line. These gates stand in for the missing states' tails.
    """
    if (missing := FULL_TILE_STATES - states) <= 0:
        return []
    gates = part("gates", Transistor(NFET, 5_000, 15_000, 3 * missing), "vss strong vss vss")
    return [Cell("ballast", ("strong", "vss"), (gates,)).wired("ballast")]


def buffer() -> Cell:
    """Each side of the bus has a five-transistor OTA in unity gain, 20 ns late with its pad."""
    # The tail is 32 times the diode's 1 uA, to drive the pad's 5 pF. The input pair is wide, for gm
    # and a small offset, and is PMOS because the outputs lie too low for an NMOS pair.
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
