"""The OTA of a neuron or a buffer: two Miller-compensated stages, fully differential, with CMFB."""

from dataclasses import dataclass, replace

from hamvlsi.cells.linear.bias import PAIR_FINGER, SOURCE_FINGER, sink, source
from hamvlsi.cells.linear.resistors import Branch, parts_of
from hamvlsi.circuit.schematic import Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET_LOW_THRESHOLD, capacitor

PORTS = ("in_p", "in_m", "out_p", "out_m", "pbias", "level", "vdd", "vss")
SENSE_OHMS = 1.2e6  # less would cost gain, and more would slow the CMFB
SENSE = tuple(Branch.of(f"sense_{s}", f"out_{s} common", SENSE_OHMS) for s in "pm")


@dataclass(frozen=True)
class Amplifier:
    """An amplifier is given by the sizes of its stages. Currents are in units of the bias."""

    copies: int  # of the first stage, its Miller capacitors and the CMFB
    drive: int  # the current of each side of the second stage
    tail: int = 2  # the current of one copy of the first stage
    pair_fingers: int = 6
    miller_nm: int = 12_000  # the side of one square Miller capacitor

    @property
    def parts(self) -> list[Part]:
        """A PMOS pair lets the common mode be low, where an NMOS switch conducts well."""
        copies, pair = self.copies, replace(PAIR_FINGER, count=self.pair_fingers * self.copies)
        # In moderate inversion, for gm and a swing down to 0.2 V. A longer one would load `mid`.
        second = Transistor(NFET, 1_500, 1_000, self.drive)
        miller = capacitor(self.miller_nm, self.miller_nm, copies)
        parts = [source("tail", "source", self.tail * copies)]
        for s in "pm":
            parts += [
                part(f"pair_{s}", pair, f"mid_{s} in_{s} source vdd"),
                sink(f"load_{s}", f"mid_{s}", "cmfb", self.tail * copies),
                part(f"second_{s}", second, f"out_{s} mid_{s} vss vss"),
                source(f"pull_{s}", f"out_{s}", self.drive),
                part(f"miller_{s}", miller, f"mid_{s} out_{s}"),
            ]
        return parts + self._common_mode_feedback

    @property
    def _common_mode_feedback(self) -> list[Part]:
        """It carries the first stage's whole load current, so high outputs cannot latch.

        Its pair is asymmetric, three fingers to one, which halves its gm at that current. The loop
        is then slower than the pole of the loads' long gates.
        """
        halves = self.tail * self.copies
        one, three = (Transistor(PFET_LOW_THRESHOLD, 420, 4_000, n * halves) for n in (1, 3))
        tail = replace(SOURCE_FINGER, width_nm=2_000, count=halves)  # 4 / 3 of the loads' current
        bypass = capacitor(6_000, 6_000, self.copies)  # or the wiring of `common` would lag
        return [
            *parts_of(SENSE),
            *(part(f"sense_bypass_{s}", bypass, f"common out_{s}") for s in "pm"),
            part("cm_tail", tail, "cm_source pbias vdd vdd"),
            part("cm_input", three, "cmfb common cm_source vdd"),
            part("cm_reference", one, "cm_spare level cm_source vdd"),
            sink("cm_diode", "cmfb", "cmfb", halves),
            part("cm_spare", Transistor(NFET, 420, 8_000, halves), "cm_spare cm_spare vss vss"),
        ]


# A buffer's errors do not add up over a run, so its pair is small. Its Miller capacitors and its
# second stage are large, for the 20 pF of a probe.
BUFFER_AMPLIFIER = Amplifier(copies=1, drive=10, tail=1, pair_fingers=1, miller_nm=17_000)
