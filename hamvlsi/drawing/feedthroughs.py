"""Short cuts: a differential net in two neighbouring placement rows passes through their cells."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from hamvlsi.drawing.buses import TrackXs
from hamvlsi.drawing.figure import Figure
from hamvlsi.drawing.levels import first_fit, paired
from hamvlsi.drawing.slot import FEEDTHROUGH_PITCHES
from hamvlsi.pdk.geometry import Geometry

MIN_SAVING_NM = 50_000  # for less, a net had better keep clear of the neurons
TRACK_COST = 2  # so that the buses, which conduct far better, cover the distance


class Feedthrough(NamedTuple):
    """A feedthrough is a vertical track in each of two rows, and a horizontal one between them."""

    net: str
    lower_x: int
    upper_x: int
    rise_nm: int = 0  # of the horizontal track, above the lower row


def plan_feedthroughs(
    rules: Geometry,
    rows: Sequence[TrackXs],
    free_xs: Sequence[Sequence[int]],
    ports: Collection[str],
    inner_nm: int,
) -> list[list[Feedthrough]]:
    """Those that leave each placement row upwards. `free_xs` says where each row has room for one.

    A net that reaches further takes a side bus, which has a third of the resistance.
    """
    free, found, pitch = [list(xs) for xs in free_xs], [], rules.vertical.pitch_nm
    clear_nm = FEEDTHROUGH_PITCHES * pitch
    for index, (lower, upper) in enumerate(zip(rows, [*rows[1:], {}], strict=True)):
        elsewhere = {net for row in (*rows[:index], *rows[index + 2 :]) for net in row}
        pairs = []
        for nets in paired(net for net in lower if net in upper and net not in elsewhere):
            if len(nets) == 1 or nets[0] in ports:
                continue
            spans = lower[nets[0]], upper[nets[0]]
            if xs := _shortest(spans, free[index], free[index + 1], inner_nm, clear_nm):
                for row in (index, index + 1):
                    free[row] = [x for x in free[row] if all(abs(x - at) >= clear_nm for at in xs)]
                wires = zip(nets, (-pitch // 2, pitch // 2), strict=True)
                pairs.append([Feedthrough(net, xs[0] + dx, xs[1] + dx) for net, dx in wires])
        found.append(_levelled(rules, pairs))
    return found


def gap_nm(rules: Geometry, feedthroughs: Sequence[Feedthrough]) -> int:
    """The space between two placement rows."""
    tops = (each.rise_nm + rules.horizontal.pitch_nm for each in feedthroughs)
    return max([rules.well_space_nm, *tops])


def draw_feedthrough(
    figure: Figure, way: Feedthrough, origin: tuple[int, int], lower_y: int, upper_y: int
) -> None:
    """Joins the buses at those heights. `origin` is the upper left corner of the lower row."""
    layers, (width, _, end) = figure.rules.layers, figure.rules.vertical
    lower_x, upper_x, y = origin[0] + way.lower_x, origin[0] + way.upper_x, origin[1] + way.rise_nm
    for x, low, high in ((lower_x, lower_y, y), (upper_x, y, upper_y)):
        figure.upright(layers.vertical, x, low - end, high + end, width)
    if lower_x != upper_x:
        figure.track(min(lower_x, upper_x), max(lower_x, upper_x), y)
        figure.cut(layers.via_to_vertical, lower_x, y)
        figure.cut(layers.via_to_vertical, upper_x, y)


def _shortest(
    spans: tuple[Sequence[int], Sequence[int]],
    lower: Sequence[int],
    upper: Sequence[int],
    inner_nm: int,
    clear_nm: int,
) -> tuple[int, int] | None:
    """A free x in each row, if they save enough over the way round the nearer side."""
    ends = [(min(xs), max(xs)) for xs in spans]

    def detour_nm(*xs: int) -> int:
        beyond = (max(0, low - x, x - high) for (low, high), x in zip(ends, xs, strict=True))
        return sum(beyond) + TRACK_COST * abs(xs[0] - xs[1])

    if not lower:
        return None
    start = min(lower, key=lambda x: detour_nm(x, x))
    ways = [(start, x) for x in upper if x == start or abs(x - start) >= clear_nm]
    best = min(ways, key=lambda xs: detour_nm(*xs), default=None)
    side_nm = min(detour_nm(0, 0), detour_nm(inner_nm, inner_nm))
    return best if best and detour_nm(*best) + MIN_SAVING_NM <= side_nm else None


def _levelled(rules: Geometry, pairs: Sequence[Sequence[Feedthrough]]) -> list[Feedthrough]:
    pairs = sorted(pairs, key=lambda pair: min(pair[0].lower_x, pair[0].upper_x))
    xs = ([x for each in pair for x in (each.lower_x, each.upper_x)] for pair in pairs)
    levels = first_fit(([[(min(each), max(each))]] * 2 for each in xs), rules.vertical.pitch_nm)
    return [
        each._replace(rise_nm=(level + rank) * rules.horizontal.pitch_nm)
        for pair, level in zip(pairs, levels, strict=True)
        for rank, each in enumerate(pair, 1)
    ]
