"""Simulated converters, with errors of the sizes that their datasheets give."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.kit.driver import ADC_STEP_VOLTS, DAC_STEP_VOLTS, READINGS
from hamvlsi.models.system import Floats

CODES = 4096
DAC_INL_STEPS, ADC_INL_STEPS = 2, 1  # typical of an MCP4822, and the limit of an MCP3202-B
REFERENCE_ERROR = 0.02  # of the DAC's own reference, and of the 3.3 V supply that is the ADC's
# These are allowances, as standard deviations. The last is mostly that of the ADC's supply.
LINE_GAIN_ERROR, LINE_OFFSET_VOLTS, ADC_NOISE_VOLTS = 2e-3, 1e-3, 1e-3
# What is left after calibration, RMS, on two lines, if each INL is spread evenly up to its peak.
_INL_VOLTS = np.hypot(DAC_INL_STEPS * DAC_STEP_VOLTS, ADC_INL_STEPS * ADC_STEP_VOLTS)
ERROR_VOLTS = float(np.sqrt(2 * (_INL_VOLTS**2 / 3 + ADC_NOISE_VOLTS**2 / READINGS)))


@dataclass(frozen=True, eq=False)
class SimulatedConverters:
    """One DAC and one ADC, each with two lines."""

    dac_volts: Floats  # by line and code
    adc_thresholds: Floats  # the volts at which each code above zero begins
    follower_offsets: Floats  # by line
    random: np.random.Generator

    @staticmethod
    def sampled(random: np.random.Generator) -> "SimulatedConverters":
        codes, (dac, adc) = np.arange(CODES), 1 + REFERENCE_ERROR * random.uniform(-1, 1, 2)
        # A string of resistors adds up its errors. A SAR has one error for each bit, which makes
        # its steps jump at the carries.
        strings = [_straightened(random.normal(size=CODES).cumsum(), DAC_INL_STEPS) for _ in "ab"]
        bits = codes[:, None] >> np.arange(12) & 1
        carries = _straightened(bits @ random.normal(0, 2 ** (np.arange(12) / 2)), ADC_INL_STEPS)
        gains = dac * DAC_STEP_VOLTS * random.normal(1, LINE_GAIN_ERROR, (2, 1))
        return SimulatedConverters(
            gains * (codes + np.array(strings)) + random.normal(0, LINE_OFFSET_VOLTS, (2, 1)),
            adc * ADC_STEP_VOLTS * np.maximum.accumulate(codes + carries - 0.5)[1:],
            random.normal(0, LINE_OFFSET_VOLTS, 2),
            random,
        )

    def adc_codes(self, line: int, volts: float, count: int = 1) -> np.ndarray:
        noisy = self.random.normal(volts + self.follower_offsets[line], ADC_NOISE_VOLTS, count)
        return np.searchsorted(self.adc_thresholds, noisy)


def _straightened(errors: Floats, peak: float) -> Floats:
    """The errors about the line through their ends, scaled to this peak."""
    errors = errors - np.linspace(errors[0], errors[-1], len(errors))
    return peak * errors / np.abs(errors).max()
