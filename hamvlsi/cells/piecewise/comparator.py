"""The comparator of a rectifier. `above` is high while its tap is positive, and `below` if not.

Its offset times its delay is a hysteresis, which damps or feeds the motion, so both are kept small.
Resistors set its currents, so its edges disturb no bias line.
"""

from hamvlsi.cells.linear.resistors import Branch, parts_of
from hamvlsi.circuit.schematic import Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MIN_WIDTH_NM, NFET, PFET, PFET_LOW_THRESHOLD
from hamvlsi.pdk.sky130.process import SKY130

INPUT_FARADS = 60e-15  # typically
RESISTORS = (
    Branch.of(SKY130, "first_tail", "vdd first_source", 600e3),
    # These give a gain of 6. The first pair stays saturated, and kicks little into the tap.
    *(Branch.of(SKY130, f"load_{side}", f"gained_{side} vss", 600e3) for side in "pm"),
    Branch.of(SKY130, "second_tail", "vdd second_source", 1.6e6),
    Branch.of(SKY130, "third_load", "vdd below", 1.6e6),
)


def _comparator() -> tuple[Part, ...]:
    """A preamplifier, a small two-stage OTA, and an inverter.

    The inverter turns over below the voltage that closes a switch, so no two close together.
    """
    large, small = (Transistor(PFET_LOW_THRESHOLD, 5_000, 1_000, fingers) for fingers in (6, 1))
    mirror = Transistor(NFET, 3_000, 1_000)  # in weak inversion, to leave the second pair room
    parts = parts_of(RESISTORS)
    for side, other, drain in ("p", "m", "mirror"), ("m", "p", "sensed"):
        parts += [
            part(f"first_{side}", large, f"gained_{other} tap_{side} first_source vdd"),
            part(f"second_{side}", small, f"{drain} gained_{side} second_source vdd"),
            part(f"mirror_{side}", mirror, f"{drain} mirror vss vss"),
        ]
    return (
        *parts,
        part("third", mirror, "below sensed vss vss"),
        part("invert_down", Transistor(NFET, MIN_WIDTH_NM, 500), "above below vss vss"),
        part("invert_up", Transistor(PFET, MIN_WIDTH_NM, 500), "above below vdd vdd"),
    )


COMPARATOR = _comparator()
