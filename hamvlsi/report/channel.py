"""The channel's wires as a picture. Pillow draws it: importing Matplotlib outlasts a search."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from hamvlsi.routing import Cost, Placement, Wiring
from hamvlsi.routing.cost import cut_widths, wire_ends
from hamvlsi.storage import replacing

MAX_WIRES = 2_000  # more would only fill the channel with ink
MAX_MARKED = 200  # neurons are marked for up to this many q-p pairs
# These are in pixels of the drawing, which is halved at the end to smooth its lines.
WIDTH, MARGIN, TITLE, DEPTH, FOOT, PROFILE = 2400, 60, 110, 440, 70, 100
ACROSS, UPRIGHT, ALONG, SHADE, INK = "#c8553d", "#ecc4bb", "#2a6f97", "#b8c0c8", "#222222"
NEURONS = "#222222", "#ffffff"


class Panel(NamedTuple):
    title: str
    placement: Placement
    cost: Cost


def draw_channels(
    path: Path,
    wiring: Wiring,
    panels: Sequence[Panel],
    rows: Sequence[str],
    labels: Sequence[str] | None = None,
) -> None:
    """Draw a channel for each placement, one above the other."""
    height = TITLE + DEPTH + FOOT + PROFILE
    image = Image.new("RGB", (WIDTH, height * len(panels) + TITLE), "white")
    pen = ImageDraw.Draw(image)
    wires = len(wiring.ends)
    chosen = np.random.default_rng(0).permutation(wires)[:MAX_WIRES]
    shown = Wiring(wiring.pairs, wiring.ends[np.sort(chosen)])
    most_tracks = max(1, *(panel.cost.tracks for panel in panels))
    for index, (title, placement, cost) in enumerate(panels):
        top = index * height + TITLE
        heading = (
            f"{title}: {cost.crossings:,} crossings, wire length {cost.wire_length:,}, "
            f"{cost.tracks:,} tracks"
        )
        pen.text((MARGIN, top - 80), heading, INK, _font(36))
        _draw_wires(pen, shown, placement, top)
        cuts = cut_widths(wire_ends(wiring, placement)[0], wiring.pairs)
        _draw_profile(pen, cuts / most_tracks, (index + 1) * height)
        if wiring.pairs <= MAX_MARKED:
            _draw_neurons(pen, placement, labels, top)
    first, second = rows
    key = "Red: wires across the channel. Blue: wires within a row. Grey: tracks in use."
    if wiring.pairs <= MAX_MARKED:
        key += f" \N{BLACK CIRCLE} {first}, \N{WHITE CIRCLE} {second}."
    if wires > MAX_WIRES:
        key += f" A sample of {MAX_WIRES:,} of the {wires:,} wires is drawn."
    pen.text((MARGIN, image.height - MARGIN), key, INK, _font(28))
    signature = PngImagePlugin.PngInfo()
    signature.add_text("Software", "hamvlsi")
    with replacing(path) as scratch:
        image.reduce(2).save(scratch, compress_level=1, pnginfo=signature)


def _draw_wires(pen: ImageDraw.ImageDraw, wiring: Wiring, placement: Placement, top: int) -> None:
    slots, below = wire_ends(wiring, placement)
    xs, ys = _centres(wiring.pairs)[slots], top + DEPTH * below
    spans = np.ptp(xs, axis=1)
    longest = spans.max(initial=1)
    width = 3 if len(slots) <= 200 else 2 if len(slots) <= 800 else 1
    angles = np.linspace(0, np.pi, 25)
    for wire in np.argsort(spans):  # the long ones matter most, so they go on top
        (x0, x1), (y0, y1), span = xs[wire], ys[wire], spans[wire]
        if y0 != y1:
            pen.line([x0, y0, x1, y1], ACROSS if span > 8 else UPRIGHT, width)
        else:
            # A longer arc is deeper, so that an arc inside it does not seem to cross it.
            depth = 0.48 * DEPTH * (span / longest) ** 0.7 * (1 if y0 == top else -1)
            arc = (x0 + x1 + span * np.cos(angles)) / 2, y0 + depth * np.sin(angles)
            pen.line(np.column_stack(arc).ravel().tolist(), ALONG, width)


def _draw_profile(pen: ImageDraw.ImageDraw, fractions: np.ndarray, base: int) -> None:
    """A bar for each gap between slots, or for the widest of those that fall in one pixel."""
    xs, firsts = np.unique(_centres(len(fractions)).round(), return_index=True)
    for (left, right), fraction in zip(
        pairwise(xs), np.maximum.reduceat(fractions, firsts), strict=False
    ):
        pen.rectangle([left, base - PROFILE * fraction, right, base], SHADE)


def _draw_neurons(
    pen: ImageDraw.ImageDraw, placement: Placement, labels: Sequence[str] | None, top: int
) -> None:
    pairs = len(placement.order)
    pitch = (WIDTH - 2 * MARGIN) / pairs
    radius, font = min(14, 0.4 * pitch), _font(26 if pairs <= 50 else 18)
    names = [labels[pair] if labels else str(pair) for pair in placement.order]
    named = all(font.getlength(name) < pitch for name in names)
    for x, pair, name in zip(_centres(pairs), placement.order, names, strict=True):
        for row in (0, 1):
            y, fill = top + row * DEPTH, NEURONS[row ^ placement.turned[pair]]
            pen.ellipse([x - radius, y - radius, x + radius, y + radius], fill, INK, 2)
        if named:
            pen.text((x, top + DEPTH + 22), " ".join(name.split()), INK, font, anchor="ma")


def _centres(pairs: int) -> np.ndarray:
    return MARGIN + (WIDTH - 2 * MARGIN) * (np.arange(pairs) + 0.5) / pairs


def _font(size: int) -> ImageFont.FreeTypeFont:
    """The font is Matplotlib's own, so that this picture matches the others."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(
        Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size
    )
