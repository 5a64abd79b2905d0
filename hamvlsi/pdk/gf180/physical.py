"""`PHYSICAL` holds GF180MCU's facts for DRC, LVS, extraction and sign-off."""

from functools import cache, partial

from hamvlsi.pdk.gf180 import devices, rules
from hamvlsi.pdk.gf180.layers import LABEL_DATATYPE, LAYERS, METALS
from hamvlsi.pdk.physical import Parasitics, Physical, Recognition, SignoffDecks
from hamvlsi.pdk.stack import Level, stack_tables

# The foundry's typical heights above the substrate, from its specification of the interconnect.
STACK = (
    Level(("nwell",), 0, 0),
    Level(("junction", "tap"), 0, 0.32),  # the trenches between them are this deep
    Level(("poly_wire",), 0.32, 0.2, 0.18),
    Level(("metal1",), 1.23, 0.55, 0.23),
    Level(("metal2",), 2.38, 0.55, 0.28),
    Level(("metal3",), 3.53, 0.55, 0.28),
    Level(("metal4",), 4.68, 0.55, 0.28),
    Level(("fusetop",), 5.23, 0.33),  # its edges are in the capacitor's model
    Level(("metal5",), 6.13, 1.25, 0.44),
)
PERMITTIVITY = 4.0

# A junction and its contacts count as part of the transistor.
SHEET_OHMS = {
    "junction": 0, "tap": 7, "poly_wire": 7.3, "metal1": 0.09, "metal2": 0.09, "metal3": 0.09,
    "metal4": 0.09, "fusetop": 0.18, "metal5": 0.04,
}  # fmt: skip
CUT_OHMS = {"junction": 0, "tap": 6.3, "poly_wire": 8} | dict.fromkeys([*METALS, "fusetop"], 4.5)

PHYSICAL = Physical(
    layers=LAYERS | {f"{name}_label": (LAYERS[name][0], LABEL_DATATYPE) for name in METALS},
    derived=rules.DERIVED,
    grid_nm=devices.GRID_NM,
    rules=rules.RULES,
    antennas=rules.ANTENNAS,
    recognition=Recognition(
        channels={devices.NFET.name: ("ngate", False), devices.PFET.name: ("pgate", True)},
        resistor=devices.POLY_RESISTOR.name,
        resistor_body="resistor_body & sab & resistor - pplus - nplus",
        capacitor=devices.MIM_CAPACITOR.name,
        plates=("fusetop", "metal4"),
        cuts={
            "contact": ("junction", "tap", "poly_wire", "metal1"),
            "via1": ("metal1", "metal2"),
            "via2": ("metal2", "metal3"),
            "via3": ("metal3", "metal4"),
            "plain_via4": ("metal4", "metal5"),
            "top_via4": ("fusetop", "metal5"),
        },
        labelled_wires=METALS,
        resistor_head_nm=320,
    ),
    parasitics=Parasitics(
        levels=tuple(level.conductors for level in STACK),
        capacitance_tables=cache(partial(stack_tables, STACK, PERMITTIVITY)),
        sheet_ohms=SHEET_OHMS,
        cut_ohms=CUT_OHMS,
        gate_farads_per_um2=3.9 * 8.854e-18 / 7.9e-3,  # No gate exceeds its oxide's capacitance.
        plate_farads_per_um2=2e-15,
        # The model has 0.0885 fF on each um^2, where the stack has 0.1107.
        resistor_modelled_um2=lambda width_um, length_um: 0.8 * (width_um - 0.03) * length_um,
    ),
    signoff=SignoffDecks(
        magic_technology="gf180mcuD",
        files={
            "magic": "gf180mcuD/libs.tech/magic/gf180mcuD.magicrc",
            "netgen": "gf180mcuD/libs.tech/netgen/gf180mcuD_setup.tcl",
            "klayout": "gf180mcuD/libs.tech/klayout/tech/drc/gf180mcu.drc",
        },
        top_cell_switch="topcell",
        # Density is a matter for the whole die, which is filled once it is assembled. The deck's
        # older releases take the switches after the first two.
        klayout_switches={"variant": "gf180mcuD", "decks": "all,-density"}
        | dict.fromkeys(("feol", "beol", "offgrid", "conn_drc"), "true")
        | {"metal_top": "11K", "metal_level": "5LM", "mim_option": "B", "run_mode": "deep"},
        magic_devices={"cap_mim_2f0_m4m5_noshield": devices.MIM_CAPACITOR.model},
    ),
)
