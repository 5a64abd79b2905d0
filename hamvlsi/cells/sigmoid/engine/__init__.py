"""This package is the fast Monte Carlo engine of the sigmoid cells."""
