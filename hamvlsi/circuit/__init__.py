"""The cells, their characterisation and sizing: the `Design`, its netlist and its testbench."""
