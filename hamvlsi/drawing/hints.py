"""What a designer knows of the cells, by name. A part or net that is not named here still draws."""

GROUND, POWER = SUPPLIES = ("vss", "vdd")
SWINGING = ("run", "reset", "loaded")  # from rail to rail
SCREENED = (GROUND, *SWINGING, POWER)  # the order in which these run side by side

# For each kind of cell: its shelves from the top down, and their parts from the axis out.
SHELVES: dict[str, tuple[tuple[str, ...], ...]] = {
    "neuron": (
        # All that carries `out` comes first, so its geometry is the same in every neuron.
        ("resistor",),
        ("follower", "cascode"),
        ("trim_resistor",),
        ("replica",),
        ("booster", "feed"),
        ("replica_tail", "out_sink"),
        ("slow", "fast", "second"),
        ("sense", "ballast", "*_tail"),
        ("u_load",),
        ("sum_load",),
        ("*_switch", "mid_load"),
    ),
    # The summing lines run down the axis, over the cascodes and clear of the inputs.
    "synapse": (("cascode", "pair", "*"),),
}

# Nets that cannot bear the way to the axis, and the part at whose terminal they change shelves.
LOCAL_NETS = {"neuron": {"f": "cascode", "drain": "cascode"}}

TOP_TRACKS = ("f_p", "f_m")  # nearest the resistors above
LONE_TRACKS = ("drain_p", "drain_m")  # with no neighbour on the next level

# The ports that leave a cell straight down its axis.
SPINES = {"neuron": ("sum_p", "sum_m")}

# A cell that meets these ports of just one neuron is put in that neuron's column.
OWN_PORTS = ("sum_", "out_", "load_")
