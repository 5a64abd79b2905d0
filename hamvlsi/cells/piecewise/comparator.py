"""The comparator of a rectifier. `above` is high while its tap is positive, and `below` if not.

Its offset times its delay is a hysteresis, which damps or feeds the motion, so both are kept small.
"""

from hamvlsi.cells.linear.bias import source
from hamvlsi.cells.linear.resistors import Branch, parts_of
from hamvlsi.circuit.schematic import Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MIN_WIDTH_NM, NFET, PFET, PFET_LOW_THRESHOLD

INPUT_FARADS = 60e-15  # typically
TYPICAL_VOLTS = {"first_source": 1.2, "second_source": 0.85, "mirror": 0.55}
LOAD_OHMS = 600e3  # for a gain of 6. The pair stays saturated, and kicks little into the tap


def _comparator() -> tuple[Part, ...]:
    """A preamplifier with resistors for loads, a small two-stage OTA, and an inverter.

    The inverter turns over below the voltage that closes a switch, so no two close together.
    """
    large, small = (Transistor(PFET_LOW_THRESHOLD, *x) for x in ((5_000, 1_000, 6), (5_000, 1_000)))
    mirror = Transistor(NFET, 3_000, 1_000)  # in weak inversion, to leave the pair room
    parts = [source("first_tail", "first_source", 2), source("second_tail", "second_source", 1)]
    for side, other, drain in ("p", "m", "mirror"), ("m", "p", "sensed"):
        parts += [
            part(f"first_{side}", large, f"gained_{other} tap_{side} first_source vdd"),
            *parts_of([Branch.of(f"load_{side}", f"gained_{side} vss", LOAD_OHMS)]),
            part(f"second_{side}", small, f"{drain} gained_{side} second_source vdd"),
            part(f"mirror_{side}", mirror, f"{drain} mirror vss vss"),
        ]
    return (
        *parts,
        part("third", mirror, "below sensed vss vss"),
        part("third_load", Transistor(PFET, MIN_WIDTH_NM, 1_000), "below pbias vdd vdd"),
        part("invert_down", Transistor(NFET, MIN_WIDTH_NM, 500), "above below vss vss"),
        part("invert_up", Transistor(PFET, MIN_WIDTH_NM, 500), "above below vdd vdd"),
    )


COMPARATOR = _comparator()
