"""The ngspice engine of the linear cells, which replays the fast engine's calibration of a chip."""

from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cells.linear.anchor import measure_anchor
from hamvlsi.cells.linear.calibration import Calibration
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.engine import LinearEngine, calibrated, small_motions
from hamvlsi.circuit.deck import difference
from hamvlsi.circuit.testbench import outside, testbench, time_limit_seconds
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats
from hamvlsi.variation.instances import DeviceInstance, mismatched_files
from hamvlsi.variation.observed import Observed
from hamvlsi.variation.reference import finished, noise_sources


@dataclass(frozen=True, eq=False)
class ReplayEngine:
    """It runs one chip at transistor level, and reads it at its pins as a bench would."""

    fast: LinearEngine
    instances: tuple[DeviceInstance, ...]
    ideal: Reference

    def design_of(self, mismatch: Floats) -> LinearDesign:
        return replace(self.fast.design, given=self.fast.calibrate(mismatch))

    def observe(self, mismatch: Floats, noise: Floats | None = None) -> Observed:
        return self.run(mismatch, self.fast.calibrate(mismatch), noise)

    def run(
        self, mismatch: Floats, calibration: Calibration, noise: Floats | None = None
    ) -> Observed:
        design, seconds = replace(self.fast.design, given=calibration), self.fast.experiment.seconds
        files = mismatched_files(design, self.instances, mismatch[0])
        bench, hardware = testbench(design, self.ideal), design.hardware
        deck = replace(bench.deck, guesses=design.first_guesses())
        starts = [seconds for _, seconds in bench.captures]
        shown = np.zeros((len(seconds), hardware.neuron_count))
        if noise is not None:
            rates, shown = noise[0, : -len(seconds)], noise[0, -len(seconds) :]
            releases = [each - design.pin_delay_seconds for each in dict.fromkeys(starts)]
            farads = np.diag(self.fast.anchor.siemens[1]) / design.calibrator.size.rate
            deck = deck.adding(noise_sources(hardware, rates * farads, releases, seconds[-1]))
        vectors = finished(
            deck.run(files, time_limit_seconds(design, bench)), starts[-1] + seconds[-1]
        )
        pins = (difference(vectors, outside(design, stem)) for stem in hardware.output_stems)
        volts = [
            np.interp(t + seconds, vectors["time"], x) for t, x in zip(starts, pins, strict=True)
        ]
        # The small-signal sweep sees the neurons, but not the offsets and gains of every buffer.
        anchor = measure_anchor(design, calibration.bits[0], design.calibrator.size.rate, files)
        anchor = replace(anchor, buffers=self.fast.anchor.buffers)
        chip = self.fast.chips(mismatch)
        motion = replace(chip, anchor=anchor, nominal=chip.chips).motion(calibration.bits)
        outputs = calibrated((np.transpose(volts) + shown)[None], calibration)
        return replace(small_motions(motion, calibration), outputs=outputs)
