"""The fast engine of the piecewise cells, which integrates each calibrated chip's run."""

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
        every, found = pushes.shape[1] // samples, []
        late = motion.delays_radians - calibration.delay_seconds[:, None] * motion.rate
        for chip, (load, own) in enumerate(zip(loads, pushes / motion.rate, strict=True)):
            volts, rates = motion.run(
                chip, load[None], own[:, None], seconds[-1], EXACT_STEP_RADIANS
            )
            found.append((volts - late[chip] * rates)[every - 1 :: every, 0])
        return np.array(found) + shown
