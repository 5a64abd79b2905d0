"""The linear cell library: OTA integrators as neurons, and poly resistors as synapses."""
