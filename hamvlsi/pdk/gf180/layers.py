"""The GDS layers that are drawn on GF180MCU, under the names of the foundry's deck."""

LAYERS = {
    "pr_bndry": (0, 0),
    "nwell": (21, 0),
    "comp": (22, 0),  # diffusion and taps alike
    "poly2": (30, 0),
    "pplus": (31, 0),
    "nplus": (32, 0),
    "contact": (33, 0),
    "metal1": (34, 0),
    "via1": (35, 0),
    "metal2": (36, 0),
    "via2": (38, 0),
    "metal3": (42, 0),
    "via3": (40, 0),
    "metal4": (46, 0),
    "via4": (41, 0),
    "metal5": (81, 0),
    "sab": (49, 0),  # keeps the salicide off a resistor's body
    "resistor": (62, 0),  # the implant of 1 kohm-a-square poly
    "fusetop": (75, 0),  # the top plate of a capacitor over metal4
    "res_mk": (110, 5),
    "cap_mk": (117, 5),
    "mim_l_mk": (117, 10),  # marks the side of a capacitor that is its length
}
METALS = ("metal1", "metal2", "metal3", "metal4", "metal5")
VIAS = ("via1", "via2", "via3", "via4")
LABEL_DATATYPE = 10  # of a metal's pins too
