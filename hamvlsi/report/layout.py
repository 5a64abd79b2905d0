"""The picture of a layout."""

from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch
from numpy.typing import NDArray

from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.drawing.figure import Figure
from hamvlsi.drawing.views import colours
from hamvlsi.pdk.geometry import GdsLayer
from hamvlsi.report.floorplan import MARGINS, PictureFrame
from hamvlsi.report.picture import save_picture

DPI = 100


def draw_layout(path: Path, name: str, chip: DrawnChip) -> None:
    layers = chip.figure.rules.layers
    nm_per_pixel, shape, (width, height) = PictureFrame.of(chip)
    image = np.ones((*shape, 3), dtype=np.float32)
    for layer, (colour, opacity) in colours(layers).items():
        cover = opacity * _coverage(_boxes(chip.figure, layer, {}) / nm_per_pixel, shape)
        image += cover[..., None] * (np.array(to_rgb(colour), dtype=np.float32) - image)

    left, bottom, *_ = MARGINS
    canvas = Canvas(figsize=(width / DPI, height / DPI), dpi=DPI)
    axes = canvas.add_axes((left / width, bottom / height, shape[1] / width, shape[0] / height))
    extent = 0, shape[1] * nm_per_pixel / 1000, 0, shape[0] * nm_per_pixel / 1000
    pixels = (255 * image.clip(0, 1)).astype(np.uint8)
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="nearest", aspect="auto")
    size = f"{chip.width_nm / 1000:.1f} x {chip.height_nm / 1000:.1f}"
    axes.set(title=f"{name}: {size} \N{MICRO SIGN}m", xlabel="\N{MICRO SIGN}m")
    keys = [
        Patch(color=colour, alpha=opacity, label=layers.names[layer])
        for layer, (colour, opacity) in colours(layers).items()
    ]
    canvas.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False, columnspacing=1)
    save_picture(canvas, path, DPI)


def _boxes(figure: Figure, layer: GdsLayer, known: dict[Figure, NDArray]) -> NDArray:
    """All of one layer under a figure: a row of left, bottom, right and top for each."""
    if figure not in known:
        found = [np.array(figure.boxes.get(layer, ()), dtype=float).reshape(-1, 4)]
        for inner, x, y, flipped, _ in figure.instances:
            boxes = _boxes(inner, layer, known)
            if flipped:
                boxes = boxes[:, [0, 3, 2, 1]] * (1, -1, 1, -1)
            found.append(boxes + np.array((x, y, x, y)))
        known[figure] = np.concatenate(found)
    return known[figure]


def _coverage(boxes: NDArray, shape: tuple[int, int]) -> NDArray:
    """How much of each pixel the boxes cover: the running sums of their signed corners."""
    corners = np.zeros(shape[0] * shape[1])
    for x_side, y_side, sign in ((0, 1, 1), (2, 1, -1), (0, 3, -1), (2, 3, 1)):
        (dx, x), (dy, y) = np.modf(boxes[:, x_side]), np.modf(boxes[:, y_side])
        pixel = (y * shape[1] + x).astype(int)
        for row, x_fraction in ((0, 1 - dx), (1, dx)):
            for step, y_fraction in ((0, 1 - dy), (shape[1], dy)):
                np.add.at(corners, pixel + row + step, sign * x_fraction * y_fraction)
    return corners.reshape(shape).cumsum(axis=0).cumsum(axis=1).clip(0, 1).astype(np.float32)
