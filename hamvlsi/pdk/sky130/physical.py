"""`PHYSICAL` holds SKY130's facts for DRC, LVS, extraction and sign-off."""

from hamvlsi.pdk.physical import Physical, Recognition, SignoffDecks
from hamvlsi.pdk.sky130 import devices, rules
from hamvlsi.pdk.sky130.parasitics import PARASITICS

PHYSICAL = Physical(
    layers=rules.DRAWN | rules.MARKS,
    derived=rules.DERIVED,
    grid_nm=devices.GRID_NM,
    rules=rules.RULES,
    antennas=rules.ANTENNAS,
    recognition=Recognition(
        channels={
            devices.NFET.name: ("ngate - lvtn", False),
            "nfet_01v8_lvt": ("ngate & lvtn", False),  # We draw none, but must not misread one.
            devices.PFET.name: ("pgate - lvtn", True),
            devices.PFET_LOW_THRESHOLD.name: ("pgate & lvtn", True),
        },
        resistor=devices.POLY_RESISTOR.name,
        resistor_body="resistor_body & urpm - rpm",
        capacitor=devices.MIM_CAPACITOR.name,
        plates=("capm", "met3"),
        cuts={
            "licon": ("junction", "tap", "poly_wire", "li"),
            "mcon": ("li", "met1"),
            "via1": ("met1", "met2"),
            "via2": ("met2", "met3"),
            "plain_via3": ("met3", "met4"),
            "top_via3": ("capm", "met4"),
        },
        labelled_wires=rules.WIRES,
    ),
    parasitics=PARASITICS,
    signoff=SignoffDecks(
        magic_technology="sky130A",
        files={
            "magic": "sky130A/libs.tech/magic/sky130A.magicrc",
            "netgen": "sky130A/libs.tech/netgen/sky130A_setup.tcl",
            "klayout": "sky130A/libs.tech/klayout/drc/sky130A_mr.drc",
        },
        top_cell_switch="top_cell",
        klayout_switches={"feol": "true", "beol": "true", "offgrid": "true"},
        # The library defines the resistor of this width as the general one, with that width.
        magic_devices={"res_xhigh_po_0p35": "res_xhigh_po w=0.35"},
    ),
)
