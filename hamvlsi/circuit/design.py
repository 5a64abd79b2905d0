"""A design is a network's program on the hardware that runs it, in one corner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from hamvlsi.cache import cached_property
from hamvlsi.circuit.deck import MODELS_FILE, Deck
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.periphery import BENCH, POWER_UP_SECONDS, Loading, Stimulus
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import Scaling
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
from hamvlsi.spice.evaluated import with_evaluated_devices
from hamvlsi.spice.fanout import branched

CHIP = "xchip"  # the chip's instance in every deck
SOURCE_STEP_VOLTS = 1e-3  # of a modest test bench
LIMIT_SECONDS_A_DEVICE = 0.2


@dataclass(frozen=True)
class Probe:
    """A probe reads a state as (v(plus) - v(minus)) / volts_per_unit + offset."""

    plus: str
    minus: str
    volts_per_unit: float
    offset: float = 0.0

    @staticmethod
    def inside(stem: str, volts_per_unit: float, offset: float = 0.0) -> "Probe":
        """A probe on one of the top cell's differential nets."""
        return Probe(f"{CHIP}.{stem}_p", f"{CHIP}.{stem}_m", float(volts_per_unit), float(offset))


@dataclass(frozen=True)
class DroppedWeight:
    """A dropped weight is one that is too small to build. It is in the user's units."""

    target: str
    source: str | None  # None for a constant input
    weight: float
    states: tuple[int, ...]  # the numbers of its target and its sources


@dataclass(frozen=True, eq=False)
class Program:
    """A program maps one network's states and time onto a chip."""

    system: System  # what the circuit follows, in the user's units
    scaling: Scaling
    rate: float  # what a synapse of weight 1 stands for, in the user's unit of time
    seconds_per_unit: float  # in the typical corner
    dropped: tuple[DroppedWeight, ...]
    signal_volts: tuple[float, ...] = ()  # on each drive's pins for a signal of 1, as designed
    notes: tuple[str, ...] = ()  # how the network was fitted to a programmable chip
    # If the drives' pins are the gates of differential pairs: the signals that would saturate them.
    signal_full_scales: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Design(ABC):
    """A design is a program on its hardware, in one corner.

    Each cell library has its own kind, which holds what was measured of that library's cells.
    An output is a neuron's state as a fraction of its full scale.
    """

    hardware: Hardware
    program: Program
    corner: Corner
    on_bench: bool = field(default=False, kw_only=True)  # real sources drive its load pins
    extracted: str | None = field(default=None, kw_only=True)  # a post-layout netlist to simulate

    probed: ClassVar[bool] = False  # a probe loads each of its output pins
    max_step_error: ClassVar[float] = 0.003  # of its trajectory, from ngspice's time step
    reads_exponentials: ClassVar[bool] = True  # it is judged at its readouts, if it has any
    power_up_seconds: ClassVar[float] = POWER_UP_SECONDS  # until it can be loaded
    options: ClassVar[tuple[str, ...]] = ()  # SPICE lines that every deck of it needs

    @property
    @abstractmethod
    def unit_rate(self) -> float:
        """What a synapse of weight 1 stands for, per second."""

    @property
    @abstractmethod
    def min_weight(self) -> float:
        """The smallest weight that the library builds."""

    @property
    @abstractmethod
    def farads(self) -> float:
        """The capacitance of a neuron's integrator."""

    @property
    @abstractmethod
    def full_scale_volts(self) -> float:
        """The voltage of a neuron's output at its full scale."""

    @property
    @abstractmethod
    def output_gain(self) -> float:
        """The gain from a neuron's output to where it is read."""

    @abstractmethod
    def exact_load_volts(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The voltages on the plus and the minus load pin that set these outputs."""

    @abstractmethod
    def outputs_loaded_by(self, difference_volts: Floats) -> Floats:
        """The inverse of `exact_load_volts`, from the difference between the two pins."""

    @abstractmethod
    def other_probes(self) -> dict[str, Probe]:
        """The probes beside those of the states, by label."""

    @abstractmethod
    def first_guesses(self) -> dict[str, float]:
        """The voltages of enough nets for ngspice to find the operating point quickly."""

    @abstractmethod
    def at(self, corner: Corner) -> "Design":
        """The same chip in another corner, with the volts that a bench would find there."""

    @property
    @abstractmethod
    def doubtful_delay_seconds(self) -> float:
        """The delay in each neuron by which extractors may differ, and that no trim takes out."""

    @property
    def state_map(self) -> StateMap | None:
        """The map from the probes' readings to the states, if a calibration found one."""
        return None

    @property
    def probe_delay_seconds(self) -> float:
        """From a release until the probes show its start."""
        return 0.0

    @property
    def pin_delay_seconds(self) -> float:
        """From a release until the output pins show its start."""
        return 0.0

    @property
    def signal_volts(self) -> Floats:
        """The volts between each drive's pins for a unit of a small signal."""
        return np.array(self.program.signal_volts)

    @property
    def signal_lead_seconds(self) -> Floats:
        """How long before the release each drive's signal starts, to make up for its lag."""
        return np.zeros(len(self.system.drives))

    @property
    def signal_common_volts(self) -> float:
        """The common mode of the drives' pins."""
        return 0.0

    @property
    def register(self) -> str:
        """The bits that its register is loaded with, in the order of shifting."""
        return ""

    def reference(self, ideal: Reference) -> Reference:
        """The network's reference, built as this chip has it. Most chips were made to match."""
        return ideal

    def starting(self, ideal: Reference) -> "Design":
        """The design for another of the network's starts, which its register may hold."""
        return self

    def has_model_at(self, outputs: Floats) -> bool:
        """Whether its library can find the small motions about these outputs."""
        return True

    def initial_volts(self) -> dict[str, float]:
        """Those of the nets that have no operating point as a transient begins."""
        return {}

    def guided(self, deck: Deck) -> Deck:
        """The deck with the chip's first guesses, as our own runs have it."""
        return replace(deck, guesses=self.first_guesses())

    def delivered(self, deck: Deck) -> Deck:
        """The testbench in the form that runs on the netlist as it is written."""
        return deck

    def stimulus(
        self, outputs: Floats | None = None, run_seconds: float = 1, wait_seconds: float = 0
    ) -> Stimulus:
        """It loads `outputs`, or else zeros. No pin moves until `wait_seconds`."""
        hardware, script = self.hardware, Stimulus(seconds=wait_seconds)
        start = np.zeros(hardware.neuron_count) if outputs is None else outputs
        zero_volts, *start_volts = zip(*self.load_volts(np.r_[0, start]), strict=True)
        stems, supply_volts = [nets.load for nets in hardware.nets], self.corner.supply_volts
        loading = Loading(stems, start_volts, zero_volts, supply_volts, hardware.auto_zeroes)
        hardware.periphery.load_and_run(script, loading, run_seconds)
        return script

    def outputs_loaded_for(self, outputs: Floats) -> Floats:
        """The start that the nominal chip has when its pins are set for `outputs`."""
        return self.outputs_loaded_by(np.subtract(*self.load_volts(outputs)))

    def at_pins(self, probes: list[Probe]) -> list[Probe]:
        """The states' probes, moved to the pads if the chip has any."""
        if not (pad := self.hardware.periphery.output):
            return probes
        plus, minus, gain = f"{BENCH}{pad}_p", f"{BENCH}{pad}_m", self.output_gain
        return [Probe(plus, minus, each.volts_per_unit * gain, each.offset) for each in probes]

    @property
    def name(self) -> str:
        return self.hardware.name

    @property
    def hash(self) -> str:
        return self.hardware.hash

    @property
    def system(self) -> System:
        return self.program.system

    @property
    def scaling(self) -> Scaling:
        return self.program.scaling

    @property
    def seconds_per_unit(self) -> float:
        return float(self.program.rate / self.unit_rate)

    @property
    def typical_seconds_per_unit(self) -> float:
        return self.seconds_per_unit if self.corner.is_typical else self.program.seconds_per_unit

    @property
    def slowness(self) -> float:
        """Its seconds per unit over those that it was designed for."""
        return self.seconds_per_unit / self.program.seconds_per_unit

    @property
    def volts_per_unit(self) -> Floats:
        return self.full_scale_volts / self.scaling.full_scale

    def probes(self) -> dict[str, Probe]:
        stems = (nets.out for nets in self.hardware.nets)
        states = map(Probe.inside, stems, self.volts_per_unit, self.scaling.centre)
        return dict(zip(self.system.labels, states, strict=True)) | self.other_probes()

    def load_volts(self, outputs: Floats) -> tuple[Floats, Floats]:
        """On a bench, these are the nearest that its sources can be set to."""
        plus, minus = self.exact_load_volts(outputs)
        if not self.on_bench:
            return plus, minus
        steps = np.round(np.array([minus, plus - minus]) / SOURCE_STEP_VOLTS)
        minus, difference = steps * SOURCE_STEP_VOLTS
        return minus + difference, minus

    def input_volts(self, outputs: Floats) -> Floats:
        """The differential voltage on each neuron's `u` at these outputs."""
        return np.subtract(*self.exact_load_volts(outputs))

    @property
    def netlist(self) -> str:
        """The netlist that is simulated."""
        return self.extracted or self.hardware.netlist

    @property
    def stem(self) -> str:
        """The beginning of its files' names."""
        return self.name if self.extracted is None else f"{self.name}_extracted"

    @property
    def netlist_file(self) -> str:
        return f"{self.stem}.spice"

    @cached_property
    def models(self) -> str:
        return self.corner.process.models.nominal(self.hardware.top.devices(), self.corner)

    def files_with(self, netlist: str, models: str) -> dict[str, str]:
        """What a deck of the chip includes."""
        netlist = branched(netlist, self.hardware.pins["vss"])
        return {self.netlist_file: with_evaluated_devices(netlist, models), MODELS_FILE: models}

    @cached_property
    def files(self) -> dict[str, str]:
        return self.files_with(self.netlist, self.models)

    @cached_property
    def device_count(self) -> int:
        return sum(1 for _ in self.hardware.top.devices())

    def run(self, deck: Deck, files: dict[str, str] | None = None) -> ngspice.Run:
        """An analysis that is not a long transient. Without `files`, the devices are nominal."""
        return deck.run(files or self.files, 300 + LIMIT_SECONDS_A_DEVICE * self.device_count)
