"""Antenna protection: a wire gathers charge while it is etched, and a junction drains it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from hamvlsi.circuit.hints import GROUND, SUPPLIES
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.drawing.fingers import Diode
from hamvlsi.pdk.devices import DeviceKind, Transistor
from hamvlsi.pdk.geometry import AntennaLimit

MARGIN = 1.15  # magic takes the metals as 6% thicker, and a wire also has ends
FINGER_NM = (1_000, 2_000)  # the width and length of a diode's finger
MAX_FINGERS = 64  # that fit in one device row
MAX_OVERHANG_NM = 20_000  # of a horizontal track beyond its cell; more would be an antenna


@dataclass
class Exposure:
    """An exposure is each net's length of wire on one layer, and the areas joined to that wire."""

    wire_nm: Counter[str] = field(default_factory=Counter)
    gates_nm2: Counter[str] = field(default_factory=Counter)
    junctions_nm2: Counter[str] = field(default_factory=Counter)

    def add_devices(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(device := part.of, Transistor | Diode):
                drain, gate, source, _ = part.nets
                width_nm = device.count * device.width_nm
                if isinstance(device, Diode):
                    self.junctions_nm2[drain] += width_nm * device.length_nm
                else:
                    self.gates_nm2[gate] += width_nm * device.length_nm
                for end in (drain, source):  # half counts, since a neighbour may share it
                    self.junctions_nm2[end] += width_nm * device.kind.diffusion_nm // 2

    def add_cell(self, inner: "Exposure", nets: Mapping[str, str]) -> None:
        for port, net in nets.items():
            self.wire_nm[net] += inner.wire_nm[port]
            self.gates_nm2[net] += inner.gates_nm2[port]
            self.junctions_nm2[net] += inner.junctions_nm2[port]

    def missing_nm2(self, limit: AntennaLimit) -> Iterator[tuple[str, float]]:
        """The nets that need more junction area, and how much. The taps protect the supplies."""
        for net, gates_nm2 in self.gates_nm2.items():
            if not gates_nm2 or net in SUPPLIES:
                continue
            excess = MARGIN * 2 * self.wire_nm[net] * limit.thickness_nm / gates_nm2 - limit.ratio
            needed_nm2 = max(1, 1e6 * (excess - limit.diode_bonus) / limit.per_diode_um2)
            needed_nm2 *= max(1, gates_nm2 / 1e6) if limit.shared_by_gates else 1
            if excess > 0 and needed_nm2 > self.junctions_nm2[net]:
                yield net, needed_nm2 - self.junctions_nm2[net]


def diode_cell(nets: Iterable[str], diode: Diode) -> Cell:
    """A cell with a diode on each port. The diodes are not in the netlist."""
    nets = tuple(nets)
    parts = (Part(f"diode_{net}", diode, (net, "", net, GROUND)) for net in nets)
    return Cell("diodes", (*nets, GROUND), tuple(parts))


def diode_for(area_nm2: float, nfet: DeviceKind) -> Diode:
    """A diode of twice the area or more, since it makes the wires of its own slot longer."""
    width_nm, length_nm = FINGER_NM
    doublings = int(2 * area_nm2 / width_nm / length_nm).bit_length()
    return Diode(nfet, width_nm, length_nm, min(2**doublings, MAX_FINGERS))
