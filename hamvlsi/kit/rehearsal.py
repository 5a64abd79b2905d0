"""A simulated chip on a simulated board, on which the driver's own steps run."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, Converter, PinBench
from hamvlsi.cells.linear.engine import LINEAR_VOLTS, LinearEngine
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.kit.converters import SimulatedConverters
from hamvlsi.kit.driver import BATCH, READINGS, SCAN_HERTZ, TICK_HERTZ
from hamvlsi.models.system import Floats

CALL_SECONDS = 178e-6  # the board has been measured to take this for a raw pin write
# The foundry's junctions have no mismatch, so its models give almost no droop at room temperature.
# A held state is given the droop that ngspice shows at 85 C, and above that its threefold rise in
# every ten degrees.
DROOP_VOLTS_A_SECOND, DROOP_CELSIUS = 1.5e-3, 85
BENCH_STREAM = 2  # keeps a trial's bench independent of its mismatch and its noise


class _NoConverter(Converter):
    """The chip keeps its noise, and the kit's own converters read it."""

    def sample(self, volts: Floats) -> Floats:
        return volts.clip(-LINEAR_VOLTS, LINEAR_VOLTS)

    average = sample


class SimulatedDie:
    """One chip of the fast engine, with a clock, and with converters of its own."""

    def __init__(self, engine: LinearEngine, mismatch: Floats, seed: int, trial: int) -> None:
        design, random = engine.design, np.random.default_rng([seed, trial, BENCH_STREAM])
        size, heat = design.hardware.neuron_count, max(design.corner.celsius - DROOP_CELSIUS, 0)
        self.converters = SimulatedConverters.sampled(random)
        self.droops = DROOP_VOLTS_A_SECOND * 3 ** (heat / 10) * random.choice([-1, 1], size)
        bits = random.integers(2, size=design.hardware.register_bits).tolist()
        self.register = deque(bits, maxlen=len(bits))
        self.seconds = 0.0
        self._model = design.bench_of(engine.chips(mismatch), _NoConverter([random]), engine.noise)
        self._hardware, self._common_volts = design.hardware, design.cells.common_volts
        self._written: Floats | None = None
        self._loads, self._loaded_at, self._held_at = np.zeros(size), np.zeros(size), 0.0
        self._held: Floats | None = None

    def shift(self, bit: int) -> None:
        """The register is in the order of the scan chain, so its last bit is at `scan_out`."""
        self.register.appendleft(bit)

    def load(self, state: int, dac_codes: list[int]) -> None:
        """One state from the load pins or, on a programmable chip, every one from the register."""
        hardware, bits, self._held = self._hardware, np.array(self.register, float), None
        if isinstance(hardware, ProgrammableHardware):
            codes = hardware.codes_of(bits)[hardware.start_sites]
            self._loads, self._loaded_at[:] = hardware.typical_start_volts(codes), self.seconds
        else:
            plus, minus = self.converters.dac_volts[[0, 1], dac_codes]
            self._loads[state], self._loaded_at[state] = plus - minus, self.seconds

    def run(self, seconds: float) -> None:
        """Runs the start that was loaded, and holds it. The clock does not move."""
        self._held = self._programmed.run_and_hold(self._start, np.array([seconds]))[0, 0]
        self._held_at = self.seconds + seconds

    def running_volts(self, state: int, line: int, seconds: float) -> float:
        """What one line would show of the loaded start, at the nearest of the model's samples."""
        samples = max(round(seconds / SAMPLE_SECONDS), 1)
        traces = self._programmed.trace(self._start.repeat(len(self._loads), axis=1), samples + 1)
        return self._line(traces[0, state, samples - 1], line)

    def held_volts(self, state: int, line: int) -> float:
        if self._held is None:
            self.run(0)
        assert self._held is not None
        droop = self.droops[state] * (self.seconds - self._held_at)
        return self._line(self._held[state] + droop, line)

    @property
    def _start(self) -> Floats:
        return (self._loads + self.droops * (self.seconds - self._loaded_at))[None, None]

    @property
    def _programmed(self) -> PinBench:
        weights = self._hardware.with_start(np.array(self.register, float), 0 * self._loads)
        if self._written is None or not np.array_equal(weights, self._written):
            self._written = weights
            self._model.write(weights[None])
        return self._model

    def _line(self, volts: float, line: int) -> float:
        return self._common_volts + (-volts if line else volts) / 2


@dataclass(eq=False)
class SimulatedPins:
    """It stands for `BoardPins`. Each of that one's calls to the hardware takes `CALL_SECONDS`."""

    die: SimulatedDie
    address_bits: int

    def __post_init__(self) -> None:
        self._state, self._codes = 0, [0, 0]

    def wait(self, microseconds: float, calls: int = 0) -> None:
        self.die.seconds += microseconds / 1e6 + calls * CALL_SECONDS

    def shift(self, bits: str) -> None:
        for bit in bits:
            self.die.shift(int(bit))
        self.wait(5e6 * len(bits) / SCAN_HERTZ, calls=1)

    def scan_out(self) -> int:
        self.wait(0, calls=1)
        return self.die.register[-1]

    def address(self, state: int) -> None:
        self._state = state
        self.wait(0, self.address_bits)

    def strobe(self, microseconds: int) -> None:
        self.wait(microseconds, calls=2)
        self.die.load(self._state, self._codes)

    def set_dac(self, line: int, code: int) -> None:
        self._codes[line] = code
        self.wait(0, calls=4)

    def run(self, ticks: int) -> None:
        self.die.run(ticks / TICK_HERTZ)
        self.wait(1e6 * ticks / TICK_HERTZ, calls=2)

    def sample(self, line: int, ticks: int) -> int:
        volts = self.die.running_volts(self._state, line, ticks / TICK_HERTZ)
        self.wait(1e6 * ticks / TICK_HERTZ, calls=2)
        return int(self.die.converters.adc_codes(line, volts)[0])

    def mean(self, line: int) -> float:
        volts = self.die.held_volts(self._state, line)
        self.wait(0, calls=2 * READINGS // BATCH)
        return float(self.die.converters.adc_codes(line, volts, READINGS).mean())

    def close(self) -> None:
        """There is no power to switch off."""
