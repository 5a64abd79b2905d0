"""A process writes its table of design rules with these types and functions.

A rule names its shapes by an expression that is read from left to right: the names of drawn or
derived layers, joined by & (and), | (or), - (without), `touching` or `avoiding`.
"""

from dataclasses import dataclass
from typing import Literal

Measure = Literal[
    "width", "width_over", "space", "wide_space", "apart", "facing", "encloses", "encloses_ends",
    "extends", "area", "hole", "size", "length", "rectangle", "meets", "none",
    "breadth", "max_area", "reach_inside", "reach_outside",
]  # fmt: skip


@dataclass(frozen=True)
class Rule:
    """A design rule sets limits on one measurement of some shapes."""

    name: str
    measure: Measure
    shapes: tuple[str, ...]
    limits: tuple[int, ...]  # in nm, nm^2 for areas, or a count
    description: str


@dataclass(frozen=True)
class Antenna:
    """An antenna rule limits the area exposed while a layer is etched, over that of its gates."""

    name: str
    layer: str
    thickness_nm: int | None  # A wire exposes its sidewalls. A cut has None, and exposes its area.
    ratio: float
    per_diode_um2: float = 0  # A junction on the net drains the charge, and so raises the limit.
    diode_bonus: float = 0
    shared_by_gates: bool = False  # Gates of over 1 um^2 divide that rise by their area.


def width(name: str, shapes: str, nm: int) -> Rule:
    return Rule(name, "width", (shapes,), (nm,), f"{shapes} must be {nm} nm wide")


def space(name: str, shapes: str, nm: int) -> Rule:
    return Rule(name, "space", (shapes,), (nm,), f"gaps in {shapes} must be {nm} nm wide")


def apart(name: str, one: str, other: str, nm: int) -> Rule:
    return Rule(name, "apart", (one, other), (nm,), f"{one} must stay {nm} nm from {other}")


def facing(name: str, one: str, other: str, nm: int) -> Rule:
    text = f"{one} must stay {nm} nm from the edges of {other} that face it"
    return Rule(name, "facing", (one, other), (nm,), text)


def encloses(name: str, outer: str, inner: str, nm: int) -> Rule:
    text = f"{outer} must enclose {inner} by {nm} nm"
    return Rule(name, "encloses", (outer, inner), (nm,), text)


def encloses_ends(name: str, outer: str, inner: str, nm: int) -> Rule:
    text = f"{outer} must enclose {inner} by {nm} nm on two opposite sides"
    return Rule(name, "encloses_ends", (outer, inner), (nm,), text)


def extends(name: str, one: str, other: str, nm: int) -> Rule:
    return Rule(name, "extends", (one, other), (nm,), f"{one} must extend {nm} nm past {other}")


def area(name: str, shapes: str, nm2: int) -> Rule:
    return Rule(name, "area", (shapes,), (nm2,), f"{shapes} must cover {nm2 / 1e6:g} um^2")


def hole(name: str, shapes: str, nm2: int) -> Rule:
    text = f"a hole in {shapes} must cover {nm2 / 1e6:g} um^2"
    return Rule(name, "hole", (shapes,), (nm2,), text)


def size(name: str, shapes: str, short_nm: int, long_nm: int) -> Rule:
    text = f"{shapes} must be exactly {short_nm} by {long_nm} nm"
    return Rule(name, "size", (shapes,), (short_nm, long_nm), text)


def wide_space(name: str, shapes: str, nm: int, wide_nm: int = 3000) -> Rule:
    wide = f"{shapes} over {wide_nm / 1000:g} um wide"
    text = f"{wide}, and what leaves it for {nm} nm, needs gaps of {nm} nm"
    return Rule(name, "wide_space", (shapes,), (wide_nm, nm), text)


def forbid(name: str, shapes: str, text: str) -> Rule:
    return Rule(name, "none", (shapes,), (), text)
