"""These are SKY130's periphery design rules, under the foundry's names, for the layers we draw.

Where the foundry allows what we never draw (butted taps, 45 degrees), the rule here forbids it.
"""

from hamvlsi.pdk import rules as rule
from hamvlsi.pdk.rules import Antenna, Rule
from hamvlsi.pdk.sky130 import layers

WIRES = ("li", "met1", "met2", "met3", "met4")
DRAWN = {
    name: layer for layer, name in layers.NAMES.items() if layer not in (layers.VIA4, layers.MET5)
}
# Other tools read a wire's pin and label purposes as more of the wire, so these are checked too.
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
    "poly_wire": "poly - poly_res",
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

WELLS = (
    rule.width("nwell.1", "nwell", 840),
    rule.space("nwell.2a", "nwell", 1270),
    rule.forbid("nwell.4", "nwell avoiding tap_licon", "an nwell needs a contacted tap"),
    rule.width("lvtn.1a", "lvtn", 380),
    rule.space("lvtn.2", "lvtn", 380),
    rule.apart("lvtn.3a", "ngate avoiding lvtn", "lvtn", 180),
    rule.apart("lvtn.3b", "pgate avoiding lvtn", "lvtn", 235),
    rule.encloses("lvtn.4b", "lvtn", "gate touching lvtn", 180),
    rule.encloses("lvtn.10", "nwell", "lvtn touching nwell", 380),
    rule.area("lvtn.13", "lvtn", 265_000),
    rule.hole("lvtn.14", "lvtn", 265_000),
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
    rule.width("difftap.1", "active", 150),
    Rule("difftap.2", "width_over", ("diff", "gate"), (420,), "a channel must be 420 nm wide"),
    rule.space("difftap.3", "active", 270),
    rule.forbid(
        "difftap.6", "tap touching diff", "a tap must not butt against diff, nor overlap it"
    ),
    rule.encloses("difftap.8", "nwell", "pdiff", 180),
    rule.apart("difftap.9", "ndiff", "nwell", 340),
    rule.encloses("difftap.10", "nwell", "ntap", 180),
    rule.apart("difftap.11", "ptap", "nwell", 130),
    rule.width("poly.1a", "poly", 150),
    Rule(
        "poly.1b", "width_over", ("poly", "pgate & lvtn"), (350,),
        "a low-threshold pfet must be 350 nm long",
    ),
    rule.space("poly.2", "poly", 210),
    rule.facing("poly.4", "poly", "diff", 75),
    rule.apart("poly.5", "poly", "tap", 55),
    rule.extends("poly.7", "diff", "poly", 250),
    rule.extends("poly.8", "poly", "diff", 130),
    Rule("poly.10", "meets", ("gate", "junction"), (2,), "a gate must cut its diff in two"),
    Rule("poly.11", "rectangle", ("gate",), (), "a gate must be a rectangle"),
    rule.width("nsd.1", "nsdm", 380),
    rule.width("psd.1", "psdm", 380),
    rule.space("nsd.2", "nsdm", 380),
    rule.space("psd.2", "psdm", 380),
    rule.encloses("nsd.5", "nsdm", "ndiff | ntap", 125),
    rule.encloses("psd.5", "psdm", "pdiff | ptap", 125),
    rule.apart("nsd.7", "pdiff | ptap", "nsdm", 130),
    rule.apart("psd.7", "ndiff | ntap", "psdm", 130),
    rule.area("nsd.10a", "nsdm", 265_000),
    rule.area("psd.10b", "psdm", 255_000),
    rule.hole("nsd.11", "nsdm", 265_000),
    rule.hole("psd.11", "psdm", 265_000),
)  # fmt: skip

RESISTORS = (
    rule.width("rpm.1a", "resistor_implant", 1270),
    rule.width("rpm.1b", "resistor", 350),
    Rule("rpm.1g", "meets", ("resistor_end", "licon"), (1,), "a resistor's end takes one slot"),
    rule.space("rpm.2", "resistor_implant", 840),
    rule.encloses("rpm.3", "resistor_implant", "resistor", 200),
    rule.encloses("rpm.4", "psdm", "resistor", 110),
    rule.encloses("rpm.5", "npc", "resistor", 95),
    rule.apart("rpm.6", "resistor_implant", "nsdm", 200),
    rule.apart("rpm.7", "resistor_implant", "plain_poly", 200),
    rule.forbid("rpm.both", "rpm & urpm", "a resistor takes one implant, rpm or urpm"),
    rule.forbid(
        "rpm.licon", "square_licon touching resistor_implant", "only slots may touch rpm, urpm"
    ),
    rule.apart("urpm.nwell", "urpm", "nwell", 700),  # Tiny Tapeout's precheck requires this.
    Rule("poly.res", "length", ("resistor_body",), (660,), "a resistor must be 660 nm long"),
    rule.space("poly.9a", "resistor", 480),
    rule.apart("poly.9b", "resistor", "plain_poly | active", 480),
    rule.forbid("x.10", "poly_res & licon", "a contact must not lie on a resistor's body"),
)

CONTACTS = (
    rule.width("npc.1", "npc", 270),
    rule.space("npc.2", "npc", 270),
    rule.apart("npc.4", "gate", "npc", 90),
    rule.size("licon.1", "square_licon", 170, 170),
    rule.size("licon.1b", "slot", 190, 2000),
    rule.space("licon.2", "licon", 170),
    rule.space("licon.2c", "slot", 510),
    rule.apart("licon.2d", "slot", "square_licon", 510),
    rule.forbid("licon.4a", "licon - li", "li must cover a licon"),
    rule.forbid(
        "licon.4b", "licon - poly_licon - active_licon", "a licon must lie on poly, diff or tap"
    ),
    rule.encloses("licon.5a", "diff", "diff_licon", 40),
    rule.encloses_ends("licon.5c", "diff", "diff_licon", 60),
    rule.encloses_ends("licon.7", "tap", "tap_licon", 120),
    rule.encloses("licon.8", "poly", "poly_licon", 50),
    rule.encloses_ends("licon.8a", "poly", "poly_licon", 80),
    rule.apart("licon.9", "poly_licon - slot", "psdm", 110),
    rule.apart("licon.11", "active_licon", "poly", 55),
    rule.apart("licon.13", "active_licon", "npc", 90),
    rule.apart("licon.14", "poly_licon", "active", 190),
    rule.encloses("licon.15", "npc", "poly_licon", 100),
    rule.forbid("licon.16", "tap avoiding tap_licon", "a tap needs a contact"),
)

WIRING = (
    rule.width("li.1", "li", 170),
    rule.space("li.3", "li", 170),
    rule.encloses_ends("li.5", "li", "licon", 80),
    rule.area("li.6", "li", 56_100),
    rule.size("ct.1", "mcon", 170, 170),
    rule.space("ct.2", "mcon", 190),
    rule.forbid("ct.4", "mcon - li", "li must lie under all of an mcon"),
    rule.width("m1.1", "met1", 140),
    rule.space("m1.2", "met1", 140),
    rule.wide_space("m1.3", "met1", 280),
    rule.encloses("m1.4", "met1", "mcon", 30),
    rule.encloses_ends("m1.5", "met1", "mcon", 60),
    rule.area("m1.6", "met1", 83_000),
    rule.hole("m1.7", "met1", 140_000),
    rule.size("via.1a", "via1", 150, 150),
    rule.space("via.2", "via1", 170),
    rule.encloses("via.4a", "met1", "via1", 55),
    rule.encloses_ends("via.5a", "met1", "via1", 85),
    rule.width("m2.1", "met2", 140),
    rule.space("m2.2", "met2", 140),
    rule.wide_space("m2.3", "met2", 280),
    rule.encloses("m2.4", "met2", "via1", 55),
    rule.encloses_ends("m2.5", "met2", "via1", 85),
    rule.area("m2.6", "met2", 67_600),
    rule.hole("m2.7", "met2", 140_000),
    rule.size("via2.1a", "via2", 200, 200),
    rule.space("via2.2", "via2", 200),
    rule.encloses("via2.4", "met2", "via2", 40),
    rule.encloses_ends("via2.5", "met2", "via2", 85),
    rule.width("m3.1", "met3", 300),
    rule.space("m3.2", "met3", 300),
    rule.wide_space("m3.3", "met3", 400),
    rule.encloses("m3.4", "met3", "via2", 65),
    rule.area("m3.6", "met3", 240_000),
    rule.hole("m3.7", "met3", 200_000),
    rule.size("via3.1", "via3", 200, 200),
    rule.space("via3.2", "via3", 200),
    rule.encloses("via3.4", "met3", "via3", 60),
    rule.encloses_ends("via3.5", "met3", "via3", 90),
    rule.width("m4.1", "met4", 300),
    rule.space("m4.2", "met4", 300),
    rule.encloses("m4.3", "met4", "via3", 65),
    rule.area("m4.4a", "met4", 240_000),
    rule.wide_space("m4.5", "met4", 400),
    rule.hole("m4.7", "met4", 200_000),
    *(
        rule.forbid(
            f"x.5.{name}", f"{name}_pin | {name}_label - {name}", f"a pin must lie on {name}"
        )
        for name in WIRES
    ),
)

# The foundry's manual leaves these figures blank, so they are those of magic and the shuttle.
CAPACITORS = (
    rule.width("capm.1", "capm", 1000),
    rule.space("capm.2a", "capm", 840),
    rule.encloses("capm.3", "met3", "capm", 140),
    rule.encloses("capm.4", "capm", "top_via3", 140),
    rule.apart("capm.5", "plain_via3", "capm", 140),
    Rule("capm.7", "rectangle", ("capm",), (), "a capacitor must be a rectangle"),
    rule.apart("capm.8", "via2", "capm", 140),
    rule.facing("capm.11", "capm", "met3", 1340),  # This keeps bottom plates 1.2 um apart.
)

RULES = WELLS + TRANSISTORS + RESISTORS + CONTACTS + WIRING + CAPACITORS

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
