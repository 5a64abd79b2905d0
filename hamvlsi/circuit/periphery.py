"""This module describes how a chip's pins reach its neurons, and how they are driven in time."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

BENCH = "bench_"  # before a port's name, it names the far side of that port's pad
SETUP_SECONDS = 2e-6
QUIET_SECONDS = 50e-6  # before a release: the weak bias lines recover from the logic's edges
# The ports of an addressed chip, but for the bits of its address.
ADDRESSED_PORTS = (
    "vdd",
    "vss",
    "bias",
    "in_p",
    "in_m",
    "pad_p",
    "pad_m",
    "rst_n",
    "every",
    "strobe",
)

Volts = tuple[float, float]  # on the plus and the minus wire


@dataclass
class Stimulus:
    """A stimulus lists each pin's changes as (seconds, volts), and when each run is released."""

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


@dataclass(frozen=True)
class Loading:
    """A loading holds what a stimulus needs to know to load a start."""

    stems: Sequence[str]  # of each neuron's own load pins, where it has them
    start_volts: Sequence[Volts]  # that load each neuron's start
    zero_volts: Volts  # that load a zero
    supply_volts: float
    auto_zeroes: bool


@dataclass(frozen=True)
class Periphery:
    """A periphery is the way from a target's pins to the neurons. The cell library builds it."""

    load_and_run: Callable[[Stimulus, Loading, float], None]  # with the seconds of a run
    # The stem of the ports at which a buffer shows the addressed neuron. If there is none, every
    # neuron has its own load pins, and is read at its own output.
    output: str | None = None
    pin_names: Mapping[str, str] = field(default_factory=dict)  # outside the chip, by port
    # Those of these ports that a chip has take the analog pins in order, since each is paid for.
    analog_ports: tuple[str, ...] = ()
    analog_pins: tuple[str, ...] = ()
    padded_ports: tuple[str, ...] = ()  # each is reached through a pad with these parasitics
    pad_ohms: float = 0
    pad_farads: float = 0

    @property
    def addressed(self) -> bool:
        return self.output is not None


def address_bits(states: int) -> int:
    return (states - 1).bit_length()


def addressed_ports(states: int) -> tuple[str, ...]:
    return *ADDRESSED_PORTS, *(f"address{bit}" for bit in range(address_bits(states)))
