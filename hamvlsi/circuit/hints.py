"""What a cell library tells the layout generator about its cells."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

GROUND, POWER = SUPPLIES = ("vss", "vdd")  # in the cells of every library

PartRows = tuple[tuple[str, ...], ...]  # for each row, patterns of parts' names from the axis out


@dataclass(frozen=True, eq=False)
class LayoutHints:
    """Layout hints are what a designer knows of the cells, by the names of their parts and nets.

    Each mapping is by the kind of cell. A part or a net that is not named here is still drawn.
    """

    # These nets switch from rail to rail inside a neuron, so they are shielded there.
    control_nets: tuple[str, ...] = ()
    # These nets run beside the power supply, in this order, and so away from the signals.
    guarded_nets: tuple[str, ...] = ()
    # This regular expression matches the top cell's other logic nets.
    logic_nets: str = ""
    # All the resistors of a cell lie in one bank. Otherwise each has a guard ring of its own.
    banks_resistors: bool = False
    # In these cells, short matched resistors lie either side of the axis, and the switches of
    # neighbouring bits stand together if that saves a logic row.
    dense_cells: tuple[str, ...] = ()
    # These cells hold only static logic and switches, which are drawn as logic rows.
    logic_cells: tuple[str, ...] = ()
    # In any other cell, so are the parts whose names match these patterns.
    logic_parts: tuple[str, ...] = ()
    # A capacitor's rows of plates are joined on the bottom plates' layer, which conducts better.
    straps_plates: bool = False
    # Current sources stand on ground, so it stays wide even where area is short.
    ground_sets_weights: bool = True
    # Slots and supplies are sized as for one copy of each device for so many plates of a capacitor.
    plates_a_copy: int | None = None
    # A pair with one of these names may lie in one row of fingers, although it carries a signal.
    flat_parts: tuple[str, ...] = ()
    # These device rows are at the top of their cell, and hold nothing else.
    top_rows: Mapping[str, PartRows] = field(default_factory=dict)
    # These are at its foot, below any bank of resistors.
    bottom_rows: Mapping[str, PartRows] = field(default_factory=dict)
    # These parts stay side by side, in device rows that others may share.
    adjacent_parts: Mapping[str, PartRows] = field(default_factory=dict)
    # These differential nets change rows at the named part's terminal, and not near the axis.
    local_nets: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # These nets take the highest tracks of their device rows.
    top_tracks: tuple[str, ...] = ()
    # The differential nets with these plus wires have an empty track beside them.
    isolated_tracks: tuple[str, ...] = ()
    # In these cells a single-ended net is drawn on both sides, so that it couples to both alike.
    mirrored_cells: tuple[str, ...] = ()
    # A cell has this many more vertical tracks of ground on each side.
    extra_ground_tracks: Mapping[str, int] = field(default_factory=dict)
    # These ports lie deep in their cell, so their vertical tracks get a dummy on the other side.
    deep_ports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # These two ports leave their cell straight down its axis.
    axial_ports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The shared cells are stacked in this order from the top. The default is 0.
    shared_cell_order: Mapping[str, int] = field(default_factory=dict)
    # These shared cells may move into the first neuron's column, if the chip is too wide.
    movable_cells: tuple[str, ...] = ()
    # Where area is short, a neuron's plates overhang the cells below it. These then come first.
    covered_cells: tuple[str, ...] = ()
    # Where area is short, so many of these cells that feed one neuron are drawn as one.
    packed_cells: Mapping[str, int] = field(default_factory=dict)
    # Where a slot is too high, only the parts of these cells that match this pattern stay in it.
    divisible_cells: Mapping[str, str] = field(default_factory=dict)
    # If it is still too high, one of these cells leaves it whole.
    roaming_cells: tuple[str, ...] = ()
    # A cell that meets just one neuron's ports with these prefixes joins that neuron's column.
    own_ports: tuple[str, ...] = ()

    def shielded_order(self, nets: Collection[str]) -> list[str]:
        """The logic nets among these with a supply on each side, and then the guarded nets."""
        logic = sorted(net for net in set(nets) if re.fullmatch(self.logic_nets, net))
        order = GROUND, *self.control_nets, *logic, POWER, *self.guarded_nets
        return [net for net in order if net in nets]
