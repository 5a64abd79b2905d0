"""A fabrication process, and the corners in which a chip made on it must work."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hamvlsi.errors import InputError
from hamvlsi.pdk.devices import METRE_NM, Device, DeviceKind
from hamvlsi.pdk.geometry import Geometry
from hamvlsi.pdk.physical import Physical
from hamvlsi.pdk.sizes import CellSizes
from hamvlsi.pdk.xschem import XschemSymbol
from hamvlsi.registry import process_named

BIAS_AMPS = 500e-9  # into the bias pin of every chip
# By the unit that a corner's name has: the field, and how many units make one of it.
QUANTITIES = {"C": ("celsius", 1), "V": ("supply_volts", 1), "nA": ("bias_amps", 1e9)}


@dataclass(frozen=True)
class MismatchModels:
    """Mismatch models take each instance's mismatch sample as draw0, draw1 and so on."""

    text: Callable[[Iterable[Device], "Corner"], str]
    instance: Callable[[Device], tuple[str, dict[str, float]]]  # its subcircuit and parameters


@dataclass(frozen=True)
class Models:
    """The models are a foundry's SPICE library, behind the functions that hamvlsi needs."""

    nominal: Callable[[Iterable[Device], "Corner"], str]  # the text for these devices alone
    any_size: Callable[[Iterable[Device], "Corner"], str]  # the same, with all of their bins
    # It rewrites either text so that each resistor keeps the value that it has at these volts.
    with_linear_resistors: Callable[[str, float], str]
    mismatch: MismatchModels
    other_mismatch: tuple[MismatchModels, ...]  # a device gets the widest spread of them all
    assumptions: tuple[str, ...]  # what the mismatch and the noise rest on, which no run can check
    draw_count: Callable[[Device], int]  # how many random numbers `mismatch` has for a device
    fingerprint: Callable[[], str]  # changes whenever the foundry's files do
    stock_library: Callable[[], Path]  # the foundry's own file, which is fetched if it is absent
    stock_text: Callable[[], str]  # all that a simulation of the typical corner reads of it
    is_installed: Callable[[], bool]  # whether that file is on this machine already
    # `doctor` compares `nominal` with the stock library on these devices. Each is given with its
    # nets, and with the bias voltage of the net named {0}.
    samples: Mapping[Device, tuple[str, float]]


@dataclass(frozen=True, eq=False, repr=False)
class Process:
    """A process is one foundry's devices, models, design rules and corners."""

    name: str  # as `[chip] process` gives it
    title: str
    reserved_names: str  # a pattern for the names of the foundry's subcircuits
    devices: tuple[DeviceKind, ...]
    sizes: CellSizes
    models: Models
    geometry: Geometry
    physical: Physical
    transistor_corners: tuple[str, ...]  # the typical one first
    passive_corners: tuple[str, ...]  # of the resistors and capacitors, but for the typical one
    supply_volts: float
    supply_range_volts: tuple[float, float]  # that the models cover
    symbols: Mapping[DeviceKind, XschemSymbol]

    @property
    def typical(self) -> "Corner":
        return Corner(self, self.transistor_corners[0], None, 27.0, self.supply_volts, BIAS_AMPS)

    @property
    def unit_name(self) -> str:
        """That of the sizes in its netlists."""
        return "metres" if self.devices[0].dialect.unit_nm == METRE_NM else "um"

    @property
    def cache_key(self) -> tuple[str, str]:
        return self.name, self.models.fingerprint()

    def __reduce__(self) -> tuple[Any, ...]:
        return process_named, (self.name,)

    def __repr__(self) -> str:
        return self.title


@dataclass(frozen=True)
class Corner:
    """A corner (PVT) says how a chip came out of the fab, and how it is run."""

    process: Process
    transistors: str
    passives: str | None  # None is typical
    celsius: float
    supply_volts: float
    bias_amps: float

    def __post_init__(self) -> None:
        process = self.process
        known = self.transistors in process.transistor_corners
        if not known or self.passives not in (None, *process.passive_corners):
            raise InputError(f"The foundry has no corner {self.transistors}, {self.passives}.")
        ranges = {"C": (-40, 125), "V": process.supply_range_volts, "nA": (250, 1_000)}
        for unit, (field, units) in QUANTITIES.items():
            low, high = ranges[unit]
            if not low <= (value := round(getattr(self, field) * units, 9)) <= high:
                raise InputError(f"A corner takes {low} to {high} {unit}, not {value:g}.")

    @property
    def is_typical(self) -> bool:
        return self == self.process.typical

    @property
    def section(self) -> str:
        """The part of its name that the fab decides."""
        typical = self.process.typical.transistors
        words = [each for each in (self.transistors, self.passives) if each not in (typical, None)]
        return ",".join(map(str, words)) or typical

    @property
    def name(self) -> str:
        """What is not typical, in the form that `as_corner` reads."""
        typical = self.process.typical
        words = [] if self.section == typical.transistors else [self.section]
        for unit, (field, units) in QUANTITIES.items():
            if getattr(self, field) != getattr(typical, field):
                words.append(f"{getattr(self, field) * units:g}{unit}")
        return ",".join(words) or typical.transistors

    def to_json(self) -> dict[str, Any]:
        return {key: each for key, each in vars(self).items() if key != "process"}
