"""The sizes of the gates and the linear cells on GF180MCU, at 3.3 V.

An ohm of this poly has some twenty times the area of SKY130's, and lags by far more. So every
resistance is a third of what it is there, and every capacitance and current is three times as much.
"""

from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.gf180.devices import MIN_LENGTH_NM, MIN_WIDTH_NM, NFET, PFET, capacitor, resistor
from hamvlsi.pdk.gf180.models import RESISTOR_MISMATCH
from hamvlsi.pdk.sizes import CellSizes

SIZES = CellSizes(
    gate_nfet=Transistor(NFET, 1_000, MIN_LENGTH_NM),
    gate_pfet=Transistor(PFET, 2_000, MIN_LENGTH_NM),  # twice as wide, for its lower mobility
    latch_nfet=Transistor(NFET, MIN_WIDTH_NM, MIN_LENGTH_NM),
    latch_pfet=Transistor(PFET, MIN_WIDTH_NM, 700),  # the longest that fits between two straps
    switch=Transistor(NFET, 3_000, MIN_LENGTH_NM),
    idle_switch=Transistor(NFET, 1_500, MIN_LENGTH_NM, 2),
    switch_ohms=670.0,
    pair_finger=Transistor(PFET, 10_000, 3_000),  # in weak inversion, for the most gm
    source_finger=Transistor(PFET, 3_000, 4_000),  # it carries about 1.65 uA
    sink_finger=Transistor(NFET, 2_400, 20_000),  # long, for little flicker noise and offset
    level_finger=Transistor(NFET, 2_600, 6_000),
    start_up=Transistor(PFET, MIN_WIDTH_NM, 20_000),
    start_kick=Transistor(NFET, MIN_WIDTH_NM, 8_000),
    degeneration_ohms=29e3,
    common_volts=0.885,
    second_finger=Transistor(NFET, 5_000, 1_000),
    cm_finger=Transistor(PFET, 1_200, 4_000),
    cm_tail=Transistor(PFET, 2_000, 4_000),  # 4 / 3 of the loads' current
    cm_spare=Transistor(NFET, MIN_WIDTH_NM, 8_000),
    latch_guard=Transistor(NFET, MIN_WIDTH_NM, 1_000),
    miller=capacitor(21_500, 21_500),
    buffer_miller=capacitor(24_000, 24_000),
    sense_bypass=capacitor(11_000, 11_000),
    sense_ohms=400e3,
    amplifier_lag_seconds=34.2e-9,
    input_farads=0.47e-12,
    unloaded_gain=600_000,
    gain_a_drive_siemens=39e-3,
    load_a_drive_siemens=1.68e-6,
    min_gain=22_500,
    offset_volts=0.57e-3,
    flicker_volts=4.5e-6,
    # Two plates and the tracks between them are no wider than the longest resistor.
    plate=capacitor(44_000, 51_000),
    plate_farads=4.511e-12,
    buffer_lead=capacitor(9_000, 9_000),
    read_ohms=400e3,
    load_ohms=200e3,
    min_lead_ohms=4e3,
    shortest_segment=resistor(1_200),  # the least salicide block that the rules allow
    max_segment_nm=100_000,
    rc_segment_nm=25_000,
    ohms_per_nm=1.0286,
    end_ohms=173.3,
    resistor_mismatch=RESISTOR_MISMATCH,
    resistor_farads_per_um=(0.086e-15, 0.168e-15),  # as its lag shows it
    input_arm_ohms=240e3,
    output_arm_ohms=750e3,
    min_strand_ohms=60e3,
    trim_step_ohms=233.0,
    small_step_ohms=1_500,
    trim_input_ohms=(0.27e6, 1e6),
    light_input_ohms=0.5e6,
)
