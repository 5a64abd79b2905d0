"""What the layout generator needs to know of a process."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hamvlsi.pdk.devices import DeviceKind
from hamvlsi.pdk.rules import Antenna

GdsLayer = tuple[int, int]  # its number and its datatype


class Cut(NamedTuple):
    """A cut is one square contact or via."""

    size_nm: int
    pitch_nm: int
    enclosure_nm: int  # the minimum, by the wires above and below it


class WireSize(NamedTuple):
    """A wire is as wide as its vias need, so that no landing pad leaves a notch."""

    width_nm: int
    pitch_nm: int
    end_nm: int  # beyond the centre of its last via


class AntennaLimit(NamedTuple):
    """An antenna limit bounds the area of a wire's sides over the area of its gates."""

    thickness_nm: int
    ratio: float
    per_diode_um2: float  # what a junction on the net adds to the ratio, by its area
    diode_bonus: float  # what any junction adds
    shared_by_gates: bool  # gates of over 1 um^2 divide what a junction adds by their area

    @staticmethod
    def of(rules: Iterable[Antenna], metal: str) -> "AntennaLimit":
        [rule] = (each for each in rules if each.layer == metal)
        return AntennaLimit(*(getattr(rule, name) for name in AntennaLimit._fields))


class SalicideBlock(NamedTuple):
    """A block covers a resistor's body, whose heads alone then take the p implant."""

    layer: GdsLayer
    overlap_nm: int  # of each head
    implant_enclosure_nm: tuple[int, int]  # of a head, along the resistor and across it


@dataclass(frozen=True)
class Layers:
    """The layers are named by what the generator draws on them, from the bottom up."""

    nwell: GdsLayer
    diffusion: GdsLayer
    tap: GdsLayer
    n_implant: GdsLayer
    p_implant: GdsLayer
    threshold_implants: Mapping[DeviceKind, GdsLayer]  # of the transistors that need one
    poly: GdsLayer
    resistor_body: GdsLayer
    resistor_implant: GdsLayer
    poly_opening: GdsLayer | None  # a mask round the contacts to poly, if the process has one
    contact: GdsLayer
    strap: GdsLayer  # short wires on the devices' terminals and guard rings
    via_to_horizontal: GdsLayer
    horizontal: GdsLayer  # tracks along a device row
    via_to_vertical: GdsLayer
    vertical: GdsLayer  # tracks between device rows, and between cells
    via_to_underpass: GdsLayer
    underpass: GdsLayer  # the capacitors' bottom plates, shields, and crossings under buses
    top_plate: GdsLayer
    plate_marks: (
        tuple[GdsLayer, GdsLayer] | None
    )  # of a top plate, and of the side that is its length
    via_to_bus: GdsLayer
    bus: GdsLayer  # long wires, and every pin
    boundary: GdsLayer
    metals: tuple[GdsLayer, ...]  # all that the process has, from `strap` up
    vias: tuple[GdsLayer, ...]  # vias[k] joins metals[k] to the one above
    names: Mapping[GdsLayer, str]  # the foundry's, of every layer
    lef_names: tuple[str, ...]  # of the metals from `strap` to `bus`
    pin_datatype: int
    label_datatype: int

    def pin(self, metal: GdsLayer) -> GdsLayer:
        return metal[0], self.pin_datatype

    def label(self, metal: GdsLayer) -> GdsLayer:
        return metal[0], self.label_datatype


@dataclass(frozen=True, eq=False, repr=False)
class Geometry:
    """A geometry is a process's layers by role, and the dimensions that it is drawn with.

    The generator assumes a p substrate with n wells, poly resistors, and five routing layers, with
    MiM capacitors between the top two. The lowest, `strap`, may be local
    interconnect or a first metal. `tap` may be the same layer as `diffusion`. Each dimension is a
    design rule or a little more. The few lengths that stand in `drawing` itself suit rules of
    130 to 180 nm, so only DRC shows that a new geometry is right.
    """

    grid_nm: int
    layers: Layers
    cuts: Mapping[GdsLayer, Cut]
    via_slack_nm: int  # more enclosure of an array of vias, on both sides together

    # Transistors
    threshold_enclosure_nm: int
    diffusion_space_nm: int
    gate_overhang_nm: int
    gate_pitch_nm: int  # leaves room for a strap on the gate, between those of source and drain
    gate_pad_nm: tuple[int, int]  # the width and height of the poly round a contact
    poly_opening_enclosure_nm: int
    dummy_space_nm: int
    array_space_nm: int  # between the diffusions of neighbours, which may differ in threshold

    # Straps
    strap_nm: int
    strap_end_nm: int  # beyond a contact's edge
    wide_strap_nm: int  # on a long gate, or from a resistor's end
    source_strap_nm: int  # on a long transistor's source
    supply_strap_nm: int  # on a source that meets a supply rail
    # A folded series stack has three wide straps. These are their edges, inwards from a junction.
    stack_node_nm: tuple[int, int]
    stack_source_nm: tuple[int, int]
    stack_drain_nm: tuple[int, int]

    # A guard ring, from its outer edge in
    tap_inset_nm: int
    tap_nm: int
    implant_enclosure_nm: int
    tap_space_nm: int  # to the diffusion inside
    gate_contact_y_nm: int
    diffusion_y_nm: int
    tap_reach_nm: int  # the maximum distance from any diffusion to a tap
    well_space_nm: int
    well_clearance_nm: int  # from an n well to the diffusion outside it
    well_enclosure_nm: int  # and to that inside it
    implant_space_nm: int

    # Resistors
    resistor_head_nm: int  # from its body to its contacts
    resistor_contact_nm: tuple[int, int]  # the length and the width of each
    resistor_contacts: int  # side by side, on each head
    resistor_via_nm: int  # from its body to the via on a head
    salicide_block: SalicideBlock | None  # without one, the p implant covers all of a resistor
    resistor_space_nm: int
    resistor_implant_enclosure_nm: int
    resistor_tap_space_nm: int
    # A bank of resistors is wide enough for its implant, so these two can be the least allowed.
    bank_implant_enclosure_nm: int
    bank_tap_space_nm: int

    # Capacitors
    plate_enclosure_nm: int  # of the top plate by the bottom one
    plate_space_nm: int  # from a top plate to other metal on the bottom plate's layer
    plate_tab_nm: int  # room beside the top plate for a via to the bottom one
    # From a top plate's edge: in to where its vias begin, and out to the middle of the tab's.
    plate_vias_nm: tuple[int, int]
    plates_over_devices: bool
    min_square_nm: int  # the side of the smallest square on `underpass` or `bus`

    # Wires
    horizontal: WireSize
    tight_pitch_nm: int  # of horizontal tracks whose coupling does not matter
    rail_nm: int  # the width of the horizontal track over a tap
    vertical: WireSize
    bus: WireSize  # on `underpass` too
    bus_sheet_ohms: float
    horizontal_antenna: AntennaLimit
    vertical_antenna: AntennaLimit
    bus_antenna: AntennaLimit

    @property
    def ring_nm(self) -> int:
        """The width of a guard ring, with the margin outside its tap."""
        return self.tap_inset_nm + self.tap_nm

    @property
    def rail_y_nm(self) -> int:
        """The distance from a guard ring's outer edge to the middle of its tap."""
        return self.tap_inset_nm + self.tap_nm // 2

    @property
    def dummy_nm(self) -> int:
        """The width that a dummy gate takes."""
        return self.dummy_space_nm + self.gate_pad_nm[0]

    @property
    def bus_space_nm(self) -> int:
        return self.bus.pitch_nm - self.bus.width_nm

    def snap(self, length_nm: float) -> int:
        """Rounds down to the grid."""
        return int(length_nm // self.grid_nm) * self.grid_nm

    def middle(self, low: int, high: int) -> int:
        return self.snap((low + high) // 2)

    def spread(self, low: int, high: int, pitch: int) -> list[int]:
        """Points a `pitch` apart, centred between `low` and `high`: as many as fit, or one."""
        steps = max(0, high - low) // pitch
        first = self.middle(low, high - steps * pitch)
        return [first + step * pitch for step in range(steps + 1)]
