"""The bench sheet's part on the bench kit: its use, its wiring, its timing and its errors."""

import math

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.periphery import SETUP_SECONDS
from hamvlsi.dynamics.reference import Reference
from hamvlsi.kit import driver
from hamvlsi.kit.converters import ERROR_VOLTS
from hamvlsi.kit.rehearsal import DROOP_VOLTS_A_SECOND
from hamvlsi.kit.script import DRIVER_FILE, chip_seconds, driver_settings, require_kit
from hamvlsi.targets.tinytapeout.tables import table

MAX_DROOP_VOLTS = 0.7e-3  # a thousandth of the range
USE = """\
### With the bench kit

Wire the kit as "External hardware" shows, and turn every DIP switch off. Then run this, with the
file and the options that built the chip:

    hamvlsi calibrate NETWORK.toml --target tinytapeout --port /dev/ttyACM0
{other}
It sends `{file}` to the demo board, checks the wiring, calibrates the chip, saves
the calibration, and measures the motion in the network's own units. Without `--port` it rehearses
all that on a simulated chip. The driver follows the source of the board's firmware, and **has not
met a board**.

The kit's converters are off by about {error_mv:.1f} mV RMS, which is {error:.2%} of this motion.
That adds to the chip error in quadrature. A degree of warming changes the chip's speed by 0.24%.
The fitted time scale takes out a steady change, but not a drift, so keep draughts off the board.

### Timing

```text{diagram}```

{bounds}
The bound on E keeps the droop under {droop_mv:g} mV at {rate_mv:g} mV a second, which is
simulated at 85 C. `calibrate` measures the real one. A pin write from MicroPython takes 0.2 to
6 ms, which is longer than a period, so only the PIO or a pulse generator can time D.

### By hand

"""
OTHER_NETWORKS = (
    "    hamvlsi calibrate OTHER.toml --chip DIR --calibration FILE --port /dev/ttyACM0\n"
)
DIAGRAM = r"""
scan_in  <  bit  >
scan_a   _/A\___________________________________________________________
scan_b   _____/A\_______________________________________________________
address  ---------<  each state   ><  shown               >< each state >
{loads}{strobe:8} _____________/^^^C^^^\_________________________________________
hold     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\_____D_____/^^^^^^^^^^^^^^^^^^
outputs                                   <  motion  >          < read >
                  |-B-|       |-B-|---F--|                |--F--|
                              |-----E----|           |--------E--------|
"""
LOAD_ROW = "load     ---------<  its volts    >-------------------------------------\n"
WIRING = """\
{parts}
The board has no DAC, and its own ADC has under 10 effective bits and would load the outputs.

```text
 BIDIR header                                          analog pins
                 +-------------------+
 {adc:8}------->| 1 CS      MCP3202 |   +----------------+
 {clock:8}--{tee}---->| 7 CLK       CH0 2 |<--| 1,2  MCP6022 3 |<-- {pad_p} output +
 {data:8}--{taps}-->| 5 DIN       CH1 3 |<--| 7,6          5 |<-- {pad_m} output -
 {result:8}<-{crossing}---| 6 DOUT            |   +----------------+
           {rails}   +-------------------+
{dac_part}```

The table gives each part's pins for the header's 3.3 V and its ground.
Put 100 nF across each part's supply, and 10 uF more at the MCP3202, whose supply is its reference.
Pins 1 and 2 of the MCP6022 are joined, and so are 7 and 6: each half is a follower.

Keep each output's lead under 10 cm. The outputs were designed for a load of
{load}.

Put an oscilloscope's probes on the followers, at pins 1 and 7, where they do not load the chip.
On the chip's own pins use only 10x probes, in place of the followers. Trigger on the fall of
`{hold}`.
"""
DAC_PART = """\
           | |   +-------------------+
           +-|-->| 3 SCK     MCP4822 |
             +-->| 4 SDI     VOUTA 8 |-----------------------> {in_p} load +
 {dac:8}------->| 2 CS      VOUTB 6 |-----------------------> {in_m} load -
                 +-------------------+
"""
PARTS = [
    ("MCP3202-B", "a 12-bit ADC, which reads each output line in steps of 0.8 mV", "8", "4"),
    ("MCP6022", "two followers, which keep the ADC's sampling from the chip", "8", "4"),
]
DAC = ("MCP4822", "a 12-bit DAC, which sets each load pin in steps of 0.5 mV", "1", "7 and 5")


def use(design: Design, ideal: Reference, power_up_seconds: float) -> str:
    pins, start = design.hardware.pins, design.scaling.to_sigmoid(ideal.start)
    motion_volts = design.full_scale_volts * math.sqrt(np.mean(start**2))
    strobe = "strobe" if "strobe" in pins else "reset"
    return USE.format(
        file=DRIVER_FILE,
        other=OTHER_NETWORKS if design.hardware.programmable else "",
        error_mv=ERROR_VOLTS * 1e3,
        error=ERROR_VOLTS / max(motion_volts, ERROR_VOLTS),
        diagram=DIAGRAM.format(loads=LOAD_ROW if "in_p" in pins else "", strobe=strobe),
        bounds=_bounds(design, ideal, power_up_seconds, strobe),
        droop_mv=MAX_DROOP_VOLTS * 1e3,
        rate_mv=DROOP_VOLTS_A_SECOND * 1e3,
    )


def _bounds(design: Design, ideal: Reference, power_up_seconds: float, strobe: str) -> str:
    kit = require_kit(design)
    load, read = (f"{math.ceil(each * 1e6)} us" for each in chip_seconds(kit))
    settle, window_ms = f"{driver.SETTLE_US} us", ideal.duration * design.seconds_per_unit * 1e3
    rows = [
        ("", "from power to the first load", f"{power_up_seconds:g} s", "any",
            f"{driver.POWER_UP_US / 1e6:g} s"),
        ("A", "each level of a clock, and the gap between the two", "1 us", "any",
            f"{1e6 / driver.SCAN_HERTZ:g} us"),
        ("B", f"steady pins before and after `{strobe}`", f"{SETUP_SECONDS * 1e6:g} us", "any",
            f"{settle} or more"),
        ("C", f"`{strobe}` high", load, "any", f"{driver_settings(kit)['load_us']} us or more"),
        ("D", f"the run, of up to {window_ms:.4g} ms", "50 ns short", "50 ns long",
            f"steps of {1e9 / driver.TICK_HERTZ:g} ns"),
        ("E", "from a load to its release, and from a hold to its last reading, together", read,
            f"{MAX_DROOP_VOLTS / DROOP_VOLTS_A_SECOND:.2f} s", "about 10 ms for each state"),
        ("F", "from an address to its reading, or to a release", read, "within E",
            f"{settle} or more"),
    ]  # fmt: skip
    return table(("", "interval", "at least", "at most", "the kit"), rows)


def wiring(design: Design, load: str) -> str:
    pins = design.hardware.pins
    kit = {port: f"uio[{name[-1]}]" for port, name in driver.KIT_PINS.items()}
    parts = [*PARTS, DAC] if "in_p" in pins else PARTS
    joints = ("+", "|-+", "|-|", "| |") if "in_p" in pins else ("-", "---", "---", "   ")
    return WIRING.format(
        **pins | kit,
        parts=table(("part", "what it is", "3.3 V", "ground"), parts),
        dac_part=DAC_PART.format(**pins | kit) if "in_p" in pins else "",
        **dict(zip(("tee", "taps", "crossing", "rails"), joints, strict=True)),
        load=load.replace("\n", " "),
    )
