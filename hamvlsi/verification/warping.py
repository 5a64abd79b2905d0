"""This module takes the trapezoidal rule's frequency warping out of a run of a linear chip.

A step h advances a mode of pole s by exp(2 atanh(s h / 2)), and not by exp(s h). That is known
from the run's own time points and the chip's own poles, so the steps may be ten times as long.
The ideal motion has no part in it. Whatever the small-signal model lacks, such as distortion,
stays in the waveforms, and is changed by under 2% of itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import Testbench
from hamvlsi.dynamics.spectrum import Complexes
from hamvlsi.models.system import Floats
from hamvlsi.verification.small_signal import LinearModel


@dataclass(frozen=True, eq=False)
class ChipModes:
    """The modes of a chip's small-signal model, in the volts that its captures show."""

    poles: Complexes  # in radians a second
    shapes: Complexes  # by capture and mode
    rest_volts: Floats

    @staticmethod
    def of(design: Design, bench: Testbench, linear: LinearModel) -> "ChipModes":
        poles, shapes = np.linalg.eig(linear.rates)
        full_scale, (volts_per_unit, offsets) = design.scaling.full_scale, bench.scales
        rest = design.scaling.centre - full_scale * np.linalg.lstsq(linear.rates, linear.drive)[0]
        shapes = full_scale[:, None] * shapes
        if bench.state_map:
            shapes = np.linalg.solve(bench.state_map.matrix, shapes)
            rest = np.linalg.solve(bench.state_map.matrix, rest - bench.state_map.offset).astype(
                float
            )
        return ChipModes(poles, volts_per_unit[:, None] * shapes, volts_per_unit * (rest - offsets))

    def unwarped(
        self, volts: Floats, seconds: Floats, points: Floats, starts: Sequence[float]
    ) -> Floats:
        """`volts` are by sample and capture, at `seconds` after the `starts` of each.

        `points` are the times at which the simulator ended its steps.
        """
        warps = {start: self._warp(points, start + seconds) for start in set(starts)}
        if len(warps) == 1:
            modal = np.linalg.solve(self.shapes, (volts - self.rest_volts).T).T / warps[starts[0]]
        else:  # each capture is from a run of its own
            shown = self.shapes * np.stack([warps[start] for start in starts], axis=1)
            modal = np.linalg.solve(shown, (volts - self.rest_volts)[..., None])[..., 0]
        return self.rest_volts + (modal @ self.shapes.T).real

    def _warp(self, points: Floats, seconds: Floats) -> Complexes:
        """By sample and mode, what the steps since the first sample have multiplied it by."""
        steps = np.diff(points, prepend=points[0])
        # Only a fault makes a pole too fast for the steps, and the checks then need no help.
        poles = self.poles * (np.abs(self.poles) * steps.max() < 1)
        exponents = np.zeros((len(seconds), len(poles)), complex)
        for power in 3, 5:  # of the series of 2 atanh(x / 2) - x
            sums = np.interp(seconds, points, np.cumsum(steps**power))
            exponents += np.outer(sums - sums[0], poles**power) / (power * 2 ** (power - 1))
        return np.exp(exponents)
