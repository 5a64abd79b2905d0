"""The bias network: from one pin's current, the gate lines of every current source."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk.devices import BIAS_AMPS, NFET, PFET, PFET_LOW_THRESHOLD, Transistor, on_grid

UNIT_FINGERS = 8  # of the first line: the tail of a synapse of weight 1
UNIT_AMPS = 100e-9


@dataclass(frozen=True)
class Line:
    """A gate line. Each finger on it is one step of weight."""

    net: str
    finger: Transistor
    weight: float  # of one finger, nominally
    diode_fingers: int

    def sink(self, name: str, drain: str, count: int, length_nm: int | None = None) -> Part:
        device = replace(self.finger, count=count, length_nm=length_nm or self.finger.length_nm)
        return part(name, device, f"{drain} {self.net} vss vss")


# A diode is large, so that its line soon drains what the release couples into it.
# Whole fingers match their diode in every corner. The lines whose fingers are trimmed in length
# keep to the bin above 8 um, where the threshold hardly depends on length.
LINES = (
    Line("bias", Transistor(NFET, 500, 20_000), 1 / 8, round(UNIT_FINGERS * BIAS_AMPS / UNIT_AMPS)),
    Line("fine1", Transistor(NFET, 500, 4_500), 1 / 64, 48),
    Line("fine2", Transistor(NFET, 500, 12_000), 1 / 256, 32),
    Line("fine3", Transistor(NFET, 500, 12_000), 1 / 4096, 32),
    Line("fine4", Transistor(NFET, 500, 12_000), 1 / 32768, 8),
)
SOURCE_FINGER = Transistor(PFET_LOW_THRESHOLD, 500, 8_000)  # mirrors one finger of `sink`


def sink(name: str, drain: str, count: int) -> Part:
    """A current sink where ratios are not critical: short fingers of about 40 nA each."""
    return LINES[0].sink(name, drain, count, length_nm=5_000)


def load(weight: float) -> Transistor:
    """One side's load for a tail current of `weight` units.

    Its gate goes to the shared source of the pair that its drain drives, which regulates the
    common mode. One current density everywhere puts every such source at one voltage.
    """
    count = max(1, int(weight))
    return Transistor(PFET, 500, on_grid(20_000 * count / max(weight, 1)), count)


def bias_cell(lines: int = len(LINES)) -> Cell:
    """With the first `lines` gate lines."""
    mirror = Transistor(PFET, 500, 10_000, 2)
    parts = [line.sink(f"diode_{line.net}", line.net, line.diode_fingers) for line in LINES[:lines]]
    for coarse, fine in pairwise(LINES[:lines]):
        feed = f"feed_{fine.net}"
        parts += [
            coarse.sink(feed, feed, round(fine.diode_fingers * fine.weight / coarse.weight)),
            part(f"mirror_in_{fine.net}", mirror, f"{feed} {feed} vdd vdd"),
            part(f"mirror_out_{fine.net}", mirror, f"{fine.net} {feed} vdd vdd"),
        ]
    parts += [
        sink("feed_pbias", "pbias", 1),
        part("diode_pbias", SOURCE_FINGER, "pbias pbias vdd vdd"),
        # `level` is the common mode of a potential: a constant input's gate rests there.
        LINES[0].sink("level_tail", "level_source", UNIT_FINGERS // 2),
        part("level_diode", Transistor(NFET, 1_600, 2_200, 8), "level level level_source vss"),
        part("level_load", load(1), "level level_source vdd vdd"),
    ]
    nets = tuple(line.net for line in LINES[:lines])
    return Cell("bias", (*nets, "pbias", "level", "vdd", "vss"), tuple(parts))


def release_cell(neurons: int = 1) -> Cell:
    """`run` is the inverse of `reset`, and rises within nanoseconds."""
    count = math.ceil(neurons / 4)
    down = part("down", Transistor(NFET, 1_000, 300, count), "run reset vss vss")
    up = part("up", Transistor(PFET, 4_000, 300, count), "run reset vdd vdd")
    return Cell("release", ("reset", "run", "vdd", "vss"), (down, up))
