"""The sizes of the gates and the linear cells on SKY130, at 1.8 V."""

from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sizes import CellSizes
from hamvlsi.pdk.sky130.devices import (
    MAX_LENGTH_NM,
    MIN_WIDTH_NM,
    NFET,
    PFET,
    PFET_LOW_THRESHOLD,
    capacitor,
    resistor,
)

SIZES = CellSizes(
    gate_nfet=Transistor(NFET, 1_000, 150),
    gate_pfet=Transistor(PFET, 2_000, 150),  # twice as wide, for its lower mobility
    latch_nfet=Transistor(NFET, MIN_WIDTH_NM, 150),
    latch_pfet=Transistor(PFET, MIN_WIDTH_NM, 500),
    switch=Transistor(NFET, 2_000, 150),
    idle_switch=Transistor(NFET, 1_000, 150, 2),
    switch_ohms=1_000.0,  # it triples in the slowest corner
    # The low-threshold PMOS has the least flicker noise, and this length gives it a gain of 240.
    pair_finger=Transistor(PFET_LOW_THRESHOLD, 5_000, 4_000),
    # It carries about 0.55 uA. The standard PMOS matches twice as well as the low-threshold one.
    source_finger=Transistor(PFET, 3_000, 4_000),
    sink_finger=Transistor(NFET, 1_000, MAX_LENGTH_NM),  # long, for little flicker noise and offset
    # In moderate inversion, its voltage hardly moves with the temperature.
    level_finger=Transistor(NFET, 2_000, 4_000),
    start_up=Transistor(PFET, MIN_WIDTH_NM, MAX_LENGTH_NM),
    start_kick=Transistor(NFET, MIN_WIDTH_NM, 8_000),
    degeneration_ohms=130e3,
    common_volts=0.68,
    # In moderate inversion, for gm and a swing down to 0.2 V. A longer one would load `mid`.
    second_finger=Transistor(NFET, 1_500, 1_000),
    cm_finger=Transistor(PFET_LOW_THRESHOLD, 420, 4_000),
    cm_tail=Transistor(PFET, 2_000, 4_000),  # 4 / 3 of the loads' current
    cm_spare=Transistor(NFET, 420, 8_000),
    latch_guard=None,
    miller=capacitor(12_000, 12_000),
    buffer_miller=capacitor(17_000, 17_000),
    sense_bypass=capacitor(6_000, 6_000),
    sense_ohms=1.2e6,  # less would cost gain, and more would slow the CMFB
    amplifier_lag_seconds=37.4e-9,
    input_farads=0.35e-12,
    unloaded_gain=10_500,
    gain_a_drive_siemens=1.96e-3,
    load_a_drive_siemens=0.56e-6,
    min_gain=2_600,
    offset_volts=1.6e-3,
    flicker_volts=8e-6,
    # Two plates and the tracks between them are no wider than the longest resistor.
    plate=capacitor(24_400, 30_430),
    plate_farads=1.5014e-12,
    buffer_lead=capacitor(5_000, 5_000),
    read_ohms=1.2e6,  # more would slow the buffer's loop, and less would load the neuron
    load_ohms=600e3,
    min_lead_ohms=14e3,
    shortest_segment=resistor(500),  # the rules' limit
    max_segment_nm=56_500,  # a neuron's width
    rc_segment_nm=10_000,
    ohms_per_nm=7.3734,
    end_ohms=-212.8,
    resistor_mismatch=0.0784,
    resistor_farads_per_um=(0.032e-15, 0.09e-15),
    input_arm_ohms=1e6,
    output_arm_ohms=3.2e6,  # the longer, because this arm sets the noise
    min_strand_ohms=500e3,
    trim_step_ohms=700.0,
    small_step_ohms=2_500,
    trim_input_ohms=(0.8e6, 3e6),
    light_input_ohms=1.5e6,
)
