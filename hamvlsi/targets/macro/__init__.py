"""A block to place in a chip of your own."""
