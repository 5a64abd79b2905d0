"""Linear cells whose weights, damping and start are all set from the register."""
