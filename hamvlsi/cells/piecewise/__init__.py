"""The piecewise cell library: the linear cells, with piecewise-linear function generators."""
