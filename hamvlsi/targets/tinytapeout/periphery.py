"""A tile's few pins are shared among its neurons, which are loaded and read by address."""

from hamvlsi.circuit.periphery import (
    AUTO_ZERO_SECONDS,
    QUIET_SECONDS,
    SETUP_SECONDS,
    Loading,
    Periphery,
    Stimulus,
    Volts,
    address_bits,
)
from hamvlsi.targets.tinytapeout import tile

MAX_ADDRESS_BITS = 6
STROBE_SECONDS = 6e-6  # a neuron's output slews through its whole range in three
PIN_NAMES = {
    "vdd": tile.POWER,
    "vss": tile.GROUND,
    "every": "ui_in[6]",
    "hold": "ui_in[6]",  # no chip has both
    "strobe": "ui_in[7]",
    "reset": "ui_in[7]",  # nor both of these
    "scan_in": "uio_in[0]",
    "scan_a": "uio_in[1]",
    "scan_b": "uio_in[2]",
    "scan_out": "uo_out[0]",  # the bar that grounds the other outputs ends before this one
    **{f"address{bit}": f"ui_in[{bit}]" for bit in range(MAX_ADDRESS_BITS)},
}


def load_and_run(script: Stimulus, loading: Loading, run_seconds: float) -> None:
    """The pads show one state at a time, so the same start is run once for each."""
    high, count = loading.supply_volts, len(loading.start_volts)

    def address(state: int) -> dict[str, float]:
        return {f"address{bit}": high * (state >> bit & 1) for bit in range(address_bits(count))}

    def load(volts: Volts, **choice: float) -> None:
        # At time zero the strobe is already high, or no neuron would have an operating point.
        script.drive(SETUP_SECONDS if script.changes else 0, in_p=volts[0], in_m=volts[1], **choice)
        script.drive(STROBE_SECONDS, strobe=high)
        script.drive(SETUP_SECONDS, strobe=0)

    for shown in range(count):
        if loading.auto_zeroes:
            script.settling_seconds = AUTO_ZERO_SECONDS
            common, _ = loading.zero_volts
            script.drive(0, in_p=common, in_m=common, strobe=0, **address(0))
            script.drive(AUTO_ZERO_SECONDS if shown else SETUP_SECONDS, rst_n=high, every=high)
            script.drive(SETUP_SECONDS, every=0)
            script.drive(SETUP_SECONDS, rst_n=0)
        load(loading.zero_volts, rst_n=0, every=high, **address(0))
        # Zeros are loaded too, since clearing all at once shares out the neurons' offsets.
        for state, volts in enumerate(loading.start_volts):
            load(volts, every=0, **address(state))
        script.drive(QUIET_SECONDS, every=0, **address(shown))
        script.release(run_seconds, rst_n=high)


PERIPHERY = Periphery(
    load_and_run,
    output="pad",
    pin_names=PIN_NAMES,
    analog_ports=("bias", "in_p", "in_m", "pad_p", "pad_m"),
    analog_pins=tuple(tile.ANALOG_PINS),
    padded_ports=("in_p", "in_m", "pad_p", "pad_m"),
    pad_ohms=tile.PAD_OHMS,
    pad_farads=tile.PAD_FARADS,
)
