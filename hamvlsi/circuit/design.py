"""A design is a network's program on the hardware that runs it, in one corner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE, Deck
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.dynamics.scaling import Scaling
from hamvlsi.models.system import Floats, System
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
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
    def slowness(self) -> float:
        """Its seconds per unit over those in the typical corner."""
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
        return {
            self.netlist_file: branched(netlist, self.hardware.pins["vss"]),
            MODELS_FILE: models,
        }

    @cached_property
    def files(self) -> dict[str, str]:
        return self.files_with(self.netlist, self.models)

    @cached_property
    def device_count(self) -> int:
        return sum(1 for _ in self.hardware.top.devices())

    def run(self, deck: Deck, files: dict[str, str] | None = None) -> ngspice.Run:
        """An analysis that is not a long transient. Without `files`, the devices are nominal."""
        return deck.run(files or self.files, 300 + LIMIT_SECONDS_A_DEVICE * self.device_count)
