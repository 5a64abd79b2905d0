"""A bench is all that calibration knows of a chip: its register, its inputs and its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hamvlsi.models.system import Floats

SAMPLE_SECONDS = 2e-6
CONVERTER_STEP_VOLTS, CONVERTER_NOISE_VOLTS, CONVERTER_REACH_VOLTS = 3.3 / 2**12, 1e-3, 1.65
DIAL_STEP_VOLTS = 0.05  # a simulated bench knows its supply no better
READINGS = 64  # that are averaged for each held state


class PinBench(Protocol):
    """A bench drives a batch of chips of one design, which may be just one.

    The first axis of every array runs over the chips. Voltages are differential, at the pins.
    """

    @property
    def chips(self) -> int: ...

    @property
    def step_volts(self) -> float:
        """The step of its sources."""

    @property
    def supply_volts(self) -> float:
        """What it gives the chip, as the supply's own dial shows it."""

    def write(self, bits: Floats) -> None:
        """Loads each register. The bits are in the order of the scan chain, from `scan_in`."""

    def run_and_hold(self, starts: Floats, seconds: Floats, inputs: Floats | None = None) -> Floats:
        """Loads each start, runs it for the chip's `seconds`, holds it and reads every state.

        The starts and the readings are by chip, run and state. `inputs` are steady volts on the
        drives' pins, by chip, run and drive. In any other run those pins are at zero.
        """

    def trace(self, starts: Floats, samples: int) -> Floats:
        """Runs each start, and samples state k in run k, every `SAMPLE_SECONDS` after the release.

        The samples are by chip, run and time.
        """


class CountingBench:
    """A bench that counts its runs."""

    def __init__(self, bench: PinBench) -> None:
        self._bench, self.runs = bench, 0
        self.chips, self.step_volts = bench.chips, bench.step_volts
        self.supply_volts = bench.supply_volts

    def write(self, bits: Floats) -> None:
        self._bench.write(bits)

    def run_and_hold(self, starts: Floats, seconds: Floats, inputs: Floats | None = None) -> Floats:
        self.runs += starts.shape[1]
        return self._bench.run_and_hold(starts, seconds, inputs)

    def trace(self, starts: Floats, samples: int) -> Floats:
        self.runs += starts.shape[1]
        return self._bench.trace(starts, samples)


def on_dial(supply_volts: float) -> float:
    return DIAL_STEP_VOLTS * round(supply_volts / DIAL_STEP_VOLTS)


def within_reach(volts: Floats) -> Floats:
    return volts.clip(-CONVERTER_REACH_VOLTS, CONVERTER_REACH_VOLTS)


@dataclass(frozen=True, eq=False)
class Converter:
    """A converter is the ADC of a simulated bench: 12 bits over 3.3 V, with 1 mV of noise."""

    randoms: Sequence[np.random.Generator]  # one for each chip

    def normal(self, shape: tuple[int, ...]) -> Floats:
        """Standard normal numbers of a shape whose first axis runs over the chips."""
        return np.array([each.standard_normal(shape[1:]) for each in self.randoms])

    def sample(self, volts: Floats) -> Floats:
        noisy = volts + CONVERTER_NOISE_VOLTS * self.normal(volts.shape)
        return within_reach(np.round(noisy / CONVERTER_STEP_VOLTS) * CONVERTER_STEP_VOLTS)

    def average(self, volts: Floats) -> Floats:
        """The mean of `READINGS` samples. Noise of more than a step makes the steps average out."""
        sigma = np.sqrt((CONVERTER_NOISE_VOLTS**2 + CONVERTER_STEP_VOLTS**2 / 12) / READINGS)
        return within_reach(volts + sigma * self.normal(volts.shape))
