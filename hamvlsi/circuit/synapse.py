"""The synapse: a cascoded differential pair that gives (tail current) x f(u) to two summing lines.

The tail sets the weight. The pair is scaled with it, since its current density sets the shape of f.
"""

import math
from dataclasses import dataclass, replace

from hamvlsi.circuit.bias import BIAS, FINE, FINEST, LINES, STRONG, Line
from hamvlsi.circuit.schematic import Cell, Part, in_series, part
from hamvlsi.pdk.devices import (
    MAX_LENGTH_NM,
    MIN_WIDTH_NM,
    NFET,
    PFET_LOW_THRESHOLD,
    Transistor,
    on_grid,
)

# Short, so that a small weight can still match its delay. And wide, since the gain of a narrower
# finger moves with temperature and supply by an amount that depends on its width.
PAIR_FINGER = Transistor(NFET, 5_300, 1_400)
PAIR_FINGERS_PER_WEIGHT = 2
NARROW_NM = 800
NARROW_WEIGHT, WIDE_WEIGHT = 0.05, 0.165  # one finger takes no weight that lies well between them
CONSTANT_PAIR = Transistor(NFET, MIN_WIDTH_NM, 500)  # only a switch, and the smaller the less kick
CASCODE_LENGTH_NM = 300
# A multiplier's. Larger ones match better, and lag more. The low threshold leaves the pair room.
MIRROR_FINGERS = (
    Transistor(PFET_LOW_THRESHOLD, 500, 8_000),
    Transistor(NFET, 500, 8_000),
    Transistor(PFET_LOW_THRESHOLD, 2_000, 500),  # cascodes, or the supply would move the weight
    Transistor(NFET, 500, 1_000),
)
MIN_WEIGHT = 4e-5
# A link keeps to the longest bin, where the threshold hardly depends on length.
LINK_NM = (8_200, MAX_LENGTH_NM - 200)
LINK_ROOM = 1.02  # that a first guess leaves for corrections
# The top link of a stack has its own dependence on temperature, so large weights track each other
# when their stacks are about as deep. In a weak stack, depth keeps the supply from moving it.
STRONG_LINKS, WEAK_LINKS = 9, 3
WEAK_TAIL_NM = 45_000  # the least
WEAK_SPREAD = 3  # a weak tail's mismatch over a strong one's, at one area
LEAST_WEIGHTS = {STRONG: 0.2, BIAS: 0.02, FINE: 0.001, FINEST: 0}


@dataclass(frozen=True)
class Tail:
    """Two stacks in series. If their links differ by one in number, any length can be had."""

    line: int  # in LINES
    count: int  # of fingers in parallel
    links: int
    length_nm: int  # of them all

    @property
    def weight(self) -> float:
        """Nominally."""
        return LINES[self.line].weight * self.count * MAX_LENGTH_NM / self.length_nm

    @property
    def parts(self) -> list[Part]:
        line, uppers = LINES[self.line], self.links // 2
        mean_nm = on_grid(self.length_nm / self.links)
        rest_nm = self.length_nm - self.links * mean_nm
        upper_nm, lower_nm = mean_nm - rest_nm, mean_nm + rest_nm
        if self.links % 2 == 0:
            upper_nm, lower_nm = mean_nm, on_grid(mean_nm + rest_nm / uppers)
        upper = line.sink("tail_upper", "source", self.count, upper_nm, "middle")
        lower = line.sink("tail_lower", "middle", self.count, lower_nm)
        return [*in_series(upper, uppers), *in_series(lower, self.links - uppers)]


@dataclass(frozen=True)
class Synapse:
    pair: Transistor
    tail: Tail
    factors: int = 1  # with more, it is a multiplier; with none, a constant input
    skew: int = 1  # the pair's plus side is this many times its minus side

    @property
    def gate_area_nm2(self) -> int:
        """On each line of an input, on average."""
        return self.pair.count * self.pair.width_nm * self.pair.length_nm * (self.skew + 1) // 2

    @property
    def inputs(self) -> list[str]:
        """The stems of its input ports, in the order in which the tail's current meets them."""
        return [*(f"by{k}" for k in range(self.factors - 1)), "in"]

    @property
    def lines(self) -> list[Line]:
        """The bias lines that it needs, the finest last."""
        used = {LINES[self.tail.line], *[STRONG, FINEST] * (self.factors > 1)}
        return [line for line in LINES if line in used]

    @property
    def cell(self) -> Cell:
        """Currents are pulled from the summing lines, which raises the target's output."""
        # A skewed pair has many small fingers. As many cascodes would only load its idle side.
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
        drains = [*(f"product{k}" for k in range(self.factors - 1)), "drain"]
        for side, other in ("pm", "mp"):
            pair = replace(self.pair, count=self.pair.count * (self.skew if side == "p" else 1))
            parts += [
                part(
                    f"pair_{side}", pair, f"{drains[0]}_{side} {self.inputs[0]}_{side} source vss"
                ),
                part(f"cascode_{side}", cascode, f"sum_{other} vdd drain_{side} vss"),
            ]
        for k, gates in enumerate(self.inputs[1:]):
            parts += self._multiply(
                drains[k], gates, drains[k + 1], max(1, round(self.tail.weight))
            )
        inputs = (f"{stem}_{side}" for stem in self.inputs for side in "pm")
        lines = [each.net for each in self.lines] + ["pbias"] * (self.factors > 1)
        ports = (*inputs, "sum_p", "sum_m", *lines, "vdd", "vss")
        return Cell("synapse" if self.factors == 1 else "multiplier", ports, tuple(parts))

    def _multiply(self, currents: str, gates: str, drains: str, count: int) -> list[Part]:
        """Each current is mirrored into the tail of a pair of its own, and their drains cross.

        The mirrors fold Gilbert's stack, so every input has the common mode that a neuron gives.
        A trickle into both keeps a starved mirror awake, and cancels where the drains cross.
        """
        up, down, upper, lower = (replace(finger, count=count) for finger in MIRROR_FINGERS)
        parts = []
        for s, other in ("pm", "mp"):
            given, folded, source = (f"{currents}{stem}_{s}" for stem in ("", "_fold", "_source"))
            parts += [
                FINEST.sink(f"{currents}_trickle_{s}", given, 1, LINK_NM[0]),
                part(f"{currents}_up_in_{s}", up, f"{given} {given} vdd vdd"),
                part(f"{currents}_up_out_{s}", up, f"{folded}_up {given} vdd vdd"),
                part(f"{currents}_up_cascode_{s}", upper, f"{folded} pbias {folded}_up vdd"),
                part(f"{currents}_down_in_{s}", down, f"{folded} {folded} vss vss"),
                part(f"{currents}_down_out_{s}", down, f"{folded}_down {folded} vss vss"),
                part(f"{currents}_down_cascode_{s}", lower, f"{source} strong {folded}_down vss"),
                part(f"{gates}_along_{s}", self.pair, f"{drains}_{s} {gates}_p {source} vss"),
                part(f"{gates}_across_{s}", self.pair, f"{drains}_{other} {gates}_m {source} vss"),
            ]
        return parts


def skewed_pair_for(weight: float, skew: int) -> Transistor:
    """The minus side of a skewed pair, whose fingers together have a plain pair's density."""
    fingers = 2 * weight * PAIR_FINGERS_PER_WEIGHT / (skew + 1)
    return pair_for(fingers / PAIR_FINGERS_PER_WEIGHT)


def pair_for(weight: float) -> Transistor:
    """A first guess: the replica's gate area a unit of weight, as near as drawn sizes come."""
    fingers = weight * PAIR_FINGERS_PER_WEIGHT
    count = max(1, int(fingers + 0.6))
    width_nm, length_nm = PAIR_FINGER.width_nm * fingers / count, float(PAIR_FINGER.length_nm)
    if width_nm < NARROW_NM:  # a narrow channel bends, and a short one bends back
        length_nm = max(length_nm * width_nm / NARROW_NM, length_nm / 2)
    return Transistor(NFET, max(MIN_WIDTH_NM, on_grid(width_nm)), on_grid(length_nm), count)


def steady_pair_for(weight: float) -> Transistor:
    """At 85 C a finger near 1 um wide gains 1.5% on a wide one. Narrower ones hardly do."""
    count = max(1, int(weight / NARROW_WEIGHT + 0.6)) if weight < WIDE_WEIGHT else 1
    finger = pair_for(weight / count)
    return replace(finger, count=count * finger.count)


def fingers_for(weight: float, area_um2: float = 0.0) -> int:
    """The fewest fingers in parallel whose tail has this area of gate, or more if it is weak."""
    line = _line_for(weight)
    finger_nm = line.weight * MAX_LENGTH_NM / weight  # the length that one alone would have
    least_nm = STRONG_LINKS * LINK_NM[0] * LINK_ROOM if line == STRONG else WEAK_TAIL_NM
    area_nm2 = 1e6 * area_um2 * (1 if line == STRONG else WEAK_SPREAD)
    return math.ceil(max(least_nm / finger_nm, math.sqrt(area_nm2 / line.width_nm / finger_nm)))


def tail_for(weight: float, like: Tail | None = None, count: int | None = None) -> Tail:
    """The tail whose nominal weight is `weight`.

    The line and the counts of `like` are kept while they will do, so that a correction moves only
    the length: a count that flips brings its own small error, and the sizing would never settle.
    """
    line = LINES[like.line] if like else _line_for(weight)
    count = like.count if like else count or fingers_for(weight)
    length_nm = on_grid(line.weight * count * MAX_LENGTH_NM / weight)
    if like and LINK_NM[0] <= length_nm / like.links <= LINK_NM[1]:
        return replace(like, length_nm=length_nm)
    links = max(WEAK_LINKS, math.ceil(LINK_ROOM * length_nm / LINK_NM[1]))
    if line == STRONG:
        links = max(links, STRONG_LINKS) // 2 * 2 + 1
    return Tail(LINES.index(line), count, links, length_nm)


def _line_for(weight: float) -> Line:
    return next(line for line, least in LEAST_WEIGHTS.items() if weight >= least)


UNIT_SYNAPSE = Synapse(pair_for(1), tail_for(1))
