"""The layout generator turns a tree of cells into rectangles, and those into GDS and its views.

Devices stand side by side in a device row, and a cell is a stack of such rows. Two columns of cells
face each other in a slot, and slots stand side by side in a placement row. Throughout, `rules` is
the process's `Geometry`, and `hints` are the cell library's `LayoutHints`.
"""
