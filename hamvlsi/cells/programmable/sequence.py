"""How a bench drives a programmable chip's pins. The start is in the register with the weights."""

from hamvlsi.cells.linear.sequence import READ_SECONDS, Sequencer
from hamvlsi.circuit.periphery import SETUP_SECONDS
from hamvlsi.models.system import Floats


class ResetSequencer(Sequencer):
    """`reset` loads every neuron at once, on a tile as on a macro."""

    def idle(self) -> None:
        super().idle()
        self.script.changes["hold"] = [(self.script.seconds, 0)]
        if self.hardware.periphery.addressed:
            self.script.drive(0, **self._address(0))

    def load(self, volts: Floats) -> None:
        settled = "reset" not in self.script.changes  # it has been loading for ever
        self.script.settling_seconds = self.load_seconds
        self.script.drive(SETUP_SECONDS if settled else self.load_seconds, reset=self.high_volts)

    def run(self, seconds: float, shown: int = 0) -> None:
        if self.hardware.periphery.addressed:
            self.script.drive(READ_SECONDS, **self._address(shown))
        self.script.release(seconds, reset=0, hold=0 if seconds else self.high_volts)
