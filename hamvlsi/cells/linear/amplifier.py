"""The OTA of a neuron or a buffer: two Miller-compensated stages, fully differential, with CMFB."""

from dataclasses import dataclass, replace

from hamvlsi.cells.linear.bias import sink, source
from hamvlsi.cells.linear.resistors import Branch, parts_of
from hamvlsi.circuit.schematic import Part, part
from hamvlsi.pdk.process import Process

PORTS = ("in_p", "in_m", "out_p", "out_m", "pbias", "level", "vdd", "vss")


@dataclass(frozen=True)
class Amplifier:
    """An amplifier is given by the sizes of its stages. Currents are in units of the bias."""

    process: Process
    copies: int  # of the first stage, its Miller capacitors and the CMFB
    drive: int  # the current of each side of the second stage
    tail: int = 2  # the current of one copy of the first stage
    pair_fingers: int = 6
    probed: bool = False  # it drives a probe, and so has larger Miller capacitors

    @property
    def sense(self) -> list[Branch]:
        """The resistors that average its outputs."""
        ohms = self.process.sizes.sense_ohms
        return [Branch.of(self.process, f"sense_{s}", f"out_{s} common", ohms) for s in "pm"]

    @property
    def parts(self) -> list[Part]:
        """A PMOS pair lets the common mode be low, where an NMOS switch conducts well."""
        process, sizes, copies = self.process, self.process.sizes, self.copies
        pair = replace(sizes.pair_finger, count=self.pair_fingers * copies)
        second = replace(sizes.second_finger, count=self.drive)
        miller = replace(sizes.buffer_miller if self.probed else sizes.miller, count=copies)
        parts = [source(process, "tail", "source", self.tail * copies)]
        for s in "pm":
            parts += [
                part(f"pair_{s}", pair, f"mid_{s} in_{s} source vdd"),
                sink(process, f"load_{s}", f"mid_{s}", "cmfb", self.tail * copies),
                part(f"second_{s}", second, f"out_{s} mid_{s} vss vss"),
                source(process, f"pull_{s}", f"out_{s}", self.drive),
                part(f"miller_{s}", miller, f"mid_{s} out_{s}"),
            ]
            if sizes.latch_guard:  # it conducts only if the outputs are high, and pulls them down
                parts.append(part(f"guard_{s}", sizes.latch_guard, f"vdd common mid_{s} vss"))
        return parts + self._common_mode_feedback

    @property
    def _common_mode_feedback(self) -> list[Part]:
        """It carries the first stage's whole load current, so high outputs cannot latch.

        Its pair is asymmetric, three fingers to one, which halves its gm at that current. The loop
        is then slower than the pole of the loads' long gates.
        """
        process, sizes, halves = self.process, self.process.sizes, self.tail * self.copies
        one, three = (replace(sizes.cm_finger, count=n * halves) for n in (1, 3))
        tail = replace(sizes.cm_tail, count=halves)
        bypass = replace(sizes.sense_bypass, count=self.copies)  # or the wire `common` would lag
        return [
            *parts_of(self.sense),
            *(part(f"sense_bypass_{s}", bypass, f"common out_{s}") for s in "pm"),
            part("cm_tail", tail, "cm_source pbias vdd vdd"),
            part("cm_input", three, "cmfb common cm_source vdd"),
            part("cm_reference", one, "cm_spare level cm_source vdd"),
            sink(process, "cm_diode", "cmfb", "cmfb", halves),
            part("cm_spare", replace(sizes.cm_spare, count=halves), "cm_spare cm_spare vss vss"),
        ]


def buffer_amplifier(process: Process) -> Amplifier:
    """Its errors do not add up over a run, so its pair is small. It drives the 20 pF of a probe."""
    return Amplifier(process, copies=1, drive=10, tail=1, pair_fingers=1, probed=True)
