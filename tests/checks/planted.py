"""For each rule, a drawing: on the manual's limit when `d` is 0, and past it when `d` is 5 nm."""

from sketches import CUTS, STACK


def width(layer, nm):
    return lambda s, d: s.box(layer, 0, 0, nm - d, 5000)


def gap(one, other, nm, *under):
    """`one` lies left of x = 0, on the layers `under`."""

    def draw(s, d):
        for layer in (one, *under):
            s.box(layer, -2000, 0, 0, 2000)
        s.box(other, nm - d, 0, nm + 2000, 2000)

    return draw


def margin(outer, inner, nm, *under):
    def draw(s, d):
        for layer in (inner, *under):
            s.box(layer, 0, 0, 2000, 2000)
        s.box(outer, -nm, -nm, 2000 + nm - d, 2000 + nm)

    return draw


def ends(outer, cut, nm, sides_nm):
    return lambda s, d: s.square(cut, 0, 0, 200).box(
        outer, -100 - nm + d, -100 - sides_nm, 100 + nm, 100 + sides_nm
    )


def area(layer, x_nm, y_nm):
    return lambda s, d: s.box(layer, 0, 0, x_nm - d, y_nm)


def hole(layer, x_nm, y_nm):
    def draw(s, d):
        s.box(layer, -900, -900, 0, 2000).box(layer, x_nm - d, -900, 2000, 2000)
        s.box(layer, 0, -900, 2000, 0).box(layer, 0, y_nm, 2000, 2000)

    return draw


def size(layer, nm):
    return lambda s, d: s.box(layer, 0, 0, nm, nm + d)


def wide(layer, nm):
    def draw(s, d):
        gap(layer, layer, nm)(s.box(layer, -3005, -3005, 0, 2000), d)
        s.box(layer, 9000, 0, 12_000, 5000).box(layer, 11_995 + nm, 0, 13_000, 5000)  # not wide

    return draw


def channel(s, width=1000, length=500, drain=500, cap=500):
    return s.box("diff", -500, 0, length + drain, width).box("poly", 0, -500, length, width + cap)


def resistor(s, layer, left, right):
    """Beside a resistor that ends at x = 0."""
    s.box("poly", -9000, 0, 0, 350).box("poly_res", -6000, 0, -3000, 350)
    return s.box(layer, left, -500, right, 850)


def wire_antenna(layer, length_nm, junction=False):
    """A wire, 1 um wide, on a gate of 1 um^2, and on 1 um^2 of junction."""

    def draw(s, d):
        s.square("diff", 0, 0, 1000).square("poly", 0, 0, 1000)
        if layer != "poly":
            s.box("poly", 0, 0, 1000, 200)
            for below in ("licon", *STACK[: STACK.index(layer)]):
                s.square(below, 900, 100, 200)
        if junction:
            s.square("diff", 3000, 0, 1000)
            for below in ("licon", *STACK[: STACK.index(layer)]):
                s.square(below, 3000, 0, 200)
        s.box(layer, -500, -500, length_nm - 500 + d, 500)

    return draw


def cut_antenna(cut, length_nm):
    def draw(s, d):
        s.square("diff", 0, 0, 1000).square("poly", 0, 0, 1000).box("poly", 0, 0, 1200, 200)
        order = ("licon", *STACK)
        for below in order[: order.index(cut)]:
            s.square(below, 1100, 100, 200)
        s.box(cut, 1000, 0, 1000 + length_nm + d, 1000)

    return draw


def in_nwell(draw):
    return lambda s, d: draw(s.square("nwell", 0, 0, 40_000), d)


PLANTED = {
    "nwell.1": width("nwell", 840),
    "nwell.2a": gap("nwell", "nwell", 1270),
    "nwell.4": lambda s, d: s.square("nwell", 0, 0, 2000).tap(1000 * d, 0, "nsdm"),
    "lvtn.1a": width("lvtn", 380),
    "lvtn.2": gap("lvtn", "lvtn", 380),
    "lvtn.3a": gap("poly", "lvtn", 180, "diff"),
    "lvtn.3b": gap("poly", "lvtn", 235, "diff", "nwell"),
    "lvtn.4b": margin("lvtn", "poly", 180, "diff"),
    "lvtn.10": margin("nwell", "lvtn", 380),
    "lvtn.13": area("lvtn", 530, 500),
    "lvtn.14": hole("lvtn", 530, 500),
    "LU.2": lambda s, d: s.tap(-250, 0).box("diff", 14_000, 0, 15_000 + d, 500),
    "LU.3": in_nwell(lambda s, d: s.tap(-250, 0, "nsdm").box("diff", 14_000, 0, 15_000 + d, 500)),
    "LU.3 next well": lambda s, d: (
        s.box("nwell", -2000, -2000, 1000 if d else 3000, 2000)
        .box("nwell", 2270, -2000, 6000, 2000)
        .tap(0, 0, "nsdm")
        .square("diff", 4000, 0, 1000)
    ),
    "difftap.1": width("tap", 150),
    "difftap.2": lambda s, d: channel(s, width=420 - d),
    "difftap.3": gap("diff", "tap", 270),
    "difftap.6": gap("diff", "tap", 5),
    "difftap.8": margin("nwell", "diff", 180),
    "difftap.9": gap("diff", "nwell", 340),
    "difftap.10": margin("nwell", "tap", 180),
    "difftap.11": gap("tap", "nwell", 130),
    "poly.1a": width("poly", 150),
    "poly.1b": in_nwell(lambda s, d: channel(s, length=350 - d).square("lvtn", 0, 0, 4000)),
    "poly.2": gap("poly", "poly", 210),
    "poly.4": gap("poly", "diff", 75),
    "poly.4 own gate": lambda s, d: channel(s).box("poly", -400, 1075 - d, 500, 1500),
    "poly.5": gap("poly", "tap", 55),
    "poly.7": lambda s, d: channel(s, drain=250 - d),
    "poly.8": lambda s, d: channel(s, cap=130 - d),
    "poly.8 flush": lambda s, d: channel(s, cap=0 if d else 130),
    "poly.10": lambda s, d: channel(s, cap=-300 if d else 130),
    "poly.11": lambda s, d: channel(s).box("poly", 0, 0, 500 + d, 500),
    "nsd.1": width("nsdm", 380),
    "psd.1": width("psdm", 380),
    "nsd.2": gap("nsdm", "nsdm", 380),
    "psd.2": gap("psdm", "psdm", 380),
    "nsd.5": margin("nsdm", "diff", 125),
    "nsd.5 tap": margin("nsdm", "tap", 125, "nwell"),
    "psd.5": margin("psdm", "diff", 125, "nwell"),
    "psd.5 tap": margin("psdm", "tap", 125),
    "nsd.7": gap("tap", "nsdm", 130),
    "psd.7": gap("diff", "psdm", 130),
    "psd.7 covered": lambda s, d: channel(s).square("psdm" if d else "nsdm", 0, 0, 9000),
    "nsd.10a": area("nsdm", 530, 500),
    "psd.10b": area("psdm", 510, 500),
    "nsd.11": hole("nsdm", 530, 500),
    "psd.11": hole("psdm", 530, 500),
    "rpm.1a": width("urpm", 1270),
    "rpm.1b": lambda s, d: s.box("poly", 0, 0, 350 - d, 5000).square("poly_res", 0, 2500, 900),
    "rpm.1g": lambda s, d: s.resistor(0, 0).square("licon", -2140, 200 * (5 - d), 30),
    "rpm.2": gap("rpm", "urpm", 840),
    "rpm.3": margin("urpm", "poly", 200, "poly_res"),
    "rpm.4": margin("psdm", "poly", 110, "poly_res"),
    "rpm.5": margin("npc", "poly", 95, "poly_res"),
    "rpm.6": gap("urpm", "nsdm", 200),
    "rpm.7": gap("urpm", "poly", 200),
    "rpm.both": gap("urpm", "rpm", 0),
    "rpm.licon": gap("urpm", "licon", 5),
    "urpm.nwell": gap("urpm", "nwell", 700),
    "poly.res": lambda s, d: s.resistor(0, 0, 660 - d),
    "poly.9a": lambda s, d: s.resistor(0, 0).resistor(0, 350 + 480 - d),
    "poly.9b": lambda s, d: resistor(s, "poly", 480 - d, 2000),
    "poly.9b diff": lambda s, d: resistor(s, "diff", 480 - d, 2000),
    "x.10": gap("poly_res", "licon", 0),
    "npc.1": width("npc", 270),
    "npc.2": gap("npc", "npc", 270),
    "npc.4": gap("poly", "npc", 90, "diff"),
    "licon.1": size("licon", 170),
    "licon.1b": lambda s, d: resistor(s, "li", -2200, 0).box("licon", -2080 + d, 80, -80, 270),
    "licon.2": gap("licon", "licon", 170),
    "licon.2c": lambda s, d: s.resistor(0, 0).resistor(0, 190 + 510 - d),
    "licon.2d": lambda s, d: s.resistor(0, 0).square("licon", -1000, 95 + 510 + 85 - d, 170),
    "licon.4a": margin("li", "licon", 0),
    "licon.4b": margin("tap", "licon", 0),
    "licon.5a": margin("diff", "licon", 40),
    "licon.5c": ends("diff", "licon", 60, 40),
    "licon.7": ends("tap", "licon", 120, 0),
    "licon.8": margin("poly", "licon", 50),
    "licon.8a": ends("poly", "licon", 80, 50),
    "licon.9": gap("licon", "psdm", 110, "poly"),
    "licon.11": gap("licon", "poly", 55, "diff"),
    "licon.13": gap("licon", "npc", 90, "tap"),
    "licon.14": gap("licon", "diff", 190, "poly"),
    "licon.15": margin("npc", "licon", 100, "poly"),
    "licon.16": lambda s, d: s.square("tap", 0, 0, 500).square("licon", 200 * d, 0, 170),
    "li.1": width("li", 170),
    "li.3": gap("li", "li", 170),
    "li.5": ends("li", "licon", 80, 0),
    "li.6": area("li", 330, 170),
    "ct.1": size("mcon", 170),
    "ct.2": gap("mcon", "mcon", 190),
    "ct.4": margin("li", "mcon", 0),
    "m1.1": width("met1", 140),
    "m1.2": gap("met1", "met1", 140),
    "m1.2 notch": lambda s, d: gap("met1", "met1", 140)(s.box("met1", -500, 0, 500, 500), d),
    "m1.2 corners": lambda s, d: s.box("met1", -900, -900, 0, 0).box(
        "met1", 100 - d, 100, 900, 900
    ),
    "m1.3": wide("met1", 280),
    "m1.3 attached": lambda s, d: (
        s.box("met1", -4000, -4000, 0, 0)
        .box("met1", -200, 0, 0, 2000)
        .box("met1", 280 - d, 280, 900, 2000)
    ),
    "m1.4": margin("met1", "mcon", 30),
    "m1.4 bare": lambda s, d: s.square("mcon", 0, 0, 170).square("met1", 200 * d, 0, 500),
    "m1.5": ends("met1", "mcon", 60, 30),
    "m1.6": area("met1", 415, 200),
    "m1.7": hole("met1", 350, 400),
    "via.1a": size("via1", CUTS["via1"]),
    "via.2": gap("via1", "via1", 170),
    "via.4a": margin("met1", "via1", 55),
    "via.5a": ends("met1", "via1", 85, 55),
    "m2.1": width("met2", 140),
    "m2.2": gap("met2", "met2", 140),
    "m2.3": wide("met2", 280),
    "m2.4": margin("met2", "via1", 55),
    "m2.5": ends("met2", "via1", 85, 55),
    "m2.6": area("met2", 260, 260),
    "m2.7": hole("met2", 350, 400),
    "via2.1a": size("via2", 200),
    "via2.2": gap("via2", "via2", 200),
    "via2.4": margin("met2", "via2", 40),
    "via2.5": ends("met2", "via2", 85, 40),
    "m3.1": width("met3", 300),
    "m3.2": gap("met3", "met3", 300),
    "m3.3": wide("met3", 400),
    "m3.4": margin("met3", "via2", 65),
    "m3.6": area("met3", 600, 400),
    "m3.7": hole("met3", 500, 400),
    "via3.1": size("via3", 200),
    "via3.2": gap("via3", "via3", 200),
    "via3.4": margin("met3", "via3", 60),
    "via3.5": ends("met3", "via3", 90, 60),
    "m4.1": width("met4", 300),
    "m4.2": gap("met4", "met4", 300),
    "m4.3": margin("met4", "via3", 65),
    "m4.4a": area("met4", 600, 400),
    "m4.5": wide("met4", 400),
    "m4.7": hole("met4", 500, 400),
    **{f"x.5.{wire}": margin(wire, f"{wire}_pin", 0) for wire in STACK[::2]},
    "capm.1": width("capm", 1000),
    "capm.2a": gap("capm", "capm", 840),
    "capm.3": margin("met3", "capm", 140),
    "capm.4": margin("capm", "via3", 140),
    "capm.5": gap("capm", "via3", 140),
    "capm.7": lambda s, d: s.box("capm", 0, 0, 2000, 2000).box("capm", 0, 0, 2000 + d, 1000),
    "capm.8": gap("capm", "via2", 140),
    "capm.11": lambda s, d: s.capacitor(-4000, 0).box("met3", 1340 - d, 0, 3000, 3000),
    "capm.11 plates": lambda s, d: s.capacitor(-4000, 0).capacitor(140 + 1200 + 140 - d, 0),
    # The perimeter, 2 (length + 1 um), times the thickness reaches the ratio.
    "ar.poly": wire_antenna("poly", 137_885),
    "ar.li": wire_antenna("li", 374_000),
    "ar.met1": wire_antenna("met1", 570_425),
    "ar.met2": wire_antenna("met2", 570_425),
    "ar.met3": wire_antenna("met3", 249_000),
    "ar.met4": wire_antenna("met4", 249_000),
    "ar.met3 diode": wire_antenna("met3", 1_874_000, junction=True),
    "ar.licon": cut_antenna("licon", 3000),
    "ar.mcon": cut_antenna("mcon", 3000),
    "ar.via": cut_antenna("via1", 6000),
    "ar.via2": cut_antenna("via2", 6000),
    "ar.via3": cut_antenna("via3", 6000),
    "x.1b": lambda s, d: s.box("met1", 0, 0, 1000 + d // 5, 1000),
    "x.2": lambda s, d: s.wire("met1", (0, 0), (5000, 1000 * d)),
    "x.layer": lambda s, d: s.square((72, 20) if d else "met4", 0, 0, 2000),
    "x.layer purpose": lambda s, d: s.square((68, 20 + d), 0, 0, 2000),
}
