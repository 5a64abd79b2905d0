"""The circuit as it was drawn: its devices, and the parasitics of its wires."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hamvlsi.checks.circuit import Element
from hamvlsi.checks.comparison import compare
from hamvlsi.checks.conductors import NET, Boxes, boxes_of, rectangles, touching
from hamvlsi.checks.layout_reader import read_layout
from hamvlsi.checks.shapes import Shapes
from hamvlsi.checks.spice_reader import read_schematic
from hamvlsi.errors import InputError
from hamvlsi.pdk import parasitics
from hamvlsi.pdk.devices import PREFIX
from hamvlsi.pdk.recognition import CHANNELS, JOINTS, POLY_WIRE, RESISTOR, RESISTOR_BODY

LEAST_COUPLING_FARADS = 1e-17  # a smaller one is written as two capacitors to ground


@dataclass(frozen=True)
class Extraction:
    name: str
    ports: tuple[str, ...]
    nets: tuple[str, ...]  # as ngspice names them inside the schematic's top
    ground: str  # the net that holds the substrate
    devices: tuple[Element, ...]
    capacitances: Mapping[tuple[str, str], float]  # farads, by two nets in alphabetical order
    delays_seconds: Mapping[str, float]  # each net's RC delay, if it is driven from its far end
    drops_ohms: Mapping[str, float]  # each port's worst drop for an ampere shared by its junctions

    def between(self, one: str, other: str) -> float:
        """The wiring's capacitance between two nets, in farads."""
        if strangers := {one, other}.difference(self.nets):
            raise InputError(f"{self.name} has no net {strangers.pop()}")
        return self.capacitances.get((min(one, other), max(one, other)), 0.0)

    def netlist(self, capacitance_scale: float = 1.0) -> str:
        """One flat subcircuit that takes the place of the schematic's top."""
        if not 0 < capacitance_scale < float("inf"):
            raise InputError(f"the capacitance's scale must be positive, not {capacitance_scale}")
        capacitors = (
            f"C{number} {one} {other} {farads * capacitance_scale:.6g}"
            for number, ((one, other), farads) in enumerate(sorted(self._lumped().items()))
        )
        return "\n".join(
            [
                f"* Extracted by hamvlsi from the layout of {self.name}. Sizes are in um.",
                f".subckt {self.name} {' '.join(self.ports)}",
                *map(self._instance, self.devices),
                *capacitors,
                f".ends {self.name}\n",
            ]
        )

    def _lumped(self) -> dict[tuple[str, str], float]:
        lumped: dict[tuple[str, str], float] = defaultdict(float)
        for pair, farads in self.capacitances.items():
            if farads >= LEAST_COUPLING_FARADS and self.ground not in pair:
                lumped[pair] += farads
            else:
                for net in set(pair) - {self.ground}:
                    lumped[net, self.ground] += farads
        return lumped

    def _instance(self, device: Element) -> str:
        values = {"w": device.width_nm / 1000, "l": device.length_nm / 1000}
        for key, total in zip(("ad", "pd", "as", "ps"), device.junctions, strict=False):
            values[key] = total / device.fingers
        if device.fingers > 1:
            values |= {"m": device.fingers, "mult": device.fingers}
        words = [device.name, *(self.nets[net] for net in device.nets), PREFIX + device.kind]
        return " ".join([*words, *(f"{key}={value:.7g}" for key, value in values.items())])


def extract(gds_path: Path, top_cell: str, netlist_text: str) -> Extraction:
    """The layout's own netlist, under the names of `netlist_text`, which it must match."""
    # Numba and SciPy's solvers take a second to load, which DRC and LVS need not pay.
    from hamvlsi.checks.capacitance import couplings
    from hamvlsi.checks.resistance import Resistances

    schematic, shapes = read_schematic(netlist_text, top_cell), Shapes(gds_path, top_cell)
    drawing = read_layout(shapes)
    found = compare(drawing, schematic)
    if found.problems:
        raise InputError(f"{gds_path} fails LVS, so it is not extracted: {found.problems[0]}")
    if drawing.ground not in found.pairs:
        raise InputError(f"no net of {top_cell} holds the substrate, so nothing has a ground")
    ground = found.pairs[drawing.ground]

    layers = dict.fromkeys(["nwell", *JOINTS, *(name for each in JOINTS.values() for name in each)])
    boxes = {name: boxes_of(shapes[name], drawing, shapes) for name in layers}
    drawn_nets = range(drawing.circuit.net_count)
    # A wire that reaches no device, such as a spare pin, counts as grounded.
    named = np.array([found.pairs.get(drawing.wells.get(net, net), ground) for net in drawn_nets])
    for table in boxes.values():
        table[:, NET] = named[table[:, NET]]

    farads = couplings(_by_level(boxes, shapes), ground)
    for one, other, held in _held_by_models(found.devices):
        farads[min(one, other), max(one, other)] -= held
    names = schematic.names
    capacitances = {
        (min(names[one], names[other]), max(names[one], names[other])): float(value)
        for (one, other), value in sorted(farads.items())
        if value > 0
    }
    if not capacitances:
        raise InputError(f"the extraction of {gds_path} has no parasitics")

    pins = [
        (pin.layer, np.array([[*(round(um * 1000) for um in pin.place_um * 2), named[pin.net]]]))
        for pin in drawing.labels
        if pin.text in schematic.ports
    ]
    wires = Resistances(boxes, pins)
    delays = wires.delays_seconds(found.devices, farads, len(names))
    return Extraction(
        top_cell,
        schematic.ports,
        names,
        names[ground],
        found.devices,
        capacitances,
        dict(zip(names, delays.tolist(), strict=True)),
        dict(zip(schematic.ports, wires.drops_ohms(len(names)).tolist(), strict=False)),
    )


def _by_level(boxes: dict[str, Boxes], shapes: Shapes) -> Boxes:
    bodies = _resistor_halves(shapes, boxes[POLY_WIRE])
    tables = [np.column_stack([bodies, np.full(len(bodies), parasitics.POLY)])]
    for level, (layers, _) in enumerate(parasitics.LEVELS):
        tables += [np.column_stack([boxes[n], np.full(len(boxes[n]), level)]) for n in layers]
    return np.concatenate(tables)


def _resistor_halves(shapes: Shapes, poly: Boxes) -> Boxes:
    """Each half of a resistor's body, on the net of its end."""
    bodies = np.array([(*r, 0) for r in rectangles(shapes[RESISTOR_BODY].merged())], np.int64)
    bodies = bodies.reshape(-1, 5)
    body, end = touching(bodies, poly * np.array([1, 1, 1, 1, 0], np.int64))
    halves, ends = bodies[body], poly[end]
    halves[:, NET] = ends[:, NET]
    middle = (halves[:, :2] + halves[:, 2:4]) // 2
    before, after = ends[:, 2:4] <= halves[:, :2], ends[:, :2] >= halves[:, 2:4]
    halves[:, :2] = np.where(after, middle, halves[:, :2])
    halves[:, 2:4] = np.where(before, middle, halves[:, 2:4])
    return halves


def _held_by_models(devices: tuple[Element, ...]) -> Iterator[tuple[int, int, float]]:
    """The capacitance of poly's floor that is a gate, or that a resistor's model has already."""
    per_um2 = parasitics.wiring().area[parasitics.POLY, parasitics.FLOOR]
    for device in devices:
        width, length, nets = device.width_nm / 1000, device.length_nm / 1000, device.nets
        if device.kind in CHANNELS:
            yield nets[1], nets[3], device.fingers * width * length * per_um2
        elif device.kind == RESISTOR:
            half = device.fingers * parasitics.resistor_floor_um2(width, length) * per_um2 / 2
            yield from ((end, nets[2], half) for end in nets[:2])
