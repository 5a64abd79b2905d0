"""What any calibration through the pins knows beforehand, and what it finds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import PinBench
from hamvlsi.cells.linear.codes import TrimCodes
from hamvlsi.cells.linear.hardware import TrimSite
from hamvlsi.cells.linear.rounding import round_to_integers
from hamvlsi.cells.linear.sizing import RANGE_VOLTS, NeuronSize
from hamvlsi.models.system import Floats

LOAD_RUNS = 8


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibration is all that a bench needs to run its chips. The first axis runs over them.

    A state is in volts about the equilibrium, as an ideal chip would show it.
    """

    bits: Floats  # in the order of the scan chain
    seconds_a_radian: Floats
    delay_seconds: Floats  # from a release until the pins show the start
    load_matrix: Floats  # the load pins' volts are this @ the start + `load_volts`
    load_volts: Floats
    read_matrix: Floats  # a running state is this @ (the pins' volts - `rest_volts`)
    held_matrix: Floats  # the same, for a state that is held
    rest_volts: Floats
    input_gains: Floats  # by drive: the volts that its pins need, over those of the design
    runs: int  # that it took of each chip

    def of_chip(self, number: int) -> "Calibration":
        arrays = (each.name for each in fields(self) if each.name != "runs")
        return replace(self, **{name: getattr(self, name)[[number]] for name in arrays})


@dataclass(frozen=True, eq=False)
class Calibrator(ABC):
    """A calibrator knows a design as it was drawn up, and nothing of any chip or corner."""

    trims: tuple[TrimSite, ...]
    size: NeuronSize

    @cached_property
    def codes(self) -> TrimCodes:
        return TrimCodes(self.trims, self.size.unit_siemens)

    @abstractmethod
    def calibrate(self, bench: PinBench) -> Calibration: ...

    @abstractmethod
    def start_cost(self, start: Floats) -> Floats:
        """How much an error in this start spoils its trajectory, as a quadratic form."""

    def load_volts(self, calibration: Calibration, start: Floats, step_volts: float) -> Floats:
        """The volts that load a start, in the steps that spoil its trajectory least."""
        volts = calibration.load_matrix @ start + calibration.load_volts
        return step_volts * round_to_integers(volts / step_volts, self.start_cost(start))


def measure_load_pins(bench: PinBench, states: int, repeats: int) -> tuple[Floats, Floats]:
    """The gains and the offsets from the load pins to the held states."""
    signs = np.random.default_rng(0).choice([-1, 1], (repeats * LOAD_RUNS // 2, states))
    volts, chips = RANGE_VOLTS * np.r_[signs, -signs], bench.chips
    shown = bench.run_and_hold(np.broadcast_to(volts, (chips, *volts.shape)), np.zeros(chips))
    gains = (shown * volts).mean(axis=1) / RANGE_VOLTS**2
    # A dead pin must give a chip that fails, and not a division by zero.
    return np.where(np.abs(gains) > 0.1, gains, 1), shown.mean(axis=1)
