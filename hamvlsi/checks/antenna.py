"""The antenna check connects the layout layer by layer, in the order of fabrication."""

from collections.abc import Iterator

from klayout import db

from hamvlsi.checks.shapes import UM_PER_NM, Shapes
from hamvlsi.pdk.rules import Antenna


def antennas(shapes: Shapes) -> Iterator[tuple[Antenna, db.Region]]:
    """Yields each rule, with the wires that break it."""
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
    without_diode = over(rule.ratio, [diode, 0.0])  # With 0, any junction excuses the net.
    return without_diode + over(rule.ratio + rule.diode_bonus, [diode, rule.per_diode_um2])
