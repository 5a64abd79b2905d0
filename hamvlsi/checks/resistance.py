"""The wires' resistance, as the devices see it.

A terminal's current is shared equally by its fingers, and its voltage is their mean. Each net then
reduces exactly to a resistor between every two of its terminals.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from hamvlsi.checks.circuit import Element, terminals
from hamvlsi.checks.conductors import Boxes
from hamvlsi.checks.layout_reader import Label
from hamvlsi.checks.mesh import Mesh
from hamvlsi.pdk.parasitics import GATE_FARADS_PER_UM2, PLATE_FARADS_PER_UM2, Floats
from hamvlsi.pdk.recognition import PLATES, POLY_WIRE

MOST_TERMINALS = 40  # the resistors grow as the square; only bias and control lines have more
STUB_OHMS = 0.05  # keeps apart two terminals that share all their junctions
# Each terminal's layer, and whether it lies at the ends of a finger's length or in its middle.
PLACES = {
    "gate": (POLY_WIRE, False),
    "source/drain": ("junction", True),
    "end": (POLY_WIRE, True),
    "top plate": (PLATES[0], False),
    "bottom plate": (PLATES[1], False),
}

Terminal = tuple[int, int]  # a device, and a position among its nets


@dataclass(frozen=True, eq=False)
class Wire:
    """A net that is no port."""

    terminals: tuple[Terminal, ...]
    ohms: Floats  # the voltage at a terminal, over the first, for an ampere into another

    def resistors(self) -> Iterator[tuple[int, int, float]]:
        """Between the terminals, by rank. Together they are passive, though one may be negative."""
        siemens = np.zeros_like(self.ohms)
        siemens[1:, 1:] = -np.linalg.inv(self.ohms[1:, 1:])
        siemens[0] = -siemens.sum(axis=0)
        for one, other in np.argwhere(np.triu(abs(siemens) > 1e-9, 1)):
            yield one, other, 1 / siemens[one, other]

    def delay_seconds(self, devices: tuple[Element, ...], wire_farads: float) -> float:
        """Elmore's delay to the slowest terminal, from the worst of those that can drive it."""
        farads = np.full(len(self.terminals), wire_farads / len(self.terminals))
        drivers = []
        for rank, (index, position) in enumerate(self.terminals):
            device = devices[index]
            role = terminals(device.kind)[position]
            if PLACES[role][1]:
                drivers.append(rank)
            else:
                density = GATE_FARADS_PER_UM2 if role == "gate" else PLATE_FARADS_PER_UM2
                farads[rank] += density * device.fingers * device.width_nm * device.length_nm / 1e6
        lags = self.ohms @ farads - farads.sum() * self.ohms  # by driver, then by terminal
        return max((float(lags[rank].max() - lags[rank, rank]) for rank in drivers), default=0.0)


def resistances(
    boxes: dict[str, Boxes],
    devices: tuple[Element, ...],
    fingers: Iterable[Element],
    pins: Mapping[Label, int],
) -> tuple[dict[int, Wire], dict[int, float]]:
    """The wire of each inner net, and each port's worst drop when its fingers share an ampere."""
    mesh = Mesh(boxes)
    taps, owners = [], []
    for layer, places in _points(devices, fingers).items():
        table = np.array(places, np.int64)
        hits, at = mesh.under(table, layer)
        taps += at.tolist()
        owners += table[hits, 2:].tolist()
    rows_of: dict[int, dict[Terminal, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (net, device, position) in enumerate(owners):
        rows_of[net][device, position].append(row)

    # One solution serves every net: column k drives each one's terminal k, against its first.
    ports = set(pins.values())
    inner = {
        net: dict(sorted(found.items()))
        for net, found in rows_of.items()
        if net not in ports and len(found) <= MOST_TERMINALS
    }
    amps = np.zeros((len(taps), max(map(len, inner.values()), default=1)))
    for found in inner.values():
        first, *rest = found.values()
        for column, rows in enumerate(rest, 1):
            amps[rows, column], amps[first, column] = 1 / len(rows), -1 / len(first)
    drawing = {
        net: [
            row
            for (device, position), rows in rows_of[net].items()
            if PLACES[terminals(devices[device].kind)[position]][1]
            for row in rows
        ]
        for net in ports
    }
    for rows in filter(None, drawing.values()):
        amps[rows, 0] = 1 / len(rows)

    grounded = [
        tap
        for pin, net in pins.items()
        for tap in mesh.under(np.array([[*_nm(pin.place_um), net]]), pin.layer)[1]
    ]
    volts = mesh.volts(np.array(taps, np.int64), amps, np.array(grounded, np.int64))
    wires = {}
    for net, found in inner.items():
        means = np.array([volts[rows, : len(found)].mean(axis=0) for rows in found.values()])
        ohms = means - means[0]
        ohms[1:, 1:] += STUB_OHMS * (1 + np.eye(len(found) - 1))
        wires[net] = Wire(tuple(found), ohms)
    return wires, {net: float(volts[rows, 0].max(initial=0)) for net, rows in drawing.items()}


def _points(
    devices: tuple[Element, ...], fingers: Iterable[Element]
) -> dict[str, list[tuple[int, ...]]]:
    """By layer, where a finger's terminal may be: x, y, net, device and position."""
    numbers = {device.key: number for number, device in enumerate(devices)}
    points: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    for finger in fingers:
        number, (x, y) = numbers[finger.key], _nm(finger.place_um)
        out = finger.length_nm // 2 + 5
        ends = [(x - out, y), (x + out, y), (x, y - out), (x, y + out)]
        for position, role in enumerate(terminals(finger.kind)):
            if role in PLACES:
                layer, at_ends = PLACES[role]
                owner = devices[number].nets[position], number, position
                points[layer] += [(*place, *owner) for place in (ends if at_ends else [(x, y)])]
    return points


def _nm(place_um: tuple[float, float]) -> tuple[int, int]:
    return round(place_um[0] * 1000), round(place_um[1] * 1000)
