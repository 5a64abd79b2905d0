"""A differential pair with two loads, a capacitor and a switch: its netlist and its layout."""

from klayout import db
from sketches import Sketch

NETLIST = """* a comment
.subckt half in out tail vdd vss
Xpair out in tail vss sky130_fd_pr__nfet_01v8 w=1.0 l=1.0
+ m=2 mult=2
Xload vdd out vss sky130_fd_pr__res_xhigh_po w=0.35 l=3.5
.ends half
.subckt top in_p in_m run vdd vss
Xp in_p out_p vss vdd vss half
Xm in_m out_m vss vdd vss half
Xhold out_p out_m sky130_fd_pr__cap_mim_m3_1 w=4 l=3
Xswitch out_p run out_m vdd sky130_fd_pr__pfet_01v8_lvt w=1 l=1
.ends top
"""


def amplifier(width=1000, length=1000, load=3500, without=(), inputs=("in_p", "in_m"), plate=4000):
    top = Sketch()
    half = Sketch("half", top.layout).fet(0, 0, width, length, fingers=2).tap(0, -2000)
    half.wire("met1", (0, 0), (0, -2000), (4000, -2000), (4000, 0))
    if "finger" not in without:
        half.wire("met1", (1000, 1500), (3000, 1500))
    half.resistor(3000, 4000, load).wire("met1", (4000 + load, 4000), (10_000, 4000))
    half.stack(2000, 0, "met1", "met2").stack(2000, 4000, "met1", "met2")
    half.wire("met2", (2000, 0), (2000, 8000))
    top.place(half).place(half, 20_000, 0, db.Trans.M90)
    top.label("met1", inputs[0], 1000, 1500).label("met1", inputs[1], 19_000, 1500)
    top.label("met1", "vss", 0, -2000).label("met1", "vdd", 10_000, 4000)
    top.fet(9000, 8000, implant="psdm").box("nwell", 8000, 5500, 14_000, 10_000)
    top.stack(9000, 8000, "met1", "met2").stack(11_000, 8000, "met1", "met2")
    top.wire("met2", (2000, 8000), (9000, 8000)).label("met1", "run", 10_000, 9500)
    top.capacitor(8000, 11_000, plate).stack(9000, 8000, "met2", "met4")
    top.wire("met4", (9000, 8000), (9000, 12_000)).stack(18_000, 8000, "met2", "met3")
    top.wire("met3", (18_000, 8000), (18_000, 12_000), (10_000, 12_000))
    optional = {
        "ground": lambda: top.wire("met1", (4000, -2000), (16_000, -2000)),
        "switch": lambda: top.wire("met2", (11_000, 8000), (18_000, 8000)),
        "lvtn": lambda: top.box("lvtn", 9000, 7000, 11_000, 9000),
        "tap": lambda: top.tap(10_000, 6200, "nsdm").wire("met1", (10_000, 6200), (10_000, 4000)),
    }
    for name, draw in optional.items():
        if name not in without:
            draw()
    return top
