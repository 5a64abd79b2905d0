"""It runs in MicroPython, and stands for the modules of the demo board's firmware.

Each call to the hardware goes down a pipe, to the board in `demo_board.py`.
"""

# ruff: noqa: PTH123, SIM115, SIM905

import json
import os
import sys

_calls = open("/dev/fd/" + os.getenv("CALLS"), "w")
_replies = open("/dev/fd/" + os.getenv("REPLIES"))


def call(*message):
    _calls.write(json.dumps(message) + "\n")
    return json.loads(_replies.readline())


class Module:
    def __init__(self, name, **members):
        for key, value in members.items():
            setattr(self, key, value)
        sys.modules[name] = self


class Pin:
    IN, OUT = 0, 1

    def __init__(self, gpio):
        self.gpio = gpio

    def init(self, mode, *, value):
        call("init_pin", self.gpio, mode == Pin.OUT, int(value))

    def value(self, level=None):
        return call("read_pin", self.gpio) if level is None else call("write_pin", self.gpio, level)


class PIO:
    OUT_LOW, OUT_HIGH, SHIFT_RIGHT = 2, 3, 1

    def __init__(self, number):
        self.number = number

    def remove_program(self):
        call("clear_programs", self.number)


class Instruction(list):
    """Its name and operands, and then its side-set and its delay."""

    def side(self, value):
        self.append(value)
        self.append(0)
        return self

    def __getitem__(self, delay):
        self[-1] = delay
        return self


def asm_pio(*, out_init, sideset_init, set_init=None, out_shiftdir=0):
    def assemble(function):
        listing, labels = [], {}

        def emitter(name):
            def emit(*operands):
                listing.append(Instruction([name, operands]))
                return listing[-1]

            return emit

        names = {each: emitter(each) for each in "pull push mov set out in_ jmp nop".split()}
        names.update({each: each for each in "pins x y osr null x_dec y_dec not_y".split()})
        names["invert"] = lambda source: "~" + source
        names["label"] = lambda name: labels.update({name: len(listing)})
        own = function.__globals__.copy()
        function.__globals__.update(names)
        function()
        function.__globals__.clear()
        function.__globals__.update(own)
        groups = {"out": out_init, "sideset": sideset_init, "set": set_init}
        return [list(each) for each in listing], labels, groups, out_shiftdir

    return assemble


class StateMachine:
    def __init__(self, number, program, *, freq, **bases):
        self.number = number
        call("init_machine", number, program, freq, {key: x.gpio for key, x in bases.items()})

    def active(self, on):
        call("activate", self.number, on)

    def put(self, words):
        call("put", self.number, list(words))

    def get(self, buffer=None):
        if buffer is None:
            return call("get", self.number, 1)[0]
        for k, word in enumerate(call("get", self.number, len(buffer))):
            buffer[k] = word
        return buffer


class StandardPin:
    def __init__(self, name):
        gpio, self.is_input = call("pin_named", name)
        self.raw_pin = Pin(gpio)


class Pins:
    def __getattr__(self, name):
        return StandardPin(name)


class Shuttle:
    def has(self, name):
        return call("has_project", name)

    def get(self, name):
        return self

    def enable(self):
        return call("enable", True)

    def disable(self):
        call("enable", False)


class DemoBoard:
    mode, pins, shuttle = 1, Pins(), Shuttle()

    @classmethod
    def get(cls):
        return cls()

    def clock_project_stop(self):
        pass


class RPMode:
    ASIC_RP_CONTROL = 1


Module("machine", Pin=Pin, freq=lambda hertz: call("set_frequency", hertz))
Module("rp2", PIO=PIO, StateMachine=StateMachine, asm_pio=asm_pio)
Module("utime", sleep_us=lambda microseconds: call("sleep", microseconds))
Module("ttboard")
Module("ttboard.demoboard", DemoBoard=DemoBoard)
Module("ttboard.mode", RPMode=RPMode)
