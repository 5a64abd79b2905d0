"""Extraction finds a layout's devices and parasitics, once the layout has passed LVS."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from klayout import db

from hamvlsi.checks.circuit import RESISTOR, TRANSISTOR, Element
from hamvlsi.checks.comparison import compare
from hamvlsi.checks.conductors import NET, Boxes, boxes_of, rectangles, touching
from hamvlsi.checks.extracted import Extraction
from hamvlsi.checks.layout_reader import read_layout
from hamvlsi.checks.resistance import resistances
from hamvlsi.checks.shapes import Shapes, or_default
from hamvlsi.checks.spice_reader import read_schematic
from hamvlsi.errors import InputError
from hamvlsi.pdk.physical import POLY, SUBSTRATE, Parasitics
from hamvlsi.pdk.process import Process


def extract(
    gds_path: Path, top_cell: str, netlist_text: str, process: Process | None = None
) -> Extraction:
    """Extracts the layout under the names of `netlist_text`, which it must match."""
    # Numba takes a second to load, which DRC and LVS need not pay.
    from hamvlsi.checks.capacitance import couplings

    process = or_default(process)
    schematic, physical = read_schematic(netlist_text, top_cell, process), process.physical
    shapes = Shapes(gds_path, top_cell, physical)
    drawing = read_layout(shapes)
    found = compare(drawing, schematic)
    if found.problems:
        raise InputError(f"{gds_path} fails LVS, so it is not extracted: {found.problems[0]}")
    if drawing.ground not in found.pairs:
        raise InputError(f"no net of {top_cell} is tied to the substrate, so nothing has a ground")
    ground = found.pairs[drawing.ground]

    cuts = physical.recognition.cuts
    layers = dict.fromkeys(["nwell", *cuts, *(name for each in cuts.values() for name in each)])
    boxes = {name: boxes_of(shapes[name], drawing, shapes) for name in layers}
    drawn_nets = range(drawing.circuit.net_count)
    # A wire that reaches no device, such as a spare pin, counts as grounded.
    named = np.array([found.pairs.get(drawing.wells.get(net, net), ground) for net in drawn_nets])
    for table in boxes.values():
        table[:, NET] = named[table[:, NET]]

    farads = couplings(_by_level(boxes, shapes), ground, physical.parasitics.capacitance_tables())
    for one, other, modelled in _in_device_models(found.devices, physical.parasitics):
        farads[min(one, other), max(one, other)] -= modelled
    names = schematic.names
    capacitances = {
        (min(names[one], names[other]), max(names[one], names[other])): float(value)
        for (one, other), value in sorted(farads.items())
        if value > 0
    }
    if not capacitances:
        raise InputError(f"the extraction of {gds_path} has no parasitics")

    pins = {pin: names.index(pin.text) for pin in drawing.labels if pin.text in schematic.ports}
    placed = drawing.cells[top_cell].fingers(drawing.cells, db.DCplxTrans(), named.tolist())
    fingers = [finger for finger in placed if finger.terminals]  # This leaves out the taps.
    wires, supplies, drops = resistances(boxes, found.devices, fingers, pins, physical)
    return Extraction(
        top_cell,
        schematic.ports,
        names,
        names[ground],
        tuple(_at_centroids(found.devices, fingers)),
        capacitances,
        {names[net]: wire for net, wire in sorted(wires.items())},
        {names[net]: wire for net, wire in sorted(supplies.items())},
        {names[net]: ohms for net, ohms in sorted(drops.items())},
        process,
    )


def _at_centroids(devices: Iterable[Element], fingers: Iterable[Element]) -> Iterator[Element]:
    places = defaultdict(list)
    for finger in fingers:
        places[finger.key].append(finger.place_um)
    for device in devices:
        x, y = np.mean(places[device.key], axis=0).tolist()
        yield device._replace(place_um=(x, y))


def _by_level(boxes: dict[str, Boxes], shapes: Shapes) -> Boxes:
    bodies = _resistor_halves(shapes, boxes["poly_wire"])
    tables = [np.column_stack([bodies, np.full(len(bodies), POLY)])]
    for level, layers in enumerate(shapes.physical.parasitics.levels):
        tables += [np.column_stack([boxes[n], np.full(len(boxes[n]), level)]) for n in layers]
    return np.concatenate(tables)


def _resistor_halves(shapes: Shapes, poly: Boxes) -> Boxes:
    """Splits each resistor's body in two, and puts each half on the net of its end."""
    drawn = rectangles(shapes[shapes.physical.recognition.resistor_body].merged())
    bodies = np.array([(*sides, 0) for sides in drawn], np.int64).reshape(-1, 5)
    body, end = touching(bodies, poly * np.array([1, 1, 1, 1, 0], np.int64))
    halves, ends = bodies[body], poly[end]
    halves[:, NET] = ends[:, NET]
    middle = (halves[:, :2] + halves[:, 2:4]) // 2
    before, after = ends[:, 2:4] <= halves[:, :2], ends[:, :2] >= halves[:, 2:4]
    halves[:, :2] = np.where(after, middle, halves[:, :2])
    halves[:, 2:4] = np.where(before, middle, halves[:, 2:4])
    return halves


def _in_device_models(
    devices: tuple[Element, ...], parasitics: Parasitics
) -> Iterator[tuple[int, int, float]]:
    """Yields poly's area capacitance where a transistor's or resistor's model has it already."""
    per_um2 = parasitics.capacitance_tables().area[POLY, SUBSTRATE]
    for device in devices:
        width, length, nets = device.width_nm / 1000, device.length_nm / 1000, device.nets
        if device.terminals == TRANSISTOR:
            yield nets[1], nets[3], device.fingers * width * length * per_um2
        elif device.terminals == RESISTOR:
            half = device.fingers * parasitics.resistor_modelled_um2(width, length) * per_um2 / 2
            yield from ((end, nets[2], half) for end in nets[:2])
