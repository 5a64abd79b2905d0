"""Small chips in linear cells, and their drawings."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import hamvlsi
from hamvlsi import checks
from hamvlsi.drawing.gds import write_gds
from hamvlsi.models import Chip

EXAMPLES = Path(__file__).parents[2] / "examples"


def network(name, **chip):
    """An example by its name, or a chain of so many pairs."""
    if isinstance(name, int):
        springs = 2 * np.eye(name) - np.eye(name, k=1) - np.eye(name, k=-1)
        loaded = hamvlsi.hamiltonian(springs, -1, q=np.eye(name)[0], name="line")
    else:
        loaded = hamvlsi.load(EXAMPLES / f"{name}.toml")
    return replace(loaded, chip=Chip(cells="linear", **chip))


@cache
def circuit(name, **chip):
    return hamvlsi.netlist(network(name, **chip))


def drawn(built, folder):
    """The drawing of a circuit, and its GDS file."""
    chip, gds = built.target.draw(built.design.hardware), folder / "chip.gds"
    write_gds(gds, built.design.name, chip)
    return chip, gds


def faults(hardware, gds):
    problems = checks.lvs(gds, hardware.name, hardware.netlist).problems
    return checks.drc(gds, hardware.name) + problems
