"""GF180MCU's devices in xschem, as the PDK installs them in libs.tech/xschem."""

from hamvlsi.pdk.devices import JUNCTIONS, METRE_NM, Device
from hamvlsi.pdk.gf180 import devices
from hamvlsi.pdk.xschem import CAPACITOR_PINS, NMOS_PINS, PMOS_PINS, RESISTOR_PINS, XschemSymbol


def _attributes(device: Device) -> dict[str, object]:
    """A transistor's defaults are those of another layout, so every attribute is given."""
    found = {"W": device.width_nm / METRE_NM, "L": device.length_nm / METRE_NM, "m": device.count}
    if device.kind.polarity:
        found |= {key: device.parameters[key] for key in JUNCTIONS} | {"nf": 1}
        found |= dict.fromkeys(("nrd", "nrs", "sa", "sb", "sd"), 0)
    return {**found, "model": device.model, "spiceprefix": "X"}


SYMBOLS = {
    kind: XschemSymbol(f"symbols/{kind.model}.sym", pins, _attributes)
    for kind, pins in (
        (devices.NFET, NMOS_PINS),
        (devices.PFET, PMOS_PINS),
        (devices.POLY_RESISTOR, RESISTOR_PINS),
        (devices.MIM_CAPACITOR, CAPACITOR_PINS),
    )
}
