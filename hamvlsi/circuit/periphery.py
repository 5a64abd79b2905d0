"""This module describes how a chip's pins reach its neurons, and how they are driven in time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

BENCH = "bench_"  # before a port's name, it names the far side of that port's pad
ADDRESS = "address"  # before the number of a bit, it names a port
SETUP_SECONDS = 2e-6
QUIET_SECONDS = 50e-6  # before a release: the weak bias lines recover from the logic's edges
AUTO_ZERO_SECONDS = 250e-6  # from any state; the summing lines settle with about 15 us
POWER_UP_SECONDS = 1.0  # twice what the weakest bias line may take to settle
# The masters' clock, and the slaves'. Two pins that never overlap leave no race to lose.
SCAN_CLOCKS = ("scan_a", "scan_b")
SCAN_SECONDS = 100e-9  # of each level of a clock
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
    # A real chip needs its first levels for this long. A simulation begins with them settled.
    settling_seconds: float = 0.0

    def drive(self, seconds: float, **volts: float) -> None:
        """Set these pins, then wait."""
        for pin, value in volts.items():
            if not self.changes[pin] or self.changes[pin][-1][1] != value:
                self.changes[pin].append((self.seconds, value))
        self.seconds += seconds

    def release(self, seconds: float, **volts: float) -> None:
        self.releases.append(self.seconds)
        self.drive(seconds, **volts)

    def shift(self, bits: Iterable[float], high_volts: float) -> None:
        """Shifts bits into the register. `scan_out` shows each old one before that bit's clocks."""
        for bit in bits:
            self.drive(SCAN_SECONDS, scan_in=bit * high_volts)
            for clock in SCAN_CLOCKS:
                self.drive(SCAN_SECONDS, **{clock: high_volts})
                self.drive(SCAN_SECONDS, **{clock: 0})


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
