"""SKY130's devices in xschem, as the PDK installs them in libs.tech/xschem."""

from hamvlsi.pdk.devices import JUNCTIONS, Device
from hamvlsi.pdk.sky130 import devices
from hamvlsi.pdk.xschem import CAPACITOR_PINS, NMOS_PINS, PMOS_PINS, RESISTOR_PINS, XschemSymbol

DIFFUSION_SQUARES_UM = 0.14  # over the width, it is the models' own default of nrd and nrs


def _sizes(device: Device, count: str = "mult") -> dict[str, object]:
    sizes = {"W": device.width_nm / 1000, "L": device.length_nm / 1000, count: device.count}
    return sizes | {"model": device.kind.name, "spiceprefix": "X"}


def _transistor(device: Device) -> dict[str, object]:
    """The symbols' defaults are those of another layout, so every attribute is given."""
    junctions = {key: device.parameters[key] for key in JUNCTIONS}
    squares = dict.fromkeys(("nrd", "nrs"), f"{1000 * DIFFUSION_SQUARES_UM / device.width_nm:.6g}")
    return _sizes(device) | junctions | squares | {"nf": 1, "sa": 0, "sb": 0, "sd": 0}


SYMBOLS = {
    kind: XschemSymbol(f"sky130_fd_pr/{kind.name}.sym", pins, attributes)
    for kind, pins, attributes in (
        (devices.NFET, NMOS_PINS, _transistor),
        (devices.PFET, PMOS_PINS, _transistor),
        (devices.PFET_LOW_THRESHOLD, PMOS_PINS, _transistor),
        (devices.POLY_RESISTOR, RESISTOR_PINS, _sizes),
        (devices.MIM_CAPACITOR, CAPACITOR_PINS, lambda device: _sizes(device, "MF")),
    )
}
