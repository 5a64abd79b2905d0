"""OpenRAM's DRC deck, under Debian's KLayout: a check that shares nothing with our own."""

from collections import Counter
from pathlib import Path

from klayout import db
from outside_decks import fetched, findings

from hamvlsi.pdk.sky130 import layers
from hamvlsi.pdk.sources import Wheel

WHEEL = Wheel(
    "OpenRAM's deck",
    "openram==1.2.48",
    "aa3b40f0a1707a6f3aeec48cdc84c741b4119dada03d563996f3a81e62e5fe00",
)
# These are the rules of a capacitor whose bottom plate is met2. SKY130's is met3.
WAIVED = {"capm.2b", "capm.3", "capm.4", "capm.5", "capm.8", "capm.10", "capm.11"}


def violations(gds: Path, top_cell: str) -> Counter[str]:
    # The deck knows a resistor only by rpm. Given urpm under that number, it checks ours as such.
    layout = db.Layout()
    layout.read(str(gds))
    layout.move_layer(layout.layer(*layers.URPM), layout.layer(*layers.RPM))
    copy, output = gds.with_suffix(".openram.gds"), gds.with_suffix(".openram.xml").absolute()
    layout.write(str(copy))
    deck = fetched(WHEEL, "openram/technology/sky130/tech/sky130.lydrc")
    found = findings(deck, output, input=copy, topcell=top_cell, output=output)
    return Counter(rule for rule, item in found if rule not in WAIVED and not _is_slot(rule, item))


def _is_slot(rule, item):
    """Its rule for contacts on taps fails any contact that is not square, as a resistor's is."""
    if rule != "licon.7":
        return False
    box = next(item.each_value()).polygon().bbox()
    return (round(box.width(), 3), round(box.height(), 3)) == (2.0, 0.19)
