"""What other tools read beside the GDS: an abstract, a black box, and KLayout's colours."""

from collections.abc import Iterable, Iterator

from klayout import db

from hamvlsi.drawing import hints
from hamvlsi.drawing.chip import Chip
from hamvlsi.drawing.figure import Box, Figure
from hamvlsi.pdk import layers, tinytapeout

USES = {
    **dict.fromkeys((hints.POWER, tinytapeout.POWER), "POWER"),
    **dict.fromkeys((hints.GROUND, tinytapeout.GROUND), "GROUND"),
}

# From the bottom up: the colour of each layer that is worth seeing, and how opaque it is.
COLOURS = {
    layers.NWELL: ("#c9b458", 0.35),
    layers.DIFF: ("#2e9e4f", 0.9),
    layers.TAP: ("#7a9e2e", 0.9),
    layers.POLY: ("#d9483b", 0.55),
    layers.POLY_RES: ("#7a1010", 0.9),
    layers.LI: ("#8c8cb4", 0.6),
    layers.MET1: ("#2060e0", 0.7),
    layers.MET2: ("#c030c0", 0.7),
    layers.MET3: ("#10b0b0", 0.25),
    layers.CAPM: ("#306070", 0.12),
    layers.MET4: ("#f08c00", 0.7),
}


def lef(name: str, chip: Chip) -> str:
    """Everything under met4 is obstructed, and of met4 what is drawn."""
    whole = Box(0, 0, chip.width_nm, chip.height_nm)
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
        use = f"    USE {USES.get(port, 'SIGNAL')} ;"
        lines += [f"  PIN {port}", "    DIRECTION INOUT ;", use, "    PORT"]
        lines += [*_rectangles("met4", [box]), "    END", f"  END {port}"]
    lines.append("  OBS")
    for layer in ("li1", "met1", "met2", "met3"):
        lines += _rectangles(layer, [whole])
    others = _region(_met4(chip.figure)) - _region(chip.pins.values())
    pieces = (piece.bbox() for piece in others.decompose_trapezoids_to_region().each())
    if blocked := sorted(Box(box.left, box.bottom, box.right, box.top) for box in pieces):
        lines += _rectangles("met4", blocked)
    return "\n".join([*lines, "  END", f"END {name}", "END LIBRARY", ""])


def verilog(name: str, ports: Iterable[str]) -> str:
    """The name is escaped, since it may be a keyword; to Verilog that is the same name."""
    supplies = "".join(f"    inout wire {port},\n" for port in ports if port in USES)
    signals = ",\n".join(f"    inout wire {port}" for port in ports if port not in USES)
    return (
        "// Written by hamvlsi: a black box for the analog macro.\n"
        f"(* blackbox *)\nmodule \\{name} (\n"
        f"`ifdef USE_POWER_PINS\n{supplies}`endif\n{signals}\n);\nendmodule\n"
    )


def layer_properties() -> str:
    entries = []
    for layer, name in layers.NAMES.items():
        colour, _ = COLOURS.get(layer, ("#606060", 0))
        shown = layer in COLOURS or layer in (layers.LICON, *layers.CUTS)
        purposes = {name: layer}
        if layer in layers.CONDUCTORS:
            purposes |= {f"{name}.pin": layer.pin, f"{name}.label": layer.label}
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


def _met4(top: Figure) -> Iterator[Box]:
    """The top cell's own, and one box round that of each cell in it."""
    yield from map(Box._make, top.boxes.get(layers.MET4, ()))
    for inner, x, y, flipped in top.instances:
        if boxes := inner.boxes.get(layers.MET4):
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
