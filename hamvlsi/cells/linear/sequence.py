"""How a bench drives the pins of a linear chip: to load its register, and to load, run and hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from hamvlsi.cells.linear.hardware import LinearHardware
from hamvlsi.circuit.periphery import SCAN_CLOCKS, SETUP_SECONDS, Stimulus, address_bits
from hamvlsi.models.system import Floats

LOAD_TIME_CONSTANTS = 11  # at the slowest corner's, a load still settles to 0.05%
READ_SECONDS = 25e-6  # the buffer slews to another neuron, and after layout rings for some 15 us


@dataclass(frozen=True, eq=False)
class Sequencer:
    """A sequencer appends the steps of a bench's work to a stimulus."""

    hardware: LinearHardware
    script: Stimulus
    high_volts: float
    common_volts: float  # of the load pins: the bench copies it from the output pins

    @property
    def load_seconds(self) -> float:
        return LOAD_TIME_CONSTANTS * self.hardware.load_ohms * self.hardware.neurons[0].farads

    def shift(self, bits: Sequence[float]) -> None:
        """Loads the register with bits that are in the order of the scan chain."""
        self.script.shift(reversed(bits), self.high_volts)

    def idle(self) -> None:
        """Sets the logic pins as they stand at time zero."""
        pins = ("scan_in", *SCAN_CLOCKS) if self.hardware.register_bits else ()
        held = self.hardware.periphery.addressed
        self.script.drive(0, hold=self.high_volts * held, **dict.fromkeys(pins, 0))

    def load(self, volts: Floats) -> None:
        """Loads these differential voltages, and leaves the chip held."""
        script, high = self.script, self.high_volts
        if not self.hardware.periphery.addressed:
            settled = "reset" not in script.changes  # it has been loading for ever
            script.settling_seconds = self.load_seconds
            for nets, each in zip(self.hardware.nets, volts, strict=True):
                script.drive(0, **self._pins(nets.load, each))
            script.drive(SETUP_SECONDS if settled else self.load_seconds, reset=high)
            return
        script.drive(0, strobe=0)
        for state, each in enumerate(volts):
            script.drive(SETUP_SECONDS, hold=high, **self._address(state), **self._pins("in", each))
            script.drive(self.load_seconds, strobe=high)
            script.drive(SETUP_SECONDS / 4, strobe=0)

    def run(self, seconds: float, shown: int = 0) -> None:
        """Lets the loaded chip go. An addressed one shows the state `shown`."""
        if self.hardware.periphery.addressed:
            self.script.drive(READ_SECONDS, **self._address(shown))
            self.script.release(seconds, hold=0 if seconds else self.high_volts)
        else:
            self.script.release(seconds, reset=0, hold=0 if seconds else self.high_volts)

    def hold(self) -> list[float]:
        """Holds the motion, and gives the time at which each state can be read."""
        script, times = self.script, []
        for state in range(self.hardware.neuron_count):
            if self.hardware.periphery.addressed:
                script.drive(READ_SECONDS, hold=self.high_volts, **self._address(state))
            elif not state:
                script.drive(READ_SECONDS, hold=self.high_volts)
            times.append(script.seconds - SETUP_SECONDS / 4)
        return times

    def _pins(self, stem: str, volts: float) -> dict[str, float]:
        minus = round(self.common_volts - volts / 2, 3)  # so both are on a source's steps
        return {f"{stem}_p": minus + volts, f"{stem}_m": minus}

    def _address(self, state: int) -> dict[str, float]:
        bits = range(address_bits(self.hardware.neuron_count))
        return {f"address{bit}": self.high_volts * (state >> bit & 1) for bit in bits}
