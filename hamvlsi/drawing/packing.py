"""Which devices share a row: those that the hints join, and any that take less height together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import combinations, count

from hamvlsi.circuit.hints import LayoutHints, PartRows
from hamvlsi.drawing.groups import Group
from hamvlsi.drawing.row_plan import RowPlan, plan_row, resistor_end_nm, sketch
from hamvlsi.pdk.devices import Resistor

Row = tuple[Group, ...]  # from the axis out


def plan_rows(
    kind: str, groups: Sequence[Group], half_nm: int, hints: LayoutHints
) -> tuple[list[RowPlan], list[RowPlan]]:
    """The device rows from the top down, with those that the hints put at the foot apart.

    Only a finger that is too wide makes its row wider.
    """
    rest = [x._replace(flat=x.stem.rpartition(".")[2] in hints.flat_parts) for x in groups]

    def take(hinted: PartRows, order: Callable[..., Row]) -> Iterator[Row]:
        for patterns in hinted:
            row = []  # not a set, since the strips of one stack can be equal
            for pattern in patterns:
                row += [each for each in rest if fnmatchcase(each.stem, pattern)]
                rest[:] = [each for each in rest if not fnmatchcase(each.stem, pattern)]
            yield from _fitted(order(row), half_nm) if row else ()

    def has_controls(row: Row) -> bool:
        """Such a row goes last, so that its control lines pass nothing else on their way out."""
        nets = (net for group in row for part in group.parts for net in part.nets)
        return any(net in hints.control_nets for net in nets)

    fixed = list(take(hints.top_rows.get(kind, ()), tuple))
    bottom = list(take(hints.bottom_rows.get(kind, ()), _ranked))
    free = list(take(hints.adjacent_parts.get(kind, ()), _ranked))
    for group in sorted(rest, key=lambda each: (each.well, -len(each.parts))):
        free += _fitted((group,), half_nm)
    plans: list[RowPlan] = []
    for row in _sided([*fixed, *sorted(_merged(free, half_nm), key=has_controls), *bottom]):
        above, reach_nm = plans[-1].groups[0] if plans else None, 0
        # What a pair of resistors feeds stands under their ends, to keep that wire short.
        fed = above and isinstance(above.device, Resistor) and len(above.parts) == 2
        if above and fed and above.parts[0].nets[1] in row[0].parts[0].nets:
            reach_nm = resistor_end_nm(above.rules, above.device) + above.rules.dummy_nm // 2
        plans.append(plan_row(row, half_nm, reach_nm))
    return plans[: len(plans) - len(bottom)], plans[len(plans) - len(bottom) :]


def min_half_nm(group: Group) -> int:
    return sketch((group.piece(0, 1),), 0).half_nm


def _ranked(groups: Iterable[Group]) -> Row:
    return tuple(sorted(groups, key=lambda each: each.rank))


def _may_share(row: Row) -> bool:
    return all(each.well == row[0].well and not isinstance(each.device, Resistor) for each in row)


def _fitted(row: Row, half_nm: int) -> list[Row]:
    """The row if it fits the width, or else each of its groups in the fewest pieces that do."""
    if len(row) > 1:
        if _may_share(row) and sketch(row, half_nm).half_nm <= half_nm:
            return [row]
        return [piece for group in row for piece in _fitted((group,), half_nm)]
    [group] = row
    room_nm = max(half_nm, min_half_nm(group))
    ways: Iterator[list[Row]] = (
        [(piece,) for piece in group.pieces(pieces)] for pieces in count(1)
    )
    return next(rows for rows in ways if sketch(rows[0], room_nm).half_nm <= room_nm)


def _merged(rows: Sequence[Row], half_nm: int) -> list[Row]:
    """Joins the two rows that save the most height, until no two save any."""
    found = dict(enumerate(rows))
    names = count(len(rows))
    places = {name: name for name in found}

    @cache
    def joined(one: int, other: int) -> Row:
        """A single part may take the axis, if it fits better there and no pair carries a signal."""
        row = _ranked(found[one] + found[other])
        if any(each.carries_signal for each in row) or not _may_share(row):
            return row
        return min(row, (row[-1], *row[:-1]), key=misfit)

    def misfit(row: Row) -> tuple[bool, int]:
        return sketch(row, half_nm).half_nm > half_nm, sketch(row, half_nm).height_nm

    def height_nm(row: Row) -> int:
        rules = row[0].rules
        nets = {net for group in row for part in group.parts for net in part.nets[:3]}
        tracks_nm = len(nets - {row[0].well[1]}) * rules.horizontal.pitch_nm
        return rules.diffusion_y_nm + max(sketch(row, half_nm).height_nm, tracks_nm) + rules.ring_nm

    @cache
    def saving_nm(one: int, other: int) -> int:
        row = joined(one, other)
        if not _may_share(row) or sketch(row, half_nm).half_nm > half_nm:
            return 0
        return height_nm(found[one]) + height_nm(found[other]) - height_nm(row)

    while len(order := sorted(found, key=places.__getitem__)) > 1:
        one, other = max(combinations(order, 2), key=lambda pair: saving_nm(*pair))
        if saving_nm(one, other) <= 0:
            break
        name = next(names)
        found[name], places[name] = joined(one, other), places[one]
        del found[one], found[other]
    return [found[name] for name in order]


def _sided(rows: Sequence[Row]) -> Iterator[Row]:
    """Of each matched pair, the half that shares more nets with the left side goes there."""
    left: set[str] = set()
    for row in rows:
        sided = []
        for group in row:
            parts = sorted(group.parts, key=lambda part: -len(left.intersection(part.nets)))
            left |= set(parts[0].nets) - set(parts[-1].nets)
            sided.append(group._replace(parts=tuple(parts)))
        yield tuple(sided)
