"""For each GF180MCU rule, a drawing: on its limit when `d` is 0, and past it when `d` is 5 nm."""

from planted import area, gap, hole, margin, size, width

STACK = (
    "contact", "metal1", "via1", "metal2", "via2", "metal3", "via3", "metal4", "via4", "metal5"
)  # fmt: skip
NAMES = {"metal1": "M1", "metal2": "M2", "metal3": "M3", "metal4": "M4", "metal5": "MT"}


def on(*layers):
    """The drawing lies wholly on these layers."""

    def under(draw):
        def whole(s, d):
            for layer in layers:
                s.square(layer, 0, 0, 60_000)
            draw(s, d)

        return whole

    return under


def covered(layer, *others):
    """`layer` must cover all of a square on the others."""
    return margin(layer, others[0], 0, *others[1:])


def channel(s, length=500, drain=500, cap=500):
    s.box("comp", -500, 0, length + drain, 1000).square("nplus", 0, 0, 5000)
    return s.box("poly2", 0, -500, length, 1000 + cap)


def reach(implant, other):
    def draw(s, d):
        s.box("comp", -500, 0, 0, 500).box(other, -500, 0, 0, 500)
        s.box("comp", 19_000, 0, 20_000 + d, 500).box(implant, 18_000, 0, 21_000, 500)

    return draw


def resistor(s, right=5000, side=300, pplus=5000):
    """Its body runs from x = 0 to 5 um. The block, and the right head's implant, can be moved."""
    s.box("poly2", -700, 0, 5700, 1000).box("res_mk", 0, 0, 5000, 1000)
    s.box("sab", -100, -300, right + 100, 1000 + side)
    return s.box("pplus", -900, -100, 0, 1100).box("pplus", pplus, -100, 5900, 1100)


def wide(layer, nm):
    def draw(s, d):
        gap(layer, layer, nm)(s.box(layer, -10_005, -10_005, 0, 2000), d)
        s.box(layer, 9000, 0, 19_000, 12_000).box(layer, 18_995 + nm, 0, 21_000, 5000)  # not wide

    return draw


def antenna(layer, length_nm, gate_nm=1000, junction=False):
    """A shape 1 um wide, on a gate 1 um long, and perhaps on 1 um^2 of junction."""
    lower = STACK[: STACK.index(layer)] if layer in STACK else ()

    def draw(s, d):
        s.box("comp", -500, 500 - gate_nm, 500, 500).box("poly2", -500, 500 - gate_nm, 500, 500)
        if layer != "poly2":
            s.box("poly2", 0, 0, 1200, 200)
        if junction:
            s.square("comp", 3000, 0, 1000).square("nplus", 3000, 0, 1400)
        for below in lower:
            for x in (1100, 3000)[: 1 + junction]:
                s.square(below, x, 100, 200)
        left = -500 if layer == "poly2" else 1000
        s.box(layer, left, -500, left + length_nm + d, 500)

    return draw


def implant(name, own, other):
    """The well goes with the p diffusion."""
    well, others_well = (("nwell",) * (each == "pplus") for each in (own, other))
    return {
        f"{name}.1": width(own, 400),
        f"{name}.2": gap(own, own, 400),
        f"{name}.3": gap("comp", own, 160, other),
        f"{name}.5a": on(*well)(margin(own, "comp", 230, "poly2")),
        f"{name}.5b": margin(own, "comp", 160),
        f"{name}.8a": area(own, 700, 500),
        f"{name}.8b": hole(own, 700, 500),
        f"{name}.12": gap("comp", own, 320, other, "poly2", *others_well),
    }


def metal(layer, nm, gap_nm, wide_nm, side_nm):
    name = NAMES[layer]
    return {
        f"{name}.1": width(layer, nm),
        f"{name}.2a": gap(layer, layer, gap_nm),
        f"{name}.2b": wide(layer, wide_nm),
        f"{name}.3": area(layer, side_nm, side_nm),
        f"{name}.pin": covered(layer, f"{layer}_label"),
    }


def via(k):
    return {
        f"V{k}.1": size(f"via{k}", 260),
        f"V{k}.2b": gap(f"via{k}", f"via{k}", 360),
        f"V{k}.3": margin(f"metal{k}", f"via{k}", 60),
        f"V{k}.4": margin(f"metal{k + 1}", f"via{k}", 60),
    }


PLANTED_GF180 = {
    "NW.1a": width("nwell", 860),
    "NW.2b": gap("nwell", "nwell", 1400),
    "NW.tap": on("nplus")(
        lambda s, d: s.square("nwell", 0, 0, 2000).square("comp", 999 * d, 0, 500)
    ),
    "DF.4c": margin("nwell", "comp", 430, "pplus"),
    "DF.4d": margin("nwell", "comp", 120, "nplus"),
    "DF.16": gap("comp", "nwell", 430, "nplus"),
    "DF.17": gap("comp", "nwell", 120, "pplus"),
    "DF.13": on("nwell")(reach("pplus", "nplus")),
    "DF.14": reach("nplus", "pplus"),
    "DF.1a": width("comp", 220),
    "DF.3a": gap("comp", "comp", 280),
    "DF.3b": on("comp")(gap("nplus", "pplus", 5)),
    "DF.6": lambda s, d: channel(s, drain=240 - d),
    "DF.9": area("comp", 450, 450),
    "DF.10": hole("comp", 520, 500),
    "DF.12": covered("nplus", "comp"),
    "DF.tap": on("pplus")(
        lambda s, d: s.square("comp", 0, 0, 500).square("contact", 999 * d, 0, 220)
    ),
    "PL.1": width("poly2", 180),
    "PL.2": lambda s, d: channel(s, length=280 - d),
    "PL.3a": gap("poly2", "poly2", 240),
    "PL.4": lambda s, d: channel(s, cap=220 - d),
    "PL.5": gap("poly2", "comp", 100),
    "PL.6": lambda s, d: channel(s).box("poly2", 0, 0, 500 + d, 500),
    "PL.cut": lambda s, d: channel(s, cap=-300 if d else 220),
    **implant("NP", "nplus", "pplus"),
    **implant("PP", "pplus", "nplus"),
    "HRES.1": gap("resistor", "resistor", 400),
    "HRES.2": on("res_mk")(width("poly2", 1000)),
    "HRES.3": on("res_mk")(gap("poly2", "poly2", 400)),
    "HRES.4": margin("resistor", "poly2", 400, "res_mk"),
    "HRES.5": gap("resistor", "poly2", 300),
    "HRES.6": gap("resistor", "comp", 300),
    "HRES.7": margin("pplus", "contact", 200, "poly2", "res_mk"),
    "HRES.8": gap("contact", "sab", 220),
    "HRES.9": lambda s, d: resistor(s, side=280 - d),
    "HRES.10": lambda s, d: resistor(s, right=5000 + d),
    "HRES.10 short": lambda s, d: resistor(s, right=5000 - d),
    "HRES.ends": lambda s, d: resistor(s, right=5000 - 20 * d),
    "HRES.12a": lambda s, d: resistor(s, pplus=5000 - d),
    "HRES.head": lambda s, d: resistor(s, pplus=5000 + d),
    "HRES.body": covered("sab", "poly2", "res_mk"),
    "SB.1": width("sab", 420),
    "SB.2": gap("sab", "sab", 420),
    "SB.5": gap("sab", "poly2", 300),
    "SB.13": area("sab", 2000, 1000),
    "SB.15a": gap("sab", "nplus", 320, "poly2"),
    "SB.15b": gap("sab", "pplus", 320, "poly2"),
    "CO.1": size("contact", 220),
    "CO.2b": gap("contact", "contact", 280),
    "CO.3": margin("poly2", "contact", 70),
    "CO.4": margin("comp", "contact", 70),
    "CO.6": margin("metal1", "contact", 60),
    "CO.7": gap("contact", "poly2", 150, "comp"),
    "CO.8": gap("contact", "comp", 170, "poly2"),
    "CO.11": covered("comp", "contact"),
    **metal("metal1", 230, 230, 300, 380),
    **{name: x for k in (2, 3, 4) for name, x in metal(f"metal{k}", 280, 280, 300, 380).items()},
    **metal("metal5", 440, 460, 600, 750),
    **{name: draw for k in (1, 2, 3, 4) for name, draw in via(k).items()},
    "MIMTM.1": gap("metal4", "metal4", 1200, "fusetop"),
    "MIMTM.2": margin("metal4", "via4", 400, "fusetop"),
    "MIMTM.3": margin("metal4", "fusetop", 600),
    "MIMTM.4": margin("fusetop", "via4", 400),
    "MIMTM.5": gap("fusetop", "via4", 610),
    "MIMTM.6": gap("fusetop", "fusetop", 600),
    "MIMTM.7": covered("cap_mk", "fusetop"),
    "MIMTM.8a": width("fusetop", 5000),
    "MIMTM.8b": lambda s, d: s.square("fusetop", 0, 0, 5000).box(
        "metal4", 0, -25_000, 200_000 + d, 25_000
    ),
    "MIMTM.9": on("fusetop")(gap("via4", "via4", 500)),
    "MIMTM.10": gap("metal4", "via3", 0, "fusetop"),
    "MIMTM.12": lambda s, d: s.square("fusetop", 0, 0, 5000).square("mim_l_mk", 999 * d, 0, 100),
    "MIMTM.shape": lambda s, d: s.box("fusetop", 0, 0, 6000, 6000).box(
        "fusetop", 0, 0, 6000 + d, 9
    ),
    "G.MIMTM": gap("poly2", "fusetop", 0, "comp"),
    "G.MIMTM resistor": gap("poly2", "fusetop", 0, "res_mk"),
    # A wire's sides have the area 2 x (length + 1 um) x thickness.
    "ANT.1": antenna("poly2", 499_000),
    "ANT.8": antenna("contact", 10_000),
    **{f"ANT.{k + 1}": antenna(f"metal{k}", 369_370) for k in (1, 2, 3, 4)},
    **{f"ANT.{k + 8}": antenna(f"via{k}", 20_000) for k in (1, 2, 3, 4)},
    "ANT.7": antenna("metal5", 167_065),
    # The junction counts as 2 um^2 of gate, so these two have 3 and 6 um^2.
    "ANT.7 diode": antenna("metal5", 503_200, junction=True),
    "ANT.7 diode on a large gate": antenna("metal5", 1_007_400, 4000, junction=True),
}
