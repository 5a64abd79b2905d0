"""The bias network derives the gate lines of every current source from one pin's current."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hamvlsi.circuit.schematic import Cell, Part, in_series, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.process import BIAS_AMPS
from hamvlsi.pdk.sky130.devices import (
    MAX_LENGTH_NM,
    MIN_WIDTH_NM,
    NFET,
    PFET,
    PFET_LOW_THRESHOLD,
    on_grid,
)

UNIT_AMPS = 100e-9  # the tail of a synapse of weight 1

Stack = tuple[int, int, int]  # fingers in parallel, unit devices in series, and a unit's length


@dataclass(frozen=True)
class Line:
    """A gate line biases current sinks, whose current goes as their fingers over their length."""

    net: str
    width_nm: int
    weight: float  # the nominal weight of one finger of the maximum length

    def sink(
        self, name: str, drain: str, count: int, length_nm: int = MAX_LENGTH_NM, source: str = "vss"
    ) -> Part:
        device = Transistor(NFET, self.width_nm, length_nm, count)
        return part(name, device, f"{drain} {self.net} {source} vss")

    def stack(self, name: str, drain: str, count: int, depth: int, unit_nm: int) -> list[Part]:
        return in_series(self.sink(name, drain, count, unit_nm), depth)


# On STRONG a finger is far into strong inversion, where its threshold's mismatch moves its current
# a third as much. Much further, and it would leave saturation at the lowest supply.
BIAS = Line("bias", 500, 1 / 8)
STRONG = Line("strong", 700, 7 / 2)
FINE = Line("fine", 500, 1 / 160)
FINEST = Line("finest", 500, 1 / 3200)
LINES = (BIAS, STRONG, FINE, FINEST)
# It mirrors one finger of `sink`. It is wide, so that it stays saturated with fast PFETs at 85 C.
SOURCE_FINGER = Transistor(PFET_LOW_THRESHOLD, 1_000, 8_000)
MOS_CAPACITOR = Transistor(NFET, 2_400, 13_000)  # about 0.25 pF a finger


def sink(name: str, drain: str, count: int) -> Part:
    """Where ratios are not critical, a current sink has short fingers of about 40 nA each."""
    return BIAS.sink(name, drain, count, length_nm=5_000)


def load(weight: float) -> Transistor:
    """The CMFB load of one side of a differential pair whose tail current is `weight` units.

    Its gate goes to the shared source of the pair that its drain drives. One current density
    everywhere puts every such source at one voltage. It is long and narrow, for a low gm and so
    little offset and noise.
    """
    count = max(1, int(weight))
    return Transistor(PFET, 500, on_grid(20_000 * count / max(weight, 1)), count)


def clamps(net: str) -> list[Part]:
    """A minimum-width transistor, turned off, gives a net a junction to each supply.

    The foundry's model of a resistor turns negative at hundreds of volts, and ngspice can find an
    operating point there if nothing but resistors meet on a net.
    """
    rails = {NFET: "vss", PFET: "vdd"}
    return [
        part(
            f"clamp_{net}_{rail}",
            Transistor(kind, MIN_WIDTH_NM, 500),
            f"{net} {rail} {rail} {rail}",
        )
        for kind, rail in rails.items()
    ]


def bias_cell(lines: int = len(LINES), copies: int = 1) -> Cell:
    """The bias cell drives the first `lines` gate lines, and at least the two that a neuron needs.

    Every device between two lines is a stack. Its current then hardly depends on its drain's
    voltage, so the lines keep their ratios as the supply moves. The pin's current is the same for
    any number of `copies`.
    """
    used = LINES[: max(lines, 2)]
    diode = BIAS.sink("diode_bias", "bias", round(BIAS_AMPS / UNIT_AMPS / BIAS.weight))
    # The ratio of each feed stack to its diode stack gives the ratio of the two lines' weights.
    parts = _derive(STRONG, (1, 13, 17_500), BIAS, (11, 6, 14_700), 2)
    if FINE in used:
        parts += _derive(FINE, (12, 3, 17_000), BIAS, (1, 5, 17_000), 1)
    if FINEST in used:
        parts += _derive(FINEST, (12, 3, 17_000), FINE, (1, 5, 17_000), 1)
    parts += [
        sink("feed_pbias", "pbias", 1),
        part("diode_pbias", SOURCE_FINGER, "pbias pbias vdd vdd"),
        # `level` is the common mode of u, from a diode-connected copy of a synapse's input stage.
        # The idle gate of a constant input is tied to it.
        BIAS.sink("level_tail", "level_source", 4),
        part("level_diode", Transistor(NFET, 1_600, 2_200, 8), "level level level_source vss"),
        part("level_load", load(1), "level level_source vdd vdd"),
    ]
    nets = tuple(line.net for line in used)
    return Cell(
        "bias",
        (*nets, "pbias", "level", "vdd", "vss"),
        (diode, *(each.times(copies) for each in parts)),
    )


def _derive(line: Line, diode: Stack, parent: Line, feed: Stack, mirror_fingers: int) -> list[Part]:
    """A cascoded PMOS mirror carries a current from the `parent` line into `line`'s diode."""
    # The mirror is as long as the models allow, for matching. The cascode is short, for headroom.
    net, mirror = f"feed_{line.net}", Transistor(PFET, 1_000, MAX_LENGTH_NM, mirror_fingers)
    cascode = Transistor(PFET, 2_000, 1_000, mirror_fingers)
    parts = [*parent.stack(net, net, *feed), *line.stack(f"diode_{line.net}", line.net, *diode)]
    for name, drain in (f"in_{line.net}", net), (f"out_{line.net}", line.net):
        parts += in_series(part(f"mirror_{name}", mirror, f"{name} {net} vdd vdd"), 2)
        parts.append(part(f"cascode_{name}", cascode, f"{drain} {net} {name} vdd"))
    return parts


def rest_guesses(
    rest_volts: Mapping[str, float], instance: str, bias: Cell, stems: Mapping[str, str]
) -> dict[str, float]:
    """The volts of an instance's bias network, and of its `stems`, whose kinds are given."""
    kinds = {net: net for net in bias.ports[1:-2]}
    kinds |= {"xbias.level_source": "source", "xbias.feed_strong": "feed_strong"}
    kinds |= {f"{stem}_{side}": kind for stem, kind in stems.items() for side in "pm"}
    inside = {f"{instance}.{net}": rest_volts[kind] for net, kind in kinds.items()}
    return {"bias": rest_volts["bias"]} | inside


def release_cell(neurons: int = 1) -> Cell:
    """`run` is the inverse of `reset`, and rises within nanoseconds."""
    count = math.ceil(neurons / 4)  # a finger for every four neurons' switches
    down = part("down", Transistor(NFET, 1_000, 300, count), "run reset vss vss")
    # The rising edge releases the neurons, so the PMOS is the stronger.
    up = part("up", Transistor(PFET, 4_000, 300, count), "run reset vdd vdd")
    return Cell("release", ("reset", "run", "vdd", "vss"), (down, up))
