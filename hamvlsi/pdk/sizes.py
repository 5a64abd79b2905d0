"""The sizes that the gates and the linear cells have on one process, and their typical figures."""

from dataclasses import dataclass

from hamvlsi.pdk.devices import Capacitor, Resistor, Transistor


@dataclass(frozen=True)
class CellSizes:
    """A process gives each size with its reason. Tests hold the typical figures to ngspice."""

    # Logic and switches.
    gate_nfet: Transistor
    gate_pfet: Transistor
    latch_nfet: Transistor
    latch_pfet: Transistor  # weak, so that a write overpowers it
    switch: Transistor
    idle_switch: Transistor  # across the resistors of a neuron that is not being read
    switch_ohms: float

    # The bias, whose unit of current is that of one `source_finger`, or of two `sink_finger`.
    pair_finger: Transistor
    source_finger: Transistor
    sink_finger: Transistor
    level_finger: Transistor  # the diode that sets the common mode
    start_up: Transistor
    start_kick: Transistor
    degeneration_ohms: float
    common_volts: float  # of every signal

    # The amplifier, and the figures of one copy of it.
    second_finger: Transistor
    cm_finger: Transistor
    cm_tail: Transistor
    cm_spare: Transistor
    latch_guard: Transistor | None  # frees outputs that have dragged the inputs to the supply
    miller: Capacitor
    buffer_miller: Capacitor
    sense_bypass: Capacitor
    sense_ohms: float
    amplifier_lag_seconds: float
    input_farads: float
    unloaded_gain: float
    gain_a_drive_siemens: float  # a load of this much, for each unit of drive, leaves a gain of 1
    load_a_drive_siemens: float  # the most that it is given
    min_gain: float  # under that load
    offset_volts: float  # RMS, like the next
    flicker_volts: float  # from 0.1 Hz to one cycle a window

    # The neuron and its buffer.
    plate: Capacitor
    plate_farads: float
    buffer_lead: Capacitor
    read_ohms: float
    load_ohms: float  # with the integrator's capacitor, it sets the time that a load takes
    min_lead_ohms: float  # of one strand

    # A segment of a resistor.
    shortest_segment: Resistor
    max_segment_nm: int
    rc_segment_nm: int  # a shorter resistor hardly lags
    ohms_per_nm: float  # at the common mode, like the next
    end_ohms: float
    resistor_mismatch: float  # of one that is 1 um long
    resistor_farads_per_um: tuple[float, float]  # in the foundry's model, and after layout

    # Synapses and trims.
    input_arm_ohms: float  # of a T network, like the next
    output_arm_ohms: float
    min_strand_ohms: float
    trim_step_ohms: float
    small_step_ohms: float  # a smaller step has a resistor in series with its switch
    trim_input_ohms: tuple[float, float]  # less would bend a trim's steps, and more would take area
    light_input_ohms: float  # a trim loads its source no more than this, if it can reach so

    @property
    def min_ohms(self) -> float:
        return self.end_ohms + self.ohms_per_nm * self.shortest_segment.length_nm

    @property
    def max_plain_ohms(self) -> float:
        """That of a synapse whose plain resistor is as long as a T network."""
        return (self.input_arm_ohms**0.5 + self.output_arm_ohms**0.5) ** 2

    @property
    def max_synapse_ohms(self) -> float:
        """That of a ladder with the least shunts."""
        return self.output_arm_ohms * (self.input_arm_ohms / self.min_ohms) ** 2
