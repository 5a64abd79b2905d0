"""The design rule check (DRC) applies a process's rules and antenna ratios to a layout."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from klayout import db

from hamvlsi.checks.geometry import MEASURES, Faults
from hamvlsi.checks.results import Violation
from hamvlsi.checks.shapes import UM_PER_NM, Shapes, or_default
from hamvlsi.pdk.process import Process
from hamvlsi.pdk.rules import Antenna

MAX_PER_RULE = 1000  # A fault in one finger of a large chip recurs a million times.


def drc(gds_path: Path, top_cell: str, process: Process | None = None) -> tuple[Violation, ...]:
    """Returns every violation in `top_cell` and the cells under it. A clean layout has none."""
    shapes = Shapes(gds_path, top_cell, or_default(process).physical)
    found = [*_structure(shapes), *foreign_layers(shapes), *_grid(shapes)]
    for rule in shapes.physical.rules:
        faults = MEASURES[rule.measure](*(shapes[name] for name in rule.shapes), *rule.limits)
        found += _located(rule.name, rule.description, faults)
    for antenna, wires in _antennas(shapes):
        text = f"{antenna.layer} exposes over {antenna.ratio:g} times the area of its gates"
        found += _located(antenna.name, f"{text}, with too little junction to drain it", wires)
    return tuple(dict.fromkeys(found))


def foreign_layers(shapes: Shapes) -> Iterator[Violation]:
    """A shape on a layer that the rules do not cover is a violation, since it goes unchecked."""
    known = set(shapes.physical.layers.values())
    for index in shapes.layout.layer_indexes():
        info = shapes.layout.get_info(index)
        if (info.layer, info.datatype) not in known:
            text = f"layer {info.layer}/{info.datatype} is not one that these rules cover"
            for found in islice(shapes.top.begin_shapes_rec(index).each(), MAX_PER_RULE):
                yield Violation("x.layer", text, _centre(found.dtrans() * found.shape().dbbox()))


def _structure(shapes: Shapes) -> Iterator[Violation]:
    place = (0.0, 0.0)
    for cell in (shapes.top, *map(shapes.layout.cell, shapes.top.called_cells())):
        if cell.is_ghost_cell() or (cell is shapes.top and cell.bbox().empty()):
            yield Violation("x.cell", f"cell {cell.name} is empty or missing", place)
        if any(instance.is_complex() for instance in cell.each_inst()):
            text = f"cell {cell.name} magnifies a cell, or turns it by no right angle"
            yield Violation("x.instance", text, place)


def _grid(shapes: Shapes) -> Iterator[Violation]:
    grid_nm = shapes.physical.grid_nm
    for name in shapes.physical.layers:
        drawn = shapes[name].dup()
        drawn.merged_semantics = False
        off_grid = drawn.grid_check(grid_nm, grid_nm)
        yield from _located("x.1b", f"{name} must lie on the {grid_nm} nm grid", off_grid)
        yield from _located("x.2", f"{name} must have right angles", drawn.non_rectilinear())


def _located(rule: str, description: str, faults: Faults) -> Iterator[Violation]:
    for box in islice((fault.bbox() for fault in faults.each()), MAX_PER_RULE):
        yield Violation(rule, description, _centre(box.to_dtype(UM_PER_NM)))


def _centre(box: db.DBox) -> tuple[float, float]:
    return round(box.center().x, 3), round(box.center().y, 3)


def _antennas(shapes: Shapes) -> Iterator[tuple[Antenna, db.Region]]:
    """Yields each rule, with the wires that break it.

    The layout is connected layer by layer, in the order of fabrication.
    """
    rules, nets = shapes.physical.antennas, db.LayoutToNetlist(shapes.store)
    gate, diode = shapes["gate"], shapes["diode"]
    nets.connect(gate)
    nets.connect(diode)
    nets.connect(shapes[rules[1].layer], diode)  # The lowest cut contacts the junctions too.
    below = gate
    # A cut joins nothing until the wire above it is made, so it shares the nets of the one below.
    for start in range(0, len(rules), 2):
        stage = [(rule, shapes[rule.layer]) for rule in rules[start : start + 2]]
        nets.reset_extracted()
        for _, layer in stage:
            nets.connect(layer)
            nets.connect(layer, below)
            below = layer
        nets.extract_netlist()
        for rule, layer in stage:
            yield rule, _over_the_limit(nets, rule, gate, layer, diode)


def _over_the_limit(
    nets: db.LayoutToNetlist, rule: Antenna, gate: db.Region, layer: db.Region, diode: db.Region
) -> db.Region:
    area, side_um = (1, 0.0) if rule.thickness_nm is None else (0, rule.thickness_nm * UM_PER_NM)

    def over(ratio: float, *diodes: list[db.Region | float]) -> db.Region:
        return nets.antenna_check(gate, 1, 0, layer, area, side_um, ratio, list(diodes))

    # Measuring the junctions is slow, and seldom needed.
    suspects = over(rule.ratio)
    if suspects.is_empty() or not rule.per_diode_um2:
        return suspects
    if rule.shared_by_gates:
        exposed = "area(wire)" if rule.thickness_nm is None else f"perimeter(wire) * {side_um}"
        rise = f"{rule.per_diode_um2} * area(diode) / max(area, 1.0)"
        within = f"skip({exposed} / area <= {rule.ratio} + {rise})"
        return nets.evaluate_nets(gate, {"wire": layer, "diode": diode}, within)
    without_diode = over(rule.ratio, [diode, 0.0])  # With 0, any junction excuses the net.
    return without_diode + over(rule.ratio + rule.diode_bonus, [diode, rule.per_diode_um2])
