"""The layers and the dimensions that SKY130 is drawn with."""

from hamvlsi.pdk.geometry import AntennaLimit, Cut, Geometry, Layers, WireSize
from hamvlsi.pdk.sky130 import layers
from hamvlsi.pdk.sky130.devices import GRID_NM, PFET_LOW_THRESHOLD
from hamvlsi.pdk.sky130.parasitics import SHEET_OHMS
from hamvlsi.pdk.sky130.rules import ANTENNAS


def _antenna(metal: str) -> AntennaLimit:
    [rule] = (each for each in ANTENNAS if each.layer == metal)
    assert rule.thickness_nm
    return AntennaLimit(rule.thickness_nm, rule.ratio, rule.per_diode_um2, rule.diode_bonus)


LAYERS = Layers(
    nwell=layers.NWELL,
    diffusion=layers.DIFF,
    tap=layers.TAP,
    n_implant=layers.NSDM,
    p_implant=layers.PSDM,
    threshold_implants={PFET_LOW_THRESHOLD: layers.LVTN},
    poly=layers.POLY,
    resistor_body=layers.POLY_RES,
    resistor_implant=layers.URPM,
    poly_opening=layers.NPC,
    contact=layers.LICON,
    strap=layers.LI,
    via_to_horizontal=layers.MCON,
    horizontal=layers.MET1,
    via_to_vertical=layers.VIA1,
    vertical=layers.MET2,
    via_to_underpass=layers.VIA2,
    underpass=layers.MET3,
    top_plate=layers.CAPM,
    via_to_bus=layers.VIA3,
    bus=layers.MET4,
    boundary=layers.BOUNDARY,
    metals=layers.CONDUCTORS,
    vias=layers.CUTS,
    names=dict(layers.NAMES.items()),
    lef_names=("li1", "met1", "met2", "met3", "met4"),
    pin_datatype=layers.MET1.pin.datatype,
    label_datatype=layers.MET1.label.datatype,
)

GEOMETRY = Geometry(
    grid_nm=GRID_NM,
    layers=LAYERS,
    cuts={
        layers.LICON: Cut(170, 340, 40),
        layers.MCON: Cut(170, 360, 0),
        layers.VIA1: Cut(150, 340, 55),
        layers.VIA2: Cut(200, 400, 60),
        layers.VIA3: Cut(200, 400, 65),
    },
    via_slack_nm=60,
    threshold_enclosure_nm=180,
    diffusion_space_nm=270,
    gate_overhang_nm=130,
    gate_pitch_nm=730,
    gate_pad_nm=(330, 270),
    poly_opening_enclosure_nm=100,
    dummy_space_nm=200,
    array_space_nm=400,
    strap_nm=170,
    strap_end_nm=80,
    wide_strap_nm=330,
    source_strap_nm=510,
    supply_strap_nm=1_710,
    stack_node_nm=(-255, 545),
    stack_source_nm=(745, 2_245),
    stack_drain_nm=(-965, -455),
    tap_inset_nm=180,
    tap_nm=250,
    implant_enclosure_nm=130,
    tap_space_nm=280,
    gate_contact_y_nm=765,
    diffusion_y_nm=1_085,
    tap_reach_nm=15_000,
    well_space_nm=1_280,
    well_clearance_nm=340,
    implant_space_nm=380,
    resistor_contact_nm=(2_000, 190),
    resistor_space_nm=480,
    resistor_implant_enclosure_nm=460,
    resistor_tap_space_nm=730,  # keeps the implant 0.7 um from a well beyond the ring
    bank_implant_enclosure_nm=200,
    bank_tap_space_nm=500,
    plate_enclosure_nm=140,
    plate_space_nm=1_340,
    plate_tab_nm=500,
    min_square_nm=500,
    horizontal=WireSize(260, 460, 160),
    tight_pitch_nm=400,
    rail_nm=320,
    vertical=WireSize(320, 600, 190),
    bus=WireSize(400, 800, 320),
    bus_sheet_ohms=SHEET_OHMS["met4"],
    horizontal_antenna=_antenna("met1"),
    vertical_antenna=_antenna("met2"),
    bus_antenna=_antenna("met4"),
)
