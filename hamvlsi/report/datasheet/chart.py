"""Small charts in SVG. A page has dozens, and Matplotlib would take seconds over them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from hamvlsi.models.system import Floats

LEFT, RIGHT, TOP, BOTTOM = 66, 14, 28, 38  # margins, in pixels
WIDE, SQUARE = (500, 230), (330, 300)
MAX_POINTS = 1_200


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
    limits: Sequence[float] = ()  # each is drawn as a line
    spans: Sequence[float] = ()  # further values that the axis must reach


def chart(title: str, x: Axis, y: Axis, *series: Series, size: tuple[int, int] = WIDE) -> Markup:
    width, height = size
    right, floor = width - RIGHT, height - BOTTOM
    to_x, x_ticks = _scale(x, [each.x for each in series], LEFT, right)
    to_y, y_ticks = _scale(y, [each.y for each in series], floor, TOP)
    parts = [
        f'<svg class="chart" viewBox="0 0 {width} {height}" role="img" '
        f'aria-label="{escape(title)}">',
        text(title, LEFT, 16, "start title"),
        text(x.label, (LEFT + right) / 2, height - 4),
        f'<g transform="rotate(-90)">{text(y.label, -(TOP + floor) / 2, 11)}</g>',
    ]
    for at, label in x_ticks:
        parts += [path(f"M{at:.1f} {TOP}V{floor}", "grid"), text(label, at, floor + 15)]
    for at, label in y_ticks:
        parts += [path(f"M{LEFT} {at:.1f}H{right}", "grid"), text(label, LEFT - 5, at + 4, "end")]
    for each in series:
        parts += _marks(each, to_x(each.x), to_y(each.y), floor)
    parts += [path(f"M{at:.1f} {TOP}V{floor}", "limit") for at in to_x(x.limits)]
    parts += [path(f"M{LEFT} {at:.1f}H{right}", "limit") for at in to_y(y.limits)]
    return Markup("".join([*parts, "</svg>"]))


def trace(times: Floats, values: Floats, style: str = "circuit") -> Series:
    """A line in time. A long one keeps each stretch's extremes, so that it cannot alias."""
    stretch = math.ceil(2 * len(times) / MAX_POINTS)
    if stretch <= 2:
        return Series(times, values, style)
    rows = np.pad(values, (0, -len(values) % stretch), "edge").reshape(-1, stretch)
    firsts = stretch * np.arange(len(rows))
    kept = np.unique(np.r_[0, firsts + rows.argmin(1), firsts + rows.argmax(1), len(times) - 1])
    return Series(times[kept], values[kept], style)


def text(words: str, x: float, y: float, style: str = "middle") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}">{escape(words)}</text>'


def path(steps: str, style: str, name: str = "") -> str:
    hint = f"<title>{escape(name)}</title>" if name else ""
    return f'<path class="{style}" d="{steps}">{hint}</path>'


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


def _scale(
    axis: Axis, data: list[ArrayLike], first: float, last: float
) -> tuple[Callable[[ArrayLike], Floats], list[tuple[float, str]]]:
    """The map from values to pixels, and the ticks."""

    def scaled(values: ArrayLike) -> Any:
        with np.errstate(all="ignore"):
            return (np.log10 if axis.kind == "log" else np.positive)(np.asarray(values, float))

    values = np.concatenate([scaled(each) for each in (*data, axis.limits, axis.spans)])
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

    rough = max((high - low) / 5, float(axis.kind != "linear"))
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * each for each in (1, 2, 5, 10) if decade * each >= rough / 1.3)
    ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    digits = max(4, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
    shown = 10**ticks if axis.kind == "log" else ticks
    labels = [f"{each:.{digits}g}".replace("e+0", "e").replace("e-0", "e-") for each in shown]
    return lambda each: to_pixels(scaled(each)), list(zip(to_pixels(ticks), labels, strict=True))
