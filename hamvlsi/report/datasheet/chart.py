"""Small charts in SVG. A page has dozens, and Matplotlib would take seconds over them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from hamvlsi.models.system import Floats
from hamvlsi.report.svg import LETTER, path, svg, text, upright
from hamvlsi.report.words import prefix

LEFT, RIGHT, TOP, BOTTOM = 68, 18, 28, 38  # margins, in pixels
SECOND_RIGHT, SECOND_TOP = 56, 58  # where a second scale stands there
WIDE, SQUARE = (430, 240), (330, 300)
MAX_POINTS = 1_200

Ticks = list[tuple[float, str]]  # the pixel of each, and its label


class OnChip(NamedTuple):
    """What an axis's value is on the chip: (value - origin) x factor, in an SI unit."""

    name: str
    unit: str
    factor: float
    origin: float = 0.0


@dataclass(frozen=True)
class Series:
    """A series is one line, or one set of dots or bars, in a chart."""

    x: ArrayLike
    y: ArrayLike
    style: str = "circuit"  # a class of the style sheet
    mark: Literal["line", "dots", "bars"] = "line"
    names: Sequence[str] = ()  # of the dots or bars, shown under the pointer


@dataclass(frozen=True)
class Axis:
    """An axis has a label, a kind of scale, and the limits that are marked on it."""

    label: str = ""
    kind: Literal["linear", "log", "count"] = "linear"
    limits: Mapping[float, str] = field(default_factory=dict)  # each is a line, with its name
    spans: Sequence[float] = ()  # further values that the axis must reach
    on_chip: OnChip | None = None  # a second scale, along the opposite side


class Scale(NamedTuple):
    """A scale is an axis as it is drawn."""

    pixels: Callable[[ArrayLike], Floats]
    ticks: Ticks
    second_label: str
    second_ticks: Ticks


def chart(title: str, x: Axis, y: Axis, *series: Series, size: tuple[int, int] = WIDE) -> Markup:
    width, height = size
    right, floor = width - (SECOND_RIGHT if y.on_chip else RIGHT), height - BOTTOM
    top, middle = SECOND_TOP if x.on_chip else TOP, (LEFT + right) / 2
    across = _scale(x, [each.x for each in series], LEFT, right)
    up = _scale(y, [each.y for each in series], floor, top)
    parts = [
        text(title, 2, 15, "title"),
        text(x.label, middle, height - 5) + text(across.second_label, middle, top - 22),
        upright(y.label, 12, (top + floor) / 2),
        upright(up.second_label, width - 5, (top + floor) / 2),
    ]
    for at, label in across.ticks:
        parts += [path(f"M{at:.1f} {top}V{floor}", "grid"), text(label, at, floor + 15)]
    for at, label in up.ticks:
        parts += [path(f"M{LEFT} {at:.1f}H{right}", "grid"), text(label, LEFT - 5, at + 4, "end")]
    for at, label in across.second_ticks:
        parts += [path(f"M{at:.1f} {top}v-4", "leader"), text(label, at, top - 7)]
    for at, label in up.second_ticks:
        parts += [path(f"M{right} {at:.1f}h-5", "leader"), text(label, right + 5, at + 4, "start")]
    for each in series:
        parts += _marks(each, across.pixels(each.x), up.pixels(each.y), floor)
    for at, name in zip(across.pixels([*x.limits]), x.limits.values(), strict=True):
        side, anchor = (4, "start") if at + LETTER * len(name) < right else (-4, "end")
        parts += [path(f"M{at:.1f} {top}V{floor}", "limit")]
        parts += [text(name, at + side, (top + floor) / 2, f"{anchor} bound halo")]
    for at, name in zip(up.pixels([*y.limits]), y.limits.values(), strict=True):
        parts += [path(f"M{LEFT} {at:.1f}H{right}", "limit")]
        parts += [text(name, LEFT + 4, at + (13 if at < floor - 30 else -4), "bound halo")]
    return svg(title, size, parts, "chart")


def trace(times: Floats, values: Floats, style: str = "circuit") -> Series:
    """A line in time. A long one keeps each stretch's extremes, so that it cannot alias."""
    stretch = math.ceil(2 * len(times) / MAX_POINTS)
    if stretch <= 2:
        return Series(times, values, style)
    rows = np.pad(values, (0, -len(values) % stretch), "edge").reshape(-1, stretch)
    firsts = stretch * np.arange(len(rows))
    kept = np.unique(np.r_[0, firsts + rows.argmin(1), firsts + rows.argmax(1), len(times) - 1])
    return Series(times[kept], values[kept], style)


def _marks(series: Series, xs: Floats, ys: Floats, floor: float) -> Iterator[str]:
    shown = np.flatnonzero(np.isfinite(xs) & np.isfinite(ys)).tolist()
    if series.mark == "line" and len(shown):
        yield path("M" + " ".join(f"{xs[k]:.1f},{ys[k]:.1f}" for k in shown), series.style)
        return
    half = min(0.42 * np.diff(np.sort(xs)).min(initial=np.inf), 14)
    for k in shown:
        steps = f"M{xs[k]:.1f} {ys[k]:.1f}h0"
        if series.mark == "bars":
            steps = f"M{xs[k] - half:.2f} {floor}V{ys[k]:.1f}h{2 * half:.2f}V{floor}"
        yield path(steps, f"{series.mark} {series.style}", series.names[k] if series.names else "")


def _scale(axis: Axis, data: list[ArrayLike], first: float, last: float) -> Scale:
    def scaled(values: ArrayLike) -> Any:
        with np.errstate(all="ignore"):
            return (np.log10 if axis.kind == "log" else np.positive)(np.asarray(values, float))

    values = np.concatenate([scaled(each) for each in (*data, [*axis.limits], axis.spans)])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = 0.04 * (high - low) if high - low > 1e-12 * abs(high) else 0.1 * abs(high) or 1.0
    if axis.kind == "count":
        margin = max(margin, 0.6)
    high += margin
    if low != 0 or axis.kind != "linear":
        low -= margin
    if axis.kind == "log":
        low, high = math.floor(low), math.ceil(high)

    def to_pixels(scaled_values: Any) -> Any:
        return first + (last - first) * (scaled_values - low) / (high - low)

    ticks, labels = _ticks(low, high, axis.kind)
    second_label, second_ticks = "", []
    if axis.on_chip:
        name, unit, factor, origin = axis.on_chip
        size, letter = prefix(abs(factor) * max(abs(low - origin), abs(high - origin)) / 2)
        ends = sorted((each - origin) * factor / size for each in (low, high))
        values, words = _ticks(ends[0], ends[1], "linear")
        second_label = f"{name}, {letter}{unit}"
        second_ticks = [*zip(to_pixels(values * size / factor + origin), words, strict=True)]
    first_ticks = [*zip(to_pixels(ticks), labels, strict=True)]
    return Scale(lambda each: to_pixels(scaled(each)), first_ticks, second_label, second_ticks)


def _ticks(low: float, high: float, kind: str) -> tuple[Floats, list[str]]:
    rough = max((high - low) / 5, float(kind != "linear"))
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * each for each in (1, 2, 5, 10) if decade * each >= rough / 1.3)
    ticks: Floats = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1.0)
    digits = max(4, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
    labels = (f"{each:.{digits}g}" for each in (10**ticks if kind == "log" else ticks))
    return ticks, [each.replace("e+0", "e").replace("e-0", "e-") for each in labels]
