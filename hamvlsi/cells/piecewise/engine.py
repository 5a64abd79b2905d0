"""The fast engine of the piecewise cells, which integrates each calibrated chip's run."""

import math

import numpy as np

from hamvlsi.cells.linear.calibration import Calibration
from hamvlsi.cells.linear.engine import LinearEngine
from hamvlsi.cells.linear.model import ChipModel
from hamvlsi.cells.piecewise.model import RectifiedModel
from hamvlsi.cells.piecewise.model_bench import EXACT_STEP_RADIANS
from hamvlsi.models.system import Floats


class PiecewiseEngine(LinearEngine):
    def model_volts(
        self, chips: ChipModel, calibration: Calibration, noise: Floats | None = None
    ) -> Floats:
        assert isinstance(chips, RectifiedModel)
        motion, seconds = chips.whole_motion(calibration.bits), self.experiment.seconds
        loads, samples = self.load_volts(calibration), len(seconds)
        if noise is None:
            noise = np.zeros((len(loads), 2 * samples, loads.shape[1]))
        pushes, shown = np.split(noise, [-samples], axis=1)
        # Each push is cut into steps of the integration, in each of which a signal is steady.
        cuts = math.ceil(seconds[-1] * motion.rate / pushes.shape[1] / EXACT_STEP_RADIANS)
        count, found = cuts * pushes.shape[1], []
        times = np.linspace(0, seconds[-1] / self.design.seconds_per_unit, count + 1)
        signals = np.reshape([x.signal(times) for x in self.design.system.drives], (-1, count + 1))
        gains = calibration.input_gains * self.design.program.signal_volts
        late = motion.delays_radians - calibration.delay_seconds[:, None] * motion.rate
        ends = np.broadcast_to(self.sample_seconds(calibration)[:, -1], len(loads))
        for chip, (load, end) in enumerate(zip(loads, ends, strict=True)):
            own, inputs = pushes[chip].repeat(cuts, axis=0) / motion.rate, signals.T * gains[chip]
            volts, rates = motion.run(
                chip, load[None], own[:, None], end, math.inf, inputs[:, None]
            )
            found.append((volts - late[chip] * rates)[count // samples - 1 :: count // samples, 0])
        return np.array(found) + shown
