"""The MicroPython driver of a hamvlsi tile on the Tiny Tapeout demo board.

Its calls follow the source of the board's firmware, version 3. It has not met a board.

An MCP4822 sets the load pins. An MCP3202 reads the outputs through two followers. Both hang on
the bidirectional pins, as the bench sheet shows. A pin write takes longer than a period of the
chip, so the PIO times each run.
"""

# The PIO's instructions exist only while MicroPython assembles a program.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, call-overload"

from array import array

# The ADC's select must follow the data pin, since one PIO instruction writes both.
KIT_PINS = {"clock": "uio3", "data": "uio4", "adc": "uio5", "result": "uio6", "dac": "uio7"}
SYSTEM_HERTZ, TICK_HERTZ, SCAN_HERTZ = 125_000_000, 25_000_000, 1_000_000
DAC_STEP_VOLTS, ADC_STEP_VOLTS = 2.048 / 4096, 3.3 / 4096
MAX_LOAD_VOLTS = 1.7  # below the chip's supply, even if the DAC's reference is 2% high
READINGS = 32  # of each output line, for one held state
BATCH = 4  # conversions: the PIO's queue of results holds no more
SETTLE_US = 20  # after a change of the address, the DAC or the strobe
POWER_UP_US = 1_000_000
MIN_TICKS = 3


def converter_program() -> None:
    """One frame of 17 clocks at 0.9 MHz, for either converter, which may enclose a run.

    The ADC follows its input until the fourth clock falls. That edge also ends the run, so the
    result is the output at the run's last instant.
    """
    pull().side(0)  # the run's ticks less two, or zero for no run
    mov(y, osr).side(0)
    pull().side(0)  # the bits to send, from the top
    set(x, 3).side(0)
    label("command")
    out(pins, 1).side(0)[13]  # which also selects the ADC
    jmp(x_dec, "command").side(1)[13]
    jmp(not_y, "held").side(1)
    set(pins, 0).side(1)
    label("running")
    jmp(y_dec, "running").side(1)
    label("held")
    set(pins, 1).side(0)
    set(x, 12).side(0)
    label("result")
    out(pins, 1).side(0)[13]
    in_(pins, 1).side(1)[12]
    jmp(x_dec, "result").side(1)
    mov(pins, invert(null)).side(0)[13]
    push().side(0)


def scan_program() -> None:
    """One bit into the register, with a gap between its two clocks."""
    pull().side(0)
    out(pins, 1).side(0)
    nop().side(1)
    nop().side(0)
    nop().side(2)


class BoardPins:
    """The board's pins, with the project selected and every neuron held."""

    def __init__(self, project: str, names: dict) -> None:
        """`names` has the firmware's name of the pin at each of the chip's ports."""
        import machine
        import rp2
        from ttboard.demoboard import DemoBoard
        from ttboard.mode import RPMode
        from utime import sleep_us

        board = DemoBoard.get()
        if not board.shuttle.has(project):
            raise OSError("This board's shuttle has no project " + project)
        if board.mode != RPMode.ASIC_RP_CONTROL:
            board.mode = RPMode.ASIC_RP_CONTROL
        if not board.shuttle.get(project).enable():
            raise OSError("The firmware refuses to enable " + project)
        board.clock_project_stop()
        machine.freq(SYSTEM_HERTZ)
        self._shuttle, self._output, self.wait = board.shuttle, machine.Pin.OUT, sleep_us
        pins = {}
        for port, name in list(names.items()) + list(KIT_PINS.items()):
            pin = getattr(board.pins, name)
            if name.startswith("ui_in") and pin.is_input:  # the firmware found it driven high
                raise OSError("Turn off the DIP switch of " + name + ", and reset the board")
            pins[port] = pin.raw_pin
            if port not in ("scan_out", "result"):
                pin.raw_pin.init(self._output, value=port in ("hold", "adc", "dac"))
        self._pins = pins
        self._address = [pins[port] for port in sorted(pins) if port.startswith("address")]
        self._results = array("I", [0] * BATCH)

        low, high = rp2.PIO.OUT_LOW, rp2.PIO.OUT_HIGH
        rp2.PIO(1).remove_program()  # the firmware uses the first PIO, and we use the second
        self._converters = rp2.StateMachine(
            4,
            rp2.asm_pio(set_init=high, out_init=(low, high), sideset_init=low)(converter_program),
            freq=TICK_HERTZ,
            set_base=pins["hold"],
            out_base=pins["data"],
            sideset_base=pins["clock"],
            in_base=pins["result"],
        )
        self._machines = [self._converters]
        if "scan_in" in pins:
            right = rp2.PIO.SHIFT_RIGHT
            assemble = rp2.asm_pio(out_init=low, sideset_init=(low, low), out_shiftdir=right)
            self._scan = rp2.StateMachine(
                5,
                assemble(scan_program),
                freq=SCAN_HERTZ,
                out_base=pins["scan_in"],
                sideset_base=pins["scan_a"],
            )
            self._machines.append(self._scan)
        for each in self._machines:
            each.active(1)

    def shift(self, bits: str) -> None:
        self._scan.put(bits.encode())  # the lowest bit of the character "0" or "1" is its value
        self.wait(2 * SETTLE_US)  # five bits may still be on their way

    def scan_out(self) -> int:
        return self._pins["scan_out"].value()

    def address(self, state: int) -> None:
        for bit, pin in enumerate(self._address):
            pin.value(state >> bit & 1)

    def strobe(self, microseconds: int) -> None:
        pin = self._pins["strobe" if "strobe" in self._pins else "reset"]
        pin.value(1)
        self.wait(microseconds)
        pin.value(0)

    def set_dac(self, line: int, code: int) -> None:
        self._pins["dac"].value(0)
        self._frame(0, (line << 15 | 0x3000 | code) << 16)  # a gain of 1, and the output on
        self._pins["dac"].value(1)

    def run(self, ticks: int) -> None:
        self._frame(ticks - 2, 0)

    def sample(self, line: int, ticks: int) -> int:
        """Runs, and gives the ADC's code for one output line as the run ends."""
        return self._frame(ticks - 2, _adc_command(line))

    def mean(self, line: int) -> float:
        """The mean of the ADC's codes for one output line."""
        frames, total = array("I", [0, _adc_command(line)] * BATCH), 0
        for _ in range(READINGS // BATCH):
            self._converters.put(frames)
            total += sum(self._converters.get(self._results))
        return total / READINGS

    def close(self) -> None:
        for each in self._machines:
            each.active(0)
        self._pins["hold"].init(self._output, value=0)  # which takes it back from the PIO
        self._shuttle.disable()

    def _frame(self, loops: int, bits: int) -> int:
        self._converters.put(array("I", [loops, bits]))
        return self._converters.get()


def _adc_command(line: int) -> int:
    return (0b1101 | line << 1) << 28  # start, single-ended, the channel, highest bit first


class TileDriver:
    """It loads, runs, holds and reads a tile. Volts are differential, at the chip's pins."""

    def __init__(self, pins: BoardPins, states: int, load_us: int, common_volts: float) -> None:
        self.pins, self.states, self.load_us = pins, states, load_us
        self.set_common(common_volts)
        pins.wait(POWER_UP_US)

    def set_common(self, volts: float) -> None:
        """Sets the mean of the two load pins, for every later load."""
        self.common_volts = volts

    def write(self, bits: str) -> None:
        """Shifts these into the register, from left to right."""
        if bits:
            self.pins.shift(bits)

    def exchange(self, bits: str) -> str:
        """The same, but slowly, and it gives the bits that come out."""
        old = ""
        for bit in bits:
            old += str(self.pins.scan_out())
            self.pins.shift(bit)
        return old

    def load(self, volts: list) -> None:
        """Loads each state. With no volts, it loads the start that the register holds."""
        for state, each in enumerate(volts):
            minus = round((self.common_volts - each / 2) / DAC_STEP_VOLTS)
            for line, code in enumerate((minus + round(each / DAC_STEP_VOLTS), minus)):
                self.pins.set_dac(line, max(0, min(code, int(MAX_LOAD_VOLTS / DAC_STEP_VOLTS))))
            self._select(state)
            self._strobe()
        if not volts:
            self._strobe()

    def run(self, seconds: float, shown: int = 0) -> None:
        """Lets the loaded chip go, and then holds it. The outputs show the state `shown`."""
        self._select(shown)
        if (ticks := round(seconds * TICK_HERTZ)) >= MIN_TICKS:
            self.pins.run(ticks)

    def read_lines(self) -> list:
        """For each held state, the volts of the plus and of the minus output."""
        lines = []
        for state in range(self.states):
            self._select(state)
            lines.append([self.pins.mean(line) * ADC_STEP_VOLTS for line in (0, 1)])
        return lines

    def read(self, wait_seconds: float = 0) -> list:
        self.pins.wait(round(wait_seconds * 1e6))
        return [plus - minus for plus, minus in self.read_lines()]

    def run_and_read(self, volts: list, seconds: float) -> list:
        self.load(volts)
        self.run(seconds)
        return self.read()

    def sample(self, volts: list, seconds: float, state: int) -> float:
        """A running state, this long after the release. Each of its two lines takes a run."""
        codes = []
        for line in (0, 1):
            self.load(volts)
            self._select(state)
            codes.append(self.pins.sample(line, max(round(seconds * TICK_HERTZ), MIN_TICKS)))
        return (codes[0] - codes[1]) * ADC_STEP_VOLTS

    def repeat(self, volts: list, seconds: float, state: int, count: int) -> None:
        """Makes the same run many times, for an oscilloscope."""
        for _ in range(count):
            self.load(volts)
            self.run(seconds, state)

    def close(self) -> None:
        """Takes the volts off the load pins, and then the power off the tile."""
        for line in (0, 1):
            self.pins.set_dac(line, 0)
        self.pins.close()

    def _select(self, state: int) -> None:
        self.pins.address(state)
        self.pins.wait(SETTLE_US)

    def _strobe(self) -> None:
        self.pins.strobe(self.load_us)
        self.pins.wait(SETTLE_US)
