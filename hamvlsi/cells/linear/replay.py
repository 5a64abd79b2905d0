"""The ngspice engine of the linear cells, which replays the fast engine's calibration of a chip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.linear.anchor import measure_anchor
from hamvlsi.cells.linear.calibration import Calibration
from hamvlsi.cells.linear.departure import STEP_RADIANS, Departure
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.engine import LinearEngine, calibrated, small_motions
from hamvlsi.cells.linear.model import ChipMotion
from hamvlsi.cells.linear.model_bench import EXACT_STEP_VOLTS
from hamvlsi.circuit.testbench import Testbench, nominal_run, testbench, time_limit_seconds
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.variation.instances import (
    DeviceInstance,
    mismatch_models,
    mismatched_files,
    mismatched_netlist,
    standard_normals,
)
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.observed import Observed
from hamvlsi.variation.reference import finished, noise_sources
from hamvlsi.verification.warping import ChipModes
from hamvlsi.verification.waveforms import captured_volts

LAG_DRAWS = 32


@dataclass(frozen=True, eq=False)
class ReplayEngine:
    """It runs one chip at transistor level, and reads it at its pins as a bench would."""

    fast: LinearEngine
    instances: tuple[DeviceInstance, ...]
    ideal: Reference
    models: str  # with mismatch, so that a worker needs only ngspice

    def design_of(self, mismatch: Floats) -> LinearDesign:
        chip = self.fast.chips(mismatch)
        calibration = self.fast.calibrate(mismatch, chip)
        return replace(self.fast.design, given=calibration, given_pins=chip.chips.pins)

    def observe(self, mismatch: Floats, noise: Floats | None = None) -> Observed:
        return self.run(mismatch, None, noise)

    def run(
        self, mismatch: Floats, calibration: Calibration | None, noise: Floats | None = None
    ) -> Observed:
        """Without a `calibration`, the chip has the one that the fast engine finds."""
        chip = self.fast.chips(mismatch)
        calibration = calibration or self.fast.calibrate(mismatch, chip)
        design = replace(self.fast.design, given=calibration)
        seconds = self.fast.sample_seconds(calibration)[0]
        files = mismatched_files(design, self.instances, mismatch[0], self.models)
        bench, shown = testbench(design, self.ideal), np.zeros(1)
        deck = design.guided(bench.quick_deck)
        if noise is not None:
            rates, shown = np.split(noise[0], [-len(seconds)])
            starts = dict.fromkeys(each for _, each in bench.captures)
            releases = [each - design.pin_delay_seconds for each in starts]
            amps = self.fast.anchor.farads * rates
            deck = deck.adding(noise_sources(design.hardware, amps, releases, seconds[-1]))
        # The small-signal sweep sees the neurons, but not the offsets and gains of every buffer.
        anchor = measure_anchor(design, calibration.bits[0], design.calibrator.size.rate, files)
        anchor = replace(anchor, buffers=self.fast.anchor.buffers)
        motion = replace(chip, anchor=anchor, nominal=chip.chips).motion(calibration.bits)
        run = deck.run(files, time_limit_seconds(design, bench))
        volts = _pin_volts(run, bench, seconds, _modes_of(motion)) + shown
        outputs = calibrated(volts[None], calibration)
        return replace(small_motions(motion, calibration), outputs=outputs)


def with_departure(engine: LinearEngine, ideal: Reference) -> LinearEngine:
    """The fast engine with what its model lacks, from one transient of the nominal chip."""
    design, experiment = engine.design.nominal, engine.experiment
    seconds, bench = experiment.seconds, testbench(design, ideal)
    if not design.system.drives:  # a chip is then read between these times, or beyond them
        step = seconds[0] / math.ceil(seconds[0] * experiment.top_rate / STEP_RADIANS)
        seconds = step * np.arange(1, int(bench.run_seconds / step) + 1)
    modes = _modes_of(design.model.motion(design.calibration.bits))
    found = _pin_volts(nominal_run(design, bench), bench, seconds, modes)
    experiment = replace(experiment, seconds=seconds)
    alike = replace(engine, experiment=experiment, step_volts=EXACT_STEP_VOLTS)
    modelled = alike.model_volts(design.model, design.calibration)
    return replace(engine, departure=Departure(seconds, found - modelled[0]))


def with_lag_gain(engine: LinearEngine, instances: Sequence[DeviceInstance]) -> LinearEngine:
    """The fast engine, scaled to AC sweeps of two chips whose neurons lag far more and far less.

    Kirchhoff's laws lack the wiring and the corner's capacitance. They miss a few percent of what
    mismatch does to a lag, and a window of ten periods magnifies that sixty times.
    """
    design, anchor, models = engine.design, engine.anchor, mismatch_models(engine.design)

    def modelled(mismatch: Floats) -> Floats:
        return np.diagonal(engine.chips(mismatch).polynomial(anchor.bits[None])[0][2], 0, 1, 2)

    def swept(mismatch: Floats) -> Floats:
        netlist = mismatched_netlist(design, instances, mismatch)
        files = design.files_with(netlist, models, anchor.bits)
        found = cached(ngspice.fingerprint)(measure_anchor)(design, anchor.bits, anchor.rate, files)
        return np.diag(found.siemens[2])

    draws = standard_normals(instances[-1].columns.stop, 0, range(LAG_DRAWS))
    lags = modelled(draws).sum(axis=1)
    ends = draws[lags.argmax()] * np.array([[1], [-1]])
    change, measured = np.subtract(*modelled(ends)), np.subtract(*run_jobs(swept, [*ends]))
    gain = float(measured @ change / (change @ change))
    return replace(engine, sensitivities=replace(engine.sensitivities, lag_gain=gain))


def _modes_of(motion: ChipMotion) -> ChipModes:
    return ChipModes(motion.poles[0], motion.running_shapes[0], motion.rest_volts[0])


def _pin_volts(run: ngspice.Run, bench: Testbench, seconds: Floats, modes: ChipModes) -> Floats:
    """What the pins show at these times after the start, by sample and state."""
    vectors = finished(run, bench.captures[-1][1] + seconds[-1])
    return captured_volts(vectors, bench, seconds, modes if bench.long_step_seconds else None)
