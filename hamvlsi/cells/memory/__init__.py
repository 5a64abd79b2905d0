"""Hopfield memories in sigmoid cells, whose weights, leaks and gains are set by a register."""
