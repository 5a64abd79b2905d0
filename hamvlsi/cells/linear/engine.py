"""The fast engine of the linear cells, which calibrates every chip before it runs it."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.linear.amplifier import Amplifier, buffer_amplifier
from hamvlsi.cells.linear.anchor import Anchor, running_at_rest
from hamvlsi.cells.linear.bench import Converter
from hamvlsi.cells.linear.calibration import Calibration
from hamvlsi.cells.linear.characterise import amplifier_model
from hamvlsi.cells.linear.departure import Departure
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.deviations import Deviations, Sensitivities
from hamvlsi.cells.linear.driven import driven_amplitudes, moments
from hamvlsi.cells.linear.hardware import LinearHardware
from hamvlsi.cells.linear.model import ChipModel, ChipMotion
from hamvlsi.cells.linear.noise import ChipNoise
from hamvlsi.cells.linear.units import FULL_SCALE_VOLTS
from hamvlsi.circuit.design import CHIP, SOURCE_STEP_VOLTS
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Capacitor, Transistor
from hamvlsi.spice import ngspice
from hamvlsi.variation.devices import measure_devices
from hamvlsi.variation.instances import DeviceInstance, instances_of, nets_of
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.observed import Experiment, NoiseSource, Observed
from hamvlsi.variation.reference import operating_volts

LINEAR_VOLTS = 0.95  # a chip whose outputs go further would distort, and counts as lost
MIN_LOAD_SHARE = 0.4  # more than the CMFB's own resistors take of the smallest amplifier


@dataclass(frozen=True, eq=False)
class LinearEngine:
    """Its outputs are the calibrated states, which a bench would work out from the pins."""

    design: LinearDesign
    experiment: Experiment
    anchor: Anchor
    sensitivities: Sensitivities
    noise: ChipNoise
    equilibrium_volts: Floats
    departure: Departure | None = None  # every chip is given the nominal one's, at its own pace
    step_volts: float = SOURCE_STEP_VOLTS  # of the sources that load the start

    @property
    def noise_source(self) -> NoiseSource:
        seconds = self.experiment.seconds
        return partial(ChipNoise.waves, self.noise, seconds[-1], len(seconds))

    @property
    def calibration_runs(self) -> int:
        return self.design.calibration.runs

    @property
    def values_a_trial(self) -> int:
        size, seconds = self.design.hardware.neuron_count, self.experiment.seconds
        return size * (self.noise.steps(seconds[-1], len(seconds)) + 8 * size)

    def chips(self, mismatch: Floats) -> ChipModel:
        return self.design.model_of(self.anchor, Deviations(self.sensitivities, mismatch))

    def calibrate(self, mismatch: Floats, chips: ChipModel | None = None) -> Calibration:
        """Each chip's mismatch seeds the noise of its bench, so that a replay calibrates alike."""
        randoms = [np.random.default_rng(zlib.crc32(each.round(6).tobytes())) for each in mismatch]
        bench = self.design.bench_of(chips or self.chips(mismatch), Converter(randoms), self.noise)
        return self.design.calibrator.calibrate(bench)

    def observe(
        self, mismatch: Floats, noise: Floats | None = None, transient: bool = True
    ) -> Observed:
        chips = self.chips(mismatch)
        return self.run(chips, self.calibrate(mismatch, chips), noise, transient)

    def run(
        self,
        chips: ChipModel,
        calibration: Calibration,
        noise: Floats | None = None,
        transient: bool = True,
    ) -> Observed:
        """The experiment on calibrated chips.

        A calibration from another corner needs this corner's `seconds_a_radian`, which paces the
        departure.
        """
        small = small_motions(self.design.near_rest(chips).motion(calibration.bits), calibration)
        if not transient:
            return small
        volts = self.model_volts(chips, calibration, noise) + self.departure_volts(calibration)
        volts *= np.cumprod(np.abs(volts).max(axis=-1, keepdims=True) < LINEAR_VOLTS, axis=1)
        return replace(small, outputs=calibrated(volts, calibration))

    def model_volts(
        self, chips: ChipModel, calibration: Calibration, noise: Floats | None = None
    ) -> Floats:
        """What the model's pins show of the experiment, by chip, sample and state."""
        motion, seconds = chips.motion(calibration.bits), self.experiment.seconds
        own, delays = self.sample_seconds(calibration), calibration.delay_seconds[:, None]
        amplitudes = motion.amplitudes(self.load_volts(calibration)[:, None])
        amplitudes = amplitudes * motion.turns(own + delays)
        if self.design.system.drives:
            gains = calibration.input_gains * self.design.program.signal_volts
            leads = self.design.signal_lead_seconds
            pushes = motion.pushes * gains[:, None] * motion.turns(delays + leads)
            amplitudes += driven_amplitudes(motion.poles, pushes, own[:, 0], self._signals)
        volts = (motion.running_shapes @ amplitudes).real.mT + motion.rest_volts[:, None]
        if noise is None:
            return volts
        return volts + self.noise.response(noise, seconds[-1], len(seconds))

    def departure_volts(self, calibration: Calibration) -> Floats | float:
        """What the model lacks, by chip, sample and state."""
        if self.departure is None:
            return 0.0
        nominal_seconds = self.sample_seconds(calibration) / self._slowness(calibration)[:, None]
        return self.departure.at(nominal_seconds)

    def sample_seconds(self, calibration: Calibration) -> Floats:
        """By chip. A driven one is driven, and read, at the time scale of its own calibration."""
        slowness = self._slowness(calibration) if self.design.system.drives else 1
        return np.outer(slowness, self.experiment.seconds)

    def _slowness(self, calibration: Calibration) -> Floats:
        return calibration.seconds_a_radian * self.design.unit_rate

    @cached_property
    def _signals(self) -> Floats:
        times = self.experiment.seconds / self.design.seconds_per_unit
        return np.array([moments(each.signal, times) for each in self.design.system.drives])

    def load_volts(self, calibration: Calibration) -> Floats:
        start = FULL_SCALE_VOLTS * self.experiment.start
        return self.design.calibrator.load_volts(calibration, start, self.step_volts)


def calibrated(volts: Floats, calibration: Calibration) -> Floats:
    """The states, as fractions of the full scale, from the pins' volts by chip and sample."""
    return (volts - calibration.rest_volts[:, None]) @ calibration.read_matrix.mT / FULL_SCALE_VOLTS


def small_motions(motion: ChipMotion, calibration: Calibration) -> Observed:
    shapes = calibration.read_matrix @ motion.running_shapes
    rates = (shapes * motion.poles[:, None] @ np.linalg.inv(shapes)).real
    return Observed(None, rates, calibrated(motion.rest_volts[:, None], calibration)[:, 0])


def build_engine(
    design: LinearDesign, experiment: Experiment, kind: type[LinearEngine] = LinearEngine
) -> LinearEngine:
    hardware, model, corner = design.hardware, design.model, design.corner
    buffer = buffer_amplifier(hardware.process)
    sizes = list(dict.fromkeys([buffer, *(each.amplifier for each in hardware.neurons)]))
    found = run_jobs(
        lambda size: amplifier_model(size, hardware.bias, corner, _load_share(hardware, size)),
        sizes,
    )
    amplifiers = dict(zip(sizes, found, strict=True))
    instances = instances_of(design)
    columns = {each.path.removeprefix(f"{CHIP}."): each.columns for each in instances}
    sensitivities = Sensitivities(columns, _slopes(instances, design), amplifiers)
    noise = design.noise(amplifiers)
    # The register's latches are not simulated, so their inner nets count as low.
    volts = np.array(operating_volts(design, nets_of(instances), running_at_rest(design)))
    return kind(design, experiment, model.anchor, sensitivities, noise, volts)


def _load_share(hardware: LinearHardware, amplifier: Amplifier) -> float:
    """What such amplifiers drive, over what they are sized for. It is rounded, for the cache."""
    own = hardware.loads[0][[each.amplifier == amplifier for each in hardware.neurons]]
    most = hardware.process.sizes.load_a_drive_siemens * amplifier.drive
    share = own.mean() / most if len(own) else 1
    return max(round(float(share), 1), MIN_LOAD_SHARE)


def _slopes(instances: tuple[DeviceInstance, ...], design: LinearDesign) -> Floats:
    """A transistor outside an amplifier matters only as a switch, unless the design knows more."""
    slopes = np.full(instances[-1].columns.stop, design.cells.switch_slope)
    passives = [each for each in instances if not isinstance(each.device, Transistor)]
    measured = cached(ngspice.fingerprint)(measure_devices)(passives, {}, design.corner)
    columns = [column for each in passives for column in each.columns]
    # A resistor is measured in siemens, and its resistance changes the other way.
    sizes = measured.sizes * [1 if isinstance(x.device, Capacitor) else -1 for x in passives]
    slopes[columns] = measured.slopes / np.repeat(sizes, [len(each.columns) for each in passives])
    known = design.known_slopes()
    for each in instances:
        if (own := known.get(each.path.removeprefix(f"{CHIP}."))) is not None:
            slopes[each.columns] = own
    return slopes
