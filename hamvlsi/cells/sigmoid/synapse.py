"""A synapse is an OTA: a cascoded differential pair that gives (tail current) x f(u).

The tail current sets the weight. The differential pair is scaled with it, since the pair's current
density sets the shape of f.
"""

import math
from dataclasses import dataclass, replace

from hamvlsi.cells.sigmoid.bias import BIAS, FINE, FINEST, LINES, STRONG, Line
from hamvlsi.circuit.schematic import Cell, Part, in_series, part, stacked_side
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MAX_LENGTH_NM, MIN_WIDTH_NM, NFET, on_grid

# The finger is short, so that a small weight can still match its delay. It is wide, since the gain
# of a narrower finger moves with temperature and supply by an amount that depends on its width.
PAIR_FINGER = Transistor(NFET, 5_300, 1_400)
PAIR_FINGERS_PER_WEIGHT = 2
NARROW_NM = 800  # below this width, the narrow-channel effect changes the shape of f
NARROW_WEIGHT, WIDE_WEIGHT = 0.05, 0.165  # one finger takes no weight that lies well between them
CONSTANT_PAIR = Transistor(NFET, MIN_WIDTH_NM, 500)  # a switch, small against charge injection
CASCODE_LENGTH_NM = 300  # short, so that it adds little delay
MIN_WEIGHT = 4e-5
# A stack's unit device keeps to the longest model bin, where the threshold hardly varies with L.
UNIT_LENGTH_NM = (8_200, MAX_LENGTH_NM - 200)
# A corner still moves the threshold by the length. On the line `bias`, a stack of these tracks one
# on `strong`, and a stack of 19 um devices is 1% off.
TRACKING_UNIT_NM = 15_500
LENGTH_MARGIN = 1.02  # a first guess leaves this margin for corrections
# The top device of a stack has its own dependence on temperature, so large weights track each other
# when their stacks are about as deep. In a weak stack, depth keeps the supply from moving it.
STRONG_DEPTH, WEAK_DEPTH = 9, 3
WEAK_TAIL_NM = 45_000  # the minimum total length of a tail in weak or moderate inversion
WEAK_SPREAD = 3  # a weak tail's mismatch over a strong one's, at one area
MIN_WEIGHTS = {STRONG: 0.2, BIAS: 0.02, FINE: 0.001, FINEST: 0}


@dataclass(frozen=True, order=True)
class Tail:
    """A tail current source is two series stacks, one above the other.

    If their numbers of unit devices differ by one, any total length on the grid can be drawn.
    """

    line: int  # the index of its gate line in LINES
    count: int  # fingers in parallel
    depth: int  # unit devices in series
    length_nm: int  # their total length

    @property
    def weight(self) -> float:
        """The nominal weight, from the ratio of the sizes alone."""
        return LINES[self.line].weight * self.count * MAX_LENGTH_NM / self.length_nm

    @property
    def parts(self) -> list[Part]:
        line, uppers = LINES[self.line], self.depth // 2
        mean_nm = on_grid(self.length_nm / self.depth)
        rest_nm = self.length_nm - self.depth * mean_nm
        upper_nm, lower_nm = mean_nm - rest_nm, mean_nm + rest_nm
        if self.depth % 2 == 0:
            upper_nm, lower_nm = mean_nm, on_grid(mean_nm + rest_nm / uppers)
        upper = line.sink("tail_upper", "source", self.count, upper_nm, "middle")
        lower = line.sink("tail_lower", "middle", self.count, lower_nm)
        return [*in_series(upper, uppers), *in_series(lower, self.depth - uppers)]


@dataclass(frozen=True)
class Synapse:
    """A synapse's sizes are those of its differential pair and of its tail."""

    pair: Transistor
    tail: Tail
    factors: int = 1  # with none, it is a constant input
    skew: int = 1  # the pair's plus side is this many times its minus side
    depth: int = 1  # unit devices in series, on each side of the pair

    @property
    def gate_area_nm2(self) -> int:
        """The mean area of gate on each of its two input lines."""
        pair = self.pair
        return self.depth * pair.count * pair.width_nm * pair.length_nm * (self.skew + 1) // 2

    @property
    def inputs(self) -> dict[str, int]:
        """The stems of its input ports, each with the area of gate on it."""
        return {"in": self.gate_area_nm2} if self.factors else {}

    @property
    def cell(self) -> Cell:
        """Currents are pulled from the summing lines, which raises the target's output."""
        # An asymmetric pair has many small fingers. As many cascodes would load its idle side.
        cascodes = self.pair.count if self.skew == 1 else math.ceil(self.tail.weight)
        cascode = Transistor(NFET, MIN_WIDTH_NM, CASCODE_LENGTH_NM, cascodes)
        parts, line = self.tail.parts, LINES[self.tail.line].net
        if not self.factors:  # while `on` is low, the tail's current comes from the supply instead
            parts += [
                part("steer", self.pair, "drain on source vss"),
                part("dump", self.pair, "vdd level source vss"),
                part("cascode", cascode, "sum_m vdd drain vss"),
            ]
            return Cell("constant", ("on", "level", "sum_m", line, "vdd", "vss"), tuple(parts))
        for s, other in ("pm", "mp"):
            pair = replace(self.pair, count=self.pair.count * (self.skew if s == "p" else 1))
            parts += stacked_side("pair", s, pair, f"drain_{s} in_{s} source vss", self.depth)
            parts += [part(f"cascode_{s}", cascode, f"sum_{other} vdd drain_{s} vss")]
        ports = ("in_p", "in_m", "sum_p", "sum_m", line, "vdd", "vss")
        return Cell("synapse", ports, tuple(parts))

    def trimmed(self, factor: float) -> "Synapse":
        """The same synapse, with its tail current this many times larger."""
        return replace(self, tail=tail_for(self.tail.weight * factor, like=self.tail))


def asymmetric_pair_for(weight: float, skew: int) -> Transistor:
    """The minus side of an asymmetric pair, which has a plain pair's mean current density."""
    fingers = 2 * weight * PAIR_FINGERS_PER_WEIGHT / (skew + 1)
    return pair_for(fingers / PAIR_FINGERS_PER_WEIGHT)


def pair_for(weight: float) -> Transistor:
    """The first guess has the replica's gate area per unit of weight, as near as can be drawn."""
    fingers = weight * PAIR_FINGERS_PER_WEIGHT
    count = max(1, int(fingers + 0.6))
    width_nm, length_nm = PAIR_FINGER.width_nm * fingers / count, float(PAIR_FINGER.length_nm)
    if width_nm < NARROW_NM:  # a short channel offsets a narrow one's nonlinearity
        length_nm = max(length_nm * width_nm / NARROW_NM, length_nm / 2)
    return Transistor(NFET, max(MIN_WIDTH_NM, on_grid(width_nm)), on_grid(length_nm), count)


def steady_pair_for(weight: float) -> Transistor:
    """At 85 C a finger near 1 um wide gains 1.5% on a wide one. Narrower ones hardly do."""
    count = max(1, int(weight / NARROW_WEIGHT + 0.6)) if weight < WIDE_WEIGHT else 1
    finger = pair_for(weight / count)
    return replace(finger, count=count * finger.count)


def first_tail(weight: float, area_um2: float = 0.0, line: Line | None = None) -> Tail:
    """The tail with the fewest fingers that has this gate area, or more in weak inversion."""
    line = line or line_for(weight)
    finger_nm = line.weight * MAX_LENGTH_NM / weight  # the length that one alone would have
    min_nm = STRONG_DEPTH * UNIT_LENGTH_NM[0] * LENGTH_MARGIN if line == STRONG else WEAK_TAIL_NM
    area_nm2 = 1e6 * area_um2 * (1 if line == STRONG else WEAK_SPREAD)
    count = math.ceil(max(min_nm / finger_nm, math.sqrt(area_nm2 / line.width_nm / finger_nm)))
    return tail_on(line, weight, count)


def tracking(tail: Tail) -> Tail:
    """The tail with the depth at which it follows a multiplier's tail through the corners."""
    if LINES[tail.line] != BIAS:
        return tail
    return replace(tail, depth=max(WEAK_DEPTH, round(tail.length_nm / TRACKING_UNIT_NM)))


def tail_for(weight: float, like: Tail) -> Tail:
    """The tail whose nominal weight is `weight`.

    The line and the counts of `like` are kept while they will do, so that a correction moves only
    the length: a count that flips brings its own small error, and the sizing would never settle.
    """
    tail = tail_on(LINES[like.line], weight, like.count)
    fits = UNIT_LENGTH_NM[0] <= tail.length_nm / like.depth <= UNIT_LENGTH_NM[1]
    return replace(tail, depth=like.depth) if fits else tail


def tail_on(line: Line, weight: float, count: int) -> Tail:
    length_nm = on_grid(line.weight * count * MAX_LENGTH_NM / weight)
    depth = max(WEAK_DEPTH, math.ceil(LENGTH_MARGIN * length_nm / UNIT_LENGTH_NM[1]))
    if line == STRONG:
        depth = max(depth, STRONG_DEPTH) // 2 * 2 + 1
    return Tail(LINES.index(line), count, depth, length_nm)


def line_for(weight: float) -> Line:
    return next(line for line, minimum in MIN_WEIGHTS.items() if weight >= minimum)


UNIT_SYNAPSE = Synapse(pair_for(1), first_tail(1))
