"""An analog tile on a Tiny Tapeout shuttle."""
