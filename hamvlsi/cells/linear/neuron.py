"""A neuron is an OTA integrator. A buffer shows it at the pins, and helps to load it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from hamvlsi.cells.gates import gate
from hamvlsi.cells.linear.amplifier import Amplifier, buffer_amplifier
from hamvlsi.cells.linear.resistors import Branch, matched, parts_of
from hamvlsi.circuit.schematic import Cell, Part, differential, part
from hamvlsi.pdk.process import Process

BIAS_PORTS = ("pbias", "level", "vdd", "vss")


class BufferResistors(NamedTuple):
    """These pairs of resistors set the gains with which a neuron is read and loaded."""

    read: list[Branch]
    feedback: list[Branch]
    load: list[Branch]
    returned: list[Branch]


def buffer_resistors(process: Process) -> BufferResistors:
    def from_pins(name: str, to: str, ohms: float) -> list[Branch]:
        return [
            Branch.of(process, f"{name}_{a}", f"pin_{b} {to}_{a}", ohms) for a, b in ("pm", "mp")
        ]

    read_ohms, load_ohms = process.sizes.read_ohms, process.sizes.load_ohms
    return BufferResistors(
        read=matched(process, "read", "out", "bus", read_ohms),
        feedback=from_pins("feedback", "bus", read_ohms),
        load=matched(process, "load", "load", "tap", load_ohms),
        returned=from_pins("return", "tap", load_ohms),
    )


def _renamed(parts: list[Part], **stems: str) -> list[Part]:
    names = differential(**stems)
    return [replace(x, nets=tuple(names.get(net, net) for net in x.nets)) for x in parts]


@cache
def buffer_cell(process: Process) -> Cell:
    """An inverting stage of unity gain, wired so that `pin` follows the neuron.

    The current at `tap` is the difference between the load pins and `pin`. A neuron that integrates
    it settles where the pins show what was loaded, whatever the buffer's own errors are.
    """
    # It keeps the phase margin when a long bus loads the virtual ground.
    lead, resistors = process.sizes.buffer_lead, buffer_resistors(process)
    parts = (
        *_renamed(buffer_amplifier(process).parts, out="pin", **{"in": "bus"}),
        *parts_of([*resistors.feedback, *resistors.load, *resistors.returned]),
        *(part(f"lead_{a}", lead, f"bus_{a} pin_{b}") for a, b in ("pm", "mp")),
    )
    stems = differential(bus="bus", tap="tap", load="load", pin="pin")
    return Cell("buffer", (*stems, *BIAS_PORTS), parts)


@cache
def output_stage(process: Process) -> Cell:
    """A buffer that has no part in loading a start."""
    resistors = buffer_resistors(process)
    loading = parts_of([*resistors.load, *resistors.returned])
    parts = tuple(each for each in buffer_cell(process).parts if each not in loading)
    return Cell("buffer", (*differential(bus="", pin=""), *BIAS_PORTS), parts)


@dataclass(frozen=True)
class Integrator:
    """A neuron integrates the current on its summing lines, unless it is held or being loaded."""

    amplifier: Amplifier
    plates: int  # of each of its two capacitors
    lead_ohms: float  # in series with each: it cancels the lag of the amplifier and the synapses
    buffered: bool  # it has a buffer of its own, and so its own pins

    @property
    def process(self) -> Process:
        return self.amplifier.process

    @property
    def farads(self) -> float:
        return self.plates * self.process.sizes.plate_farads

    @property
    def switch_fingers(self) -> int:
        """Those of the switches that carry the synapses' current."""
        return 2 * self.amplifier.copies

    @property
    def leads(self) -> list[Branch]:
        process, least = self.process, self.process.sizes.min_lead_ohms
        return matched(process, "lead", "plate", "out", self.lead_ohms, min_strand_ohms=least)

    @cached_property
    def cell(self) -> Cell:
        """While it is stopped, a switch shorts its summing lines, so no synapse sees a change.

        Every switch is at a virtual ground, so its charge injection does not depend on the signal.
        """
        process, sizes = self.process, self.process.sizes
        store = replace(sizes.plate, count=self.plates)
        through = replace(sizes.switch, count=self.switch_fingers)
        parts = [*self.amplifier.parts, *parts_of(self.leads)]
        for own, other in "pm", "mp":
            parts += [
                part(f"store_{own}", store, f"in_{other} plate_{own}"),
                part(f"run_switch_{own}", through, f"sum_{own} run in_{own} vss"),
                part(f"reset_switch_{own}", sizes.switch, f"tap_{own} reset in_{own} vss"),
            ]
        parts.append(part("stop_switch", through, "sum_p stop sum_m vss"))
        stems = differential(sum="sum", out="out", tap="tap")
        if self.buffered:
            parts += [
                *parts_of(buffer_resistors(process).read),
                buffer_cell(process).wired("buffer"),
            ]
            stems = differential(sum="sum", out="out", load="load", pin="pin")
        return Cell("neuron", (*stems, "reset", "run", "stop", *BIAS_PORTS), tuple(parts))


def selector(process: Process, address_bits: int, loads: bool = True) -> Cell:
    """It puts a neuron on the shared buffer while all its `bit` lines are low.

    If it `loads`, `strobe` then loads that neuron. Its resistors load it alike, chosen or not.
    """
    sizes, bits = process.sizes, [f"bit{bit}" for bit in range(address_bits)]
    resets = [*gate(process, "reset_n", ["chosen", "strobe"]), *gate(process, "reset", ["reset_n"])]
    parts = (
        *gate(process, "chosen", bits, nor=True),
        *gate(process, "idle", ["chosen"]),
        *(resets if loads else ()),
        *parts_of(matched(process, "read", "out", "read", sizes.read_ohms)),
        *(part(f"bus_switch_{s}", sizes.switch, f"read_{s} chosen bus_{s} vss") for s in "pm"),
        part("idle_switch", sizes.idle_switch, "read_p idle read_m vss"),
    )
    controls = ("strobe", "reset") if loads else ()
    ports = *differential(out="out", bus="bus"), *controls, *bits, "vdd", "vss"
    return Cell("selector", ports, parts)
