"""GF180MCU's 3.3 V transistors, its 1k poly resistor and its 2 fF MiM capacitor."""

from hamvlsi.pdk.devices import METRE_NM, Capacitor, DeviceKind, Dialect, Resistor

GRID_NM = 5
MIN_WIDTH_NM = 520  # the models go down to 220, but a narrower finger has no room for a contact
MIN_LENGTH_NM, MAX_LENGTH_NM = 280, 50_000
DIFFUSION_NM = 520  # a contacted source or drain, between two gates


def _transistor(name: str, polarity: int) -> DeviceKind:
    lengths_nm, dialect = (MIN_LENGTH_NM, MAX_LENGTH_NM), Dialect(METRE_NM, counts=("m", "par"))
    return DeviceKind(
        name, name, GRID_NM, polarity, MIN_WIDTH_NM, lengths_nm, DIFFUSION_NM, dialect
    )


def _passive(name: str, letter: str) -> DeviceKind:
    dialect = Dialect(METRE_NM, f"{letter}_width", f"{letter}_length", ("m",))
    return DeviceKind(name.lower(), name, GRID_NM, dialect=dialect)


NFET = _transistor("nfet_03v3", 1)
PFET = _transistor("pfet_03v3", -1)
POLY_RESISTOR = _passive("ppolyf_u_1k", "r")
MIM_CAPACITOR = _passive("cap_mim_2f0fF", "c")


def resistor(length_nm: int) -> Resistor:
    """The narrowest poly resistor, which has the least capacitance."""
    return Resistor(POLY_RESISTOR, 1_000, length_nm)


def capacitor(width_nm: int, length_nm: int) -> Capacitor:
    return Capacitor(MIM_CAPACITOR, width_nm, length_nm)
