"""What other tools read beside the GDS: an abstract, a black box, and KLayout's colours."""

from collections.abc import Iterable, Iterator

from klayout import db

from hamvlsi.circuit.hints import SUPPLIES
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.pdk.geometry import GdsLayer, Layers
from hamvlsi.pdk.process import Process


def colours(layers: Layers) -> dict[GdsLayer, tuple[str, float]]:
    """The colour and the opacity of each layer that is worth seeing, from the bottom up."""
    return {
        layers.nwell: ("#c9b458", 0.35),
        layers.diffusion: ("#2e9e4f", 0.9),
        layers.tap: ("#7a9e2e", 0.9),
        layers.poly: ("#d9483b", 0.55),
        layers.resistor_body: ("#7a1010", 0.9),
        layers.strap: ("#8c8cb4", 0.6),
        layers.horizontal: ("#2060e0", 0.7),
        layers.vertical: ("#c030c0", 0.7),
        layers.underpass: ("#10b0b0", 0.25),
        layers.top_plate: ("#306070", 0.12),
        layers.bus: ("#f08c00", 0.7),
    }


def lef(name: str, chip: DrawnChip) -> str:
    """The bus layer is obstructed where it is drawn, and the layers under it everywhere."""
    whole = Box(0, 0, chip.width_nm, chip.height_nm)
    *lower_layers, bus_layer = chip.figure.rules.layers.lef_names
    uses = dict(zip(chip.supply_pins, ("GROUND", "POWER"), strict=True))
    lines = [
        "# Written by hamvlsi",
        "VERSION 5.7 ;",
        'BUSBITCHARS "[]" ;',
        'DIVIDERCHAR "/" ;',
        f"MACRO {name}",
        "  CLASS BLOCK ;",
        f"  FOREIGN {name} 0.000 0.000 ;",
        "  ORIGIN 0.000 0.000 ;",
        f"  SIZE {chip.width_nm / 1000:.3f} BY {chip.height_nm / 1000:.3f} ;",
    ]
    for port, box in chip.pins.items():
        use = f"    USE {uses.get(port, 'SIGNAL')} ;"
        lines += [f"  PIN {port}", "    DIRECTION INOUT ;", use, "    PORT"]
        lines += [*_rectangles(bus_layer, [box]), "    END", f"  END {port}"]
    lines.append("  OBS")
    for layer in lower_layers:
        lines += _rectangles(layer, [whole])
    others = _region(_bus_boxes(chip.figure)) - _region(chip.pins.values())
    pieces = (piece.bbox() for piece in others.decompose_trapezoids_to_region().each())
    if blocked := sorted(Box(box.left, box.bottom, box.right, box.top) for box in pieces):
        lines += _rectangles(bus_layer, blocked)
    return "\n".join([*lines, "  END", f"END {name}", "END LIBRARY", ""])


def verilog(name: str, ports: Iterable[str]) -> str:
    """The name is escaped, since it may be a keyword; to Verilog that is the same name."""
    supplies = "".join(f"    inout wire {port},\n" for port in ports if port in SUPPLIES)
    signals = ",\n".join(f"    inout wire {port}" for port in ports if port not in SUPPLIES)
    return (
        "// Written by hamvlsi: a black box for the analog macro.\n"
        f"(* blackbox *)\nmodule \\{name} (\n"
        f"`ifdef USE_POWER_PINS\n{supplies}`endif\n{signals}\n);\nendmodule\n"
    )


def layer_properties(process: Process) -> str:
    layers, entries = process.geometry.layers, []
    coloured = colours(layers)
    for layer, name in layers.names.items():
        colour, _ = coloured.get(layer, ("#606060", 0))
        shown = layer in coloured or layer in (layers.contact, *layers.vias)
        purposes = {name: layer}
        if layer in layers.metals:
            purposes |= {f"{name}.pin": layers.pin(layer), f"{name}.label": layers.label(layer)}
        for index, (title, (number, purpose)) in enumerate(purposes.items()):
            fields = {
                "name": f"{title} {number}/{purpose}",
                "source": f"{number}/{purpose}@1",
                "frame-color": colour,
                "fill-color": colour,
                "dither-pattern": "I1" if index else f"I{4 + 4 * (number % 2)}",
                "visible": str(shown).lower(),
            }
            body = "".join(f"  <{key}>{value}</{key}>\n" for key, value in fields.items())
            entries.append(f" <properties>\n{body} </properties>\n")
    head = '<?xml version="1.0" encoding="utf-8"?>\n<!-- Written by hamvlsi -->\n'
    return f"{head}<layer-properties>\n{''.join(entries)}</layer-properties>\n"


def _bus_boxes(top: Figure) -> Iterator[Box]:
    """The top cell's own boxes on the bus layer, and one box round those of each inner cell."""
    bus = top.rules.layers.bus
    yield from map(Box._make, top.boxes.get(bus, ()))
    for inner, x, y, flipped, _ in top.instances:
        if boxes := inner.boxes.get(bus):
            lefts, bottoms, rights, tops = zip(*boxes, strict=True)
            low, high = (-max(tops), -min(bottoms)) if flipped else (min(bottoms), max(tops))
            yield Box(x + min(lefts), y + low, x + max(rights), y + high)


def _region(boxes: Iterable[Box]) -> db.Region:
    region = db.Region()
    for box in boxes:
        region.insert(db.Box(*box))
    return region


def _rectangles(layer: str, boxes: Iterable[Box]) -> list[str]:
    corners = (" ".join(f"{each / 1000:.3f}" for each in box) for box in boxes)
    return [f"      LAYER {layer} ;", *(f"        RECT {each} ;" for each in corners)]
