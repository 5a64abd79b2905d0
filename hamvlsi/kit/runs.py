"""The kit's two jobs: to calibrate a chip, and to measure its motion."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.dynamics.reference import Reference
from hamvlsi.kit.instrument import KitBench
from hamvlsi.kit.saved import SavedCalibration, SimulatedChip
from hamvlsi.kit.values import measure_values
from hamvlsi.models.system import Floats
from hamvlsi.progress import watching
from hamvlsi.variation.judge import judge_of


@dataclass(frozen=True, eq=False)
class MeasuredMotion:
    """A measured motion is a chip's waveform from one start, in the network's own units."""

    times: Floats  # at the time scale that fits best
    circuit: Floats  # the states, by time
    ideal: Floats  # at the same times
    chip_error: float
    limit: float
    time_scale_error: float  # since the calibration: it follows the temperature


def calibrate_chip(
    kit: KitBench, design: LinearDesign, simulated: SimulatedChip | None
) -> SavedCalibration:
    before, common_volts = kit.runs, kit.common_volts()
    kit.tile.set_common(common_volts)
    with watching("Calibrating", lambda: 0):
        values = measure_values(design, kit)
    runs = kit.runs - before
    return SavedCalibration(
        design.name, design.hash, simulated, common_volts, kit.droop(), runs, values
    )


def load_volts(
    kit: KitBench, design: LinearDesign, ideal: Reference, calibration: SavedCalibration
) -> list[float]:
    """Sets the calibrated `design` up on the chip, and gives the volts that load its start."""
    kit.tile.set_common(calibration.common_volts)
    kit.write(design.calibration.bits)
    return kit.loads(design.start_volts(design.scaling.to_sigmoid(ideal.start), kit.step_volts))


def measure_motion(
    kit: KitBench, design: LinearDesign, ideal: Reference, calibration: SavedCalibration
) -> MeasuredMotion:
    """Each sample is a run of its own, which is held and read."""
    judge, volts = judge_of(ideal, design), load_volts(kit, design, ideal, calibration)
    seconds, held = [0.0, *judge.experiment.seconds.tolist()], list[list[float]]()
    with watching("Measuring", lambda: len(held) / len(seconds)):
        for each in seconds:
            held.append(kit.tile.run_and_read(volts, each))
    own = design.calibration
    outputs = (held - own.rest_volts) @ own.held_matrix[0].T / design.full_scale_volts
    figures = judge.of_transient(outputs[None, 1:])
    error, slowness = (float(figures[name][0]) for name in ("chip_error", "time_scale_error"))
    times = np.array(seconds) / design.seconds_per_unit / (1 + slowness)
    wanted = ideal.system.shown(ideal.motion(times))
    return MeasuredMotion(
        times, judge.shown(outputs), wanted, error, judge.chip_error_limit, slowness
    )
