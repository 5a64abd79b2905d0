"""The noise of a linear chip: thermal in its resistors, and thermal and flicker in its amplifiers.

Noise is small, so every chip passes it on as the nominal one does. Volts are differential.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.constants import Boltzmann, zero_Celsius

from hamvlsi.cells.linear.amplifier import Amplifier, buffer_amplifier
from hamvlsi.cells.linear.characterise import AmplifierModel, LinearCharacteristics
from hamvlsi.cells.linear.hardware import LinearHardware
from hamvlsi.cells.linear.modal import accumulated, integrals
from hamvlsi.models.system import Floats
from hamvlsi.variation.spectra import BENCH_HERTZ, HERTZ, band_powers, tone_powers, tones

STEP_RADIANS = 0.5  # of the fastest mode: the noise's rate is constant over a step

# From the conductance on each neuron's summing lines, and the chip's poles and shapes.
NoiseOf = Callable[[Floats, tuple[np.ndarray, np.ndarray]], "ChipNoise"]


@dataclass(frozen=True, eq=False)
class ChipNoise:
    """Noise holds each neuron's spectral densities at `HERTZ`, and the modes that they drive."""

    rates: Floats  # of the rate of its output, from the currents into its summing lines
    shown: Floats  # of what its amplifier and its buffer add to the pins, without integration
    start_volts: Floats  # RMS, of what a load leaves on its capacitor
    poles: np.ndarray  # per second
    shapes: np.ndarray

    @staticmethod
    def of(
        hardware: LinearHardware,
        cells: LinearCharacteristics,
        amplifiers: Mapping[Amplifier, AmplifierModel],
        celsius: float,
        farads: Floats,
        summed_siemens: Floats,
        modes: tuple[np.ndarray, np.ndarray],
    ) -> "ChipNoise":
        thermal = 4 * Boltzmann * (celsius + zero_Celsius)
        sizes, buffering = hardware.process.sizes, amplifiers[buffer_amplifier(hardware.process)]
        siemens = summed_siemens[:, None] / cells.resistance
        inputs = np.array([amplifiers[each.amplifier].noise_densities for each in hardware.neurons])
        rates = (2 * thermal * siemens + siemens**2 * inputs) / farads[:, None] ** 2
        # The buffer has four resistors, and a gain of 2 for its own amplifier's noise.
        buffer = 4 * buffering.noise_densities
        buffer = buffer + 4 * thermal * sizes.read_ohms * cells.resistance
        # The load's loop is a low-pass filter, which the buffer's delay widens. Its own four
        # resistors leave 4kT / C.
        seconds = sizes.load_ohms * cells.resistance * farads
        passed = (4 * inputs + buffer) / (1 + np.outer(seconds, 2 * np.pi * HERTZ) ** 2)
        loaded = band_powers(passed, HERTZ[[0, -1]])[:, 0] + thermal / farads
        loaded *= 1 + 2 * buffering.lag_seconds / seconds
        return ChipNoise(rates, inputs + buffer, np.sqrt(loaded), *modes)

    def steps(self, seconds: float, samples: int) -> int:
        return samples * math.ceil(np.abs(self.poles).max() * seconds / samples / STEP_RADIANS)

    def waves(self, seconds: float, samples: int, randoms: Sequence[np.random.Generator]) -> Floats:
        """One run's noise for each generator, by neuron on the last axis.

        The middle axis has the rate in each of its `steps`, and then the volts on each sample.
        """
        steps = self.steps(seconds, samples)
        rates, spare = tones(tone_powers(self.rates, seconds, steps, HERTZ[0]), randoms)
        rates[..., 0] += spare * self.start_volts * steps / seconds
        powers = tone_powers(self.shown, seconds, samples, HERTZ[0])
        whole = band_powers(self.shown, np.array([HERTZ[0], BENCH_HERTZ]))
        powers[:, 1:] += (whole - powers.sum(axis=1, keepdims=True)).clip(0) / samples  # aliases
        return np.concatenate([rates, tones(powers, randoms)[0]], axis=-1).mT

    def response(self, waves: Floats, seconds: float, samples: int) -> Floats:
        """What those waves add to the pins, by run, sample and state."""
        rates, shown = waves[:, :-samples], waves[:, -samples:]
        step, every = seconds / rates.shape[1], rates.shape[1] // samples
        turns = np.exp(self.poles * step * np.arange(every)[::-1, None])  # until the next sample
        pushes = (rates @ np.linalg.inv(self.shapes).T).reshape(len(waves), samples, every, -1)
        kicks = (pushes * (turns * integrals(self.poles, step))).sum(axis=2)
        return (accumulated(self.poles, step * every, kicks) @ self.shapes.T).real + shown

    def after(self, seconds: Floats, normal: Floats) -> Floats:
        """What noise leaves in held states, after runs of each chip's `seconds`.

        `normal` has standard normal numbers by chip, run and state. A flicker that is too slow to
        change during a run acts as an offset.
        """
        lengths, which = np.unique(np.exp(np.log(seconds + 1e-9).round(1)), return_inverse=True)
        return normal @ np.array([self._spread(each) for each in lengths])[which].mT

    def _spread(self, seconds: float) -> Floats:
        left, slow = np.linalg.inv(self.shapes), np.array([HERTZ[0], min(1 / seconds, BENCH_HERTZ)])
        white = np.array(
            [np.interp(np.abs(self.poles).max() / 2 / np.pi, HERTZ, x) for x in self.rates]
        )
        flicker = band_powers((self.rates - white[:, None]).clip(0), slow / [1, 2])[:, 0]
        sums = self.poles[:, None] + self.poles.conj() + 1e-9
        modal = (left * white / 2) @ left.conj().T * np.expm1(sums * seconds) / sums
        flow, swept = (
            ((self.shapes * each) @ left).real
            for each in (np.exp(self.poles * seconds), integrals(self.poles, seconds))
        )
        covariance = (self.shapes @ modal @ self.shapes.conj().T).real
        covariance += (swept * flicker) @ swept.T + (flow * self.start_volts**2) @ flow.T
        drift = band_powers(self.shown, np.array([HERTZ[0], 4e3]))[:, 0]  # within the averaging
        return np.linalg.cholesky(covariance + np.diag(drift))
