"""The bench kit runs a fabricated tile on its demo board, or rehearses that on a simulated one."""
