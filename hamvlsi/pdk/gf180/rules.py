"""These are GF180MCU's 3.3 V design rules, under the foundry's names, for the layers we draw.

Where the foundry allows what we never draw (butted taps, 45 degrees), the rule here forbids it.
Where its limit depends on the surroundings or on the nets, the rule here has the stricter one.
"""

from hamvlsi.pdk import rules as rule
from hamvlsi.pdk.gf180.layers import METALS
from hamvlsi.pdk.rules import Antenna, Rule

DERIVED = {
    "ndiff": "comp & nplus - nwell",
    "pdiff": "comp & pplus & nwell",
    "ntap": "comp & nplus & nwell",
    "ptap": "comp & pplus - nwell",
    "diff": "ndiff | pdiff",
    "tap": "ntap | ptap",
    "gate": "poly2 & comp",
    "ngate": "poly2 & ndiff",
    "pgate": "poly2 & pdiff",
    "junction": "diff - poly2",
    "diode": "ndiff - poly2 | ntap",
    "resistor_poly": "poly2 touching res_mk",
    "resistor_body": "poly2 & res_mk",
    "resistor_end": "resistor_poly - res_mk",
    "blocked_poly": "poly2 & sab",
    "blocked_head": "resistor_end & sab",
    "poly_wire": "poly2 - res_mk",
    "plain_poly": "poly2 - resistor_poly",
    "poly_contact": "contact & poly2",
    "comp_contact": "contact & comp",
    "head_contact": "contact & resistor_poly",
    "bottom_plate": "metal4 touching fusetop",
    "top_via4": "via4 & fusetop",
    "plain_via4": "via4 - fusetop",
}

WELLS = (
    rule.width("NW.1a", "nwell", 860),
    rule.space("NW.2b", "nwell", 1400),
    rule.forbid("NW.tap", "nwell avoiding ntap", "an nwell needs a tap"),
    rule.encloses("DF.4c", "nwell", "pdiff", 430),
    rule.encloses("DF.4d", "nwell", "ntap", 120),
    rule.apart("DF.16", "ndiff", "nwell", 430),
    rule.apart("DF.17", "ptap", "nwell", 120),
    Rule(
        "DF.13", "reach_inside", ("pdiff", "ntap", "nwell"), (20_000, 1400),
        "pdiff must lie within 20 um of an ntap in its own nwell",
    ),
    Rule(
        "DF.14", "reach_outside", ("ndiff", "ptap", "nwell"), (20_000, 860),
        "ndiff must lie within 20 um of a ptap, by a path round the nwells",
    ),
)  # fmt: skip

TRANSISTORS = (
    rule.width("DF.1a", "comp", 220),
    rule.space("DF.3a", "comp", 280),
    rule.forbid("DF.3b", "tap touching diff", "a tap must not butt against diff, nor overlap it"),
    rule.extends("DF.6", "comp", "poly2", 240),
    rule.area("DF.9", "comp", 202_500),
    rule.hole("DF.10", "comp", 260_000),
    rule.forbid("DF.12", "comp - nplus - pplus", "comp needs an implant"),
    rule.forbid("DF.tap", "tap avoiding contact", "a tap needs a contact"),
    rule.width("PL.1", "poly2", 180),
    Rule("PL.2", "width_over", ("poly2", "gate"), (280,), "a gate must be 280 nm long"),
    rule.space("PL.3a", "poly2", 240),
    rule.extends("PL.4", "poly2", "comp", 220),
    rule.facing("PL.5", "poly2", "comp", 100),
    Rule("PL.6", "rectangle", ("gate",), (), "a gate must be a rectangle"),
    Rule("PL.cut", "meets", ("gate", "junction"), (2,), "a gate must cut its diff in two"),
)


def _implant(name: str, own: str, other: str) -> tuple[Rule, ...]:
    implant, others = f"{own}plus", f"{other}diff | {other}tap"
    return (
        rule.width(f"{name}.1", implant, 400),
        rule.space(f"{name}.2", implant, 400),
        rule.apart(f"{name}.3", others, implant, 160),
        rule.encloses(f"{name}.5a", implant, f"{own}gate", 230),
        rule.encloses(f"{name}.5b", implant, f"{own}diff | {own}tap", 160),
        rule.area(f"{name}.8a", implant, 350_000),
        rule.hole(f"{name}.8b", implant, 350_000),
        rule.apart(f"{name}.12", f"{other}gate", implant, 320),
    )


RESISTORS = (
    rule.space("HRES.1", "resistor", 400),
    rule.width("HRES.2", "resistor_poly", 1000),
    rule.space("HRES.3", "resistor_poly", 400),
    rule.encloses("HRES.4", "resistor", "resistor_poly", 400),
    rule.apart("HRES.5", "resistor", "plain_poly", 300),
    rule.apart("HRES.6", "resistor", "comp", 300),
    rule.encloses("HRES.7", "pplus", "head_contact", 200),
    rule.apart("HRES.8", "contact", "sab", 220),
    rule.extends("HRES.9", "sab", "poly2", 280),
    Rule(
        "HRES.10", "breadth", ("blocked_head",), (100,),
        "sab must reach exactly 100 nm beyond each end of a resistor's body",
    ),
    Rule("HRES.ends", "meets", ("resistor_body", "blocked_head"), (2,), "sab must cover both ends"),
    rule.forbid("HRES.12a", "resistor_body & pplus", "pplus must stay off a resistor's body"),
    rule.forbid("HRES.head", "resistor_end - pplus", "pplus must cover a resistor's heads"),
    rule.forbid("HRES.body", "resistor_body - sab", "sab must cover a resistor's body"),
    rule.width("SB.1", "sab", 420),
    rule.space("SB.2", "sab", 420),
    rule.apart("SB.5", "sab", "plain_poly | comp", 300),
    rule.area("SB.13", "sab", 2_000_000),
    rule.apart("SB.15a", "blocked_poly", "nplus", 320),
    rule.facing("SB.15b", "blocked_poly", "pplus", 320),
)  # fmt: skip

CONTACTS = (
    rule.size("CO.1", "contact", 220, 220),
    rule.space("CO.2b", "contact", 280),
    rule.encloses("CO.3", "poly2", "poly_contact", 70),
    rule.encloses("CO.4", "comp", "comp_contact", 70),
    rule.encloses("CO.6", "metal1", "contact", 60),
    rule.apart("CO.7", "comp_contact", "poly2", 150),
    rule.apart("CO.8", "poly_contact", "comp", 170),
    rule.forbid("CO.11", "contact - poly2 - comp", "a contact must lie on poly2 or comp"),
)


def _metal(name: str, metal: str, nm: int, gap_nm: int, wide_nm: int, nm2: int) -> tuple[Rule, ...]:
    return (
        rule.width(f"{name}.1", metal, nm),
        rule.space(f"{name}.2a", metal, gap_nm),
        rule.wide_space(f"{name}.2b", metal, wide_nm, 10_000),
        rule.area(f"{name}.3", metal, nm2),
        rule.forbid(f"{name}.pin", f"{metal}_label - {metal}", f"a pin must lie on {metal}"),
    )


def _via(number: int) -> tuple[Rule, ...]:
    name, via = f"V{number}", f"via{number}"
    return (
        rule.size(f"{name}.1", via, 260, 260),
        rule.space(f"{name}.2b", via, 360),
        rule.encloses(f"{name}.3", METALS[number - 1], via, 60),
        rule.encloses(f"{name}.4", METALS[number], via, 60),
    )


WIRING = (
    *_metal("M1", "metal1", 230, 230, 300, 144_400),
    *(each for k in (2, 3, 4) for each in _metal(f"M{k}", f"metal{k}", 280, 280, 300, 144_400)),
    *_metal("MT", "metal5", 440, 460, 600, 562_500),
    *(each for number in (1, 2, 3, 4) for each in _via(number)),
)

CAPACITORS = (
    rule.facing("MIMTM.1", "bottom_plate", "metal4", 1200),
    rule.encloses("MIMTM.2", "metal4", "via4 & bottom_plate", 400),
    rule.encloses("MIMTM.3", "metal4", "fusetop", 600),
    rule.encloses("MIMTM.4", "fusetop", "top_via4", 400),
    rule.apart("MIMTM.5", "plain_via4", "fusetop", 610),  # The manual has 400, and magic this.
    rule.space("MIMTM.6", "fusetop", 600),
    rule.forbid("MIMTM.7", "fusetop - cap_mk", "cap_mk must cover a capacitor"),
    rule.width("MIMTM.8a", "fusetop", 5000),
    Rule(
        "MIMTM.8b", "max_area", ("bottom_plate",), (10**10,),
        "a bottom plate must cover no more than 10,000 um^2",
    ),
    rule.space("MIMTM.9", "top_via4", 500),
    rule.forbid("MIMTM.10", "via3 & bottom_plate", "a bottom plate is reached only from above"),
    rule.forbid("MIMTM.12", "fusetop avoiding mim_l_mk", "mim_l_mk must mark a capacitor's length"),
    Rule("MIMTM.shape", "rectangle", ("fusetop",), (), "a capacitor must be a rectangle"),
    rule.forbid(
        "G.MIMTM", "gate | resistor_body & fusetop", "no device may lie under a capacitor"
    ),
)  # fmt: skip

IMPLANTS = _implant("NP", "n", "p") + _implant("PP", "p", "n")
RULES = WELLS + TRANSISTORS + IMPLANTS + RESISTORS + CONTACTS + WIRING + CAPACITORS

# A junction counts as twice its area of gate.
ANTENNAS = (
    Antenna("ANT.1", "poly2", 200, 200),
    Antenna("ANT.8", "contact", None, 10),
    *(
        Antenna(name, layer, thickness_nm, ratio, 2 * ratio, shared_by_gates=True)
        for name, layer, thickness_nm, ratio in (
            ("ANT.2", "metal1", 540, 400), ("ANT.9", "via1", None, 20),
            ("ANT.3", "metal2", 540, 400), ("ANT.10", "via2", None, 20),
            ("ANT.4", "metal3", 540, 400), ("ANT.11", "via3", None, 20),
            ("ANT.5", "metal4", 540, 400), ("ANT.12", "plain_via4", None, 20),
            ("ANT.7", "metal5", 1190, 400),
        )
    ),
)  # fmt: skip
