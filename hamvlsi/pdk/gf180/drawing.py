"""The layers and the dimensions that GF180MCU is drawn with. The straps are its first metal."""

from hamvlsi.pdk.geometry import AntennaLimit, Cut, Geometry, Layers, SalicideBlock, WireSize
from hamvlsi.pdk.gf180.devices import GRID_NM
from hamvlsi.pdk.gf180.layers import LABEL_DATATYPE, LAYERS, METALS, VIAS
from hamvlsi.pdk.gf180.physical import PHYSICAL, SHEET_OHMS
from hamvlsi.pdk.gf180.rules import ANTENNAS

WIRE_NM = 380  # a via with the enclosure that suits any wire's end or corner

GEOMETRY = Geometry(
    grid_nm=GRID_NM,
    layers=Layers(
        nwell=LAYERS["nwell"],
        diffusion=LAYERS["comp"],
        tap=LAYERS["comp"],
        n_implant=LAYERS["nplus"],
        p_implant=LAYERS["pplus"],
        threshold_implants={},
        poly=LAYERS["poly2"],
        resistor_body=LAYERS["res_mk"],
        resistor_implant=LAYERS["resistor"],
        poly_opening=None,
        contact=LAYERS["contact"],
        strap=LAYERS["metal1"],
        via_to_horizontal=LAYERS["via1"],
        horizontal=LAYERS["metal2"],
        via_to_vertical=LAYERS["via2"],
        vertical=LAYERS["metal3"],
        via_to_underpass=LAYERS["via3"],
        underpass=LAYERS["metal4"],
        top_plate=LAYERS["fusetop"],
        plate_marks=(LAYERS["cap_mk"], LAYERS["mim_l_mk"]),
        via_to_bus=LAYERS["via4"],
        bus=LAYERS["metal5"],
        boundary=LAYERS["pr_bndry"],
        metals=tuple(LAYERS[name] for name in METALS),
        vias=tuple(LAYERS[name] for name in VIAS),
        names={layer: name for name, layer in LAYERS.items()},
        lef_names=tuple(name.title() for name in METALS),
        pin_datatype=LABEL_DATATYPE,
        label_datatype=LABEL_DATATYPE,
    ),
    cuts={
        LAYERS["contact"]: Cut(220, 500, 70),
        **{LAYERS[name]: Cut(260, 620, 60) for name in VIAS},
        LAYERS["via4"]: Cut(260, 760, 60),  # as a top plate needs
    },
    via_slack_nm=0,
    threshold_enclosure_nm=0,
    diffusion_space_nm=320,
    gate_overhang_nm=220,
    gate_pitch_nm=1_240,  # twice the pitch of the vias on its straps
    gate_pad_nm=(380, 380),
    poly_opening_enclosure_nm=0,
    dummy_space_nm=260,
    array_space_nm=400,
    strap_nm=WIRE_NM,
    strap_end_nm=70,
    wide_strap_nm=400,
    source_strap_nm=500,
    supply_strap_nm=900,
    stack_node_nm=(-190, 190),
    stack_source_nm=(440, 940),
    stack_drain_nm=(-820, -440),
    tap_inset_nm=240,
    tap_nm=WIRE_NM,
    implant_enclosure_nm=235,  # as a gate needs
    tap_space_nm=550,
    gate_contact_y_nm=1_110,
    diffusion_y_nm=1_420,
    tap_reach_nm=20_000,
    well_space_nm=1_400,
    well_clearance_nm=430,
    well_enclosure_nm=430,
    implant_space_nm=400,
    resistor_head_nm=PHYSICAL.recognition.resistor_head_nm,
    resistor_contact_nm=(220, 220),
    resistor_contacts=2,
    resistor_via_nm=430,
    # The lanes are so far apart that their heads' implants keep clear, and their blocks abut.
    resistor_space_nm=600,
    salicide_block=SalicideBlock(LAYERS["sab"], 100, (130, 100)),
    resistor_implant_enclosure_nm=400,
    resistor_tap_space_nm=780,
    bank_implant_enclosure_nm=400,
    bank_tap_space_nm=780,
    plate_enclosure_nm=600,
    plate_space_nm=2_480,  # 1.2 um from the tab
    plate_tab_nm=1_280,
    plate_vias_nm=(400, 750),
    plates_over_devices=False,
    min_square_nm=760,
    horizontal=WireSize(WIRE_NM, 660, WIRE_NM // 2),
    tight_pitch_nm=660,
    rail_nm=WIRE_NM,
    vertical=WireSize(WIRE_NM, 700, 290),  # its end passes under the whole of a bus
    bus=WireSize(580, 1_180, 500),  # its gaps suit wide metal, and a via's pad has the least area
    bus_sheet_ohms=SHEET_OHMS["metal5"],
    horizontal_antenna=AntennaLimit.of(ANTENNAS, "metal2"),
    # The drawing counts p junctions too, which some releases of the foundry's deck do not.
    vertical_antenna=AntennaLimit.of(ANTENNAS, "metal3")._replace(per_diode_um2=250),
    bus_antenna=AntennaLimit.of(ANTENNAS, "metal5")._replace(per_diode_um2=250),
)
