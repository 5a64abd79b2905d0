"""The activation, which makes tanh(gain x state), and the readout are OTAs with resistive loads.

A differential pair's current is proportional to a neuron's state, and so is the voltage that it
makes across a resistor. Any synapse with that input voltage then draws its tanh.
"""

import math
from dataclasses import dataclass, replace

from hamvlsi.cells.sigmoid.bias import MOS_CAPACITOR, clamps, load, sink
from hamvlsi.cells.sigmoid.synapse import (
    CASCODE_LENGTH_NM,
    PAIR_FINGER,
    PAIR_FINGERS_PER_WEIGHT,
    pair_for,
)
from hamvlsi.circuit.schematic import Cell, Part, in_series, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET, on_grid, resistor

STAGE_GAIN = 8  # a later stage saturates this far out on the next sigmoid, which is flat there
MIN_GAIN, MAX_GAIN = 0.05, STAGE_GAIN**4
SEGMENT_NM = 32_000  # two of these a side give a gain near 1 for each unit of tail
TAIL_FINGER = Transistor(NFET, 500, 5_000)  # five of these carry one unit of tail current
TAIL_CASCODE = Transistor(NFET, 1_000, 1_000)  # without it, the supply would move the gain
TAIL_FINGERS_A_UNIT = 5
WEIGHT_A_UNIT = 2
STEEPENINGS = 0.045, 0.026  # for one stage, and for more, whose own compression does half the job
STEEPENING_DEPTH = 3
SATURATING_GAIN = 10
MAX_COPIES = 6  # with more current, the drop along the ground wires moves the gain
# A first pair of the usual length is steeper than a neuron's, and compresses a full swing by 0.4%.
# At this length that is about 0.1%, for more area and lag.
LINEAR_PAIR_NM = 1_850


@dataclass(frozen=True)
class Activation:
    """An activation is a cascade of gain stages, of which the first is trimmed."""

    units: int  # the first stage's tail current
    segment_nm: int  # the length of its resistors, which trim the gain
    later_stages: int
    copies: int = 1  # in parallel, against mismatch
    pair_length_nm: int = PAIR_FINGER.length_nm  # in the first stage

    @property
    def gate_area_nm2(self) -> int:
        pair = self._pair(0)
        return self.copies * pair.count * pair.width_nm * pair.length_nm

    @property
    def cell(self) -> Cell:
        sizes = [(self.units, self.segment_nm)] + [(STAGE_GAIN, SEGMENT_NM)] * self.later_stages
        stems = ["in", *(f"mid{k}" for k in range(self.later_stages)), "u"]
        parts = _sense("u", f"source{len(sizes)}")
        for k, (units, segment_nm) in enumerate(sizes):
            tail = replace(TAIL_FINGER, count=TAIL_FINGERS_A_UNIT * units)
            cascode = Transistor(NFET, 1_000, CASCODE_LENGTH_NM, math.ceil(units / 2))
            supply = _short_load(WEIGHT_A_UNIT * units, self._load_fingers(k))
            parts += [
                part(f"tail{k}", tail, f"sunk{k} gain vss vss"),
                part(
                    f"tail_cascode{k}",
                    replace(TAIL_CASCODE, count=units),
                    f"source{k} strong sunk{k} vss",
                ),
            ]
            parts += _resistors(stems[k + 1], segment_nm)
            for s, other in ("pm", "mp"):
                drain, line = f"drain{k}_{s}", f"{stems[k + 1]}_{other}"
                parts += [
                    part(f"pair{k}_{s}", self._pair(k), f"{drain} {stems[k]}_{s} source{k} vss"),
                    part(f"cascode{k}_{s}", cascode, f"{line} vdd {drain} vss"),
                    part(f"load{k}_{other}", supply, f"{line} source{k + 1} vdd vdd"),
                ]
        parts += _steepen(sizes[-1][1], STEEPENINGS[bool(self.later_stages)])
        ports = ("in_p", "in_m", "u_p", "u_m", "gain", "bias", "strong", "vdd", "vss")
        return Cell("activation", ports, tuple(parts)).times(self.copies)

    def _pair(self, stage: int) -> Transistor:
        units = STAGE_GAIN if stage else self.units
        pair = replace(PAIR_FINGER, count=PAIR_FINGERS_PER_WEIGHT * WEIGHT_A_UNIT * units)
        return pair if stage else replace(pair, length_nm=self.pair_length_nm)

    def _load_fingers(self, stage: int) -> int:
        """The first stage's mismatch counts most. Large loads would make the last one's ring."""
        if stage:
            return WEIGHT_A_UNIT * STAGE_GAIN // 4
        return min(WEIGHT_A_UNIT * self.units, STAGE_GAIN) if self.later_stages else self.units


def activation_for(gain: float) -> Activation:
    """The first guess. `gain` is the tanh's argument for a state at full scale."""
    later = max(0, math.ceil(math.log(gain, STAGE_GAIN)) - 1)
    first = gain / STAGE_GAIN**later
    return Activation(math.ceil(first), on_grid(SEGMENT_NM * first / math.ceil(first)), later)


def copies_for(gain: float, scale: float) -> int:
    """A steeper sigmoid spends more of its time saturated, where its errors do not count."""
    return min(max(1, round(scale * min(1, SATURATING_GAIN / gain))), MAX_COPIES)


def gain_bias_cell(copies: int = 1) -> Cell:
    """The line `gain` sets a current of (thermal voltage) / (resistance).

    A sigmoid's width goes as the thermal voltage, so an activation's gain then holds at any
    temperature, sheet resistance and bias. An amplifier whose inputs are as 6 to 1 holds its own
    offset across the resistors. Unlike a self-biased loop, it has no second state to start in.
    """
    finger = Transistor(NFET, 3_200, 3_000)  # wide enough for weak inversion at 40 nA
    mirror = Transistor(PFET, 500, 20_000)  # long, for matching, as is the next
    inner = Transistor(NFET, 1_000, 15_000, 6)
    damper = Transistor(PFET, 5_000, 10_000, 2)  # its gate is the loop's compensation capacitor
    parts = (
        sink("tail", "source", 1),
        part("narrow", replace(finger, count=4), "load top source vss"),
        part("wide", replace(finger, count=24), "feed bottom source vss"),
        part("load_in", mirror, "load load vdd vdd"),
        part("load_out", mirror, "feed load vdd vdd"),
        part("damper", damper, "vdd feed vdd vdd"),
        part("drop", Transistor(NFET, 2_000, 500), "vdd vdd top vss"),
        part("resistor_a", resistor(SEGMENT_NM), "top middle vss"),
        part("resistor_b", resistor(SEGMENT_NM), "middle bottom vss"),
        *clamps("middle"),
        part("sink", inner, "sunk inner vss vss"),
        part("sink_cascode", TAIL_CASCODE, "bottom strong sunk vss"),
        part("diode_inner", inner, "inner inner vss vss"),
        part("feed_inner", replace(mirror, count=6), "inner feed vdd vdd"),
        part("feed_gain", replace(mirror, count=24), "gain feed vdd vdd"),
        part("diode_gain", replace(TAIL_FINGER, count=16), "gain gain vss vss"),
    )
    return Cell("gain_bias", ("gain", "bias", "strong", "vdd", "vss"), parts).times(copies)


def readout_cell(fan_in: float) -> Cell:
    """Its summing lines show, as a voltage, the sum of the synapses that pull on them."""
    loads = (part(f"load_{s}", load(fan_in), f"sum_{s} source vdd vdd") for s in "pm")
    parts = (*_resistors("sum", SEGMENT_NM), *_sense("sum", "source"), *loads)
    return Cell("readout", ("sum_p", "sum_m", "bias", "vdd", "vss"), parts)


def _steepen(segment_nm: int, fraction: float) -> list[Part]:
    """A differential pair's sigmoid is 1% less steep than a tanh in the middle.

    This weak cross-coupled pair makes up for that: it adds `fraction` x tanh(u) to the output u.
    """
    finger_nm = TAIL_FINGER.length_nm * segment_nm / SEGMENT_NM / TAIL_FINGERS_A_UNIT / fraction
    tail = replace(TAIL_FINGER, length_nm=on_grid(finger_nm / STEEPENING_DEPTH))
    pair = pair_for(WEIGHT_A_UNIT * fraction)
    return [
        *in_series(part("steep_tail", tail, "steep_source gain vss vss"), STEEPENING_DEPTH),
        *(
            part(f"steep_{s}", pair, f"u_{other} u_{s} steep_source vss")
            for s, other in ("pm", "mp")
        ),
    ]


def _short_load(weight: int, count: int) -> Transistor:
    """It has the W/L of `load(weight)`, in fewer and shorter fingers."""
    whole = load(1)
    return replace(whole, length_nm=on_grid(whole.length_nm * count / weight), count=count)


def _resistors(stem: str, segment_nm: int) -> list[Part]:
    """Two resistors in series lead from each line to the centre tap."""
    centre, segment = f"{stem}_centre", resistor(segment_nm)
    parts = clamps(centre)
    for s in "pm":
        line, tap = f"{stem}_{s}", f"{stem}_tap_{s}"
        parts += [
            part(f"{stem}_outer_{s}", segment, f"{line} {tap} vss"),
            part(f"{stem}_inner_{s}", segment, f"{tap} {centre} vss"),
            *clamps(tap),
        ]
    return parts


def _sense(stem: str, source: str) -> list[Part]:
    """The CMFB sensor's source follows the higher line, as the sources of the synapses on it do."""
    sensor = Transistor(NFET, 2_000, 1_000, 4)  # wide, to be in weak inversion as those are
    sensors = (part(f"sense_{s}", sensor, f"vdd {stem}_{s} {source} vss") for s in "pm")
    # That loop rings unless the lines have a capacitor. At their centre, it delays no signal.
    ballast = part("ballast", replace(MOS_CAPACITOR, count=2), f"vss {stem}_centre vss vss")
    return [sink("sense_tail", source, 6), *sensors, ballast]
