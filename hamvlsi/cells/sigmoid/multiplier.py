"""The multiplier is a Gilbert cell, folded so that every input has a neuron's common mode.

    tail -> first factor's pair -> fold -> mirrors -> next factor's pairs, whose drains cross

A mirror that carries a small weight's nanoamperes is either slow or ill matched. So every factor
but the last works on a large current, and the last mirror divides that down to the weight.
"""

import math
from dataclasses import dataclass, replace

from hamvlsi.cells.sigmoid.bias import BIAS
from hamvlsi.cells.sigmoid.synapse import CASCODE_LENGTH_NM, Synapse, Tail
from hamvlsi.circuit.schematic import Cell, Part, in_series, part, stacked_side
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import (
    MAX_LENGTH_NM,
    MIN_WIDTH_NM,
    NFET,
    PFET,
    PFET_LOW_THRESHOLD,
    on_grid,
)

# These are the gate areas at a scale of 1, at which each adds about 1% of mismatch.
FEED_UM2, MIRROR_UM2 = 25, 60
FEED_WIDTH_NM = 500
FEED_SQUARES = 50  # length over width for a weight of 1: far into strong inversion
FOLD = Transistor(PFET_LOW_THRESHOLD, 1_000, 1_000)  # a cascode: small, as it needs no matching
SINK_CASCODE = Transistor(NFET, 1_000, 1_000)  # without it, the supply would move the weight
MIN_DEPTH = 2
# The top device of a stack drifts from the others, by 6% at 85 C. It is a small part of the long
# output stack. In the short diode stack it is this many times as wide, so that it counts as little.
CAP_WIDTH = 2
MIRROR_UNIT = Transistor(NFET, 2_000, 1_600)  # small, so that whole numbers of it give any ratio
MAX_GROWTH = 3
QUICK_DEPTH = 8  # a stack lags as the square of its length: this one by 0.2 us

Stacked = tuple[Transistor, int]  # a unit device, and how many are in series


@dataclass(frozen=True)
class Multiplier:
    """A multiplier draws a weight times the product of the sigmoids of two or three inputs."""

    pair: Transistor  # the differential pair of the last factor
    front: Synapse  # its tail feeds the first factor, and its pair is that of all but the last
    factors: int
    spare: float  # a fraction of the tail that keeps a mirror biased when its factor saturates
    scale: float  # it multiplies the gate areas
    ratio: float  # the last mirror's nominal division

    @property
    def tail(self) -> Tail:
        return self.front.tail

    @property
    def inputs(self) -> dict[str, int]:
        """The stems of its input ports with their gate areas, from the tail upwards."""
        early = {
            f"by{k}": self.front.gate_area_nm2 * min(k + 1, 2) for k in range(self.factors - 1)
        }
        return early | {"in": 2 * self.pair.count * self.pair.width_nm * self.pair.length_nm}

    @property
    def cell(self) -> Cell:
        front, stems = self.front, [*self.inputs]
        cascode = Transistor(NFET, MIN_WIDTH_NM, CASCODE_LENGTH_NM, self.pair.count)
        parts = [*self.tail.parts, *self._supply()]
        for s, other in ("pm", "mp"):
            nets = f"product0_{s} by0_{s} source vss"
            parts += stacked_side("pair", s, front.pair, nets, front.depth)
            parts += [part(f"cascode_{s}", cascode, f"sum_{other} vdd drain_{s} vss")]
        for k, gates in enumerate(stems[1:]):
            if gates == stems[-1]:
                drains, ratio, pair, depth = "drain", self.ratio, self.pair, 1
            else:
                drains, ratio = f"product{k + 1}", 1 + 2 * self.spare
                pair, depth = front.pair, front.depth
            parts += self._fold(f"product{k}", ratio)
            for s, other in ("pm", "mp"):
                for way, drain, gate in ("along", s, "p"), ("across", other, "m"):
                    nets = f"{drains}_{drain} {gates}_{gate} product{k}_source_{s} vss"
                    parts += stacked_side(f"{gates}_{way}", s, pair, nets, depth)
        inputs = (f"{stem}_{side}" for stem in stems for side in "pm")
        return Cell(
            "multiplier", (*inputs, "sum_p", "sum_m", "bias", "strong", "vdd", "vss"), tuple(parts)
        )

    def trimmed(self, factor: float) -> "Multiplier":
        """The same multiplier, with its weight this many times larger."""
        return replace(self, front=self.front.trimmed(factor))

    @property
    def _feed(self) -> Stacked:
        squares = FEED_SQUARES / self.tail.weight
        area_nm2 = 1e6 * FEED_UM2 * self.scale
        count = max(1, round(math.sqrt(area_nm2 / squares) / FEED_WIDTH_NM))
        length_nm = squares * count * FEED_WIDTH_NM
        depth = math.ceil(length_nm / MAX_LENGTH_NM)
        return Transistor(PFET, FEED_WIDTH_NM, on_grid(length_nm / depth), count), depth

    def _supply(self) -> list[Part]:
        """It biases each feed, a PMOS current source, to the tail current and the spare."""
        finger_nm = BIAS.weight * MAX_LENGTH_NM / self.tail.weight / (1 + self.spare)
        count, (feed, depth) = int(MAX_LENGTH_NM / finger_nm), self._feed
        diode = in_series(part("supply_diode", feed, "supply supply vdd vdd"), depth)
        return [BIAS.sink("supply_sink", "supply", count, on_grid(count * finger_nm)), *diode]

    def _fold(self, stem: str, ratio: float) -> list[Part]:
        """A folded cascode mirrors each line's current into the tail of a differential pair.

        What one line leaves of its feed's constant current is the other line's current. No signal
        reaches a feed's gate, so its size costs no delay.
        """
        (feed, feed_depth), parts = self._feed, []
        (diode, diode_depth), (sink, sink_depth) = _mirror(ratio, self.scale)
        cap = replace(diode, count=CAP_WIDTH * diode.count)
        for s, other in ("pm", "mp"):
            folded, capped, sunk = (f"{stem}_{net}_{s}" for net in ("folded", "capped", "sunk"))
            parts += [
                *stacked_side(f"{stem}_feed", s, feed, f"{stem}_{s} supply vdd vdd", feed_depth),
                part(f"{stem}_fold_{s}", FOLD, f"{stem}_folded_{other} source {stem}_{s} vdd"),
                part(f"{stem}_diode_cap_{s}", cap, f"{folded} {folded} {capped} vss"),
                *stacked_side(f"{stem}_diode", s, diode, f"{capped} {folded} vss vss", diode_depth),
                *stacked_side(f"{stem}_sink", s, sink, f"{sunk} {folded} vss vss", sink_depth),
                part(f"{stem}_cascode_{s}", SINK_CASCODE, f"{stem}_source_{s} strong {sunk} vss"),
            ]
        return parts


def _mirror(ratio: float, scale: float) -> tuple[Stacked, Stacked]:
    """A mirror's diode and its output are stacks of one unit device, so that they track over PVT.

    The output lags as its area over its current, so the last mirror's grows less than its diode.
    """
    area_um2 = MIRROR_UM2 * (scale if ratio < 2 else min(scale, math.sqrt(scale), MAX_GROWTH))
    longer = math.sqrt(ratio * area_um2 / MIRROR_UM2 / scale)
    diode_depth = max(MIN_DEPTH, round(QUICK_DEPTH / longer))
    diode_length = diode_depth + 1 / CAP_WIDTH
    near = max(MIN_DEPTH, round(diode_length * longer))
    unit_um2 = MIRROR_UNIT.width_nm * MIRROR_UNIT.length_nm / 1e6
    count = max(1, round(area_um2 / unit_um2 / near / min(1, ratio)))
    diode_count = max(1, round(ratio * count * diode_length / near))
    depth = max(MIN_DEPTH, round(ratio * count * diode_length / diode_count))
    diode, output = (replace(MIRROR_UNIT, count=each) for each in (diode_count, count))
    return (diode, diode_depth), (output, depth)
