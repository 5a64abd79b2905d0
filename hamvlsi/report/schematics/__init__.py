"""Schematics, drawn from the very `Cell` that the netlist and the layout are made of."""
