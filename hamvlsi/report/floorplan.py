"""The floorplan of a layout: where each cell and each pin is."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from markupsafe import Markup

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.figure import Box, Figure, Instance
from hamvlsi.report.svg import LETTER, box, moved, path, svg, text, upright

# The layout's picture, in pixels: its longer side, and its left, bottom, right and top margins.
PIXELS, MARGINS, MIN_WIDTH = 1800, (70, 90, 20, 40), 1000
WIDTH, MAX_HEIGHT, SIDE = 440, 520, 10  # of the floorplan, and its margin
LINE, LEADER = 14, 18  # the room for a label, and for the line from it to its pin
MAX_LABELS = (WIDTH - 2 * SIDE) // LINE  # along one edge. The shared pins come first.
COLOURS = 8  # that the style sheet has


class PictureFrame(NamedTuple):
    """A picture frame says where a chip is in its picture, in pixels."""

    nm_per_pixel: float
    shape: tuple[int, int]  # the chip's rows and columns
    size: tuple[int, int]  # the picture's width and height

    @staticmethod
    def of(chip: DrawnChip) -> "PictureFrame":
        nm, (left, bottom, right, top) = max(chip.width_nm, chip.height_nm) / PIXELS, MARGINS
        rows, columns = int(chip.height_nm / nm) + 2, int(chip.width_nm / nm) + 2
        size = max(left + columns + right, MIN_WIDTH), bottom + rows + top
        return PictureFrame(nm, (rows, columns), size)


class Mark(NamedTuple):
    """A mark is a cell's or a pin's place on the floorplan, with y downwards."""

    name: str
    left: float
    top: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


def floorplan(chip: DrawnChip, hardware: Hardware, picture_url: str | None = None) -> Markup:
    """It is drawn over the layout's picture, if that is given."""
    scale = min((WIDTH - 2 * SIDE) / chip.width_nm, MAX_HEIGHT / chip.height_nm)
    width, height = scale * chip.width_nm, scale * chip.height_nm

    def mark(name: str, at: Box) -> Mark:
        sides = at.left, chip.height_nm - at.top, at.right - at.left, at.top - at.bottom
        return Mark(name, *(scale * each for each in sides))

    kinds: dict[str, list[Mark]] = defaultdict(list)
    for kind, name, at in placed_cells(chip, hardware):
        kinds[kind].append(mark(name, at))
    parts = [_picture(chip, picture_url, width, height)] if picture_url else []
    parts.append(path(box(0, 0, width, height), "wire"))
    for k, marks in enumerate(kinds.values()):
        parts.append(path("".join(box(*each[1:]) for each in marks), f"cell kind{k % COLOURS}"))
    cells = [each for marks in kinds.values() for each in marks]
    parts += [_name(each, cells) for each in cells]

    pins = [mark(name, chip.pins[name]) for name in hardware.pins.values()]
    parts += [path("M{:.1f} {:.1f}h0".format(*each.centre), "dots pin", each.name) for each in pins]
    left, rooms = (WIDTH - width) / 2, []
    for edge, way in (0.0, -1), (height, 1):
        near = [each for each in _paired(pins) if (each.centre[1] > height / 2) == (way > 0)]
        near = sorted(near[:MAX_LABELS], key=lambda each: each.centre)
        parts += _labels(near, edge, way, (SIDE - left, WIDTH - SIDE - left))
        rooms.append(max((LEADER + 8 + LETTER * len(x.name) for x in near), default=SIDE))
    keys, bottom = _keys([*kinds], chip, scale, sum(rooms) + height + LINE)
    drawn = [moved(parts, left, rooms[0]), *keys]
    return svg("The layout, with its cells and pins", (WIDTH, round(bottom)), drawn, "floorplan")


def placed_cells(chip: DrawnChip, hardware: Hardware) -> Iterator[tuple[str, str, Box]]:
    """Each cell's kind, name and outline. One that only the layout has goes by its kind."""
    names = {(part.of, frozenset(part.nets)): part.name for part in hardware.top.parts}
    outline = cache(_outline)
    for each in chip.figure.instances:
        cell = chip.cells[each.figure]
        name = names.get((cell, frozenset(each.nets)), cell.kind)
        yield cell.kind.replace("_", " "), name, _placed(outline(each.figure), each)


def _outline(figure: Figure) -> Box:
    inner = (_placed(_outline(each.figure), each) for each in figure.instances)
    boxes = [*(each for layer in figure.boxes.values() for each in layer), *inner]
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


def _placed(own: Box, instance: Instance) -> Box:
    turned = own._replace(bottom=-own.top, top=-own.bottom) if instance.flipped else own
    return turned.moved(instance.x, instance.y)


def _picture(chip: DrawnChip, url: str, width: float, height: float) -> str:
    nm, (rows, _), (whole_width, whole_height) = PictureFrame.of(chip)
    left, top = MARGINS[0], MARGINS[3] + rows - chip.height_nm / nm
    view = f"{left} {top:.1f} {chip.width_nm / nm:.1f} {chip.height_nm / nm:.1f}"
    image = f'<image href="{url}" width="{whole_width}" height="{whole_height}"/>'
    return f'<svg viewBox="{view}" width="{width:.1f}" height="{height:.1f}">{image}</svg>'


def _name(cell: Mark, cells: list[Mark]) -> str:
    """It stands in the cell, whichever way it fits, and clear of any cell under its plates."""
    (x, y), length = cell.centre, LETTER * len(cell.name)
    if cell.width >= length and cell.height >= LINE - 3:
        under = [each for each in cells if each.left < x < each.left + each.width and each != cell]
        heights = (cell.top + cell.height * each for each in (0.5, 0.15, 0.85))
        free = (at for at in heights if not any(0 < at - each.top < each.height for each in under))
        tall = cell.height > 3 * LINE
        return text(cell.name, x, 4 + (next(free, y) if tall else y), "middle name halo")
    if cell.height >= length and cell.width >= LINE - 3:
        return upright(cell.name, x + 4, y, "middle name halo")
    return ""


def _paired(pins: list[Mark]) -> list[Mark]:
    """Where the pins are many, a differential pair has one label."""
    halves = (each for each in pins if not each.name.endswith("_m"))
    pairs = [each._replace(name=each.name.removesuffix("_p")) for each in halves]
    return pairs if len(pins) > MAX_LABELS else pins


def _labels(pins: list[Mark], edge: float, way: int, span: tuple[float, float]) -> Iterator[str]:
    """Each label is as near its pin as its neighbours allow."""
    at = span[0] - LINE
    for k, pin in enumerate(pins):
        x, y = pin.centre
        at = min(max(x, at + LINE), span[1] - LINE * (len(pins) - 1 - k))
        yield path(f"M{x:.1f} {y:.1f}V{edge:.1f}L{at:.1f} {edge + way * LEADER:.1f}", "leader")
        anchor = "end" if way > 0 else "start"
        yield upright(pin.name, at + 4, edge + way * (LEADER + 3), f"{anchor} net")


def _keys(kinds: list[str], chip: DrawnChip, scale: float, y: float) -> tuple[list[str], float]:
    """A scale bar and each kind's colour, from this height on, and the height at their end."""
    bar_um = 10 ** math.floor(math.log10(chip.width_nm / 3_000))
    entries = {f"{bar_um:g} \N{MICRO SIGN}m": (1_000 * bar_um * scale, 1, "device")}
    entries |= {kind: (10, 10, f"cell kind{k % COLOURS}") for k, kind in enumerate(kinds)}
    parts, x = [], float(SIDE)
    for words, (width, height, style) in entries.items():
        if x + (room := width + 16 + LETTER * len(words)) > WIDTH:
            x, y = SIDE, y + LINE + 4
        parts += [path(box(x, y - 4 - height / 2, width, height), style)]
        parts += [text(words, x + width + 4, y, "start")]
        x += room
    return parts, y + SIDE
