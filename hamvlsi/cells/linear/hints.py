"""What the layout generator must know of the linear cells."""

from hamvlsi.circuit.hints import LayoutHints

HINTS = LayoutHints(
    control_nets=("run", "stop", "reset"),
    logic_nets=r"hold|strobe|(address|one)\d+|reset_\w+|scan\w+",
    banks_resistors=True,
    logic_cells=("trim", "selector", "control", "scan"),
    # The control lines and the summing lines then stay at a neuron's foot, far from `mid`.
    bottom_rows={"neuron": (("*_switch",),)},
    axial_ports={"neuron": ("sum_p", "sum_m")},
    shared_cell_order={"control": 1, "scan": 1, "diodes": 1, "buffer": -1},
    own_ports=("sum_", "out_", "load_", "pin_"),
)
