"""What is done to the chip's pins, and when, to load a start and let it go."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.models.system import Floats

SETUP_SECONDS = 2e-6
QUIET_SECONDS = 50e-6  # before a release: the weak bias lines recover from the address's edges
ZERO_SECONDS = 250e-6  # from any state; the summing lines settle with about 15 us
STROBE_SECONDS = 6e-6  # a neuron's output slews through its whole range in three


@dataclass
class Stimulus:
    """A script: each pin's changes as (seconds, volts), and when each run is released."""

    changes: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    releases: list[float] = field(default_factory=list)
    seconds: float = 0.0

    def drive(self, seconds: float, **volts: float) -> None:
        """Set these pins, then wait."""
        for pin, value in volts.items():
            if not self.changes[pin] or self.changes[pin][-1][1] != value:
                self.changes[pin].append((self.seconds, value))
        self.seconds += seconds

    def release(self, seconds: float, **volts: float) -> None:
        self.releases.append(self.seconds)
        self.drive(seconds, **volts)


def stimulus(
    design: Design, outputs: Floats, run_seconds: float, wait_seconds: float = 0.0
) -> Stimulus:
    """`outputs` is the start, in shares of the full scale. Nothing moves until `wait_seconds`."""
    script = Stimulus(seconds=wait_seconds)
    (_by_address if design.addressed else _all_at_once)(script, design, outputs, run_seconds)
    return script


def _all_at_once(script: Stimulus, design: Design, outputs: Floats, run_seconds: float) -> None:
    for nets, plus, minus in zip(design.nets, *design.load_pins(outputs), strict=True):
        script.drive(0, **{f"{nets.load}_p": plus, f"{nets.load}_m": minus})
    high = design.corner.supply_volts
    if design.zeroes:  # at time zero it has been so for ever
        script.drive(SETUP_SECONDS, zero_n=0, reset=0)
        script.drive(SETUP_SECONDS, zero_n=high)
    script.drive(QUIET_SECONDS if design.zeroes else SETUP_SECONDS, reset=high)
    script.release(run_seconds, reset=0)


def _by_address(script: Stimulus, design: Design, outputs: Floats, run_seconds: float) -> None:
    """The pads show one state at a time, so the same start is run once for each."""
    high = design.corner.supply_volts

    def address(state: int) -> dict[str, float]:
        bits = range(address_bits(len(outputs)))
        return {f"address{bit}": high * (state >> bit & 1) for bit in bits}

    def load(output: float, **choice: float) -> None:
        (plus,), (minus,) = design.load_pins(np.array([output]))
        # At time zero the strobe is already high, or no neuron would have an operating point.
        script.drive(SETUP_SECONDS * bool(script.changes), in_p=plus, in_m=minus, **choice)
        script.drive(STROBE_SECONDS, strobe=high)
        script.drive(SETUP_SECONDS, strobe=0)

    for shown in range(len(outputs)):
        if design.zeroes:
            (rest,), _ = design.load_pins(np.zeros(1))
            script.drive(0, in_p=rest, in_m=rest, strobe=0, **address(0))
            script.drive(ZERO_SECONDS if shown else SETUP_SECONDS, rst_n=high, every=high)
            script.drive(SETUP_SECONDS, every=0)
            script.drive(SETUP_SECONDS, rst_n=0)
        load(0, rst_n=0, every=high, **address(0))
        for state, output in enumerate(outputs):  # zeros too: clearing shares out the offsets
            load(output, every=0, **address(state))
        script.drive(QUIET_SECONDS, every=0, **address(shown))
        script.release(run_seconds, rst_n=high)
