"""What a designer knows of the cells, by name. A part or net that is not named here still draws."""

import re
from collections.abc import Collection

from hamvlsi.circuit.bias import LINES

GROUND, POWER = SUPPLIES = ("vss", "vdd")
SWINGING = ("run", "reset", "loaded", "zero_n")  # from rail to rail, into a neuron
DIGITAL = re.compile(r"rst_n|every|strobe|(address|zero|one)\d+|loaded_\w+")  # and on a tile


def screened(nets: Collection[str]) -> list[str]:
    """Those that swing, between the supplies: the order in which they run side by side."""
    digital = sorted(filter(DIGITAL.fullmatch, set(nets)))
    return [net for net in (GROUND, *SWINGING, *digital, POWER) if net in nets]


Rows = dict[str, tuple[tuple[str, ...], ...]]  # by kind of cell: parts, from the axis out

# The shelves at the top of a cell, which hold nothing else.
SHELVES: Rows = {
    "neuron": (  # all that carries `out`, so that its geometry is the same in every neuron
        *((f"resistor{k}",) for k in range(1, 4)),
        ("resistor",),
        ("follower", "cascode"),
        ("trim_resistor",),
        ("replica",),
        ("booster", "feed"),
        ("replica_tail", "out_sink"),
    ),
}

# Parts that stay side by side, on shelves that others may share.
TOGETHER: Rows = {
    "neuron": (
        ("slow", "fast", "second"),
        ("sense",),
        ("zero", "store"),
        ("keep_switch", "*_switch"),
    ),
    # The summing lines run down the axis, over the cascodes and clear of the inputs.
    "synapse": (("cascode", "pair*"),),
    "multiplier": (
        ("cascode", "in_along", "in_across"),
        *((f"by{k}_along*", f"by{k}_across*") for k in range(1, 4)),
        *((f"product{k}_diode*", f"product{k}_sink*") for k in range(4)),
    ),
    "bias": tuple((f"mirror_*_{line.net}_*", f"cascode_*_{line.net}") for line in LINES),
    "gain_bias": (("narrow", "wide"), ("mirror_*",)),
}

# Nets that cannot bear the way to the axis, and the part at whose terminal they change shelves.
LOCAL_NETS = {"neuron": {"f": "cascode", "drain": "cascode"}}

# Nearest the resistors above, and furthest from the swinging lines below.
TOP_TRACKS = ("f_p", "f_m", "kept_p", "kept_m")
LONE_TRACKS = ("drain_p", "mid_p")  # these pairs have no neighbour on the next level

# Both lines of each pair must have one capacitance, or a kick that they share leaves an offset.
MIRRORED = ("neuron", "selector")  # so a single net has a trunk on each side
MORE_GROUND = {"neuron": 2}  # trunks on each side, where one would drop too much

# Pairs whose risers pass the nets that keep the auto-zero's voltages. Beside just one such net,
# 0.01 fF more on one wire than on the other would change the energy by 0.3% in ten periods.
DEEP_PAIRS = {"neuron": ("out_p", "out_m")}

# The ports that leave a cell straight down its axis.
SPINES = {"neuron": ("sum_p", "sum_m")}

# The order of the shared cells, from the top.
SERVICES = {"control": 1, "release": 1, "diodes": 1, "buffer": 2}
LODGERS = ("gain_bias",)  # on a tile that is too narrow, a node's slot can take these

# A cell that meets these ports of just one neuron is put in that neuron's column.
OWN_PORTS = ("sum_", "out_", "load_")
