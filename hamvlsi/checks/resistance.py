"""The wires' resistance is reduced to what the devices' terminals see.

A terminal's current is shared equally by its fingers, and its voltage is their mean. Each net then
reduces exactly to a resistor between every two of its terminals. A supply has too many terminals
for that, so all those in a region of similar IR drop count as one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from hamvlsi.checks.circuit import RESISTOR, TRANSISTOR, Element
from hamvlsi.checks.conductors import Boxes
from hamvlsi.checks.layout_reader import Label
from hamvlsi.checks.mesh import Mesh
from hamvlsi.pdk.physical import Floats, Parasitics, Physical, Recognition

MAX_TERMINALS = 40  # The resistors grow as its square, and only bias and control lines have more.
MAX_REGIONS = 32
# Sharing a supply node can move a weight by 0.4%, so a tile's instances each have their own.
MAX_SEPARATE_INSTANCES = 64
STUB_OHMS = 0.05  # This keeps apart two terminals that share all their junctions.
CONDUCTING = ("source/drain", "end")  # These terminals carry DC, and lie at a finger's two ends.

Terminal = tuple[int, int]  # a device, and a position among its nets


@dataclass(frozen=True, eq=False)
class NetResistance:
    """A net's resistance is a matrix between a few nodes, at which devices' terminals lie."""

    nodes: tuple[tuple[Terminal, ...], ...]  # the terminals at each; a supply's first is its pin
    ohms: Floats  # the voltage at a node, over the first, for an ampere into another

    def resistors(self) -> Iterator[tuple[int, int, float]]:
        """Yields two nodes and the ohms between. Some may be negative, but the whole is passive."""
        siemens = np.zeros_like(self.ohms)
        siemens[1:, 1:] = -np.linalg.inv(self.ohms[1:, 1:])
        siemens[0] = -siemens.sum(axis=0)
        for one, other in np.argwhere(np.triu(abs(siemens) > 1e-9, 1)):
            yield one, other, 1 / siemens[one, other]

    def delay_seconds(
        self, devices: tuple[Element, ...], wire_farads: float, parasitics: Parasitics
    ) -> float:
        """Returns the Elmore delay to the slowest terminal, from the worst driving terminal."""
        farads = np.full(len(self.nodes), wire_farads / len(self.nodes))
        gate, plate = parasitics.gate_farads_per_um2, parasitics.plate_farads_per_um2
        drivers = []
        for rank, [(index, position)] in enumerate(self.nodes):
            device = devices[index]
            role = device.terminals[position]
            if role in CONDUCTING:
                drivers.append(rank)
            else:
                density = gate if role == "gate" else plate
                farads[rank] += density * device.fingers * device.width_nm * device.length_nm / 1e6
        lags = self.ohms @ farads - farads.sum() * self.ohms  # by driver, then by terminal
        return max((float(lags[rank].max() - lags[rank, rank]) for rank in drivers), default=0.0)


def resistances(
    boxes: dict[str, Boxes],
    devices: tuple[Element, ...],
    fingers: Iterable[Element],
    pins: Mapping[Label, int],
    physical: Physical,
) -> tuple[dict[int, NetResistance], dict[int, NetResistance], dict[int, float]]:
    """By net number: the internal nets' resistance, the supplies', and each port's worst IR drop.

    A supply is a port that transistors' bulks are tied to. A drop is for one ampere, which the
    port's fingers share.
    """
    mesh = Mesh(boxes, physical)
    probed, owners = [], []
    for layer, places in _points(devices, fingers, physical.recognition).items():
        table = np.array(places, np.int64)
        hits, at = mesh.under(table, layer)
        probed += at.tolist()
        owners += table[hits, 2:].tolist()
    rows_of: dict[int, dict[Terminal, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (net, device, position) in enumerate(owners):
        rows_of[net][device, position].append(row)

    ports = set(pins.values())
    inner = {
        net: dict(sorted(found.items()))
        for net, found in rows_of.items()
        if net not in ports and len(found) <= MAX_TERMINALS
    }
    grounded = [
        node
        for pin, net in pins.items()
        for node in mesh.under(np.array([[*_nm(pin.place_um), net]]), pin.layer)[1]
    ]
    solve = mesh.solver(np.array(probed, np.int64), np.array(grounded, np.int64))

    instances = [device.name.split(".")[0] for device in devices]
    loads: dict[int, dict[str, list[int]]] = {net: defaultdict(list) for net in ports}
    for net in ports:
        for (device, position), rows in sorted(rows_of[net].items()):
            if devices[device].terminals[position] in CONDUCTING:
                loads[net][instances[device]] += rows
    everywhere = {net: [row for rows in loads[net].values() for row in rows] for net in ports}
    amps = np.zeros((len(probed), 1))
    for rows in filter(None, everywhere.values()):
        amps[rows] = 1 / len(rows)
    shared = solve(amps)[:, 0]
    drops = {net: float(shared[rows].max(initial=0)) for net, rows in everywhere.items()}
    supply_nets = ports.intersection(
        each.nets[-1] for each in devices if each.terminals == TRANSISTOR
    )
    regions = {net: _regions(loads[net], shared) for net in supply_nets}
    feeding = {
        net: [[row for name in region for row in loads[net][name]] for region in regions[net]]
        for net in supply_nets
    }

    # One solution serves every net: column k drives each one's node k, against its first.
    columns = [1, *map(len, inner.values()), *(1 + len(each) for each in feeding.values())]
    amps = np.zeros((len(probed), max(columns)))
    for found in inner.values():
        first, *rest = found.values()
        for column, rows in enumerate(rest, 1):
            amps[rows, column], amps[first, column] = 1 / len(rows), -1 / len(first)
    for net in supply_nets:
        for column, rows in enumerate(feeding[net], 1):
            amps[rows, column] = 1 / len(rows)
    volts = solve(amps)

    def means(nodes: Collection[list[int]], count: int) -> Floats:
        return np.reshape([volts[rows, :count].mean(axis=0) for rows in nodes], (-1, count))

    wires, supplies = {}, {}
    for net, found in inner.items():
        ohms = means(found.values(), len(found))
        wires[net] = _net_resistance([[terminal] for terminal in found], ohms[1:] - ohms[0])
    for net in supply_nets:
        nodes: list[list[Terminal]] = [[] for _ in regions[net]]
        node_of = {name: nodes[k] for k, region in enumerate(regions[net]) for name in region}
        for index, device in enumerate(devices):
            held = ((index, position) for position, each in enumerate(device.nets) if each == net)
            node_of.get(instances[index], []).extend(held)
        supplies[net] = _net_resistance([[], *nodes], means(feeding[net], 1 + len(nodes)))
    return wires, supplies, drops


def _net_resistance(nodes: list[list[Terminal]], volts: Floats) -> NetResistance:
    """`volts` has a row for each node but the first."""
    ohms = np.zeros((len(nodes), len(nodes)))
    ohms[1:, 1:] = volts[:, 1:] + STUB_OHMS * (1 + np.eye(len(volts)))
    return NetResistance(tuple(map(tuple, nodes)), ohms)


def _regions(probed: Mapping[str, list[int]], volts: Floats) -> list[list[str]]:
    """Groups instances by their IR drop. Neighbours that hang on different wires may differ."""
    if len(probed) <= MAX_SEPARATE_INSTANCES:
        return [[name] for name in probed]
    drops = [[volts[rows].mean()] for rows in probed.values()]
    labels = fclusterdata(drops, MAX_REGIONS, "maxclust", method="complete")
    regions = defaultdict(list)
    for name, label in zip(probed, labels, strict=True):
        regions[label].append(name)
    return list(regions.values())


def _points(
    devices: tuple[Element, ...], fingers: Iterable[Element], recognition: Recognition
) -> dict[str, list[tuple[int, ...]]]:
    """Lists by layer where a finger's terminal may be: x, y, net, device and position.

    A resistor's model includes its heads and their contacts, so it ends on the wire over them.
    """
    on_poly = next(joined[-1] for joined in recognition.cuts.values() if "poly_wire" in joined)
    layers = {"gate": "poly_wire", "source/drain": "junction", "end": on_poly}
    layers |= zip(("top plate", "bottom plate"), recognition.plates, strict=True)
    numbers = {device.key: number for number, device in enumerate(devices)}
    points: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    for finger in fingers:
        number, (x, y) = numbers[finger.key], _nm(finger.place_um)
        head_nm = recognition.resistor_head_nm if finger.terminals == RESISTOR else 0
        out = finger.length_nm // 2 + head_nm + 5
        ends = [(x - out, y), (x + out, y), (x, y - out), (x, y + out)]
        for position, role in enumerate(finger.terminals):
            if role in layers:
                owner = devices[number].nets[position], number, position
                places = ends if role in CONDUCTING else [(x, y)]
                points[layers[role]] += [(*place, *owner) for place in places]
    return points


def _nm(place_um: tuple[float, float]) -> tuple[int, int]:
    return round(place_um[0] * 1000), round(place_um[1] * 1000)
