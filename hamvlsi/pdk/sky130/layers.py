"""SKY130's GDS layers, by number and purpose."""

from typing import NamedTuple


class Layer(NamedTuple):
    number: int
    datatype: int

    @property
    def pin(self) -> "Layer":
        """Where a conductor's pins are outlined."""
        return Layer(self.number, 16)

    @property
    def label(self) -> "Layer":
        """Where a conductor's nets are named."""
        return Layer(self.number, 5)


NWELL = Layer(64, 20)
DIFF = Layer(65, 20)
TAP = Layer(65, 44)
POLY = Layer(66, 20)
POLY_RES = Layer(66, 13)  # marks the body of a resistor
LICON = Layer(66, 44)
LI = Layer(67, 20)
MCON = Layer(67, 44)
MET1 = Layer(68, 20)
VIA1 = Layer(68, 44)
MET2 = Layer(69, 20)
VIA2 = Layer(69, 44)
MET3 = Layer(70, 20)
VIA3 = Layer(70, 44)
MET4 = Layer(71, 20)
VIA4 = Layer(71, 44)
MET5 = Layer(72, 20)
URPM = Layer(79, 20)  # the implant of 2 kohm-a-square poly
RPM = Layer(86, 20)  # the implant of 300 ohm-a-square poly
CAPM = Layer(89, 44)  # the top plate of a capacitor over met3
NSDM = Layer(93, 44)
PSDM = Layer(94, 20)
NPC = Layer(95, 20)  # opens the nitride over a contact to poly
LVTN = Layer(125, 44)
BOUNDARY = Layer(235, 4)

CONDUCTORS = (LI, MET1, MET2, MET3, MET4, MET5)  # from the bottom up
CUTS = (MCON, VIA1, VIA2, VIA3, VIA4)  # CUTS[k] joins CONDUCTORS[k] to the one above

NAMES = {layer: name.lower() for name, layer in dict(globals()).items() if isinstance(layer, Layer)}
