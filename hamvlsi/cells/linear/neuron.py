"""A neuron is an OTA integrator. A buffer shows it at the pins, and helps to load it."""

from dataclasses import dataclass, replace
from functools import cached_property

from hamvlsi.cells.gates import gate
from hamvlsi.cells.linear.amplifier import BUFFER_AMPLIFIER, Amplifier
from hamvlsi.cells.linear.resistors import Branch, matched, parts_of
from hamvlsi.circuit.schematic import Cell, Part, differential, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, capacitor

# Two plates and the tracks between them are no wider than the longest resistor.
PLATE = capacitor(24_400, 30_430)
PLATE_FARADS = 1.5014e-12  # typically; a test holds it to the foundry's model
# Every switch is at a virtual ground, so its charge injection does not depend on the signal.
SWITCH = Transistor(NFET, 2_000, 150)
READ_OHMS = 1.2e6  # more would slow the buffer's loop, and less would load the neuron
LOAD_OHMS = 600e3  # with the integrator's capacitor, it sets the time that a load takes
MIN_LEAD_OHMS = 14e3  # of one strand
BIAS_PORTS = ("pbias", "level", "vdd", "vss")

READ = tuple(matched("read", "out", "bus", READ_OHMS))
FEEDBACK = tuple(Branch.of(f"feedback_{a}", f"pin_{b} bus_{a}", READ_OHMS) for a, b in ("pm", "mp"))
LOAD = tuple(matched("load", "load", "tap", LOAD_OHMS))
RETURN = tuple(Branch.of(f"return_{a}", f"pin_{b} tap_{a}", LOAD_OHMS) for a, b in ("pm", "mp"))


def _renamed(parts: list[Part], **stems: str) -> list[Part]:
    names = differential(**stems)
    return [replace(x, nets=tuple(names.get(net, net) for net in x.nets)) for x in parts]


def _buffer() -> Cell:
    """An inverting stage of unity gain, wired so that `pin` follows the neuron.

    The current at `tap` is the difference between the load pins and `pin`. A neuron that integrates
    it settles where the pins show what was loaded, whatever the buffer's own errors are.
    """
    # It keeps the phase margin when a long bus loads the virtual ground.
    lead = capacitor(5_000, 5_000)
    parts = (
        *_renamed(BUFFER_AMPLIFIER.parts, out="pin", **{"in": "bus"}),
        *parts_of([*FEEDBACK, *LOAD, *RETURN]),
        *(part(f"lead_{a}", lead, f"bus_{a} pin_{b}") for a, b in ("pm", "mp")),
    )
    stems = differential(bus="bus", tap="tap", load="load", pin="pin")
    return Cell("buffer", (*stems, *BIAS_PORTS), parts)


BUFFER = _buffer()


@dataclass(frozen=True)
class Integrator:
    """A neuron integrates the current on its summing lines, unless it is held or being loaded."""

    amplifier: Amplifier
    plates: int  # of each of its two capacitors
    lead_ohms: float  # in series with each: it cancels the lag of the amplifier and the synapses
    buffered: bool  # it has a buffer of its own, and so its own pins

    @property
    def farads(self) -> float:
        return self.plates * PLATE_FARADS

    @property
    def switch_fingers(self) -> int:
        """Those of the switches that carry the synapses' current."""
        return 2 * self.amplifier.copies

    @property
    def leads(self) -> list[Branch]:
        return matched("lead", "plate", "out", self.lead_ohms, min_strand_ohms=MIN_LEAD_OHMS)

    @cached_property
    def cell(self) -> Cell:
        """While it is stopped, a switch shorts its summing lines, so no synapse sees a change."""
        store = replace(PLATE, count=self.plates)
        through = replace(SWITCH, count=self.switch_fingers)
        parts = [*self.amplifier.parts, *parts_of(self.leads)]
        for own, other in "pm", "mp":
            parts += [
                part(f"store_{own}", store, f"in_{other} plate_{own}"),
                part(f"run_switch_{own}", through, f"sum_{own} run in_{own} vss"),
                part(f"reset_switch_{own}", SWITCH, f"tap_{own} reset in_{own} vss"),
            ]
        parts.append(part("stop_switch", through, "sum_p stop sum_m vss"))
        stems = differential(sum="sum", out="out", tap="tap")
        if self.buffered:
            parts += [*parts_of(READ), BUFFER.wired("buffer")]
            stems = differential(sum="sum", out="out", load="load", pin="pin")
        return Cell("neuron", (*stems, "reset", "run", "stop", *BIAS_PORTS), tuple(parts))


SELECTED_READ = tuple(matched("read", "out", "read", READ_OHMS))


def selector(address_bits: int) -> Cell:
    """It puts a neuron on the shared buffer while all its `bit` lines are low.

    `strobe` then loads that neuron. Its resistors load the neuron alike, chosen or not.
    """
    bits = [f"bit{bit}" for bit in range(address_bits)]
    parts = (
        *gate("chosen", bits, nor=True),
        *gate("idle", ["chosen"]),
        *gate("reset_n", ["chosen", "strobe"]),
        *gate("reset", ["reset_n"]),
        *parts_of(SELECTED_READ),
        *(part(f"bus_switch_{s}", SWITCH, f"read_{s} chosen bus_{s} vss") for s in "pm"),
        part("idle_switch", Transistor(NFET, 1_000, 150, 2), "read_p idle read_m vss"),
    )
    ports = *differential(out="out", bus="bus"), "strobe", "reset", *bits, "vdd", "vss"
    return Cell("selector", ports, parts)
