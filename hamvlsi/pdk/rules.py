"""SKY130's periphery design rules, under the foundry's names, for the layers that we draw.

Shapes are named by an expression that is read from left to right: the names of layers or of
`DERIVED` shapes, joined by & (and), | (or), - (without), `touching` or `avoiding`.
Where the foundry allows what we never draw (butted taps, 45 degrees), the rule here forbids it.
"""

from dataclasses import dataclass
from typing import Literal

from hamvlsi.pdk import layers

WIRES = ("li", "met1", "met2", "met3", "met4")
DRAWN = {
    name: layer for layer, name in layers.NAMES.items() if layer not in (layers.VIA4, layers.MET5)
}
# A wire's pin and label purposes, which other tools read as more of the wire.
MARKS = {f"{name}_pin": DRAWN[name].pin for name in WIRES}
MARKS |= {f"{name}_label": DRAWN[name].label for name in WIRES}

DERIVED = {
    "active": "diff | tap",
    "ndiff": "diff - nwell",
    "pdiff": "diff & nwell",
    "ntap": "tap & nwell",
    "ptap": "tap - nwell",
    "gate": "poly & diff",
    "ngate": "gate - nwell",
    "pgate": "gate & nwell",
    "junction": "diff - poly",
    "diode": "junction | ntap",
    "resistor": "poly touching poly_res",
    "resistor_body": "poly & poly_res",
    "resistor_end": "resistor - poly_res",
    "resistor_implant": "rpm | urpm",
    "plain_poly": "poly - resistor",
    "slot": "licon touching resistor",
    "square_licon": "licon - slot",
    "poly_licon": "licon & poly",
    "diff_licon": "licon & diff",
    "tap_licon": "licon & tap",
    "active_licon": "diff_licon | tap_licon",
    "top_via3": "via3 & capm",
    "plain_via3": "via3 - capm",
}

Check = Literal[
    "width", "width_over", "space", "wide_space", "apart", "facing", "encloses", "encloses_ends",
    "extends", "area", "hole", "size", "length", "rectangle", "meets", "none",
    "reach_inside", "reach_outside",
]  # fmt: skip


@dataclass(frozen=True)
class Rule:
    name: str
    check: Check
    shapes: tuple[str, ...]
    limits: tuple[int, ...]  # in nm, nm^2 for areas, or a count
    description: str


@dataclass(frozen=True)
class Antenna:
    """A limit on the area that is exposed while a layer is etched, over that of its gates."""

    name: str
    layer: str
    thickness_nm: int | None  # a wire exposes its sides; a cut, with None, its floor
    ratio: float
    per_diode_um2: float = 0  # a junction on the net drains the charge, and raises the limit
    diode_bonus: float = 0


def _width(name: str, shapes: str, nm: int) -> Rule:
    return Rule(name, "width", (shapes,), (nm,), f"{shapes} must be {nm} nm wide")


def _space(name: str, shapes: str, nm: int) -> Rule:
    return Rule(name, "space", (shapes,), (nm,), f"gaps in {shapes} must be {nm} nm wide")


def _apart(name: str, one: str, other: str, nm: int) -> Rule:
    return Rule(name, "apart", (one, other), (nm,), f"{one} must stay {nm} nm from {other}")


def _facing(name: str, one: str, other: str, nm: int) -> Rule:
    text = f"{one} must stay {nm} nm from the edges of {other} that face it"
    return Rule(name, "facing", (one, other), (nm,), text)


def _encloses(name: str, outer: str, inner: str, nm: int) -> Rule:
    text = f"{outer} must enclose {inner} by {nm} nm"
    return Rule(name, "encloses", (outer, inner), (nm,), text)


def _ends(name: str, outer: str, inner: str, nm: int) -> Rule:
    text = f"{outer} must enclose {inner} by {nm} nm on two opposite sides"
    return Rule(name, "encloses_ends", (outer, inner), (nm,), text)


def _extends(name: str, one: str, other: str, nm: int) -> Rule:
    return Rule(name, "extends", (one, other), (nm,), f"{one} must extend {nm} nm past {other}")


def _area(name: str, shapes: str, nm2: int) -> Rule:
    return Rule(name, "area", (shapes,), (nm2,), f"{shapes} must cover {nm2 / 1e6:g} um^2")


def _hole(name: str, shapes: str, nm2: int) -> Rule:
    text = f"a hole in {shapes} must cover {nm2 / 1e6:g} um^2"
    return Rule(name, "hole", (shapes,), (nm2,), text)


def _size(name: str, shapes: str, short_nm: int, long_nm: int) -> Rule:
    text = f"{shapes} must be exactly {short_nm} by {long_nm} nm"
    return Rule(name, "size", (shapes,), (short_nm, long_nm), text)


def _wide(name: str, shapes: str, nm: int) -> Rule:
    text = f"{shapes} over 3 um wide, and what leaves it for {nm} nm, needs gaps of {nm} nm"
    return Rule(name, "wide_space", (shapes,), (3000, nm), text)


def _none(name: str, shapes: str, text: str) -> Rule:
    return Rule(name, "none", (shapes,), (), text)


WELLS = (
    _width("nwell.1", "nwell", 840),
    _space("nwell.2a", "nwell", 1270),
    _none("nwell.4", "nwell avoiding tap_licon", "an nwell needs a contacted tap"),
    _width("lvtn.1a", "lvtn", 380),
    _space("lvtn.2", "lvtn", 380),
    _apart("lvtn.3a", "ngate avoiding lvtn", "lvtn", 180),
    _apart("lvtn.3b", "pgate avoiding lvtn", "lvtn", 235),
    _encloses("lvtn.4b", "lvtn", "gate touching lvtn", 180),
    _encloses("lvtn.10", "nwell", "lvtn touching nwell", 380),
    _area("lvtn.13", "lvtn", 265_000),
    _hole("lvtn.14", "lvtn", 265_000),
    Rule(
        "LU.2", "reach_outside", ("ndiff", "ptap", "nwell"), (15_000, 840),
        "ndiff must lie within 15 um of a ptap, by a path round the nwells",
    ),
    Rule(
        "LU.3", "reach_inside", ("pdiff", "ntap", "nwell"), (15_000, 1270),
        "pdiff must lie within 15 um of an ntap in its own nwell",
    ),
)  # fmt: skip

TRANSISTORS = (
    _width("difftap.1", "active", 150),
    Rule("difftap.2", "width_over", ("diff", "gate"), (420,), "a channel must be 420 nm wide"),
    _space("difftap.3", "active", 270),
    _none("difftap.6", "tap touching diff", "a tap must not butt against diff, nor overlap it"),
    _encloses("difftap.8", "nwell", "pdiff", 180),
    _apart("difftap.9", "ndiff", "nwell", 340),
    _encloses("difftap.10", "nwell", "ntap", 180),
    _apart("difftap.11", "ptap", "nwell", 130),
    _width("poly.1a", "poly", 150),
    Rule(
        "poly.1b", "width_over", ("poly", "pgate & lvtn"), (350,),
        "a low-threshold pfet must be 350 nm long",
    ),
    _space("poly.2", "poly", 210),
    _facing("poly.4", "poly", "diff", 75),
    _apart("poly.5", "poly", "tap", 55),
    _extends("poly.7", "diff", "poly", 250),
    _extends("poly.8", "poly", "diff", 130),
    Rule("poly.10", "meets", ("gate", "junction"), (2,), "a gate must cut its diff in two"),
    Rule("poly.11", "rectangle", ("gate",), (), "a gate must be a rectangle"),
    _width("nsd.1", "nsdm", 380),
    _width("psd.1", "psdm", 380),
    _space("nsd.2", "nsdm", 380),
    _space("psd.2", "psdm", 380),
    _encloses("nsd.5", "nsdm", "ndiff | ntap", 125),
    _encloses("psd.5", "psdm", "pdiff | ptap", 125),
    _apart("nsd.7", "pdiff | ptap", "nsdm", 130),
    _apart("psd.7", "ndiff | ntap", "psdm", 130),
    _area("nsd.10a", "nsdm", 265_000),
    _area("psd.10b", "psdm", 255_000),
    _hole("nsd.11", "nsdm", 265_000),
    _hole("psd.11", "psdm", 265_000),
)  # fmt: skip

RESISTORS = (
    _width("rpm.1a", "resistor_implant", 1270),
    _width("rpm.1b", "resistor", 350),
    Rule("rpm.1g", "meets", ("resistor_end", "licon"), (1,), "a resistor's end takes one slot"),
    _space("rpm.2", "resistor_implant", 840),
    _encloses("rpm.3", "resistor_implant", "resistor", 200),
    _encloses("rpm.4", "psdm", "resistor", 110),
    _encloses("rpm.5", "npc", "resistor", 95),
    _apart("rpm.6", "resistor_implant", "nsdm", 200),
    _apart("rpm.7", "resistor_implant", "plain_poly", 200),
    _none("rpm.both", "rpm & urpm", "a resistor takes one implant, rpm or urpm"),
    _none("rpm.licon", "square_licon touching resistor_implant", "only slots may touch rpm, urpm"),
    _apart("urpm.nwell", "urpm", "nwell", 700),  # Tiny Tapeout's precheck
    Rule("poly.res", "length", ("resistor_body",), (660,), "a resistor must be 660 nm long"),
    _space("poly.9a", "resistor", 480),
    _apart("poly.9b", "resistor", "plain_poly | active", 480),
    _none("x.10", "poly_res & licon", "a contact must not lie on a resistor's body"),
)

CONTACTS = (
    _width("npc.1", "npc", 270),
    _space("npc.2", "npc", 270),
    _apart("npc.4", "gate", "npc", 90),
    _size("licon.1", "square_licon", 170, 170),
    _size("licon.1b", "slot", 190, 2000),
    _space("licon.2", "licon", 170),
    _space("licon.2c", "slot", 510),
    _apart("licon.2d", "slot", "square_licon", 510),
    _none("licon.4a", "licon - li", "li must cover a licon"),
    _none("licon.4b", "licon - poly_licon - active_licon", "a licon must lie on poly, diff or tap"),
    _encloses("licon.5a", "diff", "diff_licon", 40),
    _ends("licon.5c", "diff", "diff_licon", 60),
    _ends("licon.7", "tap", "tap_licon", 120),
    _encloses("licon.8", "poly", "poly_licon", 50),
    _ends("licon.8a", "poly", "poly_licon", 80),
    _apart("licon.9", "poly_licon - slot", "psdm", 110),
    _apart("licon.11", "active_licon", "poly", 55),
    _apart("licon.13", "active_licon", "npc", 90),
    _apart("licon.14", "poly_licon", "active", 190),
    _encloses("licon.15", "npc", "poly_licon", 100),
    _none("licon.16", "tap avoiding tap_licon", "a tap needs a contact"),
)

WIRING = (
    _width("li.1", "li", 170),
    _space("li.3", "li", 170),
    _ends("li.5", "li", "licon", 80),
    _area("li.6", "li", 56_100),
    _size("ct.1", "mcon", 170, 170),
    _space("ct.2", "mcon", 190),
    _none("ct.4", "mcon - li", "li must lie under all of an mcon"),
    _width("m1.1", "met1", 140),
    _space("m1.2", "met1", 140),
    _wide("m1.3", "met1", 280),
    _encloses("m1.4", "met1", "mcon", 30),
    _ends("m1.5", "met1", "mcon", 60),
    _area("m1.6", "met1", 83_000),
    _hole("m1.7", "met1", 140_000),
    _size("via.1a", "via1", 150, 150),
    _space("via.2", "via1", 170),
    _encloses("via.4a", "met1", "via1", 55),
    _ends("via.5a", "met1", "via1", 85),
    _width("m2.1", "met2", 140),
    _space("m2.2", "met2", 140),
    _wide("m2.3", "met2", 280),
    _encloses("m2.4", "met2", "via1", 55),
    _ends("m2.5", "met2", "via1", 85),
    _area("m2.6", "met2", 67_600),
    _hole("m2.7", "met2", 140_000),
    _size("via2.1a", "via2", 200, 200),
    _space("via2.2", "via2", 200),
    _encloses("via2.4", "met2", "via2", 40),
    _ends("via2.5", "met2", "via2", 85),
    _width("m3.1", "met3", 300),
    _space("m3.2", "met3", 300),
    _wide("m3.3", "met3", 400),
    _encloses("m3.4", "met3", "via2", 65),
    _area("m3.6", "met3", 240_000),
    _hole("m3.7", "met3", 200_000),
    _size("via3.1", "via3", 200, 200),
    _space("via3.2", "via3", 200),
    _encloses("via3.4", "met3", "via3", 60),
    _ends("via3.5", "met3", "via3", 90),
    _width("m4.1", "met4", 300),
    _space("m4.2", "met4", 300),
    _encloses("m4.3", "met4", "via3", 65),
    _area("m4.4a", "met4", 240_000),
    _wide("m4.5", "met4", 400),
    _hole("m4.7", "met4", 200_000),
    *(
        _none(f"x.5.{name}", f"{name}_pin | {name}_label - {name}", f"a pin must lie on {name}")
        for name in WIRES
    ),
)

# The foundry's manual leaves these figures blank: they are those of magic and the shuttle.
CAPACITORS = (
    _width("capm.1", "capm", 1000),
    _space("capm.2a", "capm", 840),
    _encloses("capm.3", "met3", "capm", 140),
    _encloses("capm.4", "capm", "top_via3", 140),
    _apart("capm.5", "plain_via3", "capm", 140),
    Rule("capm.7", "rectangle", ("capm",), (), "a capacitor must be a rectangle"),
    _apart("capm.8", "via2", "capm", 140),
    _facing("capm.11", "capm", "met3", 1340),  # which keeps bottom plates 1.2 um apart, too
)

RULES = WELLS + TRANSISTORS + RESISTORS + CONTACTS + WIRING + CAPACITORS

# In the order in which they are etched: wires and cuts by turns, each joining the one before it.
ANTENNAS = (
    Antenna("ar.poly", "poly", 180, 50),
    Antenna("ar.licon", "licon", None, 3),
    Antenna("ar.li", "li", 100, 75, 450),
    Antenna("ar.mcon", "mcon", None, 3, 18),
    Antenna("ar.met1", "met1", 350, 400, 400, 2200),
    Antenna("ar.via", "via1", None, 6, 36),
    Antenna("ar.met2", "met2", 350, 400, 400, 2200),
    Antenna("ar.via2", "via2", None, 6, 36),
    Antenna("ar.met3", "met3", 800, 400, 400, 2200),
    Antenna("ar.via3", "plain_via3", None, 6, 36),
    Antenna("ar.met4", "met4", 800, 400, 400, 2200),
)
