"""Which drawn shapes conduct, and which make devices, in the expressions of `rules`."""

from hamvlsi.pdk.devices import NFET, PFET, PFET_LOW_THRESHOLD

RESISTOR = "res_xhigh_po"
CAPACITOR = "cap_mim_m3_1"

# Each kind's channel and whether it lies in an nwell. A kind that we never draw is here too,
# so that it is not taken for another.
CHANNELS = {
    NFET: ("ngate - lvtn", False),
    "nfet_01v8_lvt": ("ngate & lvtn", False),
    PFET: ("pgate - lvtn", True),
    PFET_LOW_THRESHOLD: ("pgate & lvtn", True),
}
RESISTOR_BODY = "resistor_body & urpm - rpm"
PLATES = ("capm", "met3")  # top, bottom

POLY_WIRE = "poly - poly_res"
# Each cut, with the conductors that it joins.
JOINTS = {
    "licon": ("junction", "tap", POLY_WIRE, "li"),
    "mcon": ("li", "met1"),
    "via1": ("met1", "met2"),
    "via2": ("met2", "met3"),
    "plain_via3": ("met3", "met4"),
    "top_via3": ("capm", "met4"),
}
