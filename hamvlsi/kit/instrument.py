"""The kit as the bench that a calibration works through, and the checks of its wiring."""

import numpy as np

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS
from hamvlsi.cells.linear.hardware import LinearHardware
from hamvlsi.errors import ToolError
from hamvlsi.kit.driver import DAC_STEP_VOLTS, TileDriver
from hamvlsi.models.system import Floats

TEST_BITS = "1101000"  # no shift by a few places gives it back
TEST_VOLTS, MAX_TEST_MISS_VOLTS = 0.5, 0.2
DROOP_SECONDS = 1.0
MAX_SAMPLES = 64  # of one trace
ADVICE = "Check it against the bench sheet. If it is right, the chip is at fault."


class KitBench:
    """It drives one chip, on a board or simulated."""

    chips, step_volts = 1, DAC_STEP_VOLTS

    def __init__(self, tile: TileDriver, hardware: LinearHardware) -> None:
        self.tile, self.hardware, self.runs = tile, hardware, 0
        self.supply_volts = hardware.process.supply_volts  # the board's regulator is fixed
        self._bits, self._word = np.zeros(hardware.register_bits), ""

    def write(self, bits: Floats) -> None:
        """The bits are shifted in with the next start, which may be some of them."""
        self._bits = bits[0]

    def loads(self, start: Floats) -> list[float]:
        """Sets the register for this start, and gives the volts for the load pins, if any."""
        word = "".join(str(int(bit)) for bit in self.hardware.with_start(self._bits, start)[::-1])
        if word != self._word:
            self._word = ""  # in case the write is interrupted
            self.tile.write(word)
            self._word = word
        return [] if self.hardware.programmable else start.tolist()

    def run_and_hold(self, starts: Floats, seconds: Floats, inputs: Floats | None = None) -> Floats:
        self.runs += starts.shape[1]
        length = float(seconds[0])
        return np.array([[self.tile.run_and_read(self.loads(x), length) for x in starts[0]]])

    def trace(self, starts: Floats, samples: int) -> Floats:
        """Each sample of each line takes a run, so those of a slow chip are partly interpolated."""
        from scipy.interpolate import CubicSpline

        counts = np.linspace(1, samples, min(samples, MAX_SAMPLES)).round()
        found = []
        for state, volts in enumerate(map(self.loads, starts[0])):
            found.append(
                [self.tile.sample(volts, SAMPLE_SECONDS * k, state) for k in counts.tolist()]
            )
        self.runs += 2 * np.size(found)
        return CubicSpline(counts, found, axis=1)(np.arange(1, samples + 1))[None]

    def require_register(self) -> None:
        count = self.hardware.register_bits
        sent, self._word = (TEST_BITS * count)[:count], ""
        self.tile.write(sent)
        if self.tile.exchange(sent) != sent:
            raise ToolError(
                f"The register does not give its bits back. Is the wiring right? {ADVICE}"
            )

    def require_loads(self, bits: Floats) -> None:
        """Every address is loaded with its own volts, so that a stuck address line shows too."""
        self.write(bits[None])
        volts = TEST_VOLTS * (-1.0) ** np.bitwise_count(np.arange(self.hardware.neuron_count))
        shown = self.run_and_hold(np.array([[volts, -volts]]), np.zeros(1))[0]
        swings = (shown[0] - shown[1]) / 2
        if (misses := np.abs(swings - volts)).max() > MAX_TEST_MISS_VOLTS:
            worst = misses.argmax()
            raise ToolError(
                f"Address {worst} was loaded with {volts[worst]:.2f} V, and shows "
                f"{swings[worst]:.2f} V. Is the wiring right? {ADVICE}"
            )

    def common_volts(self) -> float:
        """The mean of the two outputs, which the load pins must share."""
        return round(float(np.mean(self.tile.read_lines())), 4)

    def droop(self) -> float:
        """The fastest change of a held state, in volts a second."""
        before, after = self.tile.read(), self.tile.read(DROOP_SECONDS)
        return float(np.abs(np.subtract(after, before)).max() / DROOP_SECONDS)
