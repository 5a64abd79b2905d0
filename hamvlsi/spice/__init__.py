"""Running ngspice. Nothing here knows of neurons."""
