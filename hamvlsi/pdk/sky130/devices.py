"""SKY130's devices."""

from hamvlsi.pdk.devices import Capacitor, DeviceKind, Resistor

GRID_NM = 5
PREFIX = "sky130_fd_pr__"
MIN_WIDTH_NM = 420
MAX_LENGTH_NM = 20_000  # the last bin ends at 20.2 um
DIFFUSION_NM = 290  # a contacted source or drain, from the gate's edge


def _transistor(name: str, polarity: int, min_length_nm: int) -> DeviceKind:
    lengths_nm = min_length_nm, MAX_LENGTH_NM
    return DeviceKind(
        name, PREFIX + name, GRID_NM, polarity, MIN_WIDTH_NM, lengths_nm, DIFFUSION_NM
    )


NFET = _transistor("nfet_01v8", 1, 150)
PFET = _transistor("pfet_01v8", -1, 150)
PFET_LOW_THRESHOLD = _transistor("pfet_01v8_lvt", -1, 350)
POLY_RESISTOR = DeviceKind("res_xhigh_po", f"{PREFIX}res_xhigh_po", GRID_NM)
MIM_CAPACITOR = DeviceKind("cap_mim_m3_1", f"{PREFIX}cap_mim_m3_1", GRID_NM)


def on_grid(length_nm: float) -> int:
    return round(length_nm / GRID_NM) * GRID_NM


def resistor(length_nm: float) -> Resistor:
    """The narrowest 2 kohm-a-square poly resistor, which has the least capacitance."""
    return Resistor(POLY_RESISTOR, 350, on_grid(length_nm))


def capacitor(width_nm: int, length_nm: float, count: int = 1) -> Capacitor:
    return Capacitor(MIM_CAPACITOR, width_nm, on_grid(length_nm), count)
