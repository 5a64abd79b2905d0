"""Each measurement of a design rule takes regions and limits, and returns the faults."""

from collections.abc import Callable

from klayout import db

from hamvlsi.pdk.rules import Measure

Faults = db.Region | db.EdgePairs
PROJECTION = db.Metrics.Projection


def _grown(shapes: db.Region, x_nm: int, y_nm: int) -> db.Region:
    """Grows each piece alone, which covers the same area and saves merging them."""
    pieces = shapes.dup()
    pieces.merged_semantics = False
    return pieces.sized(x_nm, y_nm, 2)


def _width_over(shapes: db.Region, over: db.Region, nm: int) -> Faults:
    return shapes.width_check(nm, metrics=PROJECTION).polygons(0) & over


def _facing(one: db.Region, other: db.Region, nm: int) -> db.EdgePairs:
    return one.separation_check(other, nm, shielded=False)


def _apart(one: db.Region, other: db.Region, nm: int) -> Faults:
    return _facing(one, other, nm).polygons(1) + (one & other)


def _wide_space(shapes: db.Region, wide_nm: int, nm: int) -> Faults:
    wide = shapes.sized(-wide_nm // 2).sized(wide_nm // 2)
    return _facing((wide.sized(nm) & shapes).interacting(wide), shapes, nm)


def _encloses_ends(outer: db.Region, inner: db.Region, nm: int) -> Faults:
    """Finds the shapes that lack the enclosure both along x and along y."""
    lacking = []
    for way in ((nm, 0), (0, nm)):
        if (bare := _grown(inner, *way) - outer).is_empty():  # This usual case is far quicker.
            return bare
        lacking.append(_grown(bare, *way))
    return inner.overlapping(lacking[0]).overlapping(lacking[1])


def _size(shapes: db.Region, short_nm: int, long_nm: int) -> Faults:
    return (
        shapes.with_bbox_min(short_nm, True)
        + shapes.with_bbox_max(long_nm, True)
        + shapes.non_rectangles()
    )


def _reach_inside(
    shapes: db.Region, taps: db.Region, wells: db.Region, nm: int, step_nm: int
) -> Faults:
    """Taps grow in steps too short to jump from one well to the next."""
    return shapes - taps.sized_inside(wells, nm, -(-nm // step_nm))


def _reach_outside(
    shapes: db.Region, taps: db.Region, wells: db.Region, nm: int, step_nm: int
) -> Faults:
    return shapes - taps.sized_outside(wells, nm, -(-nm // step_nm))


MEASURES: dict[Measure, Callable[..., Faults]] = {
    "width": lambda shapes, nm: shapes.width_check(nm, shielded=False),
    "width_over": _width_over,
    "space": lambda shapes, nm: shapes.space_check(nm, shielded=False),
    "wide_space": _wide_space,
    "apart": _apart,
    "facing": _facing,
    "encloses": lambda outer, inner, nm: _grown(inner, nm, nm) - outer,
    "encloses_ends": _encloses_ends,
    "extends": lambda one, other, nm: one.enclosing_check(other, nm, metrics=PROJECTION),
    "area": lambda shapes, nm2: shapes.with_area(0, nm2, False),
    "max_area": lambda shapes, nm2: shapes.with_area(0, nm2 + 1, True),
    "hole": lambda shapes, nm2: shapes.holes().with_area(0, nm2, False),
    "size": _size,
    "breadth": lambda shapes, nm: shapes.with_bbox_min(nm, True),
    "length": lambda shapes, nm: shapes.with_bbox_max(0, nm, False),
    "rectangle": lambda shapes: shapes.non_rectangles(),
    "meets": lambda shapes, others, count: shapes.not_interacting(others, count, count),
    "none": lambda shapes: shapes,
    "reach_inside": _reach_inside,
    "reach_outside": _reach_outside,
}
