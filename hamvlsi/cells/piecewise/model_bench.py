"""The bench of the fast engine, for chips with rectifiers."""

import math
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, within_reach
from hamvlsi.cells.linear.model_bench import SimulatedBench
from hamvlsi.cells.piecewise.model import RectifiedModel
from hamvlsi.models.system import Floats
from hamvlsi.variation.spectra import BENCH_HERTZ, HERTZ, band_powers

# A step across a breakpoint adds an error, which on a modest bench is below the chip's own noise.
EXACT_STEP_RADIANS, STEP_RADIANS, PUSH_RADIANS = 0.02, 0.125, 0.5


class RectifiedBench(SimulatedBench):
    """Its chips' motions are integrated, one chip at a time."""

    model: RectifiedModel

    def write(self, bits: Floats) -> None:
        self._motion = self.model.whole_motion(bits)

    def run_and_hold(self, starts: Floats, seconds: Floats, inputs: Floats | None = None) -> Floats:
        pushes = np.ceil(seconds * self._motion.rate / PUSH_RADIANS).clip(1).astype(int)
        steady = [None] * self.chips if inputs is None else inputs
        runs = zip(range(self.chips), starts, seconds, pushes, steady, strict=True)
        volts = np.array([self._run(*each)[0][-1] for each in runs])
        if self.converter is None:
            return within_reach(volts)
        return self.converter.average(volts + self._shown(4e3) * self.converter.normal(volts.shape))

    def trace(self, starts: Floats, samples: int) -> Floats:
        traces = []
        for chip, own in enumerate(starts):
            volts, rates = self._run(chip, own, samples * SAMPLE_SECONDS, samples)
            traces.append(np.diagonal(volts - self._motion.delays_radians[chip] * rates, 0, 1, 2).T)
        volts = np.array(traces)
        if self.converter is None:
            return within_reach(volts)
        noise = self._shown(BENCH_HERTZ)[:, None] * self.converter.normal(volts.shape)
        return self.converter.sample(volts + noise)

    def _run(
        self, chip: int, starts: Floats, seconds: float, count: int, inputs: Floats | None = None
    ) -> tuple[Floats, Floats]:
        pushes, rate = np.zeros((count, *starts.shape)), self._motion.rate
        if self.converter and self.noise:
            random, (white, flicker) = self.converter.randoms[chip], self._powers
            at_start, slow = random.standard_normal((2, *starts.shape))
            starts = starts + self.noise.start_volts * at_start
            if seconds:
                pushes = random.standard_normal(pushes.shape) * np.sqrt(white * count / 2 / seconds)
                pushes = (pushes + np.sqrt(flicker) * slow) / rate
        step = STEP_RADIANS if self.converter else EXACT_STEP_RADIANS
        return self._motion.run(chip, starts, pushes, seconds, step, inputs)

    @cached_property
    def _powers(self) -> tuple[Floats, Floats]:
        """The white density of the noise in each rate, and the power of its slower flicker."""
        assert self.noise
        hertz, densities = self.model.chips.rate / 2 / math.pi, self.noise.rates
        white = np.array([np.interp(hertz, HERTZ, each) for each in densities])
        flicker = band_powers((densities - white[:, None]).clip(0), np.array([HERTZ[0], hertz]))
        return white, flicker[:, 0]

    def _shown(self, hertz: float) -> Floats:
        if self.noise is None:
            return np.zeros(1)
        return np.sqrt(band_powers(self.noise.shown, np.array([HERTZ[0], hertz]))[:, 0])
