"""The bench of the fast engine, on which the chips are models."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, Converter, on_dial, within_reach
from hamvlsi.cells.linear.model import ChipModel
from hamvlsi.cells.linear.noise import ChipNoise
from hamvlsi.circuit.design import SOURCE_STEP_VOLTS
from hamvlsi.models.system import Floats

EXACT_STEP_VOLTS = 1e-9


@dataclass(eq=False)
class SimulatedBench:
    """With a converter it is a modest bench with noisy chips. Without, it is an exact one."""

    model: ChipModel
    converter: Converter | None = None
    noise: ChipNoise | None = None

    @property
    def chips(self) -> int:
        return len(self.converter.randoms) if self.converter else 1

    @property
    def step_volts(self) -> float:
        return SOURCE_STEP_VOLTS if self.converter else EXACT_STEP_VOLTS

    @property
    def supply_volts(self) -> float:
        return on_dial(self.model.chips.supply_volts)


class ModelBench(SimulatedBench):
    """Its chips move as sums of their modes."""

    def write(self, bits: Floats) -> None:
        self._motion = self.model.motion(bits)

    def run_and_hold(self, starts: Floats, seconds: Floats, inputs: Floats | None = None) -> Floats:
        motion = self._motion
        ends = motion.amplitudes(starts) * motion.turns(seconds[:, None])
        if inputs is not None:
            ends += motion.pushed(inputs, seconds)
        volts = (motion.held_shapes @ ends).real.mT + motion.rest_volts[:, None]
        if self.converter is None:
            return within_reach(volts)
        if self.noise:
            volts += self.noise.after(seconds, self.converter.normal(volts.shape))
        return self.converter.average(volts)

    def trace(self, starts: Floats, samples: int) -> Floats:
        motion, seconds = self._motion, SAMPLE_SECONDS * np.linspace(1, samples, samples)
        amplitudes = motion.running_shapes * motion.amplitudes(starts).mT
        volts = (amplitudes @ motion.turns(seconds[None])).real + motion.rest_volts[..., None]
        if self.converter is None:
            return within_reach(volts)
        if self.noise:  # one state's trace shows nothing of how the states' noises are related
            volts += self.noise.response(
                self.noise.waves(seconds[-1], samples, self.converter.randoms), seconds[-1], samples
            ).mT
        return self.converter.sample(volts)
