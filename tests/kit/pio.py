"""An interpreter of the RP2's PIO, cycle by cycle, for the instructions that the driver has."""

from collections import deque

DEPTH, WORD = 4, 2**32 - 1


class Machine:
    def __init__(self, board, program, hertz, bases):
        self.board, self.hertz, self.active, self.seconds = board, hertz, False, board.seconds
        self.listing, self.labels, groups, self.shifts_right = program
        self.tx, self.rx, self.pc = deque(), deque(), 0
        self.registers = {"x": 0, "y": 0, "osr": 0, "isr": 0, "~null": WORD}
        self.input, self.pins = bases.get("in_base"), {}
        for group, levels in groups.items():
            if levels is not None:
                levels = [levels] if isinstance(levels, int) else levels
                self.pins[group] = [bases[f"{group}_base"] + k for k in range(len(levels))]
                for gpio, level in zip(self.pins[group], levels, strict=True):
                    assert gpio < 32  # a PIO reaches no further, unless its base is moved
                    board.owners[gpio] = self
                    board.drive({gpio: level & 1}, self.seconds)
        assert max(each[3] for each in self.listing) < 32 >> len(self.pins["sideset"])

    def step(self):
        """One instruction. A stalled one still sets its side pins, and gives False."""
        name, operands, side, delay = self.listing[self.pc]
        registers, following = self.registers, (self.pc + 1) % len(self.listing)
        levels = self._spread("sideset", side)
        if (name == "pull" and not self.tx) or (name == "push" and len(self.rx) == DEPTH):
            self._drive(levels)
            return False
        match name, *operands:
            case "jmp", condition, label:
                register = condition.replace("not_", "").replace("_dec", "")
                if bool(registers[register]) != condition.startswith("not_"):
                    following = self.labels[label]
                if following == self.pc:  # a loop on itself changes nothing until it ends
                    delay += (registers[register] - 1) * (1 + delay)
                    registers[register] = 1
                if condition.endswith("_dec"):
                    registers[register] = registers[register] - 1 & WORD
            case "out", "pins", count:
                osr = registers["osr"]
                bits = osr & 2**count - 1 if self.shifts_right else osr >> 32 - count
                registers["osr"] = osr >> count if self.shifts_right else osr << count & WORD
                levels = self._spread("out", bits) | levels
            case "in_", "pins", 1:
                registers["isr"] = registers["isr"] << 1 & WORD | self.board.level(self.input)
            case "set", "pins", value:
                levels = self._spread("set", value) | levels
            case "set", register, value:
                assert value < 32
                registers[register] = value
            case "mov", "pins", source:
                levels = self._spread("out", registers[source]) | levels
            case "mov", register, source:
                registers[register] = registers[source]
            case ("pull",):
                registers["osr"] = self.tx.popleft()
            case ("push",):
                self.rx.append(registers["isr"])
                registers["isr"] = 0
            case other:
                assert other == ("nop",), other
        self._drive(levels)
        self.pc, self.seconds = following, self.seconds + (1 + delay) / self.hertz
        return True

    def run_until(self, seconds):
        while self.active and self.seconds < seconds and self.step():
            pass
        self.seconds = max(self.seconds, seconds)

    def run_while(self, blocked):
        while blocked():
            assert self.active and self.step(), "The board would wait for ever."

    def _spread(self, group, value):
        return {gpio: value >> k & 1 for k, gpio in enumerate(self.pins[group])}

    def _drive(self, levels):
        self.board.drive(levels, self.seconds)
