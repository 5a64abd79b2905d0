"""What hamvlsi must know of a PDK's symbols to draw schematics with them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hamvlsi.pdk.devices import Device

# Where the open PDKs' symbols have each terminal, in the order of the subcircuit's.
NMOS_PINS = (20, -30), (-20, 0), (20, 30), (20, 0)
PMOS_PINS = (20, 30), (-20, 0), (20, -30), (20, 0)
RESISTOR_PINS = (0, 30), (0, -30), (-20, 0)
CAPACITOR_PINS = (0, -30), (0, 30)


@dataclass(frozen=True)
class XschemSymbol:
    """An xschem symbol is the PDK's own picture of a kind of device."""

    file: str  # from the PDK's xschem folder
    pins: tuple[tuple[int, int], ...]  # where each terminal is, with y downwards
    attributes: Callable[[Device], Mapping[str, object]]  # that make an instance this device
