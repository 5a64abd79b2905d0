"""A neuron is a Gm-C integrator of its summing current into out = f(u): De Wilde's (11).

    sum -> amplifier -> u -> replica of a synapse -> resistors -> buffer -> out
     ^-------------------------------- capacitors ---------------------------'

The amplifier holds the summing lines still, so their current charges the capacitors, and the
charge is f(u) whatever shape f has. Any delay round this loop damps or pumps an oscillation, so
each stage is built to have almost none, and the trim cancels what is left.
"""

import math
from dataclasses import dataclass, replace

from hamvlsi.cells.sigmoid.bias import (
    BIAS,
    MOS_CAPACITOR,
    SOURCE_FINGER,
    STRONG,
    clamps,
    load,
    sink,
)
from hamvlsi.cells.sigmoid.synapse import CASCODE_LENGTH_NM, PAIR_FINGER, PAIR_FINGERS_PER_WEIGHT
from hamvlsi.circuit.schematic import Cell, Part, in_series, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET_LOW_THRESHOLD, capacitor, resistor

REPLICA_WEIGHT = 24  # a large current lets the load resistors, and so their delay, be small
REPLICA = replace(PAIR_FINGER, count=REPLICA_WEIGHT * PAIR_FINGERS_PER_WEIGHT)
REPLICA_GATE_AREA_NM2 = REPLICA.count * REPLICA.width_nm * REPLICA.length_nm
LOAD_RESISTOR_NM = 37_500  # with the replica's current, this length sets the full scale
TRIM_RANGE_NM = (1_000, LOAD_RESISTOR_NM)  # the trim resistor is no longer than the others
# The signals lie near 1.25 V, which only a low-threshold PMOS passes. It has the minimum length.
SWITCH = Transistor(PFET_LOW_THRESHOLD, 2_000, 350)
SMALL_SWITCH = replace(SWITCH, width_nm=500)  # less charge injection, where no DC current flows
TIGHT_SWITCH = replace(SMALL_SWITCH, length_nm=600)  # a leak across `mid` at 85 C would be a delay
# Its gate-source voltage sets the summing lines' common mode. It is long, which raises that voltage
# and leaves the synapses' cascodes their headroom.
SENSOR = Transistor(NFET, 2_000, 2_000)
AUTO_ZERO_FINGERS = 2  # this tail, for each amplifier, is some six times the offset to be cancelled
MATCHED_FINGERS, MIN_MATCHED_WEIGHT = 2, 0.2  # these bound a matched load's area from below
MAX_MATCHED = 4  # larger resistors would delay the loop
SIDES = (("p", "m"), ("m", "p"))
PORTS = tuple(f"{stem}_{side}" for stem in ("sum", "u", "out", "load") for side in "pm")


def matching(sizing: float) -> int:
    return min(1 + round(math.sqrt(sizing)), MAX_MATCHED)


@dataclass(frozen=True)
class Neuron:
    """A neuron's sizes follow from the synapses that feed it and from those that it feeds."""

    fan_in: float  # the sum of the incoming weights' sizes, whose current the loads supply
    drive: int  # amplifiers in parallel, for the gates that u feeds
    trim_nm: int  # the length of the trim resistors
    holds: bool = False  # it holds its state, cut off from its synapses, while others are loaded
    zeroes: bool = False  # it auto-zeroes its offset current while `zero_n` is low
    matched: int = 0  # if not 0, its loads are large and each resistor is an array of this side
    stretch: int = 1  # its followers and summing loads are this many times as wide and as long

    @property
    def cell(self) -> Cell:
        parts = [*self._amplifier(), *self._sigmoid(), *self._capacitors(), *self._switches()]
        controls = ["run", "reset"]
        if self.holds:
            controls.append("loaded")
        if self.zeroes:
            parts += self._auto_zero()
            controls.append("zero_n")
        return Cell(
            "neuron", (*PORTS, "bias", "strong", "pbias", *controls, "vdd", "vss"), tuple(parts)
        )

    @property
    def _plate(self) -> str:
        """The virtual ground is the summing lines themselves, unless switches lie between."""
        return "plate" if self.holds else "sum"

    @property
    def _supplied(self) -> float:
        """The total tail current on the summing lines, in units of weight."""
        auto_zero = AUTO_ZERO_FINGERS * self.drive * BIAS.weight if self.zeroes else 0
        return self.fan_in + auto_zero

    def _amplifier(self) -> list[Part]:
        """The amplifier has a fast path for stability, and a slow one of two stages for gain.

        With two integrations in the loop its error has no first-order term: no delay, whatever
        capacitance the wires of u have. Each CMFB loop is a pair of loads, whose gates sense the
        shared source of the differential pair that they feed.
        """
        n, sense = self.drive, "sense_source" if self.holds else "fast_source"
        fast = replace(SENSOR, count=n)
        slow = Transistor(NFET, 1_500, 3_000, n)  # half the fast pair's W/L, for half its current
        second = replace(MOS_CAPACITOR, count=n)  # its gates are the slow path's capacitor
        parts = [  # the fast path has twice the current, so that it takes over at high frequency
            sink("fast_tail", "fast_source", 4 * n),
            sink("slow_tail", "slow_source", 2 * n),
            sink("second_tail", "second_source", 2 * n),
        ]
        for s, other in SIDES:
            parts += [
                part(f"fast_{s}", fast, f"u_{s} {self._plate}_{other} fast_source vss"),
                part(f"slow_{s}", slow, f"mid_{s} {self._plate}_{s} slow_source vss"),
                part(f"second_{s}", second, f"u_{s} mid_{s} second_source vss"),
                *self._sum_load(f"sum_load_{s}", f"sum_{s} {sense} vdd vdd"),
                part(f"mid_load_{s}", replace(load(1), count=n), f"mid_{s} second_source vdd vdd"),
                part(f"u_load_{s}", load(3 * n), f"u_{s} replica_source vdd vdd"),
            ]
        return parts

    def _sum_load(self, name: str, nets: str) -> list[Part]:
        if not self.matched:
            return [part(name, load(self._supplied), nets)]
        weight = max(self._supplied, MIN_MATCHED_WEIGHT)
        depth = math.ceil((MATCHED_FINGERS + (self.matched == MAX_MATCHED)) / weight) * self.stretch
        return in_series(part(name, load(weight * depth), nets), depth)

    def _sigmoid(self) -> list[Part]:
        """A replica of a synapse drives resistors, and a super source follower buffers them."""
        cascode = Transistor(NFET, 2_500, CASCODE_LENGTH_NM, 2)  # small, as it loads the resistors
        # It is small for the same reason, unless its offset counts for more than its delay.
        follower = Transistor(NFET, 2_000, 1_000 * self.stretch, self.stretch)
        booster = Transistor(PFET_LOW_THRESHOLD, 3_000, 1_500)  # sized for 0.5 uA
        feed = replace(SOURCE_FINGER, count=10)  # the booster gives the other 12 of 22
        damper = capacitor(16_000, 9_000)  # 0.3 pF keeps the follower's own loop from ringing
        tail_fingers = round(REPLICA_WEIGHT / STRONG.weight)
        parts = [STRONG.sink("replica_tail", "replica_source", tail_fingers)]
        for s, other in SIDES:
            parts += [
                part(f"replica_{s}", REPLICA, f"drain_{s} u_{s} replica_source vss"),
                part(f"cascode_{s}", cascode, f"f_{other} vdd drain_{s} vss"),
                *self._resistors(s),
                part(f"follower_{s}", follower, f"boost_{s} f_{s} out_{s} vss"),
                part(f"feed_{s}", feed, f"boost_{s} pbias vdd vdd"),
                part(f"booster_{s}", booster, f"out_{s} boost_{s} vdd vdd"),
                part(f"damper_{s}", damper, f"boost_{s} vdd"),
                sink(f"out_sink_{s}", f"out_{s}", 22),
            ]
        return parts

    def _resistors(self, side: str) -> list[Part]:
        count = self.matched or 1
        nets = ["vdd", *(f"tap{k}_{side}" for k in range(1, count)), f"f_{side}"]
        names = [*(f"resistor{k}" for k in range(1, count)), "resistor"]
        segment = replace(resistor(LOAD_RESISTOR_NM), count=count)
        parts = [
            part(f"{name}_{side}", segment, f"{upper} {lower} vss")
            for name, upper, lower in zip(names, nets, nets[1:], strict=False)
        ]
        return parts + [each for tap in nets[1:-1] for each in clamps(tap)]

    def _capacitors(self) -> list[Part]:
        """The trim takes away a small, late copy of the charge, which makes the rest early."""
        integrator = capacitor(29_000, 25_900, 2)  # 3 pF, which puts a weight of 1 near 9 kHz
        trim = capacitor(11_000, 9_100)  # a fifteenth of that, so that the resistor is short
        parts = []
        for s, other in SIDES:
            parts += [
                part(f"integrator_{s}", integrator, f"out_{s} {self._plate}_{other}"),
                part(f"trim_resistor_{s}", resistor(self.trim_nm), f"out_{s} late_{s} vss"),
                part(f"trim_{s}", trim, f"late_{s} {self._plate}_{s}"),
            ]
        return parts

    def _switches(self) -> list[Part]:
        """While it is loaded, u follows the load pins and the capacitors charge to f(u)."""
        loaded = "loaded" if self.holds else "run"
        wide = replace(SWITCH, count=2 * max(1, round(self.fan_in)))  # it carries every synapse
        return [
            *(part(f"load_switch_{s}", SWITCH, f"u_{s} {loaded} load_{s} vdd") for s in "pm"),
            part("mid_switch", TIGHT_SWITCH, f"mid_p {loaded} mid_m vdd"),
            part("sum_switch", wide, "sum_p run sum_m vdd"),
            *(self._hold(wide) if self.holds else self._dummies(wide)),
        ]

    def _auto_zero(self) -> list[Part]:
        """With every u shorted, the current in the summing lines is the offset.

        A diode-connected differential pair takes it up. The pair's gates then hold their voltages,
        so that it goes on cancelling the offset.
        """
        # The smallest gm turns charge injection and kT/C noise into the smallest current.
        pair = Transistor(NFET, 420, 20_000, self.drive)
        store = replace(MOS_CAPACITOR, count=2)  # 0.5 pF, against the same two errors
        parts = [BIAS.sink("zero_tail", "zero_source", AUTO_ZERO_FINGERS * self.drive)]
        for s in "pm":
            parts += [
                part(f"zero_{s}", pair, f"sum_{s} kept_{s} zero_source vss"),
                part(f"store_{s}", store, f"vss kept_{s} vss vss"),
                part(f"keep_switch_{s}", SMALL_SWITCH, f"kept_{s} zero_n sum_{s} vdd"),
                # One switch across the two lines would inject unequal charges into them.
                part(f"zero_u_switch_{s}", SWITCH, f"u_{s} zero_n u_centre vdd"),
                part(f"zero_mid_switch_{s}", TIGHT_SWITCH, f"mid_{s} zero_n mid_centre vdd"),
            ]
        return parts

    def _dummies(self, switch: Transistor) -> list[Part]:
        """Half-size dummy switches cancel the charge injection of the summing lines' switch.

        `reset` runs beside `run` to reach them, so the two cancel in every line that they cross.
        """
        half = replace(switch, count=switch.count // 2)
        return [part(f"dummy_switch_{s}", half, f"sum_{s} reset sum_{s} vdd") for s in "pm"]

    def _hold(self, switch: Transistor) -> list[Part]:
        """While the summing lines are cut off from the neuron, they need a CMFB loop of their own.

        That loop rings unless a ballast capacitor is switched onto them.
        """
        sensor = replace(SENSOR, count=self.drive)
        ballast = replace(MOS_CAPACITOR, count=switch.count)
        parts = [
            sink("sense_tail", "sense_source", 4 * self.drive),
            part("ballast", ballast, "vss ballast vss vss"),
        ]
        for s in "pm":
            parts += [
                part(f"run_switch_{s}", switch, f"plate_{s} reset sum_{s} vdd"),
                part(f"charge_switch_{s}", SMALL_SWITCH, f"plate_{s} loaded sum_{s} vdd"),
                part(f"ballast_switch_{s}", SMALL_SWITCH, f"sum_{s} run ballast vdd"),
                part(f"sense_{s}", sensor, f"vdd sum_{s} sense_source vss"),
            ]
        return parts
