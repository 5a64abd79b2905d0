"""This package judges the circuit, as ngspice runs it, against the user's own equations."""
