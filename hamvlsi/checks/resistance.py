"""The wires' resistance, as the devices see it.

A terminal's current is shared equally by its fingers, and its voltage is their mean. Each net then
reduces exactly to a resistor between every two of its terminals. A supply has too many for that, so
all those in a region of like drop count as one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from hamvlsi.checks.circuit import Element, terminals
from hamvlsi.checks.conductors import Boxes
from hamvlsi.checks.layout_reader import Label
from hamvlsi.checks.mesh import Mesh
from hamvlsi.pdk.parasitics import GATE_FARADS_PER_UM2, PLATE_FARADS_PER_UM2, Floats
from hamvlsi.pdk.recognition import CHANNELS, PLATES, POLY_WIRE

MOST_TERMINALS = 40  # the resistors grow as the square; only bias and control lines have more
MOST_REGIONS = 32
MOST_APART = 64  # instances, which covers a tile. Sharing a node can move a weight by 0.4%.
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
    nodes: tuple[tuple[Terminal, ...], ...]  # the terminals at each; a supply's first is its pin
    ohms: Floats  # the voltage at a node, over the first, for an ampere into another

    def resistors(self) -> Iterator[tuple[int, int, float]]:
        """Between the nodes, by rank. Together they are passive, though one may be negative."""
        siemens = np.zeros_like(self.ohms)
        siemens[1:, 1:] = -np.linalg.inv(self.ohms[1:, 1:])
        siemens[0] = -siemens.sum(axis=0)
        for one, other in np.argwhere(np.triu(abs(siemens) > 1e-9, 1)):
            yield one, other, 1 / siemens[one, other]

    def delay_seconds(self, devices: tuple[Element, ...], wire_farads: float) -> float:
        """Elmore's delay to the slowest terminal, from the worst of those that can drive it."""
        farads = np.full(len(self.nodes), wire_farads / len(self.nodes))
        drivers = []
        for rank, [(index, position)] in enumerate(self.nodes):
            device = devices[index]
            role = terminals(device.kind)[position]
            if PLACES[role][1]:
                drivers.append(rank)
            else:
                density = GATE_FARADS_PER_UM2 if role == "gate" else PLATE_FARADS_PER_UM2
                farads[rank] += density * device.fingers * device.width_nm * device.length_nm / 1e6
        lags = self.ohms @ farads - farads.sum() * self.ohms  # by driver, then by terminal
        return max((float(lags[rank].max() - lags[rank, rank]) for rank in drivers), default=0.0)


class Resistances(NamedTuple):
    """By net."""

    wires: dict[int, Wire]  # of the inner nets
    supplies: dict[int, Wire]  # of the ports that hold transistors' bodies
    drops_ohms: dict[int, float]  # each port's worst, when its fingers share an ampere


def resistances(
    boxes: dict[str, Boxes],
    devices: tuple[Element, ...],
    fingers: Iterable[Element],
    pins: Mapping[Label, int],
) -> Resistances:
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

    ports = set(pins.values())
    inner = {
        net: dict(sorted(found.items()))
        for net, found in rows_of.items()
        if net not in ports and len(found) <= MOST_TERMINALS
    }
    grounded = [
        tap
        for pin, net in pins.items()
        for tap in mesh.under(np.array([[*_nm(pin.place_um), net]]), pin.layer)[1]
    ]
    solve = mesh.solver(np.array(taps, np.int64), np.array(grounded, np.int64))

    instances = [device.name.split(".")[0] for device in devices]
    drawing: dict[int, dict[str, list[int]]] = {net: defaultdict(list) for net in ports}
    for net in ports:
        for (device, position), rows in sorted(rows_of[net].items()):
            if PLACES[terminals(devices[device].kind)[position]][1]:
                drawing[net][instances[device]] += rows
    everywhere = {net: [row for rows in drawing[net].values() for row in rows] for net in ports}
    amps = np.zeros((len(taps), 1))
    for rows in filter(None, everywhere.values()):
        amps[rows] = 1 / len(rows)
    shared = solve(amps)[:, 0]
    drops = {net: float(shared[rows].max(initial=0)) for net, rows in everywhere.items()}
    bodies = ports.intersection(each.nets[-1] for each in devices if each.kind in CHANNELS)
    regions = {net: _regions(drawing[net], shared) for net in bodies}
    feeding = {
        net: [[row for name in region for row in drawing[net][name]] for region in regions[net]]
        for net in bodies
    }

    # One solution serves every net: column k drives each one's node k, against its first.
    columns = [1, *map(len, inner.values()), *(1 + len(each) for each in feeding.values())]
    amps = np.zeros((len(taps), max(columns)))
    for found in inner.values():
        first, *rest = found.values()
        for column, rows in enumerate(rest, 1):
            amps[rows, column], amps[first, column] = 1 / len(rows), -1 / len(first)
    for net in bodies:
        for column, rows in enumerate(feeding[net], 1):
            amps[rows, column] = 1 / len(rows)
    volts = solve(amps)

    def means(nodes: Collection[list[int]], count: int) -> Floats:
        return np.reshape([volts[rows, :count].mean(axis=0) for rows in nodes], (-1, count))

    wires, supplies = {}, {}
    for net, found in inner.items():
        ohms = means(found.values(), len(found))
        wires[net] = _wire([[terminal] for terminal in found], ohms[1:] - ohms[0])
    for net in bodies:
        nodes: list[list[Terminal]] = [[] for _ in regions[net]]
        node_of = {name: nodes[k] for k, region in enumerate(regions[net]) for name in region}
        for index, device in enumerate(devices):
            held = ((index, position) for position, each in enumerate(device.nets) if each == net)
            node_of.get(instances[index], []).extend(held)
        supplies[net] = _wire([[], *nodes], means(feeding[net], 1 + len(nodes)))
    return Resistances(wires, supplies, drops)


def _wire(nodes: list[list[Terminal]], volts: Floats) -> Wire:
    """`volts` has a row for each node but the first."""
    ohms = np.zeros((len(nodes), len(nodes)))
    ohms[1:, 1:] = volts[:, 1:] + STUB_OHMS * (1 + np.eye(len(volts)))
    return Wire(tuple(map(tuple, nodes)), ohms)


def _regions(taps: Mapping[str, list[int]], volts: Floats) -> list[list[str]]:
    """Instances whose drops are alike. Neighbours' need not be, if they hang on different wires."""
    if len(taps) <= MOST_APART:
        return [[name] for name in taps]
    drops = [[volts[rows].mean()] for rows in taps.values()]
    labels = fclusterdata(drops, MOST_REGIONS, "maxclust", method="complete")
    regions = defaultdict(list)
    for name, label in zip(taps, labels, strict=True):
        regions[label].append(name)
    return list(regions.values())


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
