"""This module sweeps a calibrated chip in ngspice, from each drive's pins to its output pins."""

import math

import numpy as np

from hamvlsi.cells.linear.anchor import running_at_rest
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import outside
from hamvlsi.models.system import Floats


def swept_response(
    design: Design, low: float, high: float, points_a_decade: int
) -> tuple[Floats, np.ndarray]:
    """Angular frequencies from `low` to `high`, and the response by frequency, state and drive.

    Both are in the user's units. The volts go through the calibration's gains, time scale, delay
    and state map, as a bench would take them, and nothing is fitted.
    """
    assert design.state_map
    pins = [outside(design, stem) for stem in design.hardware.output_stems]
    steps = math.ceil(points_a_decade * math.log10(high / low))
    first = low / design.seconds_per_unit / (2 * np.pi)
    last = first * 10 ** ((steps + 1e-3) / points_a_decade)
    sweep, found = f".ac dec {points_a_decade} {first:.9g} {last:.9g}", []
    for k, stem in enumerate(design.hardware.input_stems):
        source = f"V{stem} {stem} 0 0 ac {design.signal_volts[k]:.9g}"
        deck = running_at_rest(design).adding(
            [source], [sweep], [x for pin in pins for x in both(pin)]
        )
        ac = design.run(deck).require("ac", steps + 1)
        rates = 2 * np.pi * ac["frequency"].real
        early = np.exp(1j * rates * (design.pin_delay_seconds + design.signal_lead_seconds[k]))
        shown = np.transpose([early * difference(ac, pin) for pin in pins]) / design.volts_per_unit
        found.append(shown @ design.state_map.matrix.T)
    return rates * design.seconds_per_unit, np.stack(found, axis=-1)
