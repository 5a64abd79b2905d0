"""Tiny Tapeout's analog tiles on SKY130, from their templates. Every pin is on met4.

The sizes differ only in width, so each has its pins in the same places.
"""

WIDTHS_NM = {"1x2": 161_000, "2x2": 334_880, "3x2": 508_760, "4x2": 682_640, "6x2": 1_030_400}
HEIGHT_NM = 225_760
MODULE_PREFIX = "tt_um_"
POWER, GROUND = "VDPWR", "VGND"

PIN_DEPTH_NM = 1_000  # from the edge
ANALOG_PIN_NM, DIGITAL_PIN_NM = 900, 300
PAD_OHMS, PAD_FARADS = 500, 5e-12  # the most that the path to an analog pad has


def _bus(name: str) -> list[str]:
    return [f"{name}[{bit}]" for bit in range(8)]


INPUTS = ("ena", "clk", "rst_n", *_bus("ui_in"), *_bus("uio_in"))
OUTPUTS = (*_bus("uo_out"), *_bus("uio_out"), *_bus("uio_oe"))  # if unused, tied to ground

# The x of each pin's centre: analog pins along the lower edge, digital ones along the upper.
ANALOG_PINS = {name: 152_260 - 19_320 * k for k, name in enumerate(_bus("ua"))}
DIGITAL_PINS = {name: 146_740 - 2_760 * k for k, name in enumerate(INPUTS + OUTPUTS)}
