"""Area, wire length and vias, read back from a GDS file."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from klayout import db

from hamvlsi.pdk.process import Process


@dataclass(frozen=True)
class Measures:
    width_um: float
    height_um: float
    wire_length_um: float  # of the signals, outside the cells
    vias: int  # on those wires

    @property
    def area_um2(self) -> float:
        return round(self.width_um * self.height_um, 2)


def measure(gds_path: Path, top_cell: str, signals: Container[str], process: Process) -> Measures:
    """The signals are the top cell's own wires that bear one of those labels."""
    layers = process.geometry.layers
    metals = layers.horizontal, layers.vertical, layers.underpass, layers.bus
    cuts = layers.via_to_vertical, layers.via_to_underpass, layers.via_to_bus
    layout = db.Layout()
    layout.read(str(gds_path))
    top = layout.cell(top_cell)
    outline = top.dbbox()
    top.clear_insts()
    nets = db.LayoutToNetlist(db.RecursiveShapeIterator(layout, top, []))
    wires = [nets.make_polygon_layer(layout.layer(*wire)) for wire in metals]
    vias = [nets.make_polygon_layer(layout.layer(*via)) for via in cuts]
    for wire, drawn in zip(metals, wires, strict=True):
        nets.connect(drawn)
        nets.connect(drawn, nets.make_text_layer(layout.layer(*layers.label(wire))))
    for via, below, above in zip(vias, wires, wires[1:], strict=False):
        nets.connect(via, below)
        nets.connect(via, above)
    nets.extract_netlist()
    length = count = 0
    for net in nets.netlist().circuit_by_name(top_cell).each_net():
        if net.name in signals:
            count += sum(nets.shapes_of_net(net, via).count() for via in vias)
            pieces = (piece for wire in wires for piece in nets.shapes_of_net(net, wire).merged())
            length += sum(max(piece.bbox().width(), piece.bbox().height()) for piece in pieces)
    width_um, height_um = round(outline.width(), 3), round(outline.height(), 3)
    return Measures(width_um, height_um, round(length * layout.dbu, 3), count)
