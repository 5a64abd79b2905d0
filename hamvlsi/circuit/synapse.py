"""The synapse: a cascoded differential pair that gives (tail current) x f(u) to two summing lines.

The tail sets the weight. The pair is scaled with it, since its current density sets the shape of f.
"""

from dataclasses import dataclass

from hamvlsi.circuit.bias import LINES, UNIT_FINGERS
from hamvlsi.circuit.schematic import Cell, part
from hamvlsi.pdk.devices import MAX_LENGTH_NM, MIN_WIDTH_NM, NFET, Transistor, on_grid

PAIR_FINGER = Transistor(NFET, 1_600, 1_500)  # short, so that a small weight can still match it
PAIR_FINGERS_PER_WEIGHT = 7
CASCODE_LENGTH_NM = 300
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

    @property
    def gate_area_nm2(self) -> int:
        return self.pair.count * self.pair.width_nm * self.pair.length_nm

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
        for side, other in ("pm", "mp"):
            parts += [
                part(f"pair_{side}", self.pair, f"drain_{side} in_{side} source vss"),
                part(f"cascode_{side}", cascode, f"sum_{other} vdd drain_{side} vss"),
            ]
        ports = ("in_p", "in_m", "sum_p", "sum_m", *nets, "vdd", "vss")
        return Cell("synapse", ports, tuple(parts))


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
