"""Tiny Tapeout's analog tile of 2 x 2 on SKY130, from its template. Every pin is on met4."""

TILES = "2x2"
WIDTH_NM, HEIGHT_NM = 334_880, 225_760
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
