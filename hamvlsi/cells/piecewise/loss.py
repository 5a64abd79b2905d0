"""This module measures the loss of a large swing that the chip model lacks.

It comes from the switching, and from what the comparators couple into the wiring. A real chip's
calibration sees it and trims it out, so the model must have it too.
"""

from dataclasses import replace

import numpy as np

from hamvlsi.cells.linear.anchor import Anchor
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.spice_bench import STEP_RADIANS
from hamvlsi.cells.piecewise.model import RectifiedModel
from hamvlsi.cells.piecewise.model_bench import EXACT_STEP_RADIANS
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.testbench import driven_chip, limit_seconds_for, transient
from hamvlsi.models.system import Floats
from hamvlsi.variation.reference import finished

RADIANS, SAMPLES = 25, 250
NUDGE = 1e-4  # of the loss, and of a start in volts
MAX_LOSS = 1e-3  # a radian: more is a fault, which the model must not take up


def with_loss(anchor: Anchor, loss: float) -> Anchor:
    """The anchor of a chip whose every state decays by this much more a radian."""
    constant, *others = anchor.siemens
    return replace(anchor, siemens=[constant + loss * np.diag(np.diag(others[0])), *others])


def unmodelled_loss(
    design: LinearDesign, model: RectifiedModel, start: Floats, guesses: dict[str, float]
) -> float:
    """It compares one short run from these volts in ngspice with the model's."""
    bits, size, rate = model.anchor.bits, len(start), model.anchor.rate
    seconds = np.linspace(0, RADIANS / rate, SAMPLES + 1)[1:]
    bench, pins = design.sequencer(), design.hardware.output_stems
    bench.load(start)
    bench.run(1.01 * seconds[-1])
    deck = driven_chip(design, bench.script).adding(
        analyses=[transient(STEP_RADIANS / rate, bench.script.seconds)],
        saved=[name for pin in pins for name in both(pin)],
        guesses=guesses,
    )
    files, times = (
        design.files_with(design.netlist, design.models, bits),
        bench.script.releases[0] + seconds,
    )
    run = finished(deck.run(files, limit_seconds_for(design, RADIANS / STEP_RADIANS)), times[-1])
    found = np.transpose([np.interp(times, run["time"], difference(run, pin)) for pin in pins])

    def modelled(loss: float, starts: Floats) -> tuple[Floats, Floats]:
        motion = replace(model, anchor=with_loss(model.anchor, loss)).whole_motion(bits[None])
        pushes = np.zeros((SAMPLES, *starts.shape))
        volts, rates = motion.run(0, starts, pushes, seconds[-1], EXACT_STEP_RADIANS)
        return volts - motion.delays_radians * rates, rates[:, 0]

    volts, rates = modelled(0, start + NUDGE * np.eye(size + 1, size, -1))
    moved = np.concatenate([modelled(NUDGE, start[None])[0], volts[:, 1:]], axis=1) - volts[:, :1]
    # An error in the start or in the speed is no loss, so each is fitted beside it.
    slopes = np.dstack([moved.mT / NUDGE, rates * rate * seconds[:, None]])
    fit = np.linalg.lstsq(slopes.reshape(found.size, -1), (found - volts[:, 0]).ravel())[0]
    return float(fit[0].clip(-MAX_LOSS, MAX_LOSS))
