"""What is kept of a calibration. A programmable chip's is of the chip alone, for any program."""

from dataclasses import fields

import numpy as np

from hamvlsi.cells.linear.bench import PinBench
from hamvlsi.cells.linear.calibration import Calibration
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.programmable.calibration import ChipCalibration
from hamvlsi.cells.programmable.design import ProgrammedDesign
from hamvlsi.models.system import Floats

Values = dict[str, np.ndarray]  # the calibrator's arrays for one chip, by name


def safe_bits(design: LinearDesign) -> Floats:
    """Bits with which any chip of the design loads and holds, before it is calibrated."""
    if isinstance(design, ProgrammedDesign):
        return design.hardware.bits_of(design.calibrator.chip.networks[-1].codes)
    return design.calibrator.codes.middle_bits


def measure_values(design: LinearDesign, bench: PinBench) -> Values:
    calibrator = (
        design.calibrator.chip if isinstance(design, ProgrammedDesign) else design.calibrator
    )
    found = calibrator.calibrate(bench)
    return {
        x.name: np.asarray(getattr(found, x.name)[0]) for x in fields(found) if x.name != "runs"
    }


def calibration_from(values: Values, runs: int, design: LinearDesign) -> Calibration | None:
    """The calibration for this design's network, unless the values cannot be its chip's."""
    shapes = {name: each.shape for name, each in values.items()}
    if shapes != _shapes(design) or not values["seconds_a_radian"] > 0:
        return None
    arrays = {name: each[None] for name, each in values.items()}
    if isinstance(design, ProgrammedDesign):
        return design.calibrator.programmed(ChipCalibration(**arrays, runs=runs))
    return Calibration(**arrays, runs=runs) if np.isin(values["bits"], (0, 1)).all() else None


def _shapes(design: LinearDesign) -> dict[str, tuple[int, ...]]:
    size = design.hardware.neuron_count
    if isinstance(design, ProgrammedDesign):
        chip = design.calibrator.chip
        return {
            "parameters": (chip.model.parameter_count,),
            "start_parameters": (size, chip.start_parameter_count),
            "seconds_a_radian": (),
            "delays_seconds": (size,),
        }
    return {
        "bits": (design.hardware.register_bits,),
        "input_gains": (0,),
        **dict.fromkeys(("seconds_a_radian", "delay_seconds"), ()),
        **dict.fromkeys(("load_volts", "rest_volts"), (size,)),
        **dict.fromkeys(("load_matrix", "read_matrix", "held_matrix"), (size, size)),
    }
