"""The dimensions that we draw SKY130 with, in nanometres: its rules, or a little more."""

from typing import NamedTuple

from hamvlsi.pdk import layers
from hamvlsi.pdk.devices import NFET, PFET, PFET_LOW_THRESHOLD


class Cut(NamedTuple):
    size_nm: int
    pitch_nm: int
    margin_nm: int  # the least that the wires leave round it


CUTS = {
    layers.LICON: Cut(170, 340, 40),
    layers.MCON: Cut(170, 360, 0),
    layers.VIA1: Cut(150, 340, 55),
    layers.VIA2: Cut(200, 400, 60),
    layers.VIA3: Cut(200, 400, 65),
}

# Transistors
IN_NWELL = {NFET: False, PFET: True, PFET_LOW_THRESHOLD: True}
LOW_THRESHOLD = {PFET_LOW_THRESHOLD}
LOW_THRESHOLD_MARGIN_NM = 180
DIFFUSION_SPACE_NM = 270
GATE_OVERHANG_NM = 130
GATE_PITCH_NM = 730  # room for a contacted wire on the gate, between those of source and drain
GATE_PAD_NM = (330, 270)  # poly round a contact
NPC_MARGIN_NM = 100
DUMMY_SPACE_NM = 200
BLOCK_SPACE_NM = 400  # between the diffusions of neighbours, which may differ in threshold
LI_NM = 170
LI_END_NM = 80  # past a contact

# A guard ring, from its outer edge in
TAP_INSET_NM = 180
TAP_NM = 250
IMPLANT_MARGIN_NM = 130
TAP_SPACE_NM = 280  # to the diffusion inside
GATE_CONTACT_Y_NM = 765
DIFFUSION_Y_NM = 1085
TAP_REACH_NM = 15_000
WELL_SPACE_NM = 1280
IMPLANT_SPACE_NM = 380

# Resistors
SLOT_NM = (2000, 190)
RESISTOR_SPACE_NM = 480
RESISTOR_IMPLANT_MARGIN_NM = 460
RESISTOR_TAP_SPACE_NM = 730  # keeps the implant 0.7 um from a well beyond the ring

# Capacitors
PLATE_MARGIN_NM = 140  # of the bottom plate round the top one
PLATE_SPACE_NM = 1340  # from a top plate to other met3
PLATE_TAB_NM = 500  # room beside the top plate for a via to the bottom one
ISLAND_NM = 500  # the least square of met3 or met4

# Wires are as wide as their vias need, so that no pad leaves a notch.
TRACK_NM, TRACK_PITCH_NM, TRACK_END_NM = 260, 460, 160  # met1
TIGHT_PITCH_NM = 400
RAIL_NM = 320  # met1, over a tap
LANE_NM, LANE_PITCH_NM, LANE_END_NM = 320, 600, 190  # met2
BUS_NM, BUS_PITCH_NM, BUS_END_NM = 400, 800, 320  # met3 and met4
