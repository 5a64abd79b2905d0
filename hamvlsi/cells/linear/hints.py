"""What the layout generator must know of the linear cells."""

from hamvlsi.circuit.hints import LayoutHints

HINTS = LayoutHints(
    control_nets=("run", "stop", "reset"),
    # The shared buffer's virtual grounds lie between the supply and the bias lines.
    guarded_nets=("bus_p", "bus_m", "level", "tap_p", "tap_m", "pbias"),
    # The links of the scan chain are left out, since they do not switch during a run.
    logic_nets=r"hold|strobe|(address|one)\d+|reset_\w+|scan_\w+",
    banks_resistors=True,
    logic_cells=("trim", "trim_rest", "selector", "control", "scan"),
    straps_plates=True,  # resistance in series with an integrator's capacitor makes it lead
    ground_sets_weights=False,
    plates_a_copy=4,
    # Capacitance does no harm on these, and a tall column's straps would add to a switch's ohms.
    flat_parts=("second", "run_switch", "stop_switch", "diode_line"),
    # The control lines and the summing lines then stay at a neuron's foot, far from `mid`.
    bottom_rows={"neuron": (("*_switch",),)},
    axial_ports={"neuron": ("sum_p", "sum_m")},
    shared_cell_order={"control": 1, "scan": 1, "diodes": 1, "buffer": -1},
    covered_cells=("selector", "trim", "trim_stub"),  # a synapse would lag more under a plate
    # The summing lines stay short. A bridge's legs have only some kilohms between them, so their
    # wires can be long.
    divisible_cells={"trim": "output*"},
    roaming_cells=("selector",),
    own_ports=("sum_", "out_", "load_", "pin_"),
)
