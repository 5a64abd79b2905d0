"""These types hold what DRC, LVS, extraction and sign-off need to know of a process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.array_types import Floats
from hamvlsi.pdk.rules import Antenna, Rule

SUBSTRATE, DIFFUSION, POLY = 0, 1, 2  # Every process has these as its three lowest levels.
MAX_SPACING_UM = 10.0  # Wires that are further apart do not couple.
SPACING_STEP_UM = 0.02


@dataclass(frozen=True)
class Recognition:
    """A process's recognition rules say which shapes make devices, and which conduct."""

    channels: Mapping[str, tuple[str, bool]]  # by transistor: its channel, and if it has an nwell
    resistor: str  # the device's name
    resistor_body: str
    capacitor: str  # the device's name
    plates: tuple[str, str]  # top, bottom
    cuts: Mapping[str, tuple[str, ...]]  # the conductors that each cut joins, the upper one last
    labelled_wires: tuple[str, ...]  # Each NAME has its labels on the layer NAME_label.
    resistor_head_nm: int = 0  # from a resistor's body to its contacts


class CapacitanceTables(NamedTuple):
    """These tables give a wire's capacitance by its level, its width and its surroundings."""

    area: Floats  # farads per um^2, by [upper level, lower level]
    widths_um: Floats  # by [level, narrow or wide]
    # Farads per um of edge, by [level, level below, level above, narrow or wide, spacing in steps,
    # to the neighbour or downwards or upwards]. The last spacing stands for no neighbour, and the
    # last level above for none above.
    edge: Floats


@dataclass(frozen=True)
class Parasitics:
    """A process's parasitics are the typical resistance and capacitance of its wiring."""

    levels: tuple[tuple[str, ...], ...]  # the conductors at each height, from the bottom up
    capacitance_tables: Callable[[], CapacitanceTables]
    sheet_ohms: Mapping[str, float]  # per square, by conductor
    cut_ohms: Mapping[str, float]  # per cut, by the conductor under it
    gate_farads_per_um2: float
    plate_farads_per_um2: float
    # By width and length in um: the area whose capacitance the resistor's model already includes.
    resistor_modelled_um2: Callable[[float, float], float]


@dataclass(frozen=True)
class SignoffDecks:
    """The sign-off decks are a full PDK's files for magic, netgen and KLayout."""

    magic_technology: str
    files: Mapping[str, str]  # by tool, under PDK_ROOT
    top_cell_switch: str  # by which the deck is told the cell to check
    klayout_switches: Mapping[str, str]  # that turn on all of the deck's rules
    magic_devices: Mapping[str, str]  # our name and parameters for a device that magic renames


@dataclass(frozen=True)
class Physical:
    """A process's physical data are its layers, rules, devices, parasitics and sign-off decks.

    Shapes are named by the expressions of `pdk.rules`. The checks themselves ask for these drawn or
    derived layers: nwell, tap, ntap, ptap, gate, junction (a source or drain), diode (what drains
    an antenna), poly_wire (poly that is no resistor's body), resistor_body and resistor_end.
    """

    layers: Mapping[str, tuple[int, int]]  # the GDS number and datatype of all that may be drawn
    derived: Mapping[str, str]
    grid_nm: int
    rules: tuple[Rule, ...]
    antennas: tuple[Antenna, ...]  # in the order of etching: poly, its cut, the next wire and so on
    recognition: Recognition
    parasitics: Parasitics
    signoff: SignoffDecks
