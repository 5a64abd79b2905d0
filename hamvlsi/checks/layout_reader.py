"""The layout reader finds the devices and nets that a layout draws, with KLayout's extractors.

Wells and the substrate conduct too poorly to be wires, and would hide an open. So they start as
nets of their own, each tap is read as a device, and a well joins a wire only if all its taps agree.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from klayout import db

from hamvlsi.checks.circuit import (
    CAPACITOR,
    RESISTOR,
    TRANSISTOR,
    Element,
    FlatCircuit,
    Terminals,
    terminals_by_kind,
)
from hamvlsi.checks.design_rules import foreign_layers
from hamvlsi.checks.results import where
from hamvlsi.checks.shapes import Shapes

NWELL_TAP, SUBSTRATE_TAP = "nwell", "substrate"  # the kinds of the taps' devices
_KLAYOUT_TERMINALS = {TRANSISTOR: "DGSB", RESISTOR: "ABW", CAPACITOR: "AB", (): "AB"}


@dataclass(frozen=True)
class Label:
    """A label is a text in the top cell, which names the net under it."""

    text: str
    layer: str
    net: int | None  # None if it lies on no wire
    place_um: tuple[float, float]


@dataclass(frozen=True)
class DrawnCircuit:
    """A drawn circuit is what a layout holds, flattened, with each well tied to its wire."""

    circuit: FlatCircuit
    labels: tuple[Label, ...]  # the top cell's own
    ground: int | None  # the net that the substrate is tied to
    wells: dict[int, int]  # the net that each well is tied to
    problems: tuple[str, ...]
    nets: db.LayoutToNetlist
    cells: dict[str, "CellNets"]


@dataclass(frozen=True)
class CellNets:
    """This is the flat circuit of one cell, with the way back to its shapes and instances."""

    circuit: FlatCircuit
    pins: dict[int, int]  # the net at each pin
    clusters: dict[int, int]  # the net of each of KLayout's clusters of shapes
    own: tuple[Element, ...]  # the single fingers that lie in this cell itself
    inner: tuple[tuple[str, db.DCplxTrans, list[int]], ...]  # instances, with our net for theirs

    def fingers(
        self, cells: dict[str, "CellNets"], move: db.DCplxTrans, nets: list[int]
    ) -> Iterator[Element]:
        """Yields every single finger in this cell and under it."""
        yield from (finger.placed(move, nets) for finger in self.own)
        for name, inward, ours in self.inner:
            yield from cells[name].fingers(cells, move * inward, [nets[net] for net in ours])


def read_layout(shapes: Shapes) -> DrawnCircuit:
    nets, recognition = _connect(shapes), shapes.physical.recognition
    cells = {shapes.top.name: CellNets(FlatCircuit(0, ()), {}, {}, (), ())}
    for cell in nets.netlist().each_circuit_bottom_up():
        cells[cell.name] = _flatten(cell, cells, terminals_by_kind(recognition))
    top = cells[shapes.top.name]
    circuit, ground, wells, problems = _tie_wells(top.circuit)
    problems += [
        f"a malformed device in cell {entry.cell_name}: {entry.message} {entry.geometry}"
        for entry in nets.each_log_entry()
    ]
    if unknown := next((shapes["resistor_body"] - shapes[recognition.resistor_body]).each(), None):
        centre = unknown.bbox().center().to_dtype(shapes.layout.dbu)
        place = where((centre.x, centre.y))
        problems.append(f"the resistor at {place} is no {recognition.resistor}")
    problems += [f"{stray}, so it may hide a short" for stray in islice(foreign_layers(shapes), 1)]
    labels = tuple(_labels(shapes, nets, top))
    return DrawnCircuit(circuit, labels, ground, wells, tuple(problems), nets, cells)


def _connect(shapes: Shapes) -> db.LayoutToNetlist:
    nets, recognition = db.LayoutToNetlist(shapes.store), shapes.physical.recognition
    substrate = shapes["ptap - ptap"]  # This is empty until the devices put their bulks on it.
    poly, nwell = shapes["poly_wire"], shapes["nwell"]
    parts: dict[str, db.ShapeCollection]
    for kind, (channel, in_nwell) in recognition.channels.items():
        if not shapes[channel].is_empty():
            parts = {"SD": shapes["junction"], "G": shapes[channel], "tG": poly}
            parts["W"] = nwell if in_nwell else substrate
            _extract(nets, db.DeviceExtractorMOS4Transistor(kind), parts)
    _extract(
        nets,
        db.DeviceExtractorResistorWithBulk(recognition.resistor, 1),
        {"R": shapes[recognition.resistor_body], "C": shapes["resistor_end"], "W": substrate}
        | {"tA": poly, "tB": poly},
    )
    top, bottom = recognition.plates
    for kind, body, one, other in (
        (recognition.capacitor, f"{top} & {bottom}", shapes[top], shapes[bottom]),
        (NWELL_TAP, "ntap", shapes["tap"], nwell),
        (SUBSTRATE_TAP, "ptap", shapes["tap"], substrate),
    ):
        parts = {"P1": shapes[body], "P2": shapes[body], "tA": one, "tB": other}
        _extract(nets, db.DeviceExtractorCapacitor(kind, 1), parts)
    nets.connect(nwell)
    nets.connect_global(substrate, SUBSTRATE_TAP)
    for cut, conductors in recognition.cuts.items():
        for conductor in conductors:
            nets.connect(shapes[conductor])
            nets.connect(shapes[cut], shapes[conductor])
    for wire in recognition.labelled_wires:
        # This brings a labelled net up to the top cell, though all its wires lie deeper.
        nets.connect(shapes[wire], db.Texts(shapes.each(f"{wire}_label"), shapes.store))
    nets.include_floating_subcircuits = True  # Without this, a stray cell would go uncounted.
    nets.extract_netlist()
    return nets


def _extract(
    nets: db.LayoutToNetlist, kind: db.DeviceExtractorBase, parts: dict[str, db.ShapeCollection]
) -> None:
    """KLayout adds a cell for each new shape of device, and would update all cells each time."""
    layout = nets.internal_layout()
    layout.update()
    layout.start_changes()
    nets.extract_devices(kind, parts)
    layout.end_changes()


def _flatten(cell: db.Circuit, cells: dict[str, CellNets], kinds: dict[str, Terminals]) -> CellNets:
    clusters = {net.cluster_id: number for number, net in enumerate(cell.each_net())}
    own = tuple(_element(device, clusters, kinds) for device in cell.each_device())
    elements, count, inner = list(own), len(clusters), []
    for instance in cell.each_subcircuit():
        name, move = instance.circuit_ref().name, instance.trans
        child = cells[name]
        ours = list(range(count, count + child.circuit.net_count))
        count += len(ours)
        for pin, theirs in child.pins.items():
            if net := instance.net_for_pin(pin):
                ours[theirs] = clusters[net.cluster_id]
        inner.append((name, move, ours))
        elements += [element.placed(move, ours) for element in child.circuit.elements]
    pins = {pin.id(): clusters[cell.net_for_pin(pin.id()).cluster_id] for pin in cell.each_pin()}
    return CellNets(FlatCircuit.of(count, elements), pins, clusters, own, tuple(inner))


def _element(device: db.Device, clusters: dict[int, int], kinds: dict[str, Terminals]) -> Element:
    kind, value = device.device_class().name, device.parameter
    terminals = kinds.get(kind, ())
    names = _KLAYOUT_TERMINALS[terminals]
    nets = tuple(clusters[device.net_for_terminal(name).cluster_id] for name in names)
    width = length = 0.0
    if terminals == CAPACITOR:  # Its sides are those of a rectangle of this area and perimeter.
        mean = value("P") / 4
        excess = math.sqrt(max(0, mean**2 - value("A")))
        width, length = mean - excess, mean + excess
    elif terminals:
        width, length = value("W"), value("L")
    junctions = tuple(map(value, ("AD", "PD", "AS", "PS"))) if terminals == TRANSISTOR else ()
    place = device.trans.disp
    size_nm = round(width * 1000), round(length * 1000)
    return Element(
        kind, terminals, *size_nm, nets, place_um=(place.x, place.y), junctions=junctions
    )


def _tie_wells(circuit: FlatCircuit) -> tuple[FlatCircuit, int | None, dict[int, int], list[str]]:
    """Returns the circuit without its taps, the substrate's net, each well's net, and any opens."""
    taps: dict[int, list[Element]] = defaultdict(list)
    devices = []
    for element in circuit.elements:
        if element.kind in (NWELL_TAP, SUBSTRATE_TAP):
            taps[element.nets[1]].append(element)
        else:
            devices.append(element)
    wires, ground, problems = {}, None, []
    for well, found in taps.items():
        main, *others = sorted(found, key=lambda tap: -tap.fingers)
        wires[well] = main.nets[0]
        ground = main.nets[0] if main.kind == SUBSTRATE_TAP else ground
        problems += [
            f"open: only the {main.kind} joins the tap at {where(other.place_um)} "
            f"to the tap at {where(main.place_um)}"
            for other in others
        ]
    tied = (each._replace(nets=tuple(wires.get(n, n) for n in each.nets)) for each in devices)
    return FlatCircuit.of(circuit.net_count, tied), ground, wires, problems


def _labels(shapes: Shapes, nets: db.LayoutToNetlist, top: CellNets) -> Iterator[Label]:
    for wire in shapes.physical.recognition.labelled_wires:
        marks = shapes.each(f"{wire}_label")
        marks.max_depth = 0
        for shape in (mark.shape() for mark in marks.each() if mark.shape().is_text()):
            net = nets.probe_net(shapes[wire], shape.text.position())
            number = (
                top.clusters[net.cluster_id]
                if net and net.circuit().name == shapes.top.name
                else None
            )
            text = shape.dtext
            yield Label(text.string.lower(), wire, number, (text.x, text.y))
