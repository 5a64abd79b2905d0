"""What the layout generator must know of the sigmoid cells."""

from dataclasses import replace
from functools import cache

from hamvlsi.cells.sigmoid.bias import LINES
from hamvlsi.circuit.hints import LayoutHints

HINTS = LayoutHints(
    control_nets=("run", "reset", "loaded", "zero_n"),
    logic_nets=r"rst_n|every|strobe|(address|zero|one)\d+|loaded_\w+",
    top_rows={
        # These are all the parts on `out`, so that its geometry is the same in every neuron.
        "neuron": (
            *((f"resistor{k}",) for k in range(1, 4)),
            ("resistor",),
            ("follower", "cascode"),
            ("trim_resistor",),
            ("replica",),
            ("booster", "feed"),
            ("replica_tail", "out_sink"),
        ),
    },
    # A port is at its net's lowest row. The line then has the diode's own voltage, without the IR
    # drop on the way from its feed.
    bottom_rows={"gain_bias": (("diode_gain",),)},
    adjacent_parts={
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
    },
    # A wire to the axis would add too much capacitance to these nets.
    local_nets={"neuron": {"f": "cascode", "drain": "cascode"}},
    # The top is nearest the resistors above, and furthest from the control lines below.
    top_tracks=("f_p", "f_m", "kept_p", "kept_m"),
    isolated_tracks=("drain_p", "mid_p"),
    # Unequal capacitance would turn common-mode charge injection into an offset.
    mirrored_cells=("neuron", "selector"),
    extra_ground_tracks={"neuron": 2},  # one track would have too much IR drop
    # These ports' tracks pass the nets that hold the auto-zero voltages. There, 0.01 fF more on
    # one wire than on the other would change the energy by 0.3% in ten periods.
    deep_ports={"neuron": ("out_p", "out_m")},
    axial_ports={"neuron": ("sum_p", "sum_m")},
    # The tracks of the logic then pass over no bias cell on their way to the routing channel.
    shared_cell_order={"control": 1, "release": 1, "diodes": 1, "buffer": 2},
    movable_cells=("gain_bias",),
    own_ports=("sum_", "out_", "load_"),
)


@cache
def tightened(hints: LayoutHints) -> LayoutHints:
    """A network that settles can bear some nanoseconds of delay, so its devices pack freely."""
    return replace(
        hints,
        banks_resistors=True,
        logic_cells=(*hints.logic_cells, "control", "selector"),
        flat_parts=("replica", "fast", "slow", "sense", "pair", "pair0", "pair1", "cascode"),
        top_rows={},
        bottom_rows={},
        adjacent_parts={kind: hints.adjacent_parts[kind] for kind in ("bias", "gain_bias")},
        local_nets={},
        isolated_tracks=(),
        mirrored_cells=("neuron",),
        packed_cells={"synapse": 3},
    )
