"""The synapse: a cascoded differential pair that gives (tail current) x f(u) to two summing lines.

The tail sets the weight. The pair is scaled with it, since its current density sets the shape of f.
"""

from dataclasses import dataclass, replace

from hamvlsi.circuit.bias import LINES, UNIT_FINGERS
from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk.devices import MAX_LENGTH_NM, MIN_WIDTH_NM, NFET, PFET, Transistor, on_grid

PAIR_FINGER = Transistor(NFET, 1_600, 1_500)  # short, so that a small weight can still match it
PAIR_FINGERS_PER_WEIGHT = 7
CASCODE_LENGTH_NM = 300
MIRROR_NM = (500, 6_000)  # a multiplier's: larger ones match better, and lag more
WHOLE_LINES = 2  # these lines take whole fingers; one of the others takes the trimmed rest
MIN_WEIGHT = 1.3 * LINES[-1].weight  # within the trim of the last line's one finger


@dataclass(frozen=True)
class Tail:
    fingers: tuple[int, ...]  # on each bias line
    trimmed_nm: int  # the length of the fingers beyond the whole lines


@dataclass(frozen=True)
class Synapse:
    pair: Transistor
    tail: Tail
    factors: int = 1  # with more, it is a multiplier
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
    def cell(self) -> Cell:
        """Currents are pulled from the summing lines, which raises the target's output."""
        cascodes = max(1, round(self.tail.fingers[0] / UNIT_FINGERS))
        cascode = Transistor(NFET, MIN_WIDTH_NM, CASCODE_LENGTH_NM, cascodes)
        parts, nets = [], []
        for index, (line, count) in enumerate(zip(LINES, self.tail.fingers, strict=True)):
            if count:
                length_nm = self.tail.trimmed_nm if index >= WHOLE_LINES else None
                parts.append(line.sink(f"tail_{line.net}", "source", count, length_nm))
                nets.append(line.net)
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
            parts += self._multiply(drains[k], gates, drains[k + 1], cascodes)
        inputs = (f"{stem}_{side}" for stem in self.inputs for side in "pm")
        ports = (*inputs, "sum_p", "sum_m", *nets, "vdd", "vss")
        return Cell("synapse" if self.factors == 1 else "multiplier", ports, tuple(parts))

    def _multiply(self, currents: str, gates: str, drains: str, count: int) -> list[Part]:
        """Each current is mirrored into the tail of a pair of its own, and their drains cross.

        The mirrors fold Gilbert's stack, so every input has the common mode that a neuron gives.
        """
        up, down = (Transistor(kind, *MIRROR_NM, count) for kind in (PFET, NFET))
        parts = []
        for s, other in ("pm", "mp"):
            given, folded, source = (f"{currents}{stem}_{s}" for stem in ("", "_fold", "_source"))
            parts += [
                part(f"{currents}_up_in_{s}", up, f"{given} {given} vdd vdd"),
                part(f"{currents}_up_out_{s}", up, f"{folded} {given} vdd vdd"),
                part(f"{currents}_down_in_{s}", down, f"{folded} {folded} vss vss"),
                part(f"{currents}_down_out_{s}", down, f"{source} {folded} vss vss"),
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
    count = max(1, round(fingers))
    width_nm, length_nm = PAIR_FINGER.width_nm * fingers / count, float(PAIR_FINGER.length_nm)
    if width_nm < PAIR_FINGER.width_nm / 2:  # a narrow channel bends, and a short one bends back
        length_nm = max(length_nm * width_nm / (PAIR_FINGER.width_nm / 2), length_nm / 2)
    return Transistor(NFET, max(MIN_WIDTH_NM, on_grid(width_nm)), on_grid(length_nm), count)


def tail_for(weight: float, like: Tail | None = None) -> Tail:
    """The fingers whose nominal weights add up to `weight`.

    The counts of `like` are kept while they will do, so that a correction moves only the trimmed
    length: a count that flips brings its own small error, and the sizing would never settle.
    """
    fingers = [0] * len(LINES)
    reserve = LINES[WHOLE_LINES].weight  # leaves the trim something to work on
    for index, line in enumerate(LINES[:WHOLE_LINES]):
        fingers[index] = max(0, int((weight - reserve) / line.weight))
        if (
            like
            and 0.7 * reserve <= weight - like.fingers[index] * line.weight <= 1.4 * line.weight
        ):
            fingers[index] = like.fingers[index]
        weight -= fingers[index] * line.weight
    trims = range(WHOLE_LINES, len(LINES))
    index = next((index for index in trims if weight >= 0.7 * LINES[index].weight), trims[-1])
    count = max(1, round(weight / LINES[index].weight))
    for kept in trims:
        if like and 0.62 <= like.fingers[kept] * LINES[kept].weight / weight <= 1.65:
            index, count = kept, like.fingers[kept]
    fingers[index] = count
    line = LINES[index]
    length_nm = line.finger.length_nm * count * line.weight / weight
    return Tail(tuple(fingers), on_grid(min(length_nm, MAX_LENGTH_NM)))


UNIT_SYNAPSE = Synapse(pair_for(1), Tail((UNIT_FINGERS,) + (0,) * (len(LINES) - 1), 0))
