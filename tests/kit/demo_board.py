"""A demo board on a pty: a real MicroPython, whose pins are wired to the kit and a simulated chip.

Its clock is virtual. The parts follow their datasheets' protocols, and every breach of a timing is
recorded in `faults`.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import tty
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from pio import DEPTH, Machine

# The firmware's map of version 3 of the board.
GPIOS = {
    f"{bus}{k}": first + k
    for bus, first in [("ui_in", 17), ("uio", 25), ("uo_out", 33)]
    for k in range(8)
}
WRITE_SECONDS = 178e-6
CLOCK, DATA, ADC, RESULT, DAC = (GPIOS[f"uio{k}"] for k in range(3, 8))
HOLD, STROBE, SCAN_OUT = GPIOS["ui_in6"], GPIOS["ui_in7"], GPIOS["uo_out0"]
SCAN_IN, SCAN_A, SCAN_B = (GPIOS[f"uio{k}"] for k in range(3))
ADC_HALF_CLOCK_SECONDS = 0.5 / 0.9e6


class Board:
    def __init__(self, die, design, write_seconds=WRITE_SECONDS, cut=(), switched=()):
        """The pins in `cut` have no wire, and those in `switched` have their DIP switch on."""
        self.die, self.project, self.write_seconds = die, design.name, write_seconds
        self.cut, self.switched = {GPIOS[name] for name in cut}, switched
        self.address = [GPIOS[f"ui_in{k}"] for k in range((design.system.size - 1).bit_length())]
        self.load_seconds = design.sequencer().load_seconds
        self.seconds, self.powered_at, self.hertz = 0.0, None, 150_000_000
        self.levels, self.changed_at = defaultdict(int), defaultdict(float)
        self.owners, self.machines, self.programs = {}, {}, 0
        self.faults, self.runs = set(), []
        self.codes, self.dac_bits, self.adc_bits, self.adc_out = [0, 0], [], [], []
        self.master = 0

    # What MicroPython calls.

    def serve(self, name, *arguments):
        if name not in ("sleep", "pin_named"):
            self.sleep(self.write_seconds * 1e6)
        return getattr(self, name)(*arguments)

    def sleep(self, microseconds):
        self.seconds += microseconds / 1e6
        for each in self.machines.values():
            each.run_until(self.seconds)

    def pin_named(self, name):
        return GPIOS[name], name in self.switched or not name.startswith("ui_in")

    def has_project(self, name):
        return name == self.project

    def enable(self, on):
        self.powered_at = self.seconds if on else None
        return True

    def set_frequency(self, hertz):
        self.hertz = hertz

    def init_pin(self, gpio, is_output, level):
        assert is_output and gpio not in (RESULT, SCAN_OUT)
        self.owners[gpio] = self
        self.write_pin(gpio, level)

    def write_pin(self, gpio, level):
        assert self.owners[gpio] is self  # and not the PIO
        self.drive({gpio: level}, self.seconds)

    def read_pin(self, gpio):
        return self.level(gpio)

    def clear_programs(self, block):
        self.programs = 0

    def init_machine(self, number, program, hertz, bases):
        self.programs += len(program[0])
        assert self.programs <= 32 and self.hertz % hertz == 0  # a fraction would jitter
        self.machines[number] = Machine(self, program, hertz, bases)

    def activate(self, number, on):
        self.machines[number].active = bool(on)

    def put(self, number, words):
        machine = self.machines[number]
        for word in words:
            machine.run_while(lambda: len(machine.tx) == DEPTH)
            machine.tx.append(word)
        self.seconds = max(self.seconds, machine.seconds)

    def get(self, number, count):
        machine, words = self.machines[number], []
        for _ in range(count):
            machine.run_while(lambda: not machine.rx)
            words.append(machine.rx.popleft())
        self.seconds = max(self.seconds, machine.seconds)
        return words

    # The wires.

    def level(self, gpio):
        if gpio in self.cut:
            return 0
        return self.die.register[-1] if gpio == SCAN_OUT else self.levels[gpio]

    def drive(self, levels, seconds):
        edges = [x for x in levels if levels[x] != self.levels[x] and x not in self.cut]
        if not edges:
            return
        self.die.seconds = seconds
        # The ADC samples before the chip has noticed a hold that comes with the same edge.
        for gpio in sorted(edges, key=lambda each: each != CLOCK):
            self.levels[gpio] = high = levels[gpio]
            if gpio in (CLOCK, ADC, DAC):
                self._converters(gpio, high, seconds - self.changed_at[gpio])
            elif gpio != DATA and self.powered_at is not None:
                self._chip(gpio, high, seconds - self.changed_at[gpio])
            self.changed_at[gpio] = seconds

    def _require(self, name, is_met):
        if not is_met:
            self.faults.add(name)

    def _since(self, *gpios):
        return self.die.seconds - max(self.changed_at[each] for each in gpios)

    @property
    def _state(self):
        return sum(self.levels[gpio] << k for k, gpio in enumerate(self.address))

    def _chip(self, gpio, high, lasted):
        if gpio in (SCAN_A, SCAN_B):
            self._require("scan", lasted > 1e-7 and not self.levels[SCAN_A] & self.levels[SCAN_B])
            if high and gpio == SCAN_A:
                self.master = self.levels[SCAN_IN]
            elif high:
                self.die.shift(self.master)
        elif gpio == STROBE and high:
            self._require("power-up", self.die.seconds - self.powered_at > 300e-6)
            self._require("setup", self.levels[HOLD] and self._since(DAC, *self.address) > 5e-6)
        elif gpio == STROBE:
            self._require("load", lasted >= self.load_seconds)
            self.die.load(self._state, self.codes)
        elif gpio == HOLD and high and self.changed_at[HOLD]:
            self.runs.append(lasted)
            self.die.seconds -= lasted
            self.die.run(lasted)
        elif gpio in self.address:
            self._require("address", not self.levels[STROBE] and self._since(STROBE) > 2e-6)

    def _converters(self, gpio, high, lasted):
        if gpio == DAC:
            if high and len(self.dac_bits) >= 16:  # it ignores any further clocks
                word = int("".join(map(str, self.dac_bits[:16])), 2)
                self._require("DAC's gain", word >> 12 & 3 == 3)
                self.codes[word >> 15] = word & 0xFFF
            self.dac_bits = []
        elif gpio == ADC:
            self._require("ADC's select", high or lasted > 500e-9)
            self.adc_bits, self.adc_out, self.levels[RESULT] = [], [], 0
        elif not self.levels[DAC]:  # the ADC may listen too, but no one reads its answer
            self.dac_bits += [self.levels[DATA]] * high
        elif not self.levels[ADC]:
            self._require("ADC's clock", lasted >= ADC_HALF_CLOCK_SECONDS)
            self._adc_clock(high)

    def _adc_clock(self, high):
        if high:
            if self.adc_bits or self.levels[DATA]:  # the first high bit starts it
                self.adc_bits.append(self.levels[DATA])
            return
        if len(self.adc_bits) == 4:
            _, single_ended, line, highest_first = self.adc_bits
            self._require("ADC's mode", single_ended and highest_first)
            self._require("settling", self._since(*self.address) > 25e-6)
            if self.levels[HOLD]:
                volts = self.die.held_volts(self._state, line)
            else:
                volts = self.die.running_volts(self._state, line, self._since(HOLD))
            self.adc_out = list(f"0{self.die.converters.adc_codes(line, volts)[0]:012b}")
        self.levels[RESULT] = int(self.adc_out.pop(0)) if self.adc_out else 0


@cache
def micropython():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    found = shutil.which("micropython", path=path)
    recent = "import sys; assert sys.implementation.version[:2] >= (1, 29)"
    if not found or subprocess.run([found, "-c", recent], capture_output=True).returncode:
        pytest.skip("It needs MicroPython 1.29, which `make micropython` installs.")
    return found


@contextmanager
def plugged_in(board):
    """The path of the serial port behind which MicroPython runs this board."""
    program = micropython()
    (inside, port), (calls, to_board), (from_board, replies) = os.openpty(), os.pipe(), os.pipe()
    tty.setraw(port)
    process = subprocess.Popen(
        [program, "-i", Path(__file__).with_name("firmware.py")],
        stdin=inside,
        stdout=inside,
        env={"CALLS": str(to_board), "REPLIES": str(from_board)},
        pass_fds=(to_board, from_board),
    )
    for each in to_board, from_board:
        os.close(each)

    def serve():
        with os.fdopen(calls) as reader, os.fdopen(replies, "w", 1) as writer:
            for line in reader:
                print(json.dumps(board.serve(*json.loads(line))), file=writer)

    server = threading.Thread(target=serve)
    server.start()
    try:
        greeting = b""
        while b">>> " not in greeting:
            greeting += os.read(port, 1)
        yield os.ttyname(port)
    finally:
        process.kill()
        process.wait()
        server.join()
        for each in inside, port:
            os.close(each)
